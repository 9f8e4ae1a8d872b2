//! What ends a call that this crate judges itself.

use hccl_sched_core::Rule;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// `None` if the model cannot judge what the code does.
    pub(crate) rule: Option<Rule>,
    pub(crate) message: String,
}

/// Boxed, to keep the frames of a core's stack small.
pub(crate) type Judged<T> = Result<T, Box<Fault>>;

/// An `Err` for a broken rule, with a formatted message.
macro_rules! broken {
    ($rule:ident, $($message:tt)*) => {
        Err(Box::new($crate::fault::Fault { rule: Some(hccl_sched_core::Rule::$rule), message: format!($($message)*) }))
    };
}

/// An `Err` that ends the check without a verdict.
macro_rules! refused {
    ($($message:tt)*) => {
        Err(Box::new($crate::fault::Fault { rule: None, message: format!($($message)*) }))
    };
}

pub(crate) use {broken, refused};

/// For a value that our own headers produced, and that only a stray store can have spoilt.
pub(crate) fn intact<T>(value: Option<T>) -> Judged<T> {
    value.map_or_else(|| broken!(KernelCrash, "a call's arguments were overwritten"), Ok)
}
