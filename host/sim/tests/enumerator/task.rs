//! The arguments of a Prepare, and the words that they name.

use std::ops::Range;

use crate::program::MAX_RANKS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collective {
    AllReduce,
    AllGather,
    ReduceScatter,
    AlltoAll,
    AlltoAllV,
    AlltoAllvWrite,
    /// One record for each word, from a rank's window to that of the next.
    BatchWrite,
}

/// A *turn* is a round, or one step of a fine-grained round. All rounds of one peer's block lie together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Task {
    pub(crate) group: usize,
    pub(crate) collective: Collective,
    pub(crate) send: u8,
    pub(crate) recv: u8,
    pub(crate) repeat: u8,
    /// The words of a round, by sender and receiver. Only AlltoAllV and BatchWrite have other counts than 1.
    pub(crate) counts: [[u8; MAX_RANKS]; MAX_RANKS],
    /// A sender whose count this receiver gets wrong.
    pub(crate) miscounted: Option<(usize, usize)>,
    /// The turns of a round.
    pub(crate) steps: u8,
    /// The turns of one Commit or Wait.
    pub(crate) unit: u8,
}

impl Task {
    pub(crate) fn new(group: usize, collective: Collective, repeat: u8) -> Self {
        let counts = [[1; MAX_RANKS]; MAX_RANKS];
        Self { group, collective, send: 0, recv: 0, repeat, counts, miscounted: None, steps: 1, unit: 1 }
    }

    pub(crate) fn turns(&self) -> u8 {
        self.repeat * self.steps
    }

    /// How often Commit and Wait are due.
    pub(crate) fn calls(&self) -> u8 {
        self.turns() / self.unit
    }

    pub(crate) fn turns_of(&self, call: u8) -> Range<u8> {
        call * self.unit..(call + 1) * self.unit
    }

    pub(crate) fn reduces(&self) -> bool {
        matches!(self.collective, Collective::AllReduce | Collective::ReduceScatter)
    }

    pub(crate) fn expected_count(&self, from: usize, to: usize) -> u8 {
        let count = self.counts[from][to];
        if self.miscounted == Some((from, to)) { u8::from(count == 0) } else { count }
    }

    pub(crate) fn send_displacement(&self, from: usize, to: usize) -> u8 {
        match self.collective {
            Collective::AllReduce | Collective::AllGather => 0,
            _ => self.repeat * self.counts[from][..to].iter().sum::<u8>(),
        }
    }

    pub(crate) fn recv_displacement(&self, from: usize, to: usize) -> u8 {
        if self.reduces() { 0 } else { self.repeat * self.counts[..from].iter().map(|row| row[to]).sum::<u8>() }
    }

    /// The words of `from` that a turn sends to `to`.
    pub(crate) fn inputs(&self, turn: u8, from: usize, to: usize) -> Range<u8> {
        self.block(self.send + self.send_displacement(from, to), turn, from, to)
    }

    /// The words of `to` in which they arrive.
    pub(crate) fn outputs(&self, turn: u8, from: usize, to: usize) -> Range<u8> {
        self.block(self.recv + self.recv_displacement(from, to), turn, from, to)
    }

    fn block(&self, start: u8, turn: u8, from: usize, to: usize) -> Range<u8> {
        let is_due = self.steps == 1 || (from as u8 + turn) % self.steps == to as u8;
        let count = if is_due { self.counts[from][to] } else { 0 };
        let first = start + count * (turn / self.steps);
        first..first + count
    }
}
