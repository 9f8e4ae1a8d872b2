//! From source files to loaded images.
//!
//! Every build preprocesses its files, and the cache is keyed by the result, so no edit of any header can be missed.

mod cache;
mod compiler;
mod context;
mod diagnosis;
mod dialect;
mod source;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use hccl_sched_core::{CoreKind, KernelType, Platform};

use self::cache::Cache;
pub use self::cache::cache_dir;
use self::compiler::Compiler;
use self::source::Unit;
use crate::image::{Image, Sources};
use crate::{Compiled, Error};

/// What to compile, and how.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    platform: Platform,
    files: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    defines: Vec<String>,
    kernel_type: Option<KernelType>,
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
            includes: Vec::new(),
            defines: Vec::new(),
            kernel_type: None,
            compiler: None,
            cache: None,
        }
    }

    /// Adds a C++ file. One of the files must define the host function.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.files.push(path.as_ref().into());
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

    /// Uses this g++ or clang++ command instead of `CXX`, or else `c++`.
    pub fn compiler(self, command: impl Into<OsString>) -> Self {
        Self { compiler: Some(command.into()), ..self }
    }

    /// Keeps compiled code in this folder instead of [`cache_dir`].
    pub fn cache(self, folder: impl AsRef<Path>) -> Self {
        Self { cache: Some(folder.as_ref().into()), ..self }
    }

    /// Compiles and loads the files. None of their code runs until a checker runs the result.
    pub fn compile(&self) -> Result<Compiled, Error> {
        let texts = self.files.iter().map(|file| source::read(file)).collect::<Result<Vec<_>, _>>()?;
        for folder in &self.includes {
            fs::read_dir(folder).map_err(Error::input(folder))?;
        }
        let compiler = Compiler::find(self.compiler.clone())?;
        let cache = Cache::open(&self.cache.clone().unwrap_or_else(cache_dir))?;
        let folder = env::current_dir().map_err(Error::input(Path::new(".")))?;

        let jobs: Vec<_> = self.files.iter().zip(&texts).collect();
        let preprocess = |&kind: &CoreKind| {
            let options = self.options(kind, &cache);
            in_parallel(&jobs, |(file, text)| Unit::preprocess(&compiler, &cache, &options, file, text))
        };
        let mut builds = in_parallel(&[CoreKind::Aiv, CoreKind::Aic], preprocess)?;
        if !builds[0].iter().zip(&builds[1]).any(|(aiv, aic)| aiv.tells_kinds_apart(aic)) {
            builds.truncate(1);
        }

        let building_runtime = Mutex::new(());
        let compile = |part: &Option<&Unit>| match part {
            Some(unit) => compiler.compile(&cache, &unit.text),
            None => {
                let _turn = building_runtime.lock();
                cache.get_or_make(compiler.key(&cache).and(b"runtime"), || compiler.compile_runtime(&cache))
            }
        };
        let link = |units: &Vec<Unit>| {
            let key = units.iter().fold(compiler.key(&cache), |key, unit| key.and(&unit.text));
            let parts: Vec<_> = [None].into_iter().chain(units.iter().map(Some)).collect();
            let key = key.and(folder.as_os_str().as_encoded_bytes());
            cache.get_or_make(key, || compiler.link(&cache, &in_parallel(&parts, compile)?))
        };
        let libraries = in_parallel(&builds, link).map_err(diagnosis::explain)?;
        let sources = Sources {
            ours: cache.headers.clone(),
            system: builds.iter().flatten().flat_map(Unit::system_headers).collect(),
            relative: self.files.iter().any(|file| file.is_relative()),
            folder,
        };
        let images = libraries.into_iter().map(|bytes| Image::load(bytes, &cache.folder, sources.clone()));
        Compiled::new(self.platform, self.kernel_type, images.collect::<Result<_, _>>()?)
    }

    fn options(&self, kind: CoreKind, cache: &Cache) -> Vec<OsString> {
        let (core_type, unit) = if kind == CoreKind::Aic { (1, "CUBE") } else { (2, "VEC") };
        let arch = self.platform.npu_arch();
        let generation = if arch == 2201 { 220 } else { 310 };
        let built_in = [
            format!("__NPU_ARCH__={arch}"),
            format!("__CCE_AICORE__={generation}"),
            format!("__DAV_C{generation}_{unit}__"),
            format!("__DAV_{unit}__"),
            format!("HCCL_SCHED_CORE_TYPE={core_type}"),
            "HCCL_SCHED".into(),
        ];
        let ours = cache.headers.join("include");
        let prelude = ["-include".into(), ours.join("hccl_sched/prelude.h").into()];
        let defines = built_in.iter().chain(&self.defines).map(|define| format!("-D{define}").into());
        let includes =
            [&ours].into_iter().chain(&self.includes).flat_map(|folder| ["-I".into(), source::argument(folder)]);
        prelude.into_iter().chain(defines).chain(includes).collect()
    }
}

/// Maps `work` over `items`, a few at a time. The error is that of the first item that has one.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R, Error> + Sync) -> Result<Vec<R>, Error> {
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
