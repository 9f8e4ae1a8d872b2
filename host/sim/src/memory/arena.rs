//! The bytes of all ranks' device memory: one sparse mapping, which guests address directly.

#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter};
use std::ops::Range;
use std::os::fd::AsRawFd;

use memmap2::{Advice, MmapMut, MmapOptions, UncheckedAdvice};

use crate::order::Pieces;

/// What a pipe takes without blocking.
const PIPE_BYTES: usize = 4096;

pub(crate) struct Arena {
    map: MmapMut,
    /// The kernel copies through this pipe for us, and refuses a bad pointer where we would crash.
    pipe: (PipeReader, PipeWriter),
}

impl Arena {
    pub(crate) fn new(bytes: u64) -> io::Result<Self> {
        let map = MmapOptions::new().len(bytes as usize).no_reserve_swap().map_anon()?;
        // Huge pages would make every touched word cost 2 MiB. A kernel without them refuses the advice.
        let _ = map.advise(Advice::NoHugePage);
        Ok(Self { map, pipe: io::pipe()? })
    }

    pub(crate) fn range(&self) -> Range<u64> {
        let start = self.map.as_ptr() as u64;
        start..start + self.map.len() as u64
    }

    pub(crate) fn bytes(&self, range: Range<u64>) -> &[u8] {
        &self.map[self.offsets(range)]
    }

    pub(crate) fn bytes_mut(&mut self, range: Range<u64>) -> &mut [u8] {
        let offsets = self.offsets(range);
        &mut self.map[offsets]
    }

    fn offsets(&self, range: Range<u64>) -> Range<usize> {
        let base = self.map.as_ptr() as u64;
        (range.start - base) as usize..(range.end - base) as usize
    }

    /// Makes all memory zero again, and gives it back to the system.
    pub(crate) fn clear(&mut self) -> io::Result<()> {
        // SAFETY: `&mut self` shows that no slice of the mapping is borrowed.
        unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) }
    }

    /// Reads a guest's private memory. False if the pointer is bad.
    pub(crate) fn read_private(&self, stack: &Range<usize>, from: u64, to: &mut [u8]) -> bool {
        self.copy_private(on_stack(stack, from, to.len()), to.as_mut_ptr(), from as *const u8, to.len())
    }

    /// Writes a guest's private memory. False if the pointer is bad.
    pub(crate) fn write_private(&self, stack: &Range<usize>, to: u64, from: &[u8]) -> bool {
        self.copy_private(on_stack(stack, to, from.len()), to as *mut u8, from.as_ptr(), from.len())
    }

    fn copy_private(&self, mapped: bool, to: *mut u8, from: *const u8, bytes: usize) -> bool {
        if mapped {
            // SAFETY: one side is a slice and the other lies on the stack of a suspended guest.
            unsafe { std::ptr::copy(from, to, bytes) };
            return true;
        }
        (0..bytes).step_by(PIPE_BYTES).all(|at| {
            let (size, reader) = (PIPE_BYTES.min(bytes - at), self.pipe.0.as_raw_fd());
            // SAFETY: the kernel checks both pointers, and the guest asked for its side to be accessed.
            unsafe {
                let sent = libc::write(self.pipe.1.as_raw_fd(), from.wrapping_add(at).cast(), size);
                let taken = if sent > 0 { libc::read(reader, to.wrapping_add(at).cast(), size) } else { sent };
                if taken < sent {
                    libc::read(reader, [0u8; PIPE_BYTES].as_mut_ptr().cast(), PIPE_BYTES);
                }
                taken == size as isize
            }
        })
    }
}

fn on_stack(stack: &Range<usize>, address: u64, bytes: usize) -> bool {
    // The low end of a stack is its guard, which is one page of at most 64 KiB.
    address as usize >= stack.start + (64 << 10) && (address as usize).saturating_add(bytes) <= stack.end
}

/// Lends the local bytes of one piece of a copy, and their `defined` bytes.
pub(crate) fn with_local<T>(pieces: &Pieces, index: u64, work: impl FnOnce(&mut [u8], &mut [u8]) -> T) -> T {
    let (at, bytes) = ((index * pieces.local_pitch) as usize, pieces.bytes as usize);
    // SAFETY: the caller of `guest::request` vouches for both pointers, and is suspended.
    let (local, defined) = unsafe {
        (
            std::slice::from_raw_parts_mut(pieces.local.add(at), bytes),
            std::slice::from_raw_parts_mut(pieces.defined.add(at), bytes),
        )
    };
    work(local, defined)
}
