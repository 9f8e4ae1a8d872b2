//! Validation of a kernel's calls and barriers before its launch.

use core::{ffi::c_void, mem::MaybeUninit};

use hccl_sched_core::{
    CoreSet, KernelType,
    schedule::{Action, Failure, Finding, Line, Lines, RankState, Schedule},
};
use static_assertions::{const_assert, const_assert_eq};

use crate::{
    HCCL_SCHED_SYNC_AIVS, HCCL_SCHED_SYNC_ALL, HcclSchedCall, HcclSchedFinding,
    abi::{self, HcclSchedStatus, HcclSchedTarget, Outcome},
    finding::Report,
};

/// In a schedule, the address of the context.
pub const HCCL_SCHED_AT_CONTEXT: u64 = 0xF000_0000_0000_0000;
/// In a schedule, the address of the tiling struct.
pub const HCCL_SCHED_AT_TILING: u64 = 0xF001_0000_0000_0000;
/// In a schedule, the address of its `arrays`.
pub const HCCL_SCHED_AT_ARRAYS: u64 = 0xF002_0000_0000_0000;
/// In a schedule, the address of the own In window.
pub const HCCL_SCHED_AT_WINDOW: u64 = 0xF003_0000_0000_0000;
/// As a mask of ranks or cores: all that there are.
pub const HCCL_SCHED_ALL: u64 = 0xFFFF_FFFF_FFFF_FFFF;

const_assert_eq!(HCCL_SCHED_AT_CONTEXT, Schedule::CONTEXT);
const_assert_eq!(HCCL_SCHED_AT_TILING, Schedule::TILING);
const_assert_eq!(HCCL_SCHED_AT_ARRAYS, Schedule::ARRAYS);
const_assert_eq!(HCCL_SCHED_AT_WINDOW, Schedule::WINDOW);

/// The scratch memory for judging one rank.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedScratch {
    opaque: [MaybeUninit<u64>; 3328],
}

const_assert!(size_of::<RankState>() <= size_of::<HcclSchedScratch>());
const_assert!(align_of::<RankState>() <= align_of::<HcclSchedScratch>());

/// A call or barrier, and who makes it. Each core runs its own lines in order.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedLine {
    /// Bit r stands for rank r.
    pub ranks: u64,
    /// Bit b stands for the vector core with `GetBlockIdx()` b.
    pub aivs: u64,
    /// Likewise for the cube cores.
    pub aics: u64,
    /// What they do.
    pub call: HcclSchedCall,
}

impl HcclSchedLine {
    fn parse(&self) -> Outcome<Line> {
        let action = match self.call.kind {
            kind @ (HCCL_SCHED_SYNC_AIVS | HCCL_SCHED_SYNC_ALL) => {
                Action::SyncAll { aiv_only: kind == HCCL_SCHED_SYNC_AIVS }
            }
            _ => Action::Call(self.call.parse()?),
        };
        Ok(Line::new(CoreSet::from_masks(self.aics as u32, self.aivs), action).on_ranks(self.ranks))
    }
}

struct Parsed<'a>(&'a [HcclSchedLine]);

impl Lines for Parsed<'_> {
    fn line(&self, index: usize) -> Option<Line> {
        self.0.get(index)?.parse().ok()
    }
}

/// One launch of a kernel that uses one communicator.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedSchedule {
    /// The chip and the kind of `Hccl<>`.
    pub target: HcclSchedTarget,
    /// The number of ranks, up to 64.
    pub ranks: u32,
    /// The number of blocks.
    pub blocks: u32,
    /// A `KERNEL_TYPE_` value. 5 is `KERNEL_TYPE_MIX_AIC_1_2`.
    pub kernel_type: u32,
    /// The size of a window, or 0 for 200 MB.
    pub window_bytes: u64,
    /// The tiling struct.
    pub tiling: *const c_void,
    /// Its size.
    pub tiling_bytes: usize,
    /// Words for calls to point at. AlltoAllV's arrays must be here, and AlltoAllvWrite's are judged if they are.
    pub arrays: *const u64,
    /// Their number.
    pub array_words: usize,
    /// The kernel.
    pub lines: *const HcclSchedLine,
    /// Their number.
    pub line_count: usize,
}

/// Returns `HCCL_SCHED_STATUS_OK` if no interleaving of the schedule hangs or breaks a rule of the queue.
///
/// `scratch` has `scratch_count` elements, at least one for each rank, and need not be initialised. `finding` may be
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_validate(
    schedule: *const HcclSchedSchedule,
    scratch: *mut HcclSchedScratch,
    scratch_count: usize,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (mut report, given) = unsafe { (Report::new(finding)?, abi::input(schedule)?) };
        // SAFETY: the crate's contract.
        let (tiling, arrays, lines) = unsafe {
            (
                abi::slice(given.tiling.cast(), given.tiling_bytes)?,
                abi::slice(given.arrays, given.array_words)?,
                Parsed(abi::slice(given.lines, given.line_count)?),
            )
        };
        lines.0.iter().try_for_each(|line| line.parse().map(drop))?;
        let (platform, server, revision, config) = given.target.parse()?;
        let mut schedule = Schedule::new(platform, given.blocks, tiling, &lines);
        (schedule.server, schedule.revision, schedule.config, schedule.arrays) = (server, revision, config, arrays);
        schedule.kernel_type = abi::known(KernelType::from_raw(given.kernel_type))?;
        schedule.window_bytes = if given.window_bytes == 0 { schedule.window_bytes } else { given.window_bytes };

        let count = abi::known(Some(given.ranks as usize).filter(|ranks| *ranks <= scratch_count))?;
        // SAFETY: the crate's contract, and a `RankState` is no larger than an element.
        let ranks = unsafe { abi::slice_mut(scratch.cast::<MaybeUninit<RankState>>(), count) }?;
        // Copied from a constant, since building it would take as much stack again.
        ranks.iter_mut().for_each(|rank| *rank = const { MaybeUninit::new(RankState::new()) });
        // SAFETY: every element has just been written.
        let ranks = unsafe { &mut *(&raw mut *ranks as *mut [RankState]) };

        let mut note = |found: Finding| {
            let line = |line: Option<u16>| line.map_or(-1, i32::from);
            if let Some(finding) = report.note(&found.violation) {
                (finding.rank, finding.line, finding.other_line) =
                    (found.rank as i32, line(found.line), line(found.other_line));
            }
        };
        schedule.validate(ranks, &mut note).map_err(|failure| match failure {
            Failure::Broken(found) => {
                note(found);
                HcclSchedStatus::BrokenRule
            }
            Failure::BadSize => HcclSchedStatus::BadArgument,
            _ => HcclSchedStatus::TooLarge,
        })
    })
}
