//! The compile cache. Entries appear by renaming and end in their own checksum, so a reader gets a whole one or none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, path};

use tempfile::{NamedTempFile, TempDir};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::Error;

const MAX_BYTES: u64 = 256 << 20;
const ENTRY_PREFIX: &str = "code-";
/// Headers of other releases, and what killed runs left behind, go after this time.
const MAX_IDLE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Where compiled code is kept: `HCCL_SCHED_CACHE`, or else `hccl-sched` in the user's cache folder.
pub fn cache_dir() -> PathBuf {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user =
        || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache"))).unwrap_or_else(|| ".cache".into());
    set("HCCL_SCHED_CACHE").unwrap_or_else(|| user().join("hccl-sched"))
}

/// A hash of everything that an entry depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Key(u128);

impl Key {
    pub(super) fn and(self, part: impl AsRef<[u8]>) -> Self {
        let mut hash = Xxh3::new();
        hash.update(&self.0.to_le_bytes());
        hash.update(part.as_ref());
        Self(hash.digest128())
    }
}

pub(super) struct Cache {
    pub(super) folder: PathBuf,
    /// Holds `include/` and `runtime/`. Its name is the hash of their content.
    pub(super) headers: PathBuf,
}

impl Cache {
    pub(super) fn open(root: &Path) -> Result<Self, Error> {
        let folder = path::absolute(root.join("builds")).map_err(Error::cache(root))?;
        let cache = Self { headers: PathBuf::new(), folder };
        let headers =
            cache.folder_of("headers", hccl_sched_ascendc::files().map(|(path, text)| (Path::new(path), text)))?;
        Ok(Self { headers, ..cache })
    }

    /// A folder with these files, named after their content.
    pub(super) fn folder_of<'a>(
        &self,
        kind: &str,
        files: impl Iterator<Item = (&'a Path, &'a str)>,
    ) -> Result<PathBuf, Error> {
        let files: Vec<_> = files.collect();
        let key = files
            .iter()
            .fold(Key::default(), |key, (path, text)| key.and(path.as_os_str().as_encoded_bytes()).and(text));
        let folder = self.folder.join(format!("{kind}-{:016x}", key.0 as u64));
        self.write_files(&folder, &files).map_err(Error::cache(self.folder.parent().unwrap_or(&folder)))?;
        Ok(folder)
    }

    fn write_files(&self, folder: &Path, files: &[(&Path, &str)]) -> io::Result<()> {
        // What lies here gets executed, so no other user may write to it.
        let mut folders = fs::DirBuilder::new();
        folders.recursive(true).mode(0o700).create(folder)?;
        File::open(folder)?.set_modified(SystemTime::now())?;
        for (name, text) in files {
            let path = folder.join(name);
            if !fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
                folders.create(path.parent().unwrap_or(folder))?;
                self.publish(&path, &[text.as_bytes()])?;
            }
        }
        Ok(())
    }

    fn publish(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        parts.iter().try_for_each(|part| draft.write_all(part))?;
        draft.persist(path)?;
        Ok(())
    }

    /// A folder for one step's files, removed when dropped.
    pub(super) fn scratch(&self) -> Result<TempDir, Error> {
        TempDir::new_in(&self.folder).map_err(Error::cache(&self.folder))
    }

    pub(super) fn get_or_make(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(format!("{ENTRY_PREFIX}{:032x}", key.0));
        if let Some(bytes) = read_entry(&path) {
            return Ok(bytes);
        }
        let bytes = make()?;
        self.publish(&path, &[&bytes, &xxh3_128(&bytes).to_le_bytes()]).map_err(Error::cache(&path))?;
        self.trim(MAX_BYTES).map_err(Error::cache(&self.folder))?;
        Ok(bytes)
    }

    /// Removes the entries that were used longest ago. Another run may be doing the same, so files may vanish.
    fn trim(&self, max_bytes: u64) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?.elapsed().unwrap_or_default(), metadata.len(), entry))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort_by_key(|&(idle, ..)| idle);
        let mut total = 0;
        for (idle, bytes, entry) in entries {
            let is_code = entry.file_name().as_encoded_bytes().starts_with(ENTRY_PREFIX.as_bytes());
            total += if is_code { bytes } else { 0 };
            if if is_code { total > max_bytes } else { idle > MAX_IDLE } {
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
        Ok(())
    }
}

fn read_entry(path: &Path) -> Option<Vec<u8>> {
    let stored = fs::read(path).ok()?;
    let (bytes, checksum) = stored.split_last_chunk()?;
    File::open(path).ok()?.set_modified(SystemTime::now()).ok()?;
    (xxh3_128(bytes) == u128::from_le_bytes(*checksum)).then(|| bytes.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_drops_the_least_recently_used_entries_and_old_leftovers() {
        let root = TempDir::new().unwrap();
        let cache = Cache::open(root.path()).unwrap();
        let age = |path: &Path, days: u64| {
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
        };
        let entry = |number: u128| cache.folder.join(format!("{ENTRY_PREFIX}{number:032x}"));
        for number in 1..=3 {
            cache.get_or_make(Key(number), || Ok(vec![0; 1000])).unwrap();
            age(&entry(number), number as u64);
        }
        cache.get_or_make(Key(3), || panic!("it is cached")).unwrap();
        let (killed, running) = (cache.scratch().unwrap(), cache.scratch().unwrap());
        age(killed.path(), 8);

        cache.trim(2100).unwrap();
        assert_eq!([1, 2, 3].map(|number| entry(number).exists()), [true, false, true]);
        assert!(!killed.path().exists() && running.path().exists() && cache.headers.exists());
    }
}
