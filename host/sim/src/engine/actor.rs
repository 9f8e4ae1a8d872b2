//! The things that run: host functions, cores and servers.

use std::ops::{Index, IndexMut, Range};

use hccl_sched_core::{Awaiting, Handle};

use super::access::{Patch, PendingStore};
use super::progress::Progress;
use super::waiting::{Past, Waiter};
use crate::hccl::Object;
use crate::order::{ActorId, Clock, Stream};
use crate::runtime::Fiber;
use crate::runtime::guest::Request;
use crate::sites::SiteId;
use crate::wait::Target;

/// Why an actor cannot run.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wait {
    /// The host waits for the launches of both streams.
    Launch,
    HostBarrier,
    Barrier,
    Flag,
    /// A client or server spins on a word of the message area.
    Word(u8, Awaiting),
    /// A server waits for those of the other ranks.
    Rendezvous(u8),
    /// A server waits for a task of the rank's other group.
    Group(u8, Handle),
    /// A queue waits for the server's other queues.
    Queues,
    Poll(Vec<Target>),
    /// A loop that reads no flag has come back to the same state, when this many stores had been made.
    Spin(u64),
    /// The schedule keeps the core back until nothing else can run.
    Held,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// Not started, or finished.
    Idle,
    Ready,
    Blocked(Wait),
    /// Stopped by an error.
    Halted,
}

pub(super) struct Actor<'a> {
    pub(super) clock: Clock,
    pub(super) state: State,
    pub(super) fiber: Option<Fiber<'a>>,
    /// The request to serve again when the actor runs. Without one, the fiber gets `answer`.
    pub(super) retry: Option<Request<'static>>,
    pub(super) answer: u64,
    /// Where the latest request was made. For a server: where its task was prepared.
    pub(super) site: SiteId,
    pub(super) store: Option<PendingStore>,
    pub(super) patch: Option<Patch>,
    pub(super) progress: Progress,
    pub(super) waiter: Option<Box<Waiter>>,
    /// Kept for a core that can only be put back by starting it again.
    pub(super) past: Option<Box<Past>>,
    pub(super) objects: Vec<Object>,
    /// The `Hccl` calls that it has completed in all launches.
    pub(super) calls: u32,
}

impl Actor<'_> {
    pub(super) fn stack(&self) -> Range<usize> {
        self.fiber.as_ref().map_or(0..0, |fiber| fiber.stack.clone())
    }

    pub(super) fn stack_digest(&self) -> u64 {
        self.fiber.as_ref().map_or(0, |fiber| fiber.digest())
    }

    pub(super) fn wait(&self) -> Option<&Wait> {
        if let State::Blocked(wait) = &self.state { Some(wait) } else { None }
    }
}

/// Every actor, by rank and slot.
pub(super) struct Actors<'a> {
    ranks: Vec<Vec<Actor<'a>>>,
}

impl<'a> Actors<'a> {
    pub(super) fn new(ranks: u32) -> Self {
        Self { ranks: (0..ranks).map(|_| Vec::new()).collect() }
    }

    /// The actor, which is made if this is its first launch.
    pub(super) fn enlist(&mut self, id: ActorId) -> &mut Actor<'a> {
        let rank = &mut self.ranks[usize::from(id.rank)];
        for slot in rank.len() as u16..=id.slot {
            rank.push(Actor {
                clock: Clock::new(ActorId { slot, ..id }),
                state: State::Idle,
                fiber: None,
                retry: None,
                answer: 0,
                site: SiteId::NONE,
                store: None,
                patch: None,
                progress: Progress::default(),
                waiter: None,
                past: None,
                objects: Vec::new(),
                calls: 0,
            });
        }
        &mut rank[usize::from(id.slot)]
    }

    pub(super) fn of_stream(&self, stream: Stream) -> impl Iterator<Item = (ActorId, &Actor<'a>)> {
        let of_rank = self.ranks[usize::from(stream.rank)].iter().map(|actor| (actor.clock.now.actor, actor));
        of_rank.filter(move |(id, _)| id.stream() == stream)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ActorId, &Actor<'a>)> {
        self.ranks.iter().flatten().map(|actor| (actor.clock.now.actor, actor))
    }

    pub(super) fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Actor<'a>> {
        self.ranks.iter_mut().flatten()
    }
}

/// Cores may borrow from their host's stack, so they go first, also when the engine panics.
impl Drop for Actors<'_> {
    fn drop(&mut self) {
        self.iter_mut().rev().for_each(|actor| actor.fiber = None);
    }
}

impl<'a> Index<ActorId> for Actors<'a> {
    type Output = Actor<'a>;

    fn index(&self, id: ActorId) -> &Actor<'a> {
        &self.ranks[usize::from(id.rank)][usize::from(id.slot)]
    }
}

impl IndexMut<ActorId> for Actors<'_> {
    fn index_mut(&mut self, id: ActorId) -> &mut Self::Output {
        &mut self.ranks[usize::from(id.rank)][usize::from(id.slot)]
    }
}
