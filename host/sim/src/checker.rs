//! The entry point: what to check on, and for how long.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use hccl_sched_core::{CcuRevision, Platform, Rule};

use crate::guest::Program;
use crate::memory::MAX_WINDOW_BYTES;
use crate::{Error, Rank, Replay, Report, Verdict};

/// The hardware that a check models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) platform: Platform,
    pub(crate) ranks: u32,
    pub(crate) blocks: u32,
    pub(crate) window_bytes: u64,
    pub(crate) extra_window_bytes: u64,
    pub(crate) revision: CcuRevision,
    pub(crate) skip_products: bool,
}

impl Machine {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { platform, ranks, blocks, window_bytes, extra_window_bytes, .. } = *self;
        let most = platform.max_ranks();
        // A kernel that does not communicate needs no peer.
        let reason = if !(1..=most).contains(&ranks) {
            format!("{ranks} ranks: a check on {platform} takes 1 to {most}")
        } else if !(1..=platform.aiv_cores()).contains(&blocks) {
            let (aics, aivs) = (platform.aic_cores(), platform.aiv_cores());
            format!("{blocks} blocks: {platform} runs 1 to {aics}, or 1 to {aivs} in a kernel without AICs")
        } else if let Some(bytes) =
            [window_bytes, extra_window_bytes].iter().find(|bytes| !(1..=MAX_WINDOW_BYTES).contains(bytes))
        {
            format!("windows of {bytes} bytes: the model takes 1 byte to {} GiB", MAX_WINDOW_BYTES >> 30)
        } else {
            return Ok(());
        };
        Err(Error::Configuration(reason))
    }
}

/// Runs a program on every rank and core, and judges every interleaving.
#[derive(Clone)]
#[must_use]
pub struct Checker {
    pub(crate) machine: Machine,
    pub(crate) max_executions: u64,
    pub(crate) time_budget: Duration,
    pub(crate) max_steps: u64,
    pub(crate) allowed: Vec<Rule>,
    pub(crate) denied: Vec<Rule>,
    pub(crate) deny_warnings: bool,
    deny_assumptions: bool,
    pub(crate) replay: Option<Replay>,
    pub(crate) record: bool,
    pub(crate) progress: Option<Rc<dyn Fn(u64)>>,
    pub(crate) activity: Option<Rc<dyn Fn(crate::Activity)>>,
}

impl Checker {
    /// The size of A3's extra window in HCCL's public source.
    pub const EXTRA_WINDOW_BYTES: u64 = 1 << 20;

    /// A checker for 2 ranks of 2 blocks, with windows of 200 MiB.
    pub fn new(platform: Platform) -> Self {
        Self {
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
            deny_assumptions: false,
            replay: None,
            record: false,
            progress: None,
            activity: None,
        }
    }

    /// Sets the number of ranks.
    pub fn ranks(mut self, ranks: u32) -> Self {
        self.machine.ranks = ranks;
        self
    }

    /// Sets the blocks of a launch, unless the host function sets others.
    pub fn blocks(mut self, blocks: u32) -> Self {
        self.machine.blocks = blocks;
        self
    }

    /// Sets the size of each window.
    pub fn window_bytes(mut self, bytes: u64) -> Self {
        self.machine.window_bytes = bytes;
        self
    }

    /// Sets the size of A3's extra window, which lies behind `windowsExp`.
    pub fn extra_window_bytes(mut self, bytes: u64) -> Self {
        self.machine.extra_window_bytes = bytes;
        self
    }

    /// Chooses the revision of the CCU client.
    pub fn ccu_revision(mut self, revision: CcuRevision) -> Self {
        self.machine.revision = revision;
        self
    }

    /// Judges the accesses of matrix products, and skips their arithmetic. Code that goes by a result makes the verdict
    /// inconclusive.
    pub fn skip_products(mut self, skip_products: bool) -> Self {
        self.machine.skip_products = skip_products;
        self
    }

    /// Gives up as inconclusive after this many executions (100,000 by default).
    pub fn max_executions(self, max_executions: u64) -> Self {
        Self { max_executions, ..self }
    }

    /// Gives up as inconclusive after this time (60 s by default).
    pub fn time_budget(self, time_budget: Duration) -> Self {
        Self { time_budget, ..self }
    }

    /// Takes a core for stuck in an endless loop after this many basic blocks in one launch (500 million by
    /// default). A host function gets eight times as many.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { max_steps, ..self }
    }

    /// Leaves a rule out of the report. If a core cannot go on after breaking it, the verdict is inconclusive.
    pub fn allow(mut self, rule: Rule) -> Self {
        self.denied.retain(|&denied| denied != rule);
        self.allowed.push(rule);
        self
    }

    /// Turns a rule's warnings into errors.
    pub fn deny(mut self, rule: Rule) -> Self {
        self.allowed.retain(|&allowed| allowed != rule);
        self.denied.push(rule);
        self
    }

    /// Turns all warnings that are not allowed into errors, and [denies assumptions](Self::deny_assumptions).
    pub fn deny_warnings(self, deny_warnings: bool) -> Self {
        Self { deny_warnings, ..self }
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
        Self { record, ..self }
    }

    /// Calls `observer` now and then with what the present execution has done so far.
    pub fn on_activity(self, observer: impl Fn(crate::Activity) + 'static) -> Self {
        Self { activity: Some(Rc::new(observer)), ..self }
    }

    /// Calls `progress` with the number of executions so far, after each of them.
    pub fn on_progress(self, progress: impl Fn(u64) + 'static) -> Self {
        Self { progress: Some(Rc::new(progress)), ..self }
    }

    /// Refuses an impossible number of ranks or blocks, or window size.
    pub fn validate(&self) -> Result<(), Error> {
        self.machine().validate()
    }

    /// Checks a host function written in Rust. It runs once for each rank in each execution, so it must depend on
    /// nothing but its [`Rank`].
    pub fn check(&self, host: impl Fn(&mut Rank)) -> Result<Report, Error> {
        self.run(&crate::closure::Closures::new(&host))
    }

    /// Checks a compiled program, such as a C++ kernel from `hccl-sched-cxx`.
    pub fn run(&self, program: &dyn Program) -> Result<Report, Error> {
        self.validate()?;
        let mut report = crate::search::run(self, program)?;
        let denied = self.deny_assumptions || self.deny_warnings;
        if denied && report.verdict == Verdict::Pass && !report.assumptions.is_empty() {
            report.verdict = Verdict::Inconclusive;
            report.gaps.push("a pass would need an assumption, and assumptions are denied".into());
        }
        Ok(report)
    }

    pub(crate) fn machine(&self) -> Machine {
        self.replay.as_ref().map_or(self.machine, |replay| replay.machine)
    }
}

impl fmt::Debug for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker").field("machine", &self.machine()).finish_non_exhaustive()
    }
}
