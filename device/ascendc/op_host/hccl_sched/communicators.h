// What host code can ask HCCL about a communicator. Repositories also find these functions with `dlsym`.
#pragma once

#include "hccl_sched/graph.h"

enum HcclResult {
    HCCL_SUCCESS,
    HCCL_E_PARA,
    HCCL_E_PTR,
    HCCL_E_MEMORY,
    HCCL_E_INTERNAL,
    HCCL_E_NOT_SUPPORT,
    HCCL_E_NOT_FOUND,
};

enum HcclDataType {
    HCCL_DATA_TYPE_INT8,
    HCCL_DATA_TYPE_INT16,
    HCCL_DATA_TYPE_INT32,
    HCCL_DATA_TYPE_FP16,
    HCCL_DATA_TYPE_FP32,
    HCCL_DATA_TYPE_INT64,
    HCCL_DATA_TYPE_UINT64,
    HCCL_DATA_TYPE_UINT8,
    HCCL_DATA_TYPE_UINT16,
    HCCL_DATA_TYPE_UINT32,
    HCCL_DATA_TYPE_FP64,
    HCCL_DATA_TYPE_BFP16,
    HCCL_DATA_TYPE_INT128,
    HCCL_DATA_TYPE_HIF8 = 14,
    HCCL_DATA_TYPE_FP8E4M3,
    HCCL_DATA_TYPE_FP8E5M2,
    HCCL_DATA_TYPE_FP8E8M0,
    HCCL_DATA_TYPE_RESERVED = 255,
};

enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED };
enum CommTopo { COMM_TOPO_RESERVED = -1, COMM_TOPO_CLOS, COMM_TOPO_1DMESH, COMM_TOPO_910_93, COMM_TOPO_310P };

using HcclComm = void*;

extern "C" {
HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* communicator);
HcclResult HcomGetRankSize(const char* group, uint32_t* ranks);
HcclResult HcclGetRankSize(HcclComm communicator, uint32_t* ranks);
// The address is null: a tiling cannot touch the device.
HcclResult HcclGetHcclBuffer(HcclComm communicator, void** address, uint64_t* bytes);
}
