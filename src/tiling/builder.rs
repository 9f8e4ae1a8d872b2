//! `Mc2CcTilingConfig`: fills tilings byte for byte as the vendor's host code does, refusals included.

use core::fmt;

use super::{CC_BYTES, DEVICE_A2, INIT_BYTES, InitTiling, MAX_CC_TILINGS, TEXT_BYTES, VERSION, cc, init};
use crate::{Capabilities, Platform, ServerType, bytes::Bytes};

/// Why a setter or `GetTiling` refused. The vendor's code returns 1 for all of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Refused {
    /// A number is outside what its field takes.
    OutOfRange,
    /// The group name or algorithm string does not fit.
    TextTooLong,
    /// The platform has no such option.
    Unsupported,
    /// This configuration has not filled an init tiling yet.
    NoInitTiling,
    /// The init tiling already lists 8 cc tilings.
    TooManyTilings,
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfRange => "a value is out of range",
            Self::TextTooLong => "the group name or algConfig is longer than 127 bytes",
            Self::Unsupported => "the platform does not have this option",
            Self::NoInitTiling => "the Mc2InitTiling must be filled first",
            Self::TooManyTilings => "an Mc2InitTiling lists at most 8 Mc2CcTiling",
        })
    }
}

impl core::error::Error for Refused {}

fn require(condition: bool, otherwise: Refused) -> Result<(), Refused> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// A string of any length, of which only what can reach a tiling is kept.
#[derive(Clone, Copy, Debug)]
struct Text {
    bytes: [u8; TEXT_BYTES],
    len: usize,
}

impl Text {
    fn new(text: &[u8]) -> Self {
        let mut bytes = [0; TEXT_BYTES];
        bytes.put(0, text);
        Self { bytes, len: text.len() }
    }

    /// As `strcpy_s`: a text with no room for its terminator empties the field and fails.
    fn copy_to(&self, tiling: &mut [u8; CC_BYTES], at: usize) -> Result<(), Refused> {
        let Some(end) = self.bytes.iter().position(|byte| *byte == 0) else {
            tiling.put(at, &[0]);
            return Err(Refused::TextTooLong);
        };
        tiling.put(at, self.bytes.get(..=end).unwrap_or_default());
        Ok(())
    }
}

const OP_TYPES: core::ops::RangeInclusive<u32> = 1..=20;
const REDUCE_RESERVED: u32 = 4;
const TYPE_RESERVED: u8 = 255;

/// The vendor's `Mc2CcTilingConfig`. A refused setter changes nothing.
///
/// ```
/// use hccl_sched_core::{DataType, Op, Platform, tiling::{CcTiling, TilingConfig}};
///
/// let fp16 = DataType::Fp16.raw() as u8;
/// let mut config = TilingConfig::new(Platform::Ascend950, b"group", Op::AllGather.raw(), b"").with_types(0, fp16, fp16);
/// let (mut init, mut cc) = ([0; 64], [0; 512]);
/// config.write_init(&mut init)?;
/// config.write_cc(&mut init, &mut cc, 64)?;
/// assert_eq!(CcTiling(&cc).group_name(), b"group");
/// # Ok::<(), hccl_sched_core::tiling::Refused>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TilingConfig {
    platform: Platform,
    group_name: Text,
    alg_config: Text,
    op: u32,
    reduce: u32,
    dst_type: u8,
    src_type: u8,
    comm_engine: u8,
    step_size: u8,
    skip_local_copy: u8,
    skip_window_copy: u8,
    debug_mode: u8,
    queues: u16,
    comm_blocks: u16,
    has_init: bool,
}

impl TilingConfig {
    /// The constructor with its defaults: SUM, INT8 and engine 0. It checks nothing.
    pub fn new(platform: Platform, group_name: &[u8], op: u32, alg_config: &[u8]) -> Self {
        Self {
            platform,
            group_name: Text::new(group_name),
            alg_config: Text::new(alg_config),
            op,
            reduce: 0,
            dst_type: 0,
            src_type: 0,
            comm_engine: 0,
            step_size: 0,
            skip_local_copy: 0,
            skip_window_copy: 0,
            debug_mode: 0,
            queues: 0,
            comm_blocks: 0,
            has_init: false,
        }
    }

    /// The constructor's optional `reduceType`, `dstDataType` and `srcDataType`, which it does not check.
    #[must_use]
    pub const fn with_types(self, reduce: u32, dst_type: u8, src_type: u8) -> Self {
        Self { reduce, dst_type, src_type, ..self }
    }

    /// `SetOpType`: 1 to 20.
    pub fn set_op_type(&mut self, op: u32) -> Result<(), Refused> {
        require(OP_TYPES.contains(&op), Refused::OutOfRange).map(|()| self.op = op)
    }

    /// `SetGroupName`. It takes 128 bytes, though only 127 fit a tiling.
    pub fn set_group_name(&mut self, name: &[u8]) -> Result<(), Refused> {
        require(name.len() <= TEXT_BYTES, Refused::TextTooLong).map(|()| self.group_name = Text::new(name))
    }

    /// `SetAlgConfig`. It takes 128 bytes, though only 127 fit a tiling.
    pub fn set_alg_config(&mut self, config: &[u8]) -> Result<(), Refused> {
        require(config.len() <= TEXT_BYTES, Refused::TextTooLong).map(|()| self.alg_config = Text::new(config))
    }

    /// `SetReduceType`, which also sets both data types.
    pub fn set_reduce_type(&mut self, reduce: u32, dst_type: u8, src_type: u8) -> Result<(), Refused> {
        let changed = self.with_types(reduce, dst_type, src_type);
        changed.check_types().map(|()| *self = changed)
    }

    /// `SetStepSize`. The 950 refuses every value.
    pub fn set_step_size(&mut self, step_size: u8) -> Result<(), Refused> {
        // A2 shares the host code of A3, and so takes a value that only A3 can use.
        let known = self.platform.supports(ServerType::Aicpu, Capabilities::WINDOW_STAGING);
        require(known, Refused::Unsupported).map(|()| self.step_size = step_size)
    }

    /// `SetSkipLocalRankCopy`: 0 or 1.
    pub fn set_skip_local_rank_copy(&mut self, skip: u8) -> Result<(), Refused> {
        require(skip <= 1, Refused::OutOfRange).map(|()| self.skip_local_copy = skip)
    }

    /// `SetSkipBufferWindowCopy`: 0 to 2.
    pub fn set_skip_buffer_window_copy(&mut self, skip: u8) -> Result<(), Refused> {
        require(skip <= 2, Refused::OutOfRange).map(|()| self.skip_window_copy = skip)
    }

    /// `SetDebugMode`: 1 to 4, or 250 to 255.
    pub fn set_debug_mode(&mut self, mode: u8) -> Result<(), Refused> {
        require(matches!(mode, 1..=4 | 250..), Refused::OutOfRange).map(|()| self.debug_mode = mode)
    }

    /// `SetQueueNum`.
    pub fn set_queue_num(&mut self, queues: u16) {
        self.queues = queues;
    }

    /// `SetCommBlockNum`.
    pub fn set_comm_block_num(&mut self, blocks: u16) {
        self.comm_blocks = blocks;
    }

    /// `SetCommEngine`, and the constructor's last argument.
    pub fn set_comm_engine(&mut self, engine: u8) {
        self.comm_engine = engine;
    }

    /// `GetTiling(Mc2InitTiling&)`. It empties the list of cc tilings, and later setters do not reach it.
    pub fn write_init(&mut self, tiling: &mut [u8; INIT_BYTES]) -> Result<(), Refused> {
        let reduces = matches!(self.op, 2 | 3 | 7);
        require(!reduces || self.reduce < REDUCE_RESERVED, Refused::OutOfRange)?;
        tiling.put(init::VERSION, &VERSION.to_le_bytes());
        tiling.put(init::COUNT, &[0; init::DEBUG_MODE - init::COUNT]);
        tiling.put(init::DEBUG_MODE, &[self.debug_mode]);
        tiling.put(init::PREPARE_POSITION, &[0]);
        tiling.put(init::QUEUES, &self.queues.to_le_bytes());
        tiling.put(init::COMM_BLOCKS, &self.comm_blocks.to_le_bytes());
        tiling.put(init::DEVICE_TYPE, &[if self.platform == Platform::A2 { DEVICE_A2 } else { u8::MAX }]);
        self.has_init = true;
        Ok(())
    }

    /// `GetTiling(Mc2CcTiling&)`. `init_tiling` is the one that [`write_init`](Self::write_init) filled last, and
    /// `offset` is the address of `tiling` minus its address, modulo 2^32.
    pub fn write_cc(
        &self,
        init_tiling: &mut [u8; INIT_BYTES],
        tiling: &mut [u8; CC_BYTES],
        offset: u32,
    ) -> Result<(), Refused> {
        require(self.has_init, Refused::NoInitTiling)?;
        require(self.group_name.len.max(self.alg_config.len) <= TEXT_BYTES, Refused::TextTooLong)?;
        require(OP_TYPES.contains(&self.op), Refused::OutOfRange)?;
        self.check_types()?;

        tiling.put(0, &[0; cc::COMM_ENGINE]);
        tiling.put(cc::SKIP_LOCAL_COPY, &[self.skip_local_copy]);
        tiling.put(cc::SKIP_WINDOW_COPY, &[self.skip_window_copy]);
        tiling.put(cc::STEP_SIZE, &[self.step_size]);
        tiling.put(cc::VERSION, &[1]);
        self.group_name.copy_to(tiling, cc::GROUP_NAME)?;
        self.alg_config.copy_to(tiling, cc::ALG_CONFIG)?;
        tiling.put(cc::COMM_ENGINE, &[self.comm_engine]);
        tiling.put(cc::SRC_TYPE, &[self.src_type]);
        tiling.put(cc::DST_TYPE, &[self.dst_type]);
        tiling.put(cc::OP, &self.op.to_le_bytes());
        tiling.put(cc::REDUCE, &self.reduce.to_le_bytes());

        let count = InitTiling(init_tiling).count();
        require(count < MAX_CC_TILINGS as u32, Refused::TooManyTilings)?;
        init_tiling.put(init::OFFSETS + 4 * count as usize, &offset.to_le_bytes());
        init_tiling.put(init::COUNT, &(count + 1).to_le_bytes());
        Ok(())
    }

    fn check_types(&self) -> Result<(), Refused> {
        let valid = self.reduce < REDUCE_RESERVED && self.dst_type != TYPE_RESERVED && self.src_type != TYPE_RESERVED;
        require(valid, Refused::OutOfRange)
    }
}
