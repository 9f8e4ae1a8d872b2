//! A client's requests, and its server's answers. An answer is an event on the pipe that stands for the server.

use hccl_sched_core::sync::FLAG_LIMIT;
use hccl_sched_sim::guest::{MatmulStep, Request};

use super::{Destination, Matmul};
use crate::cube::Setters;
use crate::fault::{Judged, broken};
use crate::local::{Pipe, generation};
use crate::run::actor::Caller;

/// The blocks of an asynchronous iteration that have an answer. The last of these answers is for all that remain.
const ANSWERS: u32 = 14;

pub(super) fn tie(caller: Caller, begins: bool) -> Judged<()> {
    if std::mem::replace(&mut caller.core()?.state.cube.is_tied, begins) != begins {
        caller.ask(Request::Matmul(MatmulStep::Tie(begins)));
    }
    Ok(())
}

impl Matmul<'_> {
    /// The 950's messages pass through a buffer on the chip.
    fn is_on_chip(&self) -> bool {
        generation(self.caller.me().platform) == 1
    }

    /// Makes this the object of this number among so many.
    pub(super) fn register(&mut self, number: u64, objects: u64) {
        self.object.session.number = number as u32 + 1;
        if number == 0 {
            self.caller.ask(Request::Matmul(MatmulStep::Register(objects as u8)));
        }
    }

    /// `SetOrgShape` is a request of its own, which takes the place of the one that was being put together.
    pub(super) fn send_shape(&mut self) -> Judged<()> {
        if self.is_on_chip() {
            return Ok(());
        }
        let Setters { has_shape, shape, .. } = std::mem::take(&mut self.object.session.unsent);
        self.object.apply(Setters { has_shape, shape, ..Setters::default() });
        tie(self.caller, false)
    }

    /// Begins a request, which follows the client's copies to device memory.
    fn send(&mut self, has_setters: bool, ties: bool) -> Judged<()> {
        if self.object.session.number == 0 {
            return broken!(KernelCrash, "this Matmul object has no server: it needs REGIST_MATMUL_OBJ");
        }
        if has_setters {
            let unsent = std::mem::take(&mut self.object.session.unsent);
            self.object.apply(unsent);
            let session = &mut self.object.session;
            (session.iterated, session.fetched, session.stored) = (0, 0, 0);
        }
        if !std::mem::replace(&mut self.caller.core()?.state.cube.is_connected, true) {
            self.caller.ask(Request::Matmul(MatmulStep::Connect));
            self.caller.core()?.pipes.hold(Pipe::Mte1, u16::MAX - 1);
        }
        self.caller.core()?.pipes.order(Pipe::Mte3, Pipe::Mte1);
        tie(self.caller, ties)
    }

    /// Unlike that of any event, lock or flag.
    fn key(&self, answer: u32) -> u32 {
        1 << 25 | self.object.session.number << 8 | (answer % 256)
    }

    fn answer(&mut self) -> Judged<()> {
        let session = self.object.session;
        if session.asked.wrapping_sub(session.taken) >= FLAG_LIMIT {
            return broken!(
                FlagMisuse,
                "the Matmul server can give more than {FLAG_LIMIT} answers before one is taken"
            );
        }
        let pipes = &mut self.caller.core()?.pipes;
        pipes.order(Pipe::Mte1, Pipe::Fix);
        pipes.set(Pipe::Fix, self.key(session.asked));
        self.object.session.asked = session.asked.wrapping_add(1);
        Ok(())
    }

    /// Takes the oldest answer. On the 950 that holds only MTE2.
    pub(super) fn take_answer(&mut self, call: &str) -> Judged<()> {
        let session = self.object.session;
        if session.asked == session.taken {
            let hint =
                if call == "WaitIterateAll" { "IterateAll<false> with waitIterateAll" } else { "Iterate<false>" };
            return broken!(Deadlock, "{call} waits forever: the Matmul server owes no answer to an earlier {hint}");
        }
        let holds = if self.is_on_chip() { Pipe::Mte2 } else { Pipe::S };
        self.caller.core()?.pipes.wait(holds, self.key(session.taken));
        self.object.session.taken = session.taken.wrapping_add(1);
        self.caller.ask(Request::Matmul(MatmulStep::Answer));
        Ok(())
    }

    /// `IterateAll`.
    pub(super) fn request_all(&mut self, to: Destination, [is_sync, is_awaited, is_fake]: [bool; 3]) -> Judged<()> {
        self.send(true, false)?;
        if !is_fake {
            self.iterate_all(to)?;
        }
        if is_sync || is_awaited {
            self.answer()?;
        }
        if is_sync { self.take_answer("IterateAll") } else { Ok(()) }
    }

    /// `Iterate`.
    pub(super) fn request_block(&mut self, is_sync: bool, adds: bool) -> Judged<bool> {
        let session = self.object.session;
        let is_first = session.unsent.operands != [0; 2] || self.object.set.operands == [0; 2];
        if !is_first && session.stored > 0 {
            self.object.session.iterated = session.iterated.saturating_add(1);
            return Ok(self.object.session.iterated < session.stored);
        }
        if !is_first
            && self.object.validate(self.caller.me().platform).map(|()| self.object.blocks())? <= self.object.done
        {
            return Ok(false);
        }
        // The 950 needs no workspace, and then computes a block at a time.
        if is_sync || !is_first || session.workspace == 0 && self.is_on_chip() {
            return self.send(is_first, true).and_then(|()| self.iterate(adds));
        }
        if session.workspace == 0 {
            return broken!(OutOfBounds, "Iterate<false> has nowhere to store its blocks: it needs SetWorkspace");
        }
        self.send(true, false)?;
        let to = Destination { address: session.workspace, is_local: false, is_sequential: true, atomic: None };
        let mut stored = 0;
        while self.iterate(adds)? {
            self.store(to, stored.into(), false)?;
            stored += 1;
            if stored < ANSWERS || stored == self.object.blocks() {
                self.answer()?;
            }
        }
        self.object.session.stored = stored;
        Ok(true)
    }

    /// Waits for the next block of an asynchronous iteration, and gives its address.
    pub(super) fn take_slot(&mut self) -> Judged<u64> {
        let session = self.object.session;
        if session.fetched < ANSWERS {
            self.take_answer("GetTensorC")?;
        }
        self.object.session.fetched = session.fetched.saturating_add(1);
        let slot = self.object.slot().wrapping_mul(self.object.kind(2)?.bytes());
        Ok(session.workspace.wrapping_add(slot.wrapping_mul(session.fetched.into())))
    }

    /// `GetTensorC` with a tensor. Gives the address from which the caller must fill a local one, or else 0.
    pub(super) fn fetch(&mut self, to: Destination, is_sync: bool) -> Judged<u64> {
        match (self.object.session.stored > 0, to.is_local) {
            (true, true) => return self.take_slot(),
            (true, false) => {
                return broken!(
                    UnsupportedCall,
                    "after Iterate<false> with a workspace, GetTensorC takes no GlobalTensor"
                );
            }
            _ => {}
        }
        self.send(false, true)?;
        self.store(to, 0, true)?;
        if is_sync || to.is_local {
            self.answer()?;
            self.take_answer("GetTensorC")?;
        }
        Ok(0)
    }
}
