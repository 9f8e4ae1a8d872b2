//! One rank's task queue: the worker's client and the AICPU server of the core crate, and the bytes between them.

use hccl_sched_core::context::{self, ContextSpec, Windows};
use hccl_sched_core::tiling::TilingSet;
use hccl_sched_core::{
    Call, CcuRevision, Client, CoreId, Memory, Poll, Round, Server, ServerSpec, ServerType, Span, Step, driver, layout,
};
use memmap2::MmapMut;

use super::memory::Place;
use crate::Error;
use crate::quant::{Buffer, Schedule};

/// The addresses of what the protocol needs. 0 would be a null pointer.
const TILING: u64 = layout::AREA_ALIGN;
const CONTEXT: u64 = (TILING + Schedule::TILING_BYTES as u64).next_multiple_of(layout::AREA_ALIGN);
const MESSAGES: Span = Span { address: CONTEXT + context::BYTES, bytes: layout::aicpu::area::BYTES as u64 };

/// The lowest addresses of a rank. Clients and servers pass on the addresses of the data, and never follow them.
struct Bytes(MmapMut);

impl Memory for Bytes {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.0[address as usize..][..bytes.len()]);
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

pub(super) struct Queue {
    bytes: Bytes,
    client: Client,
    server: Server,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Launch(format!("the task queue failed: {cause}"))
}

impl Queue {
    /// Starts the server, and sets the client up.
    pub(super) fn new(schedule: &Schedule, rank: u32) -> Result<Self, Error> {
        let (problem, server) = (schedule.problem(), ServerType::Aicpu);
        let (platform, window_bytes) = (problem.platform(), problem.window_bytes);
        // Few pages of the message area are ever touched.
        let mut bytes = Bytes(MmapMut::map_anon(MESSAGES.end() as usize).map_err(failed)?);
        let tiling = schedule.tiling(b"group").map_err(failed)?;
        bytes.write(TILING, &tiling);
        let window = Windows { input: Place::start_of(Buffer::Window), ..Windows::default() };
        let windows = &vec![window; problem.ranks() as usize];
        let spec =
            ContextSpec { platform, rank, windows, window_bytes, extra_bytes: 0, workspace: MESSAGES, xn: 0, cke: 0 };
        context::write(&mut bytes, CONTEXT, &spec);

        let context = context::for_server(platform, server, CONTEXT);
        let tilings = &TilingSet::parse(&tiling, platform).map_err(failed)?;
        let spec = ServerSpec { platform, server, context, tilings, tiling_address: TILING, group: 0 };
        let client = Client::new(platform, server, CcuRevision::default(), CoreId::aiv(0), Schedule::LEADER);
        let mut queue = Self { server: Server::new(&mut bytes, spec).map_err(failed)?, client, bytes };
        schedule.set_up(context, TILING).try_for_each(|call| queue.call(&call).map(drop))?;
        Ok(queue)
    }

    /// Makes one of the worker's calls, and says whether it has returned. If not, it is to be made again.
    pub(super) fn call(&mut self, call: &Call) -> Result<bool, Error> {
        Ok(matches!(self.client.call(&mut self.bytes, &mut (), call).map_err(failed)?, Poll::Ready(_)))
    }

    /// Lets the server go on, and returns the round that it has reached, if any.
    pub(super) fn serve(&mut self) -> Result<Option<Round>, Error> {
        let step = self.server.step(&mut self.bytes, &mut (), 0).map_err(failed)?;
        Ok(if let Step::Round(round) = step { Some(round) } else { None })
    }

    /// All that `round` sends and all that it receives, once it is known to be the collective that `all` ranks run.
    pub(super) fn ends(&mut self, round: &Round, all: &[Round]) -> Result<(Place, Place), Error> {
        driver::references(round, all)
            .try_for_each(|other| round.agrees_with(&mut self.bytes, other))
            .map_err(failed)?;
        let ranks = all.len() as u32;
        // With no stride, the blocks for the ranks follow each other or are one and the same.
        let mut whole = |block: fn(&Round, &mut Bytes, u32) -> Option<Span>| {
            let (low, high) = (block(round, &mut self.bytes, 0)?, block(round, &mut self.bytes, ranks - 1)?);
            Some(Place::at(low.address, high.end() - low.address))
        };
        whole(Round::send_block).zip(whole(Round::recv_block)).ok_or_else(|| failed("a round is empty"))
    }

    /// Signals the round that [`serve`](Self::serve) returned.
    pub(super) fn complete(&mut self) {
        self.server.complete(&mut self.bytes, &mut (), 0);
    }
}
