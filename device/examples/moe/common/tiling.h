#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct MoeTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
    uint32_t ranks, rank, tokens, hidden;
};

// A window has each core's count of launches, then two halves with a slot for each sender: a flag, then its tokens.
constexpr uint32_t MAX_TOKENS = 16, MAX_HIDDEN = 1024, LINE_BYTES = 512;
constexpr uint32_t SLOTS_AT = 64 * LINE_BYTES, SLOT_BYTES = LINE_BYTES + MAX_TOKENS * MAX_HIDDEN * 2;
