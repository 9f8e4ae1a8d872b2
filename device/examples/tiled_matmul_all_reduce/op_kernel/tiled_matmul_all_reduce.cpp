// The cores multiply a tile of rows at a time. While they work on one, the server sums the one before over all ranks.
#define ASCENDC_CUBE_ONLY
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
#include "tiled_matmul_all_reduce_tiling.h"

using namespace AscendC;

#if __NPU_ARCH__ == 3510
constexpr HcclServerType SERVER = HcclServerType::HCCL_SERVER_TYPE_CCU;
#else
constexpr HcclServerType SERVER = HcclServerType::HCCL_SERVER_TYPE_AICPU;
#endif
#ifndef STORING_PIPE
#define STORING_PIPE PIPE_FIX
#endif
constexpr uint16_t CUBE_FLAG = 8;

using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, half>;

__aicore__ inline GlobalTensor<half> At(GM_ADDR matrix, uint64_t element) {
    GlobalTensor<half> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(matrix) + element);
    return tensor;
}

// All cores meet, each once its results have landed.
__aicore__ inline void Meet() {
    CrossCoreSetFlag<0, STORING_PIPE>(CUBE_FLAG);
    CrossCoreWaitFlag(CUBE_FLAG);
}

extern "C" __global__ __aicore__ void tiled_matmul_all_reduce(GM_ADDR x, GM_ADDR weight, GM_ADDR y, GM_ADDR workspace,
                                                              GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_0);
    REGISTER_TILING_DEFAULT(TiledMatmulAllReduceTiling);
    GET_TILING_DATA(tiling, tilingGm);
    const TCubeTiling& tile = tiling.tile;
    TPipe pipe;
    Matmul<Matrix, Matrix, Matrix> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tile);

    Hccl<SERVER> hccl;
    hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
    hccl.SetCcTilingV2(offsetof(TiledMatmulAllReduceTiling, cc));
    GM_ADDR partial = GetUserWorkspace(workspace);
    const HcclHandle handle = hccl.AllReduce(partial, y, uint64_t(tile.M) * tile.N, HcclDataType::HCCL_DATA_TYPE_FP16,
                                             HcclReduceOp::HCCL_REDUCE_SUM, tiling.tiles);

    const int32_t across = (tile.N + tile.singleCoreN - 1) / tile.singleCoreN;
    const int32_t top = GetBlockIdx() / across * tile.singleCoreM, left = GetBlockIdx() % across * tile.singleCoreN;
    product.SetTail(tile.M - top < tile.singleCoreM ? tile.M - top : -1, tile.N - left < tile.singleCoreN ? tile.N - left : -1);
    for (uint64_t index = 0; index < tiling.tiles; index++) {
        const uint64_t row = index * tile.M + top;
        product.SetTensorA(At(x, row * tile.Ka));
        product.SetTensorB(At(weight, left));
        product.IterateAll(At(partial, row * tile.N + left));
        Meet();
        hccl.Commit(handle);
    }
    product.End();
    for (uint32_t index = 0; index < tiling.tiles; index++) hccl.Wait(handle);
    Meet();
    hccl.Finalize();
}
