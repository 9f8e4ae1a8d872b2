//! Tells the recorder of each step. All of it does nothing unless the script records.

use super::Execution;
use crate::diagnose::{Context, Recorder, Step, StepKind};
use crate::memory::{Access, Place};
use crate::order::{ActorId, Clock, Moment, Touch};
use crate::sites::SiteId;
use crate::wait::Target;

impl Execution<'_> {
    #[inline]
    fn recording(&mut self, write: impl FnOnce(&mut Recorder, &Context)) {
        if let Some(recorder) = &mut self.recorder {
            write(recorder, &Context { memory: &self.memory, sites: self.sites, program: self.program });
        }
    }

    pub(super) fn record(&mut self, id: ActorId, kind: StepKind, text: impl FnOnce() -> String) {
        self.record_round(id, kind, 0, text);
    }

    pub(super) fn record_round(&mut self, id: ActorId, kind: StepKind, bytes: u64, text: impl FnOnce() -> String) {
        let site = self.actors[id].site;
        self.recording(|recorder, context| recorder.step(context, id, site, kind, bytes, text()));
    }

    pub(super) fn record_copying(&mut self, id: ActorId) {
        self.recording(|recorder, _| recorder.copying(id));
    }

    pub(super) fn record_blocked(&mut self, id: ActorId, kind: StepKind, text: String) {
        let site = self.actors[id].site;
        self.recording(|recorder, _| recorder.blocked(id, site, kind, text));
    }

    pub(super) fn record_pending(&mut self, id: ActorId) {
        self.recording(|recorder, context| recorder.end_polls(context, id));
    }

    pub(super) fn record_access(&mut self, access: &Access, place: &Place, writes: bool) {
        self.recording(|recorder, context| recorder.access(context, access, place, writes));
    }

    pub(super) fn record_touch(&mut self, id: ActorId, site: SiteId, touch: &Touch) {
        self.recording(|recorder, context| recorder.touch(context, id, site, touch));
    }

    /// The guest has come to its next request, or to its end.
    pub(super) fn record_arrival(&mut self, id: ActorId) {
        let Some(recorder) = &mut self.recorder else { return };
        recorder.settle(id);
        for (touch, site) in self.program.take_touches() {
            let site = self.sites.id(&site);
            self.record_touch(id, site, &touch);
        }
        self.recording(|recorder, _| recorder.begin_request(id));
    }

    pub(super) fn record_poll<'c>(&mut self, id: ActorId, target: Target, seen: impl Iterator<Item = &'c Clock>) {
        let site = self.actors[id].site;
        self.recording(|recorder, context| recorder.poll(context, id, site, target, seen.map(|it| it.now).collect()));
    }

    pub(super) fn record_release(&mut self, first: Moment, epochs: u32) {
        self.recording(|recorder, context| recorder.release(context, first, epochs));
    }

    pub(super) fn record_acquire(&mut self, id: ActorId, moment: Moment) {
        self.recording(|recorder, context| recorder.acquire(context, id, moment));
    }

    pub(super) fn record_barrier(&mut self, members: &[ActorId], text: &str) {
        let Some(recorder) = &mut self.recorder else { return };
        let context = Context { memory: &self.memory, sites: self.sites, program: self.program };
        recorder.barrier(&context, members, |member| self.actors[member].site, text);
    }

    pub(super) fn record_rendezvous(&mut self, servers: impl Iterator<Item = ActorId> + Clone) {
        self.recording(|recorder, _| recorder.rendezvous(servers));
    }

    /// The steps, and for each of the script's marks the step of each subject.
    pub(super) fn recorded_steps(&mut self) -> (Vec<Step>, Vec<Vec<Option<usize>>>) {
        self.recorder.take().map(|recorder| recorder.finish(&self.context())).unwrap_or_default()
    }
}
