//! Writes the rehearsals of an execution: which laps and values to try for its polling loops, in which combinations.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::rehearsal::{Line, Rehearsal, WatchedLap};
use crate::choice::{Lap, Lesson, MAX_STIRRED_LAPS, Waited};
use crate::clock::ActorId;
use crate::engine::{Load, Outcome, digest};
use crate::memory::{Cells, DEFINED};
use crate::sites::SiteId;

/// Up to this many combinations of one core's variations in a launch are all tried. Beyond, each variation is, and each pair of
/// loops with one varied and the other not.
const MAX_COMBINATIONS: u64 = 64;

/// How a rehearsal varies one load: its idle laps, its eventful laps and its value. Zero is the original.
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

    fn idle_laps(&self, wait: &Waited) -> usize {
        wait.laps.len().max(self.min_laps)
    }

    /// The laps that saw something new and may leave a mark. A quiet one may if it comes before the core has settled.
    fn eventful_laps<'w>(&self, wait: &'w Waited) -> Vec<&'w Lap> {
        wait.quiet.iter().filter(|_| self.idle_laps(wait) > 1).chain(&wait.stirred).collect()
    }

    /// In how many ways each part of a `Variation` can go.
    fn variations(&self) -> Variation {
        let counts = |wait: &Waited| (self.idle_laps(wait), self.eventful_laps(wait).len());
        let (idle, eventful) = self.load.choice.wait.as_deref().map_or((1, 0), counts);
        [idle, 1 + eventful + usize::from(eventful > 1), self.later.len() + 1].map(|ways| ways as u64)
    }

    /// The shortcuts that a rehearsal would test.
    pub(super) fn shortcuts(&self) -> impl Iterator<Item = (SiteId, Lesson)> {
        let (site, lessons) = (self.load.choice.key.site, [Lesson::Exact, Lesson::Exact, Lesson::ValueMatters]);
        self.variations().into_iter().zip(lessons).filter(|(ways, _)| *ways > 1).map(move |(_, lesson)| (site, lesson))
    }

    /// `follows_variation` says that the core may come here in another state than it did in the original. A lap that
    /// changed nothing then may do so now, so each such lap is watched.
    fn write(&self, variation: Variation, follows_variation: bool, lines: &mut VecDeque<Line>) {
        let [idle, eventful, value] = variation.map(|digit| digit as usize);
        let choice = &self.load.choice;
        let (site, trace) = (choice.key.site, choice.trace);
        if let Some(wait) = &choice.wait {
            let mut write_lap = |lap: &Lap, watched: Option<Lesson>| {
                let start = lines.len();
                lines.extend(lap.iter().map(|(key, cells)| Line::answer(*key, trace, cells.clone())));
                if let Some(head) = lines.get_mut(start) {
                    head.watched = watched.map(|lesson| WatchedLap { loads: lap.len(), lesson: (site, lesson) });
                }
            };
            let watches = follows_variation && idle == 0;
            let count = idle.checked_sub(1).unwrap_or(self.idle_laps(wait));
            for (lap, number) in wait.laps.iter().chain(wait.laps.last().into_iter().cycle()).zip(1..=count) {
                write_lap(lap, (watches && number == count).then_some(Lesson::Outlasts(count)));
            }
            wait.quiet.iter().filter(|_| watches).for_each(|lap| write_lap(lap, Some(Lesson::Exact)));
            // The kernel may remember the lap before the last: each eventful lap takes that place, then all in turn.
            if let Some(one) = eventful.checked_sub(1) {
                let laps = self.eventful_laps(wait);
                laps.get(one..=one).unwrap_or(&laps).iter().for_each(|lap| write_lap(lap, None));
            }
        }
        let tested = [(value, Lesson::ValueMatters), (eventful, Lesson::Stateful), (idle, Lesson::Exact)];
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
        let lines = rehearsal.lines(load.actor);
        Cue::plain(load).write([hurries.into(), 0, 0], false, lines);
    }
    (!marked.is_empty()).then_some(rehearsal)
}

/// The rehearsal in which the load `probed` first returns `byte` in every byte, and must then be repeated.
pub(super) fn with_probe(loads: &[Load], probed: &Load, byte: u8) -> Rehearsal {
    let mut rehearsal = Rehearsal::default();
    for load in loads {
        let (choice, lines) = (&load.choice, rehearsal.lines(load.actor));
        if std::ptr::eq(load, probed) {
            let cells = Cells::from_elem(u16::from(byte) | DEFINED, choice.options.value(0).len());
            lines.push_back(Line::answer(choice.key, choice.trace, cells));
        }
        Cue::plain(load).write([0; 3], false, lines);
    }
    rehearsal
}

fn combinations(radices: &[u64]) -> u64 {
    radices.iter().fold(1, |product, radix| product.saturating_mul(*radix))
}

/// Chooses one variation for each of `radices` in run `run`, from 1. `None` once all runs are made.
fn pattern(radices: &[u64], run: u64) -> Option<Vec<u64>> {
    let product = combinations(radices);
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
    // Of three or more laps that a loop may remember, not every selection is rehearsed. Nor is every quiet one kept.
    let stirs = |cue: &&Cue| {
        let wait = cue.load.choice.wait.as_deref();
        wait.is_some_and(|wait| cue.eventful_laps(wait).len() > 2 || wait.quiet.len() == MAX_STIRRED_LAPS)
    };
    if let Some(cue) = cues.iter().find(stirs) {
        return Some(cue.load.choice.key.site);
    }
    by_launch(cues).values().find_map(|cues| {
        let varied = || cues.iter().filter(|cue| cue.variations() != [1; 3]);
        let radices: Vec<_> = varied().flat_map(|cue| cue.variations()).filter(|radix| *radix > 1).collect();
        let too_many = combinations(&radices) > MAX_COMBINATIONS && radices.len() > 1;
        varied().next().filter(|_| too_many).map(|cue| cue.load.choice.key.site)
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
            let lines = rehearsal.lines(actor);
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
