//! A3's multi-queue mode: every core posts BatchWrites to queues of its own, and nothing is counted.

use super::{Client, Outcome, advise};
use crate::{
    Memory, Observer,
    layout::aicpu::{BARRIER, FINALIZE, MAX_QUEUES, Message},
    rule::{require, violation},
};

const SCOPE_ALL: u32 = 0;

impl Client {
    /// The number, in the rank, of this core's `queue`.
    pub(super) fn row(&self, queue: u16) -> Outcome<u8> {
        let (each, cores) = (u16::from(self.queues), self.comm_blocks);
        require!(queue < each, BadQueue, "queue {} is used, and queueNum is {}", queue, each);
        require!(self.core.index < cores, BadQueue, "{core} uses its queues, and commBlockNum is {}", self.core, cores);
        let row = usize::from(self.core.index) * usize::from(each) + usize::from(queue);
        require!(row < MAX_QUEUES, BadQueue, "queueNum {} times commBlockNum {} is over 40", each, cores);
        Ok(row as u8)
    }

    pub(super) fn queue_barrier(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        scope: u32,
        queue: u16,
    ) -> Outcome {
        require!(self.queues != 0, BadQueue, "QueueBarrier needs a tiling with queueNum and commBlockNum");
        let (row, slot) = self.claim(memory, queue, false)?;
        advise!(observer, scope == SCOPE_ALL, BadQueue, "the scope is ignored: QueueBarrier always joins all queues");
        let message = Message {
            kind: BARRIER,
            repeat: 1,
            handle: (self.tasks.len() as i8).wrapping_sub(1),
            sequence: self.next_sequence(memory),
            version: self.version,
            ..Message::default()
        };
        self.post(memory, observer, row, slot, &message);
        self.advance(queue);
        self.unfenced &= !1u64.wrapping_shl(queue.into());
        Ok(())
    }

    pub(super) fn finalize_queues(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        sync: bool,
    ) -> Outcome {
        require!(!sync || self.compute_only, QueueIncomplete, "with queues, Finalize<true> never returns");
        if self.unfenced != 0 && !self.resumed {
            let lost = "queue {} is finalized with no QueueBarrier behind its last BatchWrite";
            self.tolerate(observer, violation!(AsyncFinalize, lost, self.unfenced.trailing_zeros()))?;
        }
        while self.partial < self.queues.into() {
            let (row, slot) = self.claim(memory, self.partial, true)?;
            self.post(memory, observer, row, slot, &Message { kind: FINALIZE, ..Message::default() });
            self.partial += 1;
        }
        Ok(())
    }
}
