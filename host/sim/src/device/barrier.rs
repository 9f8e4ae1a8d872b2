//! Barriers: who waits at each, and what they know together when the last arrives.

use hccl_sched_core::CoreSet;

use crate::order::{ActorId, Clock, Meeting, Pipe, Stream, Who};
use crate::sites::SiteId;

/// Those who wait at one barrier.
#[derive(Default)]
pub(crate) struct Barrier {
    arrived: Vec<ActorId>,
    /// The pipe that waits, of each.
    held: Vec<Pipe>,
    clocks: Vec<Clock>,
}

/// All members have arrived. Each is to acquire the meeting on its pipe, and to be woken.
pub(crate) struct Opening {
    pub(crate) members: Vec<ActorId>,
    pub(crate) held: Vec<Pipe>,
    pub(crate) meeting: Meeting,
}

impl Barrier {
    /// Adds the actor that has released this clock.
    pub(crate) fn arrive(&mut self, arrival: Clock, holds: Pipe, members: usize) -> Option<Opening> {
        self.arrived.push(arrival.now.actor);
        self.held.push(holds);
        self.clocks.push(arrival);
        if self.arrived.len() != members {
            return None;
        }
        let Self { arrived, held, clocks } = std::mem::take(self);
        Some(Opening { members: arrived, held, meeting: Meeting::of(&clocks) })
    }

    pub(crate) fn arrived(&self) -> &[ActorId] {
        &self.arrived
    }
}

/// Calls meet if they have the same members and workspace, wherever they stand in the source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BarrierKind {
    pub(crate) members: CoreSet,
    pub(crate) workspace: Option<u64>,
}

/// Those of one launch on one rank.
#[derive(Default)]
pub(crate) struct Barriers {
    open: Vec<(BarrierKind, Barrier)>,
    /// The first use of the hardware barrier.
    pub(crate) used: Option<(ActorId, SiteId)>,
}

/// A barrier that never opens.
pub(crate) struct Divergence {
    /// The first of those that have arrived.
    pub(crate) waiting: ActorId,
    pub(crate) arrived: Vec<ActorId>,
    pub(crate) absent: Vec<ActorId>,
}

impl Barriers {
    pub(crate) fn of(&mut self, kind: BarrierKind) -> &mut Barrier {
        let index = self.open.iter().position(|(other, _)| *other == kind).unwrap_or_else(|| {
            self.open.push((kind, Barrier::default()));
            self.open.len() - 1
        });
        &mut self.open[index].1
    }

    /// A barrier that a member has passed by or left for another.
    pub(crate) fn divergence(&self, stream: Stream, is_gone: impl Fn(ActorId) -> bool) -> Option<Divergence> {
        self.open.iter().find_map(|(kind, Barrier { arrived, .. })| {
            let waiting = *arrived.iter().min()?;
            let members = kind.members.iter().map(|core| Who::Core(core).on(stream));
            let absent: Vec<_> = members.filter(|&id| !arrived.contains(&id) && is_gone(id)).collect();
            (!absent.is_empty()).then(|| Divergence { waiting, arrived: arrived.clone(), absent })
        })
    }
}
