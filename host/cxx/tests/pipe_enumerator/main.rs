//! The checker against a plain enumeration, on seeded random programs with pipes, events, queues, cache lines and
//! streams. The checker runs them as Ascend C, through `interpreter.cpp`.
//!
//! `HCCL_SCHED_CASES` sets the number of programs for each test, and `HCCL_SCHED_SEED` the first seed. With
//! `--nocapture` the tests print their counts.

mod agreement;
mod pipes;
mod program;
mod search;
mod streams;

use hccl_sched_core::Platform;

use crate::agreement::{Family, agree};
use crate::search::Failure::{FalseSharing, Hang, LocalRace, Race, StaleRead};

const PIPES: Family = Family {
    generate: pipes::generate,
    enumerate: pipes::enumerate,
    failures: &[Race, LocalRace, StaleRead, FalseSharing],
    calls: &[
        "CopyIn",
        "CopyOut",
        "AddOut",
        "Adds",
        "Get",
        "Set",
        "Load",
        "Store",
        "Flush",
        "FlushAll",
        "Post",
        "PollScalar",
        "PollCached",
        "PollCopy",
        "SetFlag",
        "PipeBarrier",
        "Drain",
        "SyncAll",
        "CrossSet",
        "DeQue",
    ],
    may_abstain: 0.002,
};

#[test]
fn pipes_and_caches_on_a3() {
    agree(&PIPES, Platform::A3, 0);
}

#[test]
fn pipes_and_caches_on_950() {
    agree(&PIPES, Platform::Ascend950, 1_000_000);
}

#[test]
fn two_streams() {
    let family = Family {
        generate: streams::generate,
        enumerate: streams::enumerate,
        failures: &[Race, Hang],
        calls: &["Join", "HostBarrier", "Signal", "Await", "Mark", "SyncAll"],
        // The enumerator starts a launch's blocks in order, and the checker does not rely on that.
        may_abstain: 0.05,
    };
    agree(&family, Platform::A3, 2_000_000);
}
