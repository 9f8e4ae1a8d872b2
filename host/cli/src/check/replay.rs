//! The replay file: the checker's schedule, with the configuration that the kernel must be compiled for.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hccl_sched_sim::Replay;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Configuration;
use crate::{output, source};

const FORMAT: &str = "hccl-sched check replay";
const VERSION: u32 = 1;

pub(super) struct ReplayFile {
    pub(super) configuration: Configuration,
    pub(super) schedule: Replay,
}

#[derive(Serialize, Deserialize)]
struct Stored<C> {
    format: String,
    version: u32,
    configuration: C,
    schedule: Value,
}

impl ReplayFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = source::read_text(path)?;
        Self::parse(&text).with_context(|| format!("{} is not a replay file that this version can run", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        // The version decides what a configuration looks like, so it is judged first.
        let stored: Stored<Value> = serde_json::from_str(text)?;
        ensure!(stored.format == FORMAT, "its format is {:?}", stored.format);
        ensure!(stored.version == VERSION, "its version is {}, not {VERSION}", stored.version);
        let configuration: Configuration = serde_json::from_value(stored.configuration)?;
        let schedule = Replay::from_json(&stored.schedule.to_string())?;
        let Configuration { platform, ranks, blocks, window_bytes, .. } = configuration;
        let scheduled = (schedule.platform(), schedule.ranks(), schedule.blocks(), schedule.window_bytes());
        ensure!(scheduled == (platform, ranks, blocks, window_bytes), "its schedule is for another configuration");
        Ok(Self { configuration, schedule })
    }

    /// Saves the file as `chosen`, or else in the cache under a name made from `kernel`'s. Returns the path.
    pub(super) fn save(&self, chosen: Option<&Path>, kernel: &Path) -> Result<PathBuf> {
        let schedule = serde_json::from_str(&self.schedule.to_json())?;
        let stored = Stored { format: FORMAT.into(), version: VERSION, configuration: &self.configuration, schedule };
        let text = serde_json::to_string(&stored)? + "\n";
        let path = match chosen {
            Some(path) => path.to_owned(),
            None => {
                // Named by its content, a failure that recurs takes no more room and never replaces another.
                let mut hasher = DefaultHasher::new();
                text.hash(&mut hasher);
                let stem = kernel.file_stem().unwrap_or_default().to_string_lossy();
                let folder = hccl_sched_cxx::cache_dir().join("replays");
                fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
                folder.join(format!("{stem:.40}-{:012x}.json", hasher.finish() >> 16))
            }
        };
        output::write_bytes(&path, text)?;
        Ok(path)
    }
}
