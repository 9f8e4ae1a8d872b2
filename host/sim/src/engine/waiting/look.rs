//! Serves a look for real, and lets a core sleep until what it polls is stored.

use std::ops::Range;

use hccl_sched_core::{Call, Poll};

use super::review::MadeLook;
use super::rewind::{Pending, deliver};
use crate::digest::digest;
use crate::engine::access::MAX_PEEK_BYTES;
use crate::engine::actor::Wait;
use crate::engine::{Execution, Served, Stop};
use crate::hccl::{Port, SignalLog};
use crate::memory::{Access, Cells, DEFINED, Place, Role, Via};
use crate::order::{ActorId, Clock, Stream};
use crate::runtime::guest::{LoadKind, Pieces, Request};
use crate::sites::SiteId;
use crate::wait::{Key, Kind, Options, Target};

/// A window of this size is watched as a whole, since each flag that turns up elsewhere in it would restart the search.
const STATUS_WINDOW_BYTES: u64 = 2 << 20;

impl Execution<'_> {
    pub(super) fn look_at(&mut self, id: ActorId, step: &Pending) -> Option<Key> {
        self.look_of(id, step.site, &step.request()?)
    }

    /// The look that a request makes, if any.
    pub(in crate::engine) fn look_of(&mut self, id: ActorId, site: SiteId, request: &Request) -> Option<Key> {
        let (address, pitch, bytes, count) = match *request {
            Request::Load { address, bytes, kind: LoadKind::Volatile | LoadKind::TensorValue } => {
                (address, 0, bytes, 1)
            }
            Request::CopyIn(Pieces { device, device_pitch, bytes, count, .. }) => (device, device_pitch, bytes, count),
            Request::Hccl { client, call: call @ &Call::Query { handle } } => {
                let target = self.counter(id, client as usize, handle)?;
                let is_erased =
                    self.ask_client(id, client as usize, call)? == 0 && self.polls.turns.contains_key(&target);
                return (!is_erased).then_some(Key { site, target });
            }
            _ => return None,
        };
        if !(1..=MAX_PEEK_BYTES).contains(&bytes.saturating_mul(count)) || !self.knowledge.is_look(site) {
            return None;
        }
        let (buffer, _) = self.memory.find(address, pitch.checked_mul(count - 1)?.checked_add(bytes)?)?;
        let target = Target::Memory { buffer, address, pitch, bytes, count };
        (self.memory[buffer].role != Role::Runtime).then_some(Key { site, target })
    }

    /// What a call would return, if it changes nothing and breaks no rule.
    pub(super) fn ask_client(&mut self, id: ActorId, object: usize, call: &Call) -> Option<u64> {
        let actor = &self.actors[id];
        let mut client = actor.objects.get(object).filter(|object| object.group.is_some())?.client.clone();
        let (mut port, mut log) = (Port::new(self.memory.arena, actor.stack()), Default::default());
        let Ok(Poll::Ready(result)) = client.call(&mut port, &mut log, call) else { return None };
        let log: SignalLog = log;
        (log.warnings.is_empty() && port.fault.is_none()).then_some(result as u64)
    }

    /// Has the stores to a look's bytes kept from now on.
    pub(super) fn watch(&mut self, id: ActorId, target: Target) {
        let Target::Memory { buffer, .. } = target else { return };
        target.ranges().for_each(|range| self.watch_bytes(&Place { buffer, range }));
        self.entangled |= buffer.rank != id.rank;
    }

    fn watch_bytes(&mut self, place: &Place) {
        let Range { start, end } = self.memory[place.buffer].range;
        let offsets = place.range.start - start..place.range.end - start;
        if !self.knowledge.watches_all(place.buffer.ordinal, offsets.clone()) {
            let is_all_flags = self.memory[place.buffer].role == Role::Window && end - start <= STATUS_WINDOW_BYTES;
            self.knowledge.watch(place.buffer.ordinal, if is_all_flags { 0..end - start } else { offsets });
        }
    }

    /// Takes the loads at a site for looks from now on, unless more is known of them. True if this execution has
    /// not done so throughout.
    pub(in crate::engine) fn suspect(&mut self, site: SiteId, place: &Place, kind: Kind) -> bool {
        self.knowledge.classify(site, kind);
        if self.knowledge.is_look(site) && place.range.end - place.range.start <= MAX_PEEK_BYTES {
            self.watch_bytes(place);
        }
        self.knowledge.is_look(site) && self.knowledge.has_grown()
    }

    /// Lets a look see what a replay says. False when the replay has no more to say.
    pub(super) fn follow_script(&mut self, id: ActorId, key: Key) -> Result<bool, Stop> {
        let Some(seen) = self.waiter(id).script.front().cloned() else { return Ok(false) };
        let (clock, options) = (&self.actors[id].clock, self.options(id, key.target));
        if !seen.iter().all(|&store| clock.knows(store) || options.candidates.iter().any(|it| it.clock.now == store)) {
            return Err(self.sleep(id, &[key]));
        }
        let waiter = self.waiter(id);
        waiter.script.pop_front();
        waiter.route.push((key, seen));
        Ok(true)
    }

    /// An execution that has added to the knowledge will be run again, and only goes on to learn more.
    pub(super) fn is_hasty(&self) -> bool {
        self.script.is_hasty || self.knowledge.has_grown()
    }

    /// Lets a look see all stores, without a search. That is a possible execution, and covers no other.
    pub(super) fn glance(&mut self, id: ActorId, key: Key) -> Result<(), Stop> {
        let (stores, is_hasty) = (self.memory.history.count() + self.polls.turns_made, self.is_hasty());
        let waiter = self.waiter(id);
        let was_covering = !std::mem::take(&mut waiter.variants).all.is_empty();
        let (keys, then) = &mut waiter.glances;
        if std::mem::replace(then, stores) != stores {
            keys.clear();
        }
        if is_hasty && keys.contains(&key) {
            let keys = keys.clone();
            return Err(self.sleep(id, &keys));
        }
        keys.retain(|other| *other != key);
        keys.push(key);
        if is_hasty {
            if self.script.is_hasty {
                let seen = self.options(id, key.target).candidates.iter().map(|store| store.clock.now).collect();
                self.waiter(id).route.push((key, seen));
            }
            return Ok(());
        }
        let clock = self.actors[id].clock.frozen();
        self.looks.unsearched.entry((id, key)).or_insert(clock);
        self.looks.divergent.extend(was_covering.then_some(key.site));
        self.actors[id].progress.repeat();
        let waiter = self.waiter(id);
        waiter.has_deferred = !waiter.has_deferred;
        if !waiter.has_deferred {
            return Ok(());
        }
        if self.pace.requests().is_multiple_of(61) {
            self.wake_patient_pollers(false);
        }
        Err(Stop::Defer)
    }

    fn options(&self, id: ActorId, target: Target) -> Options {
        Options::new(&self.memory, &self.polls.turns, None, target, &self.actors[id].clock)
    }

    /// Gives a look its planned value, and orders the actor after the stores that it sees.
    pub(in crate::engine) fn observe(&mut self, id: ActorId, key: Key) -> Cells {
        self.observe_through(id, key, None)
    }

    /// The same for a look that may come through the `cached` bytes' lines.
    fn observe_through(&mut self, id: ActorId, key: Key, cached: Option<&Place>) -> Cells {
        let (options, planned) = (self.options(id, key.target), self.waiter(id).route.pop());
        if planned.as_ref().is_some_and(|(other, _)| *other != key) {
            self.erratic();
        }
        let is_seen =
            |place: usize| planned.as_ref().is_none_or(|(_, seen)| seen.contains(&options.candidates[place].clock.now));
        let seen: Vec<_> = (0..options.candidates.len())
            .filter(|&place| is_seen(place))
            .map(|place| &options.candidates[place])
            .collect();
        let (value, clock) = (options.value(is_seen), self.actors[id].clock.frozen());
        self.actors[id].clock.acquire_all(seen.iter().rev().map(|store| &store.clock));
        if let Some(place) = cached {
            seen.iter().rev().for_each(|store| self.caches.refill(id, place, &store.clock));
        }
        if let Target::Memory { buffer, .. } = key.target {
            key.target.ranges().for_each(|range| self.check_flushed(id, &Place { buffer, range }));
        }
        self.polls.seen.extend(seen.iter().map(|store| (id, store.clock.now)));
        self.record_poll(id, key.target, seen.iter().map(|store| &store.clock));
        self.actors[id].progress.looked();
        if planned.is_some() {
            self.looks.made.push(MadeLook { key, clock, seen: seen.iter().map(|store| store.clock.now).collect() });
            if !self.can_be_saved(id) {
                self.waiter(id).latest = Some((self.fingerprint(id), digest(&value)));
            }
        }
        value
    }

    /// Serves a scalar load or a copy that is a look.
    pub(in crate::engine) fn look(&mut self, id: ActorId, key: Key, request: &Request) -> Served {
        match (*request, key.target) {
            (Request::CopyIn(pieces), _) => self.on_pipe(id, &pieces, false, |this| {
                let clock = &this.actors[id].clock;
                if clock.pipe().is_some() {
                    let load =
                        Access::new(clock, key.site, Via::DataCopy, &(pieces.device..pieces.device + pieces.bytes));
                    this.looks.copies.push((key.target, clock.now, load));
                }
                deliver(&pieces, &this.observe(id, key));
                Ok(0)
            }),
            (_, Target::Memory { buffer, address, bytes, .. }) => {
                // An old value of a flag is one that the look may see anyway, and a new one shows a new line.
                let place = Place { buffer, range: address..address + bytes };
                self.load_through_cache(id, &place);
                let cells = self.observe_through(id, key, Some(&place));
                if cells.iter().any(|cell| cell & DEFINED == 0) {
                    self.uninitialised(id, &place, place.range.clone());
                }
                self.patch(id, address, &cells);
                Ok(0)
            }
            (_, Target::Query { .. }) => unreachable!("`call` serves Query"),
        }
    }

    pub(super) fn sleep(&mut self, id: ActorId, looks: &[Key]) -> Stop {
        let targets = Vec::from_iter(looks.iter().map(|key| key.target));
        self.polls.sleep(id, &targets);
        Stop::Retry(Wait::Poll(targets))
    }

    /// Wakes those who poll any of these bytes, which lie in one block.
    pub(in crate::engine) fn wake_pollers(&mut self, stored: &Range<u64>) {
        let polled = |id| if let Wait::Poll(targets) = self.actors[id].wait()? { Some(&targets[..]) } else { None };
        let woken = self.polls.store(stored, polled);
        woken.into_iter().for_each(|id| self.wake(id));
    }

    /// Makes a finished turn visible to Query.
    pub(in crate::engine) fn publish_turn(&mut self, rank: u16, target: Target, signal: Clock) {
        self.polls.count_turn(target, signal);
        if !self.knowledge.has_looks() {
            return;
        }
        let asks = |wait: &Wait| matches!(wait, Wait::Poll(targets) if targets.contains(&target));
        let sleepers: Vec<_> = Stream::both(rank)
            .into_iter()
            .flat_map(|stream| self.actors.of_stream(stream))
            .filter(|(_, actor)| actor.wait().is_some_and(asks))
            .map(|(id, _)| id)
            .collect();
        sleepers.into_iter().for_each(|id| self.wake(id));
    }
}
