//! Turns the members of `Hccl<>` into the core's calls.

use hccl_sched_core::{Call, CoreType, ServerConfig, ServerType};
use hccl_sched_sim::guest::Request;

use super::actor::Caller;
use crate::abi::{Arguments, HcclCall};
use crate::fault::{Judged, broken, intact};

/// Answers the client's number plus one, since the header keeps 0 for none.
pub(super) fn new_client(caller: Caller, &[server, core_type, block, ..]: &Arguments) -> Judged<u64> {
    caller.core_id()?;
    let Some(server) = ServerType::from_raw(server as u32) else {
        return broken!(UnsupportedCall, "{server} is not a server type");
    };
    let config = ServerConfig { core_type: intact(CoreType::from_raw(core_type as u32))?, block_id: block as i64 };
    Ok(caller.ask(Request::NewClient { server, config }) + 1)
}

pub(super) fn copy_client(caller: Caller, client: u64) -> Judged<u64> {
    caller.core_id().map(|_| caller.ask(Request::CopyClient(client - 1)) + 1)
}

#[inline(never)]
pub(super) fn call(caller: Caller, &[client, member, a, b, c, d, e, f, g, h, i, j]: &Arguments) -> Judged<u64> {
    // Every member reads the context or the message area.
    caller.core_in_use().iter_mut().for_each(|core| core.pipes.stall());
    let (commit, handle) = (a != 0, a as i8);
    let call = match intact(HcclCall::from_raw(member))? {
        HcclCall::InitV2 => Call::InitV2 { context: a, tiling: b },
        HcclCall::SetCcTilingV2 => Call::SetCcTilingV2 { offset: a },
        HcclCall::Init => Call::Init { context: a, tiling: b },
        HcclCall::SetCcTiling => Call::SetCcTiling { tiling: a },
        HcclCall::AllReduce => {
            Call::AllReduce { commit, send: b, recv: c, count: d, data_type: e as u32, op: f as u32, repeat: g as u8 }
        }
        HcclCall::AllGather => {
            Call::AllGather { commit, send: b, recv: c, count: d, data_type: e as u32, stride: f, repeat: g as u8 }
        }
        HcclCall::ReduceScatter => {
            let (data_type, op) = (e as u32, f as u32);
            Call::ReduceScatter { commit, send: b, recv: c, count: d, data_type, op, stride: g, repeat: h as u8 }
        }
        HcclCall::AlltoAll => {
            Call::AlltoAll { commit, send: b, recv: c, count: d, data_type: e as u32, stride: f, repeat: g as u8 }
        }
        HcclCall::AlltoAllV => Call::AlltoAllV {
            commit,
            send: b,
            send_counts: c,
            send_displs: d,
            send_type: e as u32,
            recv: f,
            recv_counts: g,
            recv_displs: h,
            recv_type: i as u32,
            repeat: j as u8,
        },
        HcclCall::AlltoAllvWrite => {
            Call::AlltoAllvWrite { commit, input: b, send_offsets: c, send_sizes: d, window_offset: e, local_bytes: f }
        }
        HcclCall::BatchWrite => Call::BatchWrite { commit, records: b, count: c as u32, queue: d as u16 },
        HcclCall::Commit => Call::Commit { handle },
        HcclCall::Wait => Call::Wait { handle },
        HcclCall::Query => {
            return caller.observe(Request::Hccl { client: client - 1, call: &Call::Query { handle } });
        }
        HcclCall::Iterate => Call::Iterate { sync: a != 0, handle: b as i8, slices: c, len: d as u16 },
        HcclCall::InterHcclGroupSync => Call::InterHcclGroupSync { group: a as i8, handle: b as i8 },
        HcclCall::QueueBarrier => Call::QueueBarrier { scope: a as u32, queue: b as u16 },
        HcclCall::Finalize => Call::Finalize { sync: a != 0 },
        HcclCall::GetRankId => Call::GetRankId,
        HcclCall::GetRankDim => Call::GetRankDim,
        HcclCall::GetQueueNum => Call::GetQueueNum,
        HcclCall::GetWindowsInAddr => Call::GetWindowsInAddr { rank: a as u32 },
        HcclCall::GetWindowsOutAddr => Call::GetWindowsOutAddr { rank: a as u32 },
    };
    Ok(caller.ask(Request::Hccl { client: client - 1, call: &call }))
}
