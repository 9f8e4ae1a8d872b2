//! One pipe's unfinished loads, or its unfinished stores, in local memory.

use rustc_hash::FxHashMap;

use super::answer::{STORING, Trace};
use super::{Conflict, Counts, Nature, Pipe, Run, Touch, Work};
use crate::sites::Site;

/// A shorter list is not worth searching for repeats.
const SHORTEST_PRUNED: usize = 32;
/// Of more entries, the copies are no longer told apart. That can only cost an excuse.
const MOST_TRACED: usize = 512;
/// How many accesses are tested for overlap at once.
const CHUNK: usize = 32;

#[derive(Clone, Debug)]
struct Entry {
    batch: u32,
    touch: Touch,
    site: Site,
    trace: Trace,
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

/// Tells, latest first, the entries that no later one repeats. Whatever races with the others also races with those.
fn unrepeated() -> impl FnMut(&Entry) -> bool {
    let mut later = FxHashMap::<_, Trace>::default();
    move |entry| {
        let key = (entry.touch.run, entry.touch.work.nature);
        let is_needed = later.get(&key).is_none_or(|later| !later.stands_for(&entry.trace));
        later.extend(is_needed.then_some((key, entry.trace)));
        is_needed
    }
}

impl Open {
    pub(super) fn last(&self) -> Option<(Work, Site)> {
        self.entries.last().map(|entry| (entry.touch.work, entry.site))
    }

    pub(super) fn push(&mut self, batch: u32, touch: Touch, site: &Site) {
        // A loop over an array becomes one entry, unless it is one of copies that can land one by one.
        if let Some(last) = self.entries.last_mut()
            && (touch.writes || !STORING.contains(&touch.work.pipe))
            && (last.batch, last.touch.work.nature) == (batch, touch.work.nature)
            && last.site == *site
            && last.touch.run.absorb(touch.run)
        {
            self.extents[self.entries.len() - 1] = extent(&self.entries[self.entries.len() - 1].touch);
            return;
        }
        if self.entries.len() >= 2 * self.pruned.max(SHORTEST_PRUNED) {
            self.prune();
        }
        self.entries.push(Entry { batch, touch, site: *site, trace: Trace::default() });
        self.extents.push(extent(&touch));
    }

    fn prune(&mut self) {
        if self.entries.len() > MOST_TRACED {
            self.entries.iter_mut().for_each(|entry| entry.trace.sent = None);
        }
        self.entries.reverse();
        self.entries.retain(unrepeated());
        self.entries.reverse();
        self.extents = self.entries.iter().map(|entry| extent(&entry.touch)).collect();
        self.pruned = self.entries.len();
    }

    /// All that decides what races with the entries: each that no later one repeats, latest first, with its batch.
    pub(super) fn essence(&self) -> impl Iterator<Item = (u32, Run, Nature, &Trace)> {
        let mut is_needed = unrepeated();
        let entries = self.entries.iter().rev().filter(move |entry| is_needed(entry));
        entries.map(|entry| (entry.batch, entry.touch.run, entry.touch.work.nature, &entry.trace))
    }

    /// Those of the first batches, latest first.
    pub(super) fn traces(&mut self, batches: u32) -> impl Iterator<Item = &mut Trace> {
        let end = self.after(batches);
        self.entries[..end].iter_mut().rev().map(|entry| &mut entry.trace)
    }

    fn after(&self, batches: u32) -> usize {
        self.entries.partition_point(|entry| entry.batch <= batches)
    }

    /// Forgets the first batches, and counts the rest from after all that has finished.
    pub(super) fn finish(&mut self, batches: u32, counts: &Counts) {
        let finished = self.after(batches);
        self.entries.drain(..finished);
        self.extents.drain(..finished);
        for entry in &mut self.entries {
            entry.batch -= batches;
            entry.trace.finish(counts);
        }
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
    pub(super) fn conflict(
        &self,
        batches: u32,
        later: Touch,
        mut wanted: impl FnMut(&Conflict, &Trace) -> bool,
    ) -> Option<Conflict> {
        let first = if later.work.pipe == Pipe::S { 0 } else { self.after(batches) };
        let [start, end] = extent(&later);
        let meets = |extent: &[u32; 2]| (extent[0] < end) & (start < extent[1]);
        // The fold has no early exit, so that it vectorises.
        let chunks = self.extents[first..].rchunks(CHUNK).zip(self.entries[first..].rchunks(CHUNK));
        let near = chunks.filter(|(extents, _)| extents.iter().fold(false, |any, extent| any | meets(extent)));
        near.flat_map(|(_, entries)| entries.iter().rev()).find_map(|entry| {
            let address = entry.touch.run.first_shared(later.run)?;
            let found = Conflict { earlier: entry.touch, earlier_site: entry.site, later, address };
            wanted(&found, &entry.trace).then_some(found)
        })
    }
}
