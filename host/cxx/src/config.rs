//! The methods of `Mc2CcTilingConfig`, for host functions in this process and tiling functions in another.

use hccl_sched_core::Platform;
use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, Refused, TilingConfig};

use crate::abi::{Arguments, ConfigCall};

/// Where the caller's pointers lead.
pub(crate) trait Memory {
    type Error;

    /// Gives exactly `bytes` bytes.
    fn read(&mut self, address: u64, bytes: u64) -> Result<Vec<u8>, Self::Error>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error>;

    fn array<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Self::Error> {
        Ok(self.read(address, N as u64)?.try_into().expect("`read` gives as many bytes"))
    }
}

/// The constructor, before [`apply`] has completed it.
pub(crate) fn new<M: Memory>(
    platform: Platform,
    memory: &mut M,
    arguments: &Arguments,
) -> Result<TilingConfig, M::Error> {
    let &[_, _, a, b, c, d, e, f, g, h, ..] = arguments;
    let config = TilingConfig::new(platform, &memory.read(a, b)?, c as u32, &memory.read(d, e)?);
    Ok(config.with_types(f as u32, g as u8, h as u8))
}

pub(crate) fn apply<M: Memory>(
    config: &mut TilingConfig,
    call: ConfigCall,
    memory: &mut M,
    &[_, _, a, b, c, .., engine, _]: &Arguments,
) -> Result<Result<(), Refused>, M::Error> {
    let mut result = Ok(());
    match call {
        ConfigCall::NewConfig => config.set_comm_engine(engine as u8),
        ConfigCall::SetOpType => result = config.set_op_type(a as u32),
        ConfigCall::SetGroupName => result = config.set_group_name(&memory.read(a, b)?),
        ConfigCall::SetAlgConfig => result = config.set_alg_config(&memory.read(a, b)?),
        ConfigCall::SetReduceType => result = config.set_reduce_type(a as u32, b as u8, c as u8),
        ConfigCall::SetStepSize => result = config.set_step_size(a as u8),
        ConfigCall::SetSkipLocalRankCopy => result = config.set_skip_local_rank_copy(a as u8),
        ConfigCall::SetSkipBufferWindowCopy => result = config.set_skip_buffer_window_copy(a as u8),
        ConfigCall::SetDebugMode => result = config.set_debug_mode(a as u8),
        ConfigCall::SetQueueNum => config.set_queue_num(a as u16),
        ConfigCall::SetCommBlockNum => config.set_comm_block_num(a as u16),
        ConfigCall::SetCommEngine => config.set_comm_engine(a as u8),
        ConfigCall::WriteInit => {
            let mut init = memory.array(a)?;
            result = config.write_init(&mut init);
            memory.write(a, &init)?;
        }
        ConfigCall::WriteCc => {
            let mut init = if a == 0 { [0; INIT_BYTES] } else { memory.array(a)? };
            let mut cc = memory.array::<CC_BYTES>(b)?;
            result = config.write_cc(&mut init, &mut cc, b.wrapping_sub(a) as u32);
            memory.write(b, &cc)?;
            if a != 0 {
                memory.write(a, &init)?;
            }
        }
    }
    Ok(result)
}
