//! Host functions and kernels as Rust closures: the second binding of [`guest`](crate::guest), beside C++.

mod core;
mod gm;
mod hccl;
mod rank;
mod raw;

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashMap;

pub use self::core::{Core, Reading};
use crate::order::Lag;
use crate::runtime::guest::{CoreKey, Identity, Program, Site};
use crate::sites::Location;
pub use gm::{Gm, Scalar};
pub use hccl::Hccl;
pub use rank::Rank;

pub(crate) struct Closures<'a> {
    host: &'a dyn Fn(&mut Rank),
    lines: Lines,
    lags: Lags,
}

/// How far each core is behind its pipes.
type Lags = RefCell<FxHashMap<CoreKey, Lag>>;

/// Turns the callers' locations into sites and back.
#[derive(Default)]
struct Lines {
    sites: RefCell<FxHashMap<*const panic::Location<'static>, Site>>,
    files: RefCell<FxHashMap<u32, &'static str>>,
}

impl Lines {
    fn site(&self, caller: &'static panic::Location<'static>) -> Site {
        *self.sites.borrow_mut().entry(caller).or_insert_with(|| {
            let file = xxhash_rust::xxh3::xxh3_64(caller.file().as_bytes()) as u32;
            self.files.borrow_mut().insert(file, caller.file());
            Site([file, caller.line(), caller.column(), 0, 0, 0, 0, 0], 0)
        })
    }
}

impl<'a> Closures<'a> {
    pub(crate) fn new(host: &'a dyn Fn(&mut Rank)) -> Self {
        Self { host, lines: Lines::default(), lags: Lags::default() }
    }
}

/// Runs a closure, and reports its panic at the line of its latest step.
fn guarded(gm: &Gm, body: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body))
        && !crate::runtime::is_abandoned()
    {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        let message = format!("the closure panics after this call: {}", text.unwrap_or("(no message)"));
        gm.link.finding(Rule::KernelCrash, Severity::Error, &message);
    }
}

impl Program for Closures<'_> {
    fn reset(&self, _: Range<u64>) {}

    fn run_host(&self, me: &Identity) {
        let link = raw::Link::new(me, &self.lines, &self.lags);
        guarded(&Gm::new(&link), || (self.host)(&mut Rank::new(Gm::new(&link))));
    }

    fn run_core(&self, kernel: usize, me: &Identity) {
        let link = raw::Link::new(me, &self.lines, &self.lags);
        link.note_lag(Lag::default());
        guarded(&Gm::new(&link), || link.run_kernel(kernel));
    }

    fn lag(&self, core: CoreKey) -> Lag {
        self.lags.borrow().get(&core).copied().unwrap_or_default()
    }

    fn locate(&self, &Site([file, line, column, ..], _): &Site) -> Vec<Location> {
        self.lines
            .files
            .borrow()
            .get(&file)
            .filter(|_| line > 0)
            .map(|file| Location::new(file, line, column))
            .into_iter()
            .collect()
    }

    fn site_of_fault(&self, _: usize, _: usize, _: Range<usize>) -> Site {
        Site::default()
    }

    /// Rust code may be anywhere in the standard library, so a loop without a step is never broken off.
    fn owns(&self, _: usize) -> bool {
        false
    }
}
