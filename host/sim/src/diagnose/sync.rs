//! Words the faults of barriers, cross-core flags and Matmul servers.

use hccl_sched_core::sync::FLAG_LIMIT;
use hccl_sched_core::{CoreSet, Platform, Rule};

use super::{Blame, Context, Detail, Fault, list_cores};
use crate::device::{Divergence, FlagFault, Misuse, SERVER_OPEN, TiedServer};
use crate::order::{ActorId, Who};
use crate::sites::SiteId;

/// Where a core is, that should have been somewhere else.
pub(crate) struct Absence {
    pub(crate) actor: ActorId,
    /// `None` if it has returned.
    pub(crate) waits_at: Option<SiteId>,
}

impl Absence {
    fn add_to(self, detail: Detail) -> Detail {
        let absent = self.actor;
        match self.waits_at {
            Some(site) => detail.label(site, format!("{absent} waits here instead")).by(absent),
            None => detail.note(format!("{absent} has returned from the kernel")).missing(absent),
        }
    }
}

pub(crate) fn describe_stuck_barrier(Divergence { waiting, absent, .. }: &Divergence, first: Absence) -> Detail {
    let names = list_cores(absent.iter().map(|&id| id.name()));
    let verb = if absent.len() == 1 { "arrives" } else { "arrive" };
    first.add_to(
        Detail::new(format!("{waiting} waits forever in SyncAll: {names} never {verb}"))
            .here("this barrier never opens"),
    )
}

pub(crate) fn describe_stuck_flag(id: ActorId, flag: u8, absent: CoreSet, first: Option<Absence>) -> Detail {
    let Some(first) = first else {
        return Detail::new(format!("{id} waits forever for cross-core flag {flag}, which no core sets again"))
            .here("this wait never ends");
    };
    let message =
        format!("{id} waits forever for cross-core flag {flag}: it is never set by {}", list_cores(absent.iter()));
    first.add_to(Detail::new(message).here("this wait never ends"))
}

pub(crate) fn describe_stuck_matmul(id: ActorId, counter: u8, missing: CoreSet, first: Absence) -> Detail {
    let role = if counter == SERVER_OPEN { "server" } else { "clients to quit" };
    let missing = list_cores(missing.iter());
    let message = format!("{id} waits forever for its Matmul {role}: REGIST_MATMUL_OBJ is never reached by {missing}");
    first.add_to(Detail::new(message).here("this wait never ends"))
}

impl Fault for FlagFault {
    fn blame(&self) -> Blame {
        Blame::error(Rule::FlagMisuse, self.setter, self.site)
    }

    fn describe(&self, _: &Context) -> Detail {
        let (id, flag) = (self.setter, self.flag);
        let left_over = |message: String| {
            Detail::new(message)
                .here("this set is left over")
                .note("the next kernel that uses the id passes its wait too early")
        };
        match self.misuse {
            Misuse::Overflow { receiver: target } => {
                Detail::new(format!("the counter of cross-core flag {flag} on {target} can pass {FLAG_LIMIT}"))
                    .here(format!("{id} can set it {} times before it is taken once", FLAG_LIMIT + 1))
            }
            Misuse::TwoModes { receiver: target, earlier: (setter, site) } => {
                Detail::new(format!("cross-core flag {flag} of {target} is in use in two modes at once"))
                    .here(format!("{id} sets it here"))
                    .label(site, format!("{} sets it here, in another mode", setter))
                    .by(setter)
            }
            Misuse::Untaken { receiver: core } => {
                left_over(format!("cross-core flag {flag} is set for {core} more often than it waits for it"))
            }
            Misuse::Incomplete { core, absent } => {
                left_over(format!("{core} sets cross-core flag {} more often than {}", flag, list_cores(absent.iter())))
            }
            Misuse::Reserved { barrier: (caller, barrier) } => {
                Detail::new(format!("cross-core flag {flag} is one of the ids 11 to 14, which SyncAll uses"))
                    .here("set here")
                    .label(barrier, "the kernel also calls SyncAll")
                    .by(caller)
            }
            Misuse::Matmul { platform, client, registered } => {
                let owned = match platform {
                    Platform::Ascend950 => "N objects own the ids 1 to N of mode 4",
                    _ => "N objects own the ids 0 to 2N-1, and 15 until they are registered",
                };
                Detail::new(format!("cross-core flag {flag} is one that the Matmul server uses"))
                    .here("set here")
                    .label(registered, "the objects are registered here")
                    .by(Who::Core(client).on(id.stream()))
                    .note(owned)
            }
        }
    }
}

impl Fault for TiedServer {
    fn blame(&self) -> Blame {
        Blame::error(Rule::Deadlock, self.id, self.start)
    }

    fn describe(&self, _: &Context) -> Detail {
        let Self { id, sibling, end, awaited, .. } = *self;
        let client = awaited.taken.actor;
        let message = match client == sibling {
            true => format!("{id} waits for {} while it holds the Matmul server that both share", sibling.name()),
            false => format!(
                "{id} holds the Matmul server of {} and waits for {client}, whose server is held until {0} is served",
                sibling.name()
            ),
        };
        Detail::new(message)
            .here("Iterate<true> ties the server to this AIV")
            .label(awaited.site, format!("{} needs its server to get past here", client.name()))
            .by(client)
            .label(end, "the tie ends only here")
            .by(id)
    }
}
