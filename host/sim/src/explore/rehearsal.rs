//! Tests the shortcuts that make a polling loop a wait.
//!
//! The search takes it that a kernel does the same however many laps a loop needed, and whichever later value ended
//! it. A rehearsal repeats a passing execution with the same orderings but other laps and values, and compares all
//! that each core does. A site where that differs loses its shortcut.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::choice::{Key, Lap, Lesson, Waited};
use crate::clock::{ActorId, Moment};
use crate::engine::{Draft, Load, Outcome, digest};
use crate::memory::{Cells, DEFINED};
use crate::sites::SiteId;

/// Up to this many combinations of one core's variations in a launch are all tried. Beyond, each variation is, and each pair of
/// loops with one varied and the other not.
const MAX_COMBINATIONS: u64 = 64;

/// The answer to one load.
pub(crate) struct Line {
    key: Key,
    trace: u64,
    pub(crate) cells: Cells,
    /// The stores to wait for.
    pub(crate) sees: Vec<Moment>,
    /// The shortcut that this line tests.
    tests: Option<(SiteId, Lesson)>,
    /// Present at the head of a lap that should change nothing, with the lap's number of loads.
    watched: Option<(Unsettled, usize)>,
}

impl Line {
    fn answer(key: Key, trace: u64, cells: Cells) -> Self {
        Self { key, trace, cells, sees: Vec::new(), tests: None, watched: None }
    }
}

/// A lap that changed the core's state in a rehearsal, though not in the original.
#[derive(Clone, Copy)]
pub(super) enum Unsettled {
    /// The last of this many idle laps.
    Idle { site: SiteId, laps: usize },
    /// One that saw something new.
    Quiet(SiteId),
}

#[derive(Default)]
struct Part {
    lines: VecDeque<Line>,
    /// The shortcuts tested so far, latest last.
    tested: Vec<(SiteId, Lesson)>,
    /// The watched lap under way, how many of its loads are left, and the state at its head.
    lap: Option<(Unsettled, usize, u64)>,
}

/// The answers to all loads of one execution.
#[derive(Default)]
pub(crate) struct Rehearsal {
    parts: FxHashMap<ActorId, Part>,
    /// The first actor that strayed from its part.
    strayed: Option<ActorId>,
    pub(super) unsettled: Vec<Unsettled>,
}

impl Rehearsal {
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
        part.lap.iter_mut().for_each(|(_, left, _)| *left -= 1);
        if let Some((unsettled, _, before)) = part.lap.take_if(|(_, left, _)| *left == 0) {
            self.unsettled.extend((state() != before).then_some(unsettled));
        }
        if let Some((unsettled, loads)) = line.watched {
            part.lap = Some((unsettled, loads, state()));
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

/// How a rehearsal varies one load: its idle laps, its stirred laps and its value. Zero is the original.
type Variation = [u64; 3];

/// A load of the original execution, and what else to try for it.
pub(super) struct Cue<'a> {
    pub(super) load: &'a Load,
    pub(super) later: Vec<Cells>,
    /// The idle laps that its loop has needed to settle in other rehearsals.
    pub(super) min_laps: usize,
}

impl<'a> Cue<'a> {
    fn plain(load: &'a Load) -> Self {
        Self { load, later: Vec::new(), min_laps: 0 }
    }

    /// In how many ways each part of a `Variation` can go.
    fn variations(&self) -> Variation {
        let ways = |wait: &Waited| {
            [wait.laps.len().max(self.min_laps), 1 + wait.stirred.len() + usize::from(wait.stirred.len() > 1)]
        };
        let [idle, stirred] = self.load.choice.wait.as_deref().map_or([1, 1], ways);
        [idle, stirred, self.later.len() + 1].map(|ways| ways as u64)
    }

    /// The shortcuts that a rehearsal would test.
    pub(super) fn shortcuts(&self) -> impl Iterator<Item = (SiteId, Lesson)> {
        let (site, lessons) = (self.load.choice.key.site, [Lesson::Exact, Lesson::Exact, Lesson::ValueMatters]);
        self.variations().into_iter().zip(lessons).filter(|(ways, _)| *ways > 1).map(move |(_, lesson)| (site, lesson))
    }

    /// `follows_variation` says that the core may come here in another state than it did in the original. A lap that
    /// changed nothing then may do so now, so each such lap is watched.
    fn write(&self, variation: Variation, follows_variation: bool, lines: &mut VecDeque<Line>) {
        let [idle, stirred, value] = variation.map(|digit| digit as usize);
        let choice = &self.load.choice;
        let (site, trace) = (choice.key.site, choice.trace);
        if let Some(wait) = &choice.wait {
            let mut write_lap = |lap: &Lap, watched: Option<Unsettled>| {
                let start = lines.len();
                lines.extend(lap.iter().map(|(key, cells)| Line::answer(*key, trace, cells.clone())));
                if let Some(head) = lines.get_mut(start) {
                    head.watched = watched.map(|unsettled| (unsettled, lap.len()));
                }
            };
            let watches = follows_variation && idle == 0;
            let count = idle.checked_sub(1).unwrap_or(wait.laps.len().max(self.min_laps));
            for (lap, number) in wait.laps.iter().chain(wait.laps.last().into_iter().cycle()).zip(1..=count) {
                write_lap(lap, (watches && number == count).then_some(Unsettled::Idle { site, laps: count }));
            }
            wait.quiet.iter().filter(|_| watches).for_each(|lap| write_lap(lap, Some(Unsettled::Quiet(site))));
            // The kernel may remember the lap before the last: each stirred lap takes that place, then all in turn.
            if let Some(one) = stirred.checked_sub(1) {
                wait.stirred.get(one..=one).unwrap_or(&wait.stirred).iter().for_each(|lap| write_lap(lap, None));
            }
        }
        let tested = [(value, Lesson::ValueMatters), (stirred, Lesson::Stateful), (idle, Lesson::Exact)];
        let tests = tested.into_iter().find(|(digit, _)| *digit > 0).map(|(_, lesson)| (site, lesson));
        let cells = value.checked_sub(1).map_or_else(|| choice.options.value(choice.view), |at| self.later[at].clone());
        let sees = choice.options.seen(choice.view).map(|store| store.now).collect();
        lines.push_back(Line { sees, tests, ..Line::answer(choice.key, trace, cells) });
    }
}

/// The rehearsal in which no idle lap leaves a mark. `None` if none did.
pub(super) fn without_idle_laps(loads: &[Load]) -> Option<Rehearsal> {
    let (mut rehearsal, mut marked) = (Rehearsal::default(), FxHashSet::default());
    for load in loads {
        let (laps, run) = (load.choice.wait.as_ref().map_or(0, |wait| wait.laps.len()), (load.actor, load.launch));
        if laps > 1 {
            marked.insert(run);
        }
        // A single lap changed nothing, but it may leave the mark that an earlier loop now does not.
        let hurries = laps > 0 && marked.contains(&run);
        let lines = &mut rehearsal.parts.entry(load.actor).or_default().lines;
        Cue::plain(load).write([hurries.into(), 0, 0], false, lines);
    }
    (!marked.is_empty()).then_some(rehearsal)
}

/// The rehearsal in which the load `probed` first returns `byte` in every byte, and must then be repeated.
pub(super) fn with_probe(loads: &[Load], probed: &Load, byte: u8) -> Rehearsal {
    let mut rehearsal = Rehearsal::default();
    for load in loads {
        let (choice, lines) = (&load.choice, &mut rehearsal.parts.entry(load.actor).or_default().lines);
        if std::ptr::eq(load, probed) {
            let cells = Cells::from_elem(u16::from(byte) | DEFINED, choice.options.value(0).len());
            lines.push_back(Line::answer(choice.key, choice.trace, cells));
        }
        Cue::plain(load).write([0; 3], false, lines);
    }
    rehearsal
}

/// Chooses one variation for each of `radices` in run `run`, from 1. `None` once all runs are made.
fn pattern(radices: &[u64], run: u64) -> Option<Vec<u64>> {
    let product = radices.iter().fold(1, |product: u64, radix| product.saturating_mul(*radix));
    if product <= MAX_COMBINATIONS {
        let digits = radices.iter().scan(run, |rest, radix| Some(std::mem::replace(rest, *rest / radix) % radix));
        return (run < product).then(|| digits.collect());
    }
    let widest = radices.iter().copied().max()?;
    if run < widest {
        return Some(radices.iter().map(|radix| run.min(radix - 1)).collect());
    }
    // Any two places differ in some bit of their numbers.
    let (bit, side) = ((run - widest) / 2, (run - widest) % 2);
    let varied = radices.iter().filter(|radix| **radix > 1).count() as u64;
    let digits = radices.iter().scan(0, |number, &radix| {
        *number += u64::from(radix > 1);
        Some(u64::from(radix > 1 && (*number - 1) >> bit & 1 == side))
    });
    (1 << bit < varied).then(|| digits.collect())
}

fn by_launch<'a>(cues: &'a [Cue<'a>]) -> BTreeMap<(ActorId, usize), Vec<&'a Cue<'a>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    cues.iter().for_each(|cue| groups.entry((cue.load.actor, cue.load.launch)).or_default().push(cue));
    groups
}

/// A loop whose variations, alone or with those of the core's other loops, are too many to rehearse them all.
pub(super) fn sampled(cues: &[Cue]) -> Option<SiteId> {
    // Of three or more laps that a loop may remember, not every selection is rehearsed.
    let stirs = |cue: &&Cue| cue.load.choice.wait.as_ref().is_some_and(|wait| wait.stirred.len() > 2);
    if let Some(cue) = cues.iter().find(stirs) {
        return Some(cue.load.choice.key.site);
    }
    by_launch(cues).values().find_map(|cues| {
        let varied = || cues.iter().filter(|cue| cue.variations() != [1; 3]);
        let radices: Vec<_> = varied().flat_map(|cue| cue.variations()).filter(|radix| *radix > 1).collect();
        let product = radices.iter().fold(1, |product: u64, radix| product.saturating_mul(*radix));
        varied().next().filter(|_| product > MAX_COMBINATIONS && radices.len() > 1).map(|cue| cue.load.choice.key.site)
    })
}

/// The rehearsals that an execution with these cues needs. Cores vary at the same time: as long as each does what
/// it did before, none can notice the others' variations.
///
/// `known` holds a digest of each core's run that has been rehearsed, which need not be varied again.
pub(super) fn rehearsals<'a>(
    cues: &'a [Cue<'a>],
    outcome: &Outcome,
    known: &mut FxHashSet<u64>,
) -> impl Iterator<Item = Rehearsal> + use<'a> {
    let by_launch = by_launch(cues);
    let is_new = |((actor, _), cues): &(&(ActorId, usize), &Vec<&Cue>)| {
        let loads: Vec<_> = cues.iter().map(|cue| (cue.load.choice.edge, cue.variations(), &cue.later)).collect();
        known.insert(digest((actor, outcome.traces.get(actor), loads)))
    };
    let new: FxHashSet<_> = by_launch.iter().filter(is_new).map(|(&(actor, _), _)| actor).collect();
    (1..).map_while(move |run| {
        let (mut rehearsal, mut varies) = (Rehearsal::default(), false);
        for (&(actor, _), cues) in &by_launch {
            let radices: Vec<_> = cues.iter().flat_map(|cue| cue.variations()).collect();
            let digits = pattern(&radices, run)
                .filter(|_| new.contains(&actor))
                .inspect(|_| varies = true)
                .unwrap_or_else(|| vec![0; radices.len()]);
            let lines = &mut rehearsal.parts.entry(actor).or_default().lines;
            let mut follows_variation = false;
            for (cue, &variation) in cues.iter().zip(digits.as_chunks().0) {
                cue.write(variation, follows_variation, lines);
                follows_variation |= variation != [0; 3];
            }
        }
        varies.then_some(rehearsal)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_patterns(radices: &[u64]) -> Vec<Vec<u64>> {
        (1..).map_while(|run| pattern(radices, run)).collect()
    }

    #[test]
    fn few_variations_are_tried_in_every_combination() {
        assert_eq!(all_patterns(&[2, 1, 3]), [[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 0, 2], [1, 0, 2]]);
        assert!(all_patterns(&[1, 1]).is_empty());
    }

    #[test]
    fn many_variations_are_tried_singly_and_in_pairs() {
        let radices = [2, 1, 5, 2, 3, 1, 2, 2, 4];
        let patterns = all_patterns(&radices);
        for (a, &radix) in radices.iter().enumerate() {
            assert!((1..radix).all(|digit| patterns.iter().any(|pattern| pattern[a] == digit)));
            for b in (0..radices.len()).filter(|&b| radix > 1 && b != a && radices[b] > 1) {
                assert!(patterns.iter().any(|pattern| pattern[a] > 0 && pattern[b] == 0), "{a} without {b}");
            }
        }
    }
}
