//! Judges a kernel's calls and barriers, given as data, in fixed memory. Read [`Schedule`] first.
//!
//! It runs the same [`Client`](crate::Client), [`Server`](crate::Server) and rules as the checker, and its verdict
//! too holds for every interleaving. It moves no data, so it knows nothing of races on buffers.
//!
//! ```
//! use hccl_sched_core::schedule::{Action, Failure, Line, RankState, Schedule};
//! use hccl_sched_core::{Call, CoreSet, Op, Platform, Rule, tiling::TilingConfig};
//!
//! let (mut init, mut cc) = ([0; 64], [0; 512]);
//! let mut config = TilingConfig::new(Platform::A2, b"group", Op::AllGather.raw(), b"");
//! config.write_init(&mut init)?;
//! config.write_cc(&mut init, &mut cc, 64)?;
//! let tiling = [&init[..], &cc].concat();
//!
//! let gather = Call::AllGather { commit: true, send: 0x1000, recv: 0x2000, count: 8, data_type: 0, stride: 0, repeat: 1 };
//! let lines = [
//!     Action::Call(Call::InitV2 { context: Schedule::CONTEXT, tiling: Schedule::TILING }),
//!     Action::Call(Call::SetCcTilingV2 { offset: 64 }),
//!     Action::Call(gather),
//!     Action::Call(Call::Wait { handle: 0 }),
//!     Action::Call(Call::Finalize { sync: true }),
//! ]
//! .map(|action| Line::new(CoreSet::first(0, 48), action));
//!
//! let mut ranks = [RankState::new(), RankState::new()];
//! let verdict = Schedule::new(Platform::A2, 24, &tiling, &lines).validate(&mut ranks, |_warning| {});
//! let Err(Failure::Broken(finding)) = verdict else { panic!("a barrier is missing") };
//! assert_eq!((finding.violation.rule, finding.line), (Rule::EarlyFinalize, Some(4)));
//! # Ok::<(), hccl_sched_core::tiling::Refused>(())
//! ```

mod hang;
mod rank;
mod run;
mod space;

use core::fmt;

pub use rank::RankState;
pub use run::Run;

use crate::{Call, CcuRevision, CoreId, CoreSet, KernelType, Platform, ServerConfig, ServerType, Span, Violation};

/// One statement of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A call on the core's `Hccl<>` object.
    Call(Call),
    /// `SyncAll<aiv_only>()`.
    SyncAll {
        /// The template argument.
        aiv_only: bool,
    },
}

/// A statement, and who executes it. Each core runs its own lines in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Bit r stands for rank r.
    pub ranks: u64,
    /// Those that the launch does not start are ignored.
    pub cores: CoreSet,
    /// What they do.
    pub action: Action,
}

impl Line {
    /// A line for `cores` on every rank.
    pub const fn new(cores: CoreSet, action: Action) -> Self {
        Self { ranks: u64::MAX, cores, action }
    }

    /// The same line for only the ranks whose bits are set.
    #[must_use]
    pub const fn on_ranks(self, ranks: u64) -> Self {
        Self { ranks, ..self }
    }

    const fn is_for(&self, rank: u32, core: CoreId) -> bool {
        self.ranks.wrapping_shr(rank) & 1 != 0 && self.cores.contains(core)
    }
}

/// The lines of a [`Schedule`], however they are stored.
pub trait Lines {
    /// The line at `index`, or `None` from the end on.
    fn line(&self, index: usize) -> Option<Line>;
}

impl<T: AsRef<[Line]>> Lines for T {
    fn line(&self, index: usize) -> Option<Line> {
        self.as_ref().get(index).copied()
    }
}

/// One launch of a kernel that uses one communicator.
///
/// Calls name the context, the tiling, the own window and AlltoAllV's arrays by this type's addresses. The addresses
/// of buffers are compared and never followed.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Schedule<'a> {
    /// The chip.
    pub platform: Platform,
    /// The `Hccl<>` object's first template argument.
    pub server: ServerType,
    /// Its second.
    pub config: ServerConfig,
    /// The CCU client.
    pub revision: CcuRevision,
    /// The mix of cores.
    pub kernel_type: KernelType,
    /// The number of blocks.
    pub blocks: u32,
    /// The size of a window.
    pub window_bytes: u64,
    /// The tiling struct, which lies at [`TILING`](Self::TILING).
    pub tiling: &'a [u8],
    /// Words for calls to point at, which lie at [`ARRAYS`](Self::ARRAYS). AlltoAllV's arrays must be here.
    /// AlltoAllvWrite's are judged if they are.
    pub arrays: &'a [u64],
    /// The kernel.
    pub lines: &'a dyn Lines,
}

impl<'a> Schedule<'a> {
    /// What `GetHcclContext<0>()` returns.
    pub const CONTEXT: u64 = space::CONTEXT;
    /// The address of the tiling struct.
    pub const TILING: u64 = space::TILING;
    /// The address of the first of `arrays`.
    pub const ARRAYS: u64 = space::ARRAYS;
    /// The address of the rank's own In window.
    pub const WINDOW: u64 = space::WINDOW;
    /// The most ranks.
    pub const MAX_RANKS: usize = 64;
    /// The most cores of one rank that differ in what they do. Followers with the same lines count as one.
    pub const MAX_ROLES: usize = 8;
    /// The most lines.
    pub const MAX_LINES: usize = u16::MAX as usize;

    /// `KERNEL_TYPE_MIX_AIC_1_2` on the platform's usual server, with `DEFAULT_CFG` and windows of 200 MB.
    pub const fn new(platform: Platform, blocks: u32, tiling: &'a [u8], lines: &'a dyn Lines) -> Self {
        Self {
            platform,
            server: platform.default_server(),
            config: ServerConfig::DEFAULT,
            revision: CcuRevision::A,
            kernel_type: KernelType::MixAic12,
            blocks,
            window_bytes: 200 << 20,
            tiling,
            arrays: &[],
            lines,
        }
    }

    const fn has_array(&self, array: Span) -> bool {
        Span { address: Self::ARRAYS, bytes: (self.arrays.len() as u64).saturating_mul(8) }.contains(array)
    }

    /// Runs the schedule to its end on as many ranks as `ranks` has room for, and stops at the first error.
    pub fn validate(&self, ranks: &mut [RankState], mut warn: impl FnMut(Finding)) -> Result<(), Failure> {
        let mut run = Run::new(self, ranks)?;
        while run.step(&mut warn)? {}
        Ok(())
    }
}

/// A broken rule, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Finding {
    /// The rule.
    pub violation: Violation,
    /// The first rank on which it was seen.
    pub rank: u32,
    /// The core; `None` if the tiling or a server is at fault.
    pub core: Option<CoreId>,
    /// The index of the line that is at fault.
    pub line: Option<u16>,
    /// The index of the line that it conflicts with.
    pub other_line: Option<u16>,
}

/// Why a schedule is not proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Failure {
    /// It has an error.
    Broken(Finding),
    /// The platform cannot have this many ranks or blocks.
    BadSize,
    /// It cannot be judged in the fixed memory: too many ranks, roles, lines, communicators or AlltoAllV arrays.
    TooLarge,
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::Broken(finding)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} (rank {}", self.violation, self.rank)?;
        self.core.map_or(Ok(()), |core| write!(f, ", {core}"))?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
        f.write_str(")")
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Broken(finding) => finding.fmt(f),
            Self::BadSize => f.write_str("the platform cannot have this many ranks or blocks"),
            Self::TooLarge => f.write_str("the schedule is too large to judge in fixed memory"),
        }
    }
}

impl core::error::Error for Failure {}
