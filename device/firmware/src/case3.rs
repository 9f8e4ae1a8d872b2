//! A small `aclnnQuantMatmulAllReduceV3` with int8 communication, in the core's schedule and scalar arithmetic.

use core::array::from_fn;

use hccl_sched_core::{
    Call, Platform,
    quant::{Buffer, Compute, OutputType, Plan, Problem, Region, Schedule, Stage, Step, numerics::*},
};
use hccl_sched_device::*;

use crate::{Board, RANKS};

/// The rows of x1.
pub const M: usize = 5;
/// The columns of x1, on each rank.
pub const K: usize = 16;
/// The columns of x2.
pub const N: usize = 6;

const TYPE: OutputType = OutputType::Float16;

/// The FLOAT16 bits that the host's operator gives for these inputs. A test of the device library keeps them true.
pub const HOST_OUTPUT: [u16; M * N] = [
    0xD05C, 0x427B, 0x5188, 0x4D33, 0xD0E0, 0x4C61, 0xD00C, 0xD110, 0x48BE, 0x4229, 0x54A4, 0xCA34, 0xCFE3, 0xD178,
    0x5155, 0xD164, 0xD570, 0xD5D7, 0xBAA4, 0xBA7B, 0xCB81, 0xD629, 0x53F8, 0x551C, 0xC5D0, 0xD027, 0xD239, 0x4CD0,
    0xC380, 0xC461,
];

/// One rank's tensors.
pub struct Inputs {
    /// M x K.
    pub x1: [i8; M * K],
    /// K x N.
    pub x2: [i8; K * N],
    /// One for each column, as are the scales but `pertoken`.
    pub bias: [i32; N],
    /// `dequantScale`.
    pub scale: [f32; N],
    /// `pertokenScale`, one for each row.
    pub pertoken: [f32; M],
    /// `commQuantScale1`, as FLOAT16 bits.
    pub scale1: [u16; N],
    /// `commQuantScale2`, as FLOAT16 bits.
    pub scale2: [u16; N],
}

impl Inputs {
    /// Scattered values, with scales at which a few results saturate.
    pub fn of(rank: usize) -> Self {
        let scatter = |index: usize, salt: usize| {
            (((index + 97 * rank + salt) as u32).pow(2).wrapping_mul(0x9E37_79B1) >> 24) as i8
        };
        Self {
            x1: from_fn(|index| scatter(index, 1)),
            x2: from_fn(|index| scatter(index, 500)),
            bias: from_fn(|column| 11 * i32::from(scatter(column, 900))),
            scale: from_fn(|column| 0.0013 + 0.0001 * column as f32),
            pertoken: from_fn(|row| 0.7 + 0.13 * (row + rank) as f32),
            scale1: from_fn(|column| narrow(TYPE, 0.45 + 0.03 * column as f32)),
            scale2: from_fn(|column| narrow(TYPE, 0.83 - 0.02 * column as f32)),
        }
    }
}

struct Rank {
    inputs: Inputs,
    steps: heapless::Vec<Step, 80>,
    /// The output, the window and the workspace.
    buffers: [u64; 3],
}

/// Runs the operator in three tiles on A2, and returns each rank's output.
#[inline(never)]
pub fn run(room: &mut [u64]) -> [[u16; M * N]; RANKS] {
    let mut problem = Problem::new(Platform::A2, RANKS as u32, M as u64, K as u64, N as u64).expect("a valid problem");
    (problem.pertoken, problem.int8_comm) = (true, true);
    let schedule = Schedule::new(&problem, Plan::new(2, 2, 1, 1).expect("a valid plan")).expect("a plan of M rows");
    let mut board = Board::new(room, HcclSchedTarget::default(), &schedule.tiling(b"pair").expect("a short name"));
    board.entry = hccl_sched_client_call_aicpu;
    let ranks: [Rank; RANKS] = from_fn(|rank| {
        let mut steps = heapless::Vec::new();
        schedule.for_each_step(rank as u32, |step| steps.push(step).expect("room for the steps"));
        let [output, workspace] =
            [Buffer::Output, Buffer::Workspace].map(|buffer| board.allocate(schedule.bytes(buffer) as usize));
        Rank { inputs: Inputs::of(rank), steps, buffers: [output, board.windows[rank], workspace] }
    });
    // The ranks have the same steps, so whatever one waits for, the other has committed.
    for index in 0..ranks[0].steps.len() {
        for (id, rank) in ranks.iter().enumerate() {
            let step = &rank.steps[index];
            if let Step::Compute(compute) = step {
                rank.compute(&mut board, compute);
            } else if let Some(call) = schedule.call(step, |region| rank.address(region)) {
                board.run(id, to_c(call));
            }
        }
    }
    ranks.map(|rank| from_fn(|index| half_at(&mut board, rank.buffers[0], index)))
}

fn to_c(call: Call) -> HcclSchedCall {
    let plain = |kind| HcclSchedCall { kind, ..Default::default() };
    match call {
        Call::AlltoAll { send, recv, count, data_type, repeat, .. } => {
            HcclSchedCall { send, recv, count, data_type, repeat, ..plain(HCCL_SCHED_ALL_TO_ALL) }
        }
        Call::AllGather { send, recv, count, data_type, repeat, .. } => {
            HcclSchedCall { send, recv, count, data_type, repeat, ..plain(HCCL_SCHED_ALL_GATHER) }
        }
        Call::Commit { handle } => HcclSchedCall { handle, ..plain(HCCL_SCHED_COMMIT) },
        Call::Wait { handle } => HcclSchedCall { handle, ..plain(HCCL_SCHED_WAIT) },
        Call::Finalize { .. } => plain(HCCL_SCHED_FINALIZE),
        _ => unreachable!("case 3 makes no other call"),
    }
}

fn half_at(board: &mut Board<'_>, address: u64, index: usize) -> u16 {
    u16::from_le_bytes(board.bytes(address + 2 * index as u64, 2).try_into().expect("2 bytes"))
}

fn byte_at(board: &mut Board<'_>, address: u64, index: usize) -> i8 {
    board.bytes(address + index as u64, 1)[0] as i8
}

impl Rank {
    fn address(&self, region: Region) -> u64 {
        let [output, window, workspace] = self.buffers;
        region.offset
            + match region.buffer {
                Buffer::Output => output,
                Buffer::Window => window,
                _ => workspace,
            }
    }

    fn compute(&self, board: &mut Board<'_>, compute: &Compute) {
        let Inputs { x1, x2, bias, scale, pertoken, scale1, scale2 } = &self.inputs;
        let (from, to) = (self.address(compute.reads), self.address(compute.writes));
        let size = if matches!(compute.stage, Stage::Matmul | Stage::Restore) { 2 } else { 1 };
        let elements = compute.writes.bytes as usize / size;
        for index in 0..elements {
            let (row, column) = (compute.tile.start as usize + index / N, index % N);
            let bits = match compute.stage {
                Stage::Matmul => {
                    let (left, right) = (x1[row * K..][..K].iter().copied(), x2[column..].iter().step_by(N).copied());
                    dequantise(TYPE, accumulate(left, right, bias[column]), scale[column], Some(pertoken[row]))
                }
                Stage::Quantise => quantise(TYPE, half_at(board, from, index), scale1[column]) as u16,
                Stage::Requantise => {
                    let sum = (0..RANKS).map(|rank| i32::from(byte_at(board, from, rank * elements + index))).sum();
                    requantise(TYPE, sum, scale1[column], scale2[column]) as u16
                }
                Stage::Restore => restore(TYPE, byte_at(board, from, index), scale2[column]),
                _ => unreachable!("case 3 without x3 has no other stage"),
            };
            board.bytes(to + (index * size) as u64, size).copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}
