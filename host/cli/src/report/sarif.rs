//! The report as a SARIF 2.1.0 log. A finding that several configurations share is one result.

use std::env;
use std::path::Path;

use hccl_sched_core::Rule;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Outcome, Verdict, assumptions};
use crate::source::Place;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Stands where a finding has its rule.
const ASSUMPTION: &str = "assumption";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(outcomes: &[Outcome]) -> Value {
    let mut shared: Vec<(&Finding, Vec<&Outcome>)> = Vec::new();
    for outcome in outcomes {
        for finding in &outcome.findings {
            let same = |other: &Finding| {
                (&other.rule, other.severity, &other.file, other.line)
                    == (&finding.rule, finding.severity, &finding.file, finding.line)
            };
            let in_earlier = |seen: &[&Outcome]| !seen.iter().any(|earlier| std::ptr::eq(*earlier, outcome));
            match shared.iter_mut().find(|(first, seen)| same(first) && in_earlier(seen)) {
                Some((_, seen)) => seen.push(outcome),
                None => shared.push((finding, vec![outcome])),
            }
        }
    }
    let assumptions = assumptions(outcomes);
    let results = shared.iter().map(|(finding, outcomes)| result(finding, outcomes));
    let results: Vec<_> = results.chain(assumptions.iter().map(|text| assumption(text, outcomes))).collect();
    let rules = Rule::ALL.iter().filter(|rule| shared.iter().any(|(finding, _)| finding.rule == rule.name()));
    let assumed = assumptions.first().map(|_| assumption_descriptor());
    let rules: Vec<_> = rules.map(|&rule| descriptor(rule)).chain(assumed).collect();
    let undecided = outcomes.iter().filter(|outcome| !matches!(outcome.verdict, Verdict::Pass | Verdict::Fail));
    let notifications: Vec<_> = undecided.map(notification).collect();
    // An empty list of results means "clean" to a reader, unless the run is marked as incomplete.
    let complete = !outcomes.iter().any(|outcome| matches!(outcome.verdict, Verdict::Error | Verdict::Inconclusive));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "hccl-sched", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": complete, "toolExecutionNotifications": notifications}],
            "results": results,
            "properties": {"verdict": outcomes[0].verdict, "assumptions": assumptions},
        }],
    })
}

fn descriptor(rule: Rule) -> Value {
    json!({
        "id": rule.name(),
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": format!("{} On a device: {}", rule.summary(), rule.on_device())},
        "help": {"text": rule.fix()},
        "defaultConfiguration": {"level": rule.severity().to_string()},
    })
}

fn assumption_descriptor() -> Value {
    json!({
        "id": ASSUMPTION,
        "shortDescription": {"text": "The proof takes something about this loop for granted."},
        "help": {"text": "Judge whether it holds. With `--deny assumptions`, such a check is inconclusive."},
        "defaultConfiguration": {"level": "note"},
    })
}

/// A result of its own, so that code scanning shows it at the loop.
fn assumption(text: &str, outcomes: &[Outcome]) -> Value {
    let assuming = outcomes.iter().filter(|outcome| outcome.assumptions.iter().any(|made| made == text));
    let configurations: Vec<_> = assuming.map(|outcome| outcome.configuration.to_string()).collect();
    json!({
        "ruleId": ASSUMPTION,
        "level": "note",
        "message": message(&format!("Assumed: {text}.")),
        "locations": Vec::from_iter(Place::leading(text).map(|place| location(0, &place, "the loop"))),
        "properties": {"configurations": configurations},
    })
}

fn notification(outcome: &Outcome) -> Value {
    let level = if outcome.verdict == Verdict::Skipped { "note" } else { "error" };
    let text = format!("{} on {}: {}", outcome.verdict, outcome.configuration, outcome.reasons.join("; "));
    json!({"level": level, "message": message(&text)})
}

fn result(finding: &Finding, outcomes: &[&Outcome]) -> Value {
    let configurations: Vec<_> = outcomes.iter().map(|outcome| outcome.configuration.to_string()).collect();
    let mut lines = vec![finding.message.clone(), format!("Where: {}, on {}", finding.extent, configurations[0])];
    lines.extend(finding.notes.iter().cloned());

    let marks = finding.labels.iter().flat_map(|label| {
        let texts = [label.text.as_str()].into_iter().chain(std::iter::repeat("called from here"));
        label.frames.iter().zip(texts)
    });
    let mut locations: Vec<_> = marks.enumerate().map(|(id, (place, text))| location(id, place, text)).collect();
    let related = locations.split_off(locations.len().min(1));
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&lines.join("\n")),
        "locations": locations,
        "relatedLocations": related,
        "properties": {"rank": finding.rank, "core": finding.core, "configurations": configurations},
    })
}

fn location(id: usize, place: &Place, text: &str) -> Value {
    let physical = json!({"artifactLocation": {"uri": uri(&place.file)}, "region": {"startLine": place.line.max(1)}});
    json!({"id": id, "physicalLocation": physical, "message": message(text)})
}

/// Code scanning resolves a relative path against the repository, which is where CI runs the command.
fn uri(file: &str) -> String {
    let path = Path::new(file);
    let base = if path.is_absolute() { env::current_dir().unwrap_or_default() } else { ".".into() };
    let path = path.strip_prefix(base).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED_IN_PATHS))
}

/// SARIF reads `[text](target)` in a message as a link, which the user's text must not become.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](")})
}
