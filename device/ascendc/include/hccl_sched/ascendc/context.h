// The communicator's context, and the structs that window kernels cast it to.
#pragma once

#include "hccl_sched/ascendc/kernel.h"

namespace AscendC {

constexpr uint32_t HCCL_GROUP_ID_0 = 0;
constexpr uint32_t HCCL_MAX_RANK_NUM = 32;
constexpr uint32_t HCCL_MAX_RANK_NUM_V310 = 64;

template <uint32_t index>
GM_ADDR GetHcclContext() {
    return (GM_ADDR)hccl_sched_call(model_::kIdentity, model_::kContext, index);
}

template <uint32_t index>
void SetHcclContext(GM_ADDR context) {
    hccl_sched_call(model_::kSetContext, index, model_::Word(context));
}

namespace HcclContextDef {

struct MemDetails {
    uint64_t size, addr;
    uint32_t key;
};

struct IbVerbsData {
    MemDetails remoteInput, remoteOutput, localInput, localOutput;
    uint8_t res[24];
};

// A2, and 950 with the CCU server.
struct HcclCombineOpParam {
    uint64_t workSpace, workSpaceSize;
    uint32_t rankId, rankNum;
    uint64_t winSize;
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
    uint64_t windowsIn[64], windowsOut[64];
    GM_ADDR xnOffset;
    GM_ADDR ckeOffset;
    uint8_t res[16];
    uint32_t opType[8];
    uint8_t algorithmType[8];
    uint8_t res2[7744];
#else
    uint64_t windowsIn[32], windowsOut[32];
    uint8_t res[8328];
#endif
    uint8_t multiFlag;
    IbVerbsData* data;
};

struct HcclRankRelationResV2 {
    uint32_t remoteUsrRankId, remoteWorldRank;
    uint64_t windowsIn, windowsOut, windowsExp;
};

struct RemoteResPtr {
    HcclRankRelationResV2 *nextHostPtr, *nextDevicePtr;
};

// A3. Each CANN release has `remoteRes` elsewhere, and a check fills it wherever the kernel's structs have it. Here it
// lies out of the way of them all.
struct HcclOpResParam {
    uint64_t workSpace, workSpaceSize;
    union {
        uint32_t rankId, localUsrRankId;
    };
    union {
        uint32_t rankNum, rankSize;
    };
    uint64_t winSize, localWindowsIn, localWindowsOut;
    char hcomId[128];
    uint64_t winExpSize, localWindowsExp;
    uint32_t rWinStart;
    uint8_t res[32768 - 196];
    RemoteResPtr remoteRes[768];
};

static_assert(sizeof(IbVerbsData) == 120 && sizeof(HcclCombineOpParam) == 8888 &&
                  offsetof(HcclOpResParam, remoteRes) == 32768,
              "");

}  // namespace HcclContextDef

// Operators bring structs of these names themselves. A check then leaves out the line that would clash.
using HcclContextDef::HcclCombineOpParam;
using HcclContextDef::HcclOpResParam;
using HcclContextDef::HcclRankRelationResV2;
using HcclContextDef::IbVerbsData;
using HcclContextDef::MemDetails;
using HcclContextDef::RemoteResPtr;

}  // namespace AscendC
