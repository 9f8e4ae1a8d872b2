//! The outcome of a check.

use std::fmt;

use hccl_sched_core::{Rule, Severity};

use super::{Gap, Replay};
use crate::activity::Activity;
use crate::diagnose::{Dump, Finding, Step};

/// What a check concluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No interleaving has an error, for this input, tiling and size.
    Pass,
    /// Some interleaving has an error.
    Fail,
    /// No error was found, but some interleavings were not covered.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// The verdict and its grounds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What the check concluded.
    pub verdict: Verdict,
    /// How often the program was run.
    pub executions: u64,
    /// What one run of the program did. Meaningful for a pass.
    pub activity: Activity,
    /// Errors, then warnings. One cause is one finding.
    pub findings: Vec<Finding>,
    /// Why the verdict is inconclusive.
    pub gaps: Vec<String>,
    #[doc(hidden)]
    pub gap_kinds: Vec<Gap>,
    /// What a pass takes for granted about this program, beyond the model itself.
    pub assumptions: Vec<String>,
    /// The schedule of a failure.
    pub replay: Option<Replay>,
    /// The steps of the failing execution, or else of the first. At most two million, besides those that
    /// findings mark or that never finish. Empty unless [recorded](crate::Checker::record).
    pub steps: Vec<Step>,
    /// The message areas at the end of that execution. Empty unless recorded.
    pub dumps: Vec<Dump>,
}

impl Report {
    /// The findings that are errors.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    /// Panics with the report unless the verdict is a pass.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict == Verdict::Pass, "expected a pass, but got\n{self}");
    }

    /// Returns the error of this rule, and panics with the report if there is none.
    #[track_caller]
    pub fn assert_fails(&self, rule: Rule) -> &Finding {
        match self.errors().find(|finding| finding.rule == rule) {
            Some(finding) => finding,
            None => panic!("expected the error {rule}, but got\n{self}"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.gaps.iter().try_for_each(|gap| writeln!(f, "not covered: {gap}"))?;
        self.assumptions.iter().try_for_each(|assumption| writeln!(f, "assumed: {assumption}"))?;
        write!(f, "{} after {} execution{}", self.verdict, self.executions, if self.executions == 1 { "" } else { "s" })
    }
}
