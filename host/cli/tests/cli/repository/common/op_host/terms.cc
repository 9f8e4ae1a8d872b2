#include "terms.h"

#include "fill_key.h"

ge::graphStatus TileFill(gert::TilingContext* context, int32_t start) {
    static int calls = 0;
    const auto* terms = context->GetAttrs()->GetListInt(1);
    for (size_t i = 0; i < terms->GetSize(); i++) start += terms->GetData()[i];
    context->GetTilingData<FillTiling>()->value = start + calls++;
    context->SetTilingKey(GET_TPL_TILING_KEY(*context->GetAttrs()->GetInt(0), true));
    return context->SetBlockDim(1);
}
