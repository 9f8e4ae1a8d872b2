//! `aclnnQuantMatmulAllReduceV3`: what it accepts, what it computes, how it is tiled and in which order it runs.
//!
//! [`validate`] turns the arguments into a [`Problem`]. A [`CostModel`] finds a [`Plan`] for it, and the two make a
//! [`Schedule`]: the steps of one rank's kernel. [`numerics`] holds the arithmetic of those steps, one element at a
//! time. Nothing here allocates or panics.
//!
//! ```
//! use hccl_sched_core::Platform;
//! use hccl_sched_core::quant::{CostModel, Problem, Schedule};
//!
//! let problem = Problem::new(Platform::A2, 8, 4096, 3072, 8192)?;
//! let model = CostModel::new(&problem);
//! let schedule = Schedule::new(&problem, model.search()).unwrap();
//! assert!(model.predict(&schedule) < model.serial());
//! assert!(schedule.tasks() <= 2);
//! # Ok::<(), hccl_sched_core::quant::Invalid>(())
//! ```

mod cost;
pub mod numerics;
mod plan;
mod problem;
mod schedule;
mod search;
mod tensor;
mod validate;

pub use cost::{Activity, Chip, CostModel, Interval};
pub use plan::{Plan, PlanError, Tile};
pub use problem::{OutputType, Problem};
pub use schedule::{Buffer, Collective, Compute, Cores, Region, Schedule, Stage, Step, Task};
pub use tensor::{DType, TensorDesc, WeightLayout};
pub use validate::{Arguments, Group, Invalid, Status, validate};
