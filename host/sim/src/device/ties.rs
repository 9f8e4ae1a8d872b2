//! Finds AIVs that can hold Matmul servers for ever. Start with [`Ties::end`].
//!
//! `Iterate<true>` ties a server to one AIV, and it then does nothing for the block's other. No core waits for that in
//! the model, so the hang is read from the clocks. A tie needs each answer that its end follows and its start does not.
//! Ties hang if each needs an answer that the next holds up, in a ring, and all can start before any of those answers.

use std::collections::BTreeMap;

use hccl_sched_core::CoreId;

use crate::order::{ActorId, Clock, Moment, Who};
use crate::sites::SiteId;

/// Where an AIV has taken an answer.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub(crate) taken: Moment,
    pub(crate) site: SiteId,
}

struct Tie {
    start: Clock,
    /// The latest answer that it needs of each AIV.
    needs: Vec<Answer>,
}

/// Of the launches with two AIVs a block, on all ranks.
#[derive(Default)]
pub(crate) struct Ties {
    answers: BTreeMap<ActorId, Vec<Answer>>,
    open: BTreeMap<ActorId, (Clock, SiteId)>,
    /// Those that have ended and needed anything, by the AIV that they held up.
    ended: BTreeMap<ActorId, Vec<Tie>>,
}

/// An AIV that waits for an answer, while the server that it holds keeps that answer from coming.
pub(crate) struct TiedServer {
    pub(crate) id: ActorId,
    pub(crate) sibling: ActorId,
    pub(crate) start: SiteId,
    pub(crate) end: SiteId,
    pub(crate) awaited: Answer,
}

fn sibling(id: ActorId) -> ActorId {
    match Who::of(id) {
        Who::Core(core) => Who::Core(CoreId::aiv(core.index ^ 1)).on(id.stream()),
        _ => id,
    }
}

impl Ties {
    pub(crate) fn answer(&mut self, answer: Answer) {
        self.answers.entry(answer.taken.actor).or_default().push(answer);
    }

    pub(crate) fn begin(&mut self, clock: Clock, site: SiteId) {
        self.open.insert(clock.now.actor, (clock, site));
    }

    /// Judges the rings that this tie is the last to close.
    pub(crate) fn end(&mut self, clock: &Clock, end: SiteId) -> Option<TiedServer> {
        let (id, sibling) = (clock.now.actor, sibling(clock.now.actor));
        let (start, site) = self.open.remove(&id)?;
        let latest = |all: &Vec<Answer>| all[..all.partition_point(|it| clock.knows(it.taken))].last().copied();
        let others = self.answers.iter().filter(|(client, _)| **client != id);
        let needs: Vec<_> = others.filter_map(|(_, all)| latest(all)).filter(|it| !start.knows(it.taken)).collect();
        let closes = |&need: &Answer| self.leads_to(sibling, &mut vec![(&start, need)], &mut Vec::new());
        let awaited = needs.iter().copied().find(closes);
        if !needs.is_empty() {
            self.ended.entry(sibling).or_default().push(Tie { start, needs });
        }
        Some(TiedServer { id, sibling, start: site, end, awaited: awaited? })
    }

    /// Whether `path`, of ties' starts and what each needs, can go on until it needs an answer to `goal`.
    fn leads_to<'a>(&'a self, goal: ActorId, path: &mut Vec<(&'a Clock, Answer)>, seen: &mut Vec<Moment>) -> bool {
        let Some(&(start, last)) = path.last() else { return false };
        let is_served = |(other, need): &(&Clock, Answer)| other.knows(last.taken) || start.knows(need.taken);
        if path.iter().any(is_served) || seen.contains(&last.taken) {
            return false;
        }
        seen.push(last.taken);
        let ties = self.ended.get(&last.taken.actor).into_iter().flatten();
        let mut steps = ties.flat_map(|tie| tie.needs.iter().map(|&need| (&tie.start, need)));
        last.taken.actor == goal
            || steps.any(|step| {
                path.push(step);
                let closes = self.leads_to(goal, path, seen);
                path.pop();
                closes
            })
    }
}
