#include "../../../common/op_kernel/store.h"
#include "fill_key.h"

template <int scale, bool stores>
__global__ __aicore__ void fill(GM_ADDR y, GM_ADDR, GM_ADDR tilingGm) {
    static_assert(__NPU_ARCH__ / 100 == 35);
    REGISTER_TILING_DEFAULT(FillTiling);
    GET_TILING_DATA(tiling, tilingGm);
    if (stores) Store<DTYPE_Y>(y, scale * tiling.value);
}
