//! Why source files gave no program.

use std::io;
use std::path::{Path, PathBuf};

/// Bad input to [`Build::compile`](crate::Build::compile), or a machine that cannot build it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source file or include folder cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The compiler does not start, or does not answer as one.
    #[error("cannot run the C++ compiler `{compiler}`: {cause}; install g++ or clang, or set CXX")]
    #[non_exhaustive]
    NoCompiler {
        /// The command.
        compiler: String,
        /// Why not.
        cause: io::Error,
    },
    /// The compiler or linker rejects the source. This is what it printed.
    #[error("the C++ does not compile:\n{0}")]
    Compile(String),
    /// The source uses a part of Ascend C that the model lacks.
    #[error("hccl-sched does not model {}\n{output}", names.join(", "))]
    #[non_exhaustive]
    NotModelled {
        /// The calls or types.
        names: Vec<String>,
        /// What the compiler printed.
        output: String,
    },
    /// No file has an `HCCL_SCHED_HOST`.
    #[error(
        "no host function: define `HCCL_SCHED_HOST(rank) {{ ... }}` from \"hccl_sched/host.h\" in one of the files; \
         `hccl-sched new KERNEL` writes one to start from"
    )]
    NoHostFunction,
    /// An operator's folder is incomplete, or its host code fails.
    #[error("{0}")]
    Operator(String),
    /// The source compiles, but the model cannot run it.
    #[error("{0}")]
    Refused(String),
    /// The compile cache cannot be used.
    #[error("cannot use the compile cache at {}: {cause}; set HCCL_SCHED_CACHE to another folder", path.display())]
    #[non_exhaustive]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The compiled code cannot be loaded.
    #[error("cannot load the compiled kernel: {0}")]
    Load(String),
}

impl Error {
    pub(crate) fn input(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Input { path: path.into(), cause }
    }

    pub(crate) fn cache(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Cache { path: path.into(), cause }
    }

    pub(crate) fn load(cause: impl ToString) -> Self {
        Self::Load(cause.to_string())
    }
}
