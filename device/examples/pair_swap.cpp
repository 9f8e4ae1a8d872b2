// Runs the operator in pair_swap/ from its folder, and checks what comes back.
// case: --operator pair_swap --platform a2,a3 --ranks 8 => pass
// case: --operator pair_swap --platform a3 -DONE_HALF => data-race|deadlock
// case: --operator pair_swap --platform a3 -DCOLUMNS=100 => bad-tiling
#include "hccl_sched/host.h"

#ifndef COLUMNS
#define COLUMNS 256
#endif

HCCL_SCHED_HOST(rank) {
    auto x = rank.Tensor("x", DT_INT32, {4, COLUMNS});
    // A launch meets what the ones before have left in the window, so one is not enough.
    for (uint32_t launch = 0; launch < 3; launch++) {
        auto y = rank.Tensor("y", DT_INT32, {4, COLUMNS});
        std::fill_n(x.Data<uint32_t>(), x.Count(), 100 * launch + rank.Id());
        rank.Run("PairSwap", {{"x", x}, {"y", y}}, {{"group", "all"}});
        for (uint64_t i = 0; i < y.Count(); i++) {
            rank.Expect(y.Data<uint32_t>()[i] == 100 * launch + (rank.Id() ^ 1), "y is the partner's x");
        }
    }
}
