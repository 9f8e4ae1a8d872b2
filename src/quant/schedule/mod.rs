//! The kernel's schedule: which cores compute what, where it is put, and when the worker calls the queue.
//!
//! Every core walks the same [`Step`]s and takes part in its own. The operator on the host, the cost model and the
//! proofs all follow [`Schedule::for_each_step`], so they cannot drift apart.

mod calls;
mod memory;
mod steps;

use super::{Plan, PlanError, Problem, Tile};
use crate::Platform;

/// A piece of one rank's memory that the schedule writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Buffer {
    /// The output tensor, row-major.
    Output,
    /// The rank's own In window.
    Window,
    /// The workspace.
    Workspace,
}

/// A range of bytes in a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// The buffer.
    pub buffer: Buffer,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub bytes: u64,
}

impl Region {
    const fn first(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }
}

/// The cores of a rank that take part in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cores {
    /// The vector cores (AIV).
    Vector,
    /// The vector and the cube cores (AIC).
    All,
}

/// What a [`Compute`] step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Multiplies the tile's rows, adds the bias and dequantises.
    Matmul,
    /// Adds x3 in place.
    AddX3,
    /// Quantises the partial result to int8.
    Quantise,
    /// Sums one int8 chunk from every rank and requantises.
    Requantise,
    /// Turns the gathered int8 sum into the output type.
    Restore,
    /// Sums one chunk from every rank in float32.
    Float32Sum,
    /// Copies the gathered sum, without its padding, to the output.
    CopyOut,
}

/// Work that the cores share out among themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compute {
    /// What is done.
    pub stage: Stage,
    /// Who does it.
    pub cores: Cores,
    /// To which tile.
    pub tile: Tile,
    /// What is read besides the operator's inputs; empty for the matmul. A sum reads one chunk a rank, and writes its
    /// result over this rank's own.
    pub reads: Region,
    /// What is written.
    pub writes: Region,
}

/// The collectives that the operator uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collective {
    /// `AllReduce` with `SUM`.
    AllReduce,
    /// `AlltoAll` with stride 0.
    AlltoAll,
    /// `AllGather` with stride 0.
    AllGather,
}

/// The arguments of one Prepare, which never commits. Elements are int8 in case 3, and else of the output type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The call.
    pub collective: Collective,
    /// The tile of the first round; each further round carries the next.
    pub tile: Tile,
    /// What all rounds read.
    pub send: Region,
    /// What all rounds write.
    pub recv: Region,
    /// The call's count, in elements.
    pub count: u64,
    /// The number of rounds.
    pub repeat: u8,
}

/// One step of the kernel. Only the worker, AIV 0, calls the queue; handles count from 0 in Prepare order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The worker prepares a task.
    Prepare(Task),
    /// The worker commits the next round of a handle.
    Commit(u8),
    /// The worker waits for the next round of a handle.
    Wait(u8),
    /// The worker finalizes, which also waits for the rounds that no Wait covered.
    Finalize,
    /// A barrier.
    Sync(Cores),
    /// Arithmetic.
    Compute(Compute),
}

/// How the partial results become one sum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    AllReduce,
    Int8,
    Float32,
}

impl Method {
    pub(super) fn of(problem: &Problem) -> Self {
        match (problem.int8_comm, problem.float32_sum && problem.platform() == Platform::Ascend950) {
            (true, _) => Self::Int8,
            (false, true) => Self::Float32,
            (false, false) => Self::AllReduce,
        }
    }
}

/// A problem with a plan that fits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub(super) problem: Problem,
    pub(super) plan: Plan,
}

impl Schedule {
    /// The schedule of `problem` when it is cut as `plan` says.
    ///
    /// # Errors
    /// The plan is malformed, or does not cover exactly the problem's rows.
    pub fn new(problem: &Problem, plan: Plan) -> Result<Self, PlanError> {
        let plan = Plan::new(plan.tile_count.into(), plan.tile_rows, plan.tail_count.into(), plan.tail_rows)?;
        if plan.rows() != u64::from(problem.m()) {
            return Err(PlanError::WrongRows { planned: plan.rows(), m: problem.m() });
        }
        Ok(Self { problem: *problem, plan })
    }

    /// The problem.
    pub const fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The plan.
    pub const fn plan(&self) -> Plan {
        self.plan
    }

    /// The number of Prepare calls, of the 63 that a launch may make.
    pub fn tasks(&self) -> u8 {
        match Method::of(&self.problem) {
            Method::AllReduce => 1 + u8::from(self.plan.tail_count != 0),
            Method::Int8 | Method::Float32 => 2 * self.plan.count(),
        }
    }
}
