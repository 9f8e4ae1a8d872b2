//! Runs loaded images for the checker. Start with [`Compiled`], then `actor`.

mod access;
mod actor;
mod globals;
mod hccl;
mod host;
mod serve;
mod tensors;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Range;

use hccl_sched_core::{CoreId, CoreKind, Platform};
use hccl_sched_sim::Location;
use hccl_sched_sim::guest::{Identity, Program, Site};
use rustc_hash::FxHashMap;

use self::actor::{Actor, Link};
use self::globals::Globals;
use self::host::Launch;
use crate::Error;
use crate::image::{Image, Sources};
use crate::local::Core;

/// In a site, marks an offset in the AIC's image.
const SECOND_IMAGE: u32 = 1 << 31;

/// By rank and core.
type Cores = FxHashMap<(u32, CoreId), Box<RefCell<Core>>>;

/// Compiled and loaded C++, for `Checker::run`.
pub struct Compiled {
    platform: Platform,
    /// The build for AIVs and the host function, then the one for AICs if it differs.
    images: Vec<Image>,
    sources: Sources,
    link: Link,
    host_function: u64,
    device: Cell<(u64, u64)>,
    /// Whether this execution's constructors have been started.
    constructed: Cell<bool>,
    /// How many initialisers of globals or statics are running. No coroutine may switch inside one.
    initialising: Cell<u32>,
    /// The destructors of globals, with their objects. They run at the start of the next execution.
    destructors: RefCell<Vec<(u64, u64)>>,
    globals: RefCell<Globals>,
    /// The latest launch of each rank.
    launches: RefCell<FxHashMap<u32, Launch>>,
    /// Owned here because a coroutine that is abandoned drops nothing.
    cores: RefCell<Cores>,
}

impl Compiled {
    pub(crate) fn new(platform: Platform, images: Vec<Image>, sources: Sources) -> Result<Self, Error> {
        Ok(Self {
            platform,
            host_function: images[0].address_of("hccl_sched_host").ok_or(Error::NoHostFunction)?,
            link: Link::new(&images)?,
            images,
            sources,
            device: Cell::default(),
            constructed: Cell::default(),
            initialising: Cell::default(),
            destructors: RefCell::default(),
            globals: RefCell::default(),
            launches: RefCell::default(),
            cores: RefCell::default(),
        })
    }

    fn image_for(&self, kind: CoreKind) -> &Image {
        self.images.get(usize::from(kind == CoreKind::Aic)).unwrap_or(&self.images[0])
    }

    fn is_device(&self, address: u64) -> bool {
        let (start, end) = self.device.get();
        (start..end).contains(&address)
    }

    /// How a site names the instruction at `address`, if that is the user's code or ours.
    #[inline]
    fn place(&self, address: u64) -> Option<u32> {
        let (index, image) = self.images.iter().enumerate().find(|(_, image)| image.code.contains(&address))?;
        Some((address - image.base) as u32 | if index == 0 { 0 } else { SECOND_IMAGE })
    }

    fn site_of(&self, addresses: impl Iterator<Item = Option<u32>>) -> Site {
        let mut site = Site::default();
        site.0.iter_mut().zip(addresses.map_while(|place| place)).for_each(|(slot, place)| *slot = place);
        site
    }
}

impl Program for Compiled {
    fn reset(&self, device_memory: Range<u64>) {
        self.device.set((device_memory.start, device_memory.end));
        self.constructed.set(false);
        self.initialising.set(0);
        self.globals.take();
        self.launches.take();
        self.cores.take();
        self.link.refuel();
    }

    fn run_host(&self, me: &Identity) {
        Actor::run(self, me, host::run);
    }

    fn run_core(&self, _kernel: usize, me: &Identity) {
        Actor::run(self, me, host::run_kernel);
    }

    fn locate(&self, site: &Site) -> Vec<Location> {
        let locate = |&place: &u32| {
            let image = self.images.get(usize::from(place & SECOND_IMAGE != 0))?;
            Some(image.locate((place & !SECOND_IMAGE).into(), &self.sources))
        };
        // The last frame of a host function is the macro that defines it.
        let is_entry =
            |place: &u32| self.images[0].symbols.at((*place).into()).is_some_and(|at| at.name == "hccl_sched_host");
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
}

impl Compiled {
    fn is_runtime(&self, place: u32) -> bool {
        let symbol = self.images[usize::from(place & SECOND_IMAGE != 0)].symbols.at((place & !SECOND_IMAGE).into());
        symbol.is_none_or(|symbol| symbol.name.starts_with("__") || symbol.name.starts_with("hccl_sched_"))
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("platform", &self.platform).finish_non_exhaustive()
    }
}
