// The kernel has a context struct of its own, in its own namespace, and still names the vendor's.
// case: --platform a2 --blocks 1 => pass
#include "hccl_sched/host.h"

namespace mine {
struct HcclCombineOpParam {
    uint64_t area[2];
    uint32_t me, all;
};
}  // namespace mine

using namespace AscendC;
using namespace mine;

extern "C" __global__ __aicore__ void compare(GM_ADDR) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    auto* own = (__gm__ HcclCombineOpParam*)GetHcclContext<0>();
    auto* vendors = (__gm__ AscendC::HcclCombineOpParam*)GetHcclContext<0>();
    if (own->me != vendors->rankId || own->all != vendors->rankNum) Trap();
}

HCCL_SCHED_HOST(rank) { rank.Launch(compare, nullptr); }
