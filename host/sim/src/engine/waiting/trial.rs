//! Runs a core for the search of a wait. Steps that leave the world as it is are answered, and any other ends the leg.

use std::rc::Rc;

use hccl_sched_core::{Call, Rule};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Source;
use super::lines::Lines;
use super::notes::Note;
use super::rewind::{Data, Pending, Reply, Saved};
use super::variants::Variant;
use crate::digest::digest;
use crate::engine::Execution;
use crate::engine::serve::is_getter;
use crate::engine::timer::Timer;
use crate::memory::{Cells, LINE, Place, Race, Role};
use crate::order::{ActorId, Clock, Lag, Views};
use crate::runtime::Event;
use crate::runtime::guest::{Alternatives, LoadKind, Request};
use crate::wait::{Abort, Answer, Care, Effect, Key, Leg, Look, Manner, Options, Stop, Stores, Subject, Target};

/// A leg that computes for longer, or makes more requests, ends as if it had an effect.
const MAX_TICKS: u32 = 256;
const MAX_REQUESTS: u32 = 1 << 16;
/// A copy out that has been made this often in a row changes nothing when it is made again.
const ECHOES: u32 = 2;

#[derive(Clone)]
pub(super) struct State {
    pub(super) saved: Saved,
    pub(super) timer: Timer,
    /// Whether it has lost bytes that depend on the view.
    pub(super) is_lossy: bool,
    lines: Lines,
    key: Option<Key>,
    /// The latest look that was handed over `Together`.
    copied: Option<Key>,
}

pub(super) struct Trial<'e, 'a> {
    pub(super) engine: &'e mut Execution<'a>,
    id: ActorId,
    pub(super) stores: Stores,
    /// False for a core that cannot be put back. Its search ends at the first look's answer.
    can_rewind: bool,
    looks: FxHashMap<(Target, Lag), Rc<Look>>,
    /// Each look that the search has met, with its clock and a digest of its candidates.
    pub(super) met: Vec<(Key, Clock, u64)>,
    /// The loads that some path can make with the stores that have been made.
    possible: FxHashSet<u64>,
    /// Where the latest leg has stopped.
    present: State,
    can_go_on: bool,
    /// Whether the next step is the look at which the core really stands.
    is_at_start: bool,
    /// Whether any look has passed the cache by.
    has_copied: bool,
}

enum Step {
    Go(Reply),
    Stop(Stop),
}

impl<'e, 'a> Trial<'e, 'a> {
    pub(super) fn new(
        engine: &'e mut Execution<'a>,
        id: ActorId,
        stores: Stores,
        at: Pending,
        can_rewind: bool,
    ) -> Self {
        let timer = engine.actors[id].progress.timer;
        let present =
            State { saved: Saved::only(at), timer, is_lossy: false, lines: Lines::default(), key: None, copied: None };
        let (looks, met, possible) = Default::default();
        Self {
            engine,
            id,
            stores,
            can_rewind,
            looks,
            met,
            possible,
            present,
            can_go_on: false,
            is_at_start: false,
            has_copied: false,
        }
    }

    /// Runs a saved core to its first stop.
    pub(super) fn enter(&mut self, start: &Variant) -> Result<Leg<Note>, Abort> {
        let at = self.engine.restore(self.id, &start.saved)?;
        (self.present.timer, self.present.lines, self.present.copied) = (start.timer, Lines::default(), None);
        self.is_at_start = start.origin.site.is_none();
        self.advance(at, start.views, false, Vec::new())
    }

    fn advance(
        &mut self,
        mut at: Pending,
        views: Views,
        after_copy: bool,
        mut notes: Vec<Note>,
    ) -> Result<Leg<Note>, Abort> {
        let (mut ticks, mut requests) = (0, 0);
        let mut stop = loop {
            ticks += u32::from(matches!(at.event, Event::Request(_, Request::Tick { .. })));
            requests += 1;
            let step = match ticks > MAX_TICKS || requests > MAX_REQUESTS {
                true => Step::Stop(Stop::Effect(Effect { name: 1, state: Some(0) })),
                false => self.step(&at, views, &mut notes)?,
            };
            match step {
                Step::Go(reply) => at = self.answer(&at, &reply),
                Step::Stop(stop) => break stop,
            }
        };
        let is_running = matches!(at.event, Event::Request(..));
        let settles = is_running && !matches!(stop, Stop::Question(_));
        let binding = self.engine.binding(self.id).filter(|_| self.can_rewind && settles);
        // A new lap seldom needs what the last one has copied, and each value that is kept makes a state of its own.
        let is_lap = matches!(stop, Stop::Look { key, .. } if self.present.copied == Some(key));
        let views = if is_lap { Views::ALL } else { views };
        self.present.is_lossy = binding.is_some_and(|(cores, core)| cores.settle(core, views));
        self.can_go_on = at.can_be_saved() && !matches!(stop, Stop::Effect(Effect { state: Some(_), .. }));
        if self.present.is_lossy && matches!(stop, Stop::Effect(Effect { state: Some(_), .. })) {
            // No variant can follow the core past this step, to tell whether it needs what it has lost.
            for site in Vec::from_iter(self.engine.waiter(self.id).sources.iter().map(|source| source.site)) {
                self.engine.knowledge.learn(site, |traits| traits.is_eager = true);
            }
            return Err(Abort::Ended);
        }
        self.present.saved = Saved::only(at);
        self.present.key = None;
        let State { timer, lines, .. } = &self.present;
        let mut state =
            if is_running { digest((self.engine.fingerprint(self.id), at.name, timer, lines)) } else { at.name };
        match &mut stop {
            Stop::Look { key, is_ordered, .. } => {
                (self.present.key, *is_ordered) = (Some(*key), !after_copy || at.lags[1].has_all_loads());
                state = digest((state, *is_ordered));
            }
            Stop::Effect(effect) => {
                // The end of a kernel empties its cache.
                effect.name = digest((effect.name, is_running.then(|| lines.digest())));
                effect.state = effect.state.map(|_| state);
            }
            _ => {}
        }
        Ok(Leg { stop, digest: state, notes })
    }

    fn answer(&mut self, at: &Pending, reply: &Reply) -> Pending {
        at.request().into_iter().for_each(|request| self.present.timer.pass(&request));
        self.engine.feed(self.id, at, reply, &mut None).0
    }

    fn step(&mut self, at: &Pending, views: Views, notes: &mut Vec<Note>) -> Result<Step, Abort> {
        let (id, effect) = (self.id, Step::Stop(Stop::Effect(Effect { name: at.name, state: None })));
        let go = |answer| Step::Go(Reply { answer, data: Data::None });
        let is_at_start = std::mem::take(&mut self.is_at_start);
        let Some(request) = at.request() else { return Ok(effect) };
        if let Request::PipeRace { conflict, excuse: Some(excuse), .. } = request {
            let clock = &self.engine.actors[id].clock;
            if clock.is_excused(excuse, &self.clock(&excuse.lag), false) {
                return Ok(go(1));
            }
            // Only the real step can tell whether a look has brought the answer.
            let is_error = !conflict.is_warning() && !self.engine.settings.allowed.contains(&Rule::PipeRace);
            let may_excuse = |known: &Clock| clock.is_excused(excuse, known, true);
            if is_error
                && (may_excuse(&clock.after(&Lag::default())) || self.stores.all().any(|it| may_excuse(&it.clock)))
            {
                return Ok(Step::Stop(Stop::Effect(Effect { name: at.name, state: Some(0) })));
            }
        }
        if let Some(answer) = self.engine.answer_alone(at, &mut self.present.timer, notes) {
            return Ok(go(answer));
        }
        if let Some(key) = self.engine.look_at(id, at) {
            self.has_copied |= matches!(request, Request::CopyIn(_));
            if !is_at_start && self.may_be_stale(at, key)? {
                return Ok(Step::Stop(Stop::Effect(Effect { name: at.name, state: Some(0) })));
            }
            let traits = self.engine.knowledge.traits(key.site);
            let can_hold =
                matches!(request, Request::CopyIn(_)) && self.can_rewind && self.engine.binding(id).is_some();
            let manner = match traits.care {
                Care::Sets => Manner::BySet,
                _ if can_hold && !traits.is_eager => Manner::Together,
                _ => Manner::ByValue,
            };
            return Ok(Step::Stop(Stop::Look { key, manner, is_ordered: true }));
        }
        let cache = &self.engine.caches[id];
        Ok(match request {
            Request::Question => {
                let (source, values) =
                    self.engine.binding(id).map(|(cores, core)| cores.question(core)).unwrap_or_default();
                self.engine.waiter(id).sources.get_mut(source as usize).into_iter().for_each(|it| it.is_flag = true);
                Step::Stop(Stop::Question(values))
            }
            Request::Settle => {
                self.engine.binding(id).into_iter().for_each(|(cores, core)| _ = cores.settle(core, views));
                go(0)
            }
            Request::Lost { source, is_copied } => {
                self.engine.lost(id, source, is_copied);
                return Err(Abort::Ended);
            }
            Request::Private => Step::Stop(Stop::Effect(Effect { name: at.name, state: Some(0) })),
            Request::Load { address, bytes, kind } => match self.load(at, address, bytes, kind, views, notes) {
                // A closure is put back by hearing its answers again, when memory may have changed.
                true if self.engine.binding(id).is_none() => {
                    Step::Go(Reply { answer: 0, ..self.engine.reply(id, &request) })
                }
                true => go(0),
                false => effect,
            },
            Request::Flush(address) if !cache.is_dirty(address) => {
                let (line, Lines { used, dropped }) = (address.map(|address| address / LINE), &mut self.present.lines);
                used.retain(|(other, _)| line.is_some_and(|line| line != *other));
                dropped.extend(cache.lines_at(address));
                dropped.sort_unstable();
                dropped.dedup();
                go(0)
            }
            Request::DataSync if cache.is_synced() => go(0),
            Request::Conflicts { address, bytes, writes } => {
                go(self.engine.conflicts(&self.clock(&at.lags[0]), address, bytes, writes))
            }
            Request::Hccl { client, call } if is_getter(call) => {
                self.engine.ask_client(id, client as usize, call).map_or(effect, go)
            }
            Request::CopyOut(_, None) if matches!(self.engine.waiter(id).echo, (name, ECHOES..) if name == at.name) => {
                go(1)
            }
            _ => effect,
        })
    }

    /// Whether a look finds its line in the cache, while another look can tell the core of a store to its bytes. Then
    /// a later view is the worse one, so the earlier looks are made for real before this one is judged.
    fn may_be_stale(&mut self, at: &Pending, key: Key) -> Result<bool, Abort> {
        let (cache, Lines { used, dropped }) = (&self.engine.caches[self.id], &self.present.lines);
        let Some(Request::Load { address, .. }) = at.request().filter(|_| cache.is_strict) else { return Ok(false) };
        let line = address / LINE;
        let is_kept = !cache.lines_at(Some(address)).is_empty() && !dropped.contains(&line);
        if !is_kept && used.iter().all(|(other, _)| *other != line) {
            return Ok(false);
        }
        let look = self.look_with(key, at.lags[1].without_loads())?;
        // To see a store through this very line is to see a new line.
        let is_here = |race: &Race| race.range.start < (line + 1) * LINE && line * LINE < race.range.end;
        let mut others = self.stores.all().filter(|store| self.has_copied || !store.race.as_ref().is_some_and(is_here));
        Ok(others.any(|other| look.options.candidates.iter().any(|store| other.clock.knows(store.clock.now))))
    }

    fn look_with(&mut self, key: Key, lag: Lag) -> Result<Rc<Look>, Abort> {
        if let Some(look) = self.looks.get(&(key.target, lag)) {
            return Ok(look.clone());
        }
        self.engine.watch(self.id, key.target);
        if self.engine.knowledge.has_grown() {
            return Err(Abort::Ended);
        }
        let (clock, Execution { memory, polls, script, .. }) = (self.clock(&lag), &*self.engine);
        let options = Options::new(memory, &polls.turns, script.forecast.as_deref(), key.target, &clock);
        self.met.push((key, clock, options.digest()));
        let look = self.stores.look(options).ok_or(Abort::TooLarge)?;
        self.looks.insert((key.target, lag), look.clone());
        Ok(look)
    }

    /// The core's clock when it has waited for all but `lag`. Its looks since the search began count as unfinished.
    fn clock(&self, lag: &Lag) -> Clock {
        self.engine.actors[self.id].clock.after(&lag.without_loads())
    }

    /// Whether a scalar load gives the same value, and breaks no rule, in every view.
    fn load(
        &mut self,
        at: &Pending,
        address: u64,
        bytes: u64,
        kind: LoadKind,
        views: Views,
        notes: &mut Vec<Note>,
    ) -> bool {
        let Some((buffer, range)) = self.engine.memory.find(address, bytes) else { return false };
        let (memory, place) = (&self.engine.memory, Place { buffer, range: range.clone() });
        if !matches!(memory[buffer].role, Role::Runtime | Role::Tiling) {
            let clock = self.clock(&at.lags[0]);
            let is_dropped = |line| self.present.lines.dropped.contains(&line);
            // A path that has seen a store that is only forecast may be owed more stores.
            let is_possible = self.possible.contains(&at.name) || views.meets(self.stores.made());
            if !is_possible
                || memory[buffer].shadow.unordered_writer(range.clone(), &clock).is_some()
                || memory.undefined(buffer, range.clone()).next().is_some()
                || self.engine.caches.stale_writer(&self.engine.memory, &place, &clock, is_dropped).is_some()
            {
                return false;
            }
            self.possible.insert(at.name);
            if self.engine.caches[self.id].is_strict {
                (range.start / LINE..range.end.div_ceil(LINE)).for_each(|line| _ = self.present.lines.add(line, 0));
            }
        } else if kind != LoadKind::Bulk && self.engine.communicators.lacks_context_field(&self.engine.memory, &place) {
            return false;
        }
        notes.push(Note::Load(
            at.site,
            place,
            self.engine.via_of(self.id, at.site, kind, bytes),
            at.lags[0].without_loads(),
        ));
        true
    }

    fn is_uninitialised(&self, at: &Pending, cells: &Cells) -> bool {
        matches!(at.request(), Some(Request::Load { .. }))
            && cells.iter().any(|cell| cell & crate::memory::DEFINED == 0)
            && !self.engine.settings.allowed.contains(&Rule::UninitialisedRead)
    }

    /// Hands the binding the alternatives of a look, whose bytes it is about to get as they were before any store.
    fn offer(&mut self, key: Key, look: &Look, at: &Pending) {
        let (Some((cores, core)), Some(Request::CopyIn(pieces)), Target::Memory { buffer, .. }) =
            (self.engine.binding(self.id), at.request(), key.target)
        else {
            return;
        };
        let sources = &mut self.engine.waiter(self.id).sources;
        let mut source_of = |candidate: usize| {
            let candidate = &look.options.candidates[candidate];
            let (site, store) = (key.site, candidate.clock.now);
            let known = sources.iter().rposition(|source| (source.site, source.store) == (site, store));
            let new = |race| Source { site, store, buffer, race, is_flag: false };
            sources.extend(candidate.race.clone().filter(|_| known.is_none()).map(new));
            known.unwrap_or(sources.len().saturating_sub(1)) as u32
        };
        let parts = look.parts.iter().map(|part| {
            let (piece, within) = (part.offset as u64 / pieces.bytes, part.offset as u64 % pieces.bytes);
            let local = pieces.local as u64 + piece * pieces.local_pitch + within;
            Alternatives { local, source: source_of(part.candidate), values: &part.values }
        });
        cores.offer(core, &parts.collect::<Vec<_>>());
    }

    /// The leg of a core that cannot be put back. Each value counts as an effect of its own, unless the core has had
    /// it in this very state at its latest look.
    fn single_step(&mut self, from: &State, value: &Cells) -> Leg<Note> {
        let (state, value) = (self.engine.fingerprint(self.id), digest(value));
        self.can_go_on = false;
        match from.key.filter(|_| self.engine.waiter(self.id).latest == Some((state, value))) {
            Some(key) => {
                let digest = digest((digest((state, from.saved.pending.name, from.timer, &from.lines)), true));
                Leg { stop: Stop::Look { key, manner: Manner::ByValue, is_ordered: true }, digest, notes: Vec::new() }
            }
            None => {
                Leg { stop: Stop::Effect(Effect { name: value, state: Some(value) }), digest: value, notes: Vec::new() }
            }
        }
    }

    /// Whether the core looks again, so many times, if a look gives it bytes of this value.
    pub(super) fn comes_back(&mut self, from: &Rc<State>, cell: u16, laps: u32) -> bool {
        let Some(key) = from.key.filter(|_| self.can_rewind) else { return false };
        let cells = Cells::from_elem(cell, key.target.ranges().map(|range| range.count()).sum());
        let lap = |state: Rc<State>, _| {
            let leg = self.run(&state, Answer::Value(&cells), Views::ALL).ok()?;
            matches!(leg.stop, Stop::Look { key: next, .. } if next == key).then(|| self.save())?
        };
        (0..laps).try_fold(from.clone(), lap).is_some()
    }
}

impl Subject for Trial<'_, '_> {
    type State = Rc<State>;
    type Note = Note;

    fn stores(&self) -> &Stores {
        &self.stores
    }

    fn look(&mut self, at: &Rc<State>) -> Result<Rc<Look>, Abort> {
        self.look_with(at.key.ok_or(Abort::TooLarge)?, at.saved.pending.lags[1].without_loads())
    }

    fn run(&mut self, from: &Rc<State>, answer: Answer, views: Views) -> Result<Leg<Note>, Abort> {
        if let (false, Answer::Value(value)) = (self.can_rewind, &answer) {
            return Ok(self.single_step(from, value));
        }
        self.engine.check_deadline()?;
        let at = self.engine.restore(self.id, &from.saved)?;
        (self.present.timer, self.present.copied) = (from.timer, from.copied);
        self.present.lines.clone_from(&from.lines);
        let mut notes = Vec::new();
        match (from.key, at.request()) {
            (Some(key), Some(Request::Load { address, bytes, .. })) if self.engine.caches[self.id].is_strict => {
                for line in address / LINE..(address + bytes).div_ceil(LINE) {
                    notes.extend((!self.present.lines.add(line, digest(key))).then_some(Note::Unflushed(key)));
                }
            }
            (_, Some(Request::Hccl { client, call: &Call::Query { handle } })) => {
                notes.push(Note::Query(at.site, client as usize, handle));
            }
            _ => {}
        }
        let reply = match answer {
            Answer::Alternative(place) => Reply { answer: place as u64, data: Data::None },
            Answer::Value(cells) if matches!(at.request(), Some(Request::Hccl { .. })) => {
                Reply { answer: cells[0].into(), data: Data::None }
            }
            // The real load reports this.
            Answer::Value(cells) if self.is_uninitialised(&at, cells) => {
                self.can_go_on = false;
                let name = digest((at.name, Rule::UninitialisedRead));
                return Ok(Leg { stop: Stop::Effect(Effect { name, state: None }), digest: name, notes });
            }
            Answer::Value(cells) => Reply { answer: 0, data: Data::Cells(cells.clone()) },
            Answer::Together(look) => {
                self.present.copied = from.key;
                from.key.into_iter().for_each(|key| self.offer(key, look, &at));
                Reply { answer: 0, data: Data::Cells(look.options.value(|_| false)) }
            }
        };
        let after_copy = matches!(at.request(), Some(Request::CopyIn(_)));
        let next = self.answer(&at, &reply);
        self.advance(next, views, after_copy, notes)
    }

    fn save(&mut self) -> Option<Rc<State>> {
        let pending = self.present.saved.pending;
        let saved = self
            .can_go_on
            .then(|| if self.can_rewind { self.engine.save(self.id, pending) } else { Saved::only(pending) })?;
        Some(Rc::new(State { saved, ..self.present.clone() }))
    }
}
