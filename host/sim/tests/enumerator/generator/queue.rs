//! The phrase that prepares, commits and awaits tasks, and checks what they deliver.

use hccl_sched_sim::{CcuRevision, CoreType, Platform};

use super::{Beat, Draft, Place, SCRATCH, beat, expect};
use crate::program::{Collective, Line, Op, Poll, Register, Source, Task, Test, Value, Word};

/// Holds the latest result of Query.
const FINISHED: Register = 1;

pub(super) struct Queue {
    pub(super) opening: Vec<Beat>,
    pub(super) body: Vec<Beat>,
    pub(super) closing: Vec<Beat>,
    /// The cores that have an `Hccl` object, the worker first.
    pub(super) callers: Vec<usize>,
}

/// How the cores learn that a task's rounds have ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Wait,
    QueryLoop,
    /// Asks again only when the last answer is used up, and so handles several rounds at a time.
    QueryInBatches,
    /// Asks once, and handles the round only if it has ended.
    QueryOnce,
    /// Polls the output itself, which is a race.
    Peek,
    /// Leaves it to Finalize.
    Never,
}

/// How far a task has got in the phrase.
#[derive(Clone, Copy)]
struct Plan {
    style: Style,
    prepared: bool,
    committed: u8,
    awaited: u8,
}

impl Draft {
    fn callers(&mut self) -> Vec<usize> {
        let (cores, config) = (self.program.cores.clone(), self.program.config);
        let workers: Vec<_> = (0..cores.len()).filter(|&core| config.selects(cores[core])).collect();
        let worker = self.pick(&workers);
        let any_kind = config.core_type != CoreType::Default || self.chance(10);
        let mut callers = vec![worker];
        if self.chance(75) {
            callers
                .extend((0..cores.len()).filter(|&c| c != worker && (any_kind || cores[c].kind == cores[worker].kind)));
        }
        callers
    }

    fn tasks(&mut self) -> Vec<Task> {
        let (ranks, target) = (self.ranks() as u8, self.program.target);
        let crowded = self.ranks() * self.program.cores.len() > 3;
        let repeats = match crowded {
            _ if self.program.groups == 2 => self.pick::<&[u8]>(&[&[1, 1], &[2, 1], &[1, 1, 1]]),
            true => self.pick::<&[u8]>(&[&[1], &[1], &[1], &[2], &[1, 1]]),
            false => self.pick::<&[u8]>(&[&[1], &[2], &[3], &[1, 1], &[2, 1], &[1, 2], &[2, 2], &[1, 1, 1]]),
        };
        let mut tasks = Vec::new();
        for (index, &repeat) in repeats.iter().enumerate() {
            // Only the first group's window is among the words.
            let may_write = target.is_ccu() && repeat == 1 && index % self.program.groups == 0;
            let (collective, inputs, outputs) = match self.rng.u32(..4) {
                _ if may_write && self.chance(40) => (Collective::AlltoAllvWrite, ranks, 0),
                0 => (Collective::AllGather, 1, ranks),
                // The AICPU client of 950 finds the tilings of two ops only.
                1 if target.is_ccu() || target.platform != Platform::Ascend950 => (Collective::AlltoAll, ranks, ranks),
                _ => (Collective::AllReduce, 1, 1),
            };
            let collective = match collective {
                Collective::AlltoAll if self.enriches(40) => Collective::ReduceScatter,
                Collective::AlltoAll if target.platform != Platform::A2 && self.enriches(70) => Collective::AlltoAllV,
                _ => collective,
            };
            self.features.extend((collective == Collective::ReduceScatter).then_some("ReduceScatter"));
            self.features.extend((collective == Collective::AlltoAllV).then_some("AlltoAllV"));
            let send = self.free_buffer;
            self.free_buffer += (inputs + outputs) * repeat;
            let recv = if outputs == 0 { self.window_words(0, ranks).index } else { send + inputs * repeat };
            self.features.extend((repeat > 1).then_some("repeat"));
            self.features.extend((outputs == 0).then_some("AlltoAllvWrite"));
            tasks.push(Task { group: index % self.program.groups, collective, send, recv, repeat });
        }
        tasks
    }

    fn input_value(&self, rank: usize, index: u8) -> Value {
        1 + (3 * rank as Value + index as Value + 5 * self.epoch) % 11
    }

    /// Writes the input of a round on every rank.
    fn fill(&self, core: Option<usize>, task: Task, round: u8) -> Beat {
        let to_each = !matches!(task.collective, Collective::AllReduce | Collective::AllGather);
        let blocks = if to_each { self.ranks() as u8 } else { 1 };
        let stores = |rank| {
            (0..blocks).map(|block| task.send + round + block * task.repeat).map(move |index| {
                (Place { rank, core }, Op::Store(Word { rank, index }, self.input_value(rank, index)).into())
            })
        };
        (0..self.ranks()).flat_map(stores).collect()
    }

    /// Expects one word of a round's output on every rank.
    fn consume(&mut self, core: Option<usize>, when: &[(Register, Test)], task: Task, round: u8) -> Beat {
        let mut lines = Vec::new();
        for rank in 0..self.ranks() {
            let from = self.rng.usize(..self.ranks());
            let (input, output) = (task.send + round, task.recv + round + from as u8 * task.repeat);
            let (index, value) = match task.collective {
                Collective::AllReduce => {
                    (task.recv + round, (0..self.ranks()).map(|r| self.input_value(r, input)).sum())
                }
                Collective::ReduceScatter => {
                    let block = input + rank as u8 * task.repeat;
                    (task.recv + round, (0..self.ranks()).map(|r| self.input_value(r, block)).sum())
                }
                Collective::AllGather => (output, self.input_value(from, input)),
                _ => (output, self.input_value(from, input + rank as u8 * task.repeat)),
            };
            lines.extend(expect(Place { rank, core }, when, Word { rank, index }, value));
        }
        lines
    }

    /// Has the input of these rounds written, by the host or by a core, before the worker goes on.
    fn provide(&mut self, queue: &mut Queue, task: Task, rounds: std::ops::Range<u8>) {
        let core = self.chance(50).then(|| self.pick(&self.all_cores()));
        let stores: Beat = rounds.flat_map(|round| self.fill(core, task, round)).collect();
        let Some(core) = core else { return self.before.push(stores) };
        self.note("a core fills a round's input");
        queue.body.push(stores.clone());
        if core != queue.callers[0] {
            if self.chance(15) {
                self.note("equal stores");
                let worker = Some(queue.callers[0]);
                queue
                    .body
                    .push(stores.into_iter().map(|(place, line)| (Place { core: worker, ..place }, line)).collect());
            } else {
                queue.body.push(self.barrier());
            }
        }
    }

    fn observe(&mut self, queue: &mut Queue, style: Style, index: usize, round: u8) {
        let (task, ended) = (self.program.tasks[index], Test::AtLeast(round as Value + 1));
        let mut reader = self.pick(&queue.callers);
        let poll = |keep| {
            Op::Poll(Poll {
                until: vec![(Source::Query(index), ended)],
                any: false,
                keep,
                waited: None,
                previous: None,
            })
        };
        let (feature, when, op) = match style {
            Style::Wait => ("Wait", None, Op::Wait(index)),
            Style::QueryLoop => ("Query in a loop", None, poll(None)),
            Style::QueryInBatches => {
                reader = queue.callers[index % queue.callers.len()];
                let used_up = (round > 0).then_some((FINISHED, Test::Below(round as Value + 1)));
                ("Query in batches", used_up, poll(Some(FINISHED)))
            }
            Style::QueryOnce => ("Query once", None, Op::Sample(FINISHED, Source::Query(index))),
            Style::Peek => return self.peek(queue, reader, task, round),
            Style::Never => return self.consume_on_the_host(task, round),
        };
        self.note(feature);
        let observers = if style == Style::Wait { queue.callers.clone() } else { vec![reader] };
        let line = Line { when: when.into_iter().collect(), op };
        queue.body.push(self.everywhere(&observers).into_iter().map(|place| (place, line.clone())).collect());
        let guard = [(FINISHED, ended)];
        let when = if style == Style::QueryOnce { &guard[..] } else { &[] };
        if when.is_empty() && self.chance(25) {
            reader = self.pick(&self.all_cores());
            queue.body.push(self.barrier());
        }
        // A server runs its rounds in order, so the end of this one also stands for the first of all.
        let first = self.program.tasks[0];
        let (task, round) = if first.group == task.group && self.chance(15) { (first, 0) } else { (task, round) };
        match self.rng.u32(..10) {
            0..7 => queue.body.push(self.consume(Some(reader), when, task, round)),
            7 if when.is_empty() => {
                self.note("a round's input is reused");
                let reuse = |rank| Op::Store(Word { rank, index: task.send + round }, 20).into();
                queue
                    .body
                    .push((0..self.ranks()).map(|rank| (Place { rank, core: Some(reader) }, reuse(rank))).collect());
            }
            _ => self.consume_on_the_host(task, round),
        }
    }

    fn peek(&mut self, queue: &mut Queue, reader: usize, task: Task, round: u8) {
        let poll = |(place, line): (Place, Line)| {
            let Op::Load(_, word) = line.op else { return None };
            let until = vec![(Source::Flag(word), Test::IsNot(0))];
            Some((place, Op::Poll(Poll { until, any: false, keep: None, waited: None, previous: None }).into()))
        };
        queue.body.push(self.consume(Some(reader), &[], task, round).into_iter().filter_map(poll).collect());
    }

    fn consume_on_the_host(&mut self, task: Task, round: u8) {
        let lines = self.consume(None, &[], task, round);
        self.after.push(lines);
    }

    /// Every rank asks how far the first task is, and the last task sums the answers. One sum is forbidden.
    fn sum_answers(&mut self, queue: &mut Queue, task: Task) {
        self.note("Query's result crosses ranks");
        let worker = self.everywhere(&queue.callers[..1]);
        queue.body.push(beat(worker.clone(), Op::Sample(FINISHED, Source::Query(0))));
        let store = |place: Place| Op::StoreRegister(Word { rank: place.rank, index: task.send }, FINISHED).into();
        queue.body.push(worker.into_iter().map(|place| (place, store(place))).collect());
        let (host, sum) = (self.pick(&self.hosts()), self.rng.i8(0..=2 * self.ranks() as Value + 1));
        let load = Op::Load(SCRATCH, Word { rank: host.rank, index: task.recv });
        self.after.push(vec![(host, load.into()), (host, Line { when: vec![(SCRATCH, Test::Is(sum))], op: Op::Fail })]);
    }

    /// Holds `index` back until the task before it, which is in the other group, has ended.
    fn chain(&mut self, queue: &mut Queue, index: usize) {
        self.note("InterHcclGroupSync");
        let op = Op::GroupSync { group: self.program.tasks[index].group, after: index - 1 };
        queue.body.push(beat(self.everywhere(&queue.callers), op));
    }

    pub(super) fn queue(&mut self) -> Queue {
        let (tasks, target) = (self.tasks(), self.program.target);
        self.program.tasks.clone_from(&tasks);
        let mut queue = Queue { opening: Vec::new(), body: Vec::new(), closing: Vec::new(), callers: self.callers() };
        let (callers, groups) = (self.everywhere(&queue.callers), 0..self.program.groups);
        self.features.extend((queue.callers.len() > 1).then_some("followers"));
        self.features.extend((groups.len() > 1).then_some("two communicators"));
        queue.opening.extend(groups.clone().map(|group| beat(callers.clone(), Op::Init { group })));
        if target.is_ccu() && target.revision == CcuRevision::B && self.chance(60) {
            queue.opening.push(self.barrier());
        }

        use Style::*;
        let styles: &[_] = match target.is_ccu() {
            true => &[Wait],
            false => &[Wait, Wait, Wait, Wait, QueryLoop, QueryInBatches, QueryOnce, Never],
        };
        let plan = |style| Plan { style, prepared: false, committed: 0, awaited: 0 };
        let mut plans: Vec<_> = tasks.iter().map(|_| plan(self.pick(styles))).collect();
        let last = tasks.len() - 1;
        let sums_answers = !target.is_ccu()
            && last > 0
            && (tasks[last].collective, tasks[last].repeat) == (Collective::AllReduce, 1)
            && self.chance(50);
        if sums_answers {
            plans[last].awaited = 1;
        } else if target.is_ccu() && self.chance(20) {
            plans[last].style = self.pick(&[Never, Never, Peek]);
        }

        while plans.iter().zip(&tasks).any(|(plan, task)| plan.awaited.min(plan.committed) < task.repeat) {
            let index = self.rng.usize(..tasks.len());
            let (task, plan) = (tasks[index], plans[index]);
            let earlier = || plans[..index].iter().zip(&tasks);
            let earlier_committed = earlier().all(|(plan, task)| plan.committed == task.repeat);
            let earlier_awaited = earlier().all(|(plan, task)| plan.awaited == task.repeat);
            // Only the AICPU takes Commits and Waits out of order.
            let may_commit = earlier_committed || !target.is_ccu();
            if !plan.prepared && earlier().all(|(plan, _)| plan.prepared) {
                let commit = may_commit && !(sums_answers && index == last) && self.chance(50);
                if groups.len() > 1 && index > 0 && target.platform == Platform::A3 && self.chance(70) {
                    self.chain(&mut queue, index);
                }
                if commit {
                    self.note("Prepare with commit");
                    self.provide(&mut queue, task, 0..task.repeat);
                    plans[index].committed = task.repeat;
                }
                queue.body.push(beat(callers.clone(), Op::Prepare { task: index, commit }));
                plans[index].prepared = true;
            } else if plan.prepared && plan.committed < task.repeat && may_commit && self.chance(60) {
                self.note("Commit");
                match sums_answers && index == last {
                    true => self.sum_answers(&mut queue, task),
                    false => self.provide(&mut queue, task, plan.committed..plan.committed + 1),
                }
                queue.body.push(beat(callers.clone(), Op::Commit(index)));
                plans[index].committed += 1;
            } else if plan.awaited < plan.committed && earlier_committed && (earlier_awaited || !target.is_ccu()) {
                self.observe(&mut queue, plan.style, index, plan.awaited);
                plans[index].awaited += 1;
            }
        }

        if queue.callers.len() > 1 && self.chance(90) {
            queue.closing.push(self.barrier());
        }
        // The CCU's client ignores the argument.
        let sync = !(target.is_ccu() && self.enriches(30));
        self.features.extend((!sync).then_some("Finalize<false>"));
        // The group of the last task goes first, as it may still need the other's counts.
        let order = groups.map(|group| (group + tasks[last].group) % self.program.groups);
        queue.closing.extend(order.map(|group| beat(callers.clone(), Op::Finalize { group, sync })));
        queue
    }
}
