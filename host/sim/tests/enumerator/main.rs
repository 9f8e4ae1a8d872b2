//! The checker against a plain enumeration of word-level interleavings, on seeded random programs.
//!
//! `HCCL_SCHED_CASES` sets the number of programs for each of the five servers, and `HCCL_SCHED_SEED` the first seed.
//! With `--nocapture` the tests print their counts. A disagreement is shrunk and printed with its seed.

mod agreement;
mod generator;
mod interpreter;
mod model;
mod program;

use hccl_sched_sim::{CcuRevision, Platform, ServerType};

use crate::agreement::{agree, both_fail};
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

fn aicpu(platform: Platform) -> Target {
    Target { platform, server: ServerType::Aicpu, revision: CcuRevision::A }
}

fn ccu(revision: CcuRevision) -> Target {
    Target { platform: Platform::Ascend950, server: ServerType::Ccu, revision }
}

#[test]
fn aicpu_on_a2() {
    agree(aicpu(Platform::A2), 0, &[COMMON, QUERY].concat());
}

#[test]
fn aicpu_on_a3() {
    agree(aicpu(Platform::A3), 1_000_000, &[COMMON, QUERY, &["InterHcclGroupSync"]].concat());
}

#[test]
fn aicpu_on_950() {
    agree(aicpu(Platform::Ascend950), 2_000_000, &[COMMON, QUERY].concat());
}

#[test]
fn ccu_revision_a() {
    agree(ccu(CcuRevision::A), 3_000_000, &[COMMON, &["AlltoAllvWrite"]].concat());
}

#[test]
fn ccu_revision_b() {
    agree(ccu(CcuRevision::B), 4_000_000, &[COMMON, &["AlltoAllvWrite"]].concat());
}

#[test]
fn a_loop_over_query_and_a_flag_may_end_on_its_first_lap() {
    both_fail(aicpu(Platform::Ascend950), 2_011_200);
}
