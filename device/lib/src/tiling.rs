//! The tiling builder.

use core::ffi::{c_char, c_void};

use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, InitTiling, Refused, TEXT_BYTES, TilingConfig, VERSION};
use static_assertions::const_assert_eq;

use crate::abi::{self, HcclSchedStatus, Outcome};

/// The size of `Mc2InitTiling`.
pub const HCCL_SCHED_INIT_TILING_BYTES: usize = 64;
/// The size of `Mc2CcTiling`.
pub const HCCL_SCHED_CC_TILING_BYTES: usize = 512;

const_assert_eq!(HCCL_SCHED_INIT_TILING_BYTES, INIT_BYTES);
const_assert_eq!(HCCL_SCHED_CC_TILING_BYTES, CC_BYTES);

/// The settings of `Mc2CcTilingConfig`. Zero is the default of every number.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedTilingConfig {
    /// A `HCCL_SCHED_PLATFORM_` value.
    pub platform: u32,
    /// An `HcclCMDType`.
    pub op: u32,
    /// The communicator's name, of at most 127 bytes.
    pub group_name: *const c_char,
    /// `algConfig`, of at most 127 bytes. Only A3 reads it, and it may be null.
    pub alg_config: *const c_char,
    /// An `HcclReduceOp`.
    pub reduce: u32,
    /// The input's `HcclDataType`.
    pub src_type: u8,
    /// The output's `HcclDataType`.
    pub dst_type: u8,
    /// `commEngine`.
    pub comm_engine: u8,
    /// `stepSize`.
    pub step_size: u8,
    /// `skipLocalRankCopy`.
    pub skip_local_rank_copy: u8,
    /// `skipBufferWindowCopy`.
    pub skip_buffer_window_copy: u8,
    /// `debugMode`. It goes into the init tiling, as do the next two.
    pub debug_mode: u8,
    /// `queueNum`.
    pub queue_num: u16,
    /// `commBlockNum`.
    pub comm_block_num: u16,
}

impl HcclSchedTilingConfig {
    /// The builder, and the init tiling that it has filled.
    unsafe fn build(&self) -> Outcome<(TilingConfig, [u8; INIT_BYTES])> {
        // SAFETY: passes the contract on.
        let [name, algorithm] = [self.group_name, self.alg_config].map(|text| unsafe { abi::text(text, TEXT_BYTES) });
        let name = name.ok_or(HcclSchedStatus::BadPointer)?;
        let mut config = TilingConfig::new(abi::platform(self.platform)?, name, self.op, algorithm.unwrap_or_default());
        config.set_comm_engine(self.comm_engine);
        config.set_queue_num(self.queue_num);
        config.set_comm_block_num(self.comm_block_num);
        let mut init = [0; INIT_BYTES];
        let mut set = || -> Result<(), Refused> {
            config.set_op_type(self.op)?;
            config.set_reduce_type(self.reduce, self.dst_type, self.src_type)?;
            config.set_skip_local_rank_copy(self.skip_local_rank_copy)?;
            config.set_skip_buffer_window_copy(self.skip_buffer_window_copy)?;
            // The vendor's setters refuse these two defaults.
            if self.step_size != 0 {
                config.set_step_size(self.step_size)?;
            }
            if self.debug_mode != 0 {
                config.set_debug_mode(self.debug_mode)?;
            }
            config.write_init(&mut init)
        };
        abi::known(set().ok())?;
        Ok((config, init))
    }
}

/// Fills the `Mc2InitTiling` with which the struct of `bytes` at `tiling` starts. After an error nothing is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_tiling_init(
    config: *const HcclSchedTilingConfig,
    tiling: *mut c_void,
    bytes: usize,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (config, tiling) = unsafe { (abi::input(config)?, abi::slice_mut(tiling.cast::<u8>(), bytes)?) };
        let init = abi::known(tiling.first_chunk_mut())?;
        // SAFETY: the crate's contract.
        *init = unsafe { config.build() }?.1;
        Ok(())
    })
}

/// Fills the `Mc2CcTiling` at `offset` in the struct, and lists it in the init tiling. After an error nothing is
/// written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_tiling_add(
    config: *const HcclSchedTilingConfig,
    tiling: *mut c_void,
    bytes: usize,
    offset: usize,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (config, tiling) = unsafe { (abi::input(config)?, abi::slice_mut(tiling.cast::<u8>(), bytes)?) };
        let (head, rest) = abi::known(tiling.split_at_mut_checked(offset))?;
        let (init, place) = abi::known(head.first_chunk_mut().zip(rest.first_chunk_mut()))?;
        let apart = InitTiling(init).offsets().all(|other| (other as usize).abs_diff(offset) >= CC_BYTES);
        abi::known((InitTiling(init).version() == VERSION && apart).then_some(()))?;
        // SAFETY: the crate's contract.
        let (config, _) = unsafe { config.build() }?;
        let mut filled = [0; CC_BYTES];
        abi::known(config.write_cc(init, &mut filled, abi::narrow(offset)?).ok())?;
        *place = filled;
        Ok(())
    })
}
