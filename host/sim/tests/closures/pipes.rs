//! Copies that outlast their call, and the report of a cleared flag.

use hccl_sched_sim::{Checker, Core, KernelType, Pipe, Platform, Report, Rule};

fn on_two_cores(kernel: impl Fn(&Core, u64) + Sync) -> Report {
    let checker = Checker::new(Platform::A3).ranks(1).blocks(2);
    checker.check(|rank| rank.launch(KernelType::MixAiv10, |core| kernel(core, core.window(0)))).unwrap()
}

/// Core 0 starts a copy and signals. Core 1 waits and loads the data.
fn hand_over(signal: impl Fn(&Core, u64) + Sync, wait: impl Fn(&Core, u64) + Sync) -> Report {
    on_two_cores(|core, data| {
        if core.index() == 0 {
            core.start_write(data, &[7u32; 8]);
            signal(core, data + 512);
        } else {
            wait(core, data + 512);
            core.expect(core.load::<u32>(data) == 7, "the data has arrived");
        }
    })
}

fn poll(core: &Core, flag: u64) {
    while core.load_flag::<u32>(flag) != 1 {}
}

#[test]
fn a_flag_overtakes_its_data_without_a_pipe_barrier() {
    hand_over(|core, flag| core.start_write(flag, &[1u32]), poll).assert_fails(Rule::DataRace);
    let behind_barrier = |core: &Core, flag| {
        core.order(Pipe::Mte3, Pipe::Mte3);
        core.start_atomic_add(flag, &[1u32]);
    };
    hand_over(behind_barrier, poll).assert_pass();
}

#[test]
fn a_call_on_the_scalar_unit_needs_an_event() {
    let after = |to| {
        move |core: &Core, flag| {
            core.order(Pipe::Mte3, to);
            core.write(flag, &[1u32]);
        }
    };
    hand_over(after(Pipe::Mte3), poll).assert_fails(Rule::DataRace);
    hand_over(after(Pipe::S), poll).assert_pass();
}

#[test]
fn a_barrier_waits_for_copies_and_a_cross_core_flag_for_its_own_pipe() {
    hand_over(|core, _| core.sync_all(), |core, _| core.sync_all()).assert_pass();
    let meet = |pipe| {
        move |core: &Core, _| {
            core.set_flag_after(pipe, 0, 3);
            core.wait_flag(0, 3);
        }
    };
    hand_over(meet(Pipe::Mte3), meet(Pipe::Mte3)).assert_pass();
    hand_over(meet(Pipe::V), meet(Pipe::V)).assert_fails(Rule::DataRace);
}

#[test]
fn a_flag_frees_a_row_before_it_is_read_without_an_event() {
    let free_after = |pipe| {
        on_two_cores(|core, row| {
            if core.index() == 0 {
                let reading = core.start_read::<u32, 8>(row);
                core.order(pipe, Pipe::Mte3);
                core.start_write(row + 512, &[1u32]);
                core.expect(core.finish_read(reading) == [0; 8], "the row is as it began");
            } else {
                poll(core, row + 512);
                core.write(row, &[7u32; 8]);
            }
        })
    };
    free_after(Pipe::Mte2).assert_pass();
    free_after(Pipe::V).assert_fails(Rule::DataRace);
}

#[test]
fn a_poll_on_its_own_pipe_orders_what_its_flag_follows() {
    let poll = |core: &Core, flag| while core.finish_read(core.start_read::<u32, 1>(flag)) != [1] {};
    let behind = |pipe| {
        move |core: &Core, flag| {
            core.order(pipe, Pipe::Mte3);
            core.start_write(flag, &[1u32]);
        }
    };
    hand_over(behind(Pipe::Mte3), poll).assert_pass();
    hand_over(behind(Pipe::Mte2), poll).assert_fails(Rule::DataRace);
}

#[test]
fn a_load_in_a_late_lap_races_with_the_cores_unfinished_copy() {
    let after = |pipe| {
        on_two_cores(|core, data| {
            if core.index() == 0 {
                return core.write(data + 512, &[1u32]);
            }
            core.start_write(data, &[7u32]);
            core.order(Pipe::Mte3, pipe);
            while core.load_flag::<u32>(data + 512) != 1 {
                core.load::<u32>(data);
            }
        })
    };
    after(Pipe::S).assert_pass();
    after(Pipe::V).assert_fails(Rule::PipeRace);
}

#[test]
fn a_race_behind_a_flag_says_why_the_flag_does_not_cover_the_data() {
    let says = |report: Report, phrases: &[&str]| {
        let text = report.assert_fails(Rule::DataRace).to_string();
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    };
    let overtaking = hand_over(|core, flag| core.start_write(flag, &[1u32]), poll);
    says(overtaking, &["this store on MTE3 ended the poll", "missing: `PipeBarrier<PIPE_MTE3>()` between lines"]);

    let read_behind = |send: &(dyn Fn(&Core, u64) + Sync)| {
        on_two_cores(|core, data| {
            if core.index() == 0 {
                return send(core, data);
            }
            poll(core, data + 512);
            core.load::<u32>(data);
        })
    };
    says(read_behind(&|core, data| core.start_write(data, &[1u32; 256])), &["another part of the same copy"]);
    let flag_first = |core: &Core, data| [data + 512, data].into_iter().for_each(|at| core.write(at, &[1u32]));
    says(read_behind(&flag_first), &["this store ended the poll", "stores that flag before this access"]);
}

#[test]
fn a_poll_blames_the_store_that_cleared_its_flag_unseen() {
    let hang = |polls_first: bool| {
        let report = on_two_cores(|core, flag| {
            if core.index() == 0 {
                core.write(flag, &[1u32]);
            } else if polls_first {
                poll(core, flag);
            }
            core.sync_all();
            if core.index() == 1 {
                core.write(flag, &[0u32]);
                poll(core, flag);
            }
        });
        report.assert_fails(Rule::Deadlock).to_string()
    };
    assert!(hang(false).contains("AIV1 of rank 0 clears the flag here"), "{}", hang(false));
    assert!(!hang(true).contains("clears"), "{}", hang(true));
}
