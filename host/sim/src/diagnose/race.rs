//! Names the rule that a race in device memory breaks, and words it.

use hccl_sched_core::Rule;

use super::{Blame, Context, Detail};
use crate::device::is_served;
use crate::memory::{Access, Place, Via};
use crate::order::{Clock, Pipe};

fn rule_of(a: (Via, bool), b: (Via, bool)) -> Rule {
    let either = |wanted| a == wanted || b == wanted;
    if either((Via::WindowWrite, true)) {
        Rule::WindowMisuse
    } else if either((Via::WriteArrays, false)) {
        Rule::WriteArrayLayout
    } else if either((Via::Round, true)) {
        Rule::RecvRace
    } else if either((Via::Round, false)) || either((Via::BatchWrite, false)) {
        Rule::SendRace
    } else {
        Rule::DataRace
    }
}

pub(super) fn verb(access: &Access, writes: bool) -> &'static str {
    match (access.via, writes) {
        (Via::Round, true) => "writes a round's output to",
        (Via::Round, false) => "reads a round's input from",
        (Via::WindowWrite, _) => "delivers an AlltoAllvWrite message to",
        (Via::WriteArrays, _) => "reads AlltoAllvWrite's arrays from",
        (Via::BatchWrite, true) => "delivers a BatchWrite to",
        (Via::BatchWrite, false) => "reads a BatchWrite from",
        (Via::Atomic(_), _) => "atomically updates",
        (_, true) => "writes",
        (_, false) => "reads",
    }
}

fn is_server(access: &Access) -> bool {
    matches!(access.via, Via::Round | Via::WindowWrite | Via::WriteArrays | Via::BatchWrite)
}

/// Two accesses that nothing orders, and whether each writes.
pub(crate) struct DeviceRace {
    pub(crate) place: Place,
    /// The one that is being made.
    pub(crate) later: (Access, bool),
    pub(crate) earlier: (Access, bool),
}

impl DeviceRace {
    fn is_own(&self) -> bool {
        self.later.0.actor == self.earlier.0.actor
    }

    /// The line to mend is a core's, not the Prepare call that stands for a server.
    fn main_first(&self) -> [(Access, bool); 2] {
        let mut both = [self.later, self.earlier];
        both.sort_by_key(|(access, _)| is_server(access));
        both
    }

    pub(crate) fn blame(&self) -> Blame {
        let ([later, earlier], [(main, _), _]) =
            ([self.later, self.earlier].map(|(it, writes)| (it.via, writes)), self.main_first());
        Blame::error(if self.is_own() { Rule::PipeRace } else { rule_of(later, earlier) }, main.actor, main.site)
    }

    /// `clock` is that of the later access.
    pub(crate) fn describe(&self, context: &Context, clock: &Clock) -> Detail {
        let (Place { buffer, range }, is_own) = (self.place.clone(), self.is_own());
        let [(main, main_writes), (second, second_writes)] = self.main_first();
        let (first_verb, second_verb) = (verb(&main, main_writes), verb(&second, second_writes));
        let bytes = context.memory.describe(buffer, &range);
        let prepared = |access| if is_server(access) { "prepared here: " } else { "" };
        let on = |access: &Access| match access.pipe() {
            Pipe::S if !is_own => String::new(),
            _ if is_served(access) => " through its Matmul server".into(),
            pipe => format!(" on {pipe}"),
        };
        let own_work = if is_served(&second) { "its own earlier product" } else { "its own earlier copy" };
        let other_party = if is_own { own_work.into() } else { second.actor.to_string() };
        let detail = Detail::new(format!("{} {first_verb} {bytes} while {other_party} {second_verb} them", main.actor))
            .here(format!("{}{} {first_verb} them{}", prepared(&main), main.actor, on(&main)))
            .access(&main, range.start)
            .label(second.site, format!("{}{} {second_verb} them{}", prepared(&second), second.actor, on(&second)))
            .access(&second, range.start);
        context.tell_missing_order(detail, &self.earlier.0, &self.later.0, clock)
    }
}
