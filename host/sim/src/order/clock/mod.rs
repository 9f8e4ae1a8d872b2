//! The orderings that every schedule has, as vector clocks.
//!
//! A clock has a row per rank, and clocks share their rows. A table also remembers the moment whose knowledge it
//! holds, so the common case, a core learning a signal that includes all it knew, swaps one pointer.
//!
//! A core's copies finish in no order. Events and barriers wait for all of a pipe's earlier ones, which one count
//! describes. A poll sees single blocks land, and a row lists those until its counts overtake them.

mod flight;
mod row;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use self::flight::Flight;
use self::row::Row;
use crate::order::Pipe;

/// A host function, core or server queue. The same slot serves in every launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ActorId {
    pub(crate) rank: u16,
    pub(crate) slot: u16,
}

/// An actor itself, and the pipes that copy to and from device memory.
const LANES: usize = 1 + Pipe::COPYING.len();
const LANE_SHIFT: u32 = 30;
const LAST_EPOCH: u32 = (1 << LANE_SHIFT) - 1;

/// An actor's steps between two releases, or one tick of a core's copies. The top bits of the epoch name the pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(crate) actor: ActorId,
    pub(crate) epoch: u32,
}

impl Moment {
    fn lane_of(epoch: u32) -> usize {
        (epoch >> LANE_SHIFT) as usize
    }

    fn epoch_on(lane: usize, count: u32) -> u32 {
        (lane as u32) << LANE_SHIFT | count
    }

    pub(crate) fn pipe(self) -> Pipe {
        Self::lane_of(self.epoch).checked_sub(1).map_or(Pipe::S, |index| Pipe::COPYING[index])
    }
}

#[derive(Clone, Debug)]
struct Table {
    /// Whoever knows this moment knows the whole table.
    origin: Option<Moment>,
    rows: Vec<Rc<Row>>,
}

impl Table {
    #[inline]
    fn knows(&self, Moment { actor, epoch }: Moment) -> bool {
        self.rows[usize::from(actor.rank)].knows(actor.slot, epoch)
    }

    /// Learns what a clock knows of its own actor.
    fn learn(&mut self, now: Moment, own: &[u32; LANES]) {
        let (row, slot) = (Rc::make_mut(&mut self.rows[usize::from(now.actor.rank)]), now.actor.slot);
        own[1..].iter().filter(|&&epoch| epoch != 0).for_each(|&epoch| row.learn_all_until(slot, epoch));
        [own[0], now.epoch].into_iter().filter(|&epoch| epoch != 0).for_each(|epoch| row.learn(slot, epoch));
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
            } else {
                Rc::make_mut(ours).merge(theirs);
            }
        }
    }

    /// `origin` is that of the result, if it is a new table.
    fn join(ours: &mut Rc<Table>, theirs: &Rc<Table>, origin: Option<Moment>) {
        if theirs.covers(ours) {
            *ours = theirs.clone();
        } else {
            let table = Rc::make_mut(ours);
            table.merge(theirs);
            table.origin = origin;
        }
    }
}

fn row_covers(a: &Rc<Row>, b: &Rc<Row>) -> bool {
    Rc::ptr_eq(a, b) || a.covers(b)
}

/// What an actor knows at one moment: everything that precedes that moment in every schedule.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub(crate) now: Moment,
    /// By lane, the actor's own latest epoch that is known with all before it, or 0. The first is for a copy's clock.
    own: [u32; LANES],
    table: Rc<Table>,
    flight: Option<Rc<Flight>>,
}

impl Clock {
    pub(crate) fn new(actor: ActorId, blank: &Meeting) -> Self {
        Self { now: Moment { actor, epoch: 1 }, own: [0; LANES], table: blank.0.clone(), flight: None }
    }

    #[inline]
    pub(crate) fn knows(&self, moment: Moment) -> bool {
        if moment.actor != self.now.actor {
            return self.table.knows(moment);
        }
        match Moment::lane_of(moment.epoch) {
            0 if self.own[0] == 0 => moment.epoch <= self.now.epoch,
            lane => moment.epoch <= self.own[lane] || moment == self.now || self.table.knows(moment),
        }
    }

    /// Whether it knows this moment and all earlier ones of the same pipe.
    #[inline]
    pub(crate) fn knows_all_until(&self, moment: Moment) -> bool {
        let Moment { actor, epoch } = moment;
        match Moment::lane_of(epoch) {
            0 => self.knows(moment),
            lane if actor == self.now.actor && epoch <= self.own[lane] => true,
            _ => self.table.rows[usize::from(actor.rank)].knows_all_until(actor.slot, epoch),
        }
    }

    /// The present knowledge, to be compared with later.
    pub(crate) fn frozen(&self) -> Clock {
        Clock { now: self.now, own: self.own, table: self.table.clone(), flight: None }
    }

    fn advance(&mut self, epochs: u32) {
        self.now.epoch = self.now.epoch.saturating_add(epochs).min(LAST_EPOCH);
    }

    /// Ends the present epoch and returns it, for others to acquire.
    pub(crate) fn release(&mut self) -> Clock {
        self.release_many(1)
    }

    /// Like `release`, for a store whose parts take one epoch each.
    fn release_many(&mut self, epochs: u32) -> Clock {
        let released = self.frozen();
        self.advance(epochs);
        released
    }

    /// Like `release`, but does once the work that each of many acquirers would repeat.
    pub(crate) fn broadcast(&mut self) -> Clock {
        self.absorb(self.now, self.own);
        self.release()
    }

    /// The same knowledge at another part of one store.
    pub(crate) fn at(&self, epoch: u32) -> Clock {
        Clock { now: Moment { epoch, ..self.now }, ..self.frozen() }
    }

    pub(crate) fn acquire(&mut self, other: &Clock) {
        if self.knows(other.now) {
            return;
        }
        if self.table.origin.is_some_and(|origin| other.knows(origin)) || other.table.covers(&self.table) {
            self.table = other.table.clone();
            self.absorb(other.now, other.own);
        } else {
            let origin = self.origin();
            let table = Rc::make_mut(&mut self.table);
            table.merge(&other.table);
            table.learn(other.now, &other.own);
            table.origin = origin;
        }
    }

    pub(crate) fn leave(&mut self, meeting: &Meeting) {
        let origin = self.origin();
        Table::join(&mut self.table, &meeting.0, origin);
    }

    /// Adds the moment whose knowledge of others the table already holds.
    fn absorb(&mut self, moment: Moment, own: [u32; LANES]) {
        if !self.table.knows(moment) {
            let table = Rc::make_mut(&mut self.table);
            table.learn(moment, &own);
            table.origin = Some(moment);
        }
    }
}

/// The joint knowledge of all who have arrived at a barrier or rendezvous.
#[derive(Clone, Debug)]
pub(crate) struct Meeting(Rc<Table>);

impl Meeting {
    pub(crate) fn blank(ranks: u32) -> Self {
        Self(Rc::new(Table { origin: None, rows: vec![Rc::default(); ranks as usize] }))
    }

    pub(crate) fn arrive(&mut self, clock: &Clock) {
        let table = Rc::make_mut(&mut self.0);
        if !clock.table.origin.is_some_and(|origin| table.knows(origin)) {
            table.merge(&clock.table);
        }
        table.learn(clock.now, &clock.own);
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
