//! The vendor's cost model, and the time that a schedule takes under it. All times are predictions, in microseconds.
//!
//! The constants are those of the vendor's tiling code. Vector work, barriers and launch are free in that model.

use super::schedule::Method;
use super::{Collective, Plan, Problem, Schedule, Stage, Step, Task};
use crate::Platform;

const MIB: f64 = 1_048_576.0;

/// The variants of a platform that the cost model tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chip {
    /// A2 with 20 cube cores, the default for A2.
    A2With20Cores,
    /// A2 with 24 cube cores.
    A2With24Cores,
    /// A2 with 20 cube cores and 96 MiB of L2 (910B4).
    A2WithSmallCache,
    /// 950, with 32 cube cores.
    Ascend950,
}

impl Chip {
    /// The number of cube cores.
    pub const fn cube_cores(self) -> u32 {
        match self {
            Self::A2With20Cores | Self::A2WithSmallCache => 20,
            Self::A2With24Cores => 24,
            Self::Ascend950 => 32,
        }
    }

    const fn platform(self) -> Platform {
        match self {
            Self::Ascend950 => Platform::Ascend950,
            _ => Platform::A2,
        }
    }
}

/// What takes time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// The cores multiply a tile.
    Matmul,
    /// The server runs one round.
    Round {
        /// The round's collective.
        collective: Collective,
        /// The round's handle.
        handle: u8,
        /// The last tile that was multiplied before the round was committed.
        after_tile: u8,
    },
    /// The worker is blocked in Wait or Finalize until a round of this handle ends.
    Wait {
        /// The handle.
        handle: u8,
    },
}

/// One activity on the predicted timeline of a rank.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// What happens.
    pub activity: Activity,
    /// The index of the tile that it concerns.
    pub tile: u8,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
}

/// Predicts times for one problem on one chip.
#[derive(Clone, Copy, Debug)]
pub struct CostModel {
    pub(super) problem: Problem,
    pub(super) chip: Chip,
    /// The time of one row while every cube core is busy.
    pub(super) row_time: f64,
}

/// A prepared round. Once committed, it knows when and after which tile.
#[derive(Clone, Copy)]
struct Round {
    collective: Collective,
    handle: u8,
    tile: u8,
    committed: Option<(f64, u8)>,
    end: Option<f64>,
}

impl CostModel {
    /// The model for the default chip of the problem's platform.
    pub fn new(problem: &Problem) -> Self {
        Self::build(problem, if problem.platform() == Platform::A2 { Chip::A2With20Cores } else { Chip::Ascend950 })
    }

    /// The model for `chip`, unless that belongs to another platform than the problem.
    pub fn for_chip(problem: &Problem, chip: Chip) -> Option<Self> {
        (chip.platform() == problem.platform()).then(|| Self::build(problem, chip))
    }

    fn build(problem: &Problem, chip: Chip) -> Self {
        let (m, k, n) = (f64::from(problem.m()), f64::from(problem.k()), problem.n() as f64);
        let working_set = (m * k + k * n + 2.0 * m * n) / MIB;
        let gain = |v: f64| libm::fmin(1.4, libm::pow(v, 0.7));
        let (macs, clock, utilisation) = match chip {
            Chip::Ascend950 => {
                (8192.0, 1689.6, libm::fmin(0.95, 0.75 * gain(k / 1280.0) * gain(m * n / (m + n) / 820.0)))
            }
            Chip::A2WithSmallCache => (8192.0, 1843.2, if working_set > 96.0 { 0.35 } else { 0.4 }),
            _ if working_set > 192.0 => (4096.0, 1843.2, 0.65),
            _ if working_set > 128.0 => (4096.0, 1843.2, 0.75),
            _ => (4096.0, 1843.2, 0.85),
        };
        let rate = macs * clock * f64::from(chip.cube_cores()) * utilisation;
        Self { problem: *problem, chip, row_time: libm::fmax(n, 128.0) * libm::fmax(k, 128.0) / rate }
    }

    /// The chip.
    pub const fn chip(&self) -> Chip {
        self.chip
    }

    /// The matmul of `rows` rows, in a plan whose shortest tile has `shortest`.
    fn tile_matmul(&self, rows: u32, shortest: u32) -> f64 {
        let blocks = f64::from(shortest.div_ceil(128)) * self.problem.n().div_ceil(256) as f64;
        let busy = match self.chip {
            Chip::Ascend950 => 1.0,
            chip => libm::fmin(1.0, blocks / f64::from(chip.cube_cores())),
        };
        f64::from(rows.max(128)) * self.row_time / busy
    }

    /// An AllReduce of `x` MiB with nothing else running.
    fn curve(&self, x: f64) -> f64 {
        match (self.chip, self.problem.ranks()) {
            // Nothing crosses a link, and the vendor's curves are not meant for this.
            (_, 1) => 0.0,
            (Chip::Ascend950, 4) => 13.3265 * x + 36.1964,
            (Chip::Ascend950, 8) => 6.1588 * x + 34.8712,
            (Chip::Ascend950, ranks) => (2.59568 * libm::fmax(x, 1.371) + 5.8887) * 2.0517 * 8.0 / f64::from(ranks),
            _ if x <= 0.0625 => 18.0,
            _ if x <= 8.0 => -0.9698202 * x * x + 27.0622573 * x + 14.769,
            _ => 13.58491263 * x + 61.508333,
        }
    }

    /// One round that carries a tile of `rows`.
    fn round(&self, rows: u32) -> f64 {
        let x = f64::from(rows) * self.problem.n() as f64 * 2.0 / MIB;
        // The vendor has no curve for 950's two phases. Each is taken as half an AllReduce of the bytes that it moves.
        match (self.chip, Method::of(&self.problem)) {
            (Chip::Ascend950, Method::AllReduce) => self.curve(x),
            (Chip::Ascend950, Method::Float32) => 0.5 * self.curve(x),
            (Chip::Ascend950, Method::Int8) => 0.5 * self.curve(x / 2.0),
            (_, Method::Int8) => 0.3 * self.curve(x),
            _ => 1.15 * self.curve(x),
        }
    }

    /// All communication for a tile of `rows`.
    pub(super) fn tile_communication(&self, rows: u32) -> f64 {
        self.round(rows) * if Method::of(&self.problem) == Method::AllReduce { 1.0 } else { 2.0 }
    }

    /// The whole matmul, as one tile.
    pub fn matmul(&self) -> f64 {
        self.tile_matmul(self.problem.m(), self.problem.m())
    }

    /// The whole communication, as one tile.
    pub fn communication(&self) -> f64 {
        self.tile_communication(self.problem.m())
    }

    /// The matmul followed by the communication, with no overlap.
    pub fn serial(&self) -> f64 {
        self.matmul() + self.communication()
    }

    /// The time from launch to the end of Finalize, for a schedule of this model's problem.
    pub fn predict(&self, schedule: &Schedule) -> f64 {
        self.timeline(schedule, |_| {})
    }

    /// Like [`predict`](Self::predict), and also reports each interval. Those of the cores come in order of time, and
    /// so do the server's. All ranks are taken to run in step.
    pub fn timeline(&self, schedule: &Schedule, mut report: impl FnMut(Interval)) -> f64 {
        let plan = schedule.plan();
        let shortest = plan.tiles().map(|tile| tile.rows).min().unwrap_or(1);
        let mut rounds = heapless::Vec::<Round, { 2 * Plan::MAX_TILES as usize }>::new();
        let (mut now, mut server_free, mut handles, mut computed) = (0.0, 0.0, 0, 0);
        schedule.for_each_step(0, |step| match step {
            Step::Prepare(Task { collective, tile, repeat, .. }) => {
                for tile in tile.index..tile.index + repeat {
                    // There is room: a plan has at most two rounds a tile.
                    let _ = rounds.push(Round { collective, handle: handles, tile, committed: None, end: None });
                }
                handles += 1;
            }
            Step::Compute(compute) if compute.stage == Stage::Matmul => {
                let end = now + self.tile_matmul(compute.tile.rows, shortest);
                computed = compute.tile.index;
                report(Interval { activity: Activity::Matmul, tile: computed, start: now, end });
                now = end;
            }
            Step::Commit(handle) => {
                if let Some(round) = rounds.iter_mut().find(|round| round.handle == handle && round.committed.is_none())
                {
                    round.committed = Some((now, computed));
                }
                // The server works in Prepare order, so a round that is not committed holds up those behind it.
                for round in rounds.iter_mut().filter(|round| round.end.is_none()) {
                    let Some((committed, after_tile)) = round.committed else { break };
                    let start = libm::fmax(committed, server_free);
                    server_free = start + self.round(plan.tile(round.tile).rows);
                    round.end = Some(server_free);
                    let activity = Activity::Round { collective: round.collective, handle: round.handle, after_tile };
                    report(Interval { activity, tile: round.tile, start, end: server_free });
                }
            }
            Step::Wait(_) | Step::Finalize => {
                let awaited = match step {
                    Step::Wait(handle) => rounds.iter().find(|round| round.handle == handle),
                    _ => rounds.last(),
                };
                if let Some(&Round { handle, tile, end: Some(end), .. }) = awaited
                    && end > now
                {
                    report(Interval { activity: Activity::Wait { handle }, tile, start: now, end });
                    now = end;
                }
            }
            Step::Compute(_) | Step::Sync(_) => {}
        });
        now
    }
}
