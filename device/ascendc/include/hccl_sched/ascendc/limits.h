// NumericLimits. Each member gives a value, or fills a tensor with it.
#pragma once

#include <limits>

#include "hccl_sched/ascendc/rearrange.h"

namespace AscendC {

template <class T>
struct NumericLimits {
  private:
    // From the bits of a half, those of a bfloat16_t, or the member of the standard's class.
    template <class Standard>
    static constexpr T Pick(uint16_t ofHalf, uint16_t ofBfloat16, Standard standard) {
        if constexpr (std::is_arithmetic<T>::value) {
            return standard;
        } else {
            return __builtin_bit_cast(T, std::is_same<T, half>::value ? ofHalf : ofBfloat16);
        }
    }
    using Limits = std::numeric_limits<std::conditional_t<std::is_arithmetic<T>::value, T, float>>;

  public:
#define HCCL_SCHED_LIMIT(Name, ...)                         \
    static constexpr T Name() { return Pick(__VA_ARGS__); } \
    static void Name(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Name(), count); }
    HCCL_SCHED_LIMIT(Max, 0x7bff, 0x7f7f, Limits::max())
    HCCL_SCHED_LIMIT(Lowest, 0xfbff, 0xff7f, Limits::lowest())
    HCCL_SCHED_LIMIT(Min, 0x0400, 0x0080, Limits::min())
    HCCL_SCHED_LIMIT(DeNormMin, 0x0001, 0x0001, Limits::denorm_min())
    HCCL_SCHED_LIMIT(Infinity, 0x7c00, 0x7f80, Limits::infinity())
    HCCL_SCHED_LIMIT(NegativeInfinity, 0xfc00, 0xff80, -Limits::infinity())
    HCCL_SCHED_LIMIT(QuietNaN, 0x7e00, 0x7fc0, Limits::quiet_NaN())
    HCCL_SCHED_LIMIT(SignalingNaN, 0x7d00, 0x7fa0, Limits::signaling_NaN())
#undef HCCL_SCHED_LIMIT
};

}  // namespace AscendC
