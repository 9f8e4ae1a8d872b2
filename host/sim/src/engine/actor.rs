//! The things that run: host functions, cores and servers.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

use hccl_sched_core::{Awaiting, CoreId, CoreKind, Handle};

use super::access::{Patch, PendingStore};
use super::cache::Cache;
use super::client::Object;
use super::progress::Progress;
use super::waiting::{Past, Waiter};
use crate::clock::{ActorId, Clock, Meeting};
use crate::fiber::Fiber;
use crate::guest::Request;
use crate::sites::SiteId;
use crate::wait::Target;

const FIRST_SERVER: u16 = 1;
const FIRST_WRITER: u16 = 3;
const FIRST_CORE: u16 = 5;
const FIRST_EXTRA_QUEUE: u16 = FIRST_CORE + 96;
/// Those of stream 1 follow those of stream 0.
const SLOTS_PER_STREAM: u16 = FIRST_EXTRA_QUEUE + 2 * 47;

/// One of a rank's two streams. Each has cores and servers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stream {
    pub(crate) rank: u16,
    pub(crate) number: u8,
}

impl Stream {
    pub(super) fn both(rank: u16) -> [Self; 2] {
        [0, 1].map(|number| Self { rank, number })
    }

    pub(super) fn other(self) -> Self {
        Self { number: 1 - self.number, ..self }
    }
}

/// An actor's part in its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Who {
    Host,
    Core(CoreId),
    Server {
        group: u8,
        queue: u8,
    },
    /// The BatchWrite copies of A2, which go on after the server has counted them finished.
    Writer {
        group: u8,
    },
}

impl Who {
    /// Small launches use only low slots, which keeps their clocks short.
    pub(crate) fn on(self, stream: Stream) -> ActorId {
        let slot = match self {
            Self::Host => return ActorId::host(stream.rank),
            Self::Server { group, queue: 0 } => FIRST_SERVER + u16::from(group),
            Self::Writer { group } => FIRST_WRITER + u16::from(group),
            Self::Core(CoreId { kind: CoreKind::Aic, index }) => FIRST_CORE + 3 * index,
            Self::Core(CoreId { kind: CoreKind::Aiv, index }) => FIRST_CORE + 3 * (index / 2) + 1 + index % 2,
            Self::Server { group, queue } => FIRST_EXTRA_QUEUE + 2 * u16::from(queue - 1) + u16::from(group),
        };
        ActorId { rank: stream.rank, slot: slot + u16::from(stream.number) * SLOTS_PER_STREAM }
    }

    pub(crate) fn of(id: ActorId) -> Self {
        match id.slot % SLOTS_PER_STREAM {
            0 => Self::Host,
            slot @ FIRST_SERVER..FIRST_WRITER => Self::Server { group: (slot - FIRST_SERVER) as u8, queue: 0 },
            slot @ FIRST_WRITER..FIRST_CORE => Self::Writer { group: (slot - FIRST_WRITER) as u8 },
            slot @ FIRST_CORE..FIRST_EXTRA_QUEUE => {
                Self::Core(match ((slot - FIRST_CORE) / 3, (slot - FIRST_CORE) % 3) {
                    (block, 0) => CoreId::aic(block),
                    (block, place) => CoreId::aiv(2 * block + place - 1),
                })
            }
            slot => {
                let place = slot - FIRST_EXTRA_QUEUE;
                Self::Server { group: (place % 2) as u8, queue: (place / 2 + 1) as u8 }
            }
        }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Core(core) => core.fmt(f),
            Self::Server { group, .. } | Self::Writer { group } => write!(f, "server{group}"),
        }
    }
}

impl ActorId {
    pub(crate) fn host(rank: u16) -> Self {
        Self { rank, slot: 0 }
    }

    pub(crate) fn stream(self) -> Stream {
        Stream { rank: self.rank, number: (self.slot / SLOTS_PER_STREAM) as u8 }
    }

    /// Its name within its rank: `AIV3`, or `stream1.AIV3`.
    pub(super) fn name(self) -> String {
        format!("{}{}", if self.stream().number == 0 { "" } else { "stream1." }, Who::of(self))
    }

    pub(super) fn is_server(self) -> bool {
        matches!(Who::of(self), Who::Server { .. } | Who::Writer { .. })
    }
}

/// `AIV3 of rank 1`.
impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Who::of(*self) {
            Who::Host => write!(f, "the host function of rank {}", self.rank),
            Who::Core(core) => write!(f, "{core} of rank {}", self.rank),
            Who::Server { group: 0, .. } | Who::Writer { group: 0 } => write!(f, "the server of rank {}", self.rank),
            _ => write!(f, "the second server of rank {}", self.rank),
        }?;
        if self.stream().number == 0 { Ok(()) } else { f.write_str(" (stream 1)") }
    }
}

/// Why an actor cannot run.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wait {
    /// The host waits for the launches of both streams.
    Launch,
    HostBarrier,
    Barrier,
    Flag,
    /// A client or server spins on a word of the message area.
    Word(u8, Awaiting),
    /// A server waits for those of the other ranks.
    Rendezvous(u8),
    /// A server waits for a task of the rank's other group.
    Group(u8, Handle),
    /// A queue waits for the server's other queues.
    Queues,
    Poll(Vec<Target>),
    /// A loop that reads no flag has come back to the same state, when this many stores had been made.
    Spin(u64),
    /// The schedule keeps the core back until nothing else can run.
    Held,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// Not started, or finished.
    Idle,
    Ready,
    Blocked(Wait),
    /// Stopped by an error.
    Halted,
}

pub(super) struct Actor<'a> {
    pub(super) clock: Clock,
    pub(super) state: State,
    pub(super) fiber: Option<Fiber<'a>>,
    /// The request to serve again when the actor runs. Without one, the fiber gets `answer`.
    pub(super) retry: Option<Request<'static>>,
    pub(super) answer: u64,
    /// Where the latest request was made. For a server: where its task was prepared.
    pub(super) site: SiteId,
    pub(super) store: Option<PendingStore>,
    pub(super) patch: Option<Patch>,
    pub(super) cache: Cache,
    pub(super) progress: Progress,
    pub(super) waiter: Option<Box<Waiter>>,
    /// Kept for a core that can only be put back by starting it again.
    pub(super) past: Option<Box<Past>>,
    pub(super) objects: Vec<Object>,
    /// The `Hccl` calls that it has completed in all launches.
    pub(super) calls: u32,
}

impl Actor<'_> {
    pub(super) fn stack(&self) -> Range<usize> {
        self.fiber.as_ref().map_or(0..0, |fiber| fiber.stack.clone())
    }

    pub(super) fn stack_digest(&self) -> u64 {
        self.fiber.as_ref().map_or(0, |fiber| fiber.digest())
    }

    pub(super) fn wait(&self) -> Option<&Wait> {
        if let State::Blocked(wait) = &self.state { Some(wait) } else { None }
    }
}

/// Every actor, by rank and slot.
pub(super) struct Actors<'a> {
    ranks: Vec<Vec<Actor<'a>>>,
    pub(super) blank: Meeting,
}

impl<'a> Actors<'a> {
    pub(super) fn new(ranks: u32) -> Self {
        Self { ranks: (0..ranks).map(|_| Vec::new()).collect(), blank: Meeting::blank(ranks) }
    }

    /// The actor, which is made if this is its first launch.
    pub(super) fn enlist(&mut self, id: ActorId) -> &mut Actor<'a> {
        let rank = &mut self.ranks[usize::from(id.rank)];
        for slot in rank.len() as u16..=id.slot {
            rank.push(Actor {
                clock: Clock::new(ActorId { slot, ..id }, &self.blank),
                state: State::Idle,
                fiber: None,
                retry: None,
                answer: 0,
                site: SiteId::NONE,
                store: None,
                patch: None,
                cache: Cache::default(),
                progress: Progress::default(),
                waiter: None,
                past: None,
                objects: Vec::new(),
                calls: 0,
            });
        }
        &mut rank[usize::from(id.slot)]
    }

    pub(super) fn of_stream(&self, stream: Stream) -> impl Iterator<Item = (ActorId, &Actor<'a>)> {
        let of_rank = self.ranks[usize::from(stream.rank)].iter().map(|actor| (actor.clock.now.actor, actor));
        of_rank.filter(move |(id, _)| id.stream() == stream)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ActorId, &Actor<'a>)> {
        self.ranks.iter().flatten().map(|actor| (actor.clock.now.actor, actor))
    }

    pub(super) fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Actor<'a>> {
        self.ranks.iter_mut().flatten()
    }
}

impl<'a> Index<ActorId> for Actors<'a> {
    type Output = Actor<'a>;

    fn index(&self, id: ActorId) -> &Actor<'a> {
        &self.ranks[usize::from(id.rank)][usize::from(id.slot)]
    }
}

impl IndexMut<ActorId> for Actors<'_> {
    fn index_mut(&mut self, id: ActorId) -> &mut Self::Output {
        &mut self.ranks[usize::from(id.rank)][usize::from(id.slot)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_names_one_part() {
        for slot in (0..2 * SLOTS_PER_STREAM).filter(|&slot| slot != SLOTS_PER_STREAM) {
            let id = ActorId { rank: 3, slot };
            assert_eq!(Who::of(id).on(id.stream()), id);
        }
        assert_eq!(Who::of(Who::Core(CoreId::aiv(63)).on(Stream::both(0)[1])), Who::Core(CoreId::aiv(63)));
    }
}
