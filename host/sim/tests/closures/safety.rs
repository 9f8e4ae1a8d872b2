//! What a check leaves behind in the process that calls it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc;

use hccl_sched_sim::Rule;

use crate::windows_only;

#[test]
fn a_core_that_hangs_in_a_scope_joins_its_threads() {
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
                intact.fetch_add((*std::hint::black_box(local) == [0x5a; 256]).into(), SeqCst);
            });
            while core.load_flag::<i32>(core.window(0)) == 0 {}
        });
    });
    report.assert_fails(Rule::Deadlock);
    assert!(started.load(SeqCst) >= 4);
    assert_eq!(intact.into_inner(), started.into_inner());
}
