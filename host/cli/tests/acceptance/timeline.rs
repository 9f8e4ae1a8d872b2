//! What the page of every failing case has to show. `tests/reports/test_page.py` tries how a browser shows it.

use std::collections::HashMap;

use libtest_mimic::Failed;
use serde::Deserialize;
use serde_json::Value;

use crate::ensure;

/// The first two labels of these findings are accesses.
const RACES: [&str; 4] = ["data-race", "send-race", "recv-race", "pipe-race"];

#[derive(Deserialize)]
struct Page {
    timeline: Timeline,
    sources: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Timeline {
    lanes: Vec<Lane>,
    spans: Vec<Span>,
    chains: Vec<Vec<Value>>,
    findings: Vec<Finding>,
    marks: Vec<Vec<Option<usize>>>,
}

#[derive(Deserialize)]
struct Lane {
    group: String,
    name: String,
}

#[derive(Debug, Deserialize)]
struct Span {
    lane: usize,
    text: String,
    end: f64,
    chain: Option<usize>,
    #[serde(default)]
    marked: bool,
    #[serde(default)]
    blocked: bool,
}

#[derive(Debug, Deserialize)]
struct Finding {
    rule: String,
    severity: String,
    message: String,
    labels: Vec<Label>,
}

#[derive(Debug, Deserialize)]
struct Label {
    text: String,
    frames: Vec<Value>,
}

pub(crate) fn judge(html: &str) -> Result<(), Failed> {
    let data = html.split(r#"type="application/json">"#).nth(1).and_then(|rest| rest.split("</script>").next());
    let page: Page = serde_json::from_str(data.ok_or("the page has no data")?)?;
    let Timeline { findings, marks, .. } = &page.timeline;
    ensure(!findings.is_empty() && findings.len() == marks.len(), "the page lacks the findings".into())?;
    for (finding, marks) in findings.iter().zip(marks).filter(|(finding, _)| finding.severity == "error") {
        let judged = labels_are_steps(&page, finding, marks).and_then(|steps| accesses_are_named(finding, &steps));
        judged.map_err(|fault| format!("{}[{}]: {fault}", finding.rule, finding.message))?;
    }
    Ok(barriers_end_together(&page.timeline)?)
}

/// Each label, be it an access or the cause of a hang, is a marked step that opens the terminal's lines.
fn labels_are_steps<'p>(page: &'p Page, finding: &Finding, marks: &[Option<usize>]) -> Result<Vec<&'p Span>, String> {
    let step = |(place, label): (usize, &Label)| {
        let span = marks.get(place).copied().flatten().map(|span| &page.timeline.spans[span]);
        let span = span.filter(|span| span.marked).ok_or_else(|| format!("no marked step for `{}`", label.text))?;
        let frames = span.chain.map_or(&[][..], |chain| &page.timeline.chains[chain]);
        let is_held = |frame: &Value| frame["file"].as_str().is_some_and(|file| page.sources.contains_key(file));
        if frames == label.frames && frames.iter().all(is_held) {
            Ok(span)
        } else {
            Err(format!("{label:?} is drawn as {span:?}, at {frames:?}"))
        }
    };
    finding.labels.iter().enumerate().map(step).collect()
}

/// The two accesses of a race are two steps, and each says what it does to which bytes. A race inside the client
/// has no bytes of the user's, and its steps are calls.
fn accesses_are_named(finding: &Finding, steps: &[&Span]) -> Result<(), String> {
    let is_named = |span: &Span| {
        let has_deed = ["read", "writ", "updat", "deliver"].iter().any(|deed| span.text.contains(deed));
        let has_bytes = span.text.split("bytes ").any(|rest| rest.contains("..") && rest.contains(" of "));
        (has_deed && has_bytes) || finding.message.contains("InitV2")
    };
    match steps {
        _ if !RACES.contains(&&*finding.rule) => Ok(()),
        [one, other, ..] if !std::ptr::eq(*one, *other) && is_named(one) && is_named(other) => Ok(()),
        _ => Err(format!("its accesses are drawn as {steps:?}")),
    }
}

/// The members are told from the lanes alone: all hosts, or a rank's cores of one kind, at their n-th such call.
fn barriers_end_together(timeline: &Timeline) -> Result<(), String> {
    let (mut counts, mut ends) = (HashMap::new(), HashMap::new());
    for span in timeline.spans.iter().filter(|span| !span.blocked) {
        let Lane { group, name } = &timeline.lanes[span.lane];
        let members = match &span.text {
            text if text.starts_with("SyncAll") => (group.as_str(), name.replace(|c: char| !c.is_alphabetic(), " ")),
            text if text.starts_with("Barrier") => ("", String::new()),
            _ => continue,
        };
        let kind = members.1.split(' ').next().unwrap_or_default().to_owned();
        let count = counts.entry((span.lane, &span.text)).and_modify(|count| *count += 1).or_insert(0);
        let end = *ends.entry((members.0, kind, &span.text, *count)).or_insert(span.end);
        if end != span.end {
            return Err(format!("{name} of {group} leaves {span:?}, and another member at {end}"));
        }
    }
    Ok(())
}
