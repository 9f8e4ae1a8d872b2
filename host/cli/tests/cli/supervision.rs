//! Kernels that endanger the checker's process, and machines that deny it what it needs.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("hazards.cpp", include_str!("kernels/hazards.cpp"));
    folder
}

fn check(folder: &Folder, hazard: &str, options: &str) -> Value {
    folder.run_with(&[("HAZARD", hazard)], &format!("check hazards.cpp --format json {options}")).json()
}

#[track_caller]
fn assert_inconclusive(report: &Value, reason: &str) {
    assert!(report["verdict"] == "inconclusive" && report["reasons"].to_string().contains(reason), "{report:#}");
}

/// Waits for something that another process is about to bring about.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    (0..6000).find_map(|_| look().or_else(|| (sleep(Duration::from_millis(10)), None).1)).expect("it never happened")
}

/// The check's process, and the one that its host function forks.
fn processes(folder: &Folder) -> [u32; 2] {
    ["check.pid", "offspring.pid"]
        .map(|name| eventually(|| fs::read_to_string(folder.path(name)).ok()?.trim().parse().ok()))
}

fn await_end(process: u32) {
    let lives = |status: String| !status.contains("State:\tZ");
    eventually(|| (!fs::read_to_string(format!("/proc/{process}/status")).is_ok_and(lives)).then_some(()));
}

#[test]
fn a_process_that_ends_early_is_no_pass() {
    let folder = folder();
    assert_eq!(check(&folder, "none", "")["verdict"], "pass");
    assert_inconclusive(&check(&folder, "signal", ""), "SIGTERM");
    assert_inconclusive(&check(&folder, "exit", ""), "exit status: 0");
    assert_inconclusive(&check(&folder, "crash at exit", ""), "ended early");
}

#[test]
fn a_double_free_is_no_pass() {
    let report = check(&folder(), "double free", "--time-budget 0.5");
    assert!(report["verdict"] != "pass" && report.to_string().contains("free"), "{report:#}");
}

#[test]
fn a_busy_library_call_is_stopped_in_each_configuration_of_a_sweep() {
    let report = check(&folder(), "spin", "--time-budget 0.2 --ranks 2,3 --jobs 2");
    for index in 0..2 {
        assert_inconclusive(&report["configurations"][index], "stopped from outside");
    }
}

#[test]
fn memory_counts_when_it_is_touched_and_the_page_says_so() {
    let folder = folder();
    // 64 ranks reserve terabytes.
    assert_eq!(check(&folder, "none", "--memory-budget 200M --ranks 64")["verdict"], "pass");
    assert_inconclusive(&check(&folder, "allocation", "--memory-budget 200M --timeline page.html"), "--memory-budget");
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains("memory budget of 200MiB"));
}

#[test]
fn a_blocked_check_is_stopped_with_all_that_it_started() {
    let folder = folder();
    assert_inconclusive(&check(&folder, "offspring", "--time-budget 0.5"), "blocked");
    processes(&folder).into_iter().for_each(await_end);
}

#[test]
fn no_process_outlives_a_killed_command() {
    let folder = folder();
    let mut command = folder.command("check hazards.cpp --time-budget 600").env("HAZARD", "offspring").spawn().unwrap();
    let processes = processes(&folder);
    command.kill().unwrap();
    command.wait().unwrap();
    processes.into_iter().for_each(await_end);
}

#[test]
fn a_limit_on_address_space_and_a_full_disk_are_named() {
    let folder = Folder::new();
    folder.run_after("ulimit -v 8000000", "check sum.cpp").refuses("`ulimit -v` is 8000000");
    let run = folder.run("check sum.cpp --output /dev/full").exits(2);
    assert!(run.stdout.starts_with("pass") && run.stderr.contains("The disk is full"), "{run:#?}");
}
