//! Serves what a core says of its pipes.

use super::{Execution, Served, Stop};
use crate::diagnose::LocalRace;
use crate::order::{ActorId, Clock, Conflict, Excuse, Lag, Pipe, Ticks};
use crate::runtime::guest::Pieces;

impl Execution<'_> {
    /// Serves a copy with the clock of its pipe.
    pub(super) fn on_pipe(
        &mut self,
        id: ActorId,
        pieces: &Pieces,
        stores: bool,
        serve: impl FnOnce(&mut Self) -> Served,
    ) -> Served {
        let Some(issue) = &pieces.issue else {
            if !stores {
                self.load_past_cache(id, pieces.device, pieces.bytes);
            }
            return serve(self);
        };
        self.actors[id].clock.begin(issue, if stores { Ticks::of_store(pieces) } else { Ticks::ONE });
        let served = serve(self);
        self.actors[id].clock.end(!matches!(served, Err(Stop::Retry(_) | Stop::Defer)));
        served
    }

    pub(super) fn waited(&mut self, id: ActorId, lag: &Lag) -> Served {
        self.actors[id].clock.catch_up(lag);
        Ok(0)
    }

    /// A bit for each pipe with an unfinished copy of this core that a scalar access would race with.
    pub(super) fn conflicts(&self, clock: &Clock, address: u64, bytes: u64, writes: bool) -> u64 {
        let Some((buffer, range)) = self.memory.find(address, bytes) else { return 0 };
        let unordered = self.memory[buffer].shadow.unordered(range, writes, clock);
        unordered.filter(|other| other.actor == clock.now.actor).fold(0, |bits, other| bits | 1 << other.pipe() as u32)
    }

    /// Whether another core's answer has told the later pipe of a conflict that the earlier work has finished.
    pub(super) fn is_answered(&self, id: ActorId, excuse: &Excuse) -> bool {
        let clock = &self.actors[id].clock;
        clock.is_excused(excuse, &clock.after(&excuse.lag), false)
    }

    /// Reports a race in local memory, at the later of the two calls.
    pub(super) fn local_race(&mut self, id: ActorId, conflict: &Conflict, memory: &str, start: u32) -> Served {
        let later = &conflict.later;
        let (first, second) = (self.sites.id(&conflict.earlier_site), self.actors[id].site);
        // A binding does not keep scalar loads.
        if later.work.pipe == Pipe::S && !later.writes {
            self.record_touch(id, second, later);
        }
        self.fault(&LocalRace { id, conflict, sites: [first, second], memory, start });
        Ok(0)
    }
}
