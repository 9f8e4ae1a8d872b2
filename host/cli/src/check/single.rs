//! Checks one configuration in this process, and writes the files that go with the result.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hccl_sched_cxx::{Build, CallSite, Compiled};
use hccl_sched_sim::{self as sim, Checker, Replay};

use super::configuration::Switch;
use super::link::Message;
use super::replay::ReplayFile;
use super::{Args, Configuration, path_argument};
use crate::report::coverage::{Call, Lines};
use crate::report::{Finding, Label, Outcome, SavedReplay, Seconds, Severity, Verdict};
use crate::source::Place;
use crate::{inspect, output};

/// An execution can take microseconds, so not each one is announced.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A checker for `configuration`, with the rule levels and budgets of `args`.
pub(super) fn checker(args: &Args, configuration: &Configuration) -> Checker {
    let mut checker = Checker::new(configuration.platform)
        .ranks(configuration.ranks)
        .blocks(configuration.blocks)
        .window_bytes(configuration.window_bytes)
        .extra_window_bytes(configuration.extra_window_bytes)
        .skip_products(configuration.skip_products)
        .ccu_revision(configuration.ccu_revision.into())
        .deny_warnings(args.denies("warnings"))
        .deny_assumptions(args.denies("assumptions"))
        .record(args.records());
    checker = args.allow.iter().copied().fold(checker, Checker::allow);
    checker = args.denied_rules().fold(checker, Checker::deny);
    args.budgets.apply(checker, args.replay.is_some())
}

fn build(args: &Args, configuration: &Configuration) -> Build {
    let build = args.files.iter().fold(Build::new(configuration.platform), Build::file);
    let build = args.operators.iter().fold(build, Build::operator);
    let build = args.include.iter().fold(build, Build::include);
    let build = configuration.kernel_type.iter().fold(build, |build, name| build.kernel_type(name.0));
    let build = configuration.auto_sync.iter().fold(build, |build, &switch| build.auto_sync(switch == Switch::On));
    configuration.defines.iter().fold(build, |build, define| build.define(define.to_string()))
}

/// Returns the outcome, and what writes its files. `tell` hears how far the check has come.
pub(super) fn run(
    args: &Args,
    configuration: Configuration,
    replay: Option<Replay>,
    tell: impl Fn(Message) + Clone + 'static,
) -> Result<(Outcome, impl FnOnce(&Outcome) -> Result<()>)> {
    let replayed = replay.is_some();
    let checker = replay.into_iter().fold(checker(args, &configuration), Checker::replay);
    checker.validate()?;

    tell(Message::Compiling);
    let started = Instant::now();
    let program = build(args, &configuration).compile()?;
    let compile = Rc::new(Cell::new(started.elapsed()));
    let (builder, total, since) = (tell.clone(), compile.clone(), Cell::new(started));
    let program = program.on_build(move |starts| {
        let elapsed = since.replace(Instant::now()).elapsed();
        total.set(total.get() + if starts { Duration::ZERO } else { elapsed });
        builder(if starts { Message::Compiling } else { Message::Checking });
    });
    tell(Message::Checking);
    let (next, done, ranks) = (Cell::new(Instant::now()), Rc::new(Cell::new(0)), u64::from(configuration.ranks));
    let (counter, teller) = (done.clone(), tell.clone());
    let show = Rc::new(move |launches: u64, bytes| {
        if Instant::now() >= next.get() {
            next.set(Instant::now() + PROGRESS_INTERVAL);
            teller(Message::Progress { executions: done.get(), launch: launches.div_ceil(ranks), bytes });
        }
    });
    let during = show.clone();
    let checker =
        checker.on_activity(move |so_far| during(so_far.launches, so_far.bytes)).on_progress(move |executions| {
            counter.set(executions);
            show(0, 0);
        });
    let mut report = checker.run(&program)?;
    let compile = compile.get();
    let seconds = Seconds { compile: compile.as_secs_f64(), check: (started.elapsed() - compile).as_secs_f64() };

    let proves = report.verdict == sim::Verdict::Pass && !replayed;
    let mut outcome = Outcome {
        verdict: match report.verdict {
            sim::Verdict::Fail => Verdict::Fail,
            // One schedule proves nothing about the others.
            _ if proves => Verdict::Pass,
            _ => Verdict::Inconclusive,
        },
        executions: report.executions,
        ran: proves.then_some(report.activity),
        calls: if proves { calls(&program) } else { Vec::new() },
        lines: if args.coverage.is_some() { lines(&program) } else { Lines::new() },
        seconds,
        findings: report.findings.iter().map(finding).collect(),
        reasons: report.gaps.clone(),
        assumptions: report.assumptions.clone(),
        own_blocking: report.activity.own_blockings > 0,
        configuration,
        operators: args.operators.iter().map(|folder| folder.display().to_string()).collect(),
        allowed: args.allow.iter().map(|rule| rule.to_string()).collect(),
        replay: None,
        replayed,
    };
    if replayed && outcome.verdict != Verdict::Fail {
        outcome.reasons.push("check again without --replay to judge every schedule".into());
    }
    let saved = report.replay.take().map(|schedule| save_replay(args, &outcome.configuration, schedule)).transpose();
    let saved = saved.map(|replay| outcome.replay = replay);
    let write_files = move |outcome: &Outcome| {
        let dumped = args.dump.iter().try_for_each(|folder| inspect::write_dumps(folder, &report.dumps));
        saved.and(dumped).and(args.draw(outcome, Some(&report)))
    };
    Ok((outcome, write_files))
}

fn calls(program: &Compiled) -> Vec<Call> {
    let call =
        |site: CallSite| Call { name: site.name.into(), place: Place::from(&site.location), reached: site.reached };
    program.call_sites().into_iter().map(call).collect()
}

fn lines(program: &Compiled) -> Lines {
    let mut files: BTreeMap<String, BTreeMap<u32, bool>> = BTreeMap::new();
    for (file, lines) in program.lines() {
        // Two spellings may name one file.
        let all = files.entry(Place::from(&sim::Location::new(file, 0, 0)).file).or_default();
        lines.into_iter().for_each(|(line, ran)| *all.entry(line).or_default() |= ran);
    }
    files.into_iter().map(|(file, lines)| (file, lines.into_iter().collect())).collect()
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
    let file = path.to_string_lossy().into_owned();
    let command = match args.subject {
        Some(_) => format!("hccl_sched.check(..., replay={})", serde_json::to_string(&file)?),
        None => output::shell_command(&words),
    };
    Ok(SavedReplay { file, command })
}
