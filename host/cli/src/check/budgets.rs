//! How much a check may spend, and what is said when it has.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::time::Duration;

use hccl_sched_sim::Checker;

const DEFAULT_TIME: Duration = Duration::from_secs(60);
const DEFAULT_MEGABYTES: u64 = 4096;
/// A debugger may hold a replay for any length of time.
const REPLAY_TIME: Duration = Duration::from_secs(365 * 24 * 3600);
/// The checker keeps its own budget, and its report says more than a supervisor's. It gets this long to make it.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets")]
pub(super) struct Budgets {
    /// Give up as inconclusive after this many executions [default: 100000]
    #[arg(long, value_name = "N")]
    max_executions: Option<NonZeroU64>,
    /// Give up as inconclusive after this long, compilation aside [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_budget: Option<Duration>,
    /// Give up as inconclusive above this much resident memory, as in 512M or 16G [default: 4G]
    #[arg(long = "memory-budget", value_name = "SIZE", value_parser = parse_megabytes, conflicts_with = "in_process")]
    megabytes: Option<u64>,
    /// The basic blocks that one core may run before it counts as endless [default: 500000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU64>,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

/// The unit is required: one user's bare number is bytes, and another's megabytes.
fn parse_megabytes(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.trim().to_lowercase().as_str() {
        "m" | "mb" | "mib" => 1.0,
        "g" | "gb" | "gib" => 1024.0,
        _ => return Err("expected a size with its unit, as in 512M or 16G"),
    };
    let megabytes = number.trim().parse().map(|number: f64| (number * scale).ceil() as u64);
    megabytes.ok().filter(|&megabytes| megabytes > 0).ok_or("expected a positive size, as in 512M or 16G")
}

impl Budgets {
    pub(super) fn apply(&self, mut checker: Checker, replaying: bool) -> Checker {
        if let Some(limit) = self.max_executions {
            checker = checker.max_executions(limit.get());
        }
        if let Some(limit) = self.max_steps {
            checker = checker.max_steps(limit.get());
        }
        checker.time_budget(self.time_budget.unwrap_or(if replaying { REPLAY_TIME } else { DEFAULT_TIME }))
    }

    /// The options that were given.
    pub(super) fn arguments(&self) -> impl Iterator<Item = OsString> {
        let options = [
            ("--max-executions", self.max_executions.map(|limit| limit.to_string())),
            ("--time-budget", self.time_budget.map(|limit| limit.as_secs_f64().to_string())),
            ("--memory-budget", self.megabytes.map(size)),
            ("--max-steps", self.max_steps.map(|limit| limit.to_string())),
        ];
        options.into_iter().filter_map(|(name, value)| Some([name.into(), value?.into()])).flatten()
    }

    fn time(&self) -> Duration {
        self.time_budget.unwrap_or(DEFAULT_TIME)
    }

    /// How long a supervisor waits for a verdict. Recording takes a further execution, with a budget of its own.
    pub(super) fn patience(&self, recording: bool) -> Duration {
        self.time().saturating_mul(1 + u32::from(recording)).saturating_add(GRACE)
    }

    /// A short budget for the search is no reason to cut a large timeline short.
    pub(super) fn patience_for_files(&self) -> Duration {
        self.time().max(DEFAULT_TIME)
    }

    pub(super) fn memory_bytes(&self) -> u64 {
        self.megabytes.unwrap_or(DEFAULT_MEGABYTES).saturating_mul(1 << 20)
    }

    pub(super) fn time_has_ended(&self) -> String {
        format!("the budget of {} s has ended", self.time().as_secs_f64())
    }

    pub(super) fn memory_has_ended(&self) -> String {
        let budget = size(self.megabytes.unwrap_or(DEFAULT_MEGABYTES));
        format!("the memory budget of {budget} has ended; --memory-budget raises it")
    }
}

fn size(megabytes: u64) -> String {
    if megabytes.is_multiple_of(1024) { format!("{}GiB", megabytes / 1024) } else { format!("{megabytes}MiB") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_its_unit_and_reads_back() {
        for (text, megabytes) in [("512M", 512), ("16g", 16384), ("1.5 GiB", 1536), ("300MB", 300)] {
            assert_eq!(parse_megabytes(text), Ok(megabytes));
            assert_eq!(parse_megabytes(&size(megabytes)), Ok(megabytes));
        }
        for text in ["", "4096", "G", "0M", "-1G", "1K", "nanG", "4G4"] {
            assert!(parse_megabytes(text).is_err(), "{text}");
        }
    }
}
