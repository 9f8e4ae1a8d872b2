//! A Prepare call's arguments in one shape, and what the object remembers of it.

use super::Client;
use crate::{Call, Op, Violation, layout::aicpu::NO_REDUCE, rule::violation};

/// The arguments of any Prepare call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) op: Op,
    pub(crate) commit: bool,
    pub(crate) repeat: u8,
    pub(crate) queue: u16,
    pub(crate) data_type: u32,
    pub(crate) recv_type: u32,
    pub(crate) reduce: u32,
    pub(crate) send: u64,
    pub(crate) recv: u64,
    pub(crate) count: u64,
    pub(crate) stride: u64,
    /// AlltoAllV: send counts and displacements, then the same for receiving. AlltoAllvWrite: offsets, sizes and
    /// the window offset.
    pub(crate) extra: [u64; 4],
}

impl Request {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let op = call.op()?;
        let plain = |commit, send, recv, count, data_type, repeat| Self {
            op,
            commit,
            repeat,
            queue: 0,
            data_type,
            recv_type: data_type,
            reduce: NO_REDUCE,
            send,
            recv,
            count,
            stride: 0,
            extra: [0; 4],
        };
        Some(match *call {
            Call::AllReduce { commit, send, recv, count, data_type, op, repeat } => {
                Self { reduce: op, ..plain(commit, send, recv, count, data_type, repeat) }
            }
            Call::ReduceScatter { commit, send, recv, count, data_type, op, stride, repeat } => {
                Self { reduce: op, stride, ..plain(commit, send, recv, count, data_type, repeat) }
            }
            Call::AllGather { commit, send, recv, count, data_type, stride, repeat }
            | Call::AlltoAll { commit, send, recv, count, data_type, stride, repeat } => {
                Self { stride, ..plain(commit, send, recv, count, data_type, repeat) }
            }
            Call::AlltoAllV {
                commit,
                send,
                send_counts,
                send_displs,
                send_type,
                recv,
                recv_counts,
                recv_displs,
                recv_type,
                repeat,
            } => Self {
                recv_type,
                extra: [send_counts, send_displs, recv_counts, recv_displs],
                ..plain(commit, send, recv, 0, send_type, repeat)
            },
            Call::AlltoAllvWrite { commit, input, send_offsets, send_sizes, window_offset, local_bytes } => Self {
                extra: [send_offsets, send_sizes, window_offset, 0],
                ..plain(commit, input, input, local_bytes, 0, 1)
            },
            Call::BatchWrite { records, count, queue, .. } => {
                Self { queue, ..plain(true, records, records, count.into(), queue.into(), 1) }
            }
            _ => return None,
        })
    }
}

/// One handle. Its counts are in turns: rounds, or steps if it is fine-grained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub(crate) op: Op,
    pub(crate) repeat: u8,
    /// `stepSize`, or 0.
    pub(crate) step: u8,
    /// `Iterate<true>` has been used on it.
    pub(crate) iterate_waits: bool,
    /// AICPU: its message's slot. CCU: the number of its first round.
    pub(crate) slot: u16,
    pub(crate) committed: u16,
    pub(crate) waited: u16,
    /// AICPU: Iterate's cursor. CCU: the rounds that have been sent.
    pub(crate) cursor: u16,
}

impl Task {
    pub(super) const fn new(request: &Request, slot: u16, step: u8) -> Self {
        let Request { op, repeat, .. } = *request;
        Self { op, repeat, step, iterate_waits: false, slot, committed: 0, waited: 0, cursor: 0 }
    }

    /// The turns that one Commit or Wait covers.
    pub(crate) const fn unit(self) -> u16 {
        if self.step == 0 { 1 } else { self.step as u16 }
    }

    /// The Commits or Waits that cover `turns`.
    pub(crate) const fn calls(self, turns: u16) -> u16 {
        turns.div_ceil(self.unit())
    }
}

impl Client {
    #[inline]
    pub(crate) fn task(&self, handle: i8) -> Result<Task, Violation> {
        self.tasks.get(handle as u8 as usize).copied().ok_or_else(|| {
            let (core, count) = (self.core, self.tasks.len());
            violation!(
                InvalidHandle,
                "handle {signed} is used on {core}, which has prepared {} task{s}",
                handle,
                core,
                count
            )
        })
    }

    pub(super) fn update(&mut self, handle: u8, change: impl FnOnce(&mut Task)) {
        self.tasks.get_mut(usize::from(handle)).map(change);
    }

    pub(crate) const fn turns(&self, task: Task) -> u16 {
        (task.repeat as u16).saturating_mul(if task.step == 0 { 1 } else { self.context.ranks as u16 })
    }

    /// The first handle that satisfies `wanted`.
    pub(crate) fn find(&self, wanted: impl Fn(Task) -> bool) -> Option<(u8, Task)> {
        (0..=u8::MAX).zip(self.tasks.iter().copied()).find(|(_, task)| wanted(*task))
    }

    /// The first handle that lacks a Commit.
    pub(crate) fn uncommitted(&self) -> Option<(u8, Task)> {
        self.find(|task| task.committed < self.turns(task))
    }

    pub(crate) fn too_few_commits(&self, handle: u8, task: Task) -> Violation {
        let (made, needed) = (task.calls(task.committed), task.calls(self.turns(task)));
        violation!(TooFewCommits, "handle {} ({op}) gets {} Commit{s} and needs {}", handle, task.op, made, needed)
    }

    pub(super) fn too_many_commits(&self, handle: u8, task: Task) -> Violation {
        let needed = task.calls(self.turns(task));
        violation!(TooManyCommits, "handle {} ({op}) takes {} Commit{s}, and has had all", handle, task.op, needed)
    }

    pub(super) fn too_few_waits(&self, handle: u8, task: Task) -> Violation {
        let (made, needed) = (task.calls(task.waited), task.calls(self.turns(task)));
        violation!(TooFewWaits, "handle {} ({op}) gets {} Wait{s} of {}", handle, task.op, made, needed)
    }

    pub(super) fn too_many_waits(&self, handle: u8, task: Task) -> Violation {
        let needed = task.calls(self.turns(task));
        violation!(TooManyWaits, "handle {} ({op}) takes {} Wait{s}, and has had all", handle, task.op, needed)
    }

    pub(super) fn wait_before_commit(&self, handle: u8, task: Task) -> Violation {
        let (next, made) = (task.calls(task.waited).saturating_add(1), task.calls(task.committed));
        violation!(
            WaitBeforeCommit,
            "Wait number {} on handle {} comes after {} Commit{s} on this core",
            next,
            handle,
            made
        )
    }
}
