//! Serves the requests that name a communicator, and finds those of a launch.

use hccl_sched_core::context;

use super::{Execution, Served, Stop};
use crate::hccl::{Communicator, Membership, Seat};
use crate::memory::Place;
use crate::order::{ActorId, Stream};

impl Execution<'_> {
    pub(super) fn new_communicator(&mut self, id: ActorId, name: &str, ranks: &[u32]) -> Served {
        let created = self.communicators.create(
            &mut self.memory,
            Some(&format!("group `{name}`")),
            ranks.iter().map(|&rank| rank as u16),
        );
        created.map(|number| number as u64).map_err(|rank| {
            let most = self.memory.plan.seats - 2;
            self.refuse(id, format!("rank {rank} is in more communicators than the model's limit of {most}"))
        })
    }

    fn membership(&mut self, id: ActorId, communicator: u32) -> Result<Membership, Stop> {
        let membership = self.communicators.membership(id.rank, communicator as usize);
        membership.ok_or_else(|| self.refuse(id, format!("rank {} uses a communicator that it is not in", id.rank)))
    }

    pub(super) fn window(&mut self, id: ActorId, communicator: u32) -> Served {
        let seat = self.membership(id, communicator)?.seat;
        Ok(self.communicators.seats(id.rank)[seat].windows.input)
    }

    /// The rank's place in a communicator that a launch names, with a context that fits the kernel's struct.
    pub(super) fn enter(&mut self, id: ActorId, communicator: u32, peer_links: &[u32]) -> Result<Membership, Stop> {
        let membership = self.membership(id, communicator)?;
        let ranks = self.communicators[membership.communicator].members.len() as u32;
        let mut pairs = peer_links.iter().flat_map(|&a| peer_links.iter().map(move |&b| (a, b)));
        if let Some((a, b)) = pairs.find(|&(a, b)| !context::links_fit(ranks, a, b)) {
            let reason =
                format!("one context struct has `remoteRes` at byte {a} and another at {b}, where they overlap");
            return Err(self.refuse(id, reason));
        }
        let in_use = &self.communicators.seats(id.rank)[membership.seat].peer_links;
        if self.streams.is_idle(id.rank) || in_use.is_empty() {
            self.communicators.write_context(self.memory.arena, id.rank, membership, peer_links);
        } else if !peer_links.iter().all(|at| in_use.contains(at)) {
            let reason = "this kernel's context struct differs from that of a launch in flight: `Join` first";
            return Err(self.refuse(id, reason));
        }
        Ok(membership)
    }

    /// The rank's place in a group of a stream's latest launch.
    pub(super) fn membership_in(&self, stream: Stream, group: u8) -> Membership {
        self.streams[stream].groups[usize::from(group)]
    }

    pub(super) fn communicator(&self, stream: Stream, group: u8) -> &Communicator {
        &self.communicators[self.membership_in(stream, group).communicator]
    }

    pub(super) fn seat(&self, stream: Stream, group: u8) -> &Seat {
        &self.communicators.seats(stream.rank)[self.membership_in(stream, group).seat]
    }

    pub(super) fn seat_mut(&mut self, stream: Stream, group: u8) -> &mut Seat {
        let seat = self.membership_in(stream, group).seat;
        self.communicators.seat_mut(stream.rank, seat)
    }

    pub(super) fn check_context_field(&mut self, id: ActorId, place: &Place) -> Result<(), Stop> {
        if !self.communicators.lacks_context_field(&self.memory, place) {
            return Ok(());
        }
        let offset = place.range.start - self.memory[place.buffer].range.start;
        let lacking = "the model has no fields between `rWinStart` and `remoteRes`";
        Err(self.refuse(id, format!("the kernel loads byte {offset} of the HCCL context, and {lacking}")))
    }
}
