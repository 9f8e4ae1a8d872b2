// The tiling's options, and collectives beside data in the window.
// case: --platform a2 --ranks 3 -DCASE=skip_own => pass
// case: --platform a3,950 --ranks 3 -DCASE=skip_own => pass with unsupported-call
// case: --platform a2 --ranks 3 -DCASE=skip_own+gather => pass
// case: --platform a3,950 --ranks 3 -DCASE=skip_own+gather => pass with unsupported-call
// case: --platform a2 -DCASE=skip_own+unwritten_output => uninitialised-read
// case: --platform a2 -DCASE=copy_1 => pass
// case: --platform a2 --ranks 3 -DCASE=copy_2+from_window => pass
// case: --platform a2 --ranks 3 -DCASE=copy_2+from_window+reduce => pass
// case: --platform a2 -DCASE=copy_2 => window-misuse
// case: --platform a2 -DCASE=copy_2+from_window+offset_by_rank => window-misuse
// case: --platform a2 --window-bytes 1088 -DCASE=copy_2+from_window => out-of-bounds
// case: --platform a3,950 -DCASE=copy_2 => pass with unsupported-call
// case: --platform a2,a3 -DCASE=kept_in_window => pass with window-misuse
// case: --platform 950 -DCASE=kept_in_window => pass
// case: --platform 950 -DCASE=kept_in_window+reduce => pass with window-misuse
// case: --platform 950 -DCASE=kept_in_window+reduce+far_in => pass
// case: --platform a2,a3 -DCASE=debug_1 => pass with bad-tiling
// case: --platform a2 -DCASE=debug_1+no_barrier => pass with bad-tiling
// case: --platform a2,a3,950 -DCASE=debug_4 => pass
#include "common.h"

__global__ __aicore__ void WithOptions(GM_ADDR x, GM_ADDR y, GM_ADDR kept, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling);
    if (kept && GetBlockIdx() == 0) Copy(kept, x);
    hccl.Wait(Is("gather")   ? hccl.AllGather<true>(x, y, kLine, kInt32, 0)
              : Is("reduce") ? hccl.AllReduce<true>(x, y, kLine, kInt32, kSum)
                             : hccl.AlltoAll<true>(x, y, kLine, kInt32));
    if (kept && GetBlockIdx() == 0) Copy(x, kept);
    if (!Is("no_barrier")) SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ints = rank.Count() * kLine;
    auto config = Config(Is("gather") ? HCCL_CMD_ALLGATHER : Is("reduce") ? HCCL_CMD_ALLREDUCE : HCCL_CMD_ALLTOALL);
    config.SetSkipLocalRankCopy(Is("skip_own"));
    config.SetSkipBufferWindowCopy(Is("copy_2") ? 2 : Is("copy_1"));
    if (Is("debug_1") || Is("debug_4")) config.SetDebugMode(Is("debug_1") ? 1 : 4);
    GM_ADDR x = Input(rank);
    GM_ADDR y = Is("unwritten_output") ? rank.Alloc("y", 4 * ints) : Output(rank);
    if (Is("from_window")) {
        GM_ADDR place = rank.Window() + 1024 + 512 * me * Is("offset_by_rank");
        x = static_cast<GM_ADDR>(memcpy(place, x, rank.WindowBytes() < 2048 ? 64 : 4 * ints));
    }
    GM_ADDR kept = Is("kept_in_window") ? rank.Window() + 4096 * Is("far_in") : nullptr;
    GM_ADDR tiling = MakeTiling(rank, config);
    rank.Launch(WithOptions, x, y, kept, tiling);

    if (Is("reduce")) return ExpectTotals(rank, y, kLine);
    const bool onA2 = __NPU_ARCH__ == 2201 && tiling[46] == 1;  // the init tiling's devType
    ExpectEach(rank, y, ints, [=](uint32_t i) {
        if (Is("debug_1") || (onA2 && Is("skip_own") && i / kLine == me)) return kBlank;
        return Value(i / kLine, (Is("gather") ? 0 : me * kLine) + i % kLine);
    });
}
