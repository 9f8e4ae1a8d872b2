//! The scalar unit's write-back cache. Memory stays coherent, so the cache changes no value: it is only judged, by
//! `stale-read`, `false-sharing` and `missing-flush`.
//!
//! A line is taken to stay from its first use until the kernel drops it. An earlier eviction could only hide a fault.

use std::collections::BTreeMap;
use std::ops::Range;

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::access::Place;
use super::findings::Detail;
use super::{Execution, Served};
use crate::clock::{ActorId, Clock, Moment};
use crate::memory::{Access, BufferId, Role, Via, cut};
use crate::pipes::Pipe;
use crate::sites::SiteId;

pub(super) const LINE: u64 = 64;

/// A line in the cache. Masks have a bit for each of its bytes.
struct Line {
    buffer: BufferId,
    /// What the core knew when it brought the line in, and where it did.
    fill: Clock,
    filled_at: SiteId,
    dirty: u64,
    stored_at: SiteId,
    /// The epoch of the latest store, if that was to a flag.
    flag_epoch: Option<u32>,
    /// Dirty bytes that a later store has given another value.
    overwritten: Option<(u64, Access)>,
}

/// A line's latest write-back.
struct WriteBack {
    dirty: u64,
    /// When it was started, and when the core knew it to have finished.
    started: u32,
    finished: Option<u32>,
}

#[derive(Default)]
pub(super) struct Cache {
    /// Without this, a flush finishes at once and only `missing-flush` is judged.
    pub(super) is_strict: bool,
    lines: FxHashMap<u64, Line>,
    written: FxHashMap<u64, WriteBack>,
    /// The write-backs that have had no `DataSyncBarrier`.
    unfinished: Vec<u64>,
}

/// Bytes that a write-back has carried although its core had not stored them.
struct Passengers {
    mask: u64,
    at: Moment,
    stored_at: SiteId,
}

/// What all caches have written back, by line, for the stores that the engine runs later.
#[derive(Default)]
pub(super) struct Caches {
    /// Whether any core has made a scalar store.
    have_stored: bool,
    carried: BTreeMap<u64, SmallVec<[Passengers; 1]>>,
}

fn mask(piece: &Range<u64>) -> u64 {
    u64::MAX >> (LINE - (piece.end - piece.start)) << (piece.start % LINE)
}

/// The first stretch of a line's bytes that a mask has.
fn stretch(number: u64, mask: u64) -> Range<u64> {
    let start = number * LINE + u64::from(mask.trailing_zeros());
    start..start + u64::from((mask >> mask.trailing_zeros()).trailing_ones())
}

fn lines_of(range: &Range<u64>) -> Range<u64> {
    range.start / LINE..range.end.div_ceil(LINE)
}

impl Cache {
    fn line(&mut self, buffer: BufferId, address: u64, clock: &Clock, site: SiteId) -> &mut Line {
        self.lines.entry(address / LINE).or_insert_with(|| Line {
            buffer,
            fill: clock.frozen(),
            filled_at: site,
            dirty: 0,
            stored_at: site,
            flag_epoch: None,
            overwritten: None,
        })
    }

    /// The lines that a flush of this address, or of all, would drop.
    pub(super) fn lines_at(&self, address: Option<u64>) -> SmallVec<[u64; 2]> {
        match address {
            Some(address) => {
                self.lines.get_key_value(&(address / LINE)).map(|(number, _)| *number).into_iter().collect()
            }
            None => self.lines.keys().copied().collect(),
        }
    }

    /// Whether such a flush would write anything back.
    pub(super) fn is_dirty(&self, address: Option<u64>) -> bool {
        self.lines_at(address).iter().any(|number| self.lines[number].dirty != 0)
    }

    /// Whether a `DataSyncBarrier` has nothing to wait for.
    pub(super) fn is_synced(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// The first part of `range` that is dirty or whose write-back is not `known`, and whether that was started.
    fn unflushed(&self, range: Range<u64>, known: impl Fn(u32) -> bool) -> Option<(Range<u64>, bool)> {
        cut(range, LINE).find_map(|piece| {
            let (number, mask) = (piece.start / LINE, mask(&piece));
            if self.lines.get(&number).is_some_and(|line| line.dirty & mask != 0) {
                return Some((piece, false));
            }
            let written = self.written.get(&number).filter(|written| written.dirty & mask != 0)?;
            (!written.finished.is_some_and(&known)).then(|| (piece, known(written.started)))
        })
    }
}

impl Execution<'_> {
    /// A store that a core with this clock knows of, but that its cached lines need not show, with where the line was
    /// brought in.
    pub(super) fn stale_writer(
        &self,
        place: &Place,
        clock: &Clock,
        is_dropped: impl Fn(u64) -> bool,
    ) -> Option<(Range<u64>, Access, SiteId)> {
        let (id, shadow) = (clock.now.actor, &self.memory[place.buffer].shadow);
        let cache = Some(&self.actors[id].cache).filter(|cache| cache.is_strict)?;
        cut(place.range.clone(), LINE).find_map(|piece| {
            let line = cache.lines.get(&(piece.start / LINE)).filter(|_| !is_dropped(piece.start / LINE))?;
            let missed = shadow.missed_writers(piece, &line.fill).find(|(part, store)| {
                let is_own = store.actor == id && store.via == Via::Scalar;
                !is_own && mask(part) & !line.dirty != 0 && store.precedes(part, clock)
            });
            missed.map(|(part, store)| (part, *store, line.filled_at))
        })
    }

    /// Counts the clean lines of a look as brought in with all that the look has taught the core.
    pub(super) fn refill(&mut self, id: ActorId, place: &Place) {
        let actor = &mut self.actors[id];
        for number in lines_of(&place.range) {
            let clean = actor.cache.lines.get_mut(&number).filter(|line| line.dirty == 0);
            clean.into_iter().for_each(|line| line.fill = actor.clock.frozen());
        }
    }

    /// Judges a scalar load. True if the cache had all its lines.
    pub(super) fn load_through_cache(&mut self, id: ActorId, place: &Place) -> bool {
        // Only the host writes a tiling.
        if !self.actors[id].cache.is_strict || matches!(self.memory[place.buffer].role, Role::Runtime | Role::Tiling) {
            return false;
        }
        let stale = self.stale_writer(place, &self.actors[id].clock, |_| false);
        let actor = &mut self.actors[id];
        let (site, before) = (actor.site, actor.cache.lines.len());
        lines_of(&place.range).for_each(|line| _ = actor.cache.line(place.buffer, line * LINE, &actor.clock, site));
        let Some((range, store, filled_at)) = stale else { return actor.cache.lines.len() == before };
        self.error(Rule::StaleRead, id, site, |this| {
            let bytes = this.memory.describe(place.buffer, &range);
            let detail = Detail::new(format!("{id} loads {bytes} from a cache line that may be older than they are"));
            let detail = if filled_at == site {
                detail.here("an earlier pass brings the line in, and this one finds it still there")
            } else {
                detail.here("this load finds the line in the cache").label(filled_at, "the line is brought in here").by(id)
            };
            detail.label(store.site, format!("{} changes the bytes here, which need not come first", store.actor)).access(&store, range.start).note(
                "missing: `DataCacheCleanAndInvalid` on the line, after the wait for that store and before the load",
            )
        });
        true
    }

    /// Notes a core's own scalar store. `flag_epoch` is its epoch, if others poll it.
    pub(super) fn store_through_cache(&mut self, id: ActorId, site: SiteId, place: &Place, flag_epoch: Option<u32>) {
        self.caches.have_stored = true;
        let actor = &mut self.actors[id];
        for piece in cut(place.range.clone(), LINE) {
            let line = actor.cache.line(place.buffer, piece.start, &actor.clock, site);
            (line.dirty, line.stored_at, line.flag_epoch) = (line.dirty | mask(&piece), site, flag_epoch);
            line.overwritten = line.overwritten.map(|(lost, by)| (lost & !mask(&piece), by)).filter(|it| it.0 != 0);
        }
    }

    /// Judges any store against the caches that may undo it, before the shadow learns of it.
    pub(super) fn store_past_caches(&mut self, place: &Place, store: Access, unchanged: impl Fn(&Range<u64>) -> bool) {
        if !self.caches.have_stored {
            return;
        }
        let clock = &self.actors[store.actor].clock;
        let mut undone = None;
        let mut emptied = Vec::new();
        for (&number, all) in self.caches.carried.range_mut(lines_of(&place.range)) {
            let stored = mask(&(place.range.start.max(number * LINE)..place.range.end.min((number + 1) * LINE)));
            for it in all.iter_mut().filter(|it| it.mask & stored != 0) {
                if !clock.knows(it.at) {
                    undone = undone.or(Some((it.at.actor, it.stored_at, stretch(number, it.mask & stored))));
                } else if store.via != Via::Scalar && !store.via.is_atomic() {
                    // Later stores follow this one, or race with it.
                    it.mask &= !stored;
                }
            }
            all.retain(|it| it.mask != 0);
            emptied.extend(all.is_empty().then_some(number));
        }
        emptied.iter().for_each(|number| drop(self.caches.carried.remove(number)));

        let is_cached = |piece: &Range<u64>, earlier: &Access| {
            earlier.via == Via::Scalar
                && (earlier.actor != store.actor || store.via != Via::Scalar)
                && self.actors[earlier.actor].cache.is_strict
                && earlier.precedes(piece, clock)
        };
        let cached = self.memory[place.buffer].shadow.writers(place.range.clone()).filter(|(at, it)| is_cached(at, it));
        let mut overwritten = Vec::new();
        for (piece, earlier) in cached.flat_map(|(range, it)| cut(range, LINE).map(move |piece| (piece, it))) {
            let (cache, number) = (&self.actors[earlier.actor].cache, piece.start / LINE);
            let is_late = |written: &WriteBack| {
                written.dirty & mask(&piece) != 0
                    && !clock.knows(Moment { actor: earlier.actor, epoch: written.started })
            };
            if cache.lines.get(&number).is_some_and(|line| line.dirty & mask(&piece) != 0) {
                overwritten.extend((!unchanged(&piece)).then_some((earlier.actor, piece)));
            } else if cache.written.get(&number).is_some_and(is_late) && !unchanged(&piece) {
                undone = undone.or(Some((earlier.actor, earlier.site, piece)));
            }
        }
        for (owner, piece) in overwritten {
            self.actors[owner].cache.lines.entry(piece.start / LINE).and_modify(|line| {
                line.overwritten = Some((line.overwritten.map_or(0, |(lost, _)| lost) | mask(&piece), store));
            });
        }
        if let Some((owner, stored_at, range)) = undone {
            self.false_sharing(owner, stored_at, &Place { buffer: place.buffer, range }, store);
        }
    }

    fn false_sharing(&mut self, id: ActorId, stored_at: SiteId, lost: &Place, store: Access) {
        self.error(Rule::FalseSharing, id, stored_at, |this| {
            let bytes = this.memory.describe(lost.buffer, &lost.range);
            let other = if store.actor == id { "its own copy".into() } else { store.actor.to_string() };
            Detail::new(format!("{id} writes back a cache line, and can undo what {other} wrote to {bytes}"))
                .here(format!("this scalar store makes the line dirty, and all its {LINE} bytes are written back"))
                .label(store.site, format!("{other} writes those bytes here"))
                .access(&store, lost.range.start)
                .note("that store is ordered neither before the line is brought in, nor after it is written back")
        });
    }

    /// `DataCacheCleanAndInvalid`, of one line or of all.
    pub(super) fn flush(&mut self, id: ActorId, address: Option<u64>) -> Served {
        let lines = &mut self.actors[id].cache.lines;
        let mut dirty: SmallVec<[(u64, Line); 1]> = match address.map(|address| address / LINE) {
            Some(number) => lines.remove_entry(&number).into_iter().filter(|(_, line)| line.dirty != 0).collect(),
            None => std::mem::take(lines).into_iter().filter(|(_, line)| line.dirty != 0).collect(),
        };
        dirty.sort_unstable_by_key(|(number, _)| *number);
        dirty.into_iter().for_each(|(number, line)| self.write_back(id, number, &line));
        Ok(0)
    }

    /// The compiler ends a kernel by writing back all lines.
    pub(super) fn close_cache(&mut self, id: ActorId) {
        let _ = self.flush(id, None);
        let _ = self.data_sync(id);
    }

    /// `DataSyncBarrier`.
    pub(super) fn data_sync(&mut self, id: ActorId) -> Served {
        let actor = &mut self.actors[id];
        let (now, Cache { unfinished, written, .. }) = (actor.clock.now.epoch, &mut actor.cache);
        for number in unfinished.drain(..) {
            written.entry(number).and_modify(|written| written.finished = written.finished.or(Some(now)));
        }
        Ok(0)
    }

    pub(super) fn use_cache(&mut self, id: ActorId) -> Served {
        self.actors[id].cache.is_strict = true;
        Ok(0)
    }

    fn write_back(&mut self, id: ActorId, number: u64, line: &Line) {
        let actor = &mut self.actors[id];
        let (now, cache) = (actor.clock.now.epoch, &mut actor.cache);
        // Others see a flag only once it is written back, so whoever has seen it knows of this.
        let with_flag = line.flag_epoch.filter(|stored| stored + 1 == now);
        let (started, finished) = (with_flag.unwrap_or(now), with_flag.or((!cache.is_strict).then_some(now)));
        let earlier = cache.written.get(&number).filter(|it| it.finished.is_none()).map_or(0, |it| it.dirty);
        cache.written.insert(number, WriteBack { dirty: line.dirty | earlier, started, finished });
        cache.unfinished.extend(finished.is_none().then_some(number));
        if !cache.is_strict {
            return;
        }

        let buffer = &self.memory[line.buffer];
        let whole = number * LINE..buffer.range.end.min((number + 1) * LINE);
        let clean = mask(&whole) & !line.dirty;
        let on_clean = |(part, store): (_, &Access)| Some((mask(&part) & clean, *store)).filter(|it| it.0 != 0);
        let beside = buffer.shadow.missed_writers(whole, &line.fill).find_map(on_clean);
        if clean != 0 {
            let carried = self.caches.carried.entry(number).or_default();
            carried.retain(|it| !actor.clock.knows(it.at));
            carried.push(Passengers {
                mask: clean,
                at: Moment { actor: id, epoch: started },
                stored_at: line.stored_at,
            });
        }
        if let Some((lost, store)) = beside.or(line.overwritten) {
            self.false_sharing(id, line.stored_at, &Place { buffer: line.buffer, range: stretch(number, lost) }, store);
        }
    }

    /// Warns if a load depends on a scalar store that need not have left its cache.
    pub(super) fn check_flushed(&mut self, id: ActorId, place: &Place) {
        if !self.caches.have_stored {
            return;
        }
        let clock = &self.actors[id].clock;
        let is_copy = clock.pipe().is_some_and(|pipe| pipe != Pipe::S);
        let writers = self.memory[place.buffer].shadow.writers(place.range.clone());
        let stores = writers.filter(|(piece, store)| {
            store.via == Via::Scalar && (store.actor != id || is_copy) && store.precedes(piece, clock)
        });
        let stuck = { stores }.find_map(|(piece, store)| {
            let known = |epoch| clock.knows(Moment { actor: store.actor, epoch });
            Some((self.actors[store.actor].cache.unflushed(piece, known)?, *store))
        });
        let Some(((range, is_started), store @ Access { actor, site, .. })) = stuck else { return };
        self.report(Rule::MissingFlush, Severity::Warning, actor, site, |this| {
            let bytes = this.memory.describe(place.buffer, &range);
            let reader = if actor == id { "its own copy".into() } else { id.to_string() };
            let reads = if id.is_server() { "reads them for the task prepared here" } else { "reads them here" };
            Detail::new(format!("{bytes} may still be in the cache of {actor} when {reader} reads them"))
                .here(if is_started {
                    "this scalar store is flushed, but no `DataSyncBarrier` waits for that before it is handed over"
                } else {
                    "this scalar store is not flushed before it is handed over"
                })
                .access(&store, range.start)
                .label(this.actors[id].site, format!("{reader} {reads}"))
                .by(id)
        });
    }
}
