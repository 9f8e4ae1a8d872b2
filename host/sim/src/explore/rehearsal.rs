//! Tests the shortcuts that make a polling loop a wait.
//!
//! The search takes it that a kernel does the same however many laps a loop needed, and whichever later value ended
//! it. A rehearsal repeats a passing execution with the same orderings but other laps and values, and compares all
//! that each core does. A site where that differs loses its shortcut.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::choice::{Key, Lesson};
use crate::clock::{ActorId, Moment};
use crate::engine::{Draft, Outcome};
use crate::memory::Cells;
use crate::sites::SiteId;

/// The answer to one load.
pub(crate) struct Line {
    pub(super) key: Key,
    pub(super) trace: u64,
    pub(crate) cells: Cells,
    /// The stores to wait for.
    pub(crate) sees: Vec<Moment>,
    /// The shortcut that this line tests.
    pub(super) tests: Option<(SiteId, Lesson)>,
    /// Present at the head of a watched lap.
    pub(super) watched: Option<WatchedLap>,
}

impl Line {
    pub(super) fn answer(key: Key, trace: u64, cells: Cells) -> Self {
        Self { key, trace, cells, sees: Vec::new(), tests: None, watched: None }
    }
}

/// A lap that changed nothing in the original, and should not in the rehearsal.
#[derive(Clone, Copy)]
pub(super) struct WatchedLap {
    /// How many of its loads are still to come.
    pub(super) loads: usize,
    /// What to learn of its loop if it does change the core's state.
    pub(super) lesson: (SiteId, Lesson),
}

#[derive(Default)]
struct Part {
    lines: VecDeque<Line>,
    /// The shortcuts tested so far, latest last.
    tested: Vec<(SiteId, Lesson)>,
    /// The watched lap under way, and the state at its head.
    lap: Option<(WatchedLap, u64)>,
}

/// The answers to all loads of one execution.
#[derive(Default)]
pub(crate) struct Rehearsal {
    parts: FxHashMap<ActorId, Part>,
    /// The first actor that strayed from its part.
    strayed: Option<ActorId>,
    /// The lessons of the watched laps that did change a core's state.
    pub(super) unsettled: Vec<(SiteId, Lesson)>,
}

impl Rehearsal {
    pub(super) fn lines(&mut self, id: ActorId) -> &mut VecDeque<Line> {
        &mut self.parts.entry(id).or_default().lines
    }

    /// The actor's next line, if this is the load that it was meant for.
    pub(crate) fn line(&mut self, id: ActorId, key: Key, trace: u64) -> Option<&Line> {
        let line = self
            .parts
            .get(&id)
            .and_then(|part| part.lines.front())
            .filter(|line| (line.key, line.trace) == (key, trace));
        self.strayed = self.strayed.or(line.is_none().then_some(id));
        line
    }

    /// The actor has had its line. `state` hashes its stack and local memory.
    pub(crate) fn advance(&mut self, id: ActorId, state: impl Fn() -> u64) {
        let Some(part) = self.parts.get_mut(&id) else { return };
        let Some(line) = part.lines.pop_front() else { return };
        part.tested.extend(line.tests);
        part.lap.iter_mut().for_each(|(lap, _)| lap.loads -= 1);
        if let Some((lap, before)) = part.lap.take_if(|(lap, _)| lap.loads == 0) {
            self.unsettled.extend((state() != before).then_some(lap.lesson));
        }
        if let Some(lap) = line.watched {
            part.lap = Some((lap, state()));
        }
    }

    /// Whether the actor has made all its loads, and done all else as before.
    pub(super) fn was_followed(&self, id: ActorId, original: &Outcome, rehearsed: &Outcome) -> bool {
        original.traces.get(&id) == rehearsed.traces.get(&id)
            && self.parts.get(&id).is_none_or(|part| part.lines.is_empty())
    }

    /// `None` if the rehearsal went as the original did. Otherwise the shortcut to blame, if there is one.
    pub(super) fn blame(&self, original: &Outcome, rehearsed: &Outcome) -> Option<Option<(SiteId, Lesson)>> {
        let differs = |id: &ActorId| {
            original.traces.get(id) != rehearsed.traces.get(id)
                || self.parts.get(id).is_some_and(|part| !part.lines.is_empty())
        };
        let mut strays: Vec<_> = original.traces.keys().copied().filter(differs).collect();
        strays.sort_unstable();
        let strays: Vec<_> = self.strayed.into_iter().chain(strays).collect();
        let tested = |id: &ActorId| self.parts.get(id)?.tested.last().copied();
        (!strays.is_empty() || !rehearsed.complete).then(|| strays.iter().chain(self.parts.keys()).find_map(tested))
    }

    /// The loop whose idle laps a failure rests on, if it went away without them.
    pub(super) fn culprit(&self, failure: &Outcome, rehearsed: &Outcome) -> Option<SiteId> {
        // A core that polls forever outlasts its lines, and that ends the rehearsal before it shows anything.
        let outlasted = self.strayed.is_some_and(|id| self.parts.get(&id).is_none_or(|part| part.lines.is_empty()));
        let stands = rehearsed.drafts.iter().any(Draft::is_error) || outlasted && !failure.complete;
        self.blame(failure, rehearsed).flatten().filter(|_| !stands).map(|(site, _)| site)
    }
}
