//! The server of one rank, group and launch. Read [`Server`] first.
//!
//! A server reads what the client wrote and says what is to be done next. Its caller moves the data and meets the
//! other ranks, and then lets the server signal.

mod aicpu;
mod batch;
mod ccu;
mod round;
mod write;

pub use batch::{Copies, Transfer};
use heapless::Vec;
pub use round::Round;
pub use write::WindowWrite;

use crate::{
    Awaiting, Handle, Memory, Observer, Platform, ServerType, Signal, Violation,
    context::{Context, is_decoupled},
    layout::{
        MAX_TASKS,
        aicpu::{MAX_QUEUES, Message},
        at,
        context::{aicpu_950, algorithm},
    },
    memory::Words,
    rule::require,
    tiling::TilingSet,
};

const MAX_DECOUPLED_TILINGS: usize = 3;

/// What a queue does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Nothing yet.
    Pending(Awaiting),
    /// Meet the other ranks and move this round's data.
    Round(Round),
    /// Make these copies, in order.
    Copies(Copies),
    /// Wait until [`Server::last_turn_of`] has a signal for `handle` on the same rank's server of `group`.
    GroupSync {
        /// The other communicator.
        group: u8,
        /// Its task.
        handle: Handle,
    },
    /// Wait until every queue of this server is at a barrier.
    QueueBarrier,
    /// The queue has been finalized.
    Exited,
}

/// Where a server's launch has put things. Not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ServerSpec<'a> {
    /// The chip.
    pub platform: Platform,
    /// AICPU or CCU.
    pub server: ServerType,
    /// The context that the clients are initialised with.
    pub context: u64,
    /// The launch's tilings.
    pub tilings: &'a TilingSet,
    /// The address of the tiling struct in device memory.
    pub tiling_address: u64,
    /// The communicator's number among the tilings.
    pub group: u8,
}

/// An AICPU or CCU server, over the real bytes.
///
/// [`step`](Self::step) says what a queue does next, and says it again until [`complete`](Self::complete) reports it
/// done. Neither blocks or panics. After an `Err` a real server has failed, and the cores spin.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    platform: Platform,
    kind: ServerType,
    context: Context,
    tilings: TilingSet,
    tiling_address: u64,
    group: u8,
    /// AICPU: the slot that each queue is at.
    slots: [u8; MAX_QUEUES],
    /// The queues whose step has been handed out and not completed.
    running: u64,
    exited: u64,
    /// AICPU, single queue: the message that has been taken and is not finished.
    current: Option<Message>,
    /// The turns of the current task that are finished, and all of them.
    turn: u16,
    turns: u16,
    /// CCU: the rounds that are finished.
    rounds: u16,
    /// The slot and last turn of each finished task.
    finished: Vec<(u16, u16), MAX_TASKS>,
}

impl Server {
    /// Starts a server. On the 950's AICPU it also enters the group's tilings in the context, as the host does, so
    /// it must exist before a client prepares a task.
    pub fn new(memory: &mut impl Memory, spec: ServerSpec<'_>) -> Result<Self, Violation> {
        let ServerSpec { platform, server, tilings, tiling_address, group, .. } = spec;
        require!(platform.capabilities(server).is_some(), UnsupportedCall, "{platform} has no CCU server", platform);
        require!(usize::from(group) < tilings.groups(), BadInit, "the launch's tiling has no communicator {}", group);
        let context = Context::read(memory, platform, server, spec.context);
        require!(context.is_plausible(platform), BadInit, "the context is not that of a communicator");
        if is_decoupled(platform, server) {
            let count = tilings.entries.len();
            require!(count <= MAX_DECOUPLED_TILINGS, BadTiling, "the AICPU of 950 takes 3 Mc2CcTiling, not {}", count);
            let mut own = tilings.entries.iter().filter(|entry| entry.group == group);
            for index in 0..MAX_DECOUPLED_TILINGS {
                let (offset, engine) = own.next().map_or((0, 0), |entry| (entry.offset as usize, entry.engine));
                require!(
                    matches!(engine, 0 | 2),
                    BadTiling,
                    "the AICPU of 950 takes commEngine 0 or 2, not {}",
                    engine
                );
                let entry = at(context.address, aicpu_950::ALGORITHMS + index * algorithm::BYTES);
                memory.set_words(entry, &[offset as u64, at(tiling_address, offset)]);
            }
        }
        Ok(Self {
            platform,
            kind: server,
            context,
            tilings: tilings.clone(),
            tiling_address,
            group,
            slots: [0; MAX_QUEUES],
            running: 0,
            exited: 0,
            current: None,
            turn: 0,
            turns: 0,
            rounds: 0,
            finished: Vec::new(),
        })
    }

    /// The number of queues, which run independently. It is 1 unless the tiling has a `queueNum`.
    pub fn queues(&self) -> u8 {
        self.tilings.queues.max(1)
    }

    /// Whether every queue has been finalized.
    pub fn has_exited(&self) -> bool {
        self.exited.count_ones() == u32::from(self.queues())
    }

    /// What `queue` does next.
    pub fn step(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        queue: u8,
    ) -> Result<Step, Violation> {
        if queue >= self.queues() || self.exited & bit(queue) != 0 {
            return Ok(Step::Exited);
        }
        let step = match self.kind {
            ServerType::Ccu => self.step_ring(memory, observer),
            ServerType::Aicpu if self.tilings.queues == 0 => self.step_single(memory, observer),
            ServerType::Aicpu => self.step_queue(memory, observer, queue),
        }?;
        match step {
            Step::Pending(_) => {}
            Step::Exited => self.exited |= bit(queue),
            _ => self.running |= bit(queue),
        }
        Ok(step)
    }

    /// Reports that the queue's step is done, and signals that to the cores. Without a step, it does nothing.
    pub fn complete(&mut self, memory: &mut impl Memory, observer: &mut impl Observer, queue: u8) {
        if queue >= self.queues() || self.running & bit(queue) == 0 {
            return;
        }
        self.running &= !bit(queue);
        match self.kind {
            ServerType::Ccu => self.complete_ring(memory, observer),
            ServerType::Aicpu if self.tilings.queues == 0 => self.complete_single(memory, observer),
            ServerType::Aicpu => self.complete_queue(memory, queue),
        }
    }

    /// The signal of the handle's last turn, once that has been given.
    pub fn last_turn_of(&self, handle: Handle) -> Option<Signal> {
        self.finished.get(handle.0 as u8 as usize).map(|&(slot, turn)| Signal::Finished { slot, turn })
    }

    /// The task that runs next.
    fn handle(&self) -> u8 {
        self.finished.len() as u8
    }

    /// Counts a turn, and says whether it was the task's last.
    fn finish_turn(&mut self, slot: u16, turn: u16) -> bool {
        self.turn = self.turn.saturating_add(1);
        let last = self.turn >= self.turns;
        if last {
            self.turn = 0;
            // Both protocols refuse a 64th task before it runs.
            let _ = self.finished.push((slot, turn));
        }
        last
    }

    const fn compute_only(&self) -> bool {
        self.tilings.debug_mode == 1
    }
}

const fn bit(queue: u8) -> u64 {
    1u64.wrapping_shl(queue as u32)
}
