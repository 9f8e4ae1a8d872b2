//! `libhccl_sched_cann.so`: CANN's host API, with the model in place of the devices.
//!
//! The interface is the C headers in `include/`. `ffi` turns their pointers into Rust values and lets no panic out;
//! the other modules are safe code around one `Runtime` behind one lock. Handles and device addresses are numbers
//! that are never used twice and never dereferenced, so a stale or foreign one is an error code and not a crash.

mod config;
mod failure;
mod faults;
mod ffi;
mod group;
mod handle;
mod memory;
mod operators;
mod runtime;
mod stream;
mod tensor;
mod wait;
