//! One pipe's unfinished loads, or its unfinished stores, in local memory.

use rustc_hash::FxHashSet;

use super::{Conflict, Nature, Pipe, Run, Touch, Work};
use crate::sites::Site;

/// A shorter list is not worth searching for repeats.
const SHORTEST_PRUNED: usize = 32;
/// How many accesses are tested for overlap at once.
const CHUNK: usize = 32;

#[derive(Clone, Debug)]
struct Entry {
    batch: u32,
    touch: Touch,
    site: Site,
}

/// In the order of issue.
#[derive(Clone, Debug, Default)]
pub(super) struct Open {
    entries: Vec<Entry>,
    /// The extent of each entry, side by side for a quick search.
    extents: Vec<[u32; 2]>,
    /// The length after repeats were last removed.
    pruned: usize,
}

fn extent(touch: &Touch) -> [u32; 2] {
    let extent = touch.run.extent();
    [extent.start, extent.end]
}

impl Open {
    pub(super) fn last(&self) -> Option<(Work, Site)> {
        self.entries.last().map(|entry| (entry.touch.work, entry.site))
    }

    pub(super) fn push(&mut self, batch: u32, touch: Touch, site: &Site) {
        // A loop over an array becomes one entry.
        if let Some(last) = self.entries.last_mut()
            && (last.batch, last.touch.work.nature) == (batch, touch.work.nature)
            && last.site == *site
            && last.touch.run.absorb(touch.run)
        {
            self.extents[self.entries.len() - 1] = extent(&self.entries[self.entries.len() - 1].touch);
            return;
        }
        self.entries.push(Entry { batch, touch, site: *site });
        self.extents.push(extent(&touch));
        if self.entries.len() >= 2 * self.pruned.max(SHORTEST_PRUNED) {
            self.prune();
        }
    }

    /// Drops each entry that a later one repeats. Whatever races with the first also races with the second.
    fn prune(&mut self) {
        let mut later = FxHashSet::default();
        self.entries.reverse();
        self.entries.retain(|entry| later.insert((entry.touch.run, entry.touch.work.nature as u8)));
        self.entries.reverse();
        self.extents = self.entries.iter().map(|entry| extent(&entry.touch)).collect();
        self.pruned = self.entries.len();
    }

    /// All that decides what races with the entries: each that no later one repeats, latest first, with its batch.
    pub(super) fn essence(&self) -> impl Iterator<Item = (u32, Run, Nature)> {
        let mut later = FxHashSet::default();
        let entries = self.entries.iter().rev().map(|entry| (entry.batch, entry.touch.run, entry.touch.work.nature));
        entries.filter(move |&(_, run, nature)| later.insert((run, nature)))
    }

    fn after(&self, batches: u32) -> usize {
        self.entries.partition_point(|entry| entry.batch <= batches)
    }

    /// Forgets the first batches, and counts the rest from there.
    pub(super) fn finish(&mut self, batches: u32) {
        let finished = self.after(batches);
        self.entries.drain(..finished);
        self.extents.drain(..finished);
        self.entries.iter_mut().for_each(|entry| entry.batch -= batches);
        self.pruned = self.pruned.min(self.entries.len());
    }

    /// Makes all fills old.
    pub(super) fn age(&mut self) {
        let natures = self.entries.iter_mut().rev().map(|entry| &mut entry.touch.work.nature);
        natures
            .take_while(|nature| **nature != Nature::OldFill)
            .filter(|nature| **nature == Nature::Fill)
            .for_each(|nature| *nature = Nature::OldFill);
    }

    /// The latest entry after the first `batches` that shares a byte with `later`, and is `wanted`.
    #[inline]
    pub(super) fn conflict(&self, batches: u32, later: Touch, wanted: impl Fn(&Conflict) -> bool) -> Option<Conflict> {
        let first = if later.work.pipe == Pipe::S { 0 } else { self.after(batches) };
        let [start, end] = extent(&later);
        let meets = |extent: &[u32; 2]| (extent[0] < end) & (start < extent[1]);
        // The fold has no early exit, so that it vectorises.
        let chunks = self.extents[first..].rchunks(CHUNK).zip(self.entries[first..].rchunks(CHUNK));
        let near = chunks.filter(|(extents, _)| extents.iter().fold(false, |any, extent| any | meets(extent)));
        near.flat_map(|(_, entries)| entries.iter().rev()).find_map(|entry| {
            let address = entry.touch.run.first_shared(later.run)?;
            Some(Conflict { earlier: entry.touch, earlier_site: entry.site, later, address }).filter(&wanted)
        })
    }
}
