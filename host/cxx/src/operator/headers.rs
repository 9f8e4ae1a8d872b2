//! Finds the headers that an operator's build has on its search paths, without running that build.
//!
//! Each `#include` that the compiler could not follow is looked for in the repository, nearest first. A header of the
//! same name in a folder of ours then leads there. That also serves the paths that hold only once kernels are installed
//! side by side, such as `../other_operator/header.h`.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::path::{self, Component, Path, PathBuf};

use rustc_hash::FxHashSet;

use super::chip;
use super::folder::{self, Folder};
use crate::compile::Toolchain;
use crate::{Error, text};

/// The folder that is searched lies this deep in ours, so that a name may climb out of it.
const BASE: &str = "1/2/3/4/5/6/7/8";

/// What the compiler needs to follow the includes of one file.
pub(super) struct Headers {
    pub(super) options: Vec<OsString>,
    /// The file, and all of the repository that it may include.
    pub(super) files: Vec<PathBuf>,
}

pub(super) fn find(tools: &Toolchain, folder: &Folder, source: &Path) -> Result<Headers, Error> {
    let first = source.canonicalize().map_err(Error::input(source))?;
    let (mut seen, mut queue) = (FxHashSet::from_iter([first.clone()]), VecDeque::from([first]));
    let (mut leads, mut files) = (BTreeMap::<PathBuf, (String, PathBuf)>::new(), Vec::new());
    while let Some(file) = queue.pop_front() {
        for (_, name, is_quoted) in text::includes(&folder::code(&file)?) {
            let beside = file.parent().filter(|_| is_quoted).map(|parent| parent.join(name));
            let ours = || tools.our_folders().iter().any(|folder| folder.join(name).is_file());
            let target = match beside.filter(|path| path.is_file()) {
                Some(path) => Some(path),
                None if ours() => None,
                None => {
                    tools.includes.iter().map(|folder| folder.join(name)).find(|path| path.is_file()).or_else(|| {
                        let place = place_of(name)?;
                        let known = leads.get(&place).map(|(_, target)| target.clone());
                        let target = known.or_else(|| search(folder, &file, Path::new(name)))?;
                        Some(leads.entry(place).or_insert((name.into(), target)).1.clone())
                    })
                }
            };
            queue.extend(target.and_then(|path| path.canonicalize().ok()).filter(|path| seen.insert(path.clone())));
        }
        files.push(file);
    }
    if leads.is_empty() {
        return Ok(Headers { options: Vec::new(), files });
    }
    let lead = |(place, (name, target)): (PathBuf, (String, PathBuf))| {
        let target = path::absolute(&target).unwrap_or(target);
        // The system's headers come first, as they would before any repository's folder of the same name.
        let text = format!(
            "#if __has_include_next(<{name}>)\n#include_next <{name}>\n#else\n#include \"{}\"\n#endif\n",
            target.display()
        );
        (place, text)
    };
    let mut leads: Vec<_> = leads.into_iter().map(lead).collect();
    leads.push((Path::new(BASE).join(".keep"), String::new()));
    Ok(Headers { options: vec!["-I".into(), tools.generate(&leads)?.join(BASE).into()], files })
}

/// Where the compiler looks for `name` in our folder, unless that lies outside it.
fn place_of(name: &str) -> Option<PathBuf> {
    let mut place = PathBuf::from(BASE);
    for part in Path::new(name).components() {
        match part {
            Component::Normal(part) => place.push(part),
            Component::ParentDir if place.pop() => {}
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(place)
}

fn search(folder: &Folder, includer: &Path, name: &Path) -> Option<PathBuf> {
    let parts: PathBuf = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    // Installing leaves out `op_kernel` and its like, so a name that climbs may skip folders.
    let is_installed_as = |file: &Path| {
        let mut folders = file.iter();
        name.starts_with("..") && parts.iter().all(|part| folders.any(|folder| folder == part))
    };
    let is_kernel = |file: &Path| file.iter().any(|part| part == "op_kernel" || part == "kernel");
    let distance = |file: &&PathBuf| {
        let shared = file.iter().zip(includer).take_while(|(a, b)| a == b).count();
        let is_foreign = chip::fit(folder.platform, file) == chip::Fit::Foreign;
        (is_kernel(file) != is_kernel(includer), is_foreign, usize::MAX - shared, file.iter().count())
    };
    let best = |files: &[PathBuf]| {
        let namesakes = files.iter().filter(|file| file.file_name() == parts.file_name());
        let fitting = namesakes.filter_map(|file| file.canonicalize().ok().map(|real| (file, real)));
        let fitting = fitting
            .filter(|(file, real)| [file, real].iter().any(|file| file.ends_with(&parts) || is_installed_as(file)));
        fitting.map(|(_, real)| real).collect::<Vec<_>>().iter().min_by_key(distance).cloned()
    };
    let from_above = || folder.above.iter().map(|above| above.join(&parts)).find(|path| path.is_file());
    folder.reach().find_map(best).or_else(from_above)
}
