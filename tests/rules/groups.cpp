// Two communicators: an AllReduce in the first, and an AllGather of its result in the second.
// case: --platform a3 --ranks 3 => pass
// case: --platform a3 -DCASE=old => pass
// case: --platform a2,a3,950 -DCASE=by_wait => pass
// case: --platform a3 -DCASE=sync_first+waits_both => pass
// case: --platform a3 -DCASE=tasks_63+by_wait => pass
// case: --platform a3 -DCASE=unordered+waits_both => send-race|recv-race
// case: --platform a3 -DCASE=own_group => bad-group-sync
// case: --platform a3 -DCASE=group_2 => bad-group-sync
// case: --platform a3 -DCASE=group_minus_1 => bad-group-sync
// case: --platform a3 -DCASE=unprepared => bad-group-sync
// case: --platform a3 -DCASE=handle_minus_1 => bad-group-sync
// case: --platform a3 -DCASE=source_ends_first => bad-group-sync
// case: --platform a3 -DCASE=source_ends_first+waits_both => bad-group-sync
// case: --platform a3 -DCASE=sync_first+circular => bad-group-sync|deadlock
// case: --platform a3 -DCASE=uncommitted => bad-group-sync
// case: --platform a2,a3,950 -DCASE=by_wait+second_stays_open => missing-finalize
// case: --platform a2,a3 -DCASE=by_wait+same_context => double-init
// case: --platform a2 -DCASE=by_wait+old+second_bare => mixed-init-api
// case: --platform a2,950 -DCASE=by_wait+crossed => deadlock|rank-mismatch
#include "common.h"

__global__ __aicore__ void Chain(GM_ADDR x, GM_ADDR sums, GM_ADDR y, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    if (GetBlockIdx() != 0) return;
    GET_TILING_DATA_WITH_STRUCT(Tiling, tiling, tilingGm);
    Hccl<kNative> first, second;
    if (Is("old")) {
        first.Init(GetHcclContext<0>(), tilingGm);
        first.SetCcTiling(tilingGm + offsetof(Tiling, cc));
        second.Init(GetHcclContext<1>(), Is("second_bare") ? nullptr : tilingGm);
        if (!Is("second_bare")) second.SetCcTiling(tilingGm + offsetof(Tiling, second));
    } else {
        first.InitV2(GetHcclContext<0>(), &tiling);
        first.SetCcTilingV2(offsetof(Tiling, cc));
        second.InitV2(Is("same_context") ? GetHcclContext<0>() : GetHcclContext<1>(), &tiling);
        second.SetCcTilingV2(offsetof(Tiling, second));
    }
    if (Is("crossed") && first.GetRankId() == 1) second.Wait(second.AllGather<true>(x, y, kLine, kInt32, 0));
    if (Is("sync_first")) second.InterHcclGroupSync(0, 0);
    if (Is("circular")) first.InterHcclGroupSync(1, 0);
    const HcclHandle sum = first.AllReduce(x, sums, kLine, kInt32, kSum);
    if (!Is("uncommitted")) first.Commit(sum);
    if (Is("by_wait")) {
        first.Wait(sum);
    } else if (!Is("sync_first") && !Is("unordered")) {
        const int8_t group = Is("own_group") ? 1 : Is("group_2") ? 2 : Is("group_minus_1") ? -1 : 0;
        second.InterHcclGroupSync(group, Is("unprepared") ? 1 : Is("handle_minus_1") ? -1 : sum);
    }
    const HcclHandle gather = second.AllGather<true>(sums, y, kLine, kInt32, 0);
    if (Is("waits_both")) first.Wait(sum);
    if (Is("source_ends_first")) first.Finalize();
    second.Wait(gather);
    for (int task = 1; task < 63 && Is("tasks_63"); task++) {
        first.Wait(first.AllReduce<true>(x, sums, kLine, kInt32, kSum));
        second.Wait(second.AllGather<true>(sums, y, kLine, kInt32, 0));
    }
    if (!Is("source_ends_first")) first.Finalize();
    if (!Is("second_stays_open")) second.Finalize();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR y = Output(rank);
    rank.Launch(Chain, Input(rank), Output(rank, kLine, "sums"), y,
                MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE), HCCL_CMD_ALLGATHER, "second"));
    ExpectEach(rank, y, rank.Count() * kLine, [&](uint32_t i) { return Total(rank.Count(), i % kLine); });
    rank.Expect(rank.Window(0) != rank.Window(1), "each communicator has its own window");
}
