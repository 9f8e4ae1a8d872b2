//! The cores of one rank: how they are named and numbered, which a kernel type starts, and which is the worker.

use core::fmt;

use crate::{Platform, types::vendor_enum};

/// The kind of an AI core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum CoreKind {
    /// A cube (matrix) core.
    Aic,
    /// A vector core.
    Aiv,
}

/// One core of a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CoreId {
    /// Cube or vector.
    pub kind: CoreKind,
    /// What `GetBlockIdx()` returns on it. Each kind counts from 0.
    pub index: u16,
}

const MAX_AICS: u16 = 32;
const MAX_AIVS: u16 = 64;

impl CoreId {
    /// Cube core `index`.
    pub const fn aic(index: u16) -> Self {
        Self { kind: CoreKind::Aic, index }
    }

    /// Vector core `index`.
    pub const fn aiv(index: u16) -> Self {
        Self { kind: CoreKind::Aiv, index }
    }

    /// A number below 96 for each core that a chip can have.
    pub(crate) const fn number(self) -> usize {
        self.bit().trailing_zeros() as usize
    }

    const fn bit(self) -> u128 {
        match self.kind {
            CoreKind::Aic if self.index < MAX_AICS => 1 << self.index,
            CoreKind::Aiv if self.index < MAX_AIVS => 1 << (MAX_AICS + self.index),
            _ => 0,
        }
    }
}

impl fmt::Display for CoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Aic => "AIC",
            Self::Aiv => "AIV",
        })
    }
}

impl fmt::Display for CoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind, self.index)
    }
}

/// A set of the cores of one rank. It holds up to 32 AICs and 64 AIVs, which is the largest chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CoreSet(u128);

impl CoreSet {
    /// No core.
    pub const EMPTY: Self = Self(0);

    /// Only `core`.
    pub const fn only(core: CoreId) -> Self {
        Self(core.bit())
    }

    /// The first `aics` cube cores and the first `aivs` vector cores.
    pub fn first(aics: u32, aivs: u32) -> Self {
        let low = |count: u32, most: u16| (1u128 << count.min(most.into())) - 1;
        Self(low(aics, MAX_AICS) | low(aivs, MAX_AIVS) << MAX_AICS)
    }

    /// The cube and vector cores whose bits are set.
    pub const fn from_masks(aics: u32, aivs: u64) -> Self {
        Self(aics as u128 | (aivs as u128) << MAX_AICS)
    }

    /// Adds `core`.
    pub const fn insert(&mut self, core: CoreId) {
        self.0 |= core.bit();
    }

    /// Whether `core` is a member.
    pub const fn contains(self, core: CoreId) -> bool {
        self.0 & core.bit() != 0
    }

    /// The members that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The number of members.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there is no member.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members in ascending order, AICs first.
    pub fn iter(self) -> impl Iterator<Item = CoreId> + Clone {
        let mut rest = self.0;
        core::iter::from_fn(move || {
            let bit = (rest != 0).then(|| rest.trailing_zeros() as u16)?;
            rest &= rest - 1;
            Some(bit.checked_sub(MAX_AICS).map_or(CoreId::aic(bit), CoreId::aiv))
        })
    }
}

impl FromIterator<CoreId> for CoreSet {
    fn from_iter<I: IntoIterator<Item = CoreId>>(cores: I) -> Self {
        Self(cores.into_iter().fold(0, |bits, core| bits | core.bit()))
    }
}

vendor_enum! {
    /// The kind of core that may be the worker.
    CoreType {
        /// Either kind, so an AIC and an AIV can both be workers.
        Default = 0 => "DEFAULT",
        /// Only a vector core.
        OnAiv = 1 => "ON_AIV",
        /// Only a cube core.
        OnAic = 2 => "ON_AIC",
    }
}

/// `HcclServerConfig`: which core writes to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ServerConfig {
    /// The worker's kind.
    pub core_type: CoreType,
    /// The worker's `GetBlockIdx()`.
    pub block_id: i64,
}

impl ServerConfig {
    /// `DEFAULT_CFG`.
    pub const DEFAULT: Self = Self { core_type: CoreType::Default, block_id: 0 };

    /// Whether `core` is a worker under this configuration.
    pub const fn selects(self, core: CoreId) -> bool {
        let kind_fits = matches!(
            (self.core_type, core.kind),
            (CoreType::Default, _) | (CoreType::OnAiv, CoreKind::Aiv) | (CoreType::OnAic, CoreKind::Aic)
        );
        kind_fits && self.block_id == core.index as i64
    }
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self::DEFAULT
    }
}

vendor_enum! {
    /// The mix of cores that a launch starts.
    KernelType {
        /// One AIV a block, without hardware synchronisation.
        AivOnly = 0 => "KERNEL_TYPE_AIV_ONLY",
        /// One AIC a block, without hardware synchronisation.
        AicOnly = 1 => "KERNEL_TYPE_AIC_ONLY",
        /// One AIV a block.
        MixAiv10 = 2 => "KERNEL_TYPE_MIX_AIV_1_0",
        /// One AIC a block.
        MixAic10 = 3 => "KERNEL_TYPE_MIX_AIC_1_0",
        /// One AIC and one AIV a block.
        MixAic11 = 4 => "KERNEL_TYPE_MIX_AIC_1_1",
        /// One AIC and two AIVs a block.
        MixAic12 = 5 => "KERNEL_TYPE_MIX_AIC_1_2",
    }
}

impl KernelType {
    /// The numbers of AICs and AIVs that `blocks` blocks start.
    pub const fn cores(self, blocks: u32) -> (u32, u32) {
        match self {
            Self::AivOnly | Self::MixAiv10 => (0, blocks),
            Self::AicOnly | Self::MixAic10 => (blocks, 0),
            Self::MixAic11 => (blocks, blocks),
            Self::MixAic12 => (blocks, blocks.saturating_mul(2)),
        }
    }

    /// Whether barriers and cross-core flags work in this type.
    pub(crate) const fn is_mix(self) -> bool {
        !matches!(self, Self::AivOnly | Self::AicOnly)
    }

    /// `GetSubBlockNum()` and `GetTaskRatio()` on a core of this kind.
    pub const fn sub_blocks(self, kind: CoreKind) -> u16 {
        if matches!((self, kind), (Self::MixAic12, CoreKind::Aiv)) { 2 } else { 1 }
    }

    /// `GetSubBlockIdx()` on `core`.
    pub const fn sub_block(self, core: CoreId) -> u16 {
        if self.sub_blocks(core.kind) == 2 { core.index % 2 } else { 0 }
    }

    /// The block that `core` belongs to.
    pub const fn block(self, core: CoreId) -> u16 {
        if self.sub_blocks(core.kind) == 2 { core.index / 2 } else { core.index }
    }

    /// The most blocks that run at once on `platform`.
    pub const fn max_blocks(self, platform: Platform) -> u32 {
        if self.cores(1).0 == 0 { platform.aiv_cores() } else { platform.aic_cores() }
    }

    /// Checks that `platform` has a core for each of `blocks` blocks.
    pub const fn check_blocks(self, platform: Platform, blocks: u32) -> Result<(), BadBlockCount> {
        if blocks == 0 || blocks > self.max_blocks(platform) {
            return Err(BadBlockCount { platform, kernel_type: self, blocks });
        }
        Ok(())
    }
}

/// A launch has no blocks, or more than the chip has cores for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadBlockCount {
    platform: Platform,
    kernel_type: KernelType,
    blocks: u32,
}

impl fmt::Display for BadBlockCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { platform, kernel_type, blocks } = *self;
        write!(f, "{blocks} blocks: {kernel_type} on {platform} takes 1 to {}", kernel_type.max_blocks(platform))
    }
}

impl core::error::Error for BadBlockCount {}
