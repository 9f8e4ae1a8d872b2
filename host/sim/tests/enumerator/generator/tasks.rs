//! Which tasks a program has, and the lines that fill their inputs and check their outputs.

use hccl_sched_sim::Platform;

use super::{Beat, Draft, Mix, Place, expect, until};
use crate::program::{Line, Op, Register, Source, Test, Theme, Value, Word};
use crate::task::{Collective, Task};

impl Draft {
    pub(super) fn tasks(&mut self) -> Vec<Task> {
        let (ranks, theme) = (self.ranks() as u8, self.program.theme);
        let crowded = self.ranks() * self.program.cores.len() > 3;
        let repeats = match (theme, crowded) {
            _ if self.program.groups == 2 => self.pick::<&[u8]>(&[&[1, 1], &[2, 1], &[1, 1, 1]]),
            (Some(Theme::Ring { slots: 1 }), _) => self.pick::<&[u8]>(&[&[2], &[1, 1]]),
            (Some(Theme::Ring { .. }), _) => self.pick::<&[u8]>(&[&[3], &[2, 1], &[1, 2], &[1, 1, 1]]),
            (Some(_), _) if ranks == 3 => &[1],
            (_, true) => self.pick::<&[u8]>(&[&[1], &[1], &[1], &[2], &[1, 1]]),
            (Some(_), false) => self.pick::<&[u8]>(&[&[1], &[2], &[1, 1], &[1, 1]]),
            (None, false) => self.pick::<&[u8]>(&[&[1], &[2], &[3], &[1, 1], &[2, 1], &[1, 2], &[2, 2], &[1, 1, 1]]),
        };
        let mut tasks = Vec::new();
        for (index, &repeat) in repeats.iter().enumerate() {
            let is_themed = theme.is_some() && (index + 1 == repeats.len() || self.chance(30));
            let group = index % self.program.groups;
            let mut task = match theme {
                Some(Theme::BatchWrite) if is_themed => {
                    tasks.push(self.batch_write(2));
                    continue;
                }
                Some(Theme::Uneven | Theme::Steps { .. }) if is_themed => self.all_to_all_v(repeat),
                Some(Theme::Uneven | Theme::Steps { .. }) => Task::new(group, Collective::AllReduce, repeat),
                _ => Task::new(group, self.collective(group, repeat), repeat),
            };
            let inputs =
                if matches!(task.collective, Collective::AllReduce | Collective::AllGather) { 1 } else { ranks };
            let writes = task.collective == Collective::AlltoAllvWrite;
            task.send = self.free_buffer;
            task.recv = if writes { self.window_words(0, ranks).index } else { task.send + inputs * repeat };
            // ReduceScatter leaves some of its words unused.
            let outputs = if task.collective == Collective::AllReduce { 1 } else { ranks * u8::from(!writes) };
            self.free_buffer += (inputs + outputs) * repeat;
            self.features.extend((task.collective == Collective::ReduceScatter).then_some("ReduceScatter"));
            self.features.extend((task.collective == Collective::AlltoAllV).then_some("AlltoAllV"));
            self.features.extend((repeat > 1).then_some("repeat"));
            self.features.extend(writes.then_some("AlltoAllvWrite"));
            tasks.push(task);
        }
        tasks
    }

    fn collective(&mut self, group: usize, repeat: u8) -> Collective {
        let target = self.program.target;
        // Only the first group's window is among the words.
        let may_write = target.is_ccu() && repeat == 1 && group == 0 && self.mix != Mix::Themed;
        let collective = match self.rng.u32(..4) {
            _ if may_write && self.chance(40) => Collective::AlltoAllvWrite,
            0 => Collective::AllGather,
            // The AICPU client of 950 finds the tilings of two ops only.
            1 if target.is_ccu() || target.platform != Platform::Ascend950 => Collective::AlltoAll,
            _ => Collective::AllReduce,
        };
        match collective {
            Collective::AlltoAll if self.enriches(40) => Collective::ReduceScatter,
            Collective::AlltoAll if target.platform != Platform::A2 && self.enriches(70) => Collective::AlltoAllV,
            _ => collective,
        }
    }

    /// With counts from 0 to 2, or in steps, or both.
    fn all_to_all_v(&mut self, repeat: u8) -> Task {
        let (ranks, mut task) = (self.ranks(), Task::new(0, Collective::AlltoAllV, repeat));
        if let Some(Theme::Steps { size }) = self.program.theme {
            (task.steps, task.unit) = (ranks as u8, size);
            if self.chance(60) {
                return task;
            }
        }
        self.note("uneven counts");
        loop {
            task.counts = task.counts.map(|row| row.map(|_| self.pick(&[0, 0, 1, 1, 2])));
            let most = |rank| task.send_displacement(rank, ranks).max(task.recv_displacement(ranks, rank));
            if (0..ranks).all(|rank| most(rank) <= ranks as u8 * repeat) {
                break;
            }
        }
        task.miscounted = self.chance(5).then(|| (self.rng.usize(..ranks), self.rng.usize(..ranks)));
        task
    }

    pub(super) fn input_value(&self, rank: usize, index: u8) -> Value {
        1 + (3 * rank as Value + index as Value + 5 * self.epoch) % 11
    }

    /// The words that a rank sends in the turns of one Commit.
    pub(super) fn inputs(&self, task: Task, call: u8, rank: usize) -> Vec<Word> {
        let blocks = task.turns_of(call).flat_map(|turn| (0..self.ranks()).map(move |to| task.inputs(turn, rank, to)));
        let mut words: Vec<_> = blocks.flatten().map(|index| Word { rank, index }).collect();
        words.dedup();
        words
    }

    /// Writes those on every rank.
    pub(super) fn fill(&self, core: Option<usize>, task: Task, call: u8) -> Beat {
        let words = (0..self.ranks()).flat_map(|rank| self.inputs(task, call, rank));
        let store = |word: Word| Op::Store(word, self.input_value(word.rank, word.index)).into();
        words.map(|word| (Place { rank: word.rank, core }, store(word))).collect()
    }

    /// Expects, on every rank, one word that the turns of one Wait deliver.
    pub(super) fn consume(&mut self, core: Option<usize>, when: &[(Register, Test)], task: Task, call: u8) -> Beat {
        let (ranks, mut lines) = (self.ranks(), Vec::new());
        for rank in 0..ranks {
            let mut deliveries = Vec::new();
            for (turn, from) in task.turns_of(call).flat_map(|turn| (0..ranks).map(move |from| (turn, from))) {
                for (input, index) in task.inputs(turn, from, rank).zip(task.outputs(turn, from, rank)) {
                    let senders = if task.reduces() { 0..ranks } else { from..from + 1 };
                    let value: Value = senders.map(|sender| self.input_value(sender, input)).sum();
                    deliveries.push((Word { rank, index }, value));
                }
            }
            let place = Place { rank, core };
            // The second word of a BatchWrite is its flag.
            if task.collective == Collective::BatchWrite
                && let Some((flag, raised)) = deliveries.pop()
                && core.is_some()
                && self.chance(90)
            {
                lines
                    .push((place, Line { when: when.to_vec(), op: until(Source::Flag(flag), Test::Is(raised), None) }));
            }
            if !deliveries.is_empty() {
                let (word, value) = self.pick(&deliveries);
                lines.extend(expect(place, when, word, value));
            }
        }
        lines
    }
}
