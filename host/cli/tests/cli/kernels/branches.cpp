// Each line that ends with `// ran:` names the values of MODE, out of 0 and 1, for which some core runs it.
#include "hccl_sched/host.h"

using namespace AscendC;

struct Guard {
    __aicore__ ~Guard() {}
    __aicore__ int Wait() const { return 0; }
};

template <int kStep>
__aicore__ int Add(int sum) {
    if (kStep + sum > 100) {
        PipeBarrier<PIPE_V>();  // ran:
    }
    return sum + kStep;  // ran: 0 1
}

__aicore__ void Never() {
    CrossCoreWaitFlag(2);  // ran:
}

extern "C" __global__ __aicore__ void branches(int mode) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Guard guard;
    int sum = guard.Wait();  // ran: 0 1
    for (int lap = 0; lap < 3; lap++) {
        if (lap == mode + 2) {
            sum += Guard().Wait();  // ran: 0
            break;
        }
        if (sum < 0) {
            sum += Guard().Wait();  // ran:
            continue;
        }
        sum = lap == 0 ? Add<1>(sum) : Add<2>(sum);  // ran: 0 1
    }
    switch (mode) {
        case 0:
            SyncAll();  // ran: 0
            break;
        case 1:
            sum++;  // ran: 1
            break;
        default:
            Never();  // ran:
    }
    if (GetBlockIdx() == 1) {
        sum--;  // ran: 0 1
    }
    if (mode == 7) Hccl<>().Finalize();  // ran: 0 1
    if (mode == 1) return;
    SyncAll();  // ran: 0
}

HCCL_SCHED_HOST(rank) { rank.Launch(branches, MODE); }
