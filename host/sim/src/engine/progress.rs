//! Whether a guest is getting anywhere: its effects, its fuel, and loops that come back to the same state.

use std::hash::Hash;
use std::ops::Range;
use std::time::Instant;

use hccl_sched_core::{Call, Rule};
use rustc_hash::FxHashSet;

use super::actor::{State, Wait};
use super::findings::Detail;
use super::serve::is_quiet;
use super::{End, Execution, Served, Stop, Who, digest};
use crate::choice::{Lesson, mix};
use crate::clock::ActorId;
use crate::guest::{Pieces, Request};
use crate::memory::{BufferId, Via};
use crate::sites::SiteId;

/// What a request costs a core, in basic blocks, so that an endless loop of calls ends in reasonable time.
const REQUEST_STEPS: u64 = 32;
/// What it costs on top if it keeps loading one flag or storing to one place, as few loops that end do for long.
const REPEAT_STEPS: u64 = 256;
const HOST_STEPS_FACTOR: u64 = 8;
/// A guest that sends no ticks has its state sampled after this many plain loads.
const LOADS_PER_SAMPLE: u32 = 4096;
/// A guest lets the others run after this many steps, in case it waits for them in a way that is not recognised.
const SLICE_STEPS: u64 = 1 << 18;
const MAX_TRACED_LOADS: usize = 1 << 20;
const RECENT_LOADS: usize = 8;
const REQUESTS_PER_CLOCK_READ: u64 = 1024;
const CYCLES_PER_EFFECT: u64 = 1000;

/// A load that is no flag.
#[derive(Clone, Debug)]
pub(super) struct RecentLoad {
    pub(super) site: SiteId,
    pub(super) via: Via,
    pub(super) buffer: BufferId,
    pub(super) range: Range<u64>,
}

#[derive(Default)]
pub(super) struct Progress {
    steps: u64,
    slice_end: u64,
    last_store: u64,
    /// A digest of all effects so far. Kept only once the program is known to make choices.
    pub(super) trace: u64,
    /// The plain loads since the last effect. A set, since laps of a loop repeat them.
    tentative: FxHashSet<u64>,
    /// Whether it has made a choice.
    pub(super) chooses: bool,
    cycles: u64,
    cycle_reads: u32,
    /// The states sampled since the last effect or choice.
    samples: FxHashSet<u64>,
    /// The number of stores when they were taken. After another store, the same state may lead elsewhere.
    sampled_at: u64,
    loads: u32,
    pub(super) recent: Vec<RecentLoad>,
    /// How often a drifting loop has found the same number of stores, and that number.
    pub(super) drift: (u32, u64),
}

impl Progress {
    pub(super) fn begin_launch(&mut self) {
        (self.steps, self.slice_end) = (0, SLICE_STEPS);
    }

    pub(super) fn repeat(&mut self) {
        self.steps += REPEAT_STEPS;
    }

    /// Time stands still while a core polls, so that its time-out never fires. It races in a loop that only waits
    /// for time to pass.
    pub(super) fn cycle(&mut self) -> u64 {
        self.cycle_reads += 1;
        if self.cycle_reads > 2 {
            self.cycles = self.cycles.wrapping_add(1 << self.cycle_reads.min(32));
        }
        self.cycles
    }

    /// Whether the latest loads were again and again of the same bytes, at this site.
    pub(super) fn repeats(&self, site: SiteId) -> bool {
        let mut same = self.recent.iter().filter(|load| load.site == site);
        same.next().is_some_and(|first| same.any(|load| load.range == first.range))
    }

    /// The core has done something that a spin would not.
    pub(super) fn moved(&mut self) {
        if !self.samples.is_empty() {
            self.samples.clear();
        }
        self.recent.clear();
        self.loads = 0;
    }
}

impl Execution<'_> {
    /// Books a new request, before it is served.
    pub(super) fn account(&mut self, id: ActorId, request: &Request) -> Result<(), Stop> {
        self.requests += 1;
        let ticks = matches!(request, Request::Tick { .. });
        if (ticks || self.requests % REQUESTS_PER_CLOCK_READ == 1)
            && self.deadline.is_some_and(|end| Instant::now() >= end)
        {
            return Err(self.end(End::OutOfTime));
        }
        let (limit, cost) = match Who::of(id) {
            Who::Host => (self.checker.max_steps.saturating_mul(HOST_STEPS_FACTOR), 1),
            _ => (self.checker.max_steps, REQUEST_STEPS),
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
        if !ticks && !matches!(request, Request::Cycle) {
            progress.cycle_reads = 0;
        }
        match *request {
            _ if is_quiet(request) => {}
            _ if !self.knowledge.has_choices() => self.effect(id, ()),
            // Pointers into a stack differ between executions. What they point at shows in the rounds.
            Request::Hccl { client, call: Call::InitV2 { context, .. } | Call::Init { context, .. } } => {
                self.effect(id, (client, context))
            }
            Request::Hccl { client, call: Call::Iterate { sync, handle, len, .. } } => {
                self.effect(id, (client, sync, handle, len))
            }
            Request::Hccl { client, call: Call::AlltoAllV { commit, send, recv, repeat, .. } } => {
                self.effect(id, (client, commit, send, recv, repeat));
            }
            Request::Hccl { client, call } => self.effect(id, (client, call)),
            Request::SyncAll { aiv_only, .. } => self.effect(id, aiv_only),
            Request::SoftSyncAll { workspace, cores } => self.effect(id, (workspace, cores)),
            Request::SetFlag { mode, id: flag, .. } | Request::WaitFlag { mode, id: flag, .. } => {
                self.effect(id, (mode, flag))
            }
            Request::Launch { kernel_type, blocks, tiling_key, .. } => {
                self.effect(id, (kernel_type, blocks, tiling_key))
            }
            Request::Alloc { bytes, .. } => self.effect(id, bytes),
            _ => self.effect(id, ()),
        }
        Ok(())
    }

    /// Whether the guest should let the others run. One guest gets as much time as all the rest, so that an endless
    /// loop on many cores reaches the limit of steps as soon as on two.
    pub(super) fn slice_is_over(&mut self, id: ActorId) -> bool {
        let actor = &self.actors[id];
        if actor.progress.steps < actor.progress.slice_end || actor.store.is_some() {
            return false;
        }
        let others = (self.ready[0].len() + self.ready[1].len()) as u64;
        self.leader = self.leader.filter(|&leader| self.actors[leader].state == State::Ready).or(Some(id));
        let progress = &mut self.actors[id].progress;
        progress.slice_end = progress.steps + SLICE_STEPS * if self.leader == Some(id) { others.max(1) } else { 1 };
        others > 0
    }

    fn out_of_fuel(&mut self, id: ActorId, limit: u64) -> Stop {
        let polled: Vec<_> = self.actors[id].watch.iter().flat_map(|watch| watch.drifting()).collect();
        if !polled.is_empty() {
            self.endless_poll(id, &polled);
            return self.end(End::Pointless);
        }
        self.error(Rule::Deadlock, id, self.actors[id].site, |_| {
            Detail::new(format!("{id} is still running after {limit} steps"))
                .here("it is in this loop")
                .note("if the loop does end, raise the limit of steps (--max-steps)")
        });
        self.end(End::Pointless)
    }

    /// The guest is about to change the world, so its choices so far are final.
    pub(super) fn effect(&mut self, id: ActorId, what: impl Hash) {
        let actor = &mut self.actors[id];
        actor.progress.moved();
        actor.progress.cycles = actor.progress.cycles.wrapping_add(CYCLES_PER_EFFECT);
        if !self.knowledge.has_choices() {
            return;
        }
        let tentative = &mut actor.progress.tentative;
        // Draining a set takes as long as its capacity.
        let loads = if tentative.capacity() > 64 {
            std::mem::take(tentative).into_iter().fold(0, u64::wrapping_add)
        } else {
            tentative.drain().fold(0, u64::wrapping_add)
        };
        actor.progress.trace = mix(actor.progress.trace, digest((actor.site, loads, what)));
        if let Some(site) = actor.watch.as_mut().and_then(|watch| watch.commit()) {
            self.learn(site, Lesson::Stateful);
        }
    }

    /// Whether the actor's values are traced. Those of a host function that makes no choice follow from the cores'.
    pub(super) fn is_traced(&self, id: ActorId) -> bool {
        self.knowledge.has_choices() && (Who::of(id) != Who::Host || self.actors[id].progress.chooses)
    }

    /// Adds what an effect has moved to the actor's trace.
    pub(super) fn trace(&mut self, id: ActorId, what: impl Hash) {
        if self.is_traced(id) {
            let trace = &mut self.actors[id].progress.trace;
            *trace = mix(*trace, digest(what));
        }
    }

    /// Notes a guest's load that is no flag. `value` is a digest of what it read, if the guest is traced.
    pub(super) fn note_load(&mut self, id: ActorId, load: RecentLoad, value: u64) {
        let (traced, progress) = (self.is_traced(id), &mut self.actors[id].progress);
        if traced && progress.tentative.len() < MAX_TRACED_LOADS {
            progress.tentative.insert(digest((load.site, &load.range, value)));
        }
        let place = progress.loads as usize % RECENT_LOADS;
        progress.loads = progress.loads.wrapping_add(1);
        match progress.recent.get_mut(place) {
            Some(old) => *old = load,
            None => progress.recent.push(load),
        }
    }

    /// Samples the state now and then. If a parked guest's load then meets a newer value, that store has been
    /// reported as a race.
    pub(super) fn after_load(&mut self, id: ActorId) -> Served {
        if self.actors[id].progress.loads.is_multiple_of(LOADS_PER_SAMPLE) { self.look_for_spin(id) } else { Ok(0) }
    }

    /// Blocks a guest that has been in this very state since its last effect.
    pub(super) fn look_for_spin(&mut self, id: ActorId) -> Served {
        let actor = &mut self.actors[id];
        // A host function may keep its state on the heap, where the digest does not reach.
        if Who::of(id) == Who::Host {
            return Ok(0);
        }
        if std::mem::replace(&mut actor.progress.sampled_at, self.stores) != self.stores {
            actor.progress.samples.clear();
        }
        if actor.fiber.as_ref().is_none_or(|fiber| actor.progress.samples.insert(fiber.state())) {
            return Ok(0);
        }
        actor.progress.samples.clear();
        let peeks: Vec<_> =
            actor.progress.recent.iter().filter(|load| load.via == Via::Peek).map(|load| load.site).collect();
        if peeks.into_iter().fold(false, |any, site| self.knowledge.suspect(site) | any) {
            return Ok(0);
        }
        Err(Stop::Park(Wait::Spin(self.stores)))
    }
}
