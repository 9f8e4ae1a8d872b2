//! The AICPU protocol with a single queue.
//!
//! A word has one writer at a time, so an await and the store to the same word that follows it are one step.

use hccl_sched_sim::Platform;

use super::state::{Message, Phase, SLOTS, Who};
use super::threads::Progress::{self, At, Blocked, Done};
use super::{Machine, Moved, Servers};
use crate::program::Op;
use crate::task::Collective;

/// What the server stores in the slot of FINALIZE.
const MARKER: u8 = 99;

impl Machine<'_> {
    pub(super) fn call_aicpu(&mut self, who: Who, op: &Op) -> Progress {
        let (tasks, step) = (&self.program.tasks, self[who].step);
        match *op {
            Op::Prepare { task, commit } if step == 1 => {
                let message = Message::Task { task, round: 0 };
                let commit = commit || tasks[task].collective == Collective::BatchWrite;
                self.post(who, tasks[task].group, self[who].slot[task], message, if commit { At(2) } else { Done })
            }
            Op::Prepare { task, .. } => self.grant(who, task, tasks[task].turns()),
            Op::Commit(task) => self.grant(who, task, tasks[task].unit),
            Op::Wait(task) | Op::Iterate { task, .. } => {
                if self.finished(who, task) < self[who].waited[task] + tasks[task].unit {
                    return Blocked;
                }
                self[who].waited[task] += tasks[task].unit;
                Done
            }
            Op::GroupSync { group, after } => {
                self.post(who, group, self[who].clients[group].next - 1, Message::GroupSync { after }, Done)
            }
            Op::Finalize { group, .. } => self.finalize_aicpu(who, group),
            _ => unreachable!("{op:?} has no shared step"),
        }
    }

    fn finished(&self, who: Who, task: usize) -> u8 {
        self.ranks[who.rank].groups[self.program.tasks[task].group].finished[usize::from(self[who].slot[task])]
    }

    fn post(&mut self, who: Who, group: usize, slot: u8, message: Message, then: Progress) -> Progress {
        let word = &mut self.ranks[who.rank].groups[group].messages[usize::from(slot)];
        if *word != 0 {
            return Blocked;
        }
        *word = message.pack();
        // Only posts wait for a reader, and only for a slot that is in use twice, so it can as well be prompt.
        while (0..self.program.groups).any(|group| self.step_reader(who.rank, group)) {}
        then
    }

    fn grant(&mut self, who: Who, task: usize, rounds: u8) -> Progress {
        let (slot, committed) = (usize::from(self[who].slot[task]), self[who].committed[task] + rounds);
        let allowed = &mut self.ranks[who.rank].groups[self.program.tasks[task].group].allowed[slot];
        if *allowed >= committed {
            return Blocked;
        }
        *allowed = committed;
        self[who].committed[task] = committed;
        Done
    }

    fn finalize_aicpu(&mut self, who: Who, group: usize) -> Progress {
        let position = self[who].clients[group].next;
        match self[who].step {
            1 => match self.last_prepared(who, group) {
                Some(last) if self.finished(who, last) < self.program.tasks[last].repeat => Blocked,
                _ => At(2),
            },
            2 => self.post(who, group, position, Message::Stop, At(3)),
            3 if self.ranks[who.rank].groups[group].finished[usize::from(position)] == MARKER => At(4),
            3 => Blocked,
            step => {
                self.ranks[who.rank].groups[group].finished[usize::from(step - 4)] = 0;
                if step - 4 == position { Done } else { At(step + 1) }
            }
        }
    }

    /// The slot in which the reader of a task's group has found it.
    fn slot_read(&self, rank: usize, task: usize) -> Option<usize> {
        let work = self.ranks[rank].groups[self.program.tasks[task].group].work;
        work.iter().position(|&message| message == Message::Task { task, round: 0 }.pack())
    }

    /// Starts the copies of a BatchWrite, if such servers do so at this point.
    fn issue(&mut self, rank: usize, task: usize, servers: Servers) {
        if self.program.tasks[task].collective == Collective::BatchWrite && self.servers == servers {
            self.ranks[rank].lanes[0].push(Message::Task { task, round: 0 });
        }
    }

    /// The reader takes the slots in order, and hands them to the executor.
    fn step_reader(&mut self, rank: usize, group: usize) -> bool {
        let queue = &self.ranks[rank].groups[group];
        let slot = queue.work.iter().take_while(|&&message| message != 0).count();
        match Message::unpack(queue.messages[slot]) {
            None => return false,
            Some(_) if queue.work.contains(&Message::Stop.pack()) => return false,
            Some(Message::GroupSync { after }) if self.slot_read(rank, after).is_none() => return false,
            Some(Message::Task { task, .. }) => self.issue(rank, task, Servers::Eager),
            Some(_) => {}
        }
        let queue = &mut self.ranks[rank].groups[group];
        queue.work[slot] = std::mem::take(&mut queue.messages[slot]);
        true
    }

    pub(super) fn step_executor(&mut self, rank: usize, group: usize) -> Moved {
        let (tasks, on_a3) = (&self.program.tasks, self.program.target.platform == Platform::A3);
        let queue = &mut self.ranks[rank].groups[group];
        let slot = usize::from(queue.slot);
        match (queue.phase, Message::unpack(queue.work[slot])) {
            (Phase::Exited, _) | (_, None) => return Ok(false),
            (Phase::Idle, Some(Message::Task { task, .. })) => {
                if queue.allowed[slot] <= queue.round {
                    return Ok(false);
                }
                if !on_a3 && queue.round + 1 == tasks[task].turns() {
                    queue.allowed[slot] = 0;
                }
                let meets = tasks[task].collective != Collective::BatchWrite;
                (queue.task, queue.phase) = (task as u8, if meets { Phase::Started } else { Phase::Transferred });
                self.issue(rank, task, Servers::Patient);
            }
            (Phase::Transferred, Some(Message::Task { task, .. })) => {
                (queue.round, queue.phase) = (queue.round + 1, Phase::Idle);
                queue.finished[slot] = queue.round;
                if queue.round == tasks[task].turns() {
                    (queue.slot, queue.round) = (queue.slot + 1, 0);
                }
            }
            (_, Some(Message::Task { .. })) => return self.transfer(rank, group),
            (_, Some(Message::GroupSync { after })) => {
                let source = self.slot_read(rank, after).expect("the reader has waited for it");
                if self.ranks[rank].groups[tasks[after].group].finished[source] < tasks[after].turns() {
                    return Ok(false);
                }
                self.ranks[rank].groups[group].slot += 1;
            }
            (_, Some(Message::Barrier)) => unreachable!("only a core's own queue has barriers"),
            // On 950 the marker does not wait for the executor, but Finalize has done so before it posts.
            (_, Some(Message::Stop)) => {
                if on_a3 {
                    queue.allowed = [0; SLOTS];
                }
                (queue.finished[slot], queue.phase) = (MARKER, Phase::Exited);
            }
        }
        Ok(true)
    }
}
