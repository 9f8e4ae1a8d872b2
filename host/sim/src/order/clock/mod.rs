//! The orderings that every schedule has, as vector clocks.
//!
//! Clocks share their tables, and tables their rows, of which there is one for each rank. A clock also remembers the
//! moment whose knowledge its table holds, so the common case, a core learning a signal that includes all it knew,
//! swaps one pointer.
//!
//! A core's copies finish in no order. Events and barriers wait for all of a pipe's earlier ones, which one count
//! describes. A poll sees single blocks land, and a row lists those until its counts overtake them.

mod flight;
mod row;
mod table;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use self::flight::Flight;
use self::table::Table;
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

/// What an actor knows at one moment: everything that precedes that moment in every schedule.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub(crate) now: Moment,
    /// By lane, the actor's own latest epoch that is known with all before it, or 0. The first is for a copy's clock.
    own: [u32; LANES],
    table: Rc<Table>,
    /// Whoever knows this moment knows the whole table.
    origin: Option<Moment>,
    flight: Option<Rc<Flight>>,
}

impl Clock {
    pub(crate) fn new(actor: ActorId) -> Self {
        Self { now: Moment { actor, epoch: 1 }, own: [0; LANES], table: Rc::default(), origin: None, flight: None }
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
            _ => self.table.knows_all_until(moment),
        }
    }

    /// The present knowledge, to be compared with later.
    pub(crate) fn frozen(&self) -> Clock {
        Clock { table: self.table.clone(), flight: None, ..*self }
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
        self.acquire_all([other]);
    }

    pub(crate) fn acquire_all<'a>(&mut self, others: impl IntoIterator<Item = &'a Clock>) {
        for other in others {
            if self.knows(other.now) {
                continue;
            }
            if self.origin.is_some_and(|origin| other.knows(origin)) || other.table.covers(&self.table) {
                self.table = other.table.clone();
                self.absorb(other.now, other.own);
            } else {
                self.origin = self.present();
                let table = Rc::make_mut(&mut self.table);
                table.add(&other.table);
                table.learn(other.now, &other.own);
            }
        }
        Table::tidy(&mut self.table, self.now.actor.rank);
    }

    /// Like `acquire`, for a frozen clock. Its moment has passed, so that no longer vouches for the table.
    pub(crate) fn add(&mut self, other: &Clock) {
        if !self.knows(other.now) {
            self.acquire(other);
            self.origin = None;
        }
    }

    pub(crate) fn leave(&mut self, meeting: &Meeting) {
        if self.origin.is_some_and(|origin| meeting.knows(origin)) {
            self.table = meeting.0.clone();
        } else {
            Table::join(&mut self.table, &meeting.0, self.now.actor.rank);
        }
        self.origin = self.present();
    }

    /// For a host function that has left the meetings of all its launches. It makes later merges cheap.
    pub(crate) fn settle(&mut self) {
        (self.table, self.origin) = (Rc::new(self.table.settled(self.now)), Some(self.now));
    }

    /// Adds the moment whose knowledge of others the table already holds.
    fn absorb(&mut self, moment: Moment, own: [u32; LANES]) {
        if !self.table.knows(moment) {
            Rc::make_mut(&mut self.table).learn(moment, &own);
        }
        self.origin = Some(moment);
    }
}

/// The joint knowledge of all who have arrived at a barrier or rendezvous.
#[derive(Clone, Debug)]
pub(crate) struct Meeting(Rc<Table>);

impl Meeting {
    pub(crate) fn of<'a>(arrivals: impl IntoIterator<Item = &'a Clock, IntoIter: Clone>) -> Self {
        Self(Rc::new(Table::of_all(arrivals.into_iter().map(|clock| (&*clock.table, clock.now, &clock.own)))))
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
            let mut fast: Vec<_> = (0..ACTORS).map(|a| Clock::new(id(a))).collect();
            let mut plain: Vec<[u32; ACTORS]> = (0..ACTORS).map(|a| std::array::from_fn(|b| (a == b).into())).collect();
            let mut released: Vec<(Clock, [u32; ACTORS])> = Vec::new();
            for _ in 0..200 {
                let a = rng.usize(..ACTORS);
                if released.is_empty() || rng.bool() {
                    released.push((if rng.bool() { fast[a].release() } else { fast[a].broadcast() }, plain[a]));
                    plain[a][a] += 1;
                } else if rng.bool() {
                    let seen = Vec::from_iter((0..rng.u8(1..4)).map(|_| &released[rng.usize(..released.len())]));
                    fast[a].acquire_all(seen.iter().map(|(clock, _)| clock));
                    seen.iter().for_each(|(_, vector)| join(&mut plain[a], vector));
                } else {
                    let arrivals = [0; 3].map(|_| &released[rng.usize(..released.len())]);
                    arrivals.iter().for_each(|(_, vector)| join(&mut plain[a], vector));
                    fast[a].leave(&Meeting::of(arrivals.map(|(clock, _)| clock)));
                }
                for (b, &epoch) in plain[a].iter().enumerate() {
                    assert!(epoch == 0 || fast[a].knows(Moment { actor: id(b), epoch }), "seed {seed}");
                    assert!(!fast[a].knows(Moment { actor: id(b), epoch: epoch + 1 }), "seed {seed}");
                }
            }
        }
    }
}
