//! Runs as many executions as the program's choices need, and gives the verdict.
//!
//! A program without flags or Query takes one. Otherwise `search` branches on the views that `alternatives` finds
//! open, and a `rehearsal` of `variations` tests the shortcuts for polling loops. What they learn goes into `knowledge`.

mod alternatives;
mod knowledge;
mod rehearsal;
mod search;
mod variations;

use std::io::Write;
use std::time::Instant;

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashSet;

use crate::choice::{Lesson, Target};
use crate::engine::{Bench, Draft, Hold, Load, Outcome, Printing, Script, execute, publish};
use crate::fiber::{Stacks, TrapGuard};
use crate::guest::Program;
use crate::jam::LaunchId;
use crate::memory::{Arena, DeviceMemory};
use crate::replay::Choices;
use crate::sites::{SiteId, Sites};
use crate::{Activity, Checker, Error, Replay, Report, Verdict};
use alternatives::{Alternatives, alternatives, contradictions, repeated_at_once};
pub(crate) use knowledge::{Granule, Knowledge, Traits};
pub(crate) use rehearsal::Rehearsal;
use search::{Branch, Search};
use variations::{Cue, rehearsals, sampled, with_probe, without_idle_laps};

/// How many more executions may look for the cause of a wrong value.
const SEARCH_FOR_CAUSE: u64 = 500;

/// What steers an execution besides knowledge.
#[derive(Clone, Default)]
struct Schedule {
    skips: FxHashSet<u64>,
    hold: Option<Hold>,
    late: Vec<LaunchId>,
}

impl Schedule {
    fn script(&self) -> Script {
        Script { skips: self.skips.clone(), hold: self.hold, late: self.late.clone(), ..Script::default() }
    }
}

/// Why a search stops before it has covered everything.
enum Interrupt {
    /// It must start again, with more knowledge or without the shortcut for independent ranks.
    Restart,
    Failed(Schedule, Box<Outcome>),
    OutOfBudget(String),
    Error(Error),
}

/// A passing execution.
struct Visit {
    branches: Vec<Branch>,
    /// Whether it came to its end, and what passed between the ranks.
    traffic: Option<Option<u64>>,
}

struct Explorer<'a> {
    bench: Bench<'a>,
    executions: u64,
    warnings: Vec<Draft>,
    gaps: Vec<String>,
    rehearsed: FxHashSet<u64>,
    probed: FxHashSet<(SiteId, u8)>,
    /// A loop whose variations were not rehearsed in every combination with those of others.
    sampled: Option<SiteId>,
    has_printed: bool,
    activity: Activity,
    /// Whether one rank's choices have been seen to reach another.
    entangled: bool,
    /// A wrong value in an execution that left some cores behind, and when it was seen. The race that causes it shows
    /// only when they run too.
    symptom: Option<(Schedule, Outcome, u64)>,
}

pub(crate) fn run(checker: &Checker, program: &dyn Program) -> Result<Report, Error> {
    let _guard = TrapGuard::new(program)?;
    let arena = Arena::new(DeviceMemory::arena_bytes(&checker.machine()))
        .map_err(Error::system("address space for device memory"))?;
    let deadline = Instant::now().checked_add(checker.time_budget);
    let bench = Bench {
        checker,
        program,
        arena,
        stacks: Stacks::default(),
        sites: Sites::default(),
        knowledge: Knowledge::default(),
        deadline,
    };
    let mut explorer = Explorer {
        bench,
        executions: 0,
        warnings: Vec::new(),
        gaps: Vec::new(),
        rehearsed: FxHashSet::default(),
        probed: FxHashSet::default(),
        sampled: None,
        has_printed: false,
        activity: Activity::default(),
        entangled: false,
        symptom: None,
    };
    let mut shown = Schedule::default();
    if let Some(Replay { choices, .. }) = &checker.replay {
        explorer.bench.knowledge = Knowledge::restore(&choices.sites, &choices.granules, &mut explorer.bench.sites);
        // Someone may be stepping through it in a debugger.
        explorer.bench.deadline = None;
        shown =
            Schedule { skips: choices.skips.iter().copied().collect(), hold: choices.hold, late: choices.late.clone() };
    }
    loop {
        explorer.warnings.clear();
        explorer.gaps.clear();
        explorer.rehearsed.clear();
        explorer.sampled = None;
        let searched = if checker.replay.is_some() { explorer.replay(&shown) } else { explorer.cover() };
        let searched = match (searched, explorer.symptom.take()) {
            (Ok(()) | Err(Interrupt::OutOfBudget(_)), Some((schedule, outcome, _))) => {
                Err(Interrupt::Failed(schedule, Box::new(outcome)))
            }
            (searched, _) => searched,
        };
        let failure = match searched {
            Ok(()) => None,
            Err(Interrupt::Restart) => continue,
            Err(Interrupt::Failed(schedule, outcome)) => Some(explorer.witness(schedule, *outcome)?),
            Err(Interrupt::OutOfBudget(gap)) => {
                explorer.gaps.insert(0, gap);
                None
            }
            Err(Interrupt::Error(error)) => return Err(error),
        };
        return explorer.report(failure, shown);
    }
}

impl Explorer<'_> {
    fn cover(&mut self) -> Result<(), Interrupt> {
        let first = self.visit(FxHashSet::default())?;
        let Some(traffic) = first.traffic.flatten().filter(|_| !self.entangled) else {
            return self.search(&first, None);
        };
        // If no rank's choices change what it sends, no rank can tell which the others have made.
        (0..self.bench.checker.machine().ranks as u16).try_for_each(|rank| self.search(&first, Some((rank, traffic))))
    }

    /// Covers the choices of all ranks, or those of one as long as the traffic stays the same.
    fn search(&mut self, first: &Visit, alone: Option<(u16, u64)>) -> Result<(), Interrupt> {
        let ours = |branch: &Branch| alone.is_none_or(|(rank, _)| branch.rank == rank);
        let mut search = Search::default();
        search.add(first.branches.iter().copied().filter(ours));
        while let Some(skips) = search.next() {
            let visit = self.visit(skips)?;
            if alone.zip(visit.traffic).is_some_and(|((_, expected), traffic)| traffic != Some(expected)) {
                self.entangled = true;
                return Err(Interrupt::Restart);
            }
            search.add(visit.branches.into_iter().filter(ours));
        }
        Ok(())
    }

    fn visit(&mut self, skips: FxHashSet<u64>) -> Result<Visit, Interrupt> {
        let schedule = Schedule { skips, ..Schedule::default() };
        let printing = if self.has_printed { Printing::Drop } else { Printing::Keep };
        let mut outcome = self.execute(Script { printing, ..schedule.script() })?;
        outcome.polls.iter().for_each(|&(site, alone)| self.bench.knowledge.saw_polling(site, alone));
        self.restart_if_wiser()?;
        self.probe(&outcome)?;
        outcome.loads.iter().for_each(|load| self.bench.knowledge.acquit(load.choice.key.site));
        self.restart_if_wiser()?;
        if !std::mem::replace(&mut self.has_printed, true) {
            // A closed standard error is no reason to stop a check.
            drop(std::io::stderr().write_all(outcome.printed.as_bytes()));
        }

        let failed = outcome.drafts.iter().any(Draft::is_error);
        let circle = if outcome.drafts.is_empty() { Vec::new() } else { contradictions(&outcome.loads) };
        let possible = circle.is_empty();
        // The same failure may be real with a later view, which a shortcut would leave out.
        for load in circle.into_iter().filter(|_| failed) {
            self.bench.knowledge.learn(load.choice.key.site, Lesson::ValueMatters);
        }
        self.restart_if_wiser()?;
        if failed && possible {
            self.doubt_idle_laps(&outcome)?;
            return self.fail(schedule, outcome);
        }
        if possible {
            self.keep_warnings(std::mem::take(&mut outcome.drafts));
        }
        self.check_time(&outcome)?;
        if outcome.complete && schedule.skips.is_empty() {
            self.activity = outcome.activity;
        }
        for late in std::mem::take(&mut outcome.jams.late) {
            let schedule = Schedule { late, ..schedule.clone() };
            let tried = self.execute(schedule.script())?;
            if tried.drafts.iter().any(Draft::is_error) {
                return Err(Interrupt::Failed(schedule, Box::new(tried)));
            }
        }
        if let Some(site) = outcome.jams.site {
            self.gap_at(site, "launches on two streams may wait for each other's cores, if blocks start out of order");
        }
        let branches = self.branch(&outcome, !failed)?;
        Ok(Visit { branches, traffic: outcome.complete.then_some(outcome.traffic) })
    }

    /// A loop whose condition holds at its first look is never seen to poll. So each such load that can meet a store
    /// is shown a zero, and a very negative number. If it then looks again and goes on as before, it polls.
    fn probe(&mut self, outcome: &Outcome) -> Result<(), Interrupt> {
        let meets_store =
            |load: &&Load| load.options.len() > 1 && matches!(load.choice.key.target, Target::Memory { .. });
        for load in outcome.loads.iter().rev().filter(meets_store).filter(|_| !outcome.drifted) {
            let site = load.choice.key.site;
            for byte in [0, 0x80] {
                if self.bench.knowledge.traits(site).polls || !self.probed.insert((site, byte)) {
                    continue;
                }
                let rehearsal = Some(with_probe(&outcome.loads, load, byte));
                let rehearsed = self.execute(Script { rehearsal, ..Script::default() })?;
                self.check_time(&rehearsed)?;
                if rehearsed
                    .rehearsal
                    .as_ref()
                    .is_some_and(|script| script.was_followed(load.actor, outcome, &rehearsed))
                {
                    self.bench.knowledge.saw_polling(site, true);
                }
            }
        }
        self.restart_if_wiser()
    }

    /// Ends the search, unless the failure is only a symptom.
    fn fail(&mut self, schedule: Schedule, outcome: Outcome) -> Result<Visit, Interrupt> {
        let is_symptom = |draft: &Draft| matches!(draft.rule, Rule::ExpectationFailed | Rule::UninitialisedRead);
        if outcome.complete || !outcome.drafts.iter().filter(|draft| draft.is_error()).all(is_symptom) {
            return Err(Interrupt::Failed(schedule, Box::new(outcome)));
        }
        let branches = self.branch(&outcome, false)?;
        self.symptom.get_or_insert((schedule, outcome, self.executions));
        Ok(Visit { branches, traffic: None })
    }

    /// Finds what else each load could have done, and rehearses what needs no execution of its own.
    fn branch(&mut self, outcome: &Outcome, passed: bool) -> Result<Vec<Branch>, Interrupt> {
        const CROWDED: &str = "the load can see too many combinations of stores to try them all";
        const DRIFTS: &str =
            "the polling loop counts its laps or has other side effects, so it can end in endlessly many ways";
        outcome.gaps.iter().for_each(|gap| self.gap(gap.clone()));
        outcome.crowded.iter().for_each(|&site| self.gap_at(site, CROWDED));
        outcome.drifts.iter().for_each(|&site| self.gap_at(site, DRIFTS));
        let (mut branches, mut cues) = (Vec::new(), Vec::new());
        for (load, repeated) in outcome.loads.iter().zip(repeated_at_once(&outcome.loads)) {
            let site = load.choice.key.site;
            let mut traits = self.bench.knowledge.traits(site);
            traits.value_matters |= repeated;
            let (open, later) = match alternatives(load, traits) {
                Alternatives::None => (false, Vec::new()),
                Alternatives::Later(values) => (false, values),
                Alternatives::Open => (!outcome.drifts.contains(&site), Vec::new()),
                Alternatives::Uncovered => {
                    self.gap_at(site, CROWDED);
                    (false, Vec::new())
                }
            };
            branches.push(Branch { edge: load.choice.edge, rank: load.actor.rank, open });
            cues.push(Cue { load, later, min_laps: self.bench.knowledge.min_laps(site) });
        }
        if passed && outcome.complete && !outcome.drifted {
            rehearsals(&cues, outcome, &mut self.rehearsed)
                .try_for_each(|rehearsal| self.rehearse(outcome, rehearsal))?;
            self.sampled = self.sampled.or_else(|| sampled(&cues));
        } else if outcome.drifts.is_empty() && outcome.complete {
            self.give_up_shortcuts(&cues)?;
        }
        Ok(branches)
    }

    fn rehearse(&mut self, original: &Outcome, rehearsal: Rehearsal) -> Result<(), Interrupt> {
        let rehearsed = self.execute(Script { rehearsal: Some(rehearsal), ..Script::default() })?;
        self.check_time(&rehearsed)?;
        match rehearsed.rehearsal.as_ref().and_then(|rehearsal| rehearsal.blame(original, &rehearsed)) {
            None => {}
            Some(Some((site, lesson)))
                if self.bench.knowledge.learn(site, lesson) || self.bench.knowledge.learn(site, Lesson::Exact) => {}
            Some(_) => self.gap(
                "the program does not do the same twice: it may read a clock, a random source or stale stack memory"
                    .into(),
            ),
        }
        self.restart_if_wiser()?;
        for (site, lesson) in rehearsed.rehearsal.into_iter().flat_map(|rehearsal| rehearsal.unsettled) {
            self.bench.knowledge.learn(site, lesson);
        }
        self.restart_if_wiser()
    }

    /// Idle laps are erased, so nothing has tested them for contradictions: two cores cannot both have waited for a
    /// flag that the other stored before it looked. If a failure needs such laps, their loop is explored in full.
    fn doubt_idle_laps(&mut self, failure: &Outcome) -> Result<(), Interrupt> {
        let Some(rehearsal) = without_idle_laps(&failure.loads).filter(|_| !failure.drifted) else { return Ok(()) };
        let rehearsed = self.execute(Script { rehearsal: Some(rehearsal), ..Script::default() })?;
        self.check_time(&rehearsed)?;
        let blamed = rehearsed.rehearsal.as_ref().and_then(|rehearsal| rehearsal.culprit(failure, &rehearsed));
        if let Some(site) = blamed {
            self.bench.knowledge.learn(site, Lesson::Exact);
        }
        self.restart_if_wiser()
    }

    /// For an execution that cannot be rehearsed.
    fn give_up_shortcuts(&mut self, cues: &[Cue]) -> Result<(), Interrupt> {
        for (site, lesson) in cues.iter().flat_map(Cue::shortcuts) {
            self.bench.knowledge.learn(site, lesson);
        }
        self.restart_if_wiser()
    }

    fn replay(&mut self, schedule: &Schedule) -> Result<(), Interrupt> {
        let mut outcome = self.execute(Script { printing: Printing::AtOnce, ..schedule.script() })?;
        self.restart_if_wiser()?;
        if outcome.drafts.iter().any(Draft::is_error) && contradictions(&outcome.loads).is_empty() {
            outcome.witness = None;
            return Err(Interrupt::Failed(schedule.clone(), Box::new(outcome)));
        }
        self.keep_warnings(outcome.drafts);
        self.gap("the replayed schedule does not fail, and no other was run".into());
        Ok(())
    }

    /// Turns a failure that another timing would show into one that happens.
    fn witness(&mut self, schedule: Schedule, outcome: Outcome) -> Result<(Schedule, Outcome), Error> {
        let Some(hold) = outcome.witness else { return Ok((schedule, outcome)) };
        let held = Schedule { hold: Some(hold), ..schedule.clone() };
        self.executions += 1;
        let shown = execute(&mut self.bench, held.script())?;
        let same = |draft: &Draft| draft.is_error() && outcome.drafts.iter().any(|earlier| earlier.rule == draft.rule);
        Ok(if shown.witness.is_none() && shown.drafts.iter().any(same) { (held, shown) } else { (schedule, outcome) })
    }

    fn execute(&mut self, script: Script) -> Result<Outcome, Interrupt> {
        let checker = self.bench.checker;
        let enough = self.symptom.as_ref().is_some_and(|(.., seen)| self.executions >= seen + SEARCH_FOR_CAUSE);
        if enough || self.executions >= checker.max_executions {
            return Err(Interrupt::OutOfBudget(format!(
                "the budget of {} executions has ended",
                checker.max_executions
            )));
        }
        let outcome = execute(&mut self.bench, script).map_err(Interrupt::Error)?;
        self.executions += 1;
        checker.progress.iter().for_each(|progress| progress(self.executions));
        if self.bench.knowledge.has_grown() {
            self.check_time(&outcome)?;
        }
        Ok(outcome)
    }

    fn check_time(&self, outcome: &Outcome) -> Result<(), Interrupt> {
        let gap = || {
            Interrupt::OutOfBudget(format!(
                "the budget of {} s has ended",
                self.bench.checker.time_budget.as_secs_f64()
            ))
        };
        if outcome.out_of_time { Err(gap()) } else { Ok(()) }
    }

    fn restart_if_wiser(&mut self) -> Result<(), Interrupt> {
        if self.bench.knowledge.take_growth() { Err(Interrupt::Restart) } else { Ok(()) }
    }

    fn keep_warnings(&mut self, drafts: Vec<Draft>) {
        for draft in drafts.into_iter().filter(|draft| draft.severity == Severity::Warning) {
            if !self.warnings.iter().any(|known| (known.rule, known.site) == (draft.rule, draft.site)) {
                self.warnings.push(draft);
            }
        }
    }

    fn gap(&mut self, gap: String) {
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    fn gap_at(&mut self, site: SiteId, reason: &str) {
        self.gap(self.located(site, reason));
    }

    fn located(&self, site: SiteId, text: &str) -> String {
        let location = self.bench.program.locate(self.bench.sites.site(site)).into_iter().next();
        location.map_or_else(|| text.into(), |at| format!("{at}: {text}"))
    }

    fn report(mut self, failure: Option<(Schedule, Outcome)>, mut shown: Schedule) -> Result<Report, Error> {
        const SAMPLED: &str = "polling loops such as this one are plain waits. The laps and values that were tried \
                               changed nothing, but not all their combinations were tried";
        let sampled = self.sampled.filter(|_| failure.is_none());
        let assumptions = sampled.map(|site| self.located(site, SAMPLED)).into_iter().collect();
        let checker = self.bench.checker;
        let mut verdict = if self.gaps.is_empty() { Verdict::Pass } else { Verdict::Inconclusive };
        let (mut drafts, mut replay) = (self.warnings, None);
        if let Some((schedule, outcome)) = failure {
            let (sites, granules) = self.bench.knowledge.save(&self.bench.sites);
            let mut skips = Vec::from_iter(schedule.skips.iter().copied());
            skips.sort_unstable();
            replay = Some(Replay {
                machine: checker.machine(),
                choices: Choices { sites, granules, skips, hold: schedule.hold, late: schedule.late.clone() },
            });
            (verdict, drafts, shown, self.gaps) = (Verdict::Fail, outcome.drafts, schedule, Vec::new());
        }
        let (mut steps, mut dumps) = (Vec::new(), Vec::new());
        if checker.record {
            self.bench.deadline = Instant::now().checked_add(checker.time_budget);
            Outcome { steps, dumps, .. } = crate::engine::record(&mut self.bench, shown.script(), &mut drafts)?;
        }
        let findings = publish(drafts, &self.bench.sites, self.bench.program);
        Ok(Report {
            verdict,
            executions: self.executions,
            activity: self.activity,
            findings,
            gaps: self.gaps,
            assumptions,
            replay,
            steps,
            dumps,
        })
    }
}
