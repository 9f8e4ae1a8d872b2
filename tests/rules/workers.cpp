// Which core talks to the server, in a kernel with both kinds of core.
// case: --platform a2,950 -DCASE=on_aiv => pass
// case: --platform a2,950 -DCASE=on_aic => pass
// case: --platform a2,950 -DCASE=aic_idle => pass
// case: --platform a2,950 -DCASE=aiv_idle => pass
// case: --platform a2,950 -DCASE=block_3 => pass
// case: --platform a2,a3,950 => two-workers
// case: --platform 950 -DCASE=aicpu => two-workers with unsupported-call
// case: --platform a2,950 -DCASE=aic_only_inits => pass
// case: --platform 950 --ccu-revision b -DCASE=aic_only_inits => two-workers
// case: --platform 950 --ccu-revision b -DCASE=aic_only_inits+barrier_after_init => pass
// case: --platform a2,950 --blocks 1 -DCASE=block_3 => no-worker
// case: --platform a2,950 -DCASE=on_aic+aic_idle => no-worker
// case: --platform a2,950 -DCASE=on_aiv+aiv_idle => no-worker
// case: --platform a2,950 -DCASE=on_aiv+worker_leaves => no-worker
// case: --platform a2,950 -DCASE=on_aiv+worker_skips_prepare => no-worker
// case: --platform a2,950 -DCASE=on_aiv+worker_skips_commit => no-worker|too-few-commits
// case: --platform a2,950 -DCASE=aic_only_inits+aic_commits => core-kind-mismatch
// case: --platform a2,950 -DCASE=aic_only_inits+aic_waits => core-kind-mismatch
// case: --platform a2 -DCASE=aic_only_inits+aic_queries => core-kind-mismatch
// case: --platform a2,950 -DCASE=aic_only_inits+aic_finalizes => core-kind-mismatch
// case: --platform a2,950 -DCASE=aic_only_inits+aic_finalizes+aiv_does_not => core-kind-mismatch
// case: --platform 950 -DCASE=on_aiv+aic_only_inits+aic_waits => core-kind-mismatch
// case: --platform a2 -DCASE=on_aiv+aic_only_inits+aic_waits => pass with invalid-handle
// case: --platform a2,950 -DCASE=on_aiv+aic_only_inits+aic_finalizes => pass
#include "common.h"

constexpr HcclServerConfig kOnAiv{CoreType::ON_AIV, 0}, kOnAic{CoreType::ON_AIC, 1}, kBlock3{CoreType::DEFAULT, 3};

template <HcclServerType server, const auto& config = DEFAULT_CFG>
__global__ __aicore__ void Mixed(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
    const bool cube = g_coreType == AIC, firstAiv = !cube && GetBlockIdx() == 0;
    if (Is(cube ? "aic_idle" : "aiv_idle") || (firstAiv && Is("worker_leaves"))) return SyncAll<false>();
    Started<server, config> hccl(tiling);
    if (Is("barrier_after_init")) SyncAll<false>();
    if (cube && Is("aic_only_inits")) {
        if (Is("aic_commits")) hccl.Commit(0);
        if (Is("aic_waits")) hccl.Wait(0);
        if (Is("aic_queries")) hccl.Query(0);
        SyncAll<false>();
        if (Is("aic_finalizes")) hccl.Finalize();
        return;
    }
    if (!(firstAiv && Is("worker_skips_prepare"))) {
        const HcclHandle handle = hccl.AllReduce(x, y, kLine, kInt32, kSum);
        if (!(firstAiv && Is("worker_skips_commit"))) hccl.Commit(handle), hccl.Wait(handle);
    }
    SyncAll<false>();
    if (!Is("aiv_does_not")) hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    auto kernel = Is("aicpu") ? Mixed<kAicpu> : Mixed<kNative>;
    if (Is("on_aiv")) kernel = Mixed<kNative, kOnAiv>;
    if (Is("on_aic")) kernel = Mixed<kNative, kOnAic>;
    if (Is("block_3")) kernel = Mixed<kNative, kBlock3>;
    GM_ADDR y = Output(rank);
    rank.Launch(kernel, Input(rank), y, MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE)));
    ExpectTotals(rank, y, kLine);
}
