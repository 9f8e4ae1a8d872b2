//! A timeline as one HTML page that needs no other file and no network.
//!
//! Everything that comes from the user travels as JSON, and `page.js` puts it on the page only as text nodes.

use std::io::Write;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::json;

use super::{Span, Timeline};
use crate::source;

/// A page of this many steps has some 30 MB, and still opens in seconds.
const MAX_SPANS: usize = 200_000;

pub(super) fn write(whole: &Timeline, out: &mut impl Write) -> Result<()> {
    let cut = (whole.spans.len() > MAX_SPANS).then(|| whole.cut(MAX_SPANS));
    let timeline = cut.as_ref().unwrap_or(whole);
    let labels = timeline.findings.iter().flat_map(|finding| &finding.labels).flat_map(|label| &label.frames);
    let places = timeline.chains.iter().flatten().chain(labels).chain(&timeline.remarked);
    let arrow_times: Vec<_> = timeline.arrows.iter().map(|&arrow| timeline.arrow_times(arrow)).collect();
    let made = json!({"seconds": SystemTime::UNIX_EPOCH.elapsed()?.as_secs(), "version": env!("CARGO_PKG_VERSION")});
    let data = json!({
        "timeline": timeline, "arrowTimes": arrow_times, "overlap": whole.overlap(), "sources": source::texts(places),
        "made": made,
    });
    // With no `<` left, nothing in the data can close the script element or open a comment.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), concat!(include_str!("chart.js"), include_str!("page.js")));
    Ok(write!(out, include_str!("page.html"), style = style, data = data, script = script)?)
}

impl Timeline {
    /// The spans that start before the `limit`-th does, and those that a failure is about.
    fn cut(&self, limit: usize) -> Self {
        let mut starts: Vec<_> = self.spans.iter().map(|span| span.start).collect();
        let end = *starts.select_nth_unstable_by(limit, f64::total_cmp).1;
        let keeps =
            |index, span: &Span| span.start < end || span.blocked || span.marked || self.lead_up.contains(&index);
        let (mut spans, mut moved) = (Vec::new(), vec![None; self.spans.len()]);
        for (index, span) in self.spans.iter().enumerate().filter(|&(index, span)| keeps(index, span)) {
            moved[index] = Some(spans.len());
            spans.push(span.clone());
        }
        let notice = format!(
            "The page is cut off at {end:.0} µs, with {} of {} steps; beyond, it has only those that lead to an error or \
             never finish. A Chrome trace (--timeline FILE.json) holds them all.",
            spans.len(),
            self.spans.len()
        );
        Self {
            spans,
            arrows: self.arrows.iter().filter_map(|&(from, to)| moved[from].zip(moved[to])).collect(),
            lead_up: self.lead_up.iter().filter_map(|&index| moved[index]).collect(),
            explanations: [&self.explanations[..], &[notice]].concat(),
            marks: self.marks.iter().map(|spans| spans.iter().map(|&span| moved[span?]).collect()).collect(),
            chains: self.chains.clone(),
            title: self.title.clone(),
            facts: self.facts.clone(),
            lanes: self.lanes.clone(),
            verdict: self.verdict,
            headline: self.headline.clone(),
            findings: self.findings.clone(),
            remarked: self.remarked.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Kind;
    use super::*;

    #[test]
    fn a_cut_keeps_the_start_and_the_failure_with_their_arrows() {
        let mut whole = Timeline::new("", Vec::new());
        let lane = whole.lane("rank 0", "AIV0");
        for step in 0..10 {
            whole.span(lane, Kind::Call, step.to_string(), f64::from(step)..f64::from(step + 1));
        }
        (whole.spans[9].blocked, whole.lead_up, whole.arrows) = (true, vec![7], vec![(0, 1), (1, 5), (7, 9)]);
        (whole.spans[6].marked, whole.marks) = (true, vec![vec![None, Some(6)]]);
        let cut = whole.cut(3);
        assert_eq!(cut.spans.iter().map(|span| &span.text).collect::<Vec<_>>(), ["0", "1", "2", "6", "7", "9"]);
        assert_eq!((cut.arrows, cut.lead_up), (vec![(0, 1), (4, 5)], vec![4]));
        assert_eq!(cut.marks, [[None, Some(3)]]);
        assert!(cut.explanations[0].contains("cut off at 3 µs, with 6 of 10 steps"));
    }
}
