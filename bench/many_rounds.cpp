// 63 AllReduces of ROUNDS rounds each, one round in flight, to show how a check grows with the number of events.
#include "kernel_operator.h"
#include "hccl_sched/host.h"

using namespace AscendC;

#ifndef ROUNDS
#define ROUNDS 1
#endif
constexpr uint32_t kTasks = 63;
constexpr uint32_t kCount = 64;
constexpr uint32_t kTaskBytes = ROUNDS * kCount * sizeof(int32_t);
constexpr HcclDataType kType = HcclDataType::HCCL_DATA_TYPE_INT32;
constexpr HcclReduceOp kSum = HcclReduceOp::HCCL_REDUCE_SUM;

struct Tiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
};

extern "C" __global__ __aicore__ void many_rounds(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA_WITH_STRUCT(Tiling, tiling, tilingGm);
    if ASCEND_IS_AIV {
        Hccl<HcclServerType::HCCL_SERVER_TYPE_CCU> hccl;
        hccl.InitV2(GetHcclContext<0>(), &tiling);
        hccl.SetCcTilingV2(offsetof(Tiling, cc));
        for (uint32_t task = 0; task < kTasks; task++) {
            const uint64_t start = task * kTaskBytes;
            const HcclHandle handle = hccl.AllReduce(x + start, y + start, kCount, kType, kSum, ROUNDS);
            for (uint32_t round = 0; round < ROUNDS; round++) {
                hccl.Commit(handle);
                hccl.Wait(handle);
            }
        }
        SyncAll<true>();
        hccl.Finalize();
    }
}

HCCL_SCHED_HOST(rank) {
    Tiling tiling{};
    Mc2CcTilingConfig config("group", static_cast<uint32_t>(HcclCMDType::HCCL_CMD_ALLREDUCE), "", kSum, kType, kType);
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);
    GM_ADDR x = rank.Alloc("x", kTasks * kTaskBytes);
    GM_ADDR y = rank.Alloc("y", kTasks * kTaskBytes);
    memset(x, 1, kTasks * kTaskBytes);
    rank.Launch(many_rounds, x, y, rank.Tiling(tiling));
    rank.Expect(y[kTasks * kTaskBytes - 1] == rank.Count(), "the last round has left its sum");
}
