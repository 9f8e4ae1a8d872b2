//! What the servers move, against each collective's formula over elements.

use fastrand::Rng;
use hccl_sched_core::{Call, Memory, Op, Platform, Span};

use crate::rig::*;

const ELEMENTS: usize = 400;

fn input(rank: usize, index: usize) -> i32 {
    (1000 * (rank + 1) + index) as i32
}

fn fill(rig: &mut Rig) {
    for rank in 0..rig.ranks.len() {
        let bytes: Vec<u8> = (0..ELEMENTS).flat_map(|index| input(rank, index).to_le_bytes()).collect();
        rig.memory.write(address(rank as u32, Place::Send), &bytes);
    }
}

fn output(rig: &mut Rig, rank: usize) -> Vec<i32> {
    let bytes = rig.bytes(Span { address: address(rank as u32, Place::Recv), bytes: 4 * ELEMENTS as u64 });
    bytes.as_chunks().0.iter().map(|element| i32::from_le_bytes(*element)).collect()
}

#[test]
fn regular_collectives_follow_their_formulas() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..150 {
        let target = rng.choice([A2, A3, AICPU_950, CCU]).unwrap();
        let op = rng.choice([Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::AlltoAll]).unwrap();
        let (ranks, c) = (rng.usize(2..=5), rng.usize(1..=9));
        let packed = rng.bool() || (target == A2 && op == Op::ReduceScatter);
        let repeat = if packed { 1 } else { rng.usize(1..=3) };
        let s = if packed { c } else { repeat * c + rng.usize(..4) };
        let skip = rng.bool();
        let mut rig = Rig::new(
            target,
            ranks as u32,
            &tiling(target.0, op, |config| config.set_skip_local_rank_copy(skip.into()).unwrap()),
        );
        fill(&mut rig);
        let call = |rank| {
            let (commit, send, recv, data_type) = (true, address(rank, Place::Send), address(rank, Place::Recv), INT32);
            let (count, stride, repeat) = (c as u64, if packed { 0 } else { s as u64 }, repeat as u8);
            match op {
                Op::AllReduce => Call::AllReduce { commit, send, recv, count, data_type, op: 0, repeat },
                Op::AllGather => Call::AllGather { commit, send, recv, count, data_type, stride, repeat },
                Op::AlltoAll => Call::AlltoAll { commit, send, recv, count, data_type, stride, repeat },
                _ => Call::ReduceScatter { commit, send, recv, count, data_type, op: 0, stride, repeat },
            }
        };
        rig.expect(0, call, "0");
        assert_eq!(rig.serve(), repeat);
        for r in 0..ranks {
            let mut expected = vec![0; ELEMENTS];
            for (p, at) in (0..ranks).flat_map(|p| (0..repeat * c).map(move |at| (p, at))) {
                match op {
                    Op::AllReduce => expected[at] += input(p, at),
                    Op::ReduceScatter => expected[at] += input(p, at + r * s),
                    _ if skip && p == r && target.0 == Platform::A2 => {}
                    Op::AllGather => expected[at + p * s] = input(p, at),
                    _ => expected[at + p * s] = input(p, at + r * s),
                }
            }
            assert_eq!(
                output(&mut rig, r),
                expected,
                "{op} on {target:?}, rank {r} of {ranks}, {repeat} x {c}, stride {s}"
            );
        }
    }
}

#[test]
fn all_to_all_v_follows_its_formula_in_rounds_and_in_steps() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..60 {
        let target = rng.choice([A3, AICPU_950, CCU]).unwrap();
        let (ranks, repeat, steps) = (rng.usize(2..=5), rng.usize(1..=3), target == A3 && rng.bool());
        let counts: Vec<Vec<usize>> = (0..ranks).map(|_| (0..ranks).map(|_| rng.usize(..6)).collect()).collect();
        let (from, to) = (|peer: usize| 20 * peer + 3, |peer: usize| 25 * (ranks - peer));
        let tiling = tiling(target.0, Op::AlltoAllV, |config| assert!(!steps || config.set_step_size(1).is_ok()));
        let mut rig = Rig::new(target, ranks as u32, &tiling);
        fill(&mut rig);
        for (r, sent) in counts.iter().enumerate() {
            let arrays: [&dyn Fn(usize) -> usize; 4] = [&|p| sent[p], &from, &|p| counts[p][r], &to];
            let words: Vec<u64> = arrays.iter().flat_map(|array| (0..ranks).map(|p| array(p) as u64)).collect();
            rig.set_words(address(r as u32, Place::Arrays), &words);
        }
        rig.expect(0, |rank| all_to_all_v(rank, address(rank, Place::Arrays), ranks as u32, false, repeat as u8), "0");
        let mut expected = vec![vec![0; ELEMENTS]; ranks];
        for (k, j) in (0..repeat).flat_map(|k| (0..if steps { ranks } else { 1 }).map(move |j| (k, j))) {
            rig.expect(0, |_| Call::Commit { handle: 0 }, "0");
            assert_eq!(rig.serve(), 1);
            for (r, expected) in expected.iter_mut().enumerate() {
                for p in (0..ranks).filter(|p| !steps || (p + j) % ranks == r) {
                    let c = counts[p][r];
                    (k * c..(k + 1) * c).for_each(|at| expected[to(p) + at] = input(p, from(r) + at));
                }
                assert_eq!(&output(&mut rig, r), expected, "{target:?}, round {k}, step {j}, rank {r}");
            }
        }
    }
}

#[test]
fn all_to_all_v_write_joins_both_halves_and_takes_the_own_part_whole() {
    let mut rig = Rig::new(CCU, 2, &tiling(CCU.0, Op::AlltoAllvWrite, |_| {}));
    for (rank, text) in [(0, b"abcdefghij"), (1, b"ABCDEFGHIJ")] {
        rig.memory.write(address(rank, Place::Send), text);
        rig.set_words(address(rank, Place::Arrays), &[2, 2, 3, 3, 0, 1, 6, 7]);
    }
    let call = |rank| {
        let (input, send_sizes) = (address(rank, Place::Send), address(rank, Place::Arrays));
        let (send_offsets, window_offset) = (send_sizes + 32, 6 * u64::from(rank));
        Call::AlltoAllvWrite { commit: true, input, send_offsets, send_sizes, window_offset, local_bytes: 4 }
    };
    rig.expect(0, call, "0");
    assert_eq!(rig.serve(), 1);
    let windows = [0, 1].map(|rank| rig.bytes(Span { address: address(rank, Place::Window), bytes: 12 }));
    assert_eq!(windows, [b"abcd\0\0ABGHI\0", b"bchij\0BCDE\0\0"]);
}
