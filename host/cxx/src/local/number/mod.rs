//! Elements as bits and as numbers, their types, and the rounding between those.

mod rounding;
mod small;

use std::fmt;

pub(crate) use self::rounding::{Number, Overflow, Rounding};
pub(crate) use crate::abi::Type;

/// The bits of an element, and which of them are initialised. Bits beyond the element's size mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Element {
    pub(crate) bits: u64,
    pub(crate) known: u64,
}

impl Element {
    /// What uninitialised inputs give. Its bits are fixed, so that a loop that computes on garbage still repeats.
    pub(crate) const UNKNOWN: Self = Self { bits: 0, known: 0 };

    pub(crate) const fn new(bits: u64) -> Self {
        Self { bits, known: u64::MAX }
    }

    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    #[inline]
    pub(crate) fn is_defined(self, kind: Type) -> bool {
        !self.known & kind.mask() == 0
    }

    /// The element as a number, if it is initialised.
    #[inline]
    pub(crate) fn number(self, kind: Type) -> Option<Number> {
        self.is_defined(kind).then(|| Number::decode(self.bits, kind))
    }

    /// What starts at bit `first`.
    #[inline]
    pub(crate) fn shifted_down(self, first: u64) -> Self {
        Self { bits: self.bits >> first, known: self.known >> first }
    }
}

impl Type {
    #[inline]
    pub(crate) const fn bits(self) -> u64 {
        use Type::*;
        match self {
            Bit => 1,
            Int4 | E2M1 | E1M2 => 4,
            Int8 | Uint8 | Hifloat8 | E4M3 | E5M2 | E8M0 | Opaque => 8,
            Int16 | Uint16 | Half | Bfloat16 => 16,
            Int32 | Uint32 | Float => 32,
            Int64 | Uint64 | Double => 64,
        }
    }

    /// The bytes that hold an element.
    #[inline]
    pub(crate) const fn bytes(self) -> u64 {
        self.bits().div_ceil(8)
    }

    #[inline]
    pub(crate) const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub(crate) const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, Half | Bfloat16 | Float | Double | Hifloat8 | E4M3 | E5M2 | E8M0 | E2M1 | E1M2)
    }

    #[inline]
    pub(crate) const fn is_signed(self) -> bool {
        matches!(self, Self::Int4 | Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    /// The unsigned integer of this many bytes.
    pub(crate) const fn unsigned(bytes: u64) -> Self {
        match bytes {
            2 => Self::Uint16,
            4 => Self::Uint32,
            8 => Self::Uint64,
            _ => Self::Uint8,
        }
    }
}

/// The name in C++.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int4 => "int4b_t",
            Self::Int8 => "int8_t",
            Self::Int16 => "int16_t",
            Self::Int32 => "int32_t",
            Self::Int64 => "int64_t",
            Self::Uint8 => "uint8_t",
            Self::Uint16 => "uint16_t",
            Self::Uint32 => "uint32_t",
            Self::Uint64 => "uint64_t",
            Self::Half => "half",
            Self::Bfloat16 => "bfloat16_t",
            Self::Float => "float",
            Self::Double => "double",
            Self::Hifloat8 => "hifloat8_t",
            Self::E4M3 => "fp8_e4m3fn_t",
            Self::E5M2 => "fp8_e5m2_t",
            Self::E8M0 => "fp8_e8m0_t",
            Self::E2M1 => "fp4x2_e2m1_t",
            Self::E1M2 => "fp4x2_e1m2_t",
            Self::Bit => "bits",
            Self::Opaque => "a struct",
        })
    }
}
