//! Communicators: who is in each, and the windows and context that each member has for it.
//!
//! Numbers 0 and 1 span all ranks and always exist. A binding makes further ones. A launch names two, which its
//! kernel knows as groups 0 and 1.

use hccl_sched_core::context::{self, A3_COMMON_BYTES, ContextSpec, PEER_LINKS_AT, Windows};
use hccl_sched_core::{Platform, Span};

use super::access::Place;
use super::actor::Stream;
use super::round::Arrival;
use super::station::Port;
use super::{Execution, Served, Stop};
use crate::clock::ActorId;
use crate::guest::MAX_PEER_LINKS_AT;
use crate::memory::Role;

pub(super) struct Communicator {
    /// The rank of each member and its seat there, in the order of their numbers within the communicator.
    pub(super) members: Vec<(u16, usize)>,
    /// The servers that have reached their next round.
    pub(super) arrivals: Vec<Arrival>,
}

/// A rank's place in a communicator.
#[derive(Clone, Copy)]
pub(super) struct Membership {
    pub(super) communicator: usize,
    /// The rank's number in it.
    pub(super) index: u32,
    seat: usize,
}

/// Where one group's protocol words lie on one rank.
#[derive(Clone, Copy)]
pub(super) struct Regions {
    pub(super) context: u64,
    pub(super) workspace: u64,
    pub(super) xn: u64,
    pub(super) cke: u64,
}

/// A rank's memory for one communicator. All are placed at the start, so that no address depends on the schedule.
pub(super) struct Seat {
    pub(super) windows: Windows,
    pub(super) regions: Regions,
    pub(super) has_run_ccu: bool,
    /// The stream whose launch has started its server since the last `Join`.
    pub(super) served_for: Option<Stream>,
    taken: bool,
    /// Where the context has `remoteRes`. Empty until it is written.
    peer_links: Vec<u32>,
}

impl Membership {
    pub(super) fn initial(rank: u16) -> [Self; 2] {
        [0, 1].map(|number| Self { communicator: number, index: rank.into(), seat: number })
    }
}

impl Execution<'_> {
    pub(super) fn place_seats(&mut self, rank: u16) -> Vec<Seat> {
        let (machine, seats) = (self.machine, self.memory.plan.seats);
        let mut place = |name: &'static str, role, bytes| {
            let buffer = self.memory.place(rank, name.into(), role, bytes).expect("a rank has room for its windows");
            self.memory[buffer].range.start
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
        windows.into_iter().map(seat).collect()
    }

    /// Makes a communicator, and returns its number, or else a rank that has no seat left. Findings add a `name` to
    /// that of its windows.
    pub(super) fn found(&mut self, name: Option<&str>, ranks: impl Iterator<Item = u16>) -> Result<usize, u16> {
        let mut members = Vec::new();
        for rank in ranks {
            let mut seats = self.ranks[usize::from(rank)].seats.iter_mut().enumerate();
            let (number, seat) = seats.find(|(_, seat)| !seat.taken).ok_or(rank)?;
            seat.taken = true;
            members.push((rank, number));
            let Windows { input, output, extra } = seat.windows;
            for window in [input, output, extra] {
                if let Some((name, (buffer, _))) = name.zip(self.memory.find(window, 1)) {
                    self.memory[buffer].name = format!("{} of {name}", self.memory[buffer].name).into();
                }
            }
        }
        self.communicators.push(Communicator { members, arrivals: Vec::new() });
        Ok(self.communicators.len() - 1)
    }

    pub(super) fn new_communicator(&mut self, id: ActorId, name: &str, ranks: &[u32]) -> Served {
        let found = self.found(Some(&format!("group `{name}`")), ranks.iter().map(|&rank| rank as u16));
        found.map(|number| number as u64).map_err(|rank| {
            let most = self.memory.plan.seats - 2;
            self.refuse(id, format!("rank {rank} is in more communicators than the model's limit of {most}"))
        })
    }

    fn membership(&mut self, id: ActorId, communicator: u32) -> Result<Membership, Stop> {
        let members = self.communicators.get(communicator as usize).into_iter().flat_map(|found| &found.members);
        match members.zip(0..).find(|((rank, _), _)| *rank == id.rank) {
            Some((&(_, seat), index)) => Ok(Membership { communicator: communicator as usize, index, seat }),
            None => Err(self.refuse(id, format!("rank {} uses a communicator that it is not in", id.rank))),
        }
    }

    pub(super) fn window(&mut self, id: ActorId, communicator: u32) -> Served {
        let seat = self.membership(id, communicator)?.seat;
        Ok(self.ranks[usize::from(id.rank)].seats[seat].windows.input)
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
        let in_use = &self.ranks[usize::from(id.rank)].seats[membership.seat].peer_links;
        if self.is_idle(id.rank) || in_use.is_empty() {
            self.write_context(id.rank, membership, peer_links);
        } else if !peer_links.iter().all(|at| in_use.contains(at)) {
            let reason = "this kernel's context struct differs from that of a launch in flight: `Join` first";
            return Err(self.refuse(id, reason));
        }
        Ok(membership)
    }

    pub(super) fn write_context(
        &mut self,
        rank: u16,
        Membership { communicator, index, seat }: Membership,
        links: &[u32],
    ) {
        let links = if links.is_empty() { &[PEER_LINKS_AT] } else { links };
        let seat = &mut self.ranks[usize::from(rank)].seats[seat];
        if seat.peer_links == links {
            return;
        }
        let (Regions { context, workspace, xn, cke }, platform) = (seat.regions, self.machine.platform);
        let earlier = std::mem::replace(&mut seat.peer_links, links.to_vec());
        if !earlier.is_empty() {
            self.memory
                .arena
                .bytes_mut(context..context + context::bytes(platform, self.machine.ranks, &earlier))
                .fill(0);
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
        let members = self.communicators[communicator].members.iter();
        let windows = members.map(|&(rank, seat)| self.ranks[usize::from(rank)].seats[seat].windows);
        context::write_with(&mut Port::new(self.memory.arena, 0..0), context, &spec, windows, links);
    }

    /// The rank's place in a group of a stream's latest launch.
    pub(super) fn place_in(&self, stream: Stream, group: u8) -> Membership {
        self.stream(stream).launch.groups[usize::from(group)]
    }

    pub(super) fn communicator(&self, stream: Stream, group: u8) -> &Communicator {
        &self.communicators[self.place_in(stream, group).communicator]
    }

    pub(super) fn seat(&self, stream: Stream, group: u8) -> &Seat {
        &self.ranks[usize::from(stream.rank)].seats[self.place_in(stream, group).seat]
    }

    pub(super) fn seat_mut(&mut self, stream: Stream, group: u8) -> &mut Seat {
        let seat = self.place_in(stream, group).seat;
        &mut self.ranks[usize::from(stream.rank)].seats[seat]
    }

    /// Whether these bytes are a field of A3's context that the model leaves empty.
    pub(super) fn lacks_context_field(&self, place: &Place) -> bool {
        let start = self.memory[place.buffer].range.start;
        let mut seats = self.ranks[usize::from(place.buffer.rank)].seats.iter();
        let Some(Seat { peer_links, .. }) = seats.find(|seat| seat.regions.context == start) else { return false };
        let (offset, last) = (place.range.start - start, peer_links.iter().copied().max().unwrap_or_default());
        let is_link = peer_links.iter().any(|&links| context::links(self.machine.ranks, links).contains(&offset));
        self.machine.platform == Platform::A3 && !is_link && (A3_COMMON_BYTES.into()..last.into()).contains(&offset)
    }

    pub(super) fn check_context_field(&mut self, id: ActorId, place: &Place) -> Result<(), Stop> {
        if !self.lacks_context_field(place) {
            return Ok(());
        }
        let offset = place.range.start - self.memory[place.buffer].range.start;
        let lacking = "the model has no fields between `rWinStart` and `remoteRes`";
        Err(self.refuse(id, format!("the kernel loads byte {offset} of the HCCL context, and {lacking}")))
    }
}
