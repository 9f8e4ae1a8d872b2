//! Loads whose value depends on timing: flags and Query. They are the only true choices of an execution.
//!
//! `options` says what such a load may return, and `watch` chooses for one core and recognises its polling loops.

mod options;
mod watch;

use std::rc::Rc;

use crate::clock::Clock;
use crate::memory::Cells;
use crate::sites::SiteId;
pub(crate) use options::{Coverage, Options, Target};
pub(crate) use watch::{Answer, Lesson, MAX_STIRRED_LAPS, MAX_WARM_LAPS, Scene, Watch};

/// A load, by where it stands in the source and what it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) site: SiteId,
    pub(crate) target: Target,
}

/// A load and the view that it took.
pub(crate) struct Choice {
    pub(crate) key: Key,
    /// What the core knew before the load.
    pub(crate) clock: Clock,
    pub(crate) options: Rc<Options>,
    pub(crate) view: usize,
    /// Names this view and all of the core's earlier ones, the same way in every execution.
    pub(crate) edge: u64,
    /// Orders the choices of all cores.
    pub(crate) time: u64,
    /// A hash of the core's effects so far.
    pub(crate) trace: u64,
    /// A hash of the core's stack and local memory.
    state: u64,
    /// Present if the load is the one that ended a wait.
    pub(crate) wait: Option<Box<Waited>>,
}

/// The loads of one lap of a loop, and what they returned.
pub(crate) type Lap = Vec<(Key, Cells)>;

/// What a core did in a polling loop before its last lap.
#[derive(Default)]
pub(crate) struct Waited {
    /// The loads of the idle laps that it ran until its state repeated.
    pub(crate) laps: Vec<Lap>,
    /// The laps that saw something new, changed the core's state and came round again.
    pub(crate) stirred: Vec<Lap>,
    /// The first laps that saw something new, changed nothing and came round again.
    pub(crate) quiet: Vec<Lap>,
    /// All that the loop reads.
    pub(crate) targets: Vec<Target>,
    /// How many stores had been made when the loop last looked at all of them.
    pub(crate) looked: u64,
}

/// Hashes two numbers. Replay files store the results, so this must never change.
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&b.to_le_bytes(), a)
}
