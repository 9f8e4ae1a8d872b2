//! A `no_std`, fixed-memory model of the device-side HCCL task queue.

#![no_std]
#![forbid(unsafe_code)]

mod platform;

pub use platform::Platform;
