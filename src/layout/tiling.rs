//! Tilings, current and deprecated.

super::layouts! {
    init = "Mc2InitTilingInner", 64 {
        0 VERSION "version": u32,
        4 COUNT "mc2HcommCnt": u32,
        8 OFFSETS "offset": [u32; 8],
        40 DEBUG_MODE "debugMode": u8,
        41 PREPARE_POSITION "preparePosition": u8,
        42 QUEUES "queueNum": u16,
        44 COMM_BLOCKS "commBlockNum": u16,
        46 DEVICE_TYPE "devType": u8,
        47 RESERVED "reserved": [u8; 17],
    }
    cc = "Mc2CcTilingInner", 512 {
        0 SKIP_LOCAL_COPY "skipLocalRankCopy": u8,
        1 SKIP_WINDOW_COPY "skipBufferWindowCopy": u8,
        2 STEP_SIZE "stepSize": u8,
        3 VERSION "version": u8,
        4 RESERVED "reserved": [u8; 9],
        13 COMM_ENGINE "commEngine": u8,
        14 SRC_TYPE "srcDataType": u8,
        15 DST_TYPE "dstDataType": u8,
        16 GROUP_NAME "groupName": [u8; 128],
        144 ALG_CONFIG "algConfig": [u8; 128],
        272 OP "opType": u32,
        276 REDUCE "reduceType": u32,
        280 RESERVED_2 "reserved2": [u8; 232],
    }
    old_server = "Mc2ServerCfg", 16 {
        0 VERSION "version": u32,
        4 DEBUG_MODE "debugMode": u8,
        5 SEND_ARG "sendArgIndex": u8,
        6 RECV_ARG "recvArgIndex": u8,
        7 COMM_OUT_ARG "commOutArgIndex": u8,
        8 RESERVED "reserved": [u8; 8],
    }
    old_cc = "Mc2HcommCfg", 280 {
        0 SKIP_LOCAL_COPY "skipLocalRankCopy": u8,
        1 SKIP_WINDOW_COPY "skipBufferWindowCopy": u8,
        2 STEP_SIZE "stepSize": u8,
        3 RESERVED "reserved": [u8; 13],
        16 GROUP_NAME "groupName": [u8; 128],
        144 ALG_CONFIG "algConfig": [u8; 128],
        272 OP "opType": u32,
        276 REDUCE "reduceType": u32,
    }
}

/// Where a version 2 tiling has its `Mc2ServerCfg`. Its `Mc2HcommCfg`s follow.
pub const OLD_SERVER_AT: usize = 8;
