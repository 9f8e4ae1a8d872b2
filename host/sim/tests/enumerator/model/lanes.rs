//! BatchWrite. Its copies run in order in a lane: on A2 the rank has one, and on A3 each core's queue is one.

use super::state::{Lane, Message, Phase, Who};
use super::threads::Progress::{self, Done};
use super::{Failure, Machine, Moved};
use crate::program::{Op, Word};

impl Lane {
    pub(super) fn push(&mut self, message: Message) {
        *self.messages.iter_mut().find(|free| **free == 0).expect("a lane has room for all") = message.pack();
    }

    fn pop(&mut self) {
        self.messages[0] = 0;
        self.messages.rotate_left(1);
        self.record = 0;
    }

    pub(super) fn front(&self) -> Option<Message> {
        Message::unpack(self.messages[0])
    }
}

impl Machine<'_> {
    pub(super) fn lanes(&self) -> usize {
        if self.program.has_queues() { self.program.cores.len() } else { self.program.has_batch_write().into() }
    }

    /// A call of a core that has a queue of its own. Nothing is counted, and nothing blocks.
    pub(super) fn call_queued(&mut self, who: Who, op: &Op) -> Result<Progress, Failure> {
        let lane = &mut self.ranks[who.rank].lanes[who.core];
        let message = match *op {
            Op::Prepare { task, .. } => Message::Task { task, round: 0 },
            Op::QueueBarrier => Message::Barrier,
            Op::Finalize { .. } if lane.is_unfenced => return Err(Failure::Undefined("a queue is not drained")),
            Op::Finalize { .. } => Message::Stop,
            _ => return Ok(Done),
        };
        lane.is_unfenced = matches!(message, Message::Task { .. });
        lane.push(message);
        Ok(Done)
    }

    /// The source and target of the copy that a lane is at.
    pub(super) fn copy_due(&self, rank: usize, lane: usize) -> Option<(Word, Word)> {
        let lane = &self.ranks[rank].lanes[lane];
        let Message::Task { task, .. } = lane.front()? else { return None };
        let (task, peer) = (&self.program.tasks[task], (rank + 1) % self.ranks.len());
        Some((Word { rank, index: task.send + lane.record }, Word { rank: peer, index: task.recv + lane.record }))
    }

    pub(super) fn step_lane(&mut self, rank: usize, index: usize) -> Moved {
        if let Some((source, target)) = self.copy_due(rank, index) {
            self[target] = self[source];
            let lane = &mut self.ranks[rank].lanes[index];
            lane.record += 1;
            if let Some(Message::Task { task, .. }) = lane.front()
                && lane.record == self.program.tasks[task].counts[rank][target.rank]
            {
                lane.pop();
            }
            return Ok(true);
        }
        // The first lane takes the steps that need them all.
        let count = self.lanes();
        let (lanes, front) = (&self.ranks[rank].lanes[..count], self.ranks[rank].lanes[0].front());
        if index != 0 || front.is_none() || lanes.iter().any(|lane| lane.front() != front) {
            return Ok(false);
        }
        self.ranks[rank].lanes[..count].iter_mut().for_each(Lane::pop);
        if front == Some(Message::Stop) {
            self.ranks[rank].groups[0].phase = Phase::Exited;
        }
        Ok(true)
    }
}
