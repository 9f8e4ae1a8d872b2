//! Two accesses race if some state has both of them due.

use super::state::{Phase, Who};
use super::{Failure, Machine};
use crate::program::{Line, Op, Probe, Source, Value, Word};
use crate::task::Collective;

#[derive(Clone, Copy)]
enum Access {
    /// A plain load, or a round's input.
    Read,
    /// A volatile load, or a copy in a loop.
    Poll,
    Store(Value),
    Add,
    /// A round's output.
    Output,
}

/// Whether `a` and `b` must not meet on a word that holds `now`. Each pair is listed in one order.
fn conflict(a: Access, b: Access, now: Value) -> bool {
    match (a, b) {
        (Access::Output, _) | (Access::Add, Access::Read | Access::Store(_)) => true,
        // Equal stores are benign, also for a reader that comes after one of them and meets another.
        (Access::Store(a), Access::Store(b)) => a != b,
        (Access::Store(value), Access::Read) => value != now,
        _ => false,
    }
}

impl Machine<'_> {
    fn due_from_thread(&self, who: Who, due: &mut impl FnMut(Word, Access)) {
        let Some(line) = self.next_line(who) else { return };
        match line.op {
            Op::Load(_, word) => due(word, Access::Read),
            Op::Store(word, value) => due(word, Access::Store(value)),
            Op::StoreRegister(word, register) => due(word, Access::Store(self[who].registers[register])),
            Op::StorePair(word, values) => (0..).zip(values).for_each(|(i, v)| due(word.plus(i), Access::Store(v))),
            Op::AtomicAdd(word, _) => due(word, Access::Add),
            Op::Sample(_, Source::Flag(word)) => due(word, Access::Poll),
            Op::PollPair(word, _) => (0..2).for_each(|index| due(word.plus(index), Access::Poll)),
            Op::Automaton(ref nodes) => match nodes[usize::from(self[who].step) - 1].probe {
                Probe::Sample(Source::Flag(word)) => due(word, Access::Poll),
                Probe::Sample(Source::Query(_)) => {}
                Probe::Copy { first, words, .. } => (0..words).for_each(|index| due(first.plus(index), Access::Poll)),
                Probe::Beat(word, value) => due(word, Access::Store(value)),
            },
            Op::Poll(ref poll) => {
                if let (Source::Flag(word), _) = poll.until[usize::from(self[who].step) - 1] {
                    due(word, Access::Poll);
                }
            }
            _ => {}
        }
    }

    fn due_from_server(&self, rank: usize, group: usize, due: &mut impl FnMut(Word, Access)) {
        let phase = self.ranks[rank].groups[group].phase;
        if matches!(phase, Phase::Idle | Phase::Exited) {
            return;
        }
        let part = self.part(rank, group);
        for peer in (0..self.ranks.len()).filter(|_| part.task.collective != Collective::BatchWrite) {
            part.inputs(peer).for_each(|word| due(word, Access::Read));
            // A peer may see its own signal first, and by then what was written to it has arrived.
            if part.task.collective != Collective::AlltoAllvWrite || peer == rank || phase == Phase::Started {
                part.outputs(peer).for_each(|word| due(word, Access::Output));
            }
        }
    }

    fn cores_that_store(&self, word: Word, value: Value) -> usize {
        let stores = |line: &Line| matches!(line.op, Op::Store(to, stored) if (to, stored) == (word, value));
        let running =
            self.program.ranks.iter().zip(&self.ranks).map(|(code, rank)| &code.kernels[usize::from(rank.launch)]);
        running.flatten().filter(|lines| lines.iter().any(stores)).count()
    }

    pub(super) fn look_for_a_race(&mut self) -> Result<(), Failure> {
        let (mut due, mut actor) = (Vec::with_capacity(32), 0);
        for rank in 0..self.ranks.len() {
            for who in self.threads_of(rank) {
                actor += 1;
                self.due_from_thread(who, &mut |word, access| due.push((actor, word, access)));
            }
            for (source, target) in (0..self.lanes()).filter_map(|lane| self.copy_due(rank, lane)) {
                actor += 1;
                due.extend([(actor, source, Access::Read), (actor, target, Access::Store(self[source]))]);
            }
            for group in 0..self.program.groups {
                actor += 1;
                self.due_from_server(rank, group, &mut |word, access| due.push((actor, word, access)));
            }
        }
        for &(one, word, a) in &due {
            for &(_, _, b) in due.iter().filter(|&&(other, same, _)| one != other && word == same) {
                if conflict(a, b, self[word]) {
                    return Err(Failure::Race);
                } else if let (Access::Store(value), Access::Read) = (a, b)
                    && (value == 0 || self.cores_that_store(word, value) < 2)
                {
                    // Only equal stores by several cores are declared benign. This one is so by luck.
                    self.misuses.insert(&["data-race", "send-race"]);
                }
            }
        }
        Ok(())
    }
}
