//! Cross-core flags: counters of 0 to 15 that a group of setters raises and one core takes from.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use hccl_sched_core::sync::{BARRIER_FLAGS, FLAG_LIMIT, FlagRoute, Grid};
use hccl_sched_core::{CoreId, CoreSet, Platform};

use super::{CLIENTS_QUIT, Overtaking, SERVER_OPEN};
use crate::order::{ActorId, Clock, Meeting, Moment, Stream, Who};
use crate::sites::SiteId;

/// A route's sets that still wait for those of the other setters.
struct Partial {
    route: FlagRoute,
    sets: BTreeMap<CoreId, VecDeque<(Clock, SiteId)>>,
}

/// One increment of the receivers' counters.
pub(crate) struct Increment {
    route: FlagRoute,
    pub(crate) meeting: Meeting,
    pub(crate) sets: Vec<Moment>,
    setter: ActorId,
    site: SiteId,
}

#[derive(Default)]
struct Counter {
    increments: VecDeque<Rc<Increment>>,
    latest: Option<Rc<Increment>>,
    /// The takes that no increment has had to follow yet.
    takes: VecDeque<Moment>,
    raised: u64,
    /// Whether the core waits for it now.
    awaited: bool,
}

/// Those of one launch on one rank.
#[derive(Default)]
pub(crate) struct Flags {
    partial: Vec<Partial>,
    pub(crate) overtaking: Overtaking,
    counters: BTreeMap<(CoreId, u8), Counter>,
    /// The first use of an id that `SyncAll` needs.
    reserved: Option<(ActorId, SiteId, u8)>,
}

/// What follows from a set.
pub(crate) enum FlagEffect {
    Wake(ActorId),
    Fault(FlagFault),
}

/// A set that breaks a rule.
pub(crate) struct FlagFault {
    pub(crate) setter: ActorId,
    pub(crate) site: SiteId,
    pub(crate) flag: u8,
    pub(crate) misuse: Misuse,
}

pub(crate) enum Misuse {
    /// The receiver's counter can pass its limit.
    Overflow { receiver: ActorId },
    /// The `earlier` set has another mode, and need not come first.
    TwoModes { receiver: ActorId, earlier: (ActorId, SiteId) },
    /// The launch ends before the receiver takes it.
    Untaken { receiver: CoreId },
    /// The launch ends before these other setters follow `core`.
    Incomplete { core: CoreId, absent: CoreSet },
    /// `SyncAll`, which is called there, needs the id.
    Reserved { barrier: (ActorId, SiteId) },
    /// The Matmul objects that are registered there need the id.
    Matmul { platform: Platform, client: CoreId, registered: SiteId },
}

/// A core that waits for a flag in vain. Nobody is `absent` if no set is under way.
pub(crate) struct StuckWait {
    pub(crate) core: CoreId,
    pub(crate) flag: u8,
    pub(crate) absent: CoreSet,
}

impl Flags {
    /// Adds the set of `core`, which has released this clock.
    pub(crate) fn set(&mut self, core: CoreId, route: FlagRoute, set: Clock, site: SiteId) -> Vec<FlagEffect> {
        let (setter, mut effects) = (set.now.actor, Vec::new());
        if BARRIER_FLAGS.contains(&route.counter) {
            self.reserved.get_or_insert((setter, site, route.counter));
        }
        let index = self.partial.iter().position(|partial| partial.route == route).unwrap_or_else(|| {
            self.partial.push(Partial { route, sets: BTreeMap::new() });
            self.partial.len() - 1
        });
        let partial = &mut self.partial[index];
        partial.sets.entry(core).or_default().push_back((set, site));
        if partial.sets.len() < route.setters.len() {
            return effects;
        }
        let sets: Vec<_> = partial.sets.values_mut().filter_map(|sets| Some(sets.pop_front()?.0)).collect();
        partial.sets.retain(|_, sets| !sets.is_empty());
        let meeting = Meeting::of(&sets);
        let increment =
            Rc::new(Increment { route, meeting, sets: sets.iter().map(|set| set.now).collect(), setter, site });
        route.receivers.iter().for_each(|receiver| self.raise(receiver, &increment, &mut effects));
        effects
    }

    fn raise(&mut self, receiver: CoreId, increment: &Rc<Increment>, effects: &mut Vec<FlagEffect>) {
        let Increment { route, ref meeting, setter, site, .. } = **increment;
        let counter = self.counters.entry((receiver, route.counter)).or_default();
        counter.raised += 1;
        // The 16th increment must follow the first take, whatever the timing, and so on.
        let overflows = counter.raised > u64::from(FLAG_LIMIT)
            && !counter.takes.pop_front().is_some_and(|take| meeting.knows(take));
        let mixed = counter
            .latest
            .replace(increment.clone())
            .filter(|earlier| earlier.route != route && !earlier.sets.iter().all(|&set| meeting.knows(set)));
        counter.increments.push_back(increment.clone());
        let receiver = Who::Core(receiver).on(setter.stream());
        let fault = |misuse| FlagEffect::Fault(FlagFault { setter, site, flag: route.counter, misuse });
        effects.extend(overflows.then(|| fault(Misuse::Overflow { receiver })));
        effects.extend(mixed.map(|it| fault(Misuse::TwoModes { receiver, earlier: (it.setter, it.site) })));
        effects.extend(std::mem::take(&mut counter.awaited).then_some(FlagEffect::Wake(receiver)));
    }

    /// The increment that the core is to acquire. Without one, the next set wakes it.
    pub(crate) fn take(&mut self, core: CoreId, flag: u8, now: Moment) -> Option<Rc<Increment>> {
        let counter = self.counters.entry((core, flag)).or_default();
        let increment = counter.increments.pop_front();
        match increment {
            Some(_) => counter.takes.push_back(now),
            None => counter.awaited = true,
        }
        increment
    }

    /// Judges what the cores of a launch have left in their flags. `barrier` is its first `SyncAll`.
    pub(crate) fn close(&self, stream: Stream, barrier: Option<(ActorId, SiteId)>) -> Vec<FlagFault> {
        let mut counters = self.counters.iter().filter(|((_, flag), _)| *flag != CLIENTS_QUIT);
        let untaken = counters.find_map(|(&(receiver, flag), counter)| {
            let Increment { setter, site, .. } = **counter.increments.front().filter(|_| flag != SERVER_OPEN)?;
            Some(FlagFault { setter, site, flag, misuse: Misuse::Untaken { receiver } })
        });
        let incomplete = self.partial.iter().find_map(|partial| {
            let flag = partial.route.counter;
            let (&core, sets) = partial.sets.first_key_value().filter(|_| flag != CLIENTS_QUIT)?;
            let misuse = Misuse::Incomplete { core, absent: partial.absent() };
            Some(FlagFault { setter: Who::Core(core).on(stream), site: sets.front()?.1, flag, misuse })
        });
        let reserved = self.reserved.zip(barrier).map(|((setter, site, flag), barrier)| FlagFault {
            setter,
            site,
            flag,
            misuse: Misuse::Reserved { barrier },
        });
        untaken.or(incomplete).into_iter().chain(reserved).collect()
    }

    /// The waits for flags whose setters have returned or wait for something similar.
    pub(crate) fn stuck(&self, grid: Grid, gone: impl Fn(&CoreId) -> bool) -> Vec<StuckWait> {
        let mut stuck = Vec::new();
        for &(core, flag) in self.counters.iter().filter(|(_, counter)| counter.awaited).map(|(key, _)| key) {
            let feeds =
                |it: &&Partial| it.route.counter == flag && it.route.receivers.contains(core) && !it.sets.is_empty();
            let absent = match self.partial.iter().find(feeds) {
                Some(partial) if partial.absent().iter().any(|core| gone(&core)) => {
                    partial.absent().iter().filter(&gone).collect()
                }
                None if grid.cores().iter().all(|core| gone(&core)) => CoreSet::EMPTY,
                _ => continue,
            };
            stuck.push(StuckWait { core, flag, absent });
        }
        stuck
    }
}

impl Partial {
    fn absent(&self) -> CoreSet {
        self.route.setters.without(self.sets.keys().copied().collect())
    }
}
