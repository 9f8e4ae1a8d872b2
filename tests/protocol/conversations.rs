//! Clients and servers, one exchange at a time.

use hccl_sched_core::{Call, CcuRevision, Handle, Op, Platform, Rule, ServerType, Signal, Span, Step};

use crate::rig::*;

const WORKER: usize = 0;
const FOLLOWER: usize = 1;
const COMMIT: fn(u32) -> Call = |_| Call::Commit { handle: 0 };
const WAIT: fn(u32) -> Call = |_| Call::Wait { handle: 0 };
const FINALIZE: fn(u32) -> Call = |_| Call::Finalize { sync: true };

fn reducing(target: (Platform, ServerType)) -> Rig {
    Rig::new(target, 2, &tiling(target.0, Op::AllReduce, |_| {}))
}

fn finalize(rig: &mut Rig) {
    for rank in 0..2 {
        let pending = rig.call(rank, WORKER, FINALIZE(rank)) != "0";
        assert_eq!(rig.step(rank, 0), Ok(Step::Exited));
        assert!(!pending || rig.call(rank, WORKER, FINALIZE(rank)) == "0");
    }
}

#[test]
fn a_round_runs_after_its_commit_and_before_its_wait() {
    for target in [A2, A3, AICPU_950, CCU] {
        let mut rig = reducing(target);
        rig.expect(WORKER, |rank| all_reduce(rank, false, 2), "0");
        assert_eq!(rig.serve(), 0);
        for round in 1..=2 {
            rig.expect(WORKER, COMMIT, "0");
            rig.expect(WORKER, WAIT, &format!("waits for round {round} of handle 0"));
            assert_eq!(rig.serve(), 1);
            rig.expect(WORKER, WAIT, "0");
        }
        finalize(&mut rig);
        let log = &mut rig.ranks[1].log;
        log.acquired.dedup();
        assert_eq!(log.acquired, log.released, "{target:?}");
    }
}

#[test]
fn a_follower_writes_nothing() {
    for target in [A2, CCU] {
        let mut rig = reducing(target);
        let before = rig.memory.clone();
        rig.expect(FOLLOWER, |rank| all_reduce(rank, true, 1), "0");
        rig.expect(FOLLOWER, WAIT, "waits for round 1 of handle 0");
        rig.expect(FOLLOWER, FINALIZE, "0");
        assert_eq!(rig.memory, before);
    }
}

#[test]
fn finalize_erases_what_a_slow_follower_waits_for_except_in_revision_b() {
    let hangs = "waits for round 1 of handle 0";
    for (target, revision, late) in
        [(A2, CcuRevision::A, hangs), (CCU, CcuRevision::A, hangs), (CCU, CcuRevision::B, "0")]
    {
        let mut rig = Rig::launch(Default::default(), target, revision, 2, &tiling(target.0, Op::AllReduce, |_| {}));
        rig.expect(WORKER, |rank| all_reduce(rank, true, 1), "0");
        rig.expect(FOLLOWER, |rank| all_reduce(rank, true, 1), "0");
        rig.serve();
        rig.expect(WORKER, WAIT, "0");
        finalize(&mut rig);
        rig.expect(FOLLOWER, WAIT, late);
    }
}

#[test]
fn a_launch_leaves_nothing_for_the_next() {
    for target in [A2, A3, AICPU_950, CCU] {
        let mut memory = Default::default();
        for _ in 0..3 {
            let mut rig = Rig::launch(memory, target, CcuRevision::A, 2, &tiling(target.0, Op::AllReduce, |_| {}));
            assert_eq!(rig.serve(), 0);
            rig.expect(WORKER, |rank| all_reduce(rank, false, 1), "0");
            assert_eq!(rig.serve(), 0);
            rig.expect(WORKER, COMMIT, "0");
            rig.expect(WORKER, WAIT, "waits for round 1 of handle 0");
            assert_eq!(rig.serve(), 1);
            rig.expect(WORKER, WAIT, "0");
            finalize(&mut rig);
            memory = rig.memory;
        }
    }
}

#[test]
fn the_ccu_ring_holds_64_rounds_and_each_wait_frees_one() {
    let mut rig = reducing(CCU);
    rig.expect(WORKER, |rank| all_reduce(rank, true, 200), "0");
    assert_eq!(rig.serve(), 64);
    assert_eq!(rig.ranks[0].log.warnings[0].rule, Rule::RingOverrun);
    for round in 0..200 {
        rig.expect(WORKER, WAIT, "0");
        assert_eq!(rig.serve(), usize::from(round < 136));
    }
    rig.expect(WORKER, WAIT, "too-many-waits");
    finalize(&mut rig);
}

#[test]
fn the_64th_task_is_refused_and_the_63_before_it_run() {
    for target in [A2, CCU] {
        let mut rig = reducing(target);
        (0..63).for_each(|handle| rig.expect(WORKER, |rank| all_reduce(rank, true, 1), &handle.to_string()));
        let before = rig.memory.clone();
        rig.expect(WORKER, |rank| all_reduce(rank, true, 1), "too-many-tasks");
        assert_eq!(rig.memory, before);
        assert_eq!(rig.serve(), 63);
        (0..63).for_each(|handle| rig.expect(WORKER, |_| Call::Wait { handle }, "0"));
        finalize(&mut rig);
    }
}

#[test]
fn query_counts_finished_rounds_and_orders_nothing() {
    let mut rig = reducing(A2);
    rig.expect(WORKER, |rank| all_reduce(rank, false, 3), "0");
    for finished in 0..3 {
        rig.expect(WORKER, COMMIT, "0");
        rig.expect(WORKER, |_| Call::Query { handle: 0 }, &finished.to_string());
        assert_eq!(rig.ranks[0].server.last_turn_of(Handle(0)), None);
        rig.serve();
    }
    assert_eq!(rig.ranks[0].server.last_turn_of(Handle(0)), Some(Signal::Finished { slot: 0, turn: 3 }));
    assert!(!rig.ranks[0].log.acquired.iter().any(|signal| matches!(signal, Signal::Finished { .. })));
}

#[test]
fn debug_mode_1_never_blocks_and_moves_nothing() {
    let mut rig = Rig::new(A2, 2, &tiling(A2.0, Op::AllReduce, |config| config.set_debug_mode(1).unwrap()));
    rig.expect(WORKER, |rank| all_reduce(rank, true, 1), "0");
    rig.expect(WORKER, WAIT, "0");
    assert_eq!(rig.serve(), 0);
    finalize(&mut rig);
}

#[test]
fn window_getters_find_every_rank() {
    for target in [A2, A3] {
        let mut rig = reducing(target);
        for rank in 0..2 {
            let window = address(rank, Place::Window);
            rig.expect(FOLLOWER, |_| Call::GetWindowsInAddr { rank }, &window.to_string());
            rig.expect(FOLLOWER, |_| Call::GetWindowsOutAddr { rank }, &(window + WINDOW_BYTES).to_string());
        }
        rig.expect(FOLLOWER, |_| Call::GetWindowsInAddr { rank: 2 }, "bad-window-rank");
    }
    reducing(CCU).expect(WORKER, |_| Call::GetWindowsInAddr { rank: 0 }, "unsupported-call");
}

#[test]
fn each_core_has_its_own_queue_on_a3() {
    let tiling = tiling(A3.0, Op::BatchWrite, |config| {
        config.set_queue_num(1);
        config.set_comm_block_num(2);
    });
    let mut rig = Rig::new(A3, 1, &tiling);
    let records = address(0, Place::Arrays);
    rig.set_words(records, &[0, 0, 0, 96 << 32, 0x1111, 0x2222]);
    rig.expect(FOLLOWER, |_| Call::BatchWrite { commit: false, records, count: 1, queue: 0 }, "0");
    rig.expect(FOLLOWER, WAIT, "0");
    rig.expect(FOLLOWER, |_| Call::Finalize { sync: false }, "async-finalize");
    rig.expect(FOLLOWER, |_| Call::QueueBarrier { scope: 0, queue: 0 }, "0");
    rig.expect(FOLLOWER, FINALIZE, "queue-incomplete");
    rig.expect(FOLLOWER, |_| Call::Finalize { sync: false }, "0");

    assert!(matches!(rig.step(0, 0), Ok(Step::Pending(_))));
    let Ok(Step::Copies(copies)) = rig.step(0, 1) else { panic!("queue 1 has a BatchWrite") };
    let copy = copies.record(&mut rig.memory, 0).unwrap();
    assert_eq!((copy.source, copy.target), (Span { address: 0x1111, bytes: 96 }, 0x2222));
    rig.complete(0, 1);
    assert_eq!(rig.step(0, 1), Ok(Step::QueueBarrier));
    rig.complete(0, 1);
    assert_eq!(rig.step(0, 1), Ok(Step::Exited));
    assert!(!rig.ranks[0].server.has_exited());
}

#[test]
fn an_a2_record_goes_from_the_own_window_to_another_ranks() {
    let mut rig = Rig::new(A2, 2, &tiling(A2.0, Op::BatchWrite, |_| {}));
    let (records, [own, other]) = (address(0, Place::Arrays), [0, 1].map(|rank| address(rank, Place::Window)));
    assert_eq!(rig.call(0, WORKER, Call::BatchWrite { commit: true, records, count: 1, queue: 0 }), "0");
    let Ok(Step::Copies(copies)) = rig.step(0, 0) else { panic!("the BatchWrite is committed") };
    let last = other + 2 * WINDOW_BYTES - 32;
    for (local, remote, rank, good) in [
        (own, other, 1, true),
        (own, last, 1, true),
        (own, last + 1, 1, false),
        (records, other, 1, false),
        (own, other, 2, false),
    ] {
        rig.set_words(records, &[local, remote, 8, u64::from(INT32) | rank << 32]);
        let copy = copies.record(&mut rig.memory, 0).map(|copy| copy.source.bytes).map_err(|error| error.rule);
        assert_eq!(copy, if good { Ok(32) } else { Err(Rule::BadBatchWrite) });
    }
    rig.set_words(records, &[own, own, 8, u64::from(INT32)]);
    let copy = copies.record(&mut rig.memory, 0).unwrap();
    assert_eq!((copy.source.bytes, copy.skipped.map(|warning| warning.is_error())), (0, Some(false)));
}
