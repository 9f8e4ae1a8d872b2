//! Serves `SyncAll`, its software form, and the barrier of the host functions.

use hccl_sched_core::{CoreId, CoreKind, CoreSet, Rule, sync};

use super::actor::{State, Wait};
use super::{Execution, Served, Stop};
use crate::device::{BarrierKind, Opening};
use crate::diagnose::{Detail, describe_stuck_barrier, list_ranks};
use crate::memory::Via;
use crate::order::{ActorId, Issue, Pipe, Stream, Who};

/// What the software barrier needs of its workspace for each core.
const SOFT_BYTES_PER_CORE: u64 = 32;

impl Execution<'_> {
    pub(super) fn sync_all(
        &mut self,
        id: ActorId,
        core: CoreId,
        aiv_only: bool,
        after: Option<Issue>,
        holds: Pipe,
    ) -> Served {
        let grid = self.launch_of(id).grid;
        let members = sync::barrier_members(grid, core, aiv_only).map_err(|violation| self.halt(id, violation))?;
        let site = self.actors[id].site;
        self.launch_of(id).barriers.used.get_or_insert((id, site));
        self.meet(id, BarrierKind { members, workspace: None }, after, holds)
    }

    pub(super) fn soft_sync_all(&mut self, id: ActorId, core: CoreId, workspace: u64, cores: u32) -> Served {
        if core.kind == CoreKind::Aic {
            return Ok(0);
        }
        let grid = self.launch_of(id).grid;
        grid.require_room().map_err(|violation| self.halt(id, violation))?;
        let started = grid.kernel_type.cores(grid.blocks).1;
        let cores = if cores == 0 { started } else { cores };
        if u32::from(core.index) >= cores || cores > started {
            let message = format!("{id} calls a SyncAll of {cores} cores, in a launch of {started} AIVs");
            self.error(Rule::BarrierDivergence, id, self.actors[id].site, |_| Detail::new(message).here("called here"));
            return Err(Stop::Halt);
        }
        let Some(place) = self.place(id, workspace, SOFT_BYTES_PER_CORE * u64::from(cores), true)? else {
            return Ok(0);
        };
        let raced = self.read(id, &place, Via::DataCopy);
        let garbage = self.memory.undefined(place.buffer, place.range.clone()).next().is_some();
        if !raced && (garbage || self.memory.arena.bytes(place.range.clone()).iter().any(|&byte| byte != 0)) {
            let rule = if garbage { Rule::UninitialisedRead } else { Rule::BarrierDivergence };
            self.error(rule, id, self.actors[id].site, |this| {
                let bytes = this.memory.describe(place.buffer, &place.range);
                Detail::new(format!("the software SyncAll needs {bytes} zeroed")).here("it counts arrivals there")
            });
        }
        self.meet(id, BarrierKind { members: CoreSet::first(0, cores), workspace: Some(workspace) }, None, Pipe::S)
    }

    fn meet(&mut self, id: ActorId, kind: BarrierKind, after: Option<Issue>, holds: Pipe) -> Served {
        let arrival = self.actors[id].clock.release_after(after.as_ref());
        let barrier = self.streams[id.stream()].barriers.of(kind);
        let opening = barrier.arrive(arrival, holds, kind.members.len());
        self.pass_barrier(id, opening, Wait::Barrier)
    }

    pub(super) fn host_barrier(&mut self, id: ActorId) -> Served {
        let arrival = self.actors[id].clock.release_after(None);
        let opening = self.host_barrier.arrive(arrival, Pipe::S, self.machine.ranks as usize);
        self.pass_barrier(id, opening, Wait::HostBarrier)
    }

    fn pass_barrier(&mut self, id: ActorId, opening: Option<Opening>, wait: Wait) -> Served {
        let Some(Opening { members, held, meeting }) = opening else { return Err(Stop::Park(wait)) };
        let name = match Who::of(id) {
            // On the 950, the barrier of the AIVs holds no AIC for another.
            Who::Core(core) if core.kind == CoreKind::Aic && members.len() == 1 => "passes SyncAll alone",
            _ if wait == Wait::Barrier => "SyncAll",
            _ => "Barrier",
        };
        self.record_barrier(&members, name);
        for (&member, &pipe) in members.iter().zip(&held) {
            self.actors[member].clock.leave_on(pipe, &meeting);
        }
        // The last to arrive queues up with the others, so that a worker leaves first.
        self.actors[id].state = State::Blocked(wait);
        members.into_iter().for_each(|member| self.wake(member));
        Err(Stop::Requeued)
    }

    /// Explains a barrier of this launch that a member has passed by or left for another. False if there is none.
    pub(super) fn diagnose_barrier(&mut self, stream: Stream) -> bool {
        let Some(stuck) = self.streams[stream].barriers.divergence(stream, |id| self.is_gone(id)) else { return false };
        for &id in &stuck.arrived {
            self.error(Rule::BarrierDivergence, id, self.actors[stuck.waiting].site, |this| {
                describe_stuck_barrier(&stuck, this.absence(stuck.absent[0]))
            });
        }
        true
    }

    /// Explains a barrier of the host functions that one of them has left out. False if there is none.
    pub(super) fn diagnose_host_barrier(&mut self) -> bool {
        let gone = |rank: &u32| self.actors[ActorId::host(*rank as u16)].wait().is_none();
        let gone: Vec<_> = (0..self.machine.ranks).filter(gone).collect();
        let arrived = if gone.is_empty() { Vec::new() } else { self.host_barrier.arrived().to_vec() };
        for &id in &arrived {
            self.error(Rule::Deadlock, id, self.actors[id].site, |_| {
                Detail::new(format!(
                    "{id} waits forever in Barrier: the host function has returned on {}",
                    list_ranks(gone.iter().copied())
                ))
                .here("this barrier never opens")
            });
        }
        !arrived.is_empty()
    }
}
