//! The bytes of a core's local memory, and which of their bits are initialised.

use std::ops::Range;

use memmap2::MmapMut;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{BLOCK, Element};
use crate::abi::Local;
use crate::fault::{Judged, broken, refused};

/// The bytes that are hashed together.
const CHUNK: usize = 512;

pub(crate) struct Memory {
    /// The values, as many bytes whose bits say which are initialised, and a word of slack for `get`.
    map: MmapMut,
    capacity: usize,
    /// The hash of each chunk as last seen, and whether it has changed since.
    chunks: Vec<(u64, bool)>,
    changed: Vec<usize>,
    digest: u64,
}

impl Memory {
    pub(super) fn new(capacity: u64) -> Judged<Self> {
        let capacity = capacity as usize;
        match MmapMut::map_anon(2 * capacity + size_of::<u64>()) {
            Ok(map) => Ok(Self { map, capacity, chunks: Vec::new(), changed: Vec::new(), digest: 0 }),
            Err(cause) => refused!("cannot map a core's local memory: {cause}"),
        }
    }

    pub(crate) fn address(&self, offset: usize) -> u64 {
        (self.map.as_ptr() as u64).wrapping_add(offset as u64)
    }

    pub(crate) fn offset_of(&self, address: u64) -> Option<u64> {
        Some(address.wrapping_sub(self.address(0))).filter(|&offset| offset < self.map.len() as u64)
    }

    pub(crate) fn within(&self, offset: u64, bytes: u64) -> Judged<Range<usize>> {
        match offset.saturating_add(bytes) as usize {
            end if end <= self.capacity => Ok(offset as usize..end),
            _ => broken!(OutOfBounds, "an access passes the end of the {} KiB of local memory", self.capacity >> 10),
        }
    }

    /// Where `bytes` bytes at `offset` in a tensor lie, if that is inside its buffer.
    #[inline]
    pub(crate) fn span(&self, call: &str, tensor: &Local, offset: u64, bytes: u64) -> Judged<Range<usize>> {
        let start = (tensor.at as u64).saturating_add(offset);
        let end = start.saturating_add(bytes);
        if end > u64::from(tensor.end).min(self.capacity as u64) {
            return Self::overrun(call, tensor, end);
        }
        Ok(start as usize..end as usize)
    }

    #[cold]
    fn overrun<T>(call: &str, tensor: &Local, end: u64) -> Judged<T> {
        let (size, reach) = (tensor.end.wrapping_sub(tensor.begin), end.wrapping_sub(tensor.begin.into()));
        broken!(OutOfBounds, "{call} reaches to byte {reach} of a local buffer of {size} bytes")
    }

    pub(super) fn check_aligned(call: &str, tensor: &Local) -> Judged<()> {
        match tensor.at as u64 % BLOCK {
            0 => Ok(()),
            past => {
                broken!(Misaligned, "an operand of {call} starts {past} bytes past a multiple of 32 in local memory")
            }
        }
    }

    /// A byte with any initialised bit counts: the rest of a comparison's last byte is nobody's concern.
    pub(crate) fn is_defined(&self, range: Range<usize>) -> bool {
        !self.map[self.capacity..][range].contains(&0)
    }

    /// The values and the initialised bits, to be changed.
    #[inline]
    pub(super) fn edit(&mut self, range: Range<usize>) -> (&mut [u8], &mut [u8]) {
        let chunks = range.start / CHUNK..range.end.div_ceil(CHUNK);
        if self.chunks.len() < chunks.end {
            self.chunks.resize(chunks.end, (0, false));
        }
        self.changed.extend(chunks.filter(|&chunk| !std::mem::replace(&mut self.chunks[chunk].1, true)));
        let (values, known) = self.map.split_at_mut(self.capacity);
        (&mut values[range.clone()], &mut known[range])
    }

    /// Pointers for the engine's copies, which `edit` must follow.
    pub(super) fn pointers(&mut self, offset: usize) -> (*mut u8, *mut u8) {
        let values = self.map.as_mut_ptr().wrapping_add(offset);
        (values, values.wrapping_add(self.capacity))
    }

    pub(crate) fn mark(&mut self, range: Range<usize>, defined: bool) {
        self.edit(range).1.fill(if defined { u8::MAX } else { 0 });
    }

    /// Repeats `pattern` over the range.
    pub(crate) fn fill(&mut self, range: Range<usize>, pattern: &[u8]) {
        let (values, known) = self.edit(range);
        values.iter_mut().zip(pattern.iter().cycle()).for_each(|(value, byte)| *value = *byte);
        known.fill(u8::MAX);
    }

    pub(super) fn copy(&mut self, to: Range<usize>, from: Range<usize>) {
        self.edit(to.clone());
        self.map.copy_within(from.clone(), to.start);
        self.map[self.capacity..].copy_within(from, to.start);
    }

    /// An element of one to eight bytes.
    #[inline]
    pub(super) fn get(&self, range: Range<usize>) -> Element {
        let own = u64::MAX >> (64 - 8 * range.len());
        let word = |at: usize| self.map[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)) & own;
        Element { bits: word(range.start), known: word(self.capacity + range.start) }
    }

    /// Stores elements of `BYTES` bytes side by side, from `start` on.
    fn set_sized<const BYTES: usize>(&mut self, start: usize, elements: &[Element]) {
        let (values, known) = self.edit(start..start + BYTES * elements.len());
        let places = values.as_chunks_mut::<BYTES>().0.iter_mut().zip(known.as_chunks_mut::<BYTES>().0);
        for ((value, known), element) in places.zip(elements) {
            value.copy_from_slice(&element.bits.to_le_bytes()[..BYTES]);
            known.copy_from_slice(&element.known.to_le_bytes()[..BYTES]);
        }
    }

    pub(super) fn set(&mut self, start: usize, element_bytes: u64, elements: &[Element]) {
        match element_bytes {
            1 => self.set_sized::<1>(start, elements),
            2 => self.set_sized::<2>(start, elements),
            4 => self.set_sized::<4>(start, elements),
            _ => self.set_sized::<8>(start, elements),
        }
    }

    pub(super) fn digest(&mut self) -> u64 {
        for chunk in self.changed.drain(..) {
            let parts = [0, self.capacity].map(|start| &self.map[start + chunk * CHUNK..][..CHUNK]);
            let hash = parts.iter().fold(chunk as u64, |seed, part| xxh3_64_with_seed(part, seed));
            self.digest ^= self.chunks[chunk].0 ^ hash;
            self.chunks[chunk] = (hash, false);
        }
        self.digest
    }
}
