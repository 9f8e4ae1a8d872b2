//! Lends the caches an actor's clock, and reports their faults.

use super::{Execution, Served};
use crate::memory::Place;
use crate::order::ActorId;

impl Execution<'_> {
    /// Judges a scalar load.
    pub(super) fn load_through_cache(&mut self, id: ActorId, place: &Place) {
        let actor = &self.actors[id];
        if let Err(fault) = self.caches.load(&self.memory, &actor.clock, actor.site, place) {
            self.fault(&fault);
        }
    }

    /// Judges a load of the scalar unit that passes its cache by.
    pub(super) fn load_past_cache(&mut self, id: ActorId, address: u64, bytes: u64) {
        let (actor, is_strict) = (&self.actors[id], self.caches[id].is_strict);
        let Some((buffer, range)) = self.memory.find(address, bytes).filter(|_| is_strict) else { return };
        let fault = self.caches.check_flushed(&self.memory, &actor.clock, actor.site, &Place { buffer, range }, true);
        fault.iter().for_each(|fault| self.fault(fault));
    }

    /// Before a store of the scalar unit that passes its cache by. It begins a new epoch if the cache has one of its
    /// lines, so that the line does not count as brought in after it.
    pub(super) fn bypass_cache(&mut self, id: ActorId, place: &Place) {
        if self.caches[id].is_strict && self.caches[id].has_any(&place.range) {
            self.actors[id].clock.release();
        }
    }

    /// Warns if a load depends on a scalar store that need not have left its cache.
    pub(super) fn check_flushed(&mut self, id: ActorId, place: &Place) {
        let actor = &self.actors[id];
        if let Some(fault) = self.caches.check_flushed(&self.memory, &actor.clock, actor.site, place, false) {
            self.fault(&fault);
        }
    }

    /// `DataCacheCleanAndInvalid`, of one line or of all.
    pub(super) fn flush(&mut self, id: ActorId, address: Option<u64>) -> Served {
        let faults = self.caches.flush(&self.memory, &self.actors[id].clock, address);
        faults.iter().for_each(|fault| self.fault(fault));
        Ok(0)
    }

    /// The compiler ends a kernel by writing back all lines.
    pub(super) fn close_cache(&mut self, id: ActorId) {
        let _ = self.flush(id, None);
        let _ = self.data_sync(id);
    }

    /// `DataSyncBarrier`.
    pub(super) fn data_sync(&mut self, id: ActorId) -> Served {
        self.caches.data_sync(self.actors[id].clock.now);
        Ok(0)
    }

    pub(super) fn use_cache(&mut self, id: ActorId) -> Served {
        self.caches[id].is_strict = true;
        Ok(0)
    }
}
