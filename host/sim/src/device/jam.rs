//! Finds the orders of admission in which launches on two streams may wait for each other's cores.
//!
//! An ordinary execution gives every block its cores at once. Each schedule of a real chip is one of its schedules, so
//! it finds every fault but one: a block that never starts, because the cores are held by blocks that wait for it.
//! The clocks of that execution say which launches each block needs before it can end. [`suspects`] looks there for a
//! set of launches, on one rank or several, whose blocks keep each other out.
//!
//! It errs on one side only: it takes a block that needs part of a launch to need whichever part is kept out. So no
//! suspect means no such deadlock, and a suspect is reported only once an execution has hung on it.

use hccl_sched_core::sync::Grid;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::order::{Clock, Meeting, Moment};
use crate::sites::SiteId;

/// How many suspects are tried.
const MAX_SUSPECTS: usize = 16;
/// How many sets of launches are looked at.
const MAX_STEPS: u32 = 100_000;

/// A launch, by its rank and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LaunchId {
    pub(crate) rank: u16,
    pub(crate) number: u32,
}

/// Numbers of AICs and AIVs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load(pub(crate) u32, pub(crate) u32);

impl Load {
    /// With so many more blocks of a launch.
    pub(crate) fn with(self, grid: Grid, blocks: u32) -> Self {
        let (aics, aivs) = grid.kernel_type.cores(blocks);
        Self(self.0.saturating_add(aics), self.1.saturating_add(aivs))
    }

    pub(crate) fn has_room(self, grid: Grid, blocks: u32) -> bool {
        let Self(aics, aivs) = self.with(grid, blocks);
        aics <= grid.platform.aic_cores() && aivs <= grid.platform.aiv_cores()
    }
}

/// What a launch did in an execution.
pub(crate) struct LaunchLog {
    pub(crate) id: LaunchId,
    pub(crate) stream: u8,
    pub(crate) site: SiteId,
    pub(crate) grid: Grid,
    /// Schedule mode 1: all blocks start together.
    pub(crate) at_once: bool,
    /// What precedes its start: the host's call, and the stream's earlier launches.
    pub(crate) start: (Clock, Option<Meeting>),
    /// The block of each core, and the core's first moment.
    pub(crate) firsts: Vec<(u16, Moment)>,
    /// The block of each core, and the core's last clock.
    pub(crate) lasts: Vec<(u16, Clock)>,
}

impl LaunchLog {
    fn starts_after(&self, moment: Moment) -> bool {
        self.start.0.knows(moment) || self.start.1.as_ref().is_some_and(|earlier| earlier.knows(moment))
    }

    /// Whether this launch exists only once all blocks of the other have started.
    fn follows(&self, other: &Self) -> bool {
        let mut started = other.firsts.iter().map(|&(_, first)| self.starts_after(first));
        if other.at_once { started.any(|it| it) } else { started.all(|it| it) }
    }

    fn contends_with(&self, other: &Self) -> bool {
        let is_over = |a: &Self, b: &Self| a.lasts.iter().all(|(_, last)| b.starts_after(last.now));
        (self.id.rank == other.id.rank && self.stream < other.stream)
            && !Load::default().with(self.grid, self.grid.blocks).has_room(other.grid, other.grid.blocks)
            && !is_over(self, other)
            && !is_over(other, self)
    }

    /// A bit for each block that ends only after some other block, of `other`, has started.
    fn needs(&self, other: &Self) -> u64 {
        let is_needy = |(block, last): &&(u16, Clock)| {
            other.firsts.iter().any(|&(theirs, first)| (self.id, *block) != (other.id, theirs) && last.knows(first))
        };
        self.lasts.iter().filter(is_needy).fold(0, |bits, (block, _)| bits | 1 << block)
    }
}

/// Two launches of one rank that do not fit together, and whether each is kept out, wholly or in part.
#[derive(Clone, Copy)]
struct Jam([(usize, bool); 2]);

impl Jam {
    fn launches(self) -> impl Iterator<Item = usize> + Clone {
        self.0.into_iter().map(|(launch, _)| launch)
    }

    fn starved(self) -> impl Iterator<Item = usize> + Clone {
        self.0.into_iter().filter_map(|(launch, is_starved)| is_starved.then_some(launch))
    }
}

/// What [`suspects`] has found.
#[derive(Default)]
pub(crate) struct Suspects {
    /// Whether any two launches compete for cores.
    pub(crate) has_contention: bool,
    /// A launch that takes part, if a deadlock has not been ruled out.
    pub(crate) site: Option<SiteId>,
    /// For each try, the launches to admit as late as possible.
    pub(crate) late: Vec<Vec<LaunchId>>,
}

struct Finder<'a> {
    logs: &'a [LaunchLog],
    /// `LaunchLog::needs`, where it is not 0.
    needs: FxHashMap<(usize, usize), u64>,
    steps: u32,
    found: Vec<Vec<LaunchId>>,
}

pub(crate) fn suspects(logs: &[LaunchLog]) -> Suspects {
    let pairs =
        |all: Vec<usize>| all.clone().into_iter().flat_map(move |a| all.clone().into_iter().map(move |b| (a, b)));
    let mut jams = Vec::new();
    for (a, b) in pairs((0..logs.len()).collect()).filter(|&(a, b)| logs[a].contends_with(&logs[b])) {
        jams.extend([Jam([(a, false), (b, true)]), Jam([(a, true), (b, false)])]);
        jams.extend((!logs[a].at_once && !logs[b].at_once).then_some(Jam([(a, true), (b, true)])));
    }
    let has_contention = !jams.is_empty();
    let needs = pairs(distinct(jams.iter().flat_map(|jam| jam.launches())))
        .filter(|&(a, b)| !logs[a].follows(&logs[b]))
        .map(|(a, b)| ((a, b), logs[a].needs(&logs[b])))
        .filter(|&(_, blocks)| blocks != 0);
    let mut finder = Finder { logs, needs: needs.collect(), steps: 0, found: Vec::new() };
    finder.prune(&mut jams);
    jams.iter().for_each(|&jam| finder.extend(&mut vec![jam], &jams));
    let is_open = !finder.found.is_empty() || finder.steps >= MAX_STEPS;
    let site = jams.first().filter(|_| is_open).map(|jam| logs[jam.0[1].0].site);
    Suspects { has_contention, site, late: finder.found }
}

fn distinct(launches: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut all: Vec<_> = launches.collect();
    all.sort_unstable();
    all.dedup();
    all
}

impl Finder<'_> {
    fn rank(&self, launch: usize) -> u16 {
        self.logs[launch].id.rank
    }

    /// The blocks of a launch that cannot end while these are kept out.
    fn stuck(&self, launch: usize, starved: impl Iterator<Item = usize>) -> u64 {
        starved.filter_map(|other| self.needs.get(&(launch, other))).fold(0, |bits, blocks| bits | blocks)
    }

    /// Whether the cores never fall free, given which blocks of each launch are stuck on account of other ranks.
    fn holds(&self, jam: Jam, abroad: impl Fn(usize) -> u64) -> bool {
        let held = jam.0.into_iter().fold(Load::default(), |load, (launch, is_starved)| {
            let LaunchLog { grid, at_once, .. } = self.logs[launch];
            let started = if is_starved && at_once { 0 } else { grid.blocks - u32::from(is_starved) };
            load.with(grid, (abroad(launch) | self.stuck(launch, jam.starved())).count_ones().min(started))
        });
        jam.starved().all(|launch| {
            let LaunchLog { grid, at_once, .. } = self.logs[launch];
            !held.has_room(grid, if at_once { grid.blocks } else { 1 })
        })
    }

    /// Drops the jams that would clear even if all those of the other ranks held.
    fn prune(&self, jams: &mut Vec<Jam>) {
        loop {
            let (before, starved) = (jams.len(), distinct(jams.iter().flat_map(|jam| jam.starved())));
            let abroad =
                |launch| self.stuck(launch, starved.iter().copied().filter(|&it| self.rank(it) != self.rank(launch)));
            let abroad: Vec<_> = (0..self.logs.len()).map(abroad).collect();
            jams.retain(|&jam| self.holds(jam, |launch| abroad[launch]));
            if jams.len() == before {
                return;
            }
        }
    }

    /// Adds jams, at most one for each rank, until all that are chosen hold.
    fn extend(&mut self, chosen: &mut Vec<Jam>, jams: &[Jam]) {
        if self.steps >= MAX_STEPS || self.found.len() >= MAX_SUSPECTS {
            return;
        }
        self.steps += 1;
        let starved = distinct(chosen.iter().flat_map(|jam| jam.starved()));
        let exists = |launch: usize| starved.iter().all(|&other| !self.logs[launch].follows(&self.logs[other]));
        if !chosen.iter().flat_map(|jam| jam.launches()).all(exists) {
            return;
        }
        let stuck = |launch| self.stuck(launch, starved.iter().copied());
        let Some(&loose) = chosen.iter().find(|&&jam| !self.holds(jam, stuck)) else {
            let late = starved.iter().map(|&launch| self.logs[launch].id).collect();
            return self.found.extend((!self.found.contains(&late)).then_some(late));
        };
        let helps = |jam: &&Jam| {
            chosen.iter().all(|other| self.rank(other.0[0].0) != self.rank(jam.0[0].0))
                && loose.launches().any(|launch| self.stuck(launch, jam.starved()) & !stuck(launch) != 0)
        };
        for jam in Vec::from_iter(jams.iter().filter(helps).copied()) {
            chosen.push(jam);
            self.extend(chosen, jams);
            chosen.pop();
        }
    }
}
