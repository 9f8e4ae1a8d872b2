//! Judges and records the loads and stores of device memory, by guests and servers alike.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp, Rule};

use super::progress::RecentLoad;
use super::{Execution, Served};
use crate::diagnose::Detail;
use crate::memory::{Access, Cells, MAX_DATA_BYTES, Parcel, Place, Role, Version, Via, reduce_parcels};
use crate::order::{ActorId, BLOCK, Clock, Pipe, Who, cut};
use crate::runtime::guest::{LoadKind, Request};
use crate::sites::SiteId;

/// The largest `DataCopy` that may poll flags.
pub(super) const MAX_PEEK_BYTES: u64 = 8192;

const MAX_REACH_BYTES: u64 = 1 << 20;

/// A store that a guest is making itself, and whose value matters.
pub(super) struct PendingStore {
    place: Place,
    site: SiteId,
    old: Parcel,
    /// A load that was announced while the store had not visibly landed.
    load: Option<(Place, SiteId)>,
    ticked: bool,
}

/// The true bytes of a flag, while a guest loads an older value from it.
pub(super) struct Patch(Range<u64>, Vec<u8>);

impl Execution<'_> {
    pub(super) fn load(&mut self, id: ActorId, address: u64, bytes: u64, kind: LoadKind) -> Served {
        let Some(place) = self.place(id, address, bytes, false)? else { return Ok(0) };
        if self.memory[place.buffer].role == Role::Runtime && kind != LoadKind::Bulk {
            self.check_context_field(id, &place)?;
        }
        let site = self.actors[id].site;
        let via = self.via_of(id, site, kind, bytes);
        self.read_values(id, &place, via);
        self.load_through_cache(id, &place);
        self.note_load(id, RecentLoad { site, via, place, repeats: 0 })
    }

    /// How many bytes behind an access lie in its buffer, hold no flag, and are initialised if they are to be loaded.
    pub(super) fn reach(&self, address: u64, bytes: u64, writes: bool) -> Option<u64> {
        let (buffer, Range { end: start, .. }) = self.memory.find(address, bytes)?;
        let mut range = start..self.memory[buffer].range.end.min(start + MAX_REACH_BYTES);
        if !writes && let Some(undefined) = self.memory.undefined(buffer, range.clone()).next() {
            range.end = undefined.start;
        }
        let place = Place { buffer, range };
        let is_plain = self.memory[buffer].role != Role::Runtime && !(writes && self.is_watched(&place));
        is_plain.then(|| place.range.end - start)
    }

    pub(super) fn via_of(&mut self, id: ActorId, site: SiteId, kind: LoadKind, bytes: u64) -> Via {
        match kind {
            LoadKind::Volatile if bytes <= MAX_PEEK_BYTES => {
                self.knowledge.saw_polling(site);
                Via::Peek
            }
            LoadKind::TensorValue => Via::Peek,
            _ => self.own_via(id),
        }
    }

    /// Judges a load whose value is used, and not only passed on.
    pub(super) fn read_values(&mut self, id: ActorId, place: &Place, via: Via) {
        let raced = self.read(id, place, via);
        let undefined = self.memory.undefined(place.buffer, place.range.clone()).next();
        if let Some(undefined) = undefined.filter(|_| !raced) {
            self.uninitialised(id, place, undefined);
        }
    }

    pub(super) fn claim(&mut self, id: ActorId, address: u64, bytes: u64, is_used: bool) -> Served {
        let Some(place) = self.place(id, address, bytes.min(8), true)? else { return Ok(0) };
        if is_used {
            self.read_values(id, &place, Via::Claim);
        }
        Ok(self.memory.arena.bytes(place.range).iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// Has the guest's next load find these cells.
    pub(super) fn patch(&mut self, id: ActorId, address: u64, cells: &[u16]) {
        let range = address..address + cells.len() as u64;
        let memory = self.memory.arena.bytes_mut(range.clone());
        if memory.iter().zip(cells).any(|(&byte, &cell)| byte != cell as u8) {
            self.actors[id].patch = Some(Patch(range, memory.to_vec()));
            memory.iter_mut().zip(cells).for_each(|(byte, &cell)| *byte = cell as u8);
        }
    }

    #[inline]
    pub(super) fn undo_patch(&mut self, id: ActorId) {
        if let Some(Patch(range, bytes)) = self.actors[id].patch.take() {
            self.memory.arena.bytes_mut(range).copy_from_slice(&bytes);
        }
    }

    pub(super) fn uninitialised(&mut self, id: ActorId, place: &Place, undefined: Range<u64>) {
        if self.stop_at_unknown(id).is_err() {
            return;
        }
        // A struct's padding is never written, and is copied with the rest.
        let partly = undefined != place.range && place.range.end - place.range.start > 8;
        let severity = if partly { hccl_sched_core::Severity::Warning } else { hccl_sched_core::Severity::Error };
        self.report(Rule::UninitialisedRead, severity, id, self.actors[id].site, |this| {
            let bytes = this.memory.describe(place.buffer, &undefined);
            let detail =
                Detail::new(format!("{id} loads {bytes}, which hold no initialised value")).here("loaded here");
            match this.memory[place.buffer].shadow.writers(undefined.clone()).next() {
                Some((piece, copy)) => detail
                    .label(copy.site, format!("{} copied them here from memory that was never written", copy.actor))
                    .access(copy, piece.start),
                None => detail,
            }
        });
    }

    pub(super) fn own_via(&self, id: ActorId) -> Via {
        if Who::of(id) == Who::Host { Via::Host } else { Via::Scalar }
    }

    pub(super) fn store(&mut self, id: ActorId, address: u64, bytes: u64) -> Served {
        let Some(place) = self.place(id, address, bytes, true)? else { return Ok(0) };
        if self.value_matters(id, &place) || self.actors[id].waiter.as_ref().is_some_and(|it| it.has_variants()) {
            let old = self.memory.take(place.buffer, place.range.clone());
            self.actors[id].store =
                Some(PendingStore { place: place.clone(), site: self.actors[id].site, old, load: None, ticked: false });
        } else {
            self.judge_store(id, self.actors[id].site, &place, self.own_via(id), None, None);
        }
        self.memory.mark_data(place.buffer, place.range);
        self.check_data_limit(id)
    }

    /// Completes the guest's own store, unless it may be half of a struct copy, which announces its store and its
    /// load before it makes either.
    pub(super) fn finish_store_before(&mut self, id: ActorId, site: SiteId, request: &Request) {
        let actor = &mut self.actors[id];
        let Some(store) = actor.store.as_mut().filter(|store| store.load.is_none()) else {
            return self.finish_store(id);
        };
        let (range, memory) = (store.place.range.clone(), &self.memory);
        let length = range.end - range.start;
        let landed = || memory.arena.bytes(range.clone()) != store.old.slice(0..length, &mut Vec::new());
        match *request {
            Request::Reach { .. } => return,
            Request::Tick { .. } if !store.ticked && !landed() => return store.ticked = true,
            Request::Load { address, bytes, kind: LoadKind::Plain | LoadKind::Bulk }
                if bytes == length && !landed() =>
            {
                let source = memory
                    .find(address, bytes)
                    .filter(|(_, source)| source.end <= range.start || range.end <= source.start);
                store.load = source.map(|(buffer, range)| (Place { buffer, range }, site));
            }
            _ => {}
        }
        if store.load.is_none() {
            self.finish_store(id);
        }
    }

    pub(super) fn finish_store(&mut self, id: ActorId) {
        let Some(PendingStore { place, site, old, load, .. }) = self.actors[id].store.take() else { return };
        if let Some(waiter) = self.actors[id].waiter.as_mut().filter(|waiter| waiter.has_variants()) {
            waiter.tape_store(&self.memory.take(place.buffer, place.range.clone()));
        }
        self.judge_store(id, site, &place, self.own_via(id), Some(&old), None);
        // It may also have been a store of the old value and then a load, which the store does not release.
        if let Some((source, site)) = load {
            let present = std::mem::replace(&mut self.actors[id].site, site);
            self.read(id, &source, self.own_via(id));
            self.load_through_cache(id, &source);
            self.actors[id].site = present;
        }
    }

    /// Judges a load and returns what it reads.
    pub(super) fn take(&mut self, id: ActorId, place: &Place, via: Via) -> Parcel {
        self.read(id, place, via);
        self.memory.take(place.buffer, place.range.clone())
    }

    /// Judges and records a load that is no flag. True if it races.
    pub(super) fn read(&mut self, id: ActorId, place: &Place, via: Via) -> bool {
        match self.memory[place.buffer].role {
            Role::Runtime => return false,
            Role::Tiling if via != Via::Host => self.launch_of(id).tiling = Some(place.buffer),
            _ => {}
        }
        let (actor, buffer) = (&self.actors[id], &mut self.memory[place.buffer]);
        let access = Access::new(&actor.clock, actor.site, via, &place.range);
        let race = buffer.shadow.unordered_writer(place.range.clone(), &actor.clock);
        buffer.shadow.record_read(place.range.clone(), access, &actor.clock);
        self.touch(&access, place, false);
        if let Some(race) = race {
            self.race(place.buffer, access, false, race);
            return true;
        }
        self.check_flushed(id, place);
        self.check_staging(id, place);
        false
    }

    /// Makes and judges a store that the engine carries out.
    pub(super) fn put(
        &mut self,
        id: ActorId,
        place: &Place,
        parcel: &Parcel,
        via: Via,
        atomic: Option<(DataType, ReduceOp)>,
    ) -> Served {
        let old = (atomic.is_some() || self.value_matters(id, place))
            .then(|| self.memory.take(place.buffer, place.range.clone()));
        match atomic.zip(old.as_ref()) {
            Some(((data_type, op), old)) => {
                self.memory.put(
                    place.buffer,
                    place.range.start,
                    &reduce_parcels(&[old, parcel], data_type, data_type, op),
                );
            }
            None => self.memory.put(place.buffer, place.range.start, parcel),
        }
        self.trace(id, (&place.range, parcel));
        self.judge_store(id, self.actors[id].site, place, via, old.as_ref(), atomic.map(|kind| (kind, parcel)));
        self.check_data_limit(id)
    }

    fn value_matters(&self, id: ActorId, place: &Place) -> bool {
        self.is_watched(place)
            || Who::of(id) != Who::Host && self.memory[place.buffer].shadow.may_echo(place.range.clone())
    }

    pub(super) fn is_watched(&self, place: &Place) -> bool {
        let start = self.memory[place.buffer].range.start;
        self.knowledge.watches(place.buffer.ordinal, place.range.start - start..place.range.end - start)
    }

    /// Judges and records a store that has landed. `old` is what it replaced, if its value matters.
    fn judge_store(
        &mut self,
        id: ActorId,
        site: SiteId,
        place: &Place,
        via: Via,
        old: Option<&Parcel>,
        atomic: Option<((DataType, ReduceOp), &Parcel)>,
    ) {
        self.record_operands(id, place, via);
        if old.is_some() && !via.is_atomic() {
            self.doubt_echo(id, site, place);
        }
        let Place { buffer, range } = place.clone();
        let watched = old.is_some() && self.is_watched(place);
        let new = old.map(|_| self.memory.take(buffer, range.clone()));
        let clock = &self.actors[id].clock;
        let mut access = Access::new(clock, site, via, &range);
        let blocks = cut(range.clone(), BLOCK).take(if watched { usize::MAX } else { 0 }).count() as u32;
        if blocks > 1 || watched && access.pipe() != Pipe::S {
            let epoch = clock.landing(range.start).epoch;
            access = Access { epoch, step: 1, origin: range.start / BLOCK * BLOCK, unit: BLOCK, ..access };
        }
        let offsets = |piece: &Range<u64>| piece.start - range.start..piece.end - range.start;
        let unchanged =
            |piece: &Range<u64>| old.zip(new.as_ref()).is_some_and(|(old, new)| old.agrees_with(new, offsets(piece)));
        self.touch(&access, place, true);
        if let Some(fault) = self.caches.store_past(&self.memory, &self.actors[id].clock, place, access, unchanged) {
            self.fault(&fault);
        }
        let race = self.memory[buffer].shadow.write(range.clone(), access, &self.actors[id].clock, unchanged);
        if via == Via::Scalar {
            self.caches.store(&self.memory, &self.actors[id].clock, site, place, watched.then_some(access.epoch));
        }
        if let (true, Some(old), Some(new)) = (watched, old, &new) {
            let released: Clock = self.actors[id].clock.release_store(range.start, blocks);
            self.record_release(released.now, blocks);
            let stored = atomic.map_or(new, |(_, operand)| operand);
            let (start, cells) = (self.memory[buffer].range.start, |parcel: &Parcel, piece| -> Cells {
                parcel.cells_at(offsets(piece))
            });
            for piece in &cut(range.clone(), BLOCK).collect::<Vec<_>>() {
                if self.knowledge.watches(buffer.ordinal, piece.start - start..piece.end - start) {
                    self.memory.history.push(Version {
                        range: piece.clone(),
                        access,
                        clock: released.at(access.moment_at(piece.start).epoch),
                        old: cells(old, piece),
                        new: cells(stored, piece),
                        atomic: atomic.map(|(kind, _)| kind),
                        sequence: self.memory.history.count(),
                    });
                    self.wake_pollers(piece);
                }
            }
        }
        self.memory.stores += 1;
        if via != Via::Host {
            self.activity.bytes += place.range.end - place.range.start;
            self.activity.remote_bytes += if buffer.rank == id.rank { 0 } else { place.range.end - place.range.start };
        }
        if let Some(race) = race {
            self.race(buffer, access, true, race);
        }
    }

    fn touch(&mut self, access: &Access, place: &Place, writes: bool) {
        self.entangled |= place.buffer.rank != access.actor.rank;
        if self.recorder.is_some() {
            self.record_access(access, place, writes);
        }
    }

    fn check_data_limit(&mut self, id: ActorId) -> Served {
        if self.memory.data_bytes <= MAX_DATA_BYTES {
            return Ok(0);
        }
        Err(self.refuse(
            id,
            format!(
                "the ranks together write more than {} GiB of device memory, which is the model's limit",
                MAX_DATA_BYTES >> 30
            ),
        ))
    }
}
