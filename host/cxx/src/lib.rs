//! Compiles unmodified Ascend C with the system's C++ compiler, into a program that the checker runs.
//!
//! ```no_run
//! use hccl_sched_core::Platform;
//! use hccl_sched_cxx::Build;
//! use hccl_sched_sim::{Checker, Verdict};
//!
//! let program = Build::new(Platform::A2).file("kernel.cpp").define("TILES=4").compile()?;
//! let report = Checker::new(Platform::A2).ranks(8).run(&program)?;
//! assert_eq!(report.verdict, Verdict::Pass);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The code runs natively in this process. This is no sandbox.

mod abi;
mod compile;
mod config;
mod cube;
mod error;
mod fault;
mod image;
mod local;
mod operator;
mod run;
mod text;

pub use compile::{Build, cache_dir, compiler_version};
pub use error::Error;
pub use image::CallSite;
pub use operator::{AttributeDefinition, Definition, ElementType, Presence, TensorDefinition, Value};
pub use run::Compiled;
