//! Runs one queue of a server.

use hccl_sched_core::{Handle, Server, ServerType, Step};

use super::actor::{State, Wait};
use super::endpoint::opened;
use super::{Execution, Stop};
use crate::diagnose::StepKind;
use crate::hccl::{Port, SignalLog};
use crate::order::{ActorId, Who};
use crate::wait::Target;

impl Execution<'_> {
    pub(super) fn run_server(&mut self, id: ActorId, group: u8, queue: u8) {
        let stop = loop {
            let step = self.drive(id, group, |server, port, log| server.step(port, log, queue)).0;
            let done = match step {
                Ok(Step::Pending(awaiting)) => Err(Stop::Retry(self.await_words(id, group, awaiting))),
                Ok(Step::Round(round)) => self.arrive(id, group, round),
                Ok(Step::Copies(copies)) => self.batch_write(id, group, copies),
                Ok(Step::GroupSync { group: source, handle }) => self.group_sync(id, source, handle),
                Ok(Step::QueueBarrier) => self.queue_barrier(id, group),
                Ok(_) => {
                    self.join_writer(id, group);
                    return self.exit(id);
                }
                Err(violation) => Err(self.server_error(id, group, violation)),
            };
            match done {
                Ok(()) => self.complete_step(id),
                Err(stop) => break stop,
            }
        };
        match stop {
            Stop::Retry(wait) | Stop::Park(wait) => self.actors[id].state = State::Blocked(wait),
            Stop::Halt => self.actors[id].state = State::Halted,
            Stop::Defer | Stop::Requeued => {}
        }
    }

    fn server_error(&mut self, id: ActorId, group: u8, violation: hccl_sched_core::Violation) -> Stop {
        match self.endpoint(id.stream(), group).ledger.unsettled() {
            Some(cause) => drop(self.breach(cause)),
            None => self.violation(id, violation),
        }
        Stop::Halt
    }

    /// Lets the core's server do something, and passes on what follows from it.
    fn drive<T>(
        &mut self,
        id: ActorId,
        group: u8,
        act: impl FnOnce(&mut Server, &mut Port, &mut SignalLog) -> T,
    ) -> (T, SignalLog) {
        let server = opened(&mut self.streams, id.stream(), group).server.as_mut();
        let server = server.expect("a queue runs only if there is a server");
        let (mut port, mut log) = (Port::new(self.memory.arena, 0..0), SignalLog::default());
        let result = act(server, &mut port, &mut log);
        let wrote = port.wrote;
        let drained = log.releases_answer();
        self.order(id, group, &log, |this| {
            if drained {
                this.record(id, StepKind::Finalize, || "answers Finalize".into());
            }
        });
        log.warnings.iter().for_each(|&warning| self.violation(id, warning));
        if wrote {
            self.wake_sleepers(id.stream(), group);
        }
        (result, log)
    }

    /// Signals that a queue's step is done.
    pub(super) fn complete_step(&mut self, id: ActorId) {
        let Who::Server { group, queue } = Who::of(id) else { return };
        let ((), log) = self.drive(id, group, |server, port, log| server.complete(port, log, queue));
        if self.endpoint(id.stream(), group).kind == ServerType::Ccu {
            self.seat_mut(id.stream(), group).has_run_ccu = true;
            return;
        }
        for (slot, signal) in self.endpoint(id.stream(), group).finished_turns(&log) {
            let target =
                Target::Query { rank: id.rank, launch: self.launch_of(id).log.id.number, group, slot: slot.into() };
            self.publish_turn(id.rank, target, signal);
        }
        let other = Who::Server { group: 1 - group, queue: 0 }.on(id.stream());
        if self.find_endpoint(id.stream(), 1 - group).is_some()
            && matches!(self.actors[other].wait(), Some(Wait::Group(..)))
        {
            self.wake(other);
        }
    }

    fn group_sync(&mut self, id: ActorId, source: u8, handle: Handle) -> Result<(), Stop> {
        let finished = self
            .find_endpoint(id.stream(), source)
            .and_then(|endpoint| endpoint.signalled(&endpoint.server.as_ref()?.last_turn_of(handle)?));
        let Some(signal) = finished.cloned() else { return Err(Stop::Retry(Wait::Group(source, handle))) };
        self.actors[id].clock.acquire(&signal);
        self.record_acquire(id, signal.now);
        self.record(id, StepKind::Wait, || format!("InterHcclGroupSync({source}, {handle})"));
        let mark = self.mark(id);
        self.endpoint(id.stream(), source).ledger.depend(mark).map_or(Ok(()), |breach| self.breach(breach))
    }

    fn queue_barrier(&mut self, id: ActorId, group: u8) -> Result<(), Stop> {
        let arrival = self.actors[id].clock.release();
        let opening = opened(&mut self.streams, id.stream(), group).fence(id, arrival);
        let (queues, meeting) = opening.ok_or(Stop::Park(Wait::Queues))?;
        self.record_barrier(&queues, "QueueBarrier");
        for queue in queues {
            self.actors[queue].clock.leave(&meeting);
            if queue != id {
                self.complete_step(queue);
                self.wake(queue);
            }
        }
        Ok(())
    }
}
