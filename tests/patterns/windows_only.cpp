// An all-to-all through the windows alone, three times, with no barrier between the ranks. The kernel has no Hccl
// object: it casts the context, and keeps the number of its launch in the window.
// case: --platform a2,a3,950 --ranks 3 -DCASE=counter => pass
// case: --platform a3 --ranks 4 --blocks 3 -DCASE=counter => pass
// case: --platform a3 --ranks 3 => pass
// case: --platform a3 --ranks 3 -DCASE=summed => pass
// case: --platform a3 --ranks 3 -DCASE=data_is_flag => pass
// case: --platform a3 -DCASE=data_is_flag+two_blocks => data-race|window-misuse|expectation-failed
// case: --platform a3 -DCASE=never_cleared => data-race|window-misuse
// case: --platform a3 -DCASE=counter+one_half => data-race|window-misuse|deadlock
// case: --platform a3 -DCASE=counter+one_half+hosts_meet => pass
// case: --platform a3 --allow data-race -DCASE=cleared_first => deadlock
// case: --platform a3 -DCASE=counter+status_first => data-race|window-misuse
// case: --platform a3 -DCASE=counter+no_second_barrier => data-race|window-misuse
// case: --platform a3 --ranks 3 -DCASE=counter+last_peer_ignored => data-race|window-misuse
// case: --platform a3 -DCASE=counter+shared_slot => data-race|window-misuse
// case: --platform a3 -DCASE=counter+idle_rank_leaves => deadlock
// case: --platform a3 --window-bytes 32768 -DCASE=counter => out-of-bounds|window-misuse
#include "../rules/common.h"

constexpr uint32_t kBlock = 128, kStatus = 4096, kHalf = 8192, kState = 7168;  // in int32

__aicore__ inline GM_ADDR WindowOf(uint32_t rank, bool a3) {
    if (!a3)
        return reinterpret_cast<GM_ADDR>(
            reinterpret_cast<__gm__ HcclCombineOpParam*>(GetHcclContext<0>())->windowsIn[rank]);
    auto* context = reinterpret_cast<__gm__ HcclOpResParam*>(GetHcclContext<0>());
    if (rank == context->localUsrRankId) return reinterpret_cast<GM_ADDR>(context->localWindowsIn);
    return reinterpret_cast<GM_ADDR>(context->remoteRes[rank].nextDevicePtr->windowsIn);
}

__global__ __aicore__ void Dispatch(GM_ADDR x, GM_ADDR y, bool a3, GM_ADDR) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    auto* context = reinterpret_cast<__gm__ HcclOpResParam*>(GetHcclContext<0>());
    const uint32_t me = context->localUsrRankId, ranks = context->rankSize, core = GetBlockIdx(), cores = GetBlockNum();
    if (me == 1 && Is("idle_rank_leaves")) return;
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 8 * kBlock);
    const LocalTensor<int32_t> local = buffer.Get<int32_t>();

    GM_ADDR state = At(WindowOf(me, a3), kState + core * kBlock);
    const int32_t launch = View(state).GetValue(0) + 1, posted = Is("counter") ? launch : 1;
    View(state).SetValue(0, launch);
    Flush(state);
    const uint32_t half = Is("one_half") ? 0 : launch % 2 * kHalf, token = Is("two_blocks") ? 2 * kBlock : kBlock;
    GM_ADDR own = At(WindowOf(me, a3), half);
    auto fill = [&](GM_ADDR to, int32_t value, uint32_t ints) { Fill(to, value, local, ints); };
    auto postStatuses = [&] {
        for (uint32_t p = core; p < ranks; p += cores) fill(At(WindowOf(p, a3), half + kStatus + me * 8), posted, 8);
    };

    for (uint32_t p = core; p < ranks && Is("cleared_first"); p += cores) fill(At(own, kStatus + p * 8), 0, 8);
    if (Is("status_first")) postStatuses();
    for (uint32_t p = (core + 1) % cores; p < ranks; p += cores) {
        Move(At(WindowOf(p, a3), half + (Is("shared_slot") ? 0 : me * token)), At(x, p * token), local, token);
    }
    if (Is("data_is_flag")) {
        for (uint32_t p = core; p < ranks; p += cores) {
            do DataCopy(local, View(At(own, p * token)), token);
            while (local.GetValue(0) == 0);
            DataCopy(View(At(y, p * token)), local, token);
            PipeBarrier<PIPE_ALL>();
            fill(At(own, p * token), 0, token);
        }
        return;
    }
    SyncAll();
    if (!Is("status_first")) postStatuses();
    for (uint32_t sum = 0; Is("summed") && core == 0 && sum != ranks;) {
        DataCopy(local, View(At(own, kStatus)), ranks * 8);
        sum = 0;
        for (uint32_t p = 0; p < ranks; p++) sum += local.GetValue(p * 8);
    }
    for (uint32_t p = core; p < ranks - Is("last_peer_ignored") && !Is("summed"); p += cores) {
        do DataCopy(local, View(At(own, kStatus + p * 8)), 8);
        while (local.GetValue(0) != posted);
    }
    if (!Is("no_second_barrier")) SyncAll();
    for (uint32_t p = (core + 1) % cores; p < ranks; p += cores) {
        Move(At(y, p * token), At(own, p * token), local, token);
        if (!Is("counter") && !Is("never_cleared") && !Is("cleared_first")) fill(At(own, kStatus + p * 8), 0, 8);
    }
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), token = Is("two_blocks") ? 2 * kBlock : kBlock, ints = rank.Count() * token;
    GM_ADDR x = Input(rank, 3 * ints);
    for (uint32_t launch = 0; launch < 3; launch++) {
        GM_ADDR y = Output(rank, ints);
        GM_ADDR tiling = MakeTiling(rank, Config(HCCL_CMD_ALLTOALL));
        const bool a3 = __NPU_ARCH__ == 2201 && tiling[46] != 1;  // the init tiling's devType
        rank.Launch(Dispatch, At(x, launch * ints), y, a3, tiling);
        if (me == 1 && Is("idle_rank_leaves")) continue;
        ExpectEach(rank, y, ints, [=](uint32_t i) { return Value(i / token, launch * ints + me * token + i % token); });
        if (Is("hosts_meet")) rank.Barrier();
    }
}
