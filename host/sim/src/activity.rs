//! How much work an execution has done.

use serde::{Deserialize, Serialize};

/// What one execution did on all ranks together, by which to tell that a pass covers the intended work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Activity {
    /// Kernels started. A launch on 8 ranks counts as 8.
    pub launches: u64,
    /// Rounds of collectives, and BatchWrite tasks.
    pub collectives: u64,
    /// How often a core waited for a flag in device memory and saw it stored.
    pub flags: u64,
    /// The bytes that cores and servers wrote to device memory.
    pub bytes: u64,
    /// The part of those that went straight to another rank's memory.
    pub remote_bytes: u64,
    /// The base blocks of Matmul, and the calls of `Mmad`.
    #[serde(default)]
    pub products: u64,
    /// The launches whose tiling function took a blocking from the model's `matmul_tiling`, and not the vendor's.
    #[serde(default)]
    pub own_blockings: u64,
}
