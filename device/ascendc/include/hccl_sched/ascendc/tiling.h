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

// clang-format off
#define HCCL_SCHED_CUBE_TILING(X)                                                                                    \
    X(usedCoreNum) X(M) X(N) X(Ka) X(Kb) X(singleCoreM) X(singleCoreN) X(singleCoreK) X(baseM) X(baseN) X(baseK)     \
    X(depthA1) X(depthB1) X(stepM) X(stepN) X(isBias) X(transLength) X(iterateOrder) X(shareMode) X(shareL1Size)     \
    X(shareL0CSize) X(shareUbSize) X(batchM) X(batchN) X(singleBatchM) X(singleBatchN) X(stepKa) X(stepKb)           \
    X(depthAL1CacheUB) X(depthBL1CacheUB) X(dbL0A) X(dbL0B) X(dbL0C) X(ALayoutInfoB) X(ALayoutInfoS) X(ALayoutInfoN) \
    X(ALayoutInfoG) X(ALayoutInfoD) X(BLayoutInfoB) X(BLayoutInfoS) X(BLayoutInfoN) X(BLayoutInfoG) X(BLayoutInfoD)  \
    X(CLayoutInfoB) X(CLayoutInfoS1) X(CLayoutInfoN) X(CLayoutInfoG) X(CLayoutInfoS2) X(BatchNum) X(mxTypePara)
// clang-format on

struct TCubeTiling {
#define HCCL_SCHED_CUBE_FIELD(name) int32_t name;
    HCCL_SCHED_CUBE_TILING(HCCL_SCHED_CUBE_FIELD)
#undef HCCL_SCHED_CUBE_FIELD
};

}  // namespace tiling
using tiling::Mc2CcTiling;
using tiling::Mc2InitTiling;
}  // namespace AscendC

using AscendC::tiling::Mc2CcTiling;
using AscendC::tiling::Mc2InitTiling;
using AscendC::tiling::TCubeTiling;

#ifdef HCCL_SCHED_OPERATOR
// An operator's kernel is built for one key, `TILING_KEY_VAR`. The build reads these notes and chooses the type.
#define REGISTER_TILING_DEFAULT(...) hccl_sched_default_tiling(__VA_ARGS__)
#define REGISTER_TILING_FOR_TILINGKEY(condition, ...) hccl_sched_tiling_if(condition, __VA_ARGS__)
#ifndef HCCL_SCHED_TILING
#define HCCL_SCHED_TILING hccl_sched_tiling_type()
#endif
// The answer is a constant, so that the compiler leaves out the branches of other keys.
#define TILING_KEY_IS(key) (HCCL_SCHED_TEST_KEY(key), TILING_KEY_VAR == static_cast<uint64_t>(key))
#else
#define REGISTER_TILING_DEFAULT(...) using HCCL_SCHED_TILING [[maybe_unused]] = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(condition, ...) static_assert(sizeof(__VA_ARGS__) > 0, "")
#define TILING_KEY_VAR (::hccl_sched_call(::hccl_sched::abi::kIdentity, ::hccl_sched::abi::kTilingKey))
#define TILING_KEY_IS(key) (HCCL_SCHED_TEST_KEY(key) != 0)
#endif

#define HCCL_SCHED_TEST_KEY(key) \
    ::hccl_sched_call(::hccl_sched::abi::kIdentity, ::hccl_sched::abi::kTilingKeyIs, static_cast<uint64_t>(key))
#define REGISTER_NONE_TILING static_assert(true, "")

#define GET_TILING_DATA_WITH_STRUCT(type, name, address) \
    type name;                                           \
    ::memcpy(static_cast<void*>(&name), (const void*)(address), sizeof name)

#define GET_TILING_DATA_MEMBER(type, member, name, address) \
    GET_TILING_DATA_WITH_STRUCT(decltype(type::member), name, (const uint8_t*)(address) + offsetof(type, member))

// Without --operator, the type is that of REGISTER_TILING_DEFAULT, or of -D HCCL_SCHED_TILING=TYPE.
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(HCCL_SCHED_TILING, name, address)

// These leave the tiling in device memory.
#define __tiling_data_ptr__
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, address) type* name = (type*)(address)
#define GET_TILING_DATA_MEMBER_ADDR(type, member, name, address) \
    uint8_t* name = (uint8_t*)(address) + offsetof(type, member)
