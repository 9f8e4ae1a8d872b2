//! `hccl_sched/cann.h`: what the model offers tests beyond CANN's API.

use std::ffi::c_char;

use super::{guarded, text};
use crate::failure::{code, require};
use crate::faults::Fault;
use crate::runtime::lock;

#[unsafe(no_mangle)]
extern "C" fn hcclSchedCheckReleased() -> i32 {
    guarded("hcclSchedCheckReleased", || {
        let kinds = lock().unreleased().into_iter().filter(|(_, count)| *count > 0);
        let kinds: Vec<String> = kinds.map(|(kind, count)| format!("{kind}: {count}")).collect();
        require!(kinds.is_empty(), code::INVALID_PARAM, "not released are {}", kinds.join(", "));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hcclSchedInjectFailure(function: *const c_char, device: i32, skip: u32) {
    // SAFETY: the caller passes a C string.
    let function = unsafe { text(function) }.map(|name| String::from_utf8_lossy(name).into_owned());
    lock().fault = Some(Fault { function, device: (device >= 0).then_some(device), skip });
}

#[unsafe(no_mangle)]
extern "C" fn hcclSchedCancelFailure() -> i32 {
    lock().fault.take().is_some().into()
}
