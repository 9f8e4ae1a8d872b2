// Ending a launch, and starting the next, under both CCU revisions.
// case: --platform a2,a3,950 -DCASE=relaunch => pass
// case: --platform 950 -DCASE=aicpu+relaunch => pass with unsupported-call
// case: --platform a2,a3,950 -DCASE=no_barrier => early-finalize
// case: --platform 950 -DCASE=aicpu+no_barrier => early-finalize with unsupported-call
// case: --platform a2,950 --blocks 1 -DCASE=no_barrier => pass
// case: --platform a2,950 -DCASE=barrier_before_wait => early-finalize
// case: --platform a2,950 -DCASE=no_barrier+flag_barrier => pass
// case: --platform a2,950 -DCASE=no_barrier+followers_report => pass
// case: --platform a2,950 --blocks 3 -DCASE=no_barrier+followers_report => early-finalize
// case: --platform a2 -DCASE=no_barrier+followers_query => early-finalize
// case: --platform a2 -DCASE=followers_query => pass
// case: --platform a2,950 -DCASE=worker_finalizes => pass
// case: --platform 950 --ccu-revision b => pass
// case: --platform 950 --ccu-revision b -DCASE=no_barrier => pass with early-finalize
// case: --platform 950 --ccu-revision b -DCASE=relaunch => data-race
// case: --platform 950 --ccu-revision b -DCASE=relaunch+barrier_after_init => pass
// case: --platform a2,a3,950 -DCASE=never => missing-finalize
// case: --platform a2,950 -DCASE=follower_finalizes => missing-finalize|no-worker
// case: --platform a2,950 -DCASE=one_rank_forgets => missing-finalize
// case: --platform a2,950 -DCASE=prepare_after => use-after-finalize
// case: --platform a2,950 -DCASE=commit_after => use-after-finalize
// case: --platform a2,950 -DCASE=wait_after => use-after-finalize
// case: --platform a2,950 -DCASE=finalize_after => use-after-finalize
// case: --platform a2,950 -DCASE=init_after => use-after-finalize
// case: --platform a2,950 -DCASE=new_object_after => use-after-finalize|double-init
// case: --platform a2,950 -DCASE=rank_after => pass
// case: --platform a2,a3 -DCASE=empty => pass
// case: --platform 950 -DCASE=aicpu+empty => pass with unsupported-call
// case: --platform 950 -DCASE=empty => empty-finalize
// case: --platform a2,950 -DCASE=empty+never => missing-finalize
#include "common.h"

template <HcclServerType server>
__global__ __aicore__ void End(GM_ADDR x, GM_ADDR y, GM_ADDR flag, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    const int64_t core = GetBlockIdx();
    if (Is("barrier_after_init")) SyncAll();
    const HcclHandle handle = Is("empty") ? 0 : hccl.template AllReduce<true>(x, y, kLine, kInt32, kSum);
    if (Is("barrier_before_wait")) SyncAll();
    if (Is("followers_query") && core != 0) {
        while (hccl.Query(handle) < 1) {
        }
    } else if (!Is("empty")) {
        hccl.Wait(handle);
    }
    if (!Is("no_barrier") && !Is("barrier_before_wait")) SyncAll();
    if (Is("flag_barrier")) CrossCoreSetFlag<0, PIPE_MTE3>(2), CrossCoreWaitFlag(2);
    if (Is("followers_report") && core == 1) Post(flag, 1);
    while (Is("followers_report") && core == 0 && Peek(flag) == 0) {
    }

    if (Is("never") || (Is("one_rank_forgets") && hccl.GetRankId() == 1)) return;
    if ((Is("worker_finalizes") && core != 0) || (Is("follower_finalizes") && core == 0)) return;
    hccl.Finalize();
    if (Is("prepare_after")) hccl.AllReduce(x, y, kLine, kInt32, kSum);
    if (Is("commit_after")) hccl.Commit(handle);
    if (Is("wait_after")) hccl.Wait(handle);
    if (Is("finalize_after")) hccl.Finalize();
    if (Is("init_after")) hccl.InitV2(GetHcclContext<0>(), &hccl.tiling);
    if (Is("new_object_after")) Started<server>(tiling).template AllReduce<true>(x, y, kLine, kInt32, kSum);
    if (Is("rank_after")) hccl.GetRankId();
}

HCCL_SCHED_HOST(rank) {
    for (int launch = 0; launch < (Is("relaunch") ? 3 : 1); launch++) {
        GM_ADDR y = Output(rank);
        rank.Launch(ON_SERVER(End), Input(rank), y, Zeros(rank, 64, "flag"),
                    MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE)));
        if (!Is("empty")) ExpectTotals(rank, y, kLine);
    }
}
