//! Whether a guest is getting anywhere: its effects, its fuel, and loops that come back to the same state.

use std::hash::Hash;

use hccl_sched_core::Rule;
use rustc_hash::FxHashSet;

use super::actor::{State, Wait};
use super::serve::is_quiet;
use super::timer::Timer;
use super::{End, Execution, Served, Stop};
use crate::diagnose::Detail;
use crate::digest::digest;
use crate::memory::{Place, Via};
use crate::order::{ActorId, Who};
use crate::runtime::guest::{Pieces, Request};
use crate::sites::SiteId;
use crate::wait::Kind;

/// What a request costs a core, in basic blocks, so that an endless loop of calls ends in reasonable time.
const REQUEST_STEPS: u64 = 32;
/// What it costs on top if it keeps loading one flag or storing to one place, as few loops that end do for long.
const REPEAT_STEPS: u64 = 256;
const HOST_STEPS_FACTOR: u64 = 8;
/// A guest that sends no ticks has its state sampled after this many plain loads.
const LOADS_PER_SAMPLE: u32 = 4096;
/// A guest lets the others run after this many steps, in case it waits for them in a way that is not recognised.
const SLICE_STEPS: u64 = 1 << 18;
/// A load that is repeated this often is searched as a poll, even before it has met a store.
const POLLING_REPEATS: u32 = 16;
const RECENT_LOADS: usize = 8;

/// A load that is no flag.
#[derive(Clone, Debug)]
pub(super) struct RecentLoad {
    pub(super) site: SiteId,
    pub(super) via: Via,
    pub(super) place: Place,
    pub(super) repeats: u32,
}

#[derive(Default)]
pub(super) struct Progress {
    steps: u64,
    slice_end: u64,
    last_store: u64,
    /// For a server: a digest of all that it has moved.
    pub(super) trace: u64,
    pub(super) timer: Timer,
    /// The stacks and whole states that were sampled since the last effect or look.
    samples: FxHashSet<u64>,
    /// The number of stores when they were taken. After another store, the same state may lead elsewhere.
    sampled_at: u64,
    loads: u32,
    pub(super) recent: Vec<RecentLoad>,
}

impl Progress {
    pub(super) fn begin_launch(&mut self) {
        (self.steps, self.slice_end) = (0, SLICE_STEPS);
        self.timer.begin_launch();
    }

    pub(super) fn repeat(&mut self) {
        self.steps += REPEAT_STEPS;
    }

    /// Whether the latest loads were again and again of the same bytes, at this site.
    pub(super) fn repeats(&self, site: SiteId) -> bool {
        self.recent.iter().any(|load| load.site == site && load.repeats > 0)
    }

    /// The same state may now lead elsewhere.
    pub(super) fn looked(&mut self) {
        if !self.samples.is_empty() {
            self.samples.clear();
        }
    }
}

impl Execution<'_> {
    /// Books a new request, before it is served.
    pub(super) fn account(&mut self, id: ActorId, request: &Request) -> Result<(), Stop> {
        let is_due = self.pace.count();
        if (is_due || matches!(request, Request::Tick { .. })) && self.pace.is_late() {
            return Err(self.end(End::OutOfTime));
        }
        if is_due {
            self.settings.activity.iter().for_each(|observer| observer(self.activity));
            if self.pace.has_stopped_learning(self.knowledge.growth()) {
                return Err(self.end(End::Pointless));
            }
        }
        let (limit, cost) = match Who::of(id) {
            Who::Host => (self.settings.max_steps.saturating_mul(HOST_STEPS_FACTOR), 1),
            _ => (self.settings.max_steps, REQUEST_STEPS),
        };
        let progress = &mut self.actors[id].progress;
        progress.steps += if let Request::Tick { blocks } = request { u64::from(*blocks) } else { cost };
        if let Request::Store { address, .. } | Request::CopyOut(Pieces { device: address, .. }, _) = *request
            && std::mem::replace(&mut progress.last_store, address) == address
        {
            progress.repeat();
        }
        if progress.steps > limit {
            return Err(self.out_of_fuel(id, limit));
        }
        progress.timer.pass(request);
        if !is_quiet(request) {
            progress.looked();
            progress.recent.clear();
            progress.loads = 0;
            self.moved(id, request);
        }
        Ok(())
    }

    /// Whether the guest should let the others run.
    pub(super) fn slice_is_over(&mut self, id: ActorId) -> bool {
        let actor = &self.actors[id];
        if actor.progress.steps < actor.progress.slice_end || actor.store.is_some() {
            return false;
        }
        let slices = self.ready.slices(id, |other| self.actors[other].state == State::Ready);
        let progress = &mut self.actors[id].progress;
        progress.slice_end = progress.steps + SLICE_STEPS * slices;
        !self.ready.is_empty()
    }

    fn out_of_fuel(&mut self, id: ActorId, limit: u64) -> Stop {
        if let Some(look) = self.actors[id].waiter.as_ref().and_then(|waiter| waiter.glanced()) {
            self.actors[id].site = look.site;
            self.endless_poll(id, &[look.target]);
            return self.end(End::Pointless);
        }
        self.error(Rule::Deadlock, id, self.actors[id].site, |_| {
            Detail::new(format!("{id} is still running after {limit} steps"))
                .here("it is in this loop")
                .note("if the loop does end, raise the limit of steps (--max-steps)")
        });
        self.end(End::Pointless)
    }

    /// Adds what a server has moved to its trace, for as long as the ranks may be independent.
    pub(super) fn trace(&mut self, id: ActorId, what: impl Hash) {
        if !self.entangled && self.knowledge.has_looks() && id.is_server() {
            let trace = &mut self.actors[id].progress.trace;
            *trace = digest((*trace, what));
        }
    }

    /// Notes a guest's load that is no look, and samples its state now and then. If a parked guest's load then meets a
    /// newer value, that store has been reported as a race.
    pub(super) fn note_load(&mut self, id: ActorId, load: RecentLoad) -> Served {
        let Progress { recent, loads, .. } = &mut self.actors[id].progress;
        *loads = loads.wrapping_add(1);
        let is_due = loads.is_multiple_of(LOADS_PER_SAMPLE);
        let (has_room, oldest) = (recent.len() < RECENT_LOADS, *loads as usize % RECENT_LOADS);
        match recent.iter_mut().find(|old| old.place.range == load.place.range && old.site == load.site) {
            Some(old) => {
                old.repeats = old.repeats.saturating_add(1);
                if old.repeats == POLLING_REPEATS && load.via == Via::Peek {
                    self.suspect(load.site, &load.place, Kind::Repeated);
                }
            }
            None if has_room => recent.push(load),
            None => recent[oldest] = load,
        }
        if is_due { self.look_for_spin(id) } else { Ok(0) }
    }

    /// Blocks a guest that has been in this very state since its last effect.
    pub(super) fn look_for_spin(&mut self, id: ActorId) -> Served {
        // A host function may keep its state on the heap, where the digest does not reach.
        if Who::of(id) == Who::Host {
            return Ok(0);
        }
        let progress = &mut self.actors[id].progress;
        if std::mem::replace(&mut progress.sampled_at, self.memory.stores) != self.memory.stores {
            progress.samples.clear();
        }
        // The stack is the cheaper to hash.
        let stack = self.actors[id].stack_digest();
        if self.actors[id].progress.samples.insert(stack) {
            return Ok(0);
        }
        let state = digest((self.fingerprint(id), self.actors[id].progress.timer));
        let progress = &mut self.actors[id].progress;
        if progress.samples.insert(state) {
            return Ok(0);
        }
        progress.samples.clear();
        let peeks: Vec<_> = progress.recent.iter().filter(|load| load.via == Via::Peek).cloned().collect();
        if peeks.into_iter().fold(false, |any, load| self.suspect(load.site, &load.place, Kind::Raced) | any) {
            return Ok(0);
        }
        Err(Stop::Park(Wait::Spin(self.memory.stores)))
    }
}
