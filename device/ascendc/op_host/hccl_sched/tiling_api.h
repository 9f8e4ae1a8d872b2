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

// The parts of a tiling of version 2.
BEGIN_TILING_DATA_DEF(Mc2ServerCfg)
TILING_DATA_FIELD_DEF(uint32_t, version)
TILING_DATA_FIELD_DEF(uint8_t, debugMode)
TILING_DATA_FIELD_DEF(uint8_t, sendArgIndex)
TILING_DATA_FIELD_DEF(uint8_t, recvArgIndex)
TILING_DATA_FIELD_DEF(uint8_t, commOutArgIndex)
TILING_DATA_FIELD_DEF_ARR(uint8_t, 8, reserved)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(Mc2HcommCfg)
TILING_DATA_FIELD_DEF(uint8_t, skipLocalRankCopy)
TILING_DATA_FIELD_DEF(uint8_t, skipBufferWindowCopy)
TILING_DATA_FIELD_DEF(uint8_t, stepSize)
TILING_DATA_FIELD_DEF_ARR(char, 13, reserved)
TILING_DATA_FIELD_DEF_ARR(char, 128, groupName)
TILING_DATA_FIELD_DEF_ARR(char, 128, algConfig)
TILING_DATA_FIELD_DEF(uint32_t, opType)
TILING_DATA_FIELD_DEF(uint32_t, reduceType)
END_TILING_DATA_DEF

}  // namespace optiling

namespace AscendC {

constexpr uint32_t ONE_BLK_SIZE = 32;
constexpr int32_t BLOCK_CUBE = 16;

using TensorShape = ge::Shape;

void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t elementBytes, bool isLastAxis, bool isReuseSource,
                            uint32_t& most, uint32_t& least);

}  // namespace AscendC
