//! `TPipe`: hands out local memory, and keeps the queues that rotate buffers.

use std::collections::VecDeque;

use hccl_sched_core::Platform;

use super::BLOCK;
use crate::abi::Local;
use crate::fault::{Judged, broken, refused};

const L1_BYTES: u64 = 512 << 10;
/// A queue's number has the pipe's generation above this many bits.
const INDEX_BITS: u32 = 32;

/// A local memory. An AIV has the first and an AIC the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    Unified,
    L1,
}

impl Bank {
    /// The memory of a `TPosition`.
    pub(super) fn of(position: u32) -> Judged<Self> {
        match position {
            9..=11 => Ok(Self::Unified),
            1 | 3 | 5 => Ok(Self::L1),
            _ => refused!("the model has local memory only at VECIN, VECOUT, VECCALC, A1, B1 and C1"),
        }
    }
}

#[derive(Hash)]
pub(crate) struct Pipe {
    capacities: [u64; 2],
    used: [u64; 2],
    queues: Vec<Queue>,
    /// How often it was reset while it had queues. Those end then.
    generation: u64,
}

impl Pipe {
    pub(super) fn new(platform: Platform) -> Self {
        Self { capacities: [platform.local_bytes().into(), L1_BYTES], used: [0; 2], queues: Vec::new(), generation: 1 }
    }

    pub(super) fn capacity(&self, bank: Bank) -> u64 {
        self.capacities[bank as usize]
    }

    pub(crate) fn reset(&mut self) {
        self.generation += u64::from(!self.queues.is_empty());
        self.queues.clear();
        self.used = [0; 2];
    }

    /// A buffer of whole blocks at `address`.
    pub(crate) fn place(&self, position: u32, address: u64, bytes: u64) -> Judged<Local> {
        let (end, capacity) = (address + bytes.next_multiple_of(BLOCK), self.capacity(Bank::of(position)?));
        if end > capacity {
            return broken!(OutOfBounds, "the buffers need {end} bytes of local memory, and the core has {capacity}");
        }
        Ok(Local { at: address as i64, begin: address as u32, end: end as u32, position, bytes: bytes as u32 })
    }

    pub(crate) fn carve(&mut self, position: u32, bytes: u64) -> Judged<Local> {
        let bank = Bank::of(position)? as usize;
        let local = self.place(position, self.used[bank], bytes.next_multiple_of(BLOCK))?;
        self.used[bank] = local.end.into();
        Ok(local)
    }

    /// A buffer inside a `TBufPool`.
    pub(crate) fn split(&self, pool: &Local, position: u32, offset: u64, bytes: u64) -> Judged<Local> {
        let bytes = bytes.next_multiple_of(BLOCK);
        if offset + bytes > pool.bytes.into() {
            return broken!(
                OutOfBounds,
                "the buffers need {} bytes, and their pool has {}",
                offset + bytes,
                pool.bytes
            );
        }
        self.place(position, u64::from(pool.begin) + offset, bytes)
    }

    /// Makes a queue of the buffers in `all`, and returns its number, which is never 0.
    pub(crate) fn add_queue(&mut self, all: &Local, buffers: usize, size: u32, depth: i32) -> u64 {
        // Depth 0 is the in-place form, which queues all its buffers.
        let depth = if depth > 0 { depth as usize } else { buffers };
        let (&Local { position, begin, .. }, taken) = (all, vec![false; buffers]);
        self.queues.push(Queue { position, begin, size, taken, next: 0, waiting: VecDeque::new(), depth });
        self.generation << INDEX_BITS | (self.queues.len() - 1) as u64
    }

    pub(crate) fn queue(&mut self, number: u64) -> Judged<&mut Queue> {
        match self.queues.get_mut(number as u32 as usize) {
            Some(queue) if number >> INDEX_BITS == self.generation => Ok(queue),
            _ if number == 0 => broken!(KernelCrash, "a queue is used before its InitBuffer"),
            _ => broken!(KernelCrash, "a queue is used after its TPipe was reset"),
        }
    }

    /// A tensor knows its buffer, so on the device any queue can free it.
    pub(crate) fn free(&mut self, number: u64, tensor: &Local) -> Judged<()> {
        if let Ok(freed) = self.queue(number)?.free(tensor) {
            return Ok(freed);
        }
        match self.queues.iter_mut().find(|queue| queue.buffer_of(tensor).is_some()) {
            Some(owner) => owner.free(tensor),
            None => broken!(KernelCrash, "FreeTensor gets a tensor that did not come from a queue"),
        }
    }
}

#[derive(Hash)]
pub(crate) struct Queue {
    position: u32,
    begin: u32,
    size: u32,
    taken: Vec<bool>,
    /// Buffers are handed out in turn, from this one.
    next: usize,
    waiting: VecDeque<usize>,
    depth: usize,
}

impl Queue {
    fn tensor(&self, buffer: usize) -> Local {
        let begin = self.begin + buffer as u32 * self.size;
        Local { at: begin.into(), begin, end: begin + self.size, position: self.position, bytes: self.size }
    }

    /// The buffer that the tensor lies in. Empty buffers are alike, and then it is a taken one.
    fn buffer_of(&self, tensor: &Local) -> Option<usize> {
        let is_its = |&buffer: &usize| Local { at: tensor.at, bytes: tensor.bytes, ..self.tensor(buffer) } == *tensor;
        (0..self.taken.len()).filter(is_its).max_by_key(|&buffer| self.taken[buffer])
    }

    pub(crate) fn queued(&self) -> usize {
        self.waiting.len()
    }

    pub(crate) fn has_room(&self) -> bool {
        self.queued() < self.depth
    }

    pub(crate) fn has_free_buffer(&self) -> bool {
        self.taken.contains(&false)
    }

    pub(crate) fn allocate(&mut self) -> Judged<Local> {
        let count = self.taken.len();
        let Some(buffer) = (self.next..count).chain(0..self.next).find(|&buffer| !self.taken[buffer]) else {
            return broken!(
                Deadlock,
                "AllocTensor finds none of the queue's {count} buffers free: a FreeTensor is missing"
            );
        };
        (self.taken[buffer], self.next) = (true, (buffer + 1) % count);
        Ok(self.tensor(buffer))
    }

    pub(crate) fn enqueue(&mut self, tensor: &Local) -> Judged<()> {
        let Some(buffer) = self.buffer_of(tensor).filter(|&buffer| self.taken[buffer]) else {
            return broken!(KernelCrash, "EnQue gets a tensor that is freed, or is not from this queue's AllocTensor");
        };
        if !self.has_room() {
            return broken!(KernelCrash, "EnQue finds the queue full: its depth is {}", self.depth);
        }
        self.waiting.push_back(buffer);
        Ok(())
    }

    pub(crate) fn dequeue(&mut self) -> Judged<Local> {
        match self.waiting.pop_front() {
            Some(buffer) => Ok(self.tensor(buffer)),
            None => broken!(Deadlock, "DeQue finds the queue empty: an EnQue is missing"),
        }
    }

    fn free(&mut self, tensor: &Local) -> Judged<()> {
        match self.buffer_of(tensor).map(|buffer| std::mem::take(&mut self.taken[buffer])) {
            Some(true) => Ok(()),
            _ => broken!(KernelCrash, "FreeTensor gets a tensor that is already free"),
        }
    }
}
