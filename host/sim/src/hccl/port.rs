//! What a client or server of the core is lent for one step: memory, and an observer.

use std::ops::Range;

use hccl_sched_core::{Memory, Observer, Signal, Violation};
use smallvec::SmallVec;

use crate::memory::Arena;

/// The memory that the core's client or server sees. Protocol words are not judged here, but by the ledger.
pub(crate) struct Port<'a> {
    arena: &'a mut Arena,
    stack: Range<usize>,
    pub(crate) wrote: bool,
    /// The first bad pointer.
    pub(crate) fault: Option<u64>,
    /// What it has read of the guest's own memory, if that is wanted.
    pub(crate) read: Option<Vec<(u64, Vec<u8>)>>,
}

impl<'a> Port<'a> {
    pub(crate) fn new(arena: &'a mut Arena, stack: Range<usize>) -> Self {
        Self { arena, stack, wrote: false, fault: None, read: None }
    }

    fn device(&self, address: u64, bytes: usize) -> Option<Range<u64>> {
        let (all, end) = (self.arena.range(), address.checked_add(bytes as u64)?);
        (all.start <= address && end <= all.end).then_some(address..end)
    }
}

impl Memory for Port<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        match self.device(address, bytes.len()) {
            Some(range) => bytes.copy_from_slice(self.arena.bytes(range)),
            None if self.arena.read_private(&self.stack, address, bytes) => {
                self.read.iter_mut().for_each(|read| read.push((address, bytes.to_vec())));
            }
            None => self.fault = self.fault.or(Some(address)),
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.wrote = true;
        match self.device(address, bytes.len()) {
            Some(range) => self.arena.bytes_mut(range).copy_from_slice(bytes),
            None if self.arena.write_private(&self.stack, address, bytes) => {}
            None => self.fault = self.fault.or(Some(address)),
        }
    }

    fn is_device(&self, address: u64) -> bool {
        self.arena.range().contains(&address)
    }
}

/// What a client or server has told its observer in one step.
#[derive(Default)]
pub(crate) struct SignalLog {
    /// Each signal, and whether it is released.
    pub(super) signals: SmallVec<[(Signal, bool); 4]>,
    pub(crate) warnings: Vec<Violation>,
}

impl SignalLog {
    pub(crate) fn releases_answer(&self) -> bool {
        self.signals.contains(&(Signal::Drained, true))
    }

    pub(crate) fn releases(&self) -> bool {
        self.signals.iter().any(|(_, released)| *released)
    }
}

impl Observer for SignalLog {
    fn release(&mut self, signal: Signal) {
        self.signals.push((signal, true));
    }

    fn acquire(&mut self, signal: Signal) {
        self.signals.push((signal, false));
    }

    fn warn(&mut self, violation: Violation) {
        self.warnings.push(violation);
    }
}
