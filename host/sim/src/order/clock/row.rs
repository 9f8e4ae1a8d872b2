//! What a clock knows of one rank.

use super::{LANES, Moment};

/// The last entry of each list of counts is never zero.
#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// It knows all that the host function has done or launched before this epoch.
    settled: u32,
    /// The latest known epoch of the host function, which is also in `epochs`.
    host: u32,
    /// By slot, the latest known epoch of the actor itself.
    epochs: Vec<u32>,
    /// By slot and pipe, how many ticks of a core's copies are all known to have finished.
    copies: Vec<u32>,
    /// Later ticks that a poll has seen land, in order.
    landed: Vec<(u16, u32)>,
}

fn copy_index(slot: u16, epoch: u32) -> usize {
    usize::from(slot) * (LANES - 1) + Moment::lane_of(epoch) - 1
}

fn raise(counts: &mut Vec<u32>, index: usize, count: u32) {
    if counts.len() <= index {
        counts.resize(index + 1, 0);
    }
    counts[index] = counts[index].max(count);
}

fn covers(ours: &[u32], theirs: &[u32]) -> bool {
    // The fold has no early exit, so that it vectorises.
    ours.len() >= theirs.len() && ours.iter().zip(theirs).fold(true, |all, (a, b)| all & (a >= b))
}

fn merge(ours: &mut Vec<u32>, theirs: &[u32]) {
    ours.resize(ours.len().max(theirs.len()), 0);
    ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = b.max(*a));
}

fn has_finished(copies: &[u32], slot: u16, epoch: u32) -> bool {
    copies.get(copy_index(slot, epoch)).is_some_and(|&known| known >= epoch)
}

impl Row {
    /// A copy's tick that is not asked for `alone` must be known with all before it.
    #[inline]
    pub(super) fn knows(&self, slot: u16, epoch: u32, alone: bool) -> bool {
        match Moment::lane_of(epoch) {
            0 => self.epochs.get(usize::from(slot)).is_some_and(|&known| known >= epoch),
            _ => has_finished(&self.copies, slot, epoch) || alone && self.landed.binary_search(&(slot, epoch)).is_ok(),
        }
    }

    pub(super) fn learn(&mut self, slot: u16, epoch: u32, alone: bool) {
        if Moment::lane_of(epoch) == 0 {
            raise(&mut self.epochs, slot.into(), epoch);
            self.host = self.epochs[0];
        } else if !alone {
            raise(&mut self.copies, copy_index(slot, epoch), epoch);
            self.prune();
        } else if let Err(at) = self.landed.binary_search(&(slot, epoch)) {
            self.landed.insert(at, (slot, epoch));
        }
    }

    /// The host function is at this epoch, and the row has all that it has launched.
    pub(super) fn settle(&mut self, epoch: u32) {
        if epoch > 1 {
            self.learn(0, epoch - 1, false);
        }
        self.settled = epoch;
    }

    fn prune(&mut self) {
        self.landed.retain(|&(slot, epoch)| !has_finished(&self.copies, slot, epoch));
    }

    #[inline]
    pub(super) fn covers(&self, other: &Row) -> bool {
        // Whoever knows of a launch's work knows the epoch in which the host made it.
        let is_past = other.host < self.settled;
        debug_assert!(!is_past || self.covers_each(other));
        is_past || other.host <= self.host && other.settled <= self.settled && self.covers_each(other)
    }

    fn covers_each(&self, other: &Row) -> bool {
        covers(&self.epochs, &other.epochs)
            && covers(&self.copies, &other.copies)
            && other.landed.iter().all(|&(slot, epoch)| self.knows(slot, epoch, true))
    }

    pub(super) fn merge(&mut self, other: &Row) {
        (self.settled, self.host) = (self.settled.max(other.settled), self.host.max(other.host));
        merge(&mut self.epochs, &other.epochs);
        merge(&mut self.copies, &other.copies);
        if !other.landed.is_empty() {
            self.landed.extend(&other.landed);
            self.landed.sort();
            self.landed.dedup();
        }
        self.prune();
    }
}
