//! The command line, run as a user runs it. `UPDATE_EXPECT=1 cargo test` rewrites the snapshots and `docs/rules.md`.

mod check;
mod coverage;
mod inspect;
mod manual;
mod operators;
mod supervision;
mod sweep;
mod timeline;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_hccl-sched");
const SUM: &str = include_str!("kernels/sum.cpp");

/// A user's folder, which starts with `sum.cpp`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("sum.cpp", SUM);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs `hccl-sched` with the words of `line`.
    fn run(&self, line: &str) -> Run {
        self.run_with(&[], line)
    }

    fn run_with(&self, environment: &[(&str, &str)], line: &str) -> Run {
        Run::of(self.command(line).envs(environment.iter().copied()))
    }

    /// Runs `line` in a shell that has run `setting`.
    fn run_after(&self, setting: &str, line: &str) -> Run {
        Run::of(self.program("sh").args(["-c", &format!(r#"{setting} && exec "$0" {line}"#), BINARY]))
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("HCCL_SCHED_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        for name in ["HCCL_BUFFSIZE", "NO_COLOR", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        command
    }
}

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// The command must have refused its input, with a message that holds `cause`.
    #[track_caller]
    fn refuses(self, cause: &str) {
        let run = self.exits(2);
        assert!(run.stderr.contains(cause) && run.stdout.is_empty(), "expected {cause:?}: {run:#?}");
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Standard output without what differs from run to run: times, and the paths of the binary and the cache.
    fn stable(&self) -> String {
        let line = |line: &str| match (line.split_once(" execution"), line.split_once("Replay this schedule: ")) {
            (Some((start, _)), _) if line.ends_with("to compile") => format!("{start} execution...\n"),
            (_, Some((start, _))) => format!("{start}Replay this schedule: ...\n"),
            _ => format!("{line}\n"),
        };
        self.stdout.lines().map(line).collect()
    }
}

/// The number of the first line of `sum.cpp` that holds `text`.
fn line_of(text: &str) -> usize {
    SUM.lines().position(|line| line.contains(text)).unwrap() + 1
}
