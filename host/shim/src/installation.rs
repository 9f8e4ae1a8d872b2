//! Finds a CANN installation, and the library in it that defines each function.
//!
//! Functions move between libraries from one release to the next, so each has a list of libraries to try in order.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::{Error, api, quant};

pub(crate) const DEFAULT_HOMES: [&str; 2] = ["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"];

/// A folder that holds CANN. Nothing is loaded until a function is looked up.
#[derive(Clone, Debug)]
pub struct Installation {
    home: PathBuf,
}

/// The functions that one feature of the shim needs.
#[derive(Debug)]
#[non_exhaustive]
pub struct Part {
    /// The feature, such as "communicators".
    pub name: &'static str,
    /// Whether the quantised operator cannot run without it.
    pub required: bool,
    /// Its functions.
    pub symbols: Vec<Symbol>,
}

/// The outcome of looking for one function.
#[derive(Debug)]
#[non_exhaustive]
pub struct Symbol {
    /// The function.
    pub name: &'static str,
    /// The library that defines it, or what was wrong with each library that should.
    pub library: Result<PathBuf, Vec<String>>,
}

/// Function names, and the libraries to try for them.
pub(crate) struct Source {
    pub(crate) libraries: &'static [&'static str],
    pub(crate) functions: &'static [&'static str],
}

impl Installation {
    /// The installation that `ASCEND_HOME_PATH` names, or else the one in CANN's default place.
    pub fn find() -> Result<Self, Error> {
        match std::env::var_os("ASCEND_HOME_PATH").filter(|home| !home.is_empty()) {
            Some(home) => Self::at(home),
            None => DEFAULT_HOMES.into_iter().find_map(|home| Self::at(home).ok()).ok_or(Error::NotInstalled),
        }
    }

    /// The installation whose libraries are in `home/lib64`. They are trusted to be CANN's.
    pub fn at(home: impl Into<PathBuf>) -> Result<Self, Error> {
        let home = home.into();
        if home.join("lib64").is_dir() { Ok(Self { home }) } else { Err(Error::NoLibraries(home)) }
    }

    /// The folder that holds `lib64`.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whether this is the model's CANN-compatible library, which has no NPU behind it.
    pub fn is_model(&self) -> bool {
        self.address("hcclSchedCheckReleased", api::Runtime::SOURCE.libraries).is_ok()
    }

    /// Looks for every function that the shim can use, and calls none.
    pub fn survey(&self) -> Vec<Part> {
        self.load_operator_dependencies();
        let part = |name, required, sources: &[&Source]| {
            let symbols = sources.iter().flat_map(|source| {
                let paths = self.paths(source.libraries);
                source.functions.iter().map(move |&name| Symbol { name, library: search(name, &paths).map(|at| at.1) })
            });
            Part { name, required, symbols: symbols.collect() }
        };
        vec![
            part("runtime", true, &[&api::Runtime::SOURCE]),
            part("communicators", true, &[&api::Hccl::SOURCE]),
            part("tensors", true, &[&api::Tensors::SOURCE]),
            part("QuantMatmulAllReduceV3", true, &[&quant::SOURCE]),
            part("executor release", false, &[&api::Executors::SOURCE]),
            part("direct launch", false, &[&api::Binaries::SOURCE, &api::Windows::SOURCE]),
        ]
    }

    /// The operator libraries use functions of the mathematics library without naming it as a dependency.
    pub(crate) fn load_operator_dependencies(&self) {
        // Older releases have no such library and need none; where one is needed, loading the operator reports it.
        let _ = open(&self.home.join("lib64/libopapi_math.so"));
    }

    pub(crate) fn paths(&self, libraries: &[&str]) -> Vec<PathBuf> {
        libraries.iter().map(|name| self.home.join("lib64").join(name)).collect()
    }

    pub(crate) fn address(&self, name: &str, libraries: &[&str]) -> Result<Address, Error> {
        address(name, &self.paths(libraries))
    }
}

/// Where a function's code is. It stays valid, since libraries are never unloaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address(unsafe extern "C" fn());

impl Address {
    /// # Safety
    /// `F` must be the function's pointer type.
    pub(crate) unsafe fn cast<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Self>()) };
        // SAFETY: the caller vouches for the type, and the sizes agree.
        unsafe { std::mem::transmute_copy(&self.0) }
    }
}

pub(crate) fn address(name: &str, libraries: &[PathBuf]) -> Result<Address, Error> {
    search(name, libraries).map(|at| at.0).map_err(|tried| Error::MissingSymbol { name: name.to_owned(), tried })
}

fn search(name: &str, libraries: &[PathBuf]) -> Result<(Address, PathBuf), Vec<String>> {
    let mut tried = Vec::new();
    for path in libraries {
        let found = open(path).and_then(|library| {
            // SAFETY: the pointer is only stored here; `Address::cast` gives it its type.
            let symbol = unsafe { library.get::<unsafe extern "C" fn()>(name.as_bytes()) };
            symbol.map(|symbol| Address(*symbol)).map_err(|_| format!("{} does not define it", path.display()))
        });
        match found {
            Ok(address) => return Ok((address, path.clone())),
            Err(reason) => tried.push(reason),
        }
    }
    Err(tried)
}

/// CANN's libraries start threads and register exit handlers, so they are never closed.
fn open(path: &Path) -> Result<ManuallyDrop<Library>, String> {
    if !path.exists() {
        return Err(format!("{} does not exist", path.display()));
    }
    // SAFETY: running the initialisers of the installation that the user named is the purpose of this crate.
    let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) };
    library.map(ManuallyDrop::new).map_err(|error| format!("{} does not load ({error})", path.display()))
}
