//! Runs the one-line cases in `tests/kernels`. `cases.h` there describes them.

use std::fs;
use std::path::Path;

use hccl_sched_core::Platform;
use hccl_sched_cxx::Compiled;
use hccl_sched_sim::{Checker, Error, Verdict};

use crate::support::{build, compilers};

/// What is wrong with the outcome of the case on `line`, if anything.
fn judge(program: &Compiled, line: u32, expected: &str) -> Option<String> {
    let run = || Checker::new(Platform::A3).window_bytes(line.into()).max_steps(20_000_000).run(program);
    let (kind, words) = expected.split_once(':').map_or((expected, ""), |(kind, words)| (kind, words.trim()));
    match run() {
        Err(Error::Refused { reason, .. }) if kind == "refused" && reason.contains(words) => None,
        Err(error) => Some(error.to_string()),
        Ok(report) if kind == "pass" => {
            [report, run().unwrap()].iter().find(|report| report.verdict != Verdict::Pass).map(ToString::to_string)
        }
        Ok(report) => {
            let holds = report.errors().any(|finding| {
                let is_placed = finding.labels.iter().flat_map(|label| &label.frames).any(|frame| frame.line == line);
                finding.rule.name() == kind && finding.to_string().contains(words) && is_placed
            });
            (!holds).then(|| report.to_string())
        }
    }
}

fn run_cases(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels").join(name);
    let text = fs::read_to_string(&path).unwrap();
    let cases: Vec<_> =
        (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("// => ")?.1))).collect();
    assert_eq!(cases.len(), text.matches("CASE ").count());
    let mut faults = Vec::new();
    for compiler in compilers() {
        let program =
            build(Platform::A3).compiler(compiler).file(&path).compile().unwrap_or_else(|error| panic!("{error}"));
        for &(line, expected) in &cases {
            let describe = |outcome| format!("{name}:{line} with {compiler}: expected {expected}, but got\n{outcome}");
            faults.extend(judge(&program, line, expected).map(describe));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn every_access_to_device_memory_is_seen() {
    run_cases("accesses.cpp");
}

#[test]
fn crashes_become_findings_at_the_users_line() {
    run_cases("crashes.cpp");
}

#[test]
fn shared_globals_are_refused_and_others_start_afresh() {
    run_cases("globals.cpp");
}

#[test]
fn launches_start_the_cores_that_the_kernel_declares() {
    run_cases("launches.cpp");
}

#[test]
fn local_memory_and_queues_are_judged() {
    run_cases("local_memory.cpp");
}

#[test]
fn vector_calls_agree_with_plain_loops() {
    run_cases("vector.cpp");
}

#[test]
fn a_dispatch_in_the_style_of_shipping_operators_is_judged() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/quantised_dispatch.cpp");
    let (build, checker) = (build(Platform::A3).file(path), Checker::new(Platform::A3).ranks(4));
    checker.run(&build.compile().unwrap()).unwrap().assert_pass();
    assert_eq!(checker.run(&build.define("ONE_SIDE").compile().unwrap()).unwrap().verdict, Verdict::Fail);
}
