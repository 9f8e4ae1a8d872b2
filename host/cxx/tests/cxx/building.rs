//! What is refused before anything runs, and our own C++ under strict warnings.

use std::process::Command;

use hccl_sched_core::Platform;
use hccl_sched_cxx::Error;
use tempfile::TempDir;

use crate::support::{PRELUDE, build, compilers, write};

fn error_of(compiler: &str, source: &str) -> Error {
    let folder = TempDir::new().unwrap();
    let file = write(&folder, "kernel.cpp", format!("{PRELUDE}{source}"));
    build(Platform::A2).compiler(compiler).file(file).compile().unwrap_err()
}

#[test]
fn missing_inputs_are_named() {
    let folder = TempDir::new().unwrap();
    let file = write(&folder, "kernel.cpp", "");
    let message = |build: hccl_sched_cxx::Build| build.compile().unwrap_err().to_string();
    assert!(message(build(Platform::A2).file("absent.cpp")).starts_with("cannot read absent.cpp"));
    assert!(message(build(Platform::A2).file(folder.path())).ends_with("not a regular file"));
    assert!(message(build(Platform::A2).file(&file).include("absent")).starts_with("cannot read absent"));
    assert!(message(build(Platform::A2).file(&file).compiler("no-such-c++")).contains("compiler `no-such-c++`"));
    assert!(message(build(Platform::A2).file(&file).compiler("true")).contains("neither GCC nor clang"));
    assert!(message(build(Platform::A2).file(&file).cache(&file)).contains("HCCL_SCHED_CACHE"));
    assert!(message(build(Platform::A2).file(&file)).starts_with("no host function"));
}

#[test]
fn a_compile_error_shows_the_users_line() {
    for compiler in compilers() {
        let error = error_of(compiler, "void f() { misspelt(); }");
        assert!(matches!(&error, Error::Compile(output) if output.contains("kernel.cpp:3:")), "{error}");
        let error = error_of(compiler, "void helper();\nHCCL_SCHED_HOST(rank) { helper(); }");
        assert!(matches!(&error, Error::Compile(output) if output.contains("helper()")), "{error}");
    }
}

#[test]
fn calls_that_the_model_lacks_are_refused_by_name() {
    let source = "void f(LocalTensor<float> t) { SoftMax(t, t); AscendC::Novel(t); t.GetShapeInfo(); }";
    for compiler in compilers() {
        let Error::NotModelled { names, .. } = error_of(compiler, source) else { panic!("{compiler}") };
        assert_eq!(names, ["`GetShapeInfo`", "`Novel`", "`SoftMax`"], "{compiler}");
    }
}

#[test]
fn threads_and_huge_globals_are_refused() {
    let threads = "#include <pthread.h>\nHCCL_SCHED_HOST(rank) { pthread_t t; pthread_create(&t, 0, 0, 0); }";
    assert!(error_of(compilers()[0], threads).to_string().contains("starts threads"));
    let own = "thread_local int n;\nHCCL_SCHED_HOST(rank) { n++; }";
    assert!(error_of(compilers()[0], own).to_string().contains("thread_local"));
    let huge = "char big[1 << 29];\nHCCL_SCHED_HOST(rank) { big[0] = 1; }";
    assert!(error_of(compilers()[0], huge).to_string().contains("limit of 256 MiB"));
}

#[test]
fn every_file_is_embedded_and_free_of_warnings() {
    let folder = TempDir::new().unwrap();
    hccl_sched_ascendc::files().for_each(|(path, text)| drop(write(&folder, path, text)));
    let kernels = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels")).unwrap();
    let mut sources: Vec<_> = kernels.map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.ends_with("vector.cpp") || path.ends_with("local_memory.cpp"));
    sources.push(folder.path().join("runtime/runtime.cpp"));
    for compiler in compilers() {
        let mut command = Command::new(compiler);
        command.args(["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-I"]);
        let output = command.arg(folder.path().join("include")).args(&sources).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
