//! Runs the one-line cases in `tests/kernels`. `cases.h` there describes them.

use std::fs;
use std::path::Path;

use hccl_sched_core::{Platform, Rule, Severity};
use hccl_sched_cxx::Compiled;
use hccl_sched_sim::{Checker, Error, Report, Verdict};

use crate::support::{build, compilers};

/// What is wrong with the outcome of the case on `line`, if anything.
fn judge(program: &Compiled, platform: Platform, line: u32, expected: &str) -> Option<String> {
    let run = || Checker::new(platform).window_bytes(line.into()).max_steps(20_000_000).run(program);
    let (kind, words) = expected.split_once(':').map_or((expected, ""), |(kind, words)| (kind, words.trim()));
    match run() {
        Err(Error::Refused { reason, .. }) if kind == "refused" && reason.contains(words) => None,
        Err(error) => Some(error.to_string()),
        Ok(report) if kind == "pass" => {
            let is_clean = |report: &&Report| {
                report.verdict == Verdict::Pass && report.findings.iter().all(|found| found.rule != Rule::BufferOverrun)
            };
            [report, run().unwrap()].iter().find(|report| !is_clean(report)).map(ToString::to_string)
        }
        Ok(report) => {
            let (kind, severity, verdict) = match kind.strip_prefix("warning ") {
                Some(rule) => (rule, Severity::Warning, Verdict::Pass),
                None => (kind, Severity::Error, Verdict::Fail),
            };
            let holds = report.findings.iter().filter(|finding| finding.severity == severity).any(|finding| {
                let is_placed = finding.labels.iter().flat_map(|label| &label.frames).any(|frame| frame.line == line);
                finding.rule.name() == kind && finding.to_string().contains(words) && is_placed
            });
            (!holds || report.verdict != verdict).then(|| report.to_string())
        }
    }
}

fn run_cases(name: &str) {
    run_cases_on(name, Platform::A3, &compilers());
}

/// The second chip has the same headers, so one compiler is enough for it.
fn run_cases_on_both_chips(name: &str) {
    run_cases(name);
    run_cases_on(name, Platform::Ascend950, &compilers()[..1]);
}

fn run_cases_on(name: &str, platform: Platform, compilers: &[&str]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels").join(name);
    let text = fs::read_to_string(&path).unwrap();
    let cases: Vec<_> =
        (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("// => ")?.1))).collect();
    assert_eq!(cases.len(), text.matches("CASE ").count());
    let mut faults = Vec::new();
    for compiler in compilers {
        let program =
            build(platform).compiler(compiler).file(&path).compile().unwrap_or_else(|error| panic!("{error}"));
        for &(line, expected) in &cases {
            let (older, newer) = expected.split_once(" | 950 => ").unwrap_or((expected, expected));
            let expected = if platform == Platform::A3 { older } else { newer };
            let describe =
                |got| format!("{name}:{line} on {platform} with {compiler}: expected {expected}, got\n{got}");
            faults.extend(judge(&program, platform, line, expected).map(describe));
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
    run_cases_on_both_chips("local_memory.cpp");
}

#[test]
fn vector_calls_agree_with_plain_loops() {
    run_cases_on_both_chips("vector.cpp");
}

#[test]
fn arithmetic_and_conversions_agree_with_plain_loops() {
    run_cases_on_both_chips("arithmetic.cpp");
}

#[test]
fn reductions_and_rearrangements_agree_with_plain_loops() {
    run_cases_on_both_chips("arrangement.cpp");
}

#[test]
fn copies_put_each_element_in_its_place() {
    run_cases_on_both_chips("copies.cpp");
}

#[test]
fn arguments_that_a_device_gets_wrong_are_findings() {
    run_cases_on_both_chips("arguments.cpp");
}

#[test]
fn atomics_and_the_librarys_waits_order_cores() {
    run_cases_on_both_chips("turns.cpp");
}

#[test]
fn matmul_agrees_with_plain_loops() {
    run_cases_on_both_chips("matmul.cpp");
}

#[test]
fn a_matmul_client_waits_for_its_answers() {
    run_cases_on_both_chips("matmul_clients.cpp");
}

#[test]
fn mmad_and_fixpipe_agree_with_plain_loops() {
    run_cases_on_both_chips("cube.cpp");
}

#[test]
fn nothing_that_goes_by_a_skipped_product_passes() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/skipped_products.cpp");
    let program = build(Platform::A2).file(path).compile().unwrap();
    let verdicts = |skips| {
        let checker = Checker::new(Platform::A2).skip_products(skips);
        [1, 2, 3, 4, 5, 6, 7].map(|case| checker.clone().window_bytes(case).run(&program).unwrap().verdict)
    };
    let (pass, open) = (Verdict::Pass, Verdict::Inconclusive);
    assert_eq!(verdicts(false), [pass, pass, pass, pass, Verdict::Fail, Verdict::Fail, pass]);
    assert_eq!(verdicts(true), [pass, open, open, open, Verdict::Fail, Verdict::Fail, open]);
}

#[test]
fn a_dispatch_in_the_style_of_shipping_operators_is_judged() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/quantised_dispatch.cpp");
    let (build, checker) = (build(Platform::A3).file(path), Checker::new(Platform::A3).ranks(4));
    checker.run(&build.compile().unwrap()).unwrap().assert_pass();
    assert_eq!(checker.run(&build.define("ONE_SIDE").compile().unwrap()).unwrap().verdict, Verdict::Fail);
}
