//! `SyncAll`, its software form, and the barrier of the host functions.

use hccl_sched_core::{CoreId, CoreKind, CoreSet, Rule, sync};

use super::actor::{Stream, Wait};
use super::findings::Detail;
use super::{Execution, Served, Stop, Who};
use crate::clock::{ActorId, Meeting};
use crate::pipes::{Issue, Pipe};
use crate::report::{list_cores, list_ranks};
use crate::sites::SiteId;

/// What the software barrier needs of its workspace for each core.
const SOFT_BYTES_PER_CORE: u64 = 32;

/// Those who wait at one barrier.
#[derive(Default)]
pub(super) struct Gathering {
    arrived: Vec<ActorId>,
    /// The pipe that waits, of each.
    held: Vec<Pipe>,
    meeting: Option<Meeting>,
}

/// Calls meet if they have the same members and workspace, wherever they stand in the source.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    members: CoreSet,
    workspace: Option<u64>,
}

#[derive(Default)]
pub(super) struct Barriers {
    open: Vec<(Kind, Gathering)>,
    /// The first use of the hardware barrier.
    pub(super) used: Option<(ActorId, SiteId)>,
}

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
        self.meet(id, Kind { members, workspace: None }, after, holds)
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
        let raced = self.read(id, &place, crate::memory::Via::DataCopy);
        let garbage = self.memory.undefined(place.buffer, place.range.clone()).next().is_some();
        if !raced && (garbage || self.memory.arena.bytes(place.range.clone()).iter().any(|&byte| byte != 0)) {
            let rule = if garbage { Rule::UninitialisedRead } else { Rule::BarrierDivergence };
            self.error(rule, id, self.actors[id].site, |this| {
                let bytes = this.memory.describe(place.buffer, &place.range);
                Detail::new(format!("the software SyncAll needs {bytes} zeroed")).here("it counts arrivals there")
            });
        }
        self.meet(id, Kind { members: CoreSet::first(0, cores), workspace: Some(workspace) }, None, Pipe::S)
    }

    fn meet(&mut self, id: ActorId, kind: Kind, after: Option<Issue>, holds: Pipe) -> Served {
        let open = &mut self.launch_of(id).barriers.open;
        let index = open.iter().position(|(other, _)| *other == kind).unwrap_or_else(|| {
            open.push((kind, Gathering::default()));
            open.len() - 1
        });
        let mut gathering = std::mem::take(&mut open[index].1);
        let served = self.gather(id, &mut gathering, kind.members.len(), Wait::Barrier, after, holds);
        self.launch_of(id).barriers.open[index].1 = gathering;
        served
    }

    pub(super) fn host_barrier(&mut self, id: ActorId) -> Served {
        let mut gathering = std::mem::take(&mut self.host_barrier);
        let served = self.gather(id, &mut gathering, self.machine.ranks as usize, Wait::HostBarrier, None, Pipe::S);
        self.host_barrier = gathering;
        served
    }

    fn gather(
        &mut self,
        id: ActorId,
        gathering: &mut Gathering,
        members: usize,
        wait: Wait,
        after: Option<Issue>,
        holds: Pipe,
    ) -> Served {
        let arrival = self.actors[id].clock.release_after(after.as_ref());
        let meeting = gathering.meeting.get_or_insert_with(|| self.actors.blank.clone());
        meeting.arrive(&arrival);
        gathering.arrived.push(id);
        gathering.held.push(holds);
        if gathering.arrived.len() == members {
            self.record_barrier(&gathering.arrived, if wait == Wait::Barrier { "SyncAll" } else { "Barrier" });
            for (&member, &pipe) in gathering.arrived.iter().zip(&gathering.held) {
                self.actors[member].clock.leave_on(pipe, meeting);
            }
            // The last to arrive queues up with the others, so that a worker leaves first.
            self.actors[id].state = super::State::Blocked(wait);
            std::mem::take(gathering).arrived.into_iter().for_each(|member| self.wake(member));
            return Err(Stop::Requeued);
        }
        Err(Stop::Park(wait))
    }

    /// Explains a barrier of this launch that a member has passed by or left for another. False if there is none.
    pub(super) fn diagnose_barrier(&mut self, stream: Stream) -> bool {
        let open = &self.stream(stream).launch.barriers.open;
        let stuck = open.iter().find_map(|(kind, gathering)| {
            let waiting = *gathering.arrived.iter().min()?;
            let absent: Vec<_> = kind
                .members
                .iter()
                .map(|core| Who::Core(core).on(stream))
                .filter(|id| !gathering.arrived.contains(id))
                .collect();
            let absent: Vec<_> = absent.into_iter().filter(|&id| self.is_gone(id)).collect();
            (!absent.is_empty()).then(|| (waiting, absent, gathering.arrived.clone()))
        });
        let Some((waiting, absent, arrived)) = stuck else { return false };
        for id in arrived {
            self.error(Rule::BarrierDivergence, id, self.actors[waiting].site, |this| {
                let names = list_cores(absent.iter().map(|&id| id.name()));
                let verb = if absent.len() == 1 { "arrives" } else { "arrive" };
                let detail = Detail::new(format!("{waiting} waits forever in SyncAll: {names} never {verb}"))
                    .here("this barrier never opens");
                this.tell_absence(detail, absent[0])
            });
        }
        true
    }

    /// Adds where a core is, that should have been somewhere else.
    pub(super) fn tell_absence(&self, detail: Detail, absent: ActorId) -> Detail {
        match self.actors[absent].wait() {
            Some(_) => detail.label(self.actors[absent].site, format!("{absent} waits here instead")).by(absent),
            None => detail.note(format!("{absent} has returned from the kernel")).missing(absent),
        }
    }

    /// Explains a barrier of the host functions that one of them has left out. False if there is none.
    pub(super) fn diagnose_host_barrier(&mut self) -> bool {
        let gone = |rank: &u32| self.actors[ActorId::host(*rank as u16)].wait().is_none();
        let gone: Vec<_> = (0..self.machine.ranks).filter(gone).collect();
        let arrived = if gone.is_empty() { Vec::new() } else { self.host_barrier.arrived.clone() };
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
