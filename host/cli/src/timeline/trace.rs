//! A timeline in Chrome's Trace Event format: a process per group, a thread per lane, and a flow per arrow.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Kind, Timeline};

pub(super) fn write(timeline: &Timeline, out: &mut impl Write) -> Result<()> {
    // Written one by one: millions of events, held as JSON values, would take gigabytes.
    let mut separator = "";
    write!(out, r#"{{"traceEvents":["#)?;
    let mut emit = |event: Value| write!(out, "{}{event}", std::mem::replace(&mut separator, ","));
    let traced: Vec<_> = timeline.spans.iter().enumerate().filter(|(_, span)| span.kind != Kind::Serial).collect();
    let lanes = &timeline.lanes[..traced.iter().map(|(_, span)| span.lane + 1).max().unwrap_or_default()];
    // Viewers give process and thread 0 a meaning of their own, so both count from 1.
    let mut pids = Vec::new();
    for (index, lanes) in lanes.chunk_by(|a, b| a.group == b.group).enumerate() {
        let pid = index + 1;
        emit(json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": lanes[0].group}}))?;
        for lane in lanes {
            pids.push(pid);
            let tid = timeline.lanes.len() + pids.len();
            emit(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": lane.name}}))?;
        }
    }
    // Perfetto takes a thread with its process's number for the main one, so the two ranges stay apart.
    let ids = |lane: usize| (pids[lane], timeline.lanes.len() + lane + 1);

    for (index, span) in traced {
        let (pid, tid) = ids(span.lane);
        let name = if span.blocked { format!("{} (never finishes)", span.text) } else { span.text.clone() };
        let mut args = json!({});
        if let Some([line, callers @ ..]) = span.chain.map(|chain| &timeline.chains[chain][..]) {
            args["source"] = line.to_string().into();
            args["callers"] = callers.iter().map(ToString::to_string).collect();
        }
        if let Some(pipe) = &span.pipe {
            args["pipe"] = pipe.as_str().into();
        }
        if span.marked {
            let findings =
                timeline.findings.iter().zip(&timeline.marks).filter(|(_, spans)| spans.contains(&Some(index)));
            args["findings"] = findings.map(|(finding, _)| finding.rule.as_str()).collect();
        }
        let (start, end) = (on_grid(span.start), on_grid(span.end));
        emit(json!({
            "ph": "X", "name": name, "cat": span.kind, "pid": pid, "tid": tid, "ts": start, "dur": end - start,
            "args": args,
        }))?;
    }
    for (id, &(from, to)) in timeline.arrows.iter().enumerate() {
        let (leaves, arrives) = timeline.arrow_times((from, to));
        for (phase, span, time) in [("s", &timeline.spans[from], leaves), ("f", &timeline.spans[to], arrives)] {
            let (pid, tid) = ids(span.lane);
            // A flow binds to the slice around its time, so that time must not be the slice's end.
            let time = on_grid(time).min(on_grid(span.end) - GRID / 2.0).max(on_grid(span.start));
            emit(json!({
                "ph": phase, "bp": "e", "name": "waits for", "cat": "order", "id": id, "pid": pid, "tid": tid,
                "ts": time,
            }))?;
        }
    }
    let about =
        json!({"title": timeline.title, "facts": ([&timeline.facts[..], &timeline.explanations].concat().join(" "))});
    Ok(write!(out, r#"],"otherData":{about}}}"#)?)
}

/// An eighth of a microsecond is exact both in binary and in nanoseconds. Off such a grid, rounding makes neighbours
/// overlap, and viewers drop slices that do.
const GRID: f64 = 0.125;

fn on_grid(microseconds: f64) -> f64 {
    (microseconds / GRID).round() * GRID
}
