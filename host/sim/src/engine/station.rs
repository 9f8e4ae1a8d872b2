//! What the clients and the server of one rank, group and launch share, and how they are wired to the engine.

use std::ops::Range;

use hccl_sched_core::ledger::{Breach, Ledger};
use hccl_sched_core::tiling::TilingSet;
use hccl_sched_core::{
    Awaiting, Memory, Observer, Rule, Server, ServerSpec, ServerType, Signal, Violation, context, layout,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::actor::{Stream, Wait};
use super::findings::Detail;
use super::round::EarlierRound;
use super::{Execution, Hold, Stop, Who};
use crate::Dump;
use crate::clock::{ActorId, Clock, Moment};
use crate::memory::Arena;
use crate::sites::SiteId;

/// A call, for the ledger.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) moment: Moment,
    pub(super) site: SiteId,
    call: u32,
}

pub(super) struct Station {
    pub(super) kind: ServerType,
    /// `None` if the launch's tiling has no such group.
    pub(super) server: Option<Server>,
    pub(super) ledger: Ledger<Mark, 96>,
    pub(super) signals: FxHashMap<Signal, (Clock, SiteId)>,
    /// Who waits for which words to change from which values.
    sleepers: Vec<(ActorId, [(u64, u64); 2])>,
    /// Where the worker prepared each handle.
    pub(super) prepares: Vec<SiteId>,
    /// When the task that the server is at was posted.
    pub(super) posted: Option<Clock>,
    pub(super) earlier: Option<EarlierRound>,
    /// The queues that have reached a barrier.
    pub(super) fenced: Vec<(ActorId, Clock)>,
}

/// The memory that the core's client or server sees. Protocol words are not judged here, but by the ledger.
pub(super) struct Port<'a> {
    arena: &'a mut Arena,
    stack: Range<usize>,
    pub(super) wrote: bool,
    /// The first bad pointer.
    pub(super) fault: Option<u64>,
    /// What it has read of the guest's own memory, if that is wanted.
    pub(super) read: Option<Vec<(u64, Vec<u8>)>>,
}

impl<'a> Port<'a> {
    pub(super) fn new(arena: &'a mut Arena, stack: Range<usize>) -> Self {
        Self { arena, stack, wrote: false, fault: None, read: None }
    }

    fn device(&self, address: u64, bytes: usize) -> Option<Range<u64>> {
        let (all, end) = (self.arena.range(), address.checked_add(bytes as u64)?);
        (all.start <= address && end <= all.end).then_some(address..end)
    }
}

impl Memory for Port<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        match self.device(address, bytes.len()) {
            Some(range) => bytes.copy_from_slice(self.arena.bytes(range)),
            None if self.arena.read_private(&self.stack, address, bytes) => {
                self.read.iter_mut().for_each(|read| read.push((address, bytes.to_vec())));
            }
            None => self.fault = self.fault.or(Some(address)),
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.wrote = true;
        match self.device(address, bytes.len()) {
            Some(range) => self.arena.bytes_mut(range).copy_from_slice(bytes),
            None if self.arena.write_private(&self.stack, address, bytes) => {}
            None => self.fault = self.fault.or(Some(address)),
        }
    }

    fn is_device(&self, address: u64) -> bool {
        self.arena.range().contains(&address)
    }
}

/// What a client or server has told its observer in one step.
#[derive(Default)]
pub(super) struct Heard {
    /// Each signal, and whether it is released.
    signals: SmallVec<[(Signal, bool); 4]>,
    pub(super) warnings: Vec<Violation>,
}

impl Heard {
    pub(super) fn releases_answer(&self) -> bool {
        self.signals.contains(&(Signal::Drained, true))
    }

    pub(super) fn releases(&self) -> bool {
        self.signals.iter().any(|(_, released)| *released)
    }
}

impl Observer for Heard {
    fn release(&mut self, signal: Signal) {
        self.signals.push((signal, true));
    }

    fn acquire(&mut self, signal: Signal) {
        self.signals.push((signal, false));
    }

    fn warn(&mut self, violation: Violation) {
        self.warnings.push(violation);
    }
}

fn word(arena: &Arena, address: u64) -> u64 {
    arena.bytes(address..address + 8).try_into().map_or(0, u64::from_le_bytes)
}

impl Execution<'_> {
    pub(super) fn station(&mut self, stream: Stream, group: u8) -> &mut Station {
        let station = &mut self.stream_mut(stream).launch.stations[usize::from(group)];
        station.as_mut().expect("a station is opened before its clients and server run")
    }

    pub(super) fn find_station(&self, stream: Stream, group: u8) -> Option<&Station> {
        self.stream(stream).launch.stations.get(usize::from(group))?.as_deref()
    }

    /// Starts a group's server when the first core turns to it. Only then is its type known, and a kernel that only
    /// uses the windows has no server to finalize.
    pub(super) fn open_station(&mut self, id: ActorId, group: u8, kind: ServerType) -> Result<(), Stop> {
        if let Some(other) = self.find_station(id.stream(), group).map(|station| station.kind) {
            if other == kind {
                return Ok(());
            }
            self.error(Rule::DoubleInit, id, self.actors[id].site, |_| {
                Detail::new(format!("one communicator is used with both the {other} and the {kind} server"))
                    .here(format!("called on {id}"))
            });
            return Err(Stop::Halt);
        }
        let (platform, state) = (self.machine.platform, self.stream(id.stream()));
        let tiling =
            state.launch.tiling.map_or(self.memory.arena.range().start..self.memory.arena.range().start, |buffer| {
                self.memory[buffer].range.clone()
            });
        let context = context::for_server(platform, kind, self.seat(id.stream(), group).regions.context);
        let used_before = self.seat(id.stream(), group).has_run_ccu;
        let server = TilingSet::parse(self.memory.arena.bytes(tiling.clone()), platform).and_then(|tilings| {
            let spec =
                ServerSpec { platform, server: kind, context, tilings: &tilings, tiling_address: tiling.start, group };
            (usize::from(group) < tilings.groups())
                .then(|| Server::new(&mut Port::new(self.memory.arena, 0..0), spec))
                .transpose()
        });
        let server = server.map_err(|violation| self.halt(id, violation))?;
        if server.is_some() {
            self.claim_server(id, group)?;
        }
        let queues = server.as_ref().map_or(0, Server::queues);
        self.entangled |= self.place_in(id.stream(), group).communicator != 0;
        let launch = self.launch_of(id);
        launch.actors += u32::from(queues);
        launch.stations[usize::from(group)] = Some(Box::new(Station {
            kind,
            ledger: Ledger::new(server.is_some(), used_before),
            server,
            signals: FxHashMap::default(),
            sleepers: Vec::new(),
            prepares: Vec::new(),
            posted: None,
            earlier: None,
            fenced: Vec::new(),
        }));
        (0..queues).for_each(|queue| self.join_launch(Who::Server { group, queue }.on(id.stream())));
        Ok(())
    }

    /// Applies the orderings of a step. `record` is called between those that it gains and those that it gives.
    pub(super) fn order(&mut self, id: ActorId, group: u8, heard: &Heard, record: impl FnOnce(&mut Self)) {
        let mut released: SmallVec<[Clock; 1]> = SmallVec::new();
        let mut shared = false;
        for &(signal, releases) in &heard.signals {
            let Some(station) = self.ranks[usize::from(id.rank)].streams[usize::from(id.stream().number)]
                .launch
                .stations[usize::from(group)]
            .as_deref_mut() else {
                break;
            };
            let actor = &mut self.actors[id];
            if releases {
                if !std::mem::replace(&mut shared, true) {
                    released.push(if id.is_server() { actor.clock.broadcast() } else { actor.clock.release() });
                }
                station.signals.extend(released.last().map(|clock| (signal, (clock.clone(), actor.site))));
            } else if let Some((clock, site)) = station.signals.get(&signal) {
                shared = false;
                actor.clock.acquire(clock);
                let moment = clock.now;
                if id.is_server() && (station.kind == ServerType::Ccu || matches!(signal, Signal::Posted { .. })) {
                    (actor.site, station.posted) = (*site, Some(clock.clone()));
                }
                self.record_acquire(id, moment);
            }
        }
        record(self);
        for clock in released {
            self.record_release(clock.now, 1);
        }
    }

    /// The clock at which each turn that `heard` finishes was signalled.
    pub(super) fn finished_turns(&mut self, stream: Stream, group: u8, heard: &Heard) -> SmallVec<[(u16, Clock); 1]> {
        let signals = &self.station(stream, group).signals;
        let finished = |&(signal, releases): &(Signal, bool)| match signal {
            Signal::Finished { slot, .. } if releases => Some((slot, signals.get(&signal)?.0.clone())),
            _ => None,
        };
        heard.signals.iter().filter_map(finished).collect()
    }

    pub(super) fn await_words(&mut self, id: ActorId, group: u8, awaiting: Awaiting) -> Wait {
        let words = awaiting.words().map(|address| (address, word(self.memory.arena, address)));
        self.station(id.stream(), group).sleepers.push((id, words));
        Wait::Word(group, awaiting)
    }

    /// Wakes those whose words have changed.
    pub(super) fn wake_sleepers(&mut self, stream: Stream, group: u8) {
        let mut sleepers = std::mem::take(&mut self.station(stream, group).sleepers);
        sleepers.retain(|&(id, words)| {
            let unchanged = words.iter().all(|&(address, value)| word(self.memory.arena, address) == value);
            if !unchanged {
                self.wake(id);
            }
            unchanged
        });
        self.station(stream, group).sleepers = sleepers;
    }

    pub(super) fn mark(&self, id: ActorId) -> Mark {
        let actor = &self.actors[id];
        Mark { moment: actor.clock.now, site: actor.site, call: actor.calls }
    }

    /// Reports what the ledger has found. An error stops the caller, unless it is one that should be seen to hang.
    pub(super) fn breach(&mut self, Breach { violation, here, other, .. }: Breach<Mark>) -> Result<(), Stop> {
        let (actor, early) = (here.moment.actor, violation.rule == Rule::EarlyFinalize);
        let describe = |_: &Self| {
            let detail = Detail::new(violation.to_string());
            match other {
                Some(other) if early => detail
                    .here(format!("{actor} erases the completion signals here"))
                    .by(actor)
                    .label(other.site, format!("{} may not have seen its signal yet", other.moment.actor))
                    .by(other.moment.actor),
                Some(other) => detail
                    .here(format!("called on {actor}"))
                    .label(other.site, format!("called on {}", other.moment.actor))
                    .by(other.moment.actor),
                None => detail.here(format!("called on {actor}")),
            }
        };
        self.report(violation.rule, violation.severity, actor, here.site, describe);
        if let Some(follower) = other.filter(|_| early) {
            self.report(violation.rule, violation.severity, follower.moment.actor, here.site, describe);
            let hold = Hold { actor: follower.moment.actor, call: follower.call };
            self.findings.witness = self.findings.witness.or(violation.is_error().then_some(hold));
        }
        if violation.is_error() && !early { Err(Stop::Halt) } else { Ok(()) }
    }

    /// Judges the communicators of a launch whose cores have all returned.
    pub(super) fn close_ledgers(&mut self, stream: Stream) {
        for group in 0..2 {
            if let Some(breach) = self.find_station(stream, group).and_then(|station| station.ledger.close()) {
                // No core is left to stop.
                let _ = self.breach(breach);
            }
        }
    }

    pub(super) fn dumps(&self) -> Vec<Dump> {
        let dump = |(rank, group): (u16, u8)| {
            let opened = Stream::both(rank).into_iter().filter(|&stream| self.find_station(stream, group).is_some());
            let stream = opened.max_by_key(|&stream| self.stream(stream).launch.course.id.number)?;
            let (server, regions) = (self.find_station(stream, group)?.kind, self.seat(stream, group).regions);
            let parts: &[(u64, u64)] = match server {
                ServerType::Ccu => &[
                    (regions.workspace, layout::ccu::TABLES as u64),
                    (regions.xn, context::XN_BYTES),
                    (regions.cke, context::CKE_BYTES),
                ],
                _ => &[(regions.workspace, layout::aicpu::area::BYTES as u64)],
            };
            let parts: Vec<_> =
                parts.iter().map(|&(address, bytes)| self.memory.arena.bytes(address..address + bytes)).collect();
            Some(Dump { rank: rank.into(), group, server, bytes: parts.concat() })
        };
        (0..self.machine.ranks as u16).flat_map(|rank| [(rank, 0), (rank, 1)]).filter_map(dump).collect()
    }
}
