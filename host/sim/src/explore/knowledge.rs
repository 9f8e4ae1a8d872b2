//! What executions have shown about a program: which loads poll, and which memory holds flags.
//!
//! Knowledge only grows. Whenever it does, the search starts again, so every verdict rests on executions that all ran
//! with the same knowledge.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::choice::{Lesson, MAX_WARM_LAPS};
use crate::guest::Site;
use crate::sites::{SiteId, Sites};

/// Replay files count in this unit.
const GRANULE_BYTES: u64 = 4096;

/// A piece of a buffer whose stores are kept: the buffer's ordinal on any rank, and the piece's number.
pub(crate) type Granule = (u32, u64);

/// What is known of the loads at one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Traits {
    /// A small copy or `GetValue` that has raced or spun, and is treated as a flag until it proves `plain`.
    pub(crate) suspect: bool,
    pub(crate) plain: bool,
    /// It was seen in a polling loop, and `shared` says whether beside other loads.
    pub(crate) polls: bool,
    pub(crate) shared: bool,
    pub(crate) stateful: bool,
    pub(crate) exact: bool,
    /// The kernel does something else when the loop ends on a later value.
    pub(crate) value_matters: bool,
}

#[derive(Default)]
pub(crate) struct Knowledge {
    traits: FxHashMap<SiteId, Traits>,
    /// The idle laps that a loop has needed to settle in rehearsals. A replay makes none, so this is not saved.
    min_laps: FxHashMap<SiteId, usize>,
    granules: BTreeSet<Granule>,
    choices: bool,
    grown: bool,
}

fn granules(ordinal: u32, offsets: Range<u64>) -> Range<Granule> {
    (ordinal, offsets.start / GRANULE_BYTES)..(ordinal, offsets.end.div_ceil(GRANULE_BYTES))
}

impl Knowledge {
    pub(crate) fn restore(traits: &[(Site, Traits)], granules: &[Granule], sites: &mut Sites) -> Self {
        let traits = traits.iter().map(|(site, traits)| (sites.id(site), *traits)).collect();
        Self { traits, granules: granules.iter().copied().collect(), choices: true, ..Self::default() }
    }

    pub(crate) fn save(&self, sites: &Sites) -> (Vec<(Site, Traits)>, Vec<Granule>) {
        let mut traits: Vec<_> = self.traits.iter().map(|(&site, &traits)| (*sites.site(site), traits)).collect();
        traits.sort_by_key(|(site, _)| *site);
        (traits, self.granules.iter().copied().collect())
    }

    pub(crate) fn has_grown(&self) -> bool {
        self.grown
    }

    pub(super) fn take_growth(&mut self) -> bool {
        std::mem::take(&mut self.grown)
    }

    pub(crate) fn has_choices(&self) -> bool {
        self.choices
    }

    pub(crate) fn expect_choices(&mut self) {
        self.grown |= !std::mem::replace(&mut self.choices, true);
    }

    pub(crate) fn traits(&self, site: SiteId) -> Traits {
        self.traits.get(&site).copied().unwrap_or_default()
    }

    pub(super) fn min_laps(&self, site: SiteId) -> usize {
        self.min_laps.get(&site).copied().unwrap_or(0)
    }

    /// Whether a small copy or `GetValue` at this site counts as the load of a flag.
    pub(crate) fn is_flag(&self, site: SiteId) -> bool {
        let traits = self.traits(site);
        traits.suspect && !traits.plain
    }

    /// Notes that the site may poll. False if it has already proved not to.
    pub(crate) fn suspect(&mut self, site: SiteId) -> bool {
        self.change(site, |traits| traits.suspect = true);
        self.is_flag(site)
    }

    /// Takes a suspect that was never seen in a loop for an ordinary load.
    pub(super) fn acquit(&mut self, site: SiteId) {
        if self.is_flag(site) && !self.traits(site).polls {
            self.change(site, |traits| traits.plain = true);
        }
    }

    pub(super) fn saw_polling(&mut self, site: SiteId, alone: bool) {
        // To know a poll only saves executions, but to know that it is shared takes a shortcut back.
        self.traits.entry(site).or_default().polls = true;
        self.change(site, |traits| traits.shared |= !alone);
    }

    /// False if the lesson was known.
    pub(crate) fn learn(&mut self, site: SiteId, lesson: Lesson) -> bool {
        match lesson {
            Lesson::Outlasts(laps) if laps < MAX_WARM_LAPS => {
                let new = laps >= self.min_laps(site);
                self.min_laps.extend(new.then_some((site, laps + 1)));
                self.grown |= new;
                new
            }
            Lesson::Exact | Lesson::Outlasts(_) => self.change(site, |traits| traits.exact = true),
            Lesson::Stateful => self.change(site, |traits| traits.stateful = true),
            Lesson::ValueMatters => self.change(site, |traits| traits.value_matters = true),
        }
    }

    fn change(&mut self, site: SiteId, change: impl FnOnce(&mut Traits)) -> bool {
        let traits = self.traits.entry(site).or_default();
        let before = *traits;
        change(traits);
        self.grown |= before != *traits;
        before != *traits
    }

    pub(crate) fn watch(&mut self, ordinal: u32, offsets: Range<u64>) {
        let Range { start, end } = granules(ordinal, offsets);
        (start.1..end.1).for_each(|number| self.grown |= self.granules.insert((ordinal, number)));
    }

    pub(crate) fn watches(&self, ordinal: u32, offsets: Range<u64>) -> bool {
        !self.granules.is_empty() && self.granules.range(granules(ordinal, offsets)).next().is_some()
    }
}
