//! The steps from a file to loaded code, each cached by what goes into it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use hccl_sched_core::{CoreKind, Platform};
use regex_lite::Regex;
use tempfile::TempDir;

use super::cache::{Cache, cache_dir};
use super::compiler::Compiler;
use super::source::{self, Unit};
use super::{Build, diagnosis, in_parallel};
use crate::Error;
use crate::image::{Image, Sources};

/// What has come of linking a tiler.
pub(crate) enum Linked {
    Program(Vec<u8>),
    /// The symbols that it lacks.
    Undefined(Vec<String>),
}

pub(crate) struct Toolchain {
    pub(crate) platform: Platform,
    pub(crate) includes: Vec<PathBuf>,
    defines: Vec<String>,
    /// For kernels and host functions, which run inside the check.
    compiler: Compiler,
    /// For operators' host code, which runs apart from it.
    plain: Compiler,
    cache: Cache,
    /// Where the compiler runs.
    folder: PathBuf,
    /// Whether the user gave paths relative to that.
    relative: bool,
    building_runtime: Mutex<()>,
}

impl Toolchain {
    pub(super) fn new(build: &Build) -> Result<Self, Error> {
        for folder in &build.includes {
            fs::read_dir(folder).map_err(Error::input(folder))?;
        }
        let compiler = Compiler::find(build.compiler.clone())?;
        Ok(Self {
            platform: build.platform,
            includes: build.includes.clone(),
            defines: build.defines.clone(),
            plain: compiler.plain(),
            compiler,
            cache: Cache::open(&build.cache.clone().unwrap_or_else(cache_dir))?,
            folder: env::current_dir().map_err(Error::input(Path::new(".")))?,
            relative: build.files.iter().chain(&build.operators).any(|file| file.is_relative()),
            building_runtime: Mutex::new(()),
        })
    }

    /// Our headers for an operator's host code, and those for kernels, which that code sees too.
    pub(crate) fn our_folders(&self) -> [PathBuf; 2] {
        ["op_host", "include"].map(|name| self.cache.headers.join(name))
    }

    pub(crate) fn scratch(&self) -> Result<TempDir, Error> {
        self.cache.scratch()
    }

    /// A folder that holds these files.
    pub(crate) fn generate(&self, files: &[(PathBuf, String)]) -> Result<PathBuf, Error> {
        self.cache.folder_of("leads", files.iter().map(|(path, text)| (&**path, &**text)))
    }

    pub(crate) fn sources(&self, builds: &[Vec<Unit>]) -> Sources {
        Sources {
            ours: self.cache.headers.clone(),
            system: builds.iter().flatten().flat_map(Unit::system_headers).collect(),
            relative: self.relative,
            folder: self.folder.clone(),
        }
    }

    /// The user's macros come last, so they replace any other.
    fn options(&self, prelude: &Path, built_in: &[String], ours: &[PathBuf], extra: &[OsString]) -> Vec<OsString> {
        let defines = |all: &[String]| all.iter().map(|define| format!("-D{define}").into()).collect::<Vec<_>>();
        let includes = ours.iter().chain(&self.includes).flat_map(|folder| ["-I".into(), source::argument(folder)]);
        let chip = (self.platform.npu_arch() != 2201).then(|| "-D__DAV_C310__".into());
        let start = ["-include".into(), prelude.into(), "-DHCCL_SCHED".into()].into_iter().chain(chip);
        start
            .chain(defines(built_in))
            .chain(includes)
            .chain(extra.iter().cloned())
            .chain(defines(&self.defines))
            .collect()
    }

    pub(crate) fn preprocess(&self, kind: CoreKind, file: &Path, extra: &[OsString]) -> Result<Unit, Error> {
        let (core_type, unit) = if kind == CoreKind::Aic { (1, "CUBE") } else { (2, "VEC") };
        let arch = self.platform.npu_arch();
        let generation = if arch == 2201 { 220 } else { 310 };
        let built_in = [
            format!("__NPU_ARCH__={arch}"),
            format!("__CCE_AICORE__={generation}"),
            format!("__DAV_C{generation}_{unit}__"),
            format!("__DAV_{unit}__"),
            format!("HCCL_SCHED_CORE_TYPE={core_type}"),
        ];
        let [_, ours] = self.our_folders();
        let options = self.options(&ours.join("hccl_sched/prelude.h"), &built_in, &[ours], extra);
        Unit::preprocess(&self.compiler, &self.cache, &options, file)
    }

    fn compile(&self, compiler: &Compiler, text: &[u8]) -> Result<Vec<u8>, Error> {
        let key = compiler.key(&self.cache).and(self.folder.as_os_str().as_encoded_bytes()).and(text);
        self.cache
            .get_or_make(key, || compiler.compile(&self.cache, text))
            .map_err(|error| diagnosis::explain(error, text))
    }

    /// Compiles, links and loads each set of units.
    pub(crate) fn load(&self, builds: &[Vec<Unit>]) -> Result<Vec<Image>, Error> {
        let (compiler, cache) = (&self.compiler, &self.cache);
        let compile = |part: &Option<&Unit>| match part {
            Some(unit) => self.compile(compiler, &unit.text),
            None => {
                let _turn = self.building_runtime.lock();
                cache.get_or_make(compiler.key(cache).and(b"runtime"), || compiler.compile_runtime(cache))
            }
        };
        let link = |units: &Vec<Unit>| {
            let key = units.iter().fold(compiler.key(cache), |key, unit| key.and(&unit.text));
            let parts: Vec<_> = [None].into_iter().chain(units.iter().map(Some)).collect();
            let key = key.and(self.folder.as_os_str().as_encoded_bytes());
            cache.get_or_make(key, || compiler.link(cache, &in_parallel(&parts, compile)?))
        };
        let (libraries, sources) = (in_parallel(builds, link)?, self.sources(builds));
        libraries.into_iter().map(|bytes| Image::load(bytes, &cache.folder, sources.clone())).collect()
    }

    /// One file of an operator's host code.
    pub(crate) fn compile_host_code(&self, file: &Path, extra: &[OsString]) -> Result<Vec<u8>, Error> {
        let ours = self.our_folders();
        // The vendor's repositories define this whenever they are built against an installed kit.
        let built_in = ["BUILD_OPEN_PROJECT".into()];
        let options = self.options(&ours[1].join("hccl_sched/versions.h"), &built_in, &ours, extra);
        self.compile_host_text(&Unit::preprocess(&self.plain, &self.cache, &options, file)?.text)
    }

    pub(crate) fn compile_host_text(&self, preprocessed: &[u8]) -> Result<Vec<u8>, Error> {
        self.compile(&self.plain, preprocessed)
    }

    /// Our part of every tiler.
    pub(crate) fn compile_tiler(&self) -> Result<Vec<u8>, Error> {
        self.cache.get_or_make(self.plain.key(&self.cache).and(b"tiler"), || self.plain.compile_tiler(&self.cache))
    }

    pub(crate) fn link_tiler(&self, objects: &[&[u8]]) -> Result<Linked, Error> {
        let link = || match self.plain.link_tiler(&self.cache, objects) {
            Err(Error::Compile(output)) => {
                let pattern =
                    Regex::new(r"undefined (?:reference to [`']|symbol: )([\w.$]+)").expect("the pattern is valid");
                let mut symbols: Vec<_> = pattern.captures_iter(&output).map(|found| found[1].to_owned()).collect();
                symbols.sort();
                symbols.dedup();
                if symbols.is_empty() { Err(Error::Compile(output)) } else { Ok(symbols.join(" ").into_bytes()) }
            }
            linked => linked,
        };
        let key = objects.iter().fold(self.plain.key(&self.cache).and(b"link"), |key, object| key.and(object));
        Ok(match self.cache.get_or_make(key, link)? {
            program if program.starts_with(b"\x7fELF") => Linked::Program(program),
            symbols => Linked::Undefined(String::from_utf8_lossy(&symbols).split(' ').map(str::to_owned).collect()),
        })
    }
}
