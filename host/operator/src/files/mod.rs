//! The operator's inputs and outputs as safetensors files.

mod compare;
mod container;
mod job;
mod output;
mod rank;

pub use compare::Comparison;
pub use job::Job;
pub use output::Output;
pub use rank::RankInputs;
