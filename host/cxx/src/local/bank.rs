//! A core's memories, laid end to end in one range of addresses, and where a tensor lies in them.

use std::fmt;
use std::ops::Range;

use hccl_sched_core::{CoreKind, Platform};

use super::Core;
use crate::abi::Local;
use crate::fault::{Judged, broken, refused};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Bank {
    /// The registers that vector calls leave results in. The unit orders its own accesses to them.
    Results,
    Unified,
    L1,
    L0A,
    L0B,
    L0C,
    Bias,
    Fixpipe,
}

/// Each bank's name, and its bytes on architectures 2201 and 3510.
const BANKS: [(Bank, &str, [u32; 2]); Bank::COUNT] = [
    (Bank::Results, "the result registers", [512, 512]),
    (Bank::Unified, "the Unified Buffer", [Platform::A2.local_bytes(), Platform::Ascend950.local_bytes()]),
    (Bank::L1, "L1", [512 << 10, 512 << 10]),
    (Bank::L0A, "L0A", [64 << 10, 64 << 10]),
    (Bank::L0B, "L0B", [64 << 10, 64 << 10]),
    (Bank::L0C, "L0C", [128 << 10, 256 << 10]),
    (Bank::Bias, "the bias table", [1 << 10, 4 << 10]),
    (Bank::Fixpipe, "the Fixpipe buffer", [2 << 10, 4 << 10]),
];

/// Where each bank starts, and where the last ends. The later chip has the larger of each.
const STARTS: [u32; Bank::COUNT + 1] = {
    let (mut starts, mut bank) = ([0; Bank::COUNT + 1], 0);
    while bank < Bank::COUNT {
        starts[bank + 1] = starts[bank] + BANKS[bank].2[1];
        bank += 1;
    }
    starts
};

/// The column of tables that differ by architecture: 0 for A2 and A3, 1 for the 950.
pub(crate) const fn generation(platform: Platform) -> usize {
    (platform.npu_arch() != 2201) as usize
}

impl Bank {
    pub(crate) const COUNT: usize = 8;

    /// The memory of a `TPosition`.
    pub(crate) fn of(position: u8) -> Judged<Self> {
        Ok(match position {
            9..=11 => Self::Unified,
            1 | 3 | 5 | 13 => Self::L1,
            2 => Self::L0A,
            4 => Self::L0B,
            6 => Self::Bias,
            7 => Self::L0C,
            14 => Self::Fixpipe,
            _ => return refused!("the model has no local memory at the positions GM, CO2, SPM and C2PIPE2LOCAL"),
        })
    }

    /// The bank that holds an address.
    pub(crate) fn at(address: u32) -> Self {
        BANKS[STARTS[1..Self::COUNT].partition_point(|&start| start <= address)].0
    }

    pub(crate) const fn start(self) -> u32 {
        STARTS[self as usize]
    }

    pub(crate) const fn capacity(self, platform: Platform) -> u32 {
        BANKS[self as usize].2[generation(platform)]
    }

    pub(crate) fn is_on(self, kind: CoreKind) -> bool {
        matches!(self, Self::Results | Self::Unified) == (kind == CoreKind::Aiv)
    }

    /// The end of the addresses that this kind of core uses.
    pub(super) fn end_for(kind: CoreKind) -> u32 {
        if kind == CoreKind::Aiv { Self::L1.start() } else { STARTS[Self::COUNT] }
    }
}

impl fmt::Display for Bank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(BANKS[*self as usize].1)
    }
}

/// The addresses that a tensor was given, by `InitBuffer` or its constructor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// Marks a handle that holds a buffer: the start in its upper half, and the end in its lower.
const HANDLE: u64 = 1 << 63;

impl Buffer {
    pub(crate) fn of_handle(handle: u64) -> Option<Self> {
        (handle & HANDLE != 0).then_some(Self { start: ((handle ^ HANDLE) >> 32) as u32, end: handle as u32 })
    }

    /// The tensor that covers it.
    pub(crate) fn tensor(self, position: u8, bank: Bank) -> Local {
        let handle = HANDLE | u64::from(self.start) << 32 | u64::from(self.end);
        Local { bytes: self.end - self.start, address: (self.start - bank.start()).into(), handle, position }
    }

    pub(crate) fn holds(self, range: &Range<u32>) -> bool {
        self.start <= range.start && range.end <= self.end
    }
}

/// Where a tensor or pointer starts. That may be past its bank: only an access is judged.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Place {
    pub(crate) bank: Bank,
    pub(crate) at: u32,
    pub(crate) buffer: Buffer,
}

impl Place {
    /// Known only by its address, so that all of the bank counts as its buffer.
    pub(crate) const fn raw(bank: Bank, at: u32) -> Self {
        Self { bank, at, buffer: Buffer { start: bank.start(), end: STARTS[bank as usize + 1] } }
    }
}

impl Core {
    /// The place `offset` bytes into a tensor. As on the device, addresses wrap at 32 bits.
    #[inline]
    pub(crate) fn place(&self, call: &str, tensor: &Local, offset: u64) -> Judged<Place> {
        if tensor.position == 0 {
            return broken!(
                KernelCrash,
                "a LocalTensor has no buffer: it needs InitBuffer, and then Get or AllocTensor"
            );
        }
        let bank = Bank::of(tensor.position)?;
        let within = self.offset_in(bank, tensor.address).wrapping_add(offset as u32);
        if (within as i32) < 0 {
            return broken!(OutOfBounds, "{call} starts {} bytes before {bank}", within.wrapping_neg());
        }
        let place = Place::raw(bank, bank.start() + within);
        Ok(Place { buffer: Buffer::of_handle(tensor.handle).unwrap_or(place.buffer), ..place })
    }

    /// On the device a local pointer is an offset, and kernels use the two alike. Here it may be either.
    #[inline]
    pub(crate) fn offset_in(&self, bank: Bank, address: u64) -> u32 {
        self.memory.offset_of(address).map_or(address as u32, |at| at.wrapping_sub(bank.start()))
    }

    /// The addresses of `bytes` bytes from `place` on, if they lie in its bank.
    #[inline]
    pub(crate) fn span(&self, call: &str, place: &Place, bytes: u64) -> Judged<Range<u32>> {
        let (end, capacity) = (u64::from(place.at).saturating_add(bytes), place.bank.capacity(self.platform));
        match end - u64::from(place.bank.start()) {
            reach if reach <= capacity.into() => Ok(place.at..end as u32),
            reach => broken!(OutOfBounds, "{call} reaches to byte {reach} of {}, which has {capacity}", place.bank),
        }
    }
}
