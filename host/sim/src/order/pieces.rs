//! Copies between device and local memory, and the blocks in which they land.

use std::ops::Range;

use super::Issue;

/// A transfer lands in aligned blocks of this size, each at once.
pub(crate) const BLOCK: u64 = 512;

/// Equal pieces of a strided copy between device memory and a core's local memory. Pitches are start to start.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "only bindings see it, through `guest`")]
pub struct Pieces {
    pub device: u64,
    pub device_pitch: u64,
    pub local: *mut u8,
    /// One byte for each byte of `local`, at the same pitch: nonzero where the value is initialised.
    pub defined: *mut u8,
    pub local_pitch: u64,
    pub bytes: u64,
    pub count: u64,
    /// Without one, the scalar unit makes the copy, and it has finished before the next step.
    pub issue: Option<Issue>,
}

/// Cuts a range at the multiples of `size`.
pub(crate) fn cut(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let pieces = (range.start / size..range.end.div_ceil(size))
        .map(move |n| range.start.max(n * size)..range.end.min((n + 1) * size));
    pieces.filter(|piece| !piece.is_empty())
}
