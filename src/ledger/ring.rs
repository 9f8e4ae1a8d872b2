//! What keeps a CCU follower's Wait honest.
//!
//! A follower passes when its slot's flag is set, or when the worker has completed more Waits than it has. The
//! first is sound if the flag is not left from 64 rounds ago. The second is sound if both wait for the same rounds
//! in the same order, and the count is this launch's.

use heapless::Vec;

use super::{Breach, Ledger};
use crate::{Call, Client, CoreId, Violation, layout::SLOTS, rule::violation};

/// With a barrier in every 64 rounds, the worker is less than this far past the Wait that a follower depends on.
const REMEMBERED: usize = 2 * SLOTS;
const MAX_RUNS: usize = 64;

/// A core's position in the common order of Waits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    run: u8,
    offset: u16,
    strayed: bool,
}

/// Waits for consecutive rounds, first made by `core`.
#[derive(Clone, Copy, Debug)]
struct Run {
    first: u16,
    len: u16,
    core: CoreId,
}

/// The first point at which two cores waited for different rounds. `ahead` took the later one.
#[derive(Clone, Copy, Debug)]
struct Fork<M> {
    ahead: CoreId,
    behind: CoreId,
    skipped: u16,
    mark: M,
}

#[derive(Clone, Debug)]
pub(super) struct History<M> {
    runs: Vec<Run, MAX_RUNS>,
    fork: Option<Fork<M>>,
    /// The worker's latest Waits, by round.
    waits: [Option<(u16, M)>; REMEMBERED],
    /// The round of the Wait that the worker is in.
    pending: u16,
    crowded: Option<(u16, u16)>,
    /// Revision B: the count of Waits still holds an earlier launch's.
    stale: bool,
    /// Revision B: another worker's InitV2, which may come after the count has started to grow.
    late_init: Option<(CoreId, M)>,
    counting: bool,
}

impl<M: Copy> History<M> {
    pub(super) const fn new(stale: bool) -> Self {
        let runs = Vec::new();
        let waits = [None; REMEMBERED];
        Self { runs, fork: None, waits, pending: 0, crowded: None, stale, late_init: None, counting: false }
    }

    /// Finalize sends the deferred rounds, each into a ring that is full again.
    pub(super) fn note_draining(&mut self, worker: &Client) {
        if worker.find(|task| task.cursor < task.committed).is_some() {
            self.crowded = self.crowded.map(|(first, _)| (first, u16::MAX));
        }
    }

    /// Enters a Wait in the common order, or returns the run and round that stand there instead.
    fn follow(&mut self, place: &mut Place, core: CoreId, round: u16) -> Result<(), Option<(CoreId, u16)>> {
        let at_end =
            |runs: &[Run], place: &Place| runs.get(usize::from(place.run)).is_some_and(|run| place.offset == run.len);
        if at_end(&self.runs, place) && usize::from(place.run) + 1 < self.runs.len() {
            (place.run, place.offset) = (place.run + 1, 0);
        }
        match self.runs.get_mut(usize::from(place.run)) {
            Some(run) if run.first.wrapping_add(place.offset) == round => {
                place.offset = place.offset.saturating_add(1);
                run.len = run.len.max(place.offset);
            }
            Some(run) if place.offset < run.len => return Err(Some((run.core, run.first.wrapping_add(place.offset)))),
            _ => {
                (place.run, place.offset) = (self.runs.len() as u8, 1);
                self.runs.push(Run { first: round, len: 1, core }).map_err(|_| None)?;
            }
        }
        Ok(())
    }

    /// Whether the common order has a Wait for `round`.
    fn has_waited(&self, round: u16) -> bool {
        self.runs.iter().any(|run| round.wrapping_sub(run.first) < run.len)
    }
}

impl<M: Copy, const CORES: usize> Ledger<M, CORES> {
    pub(super) fn begin_ring_wait(
        &mut self,
        client: &Client,
        handle: u8,
        round: u16,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        let task = client.task(handle as i8).ok()?;
        if task.waited >= task.repeat.into() || task.committed == 0 {
            // The client refuses this Wait.
            return None;
        }
        if let Some(breach) = self.compare_order(client.core, round, mark) {
            return Some(breach);
        }
        if client.worker {
            self.ring.pending = round;
            return None;
        }
        if client.is_revision_b() {
            let reset = self.accounts.iter().any(|account| account.worker && ordered(account.init, mark));
            if self.ring.stale && client.ring.tail == 0 && !reset {
                let sentence = "{core} can read the last launch's count of Waits before the worker's InitV2 resets it, \
                                and return early";
                let init = self.accounts.iter().find(|account| account.worker).map(|account| account.init);
                return Breach::new(violation!(DataRace, sentence, client.core), mark, init);
            }
            if let Some((core, init)) = self.ring.late_init {
                return Breach::new(erased(core, client.core), init, Some(mark));
            }
        }
        self.check_lap(client, handle, round, mark, ordered)
    }

    /// A flag from 64 rounds ago must have been cleared. Seeing the round before finish proves that, unless the
    /// ring was full when that round was sent.
    fn check_lap(
        &self,
        client: &Client,
        handle: u8,
        round: u16,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        let old = round.checked_sub(SLOTS as u16)?;
        let crowded = self.ring.crowded.is_some_and(|(first, last)| (first..=last).contains(&round));
        if !crowded && round == client.ring.tail {
            return None;
        }
        let cleared =
            self.ring.waits.get(usize::from(old) % REMEMBERED).copied().flatten().filter(|wait| wait.0 >= old);
        if cleared.is_some_and(|(_, wait)| ordered(wait, mark)) {
            return None;
        }
        let sentence = "{core} can get 64 Waits ahead of the worker, and take an old signal for one of handle {}";
        Breach::new(violation!(RingOverrun, sentence, client.core, handle), mark, cleared.map(|(_, wait)| wait))
    }

    /// Whether a fork is a missing Wait or a misplaced one shows only later, so it is kept until then.
    fn compare_order(&mut self, core: CoreId, round: u16, mark: M) -> Option<Breach<M>> {
        if let Some(fork) = self.ring.fork.filter(|fork| fork.ahead == core && fork.skipped == round) {
            self.ring.fork = None;
            return Breach::new(reordered(&fork), fork.mark, Some(mark));
        }
        let mut place = self.account(core).filter(|account| !account.place.strayed)?.place;
        let followed = self.ring.follow(&mut place, core, round);
        place.strayed = followed.is_err();
        self.account_mut(core)?.place = place;
        match followed.err()? {
            None if self.accounts.iter().all(|account| account.look.is_none()) => None,
            None => {
                let sentence = "the Waits jump between handles over 64 times, too often to show that all cores agree";
                Breach::new(violation!(WaitOrder, sentence), mark, None)
            }
            Some((other, expected)) if expected < round => {
                self.ring.fork.get_or_insert(Fork { ahead: core, behind: other, skipped: expected, mark });
                None
            }
            Some((other, _)) => {
                let mark =
                    self.account(other).map_or(mark, |account| account.look.map_or(account.latest, |look| look.0));
                let fork = Fork { ahead: other, behind: core, skipped: round, mark };
                if self.ring.has_waited(round) {
                    return Breach::new(reordered(&fork), mark, self.account(core).map(|account| account.latest));
                }
                self.ring.fork.get_or_insert(fork);
                None
            }
        }
    }

    /// A fork that `core`, which has finalized, can no longer make up for.
    pub(super) fn disagreement(&mut self, core: CoreId) -> Option<Breach<M>> {
        let breach = self.unsettled().filter(|_| self.ring.fork.is_some_and(|fork| fork.ahead == core));
        breach.inspect(|_| self.ring.fork = None)
    }

    /// An error that is certain and has not been reported, because its rule was still open. Ask before reporting
    /// any other error of this rank, which may be its consequence.
    pub fn unsettled(&self) -> Option<Breach<M>> {
        let fork = self.ring.fork?;
        let sentence = "{core} skips the Wait for the launch's round {}, which {core} makes, so their counts disagree";
        let skipped = violation!(TooFewWaits, sentence, fork.ahead, fork.skipped.saturating_add(1), fork.behind);
        Breach::new(skipped, fork.mark, self.account(fork.behind).map(|account| account.latest))
    }

    /// The owner has completed a call.
    pub(super) fn record_ring(
        &mut self,
        worker: &Client,
        call: &Call,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        self.ring.crowded = worker.ring.crowded;
        if matches!(call, Call::Wait { .. }) {
            let round = self.ring.pending;
            *self.ring.waits.get_mut(usize::from(round) % REMEMBERED)? = Some((round, mark));
        }
        if self.ring.counting || worker.ring.tail == 0 || !worker.resets_progress_at_init() {
            return None;
        }
        self.ring.counting = true;
        let late =
            self.accounts.iter().find(|other| other.worker && other.core != worker.core && !ordered(other.init, mark));
        let (core, init) = late.map(|late| (late.core, late.init))?;
        self.ring.late_init = Some((core, init));
        let (follower, look) = self.accounts.iter().find_map(|account| Some((account.core, account.look?.0)))?;
        Breach::new(erased(core, follower), init, Some(look))
    }

    /// A worker of revision B has reset the count of Waits.
    pub(super) fn record_ring_init(
        &mut self,
        core: CoreId,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        self.ring.late_init = Some((core, mark)).filter(|_| self.ring.counting);
        self.ring.late_init?;
        let (follower, look) = self.accounts.iter().find_map(|account| {
            let (look, _) = account.look?;
            (account.waiting || !ordered(look, mark)).then_some((account.core, look))
        })?;
        Breach::new(erased(core, follower), mark, Some(look))
    }
}

fn reordered<M>(fork: &Fork<M>) -> Violation {
    violation!(WaitOrder, "{core} and {core} wait for the same rounds in different orders", fork.ahead, fork.behind)
}

fn erased(second_worker: CoreId, follower: CoreId) -> Violation {
    let sentence = "{core} is a worker too, and its InitV2 can erase the count of Waits that {core} depends on";
    violation!(TwoWorkers, sentence, second_worker, follower)
}
