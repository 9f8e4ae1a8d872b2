// The tiling function of both operators.
#pragma once

#include <algorithm>

#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/op_impl_registry.h"
#include "tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/tiling_api.h"

// `rows` is [ranks, tokens, hidden]: the output of dispatch, and the input of combine.
inline ge::graphStatus TileMoe(gert::TilingContext* context, const gert::Shape& rows) {
    if (rows.GetDimNum() != 3 || rows.GetDim(1) > MAX_TOKENS || rows.GetDim(2) > MAX_HIDDEN || rows.GetDim(2) % 16) {
        OP_LOGE(context->GetNodeName(), "rows must be [ranks, up to %u, a multiple of 16 up to %u]", MAX_TOKENS,
                MAX_HIDDEN);
        return ge::GRAPH_FAILED;
    }
    auto* tiling = context->GetTilingData<MoeTiling>();
    tiling->ranks = rows.GetDim(0);
    tiling->tokens = rows.GetDim(1);
    tiling->hidden = rows.GetDim(2);
    tiling->rank = *context->GetAttrs()->GetAttrPointer<int64_t>(1);
    constexpr uint32_t ALL_TO_ALL = 8;
    AscendC::Mc2CcTilingConfig config(context->GetAttrs()->GetAttrPointer<char>(0), ALL_TO_ALL,
                                      "AlltoAll=level0:fullmesh;level1:pairwise");
    config.GetTiling(tiling->init);
    config.GetTiling(tiling->cc);

    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint32_t cores = std::min(platform.GetCoreNumAiv(), tiling->ranks);
    context->SetBlockDim(platform.CalcTschBlockDim(cores, 0, cores));
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}
