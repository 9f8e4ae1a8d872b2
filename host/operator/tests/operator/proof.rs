//! The checker proves the schedule that the operator runs: the same steps, calls and tiling, on every core.

use hccl_sched_core::{CoreId, KernelType, Rule, ServerType};
use hccl_sched_operator::Platform::{self, A2, Ascend950};
use hccl_sched_operator::quant::{Buffer, Compute, Cores, OutputType, Plan, Problem, Region, Schedule, Stage, Step};
use hccl_sched_sim::{Checker, Core, Report, Verdict};

/// Rows that do and do not divide among 4 ranks, with the short tile last or first.
fn schedule(platform: Platform, ranks: u32, tiles: u32, choose: impl Fn(&mut Problem)) -> Schedule {
    let plan = match tiles % 3 {
        0 => Plan::new(1, 3, tiles - 1, 8),
        1 => Plan::new(tiles, 5, 0, 0),
        _ => Plan::new(tiles - 1, 8, 1, 3),
    };
    let mut problem = Problem::new(platform, ranks, plan.unwrap().rows(), 1, 33).unwrap();
    choose(&mut problem);
    Schedule::new(&problem, plan.unwrap()).unwrap()
}

/// The accesses of one core in a step. How a real kernel divides the work is left open: the share that a core writes
/// changes from step to step, and it reads all of the input that the step does not overwrite.
fn compute(core: &Core, number: usize, step: &Compute, address: impl Fn(Region) -> u64, local: u64) {
    let vector_cores = 2 * u64::from(core.blocks());
    let cores = if step.cores == Cores::All { vector_cores * 3 / 2 } else { vector_cores };
    let position = u64::from(core.index()) + if core.is_aiv() { 0 } else { vector_cores };
    let (reads, writes) = (address(step.reads), address(step.writes));
    let [start, end] =
        [0, 1].map(|edge| writes + step.writes.bytes * ((position + number as u64) % cores + edge) / cores);

    let in_place = (reads..reads + step.reads.bytes).contains(&writes);
    let whole = reads..reads + step.reads.bytes;
    let ranges = match in_place {
        true => vec![whole.start..writes, start..end, writes + step.writes.bytes..whole.end],
        false => vec![whole],
    };
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        match step.stage {
            // The sums also add padding, which is never initialised.
            Stage::Requantise | Stage::Float32Sum => {
                core.copy(local + (position << 20), range.start, range.end - range.start);
            }
            _ => core.read(range.start, &mut vec![0u8; (range.end - range.start) as usize]),
        }
    }
    if start < end {
        // Stores of equal values would not count as a race.
        core.write(start, &vec![number as u8; (end - start) as usize]);
    }
}

/// Checks the schedule once `mutate` has had its way with the steps.
fn check(schedule: &Schedule, blocks: u32, mutate: impl Fn(&mut Vec<Step>)) -> Report {
    let problem = schedule.problem();
    let checker = Checker::new(problem.platform()).ranks(problem.ranks()).blocks(blocks);
    let report = checker.window_bytes(problem.window_bytes).check(|rank| {
        let mut steps = Vec::new();
        schedule.for_each_step(rank.rank(), |step| steps.push(step));
        mutate(&mut steps);
        let (output, window) = (rank.alloc("output", schedule.bytes(Buffer::Output)), rank.window(rank.rank()));
        let workspace = rank.alloc("workspace", schedule.bytes(Buffer::Workspace).max(1));
        let local = rank.alloc("local", u64::from(3 * blocks) << 20);
        let address = |region: Region| match region.buffer {
            Buffer::Output => output + region.offset,
            Buffer::Window => window + region.offset,
            _ => workspace + region.offset,
        };
        rank.tiling_bytes(&schedule.tiling(b"group").unwrap());
        rank.launch(KernelType::MixAic12, |core| {
            let hccl = (core.id() == CoreId::aiv(0)).then(|| core.new_hccl(ServerType::Aicpu, Schedule::LEADER));
            if let Some(hccl) = &hccl {
                schedule.set_up(core.context(0), core.tiling()).for_each(|call| _ = hccl.call(call));
            }
            for (number, step) in steps.iter().enumerate() {
                match step {
                    Step::Sync(Cores::All) => core.sync_both_kinds(),
                    Step::Sync(_) if core.is_aiv() => core.sync_all(),
                    Step::Compute(step) if step.cores == Cores::All || core.is_aiv() => {
                        compute(core, number, step, address, local);
                    }
                    _ => _ = hccl.as_ref().zip(schedule.call(step, address)).map(|(hccl, call)| hccl.call(call)),
                }
            }
        });
        rank.read(output, &mut vec![0u8; schedule.bytes(Buffer::Output) as usize]);
    });
    report.unwrap()
}

#[track_caller]
fn assert_proved(schedule: &Schedule, blocks: u32) {
    let report = check(schedule, blocks, |_| {});
    // The vendor's kernel departs from its manual in these harmless ways.
    let on_a2 = schedule.problem().platform() == A2;
    let expected = |rule| match rule {
        Rule::TooFewWaits | Rule::WaitOrder => true,
        // It uses the AICPU of 950.
        Rule::UnsupportedCall => !on_a2,
        _ => false,
    };
    let clean = report.findings.iter().all(|finding| expected(finding.rule));
    assert!(report.verdict == Verdict::Pass && clean, "{schedule:?}\n{report}");
}

/// With and without a packed scale, which decides the cores, and x3.
fn prove_every_tile_count(platform: Platform, choose: impl Fn(&mut Problem)) {
    for (tiles, variant) in (1..=16).flat_map(|tiles| (0..4).map(move |variant| (tiles, variant))) {
        let schedule = schedule(platform, 4, tiles, |problem| {
            (problem.pertoken, problem.x3) = (variant & 1 != 0, variant & 2 != 0);
            if problem.pertoken && tiles % 2 == 0 {
                problem.output = OutputType::Bf16;
            }
            choose(problem);
        });
        assert_proved(&schedule, 2);
    }
}

#[test]
fn cases_1_and_2_on_a2() {
    prove_every_tile_count(A2, |_| {});
    prove_every_tile_count(A2, |problem| problem.deterministic = true);
}

#[test]
fn case_3_on_a2() {
    prove_every_tile_count(A2, |problem| problem.int8_comm = true);
    prove_every_tile_count(A2, |problem| (problem.int8_comm, problem.window_bytes) = (true, 64));
}

#[test]
fn cases_1_and_2_on_950() {
    prove_every_tile_count(Ascend950, |_| {});
    prove_every_tile_count(Ascend950, |problem| problem.float32_sum = true);
}

#[test]
fn case_3_on_950() {
    prove_every_tile_count(Ascend950, |problem| problem.int8_comm = true);
}

#[test]
fn the_fewest_and_the_most_ranks_and_cores() {
    for (platform, ranks, blocks) in [(A2, 1, 1), (A2, 8, 24), (Ascend950, 2, 32), (Ascend950, 64, 1)] {
        for (int8, float32) in [(false, false), (true, false), (false, true)] {
            let choose = |problem: &mut Problem| (problem.int8_comm, problem.float32_sum) = (int8, float32);
            assert_proved(&schedule(platform, ranks, 3, choose), blocks);
        }
    }
}

fn of_each_kind() -> [Schedule; 5] {
    [
        schedule(A2, 2, 3, |_| {}),
        schedule(A2, 2, 3, |problem| problem.int8_comm = true),
        schedule(Ascend950, 2, 3, |_| {}),
        schedule(Ascend950, 2, 3, |problem| problem.int8_comm = true),
        schedule(Ascend950, 2, 3, |problem| problem.float32_sum = true),
    ]
}

fn positions(schedule: &Schedule, wanted: impl Fn(&Step) -> bool) -> Vec<usize> {
    let mut steps = Vec::new();
    schedule.for_each_step(0, |step| steps.push(step));
    let positions: Vec<_> = (0..steps.len()).filter(|&at| wanted(&steps[at])).collect();
    assert!(!positions.is_empty());
    positions
}

#[test]
fn a_commit_before_its_barrier_is_a_race() {
    for schedule in of_each_kind() {
        for at in positions(&schedule, |step| matches!(step, Step::Commit(_))) {
            let report = check(&schedule, 2, |steps| steps.swap(at - 1, at));
            let races = report.errors().any(|error| matches!(error.rule, Rule::SendRace | Rule::RecvRace));
            // Case 3's third AlltoAll is held back by the AllGather before it, which is committed after a barrier.
            let held = schedule.problem().int8_comm && positions(&schedule, |step| *step == Step::Commit(4)) == [at];
            assert_eq!(races, !held, "step {at} of {schedule:?}\n{report}");
        }
    }
}

#[test]
fn no_commit_or_finalize_can_be_left_out() {
    for schedule in of_each_kind() {
        for at in positions(&schedule, |step| matches!(step, Step::Commit(_) | Step::Finalize)) {
            assert_eq!(check(&schedule, 2, |steps| _ = steps.remove(at)).verdict, Verdict::Fail, "{at} {schedule:?}");
        }
    }
}

#[test]
fn case_3_needs_its_waits() {
    let schedule = schedule(Ascend950, 2, 3, |problem| problem.int8_comm = true);
    // The server works in Prepare order, A0 A1 G0 G1 A2 G2, so the Wait for A2 already covers G0 and G1.
    for handle in [0, 1, 4, 5] {
        check(&schedule, 2, |steps| steps.retain(|step| *step != Step::Wait(handle))).assert_fails(Rule::RecvRace);
    }
    check(&schedule, 2, |steps| steps.retain(|step| !matches!(step, Step::Wait(2 | 3)))).assert_pass();
}

#[test]
fn a_packed_scale_needs_the_cube_cores_in_the_barrier() {
    let vector_only = |step: &mut Step| {
        if *step == Step::Sync(Cores::All) {
            *step = Step::Sync(Cores::Vector);
        }
    };
    check(&schedule(A2, 2, 3, |_| {}), 2, |steps| steps.iter_mut().for_each(vector_only)).assert_fails(Rule::SendRace);
}
