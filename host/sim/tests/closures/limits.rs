use std::time::Duration;

use hccl_sched_sim::*;

use crate::windows_only;

#[test]
fn a_panic_is_a_crash_of_the_kernel() {
    let report = windows_only(2, 2, |core| {
        core.sync_all();
        assert!(core.index() == 0, "only the first core gets here");
    });
    assert!(report.assert_fails(Rule::KernelCrash).message.contains("only the first core gets here"));
}

#[test]
fn an_endless_loop_of_barriers_runs_out_of_steps() {
    let checked = Checker::new(Platform::A2).max_steps(100_000).check(|rank| {
        rank.launch(KernelType::MixAiv10, |core| {
            loop {
                core.sync_all();
            }
        });
    });
    checked.unwrap().assert_fails(Rule::Deadlock);
}

#[test]
fn impossible_sizes_are_refused_with_their_cause() {
    let refusal =
        |checker: Checker, bytes| checker.check(|rank| _ = rank.alloc("huge", bytes)).unwrap_err().to_string();
    assert!(refusal(Checker::new(Platform::A2).ranks(257), 1).contains("1 to 256"));
    assert!(refusal(Checker::new(Platform::A2), u64::MAX).contains("`huge`"));
}

#[test]
fn a_replay_file_of_version_one_still_opens() {
    // As the first release wrote it.
    let file = r#"{"blocks":2,"ccu_revision":"a","format":"hccl-sched replay","granules":[],"hold":null,
        "platform":"A2","ranks":2,"sites":[[[30099,25456,31975,32033,32078,25083,0,0],
        {"exact":false,"plain":false,"polls":true,"shared":false,"stateful":false,"suspect":false,"value_matters":true}]],
        "skips":[1629405829793344015,7709923974867858797,14200669657296251648,16944419260206135342],
        "version":1,"window_bytes":209715200}"#;
    let replay = Replay::from_json(file).unwrap();
    assert_eq!((replay.platform(), replay.ranks(), replay.window_bytes()), (Platform::A2, 2, 200 << 20));
    assert_eq!(Replay::from_json(&replay.to_json()).unwrap(), replay);
    assert!(
        Replay::from_json(&file.replace("\"version\":1", "\"version\":3"))
            .unwrap_err()
            .to_string()
            .contains("version 3")
    );
}

#[test]
fn a_replay_file_of_version_one_still_shows_its_failure() {
    let file = r#"{"format":"hccl-sched replay","version":1,"platform":"A2","ranks":3,"blocks":2,"window_bytes":1024,
        "ccu_revision":"a","sites":[],"granules":[[0,0]],"skips":[5],"hold":{"actor":{"rank":1,"slot":7},"call":4}}"#;
    // Only the file has a third rank, and only a late look misses the 1.
    let replayed = |done: fn(i32) -> bool| {
        let kernel = |core: &Core| match (core.rank(), core.index()) {
            (2, 1) => (1..=2).for_each(|value| crate::raise(core, core.window(0), value)),
            (0, 0) => while !done(core.load_flag(core.window(0))) {},
            _ => {}
        };
        let checker = Checker::new(Platform::A2).ranks(2).replay(Replay::from_json(file).unwrap());
        checker.check(|rank| rank.launch(KernelType::MixAiv10, kernel)).unwrap()
    };
    let report = replayed(|value| value == 1);
    assert!(
        report.assert_fails(Rule::Deadlock).notes[0].contains("hold 2, last written by AIV1 of rank 2"),
        "{report}"
    );
    assert_eq!(replayed(|value| value >= 1).gap_kinds, [Gap::Replayed]);
}

#[test]
fn the_time_budget_also_ends_a_short_execution() {
    let report = Checker::new(Platform::A2).time_budget(Duration::ZERO).check(|rank| rank.barrier()).unwrap();
    assert_eq!(report.verdict, Verdict::Inconclusive, "{report}");
}
