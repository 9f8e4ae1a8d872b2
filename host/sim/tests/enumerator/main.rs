//! The checker against a plain enumeration of word-level interleavings, on seeded random programs.
//!
//! `HCCL_SCHED_CASES` sets the number of programs for each test, and `HCCL_SCHED_SEED` the first seed.
//! With `--nocapture` the tests print their counts. A disagreement is shrunk and printed with its seed.

mod agreement;
mod binding;
mod generator;
mod interpreter;
mod model;
mod program;
mod task;

use hccl_sched_sim::{CcuRevision, Platform, ServerType};

use crate::agreement::{Family, agree, both_fail, is_judged_soundly};
use crate::binding::Binding;
use crate::generator::Mix;
use crate::program::Target;

/// What the programs of every server must make use of, both with and without a failure.
const COMMON: &[&str] = &[
    "Prepare with commit",
    "Commit",
    "repeat",
    "Wait",
    "followers",
    "two communicators",
    "a core fills a round's input",
    "a round's input is reused",
    "SyncAll",
    "cross-core flag",
    "host barrier",
    "two launches",
    "three ranks",
    "three cores",
    "remote store",
    "atomic counter",
    "cleared flag",
    "poll with ==",
    "poll with >=",
    "poll with !=",
    "poll on several words",
    "poll by copying",
    "poll for either of two flags",
    "a poll that remembers waiting",
    "a volatile load that branches",
    "litmus test",
];
const QUERY: &[&str] = &["Query once", "Query in a loop", "Query in batches", "Query in a litmus test"];
const ON_CCU: &[&str] = &["AlltoAllvWrite", "AlltoAllV", "ReduceScatter", "Finalize<false>"];
const ON_A2: &[&str] = &["ReduceScatter", "BatchWrite", "a BatchWrite behind a round"];
const ON_A3: &[&str] = &[
    "InterHcclGroupSync",
    "AlltoAllV",
    "Iterate<true>",
    "Iterate<false>",
    "BatchWrite",
    "QueueBarrier between two tasks",
];
const UNEVEN: &[&str] = &["uneven counts", "a round as a barrier"];
const RING: &[&str] = &["the ring wraps", "the ring wraps with followers", "a full ring defers rounds"];
const LOOPS: &[&str] = &[
    "a sticky loop",
    "a toggling loop",
    "a counting loop",
    "a loop that keeps a value",
    "either of two flags",
    "a sum of flags",
    "a copied word is read later",
    "a flag that is copied along",
    "a heartbeat",
];

fn closures(platform: Platform, server: ServerType, revision: CcuRevision) -> Family<'static> {
    let target = Target { platform, server, revision };
    Family { target, mixes: &[Mix::Basic, Mix::Rich, Mix::Themed], check: &|program| Some(interpreter::check(program)) }
}

fn aicpu(platform: Platform) -> Family<'static> {
    closures(platform, ServerType::Aicpu, CcuRevision::A)
}

fn ccu(revision: CcuRevision) -> Family<'static> {
    closures(Platform::Ascend950, ServerType::Ccu, revision)
}

#[test]
fn aicpu_on_a2() {
    agree(&aicpu(Platform::A2), 0, 600, &[COMMON, QUERY, ON_A2].concat());
}

#[test]
fn aicpu_on_a3() {
    agree(&aicpu(Platform::A3), 1_000_000, 600, &[COMMON, QUERY, ON_A3, UNEVEN].concat());
}

#[test]
fn aicpu_on_950() {
    agree(&aicpu(Platform::Ascend950), 2_000_000, 600, &[COMMON, QUERY, UNEVEN].concat());
}

#[test]
fn ccu_revision_a() {
    agree(&ccu(CcuRevision::A), 3_000_000, 600, &[COMMON, ON_CCU, UNEVEN, RING].concat());
}

#[test]
fn ccu_revision_b() {
    agree(&ccu(CcuRevision::B), 4_000_000, 600, &[COMMON, ON_CCU, UNEVEN, RING].concat());
}

#[test]
fn loops_as_closures() {
    agree(&Family { mixes: &[Mix::Loops], ..aicpu(Platform::A2) }, 5_000_000, 600, LOOPS);
}

#[test]
fn loops_as_ascend_c() {
    let (target, binding) = (aicpu(Platform::A2).target, Binding::new());
    agree(&Family { target, mixes: &[Mix::Loops], check: &|program| binding.check(program) }, 6_000_000, 600, LOOPS);
}

#[test]
fn a_loop_over_query_and_a_flag_may_end_on_its_first_lap() {
    both_fail(&aicpu(Platform::Ascend950), 2_011_200);
}

#[test]
fn two_flags_that_one_line_misses_are_told_apart() {
    both_fail(&aicpu(Platform::Ascend950), 2_004_406);
}

#[test]
fn a_poll_that_could_see_an_uneven_alltoallv_end_early_is_no_pass() {
    is_judged_soundly(&aicpu(Platform::Ascend950), 2_009_948);
    [1_004_324, 1_010_876].into_iter().for_each(|seed| is_judged_soundly(&aicpu(Platform::A3), seed));
}

#[test]
fn an_early_iterate_is_blamed_itself() {
    is_judged_soundly(&aicpu(Platform::A3), 1_007_075);
}
