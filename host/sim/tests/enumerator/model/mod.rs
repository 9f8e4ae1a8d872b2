//! The judge: every interleaving of word-level steps on sequentially consistent memory, state by state.
//!
//! It shares no code with the checker or the core, and knows no clocks. A race is a state in which two conflicting
//! accesses are both due. A hang is a state from which the end cannot be reached. Its only economy is that a step
//! which no other can hinder or race with is taken together with the step before it.

mod aicpu;
mod calls;
mod ccu;
mod lanes;
mod races;
mod rounds;
mod state;
mod sync;
mod threads;

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use self::state::{Rank, Who};
use crate::program::{MAX_RANKS, Program, Theme};

/// What makes a program wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    Hang,
    Race,
    /// An `Op::Fail` is reached.
    WrongValue,
    Uninitialised,
    /// A launch leaves a protocol word set, to mislead the next one.
    Leftover,
    /// A call whose outcome on a device is undefined, so that no state machine says how to go on.
    Undefined(&'static str),
}

/// A departure from the manual after which the state machines go on. It can hang or corrupt some program, so the
/// checker may call it an error under one of these rules even where it does no harm.
pub(crate) type Misuse = &'static [&'static str];

pub(crate) enum Outcome {
    Fails(Failure),
    /// No interleaving fails.
    Holds(BTreeSet<Misuse>),
    TooLarge,
}

/// Whether a step was taken. One that was not leaves the state as it is.
type Moved = Result<bool, Failure>;

/// How far a server runs ahead is not specified, so a program must hold at both extremes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Servers {
    /// All ranks meet in each round, and a BatchWrite waits for the tasks before it. This hangs most.
    Patient,
    /// AlltoAllV waits only for its data, and a BatchWrite is issued when its message is read. This orders least.
    Eager,
}

/// A state on its way to the next one.
struct Machine<'a> {
    program: &'a Program,
    servers: Servers,
    ranks: Vec<Rank>,
    misuses: BTreeSet<Misuse>,
}

#[derive(Clone, Copy)]
enum Actor {
    Thread(Who),
    /// The AICPU server's executor, or the CCU server, by rank and group.
    Server(usize, usize),
    /// The copies of BatchWrite, by rank and lane.
    Lane(usize, usize),
}

impl Machine<'_> {
    fn actors(&self) -> Vec<Actor> {
        let mut actors = Vec::new();
        for rank in 0..self.ranks.len() {
            actors.extend(self.threads_of(rank).map(Actor::Thread));
            actors.extend((0..self.lanes()).map(|lane| Actor::Lane(rank, lane)));
            for group in (0..self.program.groups).filter(|_| !self.program.has_queues()) {
                actors.push(Actor::Server(rank, group));
            }
        }
        actors
    }

    fn step(&mut self, actor: Actor) -> Moved {
        match actor {
            Actor::Thread(who) => self.step_thread(who),
            Actor::Lane(rank, lane) => self.step_lane(rank, lane),
            Actor::Server(rank, _) if !self.ranks[rank].running => Ok(false),
            Actor::Server(rank, group) if self.program.target.is_ccu() => self.step_ccu_server(rank, group),
            Actor::Server(rank, group) => self.step_executor(rank, group),
        }
    }

    /// Visits every state. False if there are more than `limit`.
    fn search(&mut self, limit: usize) -> Result<bool, Failure> {
        let (actors, count) = (self.actors(), self.ranks.len());
        (0..count).try_for_each(|rank| self.settle(Who::host(rank)))?;
        // A state is stored as the numbers of its ranks' states.
        let (mut parts, mut states) = (Numbered::new(), Numbered::new());
        states.number(&std::array::from_fn::<_, MAX_RANKS, _>(|rank| parts.number(&self.ranks[rank % count])));
        // A step is its source, and the previous step with the same target. `latest` has the last one for each state.
        let (mut open, mut steps, mut latest, mut ends) = (vec![0], Vec::new(), vec![None], Vec::new());
        while let Some(from) = open.pop() {
            let state = states.items[from];
            (0..count).for_each(|rank| self.ranks[rank] = parts.items[state[rank]]);
            self.look_for_a_race()?;
            if (0..count).all(|rank| self.next_line(Who::host(rank)).is_none()) {
                ends.push(from);
                continue;
            }
            let (mut stuck, known) = (true, states.items.len());
            for &actor in &actors {
                if !self.step(actor)? {
                    continue;
                }
                let mut next = state;
                for (part, rank) in next.iter_mut().zip(&mut self.ranks) {
                    if *rank != parts.items[*part] {
                        let before = std::mem::replace(part, parts.number(rank));
                        *rank = parts.items[before];
                    }
                }
                if next != state {
                    let to = states.number(&next);
                    latest.resize(states.items.len(), None);
                    let previous = latest[to].replace(steps.len());
                    steps.push((from, previous));
                    stuck = false;
                }
            }
            open.extend(known..states.items.len());
            if stuck {
                return Err(Failure::Hang);
            } else if states.items.len() > limit {
                return Ok(false);
            }
        }
        // A loop of several steps spins without being stuck: walk back from the ends to find the states that get there.
        let mut can_end = vec![false; states.items.len()];
        while let Some(state) = ends.pop() {
            if !std::mem::replace(&mut can_end[state], true) {
                let arrivals = std::iter::successors(latest[state], |&step| steps[step].1);
                ends.extend(arrivals.map(|step| steps[step].0));
            }
        }
        if can_end.contains(&false) { Err(Failure::Hang) } else { Ok(true) }
    }
}

/// A set whose members are numbered in order of arrival.
struct Numbered<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: &T) -> usize {
        self.numbers.get(item).copied().unwrap_or_else(|| {
            self.numbers.insert(*item, self.items.len());
            self.items.push(*item);
            self.items.len() - 1
        })
    }
}

/// Judges `program`, unless it has more than `limit` states.
pub(crate) fn enumerate(program: &Program, limit: usize) -> Outcome {
    // Elsewhere all ranks hear from all in every round, and the two are alike.
    let differ = matches!(program.theme, Some(Theme::Uneven | Theme::Steps { .. } | Theme::BatchWrite));
    let mut misuses = BTreeSet::new();
    for servers in [Servers::Patient].into_iter().chain(differ.then_some(Servers::Eager)) {
        let mut machine = Machine { program, servers, ranks: vec![Rank::new(); program.ranks.len()], misuses };
        match machine.search(limit) {
            Ok(true) => misuses = machine.misuses,
            Ok(false) => return Outcome::TooLarge,
            Err(failure) => return Outcome::Fails(failure),
        }
    }
    Outcome::Holds(misuses)
}
