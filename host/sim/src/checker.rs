//! The entry point: what to check on, and for how long.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use hccl_sched_core::{CcuRevision, Platform, Rule};

use crate::activity::Activity;
use crate::closure::Rank;
use crate::error::Error;
use crate::runtime::guest::Program;
use crate::search::{Replay, Report, Verdict};
use crate::settings::{EXTRA_WINDOW_BYTES, Machine, Settings};

/// Runs a program on every rank and core, and judges every interleaving.
#[derive(Clone)]
#[must_use]
pub struct Checker {
    settings: Settings,
    deny_assumptions: bool,
    replay: Option<Replay>,
}

impl Checker {
    /// The size of A3's extra window in HCCL's public source.
    pub const EXTRA_WINDOW_BYTES: u64 = EXTRA_WINDOW_BYTES;

    /// A checker for 2 ranks of 2 blocks, with windows of 200 MiB.
    pub fn new(platform: Platform) -> Self {
        let settings = Settings {
            machine: Machine {
                platform,
                ranks: 2,
                blocks: 2,
                window_bytes: 200 << 20,
                extra_window_bytes: Self::EXTRA_WINDOW_BYTES,
                revision: CcuRevision::A,
                skip_products: false,
            },
            max_executions: 100_000,
            time_budget: Duration::from_secs(60),
            max_steps: 500_000_000,
            allowed: Vec::new(),
            denied: Vec::new(),
            deny_warnings: false,
            record: false,
            progress: None,
            activity: None,
        };
        Self { settings, deny_assumptions: false, replay: None }
    }

    /// Sets the number of ranks.
    pub fn ranks(mut self, ranks: u32) -> Self {
        self.settings.machine.ranks = ranks;
        self
    }

    /// Sets the blocks of a launch, unless the host function sets others.
    pub fn blocks(mut self, blocks: u32) -> Self {
        self.settings.machine.blocks = blocks;
        self
    }

    /// Sets the size of each window.
    pub fn window_bytes(mut self, bytes: u64) -> Self {
        self.settings.machine.window_bytes = bytes;
        self
    }

    /// Sets the size of A3's extra window, which lies behind `windowsExp`.
    pub fn extra_window_bytes(mut self, bytes: u64) -> Self {
        self.settings.machine.extra_window_bytes = bytes;
        self
    }

    /// Chooses the revision of the CCU client.
    pub fn ccu_revision(mut self, revision: CcuRevision) -> Self {
        self.settings.machine.revision = revision;
        self
    }

    /// Judges the accesses of matrix products, and skips their arithmetic. Code that goes by a result makes the verdict
    /// inconclusive.
    pub fn skip_products(mut self, skip_products: bool) -> Self {
        self.settings.machine.skip_products = skip_products;
        self
    }

    /// Gives up as inconclusive after this many executions (100,000 by default).
    pub fn max_executions(self, max_executions: u64) -> Self {
        Self { settings: Settings { max_executions, ..self.settings }, ..self }
    }

    /// Gives up as inconclusive after this time (60 s by default).
    pub fn time_budget(self, time_budget: Duration) -> Self {
        Self { settings: Settings { time_budget, ..self.settings }, ..self }
    }

    /// Takes a core for stuck in an endless loop after this many basic blocks in one launch (500 million by
    /// default). A host function gets eight times as many.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { settings: Settings { max_steps, ..self.settings }, ..self }
    }

    /// Leaves a rule out of the report. If a core cannot go on after breaking it, the verdict is inconclusive.
    pub fn allow(mut self, rule: Rule) -> Self {
        self.settings.denied.retain(|&denied| denied != rule);
        self.settings.allowed.push(rule);
        self
    }

    /// Turns a rule's warnings into errors.
    pub fn deny(mut self, rule: Rule) -> Self {
        self.settings.allowed.retain(|&allowed| allowed != rule);
        self.settings.denied.push(rule);
        self
    }

    /// Turns all warnings that are not allowed into errors, and [denies assumptions](Self::deny_assumptions).
    pub fn deny_warnings(self, deny_warnings: bool) -> Self {
        Self { settings: Settings { deny_warnings, ..self.settings }, ..self }
    }

    /// Makes a pass that needs [an assumption](Report::assumptions) inconclusive.
    pub fn deny_assumptions(self, deny_assumptions: bool) -> Self {
        Self { deny_assumptions, ..self }
    }

    /// Runs only this schedule, on its own platform and sizes. One schedule is no proof, so the verdict is a failure
    /// or inconclusive.
    pub fn replay(self, schedule: Replay) -> Self {
        Self { replay: Some(schedule), ..self }
    }

    /// Fills [`Report::steps`] and [`Report::dumps`].
    pub fn record(self, record: bool) -> Self {
        Self { settings: Settings { record, ..self.settings }, ..self }
    }

    /// Calls `observer` now and then with what the present execution has done so far.
    pub fn on_activity(self, observer: impl Fn(Activity) + 'static) -> Self {
        Self { settings: Settings { activity: Some(Rc::new(observer)), ..self.settings }, ..self }
    }

    /// Calls `progress` with the number of executions so far, after each of them.
    pub fn on_progress(self, progress: impl Fn(u64) + 'static) -> Self {
        Self { settings: Settings { progress: Some(Rc::new(progress)), ..self.settings }, ..self }
    }

    /// Refuses an impossible number of ranks or blocks, or window size.
    pub fn validate(&self) -> Result<(), Error> {
        self.machine().validate()
    }

    /// Checks a host function written in Rust. It runs once for each rank in each execution, so it must depend on
    /// nothing but its [`Rank`].
    ///
    /// A closure that panics, or takes a step with its stack nearly full, is a `kernel-crash`. One that overflows its
    /// stack between two steps ends the process, as in any Rust program.
    ///
    /// Closures that an execution leaves unfinished are unwound. With `panic = "abort"` they are leaked instead, and
    /// must then not lend anything to scoped threads.
    pub fn check(&self, host: impl Fn(&mut Rank)) -> Result<Report, Error> {
        self.run(&crate::closure::Closures::new(&host))
    }

    /// Checks a compiled program, such as a C++ kernel from `hccl-sched-cxx`.
    pub fn run(&self, program: &dyn Program) -> Result<Report, Error> {
        self.validate()?;
        let settings = Settings { machine: self.machine(), ..self.settings.clone() };
        let mut report = crate::search::run(&settings, self.replay.as_ref(), program)?;
        let denied = self.deny_assumptions || self.settings.deny_warnings;
        if denied && report.verdict == Verdict::Pass && !report.assumptions.is_empty() {
            report.verdict = Verdict::Inconclusive;
            report.gaps.push("a pass would need an assumption, and assumptions are denied".into());
        }
        Ok(report)
    }

    fn machine(&self) -> Machine {
        self.replay.as_ref().map_or(self.settings.machine, |replay| replay.machine)
    }
}

impl fmt::Debug for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker").field("machine", &self.machine()).finish_non_exhaustive()
    }
}
