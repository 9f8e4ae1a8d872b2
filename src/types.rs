//! The vendor's enumerations, with its values and names, and the handle of a prepared task.

use core::fmt;

/// Defines an enum whose values and printed names are the vendor's.
macro_rules! vendor_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $raw:literal => $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant = $raw,)*
        }

        impl $name {
            /// Every variant, by ascending value.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The variant with the vendor's value `raw`.
            pub const fn from_raw(raw: u32) -> Option<Self> {
                match raw {
                    $($raw => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The vendor's value.
            pub const fn raw(self) -> u32 {
                self as u32
            }

            /// The vendor's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use vendor_enum;

vendor_enum! {
    /// `HcclDataType`.
    DataType {
        /// Signed, 8 bits.
        Int8 = 0 => "INT8",
        /// Signed, 16 bits.
        Int16 = 1 => "INT16",
        /// Signed, 32 bits.
        Int32 = 2 => "INT32",
        /// IEEE binary16.
        Fp16 = 3 => "FP16",
        /// IEEE binary32.
        Fp32 = 4 => "FP32",
        /// Signed, 64 bits.
        Int64 = 5 => "INT64",
        /// Unsigned, 64 bits.
        Uint64 = 6 => "UINT64",
        /// Unsigned, 8 bits.
        Uint8 = 7 => "UINT8",
        /// Unsigned, 16 bits.
        Uint16 = 8 => "UINT16",
        /// Unsigned, 32 bits.
        Uint32 = 9 => "UINT32",
        /// IEEE binary64.
        Fp64 = 10 => "FP64",
        /// bfloat16.
        Bfp16 = 11 => "BFP16",
        /// Signed, 128 bits. No call takes it.
        Int128 = 12 => "INT128",
        /// HiFloat8.
        Hif8 = 14 => "HIF8",
        /// 8-bit float with 4 exponent bits and no infinities.
        Fp8E4M3 = 15 => "FP8E4M3",
        /// 8-bit float with 5 exponent bits.
        Fp8E5M2 = 16 => "FP8E5M2",
        /// 8-bit power of two.
        Fp8E8M0 = 17 => "FP8E8M0",
        /// Microscaled 8-bit float. No call takes it.
        Mxfp8 = 18 => "MXFP8",
    }
}

impl DataType {
    /// The size of one element.
    pub const fn bytes(self) -> u64 {
        match self {
            Self::Int8 | Self::Uint8 | Self::Hif8 | Self::Fp8E4M3 | Self::Fp8E5M2 | Self::Fp8E8M0 | Self::Mxfp8 => 1,
            Self::Int16 | Self::Uint16 | Self::Fp16 | Self::Bfp16 => 2,
            Self::Int32 | Self::Uint32 | Self::Fp32 => 4,
            Self::Int64 | Self::Uint64 | Self::Fp64 => 8,
            Self::Int128 => 16,
        }
    }
}

vendor_enum! {
    /// `HcclReduceOp`.
    ReduceOp {
        /// Addition. Integers wrap.
        Sum = 0 => "SUM",
        /// Multiplication. No collective takes it.
        Prod = 1 => "PROD",
        /// The largest value.
        Max = 2 => "MAX",
        /// The smallest value.
        Min = 3 => "MIN",
    }
}

vendor_enum! {
    /// The values of `HcclCMDType` that a kernel can prepare.
    Op {
        /// Every rank gets the reduction of all inputs.
        AllReduce = 2 => "AllReduce",
        /// Every rank gets every input.
        AllGather = 6 => "AllGather",
        /// Each rank gets the reduction of its own block of all inputs.
        ReduceScatter = 7 => "ReduceScatter",
        /// Each pair of ranks exchanges a block of its own size.
        AlltoAllV = 8 => "AlltoAllV",
        /// Each pair of ranks exchanges a block of one size.
        AlltoAll = 10 => "AlltoAll",
        /// One-sided copies, listed in device memory.
        BatchWrite = 18 => "BatchWrite",
        /// Each rank writes a message into every window (`HCCL_CMD_HALF_ALLTOALLV`).
        AlltoAllvWrite = 20 => "AlltoAllvWrite",
    }
}

impl Op {
    /// Whether the op combines the ranks' values.
    pub const fn reduces(self) -> bool {
        matches!(self, Self::AllReduce | Self::ReduceScatter)
    }

    /// Whether the input holds a block for each rank, a stride apart.
    pub(crate) const fn scatters(self) -> bool {
        matches!(self, Self::ReduceScatter | Self::AlltoAll)
    }

    /// Whether the output holds a block from each rank, a stride apart.
    pub(crate) const fn gathers(self) -> bool {
        matches!(self, Self::AllGather | Self::AlltoAll)
    }
}

/// `HcclHandle`: what a Prepare call returns, counted from 0 for each `Hccl` object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Handle(pub i8);

impl Handle {
    /// `INVALID_HANDLE_ID`.
    pub const INVALID: Self = Self(-1);
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
