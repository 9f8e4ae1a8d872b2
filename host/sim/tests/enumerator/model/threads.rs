//! Hosts and cores: their lines, launches, loads and stores.

use hccl_sched_sim::CcuRevision;

use super::state::{Group, Phase, Thread, UNINITIALISED, Who};
use super::{Failure, Machine, Moved};
use crate::program::{Line, Node, Op, Poll, Probe, Source, Value, WINDOW_WORDS, Word};

/// What became of a thread's line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Blocked,
    /// It goes on with this step.
    At(u8),
    Done,
}

pub(super) type Stepped = Result<Progress, Failure>;

impl<'a> Machine<'a> {
    pub(super) fn cores_of(&self, rank: usize) -> impl Iterator<Item = Who> + Clone + use<> {
        (0..self.program.cores.len()).map(move |core| Who { rank, core })
    }

    pub(super) fn threads_of(&self, rank: usize) -> impl Iterator<Item = Who> + use<> {
        self.cores_of(rank).chain([Who::host(rank)])
    }

    pub(super) fn next_line(&self, who: Who) -> Option<&'a Line> {
        let code = &self.program.ranks[who.rank];
        let lines = match who == Who::host(who.rank) {
            true => &code.host,
            false if !self.ranks[who.rank].running => return None,
            false => &code.kernels[usize::from(self.ranks[who.rank].launch)][who.core],
        };
        lines.get(usize::from(self[who].line))
    }

    pub(super) fn step_thread(&mut self, who: Who) -> Moved {
        let Some(line) = self.next_line(who) else { return Ok(false) };
        match self.perform(who, &line.op)? {
            Progress::Blocked => return Ok(false),
            Progress::At(step) => self[who].step = step,
            Progress::Done => self.leave_line(who)?,
        }
        Ok(true)
    }

    pub(super) fn leave_line(&mut self, who: Who) -> Result<(), Failure> {
        (self[who].line, self[who].step) = (self[who].line + 1, 0);
        self.settle(who)
    }

    /// Takes a thread that stands before a line to its next step on something shared.
    pub(super) fn settle(&mut self, who: Who) -> Result<(), Failure> {
        let Some(line) = self.next_line(who) else {
            self.note_unfinished_handles(who);
            (self[who].registers, self[who].copied) = Default::default();
            return Ok(());
        };
        if !line.applies(&self[who].registers) {
            return self.leave_line(who);
        }
        self[who].step = 1;
        let is_private = match line.op {
            Op::Recall(..) | Op::Fail => true,
            // While the host runs, neither the rank's cores nor its servers do.
            Op::Load(_, word) | Op::Store(word, _) => who == Who::host(who.rank) && word.index >= WINDOW_WORDS,
            _ => false,
        };
        let is_done =
            if is_private { self.perform(who, &line.op)? == Progress::Done } else { self.enter_call(who, &line.op)? };
        if is_done { self.leave_line(who) } else { Ok(()) }
    }

    fn perform(&mut self, who: Who, op: &Op) -> Stepped {
        match *op {
            Op::Launch(launch) => return self.launch(who, launch),
            Op::HostBarrier | Op::SyncAll { .. } => return self.meet(who, op),
            Op::SetFlag { mode, id } => self.set_flag(who, mode, id.into())?,
            Op::WaitFlag { id, .. } => return Ok(self.wait_flag(who, id.into())),
            Op::Automaton(ref nodes) => return self.automaton(who, nodes),
            Op::Recall(register, word) => self[who].registers[register] = self[who].copied[usize::from(word)],
            Op::Load(register, word) => self[who].registers[register] = self.load(word)?,
            Op::Store(word, value) => self[word] = value,
            Op::StoreRegister(word, register) => self[word] = self[who].registers[register],
            Op::StorePair(word, [first, second]) => (self[word], self[word.plus(1)]) = (first, second),
            Op::AtomicAdd(word, value) => self[word] = super::rounds::add(self[word], value),
            Op::Sample(register, source) => self[who].registers[register] = self.sample(who, source)?,
            Op::Poll(ref poll) => return self.poll(who, poll),
            Op::PollPair(word, [first, second]) => {
                if !(first.holds(self.load(word)?) & second.holds(self.load(word.plus(1))?)) {
                    return Ok(Progress::Blocked);
                }
            }
            Op::Fail => return Err(Failure::WrongValue),
            _ if self.program.has_queues() => return self.call_queued(who, op),
            _ if self.program.target.is_ccu() => return Ok(self.call_ccu(who, op)),
            _ => return Ok(self.call_aicpu(who, op)),
        }
        Ok(Progress::Done)
    }

    fn load(&self, word: Word) -> Result<Value, Failure> {
        if self[word] == UNINITIALISED { Err(Failure::Uninitialised) } else { Ok(self[word]) }
    }

    fn sample(&mut self, who: Who, source: Source) -> Result<Value, Failure> {
        match source {
            Source::Flag(word) => self.load(word),
            Source::Query(task) => {
                self.require_handle(who, task)?;
                let group = self.program.tasks[task].group;
                if self.cores_of(who.rank).any(|core| self.is_worker(core) && self[core].clients[group].finalized) {
                    self.misuses.insert(&["early-finalize"]);
                }
                let group = &self.ranks[who.rank].groups[group];
                Ok(group.finished[usize::from(self[who].slot[task])] as Value)
            }
        }
    }

    fn poll(&mut self, who: Who, poll: &Poll) -> Stepped {
        let step = self[who].step;
        let (source, test) = poll.until[usize::from(step) - 1];
        let value = self.sample(who, source)?;
        let passes = test.holds(value);
        let lap_ends = passes == poll.any || usize::from(step) == poll.until.len();
        let registers = &mut self[who].registers;
        Ok(if !lap_ends {
            Progress::At(step + 1)
        } else if passes {
            poll.keep.into_iter().for_each(|register| registers[register] = value);
            Progress::Done
        } else {
            poll.previous.into_iter().for_each(|register| registers[register] = value);
            poll.waited.into_iter().for_each(|register| registers[register] = 1);
            Progress::At(1)
        })
    }

    fn automaton(&mut self, who: Who, nodes: &[Node]) -> Stepped {
        let node = nodes[usize::from(self[who].step) - 1];
        let value = match node.probe {
            Probe::Sample(source) => self.sample(who, source)?,
            Probe::Copy { first, words, summed, .. } => {
                for word in 0..words {
                    self[who].copied[usize::from(word)] = self.load(first.plus(word))?;
                }
                self[who].copied[..summed.into()].iter().sum()
            }
            Probe::Beat(word, value) => {
                self[word] = value;
                value
            }
        };
        let next = node.follow(value, &mut self[who].registers);
        Ok(if next < nodes.len() { Progress::At(next as u8 + 1) } else { Progress::Done })
    }

    /// Starts the cores, and returns once they and the servers have exited.
    fn launch(&mut self, host: Who, launch: usize) -> Stepped {
        let (cores, groups) = (self.cores_of(host.rank), self.program.groups);
        if self[host].step == 1 {
            (self.ranks[host.rank].running, self.ranks[host.rank].launch) = (true, launch as u8);
            cores.into_iter().try_for_each(|core| self.settle(core))?;
            return Ok(Progress::At(2));
        }
        if cores.clone().any(|core| self.next_line(core).is_some())
            || self.ranks[host.rank].groups[..groups].iter().any(|group| group.phase != Phase::Exited)
            || self.ranks[host.rank].lanes.iter().any(|lane| lane.front().is_some())
        {
            return Ok(Progress::Blocked);
        }
        self.note_disagreeing_cores(host.rank);
        for core in cores {
            if self[core].sets.iter().chain(&self[core].counters).any(|&count| count > 0) {
                self.misuses.insert(&["flag-misuse"]);
            }
            self[core] = Thread::default();
        }
        let target = self.program.target;
        for group in &mut self.ranks[host.rank].groups {
            let Group { messages, allowed, finished, progress, .. } = *group;
            // The CCU's `args` mean nothing without `go`, and revision B keeps `progress` on purpose.
            if allowed.iter().chain(&finished).any(|&word| word != 0)
                || (!target.is_ccu() && messages.iter().any(|&word| word != 0))
                || (progress != 0 && target.revision == CcuRevision::A)
            {
                return Err(Failure::Leftover);
            }
            *group = Group { progress, ..Group::default() };
        }
        self.ranks[host.rank].running = false;
        Ok(Progress::Done)
    }
}
