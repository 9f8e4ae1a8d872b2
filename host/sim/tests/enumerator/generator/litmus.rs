//! The phrase without a plan: a few cores store, add, load and poll a few words, and one outcome is forbidden.
//!
//! Whether that outcome can occur turns on single interleavings. To miss one is a false pass, and to invent one that
//! sequential consistency rules out is a false error.

use super::queue::Queue;
use super::{Beat, Draft, Mix, Place, beat};
use crate::program::{Line, Op, Poll, Probe, Register, Source, Test, Value, Word};

pub(super) struct Cell {
    pub(super) word: Word,
    /// The only core that stores to it. Without one it is a counter, to which all may add.
    pub(super) owner: Option<Place>,
    /// What it holds, in turn, if the beats run in order.
    pub(super) values: Vec<Value>,
}

/// A register that holds one of `values`.
struct Observation {
    place: Place,
    register: Register,
    values: Vec<Value>,
}

struct Litmus {
    cast: Vec<Place>,
    cells: Vec<Cell>,
    /// Whether there are only unconditional loads and stores, as in the classic tests.
    classic: bool,
    /// A word that cores write plainly, if their observations let them.
    contested: Word,
    observations: Vec<Observation>,
    /// The cores that have polled by copying.
    copiers: Vec<Place>,
}

impl Draft {
    pub(super) fn any_test(&mut self, values: &[Value]) -> Test {
        let value = self.pick(values);
        self.pick(&[Test::Is(value), Test::IsNot(value), Test::AtLeast(value.max(1)), Test::Below(value.max(1))])
    }

    /// A test that the last of `values` passes, and mostly not the first.
    pub(super) fn final_test(&mut self, values: &[Value]) -> Test {
        match values[values.len() - 1] {
            0 => Test::Is(0),
            last => {
                let least = self.rng.i8(1..=last);
                self.pick(&[Test::Is(last), Test::IsNot(0), Test::AtLeast(least), Test::AtLeast(least)])
            }
        }
    }

    fn observation(&mut self, litmus: &mut Litmus, place: Place, values: Vec<Value>) -> Register {
        let register = 3 - litmus.observations.iter().filter(|earlier| earlier.place == place).count() % 3;
        litmus.observations.push(Observation { place, register, values });
        register
    }

    /// One line for `place`, which can query the tasks in `queryable`.
    fn litmus_line(&mut self, litmus: &mut Litmus, place: Place, queryable: &[usize]) -> Line {
        let mut when = Vec::new();
        let latest = litmus.observations.iter().rfind(|seen| seen.place == place);
        let latest = latest.map(|seen| (seen.register, self.any_test(&seen.values)));
        when.extend(latest.filter(|_| !litmus.classic && self.chance(30)));

        let cell = self.rng.usize(..litmus.cells.len());
        let Cell { word, owner, ref values } = litmus.cells[cell];
        let (source, values) = match queryable {
            [_, ..] if self.chance(50) => {
                self.note("Query in a litmus test");
                let task = self.pick(queryable);
                (Source::Query(task), (0..=self.program.tasks[task].turns() as Value).collect())
            }
            _ => (Source::Flag(word), values.clone()),
        };
        let last = values[values.len() - 1];
        let writes = matches!(source, Source::Flag(_)) && owner.map_or(self.chance(55), |owner| owner == place);
        let op = match self.rng.u32(if litmus.classic { 6..13 } else { 0..20 }) {
            0..2 if latest.is_some() => {
                when = Vec::from_iter(latest);
                let (register, value) = (super::SCRATCH, self.rng.i8(1..4));
                if self.chance(70) { Op::Store(litmus.contested, value) } else { Op::Load(register, litmus.contested) }
            }
            roll if writes => {
                let (op, value) = match (owner, latest) {
                    (None, _) => {
                        let amount = self.pick(&[1, 1, 1, 2, -1]);
                        (Op::AtomicAdd(word, amount), (last + amount).max(0))
                    }
                    (_, Some((register, _))) if roll < 6 => (Op::StoreRegister(word, register), 1),
                    _ => {
                        let value = self.pick(&[last + 1, last + 1, last + 1, last + 1, last, 0]);
                        (Op::Store(word, value), value)
                    }
                };
                litmus.cells[cell].values.push(value);
                op
            }
            _ if !litmus.classic && self.enriches(if self.mix == Mix::Loops { 60 } else { 25 }) => {
                let (count, memory) = (self.rng.usize(1..=2), [0, 1, 1, 2]);
                let registers: Vec<_> = (0..count).map(|_| self.observation(litmus, place, memory.into())).collect();
                let nodes = self.automaton(place, (source, &values), &litmus.cells, &registers);
                litmus.copiers.extend(nodes.iter().any(|it| matches!(it.probe, Probe::Copy { .. })).then_some(place));
                Op::Automaton(nodes)
            }
            _ if litmus.copiers.contains(&place) && self.chance(70) => {
                self.note("a copied word is read later");
                Op::Recall(self.observation(litmus, place, [&values[..], &[0, 1]].concat()), cell as u8)
            }
            0..13 => {
                let future = values[values.len() - 1] + 1;
                let values = [&values[..], &[0, future]].concat();
                Op::Sample(self.observation(litmus, place, values), source)
            }
            roll => {
                let mut until = vec![(source, self.final_test(&values))];
                if roll >= 18 {
                    let other = &litmus.cells[(cell + 1) % litmus.cells.len()];
                    until.push((Source::Flag(other.word), self.final_test(&other.values)));
                }
                let previous = self.chance(20).then(|| self.observation(litmus, place, values.clone()));
                let keep = self.chance(60).then(|| self.observation(litmus, place, values));
                let waited = self.chance(25).then(|| self.observation(litmus, place, vec![0, 1]));
                self.features.extend(waited.or(previous).map(|_| "a poll that remembers waiting"));
                Op::Poll(Poll { until, any: self.chance(50), keep, waited, previous })
            }
        };
        Line { when, op }
    }

    /// Has a host fail on one combination of up to four observations.
    fn forbid_an_outcome(&mut self, mut litmus: Litmus) -> Beat {
        self.rng.shuffle(&mut litmus.observations);
        litmus.observations.truncate(self.pick(&[2, 3, 3, 4]));
        let Some(first) = litmus.observations.first() else { return Vec::new() };
        let host = Place { core: None, ..first.place };
        if litmus.observations.iter().any(|seen| seen.place.rank != host.rank) {
            self.note("host barrier");
            self.after.push(beat(self.hosts(), Op::HostBarrier));
        }
        let (mut reports, mut judgement, mut when) = (Vec::new(), Vec::new(), Vec::new());
        for (index, seen) in litmus.observations.iter().enumerate() {
            let word = self.window_words(seen.place.rank, 1);
            reports.push((seen.place, Op::StoreRegister(word, seen.register).into()));
            judgement.push((host, Op::Load(index, word).into()));
            when.push((index, Test::Is(self.pick(&seen.values))));
        }
        judgement.push((host, Line { when, op: Op::Fail }));
        self.after.push(judgement);
        reports
    }

    /// Scatters a litmus test over `body`.
    pub(super) fn litmus(&mut self, mut body: Vec<Beat>, queue: Option<&Queue>) -> Vec<Beat> {
        self.note("litmus test");
        let size = self.pick(&[2, 2, 3, 3, 4]);
        let cast = self.cast(size);
        let home = self.pick(&cast).rank;
        let first = self.window_words(home, 4);
        let cell = |index: u8| {
            let owner = self.chance(75).then_some(cast[usize::from(index) % cast.len()]);
            Cell { word: first.plus(index), owner, values: vec![0] }
        };
        let cells = (0..size.min(3) as u8).map(cell).collect();
        let (classic, contested) = (self.mix != Mix::Loops && self.chance(35), first.plus(3));
        let mut litmus = Litmus { cast, cells, classic, contested, observations: Vec::new(), copiers: Vec::new() };

        let length = if queue.is_some() || litmus.classic { self.rng.usize(4..8) } else { self.rng.usize(5..13) };
        let mut positions: Vec<_> = (0..length).map(|_| self.rng.usize(..=body.len())).collect();
        positions.sort_unstable();
        for (inserted, position) in positions.into_iter().enumerate() {
            let (position, place) = (position + inserted, self.pick(&litmus.cast));
            let prepared = |(by, line): &(Place, Line)| match line.op {
                Op::Prepare { task, .. } if *by == place && !self.program.target.is_ccu() => Some(task),
                _ => None,
            };
            let queryable: Vec<_> = body[..position].iter().flatten().filter_map(prepared).collect();
            let line = self.litmus_line(&mut litmus, place, &queryable);
            body.insert(position, vec![(place, line)]);
        }
        body.push(self.forbid_an_outcome(litmus));
        body
    }
}
