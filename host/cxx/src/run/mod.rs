//! Runs loaded images for the checker. Start with [`Compiled`], then `actor`.

mod access;
mod actor;
mod block_locals;
mod calls;
mod cores;
mod globals;
mod groups;
mod hccl;
mod host;
mod launch;
mod matmul;
mod operator;
mod pipe;
mod placement;
mod remote;
mod serve;
mod sweeps;
mod sync;
mod tensors;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use hccl_sched_core::{CoreKind, KernelType, Platform};
use hccl_sched_sim::Location;
use hccl_sched_sim::guest::pipes::Touch;
use hccl_sched_sim::guest::{CoreKey, Cores, Identity, Program, Site};
use rustc_hash::FxHashMap;

use self::actor::{Actor, Link};
use self::globals::Globals;
use self::host::Hosts;
use crate::Error;
use crate::cube::Room;
use crate::image::{Builds, CallSite, Image, Images, Symbol};
use crate::local::{Core, Memory};
use crate::operator::Operators;

/// Compiled and loaded C++, for `Checker::run`.
pub struct Compiled {
    platform: Platform,
    /// The type of kernels that declare none, if the user has chosen one.
    kernel_type: Option<KernelType>,
    /// Whether all kernels are built with `--cce-auto-sync`, if the user has said.
    pub(crate) auto_sync: Option<bool>,
    images: Images,
    /// The files that hold the host function, which runs in the build for AIVs.
    files: Builds,
    operators: Operators,
    link: Link,
    host_function: u64,
    device: Cell<(u64, u64)>,
    /// How many images have had their constructors started in this execution.
    constructed: Cell<usize>,
    /// How many initialisers of globals or statics are running. No coroutine may switch inside one.
    initialising: Cell<u32>,
    /// The destructors of globals, with their objects. They run at the start of the next execution.
    destructors: RefCell<Vec<(u64, u64)>>,
    globals: RefCell<Globals>,
    block_locals: RefCell<block_locals::BlockLocals>,
    has_block_locals: Cell<bool>,
    hosts: RefCell<Hosts>,
    sweeps: sweeps::Sweeps,
    has_sweeps: Cell<bool>,
    /// Owned here because a coroutine that is abandoned drops nothing.
    cores: RefCell<FxHashMap<CoreKey, Box<RefCell<Core>>>>,
    /// By return address, the slots of that frame which are not read again.
    dead: RefCell<FxHashMap<u64, Vec<Range<i64>>>>,
    /// For a timeline.
    touches: RefCell<Option<Vec<(Touch, Site)>>>,
    /// What products work in. Nothing in it outlasts a step.
    room: RefCell<Room>,
    holes: RefCell<Vec<Range<u64>>>,
}

impl Compiled {
    pub(crate) fn new(
        platform: Platform,
        kernel_type: Option<KernelType>,
        builds: Vec<Image>,
        operators: Operators,
    ) -> Result<Self, Error> {
        let images = Images::new();
        let files = images.add(builds)?;
        let main = images.of(files, CoreKind::Aiv);
        Ok(Self {
            platform,
            host_function: main.address_of("hccl_sched_host").ok_or(Error::NoHostFunction)?,
            link: Link::new(main)?,
            images,
            files,
            operators,
            kernel_type,
            auto_sync: None,
            device: Cell::default(),
            constructed: Cell::default(),
            initialising: Cell::default(),
            destructors: RefCell::default(),
            globals: RefCell::default(),
            block_locals: RefCell::default(),
            has_block_locals: Cell::default(),
            hosts: RefCell::default(),
            sweeps: Default::default(),
            has_sweeps: Cell::default(),
            cores: RefCell::default(),
            dead: RefCell::default(),
            touches: RefCell::default(),
            room: RefCell::default(),
            holes: RefCell::default(),
        })
    }

    /// Has `observer` called with `true` when a check stops to build an operator or its tiling, and with `false` when
    /// it goes on. That time does not count against the check's budget.
    #[must_use]
    pub fn on_build(mut self, observer: impl Fn(bool) + 'static) -> Self {
        self.operators.observer = Box::new(observer);
        self
    }

    /// Each line of the user's files that has code, and whether it has run in any check so far. The host function is
    /// left out, and a template that is never instantiated has no code.
    pub fn lines(&self) -> BTreeMap<PathBuf, BTreeMap<u32, bool>> {
        self.images.lines()
    }

    /// The calls among those lines that communicate or synchronise: first those between ranks, last those within a core.
    pub fn call_sites(&self) -> Vec<CallSite> {
        self.images.call_sites()
    }

    fn is_device(&self, address: u64) -> bool {
        let (start, end) = self.device.get();
        (start..end).contains(&address)
    }

    #[inline]
    fn place(&self, address: u64) -> Option<u32> {
        self.images.place(address)
    }

    fn site_of(&self, addresses: impl Iterator<Item = Option<u32>>) -> Site {
        let mut site = Site::default();
        let mut places = addresses.map_while(|place| place).fuse();
        site.0.iter_mut().zip(&mut places).for_each(|(slot, place)| *slot = place);
        site.1 = places.fold(0, |outer, place| (outer.rotate_left(15) ^ place).wrapping_mul(0x9e37_79b1));
        site
    }
}

impl Program for Compiled {
    fn reset(&self, device_memory: Range<u64>) {
        self.device.set((device_memory.start, device_memory.end));
        self.constructed.set(0);
        self.initialising.set(0);
        self.globals.take();
        self.block_locals.take();
        self.hosts.take();
        sweeps::end(self);
        self.cores.take().into_values().for_each(|core| core.into_inner().memory.recycle());
        self.link.refuel();
    }

    fn run_host(&self, me: &Identity) {
        Actor::run(self, me, host::run);
    }

    fn run_core(&self, _kernel: usize, me: &Identity) {
        Actor::run(self, me, launch::run_kernel);
    }

    fn locate(&self, site: &Site) -> Vec<Location> {
        let locate = |&place: &u32| self.images.at(place).map(|(image, offset)| image.locate(offset));
        // The last frame of a host function is the macro that defines it.
        let is_entry = |&place: &u32| self.symbol(place).is_some_and(|at| at.name == "hccl_sched_host");
        site.0
            .iter()
            .take_while(|&&place| place != 0)
            .filter(|place| !is_entry(place))
            .filter_map(locate)
            .flatten()
            .collect()
    }

    fn site_of_fault(&self, pc: usize, frame_pointer: usize, stack: Range<usize>) -> Site {
        let callers = actor::return_addresses(frame_pointer, &stack).map(|address| self.place(address.wrapping_sub(1)));
        let callers = callers.skip_while(Option::is_none);
        let site = self.site_of([self.place(pc as u64)].into_iter().chain(callers.clone()));
        let in_source = self.place(pc as u64).is_some_and(|place| !self.is_runtime(place));
        // A library or the runtime keeps no frame that leads to its caller's line.
        if in_source { site } else { self.site_of([self.place(self.link.last_block())].into_iter().chain(callers)) }
    }

    fn owns(&self, pc: usize) -> bool {
        self.place(pc as u64).is_some()
    }

    fn uses_caches(&self) -> bool {
        true
    }

    fn keep_touches(&self, keeps: bool) {
        self.touches.replace(keeps.then(Vec::new));
    }

    fn take_touches(&self) -> Vec<(Touch, Site)> {
        self.touches.borrow_mut().iter_mut().flat_map(|touches| touches.drain(..)).collect()
    }

    fn cores(&self) -> Option<&dyn Cores> {
        Some(self)
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        Memory::release();
    }
}

impl Compiled {
    fn symbol(&self, place: u32) -> Option<&Symbol> {
        self.images.at(place).and_then(|(image, offset)| image.symbols.at(offset))
    }

    fn is_runtime(&self, place: u32) -> bool {
        let symbol = self.symbol(place);
        symbol.is_none_or(|symbol| symbol.name.starts_with("__") || symbol.name.starts_with("hccl_sched_"))
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("platform", &self.platform).finish_non_exhaustive()
    }
}
