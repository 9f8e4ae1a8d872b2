//! Hands what goes wrong to the findings, and has it worded if it is new.

use hccl_sched_core::{Rule, Severity, Violation};

use super::actor::{State, Wait};
use super::{Execution, Stop};
use crate::diagnose::{Blame, Context, Detail, Fault, Standing};
use crate::order::ActorId;
use crate::sites::SiteId;

impl Execution<'_> {
    pub(super) fn report(
        &mut self,
        rule: Rule,
        severity: Severity,
        id: ActorId,
        site: SiteId,
        describe: impl FnOnce(&Self) -> Detail,
    ) {
        let blame = Blame { rule, severity, actor: id, site };
        if !self.findings.note(self.settings, blame) {
            return;
        }
        let detail = describe(self);
        let draft = self.findings.word(self.settings, blame, detail);
        let Some(recorder) = &mut self.recorder else { return };
        recorder.mark_steps(&draft.marks(), |id| {
            let actor = &self.actors[id];
            let is_waiting = actor.wait().is_some_and(|wait| *wait != Wait::Launch);
            Standing { site: Some(actor.site).filter(|_| actor.state != State::Idle), is_waiting }
        });
    }

    /// Reports what a primitive has found.
    #[cold]
    pub(super) fn fault(&mut self, fault: &impl Fault) {
        let Blame { rule, severity, actor, site } = fault.blame();
        self.report(rule, severity, actor, site, |this| fault.describe(&this.context()));
    }

    pub(super) fn context(&self) -> Context<'_> {
        Context { memory: &self.memory, sites: self.sites, program: self.program }
    }

    pub(super) fn error(&mut self, rule: Rule, id: ActorId, site: SiteId, describe: impl FnOnce(&Self) -> Detail) {
        self.report(rule, Severity::Error, id, site, describe);
    }

    /// Reports a rule of the core at the actor's present site.
    pub(super) fn violation(&mut self, id: ActorId, violation: Violation) {
        let label = if id.is_server() { format!("{id} meets this task") } else { format!("called on {id}") };
        self.report(violation.rule, violation.severity, id, self.actors[id].site, |_| {
            Detail::new(violation.to_string()).here(label)
        });
    }

    /// Reports a rule after which the actor cannot go on.
    pub(super) fn halt(&mut self, id: ActorId, violation: Violation) -> Stop {
        self.violation(id, violation);
        Stop::Halt
    }
}
