//! Communicators: who is in each, and the windows and context that each member has for it.
//!
//! Numbers 0 and 1 span all ranks and always exist. A binding makes further ones. A launch names two, which its
//! kernel knows as groups 0 and 1.

use std::ops::{Index, IndexMut};

use hccl_sched_core::context::{self, A3_COMMON_BYTES, ContextSpec, PEER_LINKS_AT, Windows};
use hccl_sched_core::{Platform, Span};

use super::{Arrival, Port};
use crate::memory::{Arena, DeviceMemory, Place, Role};
use crate::order::Stream;
use crate::runtime::guest::MAX_PEER_LINKS_AT;
use crate::settings::Machine;

pub(crate) struct Communicator {
    /// The rank of each member and its seat there, in the order of their numbers within the communicator.
    pub(crate) members: Vec<(u16, usize)>,
    /// The servers that have reached their next round.
    pub(crate) arrivals: Vec<Arrival>,
}

/// A rank's place in a communicator.
#[derive(Clone, Copy)]
pub(crate) struct Membership {
    pub(crate) communicator: usize,
    /// The rank's number in it.
    pub(crate) index: u32,
    pub(crate) seat: usize,
}

/// Where one group's protocol words lie on one rank.
#[derive(Clone, Copy)]
pub(crate) struct Regions {
    pub(crate) context: u64,
    pub(crate) workspace: u64,
    pub(crate) xn: u64,
    pub(crate) cke: u64,
}

/// A rank's memory for one communicator. All are placed at the start, so that no address depends on the schedule.
pub(crate) struct Seat {
    pub(crate) windows: Windows,
    pub(crate) regions: Regions,
    pub(crate) has_run_ccu: bool,
    /// The stream whose launch has started its server since the last `Join`.
    pub(crate) served_for: Option<Stream>,
    taken: bool,
    /// Where the context has `remoteRes`. Empty until it is written.
    pub(crate) peer_links: Vec<u32>,
}

impl Membership {
    pub(crate) fn initial(rank: u16) -> [Self; 2] {
        [0, 1].map(|number| Self { communicator: number, index: rank.into(), seat: number })
    }
}

/// All communicators, by number, and every rank's seats.
pub(crate) struct Communicators {
    machine: Machine,
    all: Vec<Communicator>,
    seats: Vec<Vec<Seat>>,
}

impl Communicators {
    pub(crate) fn new(machine: Machine) -> Self {
        Self { machine, all: Vec::new(), seats: Vec::new() }
    }

    pub(crate) fn all(&self) -> &[Communicator] {
        &self.all
    }

    pub(crate) fn seats(&self, rank: u16) -> &[Seat] {
        &self.seats[usize::from(rank)]
    }

    pub(crate) fn seat_mut(&mut self, rank: u16, seat: usize) -> &mut Seat {
        &mut self.seats[usize::from(rank)][seat]
    }

    /// After a `Join`, either stream may start the rank's servers.
    pub(crate) fn release_servers(&mut self, rank: u16) {
        self.seats[usize::from(rank)].iter_mut().for_each(|seat| seat.served_for = None);
    }

    pub(crate) fn membership(&self, rank: u16, communicator: usize) -> Option<Membership> {
        let mut members = self.all.get(communicator)?.members.iter().zip(0..);
        let (&(_, seat), index) = members.find(|((member, _), _)| *member == rank)?;
        Some(Membership { communicator, index, seat })
    }

    /// Places the seats of the next rank.
    pub(crate) fn add_rank(&mut self, memory: &mut DeviceMemory, rank: u16) {
        let (machine, seats) = (self.machine, memory.plan.seats);
        let mut place = |name: &'static str, role, bytes| {
            let buffer = memory.place(rank, name.into(), role, bytes).expect("a rank has room for its windows");
            memory[buffer].range.start
        };
        let (platform, bytes) = (machine.platform, machine.window_bytes);
        let windows: Vec<_> = (0..seats)
            .map(|_| Windows {
                input: place("window", Role::Window, bytes),
                output: if platform == Platform::Ascend950 { 0 } else { place("Out window", Role::Window, bytes) },
                extra: if platform == Platform::A3 {
                    place("extra window", Role::Window, machine.extra_window_bytes)
                } else {
                    0
                },
            })
            .collect();
        let seat = |windows| {
            let regions = Regions {
                context: place(
                    "HCCL context",
                    Role::Runtime,
                    context::bytes(platform, machine.ranks, &[MAX_PEER_LINKS_AT]),
                ),
                workspace: place("message area", Role::Runtime, context::WORKSPACE_BYTES),
                xn: place("CCU argument words", Role::Runtime, context::XN_BYTES),
                cke: place("CCU flags", Role::Runtime, context::CKE_BYTES),
            };
            Seat { windows, regions, has_run_ccu: false, served_for: None, taken: false, peer_links: Vec::new() }
        };
        self.seats.push(windows.into_iter().map(seat).collect());
    }

    /// Makes a communicator, and returns its number, or else a rank that has no seat left. Findings add a `name` to
    /// that of its windows.
    pub(crate) fn create(
        &mut self,
        memory: &mut DeviceMemory,
        name: Option<&str>,
        ranks: impl Iterator<Item = u16>,
    ) -> Result<usize, u16> {
        let mut members = Vec::new();
        for rank in ranks {
            let mut seats = self.seats[usize::from(rank)].iter_mut().enumerate();
            let (number, seat) = seats.find(|(_, seat)| !seat.taken).ok_or(rank)?;
            seat.taken = true;
            members.push((rank, number));
            let Windows { input, output, extra } = seat.windows;
            for window in [input, output, extra] {
                if let Some((name, (buffer, _))) = name.zip(memory.find(window, 1)) {
                    memory[buffer].name = format!("{} of {name}", memory[buffer].name).into();
                }
            }
        }
        self.all.push(Communicator { members, arrivals: Vec::new() });
        Ok(self.all.len() - 1)
    }

    pub(crate) fn write_context(
        &mut self,
        arena: &mut Arena,
        rank: u16,
        Membership { communicator, index, seat }: Membership,
        links: &[u32],
    ) {
        let links = if links.is_empty() { &[PEER_LINKS_AT] } else { links };
        let seat = &mut self.seats[usize::from(rank)][seat];
        if seat.peer_links == links {
            return;
        }
        let (Regions { context, workspace, xn, cke }, platform) = (seat.regions, self.machine.platform);
        let earlier = std::mem::replace(&mut seat.peer_links, links.to_vec());
        if !earlier.is_empty() {
            arena.bytes_mut(context..context + context::bytes(platform, self.machine.ranks, &earlier)).fill(0);
        }
        let spec = ContextSpec {
            platform,
            rank: index,
            windows: &[],
            window_bytes: self.machine.window_bytes,
            extra_bytes: self.machine.extra_window_bytes,
            workspace: Span { address: workspace, bytes: context::WORKSPACE_BYTES },
            xn,
            cke,
        };
        let members = self.all[communicator].members.iter();
        let windows = members.map(|&(rank, seat)| self.seats[usize::from(rank)][seat].windows);
        context::write_with(&mut Port::new(arena, 0..0), context, &spec, windows, links);
    }

    /// Whether these bytes are a field of A3's context that the model leaves empty.
    pub(crate) fn lacks_context_field(&self, memory: &DeviceMemory, place: &Place) -> bool {
        let start = memory[place.buffer].range.start;
        let mut seats = self.seats[usize::from(place.buffer.rank)].iter();
        let Some(Seat { peer_links, .. }) = seats.find(|seat| seat.regions.context == start) else { return false };
        let (offset, last) = (place.range.start - start, peer_links.iter().copied().max().unwrap_or_default());
        let is_link = peer_links.iter().any(|&links| context::links(self.machine.ranks, links).contains(&offset));
        self.machine.platform == Platform::A3 && !is_link && (A3_COMMON_BYTES.into()..last.into()).contains(&offset)
    }
}

impl Index<usize> for Communicators {
    type Output = Communicator;

    fn index(&self, number: usize) -> &Communicator {
        &self.all[number]
    }
}

impl IndexMut<usize> for Communicators {
    fn index_mut(&mut self, number: usize) -> &mut Communicator {
        &mut self.all[number]
    }
}
