//! What the search learns from one execution.

use hccl_sched_core::Rule;

use super::actor::{State, Wait};
use super::{End, Execution, Hold, Review};
use crate::activity::Activity;
use crate::device::Suspects;
use crate::diagnose::{Draft, Dump, Step};
use crate::digest::digest;
use crate::error::Error;
use crate::sites::SiteId;

pub(crate) struct Outcome {
    pub(crate) drafts: Vec<Draft>,
    /// The allowed rule after whose breach it could not go on.
    pub(crate) stuck_after: Option<Rule>,
    /// Where the result of a skipped product may first have mattered.
    pub(crate) unknown: Option<SiteId>,
    /// A round that could have ended before a core that was held back went on.
    pub(crate) early_round: Option<SiteId>,
    pub(crate) out_of_time: bool,
    /// Whether every host function returned.
    pub(crate) complete: bool,
    /// How launches on two streams may keep each other from starting.
    pub(crate) jams: Suspects,
    pub(crate) review: Review,
    /// A digest of all that passed between the ranks, if that was only the collectives of one group.
    pub(crate) traffic: Option<u64>,
    /// The core to keep back in another execution, to show the hang that this one only makes possible.
    pub(crate) witness: Option<Hold>,
    pub(crate) printed: String,
    pub(crate) activity: Activity,
    pub(crate) steps: Vec<Step>,
    pub(super) marked: Vec<Vec<Option<usize>>>,
    pub(crate) dumps: Vec<Dump>,
}

impl Execution<'_> {
    pub(super) fn conclude(mut self) -> Result<Outcome, Error> {
        let complete = self.actors.iter().all(|(_, actor)| actor.state == State::Idle);
        // Without a search, a loop that looks twice at the same value is only taken to wait.
        let hangs = !complete && self.end.is_none() && !self.is_held_back() && !self.script.is_hasty;
        let early_round = (!complete && self.end.is_none() && !hangs).then(|| self.early_round()).flatten();
        std::mem::take(&mut self.unexplained).into_iter().for_each(|error| self.explain(error));
        if hangs {
            self.diagnose_hang();
        }
        let halted = self.actors.iter().any(|(_, actor)| actor.state == State::Halted);
        let stuck = (hangs || halted) && !self.findings.drafts.iter().any(Draft::is_error);
        self.record_hang();
        let dumps = if self.recorder.is_some() { self.dumps() } else { Vec::new() };
        let (steps, marked) = self.recorded_steps();
        let jams = if complete && self.script.late.is_empty() { self.streams.suspects() } else { Suspects::default() };
        self.entangled |= jams.has_contention;
        // An error counts only if the looks before it can happen together, however late it is.
        let is_moot = matches!(self.end, Some(End::OutOfTime)) && !self.findings.drafts.iter().any(Draft::is_error);
        let review = if is_moot { Review::default() } else { self.review() };
        let shown = |hold: &Hold| matches!(self.actors[hold.actor].wait(), Some(Wait::Word(..) | Wait::Spin(_)));
        let outcome = Outcome {
            jams,
            early_round,
            witness: self.witness.filter(|hold| !shown(hold)),
            drafts: std::mem::take(&mut self.findings.drafts),
            stuck_after: self.findings.allowed.filter(|_| stuck),
            unknown: self.products.unknown,
            out_of_time: matches!(self.end, Some(End::OutOfTime)),
            complete,
            traffic: (!self.entangled).then(|| {
                digest(Vec::from_iter(self.actors.iter().map(|(_, it)| it.progress.trace).filter(|&it| it != 0)))
            }),
            review,
            printed: std::mem::take(&mut self.console.kept),
            activity: Activity { flags: self.polls.seen.len() as u64, ..self.activity },
            dumps,
            steps,
            marked,
        };
        // Cores may borrow from their host's stack, so they go first.
        self.actors.iter_mut().rev().filter_map(|actor| actor.fiber.take()).for_each(|fiber| fiber.retire(self.stacks));
        let failed = outcome.drafts.iter().any(Draft::is_error);
        match self.end {
            // After an error, or with knowledge that was wrong, the kernel may have run into anything.
            Some(End::Refused(error)) if !failed && !self.knowledge.has_grown() => Err(error),
            _ => Ok(outcome),
        }
    }

    /// Whether some core is blocked only because this execution skips what it could see.
    fn is_held_back(&self) -> bool {
        let mut pollers = self.actors.iter().filter(|(_, actor)| matches!(actor.wait(), Some(Wait::Poll(_))));
        pollers.any(|(_, actor)| actor.waiter.as_ref().is_some_and(|waiter| waiter.is_held_back()))
    }
}
