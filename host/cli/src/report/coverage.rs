//! What of the source a check has run, merged over a sweep: its lines as lcov, and the calls that no core reached.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Outcome, printable};
use crate::output::counted;
use crate::source::Place;

/// The human report names this many of the calls that no core reached.
const MAX_NAMED: usize = 6;

/// By file and line, whether it ran.
pub(crate) type Lines = BTreeMap<String, Vec<(u32, bool)>>;

/// A call in the source that communicates or synchronises.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) place: Place,
    pub(crate) reached: bool,
}

/// The calls that were reached in none of `outcomes`. An operator often brings whole files for other chips and tiling
/// keys, so a gap in a file that is in use comes first.
pub(super) fn unreached(outcomes: &[Outcome]) -> Vec<&Call> {
    let calls = outcomes.iter().flat_map(|outcome| &outcome.calls);
    let mut seen: HashSet<_> =
        calls.clone().filter(|call| call.reached).map(|call| (&call.name, &call.place)).collect();
    let in_use: HashSet<_> = seen.iter().map(|(_, place)| &place.file).collect();
    let mut unreached: Vec<_> = calls.filter(|call| seen.insert((&call.name, &call.place))).collect();
    unreached.sort_by_key(|call| !in_use.contains(&call.place.file));
    unreached
}

/// A sentence on those calls, if there are any.
pub(super) fn gaps(outcomes: &[Outcome]) -> Option<String> {
    let calls = unreached(outcomes);
    let named = calls.iter().take(MAX_NAMED).map(|call| format!("{} at {}", call.name, call.place.short()));
    let more = calls.len().checked_sub(MAX_NAMED).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {} (see --format json)", counted(more as u64, "more call")));
    let list = named.chain(more).reduce(|list, item| format!("{list}, {item}"))?;
    Some(printable(&format!("No core reached {list}.")))
}

/// Writes a tracefile, in which a line's count is the number of configurations that ran it.
pub(crate) fn write_lcov(outcomes: &[Outcome], out: &mut impl Write) -> io::Result<()> {
    let mut files: BTreeMap<&str, BTreeMap<u32, u32>> = BTreeMap::new();
    for (file, lines) in outcomes.iter().flat_map(|outcome| &outcome.lines) {
        let counts = files.entry(file).or_default();
        lines.iter().for_each(|&(line, ran)| *counts.entry(line).or_default() += u32::from(ran));
    }
    for (file, counts) in files {
        // The format has no way to quote a line break.
        writeln!(out, "TN:\nSF:{}", file.replace(['\n', '\r'], "\u{fffd}"))?;
        counts.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
        let hit = counts.values().filter(|&&count| count > 0).count();
        writeln!(out, "LF:{}\nLH:{hit}\nend_of_record", counts.len())?;
    }
    Ok(())
}
