//! The AICPU server. The real one reads messages ahead of the task that runs; no correct client can tell.

use super::{Copies, Round, Server, Step, round::Shape};
use crate::{
    Awaiting, Capabilities, Handle, Memory, Observer, Op, Platform, Signal, Violation,
    client::advise,
    layout::{
        MAX_TASKS, SLOTS,
        aicpu::{BARRIER, FINALIZE, FINALIZED, GROUP_SYNC, Message, TAKEN, VALID, VALID_AT, arrays, version},
        at,
    },
    memory::Words,
    rule::{require, violation},
    signal::What,
    tiling::Entry,
};

impl Server {
    fn slot(&self, queue: u8) -> u8 {
        self.slots.get(usize::from(queue)).copied().unwrap_or_default()
    }

    fn next_slot(&mut self, queue: u8) {
        self.slots.get_mut(usize::from(queue)).into_iter().for_each(|slot| *slot = slot.wrapping_add(1) % SLOTS as u8);
    }

    fn peek(&self, memory: &mut impl Memory, observer: &mut impl Observer, queue: u8) -> Result<Message, Awaiting> {
        let address = self.context.messages().message(queue, self.slot(queue));
        let (valid, signal) = (at(address, VALID_AT), Signal::Posted { queue, slot: self.slot(queue).into() });
        let message = if memory.u32(valid) == VALID { Message::decode(&memory.array(address)) } else { None };
        message.inspect(|_| observer.acquire(signal)).ok_or(Awaiting::new(valid, Some(signal), What::Message))
    }

    fn take(&self, memory: &mut impl Memory, queue: u8) {
        memory.set_u32(at(self.context.messages().message(queue, self.slot(queue)), VALID_AT), TAKEN);
    }

    pub(super) fn step_single(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
    ) -> Result<Step, Violation> {
        let area = self.context.messages();
        let message = loop {
            if let Some(message) = self.current {
                break message;
            }
            let message = match self.peek(memory, observer, 0) {
                Ok(message) => message,
                Err(awaiting) => return Ok(Step::Pending(awaiting)),
            };
            self.take(memory, 0);
            if message.op() == Some(Op::AlltoAllV) {
                memory.set_u64(at(area.arrays(self.slot(0)), arrays::VALID), TAKEN.into());
            }
            if self.compute_only() && message.kind != FINALIZE {
                self.next_slot(0);
            } else {
                self.current = Some(message);
            }
        };
        let slot = self.slot(0);
        match message.kind {
            FINALIZE => {
                if self.platform == Platform::A3 || self.compute_only() {
                    (0..slot).for_each(|slot| memory.set_u64(area.committed(slot), 0));
                }
                if !self.compute_only() {
                    observer.release(Signal::Drained);
                    memory.set_u64(area.finished(slot), FINALIZED);
                }
                Ok(Step::Exited)
            }
            GROUP_SYNC => self.group_sync(&message),
            _ => self.task(memory, observer, &message, slot),
        }
    }

    fn group_sync(&self, message: &Message) -> Result<Step, Violation> {
        let (group, handle) = (message.after_group, message.after_handle);
        require!(group as u8 != self.group, BadGroupSync, "communicator {} is told to wait for itself", self.group);
        require!(
            (group as u8 as usize) < self.tilings.groups(),
            BadGroupSync,
            "there is no communicator {signed}",
            group
        );
        require!((handle as u8 as usize) < MAX_TASKS, BadGroupSync, "there is no handle {signed} to wait for", handle);
        Ok(Step::GroupSync { group: group as u8, handle: Handle(handle) })
    }

    fn task(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        message: &Message,
        slot: u8,
    ) -> Result<Step, Violation> {
        let Some(op) = message.op().filter(|op| *op != Op::AlltoAllvWrite) else {
            return Err(violation!(UnsupportedCall, "the AICPU server does not serve {op}", message.kind));
        };
        require!(!self.finished.is_full(), TooManyTasks, "{op} is the 64th task of this communicator", op);
        let tiling = self.tiling_of(message, op)?;
        let steps = op == Op::AlltoAllV && tiling.step_size != 0;
        self.turns = u16::from(message.repeat).saturating_mul(if steps { self.context.ranks as u16 } else { 1 });

        let (area, handle, turn) = (self.context.messages(), self.handle(), self.turn.saturating_add(1));
        if self.running == 0 {
            let signal = Signal::Granted { slot: slot.into(), turn };
            if memory.u64(area.committed(slot)) < turn.into() {
                let what = What::Commit { handle, turn, steps };
                return Ok(Step::Pending(Awaiting::new(area.committed(slot), Some(signal), what)));
            }
            observer.acquire(signal);
            if turn >= self.turns && self.platform != Platform::A3 {
                memory.set_u64(area.committed(slot), 0);
            }
            let family = if op == Op::AlltoAllV { Op::AlltoAll } else { op };
            let named = tiling.algorithm.unwrap_or(family);
            advise!(observer, named == family, BadTiling, "the tiling of {op} has an algConfig for {op}", op, named);
        }
        if op == Op::BatchWrite {
            return Ok(Step::Copies(Copies::new(self, message)));
        }
        let skips = self.platform.supports(self.kind, Capabilities::SKIP_FLAGS);
        let shape = Shape {
            op,
            send: message.send,
            recv: message.recv,
            count: message.count,
            stride: message.stride,
            types: [message.data_type; 2],
            reduce: message.reduce,
            arrays: area.arrays(slot),
            steps,
            skip_local: skips && tiling.skip_local_copy != 0 && op.gathers(),
            in_window: skips && tiling.skip_window_copy == 2 && matches!(op, Op::AllReduce | Op::AlltoAll),
            window_offset: 0,
        };
        Round::new(memory, self, shape).map(Step::Round)
    }

    fn tiling_of(&self, message: &Message, op: Op) -> Result<Entry, Violation> {
        let offset = match message.version {
            version::OFFSET => message.tiling,
            _ => message.tiling.wrapping_sub(self.tiling_address),
        };
        let mut entries = self.tilings.entries.iter().copied();
        if message.version == version::NO_TILING {
            let found = entries.find(|entry| entry.op == op.raw());
            let missing = found.is_none() && !self.tilings.entries.is_empty();
            require!(!missing, MissingCcTiling, "the launch's tiling has no entry for {op}", op);
            return Ok(found.unwrap_or_default());
        }
        let Some(entry) = entries.find(|entry| u64::from(entry.offset) == offset && entry.op == op.raw()) else {
            return Err(violation!(
                BadTiling,
                "{op} names an Mc2CcTiling that the host did not give to this launch",
                op
            ));
        };
        require!(
            entry.group == self.group || self.platform != Platform::A3,
            BadTiling,
            "{op} runs in communicator {}, and its tiling has the group name of communicator {}",
            op,
            self.group,
            entry.group
        );
        Ok(entry)
    }

    pub(super) fn complete_single(&mut self, memory: &mut impl Memory, observer: &mut impl Observer) {
        let (slot, turn) = (self.slot(0), self.turn.saturating_add(1));
        if self.current.is_some_and(|message| message.kind != GROUP_SYNC) {
            observer.release(Signal::Finished { slot: slot.into(), turn });
            memory.set_u64(self.context.messages().finished(slot), turn.into());
            if !self.finish_turn(slot.into(), turn) {
                return;
            }
        }
        self.current = None;
        self.next_slot(0);
    }

    pub(super) fn step_queue(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        queue: u8,
    ) -> Result<Step, Violation> {
        loop {
            let message = match self.peek(memory, observer, queue) {
                Ok(message) => message,
                Err(awaiting) => return Ok(Step::Pending(awaiting)),
            };
            match message.kind {
                FINALIZE => {
                    self.take(memory, queue);
                    return Ok(Step::Exited);
                }
                _ if self.compute_only() => self.complete_queue(memory, queue),
                BARRIER => return Ok(Step::QueueBarrier),
                _ => {
                    let copies = message.op() == Some(Op::BatchWrite);
                    require!(copies, UnsupportedCall, "with queueNum set, {op} is not served", message.kind);
                    self.tiling_of(&message, Op::BatchWrite)?;
                    return Ok(Step::Copies(Copies::new(self, &message)));
                }
            }
        }
    }

    pub(super) fn complete_queue(&mut self, memory: &mut impl Memory, queue: u8) {
        self.take(memory, queue);
        self.next_slot(queue);
    }
}
