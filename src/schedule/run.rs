//! Steps the cores and servers of all ranks in turn, and lets the servers meet.

use super::{
    Failure, Finding, RankState, Schedule, hang,
    rank::{State, Warnings, finding, locate},
    space::{Space, Workspaces},
};
use crate::{Rule, Step, context, driver, tiling::TilingSet};

/// A [`Schedule`] that is being run.
pub struct Run<'a> {
    schedule: &'a Schedule<'a>,
    ranks: &'a mut [RankState],
}

impl<'a> Run<'a> {
    /// Starts the launch on as many ranks as `ranks` has room for.
    pub fn new(schedule: &'a Schedule<'a>, ranks: &'a mut [RankState]) -> Result<Self, Failure> {
        let Schedule { platform, kernel_type, blocks, .. } = *schedule;
        let count = ranks.len();
        let possible = platform.min_ranks() as usize..=platform.max_ranks() as usize;
        if !possible.contains(&count) || kernel_type.check_blocks(platform, blocks).is_err() {
            return Err(Failure::BadSize);
        }
        let tilings =
            TilingSet::parse(schedule.tiling, platform).map_err(|violation| finding(0, violation, None, None))?;
        let fits = context::bytes(platform, count as u32, &[context::PEER_LINKS_AT]) <= context::BYTES;
        if !fits
            || count > Schedule::MAX_RANKS
            || tilings.groups() > 1
            || schedule.lines.line(Schedule::MAX_LINES).is_some()
        {
            return Err(Failure::TooLarge);
        }
        for (rank, state) in ranks.iter_mut().enumerate() {
            state.start(schedule, &tilings, rank as u32, count)?;
        }
        Ok(Self { schedule, ranks })
    }

    /// Gives every core and server one step. Returns `false` once the launch has ended well.
    pub fn step(&mut self, warn: &mut dyn FnMut(Finding)) -> Result<bool, Failure> {
        let moved = self.sweep(warn);
        // What follows a lost write says nothing about the schedule.
        if self.ranks.iter().any(|rank| rank.store.overflowed) {
            return Err(Failure::TooLarge);
        }
        let error = match moved {
            Ok(true) => return Ok(true),
            Ok(false) if self.ranks.iter().all(RankState::has_ended) => return Ok(false),
            Ok(false) => hang::explain(self.ranks),
            Err(error) => match error.violation.rule {
                Rule::CoreKindMismatch => error,
                _ => self.ranks.iter().find_map(RankState::failed).unwrap_or(error),
            },
        };
        let cause = self.ranks.get(error.rank as usize).and_then(|rank| rank.ledger.unsettled());
        Err(cause.map_or(error, |cause| locate(error.rank, cause)).into())
    }

    fn sweep(&mut self, warn: &mut dyn FnMut(Finding)) -> Result<bool, Finding> {
        let mut moved = false;
        for rank in self.ranks.iter_mut() {
            for role in 0..rank.roles.len() {
                moved |= rank.step_role(self.schedule, role, warn)?;
            }
            moved |= rank.step_server(self.schedule, warn)?;
        }
        Ok(self.meet()? || moved)
    }

    /// Ends the round that every server is in.
    fn meet(&mut self) -> Result<bool, Finding> {
        let rounds = || self.ranks.iter().filter_map(|rank| Some((rank.rank, rank.round.as_ref()?)));
        if rounds().count() < self.ranks.len() {
            return Ok(false);
        }
        for (rank, round) in rounds() {
            for (_, other) in driver::references(round, rounds()) {
                round
                    .agrees_with(&mut Workspaces(self.ranks), other)
                    .map_err(|violation| finding(rank, violation, None, None))?;
            }
        }
        for RankState { rank, store, server, round, .. } in self.ranks.iter_mut() {
            *round = None;
            let mut space = Space { schedule: self.schedule, store, rank: *rank };
            server.iter_mut().for_each(|server| server.complete(&mut space, &mut (), 0));
        }
        Ok(true)
    }
}

impl RankState {
    fn has_ended(&self) -> bool {
        self.round.is_none() && self.roles.iter().all(|role| role.state == State::Returned)
    }

    fn step_server(&mut self, schedule: &Schedule<'_>, warn: &mut dyn FnMut(Finding)) -> Result<bool, Finding> {
        let rank = self.rank;
        let Some(server) = self.server.as_mut().filter(|_| self.round.is_none()) else { return Ok(false) };
        let (space, warnings) =
            (&mut Space { schedule, store: &mut self.store, rank }, &mut Warnings { rank, mark: None, warn });
        let failed = |violation| finding(rank, violation, None, None);
        let (exited, mut moved, mut held) = (server.has_exited(), false, 0);
        for queue in 0..server.queues() {
            match server.step(space, warnings, queue).map_err(failed)? {
                Step::Pending(_) | Step::Exited => continue,
                Step::QueueBarrier => {
                    held += 1;
                    continue;
                }
                Step::Round(round) => {
                    if round.write_arrays().is_some_and(|arrays| schedule.has_array(arrays)) {
                        round.check_writes(space, warnings).map_err(failed)?;
                    }
                    self.round = Some(round);
                }
                // With one communicator, the server itself has refused any InterHcclGroupSync.
                Step::Copies(_) | Step::GroupSync { .. } => server.complete(space, warnings, queue),
            }
            moved = true;
        }
        if held == server.queues() {
            (0..held).for_each(|queue| server.complete(space, warnings, queue));
        }
        Ok(moved || held == server.queues() || exited != server.has_exited())
    }
}
