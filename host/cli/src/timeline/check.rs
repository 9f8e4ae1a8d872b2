//! The timeline of a checked execution: its steps get times, and cores and ranks that do the same share a lane.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::ops::Range;

use hccl_sched_sim::{Pipe, Report, Step, StepKind, list_cores, list_ranks};

use super::{Kind, Timeline};
use crate::report::{self, Outcome, Severity};
use crate::source::Place;

// Round figures in microseconds, which show order and proportion. They predict no device.
const CALL: f64 = 1.0;
const ROUND_SETUP: f64 = 10.0;
const CORE_BYTES_PER_MICROSECOND: f64 = 20e3;
const VECTOR_BYTES_PER_MICROSECOND: f64 = 200e3;
const LINK_BYTES_PER_MICROSECOND: f64 = 100e3;

/// Its loads and stores set the scene, and are no part of the kernel's time.
const HOST: &str = "host";
/// Up to this many ranks are all drawn, alike or not.
const UNFOLDED_RANKS: usize = 2;
const MAX_LEAD_UP: usize = 60;
/// Where `Report::steps` stops.
const RECORDED_STEPS: usize = 2_000_000;

/// The steps of one core or server, by index.
struct Track<'a> {
    rank: u32,
    core: &'a str,
    steps: Vec<usize>,
}

impl Timeline {
    pub(crate) fn of_check(title: String, outcome: &Outcome, report: Option<&Report>) -> Self {
        let (steps, findings) = report.map_or((&[][..], &[][..]), |report| (&report.steps, &report.findings));
        let facts = vec![
            format!("{}.", outcome.configuration),
            "Times are a model's, not a device's. Alike cores share a lane, which shows the slowest.".to_owned(),
        ];
        let mut timeline = Self::new(title, facts);
        timeline.verdict = Some(outcome.verdict);
        (timeline.headline, timeline.explanations) = (report::headline(outcome), report::explanations(outcome));
        if steps.iter().filter(|step| !step.blocked).count() >= RECORDED_STEPS {
            let notice = "The recording is cut off: it holds the first 2 million steps, and those that are marked or never finish.";
            timeline.explanations.push(notice.into());
        }
        timeline.remarked = outcome.reasons.iter().chain(&outcome.assumptions).find_map(|line| Place::leading(line));
        timeline.findings.clone_from(&outcome.findings);
        let error = outcome.findings.iter().find(|finding| finding.severity == Severity::Error);

        let tracks = tracks(steps);
        let mut previous = vec![None; steps.len()];
        for pair in tracks.iter().flat_map(|track| track.steps.windows(2)) {
            previous[pair[1]] = Some(pair[0]);
        }
        let marked: BTreeSet<_> = findings.iter().flat_map(|finding| finding.steps.iter().copied()).collect();
        let times = times(steps, &previous);
        let span_of = timeline.add_lanes(steps, &tracks, &times, &marked, error.map(|error| error.rank));
        marked.iter().for_each(|&step| timeline.spans[span_of[step]].marked = true);
        let spans = |finding: &hccl_sched_sim::Finding| {
            let labelled = finding.labels.iter().map(|label| label.step);
            let others =
                finding.steps.iter().map(|&step| Some(step)).filter(|step| labelled.clone().all(|it| it != *step));
            labelled.clone().chain(others).map(|step| step.map(|step| span_of[step])).collect()
        };
        timeline.marks = findings.iter().map(spans).collect();
        timeline.add_arrows(steps, &span_of);
        let causes =
            error.and(findings.first()).map(|error| causes(&error.steps, steps, &previous)).unwrap_or_default();
        timeline.set_lead_up(causes.into_iter().map(|step| span_of[step]).collect());
        timeline
    }

    /// Adds the lanes and their spans, those of `first_rank` first. Returns the span that stands for each step.
    fn add_lanes(
        &mut self,
        steps: &[Step],
        tracks: &[Track],
        times: &[Range<f64>],
        marked: &BTreeSet<usize>,
        first_rank: Option<u32>,
    ) -> Vec<usize> {
        let mut shapes = HashMap::new();
        let mut shape = |track: &Track| {
            let doing = |index: &usize| {
                let step = &steps[*index];
                // Cores that split their work unevenly, or each have other peers, are still alike. A marked access is
                // one core's own.
                let text = (!is_work(step)).then_some((step.kind, &step.text));
                let own = Some(*index).filter(|index| is_work(step) && marked.contains(index));
                (text, own, step.pipe, &step.location, &step.callers, step.blocked)
            };
            let doings: Vec<_> = track.steps.iter().map(doing).collect();
            let next = shapes.len();
            *shapes.entry((stem(track.core).to_owned(), doings)).or_insert(next)
        };
        let shaped: Vec<_> = tracks.iter().map(|track| (track, shape(track))).collect();
        let mut ranks: Vec<_> = shaped.chunk_by(|a, b| a.0.rank == b.0.rank).collect();
        ranks.sort_by_key(|rank| Some(rank[0].0.rank) != first_rank);
        let folded = ranks.len() > UNFOLDED_RANKS;
        let rank_key = |rank: &&[(&Track, usize)]| {
            let cores: Vec<_> = rank.iter().map(|(track, shape)| (track.core.to_owned(), *shape)).collect();
            (cores, (!folded).then_some(rank[0].0.rank))
        };

        let horizon = times.iter().map(|time| time.end).fold(ROUND_SETUP, f64::max) * 1.25;
        let (mut span_of, mut chains) = (vec![0; steps.len()], HashMap::new());
        for alike in group_by(ranks, rank_key) {
            let group = list_ranks(alike.iter().map(|rank| rank[0].0.rank));
            for members in group_by(alike.into_iter().flatten(), |(_, shape)| *shape) {
                let lane = self.lane(&group, list_cores(members.iter().map(|(track, _)| track.core)));
                for (position, &index) in members[0].0.steps.iter().enumerate() {
                    let (step, twins) = (&steps[index], members.iter().map(|(track, _)| track.steps[position]));
                    let latest =
                        |of: fn(&Range<f64>) -> f64| twins.clone().map(|twin| of(&times[twin])).fold(0.0, f64::max);
                    let weight = |twin: &&Step| (twin.kind == StepKind::Transfer, twin.bytes);
                    let slowest = twins.clone().rev().map(|twin| &steps[twin]).max_by_key(weight).unwrap_or(step);
                    let end = if step.blocked { horizon } else { latest(|time| time.end) };
                    let span = self.span(lane, kind(slowest), &slowest.text, latest(|time| time.start)..end);
                    self.spans[span].chain = step.location.as_ref().map(|location| {
                        *chains.entry((location, &step.callers)).or_insert_with(|| {
                            self.chains.push([location].into_iter().chain(&*step.callers).map(Place::from).collect());
                            self.chains.len() - 1
                        })
                    });
                    self.spans[span].pipe = step.core.starts_with("AI").then(|| step.pipe.to_string());
                    self.spans[span].blocked = step.blocked;
                    twins.for_each(|twin| span_of[twin] = span);
                }
            }
        }
        span_of
    }

    /// Launches, barriers and rendezvous tie everything to everything, so only the arrows that say more are drawn.
    fn add_arrows(&mut self, steps: &[Step], span_of: &[usize]) {
        let mut arrows = BTreeSet::new();
        for (index, step) in
            steps.iter().enumerate().filter(|(_, step)| step.kind != StepKind::Barrier && step.core != HOST)
        {
            for &cause in step.after.iter().filter(|&&cause| steps[cause].kind != StepKind::Launch) {
                let (from, to) = (span_of[cause], span_of[index]);
                let rendezvous = step.kind == StepKind::Round && steps[cause].rank != step.rank;
                if !rendezvous && self.spans[from].lane != self.spans[to].lane {
                    arrows.insert((from, to));
                }
            }
        }
        self.arrows.extend(arrows);
    }

    fn set_lead_up(&mut self, spans: BTreeSet<usize>) {
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_by(|&a, &b| self.spans[a].end.total_cmp(&self.spans[b].end));
        let first = spans.len().saturating_sub(MAX_LEAD_UP);
        let kept = spans.into_iter().enumerate().filter(|&(place, span)| place >= first || self.spans[span].marked);
        self.lead_up = kept.map(|(_, span)| span).collect();
    }
}

fn is_work(step: &Step) -> bool {
    matches!(step.kind, StepKind::Compute | StepKind::Transfer)
}

fn kind(step: &Step) -> Kind {
    match step.kind {
        StepKind::Compute if step.core != HOST => Kind::Compute,
        StepKind::Round => Kind::Round,
        StepKind::Transfer => Kind::Transfer,
        StepKind::Commit => Kind::Commit,
        StepKind::Wait => Kind::Wait,
        StepKind::Barrier | StepKind::Flag => Kind::Barrier,
        _ => Kind::Call,
    }
}

/// `AIV` of `AIV12`.
fn stem(core: &str) -> &str {
    core.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// By rank, and within it the host, the servers, then the cores by kind and number.
fn tracks(steps: &[Step]) -> Vec<Track<'_>> {
    let mut tracks: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        let core = step.core.as_str();
        tracks.entry((step.rank, core.starts_with("AI"), stem(core), core.len(), core)).or_default().push(index);
    }
    tracks.into_iter().map(|((rank, .., core), steps)| Track { rank, core, steps }).collect()
}

/// Each step happens as early as its core and its causes allow.
fn times(steps: &[Step], previous: &[Option<usize>]) -> Vec<Range<f64>> {
    let mut times: Vec<Range<f64>> = Vec::with_capacity(steps.len());
    for (step, previous) in steps.iter().zip(previous) {
        let reached = previous.map(|previous| times[previous].end);
        let ready = step.after.iter().map(|&cause| times[cause].end).chain(reached).fold(0.0, f64::max);
        let moving = |setup: f64, rate: f64| ready..ready + setup + step.bytes as f64 / rate;
        let opened = step.meeting.and_then(|first| times.get(first));
        times.push(match step.kind {
            StepKind::Round => moving(ROUND_SETUP, LINK_BYTES_PER_MICROSECOND),
            StepKind::Compute if step.core == HOST => ready..ready + CALL,
            StepKind::Compute if step.pipe == Pipe::V => moving(CALL, VECTOR_BYTES_PER_MICROSECOND),
            StepKind::Compute | StepKind::Transfer => moving(CALL, CORE_BYTES_PER_MICROSECOND),
            // A server is idle until its message comes, where a core spins.
            _ if step.core.contains("server") && !step.blocked && step.meeting.is_none() => ready..ready + CALL,
            _ => {
                let end = opened.map_or(ready + CALL, |first| first.end);
                reached.unwrap_or(end - CALL)..end
            }
        });
    }
    times
}

/// These steps, and all that had to come before them.
fn causes(marked: &[usize], steps: &[Step], previous: &[Option<usize>]) -> Vec<usize> {
    let mut pending = marked.to_vec();
    let mut seen = vec![false; steps.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut seen[index], true) {
            pending.extend(steps[index].after.iter().chain(&previous[index]));
        }
    }
    (0..steps.len()).filter(|&index| seen[index]).collect()
}

/// The items with equal keys, in order of first appearance.
fn group_by<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}
