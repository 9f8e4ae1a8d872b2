//! A CANN installation made of the model's library and the two C files here, and the library's hooks for tests.

use std::env;
use std::ffi::{CStr, c_char};
use std::fs;
use std::mem::ManuallyDrop;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hccl_sched_shim::{Cann, Installation};
use libloading::Library;
use tempfile::TempDir;

/// Holds the library for one test at a time, since its state is the process's.
pub(crate) struct Model {
    pub(crate) home: TempDir,
    /// Never closed, as the shim never closes it.
    library: ManuallyDrop<Library>,
    _turn: MutexGuard<'static, ()>,
}

/// Cargo leaves the library beside the test.
pub(crate) fn library_path() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libhccl_sched_cann.so")
}

fn compile(source: &str, library: &Path) {
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]);
    command.args(["-I../cann/include", &format!("tests/on_model/{source}"), "-o"]).arg(library).arg(library_path());
    assert!(command.status().unwrap().success());
}

impl Model {
    pub(crate) fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let home = tempfile::Builder::new().prefix("cann home").tempdir().unwrap();
        let lib64 = home.path().join("lib64");
        // Each group of functions but the runtime's is in the second library of its list.
        compile("direct.c", &lib64.join("libascendcl.so"));
        compile("package.c", &home.path().join("package/op_api/lib/libcust_opapi.so"));
        symlink("libascendcl.so", lib64.join("libmc2_client.so")).unwrap();
        for name in ["libacl_rt.so", "libhccl.so", "libopapi.so"] {
            symlink(library_path(), lib64.join(name)).unwrap();
        }
        // SAFETY: the library has no initialisers of its own.
        Self { home, library: ManuallyDrop::new(unsafe { Library::new(library_path()) }.unwrap()), _turn: turn }
    }

    pub(crate) fn load(&self) -> Cann {
        Cann::load(&Installation::at(self.home.path()).unwrap()).unwrap()
    }

    /// Makes a call on `device` fail, after `skip` of its kind.
    pub(crate) fn inject(&self, function: Option<&CStr>, device: i32, skip: u32) {
        // SAFETY: the signature is the header's.
        unsafe {
            let inject = self.library.get::<unsafe extern "C" fn(*const c_char, i32, u32)>(b"hcclSchedInjectFailure");
            inject.unwrap()(function.map_or(null(), CStr::as_ptr), device, skip);
        }
    }

    /// Calls a function that takes nothing and returns a code.
    pub(crate) fn call(&self, function: &str) -> i32 {
        // SAFETY: the tests name only such functions.
        unsafe { self.library.get::<unsafe extern "C" fn() -> i32>(function.as_bytes()).unwrap()() }
    }

    #[track_caller]
    pub(crate) fn assert_released(&self, after: &str) {
        if self.call("hcclSchedCheckReleased") != 0 {
            // SAFETY: the signature is the header's, and a call has just failed.
            let message = unsafe {
                let recent = self.library.get::<unsafe extern "C" fn() -> *const c_char>(b"aclGetRecentErrMsg");
                CStr::from_ptr(recent.unwrap()())
            };
            panic!("after {after}: {message:?}");
        }
    }
}
