//! A `no_std`, fixed-memory model of the device-side HCCL task queue.
//!
//! A [`Client`] is one core's `Hccl<>` object and a [`Server`] is the AICPU or CCU that serves it. They talk through
//! the vendor's real bytes in a [`Memory`]. A call that cannot finish yet returns an [`Awaiting`], and scheduling
//! is left to the caller. A broken [`Rule`] is a [`Violation`]; no input causes a panic.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(test)]
extern crate std;

mod bytes;
mod call;
mod client;
mod cores;
mod memory;
mod platform;
pub mod postmortem;
pub mod quant;
mod rule;
pub mod schedule;
mod server;
mod signal;
pub mod tiling;
mod types;

// What follows serves this project's other crates, and is not part of the stable interface.
#[doc(hidden)]
pub mod context;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod layout;
#[doc(hidden)]
pub mod ledger;
#[doc(hidden)]
pub mod reduce;
#[doc(hidden)]
pub mod sync;

pub use call::Call;
pub use client::Client;
pub use cores::{BadBlockCount, CoreId, CoreKind, CoreSet, CoreType, KernelType, ServerConfig};
pub use memory::{Memory, Span};
pub use platform::{Capabilities, CcuRevision, Platform, ServerType, UnknownPlatform};
pub use rule::{Rule, Severity, Violation};
pub use server::{Copies, Round, Server, ServerSpec, Step, Transfer, WindowWrite};
pub use signal::{Awaiting, Observer, Poll, Signal};
pub use types::{DataType, Handle, Op, ReduceOp};
