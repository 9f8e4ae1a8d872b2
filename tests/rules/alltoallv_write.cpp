// AlltoAllvWrite: the arrays that describe it, and the windows that it writes, over three launches.
// case: --platform 950 --ranks 3 => pass
// case: --platform 950 --ranks 3 --ccu-revision b => pass
// case: --platform 950 --ranks 20 --blocks 1 => pass
// case: --platform 950 -DCASE=empty => pass
// case: --platform 950 -DCASE=own_entries_unset => pass
// case: --platform 950 -DCASE=all_cores_describe => pass
// case: --platform 950 -DCASE=uneven => pass with uneven-die-split
// case: --platform 950 -DCASE=unflushed => pass with missing-flush
// case: --platform 950 -DCASE=swapped => write-array-layout
// case: --platform 950 -DCASE=n_entries => write-array-layout
// case: --platform 950 -DCASE=short_allocation => write-array-layout
// case: --platform 950 -DCASE=changed_in_flight => write-array-layout
// case: --platform 950 -DCASE=described_by_follower => write-array-layout
// case: --platform 950 -DCASE=null_input => null-buffer
// case: --platform 950 -DCASE=past_input => out-of-bounds
// case: --platform 950 --window-bytes 2048 => pass
// case: --platform 950 --window-bytes 1100 => window-misuse
// case: --platform 950 -DCASE=senders_overlap => window-misuse
// case: --platform 950 -DCASE=one_half => window-misuse
// case: --platform 950 -DCASE=one_half+hosts_meet => pass
// case: --platform 950 -DCASE=read_early => recv-race|window-misuse
// case: --platform 950 -DCASE=input_reused => send-race
#include "common.h"

constexpr uint32_t kSlot = 64;

inline uint64_t Bytes(uint32_t from, uint32_t to) { return Is("empty") ? 0 : 4 * (5 + (from + 3 * to) % 11); }

__global__ __aicore__ void Spread(GM_ADDR x, GM_ADDR y, GM_ADDR arrays, uint64_t half, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling);
    SyncAll();
    const uint32_t me = hccl.GetRankId(), ranks = hccl.GetRankDim(), core = GetBlockIdx();
    auto* sizes = reinterpret_cast<__gm__ uint64_t*>(arrays);
    auto* offsets = sizes + (Is("n_entries") ? ranks : 2 * ranks);
    const bool describes = Is("all_cores_describe") || core == Is("described_by_follower");
    for (uint32_t p = 0; p < ranks && describes; p++) {
        const uint64_t bytes = Bytes(me, p), first = bytes / 2 - Is("uneven");
        offsets[p] = (Is("past_input") ? ranks : p) * kSlot;
        if (p == me && Is("own_entries_unset")) continue;
        sizes[p] = first;
        sizes[ranks + p] = bytes - first;
        if (!Is("short_allocation")) offsets[ranks + p] = offsets[p] + first;
    }
    if (!Is("unflushed")) FlushAll(arrays);
    GM_ADDR window =
        reinterpret_cast<GM_ADDR>(reinterpret_cast<__gm__ HcclCombineOpParam*>(GetHcclContext<0>())->windowsOut[0]);
    GM_ADDR described = reinterpret_cast<GM_ADDR>(offsets);
    const HcclHandle handle = hccl.AlltoAllvWrite<true>(
        Is("null_input") ? nullptr : x, Is("swapped") ? arrays : described, Is("swapped") ? described : arrays,
        half + me * (Is("senders_overlap") ? 8 : kSlot), Bytes(me, me));
    if (Is("changed_in_flight") && core == 0) sizes[1 - me] = 0;
    if (Is("input_reused") && core == 0) Ints(x)[0] = 0;
    if (!Is("read_early")) hccl.Wait(handle);
    for (uint32_t p = core; p < ranks; p += GetBlockNum())
        Copy(y + p * kSlot, window + half + p * kSlot, Bytes(p, me) / 4);
    if (Is("read_early")) hccl.Wait(handle);
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ints = rank.Count() * kLine;
    GM_ADDR x = Input(rank, 3 * ints);
    for (uint32_t launch = 0; launch < 3; launch++) {
        GM_ADDR y = Output(rank, ints);
        GM_ADDR arrays = rank.Alloc("arrays", (Is("short_allocation") ? 24 : 32) * rank.Count());
        rank.Launch(Spread, At(x, (2 - launch) * ints), y, arrays,
                    Is("one_half") ? 0 : launch % 2 * 512 * rank.Count(),
                    MakeTiling(rank, Config(HCCL_CMD_HALF_ALLTOALLV, HCCL_DATA_TYPE_INT8)));
        ExpectEach(rank, y, ints, [=](uint32_t i) {
            return 4 * (i % kLine) < Bytes(i / kLine, me)
                       ? Value(i / kLine, (2 - launch) * ints + me * kLine + i % kLine)
                       : kBlank;
        });
        if (Is("hosts_meet")) rank.Barrier();
    }
}
