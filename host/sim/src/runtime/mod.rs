//! Runs the user's code: its coroutines, the requests that they make, and whose turn it is.

mod fiber;
#[doc(hidden)]
pub mod guest;
mod queue;

pub(crate) use fiber::{Event, Fiber, Image, Stacks, Trap, TrapGuard, is_abandoned, room_on};
pub(crate) use queue::{Priority, RunQueue};
