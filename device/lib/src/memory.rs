//! The real address space, through volatile accesses that stay inside what the caller allows.

use core::{
    ptr,
    sync::atomic::{Ordering, fence},
};

use hccl_sched_core::{Memory, Span};

use crate::abi::{self, HcclSchedStatus, Outcome};

/// A range of bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HcclSchedSpan {
    /// The first byte.
    pub address: u64,
    /// The length.
    pub bytes: u64,
}

impl From<Span> for HcclSchedSpan {
    fn from(Span { address, bytes }: Span) -> Self {
        Self { address, bytes }
    }
}

/// All that a client or server may read and write: contexts, message areas, tilings and the arrays of calls.
///
/// The regions that cores and servers share must be coherent between them. The library orders its accesses with
/// fences, and maintains no cache.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedMemory {
    /// The regions. No single access spans two.
    pub regions: *const HcclSchedSpan,
    /// Their number.
    pub count: usize,
}

/// After the first access outside the regions, reads give zeros and nothing is written.
pub(crate) struct Volatile<'a> {
    regions: &'a [HcclSchedSpan],
    faulted: bool,
}

impl Volatile<'_> {
    pub(crate) unsafe fn new(memory: *const HcclSchedMemory) -> Outcome<Self> {
        // SAFETY: passes the contract on.
        let regions = unsafe { abi::input(memory).and_then(|memory| abi::slice(memory.regions, memory.count)) }?;
        Ok(Self { regions, faulted: false })
    }

    pub(crate) fn check(&self) -> Outcome {
        if self.faulted { Err(HcclSchedStatus::BadAddress) } else { Ok(()) }
    }

    fn pointer(&mut self, address: u64, len: usize) -> Option<*mut u8> {
        let end = address.checked_add(len as u64).filter(|end| address != 0 && usize::try_from(*end).is_ok());
        let holds = |region: &HcclSchedSpan| {
            end.is_some_and(|end| region.address <= address && end.wrapping_sub(region.address) <= region.bytes)
        };
        self.faulted |= !self.regions.iter().any(holds);
        (!self.faulted).then(|| ptr::with_exposed_provenance_mut(address as usize))
    }
}

// A flag or counter is read and written whole, so that nobody sees half of it.
impl Memory for Volatile<'_> {
    #[inline(never)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        let Some(from) = self.pointer(address, bytes.len()) else { return bytes.fill(0) };
        let to = bytes.as_mut_ptr();
        // SAFETY: the range is in a region, and a wide access is aligned.
        unsafe {
            match bytes.len() {
                8 if from.cast::<u64>().is_aligned() => {
                    to.cast::<u64>().write_unaligned(from.cast::<u64>().read_volatile())
                }
                4 if from.cast::<u32>().is_aligned() => {
                    to.cast::<u32>().write_unaligned(from.cast::<u32>().read_volatile())
                }
                len => (0..len).for_each(|index| *to.add(index) = from.add(index).read_volatile()),
            }
        }
        fence(Ordering::Acquire);
    }

    #[inline(never)]
    fn write(&mut self, address: u64, bytes: &[u8]) {
        let Some(to) = self.pointer(address, bytes.len()) else { return };
        let from = bytes.as_ptr();
        fence(Ordering::Release);
        // SAFETY: the range is in a region, and a wide access is aligned.
        unsafe {
            match bytes.len() {
                8 if to.cast::<u64>().is_aligned() => {
                    to.cast::<u64>().write_volatile(from.cast::<u64>().read_unaligned())
                }
                4 if to.cast::<u32>().is_aligned() => {
                    to.cast::<u32>().write_volatile(from.cast::<u32>().read_unaligned())
                }
                len => (0..len).for_each(|index| to.add(index).write_volatile(*from.add(index))),
            }
        }
    }
}
