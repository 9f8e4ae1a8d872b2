//! What a round moves, and when the ranks meet.
//!
//! A round may touch its buffers at any time between its start and its signal. Every other access in that time is a
//! race, so the data can move in a single step.

use super::state::{Phase, UNINITIALISED};
use super::{Failure, Machine, Moved};
use crate::program::{Collective, Task, Value, Word};

/// A sum with an uninitialised term is uninitialised.
pub(super) fn add(a: Value, b: Value) -> Value {
    if a == UNINITIALISED || b == UNINITIALISED { UNINITIALISED } else { a + b }
}

/// One rank's part in a round.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) task: Task,
    rank: usize,
    round: u8,
}

impl Part {
    /// The word that goes to `peer`.
    pub(super) fn input(self, peer: usize) -> Word {
        let block = match self.task.collective {
            Collective::AllReduce | Collective::AllGather => 0,
            _ => peer as u8,
        };
        Word { rank: self.rank, index: self.task.send + self.round + block * self.task.repeat }
    }

    /// The word that receives from `peer`, or for AlltoAllvWrite the word of `peer` that this rank writes.
    pub(super) fn output(self, peer: usize) -> Word {
        let (rank, block) = match self.task.collective {
            Collective::AllReduce | Collective::ReduceScatter => (self.rank, 0),
            Collective::AllGather | Collective::AlltoAll | Collective::AlltoAllV => (self.rank, peer as u8),
            Collective::AlltoAllvWrite => (peer, self.rank as u8),
        };
        Word { rank, index: self.task.recv + self.round + block * self.task.repeat }
    }
}

impl Machine<'_> {
    pub(super) fn part(&self, rank: usize, group: usize) -> Part {
        let server = &self.ranks[rank].groups[group];
        Part { task: self.program.tasks[usize::from(server.task)], rank, round: server.round }
    }

    pub(super) fn transfer(&mut self, rank: usize, group: usize) -> Moved {
        let (ranks, own) = (0..self.ranks.len(), self.part(rank, group));
        let phase = |rank: usize| self.ranks[rank].groups[group].phase;
        if own.task.collective == Collective::AlltoAllvWrite && phase(rank) == Phase::Started {
            // There is no entry rendezvous.
            ranks.for_each(|peer| self[own.output(peer)] = self[own.input(peer)]);
            self.ranks[rank].groups[group].phase = Phase::Written;
            return Ok(true);
        }
        if ranks.clone().any(|peer| !matches!(phase(peer), Phase::Started | Phase::Written)) {
            return Ok(false);
        }
        let parts: Vec<_> = ranks.clone().map(|peer| self.part(peer, group)).collect();
        if parts.iter().any(|part| part.task.collective != own.task.collective) {
            return Err(Failure::Undefined("ranks meet with different ops"));
        }
        // Rank 0 takes the step for all.
        if rank != 0 || ranks.clone().any(|peer| phase(peer) != phase(0)) {
            return Ok(false);
        }
        for to in ranks.clone() {
            let inputs: Vec<_> = parts.iter().map(|from| self[from.input(to)]).collect();
            match own.task.collective {
                Collective::AlltoAllvWrite => {}
                Collective::AllReduce | Collective::ReduceScatter => {
                    self[parts[to].output(to)] = inputs.into_iter().fold(0, add)
                }
                _ => ranks.clone().for_each(|from| self[parts[to].output(from)] = inputs[from]),
            }
            self.ranks[to].groups[group].phase = Phase::Transferred;
        }
        Ok(true)
    }
}
