// How fused matmul operators overlap tiles with a collective. Like them, these use the deprecated Init, and flags
// between the cube cores. The last block is idle.
// case: --platform a2,a3,950 --ranks 3 --blocks 3 -DCASE=gather => pass
// case: --platform a2,950 --blocks 3 -DCASE=gather+no_last_barrier => early-finalize
// case: --platform a2 --blocks 3 -DCASE=gather+tail_unwaited => recv-race
// case: --platform a2,a3,950 --ranks 3 --blocks 3 -DCASE=scatter => pass
// case: --platform a2,950 --blocks 3 -DCASE=scatter+idle_leaves => barrier-divergence
// case: --platform a2,a3,950 --blocks 3 -DCASE=driver => pass with too-few-waits
// case: --platform a2 --blocks 3 -DCASE=driver+in_window => pass with too-few-waits
// case: --platform a2 --blocks 3 -DCASE=driver+reads_all => recv-race with too-few-waits
// case: --platform a3,950 --blocks 3 -DCASE=experts => pass
// case: --platform a3,950 --blocks 3 -DCASE=experts+aivs_only => send-race
#include "../rules/common.h"

constexpr uint32_t kTiles = 3, kTile = 2 * kLine,
                   kRows = (kTiles + 1) * kTile;  // two cores share a tile; one more is the tail

struct Work {
    GM_ADDR x;
    GM_ADDR middle;
    GM_ADDR y;
    GM_ADDR tiling;
};

__aicore__ inline bool Idle() { return GetBlockIdx() >= 2; }
__aicore__ inline void JoinCubes() { CrossCoreSetFlag<0, PIPE_FIX>(5), CrossCoreWaitFlag(5); }

__aicore__ inline void Multiply(GM_ADDR to, GM_ADDR from, uint32_t at) {
    if (!Idle()) Copy(At(to, at + GetBlockIdx() * kLine), At(from, at + GetBlockIdx() * kLine));
}

__aicore__ inline void GatherThenCompute(Hccl<kNative>& hccl, Work w) {
    const HcclHandle tiles = hccl.AllGather<true>(w.x, w.middle, kTile, kInt32, kRows, kTiles);
    const HcclHandle tail =
        hccl.AllGather<true>(At(w.x, kTiles * kTile), At(w.middle, kTiles * kTile), kTile, kInt32, kRows);
    for (uint32_t tile = 0; tile <= kTiles && !Idle(); tile++) {
        if (tile < kTiles || !Is("tail_unwaited")) hccl.Wait(tile < kTiles ? tiles : tail);
        for (uint32_t p = 0; p < hccl.GetRankDim(); p++) Multiply(w.y, w.middle, p * kRows + tile * kTile);
    }
}

__aicore__ inline void ComputeThenScatter(Hccl<kNative>& hccl, Work w) {
    const HcclHandle handle = hccl.ReduceScatter(w.middle, w.y, kTile, kInt32, kSum, kRows, kTiles + 1);
    for (uint32_t tile = 0; tile <= kTiles && !(Idle() && Is("idle_leaves")); tile++) {
        for (uint32_t p = 0; p < hccl.GetRankDim(); p++) Multiply(w.middle, w.x, p * kRows + tile * kTile);
        JoinCubes();
        if (!Idle()) hccl.Commit(handle);
    }
    for (uint32_t tile = 0; tile <= kTiles && !Idle(); tile++) hccl.Wait(handle);
}

__aicore__ inline void OneDriver(Hccl<kNative>& hccl, Work w) {
    const bool driver = GetBlockIdx() == 0;
    if (Is("in_window")) w.middle = hccl.GetWindowsInAddr(hccl.GetRankId());
    const HcclHandle handle =
        driver ? hccl.AllReduce(w.middle, w.y, kTile, kInt32, kSum, kTiles + 1) : INVALID_HANDLE_ID;
    for (uint32_t tile = 0; tile <= kTiles; tile++) {
        Multiply(w.middle, w.x, tile * kTile);
        JoinCubes();
        if (driver) hccl.Commit(handle);
    }
    if (driver) hccl.Wait(handle);
    if (driver && Is("reads_all")) Copy(w.x, At(w.y, kTile), 1);
}

// The cubes multiply, and the first vector core sends each expert's rows.
__aicore__ inline void Experts(Hccl<kNative>& hccl, Work w) {
    const bool driver = g_coreType == AIV && GetBlockIdx() == 0;
    for (uint32_t expert = 0; expert <= kTiles; expert++) {
        uint64_t counts[2] = {kTile, kTile}, starts[2] = {expert * kTile, kRows + expert * kTile};
        if (driver) hccl.AlltoAllV(w.middle, counts, starts, kInt32, w.y, counts, starts, kInt32);
        for (uint32_t p = 0; p < 2 && g_coreType == AIC; p++) Multiply(w.middle, w.x, starts[p]);
        Is("aivs_only") ? SyncAll<true>() : SyncAll<false>();
        if (driver) hccl.Commit(expert);
    }
    for (uint32_t expert = 0; expert <= kTiles && driver; expert++) hccl.Wait(expert);
    if (driver) hccl.Finalize();
}

__global__ __aicore__ void Fused(Work w) {
    Hccl<kNative> hccl;
    hccl.Init(GetHcclContext<0>(), w.tiling);
    hccl.SetCcTiling(w.tiling + offsetof(Tiling, cc));
    if (Is("experts")) return Experts(hccl, w);
    if ASCEND_IS_AIC {
        if (Is("gather")) GatherThenCompute(hccl, w);
        if (Is("scatter")) ComputeThenScatter(hccl, w);
        if (Is("driver")) OneDriver(hccl, w);
        if (Idle() && Is("idle_leaves")) return;
        if (!Is("no_last_barrier")) JoinCubes();
        hccl.Finalize();
    }
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ranks = rank.Count(), ints = ranks * kRows;
    auto config = Config(Is("gather")    ? HCCL_CMD_ALLGATHER
                         : Is("scatter") ? HCCL_CMD_REDUCE_SCATTER
                         : Is("driver")  ? HCCL_CMD_ALLREDUCE
                                         : HCCL_CMD_ALLTOALLV);
    if (Is("in_window")) config.SetSkipBufferWindowCopy(2);
    const Work w{Input(rank, ints), Output(rank, ints, "middle"), Output(rank, ints), MakeTiling(rank, config)};
    rank.Launch(Fused, w);
    ExpectEach(rank, w.y, Is("scatter") || Is("driver") ? kRows : ints, [=](uint32_t i) {
        if (Is("scatter") || Is("driver")) return Total(ranks, Is("scatter") * me * kRows + i);
        return Value(i / kRows, Is("experts") * me * kRows + i % kRows);
    });
}
