//! Runs a host function or core, and hands each of its requests to the file of its subject.

use std::time::Instant;

use hccl_sched_core::{Call, Rule, Severity};

use super::actor::State;
use super::{End, Execution, Served, Stop};
use crate::diagnose::Detail;
use crate::memory::Via;
use crate::order::{ActorId, Who};
use crate::runtime::guest::Request;
use crate::runtime::{Event, Priority, Trap};

impl Execution<'_> {
    pub(super) fn run_guest(&mut self, id: ActorId) {
        if self.actors[id].fiber.is_none() && self.spawn(id).is_err() {
            return;
        }
        let stop = loop {
            let Some(mut request) = self.actors[id].retry.take().or_else(|| self.next_request(id)) else { return };
            match self.plan_and_serve(id, &mut request) {
                Ok(answer) if self.end.is_none() => self.actors[id].answer = answer,
                Ok(_) => return,
                Err(stop @ (Stop::Retry(_) | Stop::Defer)) => {
                    self.actors[id].retry = Some(request);
                    break stop;
                }
                Err(stop) => break stop,
            }
        };
        self.finish_store(id);
        let actor = &mut self.actors[id];
        match stop {
            Stop::Retry(wait) | Stop::Park(wait) => (actor.state, actor.answer) = (State::Blocked(wait), 0),
            Stop::Defer => self.ready.push(id, Priority::Low),
            Stop::Requeued => actor.answer = 0,
            Stop::Halt => actor.state = State::Halted,
        }
    }

    fn plan_and_serve(&mut self, id: ActorId, request: &mut Request<'static>) -> Served {
        if self.slice_is_over(id) {
            return Err(Stop::Defer);
        }
        let Some(key) = self.look_of(id, self.actors[id].site, request) else { return self.serve(id, *request) };
        self.plan(id, key, request)?;
        if matches!(request, Request::Hccl { .. }) { self.serve(id, *request) } else { self.look(id, key, request) }
    }

    /// Resumes the guest. `None` if it has ended, or may not go on.
    fn next_request(&mut self, id: ActorId) -> Option<Request<'static>> {
        self.after_step(id);
        let actor = &mut self.actors[id];
        let event = actor.fiber.as_mut()?.resume(actor.answer);
        let (mut site, is_storing) = (actor.site, actor.store.is_some());
        self.undo_patch(id);
        match &event {
            Event::Request(chain, request) => {
                site = if self.sites.site(site) == chain { site } else { self.sites.id(chain) };
                is_storing.then(|| self.finish_store_before(id, site, request));
            }
            _ => self.finish_store(id),
        }
        self.actors[id].site = site;
        self.record_arrival(id);
        match self.before_step(id, event)? {
            Event::Request(_, request) => {
                if self.account(id, &request).is_ok() {
                    return Some(request);
                }
                self.actors[id].state = State::Halted;
            }
            Event::Returned => self.exit(id),
            Event::Trapped(trap) => self.trapped(id, trap),
        }
        None
    }

    fn trapped(&mut self, id: ActorId, trap: Trap) {
        self.record_arrival(id);
        let stack = self.actors[id].stack();
        let site = self.sites.id(&self.program.site_of_fault(trap.pc, trap.frame_pointer, stack.clone()));
        self.actors[id].site = site;
        self.actors[id].state = State::Halted;
        let rule = if trap.is_endless_loop() { Rule::Deadlock } else { Rule::KernelCrash };
        self.error(rule, id, site, |_| Detail::new(format!("{id} {}", trap.describe(&stack))).here("it stops here"));
        // The fault may have struck in the middle of anything, so no other core is trusted to run.
        self.end(End::Pointless);
    }

    fn serve(&mut self, id: ActorId, request: Request<'static>) -> Served {
        let on_host = Who::of(id) == Who::Host;
        match request {
            Request::Load { address, bytes, kind } => self.load(id, address, bytes, kind),
            Request::Store { address, bytes } => self.store(id, address, bytes),
            Request::Reach { address, bytes, writes } => Ok(self.reach(address, bytes, writes).unwrap_or(0)),
            Request::Move { to, from, bytes } => self.move_bytes(id, to, from, bytes, self.own_via(id)),
            Request::Transfer { to, from, bytes } => self.move_bytes(id, to, from, bytes, Via::DataCopy),
            Request::CopyIn(pieces) => self.on_pipe(id, &pieces, false, |this| this.copy_in(id, &pieces)),
            Request::CopyOut(pieces, atomic) => {
                self.on_pipe(id, &pieces, true, |this| this.copy_out(id, &pieces, atomic))
            }
            Request::Claim { address, bytes, is_used } => self.claim(id, address, bytes, is_used),
            Request::Flush(address) => self.flush(id, address),
            Request::DataSync => self.data_sync(id),
            Request::UseCache => self.use_cache(id),
            Request::Waited(lag) => self.waited(id, &lag),
            Request::Conflicts { address, bytes, writes } => {
                Ok(self.conflicts(&self.actors[id].clock, address, bytes, writes))
            }
            Request::PipeRace { excuse: Some(excuse), .. } if self.is_answered(id, excuse) => Ok(1),
            Request::PipeRace { conflict, memory, start, .. } => self.local_race(id, conflict, memory, start),
            Request::Cycle => Ok(self.actors[id].progress.timer.read()),
            Request::Tick { .. } => self.look_for_spin(id),
            Request::Print(text) => {
                self.console.print(text);
                Ok(0)
            }
            Request::Finding { rule, severity, message } => self.guest_finding(id, rule, severity, message),
            Request::Private => Ok(0),
            Request::Unknown => self.stop_at_unknown(id).map(|()| 0),
            Request::Lost { source, is_copied } => {
                self.lost(id, source, is_copied);
                Err(self.end(End::Pointless))
            }
            Request::Question | Request::Settle => {
                Err(self.refuse(id, "internal error: a core has alternatives outside a search"))
            }
            Request::Window(communicator) => self.window(id, communicator),
            Request::Aside(chore) => {
                let started = Instant::now();
                chore.0();
                self.pace.excuse(started.elapsed());
                Ok(0)
            }
            Request::Refuse(reason) => Err(self.refuse(id, reason)),

            Request::Alloc { name, bytes } if on_host => self.alloc(id, name, bytes),
            Request::OwnBlocking => {
                self.activity.own_blockings += 1;
                Ok(0)
            }
            Request::Tiling(bytes) if on_host => self.tiling(id, bytes),
            Request::Launch { kernel, kernel_type, blocks, tiling_key, queued, contexts } if on_host => {
                self.launch(id, kernel, (kernel_type, blocks), tiling_key, queued, contexts)
            }
            Request::Join if on_host => self.join(id),
            Request::Communicator { name, members } if on_host => self.new_communicator(id, name, members),
            Request::Barrier if on_host => self.host_barrier(id),
            Request::Alloc { .. } | Request::Tiling(_) | Request::Launch { .. } | Request::Join | Request::Barrier => {
                Err(self.refuse(id, "a kernel calls a member of hccl_sched::Rank, which only the host function may do"))
            }
            _ => match Who::of(id) {
                Who::Core(core) => self.serve_core(id, core, request),
                _ => Err(self.refuse(id, "the host function makes a call that only a kernel may make: use Launch")),
            },
        }
    }

    fn serve_core(&mut self, id: ActorId, core: hccl_sched_core::CoreId, request: Request<'static>) -> Served {
        match request {
            Request::NewClient { server, config } => self.new_client(id, core, server, config),
            Request::Operand { rows, holes } => {
                self.on_pipe(id, &rows, false, |this| this.read_operand(id, &rows, holes))
            }
            Request::Multiply(shape) => self.multiply(id, shape),
            Request::Matmul(step) => self.matmul_step(id, core, step),
            Request::CopyClient(client) => self.copy_client(id, client as usize),
            Request::Hccl { client, call } => self.call(id, client as usize, call),
            Request::SyncAll { aiv_only, after, holds } => self.sync_all(id, core, aiv_only, after, holds),
            Request::SoftSyncAll { workspace, cores } => self.soft_sync_all(id, core, workspace, cores),
            Request::SetFlag { mode, id: flag, after } => self.set_flag(id, core, mode, flag, after),
            Request::WaitFlag { mode, id: flag, holds } => self.wait_flag(id, core, mode, flag, holds),
            _ => unreachable!("`serve` takes all other requests"),
        }
    }

    pub(super) fn guest_finding(&mut self, id: ActorId, rule: Rule, severity: Severity, message: &str) -> Served {
        if rule == Rule::UninitialisedRead {
            self.stop_at_unknown(id)?;
        }
        let site = self.actors[id].site;
        self.report(rule, severity, id, site, |_| Detail::new(message).here(format!("on {id}")));
        match rule {
            _ if severity == Severity::Warning => Ok(0),
            Rule::ExpectationFailed | Rule::UninitialisedRead => Ok(0),
            Rule::KernelCrash => {
                self.actors[id].state = State::Halted;
                Err(self.end(End::Pointless))
            }
            _ => Err(Stop::Halt),
        }
    }
}

/// Whether a request leaves the world as it was, so that a loop of such requests can be a wait.
pub(super) fn is_quiet(request: &Request) -> bool {
    match request {
        Request::Hccl { call, .. } => is_getter(call) || matches!(call, Call::Query { .. }),
        Request::Finding { severity, .. } => *severity == Severity::Warning,
        Request::Load { .. }
        | Request::Reach { .. }
        | Request::CopyIn(_)
        | Request::Flush(_)
        | Request::DataSync
        | Request::UseCache
        | Request::Waited(_)
        | Request::Conflicts { .. }
        | Request::PipeRace { .. }
        | Request::Cycle
        | Request::Question
        | Request::Settle
        | Request::Tick { .. }
        | Request::Window(_)
        | Request::Communicator { .. }
        | Request::Aside(_)
        | Request::Print(_) => true,
        _ => false,
    }
}

pub(super) fn is_getter(call: &Call) -> bool {
    use Call::*;
    matches!(call, GetRankId | GetRankDim | GetQueueNum | GetWindowsInAddr { .. } | GetWindowsOutAddr { .. })
}
