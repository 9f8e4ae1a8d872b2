//! Depth-first search over the choices, without saved states.
//!
//! An execution is a set of edges, one for each view that a load took. Every other execution lacks one of them. So
//! to cover all, it is enough to run once more for each edge that has an alternative, skipping that edge.

use rustc_hash::{FxHashMap, FxHashSet};

/// A view that a load took.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub(super) edge: u64,
    pub(super) rank: u16,
    /// Whether the load could have taken a view that no execution has tried.
    pub(super) open: bool,
}

#[derive(Default)]
pub(super) struct Search {
    trail: Vec<Branch>,
    places: FxHashMap<u64, usize>,
    /// Each skipped edge, with the length of the trail below which it is forgotten.
    skips: Vec<(usize, u64)>,
}

impl Search {
    /// Adds an execution's edges, in order of time. A later choice can reveal an alternative to an earlier one.
    pub(super) fn add(&mut self, branches: impl Iterator<Item = Branch>) {
        for branch in branches {
            let place = *self.places.entry(branch.edge).or_insert(self.trail.len());
            match self.trail.get_mut(place) {
                Some(known) => known.open |= branch.open,
                None => self.trail.push(branch),
            }
        }
    }

    /// The edges that the next execution must skip. `None` when all are covered.
    pub(super) fn next(&mut self) -> Option<FxHashSet<u64>> {
        loop {
            let branch = self.trail.pop()?;
            self.places.remove(&branch.edge);
            if branch.open {
                let depth = self.trail.len();
                self.skips.retain(|(below, _)| *below <= depth);
                self.skips.push((depth, branch.edge));
                return Some(self.skips.iter().map(|(_, edge)| *edge).collect());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::mix;

    #[test]
    fn visits_every_combination_once() {
        let (mut search, mut skips, mut seen) = (Search::default(), FxHashSet::default(), Vec::new());
        loop {
            let take = |load: u64, views: u64| (0..views).find(|&view| !skips.contains(&mix(load, view))).unwrap();
            let views = [(0, 3), (1, 2), (2, 4)].map(|(load, views)| (load, take(load, views), views));
            seen.push(views);
            search.add(views.into_iter().map(|(load, view, all)| Branch {
                edge: mix(load, view),
                rank: 0,
                open: view + 1 < all,
            }));
            let Some(next) = search.next() else { break };
            skips = next;
        }
        assert_eq!(seen.len(), 24);
        assert_eq!(FxHashSet::from_iter(seen).len(), 24);
    }
}
