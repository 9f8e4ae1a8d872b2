#pragma once

#include "../other/offset.h"
#include "basic_api/kernel_basic_intf.h"

template <class T>
__aicore__ inline void Store(GM_ADDR address, T value) {
    AscendC::GlobalTensor<T> y;
    y.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    y.SetValue(7, value + OFFSET + FROM_CMAKE);
    AscendC::DataCacheCleanAndInvalid<T, AscendC::CacheLine::SINGLE_CACHE_LINE>(y);
}
