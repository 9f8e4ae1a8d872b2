//! What Linux says about processes and their limits.

use std::fs;

use anyhow::{Result, ensure};
use rustix::process::{Pid, Resource, Signal, getppid, getrlimit, set_parent_process_death_signal};

/// A process at one moment.
pub(crate) struct Usage {
    /// In memory or swapped out. Address space that is only reserved does not count, and nor do mapped files.
    pub(crate) resident_bytes: u64,
    pub(crate) asleep: bool,
}

impl Usage {
    /// `None` if the process has ended.
    pub(crate) fn of(process: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let kilobytes = ["RssAnon", "RssShmem", "VmSwap"].map(|name| number(&status, name).unwrap_or_default());
        Some(Self { resident_bytes: kilobytes.iter().sum::<u64>() << 10, asleep: field(&status, "State")? == "S" })
    }
}

/// The first word after `name:`, in the text of a status file.
fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.split_whitespace().next()
}

fn number(status: &str, name: &str) -> Option<u64> {
    field(status, name)?.parse().ok()
}

/// Whether a debugger follows this process.
pub(crate) fn is_traced() -> bool {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| number(&status, "TracerPid").is_some_and(|id| id != 0))
}

/// Has this process killed when `parent`, which started it, ends.
pub(crate) fn end_with(parent: i32) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    ensure!(Pid::as_raw(getppid()) == parent, "process {parent} is not this one's parent");
    Ok(())
}

/// The setting that denies a check its address space, if there is one, as a sentence without its full stop.
pub(crate) fn address_space_limit() -> Option<String> {
    const NEED: &str = "A check reserves far more address space than it uses";
    let limits = [(Resource::As, "-v"), (Resource::Data, "-d")].into_iter();
    let limit = limits.filter_map(|(resource, option)| Some((getrlimit(resource).current? >> 10, option))).next();
    let strict = || fs::read_to_string("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.trim() == "2");
    match limit {
        Some((kilobytes, option)) => Some(format!(
            "{NEED}, and `ulimit {option}` is {kilobytes}: set it to `unlimited`, and bound memory with --memory-budget"
        )),
        None => strict().then(|| format!("{NEED}, which vm.overcommit_memory = 2 forbids")),
    }
}

/// The machine's part in an error. Compilers and the loader give their causes only as text, so that is what is read.
pub(crate) fn diagnose(error: &str) -> Option<String> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    if says(&["No space left on device", "Disk quota exceeded"]) {
        Some("The disk is full. Make room, or choose another place; HCCL_SCHED_CACHE sets that of the cache".into())
    } else if says(&["Cannot allocate memory", "out of memory", "memory exhausted", "failed to map segment"]) {
        address_space_limit()
    } else {
        None
    }
}
