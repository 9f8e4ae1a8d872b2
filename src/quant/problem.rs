//! The sizes and choices that decide a plan and a schedule. A `Problem` that exists is within the operator's limits.

use super::{DType, Invalid};
use crate::Platform;

/// The type of the output, of x3 and of the communication scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputType {
    /// IEEE binary16.
    Float16,
    /// bfloat16.
    Bf16,
}

impl OutputType {
    /// The same type, among those of tensors.
    pub const fn dtype(self) -> DType {
        match self {
            Self::Float16 => DType::Float16,
            Self::Bf16 => DType::Bf16,
        }
    }
}

/// One rank's call of the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    platform: Platform,
    ranks: u32,
    m: u32,
    k: u32,
    n: u64,
    /// The output's type.
    pub output: OutputType,
    /// Whether pertokenScale is given.
    pub pertoken: bool,
    /// Whether x3 is given.
    pub x3: bool,
    /// Whether both communication scales are given, so that partial results travel as int8 (case 3).
    pub int8_comm: bool,
    /// Whether vector cores add the ranks in float32, as on 950 with 4 or 8 ranks. No effect on A2 or in case 3.
    pub float32_sum: bool,
    /// Whether `HCCL_DETERMINISTIC` is on, which keeps A2's AllReduce input out of the window.
    pub deterministic: bool,
    /// The size of the rank's window (`HCCL_BUFFSIZE`).
    pub window_bytes: u64,
}

impl Problem {
    /// Case 1 in FLOAT16, with a 200 MiB window. `n` may be as large as a transposed x2 allows.
    ///
    /// # Errors
    /// Rule 15, 18 or 19 is broken.
    pub fn new(platform: Platform, ranks: u32, m: u64, k: u64, n: u64) -> Result<Self, Invalid> {
        Self::check_ranks(platform, ranks)?;
        let limit = i32::MAX as u64;
        Invalid::unless(m <= limit, 18, "x1", "must have at most 2147483647 rows (m)")?;
        Invalid::unless(k <= 65535, 18, "x1", "must have at most 65535 columns (k)")?;
        Invalid::unless(platform == Platform::A2 || n <= limit, 18, "x2", "must have at most 2147483647 columns (n)")?;
        // Leaves room for every tile's padding, so that no offset of a schedule can overflow.
        Invalid::unless((m + 1024).saturating_mul(n) <= 1 << 60, 18, "output", "must fit a 64-bit address space")?;
        Invalid::unless(m != 0 && k != 0, 19, "x1", "must not be empty (m and k at least 1)")?;
        Invalid::unless(n != 0, 19, "x2", "must not be empty (n at least 1)")?;
        Ok(Self {
            platform,
            ranks,
            m: m as u32,
            k: k as u32,
            n,
            output: OutputType::Float16,
            pertoken: false,
            x3: false,
            int8_comm: false,
            float32_sum: false,
            deterministic: false,
            window_bytes: 200 << 20,
        })
    }

    pub(super) fn check_ranks(platform: Platform, ranks: u32) -> Result<(), Invalid> {
        let (most, requirement) = match platform {
            Platform::A2 => (8, "must have 1, 2, 4 or 8 ranks on A2"),
            Platform::Ascend950 => (64, "must have 1, 2, 4, 8, 16, 32 or 64 ranks on 950"),
            _ => (0, "must be on A2 or 950: A3 does not have this operator"),
        };
        Invalid::unless(ranks.is_power_of_two() && ranks <= most, 15, "group", requirement)
    }

    /// The chip: A2 or 950.
    pub const fn platform(&self) -> Platform {
        self.platform
    }

    /// The number of ranks, a power of two.
    pub const fn ranks(&self) -> u32 {
        self.ranks
    }

    /// Rows of x1 and of the output; b * s for a 3-D x1.
    pub const fn m(&self) -> u32 {
        self.m
    }

    /// Columns of x1.
    pub const fn k(&self) -> u32 {
        self.k
    }

    /// Columns of x2 and of the output.
    pub const fn n(&self) -> u64 {
        self.n
    }

    /// The vendor's number for this use of the operator: 1, 2 or 3.
    pub const fn case(&self) -> u8 {
        match (self.int8_comm, self.pertoken) {
            (true, _) => 3,
            (false, true) => 2,
            (false, false) => 1,
        }
    }

    /// Whether dequantScale is packed into 64-bit words, which the cube cores apply themselves.
    pub fn packed_scale(&self) -> bool {
        self.output == OutputType::Float16 && !self.pertoken
    }

    /// One rank's share of `count` things, rounded up.
    pub(super) fn share(&self, count: u64) -> u64 {
        count.div_ceil(u64::from(self.ranks.max(1)))
    }
}
