//! The result of a check as plain data, and the formats that show it.
//!
//! [`Outcome`] is the JSON report. It comes back from the check's process, so every other format is made from it.

pub(crate) mod coverage;
mod human;
mod junit;
mod sarif;

use std::collections::HashSet;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use hccl_sched_sim::Activity;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::human::{explanations, headline, outcome as human};
use crate::check::Configuration;
use crate::source::Place;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Diagnostics with source lines
    Human,
    /// One object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, with a test for each configuration
    Junit,
}

/// In the order of a sweep's table; the first that occurs is the sweep's own verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Fail,
    /// In a sweep: the configuration could not be checked, as after a compile error.
    Error,
    Inconclusive,
    Pass,
    /// In a sweep: the platform has no such size.
    Skipped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<Verdict> for ExitCode {
    fn from(verdict: Verdict) -> Self {
        Self::from(match verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Error | Verdict::Skipped => 2,
            Verdict::Inconclusive => 3,
        })
    }
}

/// The result for one configuration.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) verdict: Verdict,
    pub(crate) executions: u64,
    /// What a pass covers.
    pub(crate) ran: Option<Activity>,
    /// For a pass, the calls in the source that communicate or synchronise.
    pub(crate) calls: Vec<coverage::Call>,
    /// With `--coverage`.
    #[serde(default, skip_serializing_if = "coverage::Lines::is_empty")]
    pub(crate) lines: coverage::Lines,
    pub(crate) seconds: Seconds,
    /// Errors first.
    pub(crate) findings: Vec<Finding>,
    /// What stood in the way of `pass` or `fail`.
    pub(crate) reasons: Vec<String>,
    /// What a pass takes for granted about this kernel, each as `FILE:LINE: text` where the line is known.
    pub(crate) assumptions: Vec<String>,
    /// Whether a tiling function took its blocking from our `matmul_tiling`.
    pub(crate) own_blocking: bool,
    pub(crate) configuration: Configuration,
    /// The folders of `--operator`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) operators: Vec<String>,
    /// The rules that `--allow` left out of the verdict.
    pub(crate) allowed: Vec<String>,
    pub(crate) replay: Option<SavedReplay>,
    /// Only the schedule of a replay file was run.
    pub(crate) replayed: bool,
}

impl Outcome {
    /// The outcome of a configuration that was not checked.
    pub(crate) fn unchecked(configuration: Configuration, verdict: Verdict, reason: String) -> Self {
        Self {
            verdict,
            executions: 0,
            ran: None,
            calls: Vec::new(),
            lines: coverage::Lines::new(),
            seconds: Seconds::default(),
            findings: Vec::new(),
            reasons: vec![reason],
            assumptions: Vec::new(),
            own_blocking: false,
            configuration,
            operators: Vec::new(),
            allowed: Vec::new(),
            replay: None,
            replayed: false,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Seconds {
    pub(crate) compile: f64,
    pub(crate) check: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedReplay {
    pub(crate) file: String,
    /// Quoted for a POSIX shell.
    pub(crate) command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) rule: String,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) rank: u32,
    pub(crate) core: String,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
    /// All the cores and ranks with the same cause.
    pub(crate) extent: String,
    /// The primary one first.
    pub(crate) labels: Vec<Label>,
    pub(crate) notes: Vec<String>,
    pub(crate) on_device: String,
    pub(crate) fix: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Label {
    pub(crate) text: String,
    /// The line itself, then its callers.
    pub(crate) frames: Vec<Place>,
}

/// Everything that one `check` command found.
pub(crate) struct Results {
    /// The files that were checked.
    pub(crate) subject: String,
    /// Never empty. Several are a sweep, sorted by verdict and then by size.
    pub(crate) outcomes: Vec<Outcome>,
}

impl Results {
    pub(crate) fn verdict(&self) -> Verdict {
        self.outcomes[0].verdict
    }

    fn seconds(&self) -> Seconds {
        let sum = |part: fn(&Seconds) -> f64| self.outcomes.iter().map(|outcome| part(&outcome.seconds)).sum();
        Seconds { compile: sum(|seconds| seconds.compile), check: sum(|seconds| seconds.check) }
    }

    pub(crate) fn sweep_json(&self) -> Value {
        let all = &self.outcomes;
        let executions: u64 = all.iter().map(|outcome| outcome.executions).sum();
        json!({
            "verdict": self.verdict(), "executions": executions, "seconds": self.seconds(),
            "findings": all[0].findings, "assumptions": assumptions(all), "unreached": coverage::unreached(all),
            "configurations": all,
        })
    }

    /// The report, which may hold colour codes.
    pub(crate) fn render(&self, format: Format) -> Result<String> {
        Ok(match (format, &self.outcomes[..]) {
            (Format::Human, [single]) => human::outcome(single),
            (Format::Human, all) => human::sweep(all),
            (Format::Json, [single]) => serde_json::to_string_pretty(single)? + "\n",
            (Format::Json, _) => format!("{:#}\n", self.sweep_json()),
            (Format::Sarif, all) => format!("{:#}\n", sarif::log(all)),
            (Format::Junit, _) => junit::document(self)?,
        })
    }
}

/// The distinct assumptions of `outcomes`, in order.
fn assumptions(outcomes: &[Outcome]) -> Vec<&str> {
    let mut seen = HashSet::new();
    outcomes.iter().flat_map(|outcome| &outcome.assumptions).map(String::as_str).filter(|&it| seen.insert(it)).collect()
}

/// `text` without the control characters that would steer a terminal or break an XML file.
pub(crate) fn printable(text: &str) -> String {
    let unfit = |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(unfit, "\u{fffd}")
}
