// The host side of the Ascend C library: its tiling structs, and the scratch that its calls need.
#pragma once

#include "hccl_sched/ascendc/tiling_config.h"
#include "hccl_sched/matmul_tiling.h"
#include "hccl_sched/tiling_data.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Mc2InitTiling)
TILING_DATA_FIELD_DEF_ARR(uint8_t, sizeof(::Mc2InitTiling), reserved)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(Mc2CcTiling)
TILING_DATA_FIELD_DEF_ARR(uint8_t, sizeof(::Mc2CcTiling), reserved)
END_TILING_DATA_DEF

}  // namespace optiling

namespace AscendC {

constexpr uint32_t ONE_BLK_SIZE = 32;
constexpr int32_t BLOCK_CUBE = 16;

using TensorShape = ge::Shape;

void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isLastAxis, bool isReuseSource,
                            uint32_t& most, uint32_t& least);

}  // namespace AscendC
