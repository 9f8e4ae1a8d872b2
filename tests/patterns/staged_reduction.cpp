// Four tiles under one driver core: followed by Query, reduced in two stages, or chained over two communicators.
// case: --platform a2,a3 -DCASE=query => pass
// case: --platform 950 -DCASE=aicpu+query => pass with unsupported-call
// case: --platform a2 --ranks 3 --blocks 3 -DCASE=query => pass
// case: --platform a2 -DCASE=query+one_tile_ahead => recv-race
// case: --platform a2 -DCASE=query+exact_count => deadlock
// case: --platform a2,a3 --ranks 3 -DCASE=two_stages => pass with wait-order
// case: --platform 950 -DCASE=aicpu+two_stages => pass with unsupported-call wait-order
// case: --platform 950 -DCASE=two_stages => commit-order
// case: --platform a3 -DCASE=two_stages+no_second_barrier => send-race|recv-race with wait-order
// case: --platform a3 --ranks 3 -DCASE=chained => pass
// case: --platform a3 -DCASE=chained+no_link_back => send-race|recv-race
#include "../rules/common.h"

constexpr uint32_t kTiles = 4;

template <class Client>
__aicore__ inline void FollowByQuery(Client& hccl, GM_ADDR x, GM_ADDR middle, GM_ADDR y, GM_ADDR progress,
                                     uint32_t tile) {
    const uint32_t core = GetBlockIdx();
    const HcclHandle handle = core == 0 ? hccl.template AllReduce<true>(x, middle, tile, kInt32, kSum, kTiles) : 0;
    for (int32_t done = 0; done < static_cast<int32_t>(kTiles);) {
        if (core == 0) {
            int32_t finished;
            do finished = hccl.Query(handle);
            while (Is("exact_count") ? finished != done + 1 : finished <= done);
            Ints(progress)[0] = finished + (finished == 2 && Is("one_tile_ahead"));
            Flush(progress);
        }
        SyncAll();
        Flush(progress);
        for (const int32_t ready = Ints(progress)[0]; done < ready; done++) {
            if (core == 1) Copy(At(y, done * tile), At(middle, done * tile), tile);
        }
        SyncAll();
    }
}

// An AlltoAll brings each rank its share of a tile, and an in-place AllGather spreads the sums.
template <class Client>
__aicore__ inline void ReduceInTwoStages(Client& hccl, GM_ADDR x, GM_ADDR middle, GM_ADDR y, uint32_t tile) {
    const bool driver = GetBlockIdx() == 0;
    const uint32_t share = hccl.GetRankId() * kLine;
    HcclHandle exchanges[kTiles] = {}, gathers[kTiles] = {};
    for (uint32_t pair = 0; pair < kTiles && driver; pair += 2) {
        for (uint32_t t : {pair, pair + 1})
            exchanges[t] = hccl.AlltoAll(At(x, t * tile), At(middle, t * tile), kLine, kInt32);
        for (uint32_t t : {pair, pair + 1})
            gathers[t] = hccl.AllGather(At(y, t * tile + share), At(y, t * tile), kLine, kInt32, 0);
    }
    for (uint32_t step = 0; step <= kTiles; step++) {
        if (driver && step < kTiles) hccl.Commit(exchanges[step]);
        if (step == 0) continue;
        if (driver) hccl.Wait(exchanges[step - 1]);
        SyncAll();
        for (uint32_t i = 0, at = (step - 1) * tile; i < kLine && GetBlockIdx() == 1; i++) {
            int32_t sum = 0;
            for (uint32_t from = i; from < tile; from += kLine) sum += Ints(middle)[at + from];
            Ints(y)[at + share + i] = sum;
        }
        FlushAll(y);
        if (!Is("no_second_barrier")) SyncAll();
        if (driver) hccl.Commit(gathers[step - 1]);
    }
    for (uint32_t t = 0; t < kTiles && driver; t++) hccl.Wait(gathers[t]);
}

// Every tile passes through the same line of `middle`, so each communicator waits for the other.
template <HcclServerType server>
__aicore__ inline void ChainGroups(Started<server>& first, GM_ADDR x, GM_ADDR middle, GM_ADDR y, uint32_t tile) {
    Hccl<server> second;
    second.InitV2(GetHcclContext<1>(), &first.tiling);
    second.SetCcTilingV2(offsetof(Tiling, second));
    for (uint32_t t = 0; t < kTiles; t++) {
        if (t > 0 && !Is("no_link_back")) first.InterHcclGroupSync(1, t - 1);
        second.InterHcclGroupSync(0,
                                  first.template ReduceScatter<true>(At(x, t * tile), middle, kLine, kInt32, kSum, 0));
        second.template AllGather<true>(middle, At(y, t * tile), kLine, kInt32, 0);
    }
    for (uint32_t t = 0; t < kTiles; t++) second.Wait(t);
    SyncAll();
    second.Finalize();
}

template <HcclServerType server>
__global__ __aicore__ void Reduce(GM_ADDR x, GM_ADDR middle, GM_ADDR y, GM_ADDR progress, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling, Is("two_stages"));
    const uint32_t tile = hccl.GetRankDim() * kLine;
    if (Is("query")) FollowByQuery(hccl, x, middle, y, progress, tile);
    if (Is("two_stages")) ReduceInTwoStages(hccl, x, middle, y, tile);
    if (Is("chained")) ChainGroups(hccl, x, middle, y, tile);
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t ints = kTiles * rank.Count() * kLine;
    const HcclCMDType op = Is("query")     ? HCCL_CMD_ALLREDUCE
                           : Is("chained") ? HCCL_CMD_REDUCE_SCATTER
                                           : HCCL_CMD_ALLTOALL;
    GM_ADDR y = Output(rank, ints);
    rank.Launch(ON_SERVER(Reduce), Input(rank, ints), Output(rank, ints, "middle"), y, rank.Alloc("progress", 64),
                MakeTiling(rank, Config(op), HCCL_CMD_ALLGATHER, Is("chained") ? "second" : "first"));
    ExpectTotals(rank, y, ints);
}
