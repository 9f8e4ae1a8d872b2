use hccl_sched_sim::*;

fn sum(checker: Checker, barrier: bool) -> Report {
    let checked = checker.check(|rank| {
        let (x, y) = (rank.alloc_with("x", &[rank.rank() as i32 + 1; 64]), rank.alloc("y", 256));
        rank.tiling(&[rank.config(Op::AllReduce, DataType::Int32)]);
        rank.launch(KernelType::MixAiv10, |core| {
            let hccl = core.hccl();
            let handle = hccl.all_reduce(x, y, 64, DataType::Int32, ReduceOp::Sum);
            hccl.commit(handle);
            hccl.wait(handle);
            if barrier {
                core.sync_all();
            }
            hccl.finalize();
        });
        let ranks = rank.ranks() as i32;
        rank.expect(rank.load::<i32>(y + 252) == ranks * (ranks + 1) / 2, "y holds the sum");
    });
    checked.unwrap()
}

#[test]
fn a_barrier_before_finalize_is_proved_in_one_execution() {
    for &platform in Platform::ALL {
        let report = sum(Checker::new(platform).ranks(4).blocks(3), true);
        report.assert_pass();
        assert_eq!((report.executions, report.findings.len()), (1, 0), "{report}");
    }
}

#[test]
fn an_early_finalize_is_one_finding_with_a_real_hang() {
    for &platform in Platform::ALL {
        let report = sum(Checker::new(platform).ranks(4).blocks(3), false);
        let finding = report.assert_fails(Rule::EarlyFinalize);
        assert_eq!(report.findings.len(), 1, "{report}");
        assert_eq!(finding.extent(), "AIV0-AIV2 of ranks 0-3");
        assert!(finding.location().unwrap().file.ends_with("queue.rs"));
        assert!(finding.notes[0].contains("round 1 of handle 0, which the server has signalled"), "{report}");
    }
}

#[test]
fn a_replay_fails_in_the_same_way_and_proves_nothing() {
    let report = sum(Checker::new(Platform::A2).ranks(3), false);
    let replay = Replay::from_json(&report.replay.unwrap().to_json()).unwrap();
    let checker = Checker::new(Platform::A3).replay(replay);
    assert_eq!(sum(checker.clone(), false).findings, report.findings);
    assert_eq!(sum(checker, true).verdict, Verdict::Inconclusive);
}

#[test]
fn revision_b_turns_an_early_finalize_into_a_warning_that_can_be_denied() {
    let checker = Checker::new(Platform::Ascend950).ccu_revision(CcuRevision::B);
    let report = sum(checker.clone(), false);
    report.assert_pass();
    assert_eq!(report.findings[0].rule, Rule::EarlyFinalize);
    sum(checker.deny_warnings(true), false).assert_fails(Rule::EarlyFinalize);
}

#[test]
fn a_hang_after_an_allowed_rule_is_no_pass() {
    let report = sum(Checker::new(Platform::A2).allow(Rule::EarlyFinalize), false);
    assert_eq!(report.verdict, Verdict::Inconclusive, "{report}");
}

#[test]
fn steps_follow_only_earlier_steps_and_end_in_the_hang() {
    let report = sum(Checker::new(Platform::A2).record(true), false);
    assert!(report.steps.iter().enumerate().all(|(index, step)| step.after.iter().all(|&earlier| earlier < index)));
    let round = report.steps.iter().find(|step| step.kind == StepKind::Round).unwrap();
    assert!(round.after.iter().any(|&earlier| report.steps[earlier].kind == StepKind::Commit));
    assert_eq!(report.steps.iter().filter(|step| step.blocked).count(), 2);
    assert_eq!(report.dumps.len(), 2);
}

/// One core takes tiles as Query reports them, and trusts a count of `trusted` to mean all of them. If it `logs` the
/// counts, each series of them has other effects.
fn follow_progress(checker: Checker, trusted: u32, logs: bool) -> Report {
    let checked = checker.blocks(1).check(|rank| {
        let (x, y) = (rank.alloc_with("x", &[1i32; 64]), rank.alloc("y", 256));
        let log = rank.alloc("log", 512);
        rank.tiling(&[rank.config(Op::AllReduce, DataType::Int32)]);
        rank.launch(KernelType::MixAiv10, |core| {
            let hccl = core.hccl();
            let handle = hccl.prepare(Call::AllReduce {
                commit: true,
                send: x,
                recv: y,
                count: 16,
                data_type: 2,
                op: 0,
                repeat: 4,
            });
            let mut handled = 0;
            while handled < 4 {
                let finished = hccl.query(handle);
                let end = if finished - handled >= trusted { 4 } else { finished };
                if logs && end > handled {
                    core.write(log + 64 * u64::from(end), &[handled]);
                }
                for tile in handled..end {
                    core.store(y + 64 * u64::from(tile), core.load::<i32>(y + 64 * u64::from(tile)) + 1);
                }
                handled = end;
            }
            hccl.finalize();
        });
    });
    checked.unwrap()
}

#[test]
fn every_value_of_query_is_tried_and_ranks_do_not_multiply() {
    follow_progress(Checker::new(Platform::A2), 3, false).assert_fails(Rule::RecvRace);
    follow_progress(Checker::new(Platform::A2).ranks(8), 4, false).assert_pass();
    let report = follow_progress(Checker::new(Platform::A2).ranks(8), 4, true);
    report.assert_pass();
    assert!((8 * 7..1000).contains(&report.executions), "{report}");
}

#[test]
fn an_ended_budget_is_inconclusive() {
    let report = follow_progress(Checker::new(Platform::A2).max_executions(4), 4, true);
    assert_eq!((report.verdict, report.executions), (Verdict::Inconclusive, 4));
}

#[test]
fn the_end_of_a_message_in_the_window_is_no_flag() {
    let receive = |waits: bool| {
        let checked = Checker::new(Platform::Ascend950).blocks(1).check(|rank| {
            // Each message has two halves of one word, which two dies write.
            let (x, arrays) =
                (rank.alloc_with("x", &[1i32; 4]), rank.alloc_with("arrays", &[4u64, 4, 4, 4, 0, 8, 4, 12]));
            rank.tiling(&[rank.config(Op::AlltoAllvWrite, DataType::Int32)]);
            rank.launch(KernelType::MixAiv10, |core| {
                let (hccl, me) = (core.hccl(), u64::from(core.rank()));
                let handle = hccl.prepare(Call::AlltoAllvWrite {
                    commit: true,
                    input: x,
                    send_offsets: arrays + 32,
                    send_sizes: arrays,
                    window_offset: 8 * me,
                    local_bytes: 8,
                });
                if waits {
                    hccl.wait(handle);
                }
                let message = core.window(core.rank()) + 8 * (1 - me);
                while core.load_flag::<i32>(message + 4) == 0 {}
                core.expect(core.load::<i32>(message) == 1, "the first half has arrived");
                hccl.finalize();
            });
        });
        checked.unwrap()
    };
    receive(true).assert_pass();
    receive(false).assert_fails(Rule::WindowMisuse);
}

#[test]
fn each_rank_gets_its_share_of_a_reduce_scatter_whatever_its_blocks() {
    let checked = Checker::new(Platform::A3).ranks(3).check(|rank| {
        let (x, y) = (rank.alloc_with("x", &[1, 2, 3].map(|n| n * (rank.rank() as i32 + 1))), rank.alloc("y", 4));
        rank.tiling(&[rank.config(Op::ReduceScatter, DataType::Int32)]);
        rank.set_blocks(rank.rank() + 1);
        rank.launch(KernelType::MixAiv10, |core| {
            core.expect(core.blocks() == core.rank() + 1, "the launch has the blocks that were set");
            let hccl = core.hccl();
            hccl.commit(hccl.reduce_scatter(x, y, 1, DataType::Int32, ReduceOp::Max));
            hccl.finalize();
        });
        rank.expect(rank.load::<i32>(y) == 3 * (rank.rank() as i32 + 1), "y holds the largest of the rank's elements");
    });
    checked.unwrap().assert_pass();
}

/// Rank 0 queues a BatchWrite behind an AllReduce, which rank 1 enters only when it has stored to the target.
fn batch_write_behind_a_round(waits: bool, fills_late: bool) -> Report {
    let checked = Checker::new(Platform::A2).ranks(2).blocks(1).check(|rank| {
        let (x, y, records) = (rank.alloc_with("x", &[1]), rank.alloc("y", 4), rank.alloc("records", 32));
        let (source, target) = (rank.window(0) + 4096, rank.window(1) + 4096);
        let record = [source, target, 1, u64::from(DataType::Int32.raw()) | 1 << 32];
        rank.tiling(&[Op::AllReduce, Op::BatchWrite].map(|op| rank.config(op, DataType::Int32)));
        rank.launch(KernelType::MixAiv10, |core| {
            let hccl = core.hccl();
            let handle = hccl.all_reduce(x, y, 1, DataType::Int32, ReduceOp::Sum);
            if core.rank() == 1 {
                core.write(target, &[7]);
            }
            if waits {
                hccl.commit(handle);
                hccl.wait(handle);
            }
            for fills in [!fills_late, fills_late].into_iter().filter(|_| core.rank() == 0) {
                match fills {
                    true => core.write(records, &record),
                    false => _ = hccl.prepare(Call::BatchWrite { commit: true, records, count: 1, queue: 0 }),
                }
            }
            if !waits {
                hccl.commit(handle);
            }
            hccl.finalize();
        });
    });
    checked.unwrap()
}

#[test]
fn a_batch_write_on_a2_does_not_wait_for_the_tasks_before_it() {
    batch_write_behind_a_round(true, false).assert_pass();
    batch_write_behind_a_round(false, false).assert_fails(Rule::DataRace);
    batch_write_behind_a_round(false, true).assert_fails(Rule::BadBatchWrite);
}
