// BatchWrite on A3. Each core has two queues, and each queue copies two lines to the next rank's window.
// case: --platform a3 --ranks 3 => pass
// case: --platform a3 --blocks 20 => pass
// case: --platform a3 -DCASE=not_committed => pass
// case: --platform a3 -DCASE=relay => pass
// case: --platform a3 -DCASE=relay+no_middle_barrier => data-race|send-race|recv-race|window-misuse
// case: --platform a3 -DCASE=reuses_after_wait => send-race
// case: --platform a3 -DCASE=messages_63 => pass
// case: --platform a3 -DCASE=messages_64 => too-many-tasks
// case: --platform a3 -DCASE=handles_64 => too-many-tasks
// case: --platform a3 -DCASE=items_0 => bad-batch-write
// case: --platform a3 -DCASE=items_2048 => bad-batch-write
// case: --platform a3 -DCASE=items_3 => bad-batch-write
// case: --platform a3 -DCASE=type_1 => bad-batch-write
// case: --platform a3 -DCASE=wild_target => bad-batch-write|out-of-bounds
// case: --platform a3 -DCASE=rewritten => send-race
// case: --platform a3 -DCASE=unflushed => pass with missing-flush
// case: --platform a3 -DCASE=null_records => null-buffer
// case: --platform a3 --window-bytes 500 => window-misuse|out-of-bounds
// case: --platform a3 --blocks 21 => bad-queue
// case: --platform a3 -DCASE=queue_2 => bad-queue
// case: --platform a3 -DCASE=barrier_on_queue_2 => bad-queue
// case: --platform a3 -DCASE=fewer_blocks => bad-queue
// case: --platform a3 -DCASE=no_queues => bad-queue|bad-batch-write
// case: --platform a3 -DCASE=queue_scope => pass with bad-queue
// case: --platform a3 -DCASE=more_blocks => queue-incomplete
// case: --platform a3 -DCASE=one_barrier_missing => async-finalize
// case: --platform a3 -DCASE=one_finalize_missing => queue-incomplete
// case: --platform a3 -DCASE=finalize_waits => queue-incomplete
// case: --platform a3 -DCASE=no_barriers => async-finalize
// case: --platform a3 -DCASE=write_after_barrier => async-finalize
// case: --platform a3 -DCASE=collective => unsupported-call|bad-queue
#include "common.h"

struct Record {
    uint64_t type;
    uint32_t unused[5], bytes;
    uint64_t source, target, padding[2];
};

// Leaves the padding unwritten, as shipping operators do.
__aicore__ inline void Describe(__gm__ Record& record, GM_ADDR target, GM_ADDR source) {
    record.type = Is("type_1");
    record.bytes = 4 * kLine;
    record.source = reinterpret_cast<uint64_t>(source);
    record.target = Is("wild_target") ? 4096 : reinterpret_cast<uint64_t>(target);
    if (!Is("unflushed")) Flush(reinterpret_cast<GM_ADDR>(&record));
}

__global__ __aicore__ void Queues(GM_ADDR x, GM_ADDR staged, __gm__ Record* records, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<> hccl(tiling, true);
    const uint32_t core = GetBlockIdx(), queues = Is("no_queues") ? 1 : hccl.GetQueueNum();
    GM_ADDR window = hccl.GetWindowsInAddr((hccl.GetRankId() + 1) % hccl.GetRankDim());
    if (Is("collective")) hccl.AllReduce<true>(x, staged, kLine, kInt32, kSum);
    auto barriers = [&] {
        for (uint32_t q = 0; q < queues - (core == 1 && Is("one_barrier_missing")); q++) {
            if (Is("queue_scope")) hccl.QueueBarrier<ScopeType::QUEUE>(q);
            if (!Is("queue_scope")) hccl.QueueBarrier(Is("barrier_on_queue_2") ? 2 : q);
        }
    };
    auto send = [&](uint32_t q, __gm__ Record* pair, GM_ADDR target, GM_ADDR source, uint32_t block) {
        for (uint32_t i = 0; i < 2; i++)
            Describe(pair[i], At(target, (2 * block + i) * kLine), At(source, (2 * block + i) * kLine));
        const uint32_t items = Is("items_0") ? 0 : Is("items_2048") ? 2048 : Is("items_3") ? 3 : 2;
        GM_ADDR list = Is("null_records") ? nullptr : reinterpret_cast<GM_ADDR>(pair);
        return Is("not_committed") ? hccl.BatchWrite(list, items, q)
                                   : hccl.BatchWrite<true>(list, items, Is("queue_2") ? 2 : q);
    };
    for (uint32_t q = 0; q < queues && Is("relay"); q++)
        send(q, records + 8 * (2 * core + q) + 4, staged, x, 2 * core + 1 - q);
    if ((Is("relay") && !Is("no_middle_barrier")) || Is("write_after_barrier")) barriers();
    for (uint32_t q = 0; q < queues; q++) {
        __gm__ Record* pair = records + 8 * (2 * core + q);
        hccl.Wait(send(q, pair, window, Is("relay") ? staged : x, 2 * core + q));
        if (Is("rewritten")) pair->bytes = 4;
        if (Is("reuses_after_wait")) Ints(x)[2 * (2 * core + q) * kLine] = 0;
        for (int i = 1; i < 32 && Is("handles_64"); i++) hccl.BatchWrite<true>(reinterpret_cast<GM_ADDR>(pair), 2, q);
    }
    const int passes = Is("messages_63")   ? 62
                       : Is("messages_64") ? 63
                                           : !Is("no_barriers") && !Is("write_after_barrier");
    for (int i = 0; i < passes; i++) barriers();
    if (Is("finalize_waits")) return hccl.Finalize<true>();
    if (core == 0 || !Is("one_finalize_missing")) hccl.Finalize<false>();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t ints = 4 * rank.Blocks() * kLine, previous = (rank.Id() + rank.Count() - 1) % rank.Count();
    auto config = Config(HCCL_CMD_BATCH_WRITE);
    config.SetQueueNum(Is("no_queues") ? 0 : 2);
    config.SetCommBlockNum(rank.Blocks() + Is("more_blocks") - Is("fewer_blocks"));
    for (int launch = 0; launch < 2; launch++) {
        rank.Launch(Queues, Input(rank, ints), Output(rank, ints, "staged"),
                    rank.Alloc("records", 1024 * rank.Blocks()), MakeTiling(rank, config, HCCL_CMD_ALLREDUCE));
        rank.Barrier();
        ExpectEach(rank, rank.Window(), ints, [=](uint32_t i) { return Value(previous, i); });
        rank.Barrier();
    }
}
