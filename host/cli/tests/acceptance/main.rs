//! Runs the `// case: ARGS => EXPECTED` lines of the kernels in the folders below.
//!
//! `EXPECTED` is `pass`, which allows no assumption; `assumed`, a pass with or without one; or a rule that the check has
//! to report (`a|b`: one of the two). In the `EXACT` folders there must be no other error, and the warnings must be those
//! that follow `with`. A list of platforms is a case for each. A case runs in its kernel's folder.
//!
//! A case that fails also has its [timeline] judged.
//!
//! A plain `cargo test` runs one case for each result that a kernel file expects, and `-- --include-ignored` runs all.
//! `HCCL_SCHED_BINARY` names another binary to test, such as a release.

mod timeline;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use hccl_sched_core::Rule;
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const LOOSE: [&str; 2] = ["tests/acceptance", "device/examples"];
const EXACT: [&str; 2] = ["tests/rules", "tests/patterns"];
/// These depend on which accesses the compiler announces, and how, so they also run under clang.
const ALSO_CLANG: [&str; 2] = ["tests/acceptance/memory", "tests/acceptance/polling"];

#[derive(Clone)]
struct Case {
    kernel: PathBuf,
    arguments: Vec<String>,
    /// `pass`, `assumed`, or the errors that will do.
    outcomes: Vec<String>,
    warnings: Vec<String>,
    exact: bool,
}

fn main() -> ExitCode {
    let kernels_in = |folders: [&str; 2]| folders.map(|folder| kernels(&Path::new(ROOT).join(folder))).concat();
    let exact = kernels_in(EXACT);
    let cases: Vec<_> =
        kernels_in(LOOSE).iter().chain(&exact).flat_map(|kernel| cases(kernel, exact.contains(kernel))).collect();
    let unbroken: Vec<_> = Rule::ALL.iter().filter(|rule| !cases.iter().any(|case| case.breaks(rule.name()))).collect();
    let mut trials = vec![
        Trial::test("every rule has a case that breaks it", move || {
            ensure(unbroken.is_empty(), format!("{unbroken:?}"))
        }),
        Trial::test("the kernels compile without warnings", move || compile(&exact)).with_ignored_flag(true),
    ];
    let mut covered = HashSet::new();
    for case in cases {
        let path = case.kernel.strip_prefix(ROOT).unwrap();
        let name = format!("{} {} => {}", path.display(), case.arguments.join(" "), case.outcomes.join("|"));
        if ALSO_CLANG.iter().any(|folder| path.starts_with(folder)) {
            let case = case.clone();
            trials.push(
                Trial::test(format!("{name} (clang)"), move || case.run(Some("clang++"))).with_ignored_flag(true),
            );
        }
        let first = covered.insert((case.kernel.clone(), case.outcomes.clone(), case.warnings.clone()));
        trials.push(Trial::test(name, move || case.run(None)).with_ignored_flag(!first));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn ensure(holds: bool, otherwise: String) -> Result<(), Failed> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn kernels(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        assert!(path.exists(), "{} is missing", path.display());
        return path.extension().filter(|extension| *extension == "cpp").map(|_| path.to_owned()).into_iter().collect();
    };
    let mut found: Vec<_> = entries.flat_map(|entry| kernels(&entry.unwrap().path())).collect();
    found.sort();
    found
}

fn cases(kernel: &Path, exact: bool) -> Vec<Case> {
    let text = fs::read_to_string(kernel).unwrap();
    let mut cases = Vec::new();
    for line in text.lines().filter_map(|line| line.strip_prefix("// case:")) {
        let (arguments, expected) = line.rsplit_once("=>").expect("a case has a `=>`");
        let (outcomes, warnings) = expected.split_once(" with ").unwrap_or((expected, ""));
        let mut arguments = shlex::split(arguments).expect("a case closes its quotes");
        let platforms = match arguments.iter().position(|argument| argument == "--platform") {
            Some(at) => arguments.drain(at..at + 2).nth(1).unwrap(),
            None => "950".into(),
        };
        for variant in arguments.iter().filter_map(|argument| variants(argument, exact)).flat_map(|all| all.split('+'))
        {
            let known = ["aicpu", "ccu"].contains(&variant) || text.contains(&format!("\"{variant}\""));
            assert!(known, "{} has no variant `{variant}`", kernel.display());
        }
        cases.extend(platforms.split(',').map(|platform| Case {
            kernel: kernel.to_owned(),
            arguments: [vec!["--platform".into(), platform.into()], arguments.clone()].concat(),
            outcomes: outcomes.trim().split('|').map(Into::into).collect(),
            warnings: warnings.split_whitespace().map(Into::into).collect(),
            exact,
        }));
    }
    cases
}

/// The value of `-DCASE`, which `tests/rules/common.h` also takes from the environment to save compilations.
fn variants(argument: &str, exact: bool) -> Option<&str> {
    argument.strip_prefix("-DCASE=").filter(|_| exact)
}

fn compile(kernels: &[PathBuf]) -> Result<(), Failed> {
    let mut command = Command::new("c++");
    command.args("-std=c++17 -fsyntax-only -Wall -Wextra -Werror -D__NPU_ARCH__=2201 -DCASE=any -I".split(' '));
    let output = command.arg(Path::new(ROOT).join("device/ascendc/include")).args(kernels).output()?;
    ensure(output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

impl Case {
    fn breaks(&self, rule: &str) -> bool {
        self.exact && (self.outcomes == [rule] || self.warnings.iter().any(|warning| warning == rule))
    }

    fn run(&self, compiler: Option<&str>) -> Result<(), Failed> {
        let binary = env::var_os("HCCL_SCHED_BINARY").unwrap_or(env!("CARGO_BIN_EXE_hccl-sched").into());
        let mut command = Command::new(fs::canonicalize(binary)?);
        command.current_dir(self.kernel.parent().unwrap());
        command.arg("check").arg(self.kernel.file_name().unwrap()).args(["--format", "json"]);
        command.env("HCCL_SCHED_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env_remove("HCCL_BUFFSIZE").env_remove("CASE").envs(compiler.map(|compiler| ("CXX", compiler)));
        for argument in &self.arguments {
            match variants(argument, self.exact) {
                Some(variants) => command.env("CASE", variants),
                None => command.arg(argument),
            };
        }
        let folder = tempfile::tempdir()?;
        let page = (!["pass", "assumed"].contains(&&*self.outcomes[0])).then(|| folder.path().join("page.html"));
        command.args(page.iter().flat_map(|page| ["--timeline".as_ref(), page.as_os_str()]));
        let output = command.output()?;
        let report: Value = serde_json::from_slice(&output.stdout)
            .map_err(|_| format!("{}, no report: {}", output.status, String::from_utf8_lossy(&output.stderr)))?;
        let findings = report["findings"].as_array().ok_or("the report has no findings")?;
        let [errors, mut warnings] = ["error", "warning"].map(|severity| {
            let findings = findings.iter().filter(|finding| finding["severity"] == severity);
            findings.filter_map(|finding| finding["rule"].as_str()).collect::<Vec<_>>()
        });
        let verdict = (output.status.code(), report["verdict"].as_str());
        let passes = verdict == (Some(0), Some("pass")) && errors.is_empty();
        let holds = match self.outcomes[0].as_str() {
            "pass" => passes && report["assumptions"].as_array().is_some_and(Vec::is_empty),
            "assumed" => passes,
            _ => verdict == (Some(1), Some("fail")) && self.outcomes.iter().any(|rule| errors.contains(&&**rule)),
        };
        warnings.sort_unstable_by_key(|found| self.warnings.iter().position(|expected| expected == found));
        // One execution can show several of the expected errors, as when a stale flag is taken and then cleared.
        let once = self.outcomes.iter().filter(|rule| errors.contains(&rule.as_str())).count();
        let no_others = !self.exact || (errors.len() == once && warnings == self.warnings);
        ensure(holds && no_others, format!("{}: {report:#}", output.status))?;
        page.map_or(Ok(()), |page| timeline::judge(&fs::read_to_string(page)?))
    }
}
