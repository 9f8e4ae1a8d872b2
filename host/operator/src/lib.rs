//! `aclnnQuantMatmulAllReduceV3` on the CPU: bit-exact, and tiled through the HCCL task queue as on a device.
//!
//! The API has the vendor's two phases. [`Executor::new`] validates and plans one rank's call from descriptions of
//! its tensors. [`run`] then runs the calls of all ranks together. [`Job`] does both for a folder of safetensors files.
//!
//! ```
//! use hccl_sched_operator::quant::{Arguments, DType, Group, TensorDesc, numerics::pack_scale};
//! use hccl_sched_operator::{Call, Executor, Operand, Platform, RunOptions, Settings, run};
//!
//! let mut arguments = Arguments::new(Group::Ranks(2));
//! arguments.x1 = Some(TensorDesc::new(DType::Int8, &[1, 2]));
//! arguments.x2 = Some(TensorDesc::new(DType::Int8, &[2, 1]));
//! arguments.dequant_scale = Some(TensorDesc::new(DType::Uint64, &[1]));
//! arguments.output = Some(TensorDesc::new(DType::Float16, &[1, 1]));
//! let executor = Executor::new(&arguments, &Settings::new(Platform::A2))?;
//!
//! let scale = pack_scale(0.5).to_le_bytes();
//! let input = |operand| if operand == Operand::DequantScale { &scale[..] } else { &[1, 2] };
//! let mut outputs = [[0; 2]; 2];
//! let calls = outputs.iter_mut().map(|output| Call::new(&executor, input, output)).collect();
//! run(calls, &RunOptions::default())?;
//! assert_eq!(outputs.map(u16::from_le_bytes), [0x4500; 2]); // 2 ranks x (1 + 4) x 0.5 = 5.0
//! # Ok::<(), hccl_sched_operator::Error>(())
//! ```

mod error;
mod executor;
mod files;
// Public for its benchmark and tests only.
#[doc(hidden)]
pub mod gemm;
mod instructions;
mod lanes;
mod launch;
mod pages;
mod view;

pub use error::Error;
pub use executor::{Executor, Operand, Settings, Sum};
pub use files::{Comparison, Job, Output, RankInputs};
pub use hccl_sched_core::{Platform, quant};
pub use instructions::Instructions;
pub use launch::{Call, Int8Loss, Report, RunOptions, run};
pub use view::to_nz;
