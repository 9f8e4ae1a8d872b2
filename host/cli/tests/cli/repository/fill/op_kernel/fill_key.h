#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct FillTiling {
    int32_t value;
};

ASCENDC_TPL_ARGS_DECL(Fill, ASCENDC_TPL_UINT_DECL(SCALE, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_LIST, 4, 1, 9, 2),
                      ASCENDC_TPL_BOOL_DECL(STORES, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(SCALE, ASCENDC_TPL_UI_LIST, 1, 2, 4),
                                     ASCENDC_TPL_BOOL_SEL(STORES, 1)));
