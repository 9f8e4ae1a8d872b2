#include "../op_kernel/pair_swap_tiling.h"

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/tiling_api.h"

namespace optiling {

constexpr uint32_t OP_TYPE_ALL_TO_ALL = 8;

static ge::graphStatus TilePairSwap(gert::TilingContext* context) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const uint32_t cores = platform.GetCoreNumAiv();
    if (shape.GetDimNum() != 2 || shape[0] > cores || shape[1] % 8 != 0 || shape[1] > MAX_COLUMNS) {
        OP_LOGE(context->GetNodeName(), "x must be [up to %u, a multiple of 8 up to %u]", cores, MAX_COLUMNS);
        return ge::GRAPH_FAILED;
    }
    auto* tiling = context->GetTilingData<PairSwapTiling>();
    tiling->columns = shape[1];
    AscendC::Mc2CcTilingConfig config(context->GetAttrs()->GetAttrPointer<char>(0), OP_TYPE_ALL_TO_ALL,
                                      "AlltoAll=level0:fullmesh;level1:pairwise");
    config.GetTiling(tiling->init);
    config.GetTiling(tiling->cc);

    // A core for each row.
    context->SetBlockDim(shape[0]);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(PairSwap).Tiling(TilePairSwap);

}  // namespace optiling
