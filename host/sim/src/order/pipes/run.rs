//! Strided bytes of local memory.

use std::ops::Range;

/// `count` pieces of `bytes` bytes, `pitch` apart. The pieces neither touch nor overlap, and none is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub start: u32,
    pub bytes: u32,
    pub pitch: u32,
    pub count: u32,
}

impl Run {
    pub fn of(range: Range<u32>) -> Self {
        Self { start: range.start, bytes: range.end - range.start, pitch: 0, count: 1 }
    }

    /// Pieces that may touch or overlap.
    pub fn strided(start: u32, bytes: u32, pitch: u32, count: u32) -> Self {
        if count > 1 && pitch > bytes {
            Self { start, bytes, pitch, count }
        } else {
            Self::of(start..start + (count - 1) * pitch + bytes)
        }
    }

    /// From the first byte to the last.
    pub fn extent(&self) -> Range<u32> {
        self.start..self.start + (self.count - 1) * self.pitch + self.bytes
    }

    pub fn pieces(self) -> impl Iterator<Item = Range<u32>> {
        (0..self.count).map(move |piece| self.start + piece * self.pitch).map(move |start| start..start + self.bytes)
    }

    /// Takes in the run that follows, if the two are one.
    pub fn absorb(&mut self, next: Self) -> bool {
        let Some(distance) = next.start.checked_sub(self.start) else { return false };
        if (self.count, next.count) == (1, 1) && distance <= self.bytes {
            self.bytes = self.bytes.max(distance + next.bytes);
            return true;
        }
        let pitch = if self.count == 1 { distance } else { self.pitch };
        let continues = self.bytes == next.bytes
            && pitch > self.bytes
            && u64::from(distance) == u64::from(self.count) * u64::from(pitch)
            && (next.count == 1 || next.pitch == pitch);
        if continues {
            (self.pitch, self.count) = (pitch, self.count + next.count);
        }
        continues
    }

    /// The first of its bytes in a range.
    fn first_in(self, range: Range<u32>) -> Option<u32> {
        let from = range.start.max(self.start);
        let piece = (from - self.start).checked_div(self.pitch).unwrap_or(0);
        let is_inside = from - self.start - piece * self.pitch < self.bytes;
        let (piece, first) = if is_inside { (piece, from) } else { (piece + 1, self.start + (piece + 1) * self.pitch) };
        (piece < self.count && first < range.end).then_some(first)
    }

    /// The first byte that both have.
    pub(super) fn first_shared(self, other: Self) -> Option<u32> {
        let (few, many) = if self.count <= other.count { (self, other) } else { (other, self) };
        let (start, end) = (few.start.max(many.start), few.extent().end.min(many.extent().end));
        if start >= end {
            return None;
        }
        let skipped = (start - few.start).checked_div(few.pitch).unwrap_or(0);
        // With equal pitches, the pieces after a whole one meet the same pattern again.
        let most = if few.pitch == many.pitch { 2 } else { usize::MAX };
        let pieces = (skipped..few.count).map(|piece| few.start + piece * few.pitch).take_while(|&at| at < end);
        pieces.take(most).find_map(|at| many.first_in(at..at + few.bytes))
    }
}
