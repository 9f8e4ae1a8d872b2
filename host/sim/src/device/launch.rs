//! One launch on one rank: its blocks, and the primitives that last as long as it does.

use hccl_sched_core::CoreSet;
use hccl_sched_core::sync::Grid;

use super::{Barriers, Flags, LaunchLog, MatmulService};
use crate::hccl::{Endpoint, Membership};
use crate::memory::BufferId;
use crate::order::Clock;

pub(crate) struct Launch {
    /// Its number counts from 1.
    pub(crate) log: LaunchLog,
    pub(crate) grid: Grid,
    pub(crate) kernel: usize,
    pub(crate) tiling_key: u64,
    pub(crate) groups: [Membership; 2],
    /// The tiling that the kernel has read, or else the one that it was given.
    pub(crate) tiling: Option<BufferId>,
    /// How many blocks have been given cores.
    pub(crate) admitted: u32,
    /// The cores that have not returned.
    pub(crate) running: CoreSet,
    /// The cores and server queues that have not exited.
    pub(crate) actors: u32,
    /// The last clock of each that has.
    pub(crate) exits: Vec<Clock>,
    /// Whether the host knows of its end.
    pub(crate) is_joined: bool,
    /// A group's endpoint exists from its first Init on.
    pub(crate) endpoints: [Option<Box<Endpoint>>; 2],
    pub(crate) barriers: Barriers,
    pub(crate) flags: Flags,
    pub(crate) matmul: MatmulService,
}

impl Launch {
    pub(crate) fn new(log: LaunchLog, groups: [Membership; 2]) -> Self {
        Self {
            grid: log.grid,
            is_joined: log.id.number == 0,
            exits: Vec::new(),
            log,
            kernel: 0,
            tiling_key: 0,
            groups,
            tiling: None,
            admitted: 0,
            running: CoreSet::EMPTY,
            actors: 0,
            endpoints: [None, None],
            barriers: Barriers::default(),
            flags: Flags::default(),
            matmul: MatmulService::default(),
        }
    }

    /// Gives the next blocks their cores, and returns those.
    pub(crate) fn admit(&mut self, blocks: u32) -> CoreSet {
        let (kernel_type, admitted) = (self.grid.kernel_type, self.admitted..self.admitted + blocks);
        self.admitted = admitted.end;
        self.grid.cores().iter().filter(|&core| admitted.contains(&kernel_type.block(core).into())).collect()
    }

    pub(crate) fn blocks_waiting(&self) -> u32 {
        if self.actors == 0 { 0 } else { self.grid.blocks - self.admitted }
    }

    /// How many blocks start together.
    pub(super) fn step(&self) -> u32 {
        if self.log.at_once { self.grid.blocks } else { 1 }
    }

    /// A block keeps all its cores until the last has returned.
    pub(crate) fn blocks_running(&self) -> u32 {
        let blocks = self.running.iter().map(|core| self.grid.kernel_type.block(core));
        blocks.filter(|&block| u32::from(block) < self.admitted).fold(0u64, |bits, it| bits | 1 << it).count_ones()
    }
}
