//! Kernels that go wrong only in the interleavings which the search's savings might leave out.

use std::hint::black_box;

use hccl_sched_sim::*;

use crate::{raise, windows_only};

const FLAG: u64 = 8192;

#[test]
fn a_poll_that_gives_up_is_no_pass() {
    for (patience, verdicts) in [(5, &[Verdict::Fail][..]), (1000, &[Verdict::Fail, Verdict::Inconclusive])] {
        for writer in 0..2 {
            let report = windows_only(1, 2, |core| {
                if core.index() == writer {
                    return raise(core, core.window(0), 1);
                }
                let seen =
                    (0..patience).any(|lap| black_box(lap) < patience && core.load_flag::<i32>(core.window(0)) == 1);
                core.expect(seen, "the flag comes in time");
            });
            assert!(verdicts.contains(&report.verdict), "{report}");
        }
    }
}

#[test]
fn a_loop_that_ticks_off_its_flags_keeps_their_orderings() {
    let gather = |needed: u32| {
        windows_only(1, 4, |core| {
            let slot = |index: u32| core.window(0) + 64 * u64::from(index);
            if core.index() > 0 {
                core.write(slot(core.index()), &[7]);
                return raise(core, slot(core.index()) + FLAG, 1);
            }
            let mut seen = 0u32;
            while seen.count_ones() < needed {
                for index in 1..4 {
                    if seen >> index & 1 == 0 && core.load_flag::<i32>(slot(index) + FLAG) == 1 {
                        seen = black_box(seen | 1 << index);
                    }
                }
            }
            core.expect(core.load::<i32>(slot(2)) == 7, "the second writer's data has arrived");
        })
    };
    gather(3).assert_pass();
    gather(2).assert_fails(Rule::DataRace);
}

#[test]
fn an_erased_lap_orders_nothing() {
    // The first flag is looked at in every lap, but only the second ends the loop.
    for reader in 0..3 {
        let report = windows_only(1, 3, |core| {
            let window = core.window(0);
            match (core.index() + 3 - reader) % 3 {
                0 => {
                    while black_box(core.load_flag::<i32>(window + FLAG)) < 0
                        || core.load_flag::<i32>(window + FLAG + 64) == 0
                    {}
                    core.load::<i32>(window);
                }
                1 => {
                    core.write(window, &[7]);
                    raise(core, window + FLAG, 1);
                }
                _ => raise(core, window + FLAG + 64, 1),
            }
        });
        report.assert_fails(Rule::DataRace);
    }
}

#[test]
fn two_readers_cannot_see_two_stores_in_opposite_orders() {
    let sees_only = |outcome: [i32; 2]| {
        windows_only(1, 4, |core| {
            let (window, me) = (core.window(0), u64::from(core.index()));
            let flag = |index: u64| window + FLAG + 64 * (index % 2);
            if me < 2 {
                raise(core, flag(me), 1);
            } else {
                core.write(
                    window + 4 * me,
                    &[2 * core.load_flag::<i32>(flag(me)) + core.load_flag::<i32>(flag(me + 1))],
                );
            }
            core.sync_all();
            core.expect([8, 12].map(|at| core.load::<i32>(window + at)) != outcome, "another outcome occurs");
        })
    };
    for outcome in (0..16).map(|bits| [bits / 4, bits % 4]) {
        assert_eq!(sees_only(outcome).verdict, if outcome == [2, 2] { Verdict::Pass } else { Verdict::Fail });
    }
}

#[test]
fn a_counter_that_stops_one_short_is_no_barrier() {
    for (cores, absent) in [(4, 1), (4, 3), (6, 1), (6, 5)] {
        let report = windows_only(1, cores, |core| {
            let window = core.window(0);
            if core.index() > 0 {
                core.write(window + 64 * u64::from(core.index()), &[7]);
                return core.atomic_add(window + FLAG, &[1]);
            }
            while core.load_flag::<u32>(window + FLAG) < cores - 2 {}
            core.load::<i32>(window + 64 * absent);
        });
        report.assert_fails(Rule::DataRace);
    }
}

#[test]
fn answers_of_query_that_only_collide_together_are_found() {
    // Ranks 1 and 2 write to rank 0's window, each only if its round has already finished.
    let checked = Checker::new(Platform::A2).ranks(3).blocks(1).check(|rank| {
        let (x, y) = (rank.alloc_with("x", &[1i32]), rank.alloc("y", 4));
        rank.tiling(&[rank.config(Op::AllReduce, DataType::Int32)]);
        rank.launch(KernelType::MixAiv10, |core| {
            let hccl = core.hccl();
            let handle = hccl.all_reduce(x, y, 1, DataType::Int32, ReduceOp::Sum);
            hccl.commit(handle);
            if hccl.query(handle) == 1 && core.rank() > 0 {
                core.write(core.window(0) + FLAG, &[core.rank()]);
            }
            hccl.finalize();
        });
    });
    checked.unwrap().assert_fails(Rule::DataRace);
}

#[test]
fn one_line_that_waits_for_each_value_in_turn_can_miss_one() {
    let follow = |reached: fn(i32, i32) -> bool| {
        windows_only(1, 2, |core| {
            for step in 1..=2 {
                match core.index() {
                    0 => while !reached(core.load_flag(core.window(0)), black_box(step)) {},
                    _ => raise(core, core.window(0), step),
                }
            }
        })
    };
    follow(|value, step| value >= step).assert_pass();
    follow(|value, step| value == step).assert_fails(Rule::Deadlock);
}
