//! The private half of each `Hccl<>` call, and the misuses that show in a core's own counts.

use hccl_sched_sim::{CcuRevision, CoreKind, CoreType};

use super::state::Who;
use super::{Failure, Machine};
use crate::program::{Op, Value};
use crate::task::{Collective, Task};

impl Machine<'_> {
    pub(super) fn is_worker(&self, who: Who) -> bool {
        let (core, config) = (self.program.cores[who.core], self.program.config);
        let excluded = match config.core_type {
            CoreType::OnAiv => Some(CoreKind::Aic),
            CoreType::OnAic => Some(CoreKind::Aiv),
            _ => None,
        };
        self.program.has_queues() || i64::from(core.index) == config.block_id && Some(core.kind) != excluded
    }

    /// The tasks that a core has prepared in a group.
    pub(super) fn prepared(&self, who: Who, group: usize) -> impl Iterator<Item = usize> {
        let tasks = &self.program.tasks;
        (0..tasks.len()).filter(move |&task| tasks[task].group == group && self[who].handle[task] > 0)
    }

    pub(super) fn last_prepared(&self, who: Who, group: usize) -> Option<usize> {
        self.prepared(who, group).max_by_key(|&task| self[who].handle[task])
    }

    fn require_open(&mut self, who: Who, group: usize) -> Result<(), Failure> {
        match self[who].clients[group] {
            client if !client.initialised => Err(Failure::Undefined("a call before InitV2")),
            client if client.finalized && self.is_worker(who) => Err(Failure::Undefined("a call after Finalize")),
            client if client.finalized => {
                self.misuses.insert(&["use-after-finalize"]);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn require_handle(&mut self, who: Who, task: usize) -> Result<(), Failure> {
        self.require_open(who, self.program.tasks[task].group)?;
        if self[who].handle[task] == 0 { Err(Failure::Undefined("a handle that no Prepare gave")) } else { Ok(()) }
    }

    /// Does what a call does before it touches anything shared. Returns whether that is all of it.
    pub(super) fn enter_call(&mut self, who: Who, op: &Op) -> Result<bool, Failure> {
        let (tasks, target) = (&self.program.tasks, self.program.target);
        let ccu = target.is_ccu();
        match *op {
            Op::Init { group } => {
                self[who].clients[group].initialised = true;
                Ok(!(ccu && target.revision == CcuRevision::B && self.is_worker(who)))
            }
            Op::Prepare { task, commit } => {
                let (group, commit) = (tasks[task].group, commit || tasks[task].collective == Collective::BatchWrite);
                self.require_open(who, group)?;
                let rival = |core| core != who && self.is_worker(core) && self.prepared(core, group).count() > 0;
                if self.is_worker(who) && !self.program.has_queues() && self.cores_of(who.rank).any(rival) {
                    return Err(Failure::Undefined("two workers post to the same slots"));
                }
                let base = self.prepared(who, group).map(|earlier| tasks[earlier].repeat).sum();
                self[who].slot[task] = if ccu { base } else { self[who].clients[group].next };
                self[who].handle[task] = self.prepared(who, group).count() as u8 + 1;
                if !ccu {
                    self[who].clients[group].next += 1;
                }
                if commit {
                    self.note_overtaking(who, task);
                    self[who].committed[task] = if self.is_worker(who) && !ccu { 0 } else { tasks[task].turns() };
                }
                Ok(!self.is_worker(who) || (ccu && !commit))
            }
            // The handle is still -1: Commit is ignored, and Wait returns -1.
            Op::Commit(task) | Op::Wait(task) if self[who].handle[task] == 0 => {
                self.require_open(who, tasks[task].group)?;
                self.misuses.insert(&["invalid-handle", "core-kind-mismatch"]);
                Ok(true)
            }
            Op::Commit(task) | Op::Wait(task) if self.program.has_queues() => {
                self.require_handle(who, task).map(|()| true)
            }
            Op::QueueBarrier => self.require_open(who, 0).map(|()| false),
            Op::Commit(task) => {
                self.require_handle(who, task)?;
                if self[who].committed[task] >= tasks[task].turns() {
                    return match ccu && self.is_worker(who) {
                        true => Err(Failure::Undefined("a round past the buffers")),
                        false => Ok(true),
                    };
                }
                self.note_overtaking(who, task);
                self[who].committed[task] += tasks[task].unit * u8::from(ccu || !self.is_worker(who));
                Ok(!self.is_worker(who))
            }
            Op::Wait(task) => self.enter_wait(who, task),
            Op::Iterate { task, sync, register } => {
                self.require_handle(who, task)?;
                let (spec, cursor) = (&tasks[task], self[who].cursor[task]);
                if cursor >= spec.turns() {
                    self[who].registers[register] = -1;
                    return Ok(true);
                }
                let distance = (cursor + spec.unit - 1) % spec.steps;
                let peer = (who.rank as u8 + if sync { spec.steps - distance } else { distance }) % spec.steps;
                (self[who].registers[register], self[who].cursor[task]) = (peer as Value, cursor + spec.unit);
                if sync { self.enter_wait(who, task) } else { Ok(true) }
            }
            Op::GroupSync { group, after } => {
                self.require_open(who, group)?;
                self.require_handle(who, after)?;
                self[who].clients[group].next += 1;
                Ok(!self.is_worker(who))
            }
            Op::Finalize { group, .. } => {
                self.require_open(who, group)?;
                self[who].clients[group].finalized = true;
                if ccu && self.is_worker(who) && self.last_prepared(who, group).is_none() {
                    return Err(Failure::Undefined("Finalize without a Prepare on CCU"));
                }
                Ok(!self.is_worker(who))
            }
            _ => Ok(false),
        }
    }

    fn enter_wait(&mut self, who: Who, task: usize) -> Result<bool, Failure> {
        self.require_handle(who, task)?;
        let (spec, ccu) = (&self.program.tasks[task], self.program.target.is_ccu());
        let (committed, waited) = (self[who].committed[task], self[who].waited[task]);
        if waited >= spec.turns() {
            self.misuses.extend(ccu.then_some(&["too-many-waits"][..]));
        } else if waited >= committed {
            self.misuses.insert(&["wait-before-commit"]);
        }
        if ccu && self[who].slot[task] + waited != self[who].clients[spec.group].tail {
            self.misuses.insert(&["wait-order", "too-few-waits"]);
        }
        // In these cases Wait returns -1 at once.
        Ok(if ccu { committed == 0 } else { waited >= committed })
    }

    /// On CCU rounds run in the order of their Commits, while Wait assumes that of the Prepares.
    fn note_overtaking(&mut self, who: Who, task: usize) {
        let (tasks, thread) = (&self.program.tasks, self[who]);
        let behind =
            |other: usize| thread.handle[other] < thread.handle[task] && thread.committed[other] < tasks[other].repeat;
        if self.program.target.is_ccu() && self.prepared(who, tasks[task].group).any(behind) {
            self.misuses.insert(&["commit-order"]);
        }
    }

    /// On CCU a handle's uncommitted rounds are dropped in silence.
    pub(super) fn note_unfinished_handles(&mut self, who: Who) {
        let short =
            |(task, spec): (usize, &Task)| self[who].handle[task] > 0 && self[who].committed[task] < spec.repeat;
        if self.program.target.is_ccu() && self.program.tasks.iter().enumerate().any(short) {
            self.misuses.insert(&["too-few-commits"]);
        }
    }

    /// A follower that prepares more than its worker has made a call that nothing sends.
    pub(super) fn note_disagreeing_cores(&mut self, rank: usize) {
        for group in 0..self.program.groups {
            let most = |worker| {
                let cores = self.cores_of(rank).filter(|&core| self.is_worker(core) == worker);
                cores.map(|core| self.prepared(core, group).count()).max()
            };
            if most(false) > most(true) {
                self.misuses.insert(&["no-worker"]);
            }
        }
    }
}
