//! The cache lines of a core in a trial, which leaves its real cache as it is.

use smallvec::SmallVec;

use crate::digest::digest;

/// What a core has done to its cache since the search began.
#[derive(Clone, Default, Hash)]
pub(super) struct Lines {
    /// Sorted, and each with a digest of the look that has used it, or 0.
    pub(super) used: SmallVec<[(u64, u64); 4]>,
    /// The lines that it had at the start and has dropped, sorted.
    pub(super) dropped: SmallVec<[u64; 2]>,
}

impl Lines {
    /// False if this look has used the line before.
    pub(super) fn add(&mut self, line: u64, look: u64) -> bool {
        self.used.binary_search(&(line, look)).map_err(|place| self.used.insert(place, (line, look))).is_err()
    }

    /// What is left of it after the wait.
    pub(super) fn digest(&self) -> u64 {
        let lines = self.used.chunk_by(|a, b| a.0 == b.0).map(|uses| digest(uses[0].0));
        digest((lines.fold(0, u64::wrapping_add), &self.dropped))
    }
}
