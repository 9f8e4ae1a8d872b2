//! Runs one configuration in a child process, and holds it to the budgets from outside.
//!
//! A kernel is native code that shares an allocator and an address space with the checker, so it can hang or crash the
//! checker itself. A `pass` therefore counts only if the child reports it and then exits as it should.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::link::Message;
use super::{Args, Checked, Configuration, path_argument};
use crate::report::{Outcome, Verdict};
use crate::system::{self, Usage};

/// How often the child is looked at. Memory can be touched at a few GB/s, so it overshoots by some tens of MB.
const TICK: Duration = Duration::from_millis(10);
/// How much of what a child prints is kept, where it is captured.
const MAX_PRINTED_BYTES: u64 = 16 << 20;
const HEAP_ADVICE: &str = "Look for a double free, a use after free or an overrun of the heap in the host function";

/// One configuration's check.
pub(super) struct Job<'a> {
    pub(super) args: &'a Args,
    pub(super) configuration: &'a Configuration,
    /// Whether to write the timeline, dumps and replay file that the options ask for.
    pub(super) with_files: bool,
}

impl Job<'_> {
    /// Runs the check, and lets the kernel print to standard error. `observe` sees each message as it comes.
    pub(super) fn run(&self, observe: impl Fn(&Message)) -> Result<Checked<Outcome>> {
        self.supervise(Stdio::inherit(), observe)
    }

    /// Runs the check, and returns what the kernel printed too.
    pub(super) fn run_captured(&self) -> Result<(Checked<Outcome>, String)> {
        let (mut reader, writer) = io::pipe()?;
        let printed = thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            (&mut reader).take(MAX_PRINTED_BYTES).read_to_end(&mut bytes)?;
            let more = io::copy(&mut reader, &mut io::sink())?;
            let cut = if more > 0 { format!("\n[and {more} bytes more]") } else { String::new() };
            io::Result::Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned() + &cut)
        })?;
        let checked = self.supervise(writer.into(), |_| ())?;
        Ok((checked, printed.join().expect("reading does not panic")?))
    }

    fn supervise(&self, stderr: Stdio, observe: impl Fn(&Message)) -> Result<Checked<Outcome>> {
        let (mut child, messages) = self.start(stderr).context("cannot start a process for the check")?;
        let mut run = Run::new();
        let overrun = loop {
            match messages.recv_timeout(TICK) {
                Ok(message) => {
                    observe(&message);
                    run.hear(message);
                }
                Err(RecvTimeoutError::Timeout) => {}
                // The socket closes a moment before its process has ended.
                Err(RecvTimeoutError::Disconnected) => thread::sleep(TICK / 20),
            }
            if child.has_ended()? {
                break None;
            }
            if let Some(overrun) = run.overrun(self.args, child.0.id()) {
                break Some(overrun);
            }
        };
        let status = child.end()?;
        // What is still in the socket. A process that left the child's group could keep it open for ever.
        while let Ok(message) = messages.recv_timeout(Duration::from_secs(1)) {
            run.hear(message);
        }
        let finished = status.success() && (run.outcome.is_some() || run.error.is_some());
        let mishap = (!finished).then(|| overrun.unwrap_or_else(|| describe_death(status)));
        run.conclude(self, mishap)
    }

    fn start(&self, stderr: Stdio) -> io::Result<(Supervised, Receiver<Message>)> {
        let mut words = self.args.common_command();
        words.extend(self.configuration.arguments().into_iter().map(OsString::from));
        words.extend(self.with_files.then(|| self.args.file_options()).into_iter().flatten());
        // The child only gathers the lines.
        words.extend(self.args.coverage.iter().flat_map(|path| ["--coverage".into(), path_argument(path)]));
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(env::current_exe()?);
        command.arg0(&words[0]).args(&words[1..]).arg("--supervised").stdout(OwnedFd::from(theirs)).stderr(stderr);
        let child = Supervised(command.spawn()?, None);
        let (sender, messages) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let lines = BufReader::new(ours).lines().map_while(Result::ok);
            lines.map_while(|line| serde_json::from_str(&line).ok()).try_for_each(|message| sender.send(message))
        })?;
        Ok((child, messages))
    }
}

/// A child and, once it is reaped, its status. It ends, with all that it started, when this is dropped.
struct Supervised(Child, Option<ExitStatus>);

impl Supervised {
    /// Leaves it unreaped, so that its number names its group and no other process.
    fn has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(Pid::from_child(&self.0)), options)?.is_some())
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.1 {
            return Ok(status);
        }
        // There is no such group before the child has made it.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        self.0.kill()?;
        Ok(*self.1.insert(self.0.wait()?))
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// What has been heard of a child.
struct Run {
    started: Instant,
    /// Time spent checking before the latest compilation.
    checked: Duration,
    /// Since when it has been checking, or writing files. `None` while it compiles.
    since: Option<Instant>,
    executions: u64,
    outcome: Option<Outcome>,
    error: Option<String>,
}

impl Run {
    fn new() -> Self {
        Self {
            started: Instant::now(),
            checked: Duration::ZERO,
            since: None,
            executions: 0,
            outcome: None,
            error: None,
        }
    }

    fn elapsed(&self) -> Duration {
        self.checked + self.since.map(|since| since.elapsed()).unwrap_or_default()
    }

    fn hear(&mut self, message: Message) {
        match message {
            Message::Compiling => (self.checked, self.since) = (self.elapsed(), None),
            Message::Checking => (self.checked, self.since) = (self.elapsed(), Some(Instant::now())),
            Message::Progress { executions, .. } => self.executions = executions,
            Message::Outcome(outcome) => {
                (self.outcome, self.checked, self.since) = (Some(*outcome), Duration::ZERO, Some(Instant::now()));
            }
            Message::Error(error) => self.error = Some(error),
        }
    }

    /// The budget that the child has overrun, as a reason for the verdict.
    fn overrun(&self, args: &Args, child: u32) -> Option<String> {
        self.since?;
        let usage = Usage::of(child)?;
        if usage.resident_bytes > args.budgets.memory_bytes() {
            return Some(args.budgets.memory_has_ended());
        }
        let allowed = match self.outcome {
            None => args.budgets.patience(args.records()),
            Some(_) => args.budgets.patience_for_files(),
        };
        (self.elapsed() > allowed).then(|| {
            let state = match usage.asleep {
                true => format!("It was blocked, in a call that waits or in a damaged allocator.\n{HEAP_ADVICE}."),
                false => "It was busy in one call. If that only takes long, raise --time-budget.".to_owned(),
            };
            format!("{}, and the check was stopped from outside\n{state}", args.budgets.time_has_ended())
        })
    }

    /// `mishap` says why the child did not end in order.
    fn conclude(self, job: &Job, mishap: Option<String>) -> Result<Checked<Outcome>> {
        let (check, total) = (self.elapsed().as_secs_f64(), self.started.elapsed().as_secs_f64());
        match (self.outcome, self.error, mishap) {
            (None, Some(error), _) => Err(anyhow!(error)),
            (Some(outcome), error, None) => Ok((outcome, error.map_or(Ok(()), |error| Err(anyhow!(error))))),
            // An error that was found stays found.
            (Some(outcome), _, Some(mishap)) if outcome.verdict == Verdict::Fail => {
                Ok((outcome, Err(anyhow!("after its verdict, {mishap}"))))
            }
            (Some(mut outcome), _, Some(mishap)) => {
                outcome.verdict = Verdict::Inconclusive;
                outcome.reasons.push(mishap);
                Ok((outcome, Ok(())))
            }
            (None, None, mishap) => {
                let reason = mishap.unwrap_or_default();
                let mut outcome = job.args.unchecked(job.configuration, Verdict::Inconclusive, reason);
                (outcome.executions, outcome.seconds.check, outcome.seconds.compile) =
                    (self.executions, check, total - check);
                let files = job.with_files.then(|| job.args.draw(&outcome, None));
                Ok((outcome, files.unwrap_or(Ok(()))))
            }
        }
    }
}

fn describe_death(status: ExitStatus) -> String {
    let advice = match status.signal() {
        Some(signal) if signal == Signal::KILL.as_raw() => "The system does that when it runs out of memory".to_owned(),
        Some(_) => format!("{HEAP_ADVICE}. With --in-process, a debugger shows the place"),
        None => "The kernel has ended it, or hccl-sched has a fault".to_owned(),
    };
    let limit = system::address_space_limit().map(|limit| format!("\n{limit}.")).unwrap_or_default();
    format!("the check's process ended early ({status})\n{advice}.{limit}")
}
