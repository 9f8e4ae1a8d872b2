// Core 0 waits for core 1 in such a way that a pass needs an assumption.
#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr int kFlags = 2, kLineBytes = 64;

extern "C" __global__ __aicore__ void wait_for_peer(GM_ADDR lines) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    for (int index = 0; index < kFlags; index++) {
        __gm__ int32_t* word = reinterpret_cast<__gm__ int32_t*>(lines + index * kLineBytes);
        volatile __gm__ int32_t* flag = word;
        GlobalTensor<int32_t> line;
        line.SetGlobalBuffer(word);
        if (GetBlockIdx() == 1) *flag = 1;
        for (uint64_t laps = 0;; laps++) {
            DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(line);
            if (GetBlockIdx() == 1 || *flag != 0) break;
        }
    }
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR lines = rank.Alloc("lines", kFlags * kLineBytes);
    std::memset(lines, 0, kFlags * kLineBytes);
    rank.Launch(wait_for_peer, lines);
}
