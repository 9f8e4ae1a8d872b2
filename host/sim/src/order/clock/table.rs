//! What a clock knows, as a union that is only worked out when it has grown large.
//!
//! A core that polls the flags of 8 ranks learns all that those know of every rank. To merge that at once would give
//! each core a row of its own for each rank. So it keeps pointers to what its writers knew at their latest barrier, and
//! a short list of the rest. Its own next barrier merges them, once for all cores.

use std::rc::Rc;

use smallvec::SmallVec;

use super::row::Row;
use super::{ActorId, LANES, Moment};

/// A union may have this many bases, and one more for every 16 ranks, since merging costs more with the ranks.
const FEW_BASES: usize = if cfg!(test) { 2 } else { 12 };
const FACTS_PER_BASE: usize = if cfg!(test) { 2 } else { 8 };

/// Knowledge that has been worked out, with a row for each rank.
#[derive(Clone, Debug, Default)]
struct Base {
    /// The rank that it is likely to know best.
    home: usize,
    rows: Vec<Rc<Row>>,
}

/// A moment that is known, with all earlier ones of its lane unless it `is_alone`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Fact {
    actor: ActorId,
    lane: u8,
    is_alone: bool,
    epoch: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    bases: SmallVec<[Rc<Base>; 2]>,
    /// Sorted.
    facts: Vec<Fact>,
}

fn row_covers(a: &Rc<Row>, b: &Rc<Row>) -> bool {
    Rc::ptr_eq(a, b) || a.covers(b)
}

fn merge_row(ours: &mut Rc<Row>, theirs: &Rc<Row>) {
    if row_covers(ours, theirs) {
        return;
    }
    if row_covers(theirs, ours) { *ours = theirs.clone() } else { Rc::make_mut(ours).merge(theirs) }
}

impl Base {
    fn row_mut(&mut self, rank: u16) -> &mut Row {
        self.widen(usize::from(rank) + 1);
        Rc::make_mut(&mut self.rows[usize::from(rank)])
    }

    fn widen(&mut self, ranks: usize) {
        if self.rows.len() < ranks {
            self.rows.resize(ranks, Rc::default());
        }
    }

    #[inline]
    fn knows(&self, Fact { actor, is_alone, epoch, .. }: Fact) -> bool {
        self.rows.get(usize::from(actor.rank)).is_some_and(|row| row.knows(actor.slot, epoch, is_alone))
    }

    fn covers(&self, other: &Self) -> bool {
        let covers = |rank: usize| other.rows.get(rank).is_none_or(|theirs| row_covers(&self.rows[rank], theirs));
        self.rows.len() >= other.rows.len() && covers(other.home) && (0..other.rows.len()).all(covers)
    }

    fn union(home: u16, bases: &[&Self], facts: impl Iterator<Item = Fact>) -> Self {
        let rows = bases.first().map(|first| first.rows.clone()).unwrap_or_default();
        let (mut union, others) = (Self { home: home.into(), rows }, bases.get(1..).unwrap_or_default());
        union.widen(others.iter().map(|other| other.rows.len()).max().unwrap_or(0));
        // The newest rows go first. They cover most of the others, which then need no merging.
        for Self { home, rows } in others {
            rows.get(*home).into_iter().for_each(|theirs| merge_row(&mut union.rows[*home], theirs));
        }
        for other in others {
            union.rows.iter_mut().zip(&other.rows).for_each(|(ours, theirs)| merge_row(ours, theirs));
        }
        for fact @ Fact { actor, is_alone, epoch, .. } in facts {
            if !union.knows(fact) {
                union.row_mut(actor.rank).learn(actor.slot, epoch, is_alone);
            }
        }
        union
    }
}

impl Fact {
    /// Only the ticks of a copy can be known `alone`.
    #[inline]
    fn of(Moment { actor, epoch }: Moment, alone: bool) -> Self {
        let lane = Moment::lane_of(epoch) as u8;
        Self { actor, lane, is_alone: alone && lane > 0, epoch }
    }

    /// What a clock knows of its own actor.
    fn own(now: Moment, own: &[u32; LANES]) -> impl Iterator<Item = Self> {
        let waited =
            own.iter().filter(|&&epoch| epoch != 0).map(move |&epoch| Self::of(Moment { epoch, ..now }, false));
        waited.chain([Self::of(now, true)])
    }
}

impl Table {
    /// Works out all that these clocks know: each has a table, and its `now` and `own`.
    pub(super) fn of_all<'a>(clocks: impl Iterator<Item = (&'a Self, Moment, &'a [u32; LANES])> + Clone) -> Self {
        let (mut met, mut bases, mut home) = (rustc_hash::FxHashSet::default(), Vec::new(), 0);
        let mut tables: Vec<&Self> = Vec::new();
        for (table, now, _) in clocks.clone() {
            home = now.actor.rank;
            if tables.last().is_none_or(|last| !std::ptr::eq(*last, table)) {
                tables.push(table);
                bases.extend(table.bases.iter().filter(|base| met.insert(Rc::as_ptr(base))).map(Rc::as_ref));
            }
        }
        let facts = tables.into_iter().flat_map(|table| table.facts.iter().copied());
        Self::of(Base::union(home, &bases, facts.chain(clocks.flat_map(|(_, now, own)| Fact::own(now, own)))))
    }

    fn of(base: Base) -> Self {
        Self { bases: smallvec::smallvec![Rc::new(base)], facts: Vec::new() }
    }

    #[inline]
    fn holds(&self, fact: Fact) -> bool {
        self.bases.iter().any(|base| base.knows(fact)) || !self.facts.is_empty() && self.lists(fact)
    }

    fn lists(&self, fact: Fact) -> bool {
        let from = self.facts.partition_point(|it| (it.actor, it.lane) < (fact.actor, fact.lane));
        let mut of_lane = self.facts[from..].iter().take_while(|it| (it.actor, it.lane) == (fact.actor, fact.lane));
        of_lane.any(|it| if it.is_alone { *it == fact } else { it.epoch >= fact.epoch })
    }

    #[inline]
    pub(super) fn knows(&self, moment: Moment) -> bool {
        self.holds(Fact::of(moment, true))
    }

    /// Whether it knows this moment and all earlier ones of the same pipe.
    #[inline]
    pub(super) fn knows_all_until(&self, moment: Moment) -> bool {
        self.holds(Fact::of(moment, false))
    }

    fn has(&self, base: &Rc<Base>) -> bool {
        self.bases.iter().any(|own| Rc::ptr_eq(own, base))
    }

    /// Whether it knows all that `other` does. It may say no if that is spread over several bases.
    pub(super) fn covers(&self, other: &Self) -> bool {
        other.bases.iter().all(|base| self.has(base) || self.bases.first().is_some_and(|own| own.covers(base)))
            && other.facts.iter().all(|&fact| self.holds(fact))
    }

    fn list(&mut self, fact: Fact) {
        let Err(place) = self.facts.binary_search(&fact) else { return };
        let is_run = |it: &Fact| (it.actor, it.lane, it.is_alone) == (fact.actor, fact.lane, false);
        match place.checked_sub(1).filter(|&before| !fact.is_alone && is_run(&self.facts[before])) {
            Some(before) => self.facts[before] = fact,
            None if self.lists(fact) => {}
            None => self.facts.insert(place, fact),
        }
    }

    /// Learns what a clock knows of its own actor.
    pub(super) fn learn(&mut self, now: Moment, own: &[u32; LANES]) {
        Fact::own(now, own).for_each(|fact| self.list(fact));
    }

    pub(super) fn add(&mut self, other: &Self) {
        for base in &other.bases {
            if !self.has(base) {
                self.bases.push(base.clone());
            }
        }
        other.facts.iter().for_each(|&fact| self.list(fact));
    }

    fn flat(&self, home: u16) -> Base {
        Base::union(home, &Vec::from_iter(self.bases.iter().map(Rc::as_ref)), self.facts.iter().copied())
    }

    /// Works the union out if it has become slow to ask. `home` is the rank of its owner.
    pub(super) fn tidy(this: &mut Rc<Self>, home: u16) {
        let most = FEW_BASES + this.bases.first().map_or(0, |base| base.rows.len() / 16);
        if this.bases.len() > most || this.facts.len() > FACTS_PER_BASE * most {
            *this = Rc::new(Self::of(this.flat(home)));
        }
    }

    /// False if `ours` stays as it is.
    pub(super) fn join(ours: &mut Rc<Self>, theirs: &Rc<Self>, home: u16) -> bool {
        if Rc::ptr_eq(ours, theirs) {
            return false;
        }
        if theirs.covers(ours) {
            *ours = theirs.clone();
        } else {
            Rc::make_mut(ours).add(theirs);
            Self::tidy(ours, home);
        }
        true
    }

    /// The same knowledge, of a host function at `now` that has waited for all its launches.
    pub(super) fn settled(&self, now: Moment) -> Self {
        let mut base = self.flat(now.actor.rank);
        base.row_mut(now.actor.rank).settle(now.epoch);
        Self::of(base)
    }
}
