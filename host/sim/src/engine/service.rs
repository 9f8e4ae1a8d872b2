//! A block's Matmul server and its clients: when each waits for the other, and the flags that they own.
//!
//! No message is passed. A client computes its own products, and their accesses count as its FIX pipe's.

use std::collections::BTreeMap;

use hccl_sched_core::sync::{self, FlagRoute};
use hccl_sched_core::{CoreId, CoreKind, CoreSet, KernelType, Platform, Rule};

use super::findings::Detail;
use super::{Execution, Served, Who};
use crate::clock::{ActorId, Moment};
use crate::guest::MatmulStep;
use crate::memory::Access;
use crate::report::list_cores;
use crate::sites::SiteId;
use crate::{Pipe, StepKind};

/// Counters beyond those that a kernel can name.
pub(super) const SERVER_OPEN: u8 = 64;
pub(super) const CLIENTS_QUIT: u8 = 65;
/// The flag by which a client learns that the message rings are ready.
const START_UP: u8 = 15;

#[derive(Default)]
struct Client {
    /// Where it registered, and how many objects.
    objects: Option<(SiteId, u8)>,
    /// The kernel's own first set of each flag that reaches this AIV, by mode and counter.
    flags: BTreeMap<(u8, u8), (ActorId, SiteId)>,
    /// Where it took each answer.
    answers: Vec<(Moment, SiteId)>,
    /// Where it tied the server to itself, and how many of its sibling's answers it followed then.
    tie: Option<(SiteId, usize)>,
}

/// Of one launch on one rank.
#[derive(Default)]
pub(super) struct Service {
    clients: BTreeMap<CoreId, Client>,
    servers: CoreSet,
}

/// Whether a client's product made the access.
pub(super) fn is_served(access: &Access) -> bool {
    access.pipe() == Pipe::Fix && matches!(Who::of(access.actor), Who::Core(CoreId { kind: CoreKind::Aiv, .. }))
}

/// Whether the server answers with this flag.
fn is_answer(platform: Platform, objects: u8, (mode, counter): (u8, u8)) -> bool {
    if platform == Platform::Ascend950 { mode == 4 && (1..=objects).contains(&counter) } else { counter < 2 * objects }
}

impl Execution<'_> {
    fn client(&mut self, id: ActorId, core: CoreId) -> &mut Client {
        self.launch_of(id).flags.service.clients.entry(core).or_default()
    }

    pub(super) fn matmul_step(&mut self, id: ActorId, core: CoreId, step: MatmulStep) -> Served {
        let grid = self.launch_of(id).grid;
        let across = sync::flag_route(grid, core, 2, 0).map_err(|violation| self.halt(id, violation))?;
        match step {
            MatmulStep::Open => {
                let servers = &mut self.launch_of(id).flags.service.servers;
                *servers = servers.iter().chain([core]).collect();
                self.record(id, StepKind::Flag, || "serves Matmul".into());
                self.raise(id, core, FlagRoute { counter: SERVER_OPEN, ..across }, None)
            }
            MatmulStep::Serve => self.take_flag(id, core, CLIENTS_QUIT, Pipe::S),
            MatmulStep::Register(objects) => {
                self.client(id, core).objects = Some((self.actors[id].site, objects));
                let flags = std::mem::take(&mut self.client(id, core).flags);
                let starts = |flag: (u8, u8)| flag.1 == START_UP && grid.platform != Platform::Ascend950;
                let clash =
                    flags.into_iter().find(|&(flag, _)| starts(flag) || is_answer(grid.platform, objects, flag));
                if let Some(((_, counter), (setter, site))) = clash {
                    self.flag_clash(setter, site, counter, self.actors[id].site);
                }
                Ok(0)
            }
            MatmulStep::Connect => self.take_flag(id, core, SERVER_OPEN, Pipe::Mte1),
            MatmulStep::Answer => {
                let taken = (self.actors[id].clock.release().now, self.actors[id].site);
                self.record(id, StepKind::Wait, || "waits for its Matmul server".into());
                self.client(id, core).answers.push(taken);
                Ok(0)
            }
            MatmulStep::Tie(begins) if grid.kernel_type == KernelType::MixAic12 => self.tie(id, core, begins),
            MatmulStep::Tie(_) => Ok(0),
            MatmulStep::Quit => self.raise(id, core, FlagRoute { counter: CLIENTS_QUIT, ..across }, None),
        }
    }

    /// Judges a set of the kernel's own against the flags of the Matmul servers.
    pub(super) fn note_flag_use(&mut self, id: ActorId, route: FlagRoute, mode: u8) {
        let (grid, site) = (self.launch_of(id).grid, self.actors[id].site);
        if !matches!(grid.kernel_type, KernelType::MixAic11 | KernelType::MixAic12) {
            return;
        }
        // Cores that meet in a flag all set it, so each may answer for itself.
        let own = route.receivers.iter().filter(|&core| Who::of(id) == Who::Core(core)).collect::<CoreSet>();
        for core in if own.is_empty() { route.receivers } else { own }.iter().filter(|core| core.kind == CoreKind::Aiv)
        {
            let (client, flag) = (self.client(id, core), (mode, route.counter));
            match client.objects {
                None => _ = client.flags.entry(flag).or_insert((id, site)),
                Some((registered, objects)) if is_answer(grid.platform, objects, flag) => {
                    self.flag_clash(id, site, route.counter, registered);
                }
                Some(_) => {}
            }
        }
    }

    fn flag_clash(&mut self, setter: ActorId, site: SiteId, counter: u8, registered: SiteId) {
        self.error(Rule::FlagMisuse, setter, site, |this| {
            let owned = match this.machine.platform {
                Platform::Ascend950 => "N objects own the ids 1 to N of mode 4",
                _ => "N objects own the ids 0 to 2N-1, and 15 until they are registered",
            };
            Detail::new(format!("flag {counter} is one that the Matmul server uses"))
                .here("set here")
                .label(registered, "the objects are registered here")
                .note(owned)
        });
    }

    /// A tied server does nothing for the block's other AIV. So if the tie's end follows an answer to that one, and its
    /// start does not, each can be waiting for the other.
    fn tie(&mut self, id: ActorId, core: CoreId, begins: bool) -> Served {
        let (sibling, clock) = (CoreId::aiv(core.index ^ 1), self.actors[id].clock.frozen());
        let answers = &self.client(id, sibling).answers;
        let followed = answers.partition_point(|&(taken, _)| clock.knows(taken));
        let awaited = followed.checked_sub(1).map(|last| answers[last].1);
        let site = self.actors[id].site;
        let ended = std::mem::replace(&mut self.client(id, core).tie, begins.then_some((site, followed)));
        if let Some(((start, _), awaited)) = ended.filter(|&(_, before)| followed > before).zip(awaited) {
            self.error(Rule::Deadlock, id, start, |_| {
                Detail::new(format!("{id} waits for {sibling} while it holds the Matmul server that both share"))
                    .here("Iterate<true> ties the server to this AIV")
                    .label(awaited, format!("{sibling} needs the server to get past here"))
                    .label(site, "the tie ends only here")
            });
        }
        Ok(0)
    }

    pub(super) fn is_serving(&self, id: ActorId) -> bool {
        let servers = self.stream(id.stream()).launch.flags.service.servers;
        matches!(Who::of(id), Who::Core(core) if servers.contains(core))
    }

    /// Explains the endless wait of a server or client. False if the cause lies elsewhere.
    pub(super) fn diagnose_service(&mut self, id: ActorId, core: CoreId, counter: u8) -> bool {
        let grid = self.launch_of(id).grid;
        let others = sync::flag_route(grid, core, 2, 0).map_or(CoreSet::EMPTY, |route| route.receivers);
        let has_registered = |this: &mut Self, core| this.client(id, core).objects.is_some();
        let missing: CoreSet = match counter {
            SERVER_OPEN => others,
            _ => others.iter().filter(|&other| !has_registered(self, other)).collect(),
        };
        // A client that has registered is stuck for a reason of its own.
        if let Some(first) = missing.iter().next() {
            self.error(Rule::Deadlock, id, self.actors[id].site, |this| {
                let role = if counter == SERVER_OPEN { "server" } else { "clients to quit" };
                let missing = list_cores(missing.iter());
                let message = format!(
                    "{id} waits forever for its Matmul {role}: REGIST_MATMUL_OBJ is never reached by {missing}"
                );
                this.tell_absence(Detail::new(message).here("this wait never ends"), Who::Core(first).on(id.stream()))
            });
        }
        !missing.is_empty()
    }
}
