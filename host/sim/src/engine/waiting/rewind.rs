//! Saves a core and puts it back, and gives it answers that change nothing in the world.
//!
//! A binding with [`Cores`] has its stack copied. A closure may own anything, so it is started again instead, and given
//! all the answers that it has had.

use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

use hccl_sched_core::Call;

use crate::digest::digest;
use crate::engine::Execution;
use crate::memory::{Cells, DEFINED, Parcel, with_local};
use crate::order::{ActorId, Lag, Who};
use crate::runtime::guest::{CoreKey, Cores, LoadKind, Pieces, Request};
use crate::runtime::{Event, Image};
use crate::sites::SiteId;
use crate::wait::Abort;

pub(super) const RETURN: u64 = 0;

/// The step at which a core stands.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) event: Event,
    pub(super) site: SiteId,
    /// A digest of what the step does.
    pub(super) name: u64,
    /// The copies that the scalar unit has not waited for, and those that the step has not.
    pub(super) lags: [Lag; 2],
}

#[derive(Clone, Default)]
pub(super) struct Reply {
    pub(super) answer: u64,
    pub(super) data: Data,
}

#[derive(Clone, Default)]
pub(super) enum Data {
    #[default]
    None,
    /// What a load reads, a store has written, or `Iterate` fills in.
    Cells(Cells),
    /// The pieces of a copy.
    Parcels(Rc<[Parcel]>),
}

#[derive(Clone)]
pub(super) struct Saved {
    pub(super) pending: Pending,
    way_back: WayBack,
}

#[derive(Clone)]
enum WayBack {
    Image(Rc<(Image, Box<dyn Any>)>),
    /// A closure's latest answer.
    Past(Option<usize>),
    /// The core is never put back.
    None,
}

/// All the answers that a closure has had in one launch, in trials too.
#[derive(Default)]
pub(in crate::engine) struct Past {
    /// Each with the one before it, and the name of its request.
    answers: Vec<(Option<usize>, u64, Reply)>,
    latest: Option<usize>,
    pending: Option<Pending>,
}

/// A store that a variant is making to device memory, which must be undone.
pub(super) struct Guard {
    range: Range<u64>,
    true_bytes: Vec<u8>,
    expected: Data,
    /// A struct copy announces its load before it stores.
    may_load: bool,
}

impl Past {
    pub(super) fn push(&mut self, name: u64, reply: Reply) {
        self.answers.push((self.latest, name, reply));
        self.latest = Some(self.answers.len() - 1);
    }

    pub(super) fn pending(&self) -> Option<Pending> {
        self.pending
    }

    pub(super) fn stand_at(&mut self, pending: Pending) {
        self.pending = Some(pending);
    }

    /// Drops the answers of trials.
    pub(super) fn prune(&mut self) {
        self.answers.truncate(self.latest.map_or(0, |latest| latest + 1));
    }
}

impl Pending {
    pub(super) fn request(&self) -> Option<Request<'static>> {
        if let Event::Request(_, request) = self.event { Some(request) } else { None }
    }

    pub(super) fn call(&self) -> Option<Call> {
        if let Request::Hccl { call, .. } = self.request()? { Some(*call) } else { None }
    }

    /// False where a binding's frames may own memory, and where the core cannot go on.
    pub(super) fn can_be_saved(&self) -> bool {
        use Request::*;
        self.request()
            .is_some_and(|it| !matches!(it, Finding { .. } | PipeRace { .. } | Print(_) | Refuse(_) | Private))
    }
}

impl Saved {
    pub(super) fn only(pending: Pending) -> Self {
        Self { pending, way_back: WayBack::None }
    }
}

pub(super) fn bytes_of(cells: &[u16]) -> impl Iterator<Item = u8> {
    cells.iter().map(|&cell| cell as u8)
}

/// Fills the local side of a copy.
pub(super) fn deliver(pieces: &Pieces, cells: &[u16]) {
    for (cells, index) in cells.chunks(pieces.bytes as usize).zip(0..) {
        with_local(pieces, index, |local, defined| {
            for ((byte, defined), &cell) in local.iter_mut().zip(defined).zip(cells) {
                (*byte, *defined) = (cell as u8, u8::from(cell & DEFINED != 0));
            }
        });
    }
}

/// A digest of what a request does, the same in every execution. So it has no pointer into a stack.
pub(super) fn name(request: &Request) -> u64 {
    let shape = |it: &Pieces| (it.device, it.device_pitch, it.bytes, it.count, it.issue.map(|issue| issue.pipe));
    let details = match *request {
        Request::Load { address, bytes, kind } => digest((address, bytes, kind)),
        Request::Store { address, bytes } => digest((address, bytes)),
        Request::Move { to, from, bytes } | Request::Transfer { to, from, bytes } => digest((to, from, bytes)),
        Request::CopyIn(pieces) => digest(shape(&pieces)),
        Request::CopyOut(pieces, atomic) => (0..pieces.count).fold(digest((shape(&pieces), atomic)), |name, index| {
            with_local(&pieces, index, |local, defined| digest((name, &*local, &*defined)))
        }),
        Request::Operand { rows, .. } => digest(shape(&rows)),
        Request::Multiply(shape) => digest(shape),
        Request::Matmul(step) => digest(step),
        Request::Flush(address) => digest(address),
        Request::Claim { address, bytes, is_used } => digest((address, bytes, is_used)),
        Request::Conflicts { address, bytes, writes } => digest((address, bytes, writes)),
        Request::NewClient { server, config } => digest((server, config)),
        Request::CopyClient(client) => client,
        Request::Hccl { client, call } => match *call {
            Call::InitV2 { context, .. } | Call::Init { context, .. } => digest((client, call.name(), context)),
            Call::SetCcTiling { .. } => digest((client, call.name())),
            Call::Iterate { sync, handle, len, .. } => digest((client, sync, handle, len)),
            Call::AlltoAllV { commit, send, send_type, recv, recv_type, repeat, .. } => {
                digest((client, commit, send, send_type, recv, recv_type, repeat))
            }
            _ => digest((client, call)),
        },
        Request::SyncAll { aiv_only, after, holds } => digest((aiv_only, after.map(|issue| issue.pipe), holds)),
        Request::SoftSyncAll { workspace, cores } => digest((workspace, cores)),
        Request::SetFlag { mode, id, after } => digest((mode, id, after.map(|issue| issue.pipe))),
        Request::WaitFlag { mode, id, holds } => digest((mode, id, holds)),
        Request::Window(communicator) => communicator.into(),
        Request::PipeRace { excuse, .. } => digest(excuse),
        Request::Finding { rule, severity, .. } => digest((rule, severity)),
        Request::DataSync
        | Request::UseCache
        | Request::Waited(_)
        | Request::Cycle
        | Request::Tick { .. }
        | Request::Print(_)
        | Request::Question
        | Request::Settle
        | Request::Lost { .. }
        | Request::Private
        | Request::Unknown
        | Request::Refuse(_) => 0,
        // Only a host function may make these, and it is never put back.
        Request::Alloc { .. }
        | Request::Reach { .. }
        | Request::Tiling(_)
        | Request::OwnBlocking
        | Request::Launch { .. }
        | Request::Communicator { .. }
        | Request::Aside(_)
        | Request::Join
        | Request::Barrier => 0,
    };
    digest((std::mem::discriminant(request), details))
}

impl<'a> Execution<'a> {
    /// The binding's side of a core.
    pub(in crate::engine) fn binding(&self, id: ActorId) -> Option<(&'a dyn Cores, CoreKey)> {
        let Who::Core(core) = Who::of(id) else { return None };
        Some((self.program.cores()?, (id.rank.into(), id.stream().number, core)))
    }

    pub(super) fn pending(&mut self, id: ActorId, event: Event) -> Pending {
        let scalar = match Who::of(id) {
            Who::Core(core) => self.program.lag((id.rank.into(), id.stream().number, core)),
            _ => Lag::default(),
        };
        let (site, name, issue) = match &event {
            Event::Request(site, request) => (self.sites.id(site), name(request), request.issue()),
            Event::Returned => (SiteId::NONE, RETURN, None),
            Event::Trapped(trap) => (SiteId::NONE, digest(trap.pc), None),
        };
        Pending { event, site, name, lags: [scalar, issue.map_or(scalar, |issue| issue.lag)] }
    }

    pub(super) fn can_be_saved(&self, id: ActorId) -> bool {
        self.binding(id).map_or(self.actors[id].past.is_some(), |(cores, core)| cores.can_save(core))
    }

    pub(super) fn end_saving(&mut self, id: ActorId) {
        self.binding(id).into_iter().for_each(|(cores, core)| cores.end(core));
        self.actors[id].past.iter_mut().for_each(|past| past.prune());
    }

    pub(super) fn save(&mut self, id: ActorId, pending: Pending) -> Saved {
        let actor = &self.actors[id];
        let way_back = match (self.binding(id), &actor.fiber, &actor.past) {
            (Some((cores, core)), Some(fiber), _) => WayBack::Image(Rc::new((fiber.save(), cores.save(core)))),
            (.., Some(past)) => WayBack::Past(past.latest),
            _ => WayBack::None,
        };
        Saved { pending, way_back }
    }

    /// A digest of all that decides what the suspended core does next.
    pub(in crate::engine) fn fingerprint(&self, id: ActorId) -> u64 {
        digest((self.actors[id].stack_digest(), self.binding(id).map(|(cores, core)| cores.digest(core))))
    }

    pub(super) fn restore(&mut self, id: ActorId, saved: &Saved) -> Result<Pending, Abort> {
        match &saved.way_back {
            WayBack::Image(image) => {
                // What a trial has done is no part of the timeline.
                self.recorder.iter().for_each(|_| drop(self.program.take_touches()));
                self.actors[id].fiber.iter_mut().for_each(|fiber| fiber.restore(&image.0));
                self.binding(id).into_iter().for_each(|(cores, core)| cores.restore(core, &*image.1));
                Ok(saved.pending)
            }
            &WayBack::Past(latest) => {
                let mut past = self.actors[id].past.take().unwrap_or_default();
                if past.latest != latest {
                    (past.pending, past.latest) = (self.restart(id, &past, latest), latest);
                }
                let pending = past.pending.filter(|pending| pending.name == saved.pending.name);
                self.actors[id].past = Some(past);
                pending.ok_or_else(|| self.erratic())
            }
            WayBack::None => Ok(saved.pending),
        }
    }

    /// `None` if the closure does not make the same requests again.
    fn restart(&mut self, id: ActorId, past: &Past, latest: Option<usize>) -> Option<Pending> {
        let places: Vec<_> = std::iter::successors(latest, |&place| past.answers[place].0).collect();
        self.actors[id].fiber.take()?.retire(self.stacks);
        self.spawn(id).ok()?;
        let first = self.actors[id].fiber.as_mut()?.resume(0);
        let mut pending = self.pending(id, first);
        for (_, name, reply) in places.into_iter().rev().map(|place| &past.answers[place]) {
            let mut guard = None;
            pending = (pending.name == *name).then(|| self.feed(id, &pending, reply, &mut guard).0)?;
            guard.into_iter().for_each(|guard| _ = self.undo_store(guard));
        }
        Some(pending)
    }

    /// Answers a request that the engine has judged sound, and runs the core to its next one. Also tells whether a
    /// store that it has finished meanwhile wrote what was expected.
    pub(super) fn feed(
        &mut self,
        id: ActorId,
        at: &Pending,
        reply: &Reply,
        guard: &mut Option<Guard>,
    ) -> (Pending, bool) {
        match (at.request(), &reply.data) {
            (Some(Request::Load { address, .. }), Data::Cells(cells)) => self.patch(id, address, cells),
            (Some(Request::CopyIn(pieces)), Data::Cells(cells)) => deliver(&pieces, cells),
            (Some(Request::CopyIn(pieces)), Data::Parcels(parcels)) => {
                for (parcel, index) in parcels.iter().zip(0..) {
                    with_local(&pieces, index, |local, defined| parcel.to_local(local, defined));
                }
            }
            (Some(Request::Store { address, bytes: bytes @ 1.. }), data) => {
                let range = address..address + bytes;
                let true_bytes = self.memory.arena.bytes(range.clone()).to_vec();
                if let Data::Cells(cells) = data {
                    self.memory
                        .arena
                        .bytes_mut(range.clone())
                        .iter_mut()
                        .zip(bytes_of(cells))
                        .for_each(|(a, b)| *a = b);
                }
                *guard =
                    Some(Guard { range, true_bytes, expected: data.clone(), may_load: self.program.cores().is_some() });
            }
            (Some(Request::Hccl { call: &Call::Iterate { slices, .. }, .. }), Data::Cells(cells)) => {
                self.memory.arena.write_private(&self.actors[id].stack(), slices, &Vec::from_iter(bytes_of(cells)));
            }
            _ => {}
        }
        let event = self.actors[id].fiber.as_mut().map_or(Event::Returned, |fiber| fiber.resume(reply.answer));
        self.undo_patch(id);
        let pending = self.pending(id, event);
        if let Some(past) = &mut self.actors[id].past {
            past.push(at.name, reply.clone());
            past.stand_at(pending);
        }
        let has_stored = |guard: &mut Guard| match pending.request() {
            Some(Request::Tick { .. }) => false,
            Some(Request::Load { bytes, kind: LoadKind::Plain | LoadKind::Bulk, .. }) => {
                bytes != guard.range.end - guard.range.start || !std::mem::take(&mut guard.may_load)
            }
            _ => true,
        };
        (pending, guard.take_if(has_stored).is_none_or(|guard| self.undo_store(guard)))
    }

    /// True if the store wrote what was expected.
    pub(super) fn undo_store(&mut self, Guard { range, true_bytes, expected, .. }: Guard) -> bool {
        let memory = self.memory.arena.bytes_mut(range);
        let is_same = matches!(&expected, Data::Cells(cells) if bytes_of(cells).eq(memory.iter().copied()));
        memory.copy_from_slice(&true_bytes);
        is_same
    }

    /// The answer that a core is about to get for real.
    pub(super) fn reply(&self, id: ActorId, request: &Request) -> Reply {
        let cells = |bytes: &[u8]| Data::Cells(bytes.iter().map(|&byte| u16::from(byte) | DEFINED).collect());
        let data = match *request {
            Request::Load { address, bytes: bytes @ 1.., .. } => {
                cells(self.memory.arena.bytes(address..address + bytes))
            }
            Request::CopyIn(pieces) => {
                let piece = |index| with_local(&pieces, index, |local, defined| Parcel::from_local(local, defined));
                Data::Parcels((0..pieces.count).map(piece).collect())
            }
            Request::Hccl { call: &Call::Iterate { slices, len, .. }, .. } => {
                let mut bytes = vec![0; 2 * usize::from(len)];
                let is_read = self.memory.arena.read_private(&self.actors[id].stack(), slices, &mut bytes);
                if is_read { cells(&bytes) } else { Data::None }
            }
            _ => Data::None,
        };
        Reply { answer: self.actors[id].answer, data }
    }
}
