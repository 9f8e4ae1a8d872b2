//! The cores of one rank, and the order that its barriers give them.
//!
//! Followers write nothing, so those with the same lines behave alike and one stands for all. For the same reason
//! only barriers order a follower before anything, and the clocks count nothing else.

use heapless::Vec;

use super::{
    Action, Failure, Finding, Schedule,
    space::{Space, Store},
};
use crate::{
    Awaiting, Call, Client, CoreId, CoreSet, Observer, Poll, Round, Server, ServerSpec, Span, Violation,
    context::for_server,
    driver::{self, Caller, Entry},
    ledger::{Breach, Ledger},
    rule::violation,
    sync::{Grid, barrier_members},
    tiling::TilingSet,
};

const ROLES: usize = Schedule::MAX_ROLES;

/// The memory in which one rank of a [`Schedule`] is judged. It can be used again.
#[derive(Debug)]
pub struct RankState {
    pub(super) rank: u32,
    pub(super) store: Store,
    pub(super) roles: Vec<Role, ROLES>,
    pub(super) ledger: Ledger<Mark, ROLES>,
    pub(super) server: Option<Server>,
    /// The round in which the server waits for the other ranks.
    pub(super) round: Option<Round>,
}

/// A core, and the followers that it stands for.
#[derive(Debug)]
pub(super) struct Role {
    pub(super) client: Client,
    pub(super) line: u16,
    pub(super) state: State,
    /// For each role, how many of its barriers this one knows to have been passed.
    clock: [u16; ROLES],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    InCall(Awaiting),
    AtBarrier(CoreSet),
    /// Its call has failed, and the other cores run on to show why.
    Failed(Violation),
    Returned,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    role: u8,
    core: CoreId,
    line: u16,
    barriers: u16,
}

impl Role {
    pub(super) fn mark(&self, role: usize) -> Mark {
        let barriers = self.clock.get(role).copied().unwrap_or_default();
        Mark { role: role as u8, core: self.client.core, line: self.line, barriers }
    }
}

/// Hands warnings on, as findings at one place.
pub(super) struct Warnings<'a> {
    pub(super) rank: u32,
    pub(super) mark: Option<Mark>,
    pub(super) warn: &'a mut dyn FnMut(Finding),
}

impl Observer for Warnings<'_> {
    fn warn(&mut self, violation: Violation) {
        (self.warn)(finding(self.rank, violation, self.mark, None));
    }
}

impl Warnings<'_> {
    fn settle(&mut self, breach: Option<Breach<Mark>>) -> Result<(), Finding> {
        let Some(found) = breach.map(|breach| locate(self.rank, breach)) else { return Ok(()) };
        if found.violation.is_error() {
            return Err(found);
        }
        (self.warn)(found);
        Ok(())
    }
}

/// A role in one of its calls.
struct RoleCall<'a, 'w> {
    role: &'a mut Role,
    mark: Mark,
    space: Space<'a>,
    ledger: &'a mut Ledger<Mark, ROLES>,
    warnings: &'a mut Warnings<'w>,
}

enum Stop {
    Broken(Finding),
    /// The cause may lie in what other cores have yet to do.
    Unexplained(Violation),
}

impl Caller for RoleCall<'_, '_> {
    type Stop = Stop;

    fn book(&mut self, entry: Entry, call: &Call) -> Result<(), Stop> {
        let Role { client, clock, .. } = &*self.role;
        let ordered = |earlier: Mark, later: Mark| {
            earlier.role == later.role
                || clock.get(usize::from(earlier.role)).is_some_and(|known| *known > earlier.barriers)
        };
        self.warnings.settle(entry.book(self.ledger, client, call, self.mark, ordered)).map_err(Stop::Broken)
    }

    fn attempt(&mut self, call: &Call) -> Result<Poll<i64>, Stop> {
        let role = &mut *self.role;
        match role.client.call(&mut self.space, self.warnings, call) {
            Err(violation) if Ledger::<Mark, ROLES>::may_refine(&role.client, &violation) => {
                Err(Stop::Unexplained(violation))
            }
            Err(violation) => Err(Stop::Broken(finding(self.space.rank, violation, Some(self.mark), None))),
            Ok(pending @ Poll::Pending(_)) => Ok(pending),
            Ok(ready) => {
                (role.state, role.line) = (State::Running, role.line.saturating_add(1));
                Ok(ready)
            }
        }
    }
}

pub(super) fn finding(rank: u32, violation: Violation, here: Option<Mark>, other: Option<Mark>) -> Finding {
    let (core, line) = here.map(|mark| (mark.core, mark.line)).unzip();
    Finding { violation, rank, core, line, other_line: other.map(|mark| mark.line) }
}

pub(super) fn locate(rank: u32, breach: Breach<Mark>) -> Finding {
    finding(rank, breach.violation, Some(breach.here), breach.other)
}

impl Default for RankState {
    fn default() -> Self {
        Self::new()
    }
}

impl RankState {
    /// Room for one rank.
    pub const fn new() -> Self {
        Self {
            rank: 0,
            store: Store::new(),
            roles: Vec::new(),
            ledger: Ledger::new(false, false),
            server: None,
            round: None,
        }
    }

    pub(super) fn start(
        &mut self,
        schedule: &Schedule<'_>,
        tilings: &TilingSet,
        rank: u32,
        ranks: usize,
    ) -> Result<(), Failure> {
        let Schedule { platform, server, revision, config, .. } = *schedule;
        self.store.clear();
        self.roles.clear();
        // A launch stub runs many times, so the count of Waits is taken to be left from an earlier launch.
        (self.rank, self.ledger, self.server, self.round) =
            (rank, Ledger::new(tilings.groups() != 0, true), None, None);
        let mut space = Space { schedule, store: &mut self.store, rank };
        space.write_context(ranks);
        if tilings.groups() != 0 {
            let context = for_server(platform, server, Schedule::CONTEXT);
            let spec = ServerSpec { platform, server, context, tilings, tiling_address: Schedule::TILING, group: 0 };
            self.server =
                Some(Server::new(&mut space, spec).map_err(|violation| finding(rank, violation, None, None))?);
        }
        let lines = || (0..Schedule::MAX_LINES).map_while(|index| schedule.lines.line(index));
        let writes = |core| {
            let calls = lines().any(|line| line.is_for(rank, core) && matches!(line.action, Action::Call(_)));
            calls && (config.selects(core) || tilings.queues != 0)
        };
        for core in grid(schedule).cores().iter() {
            let alike = |other: CoreId| {
                other.kind == core.kind
                    && lines().all(|line| line.is_for(rank, core) == line.is_for(rank, other))
                    && !writes(other)
            };
            if writes(core) || !self.roles.iter().any(|role| alike(role.client.core)) {
                let client = Client::new(platform, server, revision, core, config);
                let role = Role { client, line: 0, state: State::Running, clock: [0; ROLES] };
                self.roles.push(role).map_err(|_| Failure::TooLarge)?;
            }
        }
        Ok(())
    }

    /// Lets a role make its next step, and says whether it could.
    pub(super) fn step_role(
        &mut self,
        schedule: &Schedule<'_>,
        index: usize,
        warn: &mut dyn FnMut(Finding),
    ) -> Result<bool, Finding> {
        let rank = self.rank;
        let Some(role) =
            self.roles.get_mut(index).filter(|role| matches!(role.state, State::Running | State::InCall(_)))
        else {
            return Ok(false);
        };
        let core = role.client.core;
        let lines = (role.line..u16::MAX).map_while(|line| Some((line, schedule.lines.line(line.into())?)));
        let Some((line, action)) =
            lines.filter(|(_, line)| line.is_for(rank, core)).map(|(at, line)| (at, line.action)).next()
        else {
            role.state = State::Returned;
            let closed = self.roles.iter().all(|role| role.state == State::Returned).then(|| self.ledger.close());
            return Warnings { rank, mark: None, warn }.settle(closed.flatten()).map(|()| true);
        };
        role.line = line;
        let mark = role.mark(index);
        match action {
            Action::Call(call) => self.call(schedule, index, call, &mut Warnings { rank, mark: Some(mark), warn }),
            Action::SyncAll { aiv_only } => {
                let members = barrier_members(grid(schedule), core, aiv_only);
                let members = members.map_err(|violation| finding(rank, violation, Some(mark), None))?;
                role.state = State::AtBarrier(members);
                self.open_barrier(members);
                Ok(true)
            }
        }
    }

    fn call(
        &mut self,
        schedule: &Schedule<'_>,
        index: usize,
        mut call: Call,
        warnings: &mut Warnings<'_>,
    ) -> Result<bool, Finding> {
        let Some(role) = self.roles.get_mut(index) else { return Ok(false) };
        let (mark, rank) = (role.mark(index), self.rank);
        if let Call::InitV2 { context, .. } | Call::Init { context, .. } = &mut call {
            if *context != Schedule::CONTEXT {
                return Err(finding(rank, violation!(BadInit, "the context is not the schedule's"), Some(mark), None));
            }
            *context = for_server(schedule.platform, schedule.server, Schedule::CONTEXT);
        }
        if let Call::AlltoAllV { send_counts, send_displs, recv_counts, recv_displs, .. } = call {
            let bytes = 8 * u64::from(role.client.context.ranks);
            let known = |address| schedule.has_array(Span { address, bytes });
            if role.client.is_worker() && ![send_counts, send_displs, recv_counts, recv_displs].into_iter().all(known) {
                let unknown = violation!(OutOfBounds, "an array of AlltoAllV is not among the schedule's arrays");
                return Err(finding(rank, unknown, Some(mark), None));
            }
        }
        let (before, space) = (role.state, Space { schedule, store: &mut self.store, rank });
        let caller = &mut RoleCall { role, mark, space, ledger: &mut self.ledger, warnings };
        match driver::call(caller, &call, before != State::Running) {
            Err(Stop::Broken(finding)) => return Err(finding),
            Err(Stop::Unexplained(violation)) => role.state = State::Failed(violation),
            Ok(Poll::Pending(awaiting)) => role.state = State::InCall(awaiting),
            Ok(Poll::Ready(_)) => return Ok(true),
        }
        Ok(role.state != before)
    }

    /// Lets the members pass if all have arrived.
    fn open_barrier(&mut self, members: CoreSet) {
        let mut joined = [0; ROLES];
        for (index, role) in self.roles.iter().enumerate().filter(|(_, role)| members.contains(role.client.core)) {
            if role.state != State::AtBarrier(members) {
                return;
            }
            for (other, (known, own)) in joined.iter_mut().zip(role.clock).enumerate() {
                *known = own.saturating_add(u16::from(other == index)).max(*known);
            }
        }
        for role in self.roles.iter_mut().filter(|role| members.contains(role.client.core)) {
            (role.state, role.line, role.clock) = (State::Running, role.line.saturating_add(1), joined);
        }
    }
}

const fn grid(schedule: &Schedule<'_>) -> Grid {
    Grid { platform: schedule.platform, kernel_type: schedule.kernel_type, blocks: schedule.blocks }
}
