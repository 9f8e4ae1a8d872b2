//! `Hccl<>` for kernels in Rust.

use std::fmt;

use hccl_sched_core::{Call, DataType, Handle, ReduceOp};

use super::raw::Link;
use crate::runtime::guest::Request;

/// One core's `Hccl<>` object.
///
/// The Prepare calls here make one round without a stride, and do not commit. [`prepare`](Self::prepare) and
/// [`call`](Self::call) take every other form.
pub struct Hccl<'a> {
    link: &'a Link<'a>,
    client: u64,
}

impl<'a> Hccl<'a> {
    pub(super) fn new(link: &'a Link<'a>, client: u64) -> Self {
        Self { link, client }
    }

    /// Makes any call but `Iterate`, and returns its result.
    #[track_caller]
    pub fn call(&self, call: Call) -> i64 {
        self.link.ask(Request::Hccl { client: self.client, call: &call }) as i64
    }

    /// Makes a Prepare call.
    #[track_caller]
    pub fn prepare(&self, call: Call) -> Handle {
        Handle(self.call(call) as i8)
    }

    /// Prepares an AllReduce of `count` elements.
    #[track_caller]
    pub fn all_reduce(&self, send: u64, recv: u64, count: u64, data_type: DataType, op: ReduceOp) -> Handle {
        self.prepare(Call::AllReduce {
            commit: false,
            send,
            recv,
            count,
            data_type: data_type.raw(),
            op: op.raw(),
            repeat: 1,
        })
    }

    /// Prepares an AllGather of `count` elements from each rank.
    #[track_caller]
    pub fn all_gather(&self, send: u64, recv: u64, count: u64, data_type: DataType) -> Handle {
        self.prepare(Call::AllGather {
            commit: false,
            send,
            recv,
            count,
            data_type: data_type.raw(),
            stride: 0,
            repeat: 1,
        })
    }

    /// Prepares a ReduceScatter of `count` elements to each rank.
    #[track_caller]
    pub fn reduce_scatter(&self, send: u64, recv: u64, count: u64, data_type: DataType, op: ReduceOp) -> Handle {
        let (data_type, op) = (data_type.raw(), op.raw());
        self.prepare(Call::ReduceScatter { commit: false, send, recv, count, data_type, op, stride: 0, repeat: 1 })
    }

    /// Prepares an AlltoAll of `count` elements between each pair of ranks.
    #[track_caller]
    pub fn all_to_all(&self, send: u64, recv: u64, count: u64, data_type: DataType) -> Handle {
        self.prepare(Call::AlltoAll {
            commit: false,
            send,
            recv,
            count,
            data_type: data_type.raw(),
            stride: 0,
            repeat: 1,
        })
    }

    /// Lets the handle's next round start.
    #[track_caller]
    pub fn commit(&self, handle: Handle) {
        self.call(Call::Commit { handle: handle.0 });
    }

    /// Waits for the handle's next round.
    #[track_caller]
    pub fn wait(&self, handle: Handle) {
        self.call(Call::Wait { handle: handle.0 });
    }

    /// Returns how many of the handle's rounds have finished.
    #[track_caller]
    pub fn query(&self, handle: Handle) -> u32 {
        self.call(Call::Query { handle: handle.0 }).max(0) as u32
    }

    /// `Iterate<sync>`: fills `peers` with the next ranks of a fine-grained AlltoAllV. False when there are no more.
    #[track_caller]
    pub fn iterate(&self, sync: bool, handle: Handle, peers: &mut [u16]) -> bool {
        self.link.iterate(self.client, sync, handle.0, peers) as i64 > 0
    }

    /// `Finalize<true>()`.
    #[track_caller]
    pub fn finalize(&self) {
        self.call(Call::Finalize { sync: true });
    }
}

impl fmt::Debug for Hccl<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hccl").field("number", &self.client).finish_non_exhaustive()
    }
}
