//! The scalar unit's write-back cache. Memory stays coherent, so the cache changes no value: it is only judged, by
//! `stale-read`, `false-sharing` and `missing-flush`.
//!
//! A line is taken to stay from its first use until the kernel drops it. An earlier eviction could only hide a fault.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Access, BufferId, DeviceMemory, Place, Role, Via};
use crate::order::{ActorId, Clock, Moment, Pipe, cut};
use crate::sites::SiteId;

pub(crate) const LINE: u64 = 64;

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
    /// The stores before the fill that may still have been in other cores' caches.
    unflushed: Vec<(u64, Access)>,
}

/// A line's latest write-back.
struct WriteBack {
    dirty: u64,
    /// When it was started, and when the core knew it to have finished.
    started: u32,
    finished: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Cache {
    /// Without this, a flush finishes at once and only `missing-flush` is judged.
    pub(crate) is_strict: bool,
    lines: FxHashMap<u64, Line>,
    written: FxHashMap<u64, WriteBack>,
    /// The write-backs that have had no `DataSyncBarrier`.
    unfinished: Vec<u64>,
}

/// Bytes that a write-back has carried although its core had not stored them.
struct Carried {
    mask: u64,
    at: Moment,
    stored_at: SiteId,
}

/// Every actor's cache.
#[derive(Default)]
pub(crate) struct Caches {
    /// By rank and slot.
    ranks: Vec<Vec<Cache>>,
    /// Stands for those that have not been used yet.
    unused: Cache,
    /// Whether any core has made a scalar store.
    have_stored: bool,
    /// What all have written back, by line, for the stores that the engine runs later.
    carried: BTreeMap<u64, SmallVec<[Carried; 1]>>,
}

/// What a cache can make of an access by `id`. `store` is the one that is missed or undone.
pub(crate) enum CacheFault {
    StaleRead { id: ActorId, site: SiteId, place: Place, store: Access, filled_at: SiteId },
    FalseSharing { id: ActorId, stored_at: SiteId, lost: Place, store: Access },
    MissingFlush { id: ActorId, read_at: SiteId, place: Place, store: Access, is_started: bool },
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
    /// The lines that a flush of this address, or of all, would drop.
    pub(crate) fn lines_at(&self, address: Option<u64>) -> SmallVec<[u64; 2]> {
        match address {
            Some(address) => {
                self.lines.get_key_value(&(address / LINE)).map(|(number, _)| *number).into_iter().collect()
            }
            None => self.lines.keys().copied().collect(),
        }
    }

    /// Whether such a flush would write anything back.
    pub(crate) fn is_dirty(&self, address: Option<u64>) -> bool {
        self.lines_at(address).iter().any(|number| self.lines[number].dirty != 0)
    }

    /// Whether it has a line with any of these bytes.
    pub(crate) fn has_any(&self, range: &Range<u64>) -> bool {
        lines_of(range).any(|number| self.lines.contains_key(&number))
    }

    /// Whether a `DataSyncBarrier` has nothing to wait for.
    pub(crate) fn is_synced(&self) -> bool {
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

impl Caches {
    /// Brings a line in, unless the core has it.
    fn fill(&mut self, memory: &DeviceMemory, buffer: BufferId, number: u64, clock: &Clock, site: SiteId) {
        let id = clock.now.actor;
        if self[id].lines.contains_key(&number) {
            return;
        }
        let mut unflushed = Vec::new();
        if self.have_stored && self[id].is_strict {
            let stores = memory[buffer].shadow.writers(number * LINE..(number + 1) * LINE);
            let held = stores.filter(|(piece, store)| store.actor != id && self.holds_back(store, piece, clock));
            unflushed.extend(held.map(|(piece, store)| (mask(&piece), *store)));
        }
        let (fill, filled_at, stored_at) = (clock.frozen(), site, site);
        let line =
            Line { buffer, fill, filled_at, dirty: 0, stored_at, flag_epoch: None, overwritten: None, unflushed };
        self[id].lines.insert(number, line);
    }

    /// Whether a scalar store precedes `clock`, and the start of its write-back does not.
    fn holds_back(&self, store: &Access, piece: &Range<u64>, clock: &Clock) -> bool {
        let (owner, known) = (&self[store.actor], |epoch| clock.knows(Moment { actor: store.actor, epoch }));
        store.via == Via::Scalar
            && owner.is_strict
            && store.precedes(piece, clock)
            && owner.unflushed(piece.clone(), known).is_some_and(|(_, is_started)| !is_started)
    }

    /// A store that a core with this clock knows of, but that its cached lines need not show, with where the line was
    /// brought in.
    pub(crate) fn stale_writer(
        &self,
        memory: &DeviceMemory,
        place: &Place,
        clock: &Clock,
        is_dropped: impl Fn(u64) -> bool,
    ) -> Option<(Range<u64>, Access, SiteId)> {
        let (id, shadow) = (clock.now.actor, &memory[place.buffer].shadow);
        let cache = Some(&self[id]).filter(|cache| cache.is_strict)?;
        cut(place.range.clone(), LINE).find_map(|piece| {
            let line = cache.lines.get(&(piece.start / LINE)).filter(|_| !is_dropped(piece.start / LINE))?;
            // Until their write-back, such bytes are only a `missing-flush`.
            let flushed_since = line.unflushed.iter().find_map(|(bytes, store)| {
                let loaded = Some(bytes & mask(&piece) & !line.dirty).filter(|&loaded| loaded != 0)?;
                let part = stretch(piece.start / LINE, loaded);
                (!self.holds_back(store, &part, clock)).then_some((part, store))
            });
            let missed = shadow.missed_writers(piece, &line.fill).find(|(part, store)| {
                let is_own = store.actor == id && store.via == Via::Scalar;
                !is_own && mask(part) & !line.dirty != 0 && store.precedes(part, clock)
            });
            missed.or(flushed_since).map(|(part, store)| (part, *store, line.filled_at))
        })
    }

    /// A look has seen a store, so its clean lines were brought in after that. It tells no more of them: a line that
    /// the cache had may still be older than all else that the core has learnt.
    pub(crate) fn refill(&mut self, id: ActorId, place: &Place, store: &Clock) {
        let cache = &mut self[id];
        for number in lines_of(&place.range) {
            let clean = cache.lines.get_mut(&number).filter(|line| line.dirty == 0);
            if let Some(line) = clean {
                line.fill.add(store);
                line.unflushed.retain(|(_, other)| other.actor != store.now.actor || store.now.pipe() != Pipe::S);
            }
        }
    }

    /// Judges a scalar load.
    pub(crate) fn load(
        &mut self,
        memory: &DeviceMemory,
        clock: &Clock,
        site: SiteId,
        place: &Place,
    ) -> Result<(), CacheFault> {
        let id = clock.now.actor;
        // Only the host writes a tiling.
        if !self[id].is_strict || matches!(memory[place.buffer].role, Role::Runtime | Role::Tiling) {
            return Ok(());
        }
        let stale = self.stale_writer(memory, place, clock, |_| false);
        lines_of(&place.range).for_each(|number| self.fill(memory, place.buffer, number, clock, site));
        let Some((range, store, filled_at)) = stale else { return Ok(()) };
        let place = Place { buffer: place.buffer, range };
        Err(CacheFault::StaleRead { id, site, place, store, filled_at })
    }

    /// Notes a core's own scalar store. `flag_epoch` is its epoch, if others poll it.
    pub(crate) fn store(
        &mut self,
        memory: &DeviceMemory,
        clock: &Clock,
        site: SiteId,
        place: &Place,
        flag_epoch: Option<u32>,
    ) {
        self.have_stored = true;
        for piece in cut(place.range.clone(), LINE) {
            self.fill(memory, place.buffer, piece.start / LINE, clock, site);
            let Some(line) = self[clock.now.actor].lines.get_mut(&(piece.start / LINE)) else { continue };
            (line.dirty, line.stored_at, line.flag_epoch) = (line.dirty | mask(&piece), site, flag_epoch);
            line.overwritten = line.overwritten.map(|(lost, by)| (lost & !mask(&piece), by)).filter(|it| it.0 != 0);
        }
    }

    /// Judges any store against the caches that may undo it, before the shadow learns of it.
    #[inline]
    pub(crate) fn store_past(
        &mut self,
        memory: &DeviceMemory,
        clock: &Clock,
        place: &Place,
        store: Access,
        unchanged: impl Fn(&Range<u64>) -> bool,
    ) -> Option<CacheFault> {
        if !self.have_stored {
            return None;
        }
        let mut undone = None;
        let mut emptied = Vec::new();
        for (&number, all) in self.carried.range_mut(lines_of(&place.range)) {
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
        emptied.iter().for_each(|number| drop(self.carried.remove(number)));

        let is_cached = |piece: &Range<u64>, earlier: &Access| {
            earlier.via == Via::Scalar
                && (earlier.actor != store.actor || store.via != Via::Scalar)
                && self[earlier.actor].is_strict
                && earlier.precedes(piece, clock)
        };
        let cached = memory[place.buffer].shadow.writers(place.range.clone()).filter(|(at, it)| is_cached(at, it));
        let mut overwritten = Vec::new();
        for (piece, earlier) in cached.flat_map(|(range, it)| cut(range, LINE).map(move |piece| (piece, it))) {
            let (cache, number) = (&self[earlier.actor], piece.start / LINE);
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
            self[owner].lines.entry(piece.start / LINE).and_modify(|line| {
                line.overwritten = Some((line.overwritten.map_or(0, |(lost, _)| lost) | mask(&piece), store));
            });
        }
        let (id, stored_at, range) = undone?;
        Some(CacheFault::FalseSharing { id, stored_at, lost: Place { buffer: place.buffer, range }, store })
    }

    /// `DataCacheCleanAndInvalid`, of one line or of all.
    pub(crate) fn flush(&mut self, memory: &DeviceMemory, clock: &Clock, address: Option<u64>) -> Vec<CacheFault> {
        let lines = &mut self[clock.now.actor].lines;
        let mut dirty: SmallVec<[(u64, Line); 1]> = match address.map(|address| address / LINE) {
            Some(number) => lines.remove_entry(&number).into_iter().filter(|(_, line)| line.dirty != 0).collect(),
            None => std::mem::take(lines).into_iter().filter(|(_, line)| line.dirty != 0).collect(),
        };
        dirty.sort_unstable_by_key(|(number, _)| *number);
        dirty.into_iter().filter_map(|(number, line)| self.write_back(memory, clock, number, &line)).collect()
    }

    /// `DataSyncBarrier`.
    pub(crate) fn data_sync(&mut self, now: Moment) {
        let Cache { unfinished, written, .. } = &mut self[now.actor];
        for number in unfinished.drain(..) {
            written.entry(number).and_modify(|written| written.finished = written.finished.or(Some(now.epoch)));
        }
    }

    fn write_back(&mut self, memory: &DeviceMemory, clock: &Clock, number: u64, line: &Line) -> Option<CacheFault> {
        let Moment { actor: id, epoch: now } = clock.now;
        let cache = &mut self[id];
        // Others see a flag only once it is written back, so whoever has seen it knows of this.
        let with_flag = line.flag_epoch.filter(|stored| stored + 1 == now);
        let (started, finished) = (with_flag.unwrap_or(now), with_flag.or((!cache.is_strict).then_some(now)));
        let earlier = cache.written.get(&number).filter(|it| it.finished.is_none()).map_or(0, |it| it.dirty);
        cache.written.insert(number, WriteBack { dirty: line.dirty | earlier, started, finished });
        cache.unfinished.extend(finished.is_none().then_some(number));
        if !cache.is_strict {
            return None;
        }

        let buffer = &memory[line.buffer];
        let whole = number * LINE..buffer.range.end.min((number + 1) * LINE);
        let clean = mask(&whole) & !line.dirty;
        let on_clean = |(part, store): (_, &Access)| Some((mask(&part) & clean, *store)).filter(|it| it.0 != 0);
        let beside = buffer.shadow.missed_writers(whole, &line.fill).find_map(on_clean);
        let unseen = line.unflushed.iter().map(|&(bytes, store)| (bytes & clean, store)).find(|it| it.0 != 0);
        if clean != 0 {
            let carried = self.carried.entry(number).or_default();
            carried.retain(|it| !clock.knows(it.at));
            carried.push(Carried { mask: clean, at: Moment { actor: id, epoch: started }, stored_at: line.stored_at });
        }
        let (lost, store) = beside.or(line.overwritten).or(unseen)?;
        let lost = Place { buffer: line.buffer, range: stretch(number, lost) };
        Some(CacheFault::FalseSharing { id, stored_at: line.stored_at, lost, store })
    }

    /// Finds a scalar store that a load depends on, and that need not have left its cache. A copy misses the
    /// core's own such stores too, and so does a load that `passes_by` the cache.
    #[inline]
    pub(crate) fn check_flushed(
        &self,
        memory: &DeviceMemory,
        clock: &Clock,
        read_at: SiteId,
        place: &Place,
        passes_by: bool,
    ) -> Option<CacheFault> {
        if !self.have_stored {
            return None;
        }
        let id = clock.now.actor;
        let is_copy = passes_by || clock.pipe().is_some_and(|pipe| pipe != Pipe::S);
        let writers = memory[place.buffer].shadow.writers(place.range.clone());
        let stores = writers.filter(|(piece, store)| {
            store.via == Via::Scalar && (store.actor != id || is_copy) && store.precedes(piece, clock)
        });
        let stuck = { stores }.find_map(|(piece, store)| {
            let known = |epoch| clock.knows(Moment { actor: store.actor, epoch });
            Some((self[store.actor].unflushed(piece, known)?, *store))
        });
        let ((range, is_started), store) = stuck?;
        Some(CacheFault::MissingFlush { id, read_at, place: Place { buffer: place.buffer, range }, store, is_started })
    }
}

impl Index<ActorId> for Caches {
    type Output = Cache;

    fn index(&self, id: ActorId) -> &Cache {
        let rank = self.ranks.get(usize::from(id.rank));
        rank.and_then(|rank| rank.get(usize::from(id.slot))).unwrap_or(&self.unused)
    }
}

impl IndexMut<ActorId> for Caches {
    fn index_mut(&mut self, id: ActorId) -> &mut Cache {
        fn entry<T: Default>(all: &mut Vec<T>, index: u16) -> &mut T {
            if all.len() <= usize::from(index) {
                all.resize_with(usize::from(index) + 1, T::default);
            }
            &mut all[usize::from(index)]
        }
        entry(entry(&mut self.ranks, id.rank), id.slot)
    }
}
