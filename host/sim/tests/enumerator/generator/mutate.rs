//! The mistakes that people make: a step is forgotten, repeated, misplaced, or slightly wrong.

use super::{Beat, Draft, Place};
use crate::program::{Line, Op, Source, Test, WINDOW_WORDS, Word};

/// Whether the line may stand twice. The enumerator's state has one place for each object and task.
fn repeatable(line: &Line) -> bool {
    !matches!(line.op, Op::Launch(_) | Op::Init { .. } | Op::Prepare { .. } | Op::GroupSync { .. })
}

impl Draft {
    /// Makes one mistake, on all the cores of a beat or on one core or rank only.
    pub(super) fn mutate(&mut self, beats: &mut Vec<Beat>) {
        let is_launch = |beat: &Beat| beat.iter().any(|(_, line)| matches!(line.op, Op::Launch(_)));
        let candidates: Vec<_> =
            (0..beats.len()).filter(|&at| !beats[at].is_empty() && !is_launch(&beats[at])).collect();
        if candidates.is_empty() {
            return;
        }
        // A call that lacks its InitV2 or Prepare is a dull failure, so those get a second throw.
        let at = self.pick(&candidates);
        let at = if repeatable(&beats[at][0].1) { at } else { self.pick(&candidates) };
        let victim = beats[at][self.rng.usize(..beats[at].len())].0;
        let scope = self.rng.u32(..5);
        let hit = |place: Place| match scope {
            0 => place == victim,
            1 => place.rank == victim.rank,
            2 => place.core == victim.core,
            _ => true,
        };
        let mut lines: Beat = beats[at].extract_if(.., |(place, _)| hit(*place)).collect();
        let mut to = at;
        match self.rng.u32(..10) {
            0..3 => lines.clear(),
            3 => lines.extend(lines.clone().into_iter().filter(|(_, line)| repeatable(line))),
            4..8 => {
                let distance = self.pick(&[1, 1, 2, 2, 3, 5]);
                to = if self.chance(50) { at.saturating_sub(distance) } else { beats.len().min(at + 1 + distance) };
            }
            _ => {
                let way = self.rng.u32(..6);
                lines.iter_mut().for_each(|(_, line)| distort(line, way));
            }
        }
        beats.insert(to, lines);
    }
}

fn distort_test(test: &mut Test, way: u32) {
    let (Test::Is(value) | Test::IsNot(value) | Test::AtLeast(value) | Test::Below(value)) = *test;
    *test = match (way % 3, *test) {
        (0, Test::Is(_)) => Test::IsNot(0),
        (0, _) => Test::Is(value),
        (1, _) => Test::AtLeast(value - 1),
        _ => Test::AtLeast(value + 1),
    };
}

fn slip(word: &mut Word, way: u32) {
    let down = way < 3 && !word.index.is_multiple_of(WINDOW_WORDS);
    word.index = if down { word.index - 1 } else { word.index + 1 };
}

fn distort(line: &mut Line, way: u32) {
    match &mut line.op {
        Op::Prepare { commit, .. } => *commit = !*commit,
        Op::SyncAll { aiv_only } if !*aiv_only => *aiv_only = true,
        Op::Store(_, value) | Op::AtomicAdd(_, value) if way.is_multiple_of(2) => *value += 1,
        &mut Op::AtomicAdd(word, value) => line.op = Op::Store(word, value),
        Op::Store(word, _) | Op::Load(_, word) | Op::StoreRegister(word, _) => slip(word, way),
        &mut Op::Sample(register, Source::Flag(word)) => line.op = Op::Load(register, word),
        Op::Poll(poll) if poll.until.len() > 1 && way < 3 => poll.any = !poll.any,
        Op::Poll(poll) => distort_test(&mut poll.until[0].1, way),
        Op::Automaton(nodes) => nodes.iter_mut().take(1).for_each(|node| match &mut node.test {
            Test::AtLeast(least) if *least > 1 => *least -= 1,
            test => *test = Test::AtLeast(2),
        }),
        Op::PollPair(_, tests) => distort_test(&mut tests[way as usize / 3], way),
        _ => line.when.iter_mut().take(1).for_each(|(_, test)| distort_test(test, way)),
    }
}
