//! Finds the cause among the cores and servers that can no longer move.

use super::{
    Finding, RankState,
    rank::{State, finding, locate},
};
use crate::rule::violation;

/// Causes come before the waits that only follow from them.
pub(super) fn explain(ranks: &[RankState]) -> Finding {
    let barrier = |rank: &RankState| rank.absent_from_barrier(|state| state == State::Returned);
    (ranks.iter().find_map(RankState::failed))
        .or_else(|| ranks.iter().find_map(barrier))
        .or_else(|| ranks.iter().find_map(RankState::starved))
        .or_else(|| unmatched_round(ranks))
        .or_else(|| ranks.iter().find_map(|rank| rank.absent_from_barrier(|_| true)))
        .unwrap_or_else(|| {
            let stuck = ranks.iter().find_map(|rank| {
                let (index, role) = rank.roles.iter().enumerate().find(|(_, role)| role.state != State::Returned)?;
                Some((rank.rank, role.mark(index)))
            });
            let (rank, mark) = stuck.unzip();
            finding(rank.unwrap_or(0), violation!(Deadlock, "the call waits for what nobody supplies"), mark, None)
        })
}

fn unmatched_round(ranks: &[RankState]) -> Option<Finding> {
    let (ahead, round) = ranks.iter().find_map(|rank| Some((rank.rank, rank.round.as_ref()?)))?;
    let absent = ranks.iter().find(|rank| rank.round.is_none())?.rank;
    let sentence = "rank {} runs round {} of handle {} ({op}), and rank {} never does";
    Some(finding(
        absent,
        violation!(RankMismatch, sentence, ahead, round.turn, round.handle.0, round.op, absent),
        None,
        None,
    ))
}

impl RankState {
    fn absent_from_barrier(&self, blamed: impl Fn(State) -> bool) -> Option<Finding> {
        self.roles.iter().enumerate().find_map(|(index, role)| {
            let State::AtBarrier(members) = role.state else { return None };
            let mut cores = self.roles.iter().filter(|other| members.contains(other.client.core));
            let absent = cores.find(|other| other.state != role.state && blamed(other.state))?.client.core;
            let never = violation!(
                BarrierDivergence,
                "{core} waits in SyncAll for {core}, which never comes",
                role.client.core,
                absent
            );
            Some(finding(self.rank, never, Some(role.mark(index)), None))
        })
    }

    pub(super) fn failed(&self) -> Option<Finding> {
        self.roles.iter().enumerate().find_map(|(index, role)| {
            let State::Failed(violation) = role.state else { return None };
            Some(locate(self.rank, self.ledger.refine(&role.client, violation, role.mark(index))))
        })
    }

    fn starved(&self) -> Option<Finding> {
        let mut breaches = self.roles.iter().enumerate().filter_map(|(index, role)| {
            let State::InCall(awaiting) = &role.state else { return None };
            self.ledger.diagnose(&role.client, awaiting, role.mark(index))
        });
        breaches.next().map(|breach| locate(self.rank, breach))
    }
}
