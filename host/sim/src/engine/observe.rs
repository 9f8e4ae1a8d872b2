//! Serves the loads that are true choices: flags and Query.

use hccl_sched_core::Rule;

use super::access::Place;
use super::actor::{Stream, Wait};
use super::findings::Detail;
use super::{End, Execution, Stop};
use crate::choice::{Answer, Key, Lesson, Options, Scene, Target};
use crate::clock::{ActorId, Clock};
use crate::memory::{Access, BLOCK, Cells, DeviceMemory, Via, cut};
use crate::sites::SiteId;

pub(super) type Turns = rustc_hash::FxHashMap<Target, Vec<(Clock, u64)>>;

/// What a load of `target` at `clock` may return.
pub(super) fn options(memory: &DeviceMemory, turns: &Turns, target: Target, clock: &Clock) -> Options {
    match target {
        Target::Memory { buffer, .. } => Options::of_memory(memory, buffer, target, clock),
        Target::Query { .. } => {
            Options::of_counter(turns.get(&target).into_iter().flatten().map(|(signal, _)| signal), clock)
        }
    }
}

impl Execution<'_> {
    /// Chooses what a load returns, and orders the actor after the stores that it sees.
    pub(super) fn observe(&mut self, id: ActorId, target: Target) -> Result<Cells, Stop> {
        self.knowledge.expect_choices();
        if let Target::Memory { buffer, .. } = target {
            let start = self.memory[buffer].range.start;
            target
                .ranges()
                .for_each(|range| self.knowledge.watch(buffer.ordinal, range.start - start..range.end - start));
            self.entangled = true;
        }
        self.actors[id].progress.moved();
        self.actors[id].progress.chooses = true;
        let key = Key { site: self.actors[id].site, target };
        if self.script.rehearsal.is_some() {
            return self.recite(id, key);
        }

        let actor = &self.actors[id];
        let (memory, turns, knowledge) = (&self.memory, &self.turns, &*self.knowledge);
        let stores = memory.history.count();
        let scene = Scene {
            key,
            state: actor.fingerprint(),
            trace: actor.progress.trace,
            time: self.requests,
            stores,
            skips: &self.script.skips,
            traits: &|site| knowledge.traits(site),
            options: &|clock| options(memory, turns, target, clock),
        };
        let (watch, clock) = self.actors.watch(id);
        let (options, view, drifting) = match watch.load(&scene, clock) {
            Answer::View { options, view, drifting } => (options, view, drifting),
            Answer::Sleep(targets) => return Err(self.sleep(id, targets)),
            Answer::Spin => return Err(Stop::Retry(Wait::Poll(Vec::new()))),
            Answer::Learn(site, lesson) => return Err(self.learn(site, lesson)),
        };
        if let (Some(race), Target::Memory { buffer, .. }) = (options.race.clone(), target) {
            let load = Access::new(&self.actors[id].clock, key.site, Via::Scalar, &race.range);
            self.race(buffer, load, false, race);
        }
        if let Target::Memory { buffer, .. } = target {
            target.ranges().for_each(|range| self.check_flushed(id, &Place { buffer, range }));
        }
        self.flags_seen.extend(options.seen(view).map(|store| (id, store.now.actor, store.now.epoch)));
        self.record_poll(id, target, options.seen(view));
        // A loop whose state never repeats cannot sleep. It lets the others run when it has found nothing new.
        let progress = &mut self.actors[id].progress;
        if drifting {
            progress.repeat();
            let drift = &mut progress.drift;
            *drift = if drift.1 == stores { (drift.0.saturating_add(1), stores) } else { (0, stores) };
        }
        if drifting && progress.drift.0 == 1 { Err(Stop::Defer) } else { Ok(options.value(view)) }
    }

    /// Answers a load from the rehearsal's script.
    fn recite(&mut self, id: ActorId, key: Key) -> Result<Cells, Stop> {
        let (trace, clock) = (self.actors[id].progress.trace, &mut self.actors[id].clock);
        let Some(line) = self.script.rehearsal.as_mut().and_then(|rehearsal| rehearsal.line(id, key, trace)) else {
            return Err(self.end(End::Pointless));
        };
        let cells = line.cells.clone();
        if !line.sees.is_empty() {
            let options = options(&self.memory, &self.turns, key.target, clock);
            let stores: Vec<_> =
                options.candidates.iter().rev().filter(|store| line.sees.contains(&store.now)).collect();
            if stores.len() < line.sees.len() {
                return Err(self.sleep(id, vec![key.target]));
            }
            stores.into_iter().for_each(|store| clock.acquire(store));
        }
        let state = || self.actors[id].fingerprint();
        self.script.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.advance(id, state));
        Ok(cells)
    }

    fn sleep(&mut self, id: ActorId, targets: Vec<Target>) -> Stop {
        for block in targets.iter().flat_map(|target| target.ranges()).flat_map(|range| cut(range, BLOCK)) {
            let sleepers = self.pollers.entry(block.start / BLOCK).or_default();
            if !sleepers.contains(&id) {
                sleepers.push(id);
            }
        }
        Stop::Retry(Wait::Poll(targets))
    }

    pub(super) fn wake_pollers(&mut self, block: u64) {
        for id in self.pollers.remove(&block).into_iter().flatten() {
            if matches!(self.actors[id].wait(), Some(Wait::Poll(targets)) if !targets.is_empty()) {
                self.wake(id);
            }
        }
    }

    /// Makes a finished turn visible to Query.
    pub(super) fn publish_turn(&mut self, rank: u16, target: Target, signal: Clock) {
        let sequence = self.memory.history.skip();
        self.turns.entry(target).or_default().push((signal, sequence));
        if !self.knowledge.has_choices() {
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

    /// A shortcut for a loop does not hold, so this execution is void.
    pub(super) fn learn(&mut self, site: SiteId, lesson: Lesson) -> Stop {
        if !self.knowledge.learn(site, lesson) {
            self.knowledge.learn(site, Lesson::Exact);
        }
        self.end(End::Pointless)
    }

    /// The report of a poll that can never end.
    pub(super) fn endless_poll(&mut self, id: ActorId, targets: &[Target]) {
        self.error(Rule::Deadlock, id, self.actors[id].site, |this| {
            let Some(&first) = targets.first() else {
                return Detail::new(format!("{id} polls forever")).here("this loop never ends");
            };
            let mut detail =
                Detail::new(format!("{id} polls {} forever", this.name_target(first))).here("this loop never ends");
            for &target in targets.iter().take(4) {
                detail = match target {
                    Target::Memory { buffer, .. } => target
                        .ranges()
                        .take(4)
                        .fold(detail, |detail, range| this.tell_last_writer(detail, &Place { buffer, range })),
                    Target::Query { .. } => {
                        let turns = this.turns.get(&target).map_or(0, Vec::len);
                        detail.note(format!("Query returns {turns}, and no further round of the handle will finish"))
                    }
                };
            }
            detail
        });
    }

    pub(super) fn name_target(&self, target: Target) -> String {
        match target {
            Target::Memory { buffer, address, pitch, bytes, count } => {
                self.memory.describe(buffer, &(address..address + (count - 1) * pitch + bytes))
            }
            Target::Query { .. } => "Query".into(),
        }
    }

    pub(super) fn tell_last_writer(&self, detail: Detail, place: &Place) -> Detail {
        let Place { buffer, range } = place;
        let mut word = [0; 8];
        let length = if range.end - range.start > 8 { 4 } else { range.end - range.start };
        word[..length as usize].copy_from_slice(self.memory.arena.bytes(range.start..range.start + length));
        let (bytes, value) =
            (self.memory.describe(*buffer, &(range.start..range.start + length)), u64::from_le_bytes(word));
        match self.memory[*buffer].shadow.writers(range.clone()).last() {
            Some((piece, writer)) => detail
                .label(writer.site, format!("the last store is here, by {}", writer.actor))
                .access(writer, piece.start)
                .note(format!("{bytes} hold {value}, last written by {}", writer.actor)),
            None => detail.note(format!("{bytes} hold {value}, and nobody has written them")),
        }
    }
}
