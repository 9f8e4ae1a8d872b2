//! What can go wrong between the shim and a CANN installation.

use std::path::PathBuf;
use std::time::Duration;

/// A failure to load CANN or to run on it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing says where CANN is.
    #[error(
        "no CANN installation was found: ASCEND_HOME_PATH is not set, and there is none in {}; \
         source CANN's set_env.sh, or set ASCEND_HOME_PATH to the folder that holds lib64",
        crate::installation::DEFAULT_HOMES.join(" or ")
    )]
    NotInstalled,
    /// The folder that should hold CANN has no libraries.
    #[error("{} is not a CANN installation: it has no lib64 folder", .0.display())]
    NoLibraries(PathBuf),
    /// No library that should define a function does so.
    #[error("cannot find {name}: {}", .tried.join("; "))]
    #[non_exhaustive]
    MissingSymbol {
        /// The function.
        name: String,
        /// What was wrong with each library that was tried.
        tried: Vec<String>,
    },
    /// CANN refused a call.
    #[error("{function} failed with {code}{}: {detail}", meaning(*.code))]
    #[non_exhaustive]
    Call {
        /// The function.
        function: String,
        /// Its `aclError`, `aclnnStatus` or `HcclResult`; -1 if it reports failure with a null pointer.
        code: i32,
        /// What CANN said about it.
        detail: String,
    },
    /// The shim refused an argument before CANN saw it.
    #[error("{0}")]
    Invalid(String),
    /// The system would not start a rank's thread.
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
    /// A rank returned while the others waited for it.
    #[error("rank {0} ended without reaching this point")]
    RankLeft(usize),
    /// Ranks did not reach a launch or a barrier in time.
    #[error("ranks {ranks:?} did not arrive within {timeout:?}")]
    #[non_exhaustive]
    RanksLate {
        /// The ranks that were missing.
        ranks: Vec<usize>,
        /// How long the others waited.
        timeout: Duration,
    },
    /// The first failure of a run, with the place where it happened.
    #[error("rank {rank} (device {device}): {cause}")]
    #[non_exhaustive]
    OnRank {
        /// The rank.
        rank: usize,
        /// Its device.
        device: u32,
        /// The failure.
        cause: Box<Error>,
    },
}

impl Error {
    /// The code that CANN returned, if this is a refused call.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Call { code, .. } => Some(*code),
            Self::OnRank { cause, .. } => cause.code(),
            _ => None,
        }
    }
}

fn meaning(code: i32) -> &'static str {
    match code {
        107001 => " (no such device)",
        107002 => " (no current context)",
        161001 => " (null pointer)",
        161002 => " (invalid parameter)",
        207001 => " (out of device memory)",
        207004 => " (no device)",
        507014 | 507017 | 507034 => " (a core timed out)",
        507015 | 507018 | 507035 => " (a core raised an exception)",
        507046 => " (the stream timed out)",
        561002 => " (tiling failed)",
        _ => "",
    }
}
