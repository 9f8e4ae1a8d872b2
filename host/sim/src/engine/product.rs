//! The cube unit's side of device memory: its operands, and the results that are left unknown.
//!
//! A binding multiplies for itself, and stores the result as it would a copy.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{End, Execution, Served, Stop};
use crate::device::Ties;
use crate::diagnose::StepKind;
use crate::memory::{Access, BufferId, Place, Role, Via};
use crate::order::ActorId;
use crate::runtime::guest::Pieces;
use crate::sites::SiteId;

/// Fewer rows than this cost less to record than to put off.
const MANY_ROWS: u64 = 16;

/// The rows of operands in one buffer that met no race, and are not yet in its shadow. Only a store looks at loads,
/// and few operands see one.
#[derive(Default)]
struct Unrecorded {
    /// Holds them all.
    hull: Range<u64>,
    /// The access to each first row, the pitch, and the number of rows.
    reads: Vec<(Access, u64, u64)>,
    /// Who is known to follow how many of them.
    follower: Option<(ActorId, usize)>,
}

#[derive(Default)]
pub(super) struct Products {
    pub(super) ties: Ties,
    unrecorded: FxHashMap<BufferId, Unrecorded>,
    /// Whether a product was skipped, so that bytes which count as uninitialised may be its results.
    skipped: bool,
    /// The first use of such bytes.
    pub(super) unknown: Option<SiteId>,
}

impl Execution<'_> {
    pub(super) fn read_operand(&mut self, id: ActorId, rows: &Pieces, holes: &RefCell<Vec<Range<u64>>>) -> Served {
        let &Pieces { device, device_pitch: pitch, bytes, count, .. } = rows;
        let holes = &mut *holes.borrow_mut();
        holes.clear();
        let extent = count.saturating_sub(1).saturating_mul(pitch).saturating_add(bytes);
        let hull = self.memory.find(device, extent).map(|(buffer, range)| Place { buffer, range });
        if let Some(hull) = hull.filter(|hull| count >= MANY_ROWS && self.is_at_rest(id, hull)) {
            let access =
                Access::new(&self.actors[id].clock, self.actors[id].site, Via::DataCopy, &(device..device + bytes));
            let Unrecorded { hull: all, reads, .. } = self.products.unrecorded.entry(hull.buffer).or_default();
            let Range { start, end } = hull.range;
            *all = if reads.is_empty() { start..end } else { all.start.min(start)..all.end.max(end) };
            reads.push((access, pitch, count));
            for origin in (0..count * u64::from(self.recorder.is_some())).map(|row| device + row * pitch) {
                let place = Place { buffer: hull.buffer, range: origin..origin + bytes };
                self.record_access(&Access { origin, ..access }, &place, false);
            }
            return Ok(0);
        }
        for address in (0..count).map(|row| device.saturating_add(row.saturating_mul(pitch))) {
            let Some(place) = self.place(id, address, bytes, false)? else { break };
            self.read(id, &place, Via::DataCopy);
            holes.extend(self.memory.undefined(place.buffer, place.range.clone()));
        }
        Ok(0)
    }

    /// Whether no load of any part of `place` could give a finding, or an uninitialised byte that matters.
    fn is_at_rest(&self, id: ActorId, place: &Place) -> bool {
        let (buffer, clock) = (&self.memory[place.buffer], &self.actors[id].clock);
        buffer.role == Role::Allocation
            && place.buffer.rank == id.rank
            && (self.machine.skip_products || self.memory.undefined(place.buffer, place.range.clone()).next().is_none())
            && (buffer.shadow.writers(place.range.clone()))
                .all(|(piece, writer)| writer.via != Via::Scalar && writer.precedes(&piece, clock))
    }

    /// Readies the shadow for a store to `place`.
    #[inline]
    pub(super) fn record_operands(&mut self, id: ActorId, place: &Place, via: Via) {
        let Some(unrecorded) = self.products.unrecorded.get_mut(&place.buffer) else { return };
        let Unrecorded { hull, reads, follower } = unrecorded;
        if hull.end <= place.range.start || place.range.end <= hull.start {
            return;
        }
        // The clock of a host or server only grows, and no store can repeat theirs and meet the loads before it.
        if matches!(via, Via::Host | Via::Round) {
            let (clock, known) = (&self.actors[id].clock, follower.filter(|it| it.0 == id).map_or(0, |it| it.1));
            if reads[known..].iter().all(|(read, ..)| clock.knows(read.moment_at(read.origin))) {
                return *follower = Some((id, reads.len()));
            }
        }
        for (read, pitch, count) in self.products.unrecorded.remove(&place.buffer).unwrap_or_default().reads {
            for origin in (0..count).map(|row| read.origin + row * pitch) {
                self.memory[place.buffer].shadow.record_old_read(origin..origin + read.unit, Access { origin, ..read });
            }
        }
    }

    pub(super) fn multiply(&mut self, id: ActorId, [m, n, k]: [u32; 3]) -> Served {
        self.record(id, StepKind::Compute, || format!("multiplies {m} x {k} by {k} x {n}"));
        self.activity.products += 1;
        self.products.skipped |= self.machine.skip_products;
        Ok(0)
    }

    /// Whether bytes that count as uninitialised may hold a result that was skipped.
    fn has_unknowns(&self) -> bool {
        self.products.skipped
    }

    /// Stops a guest that would go on by a value that may be unknown. Whatever it did next would prove nothing.
    pub(super) fn stop_at_unknown(&mut self, id: ActorId) -> Result<(), Stop> {
        if !self.has_unknowns() {
            return Ok(());
        }
        self.products.unknown.get_or_insert(self.actors[id].site);
        Err(self.end(End::Pointless))
    }

    /// Unordered stores are harmless if they are equal, which nobody can tell of unknown values.
    pub(super) fn doubt_echo(&mut self, id: ActorId, site: SiteId, place: &Place) {
        if !self.has_unknowns() {
            return;
        }
        let (shadow, clock) = (&self.memory[place.buffer].shadow, &self.actors[id].clock);
        let unordered = |range| shadow.writers(range).any(|(piece, w)| !w.precedes(&piece, clock));
        if self.memory.undefined(place.buffer, place.range.clone()).any(unordered) {
            self.products.unknown.get_or_insert(site);
        }
    }
}
