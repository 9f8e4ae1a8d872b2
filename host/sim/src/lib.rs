//! Runs HCCL kernels on every rank and core of a model, and judges every interleaving.
//!
//! Start with [`Checker`]. It takes a host function, which gets a [`Rank`] and launches kernels, which get a [`Core`].
//!
//! ```
//! use hccl_sched_sim::{Checker, DataType, KernelType, Op, Platform, ReduceOp, Rule};
//!
//! let report = Checker::new(Platform::A2).ranks(4).check(|rank| {
//!     let (x, y) = (rank.alloc_with("x", &[1i32; 8]), rank.alloc("y", 32));
//!     rank.tiling(&[rank.config(Op::AllReduce, DataType::Int32)]);
//!     rank.launch(KernelType::MixAiv10, |core| {
//!         let hccl = core.hccl();
//!         let sum = hccl.all_reduce(x, y, 8, DataType::Int32, ReduceOp::Sum);
//!         hccl.commit(sum);
//!         hccl.wait(sum);
//!         hccl.finalize(); // `core.sync_all()` is missing before this
//!     });
//! })?;
//! report.assert_fails(Rule::EarlyFinalize);
//! # Ok::<(), hccl_sched_sim::Error>(())
//! ```

mod activity;
mod checker;
mod closure;
mod device;
mod diagnose;
mod digest;
mod engine;
mod error;
mod hccl;
mod memory;
mod order;
mod runtime;
mod search;
mod settings;
mod sites;
mod wait;

pub use activity::Activity;
pub use checker::Checker;
pub use closure::{Core, Gm, Hccl, Rank, Reading, Scalar};
pub use diagnose::{Dump, Finding, Label, Step, StepKind};
pub use error::Error;
pub use hccl_sched_core::tiling::TilingConfig;
pub use hccl_sched_core::{
    Call, CcuRevision, CoreId, CoreKind, CoreType, DataType, Handle, KernelType, Op, Platform, ReduceOp, Rule,
    ServerConfig, ServerType, Severity,
};
pub use order::Pipe;
pub use search::{Replay, Report, Verdict};
pub use sites::Location;
#[doc(hidden)]
pub use {diagnose::list_cores, diagnose::list_ranks, runtime::guest, search::Gap};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-tests.md")]
struct Manual;
