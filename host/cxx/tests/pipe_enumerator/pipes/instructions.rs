//! What each call hands to the pipes.

use std::collections::VecDeque;

use hccl_sched_core::Platform;
use rustc_hash::FxHashMap;

use crate::program::{CELL_OFFSETS, CONSUMED, Op, PLAIN_LOCALS, PRODUCED, Pipe};

/// Names a signal within a core.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Event(Pipe, Pipe, u8),
    Filled(u8),
    Freed(u8),
    Cross(u8),
    Barrier(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cell {
    Local(u8),
    Device(u8),
}

impl Cell {
    pub(super) fn plus(self, cells: u8) -> Self {
        match self {
            Self::Local(cell) => Self::Local(cell + cells),
            Self::Device(cell) => Self::Device(cell + cells),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    /// Whole cells, at once: `to = from + value`, or `to += from`.
    Move {
        to: Cell,
        from: Cell,
        cells: u8,
        value: i32,
        is_atomic: bool,
    },
    /// Ends once the cell's first word has changed.
    Poll {
        to: Option<u8>,
        cell: u8,
    },
    /// Skips the flush and the poll behind it, if the cached line shows that change.
    Peek(u8),
    Load(Cell),
    Store(Cell, i32),
    /// Brings a line in.
    Fill(u8),
    /// A store whose line is written back as it becomes visible.
    Post(u8, i32),
    Flush(u8),
    /// Ends when the pipe's earlier instructions have, and holds nothing back.
    Signal,
    /// Like `Signal`, and holds back the pipe's later instructions.
    Barrier,
    /// Holds back the pipe's later instructions until this instruction of this core has ended.
    Wait(usize, usize),
}

pub(super) type Instruction = (Pipe, Work);

#[derive(Default)]
struct Core {
    code: Vec<Instruction>,
    signals: FxHashMap<Name, usize>,
    /// The waits for other cores, whose code may not exist yet.
    foreign: Vec<(usize, Name)>,
}

impl Core {
    fn signal(&mut self, pipe: Pipe, name: Name) {
        self.signals.insert(name, self.code.len());
        self.code.push((pipe, Work::Signal));
    }

    fn wait(&mut self, me: usize, pipe: Pipe, name: Name) {
        self.code.push((pipe, Work::Wait(me, self.signals[&name])));
    }

    fn wait_for_both(&mut self, pipe: Pipe, name: Name) {
        for core in 0..2 {
            self.foreign.push((self.code.len(), name));
            self.code.push((pipe, Work::Wait(core, 0)));
        }
    }

    fn await_pipes(&mut self, me: usize, pipes: &[Pipe]) {
        for &pipe in pipes {
            self.code.extend([(pipe, Work::Signal), (Pipe::S, Work::Wait(me, self.code.len()))]);
        }
    }

    /// One instruction for each 512-byte block of device memory.
    fn copy(&mut self, pipe: Pipe, to: Cell, from: Cell, cells: u8, is_atomic: bool) {
        let ((Cell::Device(cell), _) | (_, Cell::Device(cell))) = (to, from) else { unreachable!() };
        let block = |cell: u8| CELL_OFFSETS[usize::from(cell)] / 512;
        let cells_at_once = if block(cell) == block(cell + cells - 1) { cells } else { 1 };
        for at in (0..cells).step_by(cells_at_once.into()) {
            let (to, from) = (to.plus(at), from.plus(at));
            self.code.push((pipe, Work::Move { to, from, cells: cells_at_once, value: 0, is_atomic }));
        }
    }
}

fn translate(platform: Platform, me: usize, listing: &[Op]) -> Core {
    use Cell::{Device, Local};
    const ALL: &[Pipe] = &[Pipe::V, Pipe::Mte2, Pipe::Mte3];
    let [Op::InitQueue { queue, buffers }, listing @ ..] = listing else { panic!("a kernel begins with its queue") };
    let (is_950, (producer, consumer)) = (platform == Platform::Ascend950, queue.pipes());
    let (mut core, mut barriers) = (Core::default(), 0);
    let (mut allocations, mut produced, mut queued, mut consumed) = (0, 0, VecDeque::new(), 0);
    for &op in listing {
        let at = |local| match local {
            PRODUCED => PLAIN_LOCALS + produced,
            CONSUMED => PLAIN_LOCALS + consumed,
            plain => plain,
        };
        match op {
            Op::CopyIn { local, cell, cells } => core.copy(Pipe::Mte2, Local(at(local)), Device(cell), cells, false),
            Op::CopyOut { local, cell, cells } => core.copy(Pipe::Mte3, Device(cell), Local(at(local)), cells, false),
            Op::AddOut { local, cell, cells } => core.copy(Pipe::Mte3, Device(cell), Local(at(local)), cells, true),
            Op::Adds { to, from, value } => {
                let (to, from, value) = (Local(at(to)), Local(at(from)), value.into());
                core.code.push((Pipe::V, Work::Move { to, from, cells: 1, value, is_atomic: false }));
                core.code.extend(is_950.then_some((Pipe::V, Work::Barrier)));
            }
            Op::Get { local } => core.code.push((Pipe::S, Work::Load(Local(at(local))))),
            Op::Set { local, value } => core.code.push((Pipe::S, Work::Store(Local(at(local)), value.into()))),
            Op::Load { cell } => core.code.push((Pipe::S, Work::Load(Device(cell)))),
            Op::Store { cell, value } => core.code.push((Pipe::S, Work::Store(Device(cell), value.into()))),
            Op::Flush { cell } => core.code.push((Pipe::S, Work::Flush(cell))),
            Op::FlushAll => core.code.extend([0, 2, 4, 6].map(|cell| (Pipe::S, Work::Flush(cell)))),
            Op::Post { cell, value } => {
                core.code.extend([Work::Fill(cell), Work::Post(cell, value.into())].map(|it| (Pipe::S, it)))
            }
            Op::PollScalar { cell } => {
                core.code.extend([Work::Flush(cell), Work::Poll { to: None, cell }].map(|it| (Pipe::S, it)))
            }
            Op::PollCached { cell } => core
                .code
                .extend([Work::Peek(cell), Work::Flush(cell), Work::Poll { to: None, cell }].map(|it| (Pipe::S, it))),
            Op::PollCopy { local, cell } => {
                core.code.push((Pipe::Mte2, Work::Poll { to: Some(at(local)), cell }));
                core.await_pipes(me, &[Pipe::Mte2]);
            }
            Op::SetFlag { from, to, id } => core.signal(from, Name::Event(from, to, id)),
            Op::WaitFlag { from, to, id } => core.wait(me, to, Name::Event(from, to, id)),
            Op::PipeBarrier { pipe } => core.code.push((pipe, Work::Barrier)),
            Op::Drain => core.await_pipes(me, ALL),
            Op::SyncAll => {
                barriers += 1;
                core.await_pipes(me, ALL);
                core.signal(Pipe::S, Name::Barrier(barriers));
                core.wait_for_both(Pipe::S, Name::Barrier(barriers));
            }
            Op::CrossSet { pipe, id } => core.signal(pipe, Name::Cross(id)),
            Op::CrossWait { pipe, id } => core.wait_for_both(if is_950 { pipe } else { Pipe::S }, Name::Cross(id)),
            Op::Alloc => {
                (produced, allocations) = (allocations % buffers, allocations + 1);
                if allocations > *buffers {
                    core.wait(me, producer, Name::Freed(produced));
                }
            }
            Op::EnQue => {
                core.signal(producer, Name::Filled(produced));
                queued.push_back(produced);
            }
            Op::DeQue => {
                consumed = queued.pop_front().expect("the generator keeps to the queue's protocol");
                core.wait(me, consumer, Name::Filled(consumed));
            }
            Op::Free => core.signal(consumer, Name::Freed(consumed)),
            _ => panic!("{op:?} is no call of this family"),
        }
    }
    core.await_pipes(me, ALL);
    core.code.extend([0, 2, 4, 6].map(|cell| (Pipe::S, Work::Flush(cell))));
    core
}

pub(super) fn instructions(platform: Platform, listings: &[Vec<Op>]) -> [Vec<Instruction>; 2] {
    let cores = [0, 1].map(|core| translate(platform, core, &listings[core]));
    cores.each_ref().map(|core| {
        let mut code = core.code.clone();
        for (at, name) in &core.foreign {
            if let Work::Wait(other, signal) = &mut code[*at].1 {
                *signal = cores[*other].signals[name];
            }
        }
        code
    })
}
