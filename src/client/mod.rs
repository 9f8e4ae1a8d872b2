//! The `Hccl<>` object of one core. Read [`Client`] first.
//!
//! A call that must wait changes nothing that a repeat of it would change again, so resuming is calling again. Only
//! the worker writes shared memory, and so only its arguments are judged.

mod aicpu;
mod arguments;
mod ccu;
mod ccu_words;
mod queues;
mod setup;
mod task;

pub(crate) use arguments::{advise_total, check_block};
use heapless::Vec;
use setup::Selected;
pub(crate) use task::{Request, Task};

use crate::{
    Awaiting, Call, Capabilities, CcuRevision, CoreId, Memory, Observer, Op, Platform, Poll, Rule, ServerConfig,
    ServerType, Signal, Violation,
    context::Context,
    layout::{MAX_TASKS, aicpu::MAX_QUEUES},
    rule::{require, violation},
};

/// One core's `Hccl<>` object, over the real bytes of the message area.
///
/// [`call`](Self::call) never blocks or panics. An `Err` is a rule whose breach is an error; the vendor's call
/// would have returned -1 or gone wrong. Warnings go to the [`Observer`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    pub(crate) platform: Platform,
    pub(crate) server: ServerType,
    pub(crate) revision: CcuRevision,
    pub(crate) core: CoreId,
    pub(crate) worker: bool,
    pub(crate) stage: Stage,
    pub(crate) context: Context,
    pub(crate) tasks: Vec<Task, MAX_TASKS>,
    pub(crate) ring: ccu::Cursors,
    /// `debugMode` 1.
    pub(crate) compute_only: bool,
    /// `queueNum`, or 0 for the single queue.
    pub(crate) queues: u8,
    pub(crate) comm_blocks: u16,
    /// The next slot of each of this core's queues.
    pub(crate) positions: [u8; MAX_QUEUES],
    /// The queues that hold copies with no barrier behind them.
    unfenced: u64,
    tiling: u64,
    selected: [Selected; Op::ALL.len()],
    version: u8,
    sequence: u8,
    /// The highest handle that has been waited for.
    furthest_wait: u8,
    /// How far a pending Iterate or multi-queue Finalize has come.
    partial: u16,
    /// The last call is pending, and has been judged and counted.
    resumed: bool,
    lenient: bool,
}

static_assertions::const_assert!(size_of::<Client>() <= 1024);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    New,
    Open,
    /// Finalize has been posted and not answered.
    Closing,
    Closed,
}

/// Why a call ends without a result.
enum Stop {
    Pending(Awaiting),
    Broken(Violation),
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Broken(violation)
    }
}

type Outcome<T = ()> = Result<T, Stop>;

/// Reports a warning unless the condition holds.
macro_rules! advise {
    ($observer:expr, $condition:expr, $($violation:tt)*) => {
        if !$condition {
            $observer.warn($crate::rule::violation!($($violation)*).as_warning());
        }
    };
}
pub(crate) use advise;

impl Client {
    /// An object that has not been initialised, on `core`.
    pub const fn new(
        platform: Platform,
        server: ServerType,
        revision: CcuRevision,
        core: CoreId,
        config: ServerConfig,
    ) -> Self {
        Self {
            platform,
            server,
            revision,
            core,
            worker: config.selects(core),
            stage: Stage::New,
            context: Context { address: 0, area: 0, xn: 0, cke: 0, rank: 0, ranks: 0 },
            tasks: Vec::new(),
            ring: ccu::Cursors::NEW,
            compute_only: false,
            queues: 0,
            comm_blocks: 0,
            positions: [0; MAX_QUEUES],
            unfenced: 0,
            tiling: 0,
            selected: [Selected::NONE; Op::ALL.len()],
            version: 0,
            sequence: 0,
            furthest_wait: 0,
            partial: 0,
            resumed: false,
            lenient: false,
        }
    }

    /// Makes the client write exactly what the vendor's does. It then goes on past the errors that the vendor's code
    /// does not notice, reporting them to the observer, and keeps the vendor's mistakes in sizes. No
    /// [`Server`](crate::Server) can follow it on CCU.
    #[doc(hidden)]
    #[must_use]
    pub const fn lenient(mut self) -> Self {
        self.lenient = true;
        self
    }

    /// Whether this core writes to the server. With several queues every core does.
    pub const fn is_worker(&self) -> bool {
        self.worker || self.queues != 0
    }

    /// The context that the object was initialised with.
    pub const fn context(&self) -> Option<u64> {
        if matches!(self.stage, Stage::New) { None } else { Some(self.context.address) }
    }

    /// The slot whose count `Query(handle)` reads, and the address of that count. `None` if it reads nothing.
    #[doc(hidden)]
    pub fn query_slot(&self, handle: i8) -> Option<(u16, u64)> {
        let task = self.tasks.get(handle as u8 as usize).filter(|_| self.counts_turns())?;
        Some((task.slot, self.context.messages().finished(task.slot as u8)))
    }

    /// What the vendor's call returns where it refuses for this reason and changes nothing, so that a kernel goes on.
    #[doc(hidden)]
    pub fn survives(&self, violation: &Violation) -> Option<i64> {
        let ignored = matches!(violation.rule, Rule::InvalidHandle | Rule::WaitBeforeCommit);
        (ignored && self.server == ServerType::Aicpu).then_some(-1)
    }

    /// The warning that an error comes down to for a caller that finds races itself. A follower's Wait that returns
    /// -1 changes nothing, so it harms only a core that then touches the round's buffers.
    #[doc(hidden)]
    pub fn harmless_without_race(&self, violation: Violation) -> Option<Violation> {
        let is_idle = violation.rule == Rule::WaitBeforeCommit && !self.is_worker();
        (is_idle && self.server == ServerType::Aicpu).then(|| violation.as_warning())
    }

    /// Makes a call, or goes on with the one that is pending. A call without a result gives 0.
    pub fn call(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        call: &Call,
    ) -> Result<Poll<i64>, Violation> {
        self.call_with::<true, true>(memory, observer, call)
    }

    /// As [`call`](Self::call), with only the code for the servers that are named. With one alone, a Prepare call's
    /// arguments get no more checks than the vendor's debug build makes.
    #[doc(hidden)]
    pub fn call_with<const AICPU: bool, const CCU: bool>(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        call: &Call,
    ) -> Result<Poll<i64>, Violation> {
        let present = if self.server == ServerType::Ccu { CCU } else { AICPU };
        require!(present, UnsupportedCall, "this build of the client is for the other server");
        let outcome = self.dispatch::<AICPU, CCU>(memory, observer, call);
        self.resumed = matches!(outcome, Err(Stop::Pending(_)));
        if !self.resumed {
            self.partial = 0;
        }
        match outcome {
            Ok(result) => Ok(Poll::Ready(result)),
            Err(Stop::Pending(awaiting)) => Ok(Poll::Pending(awaiting)),
            Err(Stop::Broken(violation)) => Err(violation),
        }
    }

    fn dispatch<const AICPU: bool, const CCU: bool>(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        call: &Call,
    ) -> Outcome<i64> {
        self.admit(observer, call)?;
        let ccu = self.on_ccu::<AICPU, CCU>();
        match *call {
            Call::InitV2 { context, tiling } => self.init(memory, observer, context, tiling, true)?,
            Call::Init { context, tiling } => self.init(memory, observer, context, tiling, false)?,
            Call::SetCcTilingV2 { offset } => self.select(memory, observer, offset, true)?,
            Call::SetCcTiling { tiling } => self.select(memory, observer, tiling, false)?,
            Call::Commit { handle } => self.commit::<AICPU, CCU>(memory, observer, handle)?,
            Call::Wait { handle } => return self.wait::<AICPU, CCU>(memory, observer, handle),
            Call::Query { handle } if AICPU => return self.query(memory, handle),
            Call::Iterate { sync, handle, slices, len } if AICPU => {
                return self.iterate(memory, observer, sync, handle, slices, len);
            }
            Call::InterHcclGroupSync { group, handle } if AICPU => self.group_sync(memory, observer, group, handle)?,
            Call::QueueBarrier { scope, queue } if AICPU => self.queue_barrier(memory, observer, scope, queue)?,
            Call::Finalize { sync } => {
                match (self.is_worker() && self.stage != Stage::Closed, ccu, self.queues) {
                    (false, ..) => {}
                    (_, true, _) => self.finalize_ring(memory, observer, sync)?,
                    (_, _, 0) => self.finalize_single(memory, observer, sync)?,
                    _ => self.finalize_queues(memory, observer, sync)?,
                }
                self.stage = Stage::Closed;
            }
            Call::GetRankId => return Ok(self.context.rank.into()),
            Call::GetRankDim => return Ok(self.context.ranks.into()),
            Call::GetQueueNum => return Ok(self.queues.into()),
            Call::GetWindowsInAddr { rank } if AICPU => return self.window(memory, rank, false),
            Call::GetWindowsOutAddr { rank } if AICPU => return self.window(memory, rank, true),
            _ => {
                return Request::of(call)
                    .map_or(Ok(0), |request| self.prepare::<AICPU, CCU>(memory, observer, request));
            }
        }
        Ok(0)
    }

    /// Whether the object's stage and the platform allow the call.
    fn admit(&self, observer: &mut impl Observer, call: &Call) -> Outcome {
        let initialises = matches!(call, Call::InitV2 { .. } | Call::Init { .. });
        match (self.stage, call) {
            (Stage::Open, _) => {}
            (Stage::New, _) => require!(initialises, UseBeforeInit, "the Hccl object is used before its InitV2"),
            (_, Call::GetRankId | Call::GetRankDim | Call::GetQueueNum) | (Stage::Closing, Call::Finalize { .. }) => {}
            (_, Call::GetWindowsInAddr { .. } | Call::GetWindowsOutAddr { .. }) => {}
            (_, Call::Finalize { .. } | Call::Commit { .. }) if !self.is_worker() => {
                advise!(observer, false, UseAfterFinalize, "a follower makes a call after its Finalize");
            }
            _ => self.tolerate(observer, violation!(UseAfterFinalize, "the Hccl object is used after its Finalize"))?,
        }
        let needed = match call {
            Call::AlltoAllV { .. } => Capabilities::ALL_TO_ALL_V,
            Call::AlltoAllvWrite { .. } => Capabilities::ALL_TO_ALL_V_WRITE,
            Call::BatchWrite { .. } => Capabilities::BATCH_WRITE,
            Call::Query { .. } => Capabilities::QUERY,
            Call::Iterate { .. } => Capabilities::FINE_GRAINED,
            Call::InterHcclGroupSync { .. } => Capabilities::GROUP_SYNC,
            Call::QueueBarrier { .. } | Call::GetQueueNum => Capabilities::MULTI_QUEUE,
            Call::GetWindowsInAddr { .. } | Call::GetWindowsOutAddr { .. } => Capabilities::WINDOW_GETTERS,
            Call::Init { tiling: 0, .. } => Capabilities::INIT_WITHOUT_TILING,
            _ if initialises => Capabilities::empty(),
            _ => return Ok(()),
        };
        if self.supports(needed) {
            return Ok(());
        }
        let lacking = match self.server {
            ServerType::Aicpu => {
                violation!(UnsupportedCall, "the AICPU server of {platform} lacks this call", self.platform)
            }
            ServerType::Ccu if self.platform == Platform::Ascend950 => {
                violation!(UnsupportedCall, "CCU lacks this call")
            }
            ServerType::Ccu => violation!(UnsupportedCall, "{platform} has no CCU server", self.platform),
        };
        // A2 and A3 share a client, which posts whatever it is asked to.
        if self.supports(Capabilities::WINDOW_STAGING) { self.tolerate(observer, lacking) } else { Err(lacking.into()) }
    }

    fn prepare<const AICPU: bool, const CCU: bool>(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: Request,
    ) -> Outcome<i64> {
        require!(request.repeat != 0, ZeroRepeat, "{op} has repeat 0", request.op);
        require!(!self.tasks.is_full(), TooManyTasks, "{op} is the 64th task of this communicator", request.op);
        let selected = self.selected_for(observer, request.op)?;
        if self.is_worker() && !self.resumed {
            self.check_as_debug_builds_do(&request)?;
            if AICPU && CCU {
                self.check_arguments(memory, observer, &request, selected)?;
            }
        }
        let handle = self.tasks.len() as u8;
        match self.on_ccu::<AICPU, CCU>() {
            true => self.prepare_ring(memory, observer, &request, selected)?,
            false => self.prepare_message(memory, observer, &request, selected)?,
        }
        Ok(handle.into())
    }

    fn commit<const AICPU: bool, const CCU: bool>(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: i8,
    ) -> Outcome {
        match self.task(handle) {
            Err(invalid) if !self.worker || self.queues != 0 => observer.warn(invalid.as_warning()),
            Err(invalid) => return Err(invalid.into()),
            Ok(_) if self.queues != 0 => {}
            Ok(task) if self.on_ccu::<AICPU, CCU>() => self.commit_ring(memory, observer, handle as u8, task)?,
            Ok(task) => self.commit_turns(memory, observer, handle as u8, task)?,
        }
        Ok(())
    }

    fn wait<const AICPU: bool, const CCU: bool>(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: i8,
    ) -> Outcome<i64> {
        let task = match self.task(handle) {
            // Should the follower then touch the round's buffers, that is a race.
            Err(invalid) if !self.is_worker() && !self.on_ccu::<AICPU, CCU>() => {
                observer.warn(invalid.as_warning());
                return Ok(-1);
            }
            task => task?,
        };
        if self.queues != 0 {
            return Ok(0);
        }
        if task.iterate_waits {
            let added = violation!(BadIterate, "Wait({}) is added to Iterate<true>, which does the waiting", handle);
            if task.waited < self.turns(task) {
                self.tolerate(observer, added)?
            } else {
                observer.warn(added.as_warning())
            }
        }
        let handle = handle as u8;
        let result = match self.on_ccu::<AICPU, CCU>() {
            true => self.wait_ring(memory, observer, handle, task).map(|()| 0),
            false => self.wait_turns(memory, observer, handle, task),
        }?;
        let furthest = self.furthest_wait;
        advise!(observer, handle >= furthest, WaitOrder, "handle {} is waited for after handle {}", handle, furthest);
        self.furthest_wait = furthest.max(handle);
        Ok(result)
    }

    fn window(&self, memory: &mut impl Memory, rank: u32, output: bool) -> Outcome<i64> {
        let ranks = self.context.ranks;
        require!(rank < ranks, BadWindowRank, "the window of rank {} is asked for in a group of {}", rank, ranks);
        Ok(self.context.window(memory, self.platform, rank, output) as i64)
    }

    /// Ends the call with an error that the vendor's client would not notice.
    fn tolerate(&self, observer: &mut impl Observer, violation: Violation) -> Outcome {
        if !self.lenient {
            return Err(violation.into());
        }
        observer.warn(violation);
        Ok(())
    }

    const fn on_ccu<const AICPU: bool, const CCU: bool>(&self) -> bool {
        CCU && (!AICPU || matches!(self.server, ServerType::Ccu))
    }

    const fn supports(&self, wanted: Capabilities) -> bool {
        self.platform.supports(self.server, wanted)
    }

    pub(crate) const fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Open)
    }

    pub(crate) const fn is_revision_b(&self) -> bool {
        matches!((self.server, self.revision), (ServerType::Ccu, CcuRevision::B))
    }

    pub(crate) const fn resets_progress_at_init(&self) -> bool {
        self.worker && self.is_revision_b()
    }

    /// Whether Wait and Query read an AICPU's finished counts.
    pub(crate) const fn counts_turns(&self) -> bool {
        matches!(self.server, ServerType::Aicpu) && self.queues == 0 && !self.compute_only
    }

    /// What the next Wait on `handle` needs from the server, if it reads shared memory at all.
    pub(crate) fn next_wait(&self, handle: i8) -> Option<Signal> {
        let task = self.task(handle).ok()?;
        match self.server {
            ServerType::Ccu => Some(Signal::Finished { slot: task.slot.wrapping_add(task.waited), turn: 1 }),
            ServerType::Aicpu => (self.counts_turns() && task.waited < task.committed)
                .then(|| Signal::Finished { slot: task.slot, turn: task.waited.saturating_add(task.unit()) }),
        }
    }
}
