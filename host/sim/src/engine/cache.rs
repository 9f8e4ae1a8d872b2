//! Which of a core's scalar stores are still in its cache. Memory stays coherent: this only yields `missing-flush`.

use std::ops::Range;

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashMap;

use super::access::Place;
use super::findings::Detail;
use super::{Execution, Served};
use crate::clock::{ActorId, Moment};
use crate::memory::{Access, Via, cut};

const LINE: u64 = 64;

/// Masks have a bit for each byte of the line.
#[derive(Default)]
struct Line {
    dirty: u64,
    /// The epoch of the latest store, if that was to a flag.
    flag_epoch: Option<u32>,
    /// What the latest flush wrote back, and in which epoch.
    flushed: u64,
    flush_epoch: u32,
}

impl Line {
    fn flush(&mut self, epoch: u32) {
        if self.dirty != 0 {
            // Others see a flag only once it is flushed, so whoever has seen it knows of this flush.
            let epoch = self.flag_epoch.filter(|stored| stored + 1 == epoch).unwrap_or(epoch);
            *self = Self { dirty: 0, flag_epoch: None, flushed: self.dirty, flush_epoch: epoch };
        }
    }
}

#[derive(Default)]
pub(super) struct Cache {
    lines: FxHashMap<u64, Line>,
    /// The lines that have become dirty since the whole cache was flushed.
    touched: Vec<u64>,
}

fn mask(piece: &Range<u64>) -> u64 {
    u64::MAX >> (LINE - (piece.end - piece.start)) << (piece.start % LINE)
}

impl Cache {
    pub(super) fn store(&mut self, range: Range<u64>, flag_epoch: Option<u32>) {
        for piece in cut(range, LINE) {
            let line = self.lines.entry(piece.start / LINE).or_default();
            if line.dirty == 0 && self.touched.last() != Some(&(piece.start / LINE)) {
                self.touched.push(piece.start / LINE);
            }
            (line.dirty, line.flag_epoch) = (line.dirty | mask(&piece), flag_epoch);
        }
    }

    pub(super) fn flush_all(&mut self, epoch: u32) {
        for number in self.touched.drain(..) {
            self.lines.entry(number).and_modify(|line| line.flush(epoch));
        }
    }

    /// The first part of `range` that is dirty, or whose flush is not `known`.
    fn unflushed(&self, range: Range<u64>, known: impl Fn(u32) -> bool) -> Option<Range<u64>> {
        cut(range, LINE).find(|piece| {
            let line = self.lines.get(&(piece.start / LINE));
            line.is_some_and(|line| {
                line.dirty & mask(piece) != 0 || line.flushed & mask(piece) != 0 && !known(line.flush_epoch)
            })
        })
    }
}

impl Execution<'_> {
    pub(super) fn flush(&mut self, id: ActorId, address: Option<u64>) -> Served {
        let actor = &mut self.actors[id];
        let epoch = actor.clock.now.epoch;
        match address {
            Some(address) => {
                actor.cache.lines.get_mut(&(address / LINE)).into_iter().for_each(|line| line.flush(epoch))
            }
            None => actor.cache.flush_all(epoch),
        }
        Ok(0)
    }

    /// Warns if a load depends on another core's scalar store that need not have left its cache.
    pub(super) fn check_flushed(&mut self, id: ActorId, place: &Place) {
        if !self.caching {
            return;
        }
        let clock = &self.actors[id].clock;
        let writers = self.memory[place.buffer].shadow.writers(place.range.clone());
        let stores = writers
            .filter(|(piece, store)| store.via == Via::Scalar && store.actor != id && store.precedes(piece, clock));
        let stuck = { stores }.find_map(|(piece, store)| {
            let known = |epoch| clock.knows(Moment { actor: store.actor, epoch });
            Some((self.actors[store.actor].cache.unflushed(piece, known)?, *store))
        });
        let Some((range, Access { actor, site, .. })) = stuck else { return };
        self.report(Rule::MissingFlush, Severity::Warning, actor, site, |this| {
            let bytes = this.memory.describe(place.buffer, &range);
            let reader = if id.is_server() { "reads them for the task prepared here" } else { "reads them here" };
            Detail::new(format!("{bytes} may still be in the cache of {actor} when {id} reads them"))
                .here("this scalar store is not flushed before it is handed over")
                .label(this.actors[id].site, format!("{id} {reader}"))
        });
    }
}
