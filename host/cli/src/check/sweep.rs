//! Checks a matrix of configurations, each in a process of its own.
//!
//! A kernel is native code with global variables, so processes keep the configurations from touching each other.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};

use super::{Args, Checked, Configuration, path_argument, single};
use crate::output;
use crate::report::{Outcome, Verdict};

pub(super) fn run(args: &Args, matrix: Vec<Configuration>) -> Result<Checked> {
    let slots = skip_impossible(args, &matrix)?;
    let progress = output::progress("", Some(matrix.len() as u64));
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(configuration) = matrix.get(index) else { break };
            let outcome = slots[index].get_or_init(|| match check(args, configuration, &[]) {
                Ok((outcome, printed)) => {
                    if !printed.is_empty() {
                        progress.suspend(|| output::eprintln(format_args!("[{configuration}]\n{printed}")));
                    }
                    outcome
                }
                Err(error) => Outcome::unchecked(configuration.clone(), Verdict::Error, format!("{error:#}")),
            });
            if outcome.verdict == Verdict::Fail {
                progress.set_message(format!("{} failed", failures.fetch_add(1, Ordering::Relaxed) + 1));
            }
            progress.inc(1);
        }
    };
    let jobs = args.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| (0..jobs.min(matrix.len())).for_each(|_| _ = scope.spawn(work)));

    let mut outcomes: Vec<_> = slots.into_iter().filter_map(OnceLock::into_inner).collect();
    outcomes.sort_by_key(|outcome| outcome.verdict);
    if outcomes.iter().all(|outcome| matches!(outcome.verdict, Verdict::Error | Verdict::Skipped)) {
        bail!("{}", outcomes[0].reasons.concat());
    }
    let files_written = write_files(args, &mut outcomes[0]);
    Ok((outcomes, files_written))
}

/// A slot for each outcome, filled already where the platform has no such size. A size that none of the platforms has
/// is a mistake.
fn skip_impossible(args: &Args, matrix: &[Configuration]) -> Result<Vec<OnceLock<Outcome>>> {
    let validate = |configuration: &Configuration| single::checker(args, configuration).validate();
    let slot = |configuration: &Configuration| {
        let Err(error) = validate(configuration) else { return Ok(OnceLock::new()) };
        let on = |other: &Configuration| Configuration { platform: other.platform, ..configuration.clone() };
        if !matrix.iter().any(|other| other.platform != configuration.platform && validate(&on(other)).is_ok()) {
            return Err(error.into());
        }
        Ok(Outcome::unchecked(configuration.clone(), Verdict::Skipped, error.to_string()).into())
    };
    matrix.iter().map(slot).collect()
}

/// The timeline, dumps and replay belong to the leading configuration, which is known only now. It runs again.
fn write_files(args: &Args, leader: &mut Outcome) -> Result<()> {
    let timelines = args.timeline.files.iter().map(|path| ("--timeline", path));
    let files = timelines
        .chain(args.dump.iter().map(|path| ("--dump", path)))
        .chain(args.save_replay.iter().map(|path| ("--save-replay", path)));
    let options: Vec<_> = files.flat_map(|(option, path)| [option.into(), path_argument(path)]).collect();
    if !options.is_empty() && leader.verdict != Verdict::Error {
        leader.replay = check(args, &leader.configuration, &options)?.0.replay;
    }
    Ok(())
}

/// Runs this program on one configuration. Returns its outcome and what the kernel printed.
fn check(args: &Args, configuration: &Configuration, options: &[OsString]) -> Result<(Outcome, String)> {
    let words = args.common_command();
    let child = Command::new(env::current_exe()?)
        .arg0(&words[0])
        .args(&words[1..])
        .args(configuration.arguments())
        .args(options)
        .args(["--format", "json"])
        .env_remove("CLICOLOR_FORCE")
        .stdin(Stdio::null())
        .output()
        .context("cannot start a process for the configuration")?;
    let printed = String::from_utf8_lossy(&child.stderr).trim_end().to_owned();
    match (child.status.code(), serde_json::from_slice(&child.stdout)) {
        (Some(0 | 1 | 3), Ok(outcome)) => Ok((outcome, printed)),
        (Some(2), _) => Err(anyhow!("{}", printed.strip_prefix("error: ").unwrap_or(&printed))),
        _ => Err(anyhow!("the check ended without a report ({})\n{printed}", child.status)),
    }
}
