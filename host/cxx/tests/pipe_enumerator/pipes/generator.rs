//! Programs on the edge between right and wrong.
//!
//! Two cores take turns at a few accesses, with far more events, barriers and flushes than they need. Those are then
//! taken out in random order for as long as the enumerator finds no failure. Half the programs lose one more.

use fastrand::Rng;
use hccl_sched_core::Platform;

use super::machine::holds;
use crate::program::{CONSUMED, Op, PLAIN_LOCALS, PRODUCED, Pipe, Program, Queue};

const PIPES: [Pipe; 4] = [Pipe::S, Pipe::V, Pipe::Mte2, Pipe::Mte3];
const MAX_CROSS_FLAGS: u8 = 8;

/// A call, and the ordering that it is part of, if it may be taken out.
type Line = (Op, Option<usize>);

struct Core {
    lines: Vec<Line>,
    /// Where its latest access stands.
    latest: usize,
    queue: Queue,
    /// How many of the queue's buffers are free, being produced, queued and being consumed.
    buffers: [u8; 4],
}

struct Generator {
    rng: Rng,
    cores: [Core; 2],
    orderings: usize,
    cross_flags: u8,
    /// Makes each stored value differ from the others.
    values: u8,
    /// The first of the cells that most accesses go to, and how many they are.
    focus: u8,
    spread: u8,
    stored: [bool; 8],
}

impl Generator {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pipe(&mut self, first: usize) -> Pipe {
        PIPES[self.rng.usize(first..PIPES.len())]
    }

    fn value(&mut self) -> u8 {
        self.values += 1;
        self.values
    }

    fn ordering(&mut self, calls: &[(usize, Op)]) {
        self.orderings += 1;
        calls.iter().for_each(|&(core, op)| self.cores[core].lines.push((op, Some(self.orderings))));
    }

    fn order(&mut self, core: usize, from: Pipe, to: Pipe) {
        if from != to {
            self.ordering(&[Op::SetFlag { from, to, id: 4 }, Op::WaitFlag { from, to, id: 4 }].map(|op| (core, op)));
        } else if from != Pipe::S {
            self.ordering(&[(core, Op::PipeBarrier { pipe: to })]);
        }
    }

    /// Enough to put all of a core's earlier work before that of `to`, by several routes.
    fn orderings(&mut self, core: usize, to: Pipe) {
        let from = self.pipe(1);
        if from != to && self.chance(30) {
            self.ordering(&[(core, Op::WaitFlag { from, to, id: 5 })]);
            let Core { lines, latest, .. } = &mut self.cores[core];
            lines.insert(*latest, (Op::SetFlag { from, to, id: 5 }, Some(self.orderings)));
        }
        if self.chance(40) {
            let via = self.pipe(0);
            PIPES[1..].iter().for_each(|&from| self.order(core, from, via));
            self.order(core, via, to);
        }
        if self.chance(15) {
            self.ordering(&[(core, Op::Drain)]);
        }
        PIPES[1..].iter().for_each(|&from| self.order(core, from, to));
    }

    fn access(&mut self, core: usize, op: Op) {
        let (pipe, cached) = match op {
            Op::CopyIn { .. } | Op::PollCopy { .. } => (Pipe::Mte2, None),
            Op::CopyOut { .. } | Op::AddOut { .. } => (Pipe::Mte3, None),
            Op::Adds { .. } => (Pipe::V, None),
            Op::Load { cell }
            | Op::Store { cell, .. }
            | Op::Post { cell, .. }
            | Op::PollScalar { cell }
            | Op::PollCached { cell } => (Pipe::S, Some(cell)),
            _ => (Pipe::S, None),
        };
        match op {
            Op::CopyOut { cell, cells, .. } | Op::AddOut { cell, cells, .. } => {
                self.stored[cell.into()..][..cells.into()].fill(true)
            }
            Op::Store { cell, .. } | Op::Post { cell, .. } => self.stored[usize::from(cell)] = true,
            _ => {}
        }
        self.orderings(core, pipe);
        let flush = |this: &mut Self| {
            let all = this.chance(15);
            cached
                .into_iter()
                .for_each(|cell| this.ordering(&[(core, if all { Op::FlushAll } else { Op::Flush { cell } })]));
        };
        flush(self);
        self.cores[core].latest = self.cores[core].lines.len();
        self.cores[core].lines.push((op, None));
        flush(self);
    }

    /// One or two cells of local memory, for a copy from or to `cell` on.
    fn span(&mut self, cell: u8) -> (u8, u8) {
        let cells = if matches!(cell, 0 | 1 | 2 | 4 | 6) && self.chance(35) { 2 } else { 1 };
        (self.rng.u8(..=PLAIN_LOCALS - cells), cells)
    }

    /// An access on this pipe, to a queue's tensor if one is given.
    fn random_access(&mut self, core: usize, pipe: Pipe, tensor: Option<u8>) {
        let cell = self.focus + self.rng.u8(..self.spread);
        let (local, cells) = tensor.map_or_else(|| self.span(cell), |tensor| (tensor, 1));
        let (other, value) = (self.rng.u8(..PLAIN_LOCALS), self.value());
        let op = match (pipe, self.rng.u8(..8)) {
            (Pipe::Mte2, _) => Op::CopyIn { local, cell, cells },
            (Pipe::Mte3, 0) => Op::AddOut { local, cell, cells },
            (Pipe::Mte3, _) => Op::CopyOut { local, cell, cells },
            (Pipe::V, _) if local == CONSUMED => Op::Adds { to: other, from: local, value },
            (Pipe::V, _) => Op::Adds { to: local, from: other, value },
            (Pipe::S, 0) => Op::Get { local },
            (Pipe::S, 1) => Op::Set { local, value },
            (Pipe::S, 2..=5) => Op::Load { cell },
            (Pipe::S, _) => Op::Store { cell, value },
        };
        self.access(core, op);
    }

    /// Moves one of the queue's buffers on, and mostly uses it on the pipe that it is meant for.
    fn queue_step(&mut self, core: usize, is_ending: bool) {
        let Core { queue, buffers, lines, .. } = &mut self.cores[core];
        let can =
            |&step: &usize| buffers[step] > 0 && (step % 2 == 1 || buffers[step + 1] == 0) && !(is_ending && step == 0);
        let Some(step) = self.rng.choice(Vec::from_iter((0..4).filter(can))) else { return };
        buffers[step] -= 1;
        buffers[(step + 1) % 4] += 1;
        lines.push(([Op::Alloc, Op::EnQue, Op::DeQue, Op::Free][step], None));
        let (producer, consumer) = queue.pipes();
        if step % 2 == 0 {
            let pipe = if self.chance(20) {
                self.pipe(0)
            } else if step == 0 {
                producer
            } else {
                consumer
            };
            self.random_access(core, pipe, Some(if step == 0 { PRODUCED } else { CONSUMED }));
        }
    }

    fn hand_over(&mut self, from: usize, to: usize) {
        let fresh = Vec::from_iter((0..8).filter(|&cell| !self.stored[usize::from(cell)]));
        let flag = self.rng.choice(fresh).filter(|_| self.chance(55));
        if let Some(cell) = flag {
            let start = if matches!(cell, 1 | 2 | 3 | 5 | 7) && self.chance(40) { cell - 1 } else { cell };
            let (local, cells) = if start == cell { self.span(cell) } else { (0, 2) };
            let post = match self.rng.u8(..6) {
                0 | 1 => Op::Post { cell, value: self.value() },
                2 => Op::AddOut { local, cell: start, cells },
                _ => Op::CopyOut { local, cell: start, cells },
            };
            self.access(from, post);
            let local = self.rng.u8(..PLAIN_LOCALS);
            let poll = match self.rng.u8(..5) {
                0 => Op::PollScalar { cell },
                1 => Op::PollCached { cell },
                _ => Op::PollCopy { local, cell },
            };
            self.access(to, poll);
        }
        if self.cross_flags < MAX_CROSS_FLAGS && self.chance(if flag.is_some() { 15 } else { 70 }) {
            let (sets, waits, id) = ([self.pipe(1), self.pipe(1)], [self.pipe(0), self.pipe(0)], self.cross_flags);
            self.cross_flags += 1;
            self.orderings(from, sets[from]);
            let calls = |core: usize| {
                [Op::CrossSet { pipe: sets[core], id }, Op::CrossWait { pipe: waits[core], id }].map(|op| (core, op))
            };
            self.ordering(&[calls(0), calls(1)].concat());
        }
        if self.chance(50) {
            self.ordering(&[(0, Op::SyncAll), (1, Op::SyncAll)]);
        }
    }

    fn program(&self, is_kept: &[bool]) -> Program {
        let kept = |core: &Core| {
            Vec::from_iter(core.lines.iter().filter(|it| it.1.is_none_or(|it| is_kept[it])).map(|it| it.0))
        };
        let host = vec![Op::Launch { listing: 1, blocks: 2, stream: 0, mode: 0 }];
        Program { ranks: 1, listings: vec![host, kept(&self.cores[0]), kept(&self.cores[1])] }
    }
}

/// Takes out those of the orderings that the program can do without.
fn take_out(orderings: &[usize], is_kept: &mut [bool], holds: &impl Fn(&[bool]) -> bool) {
    orderings.iter().for_each(|&ordering| is_kept[ordering] = false);
    if !holds(is_kept) {
        orderings.iter().for_each(|&ordering| is_kept[ordering] = true);
        if orderings.len() > 1 {
            orderings.chunks(orderings.len().div_ceil(2)).for_each(|half| take_out(half, is_kept, holds));
        }
    }
}

pub(crate) fn generate(platform: Platform, seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let cores = [0, 1].map(|_| {
        let (queue, buffers) = ([Queue::In, Queue::Out, Queue::Through][rng.usize(..3)], rng.u8(1..=2));
        Core { lines: vec![(Op::InitQueue { queue, buffers }, None)], latest: 1, queue, buffers: [buffers, 0, 0, 0] }
    });
    let (focus, mut core) = (2 * rng.u8(..2), rng.usize(..2));
    let (queueing, scalar) = ([0, 0, 75][rng.usize(..3)], [0, 0, 70][rng.usize(..3)]);
    let spread = rng.u8(2..=4);
    let mut it = Generator { rng, cores, orderings: 0, cross_flags: 0, values: 0, focus, spread, stored: [false; 8] };
    // Chance alone seldom loads a cell on both sides of a store to it.
    let reloaded = it.chance(15).then_some((core, focus + 1));
    reloaded.into_iter().for_each(|(core, cell)| it.access(core, Op::Load { cell }));
    for _ in 0..it.rng.u8(3..=if queueing > 0 { 14 } else { 8 }) {
        if it.chance(if queueing > 0 { 10 } else { 30 }) {
            it.hand_over(core, 1 - core);
            core = 1 - core;
        }
        let pipe = if it.chance(scalar) { Pipe::S } else { it.pipe(0) };
        if it.chance(queueing) { it.queue_step(core, false) } else { it.random_access(core, pipe, None) }
    }
    while it.cores[core].buffers[1..] != [0; 3] {
        it.queue_step(core, true);
    }
    if let Some((reader, cell)) = reloaded {
        it.access(core, Op::CopyOut { local: 0, cell, cells: 1 });
        if core != reader {
            it.hand_over(core, reader);
        }
        it.access(reader, Op::Load { cell });
    }

    let (mut is_kept, mut order) = (vec![true; it.orderings + 1], Vec::from_iter(1..=it.orderings));
    let holds = |is_kept: &[bool]| holds(platform, &it.program(is_kept));
    let mut rng = Rng::with_seed(!seed);
    rng.shuffle(&mut order);
    if holds(&is_kept) {
        take_out(&order, &mut is_kept, &holds);
        order.retain(|&ordering| is_kept[ordering]);
        rng.choice(order).filter(|_| rng.bool()).into_iter().for_each(|needed| is_kept[needed] = false);
    }
    it.program(&is_kept)
}
