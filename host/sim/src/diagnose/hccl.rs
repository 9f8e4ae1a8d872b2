//! Words what the ledger finds, and what a collective does behind a kernel's back.

use hccl_sched_core::Rule;
use hccl_sched_core::ledger::Breach;

use super::{Blame, Context, Detail, Fault};
use crate::hccl::{Mark, Overwritten, Prefetch};

pub(crate) fn describe_breach(&Breach { violation, here, other, .. }: &Breach<Mark>) -> Detail {
    let (actor, early) = (here.moment.actor, violation.rule == Rule::EarlyFinalize);
    let detail = Detail::new(violation.to_string());
    match other {
        Some(other) if early => detail
            .here(format!("{actor} erases the completion signals here"))
            .by(actor)
            .label(other.site, format!("{} may not have seen its signal yet", other.moment.actor))
            .by(other.moment.actor),
        Some(other) => detail
            .here(format!("called on {actor}"))
            .label(other.site, format!("called on {}", other.moment.actor))
            .by(other.moment.actor),
        None => detail.here(format!("called on {actor}")),
    }
}

impl Fault for Prefetch {
    fn blame(&self) -> Blame {
        Blame::error(Rule::AllgatherPrefetch, self.store.actor, self.store.site)
    }

    fn describe(&self, context: &Context) -> Detail {
        let Self { server: id, round, earlier: (earlier_round, earlier_site), ref place, store } = *self;
        let (bytes, writer) = (context.describe(place), store.actor);
        Detail::new(format!("{id} reads {bytes}, the input of {round}, ahead of time during {earlier_round}"))
            .here(format!("{writer} may not have written them by then"))
            .access(&store, place.range.start)
            .label(earlier_site, "the round that reads ahead is prepared here")
            .by(id)
    }
}

impl Fault for Overwritten {
    fn blame(&self) -> Blame {
        Blame::warning(Rule::WindowMisuse, self.id, self.site)
    }

    fn describe(&self, context: &Context) -> Detail {
        let Self { id, ref place, store, collective: (server, prepared), .. } = *self;
        let bytes = context.describe(place);
        Detail::new(format!("{id} relies on {bytes} across a collective that stages its data there"))
            .here("read after the collective")
            .label(store.site, "written before it")
            .access(&store, place.range.start)
            .label(prepared, "on a device, this collective overwrites the start of the window")
            .by(server)
    }
}
