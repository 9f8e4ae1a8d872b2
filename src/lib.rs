//! A `no_std`, fixed-memory model of the device-side HCCL task queue.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(test)]
extern crate std;

mod bytes;
mod call;
mod cores;
mod memory;
mod platform;
pub mod quant;
#[allow(unused)]
mod rule;
pub mod tiling;
mod types;

pub use call::Call;
pub use cores::{BadBlockCount, CoreId, CoreKind, CoreSet, CoreType, KernelType, ServerConfig};
pub use memory::{Memory, Span};
pub use platform::{Capabilities, CcuRevision, Platform, ServerType, UnknownPlatform};
pub use rule::{Rule, Severity, Violation};
pub use types::{DataType, Handle, Op, ReduceOp};
