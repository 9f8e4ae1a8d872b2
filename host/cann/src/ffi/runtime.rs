//! `acl/acl.h`: initialisation, devices, contexts and streams.

use std::ffi::c_char;
use std::ptr::null;
use std::time::Duration;

use hccl_sched_operator::Platform;
use hccl_sched_operator::quant::{OutputType, numerics};

use super::{Out, call, call_for, call_on, give, release};
use crate::failure::code::INVALID_PARAM;
use crate::failure::require;
use crate::handle::Handle;
use crate::runtime::{self, lock};
use crate::stream::Stream;
use crate::wait;

/// The file configures dumps and profiling, which the model does not have.
#[unsafe(no_mangle)]
extern "C" fn aclInit(_config_path: *const c_char) -> i32 {
    call("aclInit", || lock().initialise())
}

#[unsafe(no_mangle)]
extern "C" fn aclFinalize() -> i32 {
    release("aclFinalize", None, runtime::finalise)
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetSocName() -> *const c_char {
    call_for("aclrtGetSocName", null(), || {
        Ok(if lock().config()?.settings.platform == Platform::A2 { c"Ascend910B3" } else { c"Ascend950" }.as_ptr())
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetDeviceCount(count: Out<'_, u32>) -> i32 {
    call("aclrtGetDeviceCount", || give("count", count, INVALID_PARAM, || Ok(lock().config()?.devices)))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtSetDevice(device: i32) -> i32 {
    call_on("aclrtSetDevice", Some(device), || lock().set_device(device))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetDevice(device: Out<'_, i32>) -> i32 {
    call("aclrtGetDevice", || give("deviceId", device, INVALID_PARAM, || Ok(lock().current()?.device)))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtResetDevice(device: i32) -> i32 {
    release("aclrtResetDevice", Some(device), || runtime::reset_device(device))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtSynchronizeDevice() -> i32 {
    call("aclrtSynchronizeDevice", wait::synchronise_device)
}

#[unsafe(no_mangle)]
extern "C" fn aclrtCreateContext(context: Out<'_, Handle>, device: i32) -> i32 {
    call_on("aclrtCreateContext", Some(device), || {
        give("context", context, INVALID_PARAM, || lock().create_context(device))
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtSetCurrentContext(context: Handle) -> i32 {
    call("aclrtSetCurrentContext", || lock().set_current(context))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetCurrentContext(context: Out<'_, Handle>) -> i32 {
    call("aclrtGetCurrentContext", || give("context", context, INVALID_PARAM, || Ok(lock().current()?.handle)))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtDestroyContext(context: Handle) -> i32 {
    release("aclrtDestroyContext", None, || runtime::destroy_context(context))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtCreateStream(stream: Out<'_, Handle>) -> i32 {
    call("aclrtCreateStream", || {
        give("stream", stream, INVALID_PARAM, || {
            let mut runtime = lock();
            let context = runtime.current()?;
            Ok(runtime.streams.insert(Stream::new(context.handle, context.device)))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtSynchronizeStream(stream: Handle) -> i32 {
    call("aclrtSynchronizeStream", || wait::synchronise(stream, None))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtSynchronizeStreamWithTimeout(stream: Handle, milliseconds: i32) -> i32 {
    call("aclrtSynchronizeStreamWithTimeout", || {
        require!(milliseconds >= -1, INVALID_PARAM, "timeout is {milliseconds}, but must be -1 or milliseconds");
        wait::synchronise(stream, u64::try_from(milliseconds).ok().map(Duration::from_millis))
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtDestroyStream(stream: Handle) -> i32 {
    release("aclrtDestroyStream", None, || wait::destroy_stream(stream, false))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtDestroyStreamForce(stream: Handle) -> i32 {
    release("aclrtDestroyStreamForce", None, || wait::destroy_stream(stream, true))
}

#[unsafe(no_mangle)]
extern "C" fn aclFloat16ToFloat(value: u16) -> f32 {
    numerics::widen(OutputType::Float16, value)
}

#[unsafe(no_mangle)]
extern "C" fn aclFloatToFloat16(value: f32) -> u16 {
    numerics::narrow(OutputType::Float16, value)
}
