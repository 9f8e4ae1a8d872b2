//! What a check leaves behind in the process that calls it.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc;

use hccl_sched_sim::{Core, Report, Rule};

use crate::windows_only;

/// Runs `kernel` in a scope whose thread borrows from the core, and asserts that all such threads are joined.
fn in_a_scope(kernel: impl Fn(&Core) + Sync) -> Report {
    let (started, intact) = (AtomicU32::new(0), AtomicU32::new(0));
    let report = windows_only(2, 2, |core| {
        let local = [0x5a_u8; 256];
        std::thread::scope(|scope| {
            // The thread runs on until the core's frames are being given up.
            let (_sender, receiver) = mpsc::channel::<()>();
            let (local, intact) = (&local, &intact);
            started.fetch_add(1, SeqCst);
            scope.spawn(move || {
                _ = receiver.recv();
                intact.fetch_add((*black_box(local) == [0x5a; 256]).into(), SeqCst);
            });
            kernel(core);
        });
    });
    assert!(started.load(SeqCst) > 0);
    assert_eq!(intact.into_inner(), started.into_inner());
    report
}

fn hang(core: &Core) {
    while core.load_flag::<i32>(core.window(0)) == 0 {}
}

fn recurse(step: &dyn Fn()) {
    let frame = black_box([0_u8; 1024]);
    step();
    if black_box(true) {
        recurse(step);
    }
    black_box(&frame);
}

#[test]
fn a_core_that_hangs_in_a_scope_joins_its_threads() {
    in_a_scope(hang).assert_fails(Rule::Deadlock);
}

#[test]
fn cores_join_their_threads_while_another_is_stuck_in_its_panic() {
    struct Barrier<'a>(&'a Core<'a>);
    impl Drop for Barrier<'_> {
        fn drop(&mut self) {
            self.0.sync_all();
        }
    }
    let report = in_a_scope(|core| {
        if (core.rank(), core.id().index) == (0, 0) {
            let _barrier = Barrier(core);
            std::panic::resume_unwind(Box::new(()));
        }
        hang(core);
    });
    assert!(report.errors().next().is_some() && !std::thread::panicking(), "{report}");
}

#[test]
fn a_core_that_fills_its_stack_in_a_scope_joins_its_threads() {
    let report = in_a_scope(|core| recurse(&|| _ = core.load::<i32>(core.window(0))));
    assert!(report.assert_fails(Rule::KernelCrash).message.contains("overflows its stack of 1 MiB"), "{report}");
}

#[test]
fn a_closure_that_cannot_be_unwound_ends_the_process() {
    match std::env::var("HAZARD").as_deref() {
        Ok("overflow") => return drop(windows_only(1, 1, |_| recurse(&|| ()))),
        Ok(_) => return drop(windows_only(1, 1, |_| std::process::abort())),
        Err(_) => {}
    }
    for hazard in ["overflow", "abort"] {
        let mut this_test = Command::new("sh");
        this_test.args(["-c", r#"ulimit -c 0 && exec "$0" cannot_be_unwound"#]).arg(std::env::current_exe().unwrap());
        let run = this_test.env("HAZARD", hazard).output().unwrap();
        assert_eq!(run.status.signal(), Some(libc::SIGABRT), "{run:?}");
        let says_so = String::from_utf8_lossy(&run.stderr).contains("a closure has overflowed its stack");
        assert_eq!(says_so, hazard == "overflow", "{run:?}");
    }
}
