//! The 950's `Mutex`: a pipe that locks one waits for the pipe that unlocked it last.

use super::{Event, Order, Pipe, Token};
use crate::fault::{Judged, broken};

const IDS: usize = 32;
/// The system keeps the others.
const FREE_IDS: u32 = 28;
/// No queue has this number.
const OWNER: u16 = u16::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Mutex {
    #[default]
    Unused,
    LockedBy(Pipe),
    UnlockedBy(Pipe),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mutexes {
    all: [Mutex; IDS],
    /// A bit for each id that has been given out.
    allocated: u32,
}

fn checked(id: u64) -> Judged<usize> {
    if id < IDS as u64 { Ok(id as usize) } else { broken!(FlagMisuse, "MutexID {id} is outside 0 to {}", IDS - 1) }
}

impl Mutexes {
    /// Locks or unlocks, and gives the ordering that comes of it. A pipe does not wait for itself.
    pub(crate) fn turn(&mut self, id: u64, pipe: Option<Pipe>, locks: bool) -> Judged<Option<Order>> {
        let Some(pipe) = pipe else { return broken!(FlagMisuse, "a Mutex needs one pipe, and PIPE_ALL is none") };
        let (mutex, token) = (&mut self.all[checked(id)?], Token::Lock(OWNER, id as u8));
        let order = match (*mutex, locks) {
            (Mutex::LockedBy(holder), true) => {
                return broken!(FlagMisuse, "{pipe} locks Mutex {id} before the Unlock of {holder}");
            }
            (Mutex::UnlockedBy(from), true) if from != pipe => Some(Order::Wait(Event { from, to: pipe }, token)),
            (_, true) => None,
            (Mutex::LockedBy(holder), false) if holder == pipe => {
                Some(Order::Set(Event { from: pipe, to: pipe }, token))
            }
            (_, false) => return broken!(FlagMisuse, "{pipe} unlocks Mutex {id}, which it has not locked"),
        };
        *mutex = if locks { Mutex::LockedBy(pipe) } else { Mutex::UnlockedBy(pipe) };
        Ok(order)
    }

    pub(crate) fn allocate(&mut self) -> Judged<u64> {
        let id = self.allocated.trailing_ones();
        if id >= FREE_IDS {
            return broken!(FlagMisuse, "all {FREE_IDS} ids of Mutex are taken: a ReleaseMutexID is missing");
        }
        self.allocated |= 1 << id;
        Ok(id.into())
    }

    pub(crate) fn release(&mut self, id: u64) -> Judged<()> {
        checked(id).map(|id| self.allocated &= !(1 << id))
    }
}
