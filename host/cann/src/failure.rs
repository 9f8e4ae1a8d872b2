//! A refused call: the vendor's code for it, and our explanation.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The values of `aclError`, `aclnnStatus` and `HcclResult` that this library returns.
pub(crate) mod code {
    pub(crate) const INVALID_PARAM: i32 = 100000;
    pub(crate) const UNINITIALISED: i32 = 100001;
    pub(crate) const REPEAT_INITIALISE: i32 = 100002;
    pub(crate) const INVALID_DEVICE: i32 = 107001;
    pub(crate) const NO_CONTEXT: i32 = 107002;
    pub(crate) const STREAM_CONTEXT: i32 = 107003;
    pub(crate) const OUT_OF_MEMORY: i32 = 207001;
    pub(crate) const INTERNAL: i32 = 507000;
    pub(crate) const CORE_EXCEPTION: i32 = 507015;
    pub(crate) const AICPU_EXCEPTION: i32 = 507018;
    pub(crate) const STREAM_TIMEOUT: i32 = 507046;

    pub(crate) const ACLNN_NULL: i32 = 161001;
    pub(crate) const ACLNN_INVALID: i32 = 161002;
    pub(crate) const ACLNN_INNER: i32 = 561000;

    pub(crate) const HCCL_PARA: i32 = 1;
    pub(crate) const HCCL_PTR: i32 = 2;
    pub(crate) const HCCL_INTERNAL: i32 = 4;
    pub(crate) const HCCL_RUNTIME: i32 = 15;
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) code: i32,
    pub(crate) message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    /// A failure that is not the caller's fault, with the code of the API that `function` belongs to.
    pub(crate) fn internal(function: &str, message: impl ToString) -> Self {
        let code = match function {
            _ if function.starts_with("Hccl") => code::HCCL_INTERNAL,
            _ if function.starts_with("aclnn") => code::ACLNN_INNER,
            _ => code::INTERNAL,
        };
        Self::new(code, message)
    }

    pub(crate) fn with_code(self, code: i32) -> Self {
        Self { code, ..self }
    }
}

/// Returns a [`Failure`] with a code and a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::failure::Failure::new($code, format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Turns a panic, which means that this library is wrong, into a failure.
pub(crate) fn contain<T>(function: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure::internal(function, format!("a bug in hccl-sched: {}", text.unwrap_or("panic"))))
    })
}

/// Tells the user what no return code can.
pub(crate) fn warn(message: &str) {
    // A closed standard error is no reason to fail the call.
    let _ = writeln!(std::io::stderr(), "hccl-sched: warning: {message}");
}
