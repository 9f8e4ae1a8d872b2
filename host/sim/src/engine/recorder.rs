//! Writes an execution down as steps, for timelines. All of it does nothing unless the script records.

use rustc_hash::FxHashMap;

use super::{Execution, Who};
use crate::choice::Target;
use crate::clock::{ActorId, Clock, Moment};
use crate::sites::SiteId;
use crate::{Step, StepKind};

/// Later steps are left out, except those that never finish.
const MAX_STEPS: usize = 2_000_000;

/// What an actor has done since its last step.
#[derive(Default)]
struct Lane {
    last: Option<usize>,
    after: Vec<usize>,
    computing: Option<(SiteId, u64)>,
    polling: Option<(SiteId, Target, Vec<Moment>)>,
}

#[derive(Default)]
pub(super) struct Recorder {
    steps: Vec<(Step, SiteId)>,
    lanes: FxHashMap<ActorId, Lane>,
    /// The step that ended each released epoch.
    released: FxHashMap<Moment, usize>,
}

impl Recorder {
    fn push(&mut self, id: ActorId, site: SiteId, kind: StepKind, text: String, bytes: u64, blocked: bool) {
        let lane = self.lanes.entry(id).or_default();
        let mut after = std::mem::take(&mut lane.after);
        if self.steps.len() >= MAX_STEPS && !blocked {
            return;
        }
        after.sort_unstable();
        after.dedup();
        lane.last = Some(self.steps.len());
        let step = Step {
            rank: id.rank.into(),
            core: Who::of(id).to_string(),
            kind,
            text,
            location: None,
            after,
            bytes,
            blocked,
        };
        self.steps.push((step, site));
    }

    fn acquire(&mut self, id: ActorId, moment: Moment) {
        if let Some(&step) = self.released.get(&moment).filter(|_| moment.actor != id) {
            self.lanes.entry(id).or_default().after.push(step);
        }
    }
}

impl Execution<'_> {
    pub(super) fn record(&mut self, id: ActorId, kind: StepKind, text: impl FnOnce() -> String) {
        self.record_round(id, kind, 0, text);
    }

    pub(super) fn record_round(&mut self, id: ActorId, kind: StepKind, bytes: u64, text: impl FnOnce() -> String) {
        self.record_pending(id);
        if let Some(recorder) = &mut self.recorder {
            recorder.push(id, self.actors[id].site, kind, text(), bytes, false);
        }
    }

    pub(super) fn record_blocked(&mut self, id: ActorId, kind: StepKind, text: String) {
        self.recorder.iter_mut().for_each(|recorder| recorder.lanes.entry(id).or_default().polling = None);
        self.record_pending(id);
        if let Some(recorder) = &mut self.recorder {
            recorder.push(id, self.actors[id].site, kind, text, 0, true);
        }
    }

    /// Makes steps of the actor's loads, stores and polls since its last one.
    pub(super) fn record_pending(&mut self, id: ActorId) {
        let Some(lane) = self.recorder.as_mut().and_then(|recorder| recorder.lanes.get_mut(&id)) else { return };
        let (computing, polling) = (lane.computing.take(), lane.polling.take());
        let polled = polling.map(|(site, target, seen)| (site, format!("polls {}", self.name_target(target)), seen));
        let Some(recorder) = &mut self.recorder else { return };
        if let Some((site, bytes)) = computing {
            recorder.push(id, site, StepKind::Compute, format!("touches {bytes} bytes"), bytes, false);
        }
        if let Some((site, text, seen)) = polled {
            seen.into_iter().for_each(|store| recorder.acquire(id, store));
            recorder.push(id, site, StepKind::Wait, text, 0, false);
        }
    }

    pub(super) fn record_bytes(&mut self, id: ActorId, bytes: u64) {
        let Some(recorder) = self.recorder.as_mut().filter(|_| !id.is_server()) else { return };
        if recorder.lanes.entry(id).or_default().polling.as_ref().is_some_and(|(.., seen)| !seen.is_empty()) {
            self.record_pending(id);
        }
        let site = self.actors[id].site;
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.lanes.entry(id).or_default().computing.get_or_insert((site, 0)).1 += bytes);
    }

    /// Notes one look at a flag. The laps of a loop become one step.
    pub(super) fn record_poll<'c>(&mut self, id: ActorId, target: Target, seen: impl Iterator<Item = &'c Clock>) {
        let Some(recorder) = &mut self.recorder else { return };
        if recorder
            .lanes
            .entry(id)
            .or_default()
            .polling
            .as_ref()
            .is_some_and(|(_, other, seen)| *other != target && !seen.is_empty())
        {
            self.record_pending(id);
        }
        let polling = Some((self.actors[id].site, target, seen.map(|store| store.now).collect()));
        if let Some(recorder) = &mut self.recorder {
            recorder.lanes.entry(id).or_default().polling = polling;
        }
    }

    /// The actor's latest step has released these epochs.
    pub(super) fn record_release(&mut self, first: Moment, epochs: u32) {
        self.record_pending(first.actor);
        let Some(recorder) = &mut self.recorder else { return };
        if let Some(last) =
            recorder.lanes.get(&first.actor).and_then(|lane| lane.last).filter(|_| recorder.steps.len() < MAX_STEPS)
        {
            recorder.released.extend((0..epochs).map(|later| (Moment { epoch: first.epoch + later, ..first }, last)));
        }
    }

    /// The actor's next step waits for this moment.
    pub(super) fn record_acquire(&mut self, id: ActorId, moment: Moment) {
        if self.recorder.is_some() {
            self.record_pending(id);
            self.recorder.iter_mut().for_each(|recorder| recorder.acquire(id, moment));
        }
    }

    /// The first member's step follows all that the others did before, and their steps follow it.
    pub(super) fn record_barrier(&mut self, members: &[ActorId], text: &str) {
        members.iter().for_each(|&member| self.record_pending(member));
        let (Some(recorder), Some((&first, others))) = (&mut self.recorder, members.split_last()) else { return };
        let earlier: Vec<_> = others.iter().filter_map(|member| recorder.lanes.get(member)?.last).collect();
        recorder.lanes.entry(first).or_default().after.extend(earlier);
        recorder.push(first, self.actors[first].site, StepKind::Barrier, text.into(), 0, false);
        let opened = recorder.lanes[&first].last;
        for &member in others {
            recorder.lanes.entry(member).or_default().after.extend(opened);
            recorder.push(member, self.actors[member].site, StepKind::Barrier, text.into(), 0, false);
        }
    }

    /// The next step of each server waits for what any of them waits for.
    pub(super) fn record_rendezvous(&mut self, servers: impl Iterator<Item = ActorId> + Clone) {
        let Some(recorder) = &mut self.recorder else { return };
        let commits: Vec<_> =
            servers.clone().filter_map(|server| recorder.lanes.get(&server)?.after.last().copied()).collect();
        servers.for_each(|server| recorder.lanes.entry(server).or_default().after.extend(&commits));
    }

    pub(super) fn recorded_steps(&mut self) -> Vec<Step> {
        let mut locations = FxHashMap::default();
        let steps = self.recorder.take().map_or_else(Vec::new, |recorder| recorder.steps);
        let locate = |(step, site): (Step, SiteId)| {
            let location =
                locations.entry(site).or_insert_with(|| self.program.locate(self.sites.site(site)).into_iter().next());
            Step { location: location.clone(), ..step }
        };
        steps.into_iter().map(locate).collect()
    }
}
