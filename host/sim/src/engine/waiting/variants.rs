//! Steps the other states in which a core could have left its waits, against the answers that the core has had.
//!
//! They catch up now and then, not at each step. One that makes the same requests has the same effects, and since it
//! has seen no fewer stores, it breaks no rule that the core keeps. One that makes another request has *diverged*.

use hccl_sched_core::{Call, Rule, Severity};
use rustc_hash::FxHashMap;

use super::Waiter;
use super::notes::Note;
use super::rewind::{Data, Pending, Reply, Saved};
use crate::digest::digest;
use crate::engine::Execution;
use crate::engine::timer::Timer;
use crate::memory::{Cells, Parcel};
use crate::order::{ActorId, Lag, Views};
use crate::runtime::Event;
use crate::runtime::guest::Request;
use crate::wait::{Abort, Origin};

/// Variants first catch up after this many steps, and then after four times as many each time.
const FIRST_STEPS: usize = 8;
/// They also do when the answers hold this much.
const MAX_TAPE_BYTES: u64 = 256 << 10;
/// How much longer than the core a variant may compute without a request, in ticks.
const MAX_EXTRA_TICKS: u32 = 4096;

#[derive(Clone)]
pub(super) struct Variant {
    pub(super) saved: Saved,
    pub(super) timer: Timer,
    pub(super) views: Views,
    pub(super) origin: Origin,
}

/// A request of the core, with its answer.
struct Entry {
    name: u64,
    lags: [Lag; 2],
    reply: Reply,
    /// An `Hccl` call with the pointers that its name lacks, and what it has read from the core's own memory.
    call: Option<Call>,
    read: Vec<(u64, Vec<u8>)>,
}

#[derive(Default)]
pub(super) struct Variants {
    pub(super) all: Vec<Variant>,
    /// The name of the effect at which they stand, until the core has come to it.
    awaited: Option<u64>,
    tape: Vec<Entry>,
    bytes: u64,
    ticks: u32,
    steps: usize,
    /// The core's present request, if it goes on the tape.
    present: Option<Pending>,
    read: Vec<(u64, Vec<u8>)>,
}

impl Variants {
    pub(super) fn new(all: Vec<Variant>, effect: u64) -> Self {
        Self { all, awaited: Some(effect), steps: FIRST_STEPS, ..Self::default() }
    }

    fn is_taping(&self) -> bool {
        !self.all.is_empty() && self.awaited.is_none()
    }
}

impl Waiter {
    pub(in crate::engine) fn has_variants(&self) -> bool {
        !self.variants.all.is_empty()
    }

    /// The core's scalar store has written this.
    pub(in crate::engine) fn tape_store(&mut self, stored: &Parcel) {
        let is_open = |entry: &&mut Entry| matches!(&entry.reply.data, Data::Cells(cells) if cells.is_empty());
        if let Some(entry) = self.variants.tape.iter_mut().rev().take(2).find(is_open) {
            entry.reply.data = Data::Cells(stored.cells());
        }
    }

    pub(in crate::engine) fn tape_reads(&mut self, read: Vec<(u64, Vec<u8>)>) {
        if self.variants.is_taping() {
            self.variants.read.extend(read);
        }
    }
}

impl Execution<'_> {
    /// The answer to a request that concerns no other core, and that two variants need not both make.
    pub(super) fn answer_alone(&self, at: &Pending, timer: &mut Timer, notes: &mut Vec<Note>) -> Option<u64> {
        let goes_on = |rule| matches!(rule, Rule::ExpectationFailed | Rule::UninitialisedRead | Rule::PipeRace);
        let is_harmless =
            |rule, severity| severity == Severity::Warning || goes_on(rule) && self.settings.allowed.contains(&rule);
        match at.request()? {
            Request::Tick { .. } | Request::Print(_) | Request::Waited(_) => {}
            Request::Cycle => return Some(timer.read()),
            Request::Finding { rule, severity, message } if is_harmless(rule, severity) => {
                notes.push(Note::Finding(at.site, rule, severity, message.into()));
            }
            Request::PipeRace { conflict, memory, start, .. }
                if conflict.is_warning() || is_harmless(Rule::PipeRace, Severity::Error) =>
            {
                notes.push(Note::PipeRace(at.site, Box::new(*conflict), memory.into(), start));
            }
            _ => return None,
        }
        Some(0)
    }

    /// Hears of a core's real step before it is served. Variants may catch up, which can renew the step's pointers.
    pub(in crate::engine) fn before_step(&mut self, id: ActorId, event: Event) -> Option<Event> {
        let has_variants = self.actors[id].waiter.as_ref().is_some_and(|waiter| waiter.has_variants());
        if !has_variants && self.actors[id].past.is_none() {
            return Some(event);
        }
        let mut pending = self.pending(id, event);
        self.actors[id].past.iter_mut().for_each(|past| past.stand_at(pending));
        let is_alone = self.answer_alone(&pending, &mut Timer::default(), &mut Vec::new()).is_some();
        let is_settled = self.actors[id].store.is_none();
        let Waiter { variants, route, .. } = self.waiter(id);
        variants.ticks += u32::from(matches!(event, Event::Request(_, Request::Tick { .. })));
        variants.awaited.take_if(|name| route.is_empty() && *name == pending.name);
        let is_due = variants.tape.len() >= variants.steps || variants.bytes >= MAX_TAPE_BYTES;
        let must_catch_up = variants.is_taping()
            && match event {
                Event::Returned | Event::Request(_, Request::Private) => true,
                // At these steps, the core holds nothing but what is saved.
                Event::Request(_, Request::CopyIn(_) | Request::SyncAll { .. } | Request::WaitFlag { .. }) => {
                    is_due && is_settled && self.look_at(id, &pending).is_none()
                }
                _ => false,
            };
        if must_catch_up {
            pending = self.merge_variants(id, pending).ok()?;
        }
        let variants = &mut self.waiter(id).variants;
        variants.present = (variants.is_taping() && !is_alone).then_some(pending);
        Some(pending.event)
    }

    /// Hears that a core is about to get the answer to its real step.
    pub(in crate::engine) fn after_step(&mut self, id: ActorId) {
        let actor = &mut self.actors[id];
        let taped = actor.waiter.as_mut().and_then(|waiter| waiter.variants.present.take());
        let Some(pending) = actor.past.as_ref().and_then(|past| past.pending()).or(taped) else { return };
        let Some(request) = pending.request() else { return };
        let mut reply = self.reply(id, &request);
        self.actors[id].past.iter_mut().for_each(|past| past.push(pending.name, reply.clone()));
        if taped.is_some() {
            let variants = &mut self.waiter(id).variants;
            match request {
                Request::Store { .. } => reply.data = Data::Cells(Cells::new()),
                Request::CopyIn(pieces) => variants.bytes += pieces.bytes * pieces.count,
                _ => {}
            }
            let read = std::mem::take(&mut variants.read);
            variants.tape.push(Entry { name: pending.name, lags: pending.lags, reply, call: pending.call(), read });
        }
    }

    /// Brings the variants to the core's present step, and drops those that equal the core or each other.
    fn merge_variants(&mut self, id: ActorId, own: Pending) -> Result<Pending, Abort> {
        let is_last = matches!(own.event, Event::Returned);
        let saved = (!is_last)
            .then(|| (self.save(id, own), digest((self.fingerprint(id), own.name, self.actors[id].progress.timer))));
        let mut apart = self.catch_up(id)?;
        apart.retain(|(state, _)| saved.as_ref().is_none_or(|(_, own)| state != own));
        // Memory that is not saved would be changed once for each variant.
        let is_shared = matches!(own.event, Event::Request(_, Request::Private));
        if let Some((_, other)) = apart.iter().find(|(_, it)| is_shared || it.saved.pending.name != own.name) {
            self.diverge(other.origin);
            apart.clear();
        }
        let own = saved.map_or(Ok(own), |(saved, _)| self.restore(id, &saved))?;
        let variants = &mut self.waiter(id).variants;
        variants.all = apart.into_iter().map(|(_, variant)| variant).filter(|_| !is_last).collect();
        variants.steps *= 4;
        if variants.all.is_empty() {
            self.end_saving(id);
        }
        Ok(own)
    }

    /// Runs each variant through the tape. Gives those that differ, with digests of their states. The core is left in
    /// the state of one of them.
    pub(super) fn catch_up(&mut self, id: ActorId) -> Result<Vec<(u64, Variant)>, Abort> {
        let variants = &mut self.waiter(id).variants;
        let (all, tape) = (std::mem::take(&mut variants.all), std::mem::take(&mut variants.tape));
        let ticks = std::mem::take(&mut variants.ticks).saturating_add(MAX_EXTRA_TICKS);
        (variants.bytes, variants.present) = (0, None);
        let (mut apart, mut places) = (Vec::<(u64, Variant)>::new(), FxHashMap::default());
        for mut variant in all {
            self.check_deadline()?;
            let start = self.restore(id, &variant.saved)?;
            let Some(pending) = self.follow(id, start, &mut variant, &tape, ticks) else {
                self.diverge(variant.origin);
                return Ok(Vec::new());
            };
            let is_done = !matches!(pending.event, Event::Request(..));
            let state =
                if is_done { pending.name } else { digest((self.fingerprint(id), pending.name, variant.timer)) };
            let place = *places.entry(state).or_insert(apart.len());
            match apart.get_mut(place) {
                Some((_, same)) => same.views = same.views.or(variant.views),
                None if pending.can_be_saved() => {
                    apart.push((state, Variant { saved: self.save(id, pending), ..variant }))
                }
                None => apart.push((state, Variant { saved: Saved::only(pending), ..variant })),
            }
        }
        Ok(apart)
    }

    /// Gives the variant's first step after the tape, unless it diverges.
    fn follow(
        &mut self,
        id: ActorId,
        mut at: Pending,
        variant: &mut Variant,
        tape: &[Entry],
        mut ticks: u32,
    ) -> Option<Pending> {
        let (mut entries, mut guard, mut notes) = (tape.iter(), None, Vec::new());
        let is_faithful = loop {
            let Some(request) = at.request() else { break entries.len() == 0 };
            let alone =
                self.answer_alone(&at, &mut variant.timer, &mut notes).map(|answer| Reply { answer, data: Data::None });
            let reply = match (&alone, request) {
                (_, Request::Tick { .. }) if ticks == 0 => break false,
                (Some(reply), _) => reply,
                (None, Request::Lost { source, is_copied }) => {
                    self.lost(id, source, is_copied);
                    break false;
                }
                (None, _) => match entries.next() {
                    Some(entry) if self.is_like(id, &at, entry) => &entry.reply,
                    entry => break entry.is_none(),
                },
            };
            ticks -= u32::from(matches!(request, Request::Tick { .. }));
            variant.timer.pass(&request);
            let stored_alike;
            (at, stored_alike) = self.feed(id, &at, reply, &mut guard);
            if !stored_alike {
                break false;
            }
        };
        let is_storing = guard.map(|guard| self.undo_store(guard)).is_some();
        self.judge_notes(id, notes);
        (is_faithful && !is_storing).then_some(at)
    }

    /// Whether a variant's step is the core's, after no fewer of its copies.
    fn is_like(&self, id: ActorId, step: &Pending, entry: &Entry) -> bool {
        let holds = |(address, bytes): &(u64, Vec<u8>)| {
            let mut own = vec![0; bytes.len()];
            self.memory.arena.read_private(&self.actors[id].stack(), *address, &mut own) && own == *bytes
        };
        (step.name, step.call()) == (entry.name, entry.call)
            && step.lags.iter().zip(&entry.lags).all(|(own, other)| own.is_within(other))
            && entry.read.iter().all(holds)
    }

    /// The execution does not stand for a variant after all.
    pub(super) fn diverge(&mut self, origin: Origin) {
        self.looks.divergent.extend(origin.site);
    }
}
