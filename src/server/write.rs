//! AlltoAllvWrite: two pieces for each peer, described by arrays that the server reads when the round runs.

use super::Round;
use crate::{
    Memory, Observer, Op, Span, Violation,
    client::{advise, advise_total, check_block},
    memory::Words,
};

/// One die's piece of an AlltoAllvWrite message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowWrite {
    /// The bytes on the sending rank. They may be none.
    pub source: Span,
    /// Where they go in the receiver's window.
    pub window_offset: u64,
}

impl Round {
    /// The sizes and offsets of an AlltoAllvWrite. `None` for other ops.
    pub fn write_arrays(&self) -> Option<Span> {
        let arrays = Span { address: self.shape.arrays, bytes: 32 * u64::from(self.context.ranks) };
        (self.op == Op::AlltoAllvWrite).then_some(arrays)
    }

    /// What an AlltoAllvWrite puts in the window of `peer`. The rank's part for itself is all in the first piece.
    pub fn writes_to(&self, memory: &mut impl Memory, peer: u32) -> [WindowWrite; 2] {
        let (shape, ranks) = (&self.shape, self.context.ranks);
        let mut entry = |array: u32| memory.entry(shape.arrays, array.wrapping_mul(ranks).wrapping_add(peer));
        let ([first, second], offsets) = match self.op {
            Op::AlltoAllvWrite if peer == self.context.rank => ([shape.count, 0], [entry(2), 0]),
            Op::AlltoAllvWrite if peer < ranks => ([entry(0), entry(1)], [entry(2), entry(3)]),
            _ => ([0; 2], [0; 2]),
        };
        let piece = |offset, bytes, after| WindowWrite {
            source: Span { address: shape.send.wrapping_add(offset), bytes },
            window_offset: shape.window_offset.saturating_add(after),
        };
        [piece(offsets[0], first, 0), piece(offsets[1], second, first)]
    }

    /// Judges what [`write_arrays`](Self::write_arrays) hold now. Other ops pass.
    pub fn check_writes(&self, memory: &mut impl Memory, observer: &mut impl Observer) -> Result<(), Violation> {
        let (mut total, mut longest, mut uneven) = (0u64, 0, None);
        for peer in 0..self.context.ranks {
            let [first, second] = self.writes_to(memory, peer).map(|piece| piece.source.bytes);
            let bytes = first.saturating_add(second);
            check_block(bytes)?;
            (total, longest) = (total.saturating_add(bytes), bytes.max(longest));
            if peer != self.context.rank && first.abs_diff(second) > 1 {
                uneven.get_or_insert((peer, first, second));
            }
        }
        if longest != 0 {
            self.check_window(self.op, self.shape.window_offset.saturating_add(longest))?;
        }
        if let Some((peer, first, second)) = uneven {
            let sentence = "the message for rank {} is split into {} and {} bytes";
            advise!(observer, false, UnevenDieSplit, sentence, peer, first, second);
        }
        advise_total(observer, total);
        Ok(())
    }
}
