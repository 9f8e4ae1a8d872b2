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
    slot: Option<u16>,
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
        self.chunks.reserve_exact(chunks.end.next_multiple_of(32).saturating_sub(self.chunks.len()));
        self.chunks.resize(self.chunks.len().max(chunks.end), Chunk::default());
        for (chunk, own) in chunks.clone().zip(&mut self.chunks[chunks]).filter(|(_, own)| !own.is_changed) {
            (own.is_changed, own.is_used) = (true, true);
            self.changed.push(chunk);
            match (&mut self.slots, own.slot) {
                (Some(slots), Some(slot)) => slots[slot as usize].present = None,
                (Some(slots), None) => {
                    own.slot = Some(slots.len() as u16);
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

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    const CAPACITY: u32 = 5 * CHUNK as u32;

    fn plain(pages: &Pages) -> Vec<u8> {
        pages.map[..pages.capacity + pages.capacity / 8].to_vec()
    }

    /// Few values and places, so that contents come back.
    fn scribble(rng: &mut fastrand::Rng, pages: &mut Pages, range: Range<u32>) {
        let (value, is_bit) = (rng.u8(..2), rng.bool());
        for at in range.start as usize..range.end as usize {
            let (place, mask) = if is_bit { (pages.capacity + at / 8, 1 << (at % 8)) } else { (at, 1) };
            pages.map[place] = (pages.map[place] & !mask) | (value * mask);
        }
    }

    #[test]
    fn saves_restores_and_hashes_like_a_plain_copy() {
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut journal, Ok(mut pages)) = (Journal::default(), Pages::new(CAPACITY)) else { panic!("no memory") };
            let (mut saved, mut digests, mut contents) = (Vec::new(), HashMap::new(), HashMap::new());
            for _ in 0..200 {
                let start = rng.u32(..CAPACITY / 256) * 256;
                let range = start..CAPACITY.min(start + [1, 256, 257, 1024][rng.usize(..4)]);
                match rng.u32(..16) {
                    0..4 => {
                        journal.announce(&pages, range.clone());
                        scribble(&mut rng, &mut pages, range);
                    }
                    4 => {
                        journal.announce(&pages, range.clone());
                        journal.lent = range;
                    }
                    5 | 6 => scribble(&mut rng, &mut pages, journal.lent.clone()),
                    7 | 8 => saved.push((journal.save(&pages), plain(&pages), journal.lent.clone())),
                    9..12 if !saved.is_empty() => {
                        let (snapshot, copy, lent) = &saved[rng.usize(..saved.len())];
                        journal.restore(&mut pages, snapshot);
                        assert!(plain(&pages) == *copy && journal.lent == *lent, "seed {seed}");
                    }
                    12 if rng.u32(..4) == 0 => {
                        journal.end();
                        saved.clear();
                    }
                    _ => {
                        let (digest, copy) = (journal.digest(&pages), plain(&pages));
                        assert_eq!(*digests.entry(copy.clone()).or_insert(digest), digest, "seed {seed}");
                        assert!(*contents.entry(digest).or_insert(copy.clone()) == copy, "seed {seed}");
                    }
                }
            }
            // The next core gets these pages.
            pages.recycle(journal.used());
            assert!(Pages::new(CAPACITY).is_ok_and(|pages| plain(&pages).iter().all(|&byte| byte == 0)), "seed {seed}");
        }
    }
}
