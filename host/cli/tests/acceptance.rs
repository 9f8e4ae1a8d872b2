//! Runs the `// case: ARGS => EXPECTED` lines of the kernels in `tests/acceptance` and `device/examples`.
//!
//! `EXPECTED` is `pass`, or an error that must be among the findings (`a|b`: either). A plain `cargo test` runs a quick
//! subset, and `-- --include-ignored` runs all. `HCCL_SCHED_BINARY` names another binary to test, such as a release.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

const QUICK: [&str; 4] =
    ["queue/all_reduce.cpp", "queue/query_no_wait.cpp", "memory/stale_flag.cpp", "vector/misaligned_operand.cpp"];

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut trials = Vec::new();
    for kernel in ["tests/acceptance", "device/examples"].iter().flat_map(|folder| kernels(&root.join(folder))) {
        let text = fs::read_to_string(&kernel).unwrap();
        for case in text.lines().filter_map(|line| line.strip_prefix("// case:")) {
            let name = format!("{}{case}", kernel.strip_prefix(&root).unwrap().display());
            let quick = QUICK.iter().any(|quick| kernel.ends_with(quick));
            let (kernel, case) = (kernel.clone(), case.to_owned());
            trials.push(Trial::test(name, move || run(&kernel, &case)).with_ignored_flag(!quick));
        }
    }
    assert!(trials.iter().any(|trial| !trial.has_ignored_flag()), "no case was found");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn kernels(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return path.extension().filter(|extension| *extension == "cpp").map(|_| path.to_owned()).into_iter().collect();
    };
    let mut found: Vec<_> = entries.flat_map(|entry| kernels(&entry.unwrap().path())).collect();
    found.sort();
    found
}

fn run(kernel: &Path, case: &str) -> Result<(), Failed> {
    let (arguments, expected) = case.rsplit_once("=>").ok_or("the case has no `=>`")?;
    let binary = env::var_os("HCCL_SCHED_BINARY").unwrap_or(env!("CARGO_BIN_EXE_hccl-sched").into());
    let output = Command::new(binary)
        .arg("check")
        .arg(kernel)
        .args(shlex::split(arguments).ok_or("the case has an open quote")?)
        .args(["--format", "json"])
        .env("HCCL_SCHED_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
        .env_remove("HCCL_BUFFSIZE")
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("{}, no report: {}", output.status, String::from_utf8_lossy(&output.stderr)))?;
    let findings = report["findings"].as_array().ok_or("the report has no findings")?;
    let errors = findings.iter().filter(|finding| finding["severity"] == "error");
    let errors: Vec<_> = errors.filter_map(|finding| finding["rule"].as_str()).collect();
    let verdict = (output.status.code(), report["verdict"].as_str());
    let holds = match expected.trim() {
        "pass" => verdict == (Some(0), Some("pass")) && errors.is_empty(),
        rules => verdict == (Some(1), Some("fail")) && rules.split('|').any(|rule| errors.contains(&rule)),
    };
    if holds { Ok(()) } else { Err(format!("{}: {report:#}", output.status).into()) }
}
