//! The checker as a user of Rust closures meets it: each broken kernel stands beside its fix.

mod flags;
mod layers;
mod limits;
mod memory;
mod pipes;
mod queue;
mod safety;
mod shortcuts;

use hccl_sched_sim::{Checker, Core, KernelType, Platform, Report};

/// Checks one launch of `blocks` AIVs on each of `ranks` ranks of A3, without a tiling.
#[track_caller]
fn windows_only(ranks: u32, blocks: u32, kernel: impl Fn(&Core) + Sync) -> Report {
    Checker::new(Platform::A3)
        .ranks(ranks)
        .blocks(blocks)
        .check(|rank| rank.launch(KernelType::MixAiv10, &kernel))
        .unwrap()
}

/// Stores a flag and flushes it.
#[track_caller]
fn raise(core: &Core, address: u64, value: i32) {
    core.store(address, value);
    core.flush(address);
}
