#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct TiledMatmulAllReduceTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
    TCubeTiling tile;
    uint32_t tiles;
};
