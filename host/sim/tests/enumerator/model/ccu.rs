//! The CCU protocol, in both revisions of its client.
//!
//! Nobody reads `args` before `go` is set, so the two are stored in one step, and taken in one step.

use hccl_sched_sim::CcuRevision;

use super::state::{Group, Message, Phase, SLOTS, Who};
use super::threads::Progress::{self, At, Blocked, Done};
use super::{Machine, Moved};
use crate::program::{Op, Theme};

impl Machine<'_> {
    fn ring(&mut self, who: Who, group: usize) -> &mut Group {
        &mut self.ranks[who.rank].groups[group]
    }

    fn slot_of(&self, round: u8) -> usize {
        match self.program.theme {
            Some(Theme::Ring { slots }) => (round % slots).into(),
            _ => usize::from(round) % SLOTS,
        }
    }

    pub(super) fn call_ccu(&mut self, who: Who, op: &Op) -> Progress {
        match *op {
            // Only the worker of revision B has this step.
            Op::Init { group } => {
                self.ring(who, group).progress = 0;
                Done
            }
            Op::Prepare { task, .. } => {
                self.send(who, task);
                if self.can_send(who, task) { At(1) } else { Done }
            }
            Op::Commit(task) => {
                self.send(who, task);
                Done
            }
            Op::Wait(task) if self.is_worker(who) => self.wait_as_worker(who, task),
            Op::Wait(task) => self.wait_as_follower(who, task),
            Op::Finalize { group, .. } => self.finalize_ccu(who, group),
            _ => unreachable!("{op:?} has no shared step"),
        }
    }

    fn fill(&mut self, who: Who, group: usize, round: u8, message: Message) {
        let slot = self.slot_of(round);
        let ring = self.ring(who, group);
        (ring.messages[slot], ring.allowed[slot]) = (message.pack(), 1);
    }

    fn can_send(&self, who: Who, task: usize) -> bool {
        let (thread, client) = (&self[who], self[who].clients[self.program.tasks[task].group]);
        thread.cursor[task] < thread.committed[task] && client.busy & 1 << self.slot_of(client.next) == 0
    }

    /// Sends a round, unless the task has none that is committed, or the ring is full.
    fn send(&mut self, who: Who, task: usize) {
        if !self.can_send(who, task) {
            return;
        }
        let group = self.program.tasks[task].group;
        let (head, round) = (self[who].clients[group].next, self[who].cursor[task]);
        if head != self[who].slot[task] + round {
            self.misuses.insert(&["commit-order", "ring-overrun"]);
        }
        self.fill(who, group, head, Message::Task { task, round });
        self[who].cursor[task] += 1;
        self[who].clients[group].busy |= 1 << self.slot_of(head);
        self[who].clients[group].next += 1;
    }

    /// The group, the round that a Wait is for, and `tail`.
    fn awaited(&self, who: Who, task: usize) -> (usize, u8, u8) {
        let (group, thread) = (self.program.tasks[task].group, &self[who]);
        (group, thread.slot[task] + thread.waited[task], thread.clients[group].tail)
    }

    fn end_wait(&mut self, who: Who, task: usize) -> Progress {
        let group = self.program.tasks[task].group;
        self[who].waited[task] += 1;
        self[who].clients[group].tail += 1;
        Done
    }

    fn wait_as_worker(&mut self, who: Who, task: usize) -> Progress {
        let ((group, round, tail), step) = (self.awaited(who, task), self[who].step);
        let slot = self.slot_of(round);
        if (self[who].cursor[task]..self[who].committed[task]).contains(&self[who].waited[task]) {
            // The round is not sent, so only the signal of one a whole ring earlier can end the Wait.
            self.misuses.insert(&["ring-overrun"]);
        }
        let ring = self.ring(who, group);
        match step {
            1 if ring.finished[slot] == 0 => Blocked,
            1 => At(2),
            2 => {
                ring.progress = tail + 1;
                At(3)
            }
            _ => {
                ring.finished[slot] = 0;
                self[who].clients[group].busy &= !(1 << slot);
                let next = self.prepared(who, group).find(|&next| self[who].handle[next] == self[who].handle[task] + 1);
                let deferred = self[who].cursor[task] < self[who].committed[task];
                self.send(who, next.filter(|_| !deferred).unwrap_or(task));
                self.end_wait(who, task)
            }
        }
    }

    fn wait_as_follower(&mut self, who: Who, task: usize) -> Progress {
        let ((group, round, tail), step) = (self.awaited(who, task), self[who].step);
        let slot = self.slot_of(round);
        let ring = self.ring(who, group);
        match step {
            1 if ring.finished[slot] == 0 => At(2),
            2 if ring.progress <= tail => At(1),
            _ => {
                if ring.slot <= round && step == 1 {
                    // The signal is that of a round a whole ring earlier.
                    self.misuses.insert(&["ring-overrun"]);
                } else if ring.slot <= round {
                    // Wait returns before its round has ended: on another round's count, or on the last launch's.
                    let stale = ring.progress > ring.slot;
                    self.misuses.insert(if stale { &["data-race"] } else { &["wait-order", "too-few-waits"] });
                }
                self.end_wait(who, task)
            }
        }
    }

    fn finalize_ccu(&mut self, who: Who, group: usize) -> Progress {
        let last = self.last_prepared(who, group).expect("Finalize without a Prepare is undefined");
        if self[who].step == 4 {
            self.ring(who, group).progress = 0;
            Done
        } else if self[who].waited[last] != self[who].cursor[last] {
            match self.wait_as_worker(who, last) {
                Done => At(1),
                progress => progress,
            }
        } else {
            if self.prepared(who, group).any(|task| self[who].cursor[task] < self[who].committed[task]) {
                self.misuses.insert(&["ring-overrun"]);
            }
            self.fill(who, group, self[who].clients[group].tail, Message::Stop);
            if self.program.target.revision == CcuRevision::A { At(4) } else { Done }
        }
    }

    pub(super) fn step_ccu_server(&mut self, rank: usize, group: usize) -> Moved {
        let slot = self.slot_of(self.ranks[rank].groups[group].slot);
        let ring = &mut self.ranks[rank].groups[group];
        match ring.phase {
            Phase::Exited => return Ok(false),
            Phase::Idle if ring.allowed[slot] == 0 => return Ok(false),
            Phase::Idle => {
                ring.allowed[slot] = 0;
                match Message::unpack(ring.messages[slot]) {
                    Some(Message::Task { task, round }) => {
                        (ring.task, ring.round, ring.phase) = (task as u8, round, Phase::Started);
                    }
                    _ => ring.phase = Phase::Exited,
                }
            }
            Phase::Started | Phase::Written => return self.transfer(rank, group),
            Phase::Transferred => (ring.finished[slot], ring.slot, ring.phase) = (1, ring.slot + 1, Phase::Idle),
        }
        Ok(true)
    }
}
