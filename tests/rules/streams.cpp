// Each rank launches on two streams. A3 has 48 AIVs, so two launches of 32 blocks do not fit together.
// case: --platform a3 --ranks 2 --blocks 32 => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=shared_output => data-race
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=shared_output+one_stream => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=shared_output+join_between => pass
// case: --platform a3 --ranks 2 --blocks 2 -DCASE=host_writes => data-race
// case: --platform a3 --ranks 2 --blocks 24 -DCASE=barrier => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=barrier => deadlock
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=barrier+at_once => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=barrier+declared => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=barrier+no_join => deadlock
// Only block 0 waits for the next rank, so the others make room, unless a barrier keeps them.
// case: --platform a3 --ranks 4 --blocks 32 -DCASE=at_once+ring => pass
// case: --platform a3 --ranks 4 --blocks 32 -DCASE=at_once+ring+barrier => deadlock
// case: --platform a3 --ranks 4 --blocks 32 -DCASE=at_once+ring+barrier+host_barrier => deadlock
// case: --platform a3 --ranks 4 --blocks 32 -DCASE=at_once+ring+barrier+join_between => pass
// case: --platform a3 --ranks 16 --blocks 32 -DCASE=at_once+ring+barrier+open_ring => pass
// case: --platform a3 --ranks 4 --blocks 32 -DCASE=at_once+ring+barrier+second_alone => pass
// case: --platform a3 --ranks 2 --blocks 24 -DCASE=at_once+barrier+awaits_first => pass
// case: --platform a3 --ranks 2 --blocks 32 -DCASE=at_once+barrier+awaits_first => deadlock
// case: --platform a2,950 --ranks 2 --blocks 2 -DCASE=collectives => pass
#include "common.h"

constexpr uint32_t kFlagBytes = 512;

__aicore__ GM_ADDR WindowOf(uint32_t rank) {
    auto* context = reinterpret_cast<__gm__ HcclOpResParam*>(GetHcclContext<HCCL_GROUP_ID_0>());
    const bool isOwn = rank == context->localUsrRankId;
    return reinterpret_cast<GM_ADDR>(isOwn ? context->localWindowsIn : context->remoteRes[rank].nextDevicePtr->windowsIn);
}

__aicore__ void Work(GM_ADDR y, GM_ADDR own, uint32_t next, uint32_t which, bool waits) {
    if (GetBlockIdx() == 0) {
        Ints(y)[0] = 1 + which;
        Flush(y);
        if (Is("ring") || Is("awaits_first")) Post(WindowOf(next) + which * kFlagBytes, 1);
        while (waits && Peek(own + (Is("awaits_first") ? 0 : which * kFlagBytes)) != 1) {
        }
    }
    if (Is("barrier")) SyncAll<true>();
}

__global__ __aicore__ void Plain(GM_ADDR y, GM_ADDR own, uint32_t next, uint32_t which, bool waits) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Work(y, own, next, which, waits);
}

__schedmode__(1) __global__ __aicore__ void Declared(GM_ADDR y, GM_ADDR own, uint32_t next, uint32_t which, bool waits) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Work(y, own, next, which, waits);
}

__global__ __aicore__ void Reduce(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling);
    hccl.Wait(hccl.AllReduce<true>(x, y, kLine, kInt32, kSum));
    SyncAll<true>();
    hccl.Finalize();
}

void Collectives(Rank& rank) {
    GM_ADDR x = Input(rank);
    GM_ADDR sums[] = {Output(rank), Output(rank)};
    for (uint32_t stream : {0, 1}) {
        Mc2CcTilingConfig config = Config(HCCL_CMD_ALLREDUCE);
        config.SetGroupName(stream == 0 || Is("one_group") ? "first" : "second");
        rank.LaunchOn(stream, Reduce, x, sums[stream], MakeTiling(rank, config));
    }
    rank.Join();
    for (GM_ADDR sum : sums) ExpectTotals(rank, sum, kLine);
}

HCCL_SCHED_HOST(rank) {
    if (Is("collectives")) return Collectives(rank);
    GM_ADDR y = Output(rank);
    GM_ADDR own = rank.Window();
    const uint32_t next = Is("awaits_first") ? rank.Id() : (rank.Id() + 1) % rank.Count();
    rank.SetScheduleMode(Is("at_once"));
    for (uint32_t which : {0, 1}) {
        const bool isAlone = (Is("open_ring") && rank.Id() == 0) || (Is("second_alone") && which == 1);
        const bool waits = Is("awaits_first") ? which == 1 : Is("ring") && !isAlone;
        rank.LaunchOn(Is("one_stream") ? 0 : which, Is("declared") ? Declared : Plain,
                      At(y, Is("shared_output") ? 0 : which * kLine), own, next, which, waits);
        if (Is("join_between")) rank.Join();
        if (Is("host_barrier")) rank.Barrier();
    }
    if (Is("host_writes")) Ints(y)[0] = 7;
    if (Is("no_join")) return;
    rank.Join();
    rank.Expect(Ints(y)[Is("shared_output") ? 0 : kLine] == 2, "the second launch has stored");
}
