//! What a call is about to do to local memory, as the rules see it before anything changes.

use std::ops::Range;

use super::Pipe;
use super::bank::Buffer;

/// `count` pieces of `bytes` bytes, `pitch` apart. The pieces neither touch nor overlap, and none is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) start: u32,
    pub(crate) bytes: u32,
    pub(crate) pitch: u32,
    pub(crate) count: u32,
}

impl Run {
    pub(crate) fn of(range: Range<u32>) -> Self {
        Self { start: range.start, bytes: range.end - range.start, pitch: 0, count: 1 }
    }

    /// Pieces that may touch or overlap.
    pub(crate) fn strided(start: u32, bytes: u32, pitch: u32, count: u32) -> Self {
        if count > 1 && pitch > bytes {
            Self { start, bytes, pitch, count }
        } else {
            Self::of(start..start + (count - 1) * pitch + bytes)
        }
    }

    /// From the first byte to the last.
    pub(crate) fn extent(&self) -> Range<u32> {
        self.start..self.start + (self.count - 1) * self.pitch + self.bytes
    }

    pub(crate) fn pieces(self) -> impl Iterator<Item = Range<u32>> {
        (0..self.count).map(move |piece| self.start + piece * self.pitch).map(move |start| start..start + self.bytes)
    }

    /// Takes in the run that follows, if the two are one.
    pub(crate) fn absorb(&mut self, next: Self) -> bool {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Write,
    /// Overwritten with values that the kernel cannot use.
    Scratch,
    /// The same, in a place that the vendor's library takes for itself without being given it.
    Reserved,
}

/// Bytes that an instruction touches, all within their bank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub(crate) run: Run,
    pub(crate) role: Role,
    /// The operand's own buffer, which the run may leave.
    pub(crate) buffer: Buffer,
}

/// The ordering that a call holds between its own steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Inside {
    Nothing,
    /// A barrier of its own pipe, with steps on both sides.
    Barrier,
    /// An event from its pipe to the scalar unit: the call, and all that its pipe did before, ends before it returns.
    Drain,
}

/// How the kernel spelt an access. Automatic synchronisation does not see pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Call,
    /// `GetValue`, `SetValue` or `operator()`.
    Element,
    Pointer,
}

/// A call, copy or scalar access. It reads before it writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    pub(crate) name: &'static str,
    #[allow(dead_code, reason = "for the rules of pipes")]
    pub(crate) pipe: Pipe,
    #[allow(dead_code, reason = "for the rules of pipes")]
    pub(crate) inside: Inside,
    #[allow(dead_code, reason = "for the rules of pipes")]
    pub(crate) spelling: Spelling,
    pub(crate) footprints: &'a [Footprint],
}

/// The parts of `range` before and after `hole`, where they are not empty.
pub(crate) fn without(range: Range<u32>, hole: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    [range.start..range.end.min(hole.start), range.start.max(hole.end)..range.end]
        .into_iter()
        .filter(|part| !part.is_empty())
}
