//! A thin, safe layer over a CANN installation that is found and loaded at run time.
//!
//! Start with [`Cann::run`]: it gives each device a thread and a [`Rank`], and releases everything that the ranks
//! took, however they end. Launches return when the device has finished or the time-out has passed, so no buffer can
//! be freed under a running kernel.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use hccl_sched_shim::{Cann, DataType, Installation, QuantMatmulAllReduce};
//!
//! let cann = Cann::load(&Installation::find()?)?;
//! let outputs = cann.run(&[0, 1], Duration::from_secs(30), |rank| {
//!     let x1 = rank.tensor(DataType::I8, &[32, 64], &[1; 32 * 64])?;
//!     let x2 = rank.tensor(DataType::I8, &[64, 128], &[1; 64 * 128])?;
//!     let scale = rank.tensor(DataType::U64, &[1], &u64::from(0.5f32.to_bits()).to_le_bytes())?;
//!     let output = rank.output(DataType::F16, &[32, 128])?;
//!     QuantMatmulAllReduce::new(&x1, &x2, &scale).launch(rank, &output)?;
//!     output.read()
//! })?;
//! # Ok::<(), hccl_sched_shim::Error>(())
//! ```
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
pub use tensor::{Buffer, DataType, IntArray, Tensor, WeightLayout};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/real-devices.md")]
struct Manual;
