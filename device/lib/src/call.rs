//! A call on `Hccl<>`, as one plain struct.

use hccl_sched_core::Call;

use crate::abi::{HcclSchedStatus, Outcome, narrow};

/// `InitV2(context, tiling)`.
pub const HCCL_SCHED_INIT: u32 = 1;
/// `SetCcTilingV2(offset)`.
pub const HCCL_SCHED_SET_CC_TILING: u32 = 2;
/// `AllReduce<commit>(send, recv, count, data_type, reduce, repeat)`.
pub const HCCL_SCHED_ALL_REDUCE: u32 = 3;
/// `AllGather<commit>(send, recv, count, data_type, stride, repeat)`.
pub const HCCL_SCHED_ALL_GATHER: u32 = 4;
/// `ReduceScatter<commit>(send, recv, count, data_type, reduce, stride, repeat)`.
pub const HCCL_SCHED_REDUCE_SCATTER: u32 = 5;
/// `AlltoAll<commit>(send, recv, count, data_type, stride, repeat)`.
pub const HCCL_SCHED_ALL_TO_ALL: u32 = 6;
/// `AlltoAllV<commit>(send, send_counts, send_displs, data_type, recv, recv_counts, recv_displs, data_type, repeat)`.
pub const HCCL_SCHED_ALL_TO_ALL_V: u32 = 7;
/// `AlltoAllvWrite<commit>(send, send_displs, send_counts, offset, count)`.
pub const HCCL_SCHED_ALL_TO_ALL_V_WRITE: u32 = 8;
/// `BatchWrite(send, count, index)`.
pub const HCCL_SCHED_BATCH_WRITE: u32 = 9;
/// `Commit(handle)`.
pub const HCCL_SCHED_COMMIT: u32 = 10;
/// `Wait(handle)`.
pub const HCCL_SCHED_WAIT: u32 = 11;
/// `Query(handle)`.
pub const HCCL_SCHED_QUERY: u32 = 12;
/// `Iterate<!no_sync>(handle, recv, count)`.
pub const HCCL_SCHED_ITERATE: u32 = 13;
/// `InterHcclGroupSync(index, handle)`.
pub const HCCL_SCHED_GROUP_SYNC: u32 = 14;
/// `QueueBarrier(index)`.
pub const HCCL_SCHED_QUEUE_BARRIER: u32 = 15;
/// `Finalize<!no_sync>()`.
pub const HCCL_SCHED_FINALIZE: u32 = 16;
/// `GetRankId()`.
pub const HCCL_SCHED_GET_RANK_ID: u32 = 17;
/// `GetRankDim()`.
pub const HCCL_SCHED_GET_RANK_DIM: u32 = 18;
/// `GetQueueNum()`.
pub const HCCL_SCHED_GET_QUEUE_NUM: u32 = 19;
/// `GetWindowsInAddr(index)`.
pub const HCCL_SCHED_GET_WINDOW_IN: u32 = 20;
/// `GetWindowsOutAddr(index)`.
pub const HCCL_SCHED_GET_WINDOW_OUT: u32 = 21;
/// `SyncAll<true>()`. Only in a schedule.
pub const HCCL_SCHED_SYNC_AIVS: u32 = 22;
/// `SyncAll<false>()`. Only in a schedule.
pub const HCCL_SCHED_SYNC_ALL: u32 = 23;

/// One call. The comment of each `kind` names the fields that it reads.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedCall {
    /// `HCCL_SCHED_INIT` and so on.
    pub kind: u32,
    /// A Prepare call commits all its rounds.
    pub commit: bool,
    /// The template argument `sync` is false.
    pub no_sync: bool,
    /// What a Prepare call returned.
    pub handle: i8,
    /// The number of rounds.
    pub repeat: u8,
    /// An `HcclDataType`.
    pub data_type: u32,
    /// An `HcclReduceOp`.
    pub reduce: u32,
    /// A queue, group or rank.
    pub index: u32,
    /// The address of the context.
    pub context: u64,
    /// The address of the tiling struct.
    pub tiling: u64,
    /// A cc tiling's offset in the tiling struct, or `remoteWinOffset`.
    pub offset: u64,
    /// The address of the input.
    pub send: u64,
    /// The address of the output.
    pub recv: u64,
    /// The count, or `localDataSize`.
    pub count: u64,
    /// `strideCount`.
    pub stride: u64,
    /// The address of `sendCounts` or `sendSizes`.
    pub send_counts: u64,
    /// The address of `sdispls` or `sendOffsets`.
    pub send_displs: u64,
    /// The address of `recvCounts`.
    pub recv_counts: u64,
    /// The address of `rdispls`.
    pub recv_displs: u64,
}

impl HcclSchedCall {
    pub(crate) fn parse(&self) -> Outcome<Call> {
        let Self { commit, handle, repeat, data_type, reduce: op, index, send, recv, count, stride, offset, .. } =
            *self;
        let Self { send_counts, send_displs, recv_counts, recv_displs, .. } = *self;
        let sync = !self.no_sync;
        Ok(match self.kind {
            HCCL_SCHED_INIT => Call::InitV2 { context: self.context, tiling: self.tiling },
            HCCL_SCHED_SET_CC_TILING => Call::SetCcTilingV2 { offset },
            HCCL_SCHED_ALL_REDUCE => Call::AllReduce { commit, send, recv, count, data_type, op, repeat },
            HCCL_SCHED_ALL_GATHER => Call::AllGather { commit, send, recv, count, data_type, stride, repeat },
            HCCL_SCHED_REDUCE_SCATTER => {
                Call::ReduceScatter { commit, send, recv, count, data_type, op, stride, repeat }
            }
            HCCL_SCHED_ALL_TO_ALL => Call::AlltoAll { commit, send, recv, count, data_type, stride, repeat },
            HCCL_SCHED_ALL_TO_ALL_V => Call::AlltoAllV {
                commit,
                send,
                send_counts,
                send_displs,
                send_type: data_type,
                recv,
                recv_counts,
                recv_displs,
                recv_type: data_type,
                repeat,
            },
            HCCL_SCHED_ALL_TO_ALL_V_WRITE => Call::AlltoAllvWrite {
                commit,
                input: send,
                send_offsets: send_displs,
                send_sizes: send_counts,
                window_offset: offset,
                local_bytes: count,
            },
            HCCL_SCHED_BATCH_WRITE => {
                Call::BatchWrite { commit, records: send, count: narrow(count)?, queue: narrow(index)? }
            }
            HCCL_SCHED_COMMIT => Call::Commit { handle },
            HCCL_SCHED_WAIT => Call::Wait { handle },
            HCCL_SCHED_QUERY => Call::Query { handle },
            HCCL_SCHED_ITERATE => Call::Iterate { sync, handle, slices: recv, len: narrow(count)? },
            HCCL_SCHED_GROUP_SYNC => Call::InterHcclGroupSync { group: narrow(index)?, handle },
            HCCL_SCHED_QUEUE_BARRIER => Call::QueueBarrier { scope: 0, queue: narrow(index)? },
            HCCL_SCHED_FINALIZE => Call::Finalize { sync },
            HCCL_SCHED_GET_RANK_ID => Call::GetRankId,
            HCCL_SCHED_GET_RANK_DIM => Call::GetRankDim,
            HCCL_SCHED_GET_QUEUE_NUM => Call::GetQueueNum,
            HCCL_SCHED_GET_WINDOW_IN => Call::GetWindowsInAddr { rank: index },
            HCCL_SCHED_GET_WINDOW_OUT => Call::GetWindowsOutAddr { rank: index },
            _ => return Err(HcclSchedStatus::BadArgument),
        })
    }
}
