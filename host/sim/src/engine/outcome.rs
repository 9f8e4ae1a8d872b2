//! What the explorer learns from one execution.

use rustc_hash::FxHashMap;

use super::actor::{State, Wait};
use super::observe::options;
use super::{Draft, End, Execution, Hold, Who, digest};
use crate::choice::{Choice, Options, Target};
use crate::clock::ActorId;
use crate::explore::Rehearsal;
use crate::jam::{self, Suspects};
use crate::memory::{BLOCK, cut};
use crate::sites::SiteId;
use crate::{Activity, Dump, Error, Step};

/// A choice, seen from the end of its execution.
pub(crate) struct Load {
    pub(crate) actor: ActorId,
    /// The launch of a core, which remembers nothing of the one before. 0 for a host function.
    pub(crate) launch: usize,
    pub(crate) choice: Choice,
    /// All that it could have returned, including the stores that the engine happened to run after it.
    pub(crate) options: Options,
    /// Whether it ended a loop that reads several places, one of which was stored to after the loop's last look.
    pub(crate) overtaken: bool,
}

pub(crate) struct Outcome {
    pub(crate) drafts: Vec<Draft>,
    /// What the execution could not cover.
    pub(crate) gaps: Vec<String>,
    pub(crate) out_of_time: bool,
    /// Whether every host function returned.
    pub(crate) complete: bool,
    /// How launches on two streams may keep each other from starting.
    pub(crate) jams: Suspects,
    /// In order of time.
    pub(crate) loads: Vec<Load>,
    /// Whether a load was repeated so often that `loads` lacks the repeats.
    pub(crate) drifted: bool,
    /// The loops that were cut short although their state never repeated and a store could have reached them sooner.
    pub(crate) drifts: Vec<SiteId>,
    /// The sites that were seen to poll, and whether alone in their loop.
    pub(crate) polls: Vec<(SiteId, bool)>,
    /// The sites of loops with more views than were tried.
    pub(crate) crowded: Vec<SiteId>,
    pub(crate) traces: FxHashMap<ActorId, u64>,
    /// A digest of all that passed between the ranks, if that was only the collectives of one group.
    pub(crate) traffic: Option<u64>,
    /// The core to keep back in another execution, to show the hang that this one only makes possible.
    pub(crate) witness: Option<Hold>,
    pub(crate) rehearsal: Option<Rehearsal>,
    pub(crate) printed: String,
    pub(crate) activity: Activity,
    pub(crate) steps: Vec<Step>,
    pub(super) marked: Vec<Vec<Option<usize>>>,
    pub(crate) dumps: Vec<Dump>,
}

impl Execution<'_> {
    pub(super) fn conclude(mut self) -> Result<Outcome, Error> {
        let complete = self.actors.iter().all(|(_, actor)| actor.state == State::Idle);
        let hangs = !complete && self.end.is_none() && !self.is_held_back();
        std::mem::take(&mut self.unexplained).into_iter().for_each(|error| self.explain(error));
        if hangs {
            self.diagnose_hang();
        }
        let halted = self.actors.iter().any(|(_, actor)| actor.state == State::Halted);
        let stuck = (hangs || halted) && !self.findings.drafts.iter().any(Draft::is_error);
        let gaps = self
            .findings
            .allowed
            .filter(|_| stuck)
            .map(|rule| format!("the kernel cannot go on after breaking the allowed rule {rule}"));
        self.record_hang();
        let dumps = if self.recorder.is_some() { self.dumps() } else { Vec::new() };
        let (steps, marked) = self.recorded_steps();
        let jams =
            if complete && self.script.late.is_empty() { jam::suspects(&self.courses) } else { Suspects::default() };
        self.entangled |= jams.has_contention;
        let shown = |hold: &Hold| matches!(self.actors[hold.actor].wait(), Some(Wait::Word(..) | Wait::Spin(_)));
        let mut outcome = Outcome {
            jams,
            witness: self.findings.witness.filter(|hold| !shown(hold)),
            drafts: std::mem::take(&mut self.findings.drafts),
            gaps: gaps.into_iter().collect(),
            out_of_time: matches!(self.end, Some(End::OutOfTime)),
            complete,
            loads: Vec::new(),
            drifted: false,
            drifts: Vec::new(),
            polls: Vec::new(),
            crowded: Vec::new(),
            traces: FxHashMap::default(),
            traffic: None,
            rehearsal: self.script.rehearsal.take(),
            printed: std::mem::take(&mut self.printed),
            activity: Activity { flags: self.flags_seen.len() as u64, ..self.activity },
            dumps,
            steps,
            marked,
        };
        if self.knowledge.has_choices() && !outcome.out_of_time {
            self.review_choices(&mut outcome);
        }
        // Cores may borrow from their host's stack, so they go first.
        self.actors.iter_mut().rev().filter_map(|actor| actor.fiber.take()).for_each(|fiber| fiber.retire(self.stacks));
        let failed = outcome.drafts.iter().any(Draft::is_error);
        match self.end {
            // After an error, or with knowledge that was wrong, the kernel may have run into anything.
            Some(End::Refused(error)) if !failed && !self.knowledge.has_grown() && outcome.rehearsal.is_none() => {
                Err(error)
            }
            _ => Ok(outcome),
        }
    }

    /// Whether some core is blocked only because this execution skips what it could see.
    fn is_held_back(&self) -> bool {
        let newer = |choice: &Choice| {
            options(&self.memory, &self.turns, choice.key.target, &choice.clock).len() > choice.view + 1
        };
        let mut pollers = self.actors.iter().filter(|(_, actor)| matches!(actor.wait(), Some(Wait::Poll(_))));
        pollers.any(|(_, actor)| actor.watch.as_ref().is_some_and(|watch| watch.is_held_back(newer)))
    }

    fn review_choices(&mut self, outcome: &mut Outcome) {
        outcome.traces = self.actors.iter().map(|(id, actor)| (id, actor.progress.trace)).collect();
        let outward = self.actors.iter().filter(|(id, _)| !matches!(Who::of(*id), Who::Core(_)));
        outcome.traffic =
            (!self.entangled).then(|| digest(outward.map(|(_, actor)| actor.progress.trace).collect::<Vec<_>>()));
        let watches: Vec<_> =
            self.actors.iter_mut().filter_map(|actor| Some((actor.clock.now.actor, actor.watch.take()?))).collect();
        for (actor, mut watch) in watches {
            if let Some(site) = watch.finish() {
                self.learn(site, crate::choice::Lesson::Stateful);
            }
            let finally = |choice: &Choice| options(&self.memory, &self.turns, choice.key.target, &choice.clock);
            outcome.polls.extend(watch.polls.iter().map(|(&site, &alone)| (site, alone)));
            outcome.drifted |= !watch.drifted.is_empty();
            outcome.crowded.extend(watch.crowded);
            outcome.drifts.extend(
                watch
                    .drifted
                    .iter()
                    .filter(|choice| finally(choice).len() > 1 || choice.view > 0)
                    .map(|choice| choice.key.site),
            );
            // The loads that share the trace of a loop's head may all belong to its last lap.
            let mut overtaken_trace = None;
            for choice in watch.committed {
                if let Some(wait) = &choice.wait {
                    let stored = |&target: &Target| self.stored_since(target, wait.looked, &choice);
                    overtaken_trace = (wait.targets.len() > 1 && wait.targets.iter().any(stored))
                        .then_some(choice.trace)
                        .or(overtaken_trace);
                }
                let times = &self.ranks[usize::from(actor.rank)].launch_times;
                outcome.loads.push(Load {
                    actor,
                    launch: times.partition_point(|&start| Who::of(actor) != Who::Host && start < choice.time),
                    options: finally(&choice),
                    overtaken: overtaken_trace == Some(choice.trace),
                    choice,
                });
            }
        }
        outcome.loads.sort_by_key(|load| load.choice.time);
    }

    /// Whether `target` has a store from this sequence number on that does not follow the choice.
    fn stored_since(&self, target: Target, sequence: u64, choice: &Choice) -> bool {
        let turns = self.turns.get(&target).into_iter().flatten().map(|(signal, sequence)| (signal, *sequence));
        let versions = target
            .ranges()
            .flat_map(|range| cut(range, BLOCK))
            .flat_map(|block| self.memory.history.newest_first(block));
        let mut stores = turns.chain(versions.map(|version| (&version.clock, version.sequence)));
        stores.any(|(store, at)| at >= sequence && !store.knows(choice.clock.now))
    }
}
