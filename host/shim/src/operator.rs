//! Calls an operator through its two entry points, `aclnnXxxGetWorkspaceSize` and `aclnnXxx`.
//!
//! The first one's parameters differ by operator. A tuple of Rust values stands for them, and its type gives the C
//! signature, so no adapter has to be compiled.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use crate::api::{Executors, Raw};
use crate::installation::{Address, address};
use crate::{Cann, Error, IntArray, Rank, Tensor};

/// The two entry points of an operator.
#[derive(Clone, Debug)]
pub struct Operator {
    name: String,
    plan: Address,
    launch: Address,
}

impl Operator {
    pub(crate) fn find(name: &str, libraries: &[PathBuf]) -> Result<Self, Error> {
        let plan = address(&format!("{name}GetWorkspaceSize"), libraries)?;
        Ok(Self { name: name.to_owned(), plan, launch: address(name, libraries)? })
    }
}

impl Cann {
    /// Finds the operator `name`, such as `aclnnMyAllToAll`, in a compiled operator package.
    ///
    /// `package` is the installed package's folder, which holds `op_api/lib/libcust_opapi.so`, or that library itself.
    /// CANN finds the package's kernels through `ASCEND_CUSTOM_OPP_PATH`.
    pub fn operator(&self, package: impl AsRef<Path>, name: &str) -> Result<Operator, Error> {
        // With a bare file name the loader would search the system's folders.
        let package = Path::new(".").join(package);
        let library = if package.is_dir() { package.join("op_api/lib/libcust_opapi.so") } else { package };
        self.installation.load_operator_dependencies();
        Operator::find(name, &[library])
    }
}

impl Rank<'_> {
    /// Runs both phases of an operator with a workspace of the size it asks for, and waits for the result.
    ///
    /// Every rank must make the same launches: they meet between the phases. After a failure on the device, this rank
    /// can launch nothing more.
    ///
    /// # Safety
    /// `arguments` must match, in number, order and type, the parameters of `aclnnXxxGetWorkspaceSize` that come before
    /// `workspaceSize` and `executor`. [`Argument`] lists the types.
    pub unsafe fn launch(&self, operator: &Operator, arguments: impl Arguments) -> Result<(), Error> {
        let mut bytes = 0;
        let mut raw = null_mut();
        // SAFETY: the caller vouches for the signature.
        let code = unsafe { arguments.plan(operator, &mut bytes, &mut raw) };
        self.cann().check(&format!("{}GetWorkspaceSize", operator.name), code)?;
        let executor = Executor { raw, cann: self.cann() };
        let workspace = (bytes > 0).then(|| self.buffer(usize::try_from(bytes).unwrap_or(usize::MAX))).transpose()?;
        let address = workspace.as_ref().map_or(null_mut(), |workspace| workspace.memory.raw);
        self.submit(&operator.name, |stream| {
            // The second phase consumes the executor, whatever it returns.
            std::mem::forget(executor);
            // SAFETY: every operator's second phase has this signature, and `submit` waits before anything is freed.
            unsafe {
                operator.launch.cast::<unsafe extern "C" fn(Raw, u64, Raw, Raw) -> i32>()(address, bytes, raw, stream)
            }
        })
    }
}

/// An executor that has not been launched.
struct Executor<'a> {
    raw: Raw,
    cann: &'a Cann,
}

impl Drop for Executor<'_> {
    fn drop(&mut self) {
        // Only a repeatable executor may be destroyed by hand. The run has failed already, so the codes add nothing.
        if let Ok(executors) = Executors::bind(&self.cann.installation) {
            // SAFETY: the executor came from a successful first phase and was not consumed.
            unsafe {
                if (executors.aclSetAclOpExecutorRepeatable)(self.raw) == 0 {
                    (executors.aclDestroyAclOpExecutor)(self.raw);
                }
            }
        }
    }
}

mod sealed {
    use super::{Operator, Raw};

    pub trait Argument {
        type C;
        fn to_c(&self) -> Self::C;
    }

    pub trait Arguments {
        /// # Safety
        /// The first phase of `operator` takes these arguments.
        unsafe fn plan(&self, operator: &Operator, workspace_bytes: &mut u64, executor: &mut Raw) -> i32;
    }
}

/// A value that an operator's first phase can take.
///
/// | Rust | C |
/// |---|---|
/// | `&Tensor`, `Option<&Tensor>` | `aclTensor *`, null for `None` |
/// | `&IntArray`, `Option<&IntArray>` | `aclIntArray *` |
/// | `&CStr` | `char *` |
/// | `i64`, `u64`, `i32`, `u32`, `i8`, `f64`, `f32`, `bool` | `int64_t` and so on |
/// | `*const c_void` | any other pointer |
pub trait Argument: sealed::Argument {}

/// A tuple of 1 to 40 [`Argument`]s.
pub trait Arguments: sealed::Arguments {}

macro_rules! arguments {
    ($($rust:ty => $c:ty, |$value:ident| $convert:expr;)*) => {$(
        impl Argument for $rust {}
        impl sealed::Argument for $rust {
            type C = $c;
            fn to_c(&self) -> $c {
                let $value = *self;
                $convert
            }
        }
    )*};
    ($($plain:ty),*) => { arguments!($($plain => $plain, |value| value;)*); };
}

arguments!(i64, u64, i32, u32, i8, f64, f32, bool, *const c_void);
arguments! {
    &Tensor<'_> => Raw, |tensor| tensor.handle.raw;
    Option<&Tensor<'_>> => Raw, |tensor| tensor.map_or(null_mut(), |tensor| tensor.handle.raw);
    &IntArray<'_> => Raw, |array| array.handle.raw;
    Option<&IntArray<'_>> => Raw, |array| array.map_or(null_mut(), |array| array.handle.raw);
    &CStr => *const c_char, |text| text.as_ptr();
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($name:ident)*) => {
        #[doc(hidden)]
        impl<$($name: Argument),*> Arguments for ($($name,)*) {}
        impl<$($name: Argument),*> sealed::Arguments for ($($name,)*) {
            #[allow(non_snake_case)]
            unsafe fn plan(&self, operator: &Operator, workspace_bytes: &mut u64, executor: &mut Raw) -> i32 {
                let ($($name,)*) = self;
                // SAFETY: the caller vouches for the signature.
                unsafe {
                    let plan = operator.plan.cast::<unsafe extern "C" fn($($name::C,)* *mut u64, *mut Raw) -> i32>();
                    plan($($name.to_c(),)* workspace_bytes, executor)
                }
            }
        }
    };
}

// The vendor's dispatch and combine operators have over 30 parameters.
tuples!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 C0 C1 C2 C3 C4 C5 C6 C7 C8 C9 D0 D1 D2 D3 D4 D5 D6 D7 D8 D9);
