//! One execution: every actor runs until it blocks, and each step is judged against the orderings that all
//! schedules have.
//!
//! The engine is deterministic. Only its [`Script`] and what the search has [learned](Knowledge) steer it. The
//! primitives own their state, in the folders below this one. The engine lends them to each other, and applies what they
//! return: whom to wake, which clock to acquire, what to report. Start with `Execution::run` here, and `serve`, which
//! hands each request of a guest to the file of its subject.

mod access;
mod actor;
mod barrier;
mod batch;
mod cache;
mod clearing;
mod client;
mod communicator;
mod copy;
mod endpoint;
mod findings;
mod flags;
mod hang;
mod launch;
mod matmul;
mod outcome;
mod pipes;
mod product;
mod progress;
mod race;
mod record;
mod round;
mod serve;
mod server;
mod streams;
mod timer;
mod waiting;

use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::activity::Activity;
use crate::device::{Barrier, LaunchId, Streams};
use crate::diagnose::{Draft, Findings, Marks, Recorder};
use crate::error::Error;
use crate::hccl::{Communicators, Staging};
use crate::memory::{Arena, Caches, DeviceMemory};
use crate::order::{ActorId, Moment, Views, Who};
use crate::runtime::guest::Program;
use crate::runtime::{Console, Pace, Printing, Priority, RunQueue, Stacks};
use crate::settings::{Machine, Settings};
use crate::sites::Sites;
use crate::wait::{Forecast, Knowledge, Polls};
use actor::{Actors, State, Wait};
pub(crate) use outcome::Outcome;
pub(crate) use waiting::{Branch, Review};

/// What lasts from one execution to the next.
pub(crate) struct Harness<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) program: &'a dyn Program,
    pub(crate) arena: Arena,
    pub(crate) stacks: Stacks,
    pub(crate) sites: Sites,
    pub(crate) knowledge: Knowledge,
    pub(crate) deadline: Option<Instant>,
}

/// How one execution differs from the others.
#[derive(Clone, Default)]
pub(crate) struct Script {
    /// The ways out of waits that no core may take.
    pub(crate) skips: FxHashSet<u64>,
    /// The ways that an earlier run of this execution took, and the stores that it made.
    pub(crate) taken: FxHashSet<u64>,
    pub(crate) forecast: Option<Rc<Forecast>>,
    /// For a replay: the stores that each look of each actor sees.
    pub(crate) looks: FxHashMap<ActorId, Vec<Vec<Moment>>>,
    /// Whether each look is made at once and sees all stores so far. That is one possible execution, and covers no other.
    pub(crate) is_hasty: bool,
    pub(crate) hold: Option<Hold>,
    /// Launches that get their cores only when nothing else can run. With any, all keep to the chip's number of cores.
    pub(crate) late: Vec<LaunchId>,
    /// Whether to record the steps, and the findings whose steps to mark.
    pub(crate) record: Option<Vec<Marks>>,
    pub(crate) printing: Printing,
}

/// Keeps a core back before one of its `Hccl` calls until nothing else can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(crate) actor: ActorId,
    pub(crate) call: u32,
}

/// Why a request has no answer yet.
enum Stop {
    /// Serve it again when the actor is woken.
    Retry(Wait),
    /// It is served, and answers 0 when the actor is woken.
    Park(Wait),
    /// Serve it again when the others have run.
    Defer,
    /// It is served, answers 0, and the actor is already in the queue again.
    Requeued,
    Halt,
}

type Served = Result<u64, Stop>;

/// Why an execution ends before all actors have finished or blocked.
enum End {
    Refused(Error),
    OutOfTime,
    /// Going on would tell nothing more.
    Pointless,
}

struct Execution<'a> {
    // What it is lent.
    settings: &'a Settings,
    machine: Machine,
    program: &'a dyn Program,
    script: Script,
    knowledge: &'a mut Knowledge,
    sites: &'a mut Sites,
    stacks: &'a mut Stacks,

    // Who runs.
    actors: Actors<'a>,
    ready: RunQueue,
    pace: Pace<'a>,
    end: Option<End>,

    // The primitives, each with its own state.
    memory: DeviceMemory<'a>,
    caches: Caches,
    streams: Streams,
    host_barrier: Barrier,
    communicators: Communicators,
    staging: Staging,
    products: product::Products,
    polls: Polls,

    // What it gathers for its outcome.
    looks: waiting::Looks,
    findings: Findings,
    /// The core to keep back, so that an early Finalize becomes a real hang.
    witness: Option<Hold>,
    unexplained: Vec<client::Unexplained>,
    recorder: Option<Recorder>,
    console: Console,
    activity: Activity,
    /// Whether the ranks have met in anything but collectives of one group.
    entangled: bool,
}

/// Runs the program once.
pub(crate) fn execute(harness: &mut Harness, script: Script) -> Result<Outcome, Error> {
    let Harness { settings, program, arena, stacks, sites, knowledge, deadline } = harness;
    let machine = settings.machine;
    arena.clear().map_err(Error::system("fresh device memory"))?;
    program.reset(arena.range());
    program.keep_touches(script.record.is_some());
    Views::begin_execution();
    let mut execution = Execution {
        settings,
        machine,
        program: *program,
        recorder: script.record.as_deref().map(Recorder::new),
        console: Console::new(script.printing),
        script,
        knowledge,
        sites,
        stacks,
        pace: Pace::new(deadline),
        memory: DeviceMemory::new(arena, &machine),
        actors: Actors::new(machine.ranks),
        ready: RunQueue::default(),
        streams: Streams::default(),
        host_barrier: Barrier::default(),
        communicators: Communicators::new(machine),
        staging: Staging::new(machine.ranks),
        polls: Polls::default(),
        looks: Default::default(),
        findings: Findings::default(),
        witness: None,
        unexplained: Vec::new(),
        activity: Activity::default(),
        caches: Default::default(),
        products: Default::default(),
        entangled: false,
        end: None,
    };
    execution.start_hosts();
    execution.run();
    execution.conclude()
}

/// Runs the program once more to write its steps down, and gives the drafts theirs.
pub(crate) fn record(harness: &mut Harness, script: Script, drafts: &mut [Draft]) -> Result<Outcome, Error> {
    let mut outcome = execute(harness, Script { record: Some(drafts.iter().map(Draft::marks).collect()), ..script })?;
    drafts.iter_mut().zip(std::mem::take(&mut outcome.marked)).for_each(|(draft, steps)| draft.steps = steps);
    Ok(outcome)
}

impl Execution<'_> {
    fn run(&mut self) {
        while self.end.is_none() {
            let Some(id) = self.ready.pop() else {
                if self.wake_last_resorts() || self.admit_late() {
                    continue;
                }
                return;
            };
            match Who::of(id) {
                Who::Server { group, queue } => self.run_server(id, group, queue),
                _ => self.run_guest(id),
            }
        }
    }

    /// Wakes those who can only run when nobody else can. False if there are none.
    fn wake_last_resorts(&mut self) -> bool {
        let due = |wait: &Wait| {
            matches!(wait, Wait::Held) || matches!(wait, Wait::Spin(stores) if *stores != self.memory.stores)
        };
        let woken: Vec<_> =
            self.actors.iter().filter(|(_, actor)| actor.wait().is_some_and(due)).map(|(id, _)| id).collect();
        woken.iter().for_each(|&id| self.wake(id));
        !woken.is_empty() || self.wake_patient_pollers(true)
    }

    /// Lets a blocked or new actor run.
    ///
    /// Servers and workers go first. Any order would give the same verdict, but this one makes an early Finalize hang
    /// in the first execution.
    fn wake(&mut self, id: ActorId) {
        let actor = &mut self.actors[id];
        let first = actor.objects.iter().any(|object| object.is_worker()) || matches!(Who::of(id), Who::Server { .. });
        match std::mem::replace(&mut actor.state, State::Ready) {
            State::Blocked(Wait::Poll(_)) => self.ready.push(id, Priority::Low),
            State::Blocked(_) | State::Idle if first => self.ready.push(id, Priority::First),
            State::Blocked(_) | State::Idle => self.ready.push(id, Priority::Normal),
            unchanged => actor.state = unchanged,
        }
    }

    /// Ends the execution. The first reason stands.
    fn end(&mut self, end: End) -> Stop {
        self.end.get_or_insert(end);
        Stop::Halt
    }

    fn refuse(&mut self, id: ActorId, reason: impl Into<String>) -> Stop {
        let location = self.program.locate(self.sites.site(self.actors[id].site)).into_iter().next();
        self.end(End::Refused(Error::Refused { reason: reason.into(), location }))
    }
}
