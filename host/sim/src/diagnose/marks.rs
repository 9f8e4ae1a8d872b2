//! Finds the steps that a finding speaks of.
//!
//! An execution is recorded by running it again, so its findings are known beforehand. The recorder keeps a slot for each
//! [`Subject`] of theirs, which follows the matching accesses until the finding is made again.

use std::ops::Range;

use hccl_sched_core::{Rule, Severity};
use smallvec::SmallVec;

use super::StepKind;
use super::recorder::{Entry, Recorder};
use crate::memory::Access;
use crate::order::{ActorId, Pipe, Touch};
use crate::sites::SiteId;

/// Which of an actor's steps at a site is meant.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Which {
    /// The one that it is taking, or else its latest.
    Latest,
    /// The access to this byte of device memory in this epoch.
    Device { address: u64, epoch: u32 },
    /// The latest instruction that touches this byte of local memory, which `words` describe.
    Local { address: u32, pipe: Pipe, writes: bool, words: String },
    /// Its return from the kernel.
    Return,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Subject {
    pub(super) actor: ActorId,
    pub(super) site: SiteId,
    pub(super) which: Which,
}

/// What one finding speaks of: a subject for each label that has one, the main label first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Marks {
    pub(super) rule: Rule,
    pub(super) severity: Severity,
    pub(super) subjects: Vec<Option<Subject>>,
}

/// What an actor is doing when a finding is made.
pub(crate) struct Standing {
    /// Its latest request, unless it has finished.
    pub(crate) site: Option<SiteId>,
    pub(crate) is_waiting: bool,
}

struct Slot {
    finding: usize,
    subject: Subject,
    /// The latest matching step, and the one before it.
    steps: [Option<usize>; 2],
    /// The actor's next step fills the slot, and gains these words.
    claim: Option<String>,
    is_final: bool,
}

pub(super) struct Slots {
    wanted: Vec<Marks>,
    all: Vec<Slot>,
}

type Found = SmallVec<[usize; 2]>;

fn add_words(entry: &mut Entry, words: &str) {
    if !entry.text.ends_with(words) {
        entry.text = format!("{}: {words}", entry.text);
    }
}

impl Slots {
    pub(super) fn new(wanted: &[Marks]) -> Self {
        let subjects =
            wanted.iter().enumerate().flat_map(|(at, it)| it.subjects.iter().flatten().map(move |it| (at, it)));
        let slot = |(finding, subject): (_, &Subject)| Slot {
            finding,
            subject: subject.clone(),
            steps: [None; 2],
            claim: None,
            is_final: false,
        };
        Self { wanted: wanted.to_vec(), all: subjects.map(slot).collect() }
    }

    fn find(&self, actor: ActorId, site: SiteId, fits: impl Fn(&Which) -> bool) -> Found {
        let fits = |Slot { subject, is_final, .. }: &Slot| {
            !is_final && (subject.actor, subject.site) == (actor, site) && fits(&subject.which)
        };
        (0..self.all.len()).filter(|&slot| fits(&self.all[slot])).collect()
    }

    pub(super) fn of_access(&self, access: &Access, range: &Range<u64>) -> Found {
        self.find(access.actor, access.site, |which| {
            matches!(*which, Which::Device { address, epoch }
                if range.contains(&address) && access.moment_at(address).epoch == epoch)
        })
    }

    pub(super) fn of_touch(&self, actor: ActorId, site: SiteId, touch: &Touch) -> Found {
        self.find(actor, site, |which| {
            matches!(*which, Which::Local { address, pipe, writes, .. }
                if (pipe, writes) == (touch.work.pipe, touch.writes) && touch.run.pieces().any(|it| it.contains(&address)))
        })
    }

    pub(super) fn fill(&mut self, slots: &[usize], step: Option<usize>) {
        slots.iter().for_each(|&slot| self.all[slot].steps = [step, self.all[slot].steps[0]]);
    }

    /// A server's access is part of this step, or else of its next.
    pub(super) fn share(&mut self, slot: usize, step: Option<usize>, words: String, steps: &mut [Entry]) {
        self.fill(&[slot], step);
        match step {
            Some(step) => add_words(&mut steps[step], &words),
            None => self.all[slot].claim = Some(words),
        }
    }

    /// Gives a new step to the slots that have claimed it. True if there are any.
    pub(super) fn offer(&mut self, actor: ActorId, entry: &mut Entry, index: usize) -> bool {
        let mut is_taken = false;
        for slot in self.all.iter_mut().filter(|slot| slot.subject.actor == actor) {
            if let Some(words) = slot.claim.take_if(|_| actor.is_server() || slot.subject.site == entry.site) {
                add_words(entry, &words);
                (slot.steps[0], is_taken) = (Some(index), true);
            }
        }
        is_taken
    }
}

impl Recorder {
    /// Makes a step for a subject that is none otherwise, such as a failed `Expect`.
    fn stand_in(&mut self, slot: usize) {
        let Slot { finding, subject: Subject { actor, site, which }, .. } = &self.slots.all[slot];
        let text = match which {
            Which::Return => "has returned".into(),
            _ => self.slots.wanted[*finding].rule.to_string(),
        };
        let entry = Entry::new(*actor, *site, StepKind::Other, text);
        self.slots.all[slot].steps[0] = self.push(entry, true);
    }

    /// The actor's request is over, and has not become the step that some slot has claimed.
    pub(crate) fn settle(&mut self, id: ActorId) {
        let polls_at = self.lane(id).polling.as_ref().map(|polling| polling.0);
        for slot in 0..self.slots.all.len() {
            let Slot { subject, claim, .. } = &self.slots.all[slot];
            if claim.is_some() && subject.actor == id && polls_at != Some(subject.site) {
                self.stand_in(slot);
            }
        }
    }

    pub(super) fn finish_marks(&mut self) -> Vec<Vec<Option<usize>>> {
        for slot in 0..self.slots.all.len() {
            if self.slots.all[slot].claim.is_some() {
                self.stand_in(slot);
            }
        }
        let mut steps = self.slots.all.iter().map(|slot| slot.steps[0].filter(|_| slot.is_final));
        let mut of = |subject: &Option<Subject>| subject.as_ref().and_then(|_| steps.next()?);
        self.slots.wanted.iter().map(|marks| marks.subjects.iter().map(&mut of).collect()).collect()
    }

    /// The finding with these marks has just been worded. If it is a wanted one, its slots keep their steps from now on.
    pub(crate) fn mark_steps(&mut self, marks: &Marks, standing: impl Fn(ActorId) -> Standing) {
        let finding = self.slots.wanted.iter().position(|wanted| wanted == marks);
        let mut main = None;
        for index in 0..self.slots.all.len() {
            let slot = &mut self.slots.all[index];
            if Some(slot.finding) != finding || std::mem::replace(&mut slot.is_final, true) {
                continue;
            }
            let Subject { actor: id, site, which } = slot.subject.clone();
            if let Which::Local { words, .. } = &which {
                // Two passes through one line race with each other.
                if main.is_some() && slot.steps[0] == main {
                    slot.steps[0] = slot.steps[1].or(main);
                }
                slot.steps[0].iter().for_each(|&step| self.steps[step].text.clone_from(words));
            }
            main = main.or(slot.steps[0]);
            if slot.steps[0].is_some() || slot.claim.is_some() {
                continue;
            }
            let (actor, lane) = (standing(id), self.lanes.entry(id).or_default());
            let is_here = |step: &usize| self.steps[*step].site == site;
            let is_under_way = actor.site == Some(site);
            let is_waiting = actor.is_waiting || lane.polling.as_ref().is_some_and(|polling| polling.0 == site);
            slot.steps[0] = match which {
                Which::Return => None,
                _ if is_under_way => lane.present.filter(|step| is_here(step) && !is_waiting),
                _ => lane.steps.iter().copied().rfind(is_here),
            };
            match slot.steps[0] {
                None if is_under_way => slot.claim = Some(String::new()),
                None => self.stand_in(index),
                Some(_) => {}
            }
        }
    }
}
