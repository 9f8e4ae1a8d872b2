//! What executions have shown about a program: which loads are looks, how much care they need, and where flags lie.
//!
//! Knowledge only grows. Whenever it does, the search starts again, so every verdict rests on executions that all ran
//! with the same knowledge.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::sites::SiteId;

const GRANULE_BYTES: u64 = 4096;

/// A piece of a buffer whose stores are kept: the buffer's ordinal on any rank, and the piece's number.
pub(crate) type Granule = (u32, u64);

/// What is known of the loads or sets at one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    pub(crate) kind: Kind,
    /// It is volatile, or was seen to be repeated for as long as its value says.
    pub(crate) polls: bool,
    pub(crate) care: Care,
    /// Its values are not handed over together, because the core needs to know them after its next look or effect.
    pub(crate) is_eager: bool,
    /// How often a search that began here has grown too large. Each time, the next one tries fewer views.
    pub(crate) crowding: u8,
    /// It sets a cross-core flag, and a later set on another pipe may fire first.
    pub(crate) is_overtaken: bool,
}

/// In the order in which a site can pass through them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    #[default]
    Unknown,
    /// It was repeated, and counts as a look.
    Repeated,
    /// It is repeated, but meets no store.
    Calm,
    /// It has met a store, or was repeated in the same state, and counts as a look.
    Raced,
    /// It meets a store and does not poll: that is a race.
    Plain,
}

/// Which ways out of a wait get executions of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Care {
    /// Those with different effects.
    #[default]
    Effects,
    States,
    /// Also those that have seen different sets of stores on their way.
    Sets,
}

#[derive(Default)]
pub(crate) struct Knowledge {
    traits: FxHashMap<SiteId, Traits>,
    granules: BTreeSet<Granule>,
    has_looks: bool,
    /// How often it has grown since the search last started.
    growth: u32,
}

fn granules(ordinal: u32, offsets: Range<u64>) -> Range<Granule> {
    (ordinal, offsets.start / GRANULE_BYTES)..(ordinal, offsets.end.div_ceil(GRANULE_BYTES))
}

impl Knowledge {
    pub(crate) fn has_grown(&self) -> bool {
        self.growth > 0
    }

    pub(crate) fn growth(&self) -> u32 {
        self.growth
    }

    pub(crate) fn take_growth(&mut self) -> bool {
        std::mem::take(&mut self.growth) > 0
    }

    pub(crate) fn has_looks(&self) -> bool {
        self.has_looks
    }

    pub(crate) fn expect_looks(&mut self) {
        self.growth += u32::from(!std::mem::replace(&mut self.has_looks, true));
    }

    pub(crate) fn traits(&self, site: SiteId) -> Traits {
        self.traits.get(&site).copied().unwrap_or_default()
    }

    /// Whether a small copy, a `GetValue` or a volatile load at this site is a look.
    pub(crate) fn is_look(&self, site: SiteId) -> bool {
        self.has_looks && matches!(self.traits(site).kind, Kind::Repeated | Kind::Raced)
    }

    /// Moves a site on to this kind, unless it is past it. False if nothing has changed.
    pub(crate) fn classify(&mut self, site: SiteId, kind: Kind) -> bool {
        let (was_look, before) = (self.is_look(site), self.traits(site).kind);
        self.traits.entry(site).or_default().kind = before.max(kind);
        self.has_looks = true;
        self.growth += u32::from(was_look != self.is_look(site));
        was_look != self.is_look(site)
    }

    /// This changes no execution.
    pub(crate) fn saw_polling(&mut self, site: SiteId) {
        self.traits.entry(site).or_default().polls = true;
    }

    /// False if nothing has changed.
    pub(crate) fn learn(&mut self, site: SiteId, change: impl FnOnce(&mut Traits)) -> bool {
        let traits = self.traits.entry(site).or_default();
        let before = *traits;
        change(traits);
        self.growth += u32::from(before != *traits);
        before != *traits
    }

    pub(crate) fn watch(&mut self, ordinal: u32, offsets: Range<u64>) {
        let Range { start, end } = granules(ordinal, offsets);
        self.growth += (start.1..end.1).filter(|&number| self.granules.insert((ordinal, number))).count() as u32;
    }

    /// The sites of looks and of loads that merely race, and the pieces that are watched.
    pub(crate) fn flags(&self) -> (impl Iterator<Item = (SiteId, bool)>, impl Iterator<Item = Granule>) {
        let known = self.traits.iter().filter(|&(&site, traits)| self.is_look(site) || traits.kind == Kind::Plain);
        (known.map(|(&site, _)| (site, self.is_look(site))), self.granules.iter().copied())
    }

    pub(crate) fn of_flags(sites: impl Iterator<Item = (SiteId, bool)>, granules: &[Granule], has_looks: bool) -> Self {
        let traits = |polls| Traits { kind: if polls { Kind::Raced } else { Kind::Plain }, polls, ..Traits::default() };
        let traits: FxHashMap<_, _> = sites.map(|(site, polls)| (site, traits(polls))).collect();
        Self {
            has_looks: has_looks || !traits.is_empty(),
            traits,
            granules: granules.iter().copied().collect(),
            growth: 0,
        }
    }

    pub(crate) fn watches_all(&self, ordinal: u32, offsets: Range<u64>) -> bool {
        let Range { start, end } = granules(ordinal, offsets);
        (start.1..end.1).all(|number| self.granules.contains(&(ordinal, number)))
    }

    pub(crate) fn watches(&self, ordinal: u32, offsets: Range<u64>) -> bool {
        !self.granules.is_empty() && self.granules.range(granules(ordinal, offsets)).next().is_some()
    }
}
