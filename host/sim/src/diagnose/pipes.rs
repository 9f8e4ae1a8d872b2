//! Words the races that a missing event causes, and says which step is missing.

use hccl_sched_core::{Rule, Severity};

use super::{Blame, Context, Detail, Fault, Which};
use crate::device::is_served;
use crate::memory::{Access, Via};
use crate::order::{ActorId, Clock, Conflict, Moment, Pipe, Touch, Work};
use crate::sites::{Location, SiteId};

/// The call that makes one pipe wait for another.
fn missing_step(from: Pipe, to: Pipe) -> String {
    if from == to {
        format!("`PipeBarrier<PIPE_{from}>()`")
    } else {
        format!("`SetFlag` and `WaitFlag<HardEvent::{from}_{to}>`")
    }
}

fn verb(touch: &Touch) -> &'static str {
    if touch.writes { "writes" } else { "reads" }
}

/// A race between two pipes of a core in its local memory.
pub(crate) struct LocalRace<'a> {
    pub(crate) id: ActorId,
    pub(crate) conflict: &'a Conflict,
    /// Those of the earlier call and of the later.
    pub(crate) sites: [SiteId; 2],
    /// The memory's name, and its first address.
    pub(crate) memory: &'a str,
    pub(crate) start: u32,
}

impl Fault for LocalRace<'_> {
    fn blame(&self) -> Blame {
        let severity = if self.conflict.is_warning() { Severity::Warning } else { Severity::Error };
        Blame { rule: Rule::PipeRace, severity, actor: self.id, site: self.sites[1] }
    }

    fn describe(&self, context: &Context) -> Detail {
        let Self { id, conflict, sites: [first, second], memory, start } = *self;
        let (Conflict { earlier, later, .. }, severity) = (conflict, self.blame().severity);
        let which = |touch: &Touch| {
            let (Work { name, pipe, .. }, bytes) = (touch.work, touch.run.extent());
            let words =
                format!("{name} {} bytes {}..{} of {memory}", verb(touch), bytes.start - start, bytes.end - start);
            Which::Local { address: conflict.address, pipe, writes: touch.writes, words }
        };
        let ([a, b], [from, to]) = ([earlier, later].map(|it| it.work.name), [earlier, later].map(|it| it.work.pipe));
        let place = format!("byte {} of {memory}", conflict.address - start);
        let still = if earlier.writes { "writing" } else { "reading" };
        let message = format!("on {id}, {b} {} {place} while {a} may still be {still} it", verb(later));
        let detail = Detail::new(message)
            .here(format!("{b} {} it on {to}", verb(later)))
            .step(id, which(later))
            .label(first, format!("{a} {} it on {from}", verb(earlier)))
            .step(id, which(earlier))
            .note(context.advice((from, first), (to, second)));
        match severity {
            Severity::Warning if from == Pipe::S => detail.note("shipping kernels rely on a scalar store being quick"),
            Severity::Warning => detail.note("a slow scalar step lies between, and shipping kernels rely on that"),
            _ => detail,
        }
    }
}

impl Context<'_> {
    /// `between lines 41 and 44`, in the innermost function that holds both calls.
    fn between(&self, earlier: SiteId, later: SiteId) -> String {
        let [earlier, later] = [earlier, later].map(|site| self.locate(site));
        let same = |(a, b): &(&Location, &Location)| (&a.file, a.line) == (&b.file, b.line);
        match (earlier.iter().rev().zip(later.iter().rev()).find(|pair| !same(pair)), later.first()) {
            (Some((a, b)), _) if a.file != b.file => format!("between {a} and {b}"),
            (Some((a, b)), inner) => {
                let name = a.file.file_name().filter(|_| inner.is_some_and(|inner| inner.file != a.file));
                let file = name.map(|name| format!(" of {}", name.display())).unwrap_or_default();
                let lap = if a.line > b.line { ", from one pass to the next" } else { "" };
                format!("between lines {} and {}{file}{lap}", a.line, b.line)
            }
            (None, Some(only)) => format!("between one pass through line {} and the next", only.line),
            (None, None) => "between the two".into(),
        }
    }

    fn advice(&self, (from, earlier): (Pipe, SiteId), (to, later): (Pipe, SiteId)) -> String {
        format!("missing: {} {}", missing_step(from, to), self.between(earlier, later))
    }

    /// Says which step is missing between two accesses to device memory that race. `later` is made with `clock`.
    pub(super) fn tell_missing_order(&self, detail: Detail, earlier: &Access, later: &Access, clock: &Clock) -> Detail {
        let (pipe, sender) = (earlier.pipe(), earlier.actor);
        if is_served(earlier) && clock.knows(Moment { actor: sender, epoch: earlier.issued }) {
            return detail.note(format!(
                "{sender} asks for the product first, and does not wait for its server's answer: it needs \
                 `WaitIterateAll` or `GetTensorC`"
            ));
        }
        if sender == later.actor {
            // A request to the server goes by MTE3.
            let waiter = if is_served(later) { Pipe::Mte3 } else { later.pipe() };
            return detail.note(self.advice((pipe, earlier.site), (waiter, later.site)));
        }
        let is_issued = pipe != Pipe::S && clock.knows(Moment { actor: sender, epoch: earlier.issued });
        let seen = |wanted: &dyn Fn(&Access) -> bool| {
            let seen = self.memory.history.all().filter(|it| wanted(&it.access) && clock.knows(it.clock.now));
            let foreign = seen.filter(|it| it.access.actor != later.actor && it.access.via != Via::Host);
            foreign.max_by_key(|it| it.sequence).map(|it| (it.access, it.range.start))
        };
        let own_flag = seen(&|flag| flag.actor == sender && (!is_issued || flag.issued >= earlier.issued));
        match own_flag {
            Some((flag, _)) if is_issued && (flag.site, flag.issued) == (earlier.site, earlier.issued) => detail.note(
                "the poll was ended by another part of the same copy: a copy lands in aligned blocks of 512 bytes, in no \
                 order, so a flag vouches only for its own block",
            ),
            Some((flag, at)) if is_issued => detail
                .label(flag.site, format!("this store on {} ended the poll", flag.pipe()))
                .access(&flag, at)
                .note(format!("the flag can land first: {sender} does not wait for its earlier copy on {pipe}"))
                .note(self.advice((pipe, earlier.site), (flag.pipe(), flag.site))),
            Some((flag, at)) => detail
                .label(flag.site, "this store ended the poll")
                .access(&flag, at)
                .note(format!("{sender} stores that flag before this access, so it does not cover it")),
            None if is_issued => detail
                .note(format!("{sender} issues its copy before it signals, but does not wait for {pipe} to finish it"))
                .note(if later.actor.is_server() {
                    format!("missing: {} between the copy and the Commit", missing_step(pipe, Pipe::S))
                } else {
                    format!("missing: `PIPE_{pipe}` in CrossCoreSetFlag, or {} before it", missing_step(pipe, Pipe::S))
                }),
            None => {
                let detail = detail.note("no barrier, flag, Commit or Wait orders the two, so either can come first");
                match seen(&|flag| flag.actor != sender).filter(|_| !later.actor.is_server()) {
                    Some((flag, at)) => detail.label(
                        flag.site,
                        format!("this store by {} ended a poll, and does not follow the access of {sender}", flag.actor),
                    )
                    .access(&flag, at),
                    None => detail,
                }
            }
        }
    }
}
