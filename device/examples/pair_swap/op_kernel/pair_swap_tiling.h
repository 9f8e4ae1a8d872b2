#pragma once

#include "kernel_tiling/kernel_tiling.h"

constexpr uint32_t MAX_COLUMNS = 4096;

struct PairSwapTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
    uint32_t columns;
};
