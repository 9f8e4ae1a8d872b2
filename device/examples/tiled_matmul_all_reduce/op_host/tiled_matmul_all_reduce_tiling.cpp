#include "../op_kernel/tiled_matmul_all_reduce_tiling.h"

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/tiling_api.h"

namespace optiling {

constexpr uint32_t OP_TYPE_ALL_REDUCE = 2;
constexpr int64_t MAX_TILES = 16;

static ge::graphStatus TileMatmulAllReduce(gert::TilingContext* context) {
    using matmul_tiling::CubeFormat, matmul_tiling::DataType, matmul_tiling::TPosition;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const gert::Shape &x = context->GetInputShape(0)->GetStorageShape(), &weight = context->GetInputShape(1)->GetStorageShape();
    const int64_t tiles = *context->GetAttrs()->GetAttrPointer<int64_t>(1);
    if (x.GetDimNum() != 2 || weight.GetDimNum() != 2 || x[1] != weight[0] || tiles < 1 || tiles > MAX_TILES ||
        x[0] % tiles != 0) {
        OP_LOGE(context->GetNodeName(), "x must be [m, k] and weight [k, n], with 1 to %ld tiles that divide m", MAX_TILES);
        return ge::GRAPH_FAILED;
    }
    auto* tiling = context->GetTilingData<TiledMatmulAllReduceTiling>();
    tiling->tiles = tiles;

    // All cores share each tile of rows.
    matmul_tiling::MultiCoreMatmulTiling product(platform);
    product.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    product.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    product.SetCType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    product.SetDim(platform.GetCoreNumAic());
    product.SetOrgShape(x[0] / tiles, weight[1], x[1]);
    product.SetShape(x[0] / tiles, weight[1], x[1]);
    if (product.GetTiling(tiling->tile) == -1) return ge::GRAPH_FAILED;

    AscendC::Mc2CcTilingConfig config(context->GetAttrs()->GetAttrPointer<char>(0), OP_TYPE_ALL_REDUCE,
                                      "AllReduce=level0:doublering", 0, 3, 3);  // sums of FP16
    config.GetTiling(tiling->init);
    config.GetTiling(tiling->cc);

    context->SetBlockDim(tiling->tile.usedCoreNum);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + x[0] * weight[1] * sizeof(uint16_t);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(TiledMatmulAllReduce).Tiling(TileMatmulAllReduce);

}  // namespace optiling
