//! Schedules as data: each broken one beside the one that mends it.
//!
//! A script is words like `w:P2`. Before the colon stands who acts: `w` the worker AIV0, `f` the other AIVs, `c` the
//! AICs, `0` all AIVs of rank 0; without it, all AIVs. `P`/`p` prepare with that repeat, with/without commit; `C` and
//! `W` commit and wait for that handle; `Q` queries; `B`/`A` are barriers of the AIVs/all cores; `F` finalizes. `*n`
//! repeats a word, whose parts are joined by `+`.

use hccl_sched_core::{
    Call, CcuRevision, CoreSet, DataType, KernelType, Op, Platform, Rule, ServerType,
    schedule::{Action, Failure, Line, RankState, Schedule},
    tiling::TilingConfig,
};

use crate::rig::*;

type Target = (Platform, ServerType);

const AIVS: fn() -> CoreSet = || CoreSet::first(0, 64);
const SET_UP: [Call; 2] =
    [Call::InitV2 { context: Schedule::CONTEXT, tiling: Schedule::TILING }, Call::SetCcTilingV2 { offset: 64 }];

fn parse(script: &str) -> Vec<Line> {
    let words = script.split(' ').flat_map(|word| {
        let (word, times) = word.split_once('*').unwrap_or((word, "1"));
        std::iter::repeat_n(word, times.parse().unwrap()).flat_map(|word| word.split('+'))
    });
    let lines = words.flat_map(|word| {
        let (who, what) = word.split_once(':').unwrap_or(("", word));
        let cores = match who {
            "w" => CoreSet::first(0, 1),
            "f" => AIVS().without(CoreSet::first(0, 1)),
            "c" => CoreSet::first(32, 0),
            _ => AIVS(),
        };
        let number: u8 = what[1..].parse().unwrap_or(0);
        let actions = match &what[..1] {
            "I" => SET_UP.map(Action::Call).to_vec(),
            "B" | "A" => vec![Action::SyncAll { aiv_only: what == "B" }],
            "P" | "p" => vec![Action::Call(all_reduce(0, what.starts_with('P'), number))],
            "C" => vec![Action::Call(Call::Commit { handle: number as i8 })],
            "W" => vec![Action::Call(Call::Wait { handle: number as i8 })],
            "Q" => vec![Action::Call(Call::Query { handle: number as i8 })],
            _ => vec![Action::Call(Call::Finalize { sync: true })],
        };
        actions.into_iter().map(move |action| Line::new(cores, action).on_ranks(if who == "0" { 1 } else { u64::MAX }))
    });
    lines.collect()
}

/// The error, or else the warnings in brackets.
fn verdict(schedule: &Schedule<'_>, ranks: usize) -> String {
    let mut warnings = Vec::new();
    let mut ranks: Vec<_> = (0..ranks).map(|_| RankState::new()).collect();
    match schedule.validate(&mut ranks, |warning| warnings.push(warning.violation.rule)) {
        Err(Failure::Broken(finding)) => finding.violation.rule.to_string(),
        Err(other) => format!("{other:?}"),
        Ok(()) => {
            warnings.sort();
            warnings.dedup();
            format!("({})", warnings.iter().map(Rule::to_string).collect::<Vec<_>>().join(" "))
        }
    }
}

fn run((platform, server): Target, revision: CcuRevision, script: &str) -> String {
    let (tiling, lines) = (tiling(platform, Op::AllReduce, |_| {}), parse(script));
    let mut schedule = Schedule::new(platform, 24, &tiling, &lines);
    (schedule.server, schedule.revision) = (server, revision);
    verdict(&schedule, 2)
}

/// Each case is a script with its verdicts on A2 and on CCU.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for &(script, a2, ccu) in cases {
        assert_eq!([A2, CCU].map(|target| run(target, CcuRevision::A, script)), [a2, ccu], "{script}");
    }
}

#[test]
fn finalize_must_be_ordered_after_every_wait_and_not_merely_come_later() {
    check(&[
        ("I P1 W0 B F", "()", "()"),
        ("I P1 W0 F", "early-finalize", "early-finalize"),
        // The followers are long done when the worker gets there, by luck.
        ("I P1 W0 w:P1+w:W1 w:P9 w:W2*9 F", "early-finalize", "early-finalize"),
        ("I P1 B W0 F", "early-finalize", "early-finalize"),
        ("I P2 W0 B W0 F", "early-finalize", "early-finalize"),
        ("I P1 w:W0 F", "()", "()"),
        ("I P1 f:Q0 F", "early-finalize", "unsupported-call"),
        ("I P1 f:Q0 B F", "()", "unsupported-call"),
    ]);
}

#[test]
fn counts_of_commits_and_waits() {
    check(&[
        ("I p2 C0 W0 C0 W0 B F", "()", "()"),
        ("I p2 C0 W0 B F", "too-few-commits", "too-few-commits"),
        ("I P1 C0 W0 B F", "(too-many-commits)", "too-many-commits"),
        ("I P1 f:C0 W0 B F", "(too-many-commits)", "(too-many-commits)"),
        ("I P1 W0 W0 B F", "(too-many-waits)", "too-many-waits"),
        ("I P3 W0 B F", "(too-few-waits)", "(too-few-waits)"),
        ("I P2 P1 W0 W1 B F", "(too-few-waits)", "too-few-waits"),
        ("I P1 P1 w:W0 W1 B F", "()", "too-few-waits"),
        ("I P1 P1 f:W0 W1 B F", "()", "too-few-waits"),
        ("I p1 w:C0 W0 B F", "wait-before-commit", "wait-before-commit"),
        ("I p2 C0 w:C0 W0 W0 B F", "wait-before-commit", "(wait-before-commit)"),
        ("I p1 f:C0 f:W0 B F", "too-few-commits", "too-few-commits"),
        ("I P1 W1 B F", "invalid-handle", "invalid-handle"),
        ("I P0 F", "zero-repeat", "zero-repeat"),
        ("w:I w:P1*63 w:F", "()", "too-few-waits"),
        ("w:I w:P1*64 w:F", "too-many-tasks", "too-many-tasks"),
    ]);
}

#[test]
fn order_of_commits_and_waits() {
    check(&[
        ("I p1 p1 C1 C0 W0 W1 B F", "()", "commit-order"),
        ("I p1 p1 C1 W1 C0 W0 B F", "wait-order", "commit-order"),
        ("I P1 P1 W1 W0 B F", "(wait-order)", "(wait-order)"),
        ("I P1 P1 w:W0 W1 f:W0 B F", "(wait-order)", "wait-order"),
        ("I P1 P1 f:W0 W1 w:W0 B F", "(wait-order)", "wait-order"),
    ]);
}

#[test]
fn a_follower_must_not_lap_the_worker() {
    check(&[
        ("I P64 W0*64 B F", "()", "()"),
        ("I p200 C0+W0*200 B F", "()", "()"),
        ("I P200 w:W0*200 F", "()", "(ring-overrun)"),
        ("I P200 W0*200 B F", "()", "ring-overrun"),
        ("I P65 W0*65 B F", "()", "ring-overrun"),
        ("I P192 W0*64 B W0*64 B W0*64 B F", "()", "(ring-overrun)"),
        ("I P192 W0*64 B W0*65 B W0*63 B F", "()", "ring-overrun"),
        ("I P70 f:W0*70 F", "early-finalize", "ring-overrun"),
    ]);
}

#[test]
fn who_calls() {
    check(&[
        ("I c:I P1 W0 B F", "()", "()"),
        ("I c:I P1 c:P1 W0 B F", "two-workers", "two-workers"),
        ("I c:I P1 W0 B F c:F", "core-kind-mismatch", "core-kind-mismatch"),
        ("I c:I c:p1 c:A A C0", "core-kind-mismatch", "core-kind-mismatch"),
        ("f:I f:P1 f:W0 f:F", "no-worker", "no-worker"),
        ("I P1 f:P1 W0 B f:W1 F", "no-worker", "no-worker"),
        ("I P1 W0 B", "missing-finalize", "missing-finalize"),
        ("I F", "()", "empty-finalize"),
        ("P1", "use-before-init", "use-before-init"),
        ("I I", "double-init", "double-init"),
        ("I P1 W0 B F P1", "use-after-finalize", "use-after-finalize"),
        ("I P1 w:W0 f:B F", "barrier-divergence", "barrier-divergence"),
        ("I P1 W0 A F", "barrier-divergence", "barrier-divergence"),
        ("I P1 W0 A c:A F", "()", "()"),
        ("I P1 W0 0:P1 0:W1 B F", "rank-mismatch", "rank-mismatch"),
    ]);
}

#[test]
fn revision_b_trades_the_early_finalize_for_two_races_at_the_start() {
    for (script, expected) in [
        ("I B P1 W0 B F", "()"),
        ("I B P1 W0 F", "(early-finalize)"),
        ("I P1 W0 B F", "data-race"),
        ("I c:I B P1 W0 B F", "two-workers"),
        ("I c:I A c:A P1 W0 B F", "()"),
        ("w:I c:I w:P1 w:W0 w:F", "()"),
    ] {
        assert_eq!(run(CCU, CcuRevision::B, script), expected, "{script}");
    }
}

/// The verdict on one task that the worker prepares, commits and waits for.
fn one_task(
    (platform, server): Target,
    ranks: usize,
    call: Call,
    arrays: &[u64],
    change: impl FnOnce(&mut TilingConfig),
) -> String {
    let calls = SET_UP.into_iter().chain([call, Call::Wait { handle: 0 }, Call::Finalize { sync: true }]);
    let lines: Vec<_> = calls.map(|call| Line::new(CoreSet::first(0, 1), Action::Call(call))).collect();
    let tiling = tiling(platform, call.op().unwrap(), change);
    let mut schedule = Schedule::new(platform, 1, &tiling, &lines);
    (schedule.server, schedule.arrays) = (server, arrays);
    verdict(&schedule, ranks)
}

#[test]
fn types_and_reduce_ops() {
    use DataType::*;
    for (target, called, (src, dst), (op, tiled_op), expected) in [
        (A2, Int8, (Int8, Int8), (0, 0), "()"),
        (A2, Fp16, (Int8, Int8), (2, 0), "()"),
        (A2, Int64, (Int64, Int64), (0, 0), "unsupported-type"),
        (A2, Fp16, (Fp16, Fp16), (1, 1), "unsupported-op"),
        (CCU, Int8, (Int8, Int8), (0, 0), "unsupported-type"),
        (CCU, Hif8, (Hif8, Fp32), (0, 0), "()"),
        (CCU, Fp16, (Fp16, Fp32), (0, 0), "unsupported-type"),
        (CCU, Fp16, (Bfp16, Bfp16), (0, 0), "tiling-arg-mismatch"),
        (CCU, Fp16, (Fp16, Fp16), (2, 0), "tiling-arg-mismatch"),
    ] {
        let call = Call::ReduceScatter {
            commit: true,
            send: 1 << 20,
            recv: 1 << 30,
            count: 8,
            data_type: called.raw(),
            op,
            stride: 0,
            repeat: 1,
        };
        let found =
            one_task(target, 2, call, &[], |config| config.set_reduce_type(tiled_op, dst as u8, src as u8).unwrap());
        assert_eq!(found, expected, "{target:?} {called} {src} {dst} {op}");
    }
}

#[test]
fn sizes_strides_and_ranks() {
    let gather = |count, stride, repeat| Call::AllGather {
        commit: true,
        send: 1 << 32,
        recv: 1 << 40,
        count,
        data_type: INT32,
        stride,
        repeat,
    };
    for (target, ranks, call, expected) in [
        (CCU, 2, gather(1 << 25, 0, 1), "()"),
        (CCU, 2, gather(1 << 26, 0, 1), "(transfer-too-large)"),
        (CCU, 2, gather((1 << 26) + 1, 0, 1), "transfer-too-large"),
        (A2, 2, gather((1 << 26) + 1, 0, 1), "()"),
        (A2, 2, gather(0, 0, 1), "zero-count"),
        (A2, 2, gather(8, 16, 2), "(too-few-waits)"),
        (A2, 2, gather(8, 15, 2), "stride-overlap"),
        (A2, 2, gather(8, 0, 2), "(stride-overlap too-few-waits)"),
        (CCU, 16, gather(8, 0, 1), "()"),
        (CCU, 64, gather(8, 0, 1), "(too-many-ranks)"),
        (A3, 64, gather(8, 0, 1), "()"),
        (A2, 33, gather(8, 0, 1), "TooLarge"),
        (A2, 257, gather(8, 0, 1), "BadSize"),
        (A3, 65, gather(8, 0, 1), "TooLarge"),
    ] {
        assert_eq!(one_task(target, ranks, call, &[], |_| {}), expected, "{target:?} {ranks} {call:?}");
    }
    assert_eq!(
        one_task(CCU, 2, gather(8, 0, 1), &[], |config| config.set_reduce_type(2, 2, 2).unwrap()),
        "stray-reduce-type"
    );
}

#[test]
fn arrays() {
    let exchange = all_to_all_v(0, Schedule::ARRAYS, 2, true, 1);
    let write = |gap, window_offset| {
        let (send_sizes, send_offsets) = (Schedule::ARRAYS, Schedule::ARRAYS + gap);
        Call::AlltoAllvWrite { commit: true, input: 4096, send_offsets, send_sizes, window_offset, local_bytes: 0 }
    };
    for (target, call, arrays, expected) in [
        (A3, exchange, [3, 3, 0, 3, 3, 3, 3, 0], "()"),
        (A3, all_to_all_v(0, Schedule::ARRAYS + 8, 2, true, 1), [0; 8], "out-of-bounds"),
        (A2, exchange, [3, 3, 0, 3, 3, 3, 3, 0], "unsupported-call"),
        (CCU, exchange, [3, 3, 0, 2, 3, 3, 3, 0], "(stride-overlap)"),
        (CCU, exchange, [3, 3, 0, 3, 3, 3, 2, 0], "stride-overlap"),
        (A3, exchange, [3, 4, 0, 3, 3, 4, 0, 3], "alltoallv-count-mismatch"),
        (CCU, write(32, 0), [4, 4, 5, 5, 0, 0, 0, 0], "()"),
        (CCU, write(32, 0), [4, 4, 6, 6, 0, 0, 0, 0], "(uneven-die-split)"),
        (CCU, write(40, 0), [4, 4, 5, 5, 0, 0, 0, 0], "write-array-layout"),
        (CCU, write(32, (200 << 20) - 8), [4, 4, 5, 5, 0, 0, 0, 0], "window-misuse"),
    ] {
        assert_eq!(one_task(target, 2, call, &arrays, |_| {}), expected, "{target:?} {arrays:?}");
    }
}

#[test]
fn every_queue_needs_its_barrier_and_its_finalize() {
    let tiling = tiling(A3.0, Op::BatchWrite, |config| {
        config.set_queue_num(1);
        config.set_comm_block_num(2);
    });
    let copy = Call::BatchWrite { commit: true, records: 4096, count: 1, queue: 0 };
    let calls = [SET_UP[0], SET_UP[1], copy, Call::QueueBarrier { scope: 0, queue: 0 }, Call::Finalize { sync: false }];
    for (cores, expected) in [
        ([2, 2, 2, 2, 2], "()"),
        ([2, 2, 1, 1, 2], "queue-incomplete"),
        ([2, 2, 2, 2, 1], "queue-incomplete"),
        ([2, 2, 2, 0, 2], "async-finalize"),
        ([3, 3, 3, 3, 3], "bad-queue"),
    ] {
        let lines: Vec<_> = calls
            .iter()
            .zip(cores)
            .map(|(call, aivs)| Line::new(CoreSet::first(0, aivs), Action::Call(*call)))
            .collect();
        let mut schedule = Schedule::new(A3.0, 3, &tiling, &lines);
        schedule.kernel_type = KernelType::MixAiv10;
        assert_eq!(verdict(&schedule, 2), expected, "{cores:?}");
    }
}
