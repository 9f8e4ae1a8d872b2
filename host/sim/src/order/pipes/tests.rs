use std::collections::BTreeSet;

use super::*;

fn random_run(rng: &mut fastrand::Rng, room: u32) -> Run {
    Run::strided(rng.u32(..room), rng.u32(1..5), rng.u32(..9), rng.u32(1..6))
}

fn bytes(run: Run) -> BTreeSet<u32> {
    run.pieces().flatten().collect()
}

#[test]
fn runs_share_what_their_bytes_share() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let (a, b) = (random_run(&mut rng, 30), random_run(&mut rng, 30));
        assert_eq!(a.first_shared(b), bytes(a).intersection(&bytes(b)).next().copied(), "{a:?} {b:?}");
    }
}

/// The plain judge keeps, for each pipe and set, the very instructions that have finished.
#[test]
fn conflicts_agree_with_sets_of_finished_instructions() {
    let mut verdicts = [0; 2];
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut pipes = Pipes::new(Platform::A2, CoreKind::Aiv, false);
        let mut all: Vec<Touch> = Vec::new();
        let mut known: [BTreeSet<usize>; Pipe::COUNT] = Default::default();
        let mut sets: [Option<BTreeSet<usize>>; 3] = Default::default();
        // Without waits of the scalar unit, the lists grow until they are pruned.
        let waiters = &[Pipe::S, Pipe::V, Pipe::Mte2, Pipe::Mte3][seed as usize % 2..];
        for _ in 0..if seed % 10 == 1 { 1500 } else { 150 } {
            let (pipe, key) = ([Pipe::S, Pipe::V, Pipe::Mte2, Pipe::Mte3][rng.usize(..4)], rng.usize(..3));
            let before = &known[pipe as usize] | &known[0];
            match rng.u8(..8) {
                0 | 1 => {
                    pipes.set(pipe, key as u32);
                    sets[key] = Some((0..all.len()).filter(|&at| all[at].work.pipe == pipe).chain(before).collect());
                }
                2 | 3 => {
                    let to = waiters[rng.usize(..waiters.len())];
                    pipes.wait(to, key as u32);
                    known[to as usize].extend(sets[key].take().into_iter().flatten());
                }
                _ => {
                    let run =
                        if seed % 10 == 1 { Run::strided(rng.u32(..40), 1, 0, 1) } else { random_run(&mut rng, 200) };
                    let touch = Touch { work: Work { name: "", pipe, nature: Nature::Plain }, run, writes: rng.bool() };
                    let races = |(at, earlier): &(usize, &Touch)| {
                        !before.contains(at)
                            && (earlier.writes || touch.writes)
                            && (earlier.work.pipe != Pipe::S || earlier.writes && pipe != Pipe::S)
                            && !bytes(earlier.run).is_disjoint(&bytes(run))
                    };
                    let is_warning = all.iter().enumerate().filter(races).map(|(_, it)| it.work.pipe == Pipe::S).min();
                    assert_eq!(pipes.judge(touch).map(|found| found.is_warning()), is_warning, "seed {seed}");
                    verdicts[usize::from(is_warning.is_some())] += 1;
                    pipes.record(touch, &Site::default());
                    all.push(touch);
                }
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 2000), "{verdicts:?}");
}

#[test]
fn each_block_of_a_store_has_a_tick_of_its_own() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let (device, bytes, count) = (rng.u64(..2000), rng.u64(1..1500), rng.u64(1..5));
        let (null, device_pitch) = (std::ptr::null_mut(), bytes + rng.u64(..1200));
        let pieces =
            Pieces { device, device_pitch, local: null, defined: null, local_pitch: 0, bytes, count, issue: None };
        let ticks = Ticks::of_store(&pieces);
        let starts = (0..count).map(|piece| device + piece * device_pitch);
        let parts = starts.flat_map(|start| crate::order::cut(start..start + bytes, BLOCK));
        let pairs: BTreeSet<_> = parts.map(|part| (part.start / BLOCK, ticks.of(part.start))).collect();
        assert!(pairs.iter().zip(pairs.iter().skip(1)).all(|(a, b)| a.0 < b.0 && a.1 < b.1), "{pieces:?}");
        assert!(pairs.iter().all(|&(_, tick)| tick < ticks.count()), "{pieces:?}");
    }
}
