//! Reads and preprocesses the user's files, and answers questions about the result.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::cache::Cache;
use super::compiler::Compiler;
use super::{context, dialect};
use crate::Error;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Web pages, the vendor's manual among them, have it in place of spaces.
const NO_BREAK_SPACE: &str = "\u{a0}";

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        match fs::metadata(path)? {
            metadata if !metadata.is_file() => return Err(io::Error::other("it is not a regular file")),
            metadata if metadata.len() > MAX_FILE_BYTES => {
                return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
            }
            _ => {}
        }
        let mut bytes = Vec::new();
        File::open(path)?.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(Error::input(path))
}

/// A file's text as UTF-8, without a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<Vec<u8>, Error> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.as_bytes().into())
}

/// A path that the compiler cannot take for an option or a response file.
pub(super) fn argument(path: &Path) -> OsString {
    let plain = !matches!(path.as_os_str().as_bytes().first(), Some(b'-' | b'@' | b'='));
    if plain { path.into() } else { Path::new(".").join(path).into() }
}

/// One file after preprocessing, for one kind of core.
pub(crate) struct Unit {
    pub(crate) text: Vec<u8>,
    /// The lines that come from neither our headers nor the system's.
    pub(crate) users: Vec<u8>,
    system: Vec<PathBuf>,
}

impl Unit {
    pub(super) fn preprocess(
        compiler: &Compiler,
        cache: &Cache,
        options: &[OsString],
        file: &Path,
    ) -> Result<Self, Error> {
        let content = &read(file)?[..];
        let is_utf16 =
            encoding_rs::Encoding::for_bom(content).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
        let preprocess = |options: &[OsString]| match is_utf16 || content.contains_str(NO_BREAK_SPACE) {
            true => preprocess_clean_copy(compiler, cache, options, file, content),
            false => compiler.preprocess(options, &argument(file)),
        };
        let mut text = preprocess(options)?;
        let mut origins = Origins::of(&text, cache);
        let late = context::late_declaration(&text, &origins.users).and_then(|at| origins.file_at(at));
        if let Some(header) = late.filter(|header| header.as_os_str() != argument(file)) {
            // Its guard then empties the place where it stood.
            let first = ["-include", "kernel_operator.h", "-include"].map(OsString::from);
            text = preprocess(&[options, &first, &[argument(header)]].concat())?;
            origins = Origins::of(&text, cache);
        }
        let mut unit = Self { text: Vec::with_capacity(text.len()), users: origins.users, system: origins.system };
        for line in text.lines_with_terminator() {
            push_with_plain_spaces(&mut unit.text, if context::clashes(line, &unit.users) { b"\n" } else { line });
        }
        context::keep_qualified_uses(&text, &unit.users, &mut unit.text);
        dialect::move_kernel_types(&mut unit.text);
        dialect::replace_launches(&mut unit.text);
        Ok(unit)
    }

    /// Whether the code can differ from `other`, the same file for the other kind of core.
    pub(crate) fn tells_kinds_apart(&self, other: &Self) -> bool {
        self.users != other.users || self.users.contains_str("g_coreType")
    }

    pub(super) fn system_headers(&self) -> impl Iterator<Item = PathBuf> {
        self.system.iter().cloned()
    }
}

/// Preprocessed text, sorted by where it comes from.
#[derive(Default)]
struct Origins {
    users: Vec<u8>,
    /// Where in `users` each stretch of one file starts.
    stretches: Vec<(usize, PathBuf)>,
    system: Vec<PathBuf>,
}

impl Origins {
    fn of(text: &[u8], cache: &Cache) -> Self {
        let ours = cache.headers.file_name().unwrap_or_default().as_bytes();
        let (mut origins, mut in_users) = (Self::default(), true);
        for line in text.lines_with_terminator() {
            match line_marker(line) {
                Some((name, flags)) => {
                    let path = Path::new(OsStr::from_bytes(name));
                    if flags.starts_with(b" 1 3") {
                        origins.system.push(path.into());
                    }
                    let is_system = || origins.system.iter().any(|header| header.as_os_str() == path);
                    in_users = !name.contains_str(ours) && !is_system();
                    origins.stretches.extend(in_users.then(|| (origins.users.len(), path.into())));
                }
                None if in_users => origins.users.extend_from_slice(line),
                None => {}
            }
        }
        origins
    }

    fn file_at(&self, at: usize) -> Option<&Path> {
        self.stretches.iter().rfind(|(start, _)| *start <= at).map(|(_, file)| &**file)
    }
}

/// Preprocesses the file as UTF-8 with plain spaces, under its own name.
fn preprocess_clean_copy(
    compiler: &Compiler,
    cache: &Cache,
    options: &[OsString],
    file: &Path,
    content: &[u8],
) -> Result<Vec<u8>, Error> {
    let name = file.as_os_str().as_bytes().replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    let mut clean = [b"#line 1 \"", &name[..], b"\"\n"].concat();
    encoding_rs::UTF_8
        .decode(content)
        .0
        .as_bytes()
        .lines_with_terminator()
        .for_each(|line| push_with_plain_spaces(&mut clean, line));
    let scratch = cache.scratch()?;
    let copy = scratch.path().join("copy");
    fs::write(&copy, clean).map_err(Error::cache(&copy))?;
    let beside = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let text = compiler.preprocess(&[&["-iquote".into(), argument(beside)], options].concat(), copy.as_os_str())?;
    // The scratch folder's random name would defeat the cache.
    Ok(text.replace(scratch.path().file_name().unwrap_or_default().as_bytes(), "source"))
}

/// Splits `# 12 "name" 1 3` into the name and what follows it.
fn line_marker(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.strip_prefix(b"# ").filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    rest.split_once_str("\"")?.1.rsplit_once_str("\"")
}

/// Replaces U+00A0 outside string literals.
fn push_with_plain_spaces(text: &mut Vec<u8>, line: &[u8]) {
    let mut quoted = false;
    for (index, piece) in line.split_str(NO_BREAK_SPACE).enumerate() {
        if index > 0 {
            text.extend_from_slice(if quoted { NO_BREAK_SPACE.as_bytes() } else { b" " });
        }
        text.extend_from_slice(piece);
        let mut bytes = piece.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'\'' if !quoted && bytes.as_slice().starts_with(b"\"'") => _ = bytes.nth(1),
                b'"' => quoted = !quoted,
                _ => {}
            }
        }
    }
}
