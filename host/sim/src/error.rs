//! Why a check could not be made at all.

use std::io;

use crate::sites::Location;

/// Bad usage or input. A kernel's mistakes are not errors of this kind, but [findings](crate::Finding).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The number of ranks or blocks, or the window size, is impossible.
    #[error("{0}")]
    Configuration(String),
    /// The program does something that the model cannot judge, or passes one of its limits.
    #[error("{}{reason}", location.as_ref().map(|at| format!("{at}: ")).unwrap_or_default())]
    #[non_exhaustive]
    Refused {
        /// What it does.
        reason: String,
        /// Where.
        location: Option<Location>,
    },
    /// The text is no replay file that this release can read.
    #[error("not a usable replay file: {0}")]
    Replay(String),
    /// The operating system denied memory or another resource.
    #[error("cannot get {what} from the system: {cause}")]
    #[non_exhaustive]
    System {
        /// What was asked for.
        what: &'static str,
        /// The system's answer.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn system(what: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { what, cause }
    }
}
