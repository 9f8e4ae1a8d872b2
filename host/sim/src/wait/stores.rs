//! Numbers the stores that a waiting core can meet, and says which views of them are possible.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::options::{Candidate, Part};
use super::{MAX_VALUES, Options};
use crate::digest::digest;
use crate::memory::Cells;
use crate::order::{Clock, Moment, Views};

/// Operations on diagrams recurse once for each store, also on a core's stack.
const MAX_STORES: usize = 2048;

pub(crate) struct Stores {
    all: Vec<Candidate>,
    numbers: FxHashMap<(Moment, u64), u32>,
    /// The views that hold with each store all that precede it.
    closed: Views,
}

/// A look's options, in terms of numbered stores.
pub(crate) struct Look {
    pub(crate) options: Options,
    /// The number of each candidate.
    pub(crate) stores: Vec<u32>,
    pub(crate) parts: Vec<Part>,
    /// The blocks of a copy are read in no order, so only within one does a store bring those before it.
    coherent: Views,
}

impl Default for Stores {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: FxHashMap::default(), closed: Views::ALL }
    }
}

impl Stores {
    /// `None` if there are too many stores or values.
    pub(crate) fn look(&mut self, options: Options) -> Option<Rc<Look>> {
        if self.all.len() + options.candidates.len() > MAX_STORES {
            return None;
        }
        let stores: Vec<_> = options.candidates.iter().map(|candidate| self.number(candidate)).collect();
        let mut sorted = stores.clone();
        sorted.sort_unstable_by_key(|&store| (self[store].block, store));
        let mut coherent = Views::ALL;
        for block in sorted.chunk_by(|&a, &b| self[a].block == self[b].block) {
            for (place, &store) in block.iter().enumerate() {
                coherent = coherent.and(self.order(store, block[..place].iter().copied()));
            }
        }
        Some(Rc::new(Look { parts: options.parts(&stores)?, options, stores, coherent }))
    }

    fn number(&mut self, candidate: &Candidate) -> u32 {
        let next = self.all.len() as u32;
        let store = *self.numbers.entry((candidate.clock.now, candidate.block)).or_insert(next);
        if store == next {
            self.all.push(candidate.clone());
            self.closed = self.closed.and(self.order(store, 0..store));
        }
        store
    }

    /// The views that respect the order between a store and others of lower numbers.
    fn order(&self, store: u32, others: impl Iterator<Item = u32> + Clone) -> Views {
        let precedes = |a: u32, b: u32| self[b].clock.knows(self[a].clock.now);
        let before = Views::where_all(others.clone().filter(|&other| precedes(other, store)), true);
        let after = Views::where_all(others.filter(|&other| precedes(store, other)), false);
        Views::with(store).and(before).or(after.minus(Views::with(store)))
    }

    fn such(&self, wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = u32> {
        (0..self.all.len() as u32).filter(move |&store| wanted(store))
    }

    /// All that a core can come to see, once it has had one of these views.
    pub(crate) fn after(&self, views: Views) -> Views {
        views.or_later().and(self.closed)
    }

    /// The views that a look can have after these.
    pub(crate) fn at(&self, look: &Look, views: Views, is_ordered: bool) -> Views {
        if is_ordered { self.after(views) } else { views }.or_later().and(look.coherent)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Candidate> {
        self.all.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Notes which of the stores that were only forecast have been made since.
    pub(crate) fn update(&mut self, is_made: impl Fn(&Candidate) -> bool) {
        self.all.iter_mut().for_each(|store| store.is_made = store.is_made || is_made(store));
    }

    /// The views of a core that has this clock.
    pub(crate) fn known_to(&self, clock: &Clock) -> Views {
        Views::where_all(self.such(|store| clock.knows(self[store].clock.now)), true)
    }

    /// The views without a store that is only forecast.
    pub(crate) fn made(&self) -> Views {
        Views::where_all(self.such(|store| !self[store].is_made), false)
    }

    /// The views that hold no other stores than these, which are in ascending order.
    pub(crate) fn within(&self, stores: &[u32]) -> Views {
        Views::where_all(self.such(|store| stores.binary_search(&store).is_err()), false)
    }

    /// The views in which at most `exceptions`, 0 or 1, of the stores that `clock` lacks have landed, or are missing.
    pub(crate) fn extremes(&self, clock: &Clock, exceptions: usize) -> Views {
        let open: Vec<_> = self.such(|store| !clock.knows(self[store].clock.now)).collect();
        let all_but = |exception: Option<&u32>, landed| {
            Views::where_all(open.iter().filter(|&store| Some(store) != exception).copied(), landed)
        };
        let exceptions = open.iter().map(Some).filter(|_| exceptions > 0).chain([None]);
        exceptions.fold(Views::NONE, |views, store| views.or(all_but(store, false)).or(all_but(store, true)))
    }

    /// Names a view the same way in every execution.
    pub(crate) fn name(&self, stores: &[u32]) -> u64 {
        stores.iter().map(|&store| digest(self[store].clock.now)).fold(0, u64::wrapping_add)
    }
}

impl std::ops::Index<u32> for Stores {
    type Output = Candidate;

    fn index(&self, store: u32) -> &Candidate {
        &self.all[store as usize]
    }
}

impl Look {
    /// Each value that one of `views` gives, unless there are too many.
    pub(crate) fn values(&self, views: Views) -> Option<Vec<(Views, Cells)>> {
        let mut all = vec![(views, self.options.value(|_| false))];
        for Part { offset, values, .. } in &self.parts {
            let mut finer = Vec::new();
            for ((views, whole), (wanted, part)) in
                all.iter().flat_map(|whole| values.iter().map(move |part| (whole, part)))
            {
                if views.meets(*wanted) {
                    let mut whole = whole.clone();
                    whole[*offset..offset + part.len()].copy_from_slice(part);
                    finer.push((views.and(*wanted), whole));
                }
                if finer.len() > MAX_VALUES {
                    return None;
                }
            }
            all = finer;
        }
        Some(all)
    }

    /// Like `values`, but with an entry for each set of the candidates.
    pub(crate) fn sets(&self, views: Views) -> Option<Vec<(Views, Cells)>> {
        let mut all = vec![views];
        for landed in self.stores.iter().map(|&store| Views::with(store)) {
            let halves = all.iter().flat_map(|views| [views.minus(landed), views.and(landed)]);
            all = halves.filter(|&views| views != Views::NONE).collect();
            if all.len() > MAX_VALUES {
                return None;
            }
        }
        let value = |views: Views| self.options.value(|candidate| views.meets(Views::with(self.stores[candidate])));
        Some(all.into_iter().map(|views| (views, value(views))).collect())
    }

    /// The candidates that these stores, in ascending order, include.
    pub(crate) fn seen(&self, stores: &[u32]) -> Vec<Moment> {
        let candidates = self.options.candidates.iter().zip(&self.stores);
        candidates.filter(|(_, store)| stores.binary_search(store).is_ok()).map(|(store, _)| store.clock.now).collect()
    }
}
