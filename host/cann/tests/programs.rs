//! Builds C and C++ programs against the headers and the shared library, as a user would, and runs them.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Cargo leaves the library beside the test.
fn library_folder() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    let failure = || format!("{command:?}: {}\n{text}{}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(text.clone()) } else { Err(failure()) }
}

fn succeed(command: &mut Command) -> String {
    output(command).unwrap_or_else(|failure| panic!("{failure}"))
}

fn compiler(variable: &str, default: &str) -> Command {
    let mut command = Command::new(env::var_os(variable).unwrap_or(default.into()));
    command.current_dir(ROOT).args(["-Wall", "-Wextra", "-Werror", "-pedantic", "-Iinclude", "-Iinclude/aclnnop"]);
    command
}

fn build(sources: &[&str], program: &Path) {
    let folder = library_folder();
    let mut command = compiler("CXX", "c++");
    command.args(["-std=c++17", "-pthread", "-o"]).arg(program);
    command.args(sources.iter().map(|name| format!("tests/programs/{name}.cpp")));
    succeed(command.arg("-L").arg(&folder).args(["-lhccl_sched_cann", "-Xlinker", "-rpath", "-Xlinker"]).arg(&folder));
}

/// A program that sees no setting of the caller's, and cannot hang the test.
fn program(path: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.arg("120").arg(path).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
    command
}

fn headers(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { headers(&path) } else { vec![path] }).collect()
}

#[test]
fn every_scenario_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scenarios");
    build(&["main", "runtime", "streams", "operators"], &path);
    let names = succeed(&mut program(&path));
    assert!(names.lines().count() > 20, "{names}");
    let failures: Vec<String> = names.lines().filter_map(|name| output(program(&path).arg(name)).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_program_with_only_the_operators_header_runs_on_both_chips() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bare");
    build(&["bare"], &path);
    for platform in ["a2", "950"] {
        succeed(program(&path).env("HCCL_SCHED_PLATFORM", platform));
    }
}

#[test]
fn each_header_stands_alone_in_c99_and_cpp11() {
    let mut headers = headers(&Path::new(ROOT).join("include"));
    succeed(compiler("CXX", "c++").args(["-fsyntax-only", "-std=c++11", "-xc++"]).args(&headers));
    headers.retain(|header| !header.ends_with("fp16_t.h"));
    // A constant that nothing uses is a warning only where the header is the main file.
    succeed(
        compiler("CC", "cc").args(["-fsyntax-only", "-std=c99", "-xc", "-Wno-unused-const-variable"]).args(&headers),
    );
}

#[test]
fn the_library_exports_exactly_what_the_headers_declare() {
    let text: String = headers(&Path::new(ROOT).join("include")).iter().flat_map(fs::read_to_string).collect();
    let prototypes = text.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let declared: BTreeSet<&str> =
        prototypes.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next()).collect();
    let library = library_folder().join("libhccl_sched_cann.so");
    let symbols = succeed(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library));
    assert_eq!(symbols.lines().filter_map(|line| line.rsplit(' ').next()).collect::<BTreeSet<_>>(), declared);
}
