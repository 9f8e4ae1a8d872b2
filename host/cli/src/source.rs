//! The user's text files, and places in them.

use std::collections::BTreeMap;
use std::env;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hccl_sched_sim::Location;
use serde::{Deserialize, Serialize};

/// The most that is read of a source or replay file.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Place {
    /// Without the file's folders.
    pub(crate) fn short(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }

    /// The place with which `FILE:LINE: text` begins.
    pub(crate) fn leading(remark: &str) -> Option<Self> {
        remark.match_indices(": ").find_map(|(end, _)| {
            let (file, line) = remark[..end].rsplit_once(':')?;
            Some(Self::from(&Location::new(file, line.parse().ok()?, 0)))
        })
    }
}

impl From<&Location> for Place {
    fn from(location: &Location) -> Self {
        // Debug information has absolute paths. Those under the current folder read better without it.
        let folder = env::current_dir().unwrap_or_default();
        let file = without_detours(location.file.strip_prefix(folder).unwrap_or(&location.file));
        Self { file: file.to_string_lossy().into_owned(), line: location.line }
    }
}

/// `a/c` for `a/b/../c`, so that a header which several folders include has one name. After a link, `..` leads elsewhere.
fn without_detours(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && plain.file_name().is_some() && !plain.is_symlink() {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// Reads a whole file, or refuses one of more than `limit` bytes.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= limit, "{} is larger than the limit of {} MiB", path.display(), limit >> 20);
    Ok(bytes)
}

/// Reads a text file without its byte order mark. Bytes that are not text become U+FFFD.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path, MAX_TEXT_BYTES)?).0.into_owned())
}

/// The text of the files that `places` name. One that cannot be read is left out: a report then shows no excerpt.
pub(crate) fn texts<'a>(places: impl IntoIterator<Item = &'a Place>) -> BTreeMap<&'a str, String> {
    let mut texts = BTreeMap::new();
    for place in places {
        texts.entry(place.file.as_str()).or_insert_with(|| read_text(Path::new(&place.file)).ok());
    }
    texts.into_iter().filter_map(|(file, text)| Some((file, text?))).collect()
}
