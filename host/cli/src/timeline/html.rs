//! A timeline as one HTML page that needs no other file and no network.
//!
//! Everything that comes from the user travels as JSON, and `page.js` puts it on the page only as text nodes.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::Timeline;
use crate::source;

pub(super) fn write(timeline: &Timeline, out: &mut impl Write) -> Result<()> {
    let labels = timeline.findings.iter().flat_map(|finding| &finding.labels).flat_map(|label| &label.frames);
    let sources = source::texts(timeline.spans.iter().filter_map(|span| span.place.as_ref()).chain(labels));
    let arrow_times: Vec<_> = timeline.arrows.iter().map(|&arrow| timeline.arrow_times(arrow)).collect();
    let data =
        json!({"timeline": timeline, "arrowTimes": arrow_times, "overlap": timeline.overlap(), "sources": sources});
    // With no `<` left, nothing in the data can close the script element or open a comment.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    Ok(write!(out, include_str!("page.html"), style = style, data = data, script = script)?)
}
