// The CCU moves at most 256 MiB to one peer in one round. The buffers are never touched.
// case: --platform 950 --window-bytes 2147483648 -DCASE=half => pass
// case: --platform 950 --window-bytes 2147483648 -DCASE=half+repeat_4 => pass
// case: --platform 950 --window-bytes 2147483648 --ranks 3 -DCASE=half => pass with transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=whole => pass with transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=over => transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=over+gather => transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=over+scatter => transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=over+varied => transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=whole+varied => transfer-too-large
// case: --platform 950 --window-bytes 2147483648 -DCASE=half+varied => pass
// case: --platform 950 --window-bytes 2147483648 -DCASE=whole+reduce => pass
// case: --platform 950 --window-bytes 2147483648 -DCASE=over+reduce => transfer-too-large
// case: --platform 950 -DCASE=half+scatter => window-misuse
// case: --platform 950 -DCASE=aicpu+over => pass with unsupported-call
// case: --platform a2,a3 -DCASE=over+scatter => pass
#include "common.h"

template <HcclServerType server>
__global__ __aicore__ void Large(GM_ADDR x, GM_ADDR y, uint64_t count, uint8_t repeat, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    uint64_t counts[2] = {count, count}, starts[2] = {0, count};
    const HcclHandle handle = Is("gather")    ? hccl.AllGather(x, y, count, kInt32, 0)
                              : Is("scatter") ? hccl.ReduceScatter(x, y, count, kInt32, kSum, 0)
                              : Is("reduce")  ? hccl.AllReduce(x, y, count, kInt32, kSum)
                              : Is("varied")  ? hccl.AlltoAllV(x, counts, starts, kInt32, y, counts, starts, kInt32)
                                              : hccl.AlltoAll(x, y, count, kInt32, count * repeat, repeat);
    for (uint32_t round = 0; round < repeat; round++) hccl.Commit(handle), hccl.Wait(handle);
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    constexpr uint64_t kLimit = (256 << 20) / sizeof(int32_t);
    const uint64_t count = Is("over") ? kLimit + 1 : Is("whole") ? kLimit : Is("half") ? kLimit / 2 : 0;
    const HcclCMDType op = Is("gather")    ? HCCL_CMD_ALLGATHER
                           : Is("scatter") ? HCCL_CMD_REDUCE_SCATTER
                           : Is("reduce")  ? HCCL_CMD_ALLREDUCE
                           : Is("varied")  ? HCCL_CMD_ALLTOALLV
                                           : HCCL_CMD_ALLTOALL;
    rank.Launch(ON_SERVER(Large), rank.Alloc("x", 1 << 30), rank.Alloc("y", 1 << 30), count, Is("repeat_4") ? 4 : 1,
                MakeTiling(rank, Config(op)));
}
