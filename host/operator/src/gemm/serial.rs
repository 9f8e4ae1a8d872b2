//! Products of weights that serve only once, on the caller's thread.

use super::kernel::{self, COLUMNS, DEPTH, PanelStep, ROWS, StripStep};
use super::{TASK_COLUMNS, pack};
use crate::Instructions;
use crate::quant::WeightLayout;

const CACHE_LINE: usize = 64;

/// Keeps the room for packed operands from one product to the next.
#[derive(Debug, Default)]
pub struct Multiplier {
    instructions: Instructions,
    panels: Vec<u8>,
    strips: Vec<StripStep>,
    row_sums: Vec<[i32; ROWS]>,
}

impl Multiplier {
    /// Adds the product of the row-major `rows` and the `weights` to the row-major `sums`, modulo 2^32.
    ///
    /// # Panics
    /// If the matrices are empty, or `rows` is not m x k and `sums` m x n, for one m.
    pub fn accumulate(&mut self, rows: &[u8], layout: WeightLayout, weights: &[u8], sums: &mut [i32]) {
        let Self { instructions, panels, strips, row_sums } = self;
        let (instructions, k, n) = (*instructions, layout.k as usize, layout.n as usize);
        let (m, depth, offset) = (rows.len() / k, k.div_ceil(DEPTH), kernel::weight_offset(instructions));
        assert!(rows.len() == m * k && sums.len() == m * n, "the operands' shapes do not match");
        strips.resize(m.div_ceil(ROWS) * depth, [0; ROWS * DEPTH]);
        row_sums.clear();
        row_sums.extend(rows.chunks(ROWS * k).zip(strips.chunks_mut(depth)).map(|(rows, strip)| {
            instructions.vectorise(
                #[inline(always)]
                || pack::strip(rows, k, strip),
            )
        }));
        panels.resize(depth * DEPTH * TASK_COLUMNS + CACHE_LINE, 0);
        let aligned = panels.as_ptr().align_offset(CACHE_LINE);
        for first in (0..n).step_by(TASK_COLUMNS) {
            let count = TASK_COLUMNS.min(n - first).div_ceil(COLUMNS);
            let panels: &mut [PanelStep] = &mut panels[aligned..].as_chunks_mut().0[..count * depth];
            instructions.vectorise(
                #[inline(always)]
                || pack::panels(layout, weights, first, offset, panels),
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
