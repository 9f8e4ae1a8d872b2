//! The message area of the AICPU server, and the messages in it.

use super::{SLOTS, at};
use crate::{Op, bytes::Bytes};

super::layouts! {
    message = "HcclMsg", 64 {
        0 KIND "commType": u32,
        4 REDUCE "opType": u32,
        8 SEND "sendBuffer": u64,
        16 RECV "recvBuffer": u64,
        24 COUNT "dataCnt": u64,
        32 STRIDE "strideCount": u64,
        40 TAIL "addMsg": super::tail::Fields,
    }
    old_tail = "V0MsgAdditionInfo", 24 {
        0 DATA_TYPE "hcclDataType": u32,
        4 PEER "p2pSrcDestRankId": u32,
        8 VALID "valid": u32,
        12 REPEAT "repeatCnt": u8,
        13 EVERY_TURN_REPLY "everyTurnRsp": u8,
        14 EVERY_TURN_WAIT "everyTurnWait": u8,
        15 AFTER_GROUP "commDepGroupID": i8,
        16 AFTER_HANDLE "commDepHandleID": i8,
        17 HANDLE "selfHandleID": i8,
        18 SEQUENCE "seqNum": u8,
        19 VERSION "version": u8,
        20 CHECKSUM "xorCheck": u32,
    }
    tail = "V1MsgAdditionInfo", 24 {
        0 TILING "ccOpTilingData": u64,
        8 VALID "valid": u32,
        12 DATA_TYPE "hcclDataType": u32,
        16 REPEAT "repeatCnt": u8,
        17 HANDLE "selfHandleID": i8,
        18 SEQUENCE "seqNum": u8,
        19 VERSION "version": u8,
        20 CHECKSUM "xorCheck": u32,
    }
    arrays = "HcclMsgExt", 8256 {
        0 SEND_COUNTS "sendCounts": [u64; 256],
        2048 SEND_DISPLS "sendOffset": [u64; 256],
        4096 RECV_COUNTS "recvCounts": [u64; 256],
        6144 RECV_DISPLS "recvOffset": [u64; 256],
        8192 RESERVED "reserved": [u8; 48],
        8240 VALID "valid": u64,
        8248 CHECKSUM "xorCheck": u64,
    }
    counter = "TurnCnt", 64 {
        0 VALID "valid": u64,
        8 COUNT "cnt": u64,
        16 RESERVED "reserved": [u8; 48],
    }
    single = "SingleQueueMsg", 1601536 {
        0 MESSAGES "sendMsgs": [super::message::Fields; 64],
        4096 REPLIES "recvMsgs": [super::message::Fields; 64],
        8192 RESERVED "reserved0": [u8; 8192],
        16384 COMMITTED "commitTurnCnt": [super::counter::Fields; 64],
        20480 FINISHED "finishedTurnCnt": [super::counter::Fields; 64],
        24576 RESERVED_2 "reserved1": [u8; 1 << 20],
        1073152 ARRAYS "paramExtMsgList": [super::arrays::Fields; 64],
    }
    multi = "MultiQueueMsg", 589824 {
        0 MESSAGES "sendMsgs": [[super::message::Fields; 64]; 48],
        196608 COMMITTED "commitTurnCnt": [[super::counter::Fields; 64]; 48],
        393216 FINISHED "finishedTurnCnt": [[super::counter::Fields; 64]; 48],
    }
    control = "ControlHcclMsg", 64 {
        0 RESTART "restart": u8,
        1 RESTARTING "restarting": u8,
        2 RESTARTS "restartCnt": u8,
        3 RESET_SEQUENCE "resetSeq": u8,
        4 SEQUENCE "reserved": [u8; 60],
    }
    stats = "ApiStates", 3968 {
        0 COMMITS "commitStats": [super::counter::Fields; 21],
        1344 WAITS "waitStats": [super::counter::Fields; 21],
        2688 CONTROLS "msgStats": [super::counter::Fields; 4],
        2944 LOG "snapshots": [super::counter::Fields; 16],
    }
    area = "HcclMsgArea", 1605568 {
        0 QUEUES "commMsg": super::single::Fields,
        1601536 CONTROL "controlMsg": super::control::Fields,
        1601600 STATS "apiStats": super::stats::Fields,
    }
    a2_record = "BatchWriteItem (A2)", 32 {
        0 LOCAL "localBuf": u64,
        8 REMOTE "remoteBuf": u64,
        16 COUNT "count": u64,
        24 DATA_TYPE "dataType": u32,
        28 RANK "remoteRankId": u32,
    }
    a3_record = "BatchWriteItem (A3)", 64 {
        0 KIND "type": u64,
        8 RESERVED "res1": [u32; 5],
        28 LENGTH "length": u32,
        32 SOURCE "srcAddr": [u32; 2],
        40 TARGET "dstAddr": [u32; 2],
        48 RESERVED_2 "res2": [u32; 4],
    }
}

/// `valid` of a message that the server has not read yet.
pub const VALID: u32 = 0x5CDF_123A;
/// `valid` of a message that the server has read.
pub const TAKEN: u32 = !VALID;
/// `valid` of a commit counter that has been written.
pub const COMMIT_VALID: u64 = 987_654_321;
/// The finished count with which the server answers Finalize.
pub const FINALIZED: u64 = 1_234_567_899_999_999_999;
/// `commType` of Finalize.
pub const FINALIZE: u32 = 100;
/// `commType` of InterHcclGroupSync.
pub const GROUP_SYNC: u32 = 101;
/// `commType` of QueueBarrier.
pub const BARRIER: u32 = 103;
/// `opType` of a message that reduces nothing.
pub const NO_REDUCE: u32 = 4;
/// The ranks that the arrays of an AlltoAllV hold.
pub const MAX_ARRAY_RANKS: u32 = 256;
/// The most queues that a server serves.
pub const MAX_QUEUES: usize = 40;
/// The entries of the log of finalized tasks.
pub const LOG_ENTRIES: u64 = 15;
/// The offset of `valid` in a message, in both tails.
pub const VALID_AT: usize = message::TAIL + tail::VALID;

/// `HcclTilingVersion`: how the object was initialised, and so what a message's `tiling` means.
pub mod version {
    /// `Init` without a tiling. The message has the old tail.
    pub const NO_TILING: u8 = 0;
    /// `Init` with a tiling: an address.
    pub const ADDRESS: u8 = 1;
    /// `InitV2`: an offset from the init tiling.
    pub const OFFSET: u8 = 2;
    /// `InitV2` on the 950's AICPU: the context's `opParam`.
    pub const PARAMETERS: u8 = 3;
}

/// The addresses in a message area that starts at `.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Area(pub u64);

impl Area {
    /// A message. The single queue is queue 0.
    pub const fn message(self, queue: u8, slot: u8) -> u64 {
        at(self.0, multi::MESSAGES + (queue as usize * SLOTS + slot as usize) * message::BYTES)
    }

    /// A slot's count of committed turns.
    pub const fn committed(self, slot: u8) -> u64 {
        self.count(single::COMMITTED, slot as usize)
    }

    /// The `valid` word beside [`committed`](Self::committed).
    pub const fn commit_valid(self, slot: u8) -> u64 {
        at(self.0, single::COMMITTED + slot as usize * counter::BYTES + counter::VALID)
    }

    /// A slot's count of finished turns.
    pub const fn finished(self, slot: u8) -> u64 {
        self.count(single::FINISHED, slot as usize)
    }

    /// A slot's AlltoAllV arrays.
    pub const fn arrays(self, slot: u8) -> u64 {
        at(self.0, single::ARRAYS + slot as usize * arrays::BYTES)
    }

    /// Entry `index` of one of the tables in [`stats`].
    pub const fn stat(self, table: usize, index: u8) -> u64 {
        self.count(area::STATS + table, index as usize)
    }

    /// One of the bytes in [`control`].
    pub const fn control(self, field: usize) -> u64 {
        at(self.0, area::CONTROL + field)
    }

    const fn count(self, table: usize, index: usize) -> u64 {
        at(self.0, table + index * counter::BYTES + counter::COUNT)
    }
}

/// The fields of an `HcclMsg`, whichever tail it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message {
    /// An [`Op`], [`FINALIZE`], [`GROUP_SYNC`] or [`BARRIER`].
    pub kind: u32,
    /// The reduce op. For BatchWrite, the queue's number in the rank.
    pub reduce: u32,
    /// The input.
    pub send: u64,
    /// The output.
    pub recv: u64,
    /// The count argument.
    pub count: u64,
    /// `strideCount`.
    pub stride: u64,
    /// The data type. For BatchWrite, `queueID`.
    pub data_type: u32,
    /// Names the cc tiling, as `version` says.
    pub tiling: u64,
    /// The number of rounds.
    pub repeat: u8,
    /// The group that an InterHcclGroupSync waits for.
    pub after_group: i8,
    /// The handle that an InterHcclGroupSync waits for.
    pub after_handle: i8,
    /// The task's handle.
    pub handle: i8,
    /// The running number of the message.
    pub sequence: u8,
    /// One of [`version`].
    pub version: u8,
}

impl Message {
    /// The op, if this is a task.
    pub const fn op(&self) -> Option<Op> {
        Op::from_raw(self.kind)
    }

    /// The bytes, valid and with their checksum.
    pub fn encode(&self) -> [u8; message::BYTES] {
        let mut bytes = [0; message::BYTES];
        bytes.put(message::KIND, &self.kind.to_le_bytes());
        bytes.put(message::REDUCE, &self.reduce.to_le_bytes());
        bytes.put(message::SEND, &self.send.to_le_bytes());
        bytes.put(message::RECV, &self.recv.to_le_bytes());
        bytes.put(message::COUNT, &self.count.to_le_bytes());
        bytes.put(message::STRIDE, &self.stride.to_le_bytes());
        let mut put = |field: usize, value: &[u8]| bytes.put(message::TAIL + field, value);
        if self.version == version::NO_TILING {
            put(old_tail::DATA_TYPE, &self.data_type.to_le_bytes());
            put(old_tail::REPEAT, &[self.repeat]);
            put(old_tail::AFTER_GROUP, &[self.after_group as u8, self.after_handle as u8]);
        } else {
            put(tail::TILING, &self.tiling.to_le_bytes());
            put(tail::DATA_TYPE, &self.data_type.to_le_bytes());
            put(tail::REPEAT, &[self.repeat]);
        }
        put(tail::HANDLE, &[self.handle as u8, self.sequence, self.version]);
        put(tail::VALID, &VALID.to_le_bytes());
        let checksum = checksum(&bytes);
        bytes.put(message::TAIL + tail::CHECKSUM, &checksum.to_le_bytes());
        bytes
    }

    /// Reads a message, taken by the server or not. `None` if its checksum is wrong, as in a slot never used.
    pub fn decode(bytes: &[u8; message::BYTES]) -> Option<Self> {
        let end: [u8; tail::BYTES] = bytes.array_at(message::TAIL);
        let common = Self {
            kind: bytes.u32_at(message::KIND),
            reduce: bytes.u32_at(message::REDUCE),
            send: bytes.u64_at(message::SEND),
            recv: bytes.u64_at(message::RECV),
            count: bytes.u64_at(message::COUNT),
            stride: bytes.u64_at(message::STRIDE),
            handle: end.u8_at(tail::HANDLE) as i8,
            sequence: end.u8_at(tail::SEQUENCE),
            version: end.u8_at(tail::VERSION),
            ..Self::default()
        };
        (checksum(bytes) == end.u32_at(tail::CHECKSUM)).then(|| match common.version {
            version::NO_TILING => Self {
                data_type: end.u32_at(old_tail::DATA_TYPE),
                repeat: end.u8_at(old_tail::REPEAT),
                after_group: end.u8_at(old_tail::AFTER_GROUP) as i8,
                after_handle: end.u8_at(old_tail::AFTER_HANDLE) as i8,
                ..common
            },
            _ => Self {
                tiling: end.u64_at(tail::TILING),
                data_type: end.u32_at(tail::DATA_TYPE),
                repeat: end.u8_at(tail::REPEAT),
                ..common
            },
        })
    }
}

/// The XOR of all words before the checksum, as if the message were still valid.
fn checksum(bytes: &[u8; message::BYTES]) -> u32 {
    let words = (0..message::TAIL + tail::CHECKSUM).step_by(4);
    words.fold(0, |sum, at| sum ^ if at == VALID_AT { VALID } else { bytes.u32_at(at) })
}
