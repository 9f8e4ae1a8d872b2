//! What a language binding needs to run its kernels on the checker. It serves `hccl-sched-cxx` and is not part of
//! the stable interface.
//!
//! Every host function and core is a coroutine. It calls [`request`] for all that touches the model, and the
//! engine answers from its own stack. Coroutines switch only inside `request`. A coroutine that is abandoned is
//! not unwound, so nothing that needs `Drop` may live across a request.
//!
//! The engine knows a core's state by its stack and by [`Cores::digest`]. Counters that grow by themselves (fuel,
//! statistics) must be in neither.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use hccl_sched_core::{
    Call, CoreId, DataType, KernelType, Platform, ReduceOp, Rule, ServerConfig, ServerType, Severity,
};

use self::pipes::{Conflict, Excuse, Issue, Lag, Touch};
pub use crate::digest::digest;
use crate::order::Pipe;
pub use crate::order::{Pieces, Views};
use crate::sites::Location;
pub use crate::sites::Site;

/// What a binding keeps of a core's pipes.
pub mod pipes {
    pub use crate::order::{Conflict, Excuse, Issue, Lag, Nature, Pipes, Run, Touch, Work};
}

/// Code to check.
pub trait Program {
    /// Restores whatever an execution may have changed. Called before each one, with the address range that
    /// holds the device memory of all ranks.
    fn reset(&self, device_memory: Range<u64>);
    /// Runs the host function of one rank, on that rank's host coroutine.
    fn run_host(&self, me: &Identity);
    /// Runs the kernel that [`Request::Launch`] named, on a core's coroutine.
    fn run_core(&self, kernel: usize, me: &Identity);
    /// The user's frames of a site, innermost first.
    fn locate(&self, site: &Site) -> Vec<Location>;
    /// The site of a machine fault, or of a loop that never calls the engine. `stack` bounds the frame walk.
    fn site_of_fault(&self, pc: usize, frame_pointer: usize, stack: Range<usize>) -> Site;
    /// Whether `pc` lies in the user's own code, where a coroutine may be abandoned without leaving a lock held.
    fn owns(&self, pc: usize) -> bool;
    /// Whether every core begins with [`Request::UseCache`].
    fn uses_caches(&self) -> bool {
        false
    }
    /// Whether this execution wants [`Program::take_touches`]. Called after each `reset`.
    fn keep_touches(&self, _keeps: bool) {}
    /// What the running core has done to its local memory since the last call, except for scalar loads.
    fn take_touches(&self) -> Vec<(Touch, Site)> {
        Vec::new()
    }
    /// How far a suspended core's scalar unit is behind its pipes.
    fn lag(&self, core: CoreKey) -> Lag {
        self.cores().map(|cores| cores.lag(core)).unwrap_or_default()
    }

    /// Without this, a core is put back by starting it again, and every abandoned coroutine is unwound.
    fn cores(&self) -> Option<&dyn Cores> {
        None
    }
}

/// A core, by its rank and stream.
pub type CoreKey = (u32, u8, CoreId);

/// What a binding keeps of its suspended cores besides their stacks, so that the engine can try every answer to a poll.
///
/// The engine copies the stack at any request but `Finding`, `PipeRace`, `Print`, `Refuse` and `Private`. At the others,
/// the binding's frames may own no memory and hold no borrow.
pub trait Cores {
    /// False if the core has state that `save` does not reach.
    fn can_save(&self, core: CoreKey) -> bool;
    /// From the first call until `end`, the core sends [`Request::Private`] before it changes any such state.
    fn save(&self, core: CoreKey) -> Box<dyn Any>;
    fn restore(&self, core: CoreKey, saved: &dyn Any);
    /// Nothing that was saved will be restored.
    fn end(&self, core: CoreKey);
    /// The core's coroutine is gone.
    fn retire(&self, core: CoreKey);
    /// A hash of all that `save` keeps.
    fn digest(&self, core: CoreKey) -> u64;
    /// How far the scalar unit is behind its pipes.
    fn lag(&self, core: CoreKey) -> Lag;
    /// The copy at which the core stands will bring any of these values, depending on the view.
    fn offer(&self, core: CoreKey, alternatives: &[Alternatives]);
    /// What a core that has sent [`Request::Question`] may have read: a source of the bytes, and each value's views
    /// and hash.
    fn question(&self, core: CoreKey) -> (u32, Vec<(Views, u64)>);
    /// Gives the bytes that have one value in these views that value. The others are *lost*. True if any byte is.
    fn settle(&self, core: CoreKey, views: Views) -> bool;
}

/// The values that some local bytes can get from one copy.
#[derive(Clone, Copy, Debug)]
pub struct Alternatives<'a> {
    /// The native address of the first byte.
    pub local: u64,
    /// Names a store that they depend on.
    pub source: u32,
    /// Each cell is a byte, plus 256 if it is initialised.
    pub values: &'a [(Views, crate::memory::Cells)],
}

/// Who a coroutine is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Identity {
    pub platform: Platform,
    pub rank: u32,
    pub ranks: u32,
    /// `None` for a host function.
    pub core: Option<CoreId>,
    /// A core's stream, and the number of its launch.
    pub stream: u8,
    pub launch: u32,
    /// The launch's kernel type; meaningless for a host function.
    pub kernel_type: KernelType,
    /// The launch's blocks; for a host function, `--blocks`.
    pub blocks: u32,
    pub tiling_key: u64,
    /// What `GetHcclContext<0>` and `<1>` return. They are readable device memory in the platform's layout.
    pub contexts: [u64; 2],
    /// The rank's own In window of each group.
    pub windows: [u64; 2],
    pub window_bytes: u64,
    /// How far the same window of the next rank lies.
    pub rank_stride: u64,
    pub stack: Range<usize>,
    /// Whether products leave their results unknown.
    pub skip_products: bool,
}

/// How a scalar load reads device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoadKind {
    /// An ordinary load of a value.
    Plain,
    /// A volatile or atomic load: always a flag.
    Volatile,
    /// `GlobalTensor::GetValue`: a flag if it repeats in a loop that invalidates the cache.
    TensorValue,
    /// A struct copy, or `memcpy`/`memcmp` from device memory to private memory, which may hold padding.
    Bulk,
}

/// The furthest that a kernel's struct may have A3's `remoteRes`.
pub const MAX_PEER_LINKS_AT: u32 = 64 << 10;

/// What `GetHcclContext` gives the kernel of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Contexts<'a> {
    /// The communicators of groups 0 and 1. Numbers 0 and 1 span all ranks, and [`Request::Communicator`] makes others.
    pub communicators: [u32; 2],
    /// The offsets at which the kernel's structs have A3's `remoteRes`.
    pub peer_links: &'a [u32],
}

impl Default for Contexts<'_> {
    fn default() -> Self {
        Self { communicators: [0, 1], peer_links: &[] }
    }
}

/// How a launch waits for its turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Queued {
    /// 0 or 1.
    pub stream: u8,
    /// Schedule mode 1: it starts only when all its blocks fit.
    pub at_once: bool,
}

/// Work that is no part of the program, such as compiling a kernel.
#[derive(Clone, Copy)]
pub struct Chore<'a>(pub &'a dyn Fn());

impl fmt::Debug for Chore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Chore")
    }
}

/// What passes between a block's Matmul server and its clients. A client computes its own products, on the pipes that
/// an AIV lacks: they stand for the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatmulStep {
    /// The AIC begins to serve.
    Open,
    /// It waits until its clients have quit.
    Serve,
    /// An AIV becomes the client of so many objects.
    Register(u8),
    /// Before its first product. This holds [`Pipe::Mte1`] until the server is open.
    Connect,
    /// It takes an answer.
    Answer,
    /// It ties the server to itself, or frees it.
    Tie(bool),
    Quit,
}

/// One step of a host function or core. The answer is 0 unless the variant says otherwise.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Request<'a> {
    /// The guest is about to load these bytes itself, before its next request.
    Load {
        address: u64,
        bytes: u64,
        kind: LoadKind,
    },
    /// The guest is about to store these bytes itself, before its next request (for the store half of a struct
    /// copy, before the request after its load).
    Store {
        address: u64,
        bytes: u64,
    },
    /// Answers how many bytes behind these the host may load or store first, and announce afterwards.
    Reach {
        address: u64,
        bytes: u64,
        writes: bool,
    },
    /// `memcpy` or `memmove` within device memory. The engine moves the bytes.
    Move {
        to: u64,
        from: u64,
        bytes: u64,
    },
    /// Like `Move`, but past the cache, as a `DataCopy` in and out would be.
    Transfer {
        to: u64,
        from: u64,
        bytes: u64,
    },
    /// `DataCopy` into local memory. The engine moves the bytes and fills `defined`.
    CopyIn(Pieces),
    /// `DataCopy` out of local memory, as a store or as an atomic SUM, MAX or MIN. The engine moves the bytes.
    /// Answers 1 if the copy only repeats the last one, for `Pipes::echo`.
    CopyOut(Pieces, Option<(DataType, ReduceOp)>),
    /// Answers the up to eight bytes that a scalar atomic is about to replace, or has. If the kernel goes by them, the
    /// check is refused where another core's store could come first or second.
    Claim {
        address: u64,
        bytes: u64,
        is_used: bool,
    },
    /// `DataCacheCleanAndInvalid` of the line at an address, or of the whole cache.
    Flush(Option<u64>),
    /// `DataSyncBarrier`: the core's write-backs have finished.
    DataSync,
    /// From now on, the core's scalar accesses are judged by all the rules of the cache.
    UseCache,

    /// The scalar unit has waited for its pipes, and is now only this far behind them.
    Waited(Lag),
    /// Answers which of the core's unfinished copies a scalar access would race with, for `Pipes::await_copies`.
    Conflicts {
        address: u64,
        bytes: u64,
        writes: bool,
    },
    /// A finding in the memory of this name, which begins at the local address `start`.
    PipeRace {
        conflict: &'a Conflict,
        /// If this holds, there is no race, and the answer is 1.
        excuse: Option<&'a Excuse>,
        memory: &'a str,
        start: u32,
    },

    /// The cube unit is about to load these rows, whose local side does not count. The guest takes their values itself.
    /// `holes` becomes the addresses of their uninitialised bytes, unless products are skipped.
    Operand {
        rows: Pieces,
        holes: &'a RefCell<Vec<Range<u64>>>,
    },
    /// The cube unit multiplies, with this m, n and k.
    Multiply([u32; 3]),
    /// The guest copies uninitialised bytes to where nothing follows them. That ends the check if they may be a
    /// product that was skipped.
    Unknown,
    Matmul(MatmulStep),
    /// The host's next launch has a Matmul blocking that the model chose.
    OwnBlocking,

    /// Constructs an `Hccl` object. Answers its number.
    NewClient {
        server: ServerType,
        config: ServerConfig,
    },
    /// Copies an `Hccl` object with all its counters. Answers the copy's number.
    CopyClient(u64),
    /// A call on an `Hccl` object. Answers its result, as the two's complement of an `i64`. Addresses in the call
    /// are native: tilings and AlltoAllV arrays may lie on the core's stack.
    Hccl {
        client: u64,
        call: &'a Call,
    },
    SyncAll {
        aiv_only: bool,
        /// The pipe whose work alone comes before the barrier, and the pipe that it holds.
        after: Option<Issue>,
        holds: Pipe,
    },
    /// The software barrier of the first `cores` AIVs (0: all), through a zeroed workspace.
    SoftSyncAll {
        workspace: u64,
        cores: u32,
    },
    SetFlag {
        mode: u8,
        id: u16,
        after: Option<Issue>,
    },
    WaitFlag {
        mode: u8,
        id: u16,
        holds: Pipe,
    },
    /// `GetSystemCycle`. Answers a count that stands still while the core polls.
    Cycle,

    /// The core needs to know bytes that have [`Alternatives`]. Answers the place of one in [`Cores::question`].
    Question,
    /// The core needs many bytes that have alternatives, and waits for [`Cores::settle`].
    Settle,
    /// The core reads lost bytes, or copies them out. Never returns.
    Lost {
        source: u32,
        is_copied: bool,
    },
    /// The core is about to change what [`Cores::save`] does not reach.
    Private,

    /// The guest ran this many basic blocks since its last tick. Send one about every 65,536 blocks.
    Tick {
        blocks: u32,
    },
    /// `printf` output. It is shown for the first execution only.
    Print(&'a str),

    /// Host only. Answers the address.
    Alloc {
        name: &'a str,
        bytes: u64,
    },
    /// Host only: `Rank::Tiling`. Answers the address of the copy.
    Tiling(&'a [u8]),
    /// Host only. Queues a launch, the next in number. `kernel` comes back in [`Program::run_core`].
    Launch {
        kernel: usize,
        kernel_type: KernelType,
        blocks: u32,
        tiling_key: u64,
        queued: Queued,
        contexts: Contexts<'a>,
    },
    /// Host only. Returns when both streams are empty. A host function must end with none in use.
    Join,
    /// Host only. Makes a communicator of these ranks, which exist and differ, and answers its number. One rank asks
    /// for all.
    Communicator {
        name: &'a str,
        members: &'a [u32],
    },
    /// Answers the address of the rank's In window in this communicator.
    Window(u32),
    /// The engine does this on its own stack, and does not count the time against its budget. Only one execution
    /// need ask for it, so it leaves no trace.
    Aside(Chore<'a>),
    /// Host only.
    Barrier,

    /// A rule that the binding judges itself, or a failed `Expect`. Returns only for a warning, and for
    /// `expectation-failed` and `uninitialised-read`.
    Finding {
        rule: Rule,
        severity: Severity,
        message: &'a str,
    },
    /// The kernel does something that the model cannot judge. The check ends with this error. Never returns.
    Refuse(&'a str),
}

impl Request<'_> {
    /// Its place among the work of the core's pipes, unless the scalar unit makes it.
    pub(crate) fn issue(&self) -> Option<Issue> {
        match *self {
            Self::CopyIn(pieces) | Self::CopyOut(pieces, _) => pieces.issue,
            Self::SyncAll { after, .. } | Self::SetFlag { after, .. } => after,
            _ => None,
        }
    }
}

/// Hands one step to the engine and waits for its answer.
///
/// # Safety
/// Must be called on a coroutine of the checker. Pointers in the request that lie outside device memory must be
/// valid for what the variant says.
#[expect(unsafe_code, reason = "passes its contract on")]
#[inline]
pub unsafe fn request(site: &Site, request: Request<'_>) -> u64 {
    // SAFETY: the caller is on a fiber.
    unsafe { super::fiber::suspend(0, site, &request) }
}

/// Like [`request`], for a binding whose frames below `floor` hold nothing that does not follow from the rest of the stack,
/// [`Cores::digest`] and the request. They are then no part of the core's state.
///
/// # Safety
/// As for [`request`].
#[expect(unsafe_code, reason = "passes its contract on")]
#[inline]
pub unsafe fn request_above(floor: usize, site: &Site, request: Request<'_>) -> u64 {
    // SAFETY: the caller is on a fiber.
    unsafe { super::fiber::suspend(floor, site, &request) }
}
