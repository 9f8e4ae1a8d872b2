//! Reads what a hung device left in memory, and says who waits for whom.
//!
//! [`decode`] turns the bytes of one dump into a [`Tiling`] or an [`Area`], and [`diagnose`] compares the areas of a
//! communicator's ranks. A dump holds only the shared words and no core's private counts, so a diagnosis names the
//! rule that fits, and proves nothing. Any bytes are safe to pass.

mod aicpu;
mod ccu;
mod diagnosis;
mod tiling;

use core::fmt;

pub use ccu::{CCU_DUMP_BYTES, CCU_WORKSPACE_BYTES};
pub use diagnosis::{Diagnosis, diagnose};
use heapless::Vec;
pub use tiling::Tiling;

use crate::bytes::Bytes;
use crate::layout::{
    SLOTS,
    aicpu::{arrays, message, multi},
};
use crate::{DataType, Handle, Op, ReduceOp, ServerType};

/// The entries of an AlltoAllV's arrays.
const EXCHANGE_RANKS: usize = arrays::SEND_DISPLS / 8;
/// The most queues that an area has room for.
const QUEUES: usize = multi::COMMITTED / (SLOTS * message::BYTES);

/// What a dump holds.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to put an area on")]
#[non_exhaustive]
pub enum Dump<'a> {
    /// A tiling struct.
    Tiling(Tiling<'a>),
    /// The words that one rank's cores and server share.
    Area(Area),
}

/// Decodes a dump. Its size and content tell which kind it is.
///
/// - An AICPU message area, from the area's base: all of it, or exactly its messages and counters (24,576 bytes).
/// - A CCU's [`CCU_WORKSPACE_BYTES`] of workspace, then its XN registers, then its CKE flags.
/// - A tiling struct that starts with an `Mc2InitTiling`, or a lone `Mc2CcTiling`.
///
/// `ranks` is the size of the communicator, which AlltoAllV needs and an area does not record.
pub fn decode(bytes: &[u8], ranks: u32) -> Result<Dump<'_>, Undecodable> {
    if bytes.len() == CCU_DUMP_BYTES {
        return ccu::decode(bytes, ranks).map(Dump::Area);
    }
    if !aicpu::starts_with_message(bytes)
        && let Some(tiling) = Tiling::decode(bytes)
    {
        return tiling.map(Dump::Tiling);
    }
    if ccu::starts_with_record(bytes) {
        return Err(Undecodable::Size { what: "a CCU dump", found: bytes.len(), expected: CCU_DUMP_BYTES });
    }
    aicpu::decode(bytes, ranks).map(Dump::Area)
}

/// Why bytes are no dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undecodable {
    /// They start like a known kind of dump, but have another size.
    #[non_exhaustive]
    Size {
        /// The kind.
        what: &'static str,
        /// The bytes that there are.
        found: usize,
        /// The bytes that it has.
        expected: usize,
    },
    /// A field holds what no client or server writes.
    #[non_exhaustive]
    Damaged {
        /// The field, and what is wrong with it.
        what: &'static str,
        /// Where it starts.
        offset: usize,
    },
    /// They are all zero, and too few for an area.
    Blank,
    /// They look like nothing known.
    Foreign,
}

impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Size { what, found, expected } => {
                let fault = if found < expected { "is cut short" } else { "is too long" };
                write!(f, "this starts like {what}, but {fault}: it has {found} bytes, not {expected}")
            }
            Self::Damaged { what, offset } => write!(f, "at byte {offset}, {what}; the dump is damaged or foreign"),
            Self::Blank => f.write_str("every byte is zero: a tiling that was never filled, or an area cut short"),
            Self::Foreign => f.write_str("this does not start like a message area, or a tiling of version 100"),
        }
    }
}

impl core::error::Error for Undecodable {}

/// One rank's share of a communicator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Area {
    /// The server whose layout it has.
    pub server: ServerType,
    /// What the worker prepared, by handle.
    pub tasks: Vec<Task, SLOTS>,
    /// The queues in use, in multi-queue mode.
    pub queues: Vec<Queue, QUEUES>,
    /// Where the server stands.
    pub standing: Standing,
    /// If the server is in an AlltoAllV round: the elements to send to, and to receive from, each rank.
    exchange: Vec<[u64; 2], EXCHANGE_RANKS>,
    /// Counts that outlive launches. Only a whole AICPU area has them.
    pub totals: Option<Totals>,
}

impl Area {
    fn new(server: ServerType) -> Self {
        Self {
            server,
            tasks: Vec::new(),
            queues: Vec::new(),
            standing: Standing::Unused,
            exchange: Vec::new(),
            totals: None,
        }
    }

    /// Reads the AlltoAllV counts that start at the offsets `rows`, if that is the round that the server is in.
    fn read_exchange(&mut self, bytes: &[u8], rows: [usize; 2], ranks: u32) {
        let exchanges = self.current_task().is_some_and(|task| task.op == Op::AlltoAllV);
        if exchanges && matches!(self.standing, Standing::InRound { .. }) && rows[1] < bytes.len() {
            let peers = 0..EXCHANGE_RANKS.min(ranks as usize);
            // There is room: `peers` is no longer.
            peers.for_each(|peer| _ = self.exchange.push(rows.map(|row| bytes.u64_at(row + 8 * peer))));
        }
    }

    /// The task whose round the server runs or awaits.
    pub fn current_task(&self) -> Option<&Task> {
        match self.standing {
            Standing::Uncommitted { handle, .. } | Standing::InRound { handle, .. } => {
                self.tasks.iter().find(|task| task.handle == handle)
            }
            _ => None,
        }
    }
}

/// One Prepare call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// What the call returned.
    pub handle: Handle,
    /// The call.
    pub op: Op,
    /// Its count argument: elements, AlltoAllvWrite's own bytes, or BatchWrite's records.
    pub count: u64,
    /// Its type, if it has a known one.
    pub data_type: Option<DataType>,
    /// Its reduction, if it has a known one.
    pub reduce: Option<ReduceOp>,
    /// Its rounds, or its steps if it is fine-grained. A CCU does not record them.
    pub rounds: Option<u64>,
    /// The rounds that were committed, unless a CCU's ring has wrapped over them.
    pub committed: Option<u64>,
    /// The rounds that the server finished, likewise.
    pub finished: Option<u64>,
}

/// One queue of BatchWrites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// The core's index times `queueNum`, plus the queue's id.
    pub index: u8,
    /// Its BatchWrite messages.
    pub writes: u8,
    /// Its QueueBarrier messages.
    pub barriers: u8,
    /// The messages that the server has not taken.
    pub unread: u8,
    /// Whether Finalize was posted.
    pub finalized: bool,
}

/// What the worker has done since the area was created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Totals {
    /// Calls of Finalize.
    pub finalizes: u64,
    /// Rounds committed.
    pub commits: u64,
    /// Calls of Wait.
    pub waits: u64,
}

/// What a rank's server does or waits for. Rounds count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// Nothing was ever posted.
    Unused,
    /// The server has not taken the message in this slot.
    Unread(u8),
    /// It waits for the worker to commit a round.
    Uncommitted {
        /// The task.
        handle: Handle,
        /// The round.
        round: u64,
    },
    /// A round is committed and not finished: the server waits for its peers, or moves data.
    InRound {
        /// The task.
        handle: Handle,
        /// The round.
        round: u64,
    },
    /// InterHcclGroupSync holds it until a task of another communicator has finished.
    GroupSync {
        /// That communicator.
        group: i8,
        /// That task.
        handle: Handle,
    },
    /// All that was committed has finished, and Finalize was not posted.
    Drained,
    /// All slots hold tasks, so Finalize has none.
    RingFull,
    /// A CCU's Finalize went to this slot, which the server had passed.
    StopLost(u8),
    /// This queue lacks a barrier that others have, or Finalize.
    QueueBehind(u8),
    /// The server has exited.
    Finalized,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unused => f.write_str("nothing was posted"),
            Self::Unread(slot) => write!(f, "the server has not taken the message in slot {slot}"),
            Self::Uncommitted { handle, round } => write!(f, "round {round} of handle {handle} is not committed"),
            Self::InRound { handle, round } => {
                write!(f, "round {round} of handle {handle} is committed and not finished")
            }
            Self::GroupSync { group, handle } => write!(f, "the server waits for handle {handle} of group {group}"),
            Self::Drained => f.write_str("all committed rounds have finished, and there is no Finalize"),
            Self::RingFull => f.write_str("all 64 slots are taken, and there is no Finalize"),
            Self::StopLost(slot) => write!(f, "Finalize went to slot {slot}, which the server had passed"),
            Self::QueueBehind(queue) => write!(f, "queue {queue} lacks a QueueBarrier or Finalize"),
            Self::Finalized => f.write_str("finalized"),
        }
    }
}
