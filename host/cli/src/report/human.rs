//! The report for a person: findings in the manner of rustc, a verdict that says what it covers, a sweep's table.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use clap::builder::styling::Style;
use hccl_sched_sim::Activity;
use indicatif::HumanBytes;

use super::{Finding, Outcome, Severity, Verdict, assumptions, coverage, printable};
use crate::output::{BOLD, GREEN, RED, YELLOW, counted};
use crate::source::{self, Place};

/// Where notes are wrapped.
const NOTE_WIDTH: usize = 88;

pub(crate) fn outcome(outcome: &Outcome) -> String {
    let frames = outcome.findings.iter().flat_map(|finding| &finding.labels).flat_map(|label| &label.frames);
    let texts = source::texts(frames);
    let findings: String = outcome.findings.iter().map(|finding| diagnostic(finding, &texts) + "\n\n").collect();
    findings + &conclusion(outcome)
}

fn diagnostic(finding: &Finding, texts: &BTreeMap<&str, String>) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&finding.message).id(&finding.rule));

    let mut marks: Vec<(&Place, String)> = Vec::new();
    let mut notes = Vec::new();
    for label in &finding.labels {
        match label.frames.first() {
            Some(place) => marks.push((place, printable(&label.text))),
            None => notes.push(label.text.clone()),
        }
        for pair in label.frames.windows(2).filter(|pair| pair[0] != pair[1]) {
            let callee = if pair[0].file == pair[1].file {
                format!("line {}", pair[0].line)
            } else {
                printable(&pair[0].short())
            };
            let mark = (&pair[1], format!("{callee} is reached from here"));
            if !marks.contains(&mark) {
                marks.push(mark);
            }
        }
    }
    group = group.elements(excerpts(&marks, texts, &mut notes));

    let first = format!("{} of rank {}", finding.core, finding.rank);
    let extent = if finding.extent == first { first } else { format!("{} (shown: {first})", finding.extent) };
    let notes = notes.iter().chain(&finding.notes).map(|note| ("note", note));
    let footer = [("where", &extent)].into_iter().chain(notes).chain([("on a device", &finding.on_device)]);
    let footer = footer.map(|(name, text)| Level::NOTE.with_name(name).message(wrap(text)));
    group = group.elements(footer).element(Level::HELP.message(wrap(&finding.fix)));
    Renderer::styled().render(&[group])
}

/// An excerpt for each file that `marks` name, the first mark's first. A mark whose line cannot be shown becomes a note.
fn excerpts<'a>(
    marks: &[(&'a Place, String)],
    texts: &'a BTreeMap<&str, String>,
    notes: &mut Vec<String>,
) -> Vec<Element<'a>> {
    let mut files: Vec<&str> = Vec::new();
    for (place, _) in marks {
        if !files.contains(&&*place.file) {
            files.push(&place.file);
        }
    }
    let mut elements = Vec::new();
    for file in files {
        let text = texts.get(file).map_or("", String::as_str);
        let mut annotations = Vec::new();
        for (index, (place, label)) in marks.iter().enumerate().filter(|(_, mark)| mark.0.file == file) {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            match statement(text, place.line) {
                Some(span) => annotations.push(kind.span(span).label(label.clone())),
                None if index == 0 => {
                    elements.push(Origin::path(printable(file)).line(place.line as usize).into());
                    notes.push(label.clone());
                }
                None => notes.push(format!("{place}: {label}")),
            }
        }
        if !annotations.is_empty() {
            elements.push(Snippet::source(text).path(printable(file)).annotations(annotations).into());
        }
    }
    elements
}

/// The bytes of a line, without its indentation and closing comment.
fn statement(text: &str, line: u32) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
    let line = lines.next()?;
    let code = line.split_once(" //").map(|(code, _)| code).filter(|code| code.trim_end().ends_with([';', '{', '}']));
    let code = code.unwrap_or(line).trim_end();
    Some(start + code.len() - code.trim_start().len()..start + code.len())
}

fn wrap(text: &str) -> String {
    textwrap::fill(&printable(text), textwrap::Options::new(NOTE_WIDTH).break_words(false))
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => GREEN,
        Verdict::Fail | Verdict::Error => RED,
        Verdict::Inconclusive | Verdict::Skipped => YELLOW,
    }
}

/// As in "1 error and 2 warnings"; `None` without findings.
fn tally(outcome: &Outcome) -> Option<String> {
    let parts =
        [(Severity::Error, "error"), (Severity::Warning, "warning")].into_iter().filter_map(|(severity, noun)| {
            let number = outcome.findings.iter().filter(|finding| finding.severity == severity).count();
            (number > 0).then(|| counted(number as u64, noun))
        });
    parts.reduce(|errors, warnings| format!("{errors} and {warnings}"))
}

/// As in "under an assumption at sum.cpp:12"; `None` without one.
fn proviso(assumptions: &[impl AsRef<str>]) -> Option<String> {
    let places = assumptions.iter().filter_map(|assumption| Place::leading(assumption.as_ref()));
    let places = places.map(|place| printable(&place.to_string())).reduce(|list, place| format!("{list}, {place}"));
    let at = places.map(|places| format!(" at {places}")).unwrap_or_default();
    match assumptions.len() {
        0 => None,
        1 => Some(format!("under an assumption{at}")),
        many => Some(format!("under {many} assumptions{at}")),
    }
}

/// What follows the verdict, on its line.
pub(crate) fn headline(outcome: &Outcome) -> String {
    let warnings = tally(outcome).map(|tally| format!(", with {tally}")).unwrap_or_default();
    let proviso = proviso(&outcome.assumptions).map(|proviso| format!(", {proviso}")).unwrap_or_default();
    match outcome.verdict {
        Verdict::Fail => tally(outcome).unwrap_or_default(),
        Verdict::Error | Verdict::Skipped => "not checked".to_owned(),
        _ if outcome.replayed => format!("no error in the replayed schedule{warnings}"),
        Verdict::Pass => format!("no error in any interleaving{proviso}{warnings}"),
        Verdict::Inconclusive => format!("no error found, but not every interleaving was covered{warnings}"),
    }
}

/// The lines that qualify a verdict: why there is none, what it assumes, and what it leaves out.
pub(crate) fn explanations(outcome: &Outcome) -> Vec<String> {
    let mut lines: Vec<_> = outcome.reasons.iter().flat_map(|reason| reason.lines()).map(str::to_owned).collect();
    lines.extend(outcome.assumptions.iter().map(|assumption| format!("Assumed: {assumption}.")));
    lines.extend(coverage::gaps(std::slice::from_ref(outcome)));
    if outcome.own_blocking {
        lines.push("matmul_tiling gave the checker's own blocking. The vendor's may choose another.".into());
    }
    if !outcome.allowed.is_empty() {
        lines.push(format!("Allowed, and so not judged: {}.", outcome.allowed.join(", ")));
    }
    lines
}

/// How a pass's last words begin.
fn proves(assumes: bool) -> &'static str {
    if assumes { "If what is assumed holds, this proves the kernel" } else { "This proves the kernel" }
}

fn ran(Activity { launches, collectives, flags, bytes, remote_bytes, products, .. }: Activity) -> String {
    let launches = format!("{launches} launch{}", if launches == 1 { "" } else { "es" });
    let (collectives, flags) = (counted(collectives, "collective"), counted(flags, "flag"));
    let (all, remote) = (HumanBytes(bytes), HumanBytes(remote_bytes));
    let remote = if remote_bytes == 0 { String::new() } else { format!(", {remote} of it to other ranks") };
    let products = if products == 0 { String::new() } else { format!(", {}", counted(products, "product")) };
    format!("Ran {launches}{products} and {collectives} over all ranks, saw {flags}, and wrote {all}{remote}.")
}

fn conclusion(outcome: &Outcome) -> String {
    let Outcome { verdict, configuration, seconds, .. } = outcome;
    let headline = headline(outcome);
    let mut lines = vec![match outcome.operators[..] {
        [] => configuration.to_string(),
        _ => format!("{configuration:#}"),
    }];
    if outcome.executions > 0 {
        let executions = counted(outcome.executions, "execution");
        lines[0] += &format!("; {executions} in {:.3} s, after {:.2} s to compile", seconds.check, seconds.compile);
    }
    lines.extend(outcome.ran.map(ran));
    lines.extend(explanations(outcome));
    if *verdict == Verdict::Pass {
        let proves = proves(!outcome.assumptions.is_empty());
        lines.push(format!("{proves} for this input, tiling and size only. Lists such as --ranks 2,4,8 try more."));
    }
    lines.extend(outcome.replay.iter().map(|replay| format!("Replay this schedule: {}", replay.command)));
    let details: String = lines.iter().map(|line| format!("  {}\n", printable(line))).collect();
    let style = style(*verdict);
    format!("{style}{verdict}{style:#}{BOLD}: {headline}{BOLD:#}\n{details}")
}

/// The findings of the leading configuration, then a row for each.
pub(super) fn sweep(outcomes: &[Outcome]) -> String {
    let leader = &outcomes[0];
    let remarkable = |outcome: &&Outcome| {
        outcome.verdict < Verdict::Pass || !outcome.findings.is_empty() || !outcome.assumptions.is_empty()
    };
    let shown = outcomes.iter().find(remarkable);
    let mut text = shown.map(|shown| outcome(shown) + "\n").unwrap_or_default();

    let names: Vec<_> = outcomes.iter().map(|outcome| printable(&outcome.configuration.to_string())).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
    text += &format!("{BOLD}{:12}  {:width$}  findings{BOLD:#}\n", "verdict", "configuration");
    for (outcome, name) in outcomes.iter().zip(&names) {
        let (verdict, style) = (outcome.verdict.to_string(), style(outcome.verdict));
        text += format!("{style}{verdict:12}{style:#}  {name:width$}  {}", printable(&digest(outcome))).trim_end();
        text.push('\n');
    }

    let groups = outcomes.chunk_by(|a, b| a.verdict == b.verdict);
    let groups: Vec<_> = groups.map(|group| format!("{} {}", group.len(), group[0].verdict)).collect();
    let proviso = proviso(&assumptions(outcomes)).filter(|_| leader.verdict == Verdict::Pass);
    let proviso = proviso.map(|proviso| format!(", {proviso}")).unwrap_or_default();
    let (verdict, style) = (leader.verdict, style(leader.verdict));
    text += &format!(
        "\n{style}{verdict}{style:#}{BOLD}: {} configurations: {}{proviso}{BOLD:#}\n",
        outcomes.len(),
        groups.join(", ")
    );
    match verdict {
        Verdict::Fail => text + &format!("  The smallest that fails, shown above: {}\n", names[0]),
        Verdict::Pass => {
            text.extend(coverage::gaps(outcomes).map(|gaps| format!("  {gaps}\n")));
            text + &format!("  {} for these inputs, tilings and sizes only.\n", proves(!proviso.is_empty()))
        }
        _ => text,
    }
}

/// A line on what was found: the rules, or else why there is no verdict.
pub(super) fn digest(outcome: &Outcome) -> String {
    let mut parts: Vec<String> = Vec::new();
    for finding in &outcome.findings {
        let part = finding.rule.clone() + if finding.severity == Severity::Warning { " (warning)" } else { "" };
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    parts.extend(proviso(&outcome.assumptions));
    parts.extend(outcome.reasons.first().and_then(|reason| reason.lines().next()).map(str::to_owned));
    parts.join(", ")
}
