//! What a call is about to do to local memory, as the rules see it before anything changes.

use std::ops::Range;

pub(crate) use hccl_sched_sim::guest::pipes::Run;

use super::Pipe;
use super::bank::Buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Write,
    /// Overwritten with values that the kernel cannot use.
    Scratch,
    /// The same, in a place that the vendor's library takes for itself without being given it.
    Reserved,
}

/// Bytes that an instruction touches, all within their bank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub(crate) run: Run,
    pub(crate) role: Role,
    /// The operand's own buffer, which the run may leave.
    pub(crate) buffer: Buffer,
}

/// The ordering that a call holds between its own steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Inside {
    Nothing,
    /// A barrier of its own pipe, with steps on both sides.
    Barrier,
    /// An event from its pipe to the scalar unit: the call, and all that its pipe did before, ends before it returns.
    Drain,
}

/// How the kernel spelt an access. Automatic synchronisation does not see pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Call,
    /// `GetValue`, `SetValue` or `operator()`.
    Element,
    Pointer,
}

/// A call, copy or scalar access. It reads before it writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    pub(crate) name: &'static str,
    pub(crate) pipe: Pipe,
    pub(crate) inside: Inside,
    pub(crate) spelling: Spelling,
    pub(crate) footprints: &'a [Footprint],
}

/// The parts of `range` before and after `hole`, where they are not empty.
pub(crate) fn without(range: Range<u32>, hole: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    [range.start..range.end.min(hole.start), range.start.max(hole.end)..range.end]
        .into_iter()
        .filter(|part| !part.is_empty())
}
