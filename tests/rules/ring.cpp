// Many handles and many rounds: the limit of 63 tasks, and the CCU's ring of 64 slots.
// case: --platform a2,a3,950 -DCASE=tasks_63 => pass
// case: --platform 950 -DCASE=aicpu+tasks_63 => pass with unsupported-call
// case: --platform a2,a3,950 -DCASE=tasks_64 => too-many-tasks
// case: --platform 950 -DCASE=aicpu+tasks_64 => too-many-tasks with unsupported-call
// case: --platform a2,950 -DCASE=in_step => pass
// case: --platform 950 --ccu-revision b -DCASE=in_step => pass
// case: --platform a2,950 -DCASE=in_step+alone => pass
// case: --platform 950 -DCASE=in_step+batches+no_barriers => ring-overrun
// case: --platform 950 -DCASE=in_step+no_barriers => pass
// case: --platform a2 -DCASE=in_step+no_barriers => pass
// case: --platform 950 -DCASE=in_step+batches => pass
// case: --platform a2 -DCASE=at_once => pass
// case: --platform 950 -DCASE=at_once+rounds_32 => pass
// case: --platform 950 -DCASE=at_once+one_handle+alone => pass with ring-overrun
// case: --platform 950 -DCASE=at_once+alone => pass with ring-overrun
// case: --platform 950 -DCASE=at_once+one_handle+no_barriers => ring-overrun
// case: --platform 950 -DCASE=overtake+alone => ring-overrun|commit-order
// case: --platform a2 -DCASE=overtake+alone => pass
#include "common.h"

template <HcclServerType server>
__global__ __aicore__ void Rounds(GM_ADDR x, GM_ADDR y, uint32_t tasks, uint32_t rounds, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    SyncAll();
    for (uint32_t at = 0; at < tasks * rounds; at += rounds) {
        if (Is("at_once") || (Is("overtake") && at < 3 * rounds)) {
            hccl.template AllReduce<true>(At(x, at), At(y, at), 1, kInt32, kSum, rounds);
        } else {
            hccl.AllReduce(At(x, at), At(y, at), 1, kInt32, kSum, rounds);
        }
    }
    const uint32_t total = tasks * rounds, batch = Is("batches") ? 64 : 1;
    const bool barriers = !Is("no_barriers");
    uint32_t committed = Is("at_once") ? total : Is("overtake") ? 3 * rounds : 0;
    for (uint32_t waited = 0; waited < total; waited++) {
        const uint32_t due = Is("overtake") && waited == 30 ? total : (waited / batch + 1) * batch;
        while (committed < due && committed < total) hccl.Commit(committed++ / rounds);
        hccl.Wait(waited / rounds);
        if (barriers && waited % 32 == 31) SyncAll();
    }
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t tasks = Is("tasks_63") ? 63 : Is("tasks_64") ? 64 : Is("overtake") ? 4 : Is("one_handle") ? 1 : 2;
    const uint32_t rounds = tasks > 4 ? 3 : Is("overtake") ? 40 : Is("rounds_32") ? 32 : Is("in_step") ? 255 : 100;
    const uint32_t total = tasks * rounds;
    if (Is("alone")) rank.SetBlockDim(1);
    for (int launch = 0; launch < 2; launch++) {
        GM_ADDR y = Output(rank, total);
        rank.Launch(ON_SERVER(Rounds), Input(rank, total), y, tasks, rounds,
                    MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE)));
        ExpectTotals(rank, y, total);
    }
}
