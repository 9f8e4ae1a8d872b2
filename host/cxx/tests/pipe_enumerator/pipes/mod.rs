//! Two cores of one launch, each with its pipes, a queue and a scalar cache.

mod generator;
mod instructions;
mod machine;

pub(crate) use self::generator::generate;
pub(crate) use self::machine::enumerate;
