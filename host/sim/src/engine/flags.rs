//! Cross-core flags: counters of 0 to 15 that a group of setters raises and one core takes from.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use hccl_sched_core::sync::{self, BARRIER_FLAGS, FLAG_LIMIT, FlagRoute};
use hccl_sched_core::{CoreId, CoreSet, Rule};

use super::actor::{Stream, Wait};
use super::findings::Detail;
use super::service::{CLIENTS_QUIT, SERVER_OPEN, Service};
use super::{Execution, Served, Stop, Who};
use crate::StepKind;
use crate::clock::{ActorId, Clock, Meeting, Moment};
use crate::pipes::{Issue, Pipe};
use crate::report::list_cores;
use crate::sites::SiteId;

/// A route's sets that still wait for those of the other setters.
struct Line {
    route: FlagRoute,
    sets: BTreeMap<CoreId, VecDeque<(Clock, SiteId)>>,
}

/// One increment of the receivers' counters.
struct Gain {
    route: FlagRoute,
    meeting: Meeting,
    sets: Vec<Moment>,
    setter: ActorId,
    site: SiteId,
}

#[derive(Default)]
struct Counter {
    gains: VecDeque<Rc<Gain>>,
    latest: Option<Rc<Gain>>,
    /// The takes that no gain has had to follow yet.
    takes: VecDeque<Moment>,
    gained: u64,
    /// Whether the core waits for it now.
    awaited: bool,
}

#[derive(Default)]
pub(super) struct Flags {
    lines: Vec<Line>,
    counters: BTreeMap<(CoreId, u8), Counter>,
    /// The first use of an id that `SyncAll` needs.
    reserved: Option<(ActorId, SiteId, u8)>,
    pub(super) service: Service,
}

impl Execution<'_> {
    pub(super) fn set_flag(&mut self, id: ActorId, core: CoreId, mode: u8, flag: u16, after: Option<Issue>) -> Served {
        let route = sync::flag_route(self.launch_of(id).grid, core, mode, flag)
            .map_err(|violation| self.halt(id, violation))?;
        self.record(id, StepKind::Flag, || format!("CrossCoreSetFlag<{mode}>({flag})"));
        self.note_flag_use(id, route, mode);
        self.raise(id, core, route, after)
    }

    pub(super) fn raise(&mut self, id: ActorId, core: CoreId, route: FlagRoute, after: Option<Issue>) -> Served {
        let (set, site) = (self.actors[id].clock.release_after(after.as_ref()), self.actors[id].site);
        self.record_release(set.now, 1);
        let mut meeting = self.actors.blank.clone();
        let flags = &mut self.launch_of(id).flags;
        if BARRIER_FLAGS.contains(&route.counter) {
            flags.reserved.get_or_insert((id, site, route.counter));
        }
        let index = flags.lines.iter().position(|line| line.route == route).unwrap_or_else(|| {
            flags.lines.push(Line { route, sets: BTreeMap::new() });
            flags.lines.len() - 1
        });
        let line = &mut flags.lines[index];
        line.sets.entry(core).or_default().push_back((set, site));
        if line.sets.len() < route.setters.len() {
            return Ok(0);
        }
        let sets: Vec<_> = line.sets.values_mut().filter_map(|sets| Some(sets.pop_front()?.0)).collect();
        line.sets.retain(|_, sets| !sets.is_empty());
        sets.iter().for_each(|set| meeting.arrive(set));
        let gain = Rc::new(Gain { route, meeting, sets: sets.iter().map(|set| set.now).collect(), setter: id, site });
        route.receivers.iter().for_each(|receiver| self.gain(id, receiver, &gain));
        Ok(0)
    }

    fn gain(&mut self, id: ActorId, receiver: CoreId, gain: &Rc<Gain>) {
        let flag = gain.route.counter;
        let counter = self.launch_of(id).flags.counters.entry((receiver, flag)).or_default();
        counter.gained += 1;
        // The 16th increment must follow the first take, whatever the timing, and so on.
        let overflows = counter.gained > u64::from(FLAG_LIMIT)
            && !counter.takes.pop_front().is_some_and(|take| gain.meeting.knows(take));
        let mixed = counter
            .latest
            .replace(gain.clone())
            .filter(|earlier| earlier.route != gain.route && !earlier.sets.iter().all(|&set| gain.meeting.knows(set)));
        counter.gains.push_back(gain.clone());
        let (awaited, target) = (std::mem::take(&mut counter.awaited), Who::Core(receiver).on(id.stream()));
        if overflows {
            self.error(Rule::FlagMisuse, id, gain.site, |_| {
                Detail::new(format!("the counter of cross-core flag {flag} on {target} can pass {FLAG_LIMIT}"))
                    .here(format!("{id} can set it {} times before it is taken once", FLAG_LIMIT + 1))
            });
        }
        if let Some(earlier) = mixed {
            self.error(Rule::FlagMisuse, id, gain.site, |_| {
                Detail::new(format!("cross-core flag {flag} of {target} is in use in two modes at once"))
                    .here(format!("{id} sets it here"))
                    .label(earlier.site, format!("{} sets it here, in another mode", earlier.setter))
                    .by(earlier.setter)
            });
        }
        if awaited {
            self.wake(target);
        }
    }

    pub(super) fn wait_flag(&mut self, id: ActorId, core: CoreId, mode: u8, flag: u16, holds: Pipe) -> Served {
        let number = sync::flag_counter(self.launch_of(id).grid, core, mode, flag)
            .map_err(|violation| self.halt(id, violation))?;
        self.take_flag(id, core, number, holds)?;
        self.record(id, StepKind::Flag, || format!("CrossCoreWaitFlag({flag})"));
        Ok(0)
    }

    pub(super) fn take_flag(&mut self, id: ActorId, core: CoreId, number: u8, holds: Pipe) -> Served {
        let now = self.actors[id].clock.now;
        let counter = self.launch_of(id).flags.counters.entry((core, number)).or_default();
        let Some(gain) = counter.gains.pop_front() else {
            counter.awaited = true;
            return Err(Stop::Retry(Wait::Flag));
        };
        counter.takes.push_back(now);
        self.actors[id].clock.leave_on(holds, &gain.meeting);
        self.record_pending(id);
        gain.sets.iter().for_each(|&set| self.record_acquire(id, set));
        Ok(0)
    }

    /// Judges what the cores of a launch have left in their flags.
    pub(super) fn close_flags(&mut self, stream: Stream) {
        let launch = &self.stream(stream).launch;
        let (flags, barrier) = (&launch.flags, launch.barriers.used);
        let untaken = flags.counters.iter().filter(|((_, flag), _)| *flag != CLIENTS_QUIT).find_map(
            |(&(core, flag), counter)| {
                let gain = counter.gains.front().filter(|_| flag != SERVER_OPEN)?;
                Some((
                    gain.setter,
                    gain.site,
                    format!("cross-core flag {flag} is set for {core} more often than it waits for it"),
                ))
            },
        );
        let incomplete = flags.lines.iter().find_map(|line| {
            let (&core, sets) = line.sets.first_key_value().filter(|_| line.route.counter != CLIENTS_QUIT)?;
            let message = format!(
                "{core} sets cross-core flag {} more often than {}",
                line.route.counter,
                list_cores(line.absent().iter())
            );
            Some((Who::Core(core).on(stream), sets.front()?.1, message))
        });
        let reserved = flags.reserved;
        if let Some((id, site, message)) = untaken.or(incomplete) {
            self.error(Rule::FlagMisuse, id, site, |_| {
                Detail::new(message)
                    .here("this set is left over")
                    .note("the next kernel that uses the id passes its wait too early")
            });
        }
        if let Some(((id, site, flag), (caller, barrier))) = reserved.zip(barrier) {
            self.error(Rule::FlagMisuse, id, site, |_| {
                Detail::new(format!("cross-core flag {flag} is one of the ids 11 to 14, which SyncAll uses"))
                    .here("set here")
                    .label(barrier, "the kernel also calls SyncAll")
                    .by(caller)
            });
        }
    }

    /// Explains a wait for a flag whose setters have returned or wait for something similar. False if there is none.
    pub(super) fn diagnose_flags(&mut self, stream: Stream) -> bool {
        let launch = &self.stream(stream).launch;
        let flags = &launch.flags;
        let gone = |core: &CoreId| self.is_gone(Who::Core(*core).on(stream));
        let mut stuck = Vec::new();
        for &(core, flag) in flags.counters.iter().filter(|(_, counter)| counter.awaited).map(|(key, _)| key) {
            let feeds = |line: &&Line| {
                line.route.counter == flag && line.route.receivers.contains(core) && !line.sets.is_empty()
            };
            match flags.lines.iter().find(feeds) {
                Some(line) if line.absent().iter().any(|core| gone(&core)) => {
                    stuck.push((core, flag, line.absent().iter().filter(gone).collect()))
                }
                None if launch.grid.cores().iter().all(|core| gone(&core)) => stuck.push((core, flag, CoreSet::EMPTY)),
                _ => {}
            }
        }
        stuck.retain(|&(core, flag, _)| {
            flag < SERVER_OPEN || self.diagnose_service(Who::Core(core).on(stream), core, flag)
        });
        for &(core, flag, absent) in stuck.iter().filter(|stuck| stuck.1 < SERVER_OPEN) {
            let id = Who::Core(core).on(stream);
            let rule = if absent.is_empty() { Rule::FlagMisuse } else { Rule::BarrierDivergence };
            self.error(rule, id, self.actors[id].site, |this| {
                let Some(first) = absent.iter().next() else {
                    return Detail::new(format!(
                        "{id} waits forever for cross-core flag {flag}, which no core sets again"
                    ))
                    .here("this wait never ends");
                };
                let message = format!(
                    "{id} waits forever for cross-core flag {flag}: it is never set by {}",
                    list_cores(absent.iter())
                );
                this.tell_absence(Detail::new(message).here("this wait never ends"), Who::Core(first).on(stream))
            });
        }
        !stuck.is_empty()
    }
}

impl Line {
    fn absent(&self) -> CoreSet {
        self.route.setters.without(self.sets.keys().copied().collect())
    }
}
