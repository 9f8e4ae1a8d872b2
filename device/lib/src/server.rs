//! The server of one rank. It says what to do next, and the caller moves the data.

use core::{ffi::c_void, mem::MaybeUninit};

use hccl_sched_core::{DataType, Handle, ReduceOp, Round, Server, ServerSpec, Step, reduce, tiling::TilingSet};

use crate::{
    HcclSchedFinding, HcclSchedMemory, HcclSchedSpan,
    abi::{self, HcclSchedStatus, HcclSchedTarget, Outcome, Storage},
    finding::Report,
    memory::Volatile,
};

/// Meet the other ranks, and move what `hccl_sched_server_blocks` names. AlltoAllvWrite meets only afterwards.
pub const HCCL_SCHED_STEP_ROUND: u32 = 1;
/// Make the `count` copies that `hccl_sched_server_copy` names, in order.
pub const HCCL_SCHED_STEP_COPIES: u32 = 2;
/// Wait until `hccl_sched_server_finished` holds for `handle` on this rank's server of `group`.
pub const HCCL_SCHED_STEP_GROUP_SYNC: u32 = 3;
/// Wait until every queue is at a barrier.
pub const HCCL_SCHED_STEP_QUEUE_BARRIER: u32 = 4;
/// The queue has been finalized.
pub const HCCL_SCHED_STEP_EXITED: u32 = 5;

/// The state of one server, for one communicator and launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedServer {
    opaque: [MaybeUninit<u64>; 96],
}

impl Storage for HcclSchedServer {
    type Value = Server;
    const TAG: u64 = u64::from_le_bytes(*b"hcclserv");
}

impl Default for HcclSchedServer {
    fn default() -> Self {
        Self { opaque: [MaybeUninit::new(0); 96] }
    }
}

/// What a queue does next.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HcclSchedStep {
    /// A `HCCL_SCHED_STEP_` value.
    pub kind: u32,
    /// A round's `HcclCMDType`.
    pub op: u32,
    /// The `HcclDataType` of what a round sends.
    pub data_type: u32,
    /// The `HcclDataType` of what it stores.
    pub output_type: u32,
    /// Its `HcclReduceOp`, or -1.
    pub reduce: i32,
    /// The number of copies.
    pub count: u32,
    /// The round in its task, from 1.
    pub turn: u16,
    /// The task.
    pub handle: i8,
    /// The communicator to wait for.
    pub group: u8,
}

/// What passes between this rank and one peer in a round. A span may be empty.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HcclSchedBlocks {
    /// What is sent to the peer.
    pub send: HcclSchedSpan,
    /// Where the peer's block is stored, or folded in.
    pub recv: HcclSchedSpan,
    /// AlltoAllvWrite: the two pieces for the peer.
    pub pieces: [HcclSchedSpan; 2],
    /// AlltoAllvWrite: where each goes in the peer's window.
    pub window_offsets: [u64; 2],
}

/// Makes the server of communicator `group` of the tiling struct, before any client prepares a task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_new(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    target: *const HcclSchedTarget,
    context: u64,
    tiling: *const c_void,
    tiling_bytes: usize,
    group: u8,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (mut report, mut memory, target, bytes) = unsafe {
            (
                Report::new(finding)?,
                Volatile::new(memory)?,
                abi::input(target)?,
                abi::slice(tiling.cast(), tiling_bytes)?,
            )
        };
        let (platform, kind, ..) = target.parse()?;
        let made = TilingSet::parse(bytes, platform).and_then(|tilings| {
            let tiling_address = tiling.addr() as u64;
            Server::new(
                &mut memory,
                ServerSpec { platform, server: kind, context, tilings: &tilings, tiling_address, group },
            )
        });
        memory.check()?;
        // SAFETY: the crate's contract.
        unsafe { Storage::fill(server, made.map_err(|violation| report.fail(&violation))?) }
    })
}

/// Runs `body` on the queue's current step.
unsafe fn at_step<R>(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    queue: u8,
    finding: *mut HcclSchedFinding,
    body: impl FnOnce(Step, &mut Volatile<'_>, &mut Report<'_>) -> Outcome<R>,
) -> Outcome<R> {
    // SAFETY: passes the contract on.
    let (mut report, mut memory) = unsafe { (Report::new(finding)?, Volatile::new(memory)?) };
    let run = |server: &mut Server| {
        abi::known((queue < server.queues()).then_some(()))?;
        let step = server.step(&mut memory, &mut report, queue);
        memory.check()?;
        let outcome = match step.map_err(|violation| report.fail(&violation))? {
            Step::Pending(_) => Err(HcclSchedStatus::Pending),
            step => body(step, &mut memory, &mut report),
        };
        memory.check().and(outcome)
    };
    // SAFETY: passes the contract on.
    unsafe { Storage::with(server, run) }
}

fn round_of(step: Step) -> Outcome<Round> {
    if let Step::Round(round) = step { Ok(round) } else { Err(HcclSchedStatus::BadArgument) }
}

/// Says what `queue` does next, and says it again until `hccl_sched_server_complete`. It never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_step(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    queue: u8,
    step: *mut HcclSchedStep,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    let describe = |step, memory: &mut Volatile<'_>, report: &mut Report<'_>| {
        let plain = |kind| HcclSchedStep { kind, reduce: -1, ..HcclSchedStep::default() };
        Ok(match step {
            Step::Round(round) => {
                round.check_writes(memory, report).map_err(|violation| report.fail(&violation))?;
                HcclSchedStep {
                    op: round.op.raw(),
                    data_type: round.data_type.raw(),
                    output_type: round.output_type.raw(),
                    reduce: round.reduce.map_or(-1, |op| op as i32),
                    turn: round.turn,
                    handle: round.handle.0,
                    ..plain(HCCL_SCHED_STEP_ROUND)
                }
            }
            Step::Copies(copies) => {
                HcclSchedStep { count: copies.count, handle: copies.handle.0, ..plain(HCCL_SCHED_STEP_COPIES) }
            }
            Step::GroupSync { group, handle } => {
                HcclSchedStep { group, handle: handle.0, ..plain(HCCL_SCHED_STEP_GROUP_SYNC) }
            }
            Step::QueueBarrier => plain(HCCL_SCHED_STEP_QUEUE_BARRIER),
            _ => plain(HCCL_SCHED_STEP_EXITED),
        })
    };
    abi::status(|| {
        // SAFETY: the crate's contract.
        unsafe { abi::output(step)?.write(at_step(server, memory, queue, finding, describe)?) };
        Ok(())
    })
}

/// Names what the current round exchanges with `peer`, which may be the own rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_blocks(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    peer: u32,
    blocks: *mut HcclSchedBlocks,
) -> HcclSchedStatus {
    let describe = |step, memory: &mut Volatile<'_>, _: &mut Report<'_>| {
        let round = round_of(step)?;
        let pieces = round.writes_to(memory, peer);
        Ok(HcclSchedBlocks {
            send: round.send_block(memory, peer).map(Into::into).unwrap_or_default(),
            recv: round.recv_block(memory, peer).map(Into::into).unwrap_or_default(),
            pieces: pieces.map(|piece| piece.source.into()),
            window_offsets: pieces.map(|piece| piece.window_offset),
        })
    };
    abi::status(|| {
        // SAFETY: the crate's contract.
        unsafe { abi::output(blocks)?.write(at_step(server, memory, 0, core::ptr::null_mut(), describe)?) };
        Ok(())
    })
}

/// Checks that the servers of two ranks are in the same collective. `memory` must reach both workspaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_agrees(
    server: *mut HcclSchedServer,
    other: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract. The two servers are opened one after the other, so they may be the same.
        unsafe {
            let theirs = at_step(other, memory, 0, finding, |step, _, _| round_of(step))?;
            at_step(server, memory, 0, finding, |step, memory, report| {
                round_of(step)?.agrees_with(memory, &theirs).map_err(|violation| report.fail(&violation))
            })
        }
    })
}

/// Reads record `index` of the queue's current BatchWrite: `source` is to be copied to the address `target`.
/// For a record that the server skips, `source` is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_copy(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    queue: u8,
    index: u32,
    source: *mut HcclSchedSpan,
    target: *mut u64,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    let read = |step, memory: &mut Volatile<'_>, report: &mut Report<'_>| match step {
        Step::Copies(copies) if index < copies.count => {
            let copy = copies.record(memory, index).map_err(|violation| report.fail(&violation))?;
            copy.skipped.into_iter().for_each(|warning| hccl_sched_core::Observer::warn(report, warning));
            Ok(copy)
        }
        _ => Err(HcclSchedStatus::BadArgument),
    };
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (source, target, copy) =
            unsafe { (abi::output(source)?, abi::output(target)?, at_step(server, memory, queue, finding, read)?) };
        source.write(copy.source.into());
        target.write(copy.target);
        Ok(())
    })
}

/// Reports that the queue's step is done, and signals that to the cores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_complete(
    server: *mut HcclSchedServer,
    memory: *const HcclSchedMemory,
    queue: u8,
) -> HcclSchedStatus {
    // SAFETY: the crate's contract.
    abi::status(|| unsafe {
        let mut memory = Volatile::new(memory)?;
        Storage::with(server, |server| {
            abi::known((queue < server.queues()).then_some(()))?;
            server.complete(&mut memory, &mut (), queue);
            memory.check()
        })
    })
}

/// Returns `HCCL_SCHED_STATUS_OK` once every round of `handle` is complete, and `HCCL_SCHED_STATUS_PENDING` before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_server_finished(server: *mut HcclSchedServer, handle: i8) -> HcclSchedStatus {
    let finished = |server: &mut Server| server.last_turn_of(Handle(handle)).map(drop).ok_or(HcclSchedStatus::Pending);
    // SAFETY: the crate's contract.
    abi::status(|| unsafe { Storage::with(server, finished) })
}

/// Folds one rank's block of `bytes` into `sum`, as the round `step` asks. The `first` block replaces what is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_reduce(
    step: *const HcclSchedStep,
    first: bool,
    sum: *mut c_void,
    block: *const c_void,
    bytes: usize,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let step = unsafe { abi::input(step) }?;
        let (from, to) = abi::known(DataType::from_raw(step.data_type).zip(DataType::from_raw(step.output_type)))?;
        let op = abi::known(ReduceOp::from_raw(step.reduce as u32))?;
        let elements =
            bytes.checked_div(from.bytes() as usize).filter(|elements| elements * from.bytes() as usize == bytes);
        let sum_bytes = abi::known(
            elements
                .filter(|_| reduce::supports(from, to))
                .and_then(|elements| elements.checked_mul(to.bytes() as usize)),
        )?;
        // SAFETY: the crate's contract.
        let (sum, block) = unsafe { (abi::slice_mut(sum.cast(), sum_bytes)?, abi::slice(block.cast(), bytes)?) };
        if first {
            reduce::first(from, to, sum, block)
        } else {
            reduce::fold(from, to, op, sum, block)
        }
        Ok(())
    })
}
