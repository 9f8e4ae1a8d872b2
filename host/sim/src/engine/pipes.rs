//! Serves what a core says of its pipes, and words the races that a missing event causes.

use hccl_sched_core::{Rule, Severity};

use super::findings::Detail;
use super::marks::Which;
use super::service::is_served;
use super::{Execution, Served, Stop};
use crate::Location;
use crate::clock::{ActorId, Clock, Moment};
use crate::guest::Pieces;
use crate::memory::{Access, Via};
use crate::pipes::{Conflict, Lag, Pipe, Ticks, Touch, Work};
use crate::sites::SiteId;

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

impl Execution<'_> {
    /// Serves a copy with the clock of its pipe.
    pub(super) fn on_pipe(
        &mut self,
        id: ActorId,
        pieces: &Pieces,
        stores: bool,
        serve: impl FnOnce(&mut Self) -> Served,
    ) -> Served {
        let Some(issue) = &pieces.issue else { return serve(self) };
        self.actors[id].clock.begin(issue, if stores { Ticks::of_store(pieces) } else { Ticks::ONE });
        let served = serve(self);
        self.actors[id].clock.end(!matches!(served, Err(Stop::Retry(_) | Stop::Defer)));
        served
    }

    pub(super) fn waited(&mut self, id: ActorId, lag: &Lag) -> Served {
        self.actors[id].clock.catch_up(lag);
        Ok(0)
    }

    /// A bit for each pipe with an unfinished copy of this core that a scalar access would race with.
    pub(super) fn conflicts(&self, clock: &Clock, address: u64, bytes: u64, writes: bool) -> u64 {
        let Some((buffer, range)) = self.memory.find(address, bytes) else { return 0 };
        let unordered = self.memory[buffer].shadow.unordered(range, writes, clock);
        unordered.filter(|other| other.actor == clock.now.actor).fold(0, |bits, other| bits | 1 << other.pipe() as u32)
    }

    /// `between lines 41 and 44`, in the innermost function that holds both calls.
    fn between(&self, earlier: SiteId, later: SiteId) -> String {
        let [earlier, later] = [earlier, later].map(|site| self.program.locate(self.sites.site(site)));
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

    /// Reports a race in local memory, at the later of the two calls.
    pub(super) fn local_race(&mut self, id: ActorId, conflict: &Conflict, memory: &str, start: u32) -> Served {
        let Conflict { earlier, later, .. } = conflict;
        let (first, second) = (self.sites.id(&conflict.earlier_site), self.actors[id].site);
        let severity = if conflict.is_warning() { Severity::Warning } else { Severity::Error };
        // A binding does not keep scalar loads.
        if later.work.pipe == Pipe::S && !later.writes {
            self.record_touch(id, second, later);
        }
        let which = |touch: &Touch| {
            let (Work { name, pipe, .. }, bytes) = (touch.work, touch.run.extent());
            let words =
                format!("{name} {} bytes {}..{} of {memory}", verb(touch), bytes.start - start, bytes.end - start);
            Which::Local { address: conflict.address, pipe, writes: touch.writes, words }
        };
        self.report(Rule::PipeRace, severity, id, second, |this| {
            let ([a, b], [from, to]) =
                ([earlier, later].map(|it| it.work.name), [earlier, later].map(|it| it.work.pipe));
            let place = format!("byte {} of {memory}", conflict.address - start);
            let still = if earlier.writes { "writing" } else { "reading" };
            let message = format!("on {id}, {b} {} {place} while {a} may still be {still} it", verb(later));
            let detail = Detail::new(message)
                .here(format!("{b} {} it on {to}", verb(later)))
                .step(id, which(later))
                .label(first, format!("{a} {} it on {from}", verb(earlier)))
                .step(id, which(earlier))
                .note(this.advice((from, first), (to, second)));
            match severity {
                Severity::Warning if from == Pipe::S => {
                    detail.note("shipping kernels rely on a scalar store being quick")
                }
                Severity::Warning => detail.note("a slow scalar step lies between, and shipping kernels rely on that"),
                _ => detail,
            }
        });
        Ok(0)
    }

    /// Says which step is missing between two accesses to device memory that race. `later` is being made now.
    pub(super) fn tell_missing_order(&self, detail: Detail, earlier: &Access, later: &Access) -> Detail {
        let (pipe, sender, clock) = (earlier.pipe(), earlier.actor, &self.actors[later.actor].clock);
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
