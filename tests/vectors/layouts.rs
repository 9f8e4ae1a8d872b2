use hccl_sched_core::{
    CoreType, DataType, Handle, Op, Platform, ReduceOp, ServerType,
    layout::{self, aicpu, ccu, context},
    tiling,
};

use crate::{list, load, number, text};

/// The manual describes BatchWrite's records, and no code of the client touches them.
const UNMEASURED: &str = "BatchWriteItem";

#[test]
fn structures_have_the_measured_sizes_and_offsets() {
    let measured = &load("layouts.json")["structs"];
    for ours in layout::all().filter(|layout| !layout.name.starts_with(UNMEASURED)) {
        let theirs = &measured[ours.name];
        let fields = list(&theirs["fields"]).iter();
        let fields: Vec<_> = fields
            .map(|field| (text(&field["name"]), number(&field["offset"]) as usize, number(&field["size"]) as usize))
            .collect();
        assert_eq!((ours.bytes, ours.fields), (number(&theirs["size"]) as usize, &fields[..]), "{}", ours.name);
    }
    assert_eq!(number(&measured["Mc2InitTiling"]["size"]), tiling::INIT_BYTES as u64);
    assert_eq!(number(&measured["Mc2CcTiling"]["size"]), tiling::CC_BYTES as u64);
}

#[test]
fn enumerations_have_the_measured_values() {
    let measured = &load("layouts.json")["enums"];
    let check = |kind: &str, name: &str, ours: u32| {
        assert_eq!(number(&measured[kind]["values"][name]), u64::from(ours), "{name}")
    };
    DataType::ALL.iter().for_each(|one| check("HcclDataType", &format!("HCCL_DATA_TYPE_{one}"), one.raw()));
    ReduceOp::ALL.iter().for_each(|one| check("HcclReduceOp", &format!("HCCL_REDUCE_{one}"), one.raw()));
    CoreType::ALL.iter().for_each(|one| check("CoreType", one.name(), one.raw()));
    let ops = ["ALLREDUCE", "ALLGATHER", "REDUCE_SCATTER", "ALLTOALLV", "ALLTOALL", "BATCH_WRITE", "HALF_ALLTOALLV"];
    Op::ALL.iter().zip(ops).for_each(|(op, name)| check("HcclCMDType", &format!("HCCL_CMD_{name}"), op.raw()));
    for server in [ServerType::Aicpu, ServerType::Ccu] {
        check("HcclServerType", &format!("HCCL_SERVER_TYPE_{server}"), server as u32);
    }
    check("HcclReduceOp", "HCCL_REDUCE_RESERVED", aicpu::NO_REDUCE);
    check("ControlMsgType", "HCCL_CMD_FINALIZE", aicpu::FINALIZE);
    check("ControlMsgType", "HCCL_CMD_INTER_GROUP_SYNC", aicpu::GROUP_SYNC);
    check("ControlMsgType", "HCCL_CMD_BARRIER", aicpu::BARRIER);
    check("HcclTilingVersion", "DEPRECATED_TILING_VERSION", aicpu::version::NO_TILING.into());
    check("HcclTilingVersion", "NEW_TILING_VERSION", aicpu::version::ADDRESS.into());
    check("HcclTilingVersion", "ONLINE_COMPILATION_TILING_VERSION", aicpu::version::OFFSET.into());
    check("HcclTilingVersion", "CONTEXT_DECOUPLE_VERSION", aicpu::version::PARAMETERS.into());
}

#[test]
fn constants_have_the_measured_values() {
    let measured = load("layouts.json");
    for (name, ours) in [
        ("HCCL_MSG_VALID_MASK", u64::from(aicpu::VALID)),
        ("COMMIT_VALID_MASK", aicpu::COMMIT_VALID),
        ("FINALIZE_FINISH_CNT", aicpu::FINALIZED),
        ("INVALID_HANDLE_ID", Handle::INVALID.0 as u64),
        ("HCCL_MAX_HANDLE_ID", layout::MAX_TASKS as u64),
        ("HCCL_MSG_CNT", layout::SLOTS as u64),
        ("HCCL_MAX_RANK_NUM", context::A2_ARRAY_RANKS.into()),
        ("HCCL_MAX_RANK_NUM_V2", aicpu::MAX_ARRAY_RANKS.into()),
        ("HCCL_MAX_RANK_NUM_V310", Platform::Ascend950.max_ranks().into()),
        ("HCCL_ALG_SUPPORT_NUM", context::SEARCHED_ALGORITHMS as u64),
        ("HCCL_API_SNAPSHOTS_CNT", aicpu::LOG_ENTRIES),
        ("INIT_TILING_VERSION", tiling::VERSION.into()),
        ("MAX_CC_TILING_NUM", tiling::MAX_CC_TILINGS as u64),
        ("GROUP_NAME_SIZE", tiling::TEXT_BYTES as u64),
        ("ALG_CONFIG_SIZE", tiling::TEXT_BYTES as u64),
        ("CCU_MAX_MSG_NUM", layout::SLOTS as u64),
        ("CCU_MSG_XN_NUM", ccu::SLOT_BYTES as u64 / 8),
        ("CCU_MAX_COMM_DATA", ccu::MAX_BLOCK_BYTES),
        ("CCU_MSG_EXT_RANK_OFFSET", ccu::TABLE_BYTES as u64),
    ] {
        assert_eq!(number(&measured["constants"][name]), ours, "{name}");
    }
    let sizes: Vec<_> = list(&measured["dataTypeSize"]).iter().map(number).collect();
    assert_eq!(sizes, ccu::VENDOR_SIZES.map(u64::from));
}
