//! The exact int8 matrix product. Work is shared among the threads of the current rayon pool.
//!
//! Both operands are packed so that four consecutive values along k are adjacent, which is what the dot-product
//! instructions take. A kernel multiplies a strip of 8 rows by a panel of 32 columns over the whole of k: the
//! accumulators never leave their registers, and the panel stays in the second-level cache while the strips go by.

mod kernel;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pack;
mod serial;
#[cfg(target_arch = "x86_64")]
mod x86;

use memmap2::MmapMut;
use rayon::prelude::*;

use self::kernel::{Block, COLUMNS, DEPTH, PanelStep, ROWS, StripStep};
#[doc(hidden)]
pub use self::serial::Multiplier;
use crate::quant::WeightLayout;
use crate::{Error, Instructions, pages};

/// A thread takes this many rows by this many columns at a time.
const TASK_ROWS: usize = 256;
const TASK_COLUMNS: usize = 4 * COLUMNS;
/// Rows are packed about this many bytes at a time, so that they are still in the last cache when they are used.
const PACKED_ROWS_BYTES: usize = 4 << 20;

/// The right operand of a product, packed once for any number of rows.
#[derive(Debug)]
pub struct Weights {
    instructions: Instructions,
    k: usize,
    n: usize,
    panels: MmapMut,
}

/// Packed rows of the left operand, with the sum of each.
struct Strips<'a> {
    steps: &'a [StripStep],
    sums: &'a [[i32; ROWS]],
}

impl Weights {
    /// Packs the int8 matrix that `bytes` hold in `layout`.
    ///
    /// # Errors
    /// The matrix is empty, `bytes` is too short, or there is too little memory.
    pub fn pack(instructions: Instructions, layout: WeightLayout, bytes: &[u8]) -> Result<Self, Error> {
        if layout.bytes() == 0 || (bytes.len() as u64) < layout.bytes() {
            let problem = format!("has {} bytes, which are no {} x {} matrix", bytes.len(), layout.k, layout.n);
            return Err(Error::Storage { argument: "x2", problem });
        }
        let (k, n) = (layout.k as usize, layout.n as usize);
        let mut panels = pages::zeroed((k.next_multiple_of(DEPTH) * n.next_multiple_of(COLUMNS)) as u64)?;
        let offset = kernel::weight_offset(instructions);
        let task_steps = k.div_ceil(DEPTH) * (TASK_COLUMNS / COLUMNS);
        panels.as_chunks_mut().0.par_chunks_mut(task_steps).enumerate().for_each(|(task, panels)| {
            instructions.vectorise(
                #[inline(always)]
                || pack::panels(layout, layout, bytes, task * TASK_COLUMNS, offset, panels),
            );
        });
        Ok(Self { instructions, k, n, panels })
    }

    /// Multiplies the row-major int8 matrix `rows` by the weights, into the row-major `product`.
    ///
    /// # Panics
    /// If `rows` is not m x k and `product` m x n, for one m.
    pub fn multiply(&self, rows: &[u8], product: &mut [i32]) {
        self.multiply_with(rows, product, |_, _, sums, out| out.copy_from_slice(sums));
    }

    /// Hands each finished piece of a row to `finish(row, first column, sums, out)` while it is still in the cache.
    pub(crate) fn multiply_with<T: Send>(
        &self,
        rows: &[u8],
        out: &mut [T],
        finish: impl Fn(usize, usize, &[i32], &mut [T]) + Sync,
    ) {
        let (k, n, m) = (self.k, self.n, rows.len() / self.k);
        assert!(rows.len() == m * k && out.len() == m * n, "the operands' shapes do not match");
        let depth = k.div_ceil(DEPTH);
        // A row also costs one slice for each task that it is part of.
        let row_bytes = k + n.div_ceil(TASK_COLUMNS) * size_of::<&[T]>();
        let batch = (PACKED_ROWS_BYTES / row_bytes).max(1).next_multiple_of(TASK_ROWS);
        let mut steps = vec![[0; ROWS * DEPTH]; batch.min(m).div_ceil(ROWS) * depth];
        let mut sums = vec![[0; ROWS]; batch.min(m).div_ceil(ROWS)];
        for (index, (rows, out)) in rows.chunks(batch * k).zip(out.chunks_mut(batch * n)).enumerate() {
            (rows.par_chunks(ROWS * k), steps.par_chunks_mut(depth), &mut sums).into_par_iter().for_each(
                |(rows, strip, sums)| {
                    *sums = self.instructions.vectorise(
                        #[inline(always)]
                        || pack::strip(rows.chunks_exact(k), strip),
                    );
                },
            );
            let strips = Strips { steps: &steps, sums: &sums };
            tasks(out, n).into_par_iter().with_max_len(1).for_each(|(row, column, pieces)| {
                let finish = |at: usize, sums: &[i32], out: &mut [T]| finish(index * batch + at, column, sums, out);
                self.run_task(&strips, row, column, pieces, finish);
            });
        }
    }

    fn run_task<T>(
        &self,
        strips: &Strips<'_>,
        first_row: usize,
        first_column: usize,
        mut pieces: Vec<&mut [T]>,
        finish: impl Fn(usize, &[i32], &mut [T]),
    ) {
        let depth = self.k.div_ceil(DEPTH);
        let panels: &[PanelStep] = self.panels.as_chunks().0;
        let offset = i32::from(kernel::weight_offset(self.instructions));
        let mut sums = vec![[0i32; TASK_COLUMNS]; pieces.len().next_multiple_of(ROWS)];
        for column in (0..pieces[0].len()).step_by(COLUMNS) {
            let (panel, following) = panels[(first_column + column) / COLUMNS * depth..].split_at(depth);
            let next = following.get(..depth).unwrap_or(panel).as_flattened();
            for (index, sums) in sums.chunks_exact_mut(ROWS).enumerate() {
                let strip = first_row / ROWS + index;
                // Each of the first strips fetches a part of the next panel, so that memory and arithmetic overlap.
                let ahead = &next[index.min(kernel::FETCHES - 1) * next.len() / kernel::FETCHES..];
                let block: Block =
                    kernel::run(self.instructions, &strips.steps[strip * depth..][..depth], panel, ahead);
                for ((sums, block), row_sum) in sums.iter_mut().zip(&block).zip(strips.sums[strip]) {
                    for (sum, raw) in sums[column..][..COLUMNS].iter_mut().zip(block) {
                        *sum = raw.wrapping_sub(offset.wrapping_mul(row_sum));
                    }
                }
            }
        }
        for (row, (sums, piece)) in sums.iter().zip(&mut pieces).enumerate() {
            finish(first_row + row, &sums[..piece.len()], piece);
        }
    }
}

/// Cuts a row-major matrix into rectangles: the first row, the first column and the pieces of rows of each.
fn tasks<T>(out: &mut [T], n: usize) -> Vec<(usize, usize, Vec<&mut [T]>)> {
    let mut tasks = Vec::new();
    for (band, rows) in out.chunks_mut(TASK_ROWS * n).enumerate() {
        let (first, height) = (tasks.len(), rows.len() / n);
        tasks.extend((0..n).step_by(TASK_COLUMNS).map(|column| (band * TASK_ROWS, column, Vec::with_capacity(height))));
        for row in rows.chunks_mut(n) {
            for (task, piece) in tasks[first..].iter_mut().zip(row.chunks_mut(TASK_COLUMNS)) {
                task.2.push(piece);
            }
        }
    }
    tasks
}
