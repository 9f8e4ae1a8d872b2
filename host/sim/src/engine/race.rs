//! Names the rule that a bad access breaks: a race, or bytes outside every buffer.

use hccl_sched_core::{Rule, Severity};

use super::access::Place;
use super::findings::Detail;
use super::service::is_served;
use super::{Execution, Stop};
use crate::Pipe;
use crate::clock::ActorId;
use crate::knowledge::Kind;
use crate::memory::{Access, BufferId, Race, Role, Via};

/// Few flags are longer.
const FLAG_BYTES: u64 = 32;

fn rule_of(a: (Via, bool), b: (Via, bool)) -> Rule {
    let either = |wanted| a == wanted || b == wanted;
    if either((Via::WindowWrite, true)) {
        Rule::WindowMisuse
    } else if either((Via::WriteArrays, false)) {
        Rule::WriteArrayLayout
    } else if either((Via::Round, true)) {
        Rule::RecvRace
    } else if either((Via::Round, false)) || either((Via::BatchWrite, false)) {
        Rule::SendRace
    } else {
        Rule::DataRace
    }
}

pub(super) fn deed(access: &Access, writes: bool) -> &'static str {
    match (access.via, writes) {
        (Via::Round, true) => "writes a round's output to",
        (Via::Round, false) => "reads a round's input from",
        (Via::WindowWrite, _) => "delivers an AlltoAllvWrite message to",
        (Via::WriteArrays, _) => "reads AlltoAllvWrite's arrays from",
        (Via::BatchWrite, true) => "delivers a BatchWrite to",
        (Via::BatchWrite, false) => "reads a BatchWrite from",
        (Via::Atomic(_), _) => "atomically updates",
        (_, true) => "writes",
        (_, false) => "reads",
    }
}

fn is_server(access: &Access) -> bool {
    matches!(access.via, Via::Round | Via::WindowWrite | Via::WriteArrays | Via::BatchWrite)
}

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
        let is_own = access.actor == other.actor;
        let rule = if is_own { Rule::PipeRace } else { rule_of((access.via, writes), (other.via, other_writes)) };
        // The line to mend is a core's, not the Prepare call that stands for a server.
        let mut both = [(access, writes), (other, other_writes)];
        both.sort_by_key(|(access, _)| is_server(access));
        let [(main, main_writes), (second, second_writes)] = both;
        self.error(rule, main.actor, main.site, |this| {
            let (first_deed, second_deed) = (deed(&main, main_writes), deed(&second, second_writes));
            let bytes = this.memory.describe(buffer, &range);
            let prepared = |access| if is_server(access) { "prepared here: " } else { "" };
            let on = |access: &Access| match access.pipe() {
                Pipe::S if !is_own => String::new(),
                _ if is_served(access) => " through its Matmul server".into(),
                pipe => format!(" on {pipe}"),
            };
            let own_work = if is_served(&second) { "its own earlier product" } else { "its own earlier copy" };
            let other_party = if is_own { own_work.into() } else { second.actor.to_string() };
            let detail =
                Detail::new(format!("{} {first_deed} {bytes} while {other_party} {second_deed} them", main.actor))
                    .here(format!("{}{} {first_deed} them{}", prepared(&main), main.actor, on(&main)))
                    .access(&main, range.start)
                    .label(
                        second.site,
                        format!("{}{} {second_deed} them{}", prepared(&second), second.actor, on(&second)),
                    )
                    .access(&second, range.start);
            let detail = this.tell_missing_order(detail, &other, &access);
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
            if this.ranks[usize::from(nearest.rank)].seats.iter().any(|seat| seat.windows.extra == buffer.range.start) {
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
        let clock = &self.actors[id].clock;
        let staged = self.ranks[usize::from(place.buffer.rank)]
            .staged
            .iter()
            .filter(|staged| staged.place.buffer == place.buffer);
        let lost =
            staged.filter(|staged| clock.knows(staged.clock.now) && staged.clock.now != clock.now).find_map(|staged| {
                let shared =
                    place.range.start.max(staged.place.range.start)..place.range.end.min(staged.place.range.end);
                let mut writers =
                    self.memory[place.buffer].shadow.writers(shared.clone()).filter(|_| !shared.is_empty());
                let (range, writer) = writers.find(|(piece, writer)| writer.precedes(piece, &staged.clock))?;
                Some((range, *writer, staged.clock.now.actor, staged.site))
            });
        let Some((range, store, server, prepared)) = lost else { return };
        self.report(Rule::WindowMisuse, Severity::Warning, id, self.actors[id].site, |this| {
            let bytes = this.memory.describe(place.buffer, &range);
            Detail::new(format!("{id} relies on {bytes} across a collective that stages its data there"))
                .here("read after the collective")
                .label(store.site, "written before it")
                .access(&store, range.start)
                .label(prepared, "on a device, this collective overwrites the start of the window")
                .by(server)
        });
    }
}
