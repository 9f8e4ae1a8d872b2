// A file holds many cases, so that it is compiled once. Each is one line, which the test chooses by passing its number
// as the size of the window. After `=>` stands `pass`; or a rule, `warning` and a rule, or `refused`, with words of the
// message. What the 950 does differently follows `| 950 =>`.
#pragma once

#include "hccl_sched/host.h"

using namespace AscendC;

#define CASE if (line == __LINE__)

template <class T>
GlobalTensor<T> View(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(address));
    return tensor;
}

// 1024 bytes that count up, as int32_t.
inline GM_ADDR Counting(hccl_sched::Rank& rank) {
    GM_ADDR x = rank.Alloc("x", 1024);
    for (int32_t i = 0; i < 256; i++) reinterpret_cast<int32_t*>(x)[i] = i;
    return x;
}
