//! When nothing can run: finds the cause among the waits, and says who waits for what.

use std::collections::BTreeMap;

use hccl_sched_core::{Rule, Signal};

use super::Execution;
use super::actor::{State, Wait};
use crate::diagnose::{Absence, Detail, StepKind, extent, list_ranks};
use crate::hccl::Communicator;
use crate::order::{ActorId, Stream, Who};

const MAX_NOTES: usize = 5;

impl Execution<'_> {
    pub(super) fn diagnose_hang(&mut self) {
        let halted = self.actors.iter().any(|(_, actor)| actor.state == State::Halted);
        if halted || self.findings.allows_hang() {
            return;
        }
        // From causes that lie within one rank to waits that anything may have caused.
        let diagnoses: [fn(&mut Self) -> bool; 9] = [
            |this| this.findings.cause_of_hang().is_some(),
            Self::diagnose_streams,
            |this| this.on_each_stream(Self::diagnose_barrier),
            |this| this.on_each_stream(Self::diagnose_flags),
            |this| this.on_each_stream(Self::diagnose_ledgers),
            Self::diagnose_rendezvous,
            Self::diagnose_polls,
            Self::diagnose_servers,
            Self::diagnose_host_barrier,
        ];
        if !diagnoses.iter().any(|diagnose| diagnose(self)) {
            self.diagnose_cycle();
        }
        let notes = self.waits();
        let waiting = self.blocked(|wait| matches!(wait, Wait::Word(..))).into_iter().map(|(id, _)| id);
        if let Some(cause) = self.findings.cause_of_hang() {
            cause.add_hang(notes, waiting.filter(|id| !id.is_server()));
        }
    }

    fn on_each_stream(&mut self, diagnose: fn(&mut Self, Stream) -> bool) -> bool {
        (0..self.machine.ranks as u16).flat_map(Stream::both).filter(|&stream| diagnose(self, stream)).count() > 0
    }

    fn blocked(&self, wanted: impl Fn(&Wait) -> bool) -> Vec<(ActorId, Wait)> {
        self.actors
            .iter()
            .filter_map(|(id, actor)| Some((id, actor.wait().filter(|wait| wanted(wait))?.clone())))
            .collect()
    }

    /// Whether a core that others wait for has nobody to blame for its absence.
    pub(super) fn is_gone(&self, id: ActorId) -> bool {
        let only_synchronises = |(id, actor): (ActorId, &super::actor::Actor)| {
            !matches!(Who::of(id), Who::Core(_)) || matches!(actor.wait(), None | Some(Wait::Barrier | Wait::Flag))
        };
        self.actors[id].wait().is_none() || self.actors.of_stream(id.stream()).all(only_synchronises)
    }

    pub(super) fn absence(&self, actor: ActorId) -> Absence {
        Absence { actor, waits_at: self.actors[actor].wait().map(|_| self.actors[actor].site) }
    }

    fn diagnose_ledgers(&mut self, stream: Stream) -> bool {
        let polls = |id: ActorId| matches!(self.actors[id].wait(), Some(Wait::Poll(_) | Wait::Spin(_)));
        if self.actors.of_stream(stream).any(|(id, _)| polls(id)) {
            return false;
        }
        let diagnose = |(id, actor): (ActorId, &super::actor::Actor)| {
            let Some(Wait::Word(group, awaiting)) = actor.wait() else { return None };
            let client = &actor.objects.iter().find(|object| object.begun)?.client;
            self.find_endpoint(stream, *group)?.ledger.diagnose(client, awaiting, self.mark(id))
        };
        let breaches: Vec<_> = self.actors.of_stream(stream).filter_map(diagnose).collect();
        breaches.iter().filter(|&&breach| self.breach(breach).is_err()).count() > 0
    }

    /// A rank that has left its launch without the round that the others are in.
    fn diagnose_rendezvous(&mut self) -> bool {
        for number in 0..self.communicators.all().len() {
            let Communicator { members, arrivals } = &self.communicators[number];
            let arrived: Vec<_> = arrivals.iter().map(|arrival| (arrival.server, arrival.round)).collect();
            let elsewhere = |&rank: &u16| {
                let mut all = self.communicators.all().iter().flat_map(|other| &other.arrivals);
                arrived.iter().all(|(server, _)| server.rank != rank)
                    && (all.any(|arrival| arrival.server.rank == rank)
                        || self.actors[ActorId::host(rank)].wait() != Some(&Wait::Launch))
            };
            let absent: Vec<_> = members.iter().map(|&(rank, _)| rank).filter(elsewhere).collect();
            let Some(&first) = absent.first().filter(|_| !arrived.is_empty()) else { continue };
            for (server, round) in arrived {
                self.error(Rule::RankMismatch, server, self.actors[server].site, |this| {
                    let ranks = list_ranks(absent.iter().map(|&rank| rank.into()));
                    let launch = &this.streams[Stream { rank: first, ..server.stream() }].log;
                    let detail =
                        Detail::new(format!("rank {} runs {round}, which has no counterpart on {ranks}", server.rank))
                            .here("prepared here");
                    if launch.id.number == 0 {
                        detail
                    } else {
                        detail.label(launch.site, format!("the last launch of rank {first}")).by(ActorId::host(first))
                    }
                });
            }
            return true;
        }
        false
    }

    fn diagnose_polls(&mut self) -> bool {
        let pollers = self.blocked(|wait| matches!(wait, Wait::Poll(_) | Wait::Spin(_)));
        for (id, wait) in &pollers {
            match wait {
                Wait::Poll(targets) => self.endless_poll(*id, targets),
                _ => self.endless_spin(*id),
            }
        }
        !pollers.is_empty()
    }

    fn endless_spin(&mut self, id: ActorId) {
        let load = self.actors[id].progress.recent.last().cloned();
        let site = load.as_ref().map_or(self.actors[id].site, |load| load.site);
        self.error(Rule::Deadlock, id, site, |this| match load {
            Some(load) => {
                let message =
                    format!("{id} polls {} forever", this.memory.describe(load.place.buffer, &load.place.range));
                this.tell_last_writer(Detail::new(message).here("this loop never ends"), &load.place)
            }
            None => Detail::new(format!("{id} is in a loop that can never end"))
                .here("it comes back here in the same state"),
        });
    }

    fn diagnose_servers(&mut self) -> bool {
        let mut found = false;
        for (id, wait) in self.blocked(|wait| matches!(wait, Wait::Group(..) | Wait::Queues)) {
            match (wait, Who::of(id)) {
                (Wait::Group(source, handle), _) => {
                    let other = self
                        .actors
                        .of_stream(id.stream())
                        .find(|(other, _)| Who::of(*other) == Who::Server { group: source, queue: 0 });
                    if other.is_some_and(|(_, actor)| matches!(actor.wait(), Some(Wait::Rendezvous(_)))) {
                        continue;
                    }
                    self.error(Rule::BadGroupSync, id, self.actors[id].site, |_| {
                        Detail::new(format!(
                            "{id} waits for handle {handle} of communicator {source}, which never finishes"
                        ))
                        .here("told to wait here")
                    });
                    found = true;
                }
                (_, Who::Server { group, .. }) => {
                    let breach = self.endpoint(id.stream(), group).ledger.diagnose_queues();
                    found |= breach.is_some_and(|breach| self.breach(breach).is_err());
                }
                _ => {}
            }
        }
        found
    }

    fn diagnose_cycle(&mut self) {
        let blocked = self.blocked(|wait| *wait != Wait::Launch);
        let Some((first, wait)) = blocked.iter().find(|(id, _)| !id.is_server()).or(blocked.first()).cloned() else {
            return;
        };
        let site = self.actors[first].site;
        for (id, _) in blocked.iter().filter(|(id, _)| id.is_server() == first.is_server()) {
            self.error(Rule::Deadlock, *id, site, |this| {
                Detail::new(format!("{first} waits forever for {}", this.awaited(first, &wait)))
                    .here("this wait never ends")
            });
        }
    }

    fn awaited(&self, id: ActorId, wait: &Wait) -> String {
        match wait {
            Wait::Launch => "the end of its launch".into(),
            Wait::HostBarrier => "the other host functions, in Barrier".into(),
            Wait::Barrier => "the other cores, in SyncAll".into(),
            Wait::Flag if self.is_serving(id) => "its Matmul clients to quit".into(),
            Wait::Flag => "a cross-core flag".into(),
            Wait::Word(group, awaiting) => {
                let endpoint = self.find_endpoint(id.stream(), *group);
                let given = |signal: &Signal| {
                    matches!(signal, Signal::Finished { .. })
                        && endpoint.is_some_and(|endpoint| endpoint.signalled(signal).is_some())
                };
                let erased = awaiting
                    .signal()
                    .filter(given)
                    .map(|_| ", which the server has signalled and the worker has erased");
                format!("{awaiting}{}", erased.unwrap_or_default())
            }
            Wait::Rendezvous(group) => {
                let Communicator { members, arrivals: arrived } = self.communicator(id.stream(), *group);
                let absent = members
                    .iter()
                    .map(|&(rank, _)| rank.into())
                    .filter(|&rank| arrived.iter().all(|arrival| u32::from(arrival.server.rank) != rank));
                let round =
                    arrived.iter().find(|arrival| arrival.server == id).map(|arrival| arrival.round.to_string());
                format!("{} to join {}", list_ranks(absent), round.unwrap_or_default())
            }
            Wait::Group(group, handle) => format!("handle {handle} of communicator {group}"),
            Wait::Queues => "the other queues, at a QueueBarrier".into(),
            Wait::Poll(_) | Wait::Spin(_) | Wait::Held => "a polled value to change".into(),
        }
    }

    /// Who waits for what, with those alike folded.
    fn waits(&self) -> Vec<String> {
        let mut groups: BTreeMap<(bool, String), Vec<(u32, String)>> = BTreeMap::new();
        let mut places = rustc_hash::FxHashMap::default();
        for (id, wait) in self.blocked(|wait| *wait != Wait::Launch) {
            let site = self.actors[id].site;
            let place = places
                .entry(site)
                .or_insert_with(|| self.program.locate(self.sites.site(site)).first().map(|at| format!(" (at {at})")));
            let idle = id.is_server() && matches!(wait, Wait::Word(..));
            let text = format!("{}{}", self.awaited(id, &wait), place.as_deref().filter(|_| !idle).unwrap_or_default());
            groups.entry((id.is_server(), text)).or_default().push((id.rank.into(), id.name()));
        }
        let more = groups.len().saturating_sub(MAX_NOTES);
        let note = |((_, text), cores): ((bool, String), Vec<_>)| {
            format!("{} {} for {text}", extent(&cores), if cores.len() == 1 { "waits" } else { "wait" })
        };
        groups
            .into_iter()
            .take(MAX_NOTES)
            .map(note)
            .chain((more > 0).then(|| format!("and {more} more kinds of wait")))
            .collect()
    }

    /// Adds the steps that never finish.
    pub(super) fn record_hang(&mut self) {
        if self.recorder.is_none() {
            return;
        }
        for (id, wait) in self.blocked(|wait| *wait != Wait::Launch) {
            let kind = match wait {
                Wait::Barrier | Wait::HostBarrier | Wait::Queues => StepKind::Barrier,
                Wait::Flag => StepKind::Flag,
                _ => StepKind::Wait,
            };
            self.record_blocked(id, kind, format!("waits for {}", self.awaited(id, &wait)));
        }
        let halted: Vec<_> =
            self.actors.iter().filter(|(_, actor)| actor.state == State::Halted).map(|(id, _)| id).collect();
        halted.into_iter().for_each(|id| self.record_blocked(id, StepKind::Other, "is stopped by an error".into()));
    }
}
