//! No sequence of calls, and no bytes in memory, make anything panic. Overflow checks are on in tests.

use std::collections::HashSet;

use fastrand::Rng;
use hccl_sched_core::{
    Call, CcuRevision, CoreSet, KernelType, Memory, Op, Platform, Step,
    schedule::{Action, Failure, Line, RankState, Schedule},
    tiling::TilingSet,
};

use crate::rig::*;

/// Mostly `usual`, so that runs get past the first check.
fn wild(rng: &mut Rng, usual: u64) -> u64 {
    match rng.u8(..40) {
        0 => 0,
        1 => u64::MAX - rng.u64(..64),
        2 => rng.u64(..) >> rng.u32(..64),
        _ => usual,
    }
}

fn call(rng: &mut Rng, op: Op, context: u64, tiling: u64, arrays: u64) -> Call {
    let [send, recv, count, data_type, reduce, stride, repeat, handle, queue, arrays] =
        [1 << 24, 1 << 25, 4, 2, 0, 0, rng.choice([1, 1, 2, 70]).unwrap(), rng.u64(..2), 0, arrays]
            .map(|usual| wild(rng, usual));
    let (data_type, repeat, handle, queue) = (data_type as u32, repeat as u8, handle as i8, queue as u16);
    let (commit, sync) = (rng.u8(..4) != 0, rng.u8(..4) != 0);
    match (rng.u8(..30), op) {
        (0, _) => Call::InitV2 { context: wild(rng, context), tiling: wild(rng, tiling) },
        (1, _) => rng.choice([Call::Init { context, tiling: stride }, Call::SetCcTiling { tiling: send }]).unwrap(),
        (2, _) => Call::SetCcTilingV2 { offset: wild(rng, 64) },
        (3, _) => Call::Query { handle },
        (4, _) => Call::Iterate { sync, handle, slices: recv, len: wild(rng, 1) as u8 as u16 },
        (5, _) => Call::InterHcclGroupSync { group: queue as i8, handle },
        (6, _) => Call::QueueBarrier { scope: reduce as u32, queue },
        (7, _) => Call::Finalize { sync },
        (8, _) => Call::GetWindowsOutAddr { rank: stride as u32 },
        (9..=12, _) => Call::Commit { handle },
        (13..=21, _) => Call::Wait { handle },
        (_, Op::AllReduce) => Call::AllReduce { commit, send, recv, count, data_type, op: reduce as u32, repeat },
        (_, Op::AllGather) => Call::AllGather { commit, send, recv, count, data_type, stride, repeat },
        (_, Op::AlltoAll) => Call::AlltoAll { commit, send, recv, count, data_type, stride, repeat },
        (_, Op::AlltoAllV) => all_to_all_v(0, arrays.min(u64::MAX - 64), 2, commit, repeat),
        (_, Op::BatchWrite) => Call::BatchWrite { commit, records: send, count: count as u32, queue },
        (_, Op::ReduceScatter) => {
            Call::ReduceScatter { commit, send, recv, count, data_type, op: reduce as u32, stride, repeat }
        }
        _ => {
            let send_offsets = arrays.wrapping_add(32);
            Call::AlltoAllvWrite {
                commit,
                input: send,
                send_offsets,
                send_sizes: arrays,
                window_offset: stride,
                local_bytes: count,
            }
        }
    }
}

fn any_tiling(rng: &mut Rng, platform: Platform, op: Op) -> Vec<u8> {
    let op = if platform == Platform::A3 && op == Op::AlltoAllvWrite { Op::AlltoAll } else { op };
    tiling(platform, op, |config| {
        if platform == Platform::A3 && rng.bool() {
            config.set_step_size(rng.u8(..3)).unwrap();
            config.set_queue_num(u16::from(op == Op::BatchWrite));
            config.set_comm_block_num(2);
        }
        config.set_skip_buffer_window_copy(if rng.u8(..8) == 0 { 2 } else { 0 }).unwrap();
        config.set_debug_mode(if rng.u8(..16) == 0 { 1 } else { 2 }).unwrap();
    })
}

fn inspect(rig: &mut Rig, step: Step) {
    let memory = &mut rig.memory;
    match step {
        Step::Round(round) => {
            for peer in [0, 1, 2, u32::MAX] {
                let blocks = [round.send_block(memory, peer), round.recv_block(memory, peer)];
                assert!(blocks.iter().flatten().all(|block| block.bytes != 0));
                round.writes_to(memory, peer);
            }
            let _ =
                (round.agrees_with(memory, &round), round.check_writes(memory, &mut ()), round.staged_bytes(memory));
        }
        Step::Copies(copies) => drop(copies.record(memory, u32::MAX)),
        _ => {}
    }
}

#[test]
fn clients_and_servers_survive_any_calls_and_any_bytes() {
    let (mut rng, mut outcomes) = (Rng::with_seed(3), HashSet::new());
    for _ in 0..1000 {
        let (target, op) = (rng.choice([A2, A3, AICPU_950, CCU, CCU]).unwrap(), *rng.choice(Op::ALL).unwrap());
        let revision = rng.choice([CcuRevision::A, CcuRevision::B]).unwrap();
        let mut rig = Rig::launch(Default::default(), target, revision, 2, &any_tiling(&mut rng, target.0, op));
        let arrays = address(0, Place::Arrays);
        rig.set_words(arrays, &[2, 2, 0, 200, 2, 2, 0, 200].map(|usual| wild(&mut rng, usual)));
        let mut rank = rig.ranks.swap_remove(0);
        if rng.bool() {
            rank.cores = rank.cores.map(|client| client.lenient());
        }
        for _ in 0..60 {
            let call = call(&mut rng, op, address(0, Place::Context), TILING, arrays);
            if let Err(violation) = rank.cores[rng.usize(..2)].call(&mut rig.memory, &mut (), &call) {
                assert!(violation.is_error() && !violation.to_string().contains('{'), "{violation}");
                outcomes.insert(violation.rule);
            }
            if rng.u8(..6) == 0 {
                let used = *rig.memory.0.keys().nth(rng.usize(..rig.memory.0.len())).unwrap();
                rig.memory.write(used & !7, &wild(&mut rng, u64::MAX).to_le_bytes());
            }
            let queue = rng.u8(..3);
            if let Ok(step) = rank.server.step(&mut rig.memory, &mut (), queue) {
                inspect(&mut rig, step);
            }
            rank.server.complete(&mut rig.memory, &mut (), queue);
        }
    }
    assert!(outcomes.len() >= 25, "the calls reach only {outcomes:?}");
}

#[test]
fn the_validator_ends_on_any_schedule() {
    let (mut rng, mut rules, mut passed) = (Rng::with_seed(4), HashSet::new(), 0);
    let mut ranks = [RankState::new(), RankState::new()];
    for _ in 0..5000 {
        let ((platform, server), op) =
            (rng.choice([A2, A3, AICPU_950, CCU, CCU]).unwrap(), *rng.choice(Op::ALL).unwrap());
        let set_up =
            [Call::InitV2 { context: Schedule::CONTEXT, tiling: Schedule::TILING }, Call::SetCcTilingV2 { offset: 64 }];
        let mut lines = set_up.map(|call| Line::new(CoreSet::first(2, 4), Action::Call(call))).to_vec();
        for _ in 0..rng.u8(..6) {
            let call = call(&mut rng, op, Schedule::CONTEXT, Schedule::TILING, Schedule::ARRAYS);
            let action = if rng.u8(..5) == 0 { Action::SyncAll { aiv_only: rng.bool() } } else { Action::Call(call) };
            let cores = CoreSet::first(u32::from(rng.u8(..8) == 0), rng.choice([1, 4, 4]).unwrap());
            lines.push(Line::new(cores, action).on_ranks(wild(&mut rng, 3)));
        }
        lines.push(Line::new(CoreSet::first(0, 4), Action::Call(Call::Finalize { sync: true })));
        let tiling = any_tiling(&mut rng, platform, op);
        let mut schedule = Schedule::new(platform, 2, &tiling, &lines);
        (schedule.server, schedule.arrays) = (server, &[2, 2, 0, 200, 2, 2, 0, 200]);
        schedule.revision = rng.choice([CcuRevision::A, CcuRevision::B]).unwrap();
        schedule.kernel_type = if rng.bool() { KernelType::MixAic12 } else { *rng.choice(KernelType::ALL).unwrap() };
        match schedule.validate(&mut ranks, |warning| assert!(!warning.violation.is_error())) {
            Ok(()) => passed += 1,
            Err(Failure::Broken(finding)) => drop(rules.insert(finding.violation.rule)),
            Err(other) => panic!("{other}"),
        }
    }
    assert!(passed >= 100 && rules.len() >= 25, "{passed} pass, and the rest reach only {rules:?}");
}

#[test]
fn a_damaged_tiling_is_read_or_refused() {
    let (mut rng, mut refused) = (Rng::with_seed(5), 0);
    for _ in 0..5000 {
        let platform = *rng.choice(Platform::ALL).unwrap();
        let mut bytes = any_tiling(&mut rng, platform, Op::AlltoAllV);
        for _ in 0..3 {
            bytes[rng.choice([0, 4, 8, 11, 42, 45, 66, 67, 208, 336]).unwrap()] = rng.u8(..) >> rng.u8(..8);
        }
        bytes.truncate(rng.usize(..2000));
        match TilingSet::parse(&bytes, platform) {
            Ok(set) => assert!(set.groups() <= 8),
            Err(_) => refused += 1,
        }
    }
    assert!((500..4900).contains(&refused), "{refused}");
}
