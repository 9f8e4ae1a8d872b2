//! Who sleeps on which flags, who has seen which, and what Query can count.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Target, Turns};
use crate::order::{ActorId, BLOCK, Clock, Moment, cut};

#[derive(Default)]
pub(crate) struct Polls {
    /// By block of memory. Some may have been woken through another block since.
    sleepers: FxHashMap<u64, SmallVec<[ActorId; 2]>>,
    pub(crate) turns: Turns,
    pub(crate) turns_made: u64,
    /// Each poller with a store that it has seen.
    pub(crate) seen: FxHashSet<(ActorId, Moment)>,
}

impl Polls {
    pub(crate) fn sleep(&mut self, id: ActorId, targets: &[Target]) {
        for block in targets.iter().flat_map(|target| target.ranges()).flat_map(|range| cut(range, BLOCK)) {
            let sleepers = self.sleepers.entry(block.start / BLOCK).or_default();
            if !sleepers.contains(&id) {
                sleepers.push(id);
            }
        }
    }

    /// Whom a store to these bytes of one block wakes. `polled` gives what an actor sleeps on, if it still does.
    pub(crate) fn store<'a>(
        &mut self,
        stored: &Range<u64>,
        polled: impl Fn(ActorId) -> Option<&'a [Target]>,
    ) -> Vec<ActorId> {
        let meets = |target: &Target| target.ranges().any(|range| range.start < stored.end && stored.start < range.end);
        let mut woken = Vec::new();
        if let Some(sleepers) = self.sleepers.get_mut(&(stored.start / BLOCK)) {
            sleepers.retain(|&mut id| match polled(id) {
                Some(targets) if targets.iter().any(meets) => {
                    woken.push(id);
                    false
                }
                targets => targets.is_some(),
            });
        }
        woken
    }

    /// A turn has finished with this signal.
    pub(crate) fn count_turn(&mut self, counter: Target, signal: Clock) {
        self.turns_made += 1;
        self.turns.entry(counter).or_default().push(signal);
    }
}
