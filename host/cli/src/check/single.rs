//! Checks one configuration in this process, and writes the files that go with the result.

use std::time::{Duration, Instant};

use anyhow::Result;
use hccl_sched_cxx::Build;
use hccl_sched_sim::{self as sim, Checker, Replay};

use super::replay::ReplayFile;
use super::{Args, Checked, Configuration, path_argument};
use crate::report::{Finding, Label, Outcome, SavedReplay, Seconds, Severity, Verdict};
use crate::source::Place;
use crate::timeline::Timeline;
use crate::{inspect, output};

/// A debugger may hold a replay for any length of time.
const REPLAY_TIME_BUDGET: Duration = Duration::from_secs(365 * 24 * 3600);

/// A checker for `configuration`, with the rule levels and budgets of `args`.
pub(super) fn checker(args: &Args, configuration: &Configuration) -> Checker {
    let mut checker = Checker::new(configuration.platform)
        .ranks(configuration.ranks)
        .blocks(configuration.blocks)
        .window_bytes(configuration.window_bytes)
        .ccu_revision(configuration.ccu_revision.into())
        .deny_warnings(args.deny.iter().any(|name| name.eq_ignore_ascii_case("warnings")))
        .record(args.dump.is_some() || !args.timeline.files.is_empty());
    checker = args.allow.iter().copied().fold(checker, Checker::allow);
    checker = args.denied_rules().fold(checker, Checker::deny);
    if let Some(limit) = args.max_executions {
        checker = checker.max_executions(limit.get());
    }
    if let Some(limit) = args.time_budget.or(args.replay.as_ref().map(|_| REPLAY_TIME_BUDGET)) {
        checker = checker.time_budget(limit);
    }
    if let Some(limit) = args.max_steps {
        checker = checker.max_steps(limit.get());
    }
    checker
}

fn build(args: &Args, configuration: &Configuration) -> Build {
    let build = args.files.iter().fold(Build::new(configuration.platform), Build::file);
    let build = args.include.iter().fold(build, Build::include);
    configuration.defines.iter().fold(build, |build, define| build.define(define.to_string()))
}

pub(super) fn run(args: &Args, configuration: Configuration, replay: Option<Replay>) -> Result<Checked> {
    let replayed = replay.is_some();
    let checker = replay.into_iter().fold(checker(args, &configuration), Checker::replay);
    checker.validate()?;
    output::reserve_stdout()?;

    // A spinner would write over a debugger's prompt.
    let progress = if replayed { indicatif::ProgressBar::hidden() } else { output::progress("compiling", None) };
    let started = Instant::now();
    let program = build(args, &configuration).compile()?;
    let compile = started.elapsed();
    progress.set_message("checking");
    let counter = progress.clone();
    let checker =
        checker.on_progress(move |executions| counter.set_message(format!("checking: {executions} executions")));
    let mut report = checker.run(&program)?;
    let seconds = Seconds { compile: compile.as_secs_f64(), check: (started.elapsed() - compile).as_secs_f64() };

    let mut outcome = Outcome {
        verdict: match report.verdict {
            sim::Verdict::Fail => Verdict::Fail,
            // One schedule proves nothing about the others.
            sim::Verdict::Pass if !replayed => Verdict::Pass,
            _ => Verdict::Inconclusive,
        },
        executions: report.executions,
        seconds,
        findings: report.findings.iter().map(finding).collect(),
        reasons: report.gaps.clone(),
        assumptions: report.assumptions.clone(),
        configuration,
        allowed: args.allow.iter().map(|rule| rule.to_string()).collect(),
        replay: None,
        replayed,
    };
    if replayed && outcome.verdict != Verdict::Fail {
        outcome.reasons.push("check again without --replay to judge every schedule".into());
    }
    progress.set_message("writing");
    let saved = report.replay.take().map(|schedule| save_replay(args, &outcome.configuration, schedule)).transpose();
    let saved = saved.map(|replay| outcome.replay = replay);
    let dumped = args.dump.iter().try_for_each(|folder| inspect::write_dumps(folder, &report.dumps));
    let drawn = args.timeline.write(|| Timeline::of_check(args.subject(), &outcome, &report.steps));
    progress.finish_and_clear();
    Ok((vec![outcome], saved.and(dumped).and(drawn)))
}

fn finding(finding: &sim::Finding) -> Finding {
    let place = finding.location().map(Place::from);
    let label =
        |label: &sim::Label| Label { text: label.text.clone(), frames: label.frames.iter().map(Place::from).collect() };
    Finding {
        rule: finding.rule.to_string(),
        severity: if finding.severity == hccl_sched_core::Severity::Error {
            Severity::Error
        } else {
            Severity::Warning
        },
        message: finding.message.clone(),
        rank: finding.rank,
        core: finding.core.clone(),
        line: place.as_ref().map(|place| place.line),
        file: place.map(|place| place.file),
        extent: finding.extent(),
        labels: finding.labels.iter().map(label).collect(),
        notes: finding.notes.clone(),
        on_device: finding.rule.on_device().to_owned(),
        fix: finding.rule.fix().to_owned(),
    }
}

fn save_replay(args: &Args, configuration: &Configuration, schedule: Replay) -> Result<SavedReplay> {
    let file = ReplayFile { configuration: configuration.clone(), schedule };
    let path = args.replay.clone().map_or_else(|| file.save(args.save_replay.as_deref(), &args.files[0]), Ok)?;
    let mut words = args.common_command();
    words.extend(["--replay".into(), path_argument(&path)]);
    Ok(SavedReplay { file: path.to_string_lossy().into_owned(), command: output::shell_command(&words) })
}
