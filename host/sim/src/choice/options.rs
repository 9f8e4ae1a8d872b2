//! The values that one load of a flag, or one Query, may return.
//!
//! The stores that the orderings place neither before nor after the load are its *candidates*. A *view* is a set of
//! candidates that have landed, and holds with each store all that precede it. View 0 is empty: the *idle* view.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp};

use super::mix;
use crate::clock::Clock;
use crate::memory::{BLOCK, BufferId, Cells, DeviceMemory, Race, Version, cut, reduce_cells};

/// Beyond this many views, only one order of the candidates is tried.
const MAX_VIEWS: usize = 1 << 16;
/// Beyond this many sets of equal additions to a counter, one order stands for all.
const MAX_COUNTER_VIEWS: usize = 32;

/// What is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Memory { buffer: BufferId, address: u64, pitch: u64, bytes: u64, count: u64 },
    Query { rank: u16, launch: u32, group: u8, slot: u32 },
}

impl Target {
    pub(crate) fn ranges(self) -> impl Iterator<Item = Range<u64>> {
        let (address, pitch, bytes, count) = match self {
            Self::Memory { address, pitch, bytes, count, .. } => (address, pitch, bytes, count),
            Self::Query { .. } => (0, 0, 0, 0),
        };
        (0..count).map(move |index| address + index * pitch..address + index * pitch + bytes)
    }
}

/// One store's effect on the loaded cells.
struct Layer {
    offset: usize,
    cells: Cells,
    atomic: Option<(DataType, ReduceOp)>,
    /// `None` for a store that is known to have landed.
    candidate: Option<usize>,
}

enum Views {
    /// View `n` holds the first `n` candidates.
    Prefixes,
    Sets(Vec<u64>),
}

/// How well the views cover what can happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// The candidates land in one order.
    Chain,
    /// Every possible set has a view.
    AllSets,
    /// Every possible value has a view, but not every set.
    AllValues,
    Partial,
}

pub(crate) struct Options {
    pub(crate) candidates: Vec<Clock>,
    pub(crate) coverage: Coverage,
    /// Differs when the idle view rests on other stores.
    pub(crate) idle_version: u64,
    /// A round's output is no flag: to load it while the round may run is a race.
    pub(crate) race: Option<Race>,
    base: Cells,
    layers: Vec<Layer>,
    views: Views,
}

impl Options {
    /// The options of a load at `clock`. Stores that follow the load are left out, so that this can be asked again
    /// when the execution is over.
    pub(crate) fn of_memory(memory: &DeviceMemory, buffer: BufferId, target: Target, clock: &Clock) -> Self {
        let mut base = Cells::new();
        let mut found: Vec<(&Version, usize, Range<usize>)> = Vec::new();
        for range in target.ranges().flat_map(|range| cut(range, BLOCK)) {
            let start = base.len();
            base.extend(memory.take(buffer, range.clone()).cells());
            for version in memory.history.newest_first(range.clone()) {
                let shared = version.range.start.max(range.start)..version.range.end.min(range.end);
                let within = (shared.start - version.range.start) as usize..(shared.end - version.range.start) as usize;
                let offset = start + (shared.start - range.start) as usize;
                base[offset..offset + within.len()].copy_from_slice(&version.old[within.clone()]);
                if version.clock.knows(clock.now) {
                    continue;
                }
                found.push((version, offset, within));
                if shared == range && version.atomic.is_none() && clock.knows(version.clock.now) {
                    break;
                }
            }
        }
        found.sort_by_key(|(version, ..)| version.sequence);

        let mut options = Self::new(base);
        for (version, offset, within) in found {
            let known = clock.knows(version.clock.now);
            if known {
                options.idle_version = version.sequence + 1;
            } else if version.access.via.is_output() {
                options.race = Some(Race { other: version.access, other_writes: true, range: version.range.clone() });
            }
            let candidate = (!known).then(|| options.candidate(&version.clock));
            options.layers.push(Layer { offset, cells: version.new[within].into(), atomic: version.atomic, candidate });
        }
        options.enumerate();
        options
    }

    /// The options of a Query at `clock`, given the signal of each turn that has finished.
    pub(crate) fn of_counter<'a>(turns: impl Iterator<Item = &'a Clock>, clock: &Clock) -> Self {
        let mut options = Self::new(Cells::from_elem(0, 1));
        for (signal, turn) in turns.take_while(|signal| !signal.knows(clock.now)).zip(1..) {
            if clock.knows(signal.now) {
                (options.base[0], options.idle_version) = (turn, turn.into());
            } else {
                let candidate = Some(options.candidate(signal));
                options.layers.push(Layer { offset: 0, cells: Cells::from_elem(turn, 1), atomic: None, candidate });
            }
        }
        options
    }

    fn new(base: Cells) -> Self {
        let (coverage, views) = (Coverage::Chain, Views::Prefixes);
        Self { candidates: Vec::new(), coverage, idle_version: 0, race: None, base, layers: Vec::new(), views }
    }

    fn candidate(&mut self, clock: &Clock) -> usize {
        // One store may cover several pieces of the load.
        if self.candidates.last().is_none_or(|last| last.now != clock.now) {
            self.candidates.push(clock.clone());
        }
        self.candidates.len() - 1
    }

    fn enumerate(&mut self) {
        let all = &self.candidates;
        if all.windows(2).all(|pair| pair[1].knows(pair[0].now)) {
            return;
        }
        let mut pending = self.layers.iter().filter(|layer| layer.candidate.is_some());
        let equal_additions = pending.next().is_some_and(|first| {
            first.atomic.is_some()
                && pending.all(|l| (l.offset, &l.cells, l.atomic) == (first.offset, &first.cells, first.atomic))
        });
        self.coverage = if equal_additions { Coverage::AllValues } else { Coverage::Partial };
        let most = if equal_additions { MAX_COUNTER_VIEWS } else { MAX_VIEWS };
        if all.len() > 64 {
            return;
        }
        let mut sets = vec![0u64];
        for (index, candidate) in all.iter().enumerate() {
            let needs = all[..index]
                .iter()
                .enumerate()
                .fold(0, |bits, (i, earlier)| bits | u64::from(candidate.knows(earlier.now)) << i);
            let with: Vec<u64> = sets.iter().filter(|&&set| set & needs == needs).map(|set| set | 1 << index).collect();
            sets.extend(with);
            if sets.len() > most {
                return;
            }
        }
        (self.views, self.coverage) = (Views::Sets(sets), Coverage::AllSets);
    }

    /// The number of views. The last holds every candidate.
    pub(crate) fn len(&self) -> usize {
        match &self.views {
            Views::Prefixes => self.candidates.len() + 1,
            Views::Sets(sets) => sets.len(),
        }
    }

    fn holds(&self, view: usize, candidate: usize) -> bool {
        match &self.views {
            Views::Prefixes => candidate < view,
            Views::Sets(sets) => sets[view] >> candidate & 1 == 1,
        }
    }

    /// The stores that a view has seen.
    pub(crate) fn seen(&self, view: usize) -> impl DoubleEndedIterator<Item = &Clock> {
        self.candidates.iter().enumerate().filter(move |(index, _)| self.holds(view, *index)).map(|(_, clock)| clock)
    }

    /// A name for a view that does not depend on the order in which the engine ran its stores.
    pub(crate) fn name(&self, view: usize) -> u64 {
        self.seen(view).fold(0, |sum, clock| sum.wrapping_add(mix(clock.now.actor.number(), clock.now.epoch.into())))
    }

    pub(crate) fn value(&self, view: usize) -> Cells {
        let mut cells = self.base.clone();
        for layer in self.layers.iter().filter(|layer| layer.candidate.is_none_or(|index| self.holds(view, index))) {
            let part = &mut cells[layer.offset..layer.offset + layer.cells.len()];
            match layer.atomic {
                Some((data_type, op)) => reduce_cells(part, &layer.cells, data_type, op),
                None => part.copy_from_slice(&layer.cells),
            }
        }
        cells
    }
}
