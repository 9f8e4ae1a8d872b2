// Who may touch a round's buffers, and when. Core 1 produces the input of two rounds and consumes their output.
// case: --platform a2,a3,950 => pass
// case: --platform a2,950 -DCASE=no_barrier => send-race
// case: --platform a2,950 -DCASE=produced_late => send-race
// case: --platform a2,950 -DCASE=worker_produces+produced_late => send-race
// case: --platform a2,950 -DCASE=reused_early => send-race
// case: --platform a2,950 -DCASE=reused_late => pass
// case: --platform a2,950 -DCASE=input_read => pass
// case: --platform a2,950 -DCASE=consumed_early => recv-race
// case: --platform a2,950 -DCASE=next_consumed => recv-race
// case: --platform a2,950 -DCASE=output_cleared => recv-race
// case: --platform a2,950 -DCASE=unflushed => pass with missing-flush
// case: --platform a3,950 -DCASE=gather+halves => pass
// case: --platform a2 -DCASE=gather => pass
// case: --platform a2 -DCASE=gather+halves => allgather-prefetch
// case: --platform a2 -DCASE=gather+bfloats+two_handles => allgather-prefetch
// case: --platform a2 -DCASE=gather+halves+two_handles+types_differ => pass
// case: --platform a2 -DCASE=gather+halves+produced_first => pass
// case: --platform a2 --window-bytes 128 -DCASE=gather+halves => pass
#include "common.h"

__global__ __aicore__ void Pipeline(GM_ADDR x, GM_ADDR sent, GM_ADDR received, GM_ADDR y, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling);
    const bool busy = GetBlockIdx() == !Is("worker_produces");
    const uint8_t repeat = Is("two_handles") ? 1 : 2;
    auto prepare = [&](uint32_t at, HcclDataType type) {
        const uint32_t count = type == kInt32 ? kLine : 2 * kLine;
        if (Is("gather")) return hccl.AllGather(At(sent, at), At(received, at), count, type, 2 * count, repeat);
        return hccl.AllReduce(At(sent, at), At(received, at), count, type, kSum, repeat);
    };
    const HcclDataType type = Is("halves") ? HCCL_DATA_TYPE_FP16 : Is("bfloats") ? HCCL_DATA_TYPE_BFP16 : kInt32;
    const HcclHandle first = prepare(0, type);
    const HcclHandle second = repeat == 2 ? first : prepare(kLine, Is("types_differ") ? HCCL_DATA_TYPE_BFP16 : type);
    if (busy && Is("produced_first")) Copy(sent, x, 2 * kLine);
    for (uint32_t at : {0u, kLine}) {
        if (busy && Is("unflushed")) memcpy(At(sent, at), At(x, at), 4), Ints(sent)[at + 1] = Ints(x)[at + 1];
        if (busy && !Is("produced_late") && !Is("produced_first") && !Is("unflushed")) Copy(At(sent, at), At(x, at));
        if (!Is("no_barrier")) SyncAll();
        hccl.Commit(at == 0 ? first : second);
        if (busy && Is("produced_late")) Copy(At(sent, at), At(x, at));
    }
    for (uint32_t at : {0u, kLine}) {
        if (busy && Is("reused_early")) Copy(At(sent, at), At(x, 64));
        if (busy && Is("input_read")) Copy(At(y, at), At(sent, at));
        if (busy && Is("consumed_early")) Copy(At(y, at), At(received, at));
        if (busy && Is("output_cleared")) Copy(At(received, at), x);
        hccl.Wait(at == 0 ? first : second);
        if (busy && Is("reused_late")) Copy(At(sent, at), At(x, 64));
        if (busy) Copy(At(y, at), At(received, Is("next_consumed") ? kLine : at));
    }
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR y = Output(rank);
    GM_ADDR sent = Is("unflushed") ? Input(rank, 256, "sent") : Output(rank, 256, "sent");
    const auto config =
        Config(Is("gather") ? HCCL_CMD_ALLGATHER : HCCL_CMD_ALLREDUCE, Is("halves") ? HCCL_DATA_TYPE_FP16 : kInt32);
    rank.Launch(Pipeline, Input(rank), sent, Output(rank, 256, "received"), y, MakeTiling(rank, config));
    ExpectEach(rank, y, 2 * kLine, [&](uint32_t i) { return Is("gather") ? Value(0, i) : Total(rank.Count(), i); });
}
