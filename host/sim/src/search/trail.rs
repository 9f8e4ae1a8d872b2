//! Depth-first search over the choices, without saved states.
//!
//! An execution is a set of edges, one for each way that a core took out of a wait. Every other execution lacks one of them. So
//! to cover all, it is enough to run once more for each edge that has an alternative, skipping that edge.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::Branch;
use crate::sites::SiteId;

#[derive(Default)]
pub(super) struct Trail {
    trail: Vec<Branch>,
    places: FxHashMap<u64, usize>,
    /// Each skipped edge, with the length of the trail below which it is forgotten.
    skips: Vec<(usize, u64)>,
}

impl Trail {
    /// Adds an execution's edges, in order of time. A later choice can reveal an alternative to an earlier one.
    pub(super) fn add(&mut self, branches: impl Iterator<Item = Branch>) {
        for branch in branches {
            let place = *self.places.entry(branch.edge).or_insert(self.trail.len());
            match self.trail.get_mut(place) {
                Some(known) => known.is_open |= branch.is_open,
                None => self.trail.push(branch),
            }
        }
    }

    /// The wait that the next execution leaves in a new way, and the edges that it must skip. `None` when all are covered.
    pub(super) fn next(&mut self) -> Option<(SiteId, FxHashSet<u64>)> {
        loop {
            let branch = self.trail.pop()?;
            self.places.remove(&branch.edge);
            if branch.is_open {
                let depth = self.trail.len();
                self.skips.retain(|(below, _)| *below <= depth);
                self.skips.push((depth, branch.edge));
                return Some((branch.site, self.skips.iter().map(|(_, edge)| *edge).collect()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::digest;

    #[test]
    fn visits_every_combination_once() {
        let (mut search, mut skips, mut seen) = (Trail::default(), FxHashSet::default(), Vec::new());
        loop {
            let take = |load: u64, views: u64| (0..views).find(|&view| !skips.contains(&digest((load, view)))).unwrap();
            let views = [(0, 3), (1, 2), (2, 4)].map(|(load, views)| (load, take(load, views), views));
            seen.push(views);
            search.add(views.into_iter().map(|(load, view, all)| Branch {
                edge: digest((load, view)),
                site: SiteId::NONE,
                laps: 1,
                rank: 0,
                is_open: view + 1 < all,
            }));
            let Some((_, next)) = search.next() else { break };
            skips = next;
        }
        assert_eq!(seen.len(), 24);
        assert_eq!(FxHashSet::from_iter(seen).len(), 24);
    }
}
