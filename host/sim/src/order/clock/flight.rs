//! The part of a core's clock that its pipes have to themselves.
//!
//! A core has one clock, that of its scalar unit. A copy borrows it between [`Clock::begin`] and [`Clock::end`], and
//! sees it widened by what its pipe has waited for. What the copy learns meanwhile, and what a cross-core wait teaches
//! a single pipe, is kept apart until an [`Issue`] or a [`Lag`] says that it has been waited for.

use std::rc::Rc;

use super::{Clock, LANES, Meeting, Moment, Table};
use crate::order::{COUNTERS, Excuse, Issue, Lag, Pipe, STORING, Ticks};

#[derive(Clone, Debug, Default)]
pub(super) struct Flight {
    /// The present value of each counter of a [`Lag`].
    issued: [u32; COUNTERS],
    /// How many signals its pipes have given.
    signals: u32,
    /// In order of time. Each includes the earlier ones of its counter.
    lessons: Vec<Lesson>,
    current: Option<Current>,
}

/// What comes to be known by waiting until a counter has this value.
#[derive(Clone, Debug)]
struct Lesson {
    counter: usize,
    count: u32,
    table: Rc<Table>,
}

/// The instruction that has borrowed the clock.
#[derive(Clone, Debug)]
struct Current {
    pipe: Pipe,
    ticks: Ticks,
    /// The scalar unit's knowledge.
    own: [u32; LANES],
    table: Rc<Table>,
    origin: Option<Moment>,
    /// The table that the instruction began with.
    entry: Rc<Table>,
    has_released: bool,
}

impl Flight {
    fn teach(&mut self, counter: usize, mut table: Rc<Table>, rank: u16) {
        if let Some(earlier) = self.lessons.iter().rfind(|lesson| lesson.counter == counter) {
            Table::join(&mut table, &earlier.table, rank);
        }
        self.lessons.push(Lesson { counter, count: self.issued[counter], table });
    }
}

impl Clock {
    fn flight(&mut self) -> &mut Flight {
        Rc::make_mut(self.flight.get_or_insert_default())
    }

    fn current(&self) -> Option<&Current> {
        self.flight.as_ref()?.current.as_ref()
    }

    /// The pipe whose instruction has borrowed the clock.
    pub(crate) fn pipe(&self) -> Option<Pipe> {
        self.current().map(|current| current.pipe)
    }

    /// The moment whose knowledge the table is, once it has gained something.
    pub(super) fn present(&self) -> Option<Moment> {
        self.current().is_none().then_some(self.now)
    }

    fn widen(&mut self, lag: &Lag) {
        let (origin, rank) = (self.present(), self.now.actor.rank);
        let Some(flight) = &self.flight else { return };
        let reached = |counter: usize| flight.issued[counter].saturating_sub(lag.0[counter]);
        for lane in (1..LANES).filter(|lane| reached(lane - 1) > 0) {
            self.own[lane] = self.own[lane].max(Moment::epoch_on(lane, reached(lane - 1)));
        }
        let mut taken = [false; COUNTERS];
        for lesson in flight.lessons.iter().rev().filter(|lesson| lesson.count <= reached(lesson.counter)) {
            if !std::mem::replace(&mut taken[lesson.counter], true) && Table::join(&mut self.table, &lesson.table, rank)
            {
                self.origin = origin;
            }
        }
    }

    /// The scalar unit has waited for all but `lag`.
    pub(crate) fn catch_up(&mut self, lag: &Lag) {
        if self.flight.is_some() {
            self.widen(lag);
            let Flight { issued, lessons, .. } = self.flight();
            lessons.retain(|lesson| lesson.count > issued[lesson.counter].saturating_sub(lag.0[lesson.counter]));
        }
    }

    /// What is known after a wait for all but `lag`.
    pub(crate) fn after(&self, lag: &Lag) -> Clock {
        let mut clock = self.clone();
        clock.widen(lag);
        clock.frozen()
    }

    /// Lends the clock to an instruction.
    pub(crate) fn begin(&mut self, issue: &Issue, ticks: Ticks) {
        self.end(false);
        let (own, table, origin) = (self.own, self.table.clone(), self.origin);
        let (pipe, entry) = (issue.pipe, table.clone());
        self.flight().current = Some(Current { pipe, ticks, own, table, origin, entry, has_released: false });
        self.widen(&issue.lag);
        let entry = self.table.clone();
        self.flight().current.iter_mut().for_each(|current| current.entry = entry.clone());
    }

    /// Gives the clock back to the scalar unit. A copy that is not `done` will begin again.
    pub(crate) fn end(&mut self, done: bool) {
        let Some(current) = self.current().is_some().then(|| self.flight().current.take()).flatten() else { return };
        let table = std::mem::replace(&mut self.table, current.table);
        (self.own, self.origin) = (current.own, current.origin);
        self.advance(current.has_released.into());
        if let Some(counter) = current.pipe.copy_counter().filter(|_| done) {
            let (rank, flight) = (self.now.actor.rank, self.flight());
            flight.issued[counter] += current.ticks.count();
            if !Rc::ptr_eq(&table, &current.entry) {
                flight.teach(counter, table, rank);
            }
        }
    }

    /// The first tick of the copy that has borrowed the clock.
    fn first_tick(&self) -> Option<(u32, Ticks)> {
        let (flight, current) = (self.flight.as_ref()?, self.current()?);
        let counter = current.pipe.copy_counter()?;
        Some((Moment::epoch_on(counter + 1, flight.issued[counter] + 1), current.ticks))
    }

    /// When an access that is made now has finished.
    pub(crate) fn access(&self) -> Moment {
        self.first_tick().map_or(self.now, |(first, ticks)| Moment { epoch: first + ticks.count() - 1, ..self.now })
    }

    /// When the block at `address` lands, for a store that starts there.
    pub(crate) fn landing(&self, address: u64) -> Moment {
        self.first_tick().map_or(self.now, |(first, ticks)| Moment { epoch: first + ticks.of(address), ..self.now })
    }

    /// Releases the blocks of a store, which [`Clock::at`] then tells apart. Those of a copy land in no order, and
    /// any others in ascending order.
    pub(crate) fn release_store(&mut self, address: u64, blocks: u32) -> Clock {
        if self.first_tick().is_none() {
            return self.release_many(blocks);
        }
        self.flight().current.iter_mut().for_each(|current| current.has_released = true);
        let mut released = Clock { now: self.landing(address), ..self.frozen() };
        released.own[0] = self.now.epoch;
        released
    }

    /// Like [`Clock::release`], for a signal that a pipe gives. Only a [`Meeting`] may take it in.
    pub(crate) fn release_after(&mut self, issue: Option<&Issue>) -> Clock {
        issue.into_iter().for_each(|issue| self.begin(issue, Ticks::ONE));
        let mut released = self.release();
        self.end(false);
        if let Some(issue) = issue {
            self.flight().signals += 1;
            if issue.is_traced {
                let fired = Moment { actor: self.now.actor.signals_of(issue.pipe), epoch: self.flight().signals };
                Rc::make_mut(&mut released.table).learn(fired, &[0; LANES]);
                released.origin = None;
            }
        }
        released
    }

    /// Whether it follows the copies that an earlier signal of its core did, and if need be what that knew of others.
    pub(crate) fn follows_pipes_of(&self, earlier: &Clock, has_lessons: bool) -> bool {
        let follows = |&epoch: &u32| epoch == 0 || self.knows_all_until(Moment { epoch, ..self.now });
        earlier.own[1..].iter().all(follows) && (!has_lessons || self.table.covers(&earlier.table))
    }

    pub(crate) fn shares_table(&self, other: &Clock) -> bool {
        Rc::ptr_eq(&self.table, &other.table)
    }

    /// A signal that tells of these too.
    pub(crate) fn with(self, others: &[Clock]) -> Clock {
        if others.is_empty() {
            return self;
        }
        Clock { table: Meeting::of(others.iter().chain([&self])).0, origin: None, ..self }
    }

    /// Whether `known` has heard what an excuse of this core needs. With `in_part`, one of a copy's own ticks is enough.
    pub(crate) fn is_excused(&self, excuse: &Excuse, known: &Clock, in_part: bool) -> bool {
        let (Some(flight), actor) = (&self.flight, self.now.actor) else { return false };
        let has_landed = |pipe: Pipe, back: u32| {
            let tick = |counter: usize| Some((counter + 1, flight.issued[counter].checked_sub(back)? + 1));
            let tick = pipe.copy_counter().and_then(tick);
            tick.is_some_and(|(lane, tick)| known.knows(Moment { actor, epoch: Moment::epoch_on(lane, tick) }))
        };
        let has_fired = |(pipe, back): (Pipe, u32)| {
            let before = flight.signals.checked_sub(back).filter(|_| back > 0);
            before.is_some_and(|before| known.knows(Moment { actor: actor.signals_of(pipe), epoch: before + 1 }))
        };
        let has_left = |(pipe, [first, last]): (Pipe, [u32; 2])| {
            let mut each = (last..=first).map(|back| has_landed(pipe, back));
            if in_part { each.any(|it| it) } else { each.all(|it| it) }
        };
        STORING.into_iter().zip(excuse.ticks).any(|(pipe, ticks)| (1..=ticks).any(|back| has_landed(pipe, back)))
            || Pipe::ALL.into_iter().zip(excuse.signals).any(has_fired)
            || excuse.own.is_some_and(has_left)
    }

    /// Like [`Clock::leave`], for a wait that may hold only one pipe.
    pub(crate) fn leave_on(&mut self, pipe: Pipe, meeting: &Meeting) {
        let Some(counter) = pipe.hold_counter() else { return self.leave(meeting) };
        let (rank, flight) = (self.now.actor.rank, self.flight());
        flight.issued[counter] += 1;
        flight.teach(counter, meeting.0.clone(), rank);
    }
}
