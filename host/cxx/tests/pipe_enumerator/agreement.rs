//! The property: the enumerator and the checker agree on whether a random program can fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use hccl_sched_core::Platform;
use hccl_sched_cxx::{Build, Compiled};
use hccl_sched_sim::{Checker, Verdict};

use crate::program::{Program, tables};
use crate::search::{Failure, Outcome};

/// Programs for each test, unless `HCCL_SCHED_CASES` says otherwise.
const CASES: u64 = 500;
/// How many share one compilation.
const BATCH: usize = 2000;

pub(crate) struct Family {
    pub(crate) generate: fn(Platform, u64) -> Program,
    pub(crate) enumerate: fn(Platform, &Program) -> Outcome,
    /// These must all occur, and each call must stand in a program that passes. Otherwise the generator has gone dull.
    pub(crate) failures: &'static [Failure],
    pub(crate) calls: &'static [&'static str],
    /// The share of programs on which the checker may be inconclusive.
    pub(crate) may_abstain: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Judgement {
    BothPass,
    BothPassByAnswer,
    BothFail(Failure),
    HarmlessMisuse,
    TooLarge,
    Inconclusive,
    FalsePass,
    FalseError,
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is no whole number")))
}

fn compile(platform: Platform, programs: &[Program]) -> Compiled {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(folder.path().join("tables.h"), tables(programs)).unwrap();
    let interpreter = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pipe_enumerator/interpreter.cpp");
    let build = Build::new(platform).file(interpreter).include(folder.path()).auto_sync(false);
    build.cache(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cxx-cache")).compile().unwrap_or_else(|it| panic!("{it}"))
}

pub(crate) fn agree(family: &Family, platform: Platform, first_seed: u64) {
    let (first, cases) =
        (setting("HCCL_SCHED_SEED").unwrap_or(first_seed), setting("HCCL_SCHED_CASES").unwrap_or(CASES));
    let (mut tally, mut calls, mut disagreements) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for seeds in Vec::from_iter(first..first + cases).chunks(BATCH) {
        let programs: Vec<_> = seeds.iter().map(|&seed| (family.generate)(platform, seed)).collect();
        let compiled = compile(platform, &programs);
        for ((program, seed), index) in programs.iter().zip(seeds).zip(0..) {
            let checker = Checker::new(platform).ranks(program.ranks as u32).blocks(1).window_bytes(4096 + 512 * index);
            let report = checker.run(&compiled).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{program}"));
            let outcome = (family.enumerate)(platform, program);
            let judgement = match (outcome, report.verdict) {
                (Outcome::TooLarge, _) => Judgement::TooLarge,
                (Outcome::Fails(_), Verdict::Pass) => Judgement::FalsePass,
                (Outcome::Fails(failure), Verdict::Fail) => Judgement::BothFail(failure),
                (Outcome::HoldsByAnswer, Verdict::Pass) => Judgement::BothPassByAnswer,
                (_, Verdict::Pass) => Judgement::BothPass,
                (Outcome::HoldsByLuck, Verdict::Fail) => Judgement::HarmlessMisuse,
                (_, Verdict::Fail) => Judgement::FalseError,
                _ => Judgement::Inconclusive,
            };
            *tally.entry(judgement).or_insert(0u64) += 1;
            match judgement {
                Judgement::BothPass => calls.extend(program.listings.iter().flatten().map(|op| op.name())),
                Judgement::FalsePass | Judgement::FalseError => disagreements.push(format!(
                    "{judgement:?} for HCCL_SCHED_SEED={seed} HCCL_SCHED_CASES=1:\n{program}\
                     The enumerator: {outcome:?}\nThe checker: {report}"
                )),
                _ => {}
            }
        }
        println!("{platform}: {tally:?}");
    }
    disagreements.sort_by_key(|text| text.lines().count());
    assert!(
        disagreements.is_empty(),
        "the shortest disagreements:\n{}",
        disagreements[..disagreements.len().min(8)].join("\n\n")
    );
    if cases >= CASES {
        let share = |judgement| tally.get(&judgement).map_or(0.0, |&count| count as f64 / cases as f64);
        assert!((0.25..0.75).contains(&share(Judgement::BothPass)) && share(Judgement::TooLarge) < 0.03);
        assert!(share(Judgement::Inconclusive) <= family.may_abstain && share(Judgement::HarmlessMisuse) < 0.02);
        assert_eq!(share(Judgement::BothPassByAnswer) > 0.0, family.failures.contains(&Failure::LocalRace));
        family.failures.iter().for_each(|&it| assert!(share(Judgement::BothFail(it)) > 0.0, "no {it:?}"));
        family.calls.iter().for_each(|&call| assert!(calls.contains(call), "no pass with {call}"));
    }
}
