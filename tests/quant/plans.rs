//! The cost model against the vendor's published figures, the search against its plans, and the order of the calls.

use hccl_sched_core::Platform::{self, A2, Ascend950};
use hccl_sched_core::quant::{Activity, Buffer, Collective, CostModel, Plan, PlanError, Problem, Schedule, Step};

fn problem(platform: Platform, ranks: u32, [m, k, n]: [u64; 3], int8_comm: bool) -> Problem {
    let mut problem = Problem::new(platform, ranks, m, k, n).unwrap();
    problem.int8_comm = int8_comm;
    problem
}

fn schedule(problem: &Problem, plan: &str) -> Schedule {
    Schedule::new(problem, plan.parse().unwrap()).unwrap()
}

#[test]
fn the_tuning_guides_times() {
    let model = CostModel::new(&problem(A2, 8, [4096, 3072, 8192], false));
    assert_eq!((model.matmul().round(), model.communication().round()), (803.0, 1071.0));
}

#[test]
fn the_search_is_at_least_as_good_as_the_vendor() {
    for (shape, plans) in [
        ([2048, 2048, 4096], ["512,1536", "2x1024"]),
        ([4096, 3072, 8192], ["512,4x896", "4x896,512"]),
        ([8192, 8192, 8192], ["16x512", "5x1536,512"]),
        ([16384, 512, 4096], ["2048,14336", "2048,2x7168"]),
    ] {
        for (vendor, int8_comm) in plans.into_iter().zip([false, true]) {
            let problem = problem(A2, 8, shape, int8_comm);
            let model = CostModel::new(&problem);
            let ours = Schedule::new(&problem, model.search()).unwrap();
            assert!(model.predict(&ours) <= model.predict(&schedule(&problem, vendor)) + 1e-6, "{vendor}");
        }
    }
}

#[test]
fn a_two_tile_pipeline_by_hand() {
    let problem = problem(A2, 8, [4096, 3072, 8192], false);
    let model = CostModel::new(&problem);
    let round = 1.15 * (13.58491263 * 32.0 + 61.508333);
    let mut rounds = Vec::new();
    let end = model.timeline(&schedule(&problem, "2x2048"), |interval| {
        if matches!(interval.activity, Activity::Round { .. }) {
            rounds.push(interval.start);
        }
    });
    assert_eq!(rounds, [model.matmul() / 2.0, model.matmul() / 2.0 + round]);
    assert_eq!(end, rounds[1] + round);
}

#[test]
fn every_size_gets_a_plan_that_fits() {
    for platform in [A2, Ascend950] {
        for m in [1, 127, 769, 4097, 1_000_003, i32::MAX as u64] {
            for (ranks, k, n) in [(1, 1, 1), (2, 65535, 65535), (4, 4096, 4096), (8, 512, 1 << 28)] {
                let problem = problem(platform, ranks, [m, k, n], m % 2 == 1 && ranks != 4);
                let model = CostModel::new(&problem);
                let schedule = Schedule::new(&problem, model.search()).unwrap();
                assert!(model.predict(&schedule) <= model.serial() * (1.0 + 1e-9));
                assert!(schedule.tasks() <= 32 && schedule.device_workspace_bytes() >= 16 << 20);
                assert!(m > 256 || schedule.plan().count() == 1);
            }
        }
    }
}

#[test]
fn equal_tiles_are_one_group_and_one_rank_needs_no_overlap() {
    let search = |ranks| CostModel::new(&problem(A2, ranks, [4096, 3072, 8192], true)).search().to_string();
    assert_eq!([search(8), search(1)], ["8x512", "4096"]);
}

#[test]
fn plans_as_text() {
    assert_eq!("512, 4×896".parse::<Plan>().unwrap().to_string(), "512,4x896");
    for (text, error) in [
        ("", PlanError::Syntax),
        ("1,2,3", PlanError::Syntax),
        ("4x0", PlanError::Empty),
        ("16x1,1", PlanError::TooManyTiles),
    ] {
        assert_eq!(text.parse::<Plan>(), Err(error));
    }
    let short = Schedule::new(&problem(A2, 2, [9, 1, 1], false), "2x4".parse().unwrap());
    assert_eq!(short, Err(PlanError::WrongRows { planned: 8, m: 9 }));
}

#[test]
fn workspace() {
    let bytes = |platform, ranks, int8_comm| {
        let schedule = schedule(&problem(platform, ranks, [10, 8, 100], int8_comm), "2x5");
        (schedule.device_workspace_bytes() - (16 << 20), schedule.bytes(Buffer::Workspace))
    };
    assert_eq!(bytes(A2, 4, false), (0, 0));
    assert_eq!(bytes(A2, 4, true), (1600, 1600));
    assert_eq!(bytes(Ascend950, 2, false), (2000, 2000));
    assert_eq!(bytes(Ascend950, 4, false), (2000 + 13 * 2 * (1000 + 1024) / 4, 2000));
    assert_eq!(bytes(Ascend950, 4, true), (2000 + 3 * 1600, 3 * 1600));
}

#[test]
fn case_3_calls_the_queue_in_the_vendors_order() {
    let (mut names, mut calls) = (Vec::new(), Vec::new());
    schedule(&problem(A2, 2, [3, 1, 1], true), "3x1").for_each_step(0, |step| match step {
        Step::Prepare(task) => {
            names.push(format!(
                "{}{}",
                if task.collective == Collective::AlltoAll { 'A' } else { 'G' },
                task.tile.index
            ));
        }
        Step::Commit(handle) => calls.push(format!("+{}", names[usize::from(handle)])),
        Step::Wait(handle) => calls.push(format!("?{}", names[usize::from(handle)])),
        _ => {}
    });
    assert_eq!(names.join(" "), "A0 A1 G0 G1 A2 G2");
    assert_eq!(calls.join(" "), "+A0 +A1 ?A0 +G0 +A2 ?A1 +G1 ?A2 +G2 ?G0 ?G1 ?G2");
}
