//! The kernel for Arm's dot-product extension.
#![allow(unsafe_code)]

use std::arch::aarch64::{int8x16_t, int32x4_t, vdupq_n_s32};
use std::arch::asm;
use std::mem::transmute;

use super::kernel::{Block, COLUMNS, PanelStep, ROWS, StripStep};

/// Adds to each of four sums the dot product of its column's quad with the quad of row `LANE`.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const LANE: usize>(sums: &mut int32x4_t, columns: int8x16_t, rows: int8x16_t) {
    // SAFETY: the instruction touches only these registers, and `dotprod` is enabled. Its intrinsic is not stable.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {columns:v}.16b, {rows:v}.4b[{lane}]",
            sums = inout(vreg) *sums,
            columns = in(vreg) columns,
            rows = in(vreg) rows,
            lane = const LANE,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
}

/// Takes the panel eight columns at a time, whose sums fill half the registers.
#[target_feature(enable = "dotprod")]
pub(super) fn dot(strip: &[StripStep], panel: &[PanelStep]) -> Block {
    // This many steps of both operands stay in the first-level cache through all passes over them.
    const STEPS: usize = 128;
    let mut groups = [[[vdupq_n_s32(0); ROWS]; 2]; COLUMNS / 8];
    for (strip, panel) in strip.chunks(STEPS).zip(panel.chunks(STEPS)) {
        for (index, group) in groups.iter_mut().enumerate() {
            let mut sums = *group;
            for (rows, weights) in strip.iter().zip(panel) {
                // SAFETY: both types are 32 plain bytes.
                let [rows, weights] = [*rows, weights.as_chunks().0[index]]
                    .map(|bytes| unsafe { transmute::<[u8; 32], [int8x16_t; 2]>(bytes) });
                for (sums, columns) in sums.iter_mut().zip(weights) {
                    for (sums, rows) in sums.as_chunks_mut::<4>().0.iter_mut().zip(rows) {
                        sdot::<0>(&mut sums[0], columns, rows);
                        sdot::<1>(&mut sums[1], columns, rows);
                        sdot::<2>(&mut sums[2], columns, rows);
                        sdot::<3>(&mut sums[3], columns, rows);
                    }
                }
            }
            *group = sums;
        }
    }
    // SAFETY: both types are 256 plain 32-bit lanes.
    let sums = unsafe { transmute::<[[[int32x4_t; ROWS]; 2]; COLUMNS / 8], [[[i32; 4]; ROWS]; COLUMNS / 4]>(groups) };
    std::array::from_fn(|row| std::array::from_fn(|column| sums[column / 4][row][column % 4]))
}
