//! The phrase in which cores hand data to another one, through a window.

use hccl_sched_sim::{CoreKind, KernelType, Platform};

use super::{Beat, Draft, Place, beat, expect};
use crate::program::{Op, Poll, Register, Source, Test, Value};

/// Holds the value that a flag was seen with.
const SEEN: Register = 2;

fn poll(until: Vec<(Source, Test)>, any: bool, keep: Option<Register>) -> Op {
    Op::Poll(Poll { until, any, keep, waited: None, previous: None })
}

impl Draft {
    /// A test that `value` passes and the one before it does not.
    fn reached(&mut self, value: Value) -> Test {
        let (feature, test) = self.pick(&[
            ("poll with ==", Test::Is(value)),
            ("poll with >=", Test::AtLeast(value)),
            ("poll with !=", Test::IsNot(value - 1)),
        ]);
        self.note(feature);
        test
    }

    /// Orders `to` after `from` through a flag of its own, which counts the launches or is cleared by its reader.
    fn signal(&mut self, from: Place, to: Place) -> Vec<Beat> {
        let home = self.pick(&[to.rank, to.rank, from.rank]);
        let flag = self.window_words(home, 1);
        let (cleared, stale) =
            self.pick(&[(false, false), (false, false), (true, false), (true, false), (false, true)]);
        self.features.extend((stale && self.launches > 1).then_some("stale flag"));
        let value = if cleared || stale { 1 } else { self.epoch };
        let raise = if self.chance(25) { Op::AtomicAdd(flag, 1) } else { Op::Store(flag, value) };
        let test = self.reached(value);
        let mut beats = vec![beat([from], raise), beat([to], poll(vec![(Source::Flag(flag), test)], false, None))];
        if cleared {
            self.note("cleared flag");
            beats.push(beat([to], Op::Store(flag, 0)));
        }
        beats
    }

    /// Orders `to` after `from` with the hardware's help, if they are neighbours.
    fn hardware_signal(&mut self, from: Place, to: Place) -> Option<Vec<Beat>> {
        let is_one_to_two = self.program.kernel_type == KernelType::MixAic12;
        let has_mode_4 = is_one_to_two && self.program.target.platform == Platform::Ascend950;
        if let (true, Some(setter), Some(waiter)) = (has_mode_4 && from.rank == to.rank, from.core, to.core)
            && (setter == 0) != (waiter == 0)
            && self.enriches(90)
        {
            self.note("flag mode 4");
            let id = |own: usize, other: usize| if (own, other) == (0, 2) { 18 } else { 2 };
            let (set, wait) =
                (Op::SetFlag { mode: 4, id: id(setter, waiter) }, Op::WaitFlag { mode: 4, id: id(waiter, setter) });
            return Some(vec![beat([from], set), beat([to], wait)]);
        } else if from.rank != to.rank || self.chance(50) {
            return None;
        } else if self.free_flag_id > 0 || self.chance(40) {
            return Some(vec![self.barrier()]);
        }
        self.note("cross-core flag");
        self.free_flag_id += 1;
        let (cores, has_aic) = (&self.program.cores, self.has_aic());
        let kind = |place: Place| place.core.map(|core| cores[core].kind);
        let like =
            |place| self.everywhere(&self.all_cores()).into_iter().filter(move |&other| kind(other) == kind(place));
        let mode = if kind(from) != kind(to) { 2 } else { u8::from(has_aic && kind(from) == Some(CoreKind::Aiv)) };
        Some(vec![beat(like(from), Op::SetFlag { mode, id: 1 }), beat(like(to), Op::WaitFlag { mode, id: 1 })])
    }

    fn order(&mut self, from: Place, to: Place) -> Vec<Beat> {
        self.hardware_signal(from, to).unwrap_or_else(|| self.signal(from, to))
    }

    pub(super) fn message(&mut self) -> Vec<Beat> {
        let (reader, writers) = match self.cast(3)[..] {
            [reader, first, second] => (reader, [first, second]),
            [reader, writer] => (reader, [writer, writer]),
            _ => return Vec::new(),
        };
        // Alternating halves let a rank run ahead into the next launch.
        let half = if self.chance(30) { 2 * (self.epoch as u8 - 1) } else { 0 };
        let data = self.window_words(reader.rank, 4).plus(half);
        self.features.extend(writers.iter().any(|writer| writer.rank != reader.rank).then_some("remote store"));
        let value = 10 * self.epoch;
        let store = |which: usize| beat([writers[which]], Op::Store(data.plus(which as u8), value + which as Value));
        let read = |which: usize, when: &[_]| expect(reader, when, data.plus(which as u8), value + which as Value);
        let epoch = self.epoch;
        match self.rng.u32(..9) {
            0 | 1 => [vec![store(0)], self.order(writers[0], reader), vec![read(0, &[])]].concat(),
            2 => {
                self.note("relay");
                let relay = if writers[0] == writers[1] { Vec::new() } else { self.order(writers[0], writers[1]) };
                [vec![store(0)], relay, self.order(writers[1], reader), vec![read(0, &[])]].concat()
            }
            3 => {
                self.note("acknowledged reuse");
                let (there, back) = (self.order(writers[0], reader), self.order(reader, writers[0]));
                let mut reuse = vec![beat([writers[0]], Op::StorePair(data, [value + 2, value + 3]))];
                if self.chance(50) {
                    self.note("equal stores");
                    let also = self.pick(&[reader, writers[1]]);
                    if also != reader && self.chance(70) {
                        reuse.extend(self.order(reader, also));
                    }
                    reuse.push(beat([also], Op::Store(data, value + 2)));
                }
                [vec![store(0)], there, vec![read(0, &[])], back, reuse].concat()
            }
            4 => {
                self.note("atomic counter");
                let (counter, test) = (self.window_words(reader.rank, 1), self.reached(2 * epoch));
                let test = if test == Test::IsNot(2 * epoch - 1) { Test::AtLeast(2 * epoch) } else { test };
                let add = |which: usize| beat([writers[which]], Op::AtomicAdd(counter, 1));
                let wait = beat([reader], poll(vec![(Source::Flag(counter), test)], false, None));
                vec![store(0), add(0), store(1), add(1), wait, read(0, &[]), read(1, &[])]
            }
            5 | 6 => {
                self.note("poll on several words");
                let (flags, tests) = (self.window_words(reader.rank, 2), [self.reached(epoch), self.reached(epoch)]);
                let raise = |which: usize| beat([writers[which]], Op::Store(flags.plus(which as u8), epoch));
                let until = vec![(Source::Flag(flags), tests[0]), (Source::Flag(flags.plus(1)), tests[1])];
                let wait = if self.chance(50) { Op::PollPair(flags, tests) } else { poll(until, false, None) };
                let wait = if self.enriches(60) { self.sum_of(flags, 2 * epoch) } else { wait };
                self.features.extend(matches!(wait, Op::PollPair(..)).then_some("poll by copying"));
                vec![store(0), raise(0), store(1), raise(1), beat([reader], wait), read(0, &[]), read(1, &[])]
            }
            7 => {
                self.note("poll for either of two flags");
                let (flags, mark) = (self.window_words(reader.rank, 2), |which: usize| 2 * epoch + which as Value);
                let raise = |which: usize| beat([writers[which]], Op::Store(flags.plus(which as u8), mark(which)));
                let until = (0..2).map(|which| (Source::Flag(flags.plus(which)), Test::AtLeast(mark(0)))).collect();
                let read = |which| read(which, &[(SEEN, Test::Is(mark(which)))]);
                let wait = beat([reader], poll(until, true, Some(SEEN)));
                vec![store(0), raise(0), store(1), raise(1), wait, read(0), read(1)]
            }
            _ => {
                self.note("a volatile load that branches");
                let flag = self.window_words(reader.rank, 1);
                let (raise, look) = (Op::Store(flag, epoch), Op::Sample(SEEN, Source::Flag(flag)));
                vec![store(0), beat([writers[0]], raise), beat([reader], look), read(0, &[(SEEN, Test::Is(epoch))])]
            }
        }
    }
}
