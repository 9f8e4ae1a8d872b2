//! What one core has to itself: local memory, the queues in it, pipe events and the vector unit.
//!
//! Pipes run in program order, so every call takes effect at once.

mod elementwise;
mod events;
mod memory;
mod number;
mod pipe;
mod rearrange;
mod reduce;
mod transfer;
mod vector;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use hccl_sched_core::{CoreKind, DataType, Platform, ReduceOp};
use rustc_hash::FxBuildHasher;

use self::events::Events;
use self::memory::Memory;
pub(crate) use self::number::Element;
use self::pipe::{Bank, Pipe};
pub(crate) use self::transfer::Transfer;
pub(crate) use self::vector::{Mask, Operand, Tensor, VectorCall, Walk};
use crate::abi::Local;
use crate::fault::{Judged, broken, refused};

/// The unit of local memory, in bytes.
const BLOCK: u64 = 32;

/// Modes that one call sets for later ones.
#[derive(Hash)]
pub(crate) struct Registers {
    pub(crate) atomic: Option<(DataType, ReduceOp)>,
    /// The address of the `TPipe`, or 0.
    pub(crate) pipe: u64,
    mask: u128,
    /// Whether `mask` is a number of elements.
    counting: bool,
    /// The `half` of `SetDeqScale`.
    scale: Option<u16>,
}

pub(crate) struct Core {
    bank: Bank,
    pub(crate) memory: Memory,
    pub(crate) pipe: Pipe,
    pub(crate) events: Events,
    pub(crate) registers: Registers,
    /// The size of each block that the kernel has allocated, by address.
    pub(crate) heap: BTreeMap<u64, u64>,
}

impl Core {
    pub(crate) fn new(platform: Platform, kind: CoreKind) -> Judged<Self> {
        let (bank, pipe) = (if kind == CoreKind::Aic { Bank::L1 } else { Bank::Unified }, Pipe::new(platform));
        Ok(Self {
            bank,
            memory: Memory::new(pipe.capacity(bank))?,
            pipe,
            events: Events::default(),
            registers: Registers { atomic: None, pipe: 0, mask: u128::MAX, counting: false, scale: None },
            heap: BTreeMap::new(),
        })
    }

    /// Whether the tensor lies in this core's memory, and not in that of the other kind.
    pub(crate) fn owns(&self, local: &Local) -> Judged<bool> {
        if local.position == 0 {
            return broken!(
                KernelCrash,
                "a LocalTensor has no buffer: it needs InitBuffer, and then Get or AllocTensor"
            );
        }
        match (Bank::of(local.position)?, self.bank) {
            (Bank::L1, Bank::Unified) => refused!("the model has no access to L1 from an AIV"),
            (bank, own) => Ok(bank == own),
        }
    }

    /// A hash of all this state. It costs as much as was written since the last one.
    pub(crate) fn digest(&mut self) -> u64 {
        FxBuildHasher.hash_one((self.memory.digest(), &self.pipe, &self.events, &self.registers))
    }
}
