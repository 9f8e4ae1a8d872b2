//! The buffers that one rank's schedule writes, and the addresses under which its queue knows them.

use std::ops::Range;

use crate::quant::{Buffer, Region};

const BUFFERS: [Buffer; 3] = [Buffer::Output, Buffer::Window, Buffer::Workspace];
/// Each buffer has this many address bits to itself. The addresses below the first are the queue's.
const OFFSET_BITS: u32 = 62;

/// Bytes of one of the buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    address: u64,
    bytes: usize,
}

impl Place {
    pub(super) fn at(address: u64, bytes: u64) -> Self {
        Self { address, bytes: bytes as usize }
    }

    pub(super) fn start_of(buffer: Buffer) -> u64 {
        let index = BUFFERS.iter().position(|known| *known == buffer).expect("all buffers are listed");
        (index as u64 + 1) << OFFSET_BITS
    }

    pub(super) fn address(self) -> u64 {
        self.address
    }

    /// Piece `index` of `count` equal ones.
    pub(super) fn piece(self, index: usize, count: usize) -> Self {
        let bytes = self.bytes / count;
        Self { address: self.address + (index * bytes) as u64, bytes }
    }

    fn buffer(self) -> usize {
        (self.address >> OFFSET_BITS) as usize - 1
    }

    /// The bytes in their buffer.
    pub(super) fn range(self) -> Range<usize> {
        let offset = (self.address % (1 << OFFSET_BITS)) as usize;
        offset..offset + self.bytes
    }
}

impl From<Region> for Place {
    fn from(region: Region) -> Self {
        Self::at(Self::start_of(region.buffer) + region.offset, region.bytes)
    }
}

pub(super) struct RankMemory<'a> {
    pub(super) output: &'a mut [u8],
    pub(super) window: &'a mut [u8],
    pub(super) workspace: &'a mut [u8],
}

impl RankMemory<'_> {
    fn buffers(&mut self) -> [&mut [u8]; 3] {
        [self.output, self.window, self.workspace]
    }

    pub(super) fn get(&self, place: Place) -> &[u8] {
        &[&*self.output, self.window, self.workspace][place.buffer()][place.range()]
    }

    pub(super) fn get_mut(&mut self, place: Place) -> &mut [u8] {
        &mut std::mem::take(&mut self.buffers()[place.buffer()])[place.range()]
    }

    /// Two places that do not overlap.
    pub(super) fn pair(&mut self, from: Place, to: Place) -> (&[u8], &mut [u8]) {
        let mut buffers = self.buffers();
        let source = std::mem::take(&mut buffers[from.buffer()]);
        if from.buffer() == to.buffer() {
            let [from, to] =
                source.get_disjoint_mut([from.range(), to.range()]).expect("the schedule keeps them apart");
            (from, to)
        } else {
            (&source[from.range()], &mut std::mem::take(&mut buffers[to.buffer()])[to.range()])
        }
    }

    /// Copies between two places that are the same or do not overlap.
    pub(super) fn copy(&mut self, from: Place, to: Place) {
        if from != to {
            let (from, to) = self.pair(from, to);
            to.copy_from_slice(from);
        }
    }
}
