//! The rules that span the cores of one rank, group and launch. Not part of the stable interface.
//!
//! The caller keeps time. It marks each call with a value of its own, and answers `ordered(earlier, later)`: does
//! every schedule have the first before the second? `later` is always the mark of the moment at which it is asked.

mod endings;
mod finalize;
mod ring;

use heapless::Vec;

use crate::{
    Call, Client, CoreId, CoreKind, Rule, ServerType, Signal, Violation, client::Task, layout::aicpu::MAX_QUEUES,
    rule::violation,
};

/// A broken rule, with the calls that break it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breach<M> {
    /// The rule. It may be a warning.
    pub violation: Violation,
    /// The call that is at fault.
    pub here: M,
    /// The call that it conflicts with.
    pub other: Option<M>,
}

impl<M> Breach<M> {
    const fn new(violation: Violation, here: M, other: Option<M>) -> Option<Self> {
        Some(Self { violation, here, other })
    }
}

/// What one core has done.
#[derive(Clone, Copy, Debug)]
struct Account<M> {
    core: CoreId,
    worker: bool,
    finalized: bool,
    tasks: u8,
    init: M,
    latest: M,
    /// Its last look at a completion signal, as a follower, and the handle.
    look: Option<(M, u8)>,
    /// Whether that look has not seen the signal yet.
    waiting: bool,
    place: ring::Place,
}

/// The core that writes to a single queue or a ring, and its state after its latest call.
#[derive(Clone, Copy, Debug)]
struct Owner<M> {
    core: CoreId,
    first: M,
    latest: M,
    tasks: u8,
    /// The first handle that lacks a Commit.
    uncommitted: Option<(u8, Task, Violation)>,
}

/// The calls that up to `CORES` cores have made on one communicator.
///
/// For a call on an initialised client, use [`begin`](Self::begin) before the first attempt. For every call, use
/// [`record`](Self::record) once it is ready. Getters need neither.
#[derive(Clone, Debug)]
pub struct Ledger<M, const CORES: usize> {
    served: bool,
    accounts: Vec<Account<M>, CORES>,
    /// For each core, its position in `accounts` plus 1.
    index: [u8; 96],
    owner: Option<Owner<M>>,
    /// The owner's Finalize, once it has reset the signals.
    reset: Option<M>,
    /// The last time that another group's server looked at this one's signals.
    dependent: Option<M>,
    ring: ring::History<M>,
    /// With queues: the number of each core's, and of the cores that have them.
    queues: (u8, u16),
    barriers: [u8; MAX_QUEUES],
}

impl<M: Copy, const CORES: usize> Ledger<M, CORES> {
    /// A launch in which nothing has been called. `served` says whether it starts a server for this communicator.
    /// `used_before` says whether an earlier launch on this rank has run a CCU round in it.
    pub const fn new(served: bool, used_before: bool) -> Self {
        Self {
            served,
            accounts: Vec::new(),
            index: [0; 96],
            owner: None,
            reset: None,
            dependent: None,
            ring: ring::History::new(used_before),
            queues: (0, 0),
            barriers: [0; MAX_QUEUES],
        }
    }

    fn position(&self, core: CoreId) -> usize {
        self.index.get(core.number()).map_or(usize::MAX, |position| usize::from(*position).wrapping_sub(1))
    }

    fn account(&self, core: CoreId) -> Option<&Account<M>> {
        self.accounts.get(self.position(core))
    }

    fn account_mut(&mut self, core: CoreId) -> Option<&mut Account<M>> {
        let position = self.position(core);
        self.accounts.get_mut(position)
    }

    /// Judges a call that `client` is about to make.
    pub fn begin(
        &mut self,
        client: &Client,
        call: &Call,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        let account = self.account_mut(client.core)?;
        account.latest = mark;
        let finalizes = matches!(call, Call::Finalize { .. });
        let posts = finalizes
            || call.op().is_some()
            || matches!(call, Call::InterHcclGroupSync { .. } | Call::QueueBarrier { .. });
        if posts && client.is_worker() {
            if usize::from(account.tasks) != client.tasks.len() || (account.finalized && client.is_open()) {
                let twice =
                    violation!(DoubleInit, "{core} drives one communicator through two Hccl objects", client.core);
                return Breach::new(twice, mark, Some(account.init));
            }
            return self.begin_post(client, finalizes, mark);
        }
        let handle = match *call {
            // The client itself reports that.
            _ if !client.is_open() => None,
            Call::Wait { handle } => client.next_wait(handle).map(|_| handle),
            Call::Query { handle } => client.query_slot(handle).map(|_| handle),
            Call::Iterate { sync: true, handle, .. } => client.next_wait(handle).map(|_| handle),
            _ => None,
        }?;
        let looked = if client.worker { None } else { self.begin_look(client, handle as u8, mark) };
        match client.next_wait(handle) {
            Some(Signal::Finished { slot, .. }) if client.server == ServerType::Ccu => {
                self.begin_ring_wait(client, handle as u8, slot, mark, ordered).or(looked)
            }
            _ => looked,
        }
    }

    fn begin_post(&mut self, client: &Client, finalizes: bool, mark: M) -> Option<Breach<M>> {
        let core = client.core;
        if !self.served && !client.compute_only {
            let sentence = "the launch has no server for this communicator: its tiling struct must start with an \
                            Mc2InitTiling that lists an Mc2CcTiling of this group";
            return Breach::new(violation!(BadTiling, sentence), mark, None);
        }
        if client.queues != 0 {
            let kind = if core.kind == CoreKind::Aic { CoreKind::Aiv } else { CoreKind::Aic };
            let twin =
                self.account(CoreId { kind, ..core }).filter(|twin| twin.worker).map(|twin| (twin.core, twin.latest));
            self.account_mut(core)?.worker = true;
            let (twin, its) = twin?;
            return Breach::new(
                violation!(TwoWorkers, "{core} and {core} write to the same queues", twin, core),
                mark,
                Some(its),
            );
        }
        if finalizes && client.server == ServerType::Ccu {
            self.ring.note_draining(client);
        }
        let owner = *self.owner.get_or_insert(Owner { core, first: mark, latest: mark, tasks: 0, uncommitted: None });
        if owner.core == core {
            return None;
        }
        let only_finalized = owner.tasks == 0 && !finalizes;
        let (idle, busy, here, other) =
            if only_finalized { (owner.core, core, owner.first, mark) } else { (core, owner.core, mark, owner.first) };
        if idle.kind != busy.kind && (only_finalized || (finalizes && owner.tasks != 0)) {
            let sentence = "{core} finalizes as a worker, and the tasks are prepared on {core}";
            return Breach::new(violation!(CoreKindMismatch, sentence, idle, busy), here, Some(other));
        }
        Breach::new(
            violation!(TwoWorkers, "{core} and {core} both write to the server", owner.core, core),
            mark,
            Some(owner.first),
        )
    }

    /// Notes a call that `client` has completed, and judges what that settles.
    pub fn record(
        &mut self,
        client: &Client,
        call: &Call,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        if matches!(call, Call::InitV2 { .. } | Call::Init { .. }) {
            return self.record_init(client, mark, ordered);
        }
        let account = self.account_mut(client.core)?;
        account.waiting = false;
        account.tasks = account.tasks.max(client.tasks.len() as u8);
        let finalizes = matches!(call, Call::Finalize { .. }) && !account.finalized;
        account.finalized |= finalizes;
        if let Call::QueueBarrier { queue, .. } = *call {
            let row = usize::from(client.core.index) * usize::from(client.queues) + usize::from(queue);
            self.barriers.get_mut(row).into_iter().for_each(|count| *count = count.saturating_add(1));
        }
        let Some(owner) = self.owner.as_mut().filter(|owner| owner.core == client.core && client.worker) else {
            return self.disagreement(Some(client.core).filter(|_| finalizes)?);
        };
        (owner.latest, owner.tasks) = (mark, client.tasks.len() as u8);
        owner.uncommitted =
            client.uncommitted().map(|(handle, task)| (handle, task, client.too_few_commits(handle, task)));
        let raced =
            if client.server == ServerType::Ccu { self.record_ring(client, call, mark, &ordered) } else { None };
        raced.or_else(|| if finalizes { self.record_reset(client, mark, ordered) } else { None })
    }

    fn record_init(&mut self, client: &Client, mark: M, ordered: impl Fn(M, M) -> bool) -> Option<Breach<M>> {
        let core = client.core;
        if let Some(account) = self.account(core) {
            let twice = violation!(DoubleInit, "{core} initialises a second Hccl object on one communicator", core);
            let violation = match account {
                Account { finalized: true, .. } => {
                    violation!(UseAfterFinalize, "{core} initialises an Hccl object after its Finalize", core)
                }
                // An object that only serves the getters does no harm.
                _ if account.tasks == 0 || !client.resets_progress_at_init() => twice.as_warning(),
                _ => twice,
            };
            return Breach::new(violation, mark, Some(account.init));
        }
        let (worker, place) = (client.worker && client.queues == 0, ring::Place::default());
        let account = Account {
            core,
            worker,
            finalized: false,
            tasks: 0,
            init: mark,
            latest: mark,
            look: None,
            waiting: false,
            place,
        };
        if self.accounts.push(account).is_err() {
            return Breach::new(violation!(BadInit, "more than {} cores use one communicator", CORES), mark, None);
        }
        *self.index.get_mut(core.number())? = self.accounts.len() as u8;
        self.queues = (client.queues, client.comm_blocks);
        if client.resets_progress_at_init() { self.record_ring_init(core, mark, ordered) } else { None }
    }

    /// Whether [`refine`](Self::refine) may find another cause for this error.
    pub(crate) fn may_refine(client: &Client, violation: &Violation) -> bool {
        matches!(violation.rule, Rule::InvalidHandle | Rule::EmptyFinalize) && client.tasks.is_empty()
    }

    /// Gives a client's error its real cause, if that lies on other cores. It sees more the further they have run.
    pub fn refine(&self, client: &Client, violation: Violation, mark: M) -> Breach<M> {
        let unprepared = Self::may_refine(client, &violation);
        let mut preparers = self.accounts.iter().filter(|account| account.tasks != 0);
        let only_others = preparers.clone().all(|account| account.core.kind != client.core.kind);
        match preparers.next().filter(|_| unprepared && only_others) {
            Some(other) => {
                let sentence =
                    "{core} has prepared nothing: the tasks are prepared on {core}, a core of the other kind";
                let mut mismatch = violation!(CoreKindMismatch, sentence, client.core, other.core);
                mismatch.severity = violation.severity;
                Breach { violation: mismatch, here: mark, other: Some(other.latest) }
            }
            None => Breach { violation, here: mark, other: None },
        }
    }
}
