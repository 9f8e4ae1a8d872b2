//! Runs as many executions as the program's waits need, and gives the verdict.
//!
//! **What a pass guarantees.** No schedule of the cores, pipes and servers breaks a rule or hangs.
//!
//! **Why.** One execution is judged by the orderings that every schedule has, so it stands for all schedules in which
//! each look sees the same stores. [`crate::wait`] finds everything else that the looks of one core could see. Most of
//! that leads to the same effects after more orderings, and needs no execution. Each other way out of a wait is a
//! branch, and `trail` tries them all.
//!
//! **What is missed.** Laps of a counting loop past those tried, which the report names as an assumption; other orders
//! of float atomics; and state that a closure keeps outside its stack. Anything else that is not covered is a `gap`.

mod gaps;
mod replay;
mod report;
mod trail;

use std::io::Write;
use std::rc::Rc;
use std::time::Instant;

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashSet;

pub use self::gaps::Gap;
pub use self::replay::Replay;
use self::replay::Schedule;
pub use self::report::{Report, Verdict};
use self::trail::Trail;
use crate::activity::Activity;
use crate::device::Suspects;
use crate::diagnose::{Draft, publish};
use crate::engine::{Branch, Harness, Outcome, Review, Script, execute};
use crate::error::Error;
use crate::memory::{Arena, DeviceMemory};
use crate::runtime::guest::Program;
use crate::runtime::{Printing, Stacks, TrapGuard};
use crate::settings::Settings;
use crate::sites::{SiteId, Sites};
use crate::wait::{Care, Knowledge};

/// How many more executions may look for a fault when a pass is out of reach, or for the cause of a wrong value.
const SEARCH_FOR_CAUSE: u64 = 500;
/// How often an execution is run again because its stores came too late for a search.
const MAX_RERUNS: u32 = 4;
/// A loop that can go on for ever is left after each of this many laps.
const TRIED_LAPS: u32 = 3;

struct Failure {
    script: Script,
    outcome: Outcome,
}

/// Why a search stops before it has covered everything.
enum Interrupt {
    /// It must start again, with more knowledge or without the shortcut for independent ranks.
    Restart,
    Failed(Box<Failure>),
    /// The gaps say why.
    GivenUp,
    Error(Error),
}

/// An execution that has not failed.
struct Visit {
    branches: Vec<Branch>,
    /// Whether it came to its end, and what passed between the ranks.
    traffic: Option<Option<u64>>,
}

/// What the search has gathered since it last started.
#[derive(Default)]
struct Attempt {
    warnings: Vec<Draft>,
    gaps: Vec<(Gap, Option<SiteId>)>,
    assumed: Vec<SiteId>,
    /// The wait whose ways are being tried.
    branching_at: Option<SiteId>,
    /// A wrong value in an execution that left some cores behind. The race that causes it shows only when they run too.
    symptom: Option<Box<Failure>>,
    /// The number of executions when a pass went out of reach.
    hopeless_since: Option<u64>,
    has_hurried: bool,
    /// The first execution, which the timeline shows.
    first: Option<Script>,
}

struct Search<'a> {
    harness: Harness<'a>,
    executions: u64,
    attempt: Attempt,
    has_printed: bool,
    is_replay: bool,
    activity: Activity,
    /// Whether one rank's choices have been seen to reach another.
    entangled: bool,
}

pub(crate) fn run(settings: &Settings, replay: Option<&Replay>, program: &dyn Program) -> Result<Report, Error> {
    let _guard = TrapGuard::new(program)?;
    let arena = Arena::new(DeviceMemory::arena_bytes(&settings.machine))
        .map_err(Error::system("address space for device memory"))?;
    let (stacks, sites, knowledge) = (Stacks::default(), Sites::default(), Knowledge::default());
    let harness = Harness { settings, program, arena, stacks, sites, knowledge, deadline: None };
    let (attempt, activity) = Default::default();
    let mut search = Search {
        harness,
        executions: 0,
        attempt,
        has_printed: false,
        is_replay: replay.is_some(),
        activity,
        entangled: false,
    };
    let searched = match replay.and_then(|replay| replay.schedule.as_ref()) {
        Some(schedule) => search.replay(schedule),
        None => Err(Interrupt::Restart),
    };
    search.harness.deadline = Instant::now().checked_add(settings.time_budget);
    let failure = search.finish(searched)?;
    search.report(failure)
}

impl Search<'_> {
    fn finish(&mut self, mut searched: Result<(), Interrupt>) -> Result<Option<Failure>, Error> {
        loop {
            match searched {
                Err(Interrupt::Restart) => self.attempt = Attempt::default(),
                Err(Interrupt::Failed(failure)) => return self.witness(*failure).map(Some),
                Err(Interrupt::Error(error)) => return Err(error),
                Ok(()) | Err(Interrupt::GivenUp) => return Ok(self.attempt.symptom.take().map(|failure| *failure)),
            }
            searched = self.cover();
        }
    }

    fn cover(&mut self) -> Result<(), Interrupt> {
        let first = self.visit(FxHashSet::default())?;
        let Some(traffic) = first.traffic.flatten().filter(|_| !self.entangled) else {
            return self.branch(&first, None);
        };
        // If no rank's choices change what it sends, no rank can tell which the others have made.
        (0..self.harness.settings.machine.ranks as u16).try_for_each(|rank| self.branch(&first, Some((rank, traffic))))
    }

    /// Covers the choices of all ranks, or those of one as long as the traffic stays the same.
    fn branch(&mut self, first: &Visit, alone: Option<(u16, u64)>) -> Result<(), Interrupt> {
        let ours = |branch: &Branch| alone.is_none_or(|(rank, _)| branch.rank == rank);
        let mut trail = Trail::default();
        trail.add(first.branches.iter().copied().filter(ours));
        while let Some((site, skips)) = trail.next() {
            self.attempt.branching_at = Some(site);
            let visit = self.visit(skips)?;
            if alone.zip(visit.traffic).is_some_and(|((_, expected), traffic)| traffic != Some(expected)) {
                self.entangled = true;
                return Err(Interrupt::Restart);
            }
            trail.add(visit.branches.into_iter().filter(ours));
        }
        Ok(())
    }

    /// Runs one execution, and again until each of its searches has known all the stores that it can meet.
    fn visit(&mut self, skips: FxHashSet<u64>) -> Result<Visit, Interrupt> {
        let printing = if self.has_printed { Printing::Drop } else { Printing::Keep };
        let (mut script, mut reruns) = (Script { skips, printing, ..Script::default() }, 0);
        let mut outcome = loop {
            let mut outcome = self.execute(script.clone())?;
            if !std::mem::replace(&mut self.has_printed, true) {
                // A closed standard error is no reason to stop a check.
                drop(std::io::stderr().write_all(outcome.printed.as_bytes()));
            }
            script.printing = Printing::Drop;
            if self.has_failed(&outcome)? {
                return self.fail(Failure { script, outcome });
            }
            self.check_time(&outcome)?;
            let Some(forecast) = outcome.review.forecast.take() else { break outcome };
            if reruns == MAX_RERUNS {
                self.gap(Gap::Unsettled, outcome.review.branches.last().map(|branch| branch.site));
                break outcome;
            }
            script.taken = outcome.review.branches.iter().map(|branch| branch.edge).collect();
            (script.forecast, reruns) = (Some(Rc::new(forecast)), reruns + 1);
        };
        self.heed(&outcome.review)?;
        if outcome.review.contradictions.is_empty() {
            self.keep_warnings(std::mem::take(&mut outcome.drafts));
        }
        self.try_jams(&script, std::mem::take(&mut outcome.jams))?;
        outcome.unknown.into_iter().for_each(|site| self.gap(Gap::Unknown, Some(site)));
        outcome.early_round.into_iter().for_each(|site| self.gap(Gap::EarlyRound, Some(site)));
        outcome.stuck_after.into_iter().for_each(|rule| self.gap(Gap::Allowed(rule), None));
        if self.attempt.first.is_none() {
            (self.attempt.first, self.activity) = (Some(script), outcome.activity);
        }
        Ok(Visit { branches: self.branches(&outcome.review), traffic: outcome.complete.then_some(outcome.traffic) })
    }

    /// Whether an execution breaks a rule, and can happen.
    fn has_failed(&mut self, outcome: &Outcome) -> Result<bool, Interrupt> {
        let has_error = outcome.drafts.iter().any(Draft::is_error);
        if has_error && !outcome.review.contradictions.is_empty() {
            self.try_haste()?;
        }
        // The same failure may be real with a later view, for which this one would stand.
        for &site in outcome.review.contradictions.iter().filter(|_| has_error) {
            self.harness.knowledge.learn(site, |traits| traits.care = Care::Sets);
        }
        self.restart_if_wiser()?;
        Ok(has_error && outcome.review.contradictions.is_empty())
    }

    /// Takes more care where a variant has diverged, and notes what was not covered.
    fn heed(&mut self, review: &Review) -> Result<(), Interrupt> {
        for site in FxHashSet::from_iter(review.divergent.iter().copied()) {
            let knowledge = &mut self.harness.knowledge;
            if !knowledge.learn(site, |traits| traits.care = traits.care.max(Care::States))
                && !knowledge.learn(site, |traits| traits.is_eager = true)
            {
                self.gap(Gap::Divergent, Some(site));
            }
        }
        self.restart_if_wiser()?;
        review.crowded.iter().for_each(|&site| self.gap(Gap::Crowded, Some(site)));
        review.endless.iter().for_each(|&site| self.gap(Gap::Endless, Some(site)));
        review.is_erratic.then(|| self.gap(Gap::Erratic, None));
        for site in &review.assumed {
            self.attempt.assumed.extend((!self.attempt.assumed.contains(site)).then_some(site));
        }
        Ok(())
    }

    fn branches(&self, review: &Review) -> Vec<Branch> {
        let is_endless = |site| self.attempt.gaps.contains(&(Gap::Endless, Some(site)));
        let is_open = |branch: &Branch| branch.is_open && (branch.laps <= TRIED_LAPS || !is_endless(branch.site));
        review.branches.iter().map(|branch| Branch { is_open: is_open(branch), ..*branch }).collect()
    }

    /// Ends the search, unless the failure is only a symptom.
    fn fail(&mut self, failure: Failure) -> Result<Visit, Interrupt> {
        let is_symptom = |draft: &Draft| matches!(draft.rule, Rule::ExpectationFailed | Rule::UninitialisedRead);
        let Outcome { complete, drafts, review, .. } = &failure.outcome;
        if *complete || !drafts.iter().filter(|draft| draft.is_error()).all(is_symptom) {
            return Err(Interrupt::Failed(Box::new(failure)));
        }
        let branches = self.branches(review);
        self.attempt.symptom.get_or_insert(Box::new(failure));
        self.attempt.hopeless_since.get_or_insert(self.executions);
        Ok(Visit { branches, traffic: None })
    }

    /// Has the search begin if the schedule does not fit the program.
    fn replay(&mut self, schedule: &Schedule) -> Result<(), Interrupt> {
        self.harness.knowledge = schedule.knowledge(&mut self.harness.sites);
        let script = schedule.script();
        let mut outcome = execute(&mut self.harness, Script { printing: Printing::AtOnce, ..script.clone() })
            .map_err(Interrupt::Error)?;
        (self.executions, self.has_printed) = (1, true);
        if self.harness.knowledge.take_growth()
            || outcome.review.is_erratic
            || !outcome.review.contradictions.is_empty()
        {
            self.harness.knowledge = Knowledge::default();
            return Err(Interrupt::Restart);
        }
        if outcome.drafts.iter().any(Draft::is_error) {
            outcome.witness = None;
            return Err(Interrupt::Failed(Box::new(Failure { script, outcome })));
        }
        self.attempt.first = Some(script);
        self.keep_warnings(outcome.drafts);
        Ok(())
    }

    /// Runs the orders in which launches on two streams may keep each other from starting.
    fn try_jams(&mut self, script: &Script, jams: Suspects) -> Result<(), Interrupt> {
        for late in jams.late {
            let script = Script { late, ..script.clone() };
            let outcome = self.execute(script.clone())?;
            if self.has_failed(&outcome)? {
                return Err(Interrupt::Failed(Box::new(Failure { script, outcome })));
            }
            self.check_time(&outcome)?;
        }
        jams.site.into_iter().for_each(|site| self.gap(Gap::Jam, Some(site)));
        Ok(())
    }

    /// Not all cores can take stale flags together, but the first to look can. This finds that at once.
    fn try_haste(&mut self) -> Result<(), Interrupt> {
        if std::mem::replace(&mut self.attempt.has_hurried, true) {
            return Ok(());
        }
        let script = Script { is_hasty: true, printing: Printing::Drop, ..Script::default() };
        let outcome = self.execute(script.clone())?;
        // A loop that is not searched may spend its budget of steps although it can end.
        let mut errors = outcome.drafts.iter().filter(|draft| draft.is_error()).peekable();
        let is_real = errors.peek().is_some() && errors.all(|draft| draft.rule != Rule::Deadlock);
        if is_real { Err(Interrupt::Failed(Box::new(Failure { script, outcome }))) } else { Ok(()) }
    }

    /// Turns a failure that another timing would show into one that happens.
    fn witness(&mut self, failure: Failure) -> Result<Failure, Error> {
        let Some(hold) = failure.outcome.witness else { return Ok(failure) };
        let script = Script { hold: Some(hold), ..failure.script.clone() };
        self.executions += 1;
        let outcome = execute(&mut self.harness, script.clone())?;
        let same = |draft: &Draft| draft.is_error() && failure.outcome.drafts.iter().any(|it| it.rule == draft.rule);
        Ok(if outcome.witness.is_none() && outcome.drafts.iter().any(same) {
            Failure { script, outcome }
        } else {
            failure
        })
    }

    /// Gives only an execution that has taught nothing new.
    fn execute(&mut self, script: Script) -> Result<Outcome, Interrupt> {
        let settings = self.harness.settings;
        if self.attempt.hopeless_since.is_some_and(|since| self.executions >= since + SEARCH_FOR_CAUSE) {
            return Err(Interrupt::GivenUp);
        }
        if self.executions >= settings.max_executions {
            return Err(self.give_up(Gap::Executions));
        }
        let outcome = execute(&mut self.harness, script).map_err(Interrupt::Error)?;
        self.executions += 1;
        settings.progress.iter().for_each(|progress| progress(self.executions));
        if self.harness.knowledge.has_grown() {
            self.check_time(&outcome)?;
        }
        self.restart_if_wiser().map(|()| outcome)
    }

    fn check_time(&mut self, outcome: &Outcome) -> Result<(), Interrupt> {
        let gap = if self.attempt.first.is_some() { Gap::Time } else { Gap::OneExecution };
        if outcome.out_of_time { Err(self.give_up(gap)) } else { Ok(()) }
    }

    fn give_up(&mut self, budget: Gap) -> Interrupt {
        self.attempt.gaps.insert(0, (budget, None));
        self.attempt.gaps.extend(self.attempt.branching_at.map(|site| (Gap::Untried, Some(site))));
        Interrupt::GivenUp
    }

    fn restart_if_wiser(&mut self) -> Result<(), Interrupt> {
        if self.harness.knowledge.take_growth() { Err(Interrupt::Restart) } else { Ok(()) }
    }

    fn keep_warnings(&mut self, drafts: Vec<Draft>) {
        for draft in drafts.into_iter().filter(|draft| draft.severity == Severity::Warning) {
            if !self.attempt.warnings.iter().any(|known| (known.rule, known.site) == (draft.rule, draft.site)) {
                self.attempt.warnings.push(draft);
            }
        }
    }

    fn gap(&mut self, gap: Gap, site: Option<SiteId>) {
        if !self.attempt.gaps.contains(&(gap, site)) {
            self.attempt.gaps.push((gap, site));
            self.attempt.hopeless_since.get_or_insert(self.executions);
        }
    }

    fn report(mut self, failure: Option<Failure>) -> Result<Report, Error> {
        let settings = self.harness.settings;
        if self.is_replay {
            self.gap(Gap::Replayed, None);
        }
        let Attempt { warnings: mut drafts, mut gaps, mut assumed, first: mut shown, .. } = self.attempt;
        let (mut verdict, mut replay) = (if gaps.is_empty() { Verdict::Pass } else { Verdict::Inconclusive }, None);
        if let Some(Failure { script, outcome }) = failure {
            let schedule =
                Schedule::new(outcome.review.looks, script.clone(), &self.harness.knowledge, &self.harness.sites);
            replay = Some(Replay { machine: settings.machine, schedule: Some(schedule) });
            (verdict, drafts, shown, gaps, assumed) =
                (Verdict::Fail, outcome.drafts, Some(script), Vec::new(), Vec::new());
        }
        let (mut steps, mut dumps) = (Vec::new(), Vec::new());
        if settings.record {
            self.harness.deadline = Instant::now().checked_add(settings.time_budget);
            Outcome { steps, dumps, .. } =
                crate::engine::record(&mut self.harness, shown.unwrap_or_default(), &mut drafts)?;
        }
        let Harness { sites, program, .. } = &self.harness;
        let located = |site: Option<SiteId>, text: String| {
            let location = site.and_then(|site| program.locate(sites.site(site)).into_iter().next());
            location.map_or_else(|| text.clone(), |at| format!("{at}: {text}"))
        };
        let distinct = |mut texts: Vec<String>| {
            let mut known = FxHashSet::default();
            texts.retain(|text| known.insert(text.clone()));
            texts
        };
        Ok(Report {
            verdict,
            executions: self.executions,
            activity: self.activity,
            findings: publish(drafts, sites, *program),
            gaps: distinct(gaps.iter().map(|&(gap, site)| located(site, gap.text(settings))).collect()),
            gap_kinds: gaps.into_iter().map(|(gap, _)| gap).collect(),
            assumptions: distinct(assumed.into_iter().map(|site| located(Some(site), gaps::assumption())).collect()),
            replay,
            steps,
            dumps,
        })
    }
}
