//! What the firmware image does, apart from the image, so that the host's tests can do the same.

#![no_std]

mod board;
pub mod case3;
mod queue;

pub use board::{Board, Entry, RANKS, ROOM_WORDS};
pub use queue::{all_to_all_v_write, task_limit, validation};
