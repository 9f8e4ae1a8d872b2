//! From source files to loaded images.
//!
//! Every build preprocesses its files, and the cache is keyed by the result, so no edit of any header can be missed.

mod cache;
mod compiler;
mod context;
mod diagnosis;
mod dialect;
mod source;
mod toolchain;
pub(crate) mod undefined;
mod wide;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;

use hccl_sched_core::{CoreKind, KernelType, Platform};

pub use self::cache::cache_dir;
use self::compiler::Compiler;
pub(crate) use self::source::{Unit, read_text};
pub(crate) use self::toolchain::{Linked, Toolchain};
use crate::operator::Operators;
use crate::{Compiled, Definition, Error};

/// What to compile, and how.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    platform: Platform,
    files: Vec<PathBuf>,
    operators: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    defines: Vec<String>,
    kernel_type: Option<KernelType>,
    auto_sync: Option<bool>,
    compiler: Option<OsString>,
    cache: Option<PathBuf>,
}

/// The first line of what the compiler in `CXX`, or else `c++`, says of its version.
pub fn compiler_version() -> Result<String, Error> {
    Ok(Compiler::find(None)?.answer("--version")?.lines().next().unwrap_or_default().to_owned())
}

impl Build {
    /// An empty build for `platform`, which decides `__NPU_ARCH__`.
    pub fn new(platform: Platform) -> Self {
        Self {
            platform,
            files: Vec::new(),
            operators: Vec::new(),
            includes: Vec::new(),
            defines: Vec::new(),
            kernel_type: None,
            auto_sync: None,
            compiler: None,
            cache: None,
        }
    }

    /// Adds a C++ file. One of the files must define the host function.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.files.push(path.as_ref().into());
        self
    }

    /// Adds an operator's folder, with `op_host` and `op_kernel`, for the host function's `Run`.
    pub fn operator(mut self, folder: impl AsRef<Path>) -> Self {
        self.operators.push(folder.as_ref().into());
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.includes.push(folder.as_ref().into());
        self
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.defines.push(definition.into());
        self
    }

    /// Sets the type of the kernels that declare none.
    pub fn kernel_type(self, kernel_type: KernelType) -> Self {
        Self { kernel_type: Some(kernel_type), ..self }
    }

    /// Says whether the vendor's compiler synchronises pipes by itself. By default it does, unless an operator's
    /// build switches that off.
    pub fn auto_sync(self, auto_sync: bool) -> Self {
        Self { auto_sync: Some(auto_sync), ..self }
    }

    /// Uses this g++ or clang++ command instead of `CXX`, or else `c++`.
    pub fn compiler(self, command: impl Into<OsString>) -> Self {
        Self { compiler: Some(command.into()), ..self }
    }

    /// Keeps compiled code in this folder instead of [`cache_dir`].
    pub fn cache(self, folder: impl AsRef<Path>) -> Self {
        Self { cache: Some(folder.as_ref().into()), ..self }
    }

    /// Compiles and loads the files. None of their code runs until a checker runs the result, and an operator is
    /// compiled only when the host function runs it.
    pub fn compile(&self) -> Result<Compiled, Error> {
        self.files.iter().try_for_each(|file| source::read(file).map(drop))?;
        let operators = self.open_operators()?;
        let tools = &operators.tools;
        let preprocess = |&kind: &CoreKind| in_parallel(&self.files, |file| tools.preprocess(kind, file, &[]));
        let mut builds = in_parallel(&[CoreKind::Aiv, CoreKind::Aic], preprocess)?;
        if !builds[0].iter().zip(&builds[1]).any(|(aiv, aic)| aiv.tells_kinds_apart(aic)) {
            builds.truncate(1);
        }
        let mut compiled = Compiled::new(self.platform, self.kernel_type, tools.load(&builds)?, operators)?;
        compiled.auto_sync = self.auto_sync;
        Ok(compiled)
    }

    /// The types that the operators' folders define.
    pub fn operator_types(&self) -> Result<Vec<String>, Error> {
        Ok(self.open_operators()?.types())
    }

    /// The definition of one of those types. This compiles the file that holds it, and runs that in another process.
    pub fn definition(&self, operator_type: &str) -> Result<Definition, Error> {
        self.open_operators()?.describe(operator_type)
    }

    fn open_operators(&self) -> Result<Operators, Error> {
        Operators::open(Toolchain::new(self)?, &self.operators)
    }
}

/// Maps `work` over `items`, a few at a time. The error is that of the first item that has one.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    let mut results = Vec::new();
    for batch in items.chunks(thread::available_parallelism().map_or(2, |cores| cores.get().max(2))) {
        thread::scope(|scope| {
            let threads: Vec<_> = batch.iter().map(|item| scope.spawn(|| work(item))).collect();
            threads.into_iter().try_for_each(|thread| {
                results.push(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
                Ok(())
            })
        })?;
    }
    Ok(results)
}
