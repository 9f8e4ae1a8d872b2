//! What the clients and the server of one rank, group and launch share.

use std::ops::Range;

use hccl_sched_core::ledger::Ledger;
use hccl_sched_core::tiling::TilingSet;
use hccl_sched_core::{Awaiting, Platform, Round, Server, ServerSpec, ServerType, Signal, Violation, context, layout};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{EarlierRound, Port, Prefetch, Regions, SignalLog};
use crate::memory::{Arena, DeviceMemory, Place};
use crate::order::{ActorId, Clock, Meeting, Moment};
use crate::sites::SiteId;

/// A call, for the ledger.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub(crate) moment: Moment,
    pub(crate) site: SiteId,
    pub(crate) call: u32,
}

pub(crate) struct Endpoint {
    pub(crate) kind: ServerType,
    /// `None` if the launch's tiling has no such group.
    pub(crate) server: Option<Server>,
    pub(crate) ledger: Ledger<Mark, 96>,
    signals: FxHashMap<Signal, (Clock, SiteId)>,
    /// Who waits for which words to change from which values.
    sleepers: Vec<(ActorId, [(u64, u64); 2])>,
    /// Where the worker prepared each handle.
    pub(crate) prepares: Vec<SiteId>,
    /// When the task that the server is at was posted.
    pub(crate) posted: Option<Clock>,
    pub(crate) earlier: Option<EarlierRound>,
    /// The queues that have reached a barrier.
    fenced: Vec<(ActorId, Clock)>,
}

fn word(arena: &Arena, address: u64) -> u64 {
    arena.bytes(address..address + 8).try_into().map_or(0, u64::from_le_bytes)
}

/// The moments that a step has acquired and released.
#[derive(Default)]
pub(crate) struct Exchange {
    pub(crate) acquired: SmallVec<[Moment; 2]>,
    pub(crate) released: SmallVec<[Moment; 1]>,
}

impl Endpoint {
    pub(crate) fn new(kind: ServerType, server: Option<Server>, used_before: bool) -> Self {
        Self {
            kind,
            ledger: Ledger::new(server.is_some(), used_before),
            server,
            signals: FxHashMap::default(),
            sleepers: Vec::new(),
            prepares: Vec::new(),
            posted: None,
            earlier: None,
            fenced: Vec::new(),
        }
    }

    /// The server of a group, if the tiling in these bytes has that group.
    pub(crate) fn start_server(
        arena: &mut Arena,
        platform: Platform,
        kind: ServerType,
        context: u64,
        tiling: Range<u64>,
        group: u8,
    ) -> Result<Option<Server>, Violation> {
        TilingSet::parse(arena.bytes(tiling.clone()), platform).and_then(|tilings| {
            let spec =
                ServerSpec { platform, server: kind, context, tilings: &tilings, tiling_address: tiling.start, group };
            (usize::from(group) < tilings.groups()).then(|| Server::new(&mut Port::new(arena, 0..0), spec)).transpose()
        })
    }

    /// Applies the signals of a step to the actor's clock. A server's `site` becomes that of its task.
    pub(crate) fn exchange(&mut self, clock: &mut Clock, site: &mut SiteId, log: &SignalLog) -> Exchange {
        let (is_server, mut exchange) = (clock.now.actor.is_server(), Exchange::default());
        // Releases with no acquire between them share a clock.
        let mut shared: Option<Clock> = None;
        for &(signal, releases) in &log.signals {
            if releases {
                let released = shared.get_or_insert_with(|| {
                    let released = if is_server { clock.broadcast() } else { clock.release() };
                    exchange.released.push(released.now);
                    released
                });
                self.signals.insert(signal, (released.clone(), *site));
            } else if let Some((released, released_at)) = self.signals.get(&signal) {
                shared = None;
                clock.acquire(released);
                exchange.acquired.push(released.now);
                if is_server && (self.kind == ServerType::Ccu || matches!(signal, Signal::Posted { .. })) {
                    (*site, self.posted) = (*released_at, Some(released.clone()));
                }
            }
        }
        exchange
    }

    /// The clock of a signal's latest release.
    pub(crate) fn signalled(&self, signal: &Signal) -> Option<&Clock> {
        self.signals.get(signal).map(|(clock, _)| clock)
    }

    /// The clock at which each turn that `log` finishes was signalled.
    pub(crate) fn finished_turns(&self, log: &SignalLog) -> SmallVec<[(u16, Clock); 1]> {
        let finished = |&(signal, releases): &(Signal, bool)| match signal {
            Signal::Finished { slot, .. } if releases => Some((slot, self.signalled(&signal)?.clone())),
            _ => None,
        };
        log.signals.iter().filter_map(finished).collect()
    }

    /// Has an actor wait for its words to change.
    pub(crate) fn sleep(&mut self, arena: &Arena, id: ActorId, awaiting: Awaiting) {
        self.sleepers.push((id, awaiting.words().map(|address| (address, word(arena, address)))));
    }

    /// Those whose words have changed. They are to be woken.
    pub(crate) fn take_woken(&mut self, arena: &Arena) -> SmallVec<[ActorId; 8]> {
        let mut woken = SmallVec::new();
        self.sleepers.retain(|&(id, words)| {
            let unchanged = words.iter().all(|&(address, value)| word(arena, address) == value);
            if !unchanged {
                woken.push(id);
            }
            unchanged
        });
        woken
    }

    /// A queue has reached a barrier. Once all have, returns them and what they know together.
    pub(crate) fn fence(&mut self, id: ActorId, arrival: Clock) -> Option<(Vec<ActorId>, Meeting)> {
        self.fenced.push((id, arrival));
        if self.server.as_ref().is_some_and(|server| self.fenced.len() < server.queues().into()) {
            return None;
        }
        let (queues, arrivals): (Vec<_>, Vec<_>) = std::mem::take(&mut self.fenced).into_iter().unzip();
        Some((queues, Meeting::of(&arrivals)))
    }

    /// A2 may read this round's input during the round before, if the task is posted by then.
    pub(crate) fn check_prefetch(
        &self,
        memory: &DeviceMemory,
        server: ActorId,
        round: &Round,
        input: &Place,
    ) -> Option<Prefetch> {
        let earlier = self.earlier.as_ref().filter(|earlier| earlier.round.prefetches(round))?;
        if self.posted.as_ref().is_some_and(|posted| posted.knows(earlier.start.now)) {
            return None;
        }
        let race = memory[input.buffer].shadow.unordered_writer(input.range.clone(), &earlier.start)?;
        let place = Place { buffer: input.buffer, range: race.range };
        Some(Prefetch { server, round: *round, earlier: (earlier.round, earlier.site), place, store: race.other })
    }

    /// The protocol words, as they would be dumped from a device.
    pub(crate) fn dump(&self, arena: &Arena, regions: Regions) -> Vec<u8> {
        let parts: &[(u64, u64)] = match self.kind {
            ServerType::Ccu => &[
                (regions.workspace, layout::ccu::TABLES as u64),
                (regions.xn, context::XN_BYTES),
                (regions.cke, context::CKE_BYTES),
            ],
            _ => &[(regions.workspace, layout::aicpu::area::BYTES as u64)],
        };
        let parts: Vec<_> = parts.iter().map(|&(address, bytes)| arena.bytes(address..address + bytes)).collect();
        parts.concat()
    }
}
