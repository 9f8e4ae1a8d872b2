//! The local side of `DataCopy` and `DataCopyPad`.

use std::ops::Range;

use hccl_sched_sim::guest::Pieces;

use super::{BLOCK, Memory};
use crate::abi::{DataCopy, Local};
use crate::fault::{Judged, broken};

/// Equal pieces. In local memory each is padded on the left and right, and then up to whole blocks.
pub(crate) struct Transfer<'a> {
    name: &'a str,
    count: u64,
    bytes: u64,
    left: u64,
    right: u64,
}

impl<'a> Transfer<'a> {
    pub(crate) fn new(name: &'a str, copy: &DataCopy) -> Judged<Self> {
        let &DataCopy { pieces: count, bytes, left, right, .. } = copy;
        if name == "DataCopy" && !bytes.is_multiple_of(BLOCK) {
            return broken!(
                Misaligned,
                "DataCopy moves whole blocks of 32 bytes, and would drop the last {} of {bytes}",
                bytes % BLOCK
            );
        }
        if left.max(right) > BLOCK {
            return broken!(KernelCrash, "{name} pads with {} bytes on one side, and the limit is 32", left.max(right));
        }
        Ok(Self { name, count, bytes, left, right })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0 || self.bytes == 0
    }

    fn padded(&self) -> u64 {
        (self.left + self.bytes + self.right).next_multiple_of(BLOCK)
    }

    /// From the first piece to the end of the last.
    fn extent(&self, memory: &Memory, (tensor, gap): (&Local, u64)) -> Judged<Range<usize>> {
        Memory::check_aligned(self.name, tensor)?;
        memory.span(self.name, tensor, 0, (self.count - 1) * (self.padded() + gap) + self.padded())
    }

    fn each_piece(&self, extent: Range<usize>, gap: u64) -> impl Iterator<Item = Range<usize>> + use<> {
        let padded = self.padded() as usize;
        extent.step_by(padded + gap as usize).map(move |start| start..start + padded)
    }

    /// Copies from local memory to local memory. Each side is a tensor and its gap.
    pub(crate) fn within(&self, memory: &mut Memory, to: (&Local, u64), from: (&Local, u64)) -> Judged<()> {
        let (targets, sources) = (self.extent(memory, to)?, self.extent(memory, from)?);
        self.each_piece(targets, to.1)
            .zip(self.each_piece(sources, from.1))
            .for_each(|(to, from)| memory.copy(to, from));
        Ok(())
    }

    /// The engine's view of the copy, and the local bytes that it spans.
    pub(crate) fn pieces(
        &self,
        memory: &mut Memory,
        local: (&Local, u64),
        (device, gap): (u64, u64),
    ) -> Judged<(Pieces, Range<usize>)> {
        let (extent, local_pitch) = (self.extent(memory, local)?, self.padded() + local.1);
        let (local, defined) = memory.pointers(extent.start + self.left as usize);
        let Self { bytes, count, .. } = *self;
        Ok((Pieces { device, device_pitch: bytes + gap, local, defined, local_pitch, bytes, count }, extent))
    }

    /// Pads the pieces that the engine has brought in. Without `padding`, or with nothing asked for on either side, the
    /// device fills in values that no kernel should use.
    pub(crate) fn finish_in(&self, memory: &mut Memory, extent: Range<usize>, gap: u64, padding: Option<&[u8]>) {
        for piece in self.each_piece(extent, gap) {
            let data = piece.start + self.left as usize..piece.start + (self.left + self.bytes) as usize;
            memory.edit(data.clone()).1.iter_mut().for_each(|known| *known = if *known == 0 { 0 } else { u8::MAX });
            for margin in [piece.start..data.start, data.end..piece.end] {
                match padding.filter(|_| self.left + self.right > 0) {
                    Some(pattern) => memory.fill(margin, pattern),
                    None => memory.mark(margin, false),
                }
            }
        }
    }
}
