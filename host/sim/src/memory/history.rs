//! The past stores to memory that holds flags, from which a load's possible values are rebuilt.

use std::ops::Range;

use hccl_sched_core::{DataType, ReduceOp};
use rustc_hash::FxHashMap;

use super::content::Cells;
use super::shadow::Access;
use crate::order::{BLOCK, Clock, Moment};

/// One store to part of one block.
pub(crate) struct Version {
    pub(crate) range: Range<u64>,
    pub(crate) access: Access,
    pub(crate) clock: Clock,
    pub(crate) old: Cells,
    /// The stored value, or an atomic's operand.
    pub(crate) new: Cells,
    pub(crate) atomic: Option<(DataType, ReduceOp)>,
    /// Orders versions across blocks.
    pub(crate) sequence: u64,
}

#[derive(Default)]
pub(crate) struct History {
    blocks: FxHashMap<u64, Vec<Version>>,
    count: u64,
}

impl History {
    /// The sequence number of the next version.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Whether a block has the store of this moment.
    pub(crate) fn has(&self, block: u64, moment: Moment) -> bool {
        self.blocks.get(&block).is_some_and(|versions| versions.iter().rev().any(|version| version.clock.now == moment))
    }

    pub(crate) fn push(&mut self, version: Version) {
        self.count += 1;
        self.blocks.entry(version.range.start / BLOCK).or_default().push(version);
    }

    /// In no order.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Version> {
        self.blocks.values().flatten()
    }

    /// The versions that overlap `range`, which lies in one block, newest first.
    pub(crate) fn newest_first(&self, range: Range<u64>) -> impl Iterator<Item = &Version> {
        let all = self.blocks.get(&(range.start / BLOCK)).into_iter().flatten().rev();
        all.filter(move |version| version.range.start < range.end && range.start < version.range.end)
    }
}
