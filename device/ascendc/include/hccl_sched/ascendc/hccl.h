// The Hccl<> client. Each member hands its arguments to the core's client as they are.
#pragma once

#include "hccl_sched/ascendc/kernel.h"
#include "hccl_sched/ascendc/tiling.h"

namespace AscendC {

using HcclHandle = int8_t;
constexpr HcclHandle INVALID_HANDLE_ID = -1;
constexpr int32_t HCCL_SUCCESS = 0;
constexpr int32_t HCCL_FAILED = -1;
constexpr int32_t HCCL_MAX_HANDLE_ID = 63;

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
    HCCL_DATA_TYPE_MXFP8,
    HCCL_DATA_TYPE_RESERVED = 255,
};

enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED };

enum HcclServerType { HCCL_SERVER_TYPE_AICPU = 0, HCCL_SERVER_TYPE_CCU = 5, HCCL_SERVER_TYPE_END };

// Scoped on the device. The vendor's host examples use it as plain integers, so it is plain here.
enum HcclCMDType : uint32_t {
    HCCL_CMD_INVALID,
    HCCL_CMD_BROADCAST,
    HCCL_CMD_ALLREDUCE,
    HCCL_CMD_REDUCE,
    HCCL_CMD_SEND,
    HCCL_CMD_RECEIVE,
    HCCL_CMD_ALLGATHER,
    HCCL_CMD_REDUCE_SCATTER,
    HCCL_CMD_ALLTOALLV,
    HCCL_CMD_ALLTOALLVC,
    HCCL_CMD_ALLTOALL,
    HCCL_CMD_GATHER,
    HCCL_CMD_SCATTER,
    HCCL_CMD_BATCH_SEND_RECV,
    HCCL_CMD_BATCH_PUT,
    HCCL_CMD_BATCH_GET,
    HCCL_CMD_ALLGATHER_V,
    HCCL_CMD_REDUCE_SCATTER_V,
    HCCL_CMD_BATCH_WRITE,
    HCCL_CMD_HALF_ALLTOALLV = 20,
    HCCL_CMD_ALL,
};

enum class CoreType : uint8_t { DEFAULT, ON_AIV, ON_AIC };
enum class ScopeType : uint8_t { ALL, QUEUE, BLOCK, INVALID_TYPE };

struct HcclServerConfig {
    CoreType type;
    int64_t blockId;
};

inline constexpr HcclServerConfig DEFAULT_CFG = {CoreType::DEFAULT, 0};

#define HCCL_SCHED_FORWARD(...) hccl_sched_call(model_::kHccl, client_ ? client_ : Start(), model_::__VA_ARGS__)

template <HcclServerType serverType = HCCL_SERVER_TYPE_AICPU, const auto& config = DEFAULT_CFG>
class Hccl {
    using Word = model_::Word;

  public:
    Hccl() = default;
    Hccl(const Hccl& other) { *this = other; }
    Hccl(Hccl&& other) : client_(other.client_) {}
    Hccl& operator=(Hccl&& other) {
        client_ = other.client_;
        return *this;
    }
    Hccl& operator=(const Hccl& other) {
        client_ = other.client_ ? hccl_sched_call(model_::kCopyClient, other.client_) : 0;
        return *this;
    }

    void InitV2(GM_ADDR context, const void* initTiling) {
        HCCL_SCHED_FORWARD(kInitV2, Word(context), Word(initTiling));
    }
    int32_t SetCcTilingV2(uint64_t offset) { return HCCL_SCHED_FORWARD(kSetCcTilingV2, offset); }
    void Init(GM_ADDR context, const void* initTiling = nullptr) {
        HCCL_SCHED_FORWARD(kInit, Word(context), Word(initTiling));
    }
    int32_t SetCcTiling(const void* ccOpTilingData) { return HCCL_SCHED_FORWARD(kSetCcTiling, Word(ccOpTilingData)); }

    template <bool commit = false>
    HcclHandle AllReduce(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                         uint8_t repeat = 1) {
        return HCCL_SCHED_FORWARD(kAllReduce, commit, Word(sendBuf), Word(recvBuf), count, dataType, op, repeat);
    }

    template <bool commit = false>
    HcclHandle AllGather(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t sendCount, HcclDataType dataType,
                         uint64_t strideCount = 0, uint8_t repeat = 1) {
        return HCCL_SCHED_FORWARD(kAllGather, commit, Word(sendBuf), Word(recvBuf), sendCount, dataType, strideCount,
                                  repeat);
    }

    template <bool commit = false>
    HcclHandle ReduceScatter(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t recvCount, HcclDataType dataType,
                             HcclReduceOp op, uint64_t strideCount, uint8_t repeat = 1) {
        return HCCL_SCHED_FORWARD(kReduceScatter, commit, Word(sendBuf), Word(recvBuf), recvCount, dataType, op,
                                  strideCount, repeat);
    }

    template <bool commit = false>
    HcclHandle AlltoAll(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t dataCount, HcclDataType dataType,
                        uint64_t strideCount = 0, uint8_t repeat = 1) {
        return HCCL_SCHED_FORWARD(kAlltoAll, commit, Word(sendBuf), Word(recvBuf), dataCount, dataType, strideCount,
                                  repeat);
    }

    template <bool commit = false>
    HcclHandle AlltoAllV(GM_ADDR sendBuf, const void* sendCounts, const void* sdispls, HcclDataType sendType,
                         GM_ADDR recvBuf, const void* recvCounts, const void* rdispls, HcclDataType recvType,
                         uint8_t repeat = 1) {
        return HCCL_SCHED_FORWARD(kAlltoAllV, commit, Word(sendBuf), Word(sendCounts), Word(sdispls), sendType,
                                  Word(recvBuf), Word(recvCounts), Word(rdispls), recvType, repeat);
    }

    template <bool commit = false>
    HcclHandle AlltoAllvWrite(GM_ADDR usrIn, GM_ADDR sendOffsets, GM_ADDR sendSizes, uint64_t remoteWinOffset,
                              uint64_t localDataSize) {
        return HCCL_SCHED_FORWARD(kAlltoAllvWrite, commit, Word(usrIn), Word(sendOffsets), Word(sendSizes),
                                  remoteWinOffset, localDataSize);
    }

    template <bool commit = false>
    HcclHandle BatchWrite(const void* batchWriteInfo, uint32_t itemNum, uint16_t queueID = 0) {
        return HCCL_SCHED_FORWARD(kBatchWrite, commit, Word(batchWriteInfo), itemNum, queueID);
    }

    void Commit(HcclHandle handleId) { HCCL_SCHED_FORWARD(kCommit, handleId); }
    int32_t Wait(HcclHandle handleId) { return HCCL_SCHED_FORWARD(kWait, handleId); }
    int32_t Query(HcclHandle handleId) { return HCCL_SCHED_FORWARD(kQuery, handleId); }

    template <bool sync = true>
    int32_t Iterate(HcclHandle handleId, uint16_t* seqSlices, uint16_t seqSliceLen) {
        return HCCL_SCHED_FORWARD(kIterate, sync, handleId, Word(seqSlices), seqSliceLen);
    }

    void InterHcclGroupSync(int8_t srcGroupID, HcclHandle srcHandleID) {
        HCCL_SCHED_FORWARD(kInterHcclGroupSync, srcGroupID, srcHandleID);
    }

    template <ScopeType type = ScopeType::ALL>
    void QueueBarrier(uint16_t queueID) {
        HCCL_SCHED_FORWARD(kQueueBarrier, Word(type), queueID);
    }

    template <bool sync = true>
    void Finalize() {
        HCCL_SCHED_FORWARD(kFinalize, sync);
    }

    uint32_t GetRankId() { return HCCL_SCHED_FORWARD(kGetRankId); }
    uint32_t GetRankDim() { return HCCL_SCHED_FORWARD(kGetRankDim); }
    uint16_t GetQueueNum() { return HCCL_SCHED_FORWARD(kGetQueueNum); }
    GM_ADDR GetWindowsInAddr(uint32_t rankId) { return (GM_ADDR)HCCL_SCHED_FORWARD(kGetWindowsInAddr, rankId); }
    GM_ADDR GetWindowsOutAddr(uint32_t rankId) { return (GM_ADDR)HCCL_SCHED_FORWARD(kGetWindowsOutAddr, rankId); }

  private:
    Word Start() {
        return client_ = hccl_sched_call(model_::kNewClient, serverType, Word(config.type), config.blockId);
    }

    // The model's number for this object plus one, from its first call on.
    Word client_ = 0;
};

#undef HCCL_SCHED_FORWARD

}  // namespace AscendC
