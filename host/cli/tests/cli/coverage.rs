//! What a proof covered: lines as lcov, and the calls that no core reached.

use std::collections::BTreeMap;

use crate::Folder;

const BRANCHES: &str = include_str!("kernels/branches.cpp");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("my kernels/branches.cpp", BRANCHES);
    folder
}

fn place(text: &str) -> String {
    format!("branches.cpp:{}", BRANCHES.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn a_lines_count_is_the_number_of_configurations_that_ran_it() {
    let folder = folder();
    let compilers =
        ["c++", "clang++"].into_iter().filter(|name| folder.program(name).arg("--version").output().is_ok());
    for (compiler, modes) in compilers.flat_map(|compiler| ["0", "1", "0,1"].map(|modes| (compiler, modes))) {
        let line = format!("check 'my kernels/branches.cpp' -DMODE={modes} --coverage lines.info");
        folder.run_with(&[("CXX", compiler)], &line).exits(0);
        let lcov = String::from_utf8(folder.read("lines.info")).unwrap();
        let counts = lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
        let counts: BTreeMap<usize, usize> = counts.map(|(at, n)| (at.parse().unwrap(), n.parse().unwrap())).collect();
        for (text, number) in BRANCHES.lines().zip(1..).skip(1) {
            let count = counts.get(&number).copied();
            match text.split_once("// ran:") {
                Some((_, ran)) => {
                    let expected = modes.split(',').filter(|mode| ran.contains(mode)).count();
                    assert_eq!(count, Some(expected), "{compiler}, modes {modes}: {text}");
                }
                None if text.contains("continue") => assert_eq!(count.unwrap_or(0), 0, "{compiler}"),
                None if text.contains("HCCL_SCHED_HOST") => assert_eq!(count, None, "{compiler}"),
                None => {}
            }
        }
        let hit = counts.values().filter(|&&count| count > 0).count();
        assert!(lcov.starts_with("TN:\nSF:my kernels/branches.cpp\n") && lcov.matches("SF:").count() == 1, "{lcov}");
        assert!(lcov.ends_with(&format!("LF:{}\nLH:{hit}\nend_of_record\n", counts.len())), "{lcov}");
    }
}

#[test]
fn a_pass_names_the_calls_that_no_core_reached_in_any_configuration() {
    let folder = folder();
    let report = |modes| folder.run(&format!("check 'my kernels/branches.cpp' -DMODE={modes}")).exits(0).stdout;
    let [finalize, wait, barrier] = ["Finalize", "CrossCoreWaitFlag", "PipeBarrier"].map(place);
    let never =
        format!("No core reached Hccl::Finalize at {finalize}, CrossCoreWaitFlag at {wait}, PipeBarrier at {barrier}.");
    for modes in ["0", "0,1"] {
        assert!(report(modes).contains(&never), "{}", report(modes));
    }
    assert!(report("1").contains(&format!("SyncAll at {}, SyncAll at ", place("SyncAll"))), "{}", report("1"));
    assert!(!folder.run("check sum.cpp").exits(0).stdout.contains("No core reached"));
}

#[test]
fn coverage_never_replaces_an_input() {
    Folder::new().run("check sum.cpp --coverage sum.cpp").refuses("both an input and an output");
}

#[test]
fn a_file_has_one_name_however_it_is_included() {
    let folder = folder();
    folder.write("deep/er/check.cpp", "#include \"../../my kernels/branches.cpp\"\n");
    std::os::unix::fs::symlink("deep/er", folder.path("link")).unwrap();
    for (check, name) in [("deep/er", "my kernels"), ("link", "link/../../my kernels")] {
        folder.run(&format!("check {check}/check.cpp -DMODE=0 --coverage lines.info")).exits(0);
        let lcov = String::from_utf8(folder.read("lines.info")).unwrap();
        assert!(lcov.starts_with(&format!("TN:\nSF:{name}/branches.cpp\n")), "{lcov}");
    }
}

#[test]
fn gaps_in_a_file_that_is_in_use_are_named_first() {
    let folder = folder();
    let unused = "#include \"kernel_operator.h\"\nvoid Unused(AscendC::Hccl<>& hccl) { hccl.Commit(0); }\n";
    folder.write("all.cpp", format!("{unused}#include \"my kernels/branches.cpp\"\n"));
    let report = folder.run("check all.cpp -DMODE=0").exits(0).stdout;
    assert!(report.contains(&format!("{}, Hccl::Commit at all.cpp:2.", place("PipeBarrier"))), "{report}");
}
