//! Writes an execution down as steps, for timelines.
//!
//! Between two steps that synchronise, all the work of one line is one step. An access that a finding [marks](super::marks)
//! is always a step of its own.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::marks::{Marks, Slots};
use super::race::verb;
use super::{Context, Step, StepKind};
use crate::memory::{Access, BufferId, DeviceMemory, Place, Via};
use crate::order::{ActorId, Moment, Pipe, Touch};
use crate::sites::{Location, SiteId};
use crate::wait::Target;

/// Later steps are left out, except those that are marked or never finish.
const MAX_STEPS: usize = 2_000_000;

pub(super) struct Entry {
    actor: ActorId,
    pub(super) site: SiteId,
    kind: StepKind,
    pipe: Pipe,
    pub(super) text: String,
    /// The first buffer that it touches, the extent of those bytes, and whether it touches other buffers too.
    place: Option<(BufferId, Range<u64>, bool)>,
    after: Vec<usize>,
    bytes: u64,
    blocked: bool,
    meeting: Option<usize>,
}

impl Entry {
    pub(super) fn new(actor: ActorId, site: SiteId, kind: StepKind, text: String) -> Self {
        let (pipe, after) = (Pipe::S, Vec::new());
        Self { actor, site, kind, pipe, text, place: None, after, bytes: 0, blocked: false, meeting: None }
    }

    fn words(&self, memory: &DeviceMemory) -> String {
        let Self { text, bytes, .. } = self;
        match &self.place {
            None => text.clone(),
            Some((buffer, _, true)) => format!("{text} {bytes} bytes of {} and other buffers", memory.name(*buffer)),
            Some((buffer, range, _)) if range.end - range.start == *bytes => {
                format!("{text} {}", memory.describe(*buffer, range))
            }
            Some((buffer, range, _)) => format!("{text} {bytes} bytes within {}", memory.describe(*buffer, range)),
        }
    }
}

/// Work with the same key shares a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    site: SiteId,
    kind: StepKind,
    pipe: Pipe,
    name: &'static str,
}

#[derive(Default)]
pub(super) struct Lane {
    pub(super) steps: Vec<usize>,
    /// The step that the guest's present request has made or added to. For a server, the BatchWrite that it carries out.
    pub(super) present: Option<usize>,
    /// What the next step waits for.
    after: Vec<usize>,
    /// The steps that can still grow.
    open: FxHashMap<Key, usize>,
    pub(super) polling: Option<(SiteId, Target, Vec<Moment>)>,
}

pub(crate) struct Recorder {
    pub(super) steps: Vec<Entry>,
    pub(super) lanes: FxHashMap<ActorId, Lane>,
    /// The step that ended each released epoch.
    released: FxHashMap<Moment, usize>,
    /// A site's line and its callers.
    lines: FxHashMap<SiteId, Rc<[(PathBuf, u32)]>>,
    pub(super) slots: Slots,
}

impl Recorder {
    pub(crate) fn new(marks: &[Marks]) -> Self {
        Self {
            steps: Vec::new(),
            lanes: Default::default(),
            released: Default::default(),
            lines: Default::default(),
            slots: Slots::new(marks),
        }
    }

    pub(super) fn lane(&mut self, id: ActorId) -> &mut Lane {
        self.lanes.entry(id).or_default()
    }

    fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS
    }

    fn append(&mut self, mut entry: Entry, is_marked: bool) -> Option<usize> {
        let (index, keeps) = (self.steps.len(), !self.is_full() || entry.blocked || is_marked);
        let lane = self.lanes.entry(entry.actor).or_default();
        entry.after = std::mem::take(&mut lane.after);
        if !self.slots.offer(entry.actor, &mut entry, index) && !keeps {
            return None;
        }
        entry.after.sort_unstable();
        entry.after.dedup();
        lane.steps.push(index);
        lane.present = Some(index).filter(|_| !entry.actor.is_server());
        self.steps.push(entry);
        Some(index)
    }

    /// Adds a step that no earlier work of its lane may outlast.
    pub(super) fn push(&mut self, entry: Entry, is_marked: bool) -> Option<usize> {
        self.close(entry.actor);
        self.append(entry, is_marked)
    }

    fn close(&mut self, id: ActorId) {
        if !self.is_full() {
            self.lane(id).open.clear();
        }
    }

    /// Adds work to the open step of its line, or to a new one.
    fn work(&mut self, id: ActorId, key: Key, bytes: u64, place: Option<&Place>, is_marked: bool) -> Option<usize> {
        if is_marked {
            self.close(id);
        }
        let index = match self.lane(id).open.get(&key) {
            Some(&index) => index,
            None => {
                let entry = Entry { pipe: key.pipe, ..Entry::new(id, key.site, key.kind, key.name.into()) };
                let index = self.append(entry, is_marked)?;
                self.lane(id).open.insert(key, index);
                index
            }
        };
        self.lane(id).present = Some(index);
        let entry = &mut self.steps[index];
        entry.bytes += bytes;
        if let Some(Place { buffer, range }) = place {
            match entry.place.get_or_insert((*buffer, range.clone(), false)) {
                (first, all, _) if first == buffer => *all = all.start.min(range.start)..all.end.max(range.end),
                (.., others) => *others = true,
            }
        }
        if is_marked {
            self.close(id);
        }
        Some(index)
    }

    fn follow(&mut self, id: ActorId, moment: Moment) {
        if let Some(&step) = self.released.get(&moment).filter(|_| moment.actor != id) {
            self.close(id);
            self.close(moment.actor);
            self.lane(id).after.push(step);
        }
        if id.is_server() {
            self.lane(id).present = None;
        }
    }

    /// Adds a step that synchronises.
    pub(crate) fn step(
        &mut self,
        context: &Context,
        id: ActorId,
        site: SiteId,
        kind: StepKind,
        bytes: u64,
        text: String,
    ) {
        self.end_polls(context, id);
        self.push(Entry { bytes, ..Entry::new(id, site, kind, text) }, false);
    }

    /// The server's next accesses belong to its latest step. Those of a collective come before theirs.
    pub(crate) fn copying(&mut self, id: ActorId) {
        if !self.is_full() {
            let lane = self.lane(id);
            lane.present = lane.steps.last().copied();
        }
    }

    /// Adds a step that never finishes.
    pub(crate) fn blocked(&mut self, id: ActorId, site: SiteId, kind: StepKind, text: String) {
        self.lane(id).polling = None;
        self.push(Entry { blocked: true, ..Entry::new(id, site, kind, text) }, false);
    }

    /// Makes a step of the actor's polls since its last one.
    pub(crate) fn end_polls(&mut self, context: &Context, id: ActorId) {
        let Some((site, target, seen)) = self.lane(id).polling.take() else { return };
        let entry = Entry::new(id, site, StepKind::Wait, format!("polls {}", context.name_target(target)));
        seen.into_iter().for_each(|store| self.follow(id, store));
        self.push(entry, false);
    }

    /// Work may be part of a polling loop's laps, until one of those has seen a store.
    fn end_answered_polls(&mut self, context: &Context, id: ActorId) {
        if self.lane(id).polling.as_ref().is_some_and(|(.., seen)| !seen.is_empty()) {
            self.end_polls(context, id);
        }
    }

    pub(crate) fn access(&mut self, context: &Context, access: &Access, place: &Place, writes: bool) {
        let id = access.actor;
        self.end_answered_polls(context, id);
        let (slots, name) = (self.slots.of_access(access, &place.range), verb(access, writes));
        if id.is_server() {
            let step = self.lane(id).present.filter(|_| access.via == Via::BatchWrite);
            let words = || format!("{name} {}", context.describe(place));
            return slots.into_iter().for_each(|slot| self.slots.share(slot, step, words(), &mut self.steps));
        }
        let is_remote = place.buffer.rank != id.rank && access.via != Via::Host;
        let kind = if is_remote { StepKind::Transfer } else { StepKind::Compute };
        let (key, bytes) =
            (Key { site: access.site, kind, pipe: access.pipe(), name }, place.range.end - place.range.start);
        let step = self.work(id, key, bytes, Some(place), !slots.is_empty());
        self.slots.fill(&slots, step);
    }

    /// Copies and scalar accesses are drawn for their bytes of device memory, and in local memory only if marked.
    pub(crate) fn touch(&mut self, context: &Context, id: ActorId, site: SiteId, touch: &Touch) {
        let (slots, pipe) = (self.slots.of_touch(id, site, touch), touch.work.pipe);
        if slots.is_empty() && !matches!(pipe, Pipe::V | Pipe::M | Pipe::Mte1) {
            return;
        }
        self.end_answered_polls(context, id);
        let key = Key { site, kind: StepKind::Compute, pipe, name: touch.work.name };
        let step = self.work(id, key, u64::from(touch.run.bytes) * u64::from(touch.run.count), None, !slots.is_empty());
        self.slots.fill(&slots, step);
    }

    /// The guest's next request has no step yet.
    pub(crate) fn begin_request(&mut self, id: ActorId) {
        self.lane(id).present = None;
    }

    /// Notes one look at a flag. The laps of a loop become one step.
    pub(crate) fn poll(&mut self, context: &Context, id: ActorId, site: SiteId, target: Target, seen: Vec<Moment>) {
        if self.lane(id).polling.as_ref().is_some_and(|(_, other, _)| *other != target) {
            self.end_answered_polls(context, id);
        }
        self.lane(id).polling = Some((site, target, seen));
    }

    /// The actor's latest step has released these epochs. Only the steps of its line may grow further, as in a loop that
    /// sets flags, or that copies to a peer word by word.
    pub(crate) fn release(&mut self, context: &Context, first: Moment, epochs: u32) {
        self.end_polls(context, first.actor);
        if self.is_full() {
            return;
        }
        let lane = self.lanes.entry(first.actor).or_default();
        let Some(&last) = lane.steps.last() else { return };
        let mut line_of = |site: SiteId| {
            let frames = || context.locate(site).into_iter().map(|it| (it.file, it.line));
            self.lines.entry(site).or_insert_with(|| frames().collect()).clone()
        };
        let site = self.steps[last].site;
        lane.open.retain(|key, step| *step == last || line_of(key.site) == line_of(site));
        self.released.extend((0..epochs).map(|later| (Moment { epoch: first.epoch + later, ..first }, last)));
    }

    /// The actor's next step waits for this moment.
    pub(crate) fn acquire(&mut self, context: &Context, id: ActorId, moment: Moment) {
        self.end_polls(context, id);
        self.follow(id, moment);
    }

    /// One member's step follows all that the others did or waited for, and their steps follow it.
    pub(crate) fn barrier(
        &mut self,
        context: &Context,
        members: &[ActorId],
        site: impl Fn(ActorId) -> SiteId,
        text: &str,
    ) {
        members.iter().for_each(|&member| self.end_polls(context, member));
        let Some((&last, others)) = members.split_last() else { return };
        for &member in others {
            let lane = self.lane(member);
            let earlier: Vec<_> = lane.after.iter().chain(lane.steps.last()).copied().collect();
            self.lane(last).after.extend(earlier);
        }
        let meeting = Some(self.steps.len()).filter(|_| !self.is_full());
        for &member in [last].iter().chain(others) {
            self.lane(member).after.extend(meeting.filter(|_| member != last));
            let entry = Entry::new(member, site(member), StepKind::Barrier, text.into());
            self.push(Entry { meeting, ..entry }, false);
        }
    }

    /// The next step of each server waits for what any of them waits for.
    pub(crate) fn rendezvous(&mut self, servers: impl Iterator<Item = ActorId> + Clone) {
        let commits: Vec<_> = servers.clone().filter_map(|server| self.lane(server).after.last().copied()).collect();
        servers.for_each(|server| self.lane(server).after.extend(&commits));
    }

    /// The steps, and for each of the marks the step of each subject.
    pub(crate) fn finish(mut self, context: &Context) -> (Vec<Step>, Vec<Vec<Option<usize>>>) {
        let marked = self.finish_marks();
        let mut chains: FxHashMap<SiteId, (Option<Location>, Arc<[Location]>)> = FxHashMap::default();
        let step = |entry: Entry| {
            let (location, callers) = chains.entry(entry.site).or_insert_with(|| {
                let mut frames = context.locate(entry.site).into_iter();
                (frames.next(), frames.collect())
            });
            let (text, Entry { actor, kind, pipe, after, bytes, blocked, meeting, .. }) =
                (entry.words(context.memory), entry);
            let (rank, core, location, callers) = (actor.rank.into(), actor.name(), location.clone(), callers.clone());
            Step { rank, core, kind, pipe, text, location, callers, after, bytes, blocked, meeting }
        };
        (self.steps.into_iter().map(step).collect(), marked)
    }
}
