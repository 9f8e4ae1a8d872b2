//! What the tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hccl_sched_core::Platform;
use hccl_sched_cxx::Build;
use tempfile::TempDir;

pub(crate) const PRELUDE: &str = "#include \"hccl_sched/host.h\"\nusing namespace AscendC;\n";

/// Those of g++ and clang++ that are installed, or else the default.
pub(crate) fn compilers() -> Vec<&'static str> {
    let mut found = vec!["g++", "clang++"];
    found.retain(|compiler| Command::new(compiler).arg("--version").output().is_ok());
    if found.is_empty() { vec!["c++"] } else { found }
}

pub(crate) fn build(platform: Platform) -> Build {
    Build::new(platform).cache(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cxx-cache"))
}

pub(crate) fn write(folder: &TempDir, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}
