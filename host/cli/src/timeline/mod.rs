//! A schedule in modelled time: lanes, the spans on them, and arrows between spans.
//!
//! `check` and `plan` each fill a [`Timeline`]. It is written as a Chrome trace or as one HTML page.

mod check;
mod html;
mod plan;
mod trace;

use std::cell::LazyCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use crate::output;
use crate::report::{Finding, Verdict};
use crate::source::Place;

/// The option that asks for a timeline.
#[derive(Clone, clap::Args)]
#[group(id = "timelines")]
pub(crate) struct Args {
    /// Write the schedule as a page (FILE.html) or a Chrome trace for Perfetto (FILE.json); may be repeated
    #[arg(id = "timeline", long = "timeline", value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(known_format))]
    pub(crate) files: Vec<PathBuf>,
}

impl Args {
    /// Writes the timeline to each file that was asked for. With none, it is not even drawn.
    pub(crate) fn write(&self, draw: impl FnOnce() -> Timeline) -> Result<()> {
        let timeline = &LazyCell::new(draw);
        self.files.iter().try_for_each(|path| {
            let write = if has_extension(path, "json") { trace::write } else { html::write };
            output::write_file(path, |file| write(timeline, file))
        })
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn known_format(path: PathBuf) -> Result<PathBuf, &'static str> {
    let known = ["html", "htm", "json"].iter().any(|extension| has_extension(&path, extension));
    if known { Ok(path) } else { Err("the name must end in .html (a page) or .json (a Chrome trace)") }
}

/// What a span does, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Compute,
    /// A server moves data.
    Round,
    /// A core reads or writes another rank's memory.
    Transfer,
    Commit,
    Wait,
    Barrier,
    /// Any other call.
    Call,
    /// What a plan is compared with. It is no part of the schedule, so a trace leaves it out.
    Serial,
}

#[derive(Clone, Serialize)]
struct Lane {
    group: String,
    name: String,
}

#[derive(Clone, Serialize)]
struct Span {
    lane: usize,
    kind: Kind,
    text: String,
    /// In microseconds.
    start: f64,
    end: f64,
    /// Its place among the timeline's `chains`.
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<usize>,
    /// On a core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pipe: Option<String>,
    /// A finding speaks of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    marked: bool,
    /// The step never finishes; `end` is only where the picture stops.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    blocked: bool,
}

/// Lanes that share a group must be added one after the other, and a lane's spans in order of time.
#[derive(Default, Serialize)]
pub(crate) struct Timeline {
    title: String,
    /// Sentences shown under the title.
    facts: Vec<String>,
    lanes: Vec<Lane>,
    spans: Vec<Span>,
    /// Source lines, each followed by its callers.
    chains: Vec<Vec<Place>>,
    /// The second span had to wait for the first.
    arrows: Vec<(usize, usize)>,
    verdict: Option<Verdict>,
    /// What follows the verdict on its line, and the lines that qualify it, as in the terminal.
    headline: String,
    explanations: Vec<String>,
    findings: Vec<Finding>,
    /// For each finding, the span of each label, and then the further spans that it speaks of.
    marks: Vec<Vec<Option<usize>>>,
    /// The first line that a reason or an assumption names.
    remarked: Option<Place>,
    /// The spans that lead to the first error, in order of time.
    lead_up: Vec<usize>,
}

impl Timeline {
    fn new(title: impl Into<String>, facts: Vec<String>) -> Self {
        Self { title: title.into(), facts, ..Self::default() }
    }

    /// Adds a lane and returns its number.
    fn lane(&mut self, group: impl Into<String>, name: impl Into<String>) -> usize {
        self.lanes.push(Lane { group: group.into(), name: name.into() });
        self.lanes.len() - 1
    }

    /// Adds a span, with its time in microseconds, and returns its number.
    fn span(&mut self, lane: usize, kind: Kind, text: impl Into<String>, time: Range<f64>) -> usize {
        let Range { start, end } = time;
        self.spans.push(Span {
            lane,
            kind,
            text: text.into(),
            start,
            end,
            chain: None,
            pipe: None,
            marked: false,
            blocked: false,
        });
        self.spans.len() - 1
    }

    /// The times at which an arrow leaves and arrives. A round starts after its causes; all else ends after them.
    fn arrow_times(&self, (from, to): (usize, usize)) -> (f64, f64) {
        let (from, to) = (&self.spans[from], &self.spans[to]);
        let arrives = if from.end <= to.start { to.start } else { from.end.min(to.end) };
        (from.end.min(arrives).max(from.start), arrives)
    }

    /// How long the first group computes, communicates, and does both at once.
    pub(crate) fn overlap(&self) -> Overlap {
        let counted = self.spans.iter().filter(|span| self.lanes[span.lane].group == self.lanes[0].group);
        let busy = |kinds: &[Kind]| {
            let spans = counted.clone().filter(|span| !span.blocked && kinds.contains(&span.kind));
            covered(spans.map(|span| span.start..span.end).collect())
        };
        let (compute, communication) = (busy(&[Kind::Compute]), busy(&[Kind::Round, Kind::Transfer]));
        let both = (compute + communication - busy(&[Kind::Compute, Kind::Round, Kind::Transfer])).max(0.0);
        Overlap { compute, communication, both }
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Overlap {
    pub(crate) compute: f64,
    pub(crate) communication: f64,
    pub(crate) both: f64,
}

/// The length of the union of `intervals`.
fn covered(mut intervals: Vec<Range<f64>>) -> f64 {
    intervals.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (mut total, mut reached) = (0.0, 0.0_f64);
    for interval in intervals {
        total += (interval.end - interval.start.max(reached)).max(0.0);
        reached = reached.max(interval.end);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_counts_simultaneous_cores_once_and_only_the_first_group() {
        let mut timeline = Timeline::new("", Vec::new());
        let lanes = ["AIC0", "AIC1", "server0"].map(|name| timeline.lane("rank 0", name));
        let elsewhere = timeline.lane("rank 1", "AIC0");
        timeline.span(lanes[0], Kind::Compute, "", 0.0..10.0);
        timeline.span(lanes[1], Kind::Compute, "", 2.0..12.0);
        timeline.span(lanes[2], Kind::Round, "", 8.0..20.0);
        timeline.span(elsewhere, Kind::Compute, "", 0.0..99.0);
        assert_eq!(timeline.overlap(), Overlap { compute: 12.0, communication: 12.0, both: 4.0 });
    }
}
