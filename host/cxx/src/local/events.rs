//! A core's pipes, the orderings between them, and the ids of events, whose sets and waits must alternate.

use std::fmt;

pub(crate) use hccl_sched_sim::Pipe;
use hccl_sched_sim::guest::Site;
use smallvec::SmallVec;

use crate::fault::{Judged, broken};

/// The ids of each event.
const IDS: u8 = 8;

/// A `HardEvent`: later work of `to` waits for earlier work of `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Event {
    pub(crate) from: Pipe,
    pub(crate) to: Pipe,
}

impl Event {
    /// From 16 times the source's `pipe_t`, plus the destination's.
    pub(crate) fn from_raw(raw: u64) -> Judged<Self> {
        match Pipe::from_raw(raw >> 4).zip(Pipe::from_raw(raw & 15)) {
            Some((from, to)) => Ok(Self { from, to }),
            None => broken!(FlagMisuse, "an event needs two pipes, and PIPE_ALL is none"),
        }
    }

    pub(crate) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.from, self.to)
    }
}

/// What pairs a wait with its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    /// Together with the event.
    Id(u8),
    /// The lock of a queue's buffer on a 950's AIV, by the numbers of queue and buffer. A set replaces the last.
    Lock(u16, u8),
}

impl Token {
    /// The same for a set and its wait, and for no other open pair.
    pub(crate) fn key(self, event: Event) -> u32 {
        match self {
            Self::Id(id) => u32::from_be_bytes([0, event.from as u8, event.to as u8, id]),
            Self::Lock(queue, buffer) => 1 << 24 | u32::from(queue) << 8 | u32::from(buffer),
        }
    }
}

/// An ordering that a call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Set(Event, Token),
    Wait(Event, Token),
    /// A set and its wait at once. From a pipe to itself, that is a `PipeBarrier`.
    Now(Event),
    /// `PIPE_ALL`: the scalar unit waits for every pipe.
    Drain,
    /// `DataSyncBarrier`, and whether it covers device memory.
    DataSync(bool),
}

impl Order {
    pub(crate) fn barrier(pipe: Option<Pipe>) -> Self {
        pipe.map_or(Self::Drain, |pipe| Self::Now(Event { from: pipe, to: pipe }))
    }
}

pub(crate) type Orders = SmallVec<[Order; 4]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Events {
    /// The sets that have no wait yet, sorted.
    open: Vec<(Event, u8, Site)>,
    /// By source and destination, a bit for each id that has been given out.
    allocated: [[u8; Pipe::COUNT]; Pipe::COUNT],
}

pub(crate) fn event_id(id: u64) -> Judged<u8> {
    if id < IDS.into() {
        Ok(id as u8)
    } else {
        broken!(FlagMisuse, "event id {} is outside 0 to {}", id as i64, IDS - 1)
    }
}

impl Events {
    /// Pairs sets with waits.
    pub(crate) fn apply(&mut self, order: Order, site: impl FnOnce() -> Site) -> Judged<()> {
        let (Order::Set(event, Token::Id(id)) | Order::Wait(event, Token::Id(id))) = order else { return Ok(()) };
        match (order, self.open.binary_search_by_key(&(event, id), |&(event, id, _)| (event, id))) {
            (Order::Set(..), Err(at)) => self.open.insert(at, (event, id, site())),
            (Order::Set(..), Ok(_)) => {
                return broken!(
                    FlagMisuse,
                    "event {event} is set with id {id} again before its wait; the id may be one that a queue holds"
                );
            }
            (_, Ok(at)) => drop(self.open.remove(at)),
            (_, Err(_)) => return broken!(Deadlock, "WaitFlag<{event}>({id}) has no SetFlag before it"),
        }
        Ok(())
    }

    /// A set that is left when the kernel returns.
    pub(crate) fn unpaired(&self) -> Option<(Site, String)> {
        let &(event, id, site) = self.open.first()?;
        Some((site, format!("SetFlag<{event}>({id}) has no WaitFlag, so the next kernel finds it set")))
    }

    fn ids(&mut self, event: Event) -> &mut u8 {
        &mut self.allocated[event.from as usize][event.to as usize]
    }

    pub(crate) fn first_free(&mut self, event: Event) -> Judged<u8> {
        match self.ids(event).trailing_ones() as u8 {
            IDS => broken!(
                FlagMisuse,
                "all {IDS} ids of {event} are taken, by buffers of queues or by AllocEventID: a FreeAllEvent or \
                 ReleaseEventID is missing"
            ),
            id => Ok(id),
        }
    }

    pub(crate) fn allocate(&mut self, event: Event) -> Judged<u8> {
        self.first_free(event).inspect(|id| *self.ids(event) |= 1 << id)
    }

    pub(crate) fn release(&mut self, event: Event, id: u8) {
        *self.ids(event) &= !(1 << id);
    }

    pub(crate) fn release_all(&mut self) {
        self.allocated = Default::default();
    }
}
