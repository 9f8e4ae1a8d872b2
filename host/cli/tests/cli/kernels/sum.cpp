// Two AllReduce tasks of ROUNDS rounds each. The other macros plant faults.
#include <cstddef>
#include <cstdio>

#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

#ifndef ROUNDS
#define ROUNDS 2
#endif
#ifndef LAUNCHES
#define LAUNCHES 1
#endif
#ifndef CAPACITY
#define CAPACITY (2 * ROUNDS * kCount)
#endif
constexpr uint32_t kCount = 64;
constexpr HcclDataType kType = HcclDataType::HCCL_DATA_TYPE_INT32;
constexpr HcclServerType kServer =
    __NPU_ARCH__ == 3510 ? HcclServerType::HCCL_SERVER_TYPE_CCU : HcclServerType::HCCL_SERVER_TYPE_AICPU;

struct SumTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
    uint32_t launchesLeft;
};

extern "C" __global__ __aicore__ void sum(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA_WITH_STRUCT(SumTiling, tiling, tilingGm);
    Hccl<kServer> hccl;
    hccl.InitV2(GetHcclContext<0>(), &tiling);
    hccl.SetCcTilingV2(offsetof(SumTiling, cc));
    [[maybe_unused]] const bool last = hccl.GetRankId() + 1 == hccl.GetRankDim() && tiling.launchesLeft == 0;
    for (uint32_t task = 0; task < 2; task++) {
        const uint64_t at = task * ROUNDS * kCount * sizeof(int32_t);
        uint32_t count = kCount;
#ifdef LAST_RANK_SENDS_LESS
        if (last && task == 1) count /= 2;
#endif
        const HcclHandle handle = hccl.AllReduce(x + at, y + at, count, kType, HcclReduceOp::HCCL_REDUCE_SUM, ROUNDS);
#ifdef LAST_RANK_STALLS
        if (last && task == 1) CrossCoreWaitFlag(3);
#endif
        for (uint32_t round = 0; round < ROUNDS; round++) {
            hccl.Commit(handle);
#ifdef POLL
            if (hccl.Query(handle) > ROUNDS) return;
#endif
            hccl.Wait(handle);
        }
#ifdef SURPLUS_COMMIT
        hccl.Commit(handle);
#endif
    }
#ifndef NO_BARRIER
    SyncAll<true>();
#endif
#ifndef NO_FINALIZE
    hccl.Finalize();
#endif
}

HCCL_SCHED_HOST(rank) {
    SumTiling tiling{};
    Mc2CcTilingConfig config("group", 2, "AllReduce=level0:doublering", 0, kType, kType);
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);
#ifdef SAVE_TILING
    if (FILE* file = std::fopen(SAVE_TILING, "wb")) {
        std::fwrite(&tiling, sizeof tiling, 1, file);
        std::fclose(file);
    }
#endif
    const uint32_t total = 2 * ROUNDS * kCount;
    GM_ADDR x = rank.Alloc("x", total * sizeof(int32_t));
    GM_ADDR y = rank.Alloc("y", CAPACITY * sizeof(int32_t));
    for (uint32_t i = 0; i < total; i++) reinterpret_cast<int32_t*>(x)[i] = 1;
    for (tiling.launchesLeft = LAUNCHES; tiling.launchesLeft-- > 0;) rank.Launch(sum, x, y, rank.Tiling(tiling));
    rank.Expect(reinterpret_cast<int32_t*>(y)[total - 1] == static_cast<int32_t>(rank.Count()), "y holds the sum");
#ifdef SAY
    std::printf("%s\n", SAY);
    rank.Expect(false, SAY);
#endif
}
