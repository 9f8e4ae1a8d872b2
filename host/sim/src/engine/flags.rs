//! Serves the calls on cross-core flags.

use hccl_sched_core::sync::FlagRoute;
use hccl_sched_core::{CoreId, Rule, sync};

use super::actor::Wait;
use super::{Execution, Served, Stop};
use crate::device::PipeSet;
use crate::device::{FlagEffect, SERVER_OPEN, StuckWait};
use crate::diagnose::{StepKind, describe_stuck_flag};
use crate::order::{ActorId, Clock, Issue, Pipe, Stream, Who};

impl Execution<'_> {
    pub(super) fn set_flag(&mut self, id: ActorId, core: CoreId, mode: u8, flag: u16, after: Option<Issue>) -> Served {
        let (grid, site) = (self.launch_of(id).grid, self.actors[id].site);
        let route = sync::flag_route(grid, core, mode, flag).map_err(|violation| self.halt(id, violation))?;
        self.record(id, StepKind::Flag, || format!("CrossCoreSetFlag<{mode}>({flag})"));
        let clashes = self.launch_of(id).matmul.note_set(grid, id, site, route, mode);
        clashes.iter().for_each(|fault| self.fault(fault));
        self.raise(id, core, route, after)
    }

    pub(super) fn raise(&mut self, id: ActorId, core: CoreId, route: FlagRoute, after: Option<Issue>) -> Served {
        let (set, site) = (self.release_set(id, core, route.counter, after), self.actors[id].site);
        self.record_release(set.now, 1);
        for effect in self.streams[id.stream()].flags.set(core, route, set, site) {
            match effect {
                FlagEffect::Wake(receiver) => self.wake(receiver),
                FlagEffect::Fault(fault) => self.fault(&fault),
            }
        }
        Ok(0)
    }

    /// What a wait may learn from a set.
    fn release_set(&mut self, id: ActorId, core: CoreId, flag: u8, after: Option<Issue>) -> Clock {
        let (site, clock) = (self.actors[id].site, &mut self.actors[id].clock);
        let (scalar, own) = (clock.frozen(), after.map_or_else(|| clock.frozen(), |issue| clock.after(&issue.lag)));
        let (released, is_overtaken) = (clock.release_after(after.as_ref()), self.knowledge.traits(site).is_overtaken);
        let (pipe, has_lessons) = (after.map_or(Pipe::S, |issue| issue.pipe), !own.shares_table(&scalar));
        let set = PipeSet { pipe, clock: own, has_lessons, told_at: (!is_overtaken).then_some(site) };
        let (overtaken, untold) = self.launch_of(id).flags.overtaking.add(core, flag, set);
        overtaken.into_iter().for_each(|site| _ = self.knowledge.learn(site, |traits| traits.is_overtaken = true));
        if is_overtaken { scalar } else { released.with(&untold) }
    }

    pub(super) fn wait_flag(&mut self, id: ActorId, core: CoreId, mode: u8, flag: u16, holds: Pipe) -> Served {
        let number = sync::flag_counter(self.launch_of(id).grid, core, mode, flag)
            .map_err(|violation| self.halt(id, violation))?;
        self.take_flag(id, core, number, holds)?;
        self.record(id, StepKind::Flag, || format!("CrossCoreWaitFlag({flag})"));
        Ok(0)
    }

    pub(super) fn take_flag(&mut self, id: ActorId, core: CoreId, number: u8, holds: Pipe) -> Served {
        let now = self.actors[id].clock.now;
        let increment = self.launch_of(id).flags.take(core, number, now).ok_or(Stop::Retry(Wait::Flag))?;
        self.actors[id].clock.leave_on(holds, &increment.meeting);
        self.record_pending(id);
        increment.sets.iter().for_each(|&set| self.record_acquire(id, set));
        Ok(0)
    }

    /// Judges what the cores of a launch have left in their flags.
    pub(super) fn close_flags(&mut self, stream: Stream) {
        let launch = &self.streams[stream];
        launch.flags.close(stream, launch.barriers.used).iter().for_each(|fault| self.fault(fault));
    }

    /// Explains a wait for a flag whose setters have returned or wait for something similar. False if there is none.
    pub(super) fn diagnose_flags(&mut self, stream: Stream) -> bool {
        let (launch, actor) = (&self.streams[stream], |core| Who::Core(core).on(stream));
        let mut stuck = launch.flags.stuck(launch.grid, |&core| self.is_gone(actor(core)));
        stuck.retain(|it| it.flag < SERVER_OPEN || self.diagnose_matmul(actor(it.core), it.core, it.flag));
        for &StuckWait { core, flag, absent } in stuck.iter().filter(|it| it.flag < SERVER_OPEN) {
            let id = actor(core);
            let rule = if absent.is_empty() { Rule::FlagMisuse } else { Rule::BarrierDivergence };
            self.error(rule, id, self.actors[id].site, |this| {
                describe_stuck_flag(id, flag, absent, absent.iter().next().map(|first| this.absence(actor(first))))
            });
        }
        !stuck.is_empty()
    }
}
