//! A thin, safe layer over a CANN installation that is found and loaded at run time.
//!
//! Start with [`Cann::run`]: it gives each device a thread and a [`Rank`], and releases everything that the ranks
//! took, however they end. Launches return when the device has finished or the time-out has passed, so no buffer can
//! be freed under a running kernel.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use hccl_sched_shim::{Cann, DataType, Installation};
//!
//! let cann = Cann::load(&Installation::find()?)?;
//! let operator = cann.operator("vendors/my_operators", "aclnnMyAllToAll")?;
//! let outputs = cann.run(&[0, 1], Duration::from_secs(30), |rank| {
//!     let x = rank.tensor(DataType::U8, &[2, 64], &[rank.id() as u8; 128])?;
//!     let y = rank.output(DataType::U8, &[2, 64])?;
//!     // SAFETY: the first phase takes (const aclTensor *x, char *group, int64_t ranks, const aclTensor *y).
//!     unsafe { rank.launch(&operator, (&x, rank.group(), rank.count() as i64, &y)) }?;
//!     y.read()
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
