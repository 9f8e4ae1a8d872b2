//! Waiting loops as small arbitrary automata.
//!
//! Most edges for a value that passes lead on, and most others lead back, so that many of the loops end.

use super::litmus::Cell;
use super::{Beat, Draft, Place, SCRATCH, beat, expect};
use crate::program::{Edge, Node, Op, Probe, Register, Source, Test, Update, Value, Word};

/// Holds the flag that was copied along.
const HINT: Register = 2;

fn repeated(probe: Probe, test: Test) -> Op {
    let edge = |next| Edge { update: Update::None, register: SCRATCH, next };
    Op::Automaton(vec![Node { probe, test, edges: [0, 1].map(edge) }])
}

impl Draft {
    /// A loop that waits until two flags add up to `total`.
    pub(super) fn sum_of(&mut self, first: Word, total: Value) -> Op {
        let probe = self.copy(first, 2, 2);
        repeated(probe, Test::AtLeast(total))
    }

    /// A loop waits for one flag and copies a second with it. After a store, the core acts on that one too.
    pub(super) fn bystander(&mut self) -> Vec<Beat> {
        self.note("a flag that is copied along");
        let cast = self.cast(3);
        let (reader, writers, epoch) = (cast[0], [cast[1], cast[cast.len() - 1]], self.epoch);
        let flag = self.window_words(reader.rank, 4);
        let [hint, data, answer] = [1, 2, 3].map(|words| flag.plus(words));
        let mut handover = [data, hint].map(|word| beat([writers[1]], Op::Store(word, epoch)));
        if self.chance(40) {
            handover.reverse();
        }
        let wait = repeated(self.copy(flag, 2, 1), Test::AtLeast(epoch));
        let mut beats = vec![beat([writers[0]], Op::Store(flag, epoch))];
        beats.extend(handover);
        beats.extend([wait, Op::Store(answer, epoch), Op::Recall(HINT, 1)].map(|op| beat([reader], op)));
        beats.push(expect(reader, &[(HINT, Test::Is(epoch))], data, epoch));
        beats
    }

    fn copy(&mut self, first: Word, words: u8, summed: u8) -> Probe {
        self.features.extend((summed > 1).then_some("a sum of flags"));
        Probe::Copy { first, words, summed, by_vector: self.chance(70) }
    }

    fn edge(&mut self, registers: &[Register], next: usize) -> Edge {
        let (update, feature) = match self.rng.u32(..12) {
            0 => (Update::Stick, Some("a sticky loop")),
            1 => (Update::Toggle, Some("a toggling loop")),
            2 => (Update::Count, Some("a counting loop")),
            3..6 => (Update::Keep, Some("a loop that keeps a value")),
            _ => (Update::None, None),
        };
        self.features.extend(feature);
        Edge { update, register: self.pick(registers), next }
    }

    /// Its first node mostly reads `start`, which has these values in turn, and its others read the cells.
    pub(super) fn automaton(
        &mut self,
        place: Place,
        start: (Source, &[Value]),
        cells: &[Cell],
        registers: &[Register],
    ) -> Vec<Node> {
        let (count, last) = (self.pick(&[1, 1, 2, 2, 3]), |cell: &Cell| cell.values[cell.values.len() - 1]);
        let node = |at: usize| {
            let (cell, summed) = (&cells[self.rng.usize(..cells.len())], self.rng.usize(1..=cells.len()));
            let total: Value = cells[..summed].iter().map(last).sum();
            let mut next = match self.rng.u32(..10) {
                0..5 => [self.rng.usize(..=at), at + 1],
                5..8 => {
                    self.features.extend((count > 1).then_some("either of two flags"));
                    [(at + 1) % count, count]
                }
                _ => [self.rng.usize(..=count), self.rng.usize(..=count)],
            };
            let (probe, test) = if total > 0 && self.chance(50) {
                // A copy is a poll only if it is repeated, at least for zeros.
                let value = self.rng.i8(1..=total);
                next = [at, next[1].max(at + 1)];
                let test = self.pick(&[Test::AtLeast(total), Test::AtLeast(value), Test::AtLeast(1), Test::IsNot(0)]);
                let test = if self.chance(10) { Test::Is(total) } else { test };
                (self.copy(cells[0].word, cells.len() as u8, summed as u8), test)
            } else if cell.owner == Some(place) && at + 1 < count && self.chance(30) {
                self.note("a heartbeat");
                next = [at + 1; 2];
                (Probe::Beat(cell.word, last(cell)), Test::Is(0))
            } else {
                let (source, values) = if at == 0 { start } else { (Source::Flag(cell.word), &cell.values[..]) };
                (Probe::Sample(source), if self.chance(95) { self.final_test(values) } else { self.any_test(values) })
            };
            Node { probe, test, edges: next.map(|next| self.edge(registers, next)) }
        };
        (0..count).map(node).collect()
    }
}
