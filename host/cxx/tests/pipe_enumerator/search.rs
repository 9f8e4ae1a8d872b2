//! Visits every state of a machine. It shares no code with the checker, and knows no clocks.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// A program with more states is counted and left out.
const MAX_STATES: usize = 50_000;

/// What makes a program wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    Hang,
    Race,
    LocalRace,
    StaleRead,
    FalseSharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Fails(Failure),
    Holds,
    /// It breaks a rule only with a store that leaves the value as it is, or with a stale flag that is polled again.
    /// The checker may report that or not.
    HoldsByLuck,
    /// Only an answer from the other core orders two accesses to local memory.
    HoldsByAnswer,
    TooLarge,
}

pub(crate) trait Machine {
    type State: Clone + Eq + Hash;

    /// The states after one more step.
    fn steps(&mut self, state: &Self::State) -> Result<Vec<Self::State>, Failure>;
    /// Judges a state that has no step.
    fn end(&mut self, state: &Self::State) -> Result<(), Failure>;
}

pub(crate) fn search<M: Machine>(machine: &mut M, start: M::State) -> Outcome {
    let (mut seen, mut open) = (FxHashSet::default(), vec![start]);
    while let Some(state) = open.pop() {
        let next = machine.steps(&state);
        match next.and_then(|next| if next.is_empty() { machine.end(&state).map(|()| next) } else { Ok(next) }) {
            Ok(next) => open.extend(next.into_iter().filter(|state| seen.insert(state.clone()))),
            Err(failure) => return Outcome::Fails(failure),
        }
        if seen.len() > MAX_STATES {
            return Outcome::TooLarge;
        }
    }
    Outcome::Holds
}
