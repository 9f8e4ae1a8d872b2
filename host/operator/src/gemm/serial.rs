//! Products of weights that serve only once, on the caller's thread.

use super::kernel::{self, CACHE_LINE, COLUMNS, DEPTH, PanelStep, ROWS, StripStep};
use super::{TASK_COLUMNS, pack};
use crate::Instructions;
use crate::quant::WeightLayout;

/// Keeps the room for packed operands from one product to the next.
#[derive(Debug, Default)]
pub struct Multiplier {
    instructions: Instructions,
    panels: Vec<u8>,
    strips: Vec<StripStep>,
    row_sums: Vec<[i32; ROWS]>,
}

impl Multiplier {
    /// Adds the product of `rows` and `weights` to the row-major `sums`, modulo 2^32. Each operand comes with the
    /// distance between its stored rows.
    ///
    /// # Panics
    /// If the matrices are empty, `layout` is NZ, or an operand is too short.
    pub fn accumulate(
        &mut self,
        rows: (&[u8], usize),
        layout: WeightLayout,
        weights: (&[u8], usize),
        sums: &mut [i32],
    ) {
        let Self { instructions, panels, strips, row_sums } = self;
        let (instructions, k, n) = (*instructions, layout.k as usize, layout.n as usize);
        let (m, depth, offset) = (sums.len() / n, k.div_ceil(DEPTH), kernel::weight_offset(instructions));
        assert!(sums.len() == m * n && !layout.nz, "the operands' shapes do not match");
        let ((rows, row_pitch), (weights, pitch)) = (rows, weights);
        let mut stored = layout;
        *(if layout.transposed { &mut stored.k } else { &mut stored.n }) = pitch as u64;
        strips.resize(m.div_ceil(ROWS) * depth, [0; ROWS * DEPTH]);
        row_sums.clear();
        row_sums.extend((0..m).step_by(ROWS).zip(strips.chunks_mut(depth)).map(|(top, strip)| {
            let rows = (top..m.min(top + ROWS)).map(|row| &rows[row * row_pitch..][..k]);
            instructions.vectorise(
                #[inline(always)]
                || pack::strip(rows, strip),
            )
        }));
        panels.resize(depth * DEPTH * TASK_COLUMNS + CACHE_LINE, 0);
        let aligned = panels.as_ptr().align_offset(CACHE_LINE);
        for first in (0..n).step_by(TASK_COLUMNS) {
            let count = TASK_COLUMNS.min(n - first).div_ceil(COLUMNS);
            let panels: &mut [PanelStep] = &mut panels[aligned..].as_chunks_mut().0[..count * depth];
            instructions.vectorise(
                #[inline(always)]
                || pack::panels(layout, stored, weights, first, offset, panels),
            );
            for (panel, column) in panels.chunks(depth).zip((first..).step_by(COLUMNS)) {
                for ((strip, row_sums), sums) in strips.chunks(depth).zip(&*row_sums).zip(sums.chunks_mut(ROWS * n)) {
                    let block = kernel::run(instructions, strip, panel, panel.as_flattened());
                    for ((sums, raw), row_sum) in sums.chunks_mut(n).zip(&block).zip(row_sums) {
                        let excess = i32::from(offset).wrapping_mul(*row_sum);
                        for (sum, raw) in sums[column..].iter_mut().zip(raw) {
                            *sum = sum.wrapping_add(raw.wrapping_sub(excess));
                        }
                    }
                }
            }
        }
    }
}
