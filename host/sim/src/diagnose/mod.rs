//! Turns what the primitives find into findings and prose, and an execution into the steps of a timeline.
//!
//! A primitive returns a typed [`Fault`]. [`Findings`] keeps one [`Draft`] for each cause, and has only that one worded.
//! [`publish`] drops the consequences, and gives the rest their source lines.

mod cache;
mod drafts;
mod finding;
mod hccl;
mod marks;
mod pipes;
mod race;
mod recorder;
mod streams;
mod sync;

use hccl_sched_core::{Rule, Severity};

use crate::memory::{DeviceMemory, Place};
use crate::order::ActorId;
use crate::runtime::guest::Program;
use crate::sites::{Location, SiteId, Sites};
use crate::wait::Target;
pub(crate) use drafts::{Detail, Draft, Findings, publish};
pub(crate) use finding::extent;
pub use finding::{Dump, Finding, Label, Step, StepKind, list_cores, list_ranks};
pub(crate) use hccl::describe_breach;
pub(crate) use marks::{Marks, Standing, Which};
pub(crate) use pipes::LocalRace;
pub(crate) use race::DeviceRace;
pub(crate) use recorder::Recorder;
pub(crate) use streams::describe_starvation;
pub(crate) use sync::{Absence, describe_stuck_barrier, describe_stuck_flag, describe_stuck_matmul};

/// The rule that is broken, by whom, and at which line.
#[derive(Clone, Copy)]
pub(crate) struct Blame {
    pub(crate) rule: Rule,
    pub(crate) severity: Severity,
    pub(crate) actor: ActorId,
    pub(crate) site: SiteId,
}

impl Blame {
    fn error(rule: Rule, actor: ActorId, site: SiteId) -> Self {
        Self { rule, severity: Severity::Error, actor, site }
    }

    fn warning(rule: Rule, actor: ActorId, site: SiteId) -> Self {
        Self { rule, severity: Severity::Warning, actor, site }
    }
}

/// Something wrong, with its evidence.
pub(crate) trait Fault {
    fn blame(&self) -> Blame;
    fn describe(&self, context: &Context) -> Detail;
}

/// What it takes to name bytes and lines.
pub(crate) struct Context<'a> {
    pub(crate) memory: &'a DeviceMemory<'a>,
    pub(crate) sites: &'a Sites,
    pub(crate) program: &'a dyn Program,
}

impl Context<'_> {
    fn describe(&self, place: &Place) -> String {
        self.memory.describe(place.buffer, &place.range)
    }

    fn locate(&self, site: SiteId) -> Vec<Location> {
        self.program.locate(self.sites.site(site))
    }

    pub(crate) fn name_target(&self, target: Target) -> String {
        match target {
            Target::Memory { buffer, address, pitch, bytes, count } => {
                self.memory.describe(buffer, &(address..address + (count - 1) * pitch + bytes))
            }
            Target::Query { .. } => "Query".into(),
        }
    }
}
