//! The checker against SPIN, on the Wait and Finalize protocol with and without its barrier.
//!
//! It needs `spin` and `cc`, so it runs only with `--ignored`. `HCCL_SCHED_PROMELA` names another model than
//! `queue.pml`, which must take the macros `R`, `C`, `T` and `NO_BARRIER`.

use std::path::{Path, PathBuf};
use std::process::Command;

use hccl_sched_sim::{Checker, DataType, KernelType, Op, Platform, ReduceOp, Rule, Verdict};

#[derive(Clone, Copy, Debug)]
struct Size {
    ranks: u32,
    cores: u32,
    tasks: u32,
    barrier: bool,
}

fn output(folder: &Path, command: &mut Command) -> String {
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} fails:\n{text}");
    text
}

fn spin_finds_a_hang(model: &Path, Size { ranks, cores, tasks, barrier }: Size) -> bool {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    std::fs::copy(model, folder.join("model.pml")).unwrap_or_else(|error| panic!("{}: {error}", model.display()));
    let macros = [format!("-DR={ranks}"), format!("-DC={cores}"), format!("-DT={tasks}")];
    output(
        folder,
        Command::new("spin").args(macros).args((!barrier).then_some("-DNO_BARRIER")).args(["-a", "model.pml"]),
    );
    // Only the largest searches take longer than the optimiser.
    let level = if barrier && ranks * cores * tasks > 12 { "-O1" } else { "-O0" };
    output(
        folder,
        Command::new("cc").args([level, "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c"]),
    );
    let text = output(folder, Command::new(folder.join("pan")).args(["-n", "-w20"]));
    let hangs = text.contains("pan:1: invalid end state");
    let complete = !text.contains("Search not completed") && !text.contains("max search depth too small");
    assert!(hangs || complete && text.contains("errors: 0"), "SPIN gives neither a hang nor a proof:\n{text}");
    hangs
}

fn checker_finds_a_hang(platform: Platform, Size { ranks, cores, tasks, barrier }: Size) -> bool {
    let checked = Checker::new(platform).ranks(ranks).blocks(cores).check(|rank| {
        let (x, y) = (rank.alloc_with("x", &[1i32]), rank.alloc("y", 4));
        rank.tiling(&[rank.config(Op::AllReduce, DataType::Int32)]);
        rank.launch(KernelType::MixAiv10, |core| {
            let hccl = core.hccl();
            for _ in 0..tasks {
                let handle = hccl.all_reduce(x, y, 1, DataType::Int32, ReduceOp::Sum);
                hccl.commit(handle);
                hccl.wait(handle);
            }
            if barrier {
                core.sync_all();
            }
            hccl.finalize();
        });
    });
    let report = checked.unwrap();
    if report.verdict != Verdict::Pass {
        report.assert_fails(Rule::EarlyFinalize);
    }
    report.verdict != Verdict::Pass
}

#[test]
#[ignore = "needs spin and cc"]
fn spin_and_the_checker_find_the_same_hangs() {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/spin/queue.pml");
    let model = std::env::var_os("HCCL_SCHED_PROMELA").map_or_else(own, PathBuf::from);
    let grid = [(1, 1), (1, 2), (1, 4), (2, 1), (2, 2), (2, 3), (3, 1), (3, 2)];
    let mut counts = [0; 2];
    for (ranks, cores) in grid {
        for (tasks, barrier) in [(1, true), (1, false), (3, true), (3, false)] {
            let size = Size { ranks, cores, tasks, barrier };
            let hangs = spin_finds_a_hang(&model, size);
            counts[usize::from(hangs)] += 1;
            for &platform in Platform::ALL.iter().filter(|platform| ranks >= platform.min_ranks()) {
                assert_eq!(checker_finds_a_hang(platform, size), hangs, "{size:?} on {platform}");
            }
        }
    }
    println!("{}: both prove {} sizes, and find a hang in {}", model.display(), counts[0], counts[1]);
    assert!(!counts.contains(&0), "the model gives one verdict for every size");
}
