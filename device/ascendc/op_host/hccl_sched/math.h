// Rounding divisions. A divisor of 0 leaves the number as it is, or gives 0 where it is an alignment.
#pragma once

#include "hccl_sched/contexts.h"

namespace Ops {
namespace Base {

template <class T>
T FloorDiv(T number, T divisor) {
    return divisor == 0 ? number : number / divisor;
}
template <class T>
T CeilDiv(T number, T divisor) {
    return divisor == 0 ? number : number / divisor + (number % divisor != 0 && (number > 0) == (divisor > 0));
}
template <class T>
T FloorAlign(T number, T alignment) {
    return FloorDiv(number, alignment) * alignment;
}
template <class T>
T CeilAlign(T number, T alignment) {
    return CeilDiv(number, alignment) * alignment;
}

inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return fe::PlatFormInfos::Chip().Number("AICoreSpec", "vector_reg_width"); }

}  // namespace Base
}  // namespace Ops
