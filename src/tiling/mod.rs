//! The tilings that the host hands to a kernel and its servers: their bytes, views of them, and the builder.
//!
//! [`TilingConfig`] writes them as the vendor's `Mc2CcTilingConfig` does. [`InitTiling`] and [`CcTiling`] read them
//! without judging. [`TilingSet`] is what a launch gives its servers.

mod builder;
mod set;

pub use builder::{Refused, TilingConfig};
pub(crate) use set::Entry;
pub use set::TilingSet;

use crate::{
    bytes::Bytes,
    layout::tiling::{cc, init},
};

/// The size of `Mc2InitTiling`.
pub const INIT_BYTES: usize = init::BYTES;
/// The size of `Mc2CcTiling`.
pub const CC_BYTES: usize = cc::BYTES;
/// The most `Mc2CcTiling`s that one `Mc2InitTiling` lists.
pub const MAX_CC_TILINGS: usize = 8;
/// The size of the `groupName` and `algConfig` fields, terminator included.
pub const TEXT_BYTES: usize = 128;
/// The first word of a filled `Mc2InitTiling`.
pub const VERSION: u32 = 100;

/// `devType` of an A2. Every other chip has 255.
pub(crate) const DEVICE_A2: u8 = 1;

/// A view of the bytes of an `Mc2InitTiling`.
#[derive(Clone, Copy, Debug)]
pub struct InitTiling<'a>(pub &'a [u8; INIT_BYTES]);

impl InitTiling<'_> {
    /// [`VERSION`] once `GetTiling` has filled it.
    pub fn version(self) -> u32 {
        self.0.u32_at(init::VERSION)
    }

    /// `mc2HcommCnt`: how many cc tilings it lists.
    pub fn count(self) -> u32 {
        self.0.u32_at(init::COUNT)
    }

    /// The distance of each listed cc tiling from this one.
    pub fn offsets(self) -> impl Iterator<Item = u32> {
        (0..MAX_CC_TILINGS).take(self.count() as usize).map(move |index| self.0.u32_at(init::OFFSETS + 4 * index))
    }

    /// `debugMode`. 1 turns communication off.
    pub fn debug_mode(self) -> u8 {
        self.0.u8_at(init::DEBUG_MODE)
    }

    /// `queueNum`: the queues of each core, or 0 for the single queue.
    pub fn queues(self) -> u16 {
        self.0.u16_at(init::QUEUES)
    }

    /// `commBlockNum`: how many cores have queues.
    pub fn comm_blocks(self) -> u16 {
        self.0.u16_at(init::COMM_BLOCKS)
    }

    /// `devType`: 1 on A2, else 255.
    pub fn device_type(self) -> u8 {
        self.0.u8_at(init::DEVICE_TYPE)
    }
}

/// A view of the bytes of an `Mc2CcTiling`.
#[derive(Clone, Copy, Debug)]
pub struct CcTiling<'a>(pub &'a [u8; CC_BYTES]);

impl<'a> CcTiling<'a> {
    /// `opType`, an `HcclCMDType`.
    pub fn op(self) -> u32 {
        self.0.u32_at(cc::OP)
    }

    /// `reduceType`, an `HcclReduceOp`.
    pub fn reduce(self) -> u32 {
        self.0.u32_at(cc::REDUCE)
    }

    /// `srcDataType`, an `HcclDataType`.
    pub fn src_type(self) -> u8 {
        self.0.u8_at(cc::SRC_TYPE)
    }

    /// `dstDataType`, an `HcclDataType`.
    pub fn dst_type(self) -> u8 {
        self.0.u8_at(cc::DST_TYPE)
    }

    /// `stepSize`. Above 0 it makes an AlltoAllV fine-grained.
    pub fn step_size(self) -> u8 {
        self.0.u8_at(cc::STEP_SIZE)
    }

    /// `skipLocalRankCopy`.
    pub fn skip_local_copy(self) -> u8 {
        self.0.u8_at(cc::SKIP_LOCAL_COPY)
    }

    /// `skipBufferWindowCopy`.
    pub fn skip_window_copy(self) -> u8 {
        self.0.u8_at(cc::SKIP_WINDOW_COPY)
    }

    /// `commEngine`.
    pub fn comm_engine(self) -> u8 {
        self.0.u8_at(cc::COMM_ENGINE)
    }

    /// `groupName`, without its terminator.
    pub fn group_name(self) -> &'a [u8] {
        self.text(cc::GROUP_NAME)
    }

    /// `algConfig`, without its terminator.
    pub fn alg_config(self) -> &'a [u8] {
        self.text(cc::ALG_CONFIG)
    }

    fn text(self, at: usize) -> &'a [u8] {
        let field = self.0.get(at..at.saturating_add(TEXT_BYTES)).unwrap_or_default();
        field.split(|byte| *byte == 0).next().unwrap_or_default()
    }
}
