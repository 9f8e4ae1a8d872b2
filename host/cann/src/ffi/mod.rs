//! The exported functions, one module for each header.
//!
//! Each runs its body through [`call`] or one of its kin, which keep panics in and the message for
//! `aclGetRecentErrMsg`. The safety contract of all of them is C's: a host pointer is null or points to what the
//! header says.
#![allow(unsafe_code, non_snake_case)]

mod aclnn;
mod hccl;
mod memory;
mod runtime;
mod testing;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::io::Write;
use std::mem::MaybeUninit;
use std::ptr::null;

use crate::failure::{Failure, Result, contain};
use crate::runtime::lock;

/// A pointer through which a function returns a value.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

#[derive(Default)]
struct Messages {
    unread: Option<CString>,
    /// Kept for as long as the caller may use its pointer.
    read: Option<CString>,
}

thread_local! {
    static MESSAGES: RefCell<Messages> = RefCell::default();
}

/// Runs the body of `function`, and returns its code.
fn guarded(function: &str, body: impl FnOnce() -> Result) -> i32 {
    let Err(Failure { code, message }) = contain(function, body) else { return 0 };
    let message = format!("{function}: {message}");
    if std::env::var_os("ASCEND_SLOG_PRINT_TO_STDOUT").is_some_and(|value| value == "1") {
        let _ = writeln!(std::io::stdout(), "hccl-sched: error {code}: {message}");
    }
    // A call from an exit handler finds the thread's storage gone, and has only the code.
    let _ = MESSAGES.try_with(|messages| messages.borrow_mut().unread = CString::new(message).ok());
    code
}

/// [`guarded`], for a call on `device` that an injected failure prevents.
fn call_on(function: &str, device: Option<i32>, body: impl FnOnce() -> Result) -> i32 {
    guarded(function, || {
        lock().inject(function, device)?;
        body()
    })
}

/// [`call_on`] the thread's current device.
fn call(function: &str, body: impl FnOnce() -> Result) -> i32 {
    call_on(function, None, body)
}

/// A call that gives something back. It does so even under an injected failure, since no caller could do better.
fn release(function: &str, device: Option<i32>, body: impl FnOnce() -> Result) -> i32 {
    guarded(function, || {
        let injected = lock().inject(function, device);
        body().and(injected)
    })
}

/// [`call`], for a function that returns its result, or `failed`.
fn call_for<T>(function: &str, mut failed: T, body: impl FnOnce() -> Result<T>) -> T {
    call(function, || body().map(|value| failed = value));
    failed
}

fn out<'a, T>(name: &str, pointer: Out<'a, T>, code: i32) -> Result<&'a mut MaybeUninit<T>> {
    pointer.ok_or_else(|| Failure::new(code, format!("{name} is null")))
}

/// Stores `value` through a pointer that must not be null, and does not compute it otherwise.
fn give<T>(name: &str, pointer: Out<'_, T>, code: i32, value: impl FnOnce() -> Result<T>) -> Result {
    out(name, pointer, code)?.write(value()?);
    Ok(())
}

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller vouches for a pointer that is not null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// Copies an array of at most `limit` elements.
///
/// # Safety
/// `first` is null or points to `count` elements.
unsafe fn array<T: Copy>(name: &str, first: *const T, count: u64, limit: u64, code: i32) -> Result<Vec<T>> {
    match count {
        0 => Ok(Vec::new()),
        _ if first.is_null() => Err(Failure::new(code, format!("{name} is null"))),
        _ if count > limit => Err(Failure::new(code, format!("{name} has {count} elements; the limit is {limit}"))),
        // SAFETY: the caller vouches for the elements.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count as usize) }.to_vec()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn aclGetRecentErrMsg() -> *const c_char {
    let take = |messages: &RefCell<Messages>| {
        let messages = &mut *messages.borrow_mut();
        messages.read = messages.unread.take();
        messages.read.as_deref().map_or(null(), CStr::as_ptr)
    };
    MESSAGES.try_with(take).unwrap_or(null())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_under_the_lock_is_an_error_code_and_later_calls_work() {
        for (function, code) in [("aclrtMalloc", 507000), ("aclnnTransMatmulWeight", 561000), ("HcclGetRankId", 4)] {
            let broken = || {
                let _runtime = lock();
                panic!("planted in {function}")
            };
            assert_eq!(call(function, broken), code);
            // SAFETY: the message lasts until the next one is fetched.
            let message = unsafe { text(aclGetRecentErrMsg()) }.unwrap();
            assert_eq!(message, format!("{function}: a bug in hccl-sched: planted in {function}").as_bytes());
            assert_eq!(call(function, || Ok(())), 0);
        }
    }
}
