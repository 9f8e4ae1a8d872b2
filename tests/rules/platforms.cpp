// Calls and options that a platform lacks.
// case: --platform a2,a3 -DCASE=query => pass
// case: --platform 950 -DCASE=aicpu+query => pass with unsupported-call
// case: --platform 950 -DCASE=query => unsupported-call
// case: --platform a2,a3 -DCASE=window_in+window_out => pass
// case: --platform 950 -DCASE=window_in => unsupported-call
// case: --platform 950 -DCASE=window_out => unsupported-call
// case: --platform 950 -DCASE=aicpu+window_in => unsupported-call
// case: --platform a2,a3 -DCASE=window_in+past_last => bad-window-rank
// case: --platform a2,a3 -DCASE=window_out+past_last => bad-window-rank
// case: --platform a3 -DCASE=queue_count => pass
// case: --platform a2,950 -DCASE=queue_count => unsupported-call
// case: --platform a2,950 -DCASE=queue_barrier => unsupported-call
// case: --platform a2,950 -DCASE=group_sync => unsupported-call
// case: --platform 950 -DCASE=aicpu+group_sync => unsupported-call
// case: --platform a2,950 -DCASE=iterate => unsupported-call
// case: --platform a2,a3 -DCASE=write => unsupported-call
// case: --platform 950 -DCASE=aicpu+write => unsupported-call
// case: --platform 950 -DCASE=batch => unsupported-call
// case: --platform 950 -DCASE=aicpu+batch => unsupported-call
// case: --platform a2 -DCASE=step => unsupported-call
// case: --platform a2,a3 -DCASE=no_sync => async-finalize
// case: --platform 950 -DCASE=no_sync => pass with async-finalize
#include "common.h"

template <HcclServerType server>
__global__ __aicore__ void Probe(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling, Is("write") || Is("batch"));
    const HcclHandle handle = hccl.template AllReduce<true>(x, y, kLine, kInt32, kSum);
    const uint32_t peer = hccl.GetRankDim() - !Is("past_last");
    uint16_t slice;
    if (Is("query")) hccl.Query(handle);
    if (Is("window_in")) hccl.GetWindowsInAddr(peer);
    if (Is("window_out")) hccl.GetWindowsOutAddr(peer);
    if (Is("queue_count")) hccl.GetQueueNum();
    if (Is("queue_barrier")) hccl.QueueBarrier(0);
    if (Is("group_sync")) hccl.InterHcclGroupSync(1, handle);
    if (Is("iterate")) hccl.Iterate(handle, &slice, 1);
    if (Is("write")) hccl.AlltoAllvWrite(x, x + 32, x, 0, 8);
    if (Is("batch")) hccl.BatchWrite(x, 1);
    hccl.Wait(handle);
    SyncAll();
    if (Is("no_sync")) return hccl.template Finalize<false>();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    auto config = Config(HCCL_CMD_ALLREDUCE);
    if (Is("step")) config.SetStepSize(1);
    const HcclCMDType second = Is("write")   ? HCCL_CMD_HALF_ALLTOALLV
                               : Is("batch") ? HCCL_CMD_BATCH_WRITE
                                             : HCCL_CMD_INVALID;
    GM_ADDR y = Output(rank);
    rank.Launch(ON_SERVER(Probe), Input(rank), y, MakeTiling(rank, config, second));
    ExpectTotals(rank, y, kLine);
}
