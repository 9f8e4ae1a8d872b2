//! Hashes, saves and restores a local memory at the cost of what has changed in it.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::pages::{CHUNK, Pages};

static EMPTY: LazyLock<u64> = LazyLock::new(|| content_hash(&[0; CHUNK], &[0; CHUNK / 8]));

fn content_hash(values: &[u8], bits: &[u8]) -> u64 {
    xxh3_64_with_seed(bits, xxh3_64(values))
}

#[derive(Clone, Copy, Default)]
struct Chunk {
    /// Its share of the digest when it was last hashed. That of an untouched chunk is 0.
    hash: u64,
    is_changed: bool,
    is_used: bool,
    slot: Option<u32>,
}

struct Content {
    hash: u64,
    values: [u8; CHUNK],
    bits: [u8; CHUNK / 8],
}

/// A chunk that has changed since the first save.
struct Slot {
    chunk: usize,
    original: Rc<Content>,
    /// What the memory holds, if a snapshot has the same.
    present: Option<Rc<Content>>,
}

/// The contents of the slots that there were.
pub(super) struct Snapshot {
    contents: Vec<Rc<Content>>,
    lent: Range<u32>,
}

#[derive(Default)]
pub(super) struct Journal {
    chunks: Vec<Chunk>,
    changed: Vec<usize>,
    digest: u64,
    /// `None` unless the memory may be restored.
    slots: Option<Vec<Slot>>,
    /// Bytes that the kernel or the engine may still write through a pointer.
    pub(super) lent: Range<u32>,
}

impl Content {
    fn of(pages: &Pages, chunk: usize, hash: u64) -> Rc<Self> {
        let [values, bits] = pages.parts(chunk);
        let mut content = Self { hash, values: [0; CHUNK], bits: [0; CHUNK / 8] };
        content.values.copy_from_slice(&pages.map[values]);
        content.bits.copy_from_slice(&pages.map[bits]);
        Rc::new(content)
    }
}

impl Journal {
    /// Must come before these bytes change.
    #[inline]
    pub(super) fn announce(&mut self, pages: &Pages, range: Range<u32>) {
        let chunks = range.start as usize / CHUNK..(range.end as usize).div_ceil(CHUNK);
        if self.chunks.get(chunks.clone()).is_none_or(|chunks| chunks.iter().any(|chunk| !chunk.is_changed)) {
            self.mark(pages, chunks);
        }
    }

    fn mark(&mut self, pages: &Pages, chunks: Range<usize>) {
        self.chunks.resize(self.chunks.len().max(chunks.end), Chunk::default());
        for (chunk, own) in chunks.clone().zip(&mut self.chunks[chunks]).filter(|(_, own)| !own.is_changed) {
            (own.is_changed, own.is_used) = (true, true);
            self.changed.push(chunk);
            match (&mut self.slots, own.slot) {
                (Some(slots), Some(slot)) => slots[slot as usize].present = None,
                (Some(slots), None) => {
                    own.slot = Some(slots.len() as u32);
                    slots.push(Slot { chunk, original: Content::of(pages, chunk, own.hash), present: None });
                }
                (None, _) => {}
            }
        }
    }

    fn rehash(&mut self, pages: &Pages) {
        for chunk in self.changed.drain(..) {
            let ([values, bits], own) = (pages.parts(chunk), &mut self.chunks[chunk]);
            let placed = |content: u64| xxh3_64_with_seed(&content.to_le_bytes(), chunk as u64);
            let hash = placed(content_hash(&pages.map[values], &pages.map[bits])) ^ placed(*EMPTY);
            self.digest ^= std::mem::replace(&mut own.hash, hash) ^ hash;
            own.is_changed = false;
        }
    }

    pub(super) fn digest(&mut self, pages: &Pages) -> u64 {
        self.rehash(pages);
        self.announce(pages, self.lent.clone());
        self.digest
    }

    pub(super) fn save(&mut self, pages: &Pages) -> Snapshot {
        self.rehash(pages);
        let content = |Slot { chunk, present, .. }: &mut Slot| {
            present.get_or_insert_with(|| Content::of(pages, *chunk, self.chunks[*chunk].hash)).clone()
        };
        let contents = self.slots.get_or_insert_default().iter_mut().map(content).collect();
        self.announce(pages, self.lent.clone());
        Snapshot { contents, lent: self.lent.clone() }
    }

    pub(super) fn restore(&mut self, pages: &mut Pages, snapshot: &Snapshot) {
        for (place, slot) in self.slots.iter_mut().flatten().enumerate() {
            let wanted = snapshot.contents.get(place).unwrap_or(&slot.original);
            if slot.present.as_ref().is_none_or(|present| !Rc::ptr_eq(present, wanted)) {
                let ([values, bits], own) = (pages.parts(slot.chunk), &mut self.chunks[slot.chunk]);
                pages.map[values].copy_from_slice(&wanted.values);
                pages.map[bits].copy_from_slice(&wanted.bits);
                self.digest ^= std::mem::replace(&mut own.hash, wanted.hash) ^ wanted.hash;
                (own.is_changed, slot.present) = (false, Some(wanted.clone()));
            }
        }
        self.changed.clear();
        self.lent = snapshot.lent.clone();
        self.announce(pages, self.lent.clone());
    }

    pub(super) fn is_saving(&self) -> bool {
        self.slots.is_some()
    }

    pub(super) fn end(&mut self) {
        self.slots.take().into_iter().flatten().for_each(|slot| self.chunks[slot.chunk].slot = None);
    }

    pub(super) fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.chunks.len()).filter(|&chunk| self.chunks[chunk].is_used)
    }
}
