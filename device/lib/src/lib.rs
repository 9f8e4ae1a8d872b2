//! The core behind a C interface, for firmware and launch stubs. `include/hccl_sched_device.h` is generated from it.
//!
//! The caller owns all memory, nothing allocates, and no input causes a panic.
//!
//! # Safety
//! Every function checks its pointers for null and alignment, and its objects for having been made. Beyond that, a
//! pointer must be valid for its type or stated length during the call, and overlap no other that is written. An
//! object is used by one thread at a time.

#![no_std]
#![expect(unsafe_code, reason = "a C interface")]
#![expect(clippy::missing_safety_doc, reason = "all functions share the contract above")]

#[cfg(not(target_os = "none"))]
extern crate std;

mod abi;
mod call;
mod client;
mod context;
mod finding;
mod memory;
mod quant;
mod schedule;
mod server;
mod tiling;

pub use abi::*;
pub use call::*;
pub use client::*;
pub use context::*;
pub use finding::*;
pub use memory::*;
pub use quant::*;
pub use schedule::*;
pub use server::*;
pub use tiling::*;

/// Nothing defines the function that this calls, so a program in which a panic is reachable does not link.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn hccl_sched_panic_is_reachable() -> !;
    }
    hccl_sched_panic_is_reachable()
}

/// cbindgen:ignore
#[cfg(feature = "planted-panic")]
#[unsafe(no_mangle)]
extern "C" fn hccl_sched_planted_panic(platform: u32) -> u32 {
    abi::platform(platform).ok().unwrap().max_ranks()
}
