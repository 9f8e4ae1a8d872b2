//! A rank's two streams: their queues of launches, and the cores that those take.
//!
//! Blocks get their cores at once, as if the chip had enough for both streams. Only an execution that tries a suspect
//! of [`crate::jam`] keeps to the chip's number. Even then, waiting for a core orders nothing: another schedule admits
//! the launches the other way round.

use std::collections::VecDeque;

use hccl_sched_core::Rule;

use super::actor::{Stream, Wait};
use super::findings::Detail;
use super::launch::Launch;
use super::{Execution, Served, Stop, Who};
use crate::clock::ActorId;
use crate::jam::Load;

pub(super) struct StreamState {
    /// The running launch, or else the latest.
    pub(super) launch: Launch,
    pub(super) queue: VecDeque<Launch>,
}

impl Launch {
    fn blocks_waiting(&self) -> u32 {
        if self.actors == 0 { 0 } else { self.grid.blocks - self.admitted }
    }

    /// How many blocks start together.
    fn step(&self) -> u32 {
        if self.course.at_once { self.grid.blocks } else { 1 }
    }

    /// A block keeps all its cores until the last has returned.
    fn blocks_running(&self) -> u32 {
        let blocks = self.running.iter().map(|core| self.grid.kernel_type.block(core));
        blocks.filter(|&block| u32::from(block) < self.admitted).fold(0u64, |bits, it| bits | 1 << it).count_ones()
    }
}

impl Execution<'_> {
    pub(super) fn stream(&self, stream: Stream) -> &StreamState {
        &self.ranks[usize::from(stream.rank)].streams[usize::from(stream.number)]
    }

    pub(super) fn stream_mut(&mut self, stream: Stream) -> &mut StreamState {
        &mut self.ranks[usize::from(stream.rank)].streams[usize::from(stream.number)]
    }

    pub(super) fn is_idle(&self, rank: u16) -> bool {
        Stream::both(rank).into_iter().all(|stream| self.stream(stream).launch.actors == 0)
    }

    /// Starts what can start, after a launch was queued or an actor has exited.
    pub(super) fn advance(&mut self, stream: Stream) {
        let StreamState { launch, queue } = self.stream_mut(stream);
        if launch.actors == 0
            && let Some(mut next) = queue.pop_front()
        {
            // What the host has joined, it has passed on already.
            next.course.start.1 = (!launch.is_joined).then(|| launch.exits.clone());
            *launch = next;
            if self.script.late.is_empty() {
                self.admit(stream, self.stream(stream).launch.grid.blocks);
            }
        }
        if !self.script.late.is_empty() {
            self.fill_cores(stream.rank, false);
        }
        let host = ActorId::host(stream.rank);
        if self.is_idle(stream.rank) && self.actors[host].wait() == Some(&Wait::Launch) {
            self.finish_join(host);
            self.wake(host);
        }
    }

    /// Starts a launch's next blocks.
    fn admit(&mut self, stream: Stream, blocks: u32) {
        let launch = &mut self.stream_mut(stream).launch;
        let (kernel_type, admitted) = (launch.grid.kernel_type, launch.admitted..launch.admitted + blocks);
        launch.admitted = admitted.end;
        for core in launch.grid.cores().iter().filter(|&core| admitted.contains(&kernel_type.block(core).into())) {
            let id = Who::Core(core).on(stream);
            self.join_launch(id);
            let first = self.actors[id].clock.now;
            self.launch_of(id).course.firsts.push((kernel_type.block(core), first));
        }
    }

    fn cores_in_use(&self, rank: u16) -> Load {
        let launches = Stream::both(rank).map(|stream| &self.stream(stream).launch);
        launches.into_iter().fold(Load::default(), |load, launch| load.with(launch.grid, launch.blocks_running()))
    }

    /// Admits the blocks that fit. The launch with more of them to go is first, which leaves both short if any order
    /// does. False if none fits.
    fn fill_cores(&mut self, rank: u16, with_late: bool) -> bool {
        let next = |this: &Self| {
            let launches = Stream::both(rank).map(|stream| (stream, &this.stream(stream).launch));
            let due = launches.into_iter().filter(|(_, launch)| {
                launch.blocks_waiting() > 0
                    && (with_late || !this.script.late.contains(&launch.course.id))
                    && this.cores_in_use(rank).has_room(launch.grid, launch.step())
            });
            due.max_by_key(|(_, launch)| launch.blocks_waiting()).map(|(stream, launch)| (stream, launch.step()))
        };
        let mut has_admitted = false;
        while let Some((stream, blocks)) = next(self) {
            self.admit(stream, blocks);
            has_admitted = true;
        }
        has_admitted
    }

    /// When nothing else can run. False if no block starts.
    pub(super) fn admit_late(&mut self) -> bool {
        (0..self.machine.ranks as u16).filter(|&rank| self.fill_cores(rank, true)).count() > 0
    }

    /// `Join`.
    pub(super) fn join(&mut self, host: ActorId) -> Served {
        if !self.is_idle(host.rank) {
            return Err(Stop::Park(Wait::Launch));
        }
        self.finish_join(host);
        Ok(0)
    }

    fn finish_join(&mut self, host: ActorId) {
        let state = &mut self.ranks[usize::from(host.rank)];
        for StreamState { launch, .. } in state.streams.iter_mut().filter(|stream| !stream.launch.is_joined) {
            self.actors[host].clock.leave(&launch.exits);
            launch.is_joined = true;
        }
        state.seats.iter_mut().for_each(|seat| seat.served_for = None);
        let mut ended = std::mem::take(&mut state.ended);
        if ended.iter().any(|course| course.stream != ended[0].stream) {
            self.courses.append(&mut ended);
        }
    }

    /// A communicator has one message area, so its servers cannot serve two launches that nothing orders.
    pub(super) fn claim_server(&mut self, id: ActorId, group: u8) -> Result<(), Stop> {
        if self.seat_mut(id.stream(), group).served_for.replace(id.stream()).is_none_or(|it| it == id.stream()) {
            return Ok(());
        }
        let reason = "launches on both streams use one communicator's server, with no `Join` between them: give \
                      each stream a group name of its own";
        Err(self.refuse(id, reason))
    }

    /// Explains launches that wait for cores. False if there are none.
    pub(super) fn diagnose_streams(&mut self) -> bool {
        let streams = (0..self.machine.ranks as u16).flat_map(Stream::both);
        let starved: Vec<_> = streams.filter(|&stream| self.stream(stream).launch.blocks_waiting() > 0).collect();
        let is_late = |stream: &&Stream| self.script.late.contains(&self.stream(**stream).launch.course.id);
        let causes: Vec<_> = starved.iter().filter(is_late).copied().collect();
        let Some(&first) = causes.first().or(starved.first()) else { return false };
        let site = self.stream(first).launch.course.site;
        for stream in &starved {
            self.error(Rule::Deadlock, ActorId::host(stream.rank), site, |this| this.tell_jam(first, &causes));
        }
        true
    }

    fn tell_jam(&self, first: Stream, causes: &[Stream]) -> Detail {
        let launch = |stream: Stream| &self.stream(stream).launch;
        let name = |stream: Stream| format!("launch {} on stream {}", launch(stream).course.id.number, stream.number);
        let state = |stream: Stream| match launch(stream) {
            it if it.admitted == 0 => format!("none of its {} blocks has started", it.grid.blocks),
            it if it.blocks_waiting() == 0 => {
                format!("{} of its blocks wait, and keep their cores", it.blocks_running())
            }
            it => format!(
                "{} of its {} blocks have started, and {} wait",
                it.admitted,
                it.grid.blocks,
                it.blocks_running()
            ),
        };
        let (starved, holder) = (name(first), name(first.other()));
        let detail =
            Detail::new(format!("on rank {}, {starved} waits forever for cores that {holder} holds", first.rank))
                .here(state(first))
                .label(launch(first.other()).course.site, state(first.other()))
                .by(ActorId::host(first.rank));
        let abroad = causes.iter().filter(|stream| stream.rank != first.rank).take(3);
        let detail = abroad.fold(detail, |detail, &stream| {
            detail.note(format!(
                "on rank {}, {} waits for cores that {} holds",
                stream.rank,
                name(stream),
                name(stream.other())
            ))
        });
        let is_split = Stream::both(first.rank).into_iter().all(|stream| launch(stream).blocks_waiting() > 0);
        detail.note(if is_split {
            "in schedule mode 0 each launch can get part of the cores; in mode 1 it starts only when all its blocks fit"
        } else {
            "a rank admits the launches of two streams in either order: use one stream, or fewer blocks so that both fit"
        })
    }
}
