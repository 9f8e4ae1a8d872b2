//! The chips that the model knows, each as one table of capabilities and limits.

use core::{fmt, str::FromStr};

use bitflags::bitflags;

/// An Ascend chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Platform {
    /// Atlas A2 (Ascend 910B).
    A2,
    /// Atlas A3.
    A3,
    /// Ascend 950PR and 950DT.
    Ascend950,
}

/// The engine that executes a rank's communication tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ServerType {
    /// The AI CPU, fed through a ring of 64 messages.
    Aicpu = 0,
    /// The collective communication unit of the 950, fed one round at a time.
    Ccu = 5,
}

/// Which CCU client a kernel is built against. They reset the worker's count of Waits at different times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CcuRevision {
    /// The 2025 client, which the vendor's manual describes: Finalize resets the count.
    #[default]
    A,
    /// The July 2026 client: InitV2 resets the count.
    B,
}

bitflags! {
    /// The calls and options that only some pairs of chip and server have.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Capabilities: u16 {
        /// `AlltoAllV`.
        const ALL_TO_ALL_V = 1;
        /// `AlltoAllvWrite`.
        const ALL_TO_ALL_V_WRITE = 1 << 1;
        /// `BatchWrite`.
        const BATCH_WRITE = 1 << 2;
        /// `Query`.
        const QUERY = 1 << 3;
        /// `GetWindowsInAddr` and `GetWindowsOutAddr`.
        const WINDOW_GETTERS = 1 << 4;
        /// `stepSize` and `Iterate`.
        const FINE_GRAINED = 1 << 5;
        /// `InterHcclGroupSync`.
        const GROUP_SYNC = 1 << 6;
        /// `queueNum`, `GetQueueNum`, `QueueBarrier` and `Finalize<false>`.
        const MULTI_QUEUE = 1 << 7;
        /// `skipLocalRankCopy` and `skipBufferWindowCopy` have an effect.
        const SKIP_FLAGS = 1 << 8;
        /// `Init` without a tiling.
        const INIT_WITHOUT_TILING = 1 << 9;
        /// The server parses `algConfig`.
        const ALG_CONFIG = 1 << 10;
        /// An FP16 or BFP16 AllGather reads the next round's input ahead of time.
        const ALL_GATHER_PREFETCH = 1 << 11;
        /// Collectives stage their data through the windows.
        const WINDOW_STAGING = 1 << 12;
    }
}

struct Chip {
    name: &'static str,
    min_ranks: u32,
    max_ranks: u32,
    aic_cores: u32,
    npu_arch: u32,
    local_bytes: u32,
    aicpu: Capabilities,
    ccu: Option<Capabilities>,
}

const ARCH_2201: Capabilities = Capabilities::BATCH_WRITE
    .union(Capabilities::QUERY)
    .union(Capabilities::WINDOW_GETTERS)
    .union(Capabilities::INIT_WITHOUT_TILING)
    .union(Capabilities::WINDOW_STAGING);

const A2: Chip = Chip {
    name: "A2",
    min_ranks: 1,
    max_ranks: 256,
    aic_cores: 24,
    npu_arch: 2201,
    local_bytes: 192 * 1024,
    aicpu: ARCH_2201.union(Capabilities::SKIP_FLAGS).union(Capabilities::ALL_GATHER_PREFETCH),
    ccu: None,
};

const A3: Chip = Chip {
    name: "A3",
    max_ranks: 768,
    aicpu: ARCH_2201
        .union(Capabilities::ALL_TO_ALL_V)
        .union(Capabilities::FINE_GRAINED)
        .union(Capabilities::GROUP_SYNC)
        .union(Capabilities::MULTI_QUEUE)
        .union(Capabilities::ALG_CONFIG),
    ..A2
};

const ASCEND_950: Chip = Chip {
    name: "950",
    min_ranks: 2,
    max_ranks: 64,
    aic_cores: 32,
    npu_arch: 3510,
    local_bytes: 248 * 1024,
    aicpu: Capabilities::ALL_TO_ALL_V.union(Capabilities::QUERY),
    ccu: Some(
        Capabilities::ALL_TO_ALL_V.union(Capabilities::ALL_TO_ALL_V_WRITE).union(Capabilities::INIT_WITHOUT_TILING),
    ),
};

impl Platform {
    /// Every platform.
    pub const ALL: &'static [Self] = &[Self::A2, Self::A3, Self::Ascend950];

    const fn chip(self) -> &'static Chip {
        match self {
            Self::A2 => &A2,
            Self::A3 => &A3,
            Self::Ascend950 => &ASCEND_950,
        }
    }

    /// The fewest ranks in a group.
    pub const fn min_ranks(self) -> u32 {
        self.chip().min_ranks
    }

    /// The most ranks in a group.
    pub const fn max_ranks(self) -> u32 {
        self.chip().max_ranks
    }

    /// The number of cube cores.
    pub const fn aic_cores(self) -> u32 {
        self.chip().aic_cores
    }

    /// The number of vector cores.
    pub const fn aiv_cores(self) -> u32 {
        2 * self.chip().aic_cores
    }

    /// The value of `__NPU_ARCH__` in kernel code.
    pub const fn npu_arch(self) -> u32 {
        self.chip().npu_arch
    }

    /// The size of a vector core's Unified Buffer.
    pub const fn local_bytes(self) -> u32 {
        self.chip().local_bytes
    }

    /// The server that the vendor documents for this chip.
    pub const fn default_server(self) -> ServerType {
        if self.chip().ccu.is_some() { ServerType::Ccu } else { ServerType::Aicpu }
    }

    /// What `server` can do on this chip, or `None` if the chip has no such server.
    pub const fn capabilities(self, server: ServerType) -> Option<Capabilities> {
        match server {
            ServerType::Aicpu => Some(self.chip().aicpu),
            ServerType::Ccu => self.chip().ccu,
        }
    }

    /// Whether `server` exists on this chip and has all of `wanted`.
    pub const fn supports(self, server: ServerType, wanted: Capabilities) -> bool {
        matches!(self.capabilities(server), Some(all) if all.contains(wanted))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.chip().name)
    }
}

/// The text names no [`Platform`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownPlatform;

impl fmt::Display for UnknownPlatform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("unknown platform: expected a2, a3 or 950")
    }
}

impl core::error::Error for UnknownPlatform {}

impl FromStr for Platform {
    type Err = UnknownPlatform;

    fn from_str(text: &str) -> Result<Self, UnknownPlatform> {
        Self::ALL
            .iter()
            .copied()
            .find(|platform| platform.chip().name.eq_ignore_ascii_case(text))
            .ok_or(UnknownPlatform)
    }
}

impl ServerType {
    /// The server with this `HcclServerType` value.
    pub const fn from_raw(raw: u32) -> Option<Self> {
        match raw {
            0 => Some(Self::Aicpu),
            5 => Some(Self::Ccu),
            _ => None,
        }
    }
}

impl fmt::Display for ServerType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Aicpu => "AICPU",
            Self::Ccu => "CCU",
        })
    }
}
