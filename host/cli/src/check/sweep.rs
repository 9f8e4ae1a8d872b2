//! Checks a matrix of configurations, each in a process of its own.
//!
//! A kernel is native code with global variables, so processes keep the configurations from touching each other.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, ensure};

use super::supervisor::Job;
use super::{Args, Checked, Configuration, single};
use crate::output;
use crate::report::{Outcome, Verdict};

pub(super) fn run(args: &Args, matrix: Vec<Configuration>) -> Result<Checked<Vec<Outcome>>> {
    let slots: Vec<_> = skip_impossible(args, &matrix)?
        .into_iter()
        .map(|skipped| skipped.map_or_else(OnceLock::new, OnceLock::from))
        .collect();
    let progress = output::progress("", Some(matrix.len() as u64));
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(configuration) = matrix.get(index) else { break };
            let outcome =
                slots[index].get_or_init(|| match (Job { args, configuration, with_files: false }).run_captured() {
                    Ok(((mut outcome, files_written), printed)) => {
                        outcome.reasons.extend(files_written.err().as_ref().map(output::describe));
                        if !printed.is_empty() {
                            progress.suspend(|| output::eprintln(format_args!("[{configuration}]\n{printed}")));
                        }
                        outcome
                    }
                    Err(error) => args.unchecked(configuration, Verdict::Error, output::describe(&error)),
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
    ensure_any_ran(&outcomes)?;
    let files_written = write_files(args, &mut outcomes[0]);
    Ok((outcomes, files_written))
}

/// If no configuration could be checked, the input is bad, and the first one's reason says how.
pub(super) fn ensure_any_ran(sorted: &[Outcome]) -> Result<()> {
    let ran = |outcome: &Outcome| !matches!(outcome.verdict, Verdict::Error | Verdict::Skipped);
    ensure!(sorted.iter().any(ran), "{}", sorted[0].reasons.concat());
    Ok(())
}

/// An outcome for each configuration whose platform has no such size. A size that none of the platforms has is a mistake.
pub(super) fn skip_impossible(args: &Args, matrix: &[Configuration]) -> Result<Vec<Option<Outcome>>> {
    let validate = |configuration: &Configuration| single::checker(args, configuration).validate();
    let lack = |configuration: &Configuration| {
        let (platform, fewest) = (configuration.platform, configuration.platform.min_ranks());
        let too_few = || format!("a communicator on {platform} has at least {fewest} ranks");
        validate(configuration).err().map(|error| error.to_string()).or((configuration.ranks < fewest).then(too_few))
    };
    let slot = |configuration: &Configuration| {
        let Some(reason) = lack(configuration) else { return Ok(None) };
        let on = |other: &Configuration| Configuration { platform: other.platform, ..configuration.clone() };
        if !matrix.iter().any(|other| other.platform != configuration.platform && lack(&on(other)).is_none()) {
            // A kernel that does not communicate can run on fewer ranks than a communicator has.
            return Ok(validate(configuration).map(|()| None)?);
        }
        Ok(args.unchecked(configuration, Verdict::Skipped, reason).into())
    };
    matrix.iter().map(slot).collect()
}

/// The timeline, dumps and replay belong to the leading configuration, which is known only now. It runs again.
fn write_files(args: &Args, leader: &mut Outcome) -> Result<()> {
    if args.file_options().is_empty() || leader.verdict == Verdict::Error {
        return Ok(());
    }
    let job = Job { args, configuration: &leader.configuration, with_files: true };
    let ((again, files_written), _) = job.run_captured()?;
    // Recording costs time and memory, so a budget may end that did not before.
    ensure!(
        again.verdict <= leader.verdict || leader.verdict != Verdict::Fail,
        "the files do not show the failure: {}",
        again.reasons.join("; ")
    );
    if again.verdict <= leader.verdict {
        *leader = again;
    }
    files_written
}
