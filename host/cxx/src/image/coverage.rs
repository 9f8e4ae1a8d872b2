//! Which of the user's lines and calls have run.
//!
//! The compiler starts each basic block with a call of a hook, which marks its return address. The code is not
//! optimised, so a block reaches from that call to the next one of its function, and the line table names its lines.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use hccl_sched_sim::Location;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::{Image, Images, Symbol};

const HOOK: &str = "__sanitizer_cov_trace_pc";
/// No two calls return to the same 4 bytes. `runtime/hooks.h` has the same number.
const BYTES_PER_MARK: u64 = 4;
const CALL_BYTES: u64 = if cfg!(target_arch = "aarch64") { 4 } else { 5 };

/// The calls that communicate or synchronise, from those between ranks to those within a core.
const CALLS: &str = "Hccl::AllReduce Hccl::AllGather Hccl::ReduceScatter Hccl::AlltoAll Hccl::AlltoAllV \
    Hccl::AlltoAllvWrite Hccl::BatchWrite Hccl::Commit Hccl::Wait Hccl::Query Hccl::Iterate Hccl::InterHcclGroupSync \
    Hccl::QueueBarrier Hccl::Finalize SyncAll CrossCoreSetFlag CrossCoreWaitFlag ffts_cross_core_sync wait_flag_dev \
    IBSet IBWait DataCacheCleanAndInvalid dcci DataSyncBarrier SetFlag WaitFlag set_flag wait_flag PipeBarrier \
    pipe_barrier";

/// A place in the user's source that communicates or synchronises.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSite {
    /// Such as `SyncAll` or `Hccl::Wait`.
    pub name: &'static str,
    /// The line of the call.
    pub location: Location,
    /// Whether any core came to it.
    pub reached: bool,
}

/// A mark for each basic block that has begun, in any execution.
pub(crate) struct Marks(Box<[Cell<u8>]>);

impl Marks {
    pub(super) fn new(code: &Range<u64>) -> Self {
        Self(vec![Cell::new(0); (code.end - code.start).div_ceil(BYTES_PER_MARK) as usize].into())
    }

    /// The runtime's `Marks`, for code that starts at `start`.
    pub(super) fn for_runtime(&self, start: u64) -> [u64; 3] {
        [start, self.0.len() as u64, self.0.as_ptr() as u64]
    }
}

/// The machine code of an image. Places are offsets from its base.
struct Code<'a> {
    image: &'a Image,
    start: u64,
    bytes: &'a [u8],
    hook: u64,
}

/// Where each basic block of a function starts, and whether it has run.
struct Blocks(Vec<(u64, bool)>);

impl Blocks {
    /// A function's prologue counts with its first block.
    fn ran_in(&self, code: Range<u64>) -> bool {
        let block = |at| self.0.partition_point(|&(start, _)| start <= at).saturating_sub(1);
        self.0[block(code.start)..=block(code.end - 1)].iter().any(|&(_, ran)| ran)
    }
}

impl<'a> Code<'a> {
    fn of(image: &'a Image) -> Option<Self> {
        let text = object::File::parse(&*image.bytes).ok()?;
        let text = text.section_by_name(".text")?;
        let hook = image.symbols.named(HOOK).next()?.range.start;
        Some(Self { image, start: text.address(), bytes: text.data().ok()?, hook })
    }

    fn slice(&self, range: &Range<u64>) -> &'a [u8] {
        let within = |at: u64| at.checked_sub(self.start).map(|at| at as usize);
        within(range.start).zip(within(range.end)).and_then(|(start, end)| self.bytes.get(start..end)).unwrap_or(&[])
    }

    /// The place and target of each direct call. Other bytes may look like one, but not like one of a known function.
    fn calls(&self, function: &Symbol) -> impl Iterator<Item = (u64, u64)> {
        let step = if cfg!(target_arch = "aarch64") { 4 } else { 1 };
        let instructions = self.slice(&function.range).windows(CALL_BYTES as usize).zip(function.range.start..);
        instructions.step_by(step).filter_map(|(bytes, at)| {
            let distance = match *bytes {
                [0xe8, a, b, c, d] => i64::from(i32::from_le_bytes([a, b, c, d])) + 5,
                [a, b, c, d @ 0x94..=0x97] => i64::from(i32::from_le_bytes([a, b, c, d]) << 6 >> 4),
                _ => return None,
            };
            Some((at, at.wrapping_add_signed(distance)))
        })
    }

    /// A `break` is such a jump. It has no hook, and lies behind a block that may have gone another way.
    fn only_jumps(&self, range: &Range<u64>) -> bool {
        match cfg!(target_arch = "aarch64") {
            true => matches!(self.slice(range), [0x1f, 0x20, 0x03, 0xd5] | [_, _, _, 0x14..=0x17]),
            false => matches!(self.slice(range), [0x90] | [0x90, 0xeb, _] | [0xeb, _] | [0xe9, _, _, _, _]),
        }
    }

    /// The functions that have hooks, without the host function and the sanitizer's own constructor.
    fn functions(&self) -> impl Iterator<Item = (&'a Symbol, Blocks)> {
        let is_kernels = |it: &&Symbol| !it.name.contains("hccl_sched_host") && !it.name.starts_with("_sub_I_");
        self.image.symbols.all().iter().filter(is_kernels).filter_map(|function| {
            let ran = |at| self.image.marks.0.get(((at + CALL_BYTES - self.start) / BYTES_PER_MARK) as usize);
            let hooks = self.calls(function).filter(|&(_, target)| target == self.hook);
            let blocks: Vec<_> = hooks.map(|(at, _)| (at, ran(at).is_some_and(|mark| mark.get() != 0))).collect();
            (!blocks.is_empty()).then_some((function, Blocks(blocks)))
        })
    }

    /// The functions of our headers that [`CALLS`] names, by their starts, with their positions in that list.
    fn wanted(&self) -> FxHashMap<u64, (usize, &'static str)> {
        let spellings = |name: &'static str| match name.split_once("::") {
            Some((class, method)) => {
                (name, format!("_ZN7AscendC{}{class}I", class.len()), format!("E{}{method}", method.len()))
            }
            None if name.starts_with(char::is_lowercase) => (name, format!("_Z{}{name}", name.len()), String::new()),
            None => (name, format!("_ZN7AscendC{}{name}", name.len()), String::new()),
        };
        let spellings: Vec<_> = CALLS.split(' ').map(spellings).collect();
        let named = |symbol: &Symbol| {
            let spelt =
                |(_, start, rest): &(_, String, String)| symbol.name.starts_with(start) && symbol.name.contains(rest);
            spellings.iter().position(spelt).map(|position| (symbol.range.start, (position, spellings[position].0)))
        };
        self.image.symbols.all().iter().filter_map(named).collect()
    }
}

impl Images {
    pub(crate) fn lines(&self) -> BTreeMap<PathBuf, BTreeMap<u32, bool>> {
        let mut files: BTreeMap<PathBuf, BTreeMap<u32, bool>> = BTreeMap::new();
        for code in self.iter().filter_map(Code::of) {
            for (function, blocks) in code.functions() {
                for (range, at) in code.image.rows(&function.range).into_iter().filter(|row| !code.only_jumps(&row.0)) {
                    *files.entry(at.file).or_default().entry(at.line).or_default() |= blocks.ran_in(range);
                }
            }
        }
        files
    }

    pub(crate) fn call_sites(&self) -> Vec<CallSite> {
        let mut sites: BTreeMap<_, bool> = BTreeMap::new();
        for code in self.iter().filter_map(Code::of) {
            let wanted = code.wanted();
            for (function, blocks) in code.functions() {
                for (at, &name) in code.calls(function).filter_map(|(at, target)| Some((at, wanted.get(&target)?))) {
                    if let Some((_, location)) = code.image.rows(&(at..at + 1)).pop() {
                        *sites.entry((name, location.file, location.line)).or_default() |= blocks.ran_in(at..at + 1);
                    }
                }
            }
        }
        let site =
            |(((_, name), file, line), reached)| CallSite { name, location: Location::new(file, line, 0), reached };
        sites.into_iter().map(site).collect()
    }
}
