//! The reasons for which a search can fall short of a proof.

use hccl_sched_core::Rule;

use crate::settings::Settings;
use crate::wait::IDLE_LAPS;

/// A kind of gap, for tests that count them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`text` says what each means")]
pub enum Gap {
    Executions,
    Time,
    OneExecution,
    Untried,
    Crowded,
    Endless,
    Divergent,
    Unsettled,
    Erratic,
    Jam,
    EarlyRound,
    Unknown,
    Allowed(Rule),
    Replayed,
}

impl Gap {
    pub(super) fn text(self, settings: &Settings) -> String {
        let seconds = settings.time_budget.as_secs_f64();
        match self {
            Self::Executions => format!("the budget of {} executions has ended", settings.max_executions),
            Self::Time => format!("the budget of {seconds} s has ended"),
            Self::OneExecution => {
                format!(
                    "the budget of {seconds} s has ended before one execution was judged in full: raise --time-budget"
                )
            }
            Self::Untried => {
                "what the core does next depends on what this load sees, and not every value was tried".into()
            }
            Self::Crowded => "the load can see too many combinations of stores to try them all".into(),
            Self::Endless => {
                "the polling loop has a side effect in each lap, so it can end in endlessly many ways".into()
            }
            Self::Divergent => {
                "the polling loop can end in states that were not all followed to the kernel's end".into()
            }
            Self::Unsettled => "the stores that this load can meet change from run to run".into(),
            Self::Erratic => {
                "the program does not do the same twice: it may read a clock, a random source or stale stack memory"
                    .into()
            }
            Self::Jam => "launches on two streams may wait for each other's cores, if blocks start out of order".into(),
            Self::EarlyRound => {
                "this AlltoAllV may end before a rank that sends it nothing begins, and a poll could tell".into()
            }
            Self::Unknown => {
                "a value matters that is unknown because products are skipped, or that was never written".into()
            }
            Self::Allowed(rule) => format!("the kernel cannot go on after breaking the allowed rule {rule}"),
            Self::Replayed => "the replayed schedule does not fail, and a replay proves nothing else".into(),
        }
    }
}

pub(super) fn assumption() -> String {
    format!("this polling loop, whose state never repeats, behaves after {IDLE_LAPS} idle laps as it does before")
}
