//! Tests the shortcuts that make a polling loop a wait.
//!
//! The search takes it that a kernel does the same however many laps a loop needed, and whichever later value ended
//! it. A rehearsal repeats a passing execution with the same orderings but other laps and values, and compares all
//! that each core does. A site where that differs loses its shortcut.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::choice::{Key, Lesson, Waited};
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
}

#[derive(Default)]
struct Part {
    lines: VecDeque<Line>,
    /// The shortcuts tested so far, latest last.
    tested: Vec<(SiteId, Lesson)>,
}

/// The answers to all loads of one execution.
#[derive(Default)]
pub(crate) struct Rehearsal {
    parts: FxHashMap<ActorId, Part>,
    /// The first actor that strayed from its part.
    strayed: Option<ActorId>,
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

    pub(crate) fn advance(&mut self, id: ActorId) {
        if let Some(part) = self.parts.get_mut(&id) {
            part.tested.extend(part.lines.pop_front().and_then(|line| line.tests));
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

/// A load of the original execution, and the later values to try for it.
pub(super) struct Cue<'a> {
    pub(super) load: &'a Load,
    pub(super) later: Vec<Cells>,
}

impl Cue<'_> {
    /// In how many ways the load can be approached, and how many values it can return. The first is the original.
    fn variations(&self) -> [u64; 2] {
        let ways = |wait: &Waited| wait.laps.len() + wait.stirred.len() + usize::from(wait.stirred.len() > 1);
        let approaches = self.load.choice.wait.as_deref().map_or(1, ways);
        [approaches as u64, self.later.len() as u64 + 1]
    }

    /// The shortcuts that a rehearsal would test.
    pub(super) fn shortcuts(&self) -> impl Iterator<Item = (SiteId, Lesson)> {
        let (site, lessons) = (self.load.choice.key.site, [Lesson::Exact, Lesson::ValueMatters]);
        self.variations().into_iter().zip(lessons).filter(|(ways, _)| *ways > 1).map(move |(_, lesson)| (site, lesson))
    }

    fn write(&self, [approach, value]: [usize; 2], lines: &mut VecDeque<Line>) {
        let choice = &self.load.choice;
        let (site, trace) = (choice.key.site, choice.trace);
        let mut tests = None;
        if let Some(wait) = &choice.wait {
            let stirs = approach >= wait.laps.len();
            let laps = if approach == 0 || stirs { &wait.laps[..] } else { &wait.laps[..approach - 1] };
            // The kernel may remember the lap before the last: each stirred lap takes that place, then all in turn.
            let stirred = match approach.checked_sub(wait.laps.len()) {
                Some(one) => wait.stirred.get(one..=one).unwrap_or(&wait.stirred),
                None => &[],
            };
            let loads = laps.iter().chain(stirred).flatten();
            lines.extend(loads.map(|(key, cells)| Line {
                key: *key,
                trace,
                cells: cells.clone(),
                sees: Vec::new(),
                tests: None,
            }));
            tests = (approach > 0).then_some((site, if stirs { Lesson::Stateful } else { Lesson::Exact }));
        }
        let later = value.checked_sub(1).map(|index| self.later[index].clone());
        let tests = later.as_ref().map(|_| (site, Lesson::ValueMatters)).or(tests);
        let (cells, sees) =
            (later.unwrap_or_else(|| choice.options.value(choice.view)), choice.options.seen(choice.view));
        lines.push_back(Line { key: choice.key, trace, cells, sees: sees.map(|store| store.now).collect(), tests });
    }
}

/// The rehearsal in which no loop takes an idle lap. `None` if none did.
pub(super) fn without_idle_laps(loads: &[Load]) -> Option<Rehearsal> {
    let mut rehearsal = Rehearsal::default();
    let lingers = |load: &Load| load.choice.wait.as_ref().is_some_and(|wait| wait.laps.len() > 1);
    for load in loads {
        let lines = &mut rehearsal.parts.entry(load.actor).or_default().lines;
        Cue { load, later: Vec::new() }.write([lingers(load).into(), 0], lines);
    }
    loads.iter().any(lingers).then_some(rehearsal)
}

/// The rehearsal in which the load `probed` first returns `byte` in every byte, and must then be repeated.
pub(super) fn with_probe(loads: &[Load], probed: &Load, byte: u8) -> Rehearsal {
    let mut rehearsal = Rehearsal::default();
    for load in loads {
        let (choice, lines) = (&load.choice, &mut rehearsal.parts.entry(load.actor).or_default().lines);
        if std::ptr::eq(load, probed) {
            let cells = Cells::from_elem(u16::from(byte) | DEFINED, choice.options.value(0).len());
            lines.push_back(Line { key: choice.key, trace: choice.trace, cells, sees: Vec::new(), tests: None });
        }
        Cue { load, later: Vec::new() }.write([0, 0], lines);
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
        let varied = || cues.iter().filter(|cue| cue.variations() != [1, 1]);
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
            cues.iter()
                .zip(digits.chunks(2))
                .for_each(|(cue, two)| cue.write([two[0] as usize, two[1] as usize], lines));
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
