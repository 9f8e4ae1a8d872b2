//! One call that is made to fail, so that a program's error paths can be tested.

use crate::failure::{Failure, Result};
use crate::runtime::Runtime;

/// The request of `hcclSchedInjectFailure`.
pub(crate) struct Fault {
    pub(crate) function: Option<String>,
    pub(crate) device: Option<i32>,
    /// How many matching calls are still to succeed.
    pub(crate) skip: u32,
}

impl Runtime {
    /// Fails if this call is the chosen one. Without `device`, it is a call on the thread's current device.
    pub(crate) fn inject(&mut self, function: &str, device: Option<i32>) -> Result {
        let Some(mut fault) = self.fault.take() else { return Ok(()) };
        let device = device.or_else(|| Some(self.current().ok()?.device));
        if fault.function.as_deref().is_none_or(|name| name == function)
            && fault.device.is_none_or(|wanted| Some(wanted) == device)
        {
            let injected = || Failure::internal(function, "failure injected by hcclSchedInjectFailure");
            fault.skip = fault.skip.checked_sub(1).ok_or_else(injected)?;
        }
        self.fault = Some(fault);
        Ok(())
    }
}
