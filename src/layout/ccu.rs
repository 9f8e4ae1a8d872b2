//! What the CCU client writes: parameters in the workspace, argument words (XN) and flags (CKE).

use super::{MAX_TASKS, SLOTS, at};
use crate::{Memory, Op, bytes::Bytes, memory::Words};

super::layouts! {
    record = "CommonPrepareParamCcu", 128 {
        0 OP "commType": u32,
        8 SEND "sendBuf": u64,
        16 RECV "recvBuf": u64,
        24 COUNT "count": u64,
        32 DATA_TYPE "dataType": u32,
        36 OUTPUT_TYPE "dstDataType": u32,
        40 REDUCE "op": u32,
        48 STRIDE "strideCount": u64,
        56 REPEAT "repeat": u8,
        57 RESERVED "reservedPartA": [u8; 7],
        64 ARRAYS "paramExt": [u64; 4],
        96 WRITE "wParamExt": super::write::Fields,
        120 RESERVED_2 "reservedPartB": [u8; 8],
    }
    write = "AlltoAllvWriteParamExt", 24 {
        0 OFFSETS "sendOffsets": u64,
        8 SIZES "sendSizes": u64,
        16 WINDOW_OFFSET "remoteWinOffset": u64,
    }
    arrays = "AlltoAllVParamCcu", 1024 {
        0 SEND_COUNTS "sendCounts": [u64; 32],
        256 SEND_DISPLS "sdispls": [u64; 32],
        512 RECV_COUNTS "recvCounts": [u64; 32],
        768 RECV_DISPLS "rdispls": [u64; 32],
    }
    row = "CCUMsgExt", 32 {
        0 SEND_BYTES "sendSize": u64,
        8 LOOPS "loopNum": u64,
        16 SEND_OFFSET "sendOffset": u64,
        24 RECV_OFFSET "recvOffset": u64,
    }
}

/// The worker's count of completed Waits, from the area's start.
pub const PROGRESS: usize = 0;
/// The first handle's [`record`].
pub const RECORDS: usize = 64;
/// The first handle's [`arrays`].
pub const ARRAYS: usize = RECORDS + MAX_TASKS * record::BYTES;
/// The first table of [`row`]s. Each AlltoAllV round takes one.
pub const TABLES: usize = ARRAYS + MAX_TASKS * arrays::BYTES;
/// The distance between tables.
pub const TABLE_BYTES: usize = 8192;
/// The argument words of one slot.
pub const SLOT_BYTES: usize = 512;
/// The argument words of all slots.
pub const XN_BYTES: usize = SLOTS * SLOT_BYTES;
/// The first done flag in the CKE region. The commit flags come before it.
pub const DONE: usize = SLOTS * 8;
/// The flags of all slots.
pub const CKE_BYTES: usize = 2 * DONE;
/// The first argument word that stops the server.
pub const STOP: u64 = u64::MAX;
/// The most bytes for one peer in one round.
pub const MAX_BLOCK_BYTES: u64 = 1 << 28;
/// The most ranks of an AlltoAllV.
pub const MAX_ARRAY_RANKS: u32 = 32;
/// The vendor's element sizes, by data type. UINT16 is wrong there.
pub const VENDOR_SIZES: [u8; 19] = [1, 2, 4, 2, 4, 8, 8, 1, 8, 4, 8, 2, 0, 0, 1, 1, 1, 1, 0];

static_assertions::const_assert_eq!(ARRAYS, 8128);
static_assertions::const_assert_eq!(TABLES, 72640);
static_assertions::const_assert_eq!(XN_BYTES, 32768);
static_assertions::const_assert_eq!(CKE_BYTES, 1024);

/// The addresses of one group's three regions. A `round` counts from the launch's start and wraps around the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ring {
    /// The aligned start of the workspace.
    pub area: u64,
    /// The argument words.
    pub xn: u64,
    /// The flags.
    pub cke: u64,
}

impl Ring {
    /// The worker's count of completed Waits.
    pub const fn progress(self) -> u64 {
        at(self.area, PROGRESS)
    }

    /// A handle's parameters.
    pub const fn record(self, handle: u8) -> u64 {
        at(self.area, RECORDS + handle as usize * record::BYTES)
    }

    /// A handle's AlltoAllV arrays.
    pub const fn arrays(self, handle: u8) -> u64 {
        at(self.area, ARRAYS + handle as usize * arrays::BYTES)
    }

    /// The table of one AlltoAllV round.
    pub const fn table(self, index: u16) -> u64 {
        at(self.area, TABLES + index as usize * TABLE_BYTES)
    }

    /// A round's argument words.
    pub const fn words(self, round: u16) -> u64 {
        at(self.xn, round as usize % SLOTS * SLOT_BYTES)
    }

    /// The flag with which the worker starts a round.
    pub const fn go(self, round: u16) -> u64 {
        at(self.cke, round as usize % SLOTS * 8)
    }

    /// The flag with which the server ends a round.
    pub const fn done(self, round: u16) -> u64 {
        at(self.go(round), DONE)
    }
}

/// The fields of a handle's parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// An [`Op`].
    pub op: u32,
    /// The input.
    pub send: u64,
    /// The output.
    pub recv: u64,
    /// The count argument.
    pub count: u64,
    /// The input's type.
    pub data_type: u32,
    /// The output's type.
    pub output_type: u32,
    /// The reduce op.
    pub reduce: u32,
    /// `strideCount`.
    pub stride: u64,
    /// The number of rounds. The vendor's client leaves it unwritten.
    pub repeat: u8,
    /// AlltoAllvWrite's `sendOffsets`.
    pub offsets: u64,
    /// AlltoAllvWrite's `sendSizes`.
    pub sizes: u64,
    /// AlltoAllvWrite's `remoteWinOffset`.
    pub window_offset: u64,
}

impl Record {
    /// Reads the record at `address`.
    pub fn read(memory: &mut impl Memory, address: u64) -> Self {
        let bytes: [u8; record::BYTES] = memory.array(address);
        Self {
            op: bytes.u32_at(record::OP),
            send: bytes.u64_at(record::SEND),
            recv: bytes.u64_at(record::RECV),
            count: bytes.u64_at(record::COUNT),
            data_type: bytes.u32_at(record::DATA_TYPE),
            output_type: bytes.u32_at(record::OUTPUT_TYPE),
            reduce: bytes.u32_at(record::REDUCE),
            stride: bytes.u64_at(record::STRIDE),
            repeat: bytes.u8_at(record::REPEAT),
            offsets: bytes.u64_at(record::WRITE + write::OFFSETS),
            sizes: bytes.u64_at(record::WRITE + write::SIZES),
            window_offset: bytes.u64_at(record::WRITE + write::WINDOW_OFFSET),
        }
    }

    /// The first argument word of each of the handle's rounds.
    pub fn first_word(&self) -> u64 {
        let reduce = if Op::from_raw(self.op).is_some_and(Op::reduces) { self.reduce } else { 0 };
        u32::from_le_bytes([self.op, self.data_type, reduce, self.output_type].map(|field| field as u8 & 0x7F)).into()
    }

    /// Stores the fields that the vendor's client stores.
    pub(crate) fn write(&self, memory: &mut impl Memory, address: u64) {
        memory.set_u32(at(address, record::OP), self.op);
        memory.set_words(at(address, record::SEND), &[self.send, self.recv, self.count]);
        memory.set_u32(at(address, record::DATA_TYPE), self.data_type);
        memory.set_u32(at(address, record::OUTPUT_TYPE), self.output_type);
        memory.set_u32(at(address, record::REDUCE), self.reduce);
        memory.set_u64(at(address, record::STRIDE), self.stride);
        if self.op == Op::AlltoAllvWrite.raw() {
            memory.set_words(at(address, record::WRITE), &[self.offsets, self.sizes, self.window_offset]);
        }
    }
}
