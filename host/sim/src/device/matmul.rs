//! A block's Matmul server and its clients: when each waits for the other, and the flags that they own.
//!
//! No message is passed. A client computes its own products, and their accesses count as its FIX pipe's.

use std::collections::BTreeMap;

use hccl_sched_core::sync::{FlagRoute, Grid};
use hccl_sched_core::{CoreId, CoreKind, CoreSet, KernelType, Platform};

use super::{FlagFault, Misuse};
use crate::memory::Access;
use crate::order::Who;
use crate::order::{ActorId, Pipe};
use crate::sites::SiteId;

/// Counters beyond those that a kernel can name.
pub(crate) const SERVER_OPEN: u8 = 64;
pub(crate) const CLIENTS_QUIT: u8 = 65;
/// The flag by which a client learns that the message rings are ready.
const START_UP: u8 = 15;

#[derive(Default)]
struct Client {
    /// Where it registered, and how many objects.
    objects: Option<(SiteId, u8)>,
    /// The kernel's own first set of each flag that reaches this AIV, by mode and counter.
    flags: BTreeMap<(u8, u8), (ActorId, SiteId)>,
}

/// Of one launch on one rank.
#[derive(Default)]
pub(crate) struct MatmulService {
    clients: BTreeMap<CoreId, Client>,
    servers: CoreSet,
}

/// Whether a client's product made the access.
pub(crate) fn is_served(access: &Access) -> bool {
    access.pipe() == Pipe::Fix && matches!(Who::of(access.actor), Who::Core(CoreId { kind: CoreKind::Aiv, .. }))
}

/// Whether the server answers with this flag.
fn is_answer(platform: Platform, objects: u8, (mode, counter): (u8, u8)) -> bool {
    if platform == Platform::Ascend950 { mode == 4 && (1..=objects).contains(&counter) } else { counter < 2 * objects }
}

impl MatmulService {
    fn client(&mut self, core: CoreId) -> &mut Client {
        self.clients.entry(core).or_default()
    }

    pub(crate) fn open(&mut self, core: CoreId) {
        self.servers = self.servers.iter().chain([core]).collect();
    }

    pub(crate) fn is_server(&self, core: CoreId) -> bool {
        self.servers.contains(core)
    }

    pub(crate) fn has_registered(&self, core: CoreId) -> bool {
        self.clients.get(&core).is_some_and(|client| client.objects.is_some())
    }

    /// Judges the sets that came before a client's objects.
    pub(crate) fn register(
        &mut self,
        platform: Platform,
        core: CoreId,
        registered: SiteId,
        objects: u8,
    ) -> Option<FlagFault> {
        let client = self.client(core);
        client.objects = Some((registered, objects));
        let starts = |flag: (u8, u8)| flag.1 == START_UP && platform != Platform::Ascend950;
        let mut flags = std::mem::take(&mut client.flags).into_iter();
        let ((_, flag), (setter, site)) =
            flags.find(|&(flag, _)| starts(flag) || is_answer(platform, objects, flag))?;
        Some(FlagFault { setter, site, flag, misuse: Misuse::Matmul { platform, client: core, registered } })
    }

    /// Judges a set of the kernel's own against the flags of the Matmul servers.
    pub(crate) fn note_set(
        &mut self,
        grid: Grid,
        setter: ActorId,
        site: SiteId,
        route: FlagRoute,
        mode: u8,
    ) -> Vec<FlagFault> {
        let (platform, mut faults) = (grid.platform, Vec::new());
        if !matches!(grid.kernel_type, KernelType::MixAic11 | KernelType::MixAic12) {
            return faults;
        }
        // Cores that meet in a flag all set it, so each may answer for itself.
        let own = route.receivers.iter().filter(|&core| Who::of(setter) == Who::Core(core)).collect::<CoreSet>();
        for core in if own.is_empty() { route.receivers } else { own }.iter().filter(|core| core.kind == CoreKind::Aiv)
        {
            let (client, flag) = (self.client(core), (mode, route.counter));
            match client.objects {
                None => _ = client.flags.entry(flag).or_insert((setter, site)),
                Some((registered, objects)) if is_answer(platform, objects, flag) => {
                    let misuse = Misuse::Matmul { platform, client: core, registered };
                    faults.push(FlagFault { setter, site, flag: route.counter, misuse });
                }
                Some(_) => {}
            }
        }
        faults
    }
}
