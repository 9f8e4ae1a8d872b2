//! The bytes of a core's local memory, and which of them are initialised.
//!
//! Every change goes through [`Memory::edit`], or is announced by [`Memory::lend`].

mod journal;
mod open;
mod pages;

use std::collections::BTreeMap;
use std::ops::Range;

use hccl_sched_sim::guest::digest;

use self::journal::Journal;
pub(crate) use self::open::{AllViews, Value};
use self::open::{Memo, Span, Spans};
use self::pages::Pages;
use super::Element;
use crate::fault::Judged;

pub(crate) struct Memory {
    pages: Pages,
    /// The initialised bits of the few bytes that have both kinds, such as the last of a comparison. Such a byte
    /// counts as uninitialised in `pages`.
    mixed: BTreeMap<u32, u8>,
    journal: Journal,
    spans: Spans,
    /// The spans that the present copy brings.
    offered: Vec<Span>,
    /// Bytes that hold one of a span's values, for the kernel's load.
    shown: Range<u32>,
    memo: Memo,
}

pub(crate) struct Snapshot {
    pages: journal::Snapshot,
    mixed: BTreeMap<u32, u8>,
    spans: Spans,
}

impl Memory {
    pub(crate) fn new(capacity: u32) -> Judged<Self> {
        let (mixed, journal, spans, offered, shown, memo) = Default::default();
        Ok(Self { pages: Pages::new(capacity)?, mixed, journal, spans, offered, shown, memo })
    }

    /// Keeps the pages for the next core, until [`Memory::release`].
    pub(crate) fn recycle(self) {
        self.pages.recycle(self.journal.used());
    }

    pub(crate) fn release() {
        Pages::release();
    }

    /// The pointer that the kernel uses for an address.
    pub(crate) fn pointer(&self, at: u32) -> u64 {
        self.pages.map.as_ptr() as u64 + u64::from(at)
    }

    /// The address that a pointer means, which may lie past the memory, if the pointer comes from this core's.
    #[inline]
    pub(crate) fn offset_of(&self, pointer: u64) -> Option<u32> {
        Some(pointer.wrapping_sub(self.pointer(0))).filter(|&at| at < self.pages.map.len() as u64).map(|at| at as u32)
    }

    #[inline]
    pub(crate) fn values(&self, range: Range<u32>) -> &[u8] {
        &self.pages.map[range.start as usize..range.end as usize]
    }

    #[inline]
    fn word(&self, at: usize) -> u64 {
        self.pages.map[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }

    /// The first byte in the range that is wholly initialised, or the first that is not; or else the range's end.
    #[inline]
    pub(crate) fn first(&self, range: Range<u32>, defined: bool) -> u32 {
        let (mut at, flip) = (range.start, if defined { 0 } else { u64::MAX });
        while at < range.end {
            match (self.word(self.pages.capacity + at as usize / 64 * 8) ^ flip) >> (at % 64) {
                0 => at = at / 64 * 64 + 64,
                found => return range.end.min(at + found.trailing_zeros()),
            }
        }
        range.end
    }

    /// The range, cut into stretches that are wholly initialised and stretches that are not.
    pub(crate) fn stretches(&self, mut range: Range<u32>) -> impl Iterator<Item = (Range<u32>, bool)> {
        let mut defined = false;
        let next = move || {
            defined = !defined;
            let stretch = range.start..self.first(range.clone(), !defined);
            (!range.is_empty()).then(|| (stretch.clone(), defined)).inspect(|_| range.start = stretch.end)
        };
        std::iter::from_fn(next).filter(|(stretch, _)| !stretch.is_empty())
    }

    /// Whether the scalar unit may read these bytes. One initialised bit is enough for a byte: the rest of a
    /// comparison's last byte is nobody's concern.
    #[inline]
    pub(crate) fn is_usable(&self, range: Range<u32>) -> bool {
        let is_usable = |at| self.first(at..at + 1, true) == at || self.mixed.contains_key(&at);
        (self.first(range.clone(), false)..range.end).all(is_usable)
    }

    /// An element of one to eight bytes.
    #[inline]
    pub(crate) fn get(&self, at: u32, bytes: u32) -> Element {
        let own = u64::MAX >> (64 - 8 * bytes);
        let (bits, defined) =
            (self.word(at as usize) & own, self.word(self.pages.capacity + at as usize / 8) >> (at % 8));
        if defined.trailing_ones() >= bytes {
            return Element { bits, known: own };
        }
        let of_byte = |byte| if defined >> byte & 1 != 0 { 0xff } else { *self.mixed.get(&(at + byte)).unwrap_or(&0) };
        Element { bits, known: (0..bytes).map(|byte| u64::from(of_byte(byte)) << (8 * byte)).sum() }
    }

    /// Declares the range initialised or not, and lends its values to be changed.
    #[inline]
    pub(crate) fn edit(&mut self, range: Range<u32>, defined: bool) -> &mut [u8] {
        let (start, end) = (range.start as usize, range.end as usize);
        if start == end {
            return &mut [];
        }
        self.journal.announce(&self.pages, range.clone());
        if !self.spans.is_empty() {
            self.close(range.clone());
        }
        while let Some((&at, _)) = (!self.mixed.is_empty()).then(|| self.mixed.range(range.clone()).next()).flatten() {
            self.mixed.remove(&at);
        }

        let (values, bits) = self.pages.map.split_at_mut(self.pages.capacity);
        let (first, last, fill) = (start / 8, (end - 1) / 8, if defined { u8::MAX } else { 0 });
        let (head, tail) = (u8::MAX << (start % 8), u8::MAX >> (7 - (end - 1) % 8));
        let mut blend = |at: usize, mask: u8| bits[at] = bits[at] & !mask | fill & mask;
        if first == last {
            blend(first, head & tail);
        } else {
            blend(first, head);
            blend(last, tail);
            bits[first + 1..last].fill(fill);
        }
        &mut values[start..end]
    }

    pub(crate) fn forget(&mut self, range: Range<u32>) {
        self.edit(range, false).fill(0);
    }

    #[inline]
    pub(crate) fn set(&mut self, at: u32, bytes: u32, element: Element) {
        let values = (element.bits & element.known).to_le_bytes();
        if element.known.trailing_ones() >= 8 * bytes {
            return self.edit(at..at + bytes, true).iter_mut().zip(values).for_each(|(to, value)| *to = value);
        }
        for ((at, value), known) in (at..at + bytes).zip(values).zip(element.known.to_le_bytes()) {
            self.edit(at..at + 1, known == u8::MAX)[0] = value;
            if !matches!(known, 0 | u8::MAX) {
                self.mixed.insert(at, known);
            }
        }
    }

    /// Moves bytes to a lower address, or to one that they do not overlap.
    pub(crate) fn copy(&mut self, mut to: u32, mut from: Range<u32>) {
        while !from.is_empty() {
            let defined = self.first(from.start..from.start + 1, true) == from.start;
            let length = self.first(from.clone(), !defined) - from.start;
            let mixed: Vec<_> = self.mixed.range(from.start..from.start + length).map(|(&a, &b)| (a, b)).collect();
            self.edit(to..to + length, defined);
            self.pages.map.copy_within(from.start as usize..(from.start + length) as usize, to as usize);
            self.mixed.extend(mixed.into_iter().map(|(at, known)| (at - from.start + to, known)));
            (to, from.start) = (to + length, from.start + length);
        }
    }

    /// Describes `range` to the engine, in flags that are 0 so far: one for each byte, nonzero where that is initialised.
    pub(crate) fn export_flags(&self, range: Range<u32>, flags: &mut [u8]) {
        let flag = |at: u32| (at - range.start) as usize;
        for (stretch, _) in self.stretches(range.clone()).filter(|(_, is_defined)| *is_defined) {
            flags[flag(stretch.start)..flag(stretch.end)].fill(1);
        }
        self.mixed.range(range.clone()).for_each(|(&at, _)| flags[flag(at)] = 1);
    }

    /// Declares `range` initialised as such flags say.
    pub(crate) fn import_flags(&mut self, range: Range<u32>, flags: &[u8]) {
        let mut at = range.start;
        while at < range.end {
            let flags = &flags[(at - range.start) as usize..range.len()];
            let defined = flags[0] != 0;
            let length = if defined { memchr::memchr(0, flags) } else { flags.iter().position(|&flag| flag != 0) };
            let end = length.map_or(range.end, |length| at + length as u32);
            self.edit(at..end, defined);
            at = end;
        }
    }

    /// Announces that these bytes will be written through a pointer, perhaps after the core has been saved.
    #[inline]
    pub(crate) fn lend(&mut self, range: Range<u32>) {
        self.journal.announce(&self.pages, range.clone());
        self.journal.lent = range;
    }

    /// The engine has made its copy, and the flags are imported.
    pub(crate) fn end_copy(&mut self) {
        self.journal.lent = 0..0;
        self.accept();
    }

    /// A hash of the content. It costs as much as was written since the last time.
    pub(crate) fn digest(&mut self) -> u64 {
        self.hide();
        digest((self.journal.digest(&self.pages), &self.mixed, &self.spans))
    }

    pub(crate) fn save(&mut self) -> Snapshot {
        self.hide();
        Snapshot { pages: self.journal.save(&self.pages), mixed: self.mixed.clone(), spans: self.spans.clone() }
    }

    pub(crate) fn restore(&mut self, snapshot: &Snapshot) {
        self.journal.restore(&mut self.pages, &snapshot.pages);
        (self.mixed, self.spans, self.shown) = (snapshot.mixed.clone(), snapshot.spans.clone(), 0..0);
        self.offered.clear();
    }

    pub(crate) fn is_saving(&self) -> bool {
        self.journal.is_saving()
    }

    /// No snapshot will be restored.
    pub(crate) fn end_saving(&mut self) {
        self.journal.end();
        self.memo = None;
    }
}
