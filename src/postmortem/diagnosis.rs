//! Compares the ranks of one communicator.

use super::{Area, Standing, Task};
use crate::{Op, Rule};

/// Who holds up whom. Ranks are given as positions in the list of areas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The first rank that the others wait for, if one stands out or all have the same fault.
    pub culprit: Option<usize>,
    /// The rule that fits, if any does.
    pub rule: Option<Rule>,
    /// What the dumps show, as a sentence.
    pub reason: &'static str,
}

/// Names the likeliest cause of a hang from the areas of all ranks of a communicator, in order of rank.
pub fn diagnose(areas: &[Area]) -> Diagnosis {
    let blame = |culprit, rule, reason| Diagnosis { culprit, rule, reason };
    let first = |wanted: fn(Standing) -> bool| areas.iter().position(|area| wanted(area.standing));
    let peers_wait = first(|standing| matches!(standing, Standing::InRound { .. })).is_some();

    if let Some(rank) = stray(areas) {
        return blame(
            Some(rank),
            Some(Rule::RankMismatch),
            "The ranks are in rounds that differ in call, count or type.",
        );
    }
    if let Some(rank) = surprised(areas) {
        let reason = "That rank expects another count than one of its peers sends.";
        return blame(Some(rank), Some(Rule::AlltoallvCountMismatch), reason);
    }
    let suspect = areas.iter().enumerate().min_by_key(|(_, area)| (suspicion(area.standing), area.totals));
    let Some((rank, area)) = suspect else { return blame(None, None, "There is no dump.") };
    let used = first(|standing| standing != Standing::Unused).is_some();
    let (rule, reason) = match area.standing {
        Standing::RingFull => (Some(Rule::TooManyTasks), "The worker posted more than 63 tasks."),
        Standing::StopLost(_) => (Some(Rule::TooFewWaits), "The worker finalized without a Wait for every round."),
        Standing::QueueBehind(_) => (Some(Rule::QueueIncomplete), "The server holds every queue for that one."),
        Standing::Unread(_) => (None, "The server is not running: it never started, or it failed. See its log."),
        Standing::GroupSync { .. } => {
            (Some(Rule::BadGroupSync), "That task never finished. Look at the other communicator's dumps first.")
        }
        Standing::Uncommitted { .. } => {
            (Some(Rule::TooFewCommits), "The worker left out a Commit, or it hangs on its way to one.")
        }
        Standing::Unused if !used => (Some(Rule::NoWorker), "No core acted as the worker, or none reached a Prepare."),
        Standing::Unused | Standing::Drained | Standing::Finalized if peers_wait => {
            (Some(Rule::RankMismatch), "That rank has fewer rounds than the others, or hangs on its way to the next.")
        }
        Standing::Unused | Standing::Drained => (
            Some(Rule::MissingFinalize),
            "The worker returned without Finalize, or it hangs before it, as in a barrier or a surplus Wait.",
        ),
        _ if behind(areas).is_some() => {
            let reason =
                "That rank has committed fewer rounds than the others. Its slots are left from an earlier launch.";
            return blame(behind(areas), Some(Rule::TooFewCommits), reason);
        }
        Standing::Finalized => {
            let reason = "Every server has exited, as after a good launch. If cores still spin in Wait, the worker \
                          finalized before they saw their round end.";
            return blame(None, Some(Rule::EarlyFinalize), reason);
        }
        Standing::InRound { .. } => {
            let reason = "Every rank that was dumped is in the round. The transfer was still running, or the cause \
                          lies in a rank without a dump, a link or a server.";
            return blame(None, None, reason);
        }
    };
    blame(Some(rank), rule, reason)
}

/// Lower is likelier to be a cause, and higher a consequence.
fn suspicion(standing: Standing) -> u8 {
    match standing {
        Standing::RingFull | Standing::StopLost(_) | Standing::QueueBehind(_) => 0,
        Standing::Unread(_) | Standing::GroupSync { .. } => 1,
        Standing::Uncommitted { .. } => 2,
        Standing::Unused | Standing::Drained => 3,
        Standing::Finalized => 4,
        Standing::InRound { .. } => 5,
    }
}

/// A slot keeps the marks of earlier launches, so a rank can seem to be in a round that it has not committed, or to
/// have finalized. Its totals give it away.
fn behind(areas: &[Area]) -> Option<usize> {
    let progress = |area: &Area| area.totals.map(|totals| (totals.finalizes, totals.commits));
    let (rank, least) = areas.iter().enumerate().min_by_key(|(_, area)| progress(area))?;
    let reused = areas.iter().any(|area| area.totals.is_some_and(|totals| totals.finalizes > 0));
    let lags = progress(least).is_some() && areas.iter().any(|area| progress(area) > progress(least));
    (reused && lags && areas.iter().all(|area| area.queues.is_empty())).then_some(rank)
}

/// The rank whose round fewest others share, if the rounds differ.
fn stray(areas: &[Area]) -> Option<usize> {
    // These two take counts that differ by rank.
    let shape = |task: &Task| {
        let count = (!matches!(task.op, Op::AlltoAllV | Op::AlltoAllvWrite)).then_some(task.count);
        (task.op, count, task.data_type, task.reduce)
    };
    let shapes = areas.iter().enumerate().filter_map(|(rank, area)| {
        let task = area.current_task().filter(|task| task.op != Op::BatchWrite)?;
        matches!(area.standing, Standing::InRound { .. }).then(|| (rank, shape(task)))
    });
    let sharers = |wanted| shapes.clone().filter(|(_, shape)| *shape == wanted).count();
    let (rank, rarest) = shapes.clone().rev().min_by_key(|&(_, shape)| sharers(shape))?;
    (sharers(rarest) < shapes.clone().count()).then_some(rank)
}

/// The first rank that expects another count than a peer sends, if all ranks are there and in an AlltoAllV.
fn surprised(areas: &[Area]) -> Option<usize> {
    let complete = areas.iter().all(|area| area.exchange.len() == areas.len());
    areas.iter().enumerate().position(|(rank, area)| {
        let sent = |peer: &Area| peer.exchange.get(rank).map(|&[sent, _]| sent);
        complete && areas.iter().zip(&area.exchange).any(|(peer, &[_, expected])| sent(peer) != Some(expected))
    })
}
