//! Serves the steps between a block's Matmul server and its clients.

use hccl_sched_core::sync::FlagRoute;
use hccl_sched_core::{CoreId, CoreSet, KernelType, Rule, sync};

use super::{Execution, Served};
use crate::device::{Answer, CLIENTS_QUIT, SERVER_OPEN};
use crate::diagnose::{StepKind, describe_stuck_matmul};
use crate::order::{ActorId, Pipe, Who};
use crate::runtime::guest::MatmulStep;

impl Execution<'_> {
    pub(super) fn matmul_step(&mut self, id: ActorId, core: CoreId, step: MatmulStep) -> Served {
        let (grid, site) = (self.launch_of(id).grid, self.actors[id].site);
        let across = sync::flag_route(grid, core, 2, 0).map_err(|violation| self.halt(id, violation))?;
        match step {
            MatmulStep::Open => {
                self.launch_of(id).matmul.open(core);
                self.record(id, StepKind::Flag, || "serves Matmul".into());
                self.raise(id, core, FlagRoute { counter: SERVER_OPEN, ..across }, None)
            }
            MatmulStep::Serve => self.take_flag(id, core, CLIENTS_QUIT, Pipe::S),
            MatmulStep::Register(objects) => {
                self.record(id, StepKind::Other, || "registers its Matmul objects".into());
                let clash = self.launch_of(id).matmul.register(grid.platform, core, site, objects);
                clash.iter().for_each(|fault| self.fault(fault));
                Ok(0)
            }
            MatmulStep::Connect => self.take_flag(id, core, SERVER_OPEN, Pipe::Mte1),
            MatmulStep::Answer => {
                let taken = self.actors[id].clock.release().now;
                self.record(id, StepKind::Wait, || "waits for its Matmul server".into());
                if grid.kernel_type == KernelType::MixAic12 {
                    self.products.ties.answer(Answer { taken, site });
                }
                Ok(0)
            }
            MatmulStep::Tie(begins) if grid.kernel_type == KernelType::MixAic12 => {
                let clock = self.actors[id].clock.frozen();
                match begins {
                    true => self.products.ties.begin(clock, site),
                    false => self.products.ties.end(&clock, site).iter().for_each(|fault| self.fault(fault)),
                }
                Ok(0)
            }
            MatmulStep::Tie(_) => Ok(0),
            MatmulStep::Quit => self.raise(id, core, FlagRoute { counter: CLIENTS_QUIT, ..across }, None),
        }
    }

    pub(super) fn is_serving(&self, id: ActorId) -> bool {
        matches!(Who::of(id), Who::Core(core) if self.streams[id.stream()].matmul.is_server(core))
    }

    /// Explains the endless wait of a server or client. False if the cause lies elsewhere.
    pub(super) fn diagnose_matmul(&mut self, id: ActorId, core: CoreId, counter: u8) -> bool {
        let launch = &self.streams[id.stream()];
        let others = sync::flag_route(launch.grid, core, 2, 0).map_or(CoreSet::EMPTY, |route| route.receivers);
        let missing: CoreSet = match counter {
            SERVER_OPEN => others,
            _ => others.iter().filter(|&other| !launch.matmul.has_registered(other)).collect(),
        };
        // A client that has registered is stuck for a reason of its own.
        if let Some(first) = missing.iter().next() {
            self.error(Rule::Deadlock, id, self.actors[id].site, |this| {
                describe_stuck_matmul(id, counter, missing, this.absence(Who::Core(first).on(id.stream())))
            });
        }
        !missing.is_empty()
    }
}
