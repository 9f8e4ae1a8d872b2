//! A rank's memory, and its launches from start to end.

use hccl_sched_core::sync::Grid;
use hccl_sched_core::{CoreSet, KernelType};

use super::access::Place;
use super::actor::{State, Stream};
use super::barrier::Barriers;
use super::communicator::{Membership, Seat};
use super::flags::Flags;
use super::round::Staged;
use super::station::Station;
use super::streams::StreamState;
use super::{End, Execution, Served, Stop, Who};
use crate::clock::{ActorId, Clock, Meeting};
use crate::fiber::Fiber;
use crate::guest::{Contexts, Identity, Queued};
use crate::jam::{Course, LaunchId};
use crate::memory::{BufferId, Content, Parcel, Role, Via};
use crate::pipes::Lag;
use crate::{Error, StepKind};

pub(super) struct RankState {
    pub(super) seats: Vec<Seat>,
    /// What `Tiling` has given the next launch.
    next_tiling: Option<BufferId>,
    pub(super) streams: [StreamState; 2],
    /// How many launches the host has made.
    launches: u32,
    /// Those that have ended since the last `Join`.
    pub(super) ended: Vec<Course>,
    /// When each launch started, as a count of requests.
    pub(super) launch_times: Vec<u64>,
    /// The latest rounds that used the windows as scratch.
    pub(super) staged: Vec<Staged>,
}

pub(super) struct Launch {
    /// Its number counts from 1.
    pub(super) course: Course,
    pub(super) grid: Grid,
    kernel: usize,
    tiling_key: u64,
    pub(super) groups: [Membership; 2],
    /// The tiling that the kernel has read, or else the one that it was given.
    pub(super) tiling: Option<BufferId>,
    /// How many blocks have been given cores.
    pub(super) admitted: u32,
    /// The cores that have not returned.
    pub(super) running: CoreSet,
    /// The cores and server queues that have not exited.
    pub(super) actors: u32,
    pub(super) exits: Meeting,
    /// Whether the host knows of its end.
    pub(super) is_joined: bool,
    /// A group's station exists from its first Init on.
    pub(super) stations: [Option<Box<Station>>; 2],
    pub(super) barriers: Barriers,
    pub(super) flags: Flags,
}

impl Launch {
    fn new(course: Course, groups: [Membership; 2], blank: &Meeting) -> Self {
        Self {
            grid: course.grid,
            is_joined: course.id.number == 0,
            exits: blank.clone(),
            course,
            kernel: 0,
            tiling_key: 0,
            groups,
            tiling: None,
            admitted: 0,
            running: CoreSet::EMPTY,
            actors: 0,
            stations: [None, None],
            barriers: Barriers::default(),
            flags: Flags::default(),
        }
    }
}

impl Execution<'_> {
    pub(super) fn launch_of(&mut self, id: ActorId) -> &mut Launch {
        &mut self.stream_mut(id.stream()).launch
    }

    /// The course of a launch that the host makes now.
    fn course(&self, host: ActorId, number: u32, grid: Grid, queued: Queued, start: Clock) -> Course {
        Course {
            id: LaunchId { rank: host.rank, number },
            stream: queued.stream,
            site: self.actors[host].site,
            grid,
            at_once: queued.at_once,
            start: (start, None),
            firsts: Vec::new(),
            lasts: Vec::new(),
        }
    }

    pub(super) fn start_hosts(&mut self) {
        let platform = self.machine.platform;
        for rank in 0..self.machine.ranks as u16 {
            let seats = self.place_seats(rank);
            let host = ActorId::host(rank);
            self.actors.enlist(host).progress.begin_launch();
            let grid = Grid { platform, kernel_type: KernelType::MixAic12, blocks: self.machine.blocks };
            let course = || self.course(host, 0, grid, Queued::default(), self.actors[host].clock.frozen());
            let stream = |_| StreamState {
                launch: Launch::new(course(), Membership::initial(rank), &self.actors.blank),
                queue: [].into(),
            };
            let streams = std::array::from_fn(stream);
            self.ranks.push(RankState {
                seats,
                next_tiling: None,
                streams,
                launches: 0,
                ended: Vec::new(),
                launch_times: Vec::new(),
                staged: Vec::new(),
            });
            self.wake(host);
        }
        for name in [None, Some("group 1")] {
            self.found(name, 0..self.machine.ranks as u16).expect("every rank has two seats");
        }
        for rank in 0..self.machine.ranks as u16 {
            Membership::initial(rank).into_iter().for_each(|membership| self.write_context(rank, membership, &[]));
        }
    }

    /// Gives a host function or core its fiber. That is put off until it runs, so that short-lived cores share stacks.
    pub(super) fn spawn(&mut self, id: ActorId) -> Result<(), Stop> {
        let state = self.stream(id.stream());
        let core = if let Who::Core(core) = Who::of(id) { Some(core) } else { None };
        let (program, kernel) = (self.program, state.launch.kernel);
        let mut identity = Identity {
            platform: self.machine.platform,
            rank: id.rank.into(),
            ranks: self.machine.ranks,
            core,
            stream: id.stream().number,
            launch: state.launch.course.id.number,
            kernel_type: state.launch.grid.kernel_type,
            blocks: state.launch.grid.blocks,
            tiling_key: state.launch.tiling_key,
            contexts: [0, 1].map(|group| self.seat(id.stream(), group).regions.context),
            windows: [0, 1].map(|group| self.seat(id.stream(), group).windows.input),
            window_bytes: self.machine.window_bytes,
            rank_stride: self.memory.plan.stride,
            stack: 0..0,
            skip_products: self.machine.skip_products,
        };
        let body = move |stack| {
            identity.stack = stack;
            if core.is_some() { program.run_core(kernel, &identity) } else { program.run_host(&identity) }
        };
        let fiber = Fiber::new(self.stacks, core.is_none(), program.cores().is_none(), body);
        let what = "a stack for each core (is vm.max_map_count high enough?)";
        self.actors[id].fiber = Some(fiber.map_err(|cause| self.end(End::Refused(Error::system(what)(cause))))?);
        Ok(())
    }

    pub(super) fn alloc(&mut self, id: ActorId, name: &str, bytes: u64) -> Served {
        match self.memory.place(id.rank, name.to_owned().into(), Role::Allocation, bytes) {
            Some(buffer) => Ok(self.memory[buffer].range.start),
            None => Err(self.refuse(
                id,
                format!(
                    "`{name}` of {bytes} bytes does not fit: a rank may allocate {} GiB",
                    self.memory.plan.heap_bytes >> 30
                ),
            )),
        }
    }

    pub(super) fn tiling(&mut self, id: ActorId, bytes: &[u8]) -> Served {
        let Some(buffer) = self.memory.place(id.rank, "tiling".into(), Role::Tiling, bytes.len() as u64) else {
            return Err(self.refuse(
                id,
                format!("the tiling does not fit: a rank may allocate {} GiB", self.memory.plan.heap_bytes >> 30),
            ));
        };
        let (place, mut parcel) = (Place { buffer, range: self.memory[buffer].range.clone() }, Parcel::default());
        parcel.push(bytes.len() as u64, Content::Data, bytes);
        self.ranks[usize::from(id.rank)].next_tiling = Some(buffer);
        self.put(id, &place, &parcel, Via::Host, None)?;
        Ok(place.range.start)
    }

    pub(super) fn launch(
        &mut self,
        id: ActorId,
        kernel: usize,
        (kernel_type, blocks): (KernelType, u32),
        tiling_key: u64,
        queued: Queued,
        Contexts { communicators: [first, second], peer_links }: Contexts,
    ) -> Served {
        let platform = self.machine.platform;
        // Too many blocks are bad input if the user chose them. If the host function did, the kernel may hang on them.
        if blocks == 0 || blocks == self.machine.blocks {
            kernel_type.check_blocks(platform, blocks).map_err(|error| self.refuse(id, error.to_string()))?;
        }
        let (grid, stream) = (Grid { platform, kernel_type, blocks }, Stream { rank: id.rank, number: queued.stream });
        let groups = [self.enter(id, first, peer_links)?, self.enter(id, second, peer_links)?];
        self.activity.launches += 1;
        let start = self.actors[id].clock.broadcast();
        let state = &mut self.ranks[usize::from(id.rank)];
        state.launches += 1;
        state.launch_times.push(self.requests);
        let (number, tiling, issued) = (state.launches, state.next_tiling.take(), start.now);
        let launch = Launch {
            kernel,
            tiling_key,
            tiling,
            running: grid.cores(),
            actors: grid.cores().len() as u32,
            ..Launch::new(self.course(id, number, grid, queued, start), groups, &self.actors.blank)
        };
        self.stream_mut(stream).queue.push_back(launch);
        self.record(id, StepKind::Launch, || format!("launch {number}"));
        self.record_release(issued, 1);
        self.advance(stream);
        Ok(0)
    }

    /// Starts a core or a server's queue.
    pub(super) fn join_launch(&mut self, id: ActorId) {
        let (start, earlier) = self.launch_of(id).course.start.clone();
        let actor = self.actors.enlist(id);
        actor.clock.acquire(&start);
        earlier.iter().for_each(|earlier| actor.clock.leave(earlier));
        actor.progress.begin_launch();
        actor.objects.clear();
        actor.waiter.iter_mut().for_each(|waiter| waiter.begin_launch());
        actor.past =
            (self.knowledge.has_looks() && self.program.cores().is_none() && !id.is_server()).then(Box::default);
        actor.cache.is_strict = !id.is_server() && self.program.uses_caches();
        self.record_acquire(id, start.now);
        self.wake(id);
    }

    /// An actor has come to its end.
    pub(super) fn exit(&mut self, id: ActorId) {
        let actor = &mut self.actors[id];
        actor.state = State::Idle;
        actor.fiber.take().into_iter().for_each(|fiber| fiber.retire(self.stacks));
        actor.clock.catch_up(&Lag::default());
        actor.past = None;
        self.binding(id).into_iter().for_each(|(cores, core)| cores.retire(core));
        self.close_cache(id);
        self.record_pending(id);
        match Who::of(id) {
            Who::Host => return,
            Who::Core(core) => {
                let launch = self.launch_of(id);
                launch.running = launch.running.without(CoreSet::only(core));
                let Grid { platform, kernel_type, blocks } = launch.grid;
                if launch.running.is_empty() {
                    if let Err(error) = kernel_type.check_blocks(platform, blocks) {
                        self.refuse(ActorId::host(id.rank), error.to_string());
                        return;
                    }
                    self.close_flags(id.stream());
                    self.close_ledgers(id.stream());
                }
            }
            _ => {}
        }
        self.sign_off(id);
        let launch = self.launch_of(id);
        launch.actors -= 1;
        if launch.actors == 0 {
            let (firsts, lasts) = (std::mem::take(&mut launch.course.firsts), std::mem::take(&mut launch.course.lasts));
            let course = Course { firsts, lasts, start: launch.course.start.clone(), ..launch.course };
            self.ranks[usize::from(id.rank)].ended.push(course);
        }
        self.advance(id.stream());
    }

    /// Orders all that the actor has done before the end of the launch.
    pub(super) fn sign_off(&mut self, id: ActorId) {
        let last = self.actors[id].clock.release();
        let launch = self.launch_of(id);
        launch.exits.arrive(&last);
        if let Who::Core(core) = Who::of(id) {
            launch.course.lasts.push((launch.grid.kernel_type.block(core), last.clone()));
        }
        self.record_release(last.now, 1);
        self.record_acquire(ActorId::host(id.rank), last.now);
    }
}
