//! Rearranges both operands for the kernels. Rows are padded with zeroes along k, so other padding may hold anything.

use super::kernel::{self, CACHE_LINE, COLUMNS, DEPTH, PanelStep, ROWS, StripStep};
use crate::quant::WeightLayout;

/// Enough to hide the latency of the last cache.
const STEPS_AHEAD: usize = 8;

/// Packs up to [`ROWS`] rows of k values, and returns the sum of each.
#[inline(always)]
pub(super) fn strip<'a>(rows: impl Iterator<Item = &'a [u8]>, strip: &mut [StripStep]) -> [i32; ROWS] {
    let mut sums = [0; ROWS];
    for (index, row) in rows.enumerate() {
        sums[index] = row.iter().fold(0i32, |sum, &value| sum.wrapping_add(i32::from(value as i8)));
        let (quads, rest) = row.as_chunks::<DEPTH>();
        for (step, quad) in strip.iter_mut().zip(quads) {
            step.as_chunks_mut().0[index] = *quad;
        }
        if let Some(last) = strip.get_mut(quads.len()) {
            last.as_chunks_mut().0[index] = padded::<DEPTH>(rest);
        }
    }
    sums
}

/// Packs as many panels as `out` holds, from `first_column` on, adding `offset` to every value. The matrix is the
/// first rows and columns of `stored`.
#[inline(always)]
pub(super) fn panels(
    layout: WeightLayout,
    stored: WeightLayout,
    bytes: &[u8],
    first_column: usize,
    offset: u8,
    out: &mut [PanelStep],
) {
    let (k, n) = (layout.k as usize, layout.n as usize);
    let depth = k.div_ceil(DEPTH);
    let count = out.len() / depth;
    let from = |row: usize, column: usize| &bytes[stored.offset(row as u64, column as u64) as usize..];
    // In every layout, the 32 stored values that start at a multiple of 32 are adjacent.
    if layout.transposed {
        for (panel, out) in out.chunks_exact_mut(depth).enumerate() {
            let first = first_column + panel * COLUMNS;
            for (row, steps) in (0..k).step_by(32).zip(out.chunks_mut(32 / DEPTH)) {
                for column in first..n.min(first + COLUMNS) {
                    let run = padded::<32>(&from(row, column)[..32.min(k - row)]).map(|v| v.wrapping_add(offset));
                    for (step, quad) in steps.iter_mut().zip(run.as_chunks::<DEPTH>().0) {
                        step.as_chunks_mut().0[column - first] = *quad;
                    }
                }
            }
        }
    } else {
        for step in 0..depth {
            // Rows lie too far apart for the processor to fetch them by itself.
            for row in (step + STEPS_AHEAD) * DEPTH..k.min((step + STEPS_AHEAD + 1) * DEPTH) {
                from(row, first_column).iter().take(count * COLUMNS).step_by(CACHE_LINE).for_each(kernel::fetch);
            }
            for panel in 0..count {
                let column = first_column + panel * COLUMNS;
                let mut runs = [[0; COLUMNS]; DEPTH];
                for (row, run) in (step * DEPTH..k).zip(&mut runs) {
                    *run = padded(&from(row, column)[..COLUMNS.min(n - column)]);
                }
                for (at, quad) in out[panel * depth + step].as_chunks_mut::<DEPTH>().0.iter_mut().enumerate() {
                    let byte = |row: usize| u32::from(runs[row][at].wrapping_add(offset)) << (8 * row);
                    *quad = (byte(0) | byte(1) | byte(2) | byte(3)).to_le_bytes();
                }
            }
        }
    }
}

#[inline(always)]
fn padded<const N: usize>(values: &[u8]) -> [u8; N] {
    values.try_into().unwrap_or_else(|_| {
        let mut all = [0; N];
        all[..values.len()].copy_from_slice(values);
        all
    })
}
