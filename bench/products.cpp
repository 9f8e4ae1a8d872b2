// One AIC makes PRODUCTS products of 128 x 4096 by 4096 x 256, each from other parts of A and B than the last.
#define ASCENDC_CUBE_ONLY
#include "hccl_sched/host.h"
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

constexpr int32_t M = 128, N = 256, K = 4096, PARTS = 4;

template <class T>
using Side = MatmulType<TPosition::GM, CubeFormat::ND, T>;

template <class T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR matrix, uint64_t element) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(matrix) + element);
    return tensor;
}

__global__ __aicore__ void Multiply(GM_ADDR a, GM_ADDR b, GM_ADDR c) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    TCubeTiling tiling{};
    tiling.M = PARTS * M, tiling.N = PARTS * N, tiling.Ka = tiling.Kb = tiling.singleCoreK = K;
    tiling.singleCoreM = tiling.baseM = M, tiling.singleCoreN = tiling.baseN = N, tiling.baseK = 64;
    tiling.usedCoreNum = tiling.stepM = tiling.stepN = 1;
    TPipe pipe;
    Matmul<Side<IN>, Side<IN>, Side<OUT>> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
    for (int32_t index = 0; index < PRODUCTS; index++) {
        const int32_t top = index % PARTS * M, left = (index + index / PARTS) % PARTS * N;
        product.SetTensorA(At<IN>(a, top * K));
        product.SetTensorB(At<IN>(b, left));
        product.IterateAll(At<OUT>(c, top * tiling.N + left));
    }
}

HCCL_SCHED_HOST(rank) {
    const auto zeros = [&](const char* name, uint64_t bytes) {
        return (GM_ADDR)memset(rank.Alloc(name, bytes), 0, bytes);
    };
    GM_ADDR a = zeros("a", PARTS * M * K * sizeof(IN));
    GM_ADDR b = zeros("b", K * PARTS * N * sizeof(IN));
    GM_ADDR c = rank.Alloc("c", PARTS * M * PARTS * N * sizeof(OUT));
    for (int32_t row = 0; row < 2; row++) ((IN*)a)[row] = 2, ((IN*)b)[row * PARTS * N] = 3;
    rank.SetBlockDim(1);
    rank.Launch(Multiply, a, b, c);
    rank.Expect(float(*(OUT*)c) == 12, "the product is computed");
}
