//! Every order in which the pipes of two cores can finish their instructions.
//!
//! An instruction is due once it is issued and no wait or barrier before it on its pipe is open. A race is a state in
//! which two conflicting accesses are due. The only economy is that signals, waits, barriers and the flushes of clean lines end
//! as soon as they can.

use hccl_sched_core::Platform;
use rustc_hash::FxHashSet;

use super::instructions::{Cell, Instruction, Work, instructions};
use crate::program::{Pipe, Program};
use crate::search::{self, Failure, Outcome, search};

/// The first word of a cell, and what the other seven hold.
type Words = [i32; 2];

/// Masks have two bits for each of the line's two cells, as in [`Words`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Line {
    dirty: u8,
    /// What differs from memory, because another has stored there since.
    outdated: u8,
    /// The first words that it does not show as they began.
    changed: u8,
    /// What it lacks because that was dirty in the other cache when it was brought in.
    unflushed: u8,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Core {
    issued: usize,
    /// The instructions that have been issued and have not ended.
    open: Vec<usize>,
    local: [Words; 5],
    cache: [Option<Line>; 4],
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    cores: [Core; 2],
    device: [Words; 8],
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write(i32),
    Add,
}

struct Machine {
    code: [Vec<Instruction>; 2],
    is_lucky: bool,
    /// The loads, by core and place, that have missed a store while it was dirty, and those that have after its
    /// write-back. The first is only a warning, so a load is stale if it is among the second alone.
    missed: [FxHashSet<(usize, usize)>; 2],
    /// Whether one core runs without the other, whose signals and flags are all taken to be there.
    is_alone: bool,
}

fn initial(cell: u8) -> i32 {
    1000 * (i32::from(cell) + 1)
}

fn bit(cell: u8, word: usize) -> u8 {
    1 << (2 * usize::from(cell % 2) + word)
}

impl State {
    fn words(&mut self, core: usize, cell: Cell) -> &mut Words {
        match cell {
            Cell::Local(local) => &mut self.cores[core].local[usize::from(local)],
            Cell::Device(cell) => &mut self.device[usize::from(cell)],
        }
    }

    fn line(&mut self, core: usize, cell: u8) -> &mut Line {
        let has_changed = |cell: &u8| self.device[usize::from(*cell)][0] != initial(*cell);
        let changed = [cell, cell ^ 1].iter().filter(|cell| has_changed(cell)).map(|&cell| bit(cell, 0)).sum();
        let unflushed = self.dirty(1 - core, cell);
        self.cores[core].cache[usize::from(cell / 2)].get_or_insert(Line { dirty: 0, outdated: 0, changed, unflushed })
    }

    fn dirty(&self, core: usize, cell: u8) -> u8 {
        self.cores[core].cache[usize::from(cell / 2)].map_or(0, |line| line.dirty)
    }

    fn flush(&mut self, core: usize, cell: u8) -> Result<(), Failure> {
        match self.cores[core].cache[usize::from(cell / 2)].take() {
            Some(line) if line.dirty != 0 && line.outdated | line.unflushed & !line.dirty != 0 => {
                Err(Failure::FalseSharing)
            }
            _ => Ok(()),
        }
    }
}

impl Machine {
    /// Each core's scalar unit has at most one instruction open, and issues nothing meanwhile.
    fn due(&self, state: &State, core: usize) -> Vec<usize> {
        let (open, code) = (&state.cores[core].open, &self.code[core]);
        let is_due = |&(place, &at): &(usize, &usize)| {
            let mut earlier = open[..place].iter().map(|&it| code[it]).filter(|it| it.0 == code[at].0);
            match code[at].1 {
                Work::Signal | Work::Barrier => earlier.next().is_none(),
                _ => earlier.all(|it| !matches!(it.1, Work::Barrier | Work::Wait(..))),
            }
        };
        open.iter().enumerate().filter(is_due).map(|(_, &at)| at).collect()
    }

    fn settle(&self, state: &mut State) {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (core, code) in self.code.iter().enumerate() {
                let Core { issued, open, .. } = &mut state.cores[core];
                while *issued < code.len() && open.last().is_none_or(|&at| code[at].0 != Pipe::S) {
                    open.push(*issued);
                    (*issued, has_moved) = (*issued + 1, true);
                }
                for at in self.due(state, core) {
                    let ends = match code[at].1 {
                        Work::Wait(other, _) if self.is_alone && other != core => true,
                        Work::Flush(cell) => {
                            let line = &mut state.cores[core].cache[usize::from(cell / 2)];
                            line.take_if(|line| line.dirty == 0);
                            line.is_none()
                        }
                        Work::Wait(other, at) => {
                            at < state.cores[other].issued && !state.cores[other].open.contains(&at)
                        }
                        work => matches!(work, Work::Signal | Work::Barrier),
                    };
                    state.cores[core].open.retain(|&it| !ends || it != at);
                    has_moved |= ends;
                }
            }
        }
    }

    /// A poll's load meets a store by design, and is left out.
    fn accesses(state: &mut State, core: usize, work: Work) -> Vec<(Cell, usize, Access)> {
        let both = |cell: Cell, access: &mut dyn FnMut(usize) -> Access| [0, 1].map(|word| (cell, word, access(word)));
        match work {
            Work::Move { to, from, cells, value, is_atomic } => Vec::from_iter((0..cells).flat_map(|at| {
                let words = *state.words(core, from.plus(at));
                let store = &mut |word| if is_atomic { Access::Add } else { Access::Write(words[word] + value) };
                [both(from.plus(at), &mut |_| Access::Read), both(to.plus(at), store)].concat()
            })),
            Work::Poll { to: Some(local), .. } => both(Cell::Local(local), &mut |_| Access::Write(0)).into(),
            Work::Load(cell) => vec![(cell, 0, Access::Read)],
            Work::Store(cell, value) => vec![(cell, 0, Access::Write(value))],
            Work::Post(cell, value) => vec![(Cell::Device(cell), 0, Access::Write(value))],
            _ => Vec::new(),
        }
    }

    fn look_for_a_race(&mut self, state: &mut State, due: &[(usize, usize)]) -> Result<(), Failure> {
        let mut all = Vec::new();
        for &(core, at) in due {
            all.extend(Self::accesses(state, core, self.code[core][at].1).into_iter().map(|access| (core, at, access)));
        }
        for &(core, at, (cell, word, a)) in &all {
            let is_local = matches!(cell, Cell::Local(_));
            let meets = |&&(other, other_at, (same, same_word, _)): &&_| {
                (cell, word) == (same, same_word) && (core, at) != (other, other_at) && (core == other || !is_local)
            };
            for &(.., (_, _, b)) in all.iter().filter(meets) {
                match (a, b) {
                    (Access::Read, _) | (Access::Add, Access::Add) => {}
                    _ if self.is_alone && !is_local => {}
                    _ if is_local => return Err(Failure::LocalRace),
                    (Access::Write(a), Access::Write(b)) if a == b => self.is_lucky = true,
                    (Access::Write(a), Access::Read) if a == state.words(core, cell)[word] => self.is_lucky = true,
                    _ => return Err(Failure::Race),
                }
            }
        }
        Ok(())
    }

    /// `through` is the core in whose cache a scalar store stays. Memory is coherent all the same.
    fn store(&mut self, state: &mut State, cell: u8, word: usize, value: i32, through: Option<usize>) {
        let has_changed = std::mem::replace(&mut state.device[usize::from(cell)][word], value) != value;
        for (_, other) in state.cores.iter_mut().enumerate().filter(|&(core, _)| Some(core) != through) {
            if let Some(line) = &mut other.cache[usize::from(cell / 2)] {
                line.outdated |= if has_changed { bit(cell, word) } else { 0 };
                self.is_lucky |= !has_changed;
            }
        }
        if let Some(line) = through.map(|core| state.line(core, cell)) {
            (line.dirty, line.outdated) = (line.dirty | bit(cell, word), line.outdated & !bit(cell, word));
            line.changed |= bit(cell, word);
        }
    }

    /// False if the instruction cannot end yet.
    fn finish(&mut self, state: &mut State, core: usize, work: Work) -> Result<bool, Failure> {
        match work {
            Work::Signal | Work::Barrier | Work::Wait(..) => return Ok(false),
            _ if self.is_alone => {}
            Work::Move { to, from, cells, value, is_atomic } => {
                for (at, word) in (0..cells).flat_map(|at| [(at, 0), (at, 1)]) {
                    let base = if is_atomic { state.words(core, to.plus(at))[word] } else { value };
                    let value = state.words(core, from.plus(at))[word] + base;
                    match to.plus(at) {
                        Cell::Device(cell) => self.store(state, cell, word, value, None),
                        local => state.words(core, local)[word] = value,
                    }
                }
            }
            Work::Poll { cell, .. } if state.device[usize::from(cell)][0] == initial(cell) => return Ok(false),
            Work::Poll { to: Some(local), cell } => {
                *state.words(core, Cell::Local(local)) = state.device[usize::from(cell)]
            }
            // A flag that is seen has been written back, with its line.
            Work::Poll { cell, .. } => {
                let line = state.line(core, cell);
                line.unflushed &= if line.unflushed & bit(cell, 0) == 0 { u8::MAX } else { 0 };
            }
            Work::Fill(cell) => _ = state.line(core, cell),
            Work::Peek(cell) => {
                let line = state.line(core, cell);
                let Line { outdated, changed, unflushed, .. } = *line;
                line.unflushed &= if unflushed & bit(cell, 0) == 0 { u8::MAX } else { 0 };
                self.is_lucky |= (outdated | unflushed) & bit(cell, 0) != 0;
                state.cores[core].issued += if changed & bit(cell, 0) != 0 { 2 } else { 0 };
            }
            Work::Load(Cell::Device(cell)) => {
                let Line { dirty, outdated, unflushed, .. } = *state.line(core, cell);
                if unflushed & !dirty & bit(cell, 0) != 0 {
                    let is_flushed = state.dirty(1 - core, cell) & bit(cell, 0) == 0;
                    self.missed[usize::from(is_flushed)].insert((core, state.cores[core].issued));
                }
                if outdated & !dirty & bit(cell, 0) != 0 {
                    return Err(Failure::StaleRead);
                }
            }
            Work::Load(Cell::Local(_)) => {}
            Work::Store(Cell::Device(cell), value) => self.store(state, cell, 0, value, Some(core)),
            Work::Store(local, value) => state.words(core, local)[0] = value,
            Work::Post(cell, value) => {
                self.store(state, cell, 0, value, Some(core));
                state.flush(core, cell)?;
            }
            Work::Flush(cell) => state.flush(core, cell)?,
        }
        Ok(true)
    }
}

impl search::Machine for Machine {
    type State = State;

    fn steps(&mut self, state: &State) -> Result<Vec<State>, Failure> {
        let due: Vec<_> = (0..2).flat_map(|core| self.due(state, core).into_iter().map(move |at| (core, at))).collect();
        self.look_for_a_race(&mut state.clone(), &due)?;
        let mut next = Vec::new();
        for (core, at) in due {
            let mut state = state.clone();
            if self.finish(&mut state, core, self.code[core][at].1)? {
                state.cores[core].open.retain(|&it| it != at);
                self.settle(&mut state);
                next.push(state);
            }
        }
        Ok(next)
    }

    fn end(&mut self, state: &State) -> Result<(), Failure> {
        if state.cores.iter().all(|core| core.open.is_empty()) { Ok(()) } else { Err(Failure::Hang) }
    }
}

pub(super) fn holds(platform: Platform, program: &Program) -> bool {
    matches!(run(instructions(platform, &program.listings[1..]), false), Outcome::Holds | Outcome::HoldsByLuck)
}

pub(crate) fn enumerate(platform: Platform, program: &Program) -> Outcome {
    let [first, second] = instructions(platform, &program.listings[1..]);
    let outcome = run([first.clone(), second.clone()], false);
    let races_alone = |code| run(code, true) == Outcome::Fails(Failure::LocalRace);
    match outcome {
        Outcome::Holds if [[first, Vec::new()], [Vec::new(), second]].into_iter().any(races_alone) => {
            Outcome::HoldsByAnswer
        }
        _ => outcome,
    }
}

fn run(code: [Vec<Instruction>; 2], is_alone: bool) -> Outcome {
    let mut machine = Machine { code, is_lucky: false, missed: Default::default(), is_alone };
    let local = |core: usize| std::array::from_fn(|local| [100_000 * (1 + 5 * core + local) as i32; 2]);
    let cores = [0, 1].map(|core| Core { issued: 0, open: Vec::new(), local: local(core), cache: [None; 4] });
    let mut start = State { cores, device: std::array::from_fn(|cell| [initial(cell as u8); 2]) };
    machine.settle(&mut start);
    match search(&mut machine, start) {
        Outcome::Holds if !machine.missed[1].is_subset(&machine.missed[0]) => Outcome::Fails(Failure::StaleRead),
        Outcome::Holds if machine.is_lucky => Outcome::HoldsByLuck,
        outcome => outcome,
    }
}
