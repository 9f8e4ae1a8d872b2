// BatchWrite on A2: a message with a flag before and behind its payload goes from the Out window to every peer.
// case: --platform a2 --ranks 3 => pass
// case: --platform a2 -DCASE=waited => pass
// case: --platform a2 -DCASE=not_committed => pass
// case: --platform a2 -DCASE=header_only => data-race|window-misuse|recv-race
// case: --platform a2 -DCASE=waited+no_polling => data-race|window-misuse|recv-race
// case: --platform a2 -DCASE=waited+refilled => send-race|window-misuse
// case: --platform a2 -DCASE=no_barrier => send-race|window-misuse
// case: --platform a2 -DCASE=never_cleared => data-race|window-misuse|recv-race
// case: --platform a2 -DCASE=hosts_run_ahead => data-race|window-misuse|recv-race|deadlock|send-race
// case: --platform a2 -DCASE=wrong_tiling => missing-cc-tiling
// case: --platform a2 --ranks 4 -DCASE=one_line_flushed => pass with missing-flush
// case: --platform a2 -DCASE=items_0 => bad-batch-write
// case: --platform a2 -DCASE=one_item_more => bad-batch-write
// case: --platform a2 --ranks 3 -DCASE=one_item_less => deadlock|bad-batch-write
// case: --platform a2 -DCASE=to_self => deadlock with bad-batch-write
// case: --platform a2 -DCASE=to_nobody => bad-batch-write
// case: --platform a2 -DCASE=from_outside => bad-batch-write
// case: --platform a2 -DCASE=to_outside => bad-batch-write
// case: --platform a2 -DCASE=queue_1 => bad-batch-write
// case: --platform a2 --window-bytes 3000 => bad-batch-write|window-misuse|out-of-bounds
// case: --platform a2 -DCASE=no_sync => async-finalize
#include "../rules/common.h"

struct Record {
    GM_ADDR local;
    GM_ADDR remote;
    uint64_t count;
    HcclDataType type;
    uint32_t rank;
};

constexpr uint32_t kPayload = 128, kTrailer = 384, kMessage = 512;  // in int32

__global__ __aicore__ void Announce(GM_ADDR x, GM_ADDR y, __gm__ Record* records, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling);
    const uint32_t me = hccl.GetRankId(), ranks = hccl.GetRankDim(), core = GetBlockIdx();
    GM_ADDR out = hccl.GetWindowsOutAddr(me);
    GM_ADDR in = hccl.GetWindowsInAddr(me);
    if (core == 0) Post(out, 1), Post(At(out, kTrailer), 1);
    if (core == 1) Copy(At(out, kPayload), x);
    for (uint32_t i = 0; i + 1 < ranks && core == 0; i++) {
        const uint32_t peer = Is("to_self") ? me : (me + 1 + i) % ranks;
        records[i] = {Is("from_outside") ? y : out,
                      Is("to_outside") ? y : At(hccl.GetWindowsInAddr(peer), me * kMessage), kTrailer + 1, kInt32,
                      Is("to_nobody") ? ranks : peer};
    }
    GM_ADDR list = reinterpret_cast<GM_ADDR>(records);
    Is("one_line_flushed") ? Flush(list) : FlushAll(list);
    if (!Is("no_barrier")) SyncAll();
    if (core == 0) {
        const uint32_t items = Is("items_0") ? 0 : ranks - 1 + Is("one_item_more") - Is("one_item_less");
        const HcclHandle handle =
            Is("not_committed") ? hccl.BatchWrite(list, items) : hccl.BatchWrite<true>(list, items, Is("queue_1"));
        if (Is("waited")) hccl.Wait(handle);
        if (Is("refilled")) Copy(At(out, kPayload), At(x, kLine));
    }
    for (uint32_t p = core; p < ranks && !Is("no_polling"); p += GetBlockNum()) {
        while (p != me && Peek(At(in, p * kMessage)) == 0) {
        }
        while (p != me && !Is("header_only") && Peek(At(in, p * kMessage + kTrailer)) == 0) {
        }
    }
    SyncAll();
    for (uint32_t p = core; p < ranks; p += GetBlockNum()) {
        Copy(At(y, p * kLine), p == me ? x : At(in, p * kMessage + kPayload));
        if (p != me && !Is("never_cleared")) Post(At(in, p * kMessage), 0), Post(At(in, p * kMessage + kTrailer), 0);
    }
    if (core == 0) Is("no_sync") ? hccl.Finalize<false>() : hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR x = Input(rank);
    for (uint32_t launch = 0; launch < 2; launch++) {
        GM_ADDR y = Output(rank, kMessage);
        rank.Launch(Announce, At(x, launch * kLine), y, rank.Alloc("records", 512),
                    MakeTiling(rank, Config(Is("wrong_tiling") ? HCCL_CMD_ALLGATHER : HCCL_CMD_BATCH_WRITE)));
        ExpectEach(rank, y, rank.Count() * kLine,
                   [=](uint32_t i) { return Value(i / kLine, launch * kLine + i % kLine); });
        if (!Is("hosts_run_ahead")) rank.Barrier();
    }
}
