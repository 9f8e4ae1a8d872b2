//! Signal handlers belong to the whole process, so this test has one to itself.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use hccl_sched_sim::{Checker, Platform};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGURG, c_int};

const SIGNALS: [c_int; 7] = [SIGURG, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP];

static CALLS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

extern "C" fn count<const WHICH: usize>(_: c_int) {
    CALLS[WHICH].fetch_add(1, SeqCst);
}

fn handler(signal: c_int) -> usize {
    // SAFETY: only reads the present action, into a plain C struct.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn install(signal: c_int, handler: extern "C" fn(c_int)) -> usize {
    // SAFETY: the handlers only add to an atomic.
    unsafe { libc::signal(signal, handler as usize) };
    handler as usize
}

fn check(meanwhile: impl Fn()) {
    Checker::new(Platform::A2).ranks(1).check(|_| meanwhile()).unwrap().assert_pass();
}

#[test]
fn a_check_leaves_the_handlers_of_others_alone() {
    install(SIGURG, count::<0>);
    let before = SIGNALS.map(handler);
    // SAFETY: the signal has a handler.
    check(|| assert_eq!(unsafe { libc::raise(SIGURG) }, 0));
    assert_eq!(SIGNALS.map(handler), before);
    assert_eq!(CALLS.each_ref().map(|calls| calls.load(SeqCst)), [1, 0], "a signal that is no guest's is passed on");

    // A later check does not bring back the handler that the first one has met.
    let second = install(SIGURG, count::<1>);
    // SAFETY: as above.
    check(|| assert_eq!(unsafe { libc::raise(SIGURG) }, 0));
    assert_eq!(handler(SIGURG), second);
    assert_eq!(CALLS.each_ref().map(|calls| calls.load(SeqCst)), [1, 1]);

    // One that is installed during a check stays.
    let third = std::cell::Cell::new(0);
    check(|| third.set(install(SIGTRAP, count::<0>)));
    assert_eq!(handler(SIGTRAP), third.get());
}
