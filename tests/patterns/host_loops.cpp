// A host function's long loops are judged by ranges. A fault at any element of one must still be found.
// case: --platform a3 -DCASE=sound => pass
// case: --platform a3 -DCASE=hole => uninitialised-read
// case: --platform a3 -DCASE=one_too_many => out-of-bounds
// case: --platform a3 -DCASE=adds_to_nothing => uninitialised-read
// case: --platform a3 -DCASE=peer_writes_late_element => data-race
#include "../rules/common.h"

constexpr int32_t kCount = 600000, kLate = 555555;

extern "C" __global__ __aicore__ void write_to_peer() {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    auto* context = reinterpret_cast<__gm__ HcclContextDef::HcclOpResParam*>(GetHcclContext<HCCL_GROUP_ID_0>());
    if (GetBlockIdx() == 0) reinterpret_cast<__gm__ int32_t*>(context->remoteRes[0].nextDevicePtr->windowsIn)[kLate] = -1;
}

HCCL_SCHED_HOST(rank) {
    auto* x = reinterpret_cast<int32_t*>(rank.Alloc("x", kCount * sizeof(int32_t)));
    auto* y = reinterpret_cast<int32_t*>(rank.Alloc("y", kCount * sizeof(int32_t)));
    const int32_t hole = Is("hole") ? kLate : -1, end = kCount + Is("one_too_many");
    const int32_t cleared = Is("adds_to_nothing") ? kLate : kCount;
    for (int32_t i = 0; i < end; i++) {
        if (i != hole) x[i] = i % 3;
    }
    for (int32_t i = 0; i < cleared; i++) y[i] = 0;
    for (int32_t i = 0; i < kCount; i++) y[i] += x[i];
    int32_t sum = 0;
    for (int32_t i = 0; i < kCount; i++) sum += y[i];
    rank.Expect(sum == kCount || cleared < kCount || hole >= 0, "the loops ran");
    rank.Expect(!Is("sound") || y[kLate] == kLate % 3, "the late element is right");

    auto* window = reinterpret_cast<int32_t*>(rank.Window());
    for (int32_t i = 0; i < kCount; i++) window[i] = i;
    if (Is("peer_writes_late_element") && rank.Id() == 1) rank.Launch(write_to_peer);
}
