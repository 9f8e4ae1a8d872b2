//! `hccl/hccl.h`: communicators.

use std::ffi::c_char;

use super::{Out, array, call, give, release};
use crate::failure::code::{HCCL_INTERNAL, HCCL_PARA, HCCL_PTR, HCCL_RUNTIME};
use crate::failure::{Result, require};
use crate::group::Communicator;
use crate::handle::Handle;
use crate::runtime::lock;
use crate::stream::CHANGED;

fn communicator(handle: Handle) -> Result<Communicator> {
    lock().communicators.get("comm", handle).cloned()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn HcclCommInitAll(count: u32, devices: *const i32, communicators: *mut Handle) -> i32 {
    call("HcclCommInitAll", || {
        require!(!devices.is_null(), HCCL_PTR, "devices is null");
        require!(!communicators.is_null(), HCCL_PTR, "comms is null");
        require!(count > 0, HCCL_PARA, "ndev is 0");
        let mut runtime = lock();
        let present = runtime.initialised().map_err(|failure| failure.with_code(HCCL_RUNTIME))?.devices;
        require!(count <= present, HCCL_PARA, "ndev is {count}, but there are {present} devices");
        // SAFETY: the caller passes `count` devices.
        let handles = runtime.connect(&unsafe { array("devices", devices, count.into(), count.into(), HCCL_PTR) }?)?;
        // SAFETY: the caller has room for `count` handles.
        unsafe { communicators.copy_from(handles.as_ptr(), handles.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn HcclGetCommName(handle: Handle, buffer: *mut u8) -> i32 {
    call("HcclGetCommName", || {
        let name = format!("{}\0", communicator(handle)?.group.name);
        require!(!buffer.is_null(), HCCL_PTR, "commName is null");
        // SAFETY: the caller has room for 128 bytes, and a name is a short prefix and a number.
        unsafe { buffer.copy_from(name.as_ptr(), name.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn HcclGetRankSize(handle: Handle, size: Out<'_, u32>) -> i32 {
    call("HcclGetRankSize", || {
        give("rankSize", size, HCCL_PTR, || Ok(communicator(handle)?.group.devices.len() as u32))
    })
}

#[unsafe(no_mangle)]
extern "C" fn HcclGetRankId(handle: Handle, rank: Out<'_, u32>) -> i32 {
    call("HcclGetRankId", || give("rank", rank, HCCL_PTR, || Ok(communicator(handle)?.rank as u32)))
}

#[unsafe(no_mangle)]
extern "C" fn HcclCommDestroy(handle: Handle) -> i32 {
    release("HcclCommDestroy", None, || {
        lock().communicators.remove("comm", handle)?;
        // Ranks that wait for this one can stop.
        CHANGED.notify_all();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn HcclGetErrorString(code: i32) -> *const c_char {
    let text = match code {
        0 => c"no error",
        HCCL_PARA => c"invalid parameter",
        HCCL_PTR => c"null pointer",
        HCCL_INTERNAL => c"internal error",
        HCCL_RUNTIME => c"runtime error",
        _ => c"an error that the model does not return",
    };
    text.as_ptr()
}
