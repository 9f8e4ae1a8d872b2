#pragma once

#include "exe_graph/runtime/tiling_context.h"

// Sets the key, the blocks and the tiling, whose value is `start` plus the attribute `terms`.
ge::graphStatus TileFill(gert::TilingContext* context, int32_t start);
