//! Places in the user's source: call chains, and small numbers for them, so that every access can remember where it
//! was made.

use std::fmt;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

impl Location {
    /// A place in `file`.
    pub fn new(file: impl Into<PathBuf>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// A call chain, innermost first and padded with zeros. The numbers mean something only to the
/// [`Program`](crate::guest::Program), and must be the same in every process that runs the same source (offsets in an
/// image, not addresses). Last comes a hash of the frames for which there is no room, so that two chains are never taken
/// for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site(pub [u32; 8], pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SiteId(u32);

impl SiteId {
    /// No place in the user's source.
    pub(crate) const NONE: Self = Self(0);
}

pub(crate) struct Sites {
    all: Vec<Site>,
    ids: FxHashMap<Site, SiteId>,
}

impl Default for Sites {
    fn default() -> Self {
        Self { all: vec![Site::default()], ids: FxHashMap::from_iter([(Site::default(), SiteId::NONE)]) }
    }
}

impl Sites {
    pub(crate) fn id(&mut self, site: &Site) -> SiteId {
        if let Some(&id) = self.ids.get(site) {
            return id;
        }
        let id = SiteId(self.all.len() as u32);
        self.all.push(*site);
        self.ids.insert(*site, id);
        id
    }

    pub(crate) fn site(&self, id: SiteId) -> &Site {
        &self.all[id.0 as usize]
    }
}
