//! Words the polls that never end.

use hccl_sched_core::Rule;

use crate::diagnose::Detail;
use crate::engine::Execution;
use crate::memory::Place;
use crate::order::ActorId;
use crate::wait::{Key, Target};

impl Execution<'_> {
    /// The report of a loop that polls through the cache and never drops the line.
    pub(super) fn unflushed_poll(&mut self, id: ActorId, key: Key) {
        self.error(Rule::StaleRead, id, key.site, |this| {
            Detail::new(format!(
                "{id} polls {} from a cache line that may never be renewed",
                this.context().name_target(key.target)
            ))
            .here("an earlier pass brings the line in, and this one finds it still there")
            .note("missing: `DataCacheCleanAndInvalid` on the line, inside the loop")
        });
    }

    /// The report of a poll that can never end.
    pub(in crate::engine) fn endless_poll(&mut self, id: ActorId, targets: &[Target]) {
        self.error(Rule::Deadlock, id, self.actors[id].site, |this| {
            let Some(&first) = targets.first() else {
                return Detail::new(format!("{id} polls forever")).here("this loop never ends");
            };
            if let Some(detail) = this.tell_clearing(id, targets) {
                return detail;
            }
            let mut detail = Detail::new(format!("{id} polls {} forever", this.context().name_target(first)))
                .here("this loop never ends");
            for &target in targets.iter().take(4) {
                detail = match target {
                    Target::Memory { buffer, .. } => target
                        .ranges()
                        .take(4)
                        .fold(detail, |detail, range| this.tell_last_writer(detail, &Place { buffer, range })),
                    Target::Query { .. } => {
                        let turns = this.polls.turns.get(&target).map_or(0, Vec::len);
                        detail.note(format!("Query returns {turns}, and no further round of the handle will finish"))
                    }
                };
            }
            detail
        });
    }

    pub(in crate::engine) fn tell_last_writer(&self, detail: Detail, place: &Place) -> Detail {
        let Place { buffer, range } = place;
        let mut word = [0; 8];
        let length = if range.end - range.start > 8 { 4 } else { range.end - range.start };
        word[..length as usize].copy_from_slice(self.memory.arena.bytes(range.start..range.start + length));
        let (bytes, value) =
            (self.memory.describe(*buffer, &(range.start..range.start + length)), u64::from_le_bytes(word));
        match self.memory[*buffer].shadow.writers(range.clone()).last() {
            Some((piece, writer)) => detail
                .label(writer.site, format!("the last store is here, by {}", writer.actor))
                .access(writer, piece.start)
                .note(format!("{bytes} hold {value}, last written by {}", writer.actor)),
            None => detail.note(format!("{bytes} hold {value}, and nobody has written them")),
        }
    }
}
