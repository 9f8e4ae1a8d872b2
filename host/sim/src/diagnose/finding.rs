//! Findings and steps, as a report gives them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hccl_sched_core::{Rule, ServerType, Severity};

use crate::order::Pipe;
use crate::sites::Location;

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule, which also says what a device would do and how to fix it.
    pub rule: Rule,
    /// How much it matters here.
    pub severity: Severity,
    /// What happened, in one line.
    pub message: String,
    /// The rank that the message speaks of.
    pub rank: u32,
    /// The core that the message speaks of: `AIV0`, `AIC3`, `host` or `server0`.
    pub core: String,
    /// The source lines involved, the main one first.
    pub labels: Vec<Label>,
    /// Further facts.
    pub notes: Vec<String>,
    /// Every rank and core with the same cause.
    pub touched: Vec<(u32, String)>,
    /// The [steps](crate::Report::steps) that it speaks of: those of its labels, and the return of a core that others wait for.
    /// Empty if it was not made in the recorded execution.
    pub steps: Vec<usize>,
}

impl Finding {
    /// The main source line.
    pub fn location(&self) -> Option<&Location> {
        self.labels.iter().find_map(|label| label.frames.first())
    }

    /// The cores touched, in words: `AIV1-AIV3 of ranks 0-7`.
    pub fn extent(&self) -> String {
        extent(&self.touched)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.rule, self.message)?;
        for label in &self.labels {
            match label.frames.first() {
                Some(location) => write!(f, "\n  --> {location}: {}", label.text)?,
                None => write!(f, "\n  --> {}", label.text)?,
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        write!(f, "\n  on: {}", self.extent())
    }
}

pub(crate) fn extent(touched: &[(u32, String)]) -> String {
    let mut by_rank: BTreeMap<u32, Vec<&str>> = BTreeMap::new();
    touched.iter().for_each(|(rank, core)| by_rank.entry(*rank).or_default().push(core));
    let mut groups: Vec<(String, Vec<u32>)> = Vec::new();
    for (rank, cores) in by_rank {
        let cores = list_cores(cores);
        match groups.iter_mut().find(|(same, _)| *same == cores) {
            Some((_, ranks)) => ranks.push(rank),
            None => groups.push((cores, vec![rank])),
        }
    }
    groups.into_iter().map(|(cores, ranks)| format!("{cores} of {}", list_ranks(ranks))).collect::<Vec<_>>().join("; ")
}

/// `rank 3` or `ranks 0-2, 5`.
pub fn list_ranks(ranks: impl IntoIterator<Item = u32>) -> String {
    let ranks: Vec<_> = ranks.into_iter().map(|rank| ("", Some(rank))).collect();
    format!("{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, list(ranks))
}

/// `AIC0, AIV1-AIV3`.
pub fn list_cores(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    let parts = names.iter().map(|name| name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len()));
    list(parts.map(|(stem, number)| (stem, number.parse().ok())).collect())
}

fn list(mut items: Vec<(&str, Option<u32>)>) -> String {
    items.sort_unstable();
    items.dedup();
    let name = |&(stem, number): &(&str, Option<u32>)| number.map_or(stem.to_owned(), |n| format!("{stem}{n}"));
    let runs = items.chunk_by(|a, b| a.0 == b.0 && a.1.map(|n| n + 1) == b.1).map(|run| match run {
        [first, .., last] => format!("{}-{}", name(first), name(last)),
        _ => name(&run[0]),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// A remark on a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// The user's innermost line, then its callers. Empty if the place is not known.
    pub frames: Vec<Location>,
    /// What happens there.
    pub text: String,
    /// Which of the recorded [steps](crate::Report::steps) that is.
    pub step: Option<usize>,
}

/// One step of a recorded execution.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The rank that took it.
    pub rank: u32,
    /// The core that took it, named as in a [`Finding`].
    pub core: String,
    /// What kind of step it is.
    pub kind: StepKind,
    /// The pipe of the core that does the work.
    pub pipe: Pipe,
    /// The step in words: `Commit(0)`.
    pub text: String,
    /// Where it was called.
    pub location: Option<Location>,
    /// The calls that lead there, innermost first.
    pub callers: Arc<[Location]>,
    /// The earlier steps of other cores that it had to wait for, by index.
    pub after: Vec<usize>,
    /// For a round, the bytes that the rank sent; for computation, the bytes that the core touched.
    pub bytes: u64,
    /// Whether it never finished.
    pub blocked: bool,
    /// For a barrier, the first of its members' steps. They all end together.
    pub meeting: Option<usize>,
}

/// The kind of a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StepKind {
    /// The host starts a kernel.
    Launch,
    /// The loads, stores or vector calls of one line, between two steps that synchronise.
    Compute,
    /// A call that returns a handle.
    Prepare,
    /// `Commit`.
    Commit,
    /// A server moves data.
    Round,
    /// `Wait`, `Iterate` or a polling loop.
    Wait,
    /// `SyncAll`, or the hosts' barrier.
    Barrier,
    /// A cross-core flag is set or awaited.
    Flag,
    /// `Finalize`.
    Finalize,
    /// Any other call.
    Other,
    /// Like `Compute`, in the memory of another rank.
    Transfer,
}

/// The protocol words of one rank and group, as they would be dumped from a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dump {
    /// The rank.
    pub rank: u32,
    /// The communicator's index.
    pub group: u8,
    /// The server, which decides the layout.
    pub server: ServerType,
    /// AICPU: the message area. CCU: the workspace from the area's base, then XN, then CKE.
    pub bytes: Vec<u8>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_are_folded() {
        assert_eq!(list_cores(["AIV2", "AIV10", "host", "AIV1", "AIC0", "AIV3"]), "AIC0, AIV1-AIV3, AIV10, host");
        assert_eq!(list_ranks([5, 0, 1, 2]), "ranks 0-2, 5");
        assert_eq!(list_ranks([3]), "rank 3");
    }
}
