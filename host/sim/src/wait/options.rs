//! What one look may return: the stores that it can meet, and the value for each set of them.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp};
use rustc_hash::FxHashMap;

use crate::digest::digest;
use crate::memory::{BufferId, Cells, DeviceMemory, History, Race, Version, reduce_cells};
use crate::order::{BLOCK, Clock, Views, cut};

/// What is looked at.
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

/// The signal of every finished turn that Query can ask for.
pub(crate) type Turns = FxHashMap<Target, Vec<Clock>>;

/// The stores of a whole execution. A second run of it knows from them what is still to come.
#[derive(Default)]
pub(crate) struct Forecast {
    pub(crate) history: History,
    pub(crate) turns: Turns,
}

/// A store, or one block of a long one, that the orderings place neither before nor after a look.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) clock: Clock,
    pub(crate) block: u64,
    /// For a turn that Query counts: the counter, and the turn's number from 1.
    turn: Option<(Target, usize)>,
    /// False if it is only forecast.
    pub(crate) is_made: bool,
    /// What to report if its bytes turn out to be no flag.
    pub(crate) race: Option<Race>,
}

impl Candidate {
    /// Whether the execution has made it by now.
    pub(crate) fn is_in(&self, history: &History, turns: &Turns) -> bool {
        match self.turn {
            Some((counter, turn)) => turns.get(&counter).is_some_and(|made| made.len() >= turn),
            None => history.has(self.block, self.clock.now),
        }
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

/// Bytes of a look that the same stores decide, with each value and the views that give it.
pub(crate) struct Part {
    pub(crate) offset: usize,
    pub(crate) values: Vec<(Views, Cells)>,
    /// The last of those stores.
    pub(crate) candidate: usize,
}

pub(crate) struct Options {
    pub(crate) candidates: Vec<Candidate>,
    base: Cells,
    layers: Vec<Layer>,
}

impl Options {
    /// Stores that follow the look are left out, so that this can be asked again when the execution is over.
    pub(crate) fn new(
        memory: &DeviceMemory,
        turns: &Turns,
        forecast: Option<&Forecast>,
        target: Target,
        clock: &Clock,
    ) -> Self {
        match target {
            Target::Memory { buffer, .. } => Self::of_memory(memory, forecast, buffer, target, clock),
            Target::Query { .. } => {
                let made = turns.get(&target).map_or(&[][..], |turns| turns);
                let coming = forecast.and_then(|forecast| forecast.turns.get(&target)?.get(made.len()..));
                Self::of_counter(target, made, coming.unwrap_or_default(), clock)
            }
        }
    }

    fn of_memory(
        memory: &DeviceMemory,
        forecast: Option<&Forecast>,
        buffer: BufferId,
        target: Target,
        clock: &Clock,
    ) -> Self {
        let mut base = Cells::new();
        let mut found: Vec<(bool, &Version, usize, Range<usize>)> = Vec::new();
        for range in target.ranges().flat_map(|range| cut(range, BLOCK)) {
            let start = base.len();
            base.extend(memory.take(buffer, range.clone()).cells());
            let overlap = |version: &Version| {
                let shared = version.range.start.max(range.start)..version.range.end.min(range.end);
                let within = (shared.start - version.range.start) as usize..(shared.end - version.range.start) as usize;
                (start + (shared.start - range.start) as usize, within)
            };
            let coming = forecast.into_iter().flat_map(|forecast| forecast.history.newest_first(range.clone()));
            for version in coming.filter(|version| !version.clock.knows(clock.now) && !clock.knows(version.clock.now)) {
                if !memory.history.has(range.start / BLOCK, version.clock.now) {
                    let (offset, within) = overlap(version);
                    found.push((false, version, offset, within));
                }
            }
            // Stores are undone until every byte has been undone to one that the look must see.
            let mut settled = [false; BLOCK as usize];
            for version in memory.history.newest_first(range.clone()) {
                let (offset, within) = overlap(version);
                base[offset..offset + within.len()].copy_from_slice(&version.old[within.clone()]);
                if version.clock.knows(clock.now) {
                    continue;
                }
                found.push((true, version, offset, within.clone()));
                if version.atomic.is_none() && clock.knows(version.clock.now) {
                    settled[offset - start..][..within.len()].fill(true);
                    if !settled[..base.len() - start].contains(&false) {
                        break;
                    }
                }
            }
        }
        found.sort_by_key(|(is_made, version, ..)| (!is_made, version.sequence));

        let (mut options, mut latest) = (Self { candidates: Vec::new(), base, layers: Vec::new() }, None);
        for (is_made, version, offset, within) in found {
            let is_open = !clock.knows(version.clock.now);
            // One store may cover several pieces of the look.
            if is_open && latest.replace((is_made, version.sequence)) != Some((is_made, version.sequence)) {
                options.candidates.push(Candidate {
                    clock: version.clock.clone(),
                    block: version.range.start / BLOCK,
                    turn: None,
                    is_made,
                    race: Some(Race { other: version.access, other_writes: true, range: version.range.clone() }),
                });
            }
            let candidate = is_open.then(|| options.candidates.len() - 1);
            options.layers.push(Layer { offset, cells: version.new[within].into(), atomic: version.atomic, candidate });
        }
        options
    }

    fn of_counter(counter: Target, made: &[Clock], coming: &[Clock], clock: &Clock) -> Self {
        let mut options = Self { candidates: Vec::new(), base: Cells::from_elem(0, 1), layers: Vec::new() };
        for (signal, turn) in made.iter().chain(coming).take_while(|signal| !signal.knows(clock.now)).zip(1..) {
            if clock.knows(signal.now) {
                options.base[0] = turn;
                continue;
            }
            let (candidate, is_made) = (Some(options.candidates.len()), usize::from(turn) <= made.len());
            let turn_of = Some((counter, turn.into()));
            options.candidates.push(Candidate { clock: signal.clone(), block: 0, turn: turn_of, is_made, race: None });
            options.layers.push(Layer { offset: 0, cells: Cells::from_elem(turn, 1), atomic: None, candidate });
        }
        options
    }

    /// Differs if the look can meet other stores, and is 0 if it can meet none.
    pub(crate) fn digest(&self) -> u64 {
        let of =
            |layer: &Layer| Some(digest((self.candidates[layer.candidate?].clock.now, layer.offset, &layer.cells)));
        self.layers.iter().filter_map(of).fold(0, u64::wrapping_add)
    }

    /// A round's output is no flag: to load it while the round may run is a race.
    pub(crate) fn output(&self) -> Option<&Race> {
        self.candidates.iter().filter_map(|store| store.race.as_ref()).find(|race| race.other.via.is_output())
    }

    /// The value if just the `seen` candidates have landed.
    pub(crate) fn value(&self, seen: impl Fn(usize) -> bool) -> Cells {
        let mut cells = self.base.clone();
        for layer in self.layers.iter().filter(|layer| layer.candidate.is_none_or(&seen)) {
            layer.cover(0, &mut cells);
        }
        cells
    }

    /// The parts that can have more than one value, unless one has too many. `stores` numbers the candidates.
    pub(crate) fn parts(&self, stores: &[u32]) -> Option<Vec<Part>> {
        let mut bounds: Vec<_> = self.layers.iter().flat_map(|layer| [layer.offset, layer.end()]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let part = |pair: &[usize]| {
            let (mut values, mut candidate) = (vec![(Views::ALL, Cells::from(&self.base[pair[0]..pair[1]]))], 0);
            for layer in self.layers.iter().filter(|layer| layer.offset <= pair[0] && pair[1] <= layer.end()) {
                let landed = layer.candidate.map_or(Views::ALL, |candidate| Views::with(stores[candidate]));
                let both = values.into_iter().flat_map(|(views, old)| {
                    let mut new = old.clone();
                    layer.cover(pair[0], &mut new);
                    [(views.minus(landed), old), (views.and(landed), new)]
                });
                (values, candidate) = (Views::by_value(both), layer.candidate.unwrap_or(candidate));
                if values.len() > super::MAX_VALUES {
                    return None;
                }
            }
            Some(Part { offset: pair[0], values, candidate })
        };
        bounds.windows(2).map(part).filter(|part| part.as_ref().is_none_or(|part| part.values.len() > 1)).collect()
    }
}

impl Layer {
    fn end(&self) -> usize {
        self.offset + self.cells.len()
    }

    /// Lets the store land on `cells`, which are the look's from `offset` on.
    fn cover(&self, offset: usize, cells: &mut [u16]) {
        let (start, end) = (self.offset.max(offset), self.end().min(offset + cells.len()));
        let (part, own) =
            (&mut cells[start - offset..end - offset], &self.cells[start - self.offset..end - self.offset]);
        match self.atomic {
            Some((data_type, op)) => reduce_cells(part, own, data_type, op),
            None => part.copy_from_slice(own),
        }
    }
}
