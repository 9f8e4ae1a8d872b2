//! One execution, written down so that it can be run again.

use hccl_sched_core::{CcuRevision, Platform};
use serde::{Deserialize, Serialize};

use crate::device::LaunchId;
use crate::engine::{Hold, Script};
use crate::error::Error;
use crate::order::{ActorId, Moment};
use crate::settings::{EXTRA_WINDOW_BYTES, Machine};
use crate::sites::{Site, Sites};
use crate::wait::{Granule, Knowledge};

const FORMAT: &str = "hccl-sched replay";
const VERSION: u64 = 2;

/// The schedule of a failure, with the platform and sizes that it ran on. Given to
/// [`Checker::replay`](crate::Checker::replay) with the same program, it fails in the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replay {
    pub(crate) machine: Machine,
    /// `None` for a file of version 1, whose failure is searched for again.
    pub(crate) schedule: Option<Schedule>,
}

/// All that steers the engine, which is otherwise deterministic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Schedule {
    /// For each actor, the stores that each of its looks sees.
    looks: Vec<(ActorId, Vec<Vec<Moment>>)>,
    hold: Option<Hold>,
    /// The launches that get their cores last.
    late: Vec<LaunchId>,
    /// The loads that meet a store, and whether each polls.
    loads: Vec<(Site, bool)>,
    /// Where the flags lie.
    flags: Vec<Granule>,
}

impl Schedule {
    pub(crate) fn new(
        looks: impl IntoIterator<Item = (ActorId, Vec<Vec<Moment>>)>,
        Script { hold, late, .. }: Script,
        knowledge: &Knowledge,
        sites: &Sites,
    ) -> Self {
        let (loads, flags) = knowledge.flags();
        let loads = loads.map(|(site, polls)| (*sites.site(site), polls)).collect();
        let mut schedule = Self { looks: Vec::from_iter(looks), hold, late, loads, flags: flags.collect() };
        schedule.looks.sort_unstable_by_key(|(actor, _)| *actor);
        schedule.loads.sort_unstable();
        schedule
    }

    pub(crate) fn knowledge(&self, sites: &mut Sites) -> Knowledge {
        let loads = self.loads.iter().map(|(site, polls)| (sites.id(site), *polls));
        Knowledge::of_flags(loads, &self.flags, !self.looks.is_empty())
    }

    pub(crate) fn script(&self) -> Script {
        Script {
            looks: self.looks.iter().cloned().collect(),
            hold: self.hold,
            late: self.late.clone(),
            ..Script::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    header: Header,
    platform: String,
    ranks: u32,
    blocks: u32,
    window_bytes: u64,
    extra_window_bytes: Option<u64>,
    ccu_revision: String,
    schedule: Option<Schedule>,
    #[serde(default)]
    skip_products: bool,
}

impl Replay {
    /// The contents of a replay file.
    pub fn to_json(&self) -> String {
        let Machine { platform, ranks, blocks, window_bytes, extra_window_bytes, revision, skip_products } =
            self.machine;
        let file = File {
            header: Header { format: FORMAT.into(), version: VERSION },
            platform: platform.to_string(),
            ranks,
            blocks,
            window_bytes,
            extra_window_bytes: Some(extra_window_bytes),
            ccu_revision: if revision == CcuRevision::B { "b" } else { "a" }.into(),
            schedule: self.schedule.clone(),
            skip_products,
        };
        serde_json::to_string(&file).expect("the file has only strings, numbers and lists")
    }

    /// Reads a replay file of this or an earlier release.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error: serde_json::Error| Error::Replay(error.to_string());
        let header: Header = serde_json::from_str(text).map_err(unreadable)?;
        if header.format != FORMAT {
            return Err(Error::Replay(format!("its format is {:?}", header.format)));
        }
        if !(1..=VERSION).contains(&header.version) {
            return Err(Error::Replay(format!(
                "it has version {}, and this release reads versions 1 to {VERSION}",
                header.version
            )));
        }
        let file: File = serde_json::from_str(text).map_err(unreadable)?;
        let platform = file.platform.parse().map_err(|error| Error::Replay(format!("{error}")))?;
        let revision = match file.ccu_revision.as_str() {
            "a" => CcuRevision::A,
            "b" => CcuRevision::B,
            other => return Err(Error::Replay(format!("unknown CCU revision {other:?}"))),
        };
        let machine = Machine {
            platform,
            ranks: file.ranks,
            blocks: file.blocks,
            window_bytes: file.window_bytes,
            extra_window_bytes: file.extra_window_bytes.unwrap_or(EXTRA_WINDOW_BYTES),
            revision,
            skip_products: file.skip_products,
        };
        machine.validate().map_err(|error| Error::Replay(error.to_string()))?;
        Ok(Self { machine, schedule: file.schedule })
    }

    /// The platform that the schedule ran on, for which the kernel must be compiled.
    pub fn platform(&self) -> Platform {
        self.machine.platform
    }

    /// The number of ranks that it ran on.
    pub fn ranks(&self) -> u32 {
        self.machine.ranks
    }

    /// The number of blocks that it ran with.
    pub fn blocks(&self) -> u32 {
        self.machine.blocks
    }

    /// The size of its windows.
    pub fn window_bytes(&self) -> u64 {
        self.machine.window_bytes
    }
}
