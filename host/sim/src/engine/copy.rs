//! Copies between device memory and a core's local memory, and within device memory.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp, Rule};

use super::access::MAX_PEEK_BYTES;
use super::progress::RecentLoad;
use super::{Execution, Served, Stop};
use crate::diagnose::Detail;
use crate::memory::{Parcel, Place, Role, Via, with_local};
use crate::order::ActorId;
use crate::runtime::guest::Pieces;

impl Execution<'_> {
    pub(super) fn move_bytes(&mut self, id: ActorId, to: u64, from: u64, bytes: u64, via: Via) -> Served {
        let (Some(source), Some(target)) = (self.place(id, from, bytes, false)?, self.place(id, to, bytes, true)?)
        else {
            return Ok(0);
        };
        let parcel = self.take(id, &source, via);
        if via == Via::Scalar {
            self.load_through_cache(id, &source);
        }
        self.put(id, &target, &parcel, via, None)
    }

    pub(super) fn copy_in(&mut self, id: ActorId, pieces: &Pieces) -> Served {
        let Some(surplus) = self.rounded_up(id, pieces) else { return self.copy_within(id, pieces) };
        let last = pieces.count - 1;
        self.copy_within(id, &Pieces { count: last, ..*pieces })?;
        let skipped = (last * pieces.local_pitch) as usize;
        let (local, defined) = (pieces.local.wrapping_add(skipped), pieces.defined.wrapping_add(skipped));
        let (device, bytes) = (pieces.device + last * pieces.device_pitch, pieces.bytes - surplus);
        with_local(pieces, last, |_, defined| defined[bytes as usize..].fill(0));
        self.copy_within(id, &Pieces { device, local, defined, bytes, count: 1, ..*pieces })
    }

    /// Warns of a copy whose last piece reads past an allocation, by less than a block of 32 bytes. Returns how far.
    fn rounded_up(&mut self, id: ActorId, pieces: &Pieces) -> Option<u64> {
        let start = pieces.device.checked_add(pieces.count.checked_sub(1)?.checked_mul(pieces.device_pitch)?)?;
        let (buffer, end) = (self.memory.find(start, 1)?.0, start.checked_add(pieces.bytes)?);
        let (role, Range { start: first, end: limit }) = (self.memory[buffer].role, self.memory[buffer].range.clone());
        if !matches!(role, Role::Allocation | Role::Tiling) || end <= limit || end - limit >= 32 {
            return None;
        }
        self.report(Rule::BufferOverrun, hccl_sched_core::Severity::Warning, id, self.actors[id].site, |this| {
            let bytes = this.memory.describe(buffer, &(start..end));
            Detail::new(format!("{id} reads {bytes}, which has {} bytes", limit - first))
                .here("the surplus counts as uninitialised")
        });
        Some(end - limit)
    }

    fn copy_within(&mut self, id: ActorId, pieces: &Pieces) -> Served {
        let places = self.places(id, pieces, false)?;
        let Some(first) = places.first() else { return Ok(0) };
        let site = self.actors[id].site;
        let small = pieces.bytes.saturating_mul(pieces.count) <= MAX_PEEK_BYTES
            && places.iter().all(|place| place.buffer == first.buffer)
            && self.memory[first.buffer].role != Role::Runtime;
        let via = if small { Via::Peek } else { Via::DataCopy };
        for (place, index) in places.iter().zip(0..) {
            let parcel = self.take(id, place, via);
            with_local(pieces, index, |local, defined| parcel.to_local(local, defined));
        }
        let last = places.iter().rfind(|place| place.buffer == first.buffer).unwrap_or(first);
        let place = Place { buffer: first.buffer, range: first.range.start..last.range.end };
        self.note_load(id, RecentLoad { site, via, place, repeats: 0 })
    }

    pub(super) fn copy_out(&mut self, id: ActorId, pieces: &Pieces, atomic: Option<(DataType, ReduceOp)>) -> Served {
        let via = atomic.map_or(Via::DataCopy, |(_, op)| Via::Atomic(op));
        for (place, index) in self.places(id, pieces, true)?.iter().zip(0..) {
            let parcel = with_local(pieces, index, |local, defined| Parcel::from_local(local, defined));
            if pieces.issue.is_none() {
                self.bypass_cache(id, place);
            }
            self.put(id, place, &parcel, via, atomic)?;
        }
        Ok(0)
    }

    fn places(&mut self, id: ActorId, pieces: &Pieces, writes: bool) -> Result<Vec<Place>, Stop> {
        let address = |index: u64| pieces.device.saturating_add(index.saturating_mul(pieces.device_pitch));
        (0..pieces.count).filter_map(|index| self.place(id, address(index), pieces.bytes, writes).transpose()).collect()
    }
}
