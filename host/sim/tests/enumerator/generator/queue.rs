//! The phrase that prepares, commits and awaits tasks, and checks what they deliver.

use hccl_sched_sim::{CcuRevision, CoreType, Platform};

use super::{Beat, Draft, Place, SCRATCH, beat, expect, until};
use crate::program::{Line, Op, Register, Source, Test, Theme, Value, Word};
use crate::task::{Collective, Task};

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
    Iterate,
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
    /// Whether `Iterate<false>` names the blocks to fill.
    asks: bool,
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

    /// Has the input of these rounds written, by the host or by a core, before the worker goes on.
    pub(super) fn provide(&mut self, queue: &mut Queue, task: Task, rounds: std::ops::Range<u8>) {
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

    /// Calls Iterate on all callers, and expects the peer of this turn, or none past the last.
    fn iterate(&mut self, queue: &mut Queue, index: usize, sync: bool, turn: u8) {
        self.note(if sync { "Iterate<true>" } else { "Iterate<false>" });
        let (task, ranks) = (self.program.tasks[index], self.ranks() as Value);
        let lines = |place: Place| {
            let distance = if sync { -(turn as Value) } else { turn as Value };
            let peer = if turn < task.turns() { (place.rank as Value + distance).rem_euclid(ranks) } else { -1 };
            let wrong = Line { when: vec![(SCRATCH, Test::IsNot(peer))], op: Op::Fail };
            [(place, Op::Iterate { task: index, sync, register: SCRATCH }.into()), (place, wrong)]
        };
        queue.body.push(self.everywhere(&queue.callers).into_iter().flat_map(lines).collect());
    }

    fn observe(&mut self, queue: &mut Queue, style: Style, index: usize, round: u8) {
        let task = self.program.tasks[index];
        let turns = task.turns_of(round).end;
        let (mut reader, ended) = (self.pick(&queue.callers), Test::AtLeast(turns as Value));
        let poll = |keep| Some(until(Source::Query(index), ended, keep));
        let (feature, when, op) = match style {
            Style::Wait => ("Wait", None, Some(Op::Wait(index))),
            Style::Iterate => {
                self.iterate(queue, index, true, turns - 1);
                if turns == task.turns() && self.chance(50) {
                    self.iterate(queue, index, true, turns);
                }
                ("Iterate<true>", None, None)
            }
            Style::QueryLoop => ("Query in a loop", None, poll(None)),
            Style::QueryInBatches => {
                reader = queue.callers[index % queue.callers.len()];
                let used_up = (round > 0).then_some((FINISHED, Test::Below(turns as Value)));
                ("Query in batches", used_up, poll(Some(FINISHED)))
            }
            Style::QueryOnce => ("Query once", None, Some(Op::Sample(FINISHED, Source::Query(index)))),
            Style::Peek => return self.peek(queue, reader, task, round),
            Style::Never => return self.consume_on_the_host(task, round),
        };
        self.note(feature);
        let observers = if style == Style::Wait { queue.callers.clone() } else { vec![reader] };
        if let Some(op) = op {
            let line = Line { when: when.into_iter().collect(), op };
            queue.body.push(self.everywhere(&observers).into_iter().map(|place| (place, line.clone())).collect());
        }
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
                let words = (0..self.ranks()).filter_map(|rank| self.inputs(task, round, rank).first().copied());
                let reuse = |word: Word| (Place { rank: word.rank, core: Some(reader) }, Op::Store(word, 20).into());
                queue.body.push(words.map(reuse).collect());
            }
            _ => self.consume_on_the_host(task, round),
        }
    }

    fn peek(&mut self, queue: &mut Queue, reader: usize, task: Task, round: u8) {
        let poll = |(place, line): (Place, Line)| {
            let Op::Load(_, word) = line.op else { return None };
            Some((place, until(Source::Flag(word), Test::IsNot(0), None).into()))
        };
        queue.body.push(self.consume(Some(reader), &[], task, round).into_iter().filter_map(poll).collect());
    }

    fn consume_on_the_host(&mut self, task: Task, round: u8) {
        if task.collective == Collective::BatchWrite && self.chance(80) {
            self.after.push(beat(self.hosts(), Op::HostBarrier));
        }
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

    /// Relies on the rounds to order two ranks, which they do only where data flows.
    fn lean_on_rounds(&mut self, queue: &mut Queue) {
        let mut workers = self.everywhere(&queue.callers[..1]);
        self.rng.shuffle(&mut workers);
        let last = self.program.tasks[self.program.tasks.len() - 1];
        if last.collective != Collective::BatchWrite {
            self.note("a round as a barrier");
            let word = self.window_words(workers[0].rank, 1);
            queue.body.insert(0, beat([workers[0]], Op::Store(word, self.epoch)));
            queue.body.push(expect(workers[1], &[], word, self.epoch));
        } else if self.program.tasks[0].collective != Collective::BatchWrite {
            self.note("a BatchWrite behind a round");
            let target = Word { rank: workers[0].rank, index: last.recv };
            queue.body.insert(0, beat([workers[0]], Op::Store(target, 20)));
        }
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
        let plan = |task: &Task| {
            let style = if task.steps > 1 && self.chance(60) { Iterate } else { self.pick(styles) };
            let asks = task.steps > 1 && style != Iterate && self.chance(70);
            Plan { style, asks, prepared: false, committed: 0, awaited: 0 }
        };
        let mut plans: Vec<_> = tasks.iter().map(plan).collect();
        let last = tasks.len() - 1;
        let sums_answers = !target.is_ccu()
            && last > 0
            && (tasks[last].collective, tasks[last].repeat) == (Collective::AllReduce, 1)
            && self.chance(50);
        if sums_answers {
            plans[last].awaited = 1;
        } else if target.is_ccu() && self.chance(20) {
            plans[last].style = if self.program.theme.is_some() { Never } else { self.pick(&[Never, Never, Peek]) };
        }

        while plans.iter().zip(&tasks).any(|(plan, task)| plan.awaited.min(plan.committed) < task.calls()) {
            let index = self.rng.usize(..tasks.len());
            let (task, plan) = (tasks[index], plans[index]);
            let earlier = || plans[..index].iter().zip(&tasks);
            let earlier_committed = earlier().all(|(plan, task)| plan.committed == task.calls());
            let earlier_awaited = earlier().all(|(plan, task)| plan.awaited == task.calls());
            // Only the AICPU takes Commits and Waits out of order.
            let may_commit = earlier_committed || !target.is_ccu();
            if !plan.prepared && earlier().all(|(plan, _)| plan.prepared) {
                let commit = may_commit && !(sums_answers && index == last) && !plan.asks && self.chance(50);
                if groups.len() > 1 && index > 0 && target.platform == Platform::A3 && self.chance(70) {
                    self.chain(&mut queue, index);
                }
                self.features.extend(commit.then_some("Prepare with commit"));
                if commit || task.collective == Collective::BatchWrite {
                    self.provide(&mut queue, task, 0..task.calls());
                    plans[index].committed = task.calls();
                }
                queue.body.push(beat(callers.clone(), Op::Prepare { task: index, commit }));
                plans[index].prepared = true;
            } else if plan.prepared && plan.committed < task.calls() && may_commit && self.chance(60) {
                self.note("Commit");
                if plan.asks {
                    self.iterate(&mut queue, index, false, task.turns_of(plan.committed).end - 1);
                }
                match sums_answers && index == last {
                    true => self.sum_answers(&mut queue, task),
                    false => self.provide(&mut queue, task, plan.committed..plan.committed + 1),
                }
                queue.body.push(beat(callers.clone(), Op::Commit(index)));
                plans[index].committed += 1;
            } else if plan.awaited < plan.committed && earlier_committed && (earlier_awaited || !target.is_ccu()) {
                self.observe(&mut queue, plan.style, index, plan.awaited);
                plans[index].awaited += 1;
                // A follower that is a whole ring ahead takes an old signal for its own.
                if matches!(self.program.theme, Some(Theme::Ring { .. })) && self.chance(50) {
                    queue.body.push(self.barrier());
                }
            }
            if let Some(Theme::Ring { slots }) = self.program.theme
                && plans.iter().map(|plan| plan.committed - plan.awaited).sum::<u8>() > slots
            {
                self.note("a full ring defers rounds");
            }
        }
        let theme = self.program.theme;
        match theme {
            Some(Theme::Ring { .. }) if queue.callers.len() > 1 => self.note("the ring wraps with followers"),
            Some(Theme::Ring { .. }) => self.note("the ring wraps"),
            Some(_) if self.chance(60) => self.lean_on_rounds(&mut queue),
            _ => {}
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
