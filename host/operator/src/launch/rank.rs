//! One rank's inputs, and the arithmetic of its `Compute` steps. The host's threads stand in for its cores.

use std::borrow::Cow;

use rayon::prelude::*;

use super::memory::RankMemory;
use crate::gemm::Weights;
use crate::lanes::Lanes;
use crate::quant::numerics::{unpack_scale, widen};
use crate::quant::{Compute, DType, OutputType, Stage, Tile};
use crate::{Error, Executor, Operand};

/// A thread takes about this many elements at a time, which fit its cache.
pub(super) const GRAIN: usize = 16 << 10;
/// Progress is reported after about this many multiplications.
const PROGRESS_MACS: usize = 1 << 35;

pub(super) struct Rank<'a> {
    pub(super) executor: &'a Executor,
    pub(super) lanes: Lanes,
    pub(super) n: usize,
    x1: &'a [u8],
    x2: &'a [u8],
    x3: Cow<'a, [u8]>,
    /// Packed for the first tile, and dropped after the last.
    weights: Option<Weights>,
    bias: Vec<i32>,
    scales: Vec<f32>,
    pertoken: Vec<f32>,
    pub(super) scale1: Vec<f32>,
    pub(super) scale2: Vec<f32>,
    pub(super) ratios: Vec<f32>,
}

impl<'a> Rank<'a> {
    pub(super) fn new(executor: &'a Executor, inputs: [&'a [u8]; 8], lanes: Lanes) -> Self {
        let n = executor.schedule.problem().n() as usize;
        let view = |operand: Operand| executor.inputs[operand as usize].as_ref();
        let bytes = |operand| view(operand).map(|view| view.gather(inputs[operand as usize])).unwrap_or_default();
        let floats = |operand| view(operand).map(|view| floats(view.dtype, &bytes(operand))).unwrap_or_default();

        let mut bias: Vec<_> = bytes(Operand::Bias).as_chunks().0.iter().copied().map(i32::from_le_bytes).collect();
        bias.resize(n, 0);
        let mut scales = floats(Operand::DequantScale);
        scales.resize(n, scales[0]);
        let (scale1, scale2) = (floats(Operand::CommQuantScale1), floats(Operand::CommQuantScale2));
        Self {
            executor,
            lanes,
            n,
            x1: inputs[Operand::X1 as usize],
            x2: inputs[Operand::X2 as usize],
            x3: bytes(Operand::X3),
            weights: None,
            bias,
            scales,
            pertoken: floats(Operand::PertokenScale),
            ratios: scale1.iter().zip(&scale2).map(|(first, second)| first / second).collect(),
            scale1,
            scale2,
        }
    }

    pub(super) fn same_comm_scales(&self, other: &Self) -> bool {
        let same = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits());
        same(&self.scale1, &other.scale1) && same(&self.scale2, &other.scale2)
    }

    /// Touches only the step's regions of `memory`. `multiplied` is told of each batch of rows.
    pub(super) fn compute(
        &mut self,
        step: &Compute,
        memory: &mut RankMemory<'_>,
        multiplied: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let (lanes, n) = (self.lanes, self.n);
        let (reads, writes) = (step.reads.into(), step.writes.into());
        let grain = GRAIN.div_ceil(n);
        match step.stage {
            Stage::Matmul => self.matmul(step.tile, memory.get_mut(writes), multiplied)?,
            Stage::AddX3 => {
                let x3 = self.x3.as_chunks().0[step.tile.start as usize * n..].par_chunks(GRAIN);
                let partial = memory.get_mut(writes).as_chunks_mut().0.par_chunks_mut(GRAIN);
                partial.zip(x3).for_each(|(partial, x3)| lanes.add(partial, x3));
            }
            Stage::Quantise => {
                let (from, to) = memory.pair(reads, writes);
                from.as_chunks().0.par_chunks(n).zip(to.par_chunks_mut(n)).with_min_len(grain).for_each(
                    |(from, to)| {
                        lanes.quantise(from, &self.scale1, to);
                    },
                );
            }
            Stage::Restore => {
                let (from, to) = memory.pair(reads, writes);
                let rows = from.par_chunks(n).zip(to.as_chunks_mut().0.par_chunks_mut(n));
                rows.with_min_len(grain).for_each(|(from, to)| lanes.restore(from, &self.scale2, to));
            }
            Stage::Requantise => combine(step, memory, grain * n, |parts, own| {
                let mut sums = vec![0; own.len()];
                parts.iter().for_each(|part| lanes.add_int8(&mut sums, part.unwrap_or(own)));
                for (sums, own) in sums.chunks(n).zip(own.chunks_mut(n)) {
                    lanes.requantise(sums, &self.ratios, own);
                }
            }),
            Stage::Float32Sum => combine(step, memory, 2 * GRAIN, |parts, own| {
                let mut sums = vec![0.0; own.len() / 2];
                parts.iter().for_each(|part| lanes.add_wide(&mut sums, part.unwrap_or(own).as_chunks().0));
                lanes.narrow(&sums, own.as_chunks_mut().0);
            }),
            Stage::CopyOut => memory.copy(reads, writes),
            stage => return Err(Error::Launch(format!("the schedule has a step that is not known here: {stage:?}"))),
        }
        Ok(())
    }

    fn matmul(&mut self, tile: Tile, out: &mut [u8], multiplied: &mut dyn FnMut(u64)) -> Result<(), Error> {
        let (k, n) = (self.executor.weights.k as usize, self.n);
        let weights = match self.weights.take() {
            Some(weights) => weights,
            None => Weights::pack(self.lanes.instructions, self.executor.weights, self.x2)?,
        };
        let batch = PROGRESS_MACS.div_ceil(k * n).next_multiple_of(512);
        for (first, out) in (tile.start as usize..).step_by(batch).zip(out.as_chunks_mut().0.chunks_mut(batch * n)) {
            let rows = out.len() / n;
            weights.multiply_with(&self.x1[first * k..][..rows * k], out, |row, column, sums, out| {
                let pertoken = self.pertoken.get(first + row).copied().unwrap_or(1.0);
                self.lanes.dequantise(sums, &self.bias[column..], &self.scales[column..], pertoken, out);
            });
            multiplied(rows as u64);
        }
        self.weights = (tile.index + 1 < self.executor.schedule.plan().count()).then_some(weights);
        Ok(())
    }
}

/// Calls `sum` on pieces of `grain` bytes of every rank's chunk. This rank's own is `None` among the parts, since it
/// is also the piece to write.
fn combine(
    step: &Compute,
    memory: &mut RankMemory<'_>,
    grain: usize,
    sum: impl Fn(&[Option<&[u8]>], &mut [u8]) + Sync,
) {
    let chunk = step.writes.bytes as usize;
    let (before, rest) =
        memory.get_mut(step.reads.into()).split_at_mut((step.writes.offset - step.reads.offset) as usize);
    let (own, after) = rest.split_at_mut(chunk);
    own.par_chunks_mut(grain).enumerate().for_each(|(index, own)| {
        let chunks = before.chunks(chunk).map(Some).chain([None]).chain(after.chunks(chunk).map(Some));
        let parts: Vec<_> = chunks.map(|chunk| chunk.map(|chunk| &chunk[index * grain..][..own.len()])).collect();
        sum(&parts, own);
    });
}

/// The values of a scale of any type that the rules let through.
fn floats(dtype: DType, bytes: &[u8]) -> Vec<f32> {
    let halves = |ty| bytes.as_chunks().0.iter().map(|value| widen(ty, u16::from_le_bytes(*value))).collect();
    match dtype {
        DType::Float16 => halves(OutputType::Float16),
        DType::Bf16 => halves(OutputType::Bf16),
        DType::Float => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
        _ => bytes.as_chunks().0.iter().map(|word| unpack_scale(u64::from_le_bytes(*word))).collect(),
    }
}
