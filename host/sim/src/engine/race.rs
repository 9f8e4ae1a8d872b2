//! Reports a bad access: a race, or bytes outside every buffer.

use hccl_sched_core::Rule;

use super::{Execution, Stop};
use crate::diagnose::{Blame, Detail, DeviceRace};
use crate::memory::{Access, BufferId, Place, Race, Role, Via};
use crate::order::ActorId;
use crate::wait::Kind;

/// Few flags are longer.
const FLAG_BYTES: u64 = 32;

impl Execution<'_> {
    pub(super) fn race(&mut self, buffer: BufferId, access: Access, writes: bool, race: Race) {
        let Race { other, other_writes, range } = race;
        if let Some(claim) = [access, other].into_iter().find(|access| access.via == Via::Claim) {
            let reason =
                "the result of this atomic call depends on the order of the cores, which the model cannot follow";
            self.actors[claim.actor].site = claim.site;
            self.refuse(claim.actor, reason);
            return;
        }
        // A small load that races may be the poll of a flag. The next execution will tell.
        let peek = [(access, other), (other, access)]
            .into_iter()
            .find(|(load, store)| load.via == Via::Peek && !store.via.is_output());
        if let Some((load, _)) = peek {
            // Where a poll has gone unseen, the data behind it seem to race too.
            let is_doubtful = self.knowledge.has_grown() && !writes && range.end - range.start > FLAG_BYTES;
            if is_doubtful || self.suspect(load.site, &Place { buffer, range: range.clone() }, Kind::Raced) {
                return;
            }
        }
        let race =
            DeviceRace { place: Place { buffer, range }, later: (access, writes), earlier: (other, other_writes) };
        let Blame { rule, actor, site, .. } = race.blame();
        self.error(rule, actor, site, |this| {
            let detail = race.describe(&this.context(), &this.actors[access.actor].clock);
            let both = [race.later, race.earlier];
            let spins =
                both.iter().any(|(load, writes)| !writes && this.actors[load.actor].progress.repeats(load.site));
            if spins { detail.note("if the load polls a flag, make it volatile") } else { detail }
        });
    }

    /// The buffer that holds these bytes, or `None` if there are no bytes. Otherwise the actor is stopped.
    pub(super) fn place(&mut self, id: ActorId, address: u64, bytes: u64, writes: bool) -> Result<Option<Place>, Stop> {
        if bytes == 0 {
            return Ok(None);
        }
        let Some((buffer, range)) = self.memory.find(address, bytes) else {
            self.out_of_bounds(id, address, bytes, writes);
            return Err(Stop::Halt);
        };
        if writes && self.memory[buffer].role == Role::Runtime {
            let name = self.memory.name(buffer);
            return Err(self.refuse(id, format!("{id} writes to {name}: the model lets only the Hccl object do that")));
        }
        Ok(Some(Place { buffer, range }))
    }

    fn out_of_bounds(&mut self, id: ActorId, address: u64, bytes: u64, writes: bool) {
        let verb = if writes { "writes" } else { "reads" };
        self.error(Rule::OutOfBounds, id, self.actors[id].site, |this| {
            let label = if id.is_server() { "for the task prepared here" } else { "the access is here" };
            let Some(nearest) = this.memory.nearest(address) else {
                let place = if address < 1 << 20 { format!("the address {address:#x}") } else { "an address".into() };
                return Detail::new(format!("{id} {verb} {bytes} bytes at {place} outside device memory")).here(label);
            };
            let (buffer, end) = (&this.memory[nearest], address.saturating_add(bytes));
            let (what, size) = (this.memory.describe(nearest, &(address..end)), buffer.range.end - buffer.range.start);
            let detail = Detail::new(format!("{id} {verb} {what}, which has {size} bytes")).here(label);
            if buffer.role != Role::Window || address < buffer.range.start {
                return detail;
            }
            let needed = end - buffer.range.start;
            if this.communicators.seats(nearest.rank).iter().any(|seat| seat.windows.extra == buffer.range.start) {
                return detail.note(format!(
                    "this access needs an extra window of {needed} bytes, and HCCL_BUFFSIZE does not change that: if \
                     your CANN release gives it more, say so with --extra-window-bytes {}",
                    needed.next_power_of_two()
                ));
            }
            detail.note(format!(
                "this access needs a window of {needed} bytes: HCCL_BUFFSIZE={} would do",
                needed.div_ceil(1 << 20)
            ))
        });
    }

    /// Warns of a load of window bytes that a collective would have overwritten on a device.
    pub(super) fn check_staging(&mut self, id: ActorId, place: &Place) {
        let actor = &self.actors[id];
        if let Some(fault) = self.staging.check(&self.memory, &actor.clock, actor.site, place) {
            self.fault(&fault);
        }
    }
}
