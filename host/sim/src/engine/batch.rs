//! BatchWrite: a server's one-sided copies.

use hccl_sched_core::{Copies, Rule};

use super::{Execution, Stop};
use crate::diagnose::{Detail, StepKind};
use crate::hccl::Port;
use crate::memory::Via;
use crate::order::{ActorId, Who};

impl Execution<'_> {
    pub(super) fn batch_write(&mut self, id: ActorId, group: u8, copies: Copies) -> Result<(), Stop> {
        let Some(records) = self.place(id, copies.records().address, copies.records().bytes, false)? else {
            return Ok(());
        };
        if self.read(id, &records, Via::BatchWrite) {
            return Err(Stop::Halt);
        }
        // A2 issues the copies when it reads the message, which may be before the tasks ahead of it have run.
        let issued = self.endpoint(id.stream(), group).posted.clone().filter(|_| !copies.arrives_before_completion());
        let shadow = &self.memory[records.buffer].shadow;
        if let Some(race) = issued.as_ref().and_then(|issued| shadow.unordered_writer(records.range.clone(), issued)) {
            self.error(Rule::BadBatchWrite, id, self.actors[id].site, |_| {
                Detail::new("the records can be read before they are written")
                    .here("the server does not wait for earlier tasks to read them")
                    .label(race.other.site, "written here")
            });
            return Err(Stop::Halt);
        }
        let mut transfers = Vec::new();
        for index in 0..copies.count {
            let record_bytes = copies.records().bytes / u64::from(copies.count);
            let start = records.range.start + record_bytes * u64::from(index);
            // A record's reserved words may be left as they are.
            if self.memory.undefined(records.buffer, start..start + record_bytes).next()
                == Some(start..start + record_bytes)
            {
                self.error(Rule::BadBatchWrite, id, self.actors[id].site, |_| {
                    Detail::new(format!("record {index} of {} was never written", copies.count))
                        .here(format!("{id} meets this task"))
                });
                return Err(Stop::Halt);
            }
            let transfer = copies.record(&mut Port::new(self.memory.arena, 0..0), index);
            let transfer = transfer.map_err(|violation| self.halt(id, violation))?;
            transfer.skipped.into_iter().for_each(|warning| self.violation(id, warning));
            transfers.push(transfer);
        }
        let bytes = transfers.iter().map(|transfer| transfer.source.bytes).fold(0, u64::saturating_add);
        self.activity.collectives += 1;
        self.record_round(id, StepKind::Round, bytes, || format!("BatchWrite of handle {}", copies.handle));
        self.record_copying(id);

        let writer = if issued.is_some() { Who::Writer { group }.on(id.stream()) } else { id };
        if let Some(issued) = issued {
            let site = self.actors[id].site;
            let actor = self.actors.enlist(writer);
            actor.clock.acquire(&issued);
            actor.site = site;
            self.record_acquire(writer, issued.now);
            self.record(writer, StepKind::Other, || "the copies arrive".into());
            self.record_copying(writer);
        }
        for transfer in transfers {
            let bytes = transfer.source.bytes;
            let source = self.place(writer, transfer.source.address, bytes, false)?;
            if let Some((source, target)) = source.zip(self.place(writer, transfer.target, bytes, true)?) {
                let parcel = self.take(writer, &source, Via::BatchWrite);
                self.put(writer, &target, &parcel, Via::BatchWrite, None)?;
            }
        }
        Ok(())
    }

    /// The copies that outlast their task are taken to have arrived when the launch ends.
    pub(super) fn join_writer(&mut self, server: ActorId, group: u8) {
        let writer = Who::Writer { group }.on(server.stream());
        self.actors.enlist(writer);
        self.release_at_exit(writer);
    }
}
