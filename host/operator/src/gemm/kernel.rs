//! The shape that all kernels share, the portable kernel, and the choice among them.
#![allow(unsafe_code)]

use crate::Instructions;
use crate::instructions::Kind;

/// Rows of a strip.
pub(super) const ROWS: usize = 8;
/// Columns of a panel.
pub(super) const COLUMNS: usize = 32;
/// Values along k in one step.
pub(super) const DEPTH: usize = 4;
/// It takes this many calls of a kernel to fetch a whole panel ahead.
pub(super) const FETCHES: usize = 4;
pub(super) const CACHE_LINE: usize = 64;

/// Four int8 values of each row.
pub(super) type StripStep = [u8; ROWS * DEPTH];
/// Four int8 values of each column, plus [`weight_offset`].
pub(super) type PanelStep = [u8; COLUMNS * DEPTH];
/// The product of a strip and a panel, modulo 2^32.
pub(super) type Block = [[i32; COLUMNS]; ROWS];

/// VNNI multiplies unsigned by signed bytes, so its weights are stored 128 too high.
pub(super) fn weight_offset(instructions: Instructions) -> u8 {
    match instructions.kind() {
        #[cfg(target_arch = "x86_64")]
        Kind::Avx512Vnni => 128,
        _ => 0,
    }
}

/// Asks for a byte's line to be brought into the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn fetch(byte: &u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(byte).cast());
    }
}

/// Multiplies `strip` by `panel`. A kernel may fetch the start of `ahead` into the cache meanwhile.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn run(instructions: Instructions, strip: &[StripStep], panel: &[PanelStep], ahead: &[u8]) -> Block {
    match instructions.kind() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Instructions` exists only for features that were detected.
        Kind::Avx512Vnni => unsafe { super::x86::vnni(strip, panel, ahead) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Kind::Avx2 => unsafe { super::x86::avx2(strip, panel) },
        #[cfg(target_arch = "aarch64")]
        // SAFETY: an `Instructions` exists only for features that were detected.
        Kind::NeonDot => unsafe { super::neon::dot(strip, panel) },
        Kind::Portable => portable(strip, panel),
    }
}

/// Compilers vectorise a long dot product of 16-bit values well, so a stretch of k is first unpacked into those.
fn portable(strip: &[StripStep], panel: &[PanelStep]) -> Block {
    const STEPS: usize = 64;
    fn unpack<const BYTES: usize>(steps: &[[u8; BYTES]], lane: usize) -> [i16; STEPS * DEPTH] {
        let mut values = [0; STEPS * DEPTH];
        for (quad, step) in values.as_chunks_mut::<DEPTH>().0.iter_mut().zip(steps) {
            *quad = step.as_chunks::<DEPTH>().0[lane].map(|value| i16::from(value as i8));
        }
        values
    }
    let mut block = [[0i32; COLUMNS]; ROWS];
    for (strip, panel) in strip.chunks(STEPS).zip(panel.chunks(STEPS)) {
        let rows: [_; ROWS] = std::array::from_fn(|row| unpack(strip, row));
        for column in 0..COLUMNS {
            let weights = unpack(panel, column);
            for (sums, row) in block.iter_mut().zip(&rows) {
                let products =
                    row.iter().zip(&weights[..panel.len() * DEPTH]).map(|(&a, &b)| i32::from(a) * i32::from(b));
                sums[column] = products.fold(sums[column], i32::wrapping_add);
            }
        }
    }
    block
}
