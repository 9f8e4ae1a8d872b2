//! Operators' folders, for `Rank::Run`. Start with [`Operators`].
//!
//! Nothing is compiled before a host function asks for it. An operator's host code then becomes a program of its own
//! (`tiler`), which gives the definition and each tiling (`process`). Its kernel is built for each key and set of types
//! that occurs (`kernel`).

mod body;
mod call;
mod chip;
mod cmake;
mod definition;
mod folder;
mod headers;
mod kernel;
mod keys;
mod process;
mod tiler;
mod types;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hccl_sched_core::KernelType;
use rustc_hash::FxHashMap;

pub(crate) use self::call::{Call, Tensor};
pub(crate) use self::chip::SYSTEM_WORKSPACE_BYTES;
pub use self::definition::{AttributeDefinition, Definition, Presence, TensorDefinition, Value};
use self::folder::Folder;
pub(crate) use self::kernel::Kernel;
use self::process::{Question, Tiler};
pub(crate) use self::process::{Tiling, World};
pub use self::types::ElementType;
use crate::Error;
use crate::compile::Toolchain;
use crate::image::Images;

/// The folders of a build, and what has been made of them so far.
pub(crate) struct Operators {
    pub(crate) tools: Toolchain,
    folders: Vec<Rc<Folder>>,
    loaded: RefCell<FxHashMap<String, Rc<Operator>>>,
    /// Hears when compiling starts and ends.
    pub(crate) observer: Box<dyn Fn(bool)>,
}

/// One type of operator.
pub(crate) struct Operator {
    pub(crate) definition: Definition,
    folder: Rc<Folder>,
    options: cmake::Options,
    /// Or why its tiling code cannot be built. It can still run with a tiling that is given.
    tiler: Result<Tiler, String>,
    tilings: RefCell<FxHashMap<Question, Result<Tiling, String>>>,
    kernels: RefCell<FxHashMap<Vec<String>, Result<Kernel, String>>>,
}

impl Operators {
    pub(crate) fn open(tools: Toolchain, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut folders = Vec::<Rc<Folder>>::new();
        for path in paths {
            if !folders.iter().any(|earlier| earlier.path.canonicalize().ok() == path.canonicalize().ok()) {
                folders.push(Folder::open(path, tools.platform)?.into());
            }
        }
        Ok(Self { tools, folders, loaded: RefCell::default(), observer: Box::new(|_| ()) })
    }

    pub(crate) fn types(&self) -> Vec<String> {
        self.folders.iter().flat_map(|folder| folder.types()).map(|(name, _)| name).collect()
    }

    /// The folder and the file that define a type.
    fn home(&self, name: &str) -> Result<(&Rc<Folder>, &Path), Error> {
        let homes =
            self.folders.iter().filter_map(|folder| Some((folder, folder.types().iter().find(|one| one.0 == name)?.1)));
        Err(Error::Operator(match homes.collect::<Vec<_>>()[..] {
            [home] => return Ok(home),
            [] if self.folders.is_empty() => format!("Run needs the folder of `{name}`: give it with --operator"),
            [] => format!("no --operator defines `{name}`; the types are {}", call::listed(self.types(), "and")),
            [(_, one), (_, other), ..] => format!("both {} and {} define {name}", one.display(), other.display()),
        }))
    }

    /// Needs none of the tiling code.
    pub(crate) fn describe(&self, name: &str) -> Result<Definition, Error> {
        let (folder, file) = self.home(name)?;
        tiler::build(&self.tools, folder, &[file])?.describe(name)
    }

    fn compiling<T>(&self, work: impl FnOnce() -> T) -> T {
        (self.observer)(true);
        let result = work();
        (self.observer)(false);
        result
    }

    pub(crate) fn get(&self, name: &str) -> Result<Rc<Operator>, Error> {
        if let Some(operator) = self.loaded.borrow().get(name) {
            return Ok(operator.clone());
        }
        let operator = Rc::new(self.compiling(|| self.load(name))?);
        self.loaded.borrow_mut().insert(name.into(), operator.clone());
        Ok(operator)
    }

    fn load(&self, name: &str) -> Result<Operator, Error> {
        let (folder, file) = self.home(name)?;
        let with = |others: Vec<&Path>| {
            let sources: Vec<_> = [file].into_iter().chain(others.into_iter().filter(|other| *other != file)).collect();
            tiler::build(&self.tools, folder, &sources).and_then(|tiler| Ok((tiler.describe(name)?, tiler)))
        };
        let (definition, tiler) = match with(folder.tiling_sources(name)) {
            Ok((definition, tiler)) if definition.has_tiling => (definition, Ok(tiler)),
            Ok((definition, _)) => (
                definition,
                Err(format!("no file in {} registers a tiling function for {name}", folder.path.display())),
            ),
            Err(error) => match with(folder.class_headers(name)).or_else(|_| with(Vec::new())) {
                Ok((definition, _)) => (definition, Err(error.to_string())),
                Err(_) => return Err(error),
            },
        };
        let platform = self.tools.platform;
        if !definition.is_built_for(platform) {
            let (ours, theirs) = (chip::names(platform)[0], call::listed(&definition.chips, "and"));
            let file = file.display();
            return Err(Error::Operator(format!(
                "{name} is not built for {platform}, which is {ours}: {file} has configurations for {theirs}"
            )));
        }
        let (options, folder) = (folder.options(name)?, folder.clone());
        Ok(Operator { definition, folder, options, tiler, tilings: RefCell::default(), kernels: RefCell::default() })
    }

    /// What the operator's tiling function decides, or else what it logged when it refused.
    pub(crate) fn tile(
        &self,
        operator: &Operator,
        call: &Call,
        world: &World,
    ) -> Result<Result<Tiling, String>, Error> {
        let question = Question::tile(&operator.definition, call, self.tools.platform, world);
        if let Some(tiling) = operator.tilings.borrow().get(&question) {
            return Ok(tiling.clone());
        }
        let tiler = operator.tiler.as_ref().map_err(|reason| Error::Operator(reason.clone()))?;
        let tiling = self.compiling(|| tiler.tile(&operator.definition.name, &question))?;
        operator.tilings.borrow_mut().insert(question, tiling.clone());
        Ok(tiling)
    }

    /// The kernel for this call and key, or else why the vendor's build makes none.
    pub(crate) fn kernel(
        &self,
        operator: &Operator,
        (call, key): (&Call, u64),
        chosen_type: Option<KernelType>,
        images: &Images,
    ) -> Result<Result<Kernel, String>, Error> {
        let Operator { definition, folder, options, kernels, .. } = operator;
        let macros = [options.defines.clone(), kernel::macros(definition, call, key)].concat();
        if let Some(kernel) = kernels.borrow().get(&macros) {
            return Ok(kernel.clone());
        }
        let recipe = kernel::Recipe { folder, definition, key, macros: &macros, chosen_type };
        let kernel = self.compiling(|| recipe.build(&self.tools, images))?;
        kernels.borrow_mut().insert(macros, kernel.clone());
        Ok(kernel)
    }
}

impl Operator {
    /// What its `CMakeLists.txt` says of `--cce-auto-sync`.
    pub(crate) fn auto_sync(&self) -> Option<bool> {
        self.options.auto_sync
    }
}
