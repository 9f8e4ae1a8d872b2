//! What is kept of collective rounds: who has arrived, the round before, and the windows that they use as scratch.

use hccl_sched_core::Round;

use crate::memory::{Access, DeviceMemory, Place};
use crate::order::{ActorId, Clock};
use crate::sites::SiteId;

pub(crate) struct Arrival {
    pub(crate) server: ActorId,
    pub(crate) round: Round,
    /// What the rank's launch calls the communicator.
    pub(crate) group: u8,
    pub(crate) start: Clock,
    /// The bytes that the rank has sent to the others.
    pub(crate) sent: u64,
}

/// The round that a server ran last.
pub(crate) struct EarlierRound {
    pub(crate) round: Round,
    pub(crate) start: Clock,
    pub(crate) site: SiteId,
}

/// A store to a round's input that need not precede the round before, which reads ahead.
pub(crate) struct Prefetch {
    pub(crate) server: ActorId,
    pub(crate) round: Round,
    pub(crate) earlier: (Round, SiteId),
    pub(crate) place: Place,
    pub(crate) store: Access,
}

/// The part of a window that a device would have used as scratch.
struct Staged {
    place: Place,
    clock: Clock,
    site: SiteId,
}

/// For each rank, the latest rounds that used its windows as scratch.
pub(crate) struct Staging(Vec<Vec<Staged>>);

/// A load of bytes that were stored before a collective that stages its data there.
pub(crate) struct Overwritten {
    pub(crate) id: ActorId,
    pub(crate) site: SiteId,
    pub(crate) place: Place,
    pub(crate) store: Access,
    /// The server, and where its task was prepared.
    pub(crate) collective: (ActorId, SiteId),
}

impl Staging {
    pub(crate) fn new(ranks: u32) -> Self {
        Self((0..ranks).map(|_| Vec::new()).collect())
    }

    /// Notes the scratch of the round that a server starts with this clock.
    pub(crate) fn stage(&mut self, place: Place, clock: Clock, site: SiteId) {
        let staged = &mut self.0[usize::from(clock.now.actor.rank)];
        staged.retain(|earlier| earlier.place.buffer != place.buffer || earlier.place.range.end > place.range.end);
        staged.push(Staged { place, clock, site });
    }

    /// Judges a load.
    #[inline]
    pub(crate) fn check(
        &self,
        memory: &DeviceMemory,
        clock: &Clock,
        site: SiteId,
        place: &Place,
    ) -> Option<Overwritten> {
        let staged = self.0[usize::from(place.buffer.rank)].iter().filter(|staged| staged.place.buffer == place.buffer);
        staged.filter(|staged| clock.knows(staged.clock.now) && staged.clock.now != clock.now).find_map(|staged| {
            let shared = place.range.start.max(staged.place.range.start)..place.range.end.min(staged.place.range.end);
            let mut writers = memory[place.buffer].shadow.writers(shared.clone()).filter(|_| !shared.is_empty());
            let (range, &store) = writers.find(|(piece, writer)| writer.precedes(piece, &staged.clock))?;
            let (place, collective) = (Place { buffer: place.buffer, range }, (staged.clock.now.actor, staged.site));
            Some(Overwritten { id: clock.now.actor, site, place, store, collective })
        })
    }
}
