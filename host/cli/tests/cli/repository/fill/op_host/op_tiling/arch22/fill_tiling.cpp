#include "op_host/terms.h"
#include "register/op_impl_registry.h"

IMPL_OP_OPTILING(Fill).Tiling([](gert::TilingContext* context) { return TileFill(context, 2200); });
