//! An operator's folder and the repository around it: which files there are, and which belong to a type.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use hccl_sched_core::Platform;
use walkdir::WalkDir;

use super::chip::{self, Fit};
use super::cmake;
use crate::Error;
use crate::compile::read_text;
use crate::text;

/// Folders that play no part in a launch.
const UNUSED: [&str; 8] = ["build", "build_out", "config", "docs", "examples", "op_api", "op_graph", "tests"];
/// The folders beside and above an operator's in which repositories keep what operators share.
const SHARED: [&str; 4] = ["common", "utils", "include", "3rd"];
/// How far above an operator's folder its repository may begin.
const MAX_HEIGHT: usize = 3;
/// Far more than any folder of sources has.
const MAX_FILES: usize = 100_000;

pub(super) struct Folder {
    /// As the user has spelt it.
    pub(super) path: PathBuf,
    pub(super) platform: Platform,
    /// The folders above it, nearest first, up to its repository's.
    pub(super) above: Vec<PathBuf>,
    /// All its own files.
    pub(super) files: Vec<PathBuf>,
    /// The files in `op_host` that suit the platform, best first, without their comments.
    host: Vec<(PathBuf, Vec<u8>)>,
    shared: OnceLock<Vec<PathBuf>>,
    neighbours: OnceLock<Vec<PathBuf>>,
}

pub(super) fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|extension| ["cpp", "cc", "cxx"].iter().any(|one| extension.eq_ignore_ascii_case(one)))
}

fn is_header(file: &Path) -> bool {
    file.extension().is_some_and(|extension| ["h", "hpp"].iter().any(|one| extension.eq_ignore_ascii_case(one)))
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_used = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || UNUSED.contains(&&*name))
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_used);
    entries.take(MAX_FILES).flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

/// A source file without its comments.
pub(super) fn code(file: &Path) -> Result<Vec<u8>, Error> {
    read_text(file).map(|text| text::without_comments(&text))
}

impl Folder {
    pub(super) fn open(path: &Path, platform: Platform) -> Result<Self, Error> {
        fs::read_dir(path).map_err(Error::input(path))?;
        if let Some(part) = ["op_host", "op_kernel"].into_iter().find(|part| !path.join(part).is_dir()) {
            return Err(Error::Operator(format!("{} is no operator's folder: it has no {part}/", path.display())));
        }
        let real = path.canonicalize().map_err(Error::input(path))?;
        let inside = real.ancestors().take_while(|folder| !folder.join(".git").exists()).take(MAX_HEIGHT);
        let mut above: Vec<PathBuf> = inside.filter_map(Path::parent).map(Path::to_owned).collect();
        // Only the parent is taken on trust. Whatever lies higher must be a part of the same build.
        let built = above.iter().skip(1).take_while(|folder| folder.join("CMakeLists.txt").is_file()).count();
        above.truncate(1 + built);

        let files: Vec<_> = files_in(path).collect();
        let is_host = |file: &&PathBuf| {
            file.starts_with(path.join("op_host"))
                && (is_source(file) || is_header(file))
                && chip::fit(platform, file) != Fit::Foreign
        };
        let host = files.iter().filter(is_host).map(|file| Ok((file.clone(), code(file)?)));
        let mut host = host.collect::<Result<Vec<_>, Error>>()?;
        host.sort_by_key(|(file, _)| chip::fit(platform, file));
        let (shared, neighbours) = Default::default();
        let folder = Self { path: path.into(), platform, above, files, host, shared, neighbours };
        match folder.types().is_empty() {
            true => Err(Error::Operator(format!("no file in {} has an OP_ADD", path.join("op_host").display()))),
            false => Ok(folder),
        }
    }

    /// The types that are defined here, each with the file that defines it.
    pub(super) fn types(&self) -> Vec<(String, &Path)> {
        let mut types = Vec::new();
        for (file, code) in self.host.iter().filter(|(file, _)| is_source(file)) {
            types.extend(
                text::calls(code, "OP_ADD").map(|call| (call.argument(0).to_str_lossy().into_owned(), &**file)),
            );
        }
        types.sort_by(|a: &(String, _), b| a.0.cmp(&b.0));
        types.dedup_by(|later, earlier| later.0 == earlier.0);
        types
    }

    /// The files that give `operator` as the first argument of one of the macros that `is_wanted`.
    fn registering(&self, operator: &str, is_wanted: impl Fn(&Path, &[u8]) -> bool) -> Vec<&Path> {
        let registers = |(file, code): &&(PathBuf, Vec<u8>)| {
            text::words(code, operator).any(|at| {
                let before = code[..at].trim_end_with(|letter| letter == '"' || letter.is_whitespace());
                before.strip_suffix(b"(").is_some_and(|before| is_wanted(file, text::last_word(before)))
            })
        };
        self.host.iter().filter(registers).map(|(file, _)| &**file).collect()
    }

    /// The sources that register the tiling of `operator`, or a part of it.
    pub(super) fn tiling_sources(&self, operator: &str) -> Vec<&Path> {
        let is_tiling = |name: &[u8]| name.contains_str("TILING") || name == b"IMPL_OP";
        let mut sources = self.registering(operator, |file, name| is_source(file) && is_tiling(name));
        // A chip's own function replaces the shared one.
        let entries = self.registering(operator, |file, name| is_source(file) && name == b"IMPL_OP_OPTILING");
        let best = entries.first().map(|file| chip::fit(self.platform, file));
        sources.retain(|file| !entries.contains(file) || Some(chip::fit(self.platform, file)) == best);
        sources
    }

    /// The headers that declare tiling classes for `operator`.
    pub(super) fn class_headers(&self, operator: &str) -> Vec<&Path> {
        let declares = |(file, code): &&(PathBuf, Vec<u8>)| {
            let mut classes = text::calls(code, "REGISTER_TILING_DATA_CLASS");
            is_header(file) && classes.any(|call| call.argument(0).starts_with_str(operator))
        };
        self.host.iter().filter(declares).map(|(file, _)| &**file).collect()
    }

    /// The file in `op_kernel` that has this name, with any ending of a source.
    pub(super) fn kernel_file(&self, stem: &str) -> Option<&Path> {
        let kernels = self.path.join("op_kernel");
        let is_named =
            |file: &&PathBuf| file.starts_with(&kernels) && is_source(file) && file.with_extension("").ends_with(stem);
        let files = self.files.iter().filter(is_named);
        files.min_by_key(|file| (chip::fit(self.platform, file), file.iter().count())).map(|file| &**file)
    }

    pub(super) fn options(&self, operator: &str) -> Result<cmake::Options, Error> {
        let mut options = cmake::Options::default();
        let scripts = ["", "op_host", "op_kernel"].map(|part| self.path.join(part).join("CMakeLists.txt"));
        for script in scripts.iter().filter(|script| script.exists()) {
            options.read(&read_text(script)?, self.platform, operator);
        }
        Ok(options)
    }

    /// Whether an operator in this folder or beside it has this tensor. Operators that share a header have it test the
    /// types of each other's tensors.
    pub(super) fn has_neighbour_with(&self, tensor: &[u8]) -> bool {
        let declares = |code: Vec<u8>| {
            let mut tensors = ["Input", "Output"].into_iter().flat_map(|kind| text::calls(&code, kind));
            tensors.any(|call| text::unquoted(call.argument(0)).eq_ignore_ascii_case(tensor))
        };
        let is_host = |file: &&PathBuf| is_source(file) && file.iter().any(|part| part == "op_host");
        self.reach().flatten().filter(is_host).any(|file| code(file).is_ok_and(declares))
    }

    /// The files that it may use, in groups from near to far: its own, the shared ones, and other operators'.
    pub(super) fn reach(&self) -> impl Iterator<Item = &[PathBuf]> {
        let shared = || {
            let folders = self.above.iter().flat_map(|folder| SHARED.map(|name| folder.join(name)));
            folders.flat_map(|folder| files_in(&folder)).collect()
        };
        let neighbours = || {
            let beside =
                self.above.first().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
            let mut beside: Vec<_> = beside.map(|entry| entry.path()).collect();
            beside.sort();
            let parts = beside.iter().flat_map(|folder| [folder.join("op_host"), folder.join("op_kernel")]);
            parts.flat_map(|part| files_in(&part)).collect()
        };
        (0..3).map(move |distance| match distance {
            0 => &self.files[..],
            1 => self.shared.get_or_init(shared),
            _ => self.neighbours.get_or_init(neighbours),
        })
    }
}
