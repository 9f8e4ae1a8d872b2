// A repository in which each chip has a tiling function and an entry of its own, and operators share code.
#include "hccl_sched/host.h"

HCCL_SCHED_HOST(rank) {
    auto y = rank.Tensor("y", DT_INT32, {8});
    for (int scale : {1, 4, LAST_SCALE}) {
        rank.Run("Fill", {{"y", y}}, {{"scale", scale}, {"terms", {20, 3}}});
        const int chip = __NPU_ARCH__ == 2201 ? 2200 : 3500, fromCMake = 100, fromNeighbour = 7;
        rank.Expect(y.Data<int32_t>()[7] == scale * (chip + 23) + fromCMake + fromNeighbour, "y is filled");
    }
}
