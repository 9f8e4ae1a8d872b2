//! A communicator's context, for firmware that has no CANN runtime to make one.

use hccl_sched_core::{
    Memory, ServerType, Span,
    context::{self, ContextSpec, Windows},
    layout::{AREA_ALIGN, aicpu, ccu},
};
use static_assertions::const_assert_eq;

use crate::{
    HcclSchedMemory, HcclSchedSpan,
    abi::{self, HcclSchedStatus, HcclSchedTarget},
    memory::Volatile,
};

/// The room for a context.
pub const HCCL_SCHED_CONTEXT_BYTES: usize = 12800;
/// The workspace of an AICPU server, at any alignment.
pub const HCCL_SCHED_AICPU_WORKSPACE_BYTES: usize = 1_606_080;
/// The workspace of a CCU server, at any alignment. Each AlltoAllV round of a launch needs 8192 bytes more.
pub const HCCL_SCHED_CCU_WORKSPACE_BYTES: usize = 73152;
/// CCU's argument words and flags.
pub const HCCL_SCHED_CCU_REGISTER_BYTES: usize = 33792;

const_assert_eq!(HCCL_SCHED_CONTEXT_BYTES as u64, context::BYTES);
const_assert_eq!(HCCL_SCHED_AICPU_WORKSPACE_BYTES, aicpu::area::BYTES + AREA_ALIGN as usize);
const_assert_eq!(HCCL_SCHED_CCU_WORKSPACE_BYTES, ccu::TABLES + AREA_ALIGN as usize);
const_assert_eq!(HCCL_SCHED_CCU_REGISTER_BYTES, ccu::XN_BYTES + ccu::CKE_BYTES);

/// The windows of one rank.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedWindows {
    /// The In window. The 950 has only this one.
    pub input: u64,
    /// The Out window.
    pub output: u64,
}

/// One rank's view of a communicator.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedGroup {
    /// The own rank.
    pub rank: u32,
    /// The number of ranks.
    pub ranks: u32,
    /// The windows of each rank.
    pub windows: *const HcclSchedWindows,
    /// The size of each window.
    pub window_bytes: u64,
    /// The message area. It must start zeroed.
    pub workspace: HcclSchedSpan,
    /// The address of `HCCL_SCHED_CCU_REGISTER_BYTES` zeroed bytes, aligned to 8. Only for CCU.
    pub registers: u64,
}

/// Fills the `HCCL_SCHED_CONTEXT_BYTES` at `room`, and stores in `context` the address for clients and servers.
/// That is room for 32 ranks on A2, and 256 on A3.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_context_write(
    memory: *const HcclSchedMemory,
    target: *const HcclSchedTarget,
    group: *const HcclSchedGroup,
    room: u64,
    context: *mut u64,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (mut memory, target, group, context) =
            unsafe { (Volatile::new(memory)?, abi::input(target)?, abi::input(group)?, abi::output(context)?) };
        let (platform, server, ..) = target.parse()?;
        let ccu = server == ServerType::Ccu;
        let needed = if ccu { HCCL_SCHED_CCU_WORKSPACE_BYTES } else { HCCL_SCHED_AICPU_WORKSPACE_BYTES };
        let valid = (platform.min_ranks()..=platform.max_ranks()).contains(&group.ranks)
            && context::bytes(platform, group.ranks, &[context::PEER_LINKS_AT]) <= context::BYTES
            && group.rank < group.ranks
            && group.workspace.bytes >= needed as u64
            && (!ccu || (group.registers != 0 && group.registers.is_multiple_of(8)));
        abi::known(valid.then_some(()))?;
        // SAFETY: the crate's contract.
        let windows = unsafe { abi::slice(group.windows, group.ranks as usize) }?;
        let spec = ContextSpec {
            platform,
            rank: group.rank,
            windows: &[],
            window_bytes: group.window_bytes,
            extra_bytes: 0,
            workspace: Span { address: group.workspace.address, bytes: group.workspace.bytes },
            xn: group.registers,
            cke: group.registers.wrapping_add(context::XN_BYTES),
        };
        (0..context::BYTES / 8).for_each(|word| memory.write(room.wrapping_add(8 * word), &[0; 8]));
        let windows = windows.iter().map(|&HcclSchedWindows { input, output }| Windows { input, output, extra: 0 });
        context::write_with(&mut memory, room, &spec, windows, &[context::PEER_LINKS_AT]);
        memory.check()?;
        context.write(context::for_server(platform, server, room));
        Ok(())
    })
}
