// Each rank makes another number of calls between two collectives, so that no two ranks fold in a timeline.
#include <cstddef>

#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

#ifndef BARRIERS
#define BARRIERS 1
#endif
constexpr HcclDataType kType = HcclDataType::HCCL_DATA_TYPE_INT32;

struct Tiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
};

extern "C" __global__ __aicore__ void uneven(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA_WITH_STRUCT(Tiling, tiling, tilingGm);
    Hccl<HcclServerType::HCCL_SERVER_TYPE_CCU> hccl;
    hccl.InitV2(GetHcclContext<0>(), &tiling);
    hccl.SetCcTilingV2(offsetof(Tiling, cc));
    const HcclHandle handle = hccl.AllReduce(x, y, 8, kType, HcclReduceOp::HCCL_REDUCE_SUM, 2);
    for (int round = 0; round < 2; round++) {
        hccl.Commit(handle);
        hccl.Wait(handle);
        for (uint32_t call = 0; call < BARRIERS + hccl.GetRankId(); call++) SyncAll<true>();
    }
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    Tiling tiling{};
    Mc2CcTilingConfig config("group", 2, "AllReduce=level0:doublering", 0, kType, kType);
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);
    GM_ADDR x = rank.Alloc("x", 64);
    std::memset(x, 0, 64);
    rank.Launch(uneven, x, rank.Alloc("y", 64), rank.Tiling(tiling));
}
