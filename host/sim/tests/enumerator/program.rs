//! Small programs as data, which both the enumerator and the checker can run.

use std::fmt;

use hccl_sched_sim::{CcuRevision, CoreId, KernelType, Platform, ServerConfig, ServerType};

use crate::task::{Collective, Task};

/// A rank's memory is words: first its window, which starts zeroed, then a buffer, which starts uninitialised.
pub(crate) const WINDOW_WORDS: u8 = 48;
pub(crate) const WORDS: usize = 80;
pub(crate) const REGISTERS: usize = 4;
pub(crate) const MAX_RANKS: usize = 3;
pub(crate) const MAX_CORES: usize = 3;
pub(crate) const MAX_TASKS: usize = 3;
pub(crate) const MAX_GROUPS: usize = 2;
pub(crate) const FLAG_IDS: usize = 4;
/// The most words that one copy polls.
pub(crate) const COPIED: usize = 3;

pub(crate) type Value = i8;
pub(crate) type Register = usize;

/// A chip with one of its servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) platform: Platform,
    pub(crate) server: ServerType,
    pub(crate) revision: CcuRevision,
}

impl Target {
    pub(crate) fn is_ccu(self) -> bool {
        self.server == ServerType::Ccu
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) target: Target,
    pub(crate) kernel_type: KernelType,
    pub(crate) blocks: u32,
    /// The cores that the kernel type and the blocks give.
    pub(crate) cores: Vec<CoreId>,
    pub(crate) config: ServerConfig,
    /// The communicators of every launch. Without one, no server starts.
    pub(crate) groups: usize,
    pub(crate) theme: Option<Theme>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) ranks: Vec<RankCode>,
}

#[derive(Clone, Debug)]
pub(crate) struct RankCode {
    pub(crate) host: Vec<Line>,
    /// By launch, then by core.
    pub(crate) kernels: Vec<Vec<Vec<Line>>>,
}

/// A rarer use of the server, to which a whole program is given. It has one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Theme {
    /// AlltoAllV whose counts differ, and may be 0.
    Uneven,
    /// Fine-grained AlltoAllV with this `stepSize`, and Iterate.
    Steps { size: u8 },
    /// BatchWrite among the collectives of A2.
    BatchWrite,
    /// BatchWrite on A3, where each core has a queue.
    Queues,
    /// The CCU's ring wraps around. 64 slots give too many states, so the enumerator's ring has only these, and for
    /// the checker each round, Commit and Wait stands for `64 / slots` of them.
    Ring { slots: u8 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Word {
    pub(crate) rank: usize,
    pub(crate) index: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Test {
    Is(Value),
    IsNot(Value),
    AtLeast(Value),
    Below(Value),
}

impl Test {
    pub(crate) fn holds(self, value: Value) -> bool {
        match self {
            Self::Is(other) => value == other,
            Self::IsNot(other) => value != other,
            Self::AtLeast(other) => value >= other,
            Self::Below(other) => value < other,
        }
    }
}

/// A value that may change while it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A volatile load.
    Flag(Word),
    /// `Query` of a task.
    Query(usize),
}

/// An operation that runs if all the registers pass their tests.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) when: Vec<(Register, Test)>,
    pub(crate) op: Op,
}

/// Calls name a task, and use the handle that the core got when it prepared it.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Launch(usize),
    HostBarrier,
    Init {
        group: usize,
    },
    Prepare {
        task: usize,
        commit: bool,
    },
    Commit(usize),
    Wait(usize),
    /// The register gets the last peer in the array, or -1 if there are no more.
    Iterate {
        task: usize,
        sync: bool,
        register: Register,
    },
    QueueBarrier,
    GroupSync {
        group: usize,
        after: usize,
    },
    Finalize {
        group: usize,
        sync: bool,
    },
    SyncAll {
        aiv_only: bool,
    },
    SetFlag {
        mode: u8,
        id: u8,
    },
    WaitFlag {
        mode: u8,
        id: u8,
    },
    Load(Register, Word),
    Store(Word, Value),
    StoreRegister(Word, Register),
    /// One `DataCopy` to this word and the next.
    StorePair(Word, [Value; 2]),
    AtomicAdd(Word, Value),
    /// Reads a source once.
    Sample(Register, Source),
    Poll(Poll),
    /// A `DataCopy` of this word and the next, in a loop until both pass their tests.
    PollPair(Word, [Test; 2]),
    /// A waiting loop of any shape. It starts at the first node.
    Automaton(Vec<Node>),
    /// Reads a word that the latest `Probe::Copy` has brought, or 0.
    Recall(Register, u8),
    /// A false expectation.
    Fail,
}

/// A loop that reads its sources in turn, until all of them pass in one lap or, with `any`, until one does.
#[derive(Clone, Debug)]
pub(crate) struct Poll {
    pub(crate) until: Vec<(Source, Test)>,
    pub(crate) any: bool,
    /// Receives the value that ended the loop.
    pub(crate) keep: Option<Register>,
    /// Becomes 1 when a lap fails.
    pub(crate) waited: Option<Register>,
    /// Receives the last value of each lap that fails.
    pub(crate) previous: Option<Register>,
}

/// One step of a waiting loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) probe: Probe,
    pub(crate) test: Test,
    /// If the probe's value fails the test, and if it passes.
    pub(crate) edges: [Edge; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Probe {
    Sample(Source),
    /// One `DataCopy` of several words, whose value is the sum of the first `summed`.
    Copy {
        first: Word,
        words: u8,
        summed: u8,
        by_vector: bool,
    },
    /// A `DataCopy` of a value to a word. It gives that value.
    Beat(Word, Value),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) update: Update,
    pub(crate) register: Register,
    /// Past the last node, the loop has ended.
    pub(crate) next: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    None,
    Stick,
    Toggle,
    /// Up to 2.
    Count,
    Keep,
}

impl Node {
    /// Takes the edge for a value, and gives the next node.
    pub(crate) fn follow(&self, value: Value, registers: &mut [Value; REGISTERS]) -> usize {
        let edge = self.edges[usize::from(self.test.holds(value))];
        let register = &mut registers[edge.register];
        *register = match edge.update {
            Update::None => *register,
            Update::Stick => 1,
            Update::Toggle => Value::from(*register == 0),
            Update::Count => (*register + 1).min(2),
            Update::Keep => value,
        };
        edge.next
    }
}

impl From<Op> for Line {
    fn from(op: Op) -> Self {
        Self { when: Vec::new(), op }
    }
}

impl Line {
    pub(crate) fn applies(&self, registers: &[Value; REGISTERS]) -> bool {
        self.when.iter().all(|&(register, test)| test.holds(registers[register]))
    }
}

impl Word {
    pub(crate) fn plus(self, words: u8) -> Self {
        Self { index: self.index + words, ..self }
    }
}

impl Program {
    pub(crate) fn has_queues(&self) -> bool {
        self.theme == Some(Theme::Queues)
    }

    pub(crate) fn has_batch_write(&self) -> bool {
        self.tasks.iter().any(|task| task.collective == Collective::BatchWrite)
    }

    /// The code of every host, and of every core in every launch.
    pub(crate) fn listings(&mut self) -> impl Iterator<Item = &mut Vec<Line>> {
        self.ranks.iter_mut().flat_map(|rank| std::iter::once(&mut rank.host).chain(rank.kernels.iter_mut().flatten()))
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}[{}]", if self.index < WINDOW_WORDS { "window" } else { "buffer" }, self.rank, self.index)
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Is(value) => write!(f, "== {value}"),
            Self::IsNot(value) => write!(f, "!= {value}"),
            Self::AtLeast(value) => write!(f, ">= {value}"),
            Self::Below(value) => write!(f, "< {value}"),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.when.iter().try_for_each(|(register, test)| write!(f, "if r{register} {test:?}: "))?;
        match &self.op {
            Op::Load(register, word) => write!(f, "r{register} = {word:?}"),
            Op::Store(word, value) => write!(f, "{word:?} = {value}"),
            Op::StoreRegister(word, register) => write!(f, "{word:?} = r{register}"),
            Op::Sample(register, source) => write!(f, "r{register} = {source:?}"),
            Op::Poll(Poll { until, any, keep, waited, previous }) => {
                let tests: Vec<_> = until.iter().map(|(source, test)| format!("{source:?} {test:?}")).collect();
                keep.iter().try_for_each(|register| write!(f, "r{register} = "))?;
                write!(f, "poll until {}", tests.join(if *any { " || " } else { " && " }))?;
                previous.iter().try_for_each(|register| write!(f, ", else r{register} = that value"))?;
                waited.iter().try_for_each(|register| write!(f, ", else r{register} = 1"))
            }
            Op::Automaton(nodes) => nodes.iter().zip(0..).try_for_each(|(Node { probe, test, edges }, place)| {
                let [no, yes] = edges.map(|it| format!("{:?} r{}, go to {}", it.update, it.register, it.next));
                write!(f, "{}{place}: {probe:?} {test:?} ? {yes} : {no}", if place == 0 { "" } else { "\n      " })
            }),
            op => write!(f, "{op:?}"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, kernel_type, blocks, config, groups, theme, .. } = self;
        writeln!(f, "{target:?}, theme {theme:?}")?;
        writeln!(f, "{} ranks, {kernel_type:?} x {blocks}, {config:?}, {groups} groups", self.ranks.len())?;
        self.tasks.iter().enumerate().try_for_each(|(index, task)| writeln!(f, "task {index}: {task:?}"))?;
        let mut list = |title: String, lines: &[Line]| {
            lines.first().iter().try_for_each(|_| writeln!(f, "{title}"))?;
            lines.iter().try_for_each(|line| writeln!(f, "    {line}"))
        };
        for (rank, code) in self.ranks.iter().enumerate() {
            list(format!("rank {rank}, host"), &code.host)?;
            for (launch, kernel) in code.kernels.iter().enumerate() {
                for (core, lines) in self.cores.iter().zip(kernel) {
                    list(format!("rank {rank}, launch {launch}, {core}"), lines)?;
                }
            }
        }
        Ok(())
    }
}
