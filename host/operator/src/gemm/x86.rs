//! The AVX-512 VNNI and AVX2 kernels.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::kernel::{Block, COLUMNS, DEPTH, FETCHES, PanelStep, ROWS, StripStep};

/// `vpdpbusd` does not saturate, and whatever wraps is undone when the weights' offset is taken off again.
#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn vnni(strip: &[StripStep], panel: &[PanelStep], ahead: &[u8]) -> Block {
    let mut sums = [[_mm512_setzero_si512(); 2]; ROWS];
    let mut ahead = ahead.as_ptr();
    for (rows, weights) in strip.iter().zip(panel) {
        #[allow(unused_unsafe, reason = "Rust 1.89 needs it")]
        // SAFETY: a prefetch never faults, whatever the address.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(ahead.cast());
        }
        ahead = ahead.wrapping_add(size_of::<PanelStep>() / FETCHES);
        // SAFETY: both types are 128 plain bytes.
        let weights = unsafe { transmute::<PanelStep, [__m512i; 2]>(*weights) };
        for (sums, quad) in sums.iter_mut().zip(rows.as_chunks::<DEPTH>().0) {
            let quad = _mm512_set1_epi32(i32::from_le_bytes(*quad));
            sums[0] = _mm512_dpbusd_epi32(sums[0], weights[0], quad);
            sums[1] = _mm512_dpbusd_epi32(sums[1], weights[1], quad);
        }
    }
    // SAFETY: both types are 256 plain 32-bit lanes.
    unsafe { transmute::<[[__m512i; 2]; ROWS], Block>(sums) }
}

/// `vpmaddubsw` would saturate its 16-bit sums. So both operands are widened, and `vpmaddwd` sums in 32 bits.
#[target_feature(enable = "avx2")]
pub(super) fn avx2(strip: &[StripStep], panel: &[PanelStep]) -> Block {
    // This many steps of both operands stay in the first-level cache through all passes over them.
    const STEPS: usize = 64;
    // A register holds two partial sums for each of four columns.
    let mut halves = [[_mm256_setzero_si256(); ROWS]; COLUMNS / 4];
    let mut wide = [[0i64; ROWS]; STEPS];
    for (strip, panel) in strip.chunks(STEPS).zip(panel.chunks(STEPS)) {
        for (wide, rows) in wide.iter_mut().zip(strip) {
            // SAFETY: both types are 32 plain bytes.
            let [low, high] = unsafe { transmute::<StripStep, [__m128i; 2]>(*rows) };
            let rows = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
            // SAFETY: both types are 64 plain bytes.
            *wide = unsafe { transmute::<[__m256i; 2], [i64; ROWS]>(rows) };
        }
        for (group, halves) in halves.iter_mut().enumerate() {
            let mut sums = *halves;
            for (rows, weights) in wide.iter().zip(panel) {
                // SAFETY: both types are 16 plain bytes.
                let weights = unsafe { transmute::<[u8; 16], __m128i>(weights.as_chunks().0[group]) };
                let weights = _mm256_cvtepi8_epi16(weights);
                for (sum, &quad) in sums.iter_mut().zip(rows) {
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(weights, _mm256_set1_epi64x(quad)));
                }
            }
            *halves = sums;
        }
    }
    // SAFETY: both types are 512 plain 32-bit lanes.
    let halves = unsafe { transmute::<[[__m256i; ROWS]; COLUMNS / 4], [[[[i32; 2]; 4]; ROWS]; COLUMNS / 4]>(halves) };
    std::array::from_fn(|row| {
        std::array::from_fn(|column| {
            let [first, second] = halves[column / 4][row][column % 4];
            first.wrapping_add(second)
        })
    })
}
