//! A rank's memory, and its launches from start to end.

use hccl_sched_core::sync::Grid;
use hccl_sched_core::{CoreSet, KernelType};

use super::actor::State;
use super::{End, Execution, Served, Stop};
use crate::device::{Launch, LaunchId, LaunchLog};
use crate::diagnose::StepKind;
use crate::error::Error;
use crate::hccl::Membership;
use crate::memory::{Content, Parcel, Place, Role, Via};
use crate::order::{ActorId, Clock, Lag, Stream, Who};
use crate::runtime::Fiber;
use crate::runtime::guest::{Contexts, Identity, Queued};

impl Execution<'_> {
    pub(super) fn launch_of(&mut self, id: ActorId) -> &mut Launch {
        &mut self.streams[id.stream()]
    }

    /// The log of a launch that the host makes now.
    fn new_log(&self, host: ActorId, number: u32, grid: Grid, queued: Queued, start: Clock) -> LaunchLog {
        LaunchLog {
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
            self.communicators.add_rank(&mut self.memory, rank);
            let host = ActorId::host(rank);
            self.actors.enlist(host).progress.begin_launch();
            let grid = Grid { platform, kernel_type: KernelType::MixAic12, blocks: self.machine.blocks };
            let log = || self.new_log(host, 0, grid, Queued::default(), self.actors[host].clock.frozen());
            let placeholder = |_| Launch::new(log(), Membership::initial(rank));
            let placeholders = std::array::from_fn(placeholder);
            self.streams.add_rank(placeholders);
            self.wake(host);
        }
        for name in [None, Some("group 1")] {
            self.communicators
                .create(&mut self.memory, name, 0..self.machine.ranks as u16)
                .expect("every rank has two seats");
        }
        for rank in 0..self.machine.ranks as u16 {
            for membership in Membership::initial(rank) {
                self.communicators.write_context(self.memory.arena, rank, membership, &[]);
            }
        }
    }

    /// Gives a host function or core its fiber. That is put off until it runs, so that short-lived cores share stacks.
    pub(super) fn spawn(&mut self, id: ActorId) -> Result<(), Stop> {
        let launch = &self.streams[id.stream()];
        let core = if let Who::Core(core) = Who::of(id) { Some(core) } else { None };
        let (program, kernel) = (self.program, launch.kernel);
        let mut identity = Identity {
            platform: self.machine.platform,
            rank: id.rank.into(),
            ranks: self.machine.ranks,
            core,
            stream: id.stream().number,
            launch: launch.log.id.number,
            kernel_type: launch.grid.kernel_type,
            blocks: launch.grid.blocks,
            tiling_key: launch.tiling_key,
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
        self.streams.set_tiling(id.rank, buffer);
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
        let ((number, tiling), issued) = (self.streams.next_launch(id.rank), start.now);
        let launch = Launch {
            kernel,
            tiling_key,
            tiling,
            running: grid.cores(),
            actors: grid.cores().len() as u32,
            ..Launch::new(self.new_log(id, number, grid, queued, start), groups)
        };
        self.streams.push(stream, launch);
        self.record(id, StepKind::Launch, || format!("launch {number}"));
        self.record_release(issued, 1);
        self.advance(stream);
        Ok(0)
    }

    /// Starts a core or a server's queue.
    pub(super) fn join_launch(&mut self, id: ActorId) {
        let (start, earlier) = self.launch_of(id).log.start.clone();
        let actor = self.actors.enlist(id);
        actor.clock.acquire(&start);
        earlier.iter().for_each(|earlier| actor.clock.leave(earlier));
        actor.progress.begin_launch();
        actor.objects.clear();
        actor.waiter.iter_mut().for_each(|waiter| waiter.begin_launch());
        actor.past =
            (self.knowledge.has_looks() && self.program.cores().is_none() && !id.is_server()).then(Box::default);
        self.caches[id].is_strict = !id.is_server() && self.program.uses_caches();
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
        self.release_at_exit(id);
        self.streams.exit(id.stream());
        self.advance(id.stream());
    }

    /// Orders all that the actor has done before the end of the launch.
    pub(super) fn release_at_exit(&mut self, id: ActorId) {
        let last = self.actors[id].clock.release();
        let launch = self.launch_of(id);
        launch.exits.push(last.clone());
        if let Who::Core(core) = Who::of(id) {
            launch.log.lasts.push((launch.grid.kernel_type.block(core), last.clone()));
        }
        self.record_release(last.now, 1);
        self.record_acquire(ActorId::host(id.rank), last.now);
    }
}
