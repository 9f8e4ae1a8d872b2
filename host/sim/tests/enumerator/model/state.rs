//! Everything that one rank remembers.

use std::ops::{Index, IndexMut};

use zerocopy::{ByteEq, ByteHash, Immutable, IntoBytes};

use super::Machine;
use crate::program::{
    COPIED, FLAG_IDS, MAX_CORES, MAX_GROUPS, MAX_RANKS, MAX_TASKS, REGISTERS, Value, WINDOW_WORDS, WORDS, Word,
};

/// No program fills more of the 64 slots. One that is to wrap around gets a smaller ring.
pub(super) const SLOTS: usize = 8;
pub(super) const UNINITIALISED: Value = Value::MIN;

#[derive(Clone, Copy, ByteEq, ByteHash, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Rank {
    pub(super) memory: [Value; WORDS],
    pub(super) running: bool,
    /// The latest kernel.
    pub(super) launch: u8,
    /// The cores, then the host.
    pub(super) threads: [Thread; MAX_CORES + 1],
    pub(super) groups: [Group; MAX_GROUPS],
    pub(super) lanes: [Lane; MAX_CORES],
    /// By sender.
    pub(super) inboxes: [Inbox; MAX_RANKS],
}

/// The BatchWrites that have been issued and have not arrived, and a queue's other messages.
#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Lane {
    pub(super) messages: [u8; SLOTS],
    /// The copies that the first of them has made.
    pub(super) record: u8,
    /// Whether the latest message is a task.
    pub(super) is_unfenced: bool,
}

/// The words of AlltoAllV that are on their way from one peer.
#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Inbox {
    values: [Value; 8],
    pub(super) len: u8,
}

impl Inbox {
    pub(super) fn room(&self) -> usize {
        self.values.len() - usize::from(self.len)
    }

    pub(super) fn push(&mut self, value: Value) {
        self.values[usize::from(self.len)] = value;
        self.len += 1;
    }

    pub(super) fn pop(&mut self) -> Value {
        let value = std::mem::take(&mut self.values[0]);
        self.values.rotate_left(1);
        self.len -= 1;
        value
    }
}

#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Thread {
    pub(super) line: u8,
    /// The step within the line, from 1, or 0 while its condition is not yet tested.
    pub(super) step: u8,
    pub(super) registers: [Value; REGISTERS],
    pub(super) copied: [Value; COPIED],
    pub(super) clients: [Client; MAX_GROUPS],
    /// By task: its handle plus 1, or 0 if it is not prepared.
    pub(super) handle: [u8; MAX_TASKS],
    /// By task: its slot on AICPU, its `base` on CCU.
    pub(super) slot: [u8; MAX_TASKS],
    pub(super) committed: [u8; MAX_TASKS],
    pub(super) waited: [u8; MAX_TASKS],
    /// By task: the turns that Iterate has named on AICPU, the rounds that have been sent on CCU.
    pub(super) cursor: [u8; MAX_TASKS],
    /// By cross-core flag: this core's sets that the other setters have not matched yet.
    pub(super) sets: [u8; FLAG_IDS],
    pub(super) counters: [u8; FLAG_IDS],
}

#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Client {
    pub(super) initialised: bool,
    pub(super) finalized: bool,
    /// `pos` on AICPU, `head` on CCU.
    pub(super) next: u8,
    pub(super) tail: u8,
    /// A bit for each slot of the CCU's ring.
    pub(super) busy: u8,
}

/// The shared words and the server of one communicator.
#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub(super) struct Group {
    /// `msg` on AICPU, `args` on CCU.
    pub(super) messages: [u8; SLOTS],
    /// `allowed` on AICPU, `go` on CCU.
    pub(super) allowed: [u8; SLOTS],
    /// `finished` on AICPU, `done` on CCU.
    pub(super) finished: [u8; SLOTS],
    pub(super) progress: u8,
    /// What the AICPU reader has taken, by slot.
    pub(super) work: [u8; SLOTS],
    /// The slot that the server is at. On CCU it does not wrap, and so counts the rounds that have ended.
    pub(super) slot: u8,
    /// The round that it is at.
    pub(super) task: u8,
    pub(super) round: u8,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Immutable, IntoBytes)]
#[repr(u8)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// The round has started on this rank.
    Started,
    /// It has sent to its peers without meeting them.
    Written,
    /// All ranks have met, and the signal is due.
    Transferred,
    Exited,
}

/// What a slot can hold, other than nothing, which is 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Message {
    Task { task: usize, round: u8 },
    GroupSync { after: usize },
    Barrier,
    Stop,
}

impl Message {
    pub(super) fn pack(self) -> u8 {
        match self {
            Self::Stop => 1,
            Self::Barrier => 2,
            Self::GroupSync { after } => 3 + after as u8,
            Self::Task { task, round } => 16 * (task as u8 + 1) + round,
        }
    }

    pub(super) fn unpack(byte: u8) -> Option<Self> {
        match byte {
            0 => None,
            1 => Some(Self::Stop),
            2 => Some(Self::Barrier),
            3..16 => Some(Self::GroupSync { after: usize::from(byte) - 3 }),
            _ => Some(Self::Task { task: usize::from(byte / 16) - 1, round: byte % 16 }),
        }
    }
}

impl Rank {
    pub(super) fn new() -> Self {
        let memory = std::array::from_fn(|index| if index < WINDOW_WORDS.into() { 0 } else { UNINITIALISED });
        let (threads, groups, lanes, inboxes) = Default::default();
        Self { memory, running: false, launch: 0, threads, groups, lanes, inboxes }
    }
}

/// A core or a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Who {
    pub(super) rank: usize,
    pub(super) core: usize,
}

impl Who {
    pub(super) fn host(rank: usize) -> Self {
        Self { rank, core: MAX_CORES }
    }
}

impl Index<Who> for Machine<'_> {
    type Output = Thread;

    fn index(&self, who: Who) -> &Thread {
        &self.ranks[who.rank].threads[who.core]
    }
}

impl IndexMut<Who> for Machine<'_> {
    fn index_mut(&mut self, who: Who) -> &mut Thread {
        &mut self.ranks[who.rank].threads[who.core]
    }
}

impl Index<Word> for Machine<'_> {
    type Output = Value;

    fn index(&self, word: Word) -> &Value {
        &self.ranks[word.rank].memory[usize::from(word.index)]
    }
}

impl IndexMut<Word> for Machine<'_> {
    fn index_mut(&mut self, word: Word) -> &mut Value {
        &mut self.ranks[word.rank].memory[usize::from(word.index)]
    }
}
