// Each rank greets the next through its window. Above 32 ranks, A2's context lists the windows in another form.
// case: --platform a2 --ranks 33 --blocks 1 => pass
// case: --platform a2 --ranks 256 --blocks 1 => pass
// case: --platform a3 --ranks 768 --blocks 1 => pass
#include "common.h"

__global__ __aicore__ void Greet() {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    Hccl<> hccl;
    hccl.Init(GetHcclContext<0>());
    const uint32_t me = hccl.GetRankId();
    Post(hccl.GetWindowsInAddr((me + 1) % hccl.GetRankDim()), me + 1);
    Post(At(hccl.GetWindowsInAddr(me), kLine), me + 1);
}

HCCL_SCHED_HOST(rank) {
    rank.Launch(Greet);
    rank.Barrier();
    const int32_t me = rank.Id(), before = (me + rank.Count() - 1) % rank.Count();
    rank.Expect(Ints(rank.Window())[0] == before + 1, "the rank before has written");
    rank.Expect(Ints(rank.Window())[kLine] == me + 1, "the own window is found too");
}
