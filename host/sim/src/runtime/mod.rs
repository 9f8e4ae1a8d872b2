//! Runs the user's code: its coroutines, the requests that they make, and whose turn it is.

mod console;
mod fiber;
#[doc(hidden)]
pub mod guest;
mod pace;
mod queue;

pub(crate) use console::{Console, Printing};
pub(crate) use fiber::{Event, Fiber, Image, Stacks, Trap, TrapGuard, is_abandoned, room_on};
pub(crate) use pace::Pace;
pub(crate) use queue::{Priority, RunQueue};
