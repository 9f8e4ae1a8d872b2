//! Runs HCCL kernels on every rank and core of a model, and judges every interleaving.

#![allow(dead_code, unused_imports)]

mod checker;
mod error;
mod fiber;
#[doc(hidden)]
pub mod guest;
mod replay;
mod report;

pub use checker::Checker;
pub use error::Error;
pub use replay::Replay;
pub use report::{Dump, Finding, Label, Location, Report, Step, StepKind, Verdict};
#[doc(hidden)]
pub use report::{list_cores, list_ranks};
