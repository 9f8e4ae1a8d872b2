//! Everything that one core can do between two of its effects, whatever its looks return.
//!
//! A *look* is a load of a flag, or a Query. Its *candidates* are the stores that the orderings place neither before nor
//! after it. A *view* says which candidates have landed, and can only grow. `options` gives a look's value in each view.
//! `graph` runs the core with every value, until all pairs of a state and a view are known. `exits` sorts the ways out
//! into those that need an execution of their own, and those that another stands for.
//!
//! Nothing here knows the engine. It lends the core as a [`Subject`].

mod exits;
mod graph;
mod knowledge;
mod options;
mod polls;
mod stores;

use std::rc::Rc;

use crate::memory::Cells;
use crate::order::Views;
use crate::sites::SiteId;
pub(crate) use exits::{Exits, Way};
pub(crate) use graph::{Graph, IDLE_LAPS, Origin, Route, Scope};
pub(crate) use knowledge::{Care, Granule, Kind, Knowledge};
pub(crate) use options::{Forecast, Options, Target, Turns};
pub(crate) use polls::Polls;
pub(crate) use stores::{Look, Stores};

/// The most values that one look, or one part of it, may have.
const MAX_VALUES: usize = 1 << 16;

/// A look, by where it stands in the source and what it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) site: SiteId,
    pub(crate) target: Target,
}

/// How a look's values are handed to the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// All at once. The core asks when it needs to know one.
    Together,
    ByValue,
    /// Once for each set of candidates, and states are kept apart by the sets that they have seen.
    BySet,
}

/// Where a core stops.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Look {
        key: Key,
        manner: Manner,
        /// False if the look before may still be under way, so that what it sees orders nothing yet.
        is_ordered: bool,
    },
    /// It needs to know which of these it has read. Each has its views, and a digest of the value.
    Question(Vec<(Views, u64)>),
    Effect(Effect),
    /// It will go round for ever, unless more stores are made.
    Stuck,
}

/// A step that others may notice, or that needs what the core has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Effect {
    /// A digest of what it does, the same in every execution.
    pub(crate) name: u64,
    /// A digest of the core's state, if the name does not tell all.
    pub(crate) state: Option<u64>,
}

pub(crate) enum Answer<'a> {
    Value(&'a Cells),
    Together(&'a Look),
    Alternative(usize),
}

/// A core's run up to its next stop.
pub(crate) struct Leg<N> {
    pub(crate) stop: Stop,
    /// A digest of the state in which it stops.
    pub(crate) digest: u64,
    /// What has to be judged if this can happen, such as loads that are no looks.
    pub(crate) notes: Vec<N>,
}

/// Why a search ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abort {
    TooLarge,
    /// The subject knows why.
    Ended,
}

/// A core that can be put back and run again, with no effect on the world.
pub(crate) trait Subject {
    type State: Clone;
    type Note;

    fn stores(&self) -> &Stores;
    /// The look at which a state stands.
    fn look(&mut self, at: &Self::State) -> Result<Rc<Look>, Abort>;
    /// Goes on from a look or question. `views` are those in which it can get this answer.
    fn run(&mut self, from: &Self::State, answer: Answer, views: Views) -> Result<Leg<Self::Note>, Abort>;
    /// The state at the end of the latest leg, if the core can go on from there.
    fn save(&mut self) -> Option<Self::State>;
}
