// The tiling structs that a kernel embeds in its own, and the macros that read them.
#pragma once

#include <cstring>

#include "hccl_sched/abi.h"

namespace AscendC {
namespace tiling {

struct Mc2InitTiling {
    uint8_t reserved[64] = {};
};

struct Mc2CcTiling {
    uint8_t reserved[512] = {};
};

// Operators embed it in their own tilings. The model has no Matmul to read it, and does not follow its layout.
struct TCubeTiling {
    int32_t usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK;
    int32_t depthA1, depthB1, stepM, stepN, stepKa, stepKb, isBias, transLength, iterateOrder, dbL0A, dbL0B, dbL0C;
    int32_t shareMode, shareL1Size, shareL0CSize, shareUbSize, batchM, batchN, singleBatchM, singleBatchN;
};

}  // namespace tiling
using tiling::Mc2CcTiling;
using tiling::Mc2InitTiling;
}  // namespace AscendC

using AscendC::tiling::Mc2CcTiling;
using AscendC::tiling::Mc2InitTiling;
using AscendC::tiling::TCubeTiling;

#define REGISTER_TILING_DEFAULT(...) using HCCL_SCHED_TILING [[maybe_unused]] = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(condition, ...) static_assert(sizeof(__VA_ARGS__) > 0, "")
#define REGISTER_NONE_TILING static_assert(true, "")

#define GET_TILING_DATA_WITH_STRUCT(type, name, address) \
    type name;                                           \
    ::memcpy(static_cast<void*>(&name), (const void*)(address), sizeof name)

#define GET_TILING_DATA_MEMBER(type, member, name, address) \
    GET_TILING_DATA_WITH_STRUCT(decltype(type::member), name, (const uint8_t*)(address) + offsetof(type, member))

// The vendor's build takes the type from the operator's host code. Here it is that of REGISTER_TILING_DEFAULT, or of
// -D HCCL_SCHED_TILING=TYPE.
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(HCCL_SCHED_TILING, name, address)

#define TILING_KEY_VAR (::hccl_sched_call(::hccl_sched::abi::kIdentity, ::hccl_sched::abi::kTilingKey))
#define TILING_KEY_IS(key) \
    (::hccl_sched_call(::hccl_sched::abi::kIdentity, ::hccl_sched::abi::kTilingKeyIs, static_cast<uint64_t>(key)) != 0)
