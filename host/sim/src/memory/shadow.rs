//! Who last wrote and read each byte of a buffer, and which of those accesses a new one races with.

use std::ops::Range;

use hccl_sched_core::ReduceOp;
use smallvec::{SmallVec, smallvec};

use super::ranges::{Merge, RangeMap};
use crate::order::{ActorId, Clock, Moment, Pipe};
use crate::sites::SiteId;

/// What makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    Host,
    /// A core's own load or store, which goes through its cache.
    Scalar,
    DataCopy,
    /// A small `DataCopy` or a `GetValue`: a load that may yet turn out to poll a flag.
    Peek,
    Atomic(ReduceOp),
    /// A scalar atomic whose old value is used.
    Claim,
    /// A round's input or output.
    Round,
    /// AlltoAllvWrite's store into a window.
    WindowWrite,
    /// The server's read of AlltoAllvWrite's arrays.
    WriteArrays,
    BatchWrite,
}

impl Via {
    fn is_core_store(self) -> bool {
        matches!(self, Via::Scalar | Via::DataCopy)
    }

    /// Whether a store delivers a round's output. Its parts land in any order, so none of them is a flag.
    pub(crate) fn is_output(self) -> bool {
        matches!(self, Via::Round | Via::WindowWrite)
    }

    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Via::Atomic(_))
    }
}

/// A run of accesses by one line of one actor: `unit` bytes each from `origin` on, `step` epochs apart. A loop over
/// an array is then one record that still knows the exact epoch of every element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) actor: ActorId,
    pub(crate) site: SiteId,
    pub(crate) via: Via,
    pub(crate) epoch: u32,
    /// The epoch of the actor itself at the first of them. A copy's is that of its issue.
    pub(crate) issued: u32,
    pub(crate) step: u32,
    pub(crate) origin: u64,
    pub(crate) unit: u64,
}

impl Access {
    pub(crate) fn new(clock: &Clock, site: SiteId, via: Via, range: &Range<u64>) -> Self {
        let at = clock.access();
        Self {
            actor: at.actor,
            site,
            via,
            epoch: at.epoch,
            issued: clock.now.epoch,
            step: 0,
            origin: range.start,
            unit: range.end - range.start,
        }
    }

    pub(crate) fn moment_at(&self, address: u64) -> Moment {
        let steps = if self.step == 0 { 0 } else { ((address - self.origin) / self.unit) as u32 };
        Moment { actor: self.actor, epoch: self.epoch.saturating_add(steps.saturating_mul(self.step)) }
    }

    /// Whether the accesses to all of `range` are ordered before `clock`.
    pub(crate) fn precedes(&self, range: &Range<u64>, clock: &Clock) -> bool {
        let last = self.moment_at(range.end - 1);
        // A poll may have seen each part of a copy land by itself.
        let each = || (self.moment_at(range.start).epoch..=last.epoch).step_by(self.step.max(1) as usize);
        clock.knows_all_until(last)
            || self.pipe() != Pipe::S && each().all(|epoch| clock.knows(Moment { epoch, ..last }))
    }

    pub(crate) fn pipe(&self) -> Pipe {
        Moment { actor: self.actor, epoch: self.epoch }.pipe()
    }

    /// Whether whoever follows this new access also follows `earlier`. Only a poll can tell the copies of one pipe
    /// apart, and a copy that one may see has a `step`.
    fn stands_for(&self, earlier: &Access) -> bool {
        self.step == 0 && self.actor == earlier.actor && self.pipe() == earlier.pipe()
    }

    /// This run, extended by the single access `next`.
    fn continued(&self, own: &Range<u64>, next: &Access, end: u64) -> Option<Access> {
        if self == next {
            return Some(*self);
        }
        let alike = (self.actor, self.site, self.via, self.unit) == (next.actor, next.site, next.via, next.unit);
        if !alike || self.pipe() != next.pipe() || next.origin != own.end || end - own.end != next.unit {
            return None;
        }
        if own.end - self.origin == self.unit {
            return Some(Access { step: next.epoch.checked_sub(self.epoch)?, ..*self });
        }
        let in_step = (own.end - self.origin).is_multiple_of(self.unit) && self.moment_at(own.end).epoch == next.epoch;
        in_step.then_some(*self)
    }
}

type Accesses = SmallVec<[Access; 1]>;

impl Merge for Accesses {
    fn merge(&mut self, own: Range<u64>, next: &Self, end: u64) -> bool {
        if self.len() != next.len() || self.iter().zip(next).any(|(a, b)| a.continued(&own, b, end).is_none()) {
            return false;
        }
        self.iter_mut().zip(next).for_each(|(a, b)| *a = a.continued(&own, b, end).unwrap_or(*a));
        true
    }
}

/// An earlier access that nothing orders before the present one.
#[derive(Clone, Debug)]
pub(crate) struct Race {
    pub(crate) other: Access,
    pub(crate) other_writes: bool,
    pub(crate) range: Range<u64>,
}

#[derive(Default)]
pub(crate) struct Shadow {
    /// The stores that made the present value: one, several of equal value, or atomics and what they started from.
    writes: RangeMap<Accesses>,
    /// The loads since then.
    reads: RangeMap<Accesses>,
    /// The stores and loads of the value before, where a core has replaced it.
    former_writes: RangeMap<Accesses>,
    former_reads: RangeMap<Accesses>,
}

impl Shadow {
    pub(crate) fn writers(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &Access)> {
        self.writes.overlaps(range).flat_map(|(piece, all)| all.iter().map(move |access| (piece.clone(), access)))
    }

    /// A store that a load of `range` at `clock` would race with.
    pub(crate) fn unordered_writer(&self, range: Range<u64>, clock: &Clock) -> Option<Race> {
        let (range, other) = self.missed_writers(range, clock).next()?;
        Some(Race { other: *other, other_writes: true, range })
    }

    /// The stores, and for a store also the loads, that do not precede an access at `clock`.
    pub(crate) fn unordered(&self, range: Range<u64>, writes: bool, clock: &Clock) -> impl Iterator<Item = &Access> {
        let all = self.writes.overlaps(range.clone()).chain(self.reads.overlaps(range).filter(move |_| writes));
        all.flat_map(move |(piece, accesses)| accesses.iter().filter(move |access| !access.precedes(&piece, clock)))
    }

    /// For each piece whose value `clock` cannot rely on, a store that it does not follow.
    pub(crate) fn missed_writers(
        &self,
        range: Range<u64>,
        clock: &Clock,
    ) -> impl Iterator<Item = (Range<u64>, &Access)> {
        self.writes.overlaps(range).filter_map(move |(piece, writers)| {
            let unordered = writers.iter().find(|w| !w.precedes(&piece, clock))?;
            // Of several equal stores, any one is enough.
            let enough =
                !writers.iter().any(|w| w.via.is_atomic()) && writers.iter().any(|w| w.precedes(&piece, clock));
            (!enough).then_some((piece, unordered))
        })
    }

    pub(crate) fn record_read(&mut self, range: Range<u64>, access: Access, clock: &Clock) {
        self.reads.update(range, |piece, readers| {
            // A later store that follows this load also follows the loads that precede it.
            let mut kept: Accesses = readers
                .into_iter()
                .flatten()
                .filter(|r| !access.stands_for(r) && !r.precedes(&piece, clock))
                .copied()
                .collect();
            kept.push(access);
            kept
        });
    }

    /// Adds a load that may be older than those that are recorded.
    pub(crate) fn record_old_read(&mut self, range: Range<u64>, access: Access) {
        self.reads.update(range, |piece, readers| {
            let is_older = |r: &Access| access.stands_for(r) && r.moment_at(piece.end - 1).epoch <= access.epoch;
            readers.into_iter().flatten().filter(|r| !is_older(r)).copied().chain([access]).collect()
        });
    }

    /// Whether a store to `range` could be a benign repeat of a core's.
    pub(crate) fn may_echo(&self, range: Range<u64>) -> bool {
        self.writers(range).any(|(_, w)| w.via.is_core_store())
    }

    /// Judges and records a store. `unchanged` tells whether it left a piece's value as it was.
    pub(crate) fn write(
        &mut self,
        range: Range<u64>,
        access: Access,
        clock: &Clock,
        unchanged: impl Fn(&Range<u64>) -> bool,
    ) -> Option<Race> {
        let mut race = None;
        let Self { writes, reads, former_writes, former_reads } = self;
        writes.update(range, |piece, writers| {
            let repeats = access.via.is_core_store()
                && writers.is_some_and(|writers| writers.iter().all(|w| w.via.is_core_store()))
                && unchanged(&piece);
            let earlier = writers.map_or(&[][..], |w| w);
            let echo = repeats && earlier.iter().any(|w| w.actor != access.actor || !w.precedes(&piece, clock));
            let found = if echo {
                // It may come before the stores that it repeats, and then meets what they met.
                first_unordered(former_writes, &piece, clock, true)
                    .or_else(|| first_unordered(former_reads, &piece, clock, false))
            } else {
                let conflicts =
                    |w: &&Access| !(w.precedes(&piece, clock) || access.via.is_atomic() && w.via == access.via);
                let writer = earlier.iter().find(conflicts);
                let writer = writer.map(|w| Race { other: *w, other_writes: true, range: piece.clone() });
                writer.or_else(|| first_unordered(reads, &piece, clock, false))
            };
            race = race.take().or(found);

            if access.via.is_core_store() && !repeats {
                match writers {
                    Some(writers) => former_writes.insert(piece.clone(), writers.clone()),
                    None => former_writes.remove(piece.clone()),
                }
                former_reads.remove(piece.clone());
                reads.overlaps(piece.clone()).for_each(|(part, readers)| former_reads.insert(part, readers.clone()));
            }
            let mut kept: Accesses = smallvec![];
            if echo {
                // An actor's first store of the value serves its readers, and its last on each pipe must precede a new
                // value.
                let first_own = earlier.iter().position(|w| w.actor == access.actor);
                let stays = |(index, w): &(usize, &Access)| {
                    w.actor != access.actor || w.pipe() != access.pipe() || Some(*index) == first_own
                };
                kept.extend(earlier.iter().enumerate().filter(stays).map(|(_, w)| *w));
            } else if access.via.is_atomic() {
                // The next atomic need not follow this one, so it must meet the same loads and plain stores.
                let is_covered =
                    |w: &Access| w.via == access.via && (access.stands_for(w) || w.precedes(&piece, clock));
                kept.extend(earlier.iter().filter(|w| !is_covered(w)).copied());
            } else {
                reads.remove(piece);
            }
            kept.push(access);
            kept
        });
        race
    }
}

fn first_unordered(map: &RangeMap<Accesses>, range: &Range<u64>, clock: &Clock, other_writes: bool) -> Option<Race> {
    map.overlaps(range.clone()).find_map(|(part, accesses)| {
        let other = *accesses.iter().find(|other| !other.precedes(&part, clock))?;
        Some(Race { other, other_writes, range: part })
    })
}
