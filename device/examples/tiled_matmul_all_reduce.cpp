// Runs the operator in tiled_matmul_all_reduce/. With `--timeline page.html`, each round lies beside the next tile.
// case: --operator tiled_matmul_all_reduce --platform a2,950 --ranks 4 => pass
// case: --operator tiled_matmul_all_reduce --platform a2 -DSTORING_PIPE=PIPE_M => send-race
// case: --operator tiled_matmul_all_reduce --platform a2 --ranks 8 -DUNCHECKED -DROWS=1024 --skip-products => pass
#include "hccl_sched/host.h"

#ifndef ROWS
#define ROWS 160
#endif
#ifndef DEPTH
#define DEPTH 512
#endif
#ifndef COLUMNS
#define COLUMNS 72
#endif

HCCL_SCHED_HOST(rank) {
    auto x = rank.Tensor("x", DT_FLOAT16, {ROWS, DEPTH}), weight = rank.Tensor("weight", DT_FLOAT16, {DEPTH, COLUMNS});
    auto y = rank.Tensor("y", DT_FLOAT16, {ROWS, COLUMNS});
    memset(x.Data<char>(), 0, x.Count() * sizeof(half));
    memset(weight.Data<char>(), 0, weight.Count() * sizeof(half));
    // Row i of x picks one row of the weight, of which only the first 8 are not zero.
    for (int i = 0; i < ROWS; i++) x.Data<half>()[i * DEPTH + i % 8] = rank.Id() + 1;
    for (int at = 0; at < 8 * COLUMNS; at++) weight.Data<half>()[at] = at % 13;

    rank.Run("TiledMatmulAllReduce", {{"x", x}, {"weight", weight}, {"y", y}}, {{"group", "all"}});

#ifndef UNCHECKED
    const int factor = rank.Count() * (rank.Count() + 1) / 2;
    int wrong = 0;
    for (int at = 0; at < ROWS * COLUMNS; at++) wrong += y.Data<half>()[at] != half(at % (8 * COLUMNS) % 13 * factor);
    rank.Expect(wrong == 0, "y sums the products of all ranks");
#endif
}
