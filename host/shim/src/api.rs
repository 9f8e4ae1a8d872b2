//! The C signatures of the CANN functions that the shim calls, grouped by the libraries that define them.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_char, c_void};

use crate::installation::Source;
use crate::{Error, Installation};

/// Any of CANN's opaque handles, or a device address.
pub(crate) type Raw = *mut c_void;

macro_rules! functions {
    ($group:ident in $libraries:expr; $(fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[derive(Debug)]
        pub(crate) struct $group {
            $(pub(crate) $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl $group {
            pub(crate) const SOURCE: Source = Source { libraries: &$libraries, functions: &[$(stringify!($name)),*] };

            pub(crate) fn bind(installation: &Installation) -> Result<Self, Error> {
                Ok(Self {$($name: {
                    let address = installation.address(stringify!($name), Self::SOURCE.libraries)?;
                    // SAFETY: the field's type is the signature in CANN's headers.
                    unsafe { address.cast() }
                },)*})
            }
        }
    };
}

const RUNTIME: [&str; 2] = ["libacl_rt.so", "libascendcl.so"];
const OPERATOR_BASE: [&str; 2] = ["libnnopbase.so", "libopapi.so"];

functions! {
    Runtime in RUNTIME;
    fn aclInit(*const c_char) -> i32;
    fn aclFinalize() -> i32;
    fn aclGetRecentErrMsg() -> *const c_char;
    fn aclrtGetDeviceCount(*mut u32) -> i32;
    fn aclrtGetSocName() -> *const c_char;
    fn aclrtSetDevice(i32) -> i32;
    fn aclrtResetDevice(i32) -> i32;
    fn aclrtCreateContext(*mut Raw, i32) -> i32;
    fn aclrtSetCurrentContext(Raw) -> i32;
    fn aclrtDestroyContext(Raw) -> i32;
    fn aclrtCreateStream(*mut Raw) -> i32;
    fn aclrtDestroyStream(Raw) -> i32;
    fn aclrtDestroyStreamForce(Raw) -> i32;
    fn aclrtSynchronizeStreamWithTimeout(Raw, i32) -> i32;
    fn aclrtMalloc(*mut Raw, usize, i32) -> i32;
    fn aclrtFree(Raw) -> i32;
    fn aclrtMemcpy(Raw, usize, *const c_void, usize, i32) -> i32;
}

functions! {
    Hccl in ["libhcomm.so", "libhccl.so"];
    fn HcclCommInitAll(u32, *mut i32, *mut Raw) -> i32;
    fn HcclGetCommName(Raw, *mut c_char) -> i32;
    fn HcclCommDestroy(Raw) -> i32;
    fn HcclGetErrorString(i32) -> *const c_char;
}

functions! {
    Tensors in OPERATOR_BASE;
    fn aclCreateTensor(*const i64, u64, i32, *const i64, i64, i32, *const i64, u64, Raw) -> Raw;
    fn aclDestroyTensor(Raw) -> i32;
    fn aclCreateIntArray(*const i64, u64) -> Raw;
    fn aclDestroyIntArray(Raw) -> i32;
}

functions! {
    Executors in OPERATOR_BASE;
    fn aclSetAclOpExecutorRepeatable(Raw) -> i32;
    fn aclDestroyAclOpExecutor(Raw) -> i32;
}

functions! {
    Binaries in RUNTIME;
    fn aclrtBinaryLoadFromFile(*const c_char, Raw, *mut Raw) -> i32;
    fn aclrtBinaryGetFunction(Raw, *const c_char, *mut Raw) -> i32;
    fn aclrtBinaryGetFunctionByEntry(Raw, u64, *mut Raw) -> i32;
    fn aclrtLaunchKernelWithHostArgs(Raw, u32, Raw, Raw, Raw, usize, Raw, usize) -> i32;
    fn aclrtGetHardwareSyncAddr(*mut Raw) -> i32;
    fn aclrtBinaryUnLoad(Raw) -> i32;
}

functions! {
    Windows in ["libhccl.so", "libmc2_client.so"];
    fn HcclAllocComResourceByTiling(Raw, Raw, Raw, *mut Raw) -> i32;
}

/// Copies a string that CANN owns.
///
/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for a pointer that is not null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().trim().to_owned())
}
