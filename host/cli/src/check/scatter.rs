//! The two ends of a sweep whose checks run elsewhere, as the Python module's do on an executor: the list of its
//! configurations, and one report from their results.

use std::path::Path;

use anstream::adapter::strip_str;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Args, Configuration, sweep};
use crate::report::{self, Format, Outcome, Results, Verdict};
use crate::source;

const MAX_RESULTS_BYTES: u64 = 1 << 30;

/// What became of a configuration that was not skipped.
#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Checked(Box<Outcome>),
    Refused(String),
}

pub(super) fn list(args: &Args, matrix: &[Configuration]) -> Result<Value> {
    let slots = sweep::skip_impossible(args, matrix)?;
    let point = |(configuration, slot): (&Configuration, Option<Outcome>)| {
        // Another machine may have another HCCL_BUFFSIZE.
        let window = format!("--window-bytes={}", configuration.window_bytes);
        json!({"arguments": ([configuration.arguments(), vec![window]].concat()), "skipped": slot.is_some(), "configuration": configuration})
    };
    Ok(matrix.iter().zip(slots).map(point).collect())
}

/// `path` holds a result for each configuration of [`list`].
pub(super) fn merge(args: &Args, matrix: &[Configuration], path: &Path) -> Result<Value> {
    let parts: Vec<Option<Part>> = serde_json::from_slice(&source::read_bytes(path, MAX_RESULTS_BYTES)?)?;
    ensure!(parts.len() == matrix.len(), "{} results for {} configurations", parts.len(), matrix.len());
    let mut outcomes = Vec::new();
    for (index, (part, skipped)) in parts.into_iter().zip(sweep::skip_impossible(args, matrix)?).enumerate() {
        let outcome = match part {
            Some(Part::Checked(outcome)) => *outcome,
            Some(Part::Refused(reason)) => args.unchecked(&matrix[index], Verdict::Error, reason),
            None => skipped.with_context(|| format!("there is no result for {}", matrix[index]))?,
        };
        outcomes.push((index, outcome));
    }
    outcomes.sort_by_key(|(_, outcome)| outcome.verdict);
    let plain = |text: String| strip_str(&text).to_string();
    let part = |(index, outcome): &(usize, Outcome)| json!({"index": index, "text": plain(report::human(outcome))});
    let parts: Vec<_> = outcomes.iter().map(part).collect();
    let results = Results { subject: args.subject(), outcomes: outcomes.into_iter().map(|part| part.1).collect() };
    sweep::ensure_any_ran(&results.outcomes)?;
    args.write_coverage(&results)?;
    Ok(json!({"report": results.sweep_json(), "text": plain(results.render(Format::Human)?), "parts": parts}))
}
