use hccl_sched_sim::*;

use crate::{raise, windows_only};

const FLAG: u64 = 8192;

#[test]
fn a_flag_orders_what_came_before_it() {
    let send = |flag_first: bool| {
        windows_only(2, 1, |core| {
            let window = core.window(1);
            if core.rank() == 1 {
                while core.load_flag::<i32>(window + FLAG) != 1 {}
                core.expect(core.load::<i32>(window) == 7, "the data has arrived");
            } else if flag_first {
                raise(core, window + FLAG, 1);
                core.write(window, &[7]);
            } else {
                core.write(window, &[7]);
                raise(core, window + FLAG, 1);
            }
        })
    };
    let report = send(false);
    report.assert_pass();
    assert!(report.findings.is_empty(), "{report}");
    send(true).assert_fails(Rule::DataRace);
}

#[test]
fn a_poll_for_a_value_that_is_overwritten_can_hang() {
    let count = |done: fn(i32) -> bool| {
        windows_only(1, 2, |core| match core.index() {
            0 => while !done(core.load_flag(core.window(0))) {},
            _ => (1..=3).for_each(|value| raise(core, core.window(0), value)),
        })
    };
    count(|value| value >= 2).assert_pass();
    let report = count(|value| value == 2);
    assert!(report.assert_fails(Rule::Deadlock).notes[0].contains("hold 3, last written by AIV1"), "{report}");
}

#[test]
fn a_later_value_that_the_kernel_uses_is_explored() {
    let report = windows_only(1, 2, |core| {
        let flag = core.window(0);
        if core.index() == 1 {
            return (1..=5).for_each(|value| raise(core, flag, value));
        }
        let seen = loop {
            match core.load_flag::<i32>(flag) {
                0 => {}
                seen => break seen,
            }
        };
        core.expect(seen != 4, "the first value seen is not 4");
    });
    report.assert_fails(Rule::ExpectationFailed);
}

#[test]
fn a_loop_that_remembers_having_waited_is_run_both_ways() {
    for forbidden in [false, true] {
        let report = windows_only(1, 2, |core| {
            if core.index() == 1 {
                return raise(core, core.window(0), 1);
            }
            let mut waited = false;
            while core.load_flag::<i32>(core.window(0)) == 0 {
                waited = std::hint::black_box(true);
            }
            core.expect(waited != forbidden, "the timing is not the forbidden one");
        });
        report.assert_fails(Rule::ExpectationFailed);
    }
}

#[test]
fn two_cores_cannot_both_miss_each_others_flag() {
    let report = windows_only(1, 2, |core| {
        let flag = |index: u32| core.window(0) + FLAG + 64 * u64::from(index);
        raise(core, flag(core.index()), 1);
        if core.load_flag::<i32>(flag(1 - core.index())) == 0 {
            core.write(core.window(0), &[core.index()]);
        }
    });
    report.assert_pass();
}

#[test]
fn an_execution_that_cannot_happen_is_no_failure_when_time_ends_in_it() {
    let checker = Checker::new(Platform::A3).ranks(1).blocks(2).time_budget(std::time::Duration::from_millis(50));
    let checked = checker.max_steps(u64::MAX).check(|rank| {
        let word = |index: u32| rank.window(0) + 64 * u64::from(index);
        let [flags, missed] = [[0, 1], [2, 3]].map(|indices| indices.map(word));
        rank.launch(KernelType::MixAiv10, |core| {
            let me = core.index() as usize;
            raise(core, flags[me], 1);
            core.write(missed[me], &[i32::from(core.load_flag::<i32>(flags[1 - me]) == 0)]);
        });
        let both = missed.iter().all(|&word| rank.load::<i32>(word) == 1);
        rank.expect(!both, "one has seen the other");
        (0_u64..).take_while(|_| both).for_each(|lap| rank.store(missed[0], lap));
    });
    assert_eq!(checked.unwrap().verdict, Verdict::Inconclusive);
}

#[test]
fn uncleared_flags_of_many_ranks_are_found_at_once_although_the_kernel_then_hangs() {
    const RANKS: u32 = 8;
    let checked = Checker::new(Platform::A3).ranks(RANKS).blocks(1).max_executions(10).check(|rank| {
        for launch in 1..=2 {
            rank.launch(KernelType::MixAiv10, |core| {
                let row = |owner, sender: u32| core.window(owner) + 512 * u64::from(sender);
                for peer in 0..RANKS {
                    core.write(row(peer, core.rank()), &[launch]);
                    core.write(row(peer, core.rank()) + FLAG, &[launch]);
                }
                for peer in 0..RANKS {
                    while core.load_flag::<i32>(row(core.rank(), peer) + FLAG) == 0 {}
                }
                let rows = (0..RANKS).map(|peer| core.load::<i32>(row(core.rank(), peer)));
                if rows.min() != Some(launch) {
                    while core.load_flag::<i32>(core.window(0) + 2 * FLAG) == 0 {}
                }
            });
            rank.barrier();
        }
    });
    checked.unwrap().assert_fails(Rule::DataRace);
}

#[test]
fn what_a_core_loads_after_a_look_may_be_overwritten_later() {
    let report = windows_only(1, 2, |core| {
        let window = core.window(0);
        if core.index() == 0 {
            raise(core, window + FLAG, 1);
            core.sync_all();
            core.write(window, &[7]);
            return core.sync_all();
        }
        let seen = std::hint::black_box(core.load_flag::<i32>(window + FLAG));
        core.expect(core.load::<i32>(window) == 0, "the word is not written before the barrier");
        core.sync_all();
        core.sync_all();
        std::hint::black_box(seen);
    });
    report.assert_pass();
}

#[test]
fn a_counter_is_a_barrier_for_many_cores_and_rounds() {
    let meet = |missing: i32| {
        windows_only(1, 8, |core| {
            let (window, me) = (core.window(0), u64::from(core.index()));
            for round in 0..3u32 {
                let row = window + 512 * u64::from(round);
                core.write(row + 32 * me, &[round]);
                core.atomic_add(window + FLAG, &[1]);
                while core.load_flag::<i32>(window + FLAG) < 8 * (round as i32 + 1) - missing {}
                core.expect(core.load::<u32>(row + 32 * ((me + 1) % 8)) == round, "the neighbour has written");
            }
        })
    };
    let report = meet(0);
    report.assert_pass();
    assert!(report.executions < 200, "{report}");
    assert_ne!(meet(1).verdict, Verdict::Pass);
}

#[test]
fn a_small_copy_in_a_loop_polls_and_outside_one_races() {
    let gather = |polls: bool| {
        windows_only(4, 1, |core| {
            (0..4).for_each(|peer| core.write(core.window(peer) + FLAG + 32 * u64::from(core.rank()), &[1; 8]));
            let mut statuses = [0; 32];
            loop {
                core.read(core.window(core.rank()) + FLAG, &mut statuses);
                if !polls || statuses.iter().sum::<i32>() == 32 {
                    break;
                }
            }
        })
    };
    gather(true).assert_pass();
    gather(false).assert_fails(Rule::DataRace);
}

#[test]
fn a_plain_load_is_no_poll() {
    let report = windows_only(1, 2, |core| match core.index() {
        0 => while core.load::<i32>(core.window(0)) == 0 {},
        _ => raise(core, core.window(0), 1),
    });
    assert!(report.assert_fails(Rule::DataRace).notes.iter().any(|note| note.contains("volatile")), "{report}");
    assert_eq!(report.findings.len(), 1, "{report}");
}

#[test]
fn a_loop_that_counts_its_laps_passes_under_the_assumption() {
    let report = windows_only(1, 2, |core| {
        let mut laps = 0u64;
        while core.index() == 0 && core.load_flag::<i32>(core.window(0)) == 0 {
            laps = std::hint::black_box(laps + 1);
        }
        if core.index() == 1 {
            raise(core, core.window(0), 1);
        }
    });
    report.assert_pass();
    assert_eq!(report.assumptions.len(), 1, "{report}");
}

#[test]
fn a_cross_core_flag_counts_to_fifteen() {
    let announce = |rows: u32| {
        let checked = Checker::new(Platform::A2).ranks(1).blocks(1).check(|rank| {
            rank.launch(KernelType::MixAic12, |core| {
                (0..rows).for_each(|_| if core.is_aiv() { core.set_flag(2, 0) } else { core.wait_flag(2, 0) });
            });
        });
        checked.unwrap()
    };
    announce(15).assert_pass();
    announce(16).assert_fails(Rule::FlagMisuse);
}

#[test]
fn a_loop_that_remembers_its_previous_value_is_run_with_each() {
    let before_the_last = |forbidden: i32| {
        windows_only(1, 2, |core| {
            if core.index() == 1 {
                return (1..=4).for_each(|value| raise(core, core.window(0), value));
            }
            let mut previous = 0;
            loop {
                match core.load_flag::<i32>(core.window(0)) {
                    4 => break,
                    value => previous = std::hint::black_box(value),
                }
            }
            core.expect(previous != forbidden, "the value before the last is not the forbidden one");
        })
    };
    for forbidden in 0..4 {
        before_the_last(forbidden).assert_fails(Rule::ExpectationFailed);
    }
    before_the_last(4).assert_pass();
}

#[test]
fn two_cores_cannot_both_have_waited_for_each_other() {
    let meet = |store_first: bool| {
        windows_only(1, 2, |core| {
            let (me, other) = (64 * u64::from(core.index()), 64 * u64::from(1 - core.index()));
            let flag = core.window(0) + FLAG;
            if store_first || core.index() == 0 {
                raise(core, flag + me, 1);
            }
            let mut waited = 0;
            while core.load_flag::<i32>(flag + other) == 0 {
                waited = std::hint::black_box(1);
            }
            raise(core, flag + me, 1);
            core.write(core.window(0) + me, &[waited]);
            core.sync_all();
            core.expect(waited + core.load::<i32>(core.window(0) + other) < 2, "at most one core has waited");
        })
    };
    meet(true).assert_pass();
    meet(false).assert_fails(Rule::ExpectationFailed);
}

#[test]
fn a_load_does_not_follow_the_next_store_of_its_own_core() {
    // Each core looks and then raises its flag, so both can find the other's down.
    let report = windows_only(1, 2, |core| {
        let flag = |index: u32| core.window(0) + FLAG + 64 * u64::from(index);
        let alone = core.load_flag::<i32>(flag(1 - core.index())) == 0;
        raise(core, flag(core.index()), 1);
        if alone {
            core.write(core.window(0), &[core.index()]);
        }
    });
    report.assert_fails(Rule::DataRace);
}

#[test]
fn a_wait_that_never_has_to_wait_is_still_a_poll() {
    // With two ranks, the peer's data of one step implies its credit for the step before.
    for copies in [false, true] {
        let report = windows_only(2, 1, |core| {
            let (ours, theirs) = (core.window(core.rank()), core.window(1 - core.rank()));
            let credit = || {
                let mut words = [0; 8];
                if copies {
                    core.read(ours + 2 * FLAG, &mut words)
                } else {
                    words[0] = core.load_flag(ours + 2 * FLAG)
                }
                words[0]
            };
            for step in 1..=12 {
                let slot = 512 * (step as u64 % 2);
                while credit() < step - 2 {}
                core.write(theirs + slot, &[step]);
                raise(core, theirs + FLAG, step);
                while core.load_flag::<i32>(ours + FLAG) < step {}
                core.expect(core.load::<i32>(ours + slot) == step, "the slot holds this step's data");
                raise(core, theirs + 2 * FLAG, step);
            }
        });
        report.assert_pass();
        assert!(report.executions < 100, "{report}");
    }
}

#[test]
fn a_flag_that_counts_up_is_followed_without_an_assumption() {
    let follow = |steps: i32| {
        let report = windows_only(1, 2, |core| match core.index() {
            0 => (1..=steps).for_each(|step| {
                while core.load_flag::<i32>(core.window(0)) < step {}
                core.write(core.window(0) + FLAG, &[step]);
            }),
            _ => (1..=steps).for_each(|step| raise(core, core.window(0), step)),
        });
        report.assert_pass();
        report.assumptions.len()
    };
    assert_eq!((follow(2), follow(8)), (0, 0));
}

/// Core 0 waits for two flags in turn, with `laps` as the bodies of the loops. The second flag counts to 2.
fn two_waits(laps: [fn(&mut [i32; 3], i32); 2], forbidden: [i32; 3]) -> Report {
    windows_only(1, 2, |core| {
        let flags = [core.window(0), core.window(0) + FLAG];
        if core.index() == 1 {
            return [(0, 2), (1, 1), (1, 2)].into_iter().for_each(|(flag, value)| raise(core, flags[flag], value));
        }
        let mut marks = [0; 3];
        for (flag, lap) in flags.into_iter().zip(laps) {
            while let value @ ..2 = core.load_flag::<i32>(flag) {
                lap(std::hint::black_box(&mut marks), value);
            }
        }
        core.expect(marks != forbidden, "the timing is not the forbidden one");
    })
}

#[test]
fn two_loops_that_leave_the_same_mark_may_both_end_at_once() {
    let wait_twice = |forbidden: i32| {
        windows_only(1, 2, |core| {
            let flags = [core.window(0), core.window(0) + FLAG];
            if core.index() == 1 {
                return flags.into_iter().for_each(|flag| raise(core, flag, 1));
            }
            let mut waited = 0;
            for flag in flags {
                while core.load_flag::<i32>(flag) == 0 {
                    *std::hint::black_box(&mut waited) = 1;
                }
            }
            core.expect(waited != forbidden, "the timing is not the forbidden one");
        })
    };
    wait_twice(0).assert_fails(Rule::ExpectationFailed);
    wait_twice(2).assert_pass();
}

#[test]
fn a_loop_may_do_more_when_an_earlier_one_did_not_wait() {
    let first = |marks: &mut [i32; 3], _| marks[0] = 1;
    let second_lap = |marks: &mut [i32; 3], _| *marks = [marks[0], 1 - marks[0], marks[1]];
    let saw_one = |marks: &mut [i32; 3], value| marks[1] |= value & (1 - marks[0]);
    for (second, possible) in [(second_lap as fn(&mut [i32; 3], i32), [0, 1, 1]), (saw_one, [0, 1, 0])] {
        two_waits([first, second], possible).assert_fails(Rule::ExpectationFailed);
        two_waits([first, second], [1, 1, 0]).assert_pass();
    }
}

#[test]
fn a_loop_may_see_a_new_value_without_having_seen_the_old() {
    let remember = |marks: &mut [i32; 3], value| *marks = [marks[0] | (1 - value), value, 0];
    two_waits([|_, _| (), remember], [0, 1, 0]).assert_fails(Rule::ExpectationFailed);
    two_waits([|_, _| (), remember], [0, 2, 0]).assert_pass();
}

#[test]
fn a_new_value_may_matter_only_before_the_first_idle_lap() {
    let early = |marks: &mut [i32; 3], value| *marks = [marks[0] | (1 - value), marks[1] | value & (1 - marks[0]), 0];
    two_waits([|_, _| (), early], [0, 1, 0]).assert_fails(Rule::ExpectationFailed);
    two_waits([|_, _| (), early], [0, 2, 0]).assert_pass();
}

#[test]
fn two_polls_in_a_row_are_polls_even_if_neither_has_to_wait() {
    let twice = |polls: bool| {
        windows_only(1, 2, |core| {
            let (flags, mut seen) = (core.window(0), [0; 2]);
            core.write(flags + 4 * u64::from(core.index()), &[1]);
            for _ in 0..2 * core.index() {
                loop {
                    core.read(flags, &mut seen);
                    if !polls || seen != [0; 2] {
                        break;
                    }
                }
            }
        })
    };
    twice(true).assert_pass();
    twice(false).assert_fails(Rule::DataRace);
}
