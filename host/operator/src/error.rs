//! Why the operator refused a call or a file.

use std::path::PathBuf;

use crate::quant::{Invalid, PlanError, Status};

/// A refusal. Its text names the argument, or the file and tensor, at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the operator's 19 rules is broken.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A tensor's strides or bytes do not fit its shape.
    #[error("{argument} {problem}")]
    Storage {
        /// The argument.
        argument: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A forced plan does not fit.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// A setting or an environment variable has a value that cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The ranks do not run the same operator. A device would hang or compute garbage.
    #[error("the ranks disagree on {what}: rank 0 has {first}, rank {rank} has {other}")]
    Mismatch {
        /// What differs.
        what: &'static str,
        /// The first rank that differs from rank 0.
        rank: usize,
        /// Rank 0's value.
        first: String,
        /// That rank's value.
        other: String,
    },
    /// A file or folder cannot be read, or holds the wrong thing.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The host has too little memory, or the run could not be completed.
    #[error("{0}")]
    Launch(String),
}

impl Error {
    /// The `aclnnStatus` that stands for this error.
    pub fn status(&self) -> i32 {
        const ACLNN_ERR_INNER: i32 = 561000;
        match self {
            Self::Invalid(invalid) => invalid.status() as i32,
            Self::Storage { .. } | Self::File { .. } => Status::InvalidParameter as i32,
            Self::Plan(_) | Self::Setting(_) => Status::TilingError as i32,
            Self::Mismatch { .. } | Self::Launch(_) => ACLNN_ERR_INNER,
        }
    }
}
