// Every rank sends each other rank a message of its own length, with AlltoAllvWrite on a 950.
//
//     hccl-sched check device/examples/alltoallv_write.cpp --ranks 8
//
// Remove the SyncAll, or pass -DNO_BARRIER, to see the hang that it prevents.
//
// case: --ranks 8 => pass
// case: --ranks 64 --blocks 4 => pass
// case: --ranks 8 -DNO_BARRIER => early-finalize
#include "kernel_operator.h"
#include "hccl_sched/host.h"

using namespace AscendC;

// The room for one message, in the input and in a window.
constexpr uint64_t kSlotBytes = 256;

struct ExchangeTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
};

// `table` holds 2 * ranks sizes and then as many offsets: each message travels in two halves.
extern "C" __global__ __aicore__ void exchange(GM_ADDR x, GM_ADDR table, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    REGISTER_TILING_DEFAULT(ExchangeTiling);
    GET_TILING_DATA_WITH_STRUCT(ExchangeTiling, tiling, tilingGm);
    if ASCEND_IS_AIV {
        Hccl<HcclServerType::HCCL_SERVER_TYPE_CCU> hccl;
        hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
        hccl.SetCcTilingV2(offsetof(ExchangeTiling, cc));

        const uint32_t me = hccl.GetRankId(), ranks = hccl.GetRankDim();
        const auto* sizes = reinterpret_cast<__gm__ uint64_t*>(table);
        GM_ADDR offsets = table + 2 * ranks * sizeof(uint64_t);
        const uint64_t ownBytes = sizes[me] + sizes[ranks + me];

        HcclHandle handle = hccl.AlltoAllvWrite<true>(x, offsets, table, me * kSlotBytes, ownBytes);
        hccl.Wait(handle);
#ifndef NO_BARRIER
        SyncAll<true>();
#endif
        hccl.Finalize();
    }
}

uint64_t MessageBytes(uint32_t from, uint32_t to) { return 1 + (37 * from + 101 * to) % kSlotBytes; }
uint8_t MessageByte(uint32_t from, uint32_t to, uint64_t i) { return 1 + (7 * from + 31 * to + i) % 255; }

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ranks = rank.Count();
    ExchangeTiling tiling;
    Mc2CcTilingConfig config("group", HCCL_CMD_HALF_ALLTOALLV, "");
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);

    GM_ADDR x = rank.Alloc("x", ranks * kSlotBytes);
    GM_ADDR table = rank.Alloc("table", 4 * ranks * sizeof(uint64_t));
    uint64_t* sizes = reinterpret_cast<uint64_t*>(table);
    uint64_t* offsets = sizes + 2 * ranks;
    for (uint32_t to = 0; to < ranks; to++) {
        const uint64_t bytes = MessageBytes(me, to), start = to * kSlotBytes;
        for (uint64_t i = 0; i < bytes; i++) x[start + i] = MessageByte(me, to, i);
        sizes[to] = bytes / 2;
        sizes[ranks + to] = bytes - bytes / 2;
        offsets[to] = start;
        offsets[ranks + to] = start + bytes / 2;
    }

    rank.Launch(exchange, x, table, rank.Tiling(tiling));

    for (uint32_t from = 0; from < ranks; from++) {
        const uint8_t* slot = rank.Window() + from * kSlotBytes;
        uint64_t wrong = 0;
        for (uint64_t i = 0; i < kSlotBytes; i++) {
            wrong += slot[i] != (i < MessageBytes(from, me) ? MessageByte(from, me, i) : 0);
        }
        rank.Expect(wrong == 0, "each slot of the window holds its sender's message and nothing more");
    }
}
