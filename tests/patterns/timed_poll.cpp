// A poll by copy and vector sum that watches the clock. Time stands still meanwhile, so its state repeats.
// case: --platform a3 --ranks 1 --blocks 3 => pass
#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kBlock = 8, kWriters = 2;

extern "C" __global__ __aicore__ void timed_poll(GM_ADDR flags) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 4 * kBlock * sizeof(float));
    LocalTensor<float> seen = buffer.Get<float>(), total = seen[2 * kBlock], work = seen[3 * kBlock];
    GlobalTensor<float> all;
    all.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(flags));
    if (GetBlockIdx() < kWriters) {
        Duplicate(seen, 1.0f, kBlock);
        PipeBarrier<PIPE_ALL>();
        DataCopy(all[GetBlockIdx() * kBlock], seen, kBlock);
        return;
    }
    for (const int64_t start = GetSystemCycle();;) {
        DataCopy(seen, all, kWriters * kBlock);
        PipeBarrier<PIPE_ALL>();
        ReduceSum(total, seen, work, 1, kWriters, 1);
        PipeBarrier<PIPE_ALL>();
        if (total.GetValue(0) == kWriters) break;
        if (GetSystemCycle() - start > 50000) Trap();
    }
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR flags = rank.Alloc("flags", kWriters * kBlock * sizeof(float));
    std::memset(flags, 0, kWriters * kBlock * sizeof(float));
    rank.Launch(timed_poll, flags);
}
