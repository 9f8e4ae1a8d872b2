//! Which cores a barrier or a cross-core flag joins. Not part of the stable interface.

use core::ops::RangeInclusive;

use crate::{
    CoreId, CoreKind, CoreSet, KernelType, Platform, Violation,
    rule::{require, violation},
};

/// The highest value of a flag's counter.
pub const FLAG_LIMIT: u32 = 15;
/// The counters that `SyncAll` uses.
pub const BARRIER_FLAGS: RangeInclusive<u8> = 11..=14;

const PAIR_MODE: u8 = 4;
const SECOND_AIV: u16 = 16;

/// The cores of one launch on one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The chip.
    pub platform: Platform,
    /// The mix of cores.
    pub kernel_type: KernelType,
    /// The number of blocks.
    pub blocks: u32,
}

impl Grid {
    /// Every core that runs from the start. Blocks that the chip has no room for run only when others have ended.
    pub fn cores(self) -> CoreSet {
        let (aics, aivs) = self.kernel_type.cores(self.blocks.min(self.kernel_type.max_blocks(self.platform)));
        CoreSet::first(aics, aivs)
    }

    /// Checks that all blocks run at once, as a barrier of all needs.
    pub fn require_room(self) -> Result<(), Violation> {
        let room = self.kernel_type.max_blocks(self.platform);
        let sentence = "the barrier waits for {} blocks, and {platform} runs only {} of this kernel type at once";
        require!(self.blocks <= room, BarrierDivergence, sentence, self.blocks, self.platform, room);
        Ok(())
    }

    fn all(self, kind: CoreKind) -> CoreSet {
        let (aics, aivs) = self.kernel_type.cores(self.blocks);
        if kind == CoreKind::Aic { CoreSet::first(aics, 0) } else { CoreSet::first(0, aivs) }
    }

    fn in_block(self, block: u16, kind: CoreKind) -> CoreSet {
        let each = self.kernel_type.sub_blocks(kind);
        (0..each).map(|sub| CoreId { kind, index: block.wrapping_mul(each).wrapping_add(sub) }).collect()
    }

    fn has_both_kinds(self) -> bool {
        matches!(self.kernel_type, KernelType::MixAic11 | KernelType::MixAic12)
    }

    fn require_mix(self) -> Result<(), Violation> {
        require!(self.kernel_type.is_mix(), SyncNeedsMix, "only a MIX kernel type has barriers and cross-core flags");
        Ok(())
    }
}

/// The cores that meet in `SyncAll<aiv_only>()` when `core` calls it. A set of one means that the call does nothing.
pub fn barrier_members(grid: Grid, core: CoreId, aiv_only: bool) -> Result<CoreSet, Violation> {
    grid.require_mix()?;
    grid.require_room()?;
    if !aiv_only {
        require!(
            grid.has_both_kinds(),
            BarrierDivergence,
            "SyncAll<false> waits for AICs and AIVs, and this kernel type starts only one kind"
        );
        return Ok(grid.cores());
    }
    let idle = core.kind == CoreKind::Aic && grid.platform == Platform::Ascend950;
    Ok(if idle { CoreSet::only(core) } else { grid.all(core.kind) })
}

/// Where a `CrossCoreSetFlag` goes: once every setter has set it, `counter` of each receiver gains 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FlagRoute {
    /// The cores that must all set the flag.
    pub setters: CoreSet,
    /// The cores whose counters then grow.
    pub receivers: CoreSet,
    /// The receivers' counter.
    pub counter: u8,
}

/// The route of `CrossCoreSetFlag<mode>(id)` on `core`.
pub fn flag_route(grid: Grid, core: CoreId, mode: u8, id: u16) -> Result<FlagRoute, Violation> {
    let counter = flag_counter(grid, core, mode, id)?;
    require!(mode == 0 || grid.has_both_kinds(), SyncNeedsMix, "cross-core mode {} needs both AICs and AIVs", mode);
    let block = grid.kernel_type.block(core);
    let other = if core.kind == CoreKind::Aic { CoreKind::Aiv } else { CoreKind::Aic };
    let route = |setters, receivers| Ok(FlagRoute { setters, receivers, counter });
    match (mode, core.kind) {
        (0, kind) => grid.require_room().and(route(grid.all(kind), grid.all(kind))),
        (1, CoreKind::Aic) => {
            Err(violation!(FlagMisuse, "cross-core mode 1 joins the AIVs of a block, not {core}", core))
        }
        (1, kind) => route(grid.in_block(block, kind), grid.in_block(block, kind)),
        (2, kind) => route(grid.in_block(block, kind), grid.in_block(block, other)),
        (_, CoreKind::Aic) => {
            let aiv = CoreId::aiv(block.wrapping_mul(2) | (id / SECOND_AIV));
            Ok(FlagRoute { setters: CoreSet::only(core), receivers: CoreSet::only(aiv), counter: counter % 16 })
        }
        (_, CoreKind::Aiv) => Ok(FlagRoute {
            setters: CoreSet::only(core),
            receivers: grid.in_block(block, other),
            counter: counter + (SECOND_AIV * grid.kernel_type.sub_block(core)) as u8,
        }),
    }
}

/// The counter of `core` that `CrossCoreWaitFlag<mode>(id)` waits on.
pub fn flag_counter(grid: Grid, core: CoreId, mode: u8, id: u16) -> Result<u8, Violation> {
    grid.require_mix()?;
    require!(matches!(mode, 0..=2 | PAIR_MODE), FlagMisuse, "there is no cross-core mode {}", mode);
    if mode != PAIR_MODE {
        return Ok((id % 16) as u8);
    }
    require!(
        grid.platform == Platform::Ascend950,
        UnsupportedCall,
        "{platform} has no cross-core mode 4",
        grid.platform
    );
    require!(grid.kernel_type == KernelType::MixAic12, SyncNeedsMix, "cross-core mode 4 needs KERNEL_TYPE_MIX_AIC_1_2");
    require!(
        matches!((id, core.kind), (0..=10, _) | (16..=26, CoreKind::Aic)),
        FlagMisuse,
        "cross-core mode 4 takes ids 0 to 10, and on an AIC 16 to 26, not {}",
        id
    );
    Ok(id as u8)
}
