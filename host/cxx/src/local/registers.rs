//! Modes that one call sets for later ones.

use hccl_sched_core::{DataType, ReduceOp};

use super::number::{Overflow, Type};

/// Bits of the control register.
pub(crate) const FLOATS_OVERFLOW: u64 = 1 << 48;
const SUMS_SATURATE: u64 = 1 << 53;
pub(crate) const CASTS_WRAP: u64 = 1 << 59;
/// What `ResetCtrlSpr` restores: only the bit that makes the others apply to every call.
pub(crate) const DEFAULT_CONTROL: u64 = 1 << 60;

/// One of the two loops of `SetLoopModePara`. Strides count bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub(crate) size: u64,
    pub(crate) source_stride: u64,
    pub(crate) destination_stride: u64,
}

impl Loop {
    pub(crate) const ONCE: Self = Self { size: 1, source_stride: 0, destination_stride: 0 };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Registers {
    pub(crate) mask: u128,
    /// Whether `mask` is a number of elements.
    pub(crate) counting: bool,
    pub(crate) atomic_op: Option<ReduceOp>,
    pub(crate) atomic_type: Type,
    /// What `SetDeqScale` left: a `half`, a packed scale and offset, or the address of sixteen of those.
    pub(crate) scale: u64,
    pub(crate) padding: Option<u64>,
    pub(crate) control: u64,
    /// Inner and outer, for copies out of the Unified Buffer and into it.
    pub(crate) loops: [[Loop; 2]; 2],
    /// How many elements the last `MrgSort` took from each list.
    pub(crate) merged: [u16; 4],
}

impl Default for Registers {
    /// A launch keeps infinities, as the runtime's default mode has it.
    fn default() -> Self {
        Self {
            mask: u128::MAX,
            counting: false,
            atomic_op: None,
            atomic_type: Type::Float,
            scale: half::f16::ONE.to_bits().into(),
            padding: None,
            control: DEFAULT_CONTROL | FLOATS_OVERFLOW,
            loops: [[Loop::ONCE; 2]; 2],
            merged: [0; 4],
        }
    }
}

impl Registers {
    pub(crate) fn reset_mask(&mut self) {
        (self.mask, self.counting) = (u128::MAX, false);
    }

    /// `InitSocState`.
    pub(crate) fn initialise(&mut self) {
        self.reset_mask();
        (self.atomic_op, self.control) = (None, DEFAULT_CONTROL | self.control & FLOATS_OVERFLOW);
    }

    pub(crate) fn atomic(&self) -> Option<(DataType, ReduceOp)> {
        DataType::from_raw(self.atomic_type as u32).zip(self.atomic_op)
    }

    pub(crate) fn overflow(&self) -> Overflow {
        Overflow {
            floats_saturate: self.control & FLOATS_OVERFLOW == 0,
            sums_saturate: self.control & SUMS_SATURATE != 0,
            casts_wrap: self.control & CASTS_WRAP != 0,
        }
    }
}
