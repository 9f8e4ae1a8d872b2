//! How `TPipe` and `TBufPool` hand out local memory.

use hccl_sched_core::Platform;

use super::{BLOCK, Bank, Buffer, Core, Place, generation};
use crate::abi::Local;
use crate::fault::{Judged, broken};

/// The length of a `TPipe`'s table of buffers.
const MAX_BUFFERS: u64 = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Buffers {
    /// The address of the `TPipe`, or 0.
    pub(crate) pipe: u64,
    pub(crate) is_destroyed: bool,
    used: [u32; Bank::COUNT],
    count: u64,
}

/// A buffer of whole blocks at an offset in its bank.
pub(crate) fn place(platform: Platform, position: u8, offset: u64, bytes: u64) -> Judged<Local> {
    let bank = Bank::of(position)?;
    let (end, capacity) = (offset.saturating_add(whole_blocks(bytes)), bank.capacity(platform));
    if end > capacity.into() {
        return broken!(OutOfBounds, "the buffers need {end} bytes of {bank}, and the core has {capacity}");
    }
    let buffer = Buffer { start: bank.start() + offset as u32, end: bank.start() + end as u32 };
    Ok(Local { bytes: bytes as u32, ..buffer.tensor(position, bank) })
}

/// A part of a `TBufPool`.
pub(crate) fn split(platform: Platform, pool: &Local, position: u8, offset: u64, bytes: u64) -> Judged<Local> {
    match offset + whole_blocks(bytes) {
        end if end <= pool.bytes.into() => place(platform, position, pool.address + offset, end - offset),
        end => broken!(OutOfBounds, "the buffers need {end} bytes, and their pool has {}", pool.bytes),
    }
}

pub(crate) fn whole_blocks(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK).saturating_mul(BLOCK)
}

impl Core {
    /// The bytes of the Unified Buffer that are the kernel's alone.
    pub(crate) fn usable_bytes(&self) -> u32 {
        Bank::Unified.capacity(self.platform) - [8 << 10, 0][generation(self.platform)]
    }

    /// What `PopStackBuffer` gives, and its size: the usable bytes behind the `TPipe`'s buffers.
    pub(crate) fn stack(&self) -> (Place, u32) {
        let used = self.state.buffers.used[Bank::Unified as usize];
        (Place::raw(Bank::Unified, Bank::Unified.start() + used), self.usable_bytes().saturating_sub(used))
    }
}

impl Buffers {
    pub(crate) fn reset(&mut self, pipe: u64) {
        *self = Self { pipe, ..Self::default() };
    }

    /// Enters buffers in the table.
    pub(crate) fn count(&mut self, buffers: u64) -> Judged<()> {
        self.count += buffers;
        match self.count {
            ..=MAX_BUFFERS => Ok(()),
            count => broken!(OutOfBounds, "InitBuffer makes buffer {count} of a TPipe, which holds {MAX_BUFFERS}"),
        }
    }

    pub(crate) fn carve(&mut self, platform: Platform, position: u8, bytes: u64) -> Judged<Local> {
        let used = &mut self.used[Bank::of(position)? as usize];
        place(platform, position, (*used).into(), whole_blocks(bytes)).inspect(|local| *used += local.bytes)
    }
}
