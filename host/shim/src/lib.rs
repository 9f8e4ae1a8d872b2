//! A thin, safe layer over a CANN installation that is found and loaded at run time.
//!
//! Start with [`Cann::run`]: it gives each device a thread and a [`Rank`], and releases everything that the ranks
//! took, however they end. Launches return when the device has finished or the time-out has passed, so no buffer can
//! be freed under a running kernel.
//!
//! This crate has been tested against the model's CANN-compatible library only. It has not run on an NPU.

mod api;
mod error;
pub mod experimental;
mod installation;
mod meeting;
mod operator;
mod quant;
mod rank;
mod runtime;
mod tensor;

pub use error::Error;
pub use installation::{Installation, Part, Symbol};
pub use operator::{Argument, Arguments, Operator};
pub use quant::QuantMatmulAllReduce;
pub use rank::Rank;
pub use runtime::Cann;
pub use tensor::{Buffer, DataType, IntArray, Tensor};
