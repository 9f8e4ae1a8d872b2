//! What `GetHcclContext` points to on each chip.

super::layouts! {
    a2 = "HcclCombineOpParam", 8888 {
        0 WORKSPACE "workSpace": u64,
        8 WORKSPACE_BYTES "workSpaceSize": u64,
        16 RANK "rankId": u32,
        20 RANKS "rankNum": u32,
        24 WINDOW_BYTES "winSize": u64,
        32 WINDOWS_IN "windowsIn": [u64; 32],
        288 WINDOWS_OUT "windowsOut": [u64; 32],
        544 RESERVED "res": [u8; 8328],
        8872 MULTI_FLAG "multiFlag": u8,
        8880 VERBS "data": u64,
    }
    region = "MemDetails", 24 {
        0 SIZE "size": u64,
        8 ADDRESS "addr": u64,
        16 KEY "key": u32,
    }
    verbs = "IbVerbsData", 120 {
        0 REMOTE_IN "remoteInput": super::region::Fields,
        24 REMOTE_OUT "remoteOutput": super::region::Fields,
        48 LOCAL_IN "localInput": super::region::Fields,
        72 LOCAL_OUT "localOutput": super::region::Fields,
        96 RESERVED "res": [u8; 24],
    }
    a3 = "HcclOpResParam", 200 {
        0 WORKSPACE "workSpace": u64,
        8 WORKSPACE_BYTES "workSpaceSize": u64,
        16 RANK "rankId": u32,
        20 RANKS "rankNum": u32,
        24 WINDOW_BYTES "winSize": u64,
        32 WINDOW_IN "localWindowsIn": u64,
        40 WINDOW_OUT "localWindowsOut": u64,
        48 NAME "hcomId": [u8; 128],
        176 EXTRA_BYTES "winExpSize": u64,
        184 WINDOW_EXTRA "localWindowsExp": u64,
        192 PEERS_AT "rWinStart": u32,
    }
    peer_link = "RemoteResPtr", 16 {
        0 HOST "nextHostPtr": u64,
        8 DEVICE "nextDevicePtr": u64,
    }
    peer = "HcclRankRelationResV2", 32 {
        0 RANK "remoteUsrRankId": u32,
        4 WORLD_RANK "remoteWorldRank": u32,
        8 WINDOW_IN "windowsIn": u64,
        16 WINDOW_OUT "windowsOut": u64,
        24 WINDOW_EXTRA "windowsExp": u64,
    }
    ccu = "HcclCombineOpParam_950", 8888 {
        0 WORKSPACE "workSpace": u64,
        8 WORKSPACE_BYTES "workSpaceSize": u64,
        16 RANK "rankId": u32,
        20 RANKS "rankNum": u32,
        24 WINDOW_BYTES "winSize": u64,
        32 WINDOWS_IN "windowsIn": [u64; 64],
        544 WINDOWS_OUT "windowsOut": [u64; 64],
        1056 XN "xnOffset": u64,
        1064 CKE "ckeOffset": u64,
        1072 RESERVED "res": [u8; 16],
        1088 OPS "opType": [u32; 8],
        1120 ALGORITHMS "algorithmType": [u8; 8],
        1128 RESERVED_2 "res2": [u8; 7744],
        8872 MULTI_FLAG "multiFlag": u8,
        8880 VERBS "data": u64,
    }
    algorithm = "AlgInfo", 16 {
        0 OFFSET "offset": u64,
        8 PARAMETERS "opParam": u64,
    }
    aicpu_950 = "OpResCtx", 168 {
        0 VERSION "version": u64,
        8 WORKSPACE "workspace": u64,
        16 WORKSPACE_BYTES "workspaceSize": u64,
        24 RANK "rankId": u64,
        32 RANKS "rankSize": u64,
        40 ALGORITHMS "algInfo": [super::algorithm::Fields; 8],
    }
}

/// The ranks that A2's `windowsIn` and `windowsOut` hold. A larger group has its windows behind `data`.
pub const A2_ARRAY_RANKS: u32 = 32;
/// How many entries of `algInfo` the client searches.
pub const SEARCHED_ALGORITHMS: usize = 2;
