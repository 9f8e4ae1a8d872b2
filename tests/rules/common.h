// What the kernels of tests/rules and tests/patterns share. host/cli/tests/acceptance.rs explains their `case:` lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;
using hccl_sched::Rank;

// The test runner puts the value of -DCASE in the environment instead, so that a file's cases share one compilation.
#ifdef CASE
#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)
inline const char* const kCase = QUOTED(CASE);
#else
inline char caseNames[128];
inline const char* const kCase = strncpy(caseNames, getenv("CASE") ? getenv("CASE") : "", sizeof caseNames - 1);
#endif

// Whether -DCASE=one+two+... lists this variant. The checker need not follow its loads.
__attribute__((no_sanitize("thread"))) inline bool Is(const char* variant) {
    for (const char* at = kCase; *at != '\0'; at += *at == '+') {
        const char* rest = variant;
        while (*rest != '\0' && *rest == *at) rest++, at++;
        if (*rest == '\0' && (*at == '\0' || *at == '+')) return true;
        while (*at != '\0' && *at != '+') at++;
    }
    return false;
}

constexpr HcclServerType kAicpu = HCCL_SERVER_TYPE_AICPU, kCcu = HCCL_SERVER_TYPE_CCU;
constexpr HcclServerType kNative = __NPU_ARCH__ == 3510 ? kCcu : kAicpu;
constexpr HcclDataType kInt32 = HCCL_DATA_TYPE_INT32;
constexpr HcclReduceOp kSum = HCCL_REDUCE_SUM;
constexpr uint32_t kLine = 16;  // the int32 of a cache line
constexpr int32_t kBlank = -1;

// A kernel template on the platform's usual server, or on the one that the case names.
#define ON_SERVER(kernel) (Is("aicpu") ? kernel<kAicpu> : Is("ccu") ? kernel<kCcu> : kernel<kNative>)

struct Tiling {
    Mc2InitTiling init;
    Mc2CcTiling cc, second;
};

inline __gm__ int32_t* Ints(GM_ADDR address) { return reinterpret_cast<__gm__ int32_t*>(address); }
inline GM_ADDR At(GM_ADDR address, uint64_t ints) { return address + ints * sizeof(int32_t); }

template <class T = int32_t>
__aicore__ inline GlobalTensor<T> View(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

__aicore__ inline void Flush(GM_ADDR line) {
    DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(View(line));
    DataSyncBarrier<MemDsbT::DDR>();
}
__aicore__ inline void FlushAll(GM_ADDR any) {
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE>(View(any));
    DataSyncBarrier<MemDsbT::DDR>();
}

// Copies through `local`, and has finished when it returns.
__aicore__ inline void Move(GM_ADDR to, GM_ADDR from, const LocalTensor<int32_t>& local, uint32_t ints) {
    DataCopy(local, View(from), ints), PipeBarrier<PIPE_ALL>();
    DataCopy(View(to), local, ints), PipeBarrier<PIPE_ALL>();
}
__aicore__ inline void Fill(GM_ADDR to, int32_t value, const LocalTensor<int32_t>& local, uint32_t ints) {
    Duplicate(local, value, ints), PipeBarrier<PIPE_ALL>();
    DataCopy(View(to), local, ints), PipeBarrier<PIPE_ALL>();
}

// Stands in for a computation.
__aicore__ inline void Copy(GM_ADDR to, GM_ADDR from, uint32_t ints = kLine) {
    FlushAll(from);
    for (uint32_t i = 0; i < ints; i++) Ints(to)[i] = Ints(from)[i];
    FlushAll(to);
}

__aicore__ inline void Post(GM_ADDR flag, int32_t value) {
    *reinterpret_cast<volatile __gm__ int32_t*>(flag) = value;
    Flush(flag);
}

__aicore__ inline int32_t Peek(GM_ADDR flag) {
    Flush(flag);
    return *reinterpret_cast<volatile __gm__ int32_t*>(flag);
}

// A client that has been set up with the tilings that MakeTiling filled.
template <HcclServerType server = kNative, const auto& config = DEFAULT_CFG>
struct Started : Hccl<server, config> {
    __aicore__ explicit Started(GM_ADDR tilingGm, bool both = false) {
        memcpy(static_cast<void*>(&tiling), tilingGm, sizeof tiling);
        this->InitV2(GetHcclContext<0>(), &tiling);
        this->SetCcTilingV2(offsetof(Tiling, cc));
        if (both) this->SetCcTilingV2(offsetof(Tiling, second));
    }
    Tiling tiling;
};

inline const char* Algorithm(HcclCMDType op) {
    if (op == HCCL_CMD_ALLREDUCE) return "AllReduce=level0:doublering";
    if (op == HCCL_CMD_ALLGATHER) return "AllGather=level0:doublering";
    if (op == HCCL_CMD_REDUCE_SCATTER) return "ReduceScatter=level0:doublering";
    return op == HCCL_CMD_BATCH_WRITE ? "BatchWrite=level0:fullmesh" : "AlltoAll=level0:fullmesh;level1:pairwise";
}

inline Mc2CcTilingConfig Config(HcclCMDType op, HcclDataType type = kInt32, HcclReduceOp reduce = kSum) {
    return Mc2CcTilingConfig("first", op, Algorithm(op), reduce, type, type);
}

// `second` adds a tiling for another operation, in the communicator `group`.
inline GM_ADDR MakeTiling(Rank& rank, Mc2CcTilingConfig config, HcclCMDType second = HCCL_CMD_INVALID,
                          const char* group = "first") {
    Tiling tiling;
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);
    if (second != HCCL_CMD_INVALID) {
        config.SetOpType(second);
        config.SetAlgConfig(Algorithm(second));
        config.SetGroupName(group);
        config.GetTiling(tiling.second);
    }
    return rank.Tiling(tiling);
}

// Element i of a rank's input, and its sum over the ranks.
inline int32_t Value(uint32_t rank, uint32_t i) { return 100003 * rank + 7 * i + 1; }
inline int32_t Total(uint32_t ranks, uint32_t i) { return 100003 * (ranks * (ranks - 1) / 2) + ranks * (7 * i + 1); }

inline GM_ADDR Input(Rank& rank, uint32_t ints = 256, const char* name = "x") {
    GM_ADDR buffer = rank.Alloc(name, ints * sizeof(int32_t));
    for (uint32_t i = 0; i < ints; i++) Ints(buffer)[i] = Value(rank.Id(), i);
    return buffer;
}

inline GM_ADDR Output(Rank& rank, uint32_t ints = 256, const char* name = "y") {
    GM_ADDR buffer = rank.Alloc(name, ints * sizeof(int32_t));
    memset(buffer, kBlank, ints * sizeof(int32_t));
    return buffer;
}

inline GM_ADDR Zeros(Rank& rank, uint64_t bytes, const char* name) {
    return static_cast<GM_ADDR>(memset(rank.Alloc(name, bytes), 0, bytes));
}

template <class Formula>
void ExpectEach(Rank& rank, GM_ADDR buffer, uint32_t ints, Formula expected) {
    uint32_t i = 0;
    while (i < ints && Ints(buffer)[i] == expected(i)) i++;
    rank.Expect(i == ints, "the output holds the expected values");
}

inline void ExpectTotals(Rank& rank, GM_ADDR buffer, uint32_t ints) {
    ExpectEach(rank, buffer, ints, [ranks = rank.Count()](uint32_t i) { return Total(ranks, i); });
}
