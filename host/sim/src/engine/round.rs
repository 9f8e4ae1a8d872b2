//! A collective round: the servers of all ranks meet, and the data moves.
//!
//! A server's accesses count from its own start of the round to its own signal. Ranks are ordered only where data
//! must have flowed, since ring and pairwise algorithms do not make all of them meet.

use std::rc::Rc;

use hccl_sched_core::{Op, Round, Rule, Span, driver};

use super::actor::{State, Wait};
use super::{Execution, Stop};
use crate::diagnose::{Detail, StepKind};
use crate::hccl::{Arrival, Communicator, EarlierRound, Port, SignalLog};
use crate::memory::{Parcel, Place, Via, reduce_parcels};
use crate::order::{ActorId, Meeting};
use crate::sites::SiteId;

/// What one rank sends to each. Ranks that get the same bytes share them.
type Outbox = Vec<Option<Rc<Parcel>>>;

impl Execution<'_> {
    fn port(&mut self) -> Port<'_> {
        Port::new(self.memory.arena, 0..0)
    }

    pub(super) fn arrive(&mut self, id: ActorId, group: u8, round: Round) -> Result<(), Stop> {
        if let Some(&site) = self.endpoint(id.stream(), group).prepares.get(round.handle.0 as usize) {
            self.actors[id].site = site;
        }
        let sent = if round.meets_on_entry() { 0 } else { self.write_to_windows(id, group, &round)? };
        let start = self.actors[id].clock.release();
        let communicator = self.membership_in(id.stream(), group).communicator;
        let Communicator { members, arrivals: waiting } = &mut self.communicators[communicator];
        waiting.push(Arrival { server: id, round, group, start, sent });
        if waiting.len() < members.len() {
            return Err(Stop::Park(Wait::Rendezvous(group)));
        }
        let mut all = std::mem::take(waiting);
        all.sort_by_key(|arrival| self.membership_in(arrival.server.stream(), arrival.group).index);
        self.activity.collectives += 1;
        if self.agree(&all).and_then(|()| self.exchange(&mut all)).is_err() {
            all.iter().for_each(|arrival| self.actors[arrival.server].state = State::Halted);
            return Err(Stop::Halt);
        }
        self.order_servers(&all);
        for Arrival { server, .. } in all.iter().rev().filter(|arrival| arrival.server != id) {
            self.complete_step(*server);
            self.wake(*server);
        }
        Ok(())
    }

    /// An AlltoAllV that has all its senders. A device may finish it, while the engine waits for every rank.
    pub(super) fn early_round(&mut self) -> Option<SiteId> {
        let waiting = self.actors.iter().filter_map(|(id, actor)| match actor.wait()? {
            &Wait::Rendezvous(group) => Some((id, group)),
            _ => None,
        });
        Vec::from_iter(waiting).into_iter().find_map(|(id, group)| {
            let Communicator { members, arrivals } = self.communicator(id.stream(), group);
            let round = arrivals.iter().find(|it| it.server == id && it.round.op == Op::AlltoAllV)?.round;
            let has_come = |rank: u16| arrivals.iter().any(|it| it.server.rank == rank);
            let absent = Vec::from_iter((0..).zip(members).filter(|(_, it)| !has_come(it.0)).map(|(index, _)| index));
            let is_fed = absent.into_iter().all(|sender| round.recv_block(&mut self.port(), sender).is_none());
            is_fed.then_some(self.actors[id].site)
        })
    }

    fn agree(&mut self, all: &[Arrival]) -> Result<(), Stop> {
        let references = driver::references(&all[0].round, all);
        for (one, other) in references.flat_map(|reference| all.iter().map(move |arrival| (arrival, reference))) {
            if let Err(violation) = one.round.agrees_with(&mut self.port(), &other.round) {
                let (site, other_site) = (self.actors[one.server].site, self.actors[other.server].site);
                self.error(violation.rule, one.server, site, |_| {
                    let runs = |arrival: &Arrival| format!("rank {} runs {}", arrival.server.rank, arrival.round);
                    Detail::new(violation.to_string()).here(runs(one)).label(other_site, runs(other)).by(other.server)
                });
                return Err(Stop::Halt);
            }
        }
        Ok(())
    }

    /// Reads all inputs and then writes all outputs, so that the two may overlap.
    fn exchange(&mut self, all: &mut [Arrival]) -> Result<(), Stop> {
        let first = all[0].round;
        if !first.meets_on_entry() {
            return Ok(());
        }
        // Every rank is judged even if an earlier one fails, so that the finding names them all.
        let outboxes: Vec<_> = all.iter_mut().map(|arrival| self.collect(arrival)).collect();
        let outboxes: Vec<Outbox> = outboxes.into_iter().collect::<Result<_, _>>()?;
        let mut sum = None;
        let mut result = Ok(());
        for (arrival, receiver) in all.iter().zip(0..) {
            let inbox = outboxes.iter().map(|outbox| outbox[receiver.min(outbox.len() - 1)].as_deref());
            let stored = match first.reduce {
                Some(op) => {
                    if first.op != Op::AllReduce || sum.is_none() {
                        sum = Some(reduce_parcels(
                            &inbox.flatten().collect::<Vec<_>>(),
                            first.data_type,
                            first.output_type,
                            op,
                        ));
                    }
                    self.deliver(arrival, 0, sum.as_ref())
                }
                None => inbox.zip(0..).try_for_each(|(parcel, sender)| self.deliver(arrival, sender, parcel)),
            };
            result = result.and(stored);
        }
        result
    }

    fn collect(&mut self, arrival: &mut Arrival) -> Result<Outbox, Stop> {
        let (id, round, group) = (arrival.server, arrival.round, arrival.group);
        let (own, ranks) =
            (self.membership_in(id.stream(), group).index, self.communicator(id.stream(), group).members.len() as u32);
        let mut outbox = Outbox::new();
        let mut latest: Option<(Span, Rc<Parcel>)> = None;
        let peers = if round.op == Op::AllReduce { 1 } else { ranks };
        for peer in 0..peers {
            let Some(span) = round.send_block(&mut self.port(), peer) else {
                outbox.push(None);
                continue;
            };
            if latest.as_ref().is_none_or(|(same, _)| *same != span) {
                let Some(place) = self.place(id, span.address, span.bytes, false)? else { continue };
                self.check_prefetch(id, group, &round, &place);
                let parcel = self.take(id, &place, Via::Round);
                self.trace(id, (span, &parcel));
                latest = Some((span, Rc::new(parcel)));
            }
            arrival.sent += if peer == own && peers > 1 { 0 } else { span.bytes };
            outbox.push(latest.as_ref().map(|(_, parcel)| parcel.clone()));
        }
        let site = self.actors[id].site;
        self.endpoint(id.stream(), group).earlier = Some(EarlierRound { round, start: arrival.start.clone(), site });
        let (window, bytes) = (self.seat(id.stream(), group).windows.input, round.staged_bytes(&mut self.port()));
        if let Some((buffer, range)) = self.memory.find(window, bytes).filter(|_| bytes > 0) {
            self.staging.stage(Place { buffer, range }, arrival.start.clone(), site);
        }
        Ok(outbox)
    }

    fn deliver(&mut self, arrival: &Arrival, sender: u32, parcel: Option<&Parcel>) -> Result<(), Stop> {
        let Some((span, parcel)) = arrival.round.recv_block(&mut self.port(), sender).zip(parcel) else {
            return Ok(());
        };
        let Some(place) = self.place(arrival.server, span.address, parcel.len(), true)? else { return Ok(()) };
        self.put(arrival.server, &place, parcel, Via::Round, None).map(drop)
    }

    /// Orders each server after the ranks that it has heard from.
    fn order_servers(&mut self, all: &[Arrival]) {
        let pairwise = all[0].round.op == Op::AlltoAllV;
        let meeting = (!pairwise).then(|| Meeting::of(all.iter().map(|arrival| &arrival.start)));
        self.record_rendezvous(all.iter().map(|arrival| arrival.server));
        for Arrival { server, round, sent, .. } in all {
            if let Some(meeting) = &meeting {
                self.actors[*server].clock.leave(meeting);
            } else {
                let senders =
                    all.iter().zip(0..).filter(|(_, rank)| round.recv_block(&mut self.port(), *rank).is_some());
                let starts = Vec::from_iter(senders.map(|(sender, _)| &sender.start));
                self.actors[*server].clock.acquire_all(starts);
            }
            self.record_round(*server, StepKind::Round, *sent, || round.to_string());
        }
    }

    /// AlltoAllvWrite, which does not wait for the receivers. Returns the bytes sent to other ranks.
    fn write_to_windows(&mut self, id: ActorId, group: u8, round: &Round) -> Result<u64, Stop> {
        let Some(span) = round.write_arrays() else { return Ok(0) };
        let found = self.memory.find(span.address, span.bytes);
        let Some(arrays) = found.map(|(buffer, range)| Place { buffer, range }) else {
            self.error(Rule::WriteArrayLayout, id, self.actors[id].site, |_| {
                Detail::new(format!("sendSizes does not start {} bytes of one buffer in device memory", span.bytes))
                    .here("prepared here")
            });
            return Err(Stop::Halt);
        };
        if self.read(id, &arrays, Via::WriteArrays) {
            return Err(Stop::Halt);
        }
        let (own, members) =
            (self.membership_in(id.stream(), group).index, self.communicator(id.stream(), group).members.clone());
        // The server never looks at the rank's own sizes, nor at its own second offset.
        let unused = [0, 1, 3].map(|array| span.address + 8 * u64::from(array * members.len() as u32 + own));
        let undefined = self.memory.undefined(arrays.buffer, arrays.range.clone()).flat_map(|range| range.step_by(8));
        let undefined = { undefined }.find(|address| !unused.contains(address));
        if let Some(address) = undefined {
            self.error(Rule::WriteArrayLayout, id, self.actors[id].site, |this| {
                let bytes = this.memory.describe(arrays.buffer, &(address..address + 8));
                Detail::new(format!("{id} takes {bytes}, which were never written, for a size or offset"))
                    .here("prepared here")
                    .note("the server reads 2N sizes and then 2N offsets, all from sendSizes on")
            });
            return Err(Stop::Halt);
        }
        let mut log = SignalLog::default();
        round.check_writes(&mut self.port(), &mut log).map_err(|violation| self.halt(id, violation))?;
        log.warnings.into_iter().for_each(|warning| self.violation(id, warning));
        let mut sent = 0;
        for ((rank, seat), peer) in members.into_iter().zip(0..) {
            let window = self.communicators.seats(rank)[seat].windows.input;
            for piece in round.writes_to(&mut self.port(), peer) {
                let source = self.place(id, piece.source.address, piece.source.bytes, false)?;
                if let Some((source, target)) =
                    source.zip(self.place(id, window + piece.window_offset, piece.source.bytes, true)?)
                {
                    let parcel = self.take(id, &source, Via::Round);
                    self.put(id, &target, &parcel, Via::WindowWrite, None)?;
                    sent += if peer == own { 0 } else { piece.source.bytes };
                }
            }
        }
        Ok(sent)
    }

    fn check_prefetch(&mut self, id: ActorId, group: u8, round: &Round, input: &Place) {
        let endpoint = self.find_endpoint(id.stream(), group);
        if let Some(fault) = endpoint.and_then(|endpoint| endpoint.check_prefetch(&self.memory, id, round, input)) {
            self.fault(&fault);
        }
    }
}
