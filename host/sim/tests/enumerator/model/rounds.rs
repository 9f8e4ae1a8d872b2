//! What a round moves, and when the ranks meet.
//!
//! A round may touch its buffers at any time between its start and its signal. Every other access in that time is a
//! race, so the data can move in a single step.

use super::state::{Phase, UNINITIALISED};
use super::{Failure, Machine, Moved, Servers};
use crate::program::{MAX_RANKS, Value, Word};
use crate::task::{Collective, Task};

/// A sum with an uninitialised term is uninitialised.
pub(super) fn add(a: Value, b: Value) -> Value {
    if a == UNINITIALISED || b == UNINITIALISED { UNINITIALISED } else { a + b }
}

/// One rank's part in a turn.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) task: &'a Task,
    rank: usize,
    turn: u8,
}

fn words(rank: usize, indices: std::ops::Range<u8>) -> impl ExactSizeIterator<Item = Word> {
    indices.map(move |index| Word { rank, index })
}

impl Part<'_> {
    /// The words that go to `peer`.
    pub(super) fn inputs(self, peer: usize) -> impl ExactSizeIterator<Item = Word> {
        words(self.rank, self.task.inputs(self.turn, self.rank, peer))
    }

    /// The words that receive from `peer`, or for AlltoAllvWrite those of `peer` that this rank writes.
    pub(super) fn outputs(self, peer: usize) -> impl ExactSizeIterator<Item = Word> {
        let writes = self.task.collective == Collective::AlltoAllvWrite;
        let (from, to) = if writes { (self.rank, peer) } else { (peer, self.rank) };
        words(to, self.task.outputs(self.turn, from, to))
    }
}

impl<'a> Machine<'a> {
    pub(super) fn part(&self, rank: usize, group: usize) -> Part<'a> {
        let server = &self.ranks[rank].groups[group];
        Part { task: &self.program.tasks[usize::from(server.task)], rank, turn: server.round }
    }

    fn copy(&mut self, sources: impl Iterator<Item = Word>, targets: impl Iterator<Item = Word>) {
        sources.zip(targets).for_each(|(source, target)| self[target] = self[source]);
    }

    pub(super) fn transfer(&mut self, rank: usize, group: usize) -> Moved {
        let (ranks, own) = (0..self.ranks.len(), self.part(rank, group));
        let phase = |rank: usize| self.ranks[rank].groups[group].phase;
        if own.task.collective == Collective::AlltoAllV && self.servers == Servers::Eager {
            return Ok(self.transfer_pairwise(rank, own));
        } else if own.task.collective == Collective::AlltoAllvWrite && phase(rank) == Phase::Started {
            // There is no entry rendezvous.
            ranks.for_each(|peer| self.copy(own.inputs(peer), own.outputs(peer)));
            self.ranks[rank].groups[group].phase = Phase::Written;
            return Ok(true);
        }
        // Rank 0 takes the step for all.
        if rank != 0 || ranks.clone().any(|peer| !matches!(phase(peer), Phase::Started | Phase::Written)) {
            return Ok(false);
        }
        let parts: [_; MAX_RANKS] = std::array::from_fn(|peer| self.part(peer % ranks.end, group));
        let parts = &parts[ranks.clone()];
        if parts.iter().any(|part| part.task.collective != own.task.collective) {
            // An eager server may be a task ahead. If the ranks do differ, patient ones show it.
            let is_fault = self.servers == Servers::Patient;
            return if is_fault { Err(Failure::Undefined("ranks meet with different ops")) } else { Ok(false) };
        } else if ranks.clone().any(|peer| phase(peer) != phase(0)) {
            return Ok(false);
        }
        for (to, receiver) in parts.iter().enumerate() {
            let mut sum = 0;
            for (from, sender) in parts.iter().enumerate() {
                if sender.task.counts[from][to] != receiver.task.expected_count(from, to) {
                    return Err(Failure::Undefined("ranks disagree on a count"));
                } else if own.task.reduces() {
                    sum = sender.inputs(to).fold(sum, |sum, word| add(sum, self[word]));
                    receiver.outputs(from).for_each(|word| self[word] = sum);
                } else if own.task.collective != Collective::AlltoAllvWrite {
                    self.copy(sender.inputs(to), receiver.outputs(from));
                }
            }
            self.ranks[to].groups[group].phase = Phase::Transferred;
        }
        Ok(true)
    }

    /// A rank sends without waiting for its peers, and then waits only for the words that it is to get.
    fn transfer_pairwise(&mut self, rank: usize, own: Part) -> bool {
        let ranks = 0..self.ranks.len();
        let sends = self.ranks[rank].groups[0].phase == Phase::Started;
        let is_ready = |peer: usize| match sends {
            true => own.inputs(peer).len() <= self.ranks[peer].inboxes[rank].room(),
            false => own.outputs(peer).len() <= self.ranks[rank].inboxes[peer].len.into(),
        };
        if !ranks.clone().all(is_ready) {
            return false;
        }
        for peer in ranks {
            for word in own.inputs(peer).filter(|_| sends) {
                let value = self[word];
                self.ranks[peer].inboxes[rank].push(value);
            }
            for word in own.outputs(peer).filter(|_| !sends) {
                self[word] = self.ranks[rank].inboxes[peer].pop();
            }
        }
        self.ranks[rank].groups[0].phase = if sends { Phase::Written } else { Phase::Transferred };
        true
    }
}
