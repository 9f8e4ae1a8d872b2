//! The members of `Hccl<>` as data, with the arguments exactly as the kernel passed them.

use core::fmt;

use crate::Op;

/// One call on an `Hccl<>` object.
///
/// Nothing here is validated: `data_type` and `op` are raw `HcclDataType` and `HcclReduceOp` values, pointers are
/// addresses in the core's [`Memory`](crate::Memory), and `commit`, `sync` and `scope` are template arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the vendor's parameters")]
pub enum Call {
    /// Attaches the object to a communicator. `tiling` is the core's own copy of the `Mc2InitTiling`.
    InitV2 { context: u64, tiling: u64 },
    /// Selects the `Mc2CcTiling` at `offset` from the init tiling for its op.
    SetCcTilingV2 { offset: u64 },
    /// The deprecated form of `InitV2`. `tiling` is in global memory, or 0.
    Init { context: u64, tiling: u64 },
    /// The deprecated form of `SetCcTilingV2`, by address.
    SetCcTiling { tiling: u64 },
    /// Prepares an AllReduce.
    AllReduce { commit: bool, send: u64, recv: u64, count: u64, data_type: u32, op: u32, repeat: u8 },
    /// Prepares an AllGather.
    AllGather { commit: bool, send: u64, recv: u64, count: u64, data_type: u32, stride: u64, repeat: u8 },
    /// Prepares a ReduceScatter.
    ReduceScatter { commit: bool, send: u64, recv: u64, count: u64, data_type: u32, op: u32, stride: u64, repeat: u8 },
    /// Prepares an AlltoAll.
    AlltoAll { commit: bool, send: u64, recv: u64, count: u64, data_type: u32, stride: u64, repeat: u8 },
    /// Prepares an AlltoAllV. The counts and displacements are addresses of one `u64` for each rank.
    AlltoAllV {
        commit: bool,
        send: u64,
        send_counts: u64,
        send_displs: u64,
        send_type: u32,
        recv: u64,
        recv_counts: u64,
        recv_displs: u64,
        recv_type: u32,
        repeat: u8,
    },
    /// Prepares an AlltoAllvWrite. All units are bytes.
    AlltoAllvWrite {
        commit: bool,
        input: u64,
        send_offsets: u64,
        send_sizes: u64,
        window_offset: u64,
        local_bytes: u64,
    },
    /// Prepares and commits `count` one-sided copies.
    BatchWrite { commit: bool, records: u64, count: u32, queue: u16 },
    /// Lets the handle's next round start.
    Commit { handle: i8 },
    /// Waits for the handle's next round.
    Wait { handle: i8 },
    /// Returns how many of the handle's rounds have finished.
    Query { handle: i8 },
    /// Stores the next `len` peers of a fine-grained AlltoAllV, as `u16`, at the address `slices`.
    Iterate { sync: bool, handle: i8, slices: u64, len: u16 },
    /// Holds this group's later tasks back until `handle` of `group` has finished.
    InterHcclGroupSync { group: i8, handle: i8 },
    /// Holds a queue until every queue has reached a barrier.
    QueueBarrier { scope: u32, queue: u16 },
    /// Stops the server.
    Finalize { sync: bool },
    /// Returns the own rank.
    GetRankId,
    /// Returns the number of ranks.
    GetRankDim,
    /// Returns the number of queues of each core.
    GetQueueNum,
    /// Returns the address of a rank's In window.
    GetWindowsInAddr { rank: u32 },
    /// Returns the address of a rank's Out window.
    GetWindowsOutAddr { rank: u32 },
}

impl Call {
    /// The op, if this is a Prepare call.
    pub const fn op(&self) -> Option<Op> {
        Some(match self {
            Self::AllReduce { .. } => Op::AllReduce,
            Self::AllGather { .. } => Op::AllGather,
            Self::ReduceScatter { .. } => Op::ReduceScatter,
            Self::AlltoAll { .. } => Op::AlltoAll,
            Self::AlltoAllV { .. } => Op::AlltoAllV,
            Self::AlltoAllvWrite { .. } => Op::AlltoAllvWrite,
            Self::BatchWrite { .. } => Op::BatchWrite,
            _ => return None,
        })
    }

    /// The member's name.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::InitV2 { .. } => "InitV2",
            Self::SetCcTilingV2 { .. } => "SetCcTilingV2",
            Self::Init { .. } => "Init",
            Self::SetCcTiling { .. } => "SetCcTiling",
            Self::AllReduce { .. } => "AllReduce",
            Self::AllGather { .. } => "AllGather",
            Self::ReduceScatter { .. } => "ReduceScatter",
            Self::AlltoAll { .. } => "AlltoAll",
            Self::AlltoAllV { .. } => "AlltoAllV",
            Self::AlltoAllvWrite { .. } => "AlltoAllvWrite",
            Self::BatchWrite { .. } => "BatchWrite",
            Self::Commit { .. } => "Commit",
            Self::Wait { .. } => "Wait",
            Self::Query { .. } => "Query",
            Self::Iterate { .. } => "Iterate",
            Self::InterHcclGroupSync { .. } => "InterHcclGroupSync",
            Self::QueueBarrier { .. } => "QueueBarrier",
            Self::Finalize { .. } => "Finalize",
            Self::GetRankId => "GetRankId",
            Self::GetRankDim => "GetRankDim",
            Self::GetQueueNum => "GetQueueNum",
            Self::GetWindowsInAddr { .. } => "GetWindowsInAddr",
            Self::GetWindowsOutAddr { .. } => "GetWindowsOutAddr",
        }
    }
}

/// Shows the call without its addresses, which differ from run to run: `Wait(0)`, `AllReduce<true>(count 8)`.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let committed = |commit| if commit { "<true>" } else { "" };
        let unsynced = |sync| if sync { "" } else { "<false>" };
        f.write_str(self.name())?;
        match *self {
            Self::AllReduce { commit, count, repeat: 1, .. }
            | Self::AllGather { commit, count, repeat: 1, .. }
            | Self::ReduceScatter { commit, count, repeat: 1, .. }
            | Self::AlltoAll { commit, count, repeat: 1, .. } => write!(f, "{}(count {count})", committed(commit)),
            Self::AllReduce { commit, count, repeat, .. }
            | Self::AllGather { commit, count, repeat, .. }
            | Self::ReduceScatter { commit, count, repeat, .. }
            | Self::AlltoAll { commit, count, repeat, .. } => {
                write!(f, "{}(count {count}, repeat {repeat})", committed(commit))
            }
            Self::AlltoAllV { commit, repeat: 1, .. } | Self::AlltoAllvWrite { commit, .. } => {
                write!(f, "{}()", committed(commit))
            }
            Self::AlltoAllV { commit, repeat, .. } => write!(f, "{}(repeat {repeat})", committed(commit)),
            Self::BatchWrite { count, queue, .. } => write!(f, "(items {count}, queue {queue})"),
            Self::Commit { handle } | Self::Wait { handle } | Self::Query { handle } => write!(f, "({handle})"),
            Self::Iterate { sync, handle, .. } => write!(f, "{}({handle})", unsynced(sync)),
            Self::InterHcclGroupSync { group, handle } => write!(f, "({group}, {handle})"),
            Self::QueueBarrier { queue, .. } => write!(f, "({queue})"),
            Self::Finalize { sync } => write!(f, "{}()", unsynced(sync)),
            Self::SetCcTilingV2 { offset } => write!(f, "({offset})"),
            Self::GetWindowsInAddr { rank } | Self::GetWindowsOutAddr { rank } => write!(f, "({rank})"),
            _ => f.write_str("()"),
        }
    }
}
