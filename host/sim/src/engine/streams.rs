//! Starts the launches of the streams, and lets the host wait for them.

use hccl_sched_core::Rule;

use super::actor::Wait;
use super::{Execution, Served, Stop};
use crate::diagnose::describe_starvation;
use crate::order::{ActorId, Stream, Who};

impl Execution<'_> {
    /// Starts what can start, after a launch was queued or an actor has exited.
    pub(super) fn advance(&mut self, stream: Stream) {
        if self.streams.start_next(stream) && self.script.late.is_empty() {
            self.admit(stream, self.streams[stream].grid.blocks);
        }
        if !self.script.late.is_empty() {
            self.fill_cores(stream.rank, false);
        }
        let host = ActorId::host(stream.rank);
        if self.streams.is_idle(stream.rank) && self.actors[host].wait() == Some(&Wait::Launch) {
            self.finish_join(host);
            self.wake(host);
        }
    }

    /// Starts a launch's next blocks.
    fn admit(&mut self, stream: Stream, blocks: u32) {
        let kernel_type = self.streams[stream].grid.kernel_type;
        for core in self.streams[stream].admit(blocks).iter() {
            let id = Who::Core(core).on(stream);
            self.join_launch(id);
            let first = self.actors[id].clock.now;
            self.launch_of(id).log.firsts.push((kernel_type.block(core), first));
        }
    }

    /// Admits the blocks that fit. False if none does.
    fn fill_cores(&mut self, rank: u16, with_late: bool) -> bool {
        let mut has_admitted = false;
        while let Some((stream, blocks)) =
            self.streams.next_blocks(rank, if with_late { &[] } else { &self.script.late })
        {
            self.admit(stream, blocks);
            has_admitted = true;
        }
        has_admitted
    }

    /// When nothing else can run. False if no block starts.
    pub(super) fn admit_late(&mut self) -> bool {
        (0..self.machine.ranks as u16).filter(|&rank| self.fill_cores(rank, true)).count() > 0
    }

    /// `Join`.
    pub(super) fn join(&mut self, host: ActorId) -> Served {
        if !self.streams.is_idle(host.rank) {
            return Err(Stop::Park(Wait::Launch));
        }
        self.finish_join(host);
        Ok(0)
    }

    fn finish_join(&mut self, host: ActorId) {
        self.streams.join(&mut self.actors[host].clock);
        self.communicators.release_servers(host.rank);
    }

    /// A communicator has one message area, so its servers cannot serve two launches that nothing orders.
    pub(super) fn claim_server(&mut self, id: ActorId, group: u8) -> Result<(), Stop> {
        if self.seat_mut(id.stream(), group).served_for.replace(id.stream()).is_none_or(|it| it == id.stream()) {
            return Ok(());
        }
        let reason = "launches on both streams use one communicator's server, with no `Join` between them: give \
                      each stream a group name of its own";
        Err(self.refuse(id, reason))
    }

    /// Explains launches that wait for cores. False if there are none.
    pub(super) fn diagnose_streams(&mut self) -> bool {
        let Some(starvation) = self.streams.starvation(&self.script.late) else { return false };
        let site = self.streams[starvation.first].log.site;
        for stream in &starvation.starved {
            self.error(Rule::Deadlock, ActorId::host(stream.rank), site, |this| {
                describe_starvation(&this.streams, &starvation)
            });
        }
        true
    }
}
