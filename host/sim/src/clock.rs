//! The orderings that every schedule has, as vector clocks.
//!
//! A clock has a row per rank, and clocks share their rows. A table also remembers the moment whose knowledge it
//! holds, so the common case, a core learning a signal that includes all it knew, swaps one pointer.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// A host function, core or server queue. The same slot serves in every launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ActorId {
    pub(crate) rank: u16,
    pub(crate) slot: u16,
}

impl ActorId {
    pub(crate) fn number(self) -> u64 {
        u64::from(self.rank) << 16 | u64::from(self.slot)
    }
}

/// An actor's steps between two releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Moment {
    pub(crate) actor: ActorId,
    pub(crate) epoch: u32,
}

type Row = Rc<Vec<u32>>;

#[derive(Clone, Debug)]
struct Table {
    /// Whoever knows this moment knows the whole table.
    origin: Option<Moment>,
    rows: Vec<Row>,
}

impl Table {
    fn knows(&self, moment: Moment) -> bool {
        self.rows[usize::from(moment.actor.rank)]
            .get(usize::from(moment.actor.slot))
            .is_some_and(|&e| e >= moment.epoch)
    }

    fn learn(&mut self, moment: Moment) {
        let row = Rc::make_mut(&mut self.rows[usize::from(moment.actor.rank)]);
        let slot = usize::from(moment.actor.slot);
        if row.len() <= slot {
            row.resize(slot + 1, 0);
        }
        row[slot] = row[slot].max(moment.epoch);
    }

    fn covers(&self, other: &Table) -> bool {
        self.rows.iter().zip(&other.rows).all(|(ours, theirs)| row_covers(ours, theirs))
    }

    fn merge(&mut self, other: &Table) {
        for (ours, theirs) in self.rows.iter_mut().zip(&other.rows) {
            if row_covers(ours, theirs) {
                continue;
            }
            if row_covers(theirs, ours) {
                *ours = theirs.clone();
                continue;
            }
            let ours = Rc::make_mut(ours);
            ours.resize(ours.len().max(theirs.len()), 0);
            ours.iter_mut().zip(theirs.iter()).for_each(|(a, &b)| *a = b.max(*a));
        }
    }
}

fn row_covers(a: &Row, b: &Row) -> bool {
    // A row's last entry is never zero. The fold has no early exit, so that it vectorises.
    Rc::ptr_eq(a, b) || a.len() >= b.len() && a.iter().zip(b.iter()).fold(true, |all, (a, b)| all & (a >= b))
}

/// What an actor knows at one moment: everything that precedes that moment in every schedule.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub(crate) now: Moment,
    table: Rc<Table>,
}

impl Clock {
    pub(crate) fn new(actor: ActorId, blank: &Meeting) -> Self {
        Self { now: Moment { actor, epoch: 1 }, table: blank.0.clone() }
    }

    pub(crate) fn knows(&self, moment: Moment) -> bool {
        if moment.actor == self.now.actor { moment.epoch <= self.now.epoch } else { self.table.knows(moment) }
    }

    /// Ends the present epoch and returns it, for others to acquire.
    pub(crate) fn release(&mut self) -> Clock {
        self.release_many(1)
    }

    /// Like `release`, for a store whose parts take one epoch each.
    pub(crate) fn release_many(&mut self, epochs: u32) -> Clock {
        let released = self.clone();
        self.now.epoch = self.now.epoch.saturating_add(epochs);
        released
    }

    /// Like `release`, but does once the work that each of many acquirers would repeat.
    pub(crate) fn broadcast(&mut self) -> Clock {
        self.absorb(self.now);
        self.release()
    }

    /// The same knowledge at a later part of one store.
    pub(crate) fn at(&self, epoch: u32) -> Clock {
        Clock { now: Moment { epoch, ..self.now }, table: self.table.clone() }
    }

    pub(crate) fn acquire(&mut self, other: &Clock) {
        if self.knows(other.now) {
            return;
        }
        if self.table.origin.is_some_and(|origin| other.knows(origin)) || other.table.covers(&self.table) {
            self.table = other.table.clone();
            self.absorb(other.now);
        } else {
            let table = Rc::make_mut(&mut self.table);
            table.merge(&other.table);
            table.learn(other.now);
            table.origin = Some(self.now);
        }
    }

    pub(crate) fn leave(&mut self, meeting: &Meeting) {
        if meeting.0.covers(&self.table) {
            self.table = meeting.0.clone();
        } else {
            let table = Rc::make_mut(&mut self.table);
            table.merge(&meeting.0);
            table.origin = Some(self.now);
        }
    }

    /// Adds the moment whose knowledge the table already holds.
    fn absorb(&mut self, moment: Moment) {
        if !self.table.knows(moment) {
            let table = Rc::make_mut(&mut self.table);
            table.learn(moment);
            table.origin = Some(moment);
        }
    }
}

/// The joint knowledge of all who have arrived at a barrier or rendezvous.
#[derive(Clone, Debug)]
pub(crate) struct Meeting(Rc<Table>);

impl Meeting {
    pub(crate) fn blank(ranks: u32) -> Self {
        Self(Rc::new(Table { origin: None, rows: vec![Row::default(); ranks as usize] }))
    }

    pub(crate) fn arrive(&mut self, clock: &Clock) {
        let table = Rc::make_mut(&mut self.0);
        if !clock.table.origin.is_some_and(|origin| table.knows(origin)) {
            table.merge(&clock.table);
        }
        table.learn(clock.now);
    }

    pub(crate) fn knows(&self, moment: Moment) -> bool {
        self.0.knows(moment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACTORS: usize = 9;

    fn id(actor: usize) -> ActorId {
        ActorId { rank: (actor / 3) as u16, slot: (actor % 3) as u16 }
    }

    fn join(ours: &mut [u32; ACTORS], theirs: &[u32; ACTORS]) {
        ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = b.max(*a));
    }

    #[test]
    fn shared_rows_agree_with_plain_vector_clocks() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let blank = Meeting::blank(3);
            let mut fast: Vec<_> = (0..ACTORS).map(|a| Clock::new(id(a), &blank)).collect();
            let mut plain: Vec<[u32; ACTORS]> = (0..ACTORS).map(|a| std::array::from_fn(|b| (a == b).into())).collect();
            let mut released: Vec<(Clock, [u32; ACTORS])> = Vec::new();
            for _ in 0..200 {
                let a = rng.usize(..ACTORS);
                if released.is_empty() || rng.bool() {
                    released.push((if rng.bool() { fast[a].release() } else { fast[a].broadcast() }, plain[a]));
                    plain[a][a] += 1;
                } else if rng.bool() {
                    let (clock, vector) = &released[rng.usize(..released.len())];
                    fast[a].acquire(clock);
                    join(&mut plain[a], vector);
                } else {
                    let mut meeting = blank.clone();
                    for _ in 0..3 {
                        let (clock, vector) = &released[rng.usize(..released.len())];
                        meeting.arrive(clock);
                        join(&mut plain[a], vector);
                    }
                    fast[a].leave(&meeting);
                }
                for (b, &epoch) in plain[a].iter().enumerate() {
                    assert!(epoch == 0 || fast[a].knows(Moment { actor: id(b), epoch }), "seed {seed}");
                    assert!(!fast[a].knows(Moment { actor: id(b), epoch: epoch + 1 }), "seed {seed}");
                }
            }
        }
    }
}
