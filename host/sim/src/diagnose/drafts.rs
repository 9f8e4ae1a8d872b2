//! Collects what an execution finds, so that one cause becomes one finding.

use std::collections::BTreeSet;

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashMap;

use super::marks::{Marks, Subject, Which};
use super::{Blame, Finding, Label};
use crate::memory::Access;
use crate::order::{ActorId, Who};
use crate::runtime::guest::Program;
use crate::settings::Settings;
use crate::sites::{SiteId, Sites};

/// The words of a finding. They are put together for one core of the lowest rank that a cause touches.
#[derive(Clone, Debug)]
pub(crate) struct Detail {
    message: String,
    here: String,
    labels: Vec<(SiteId, String)>,
    notes: Vec<String>,
    /// The step that each label speaks of, by the label's place: 0 is the finding's own line.
    subjects: Vec<(usize, ActorId, Which)>,
    /// A core that has returned, and is missed.
    returned: Option<ActorId>,
}

impl Detail {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        let (labels, notes, subjects) = Default::default();
        Self { message: message.into(), here: String::new(), labels, notes, subjects, returned: None }
    }

    /// Sets the remark on the finding's own line.
    pub(crate) fn here(self, text: impl Into<String>) -> Self {
        Self { here: text.into(), ..self }
    }

    pub(crate) fn label(mut self, site: SiteId, text: impl Into<String>) -> Self {
        self.labels.push((site, text.into()));
        self
    }

    /// Says which step the latest label speaks of. The finding's own line is by default its actor's latest step there.
    pub(crate) fn step(mut self, actor: ActorId, which: Which) -> Self {
        self.subjects.push((self.labels.len(), actor, which));
        self
    }

    /// The latest label speaks of this actor's latest step at its site.
    pub(crate) fn by(self, actor: ActorId) -> Self {
        self.step(actor, Which::Latest)
    }

    /// The latest label speaks of this access to the byte at `address`.
    pub(crate) fn access(self, access: &Access, address: u64) -> Self {
        self.step(access.actor, Which::Device { address, epoch: access.moment_at(address).epoch })
    }

    pub(crate) fn missing(self, returned: ActorId) -> Self {
        Self { returned: Some(returned), ..self }
    }

    pub(crate) fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }
}

/// A finding whose sites are not yet source lines.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub(crate) rule: Rule,
    /// The severity after the user's `deny`.
    pub(crate) severity: Severity,
    /// Whether it is an error of the kind that makes later values meaningless.
    hard: bool,
    actor: ActorId,
    pub(crate) site: SiteId,
    detail: Detail,
    touched: BTreeSet<ActorId>,
    /// The recorded step of each subject of its marks.
    pub(crate) steps: Vec<Option<usize>>,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) drafts: Vec<Draft>,
    places: FxHashMap<(Rule, Severity, SiteId), usize>,
    /// An error that the user has allowed: the first that can make cores hang, or else the latest.
    pub(crate) allowed: Option<Rule>,
}

fn only_spoils_data(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        DataRace
            | PipeRace
            | StaleRead
            | FalseSharing
            | SendRace
            | RecvRace
            | WindowMisuse
            | AllgatherPrefetch
            | ExpectationFailed
            | UninitialisedRead
    )
}

impl Findings {
    /// Counts the actor among those that a cause touches. True if the cause is to be [worded](Self::word) for it.
    pub(crate) fn note(&mut self, settings: &Settings, Blame { rule, severity, actor, site }: Blame) -> bool {
        if settings.allowed.contains(&rule) {
            if severity == Severity::Error && !self.allows_hang() {
                self.allowed = Some(rule);
            }
            return false;
        }
        let Some(&place) = self.places.get(&(rule, severity, site)) else { return true };
        let draft = &mut self.drafts[place];
        draft.touched.insert(actor);
        actor.rank < draft.actor.rank
    }

    /// Gives a cause its words, in place of those for a higher rank.
    pub(crate) fn word(&mut self, settings: &Settings, blame: Blame, detail: Detail) -> &Draft {
        let Blame { rule, severity, actor, site } = blame;
        if let Some(&place) = self.places.get(&(rule, severity, site)) {
            let draft = &mut self.drafts[place];
            (draft.actor, draft.detail) = (actor, detail);
            return draft;
        }
        let hard = severity == Severity::Error && !matches!(rule, Rule::ExpectationFailed | Rule::UninitialisedRead);
        let (place, denied) = (self.drafts.len(), settings.deny_warnings || settings.denied.contains(&rule));
        self.places.insert((rule, severity, site), place);
        let severity = if denied { Severity::Error } else { severity };
        self.drafts.push(Draft {
            rule,
            severity,
            hard,
            actor,
            site,
            detail,
            touched: [actor].into(),
            steps: Vec::new(),
        });
        &self.drafts[place]
    }

    /// The first error that can make cores hang.
    pub(crate) fn cause_of_hang(&mut self) -> Option<&mut Draft> {
        self.drafts.iter_mut().find(|draft| draft.hard && !only_spoils_data(draft.rule))
    }

    /// Whether a hang may follow from an error that the user has allowed.
    pub(crate) fn allows_hang(&self) -> bool {
        self.allowed.is_some_and(|rule| !only_spoils_data(rule))
    }
}

impl Draft {
    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.detail.labels.iter().map(|label| label.0).chain([self.site])
    }

    pub(crate) fn marks(&self) -> Marks {
        let Detail { labels, subjects, returned, .. } = &self.detail;
        let subject = |(place, site)| {
            let named = subjects.iter().find(|it| it.0 == place).map(|(_, actor, which)| (*actor, which.clone()));
            let (actor, which) = named.or((place == 0).then_some((self.actor, Which::Latest)))?;
            Some(Subject { actor, site, which })
        };
        let sites = [self.site].into_iter().chain(labels.iter().map(|label| label.0));
        let returned = returned.map(|actor| Subject { actor, site: SiteId::NONE, which: Which::Return });
        Marks {
            rule: self.rule,
            severity: self.severity,
            subjects: sites.enumerate().map(subject).chain([returned]).collect(),
        }
    }

    /// Adds the hang that it has caused.
    pub(crate) fn add_hang(&mut self, notes: Vec<String>, in_wait: impl Iterator<Item = ActorId>) {
        self.detail.notes.extend(notes);
        // The ledger names only one late follower of a rank.
        self.touched.extend(in_wait.filter(|_| self.rule == Rule::EarlyFinalize));
    }
}

/// Turns drafts into findings: errors first, without consequences, and one for each cause.
pub(crate) fn publish(mut drafts: Vec<Draft>, sites: &Sites, program: &dyn Program) -> Vec<Finding> {
    blame_skipped_waits(&mut drafts);
    let spoiled =
        |rule| drafts.iter().any(|draft| draft.hard || draft.rule == rule && draft.severity == Severity::Error);
    let (by_hard, by_uninitialised) = (drafts.iter().any(|draft| draft.hard), spoiled(Rule::UninitialisedRead));
    let is_race = |draft: &&Draft| {
        draft.hard && matches!(draft.rule, Rule::DataRace | Rule::SendRace | Rule::RecvRace | Rule::WindowMisuse)
    };
    let racing: Vec<_> = drafts.iter().filter(is_race).flat_map(Draft::sites).collect();
    drafts.retain(|draft| match draft.rule {
        // The order that mends a race may well mend the lines around it.
        Rule::StaleRead | Rule::FalseSharing => !draft.sites().any(|site| racing.contains(&site)),
        Rule::UninitialisedRead => !by_hard,
        Rule::ExpectationFailed => !by_uninitialised,
        _ => true,
    });
    drafts.sort_by_key(|draft| (draft.severity, !draft.hard));

    let mut causes: Vec<(Finding, BTreeSet<ActorId>, bool)> = Vec::new();
    for Draft { rule, severity, hard, actor, site, detail, touched, steps } in drafts {
        let step = |place: usize| steps.get(place).copied().flatten();
        let label = |(place, (site, text))| Label { frames: program.locate(sites.site(site)), text, step: step(place) };
        let labels: Vec<_> = [(site, detail.here)].into_iter().chain(detail.labels).enumerate().map(label).collect();
        let finding = Finding {
            rule,
            severity,
            message: detail.message,
            rank: actor.rank.into(),
            core: actor.name(),
            labels,
            notes: detail.notes,
            touched: Vec::new(),
            steps: steps.iter().flatten().copied().collect(),
        };
        // An Expect in a helper function stands on one line for many different expectations.
        let place = |finding: &Finding| {
            finding.labels[0]
                .frames
                .iter()
                .take(if rule == Rule::ExpectationFailed { usize::MAX } else { 1 })
                .cloned()
                .collect::<Vec<_>>()
        };
        let is_warning = !hard && !matches!(rule, Rule::ExpectationFailed | Rule::UninitialisedRead);
        let alike = |other: &Finding, other_hard: bool| {
            let (same_rule, same_place) = (other.rule == rule, place(other) == place(&finding));
            match other_hard {
                // What is an error on the worker is often a warning on its followers.
                true => same_rule || (same_place && is_warning),
                false => same_rule && same_place && other.severity == severity,
            }
        };
        match causes.iter_mut().find(|(other, _, other_hard)| alike(other, *other_hard)) {
            Some((first, all, _)) => {
                all.extend(touched);
                note_other_line(first, &finding);
            }
            None => causes.push((finding, touched, hard)),
        }
    }
    let finish = |(finding, touched, _): (Finding, BTreeSet<ActorId>, bool)| {
        let touched: BTreeSet<_> =
            touched.into_iter().map(|id| (id.rank, id.stream().number, Who::of(id), id.name())).collect();
        let mut touched: Vec<_> = touched.into_iter().map(|(rank, .., name)| (rank.into(), name)).collect();
        touched.dedup();
        Finding { touched, ..finding }
    };
    causes.into_iter().map(finish).collect()
}

/// A follower's Wait that has returned -1 is the cause of that core's race with a round.
fn blame_skipped_waits(drafts: &mut [Draft]) {
    let races = drafts.iter().filter(|draft| draft.hard && matches!(draft.rule, Rule::SendRace | Rule::RecvRace));
    let racers: BTreeSet<_> = races.flat_map(|draft| &draft.touched).copied().collect();
    for draft in drafts.iter_mut().filter(|draft| draft.rule == Rule::WaitBeforeCommit) {
        if !draft.touched.is_disjoint(&racers) {
            (draft.severity, draft.hard) = (Severity::Error, true);
        }
    }
}

/// After an error, later ones of the same rule are often its consequences. Their lines are only named.
fn note_other_line(first: &mut Finding, later: &Finding) {
    const MAX_NOTES: usize = 12;
    let Some(location) = later.location() else { return };
    let shown = first
        .labels
        .iter()
        .filter_map(|label| label.frames.first())
        .any(|at| (&at.file, at.line) == (&location.file, location.line));
    let note = format!("the same rule is then broken at {location}");
    let is_noted = |other: &String| other.strip_prefix(&note).is_some_and(|rest| !rest.starts_with(char::is_numeric));
    if !shown && first.notes.len() < MAX_NOTES && !first.notes.iter().any(is_noted) {
        let level = if later.severity == first.severity { "" } else { ", as a warning" };
        // A race between pipes changes no value, so each needs a fix of its own.
        let step = later.notes.iter().find(|note| later.rule == Rule::PipeRace && note.starts_with("missing: "));
        first.notes.push(format!("{note}{level}{}", step.map(|step| format!("; {step}")).unwrap_or_default()));
    }
}
