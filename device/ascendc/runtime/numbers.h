// The conversions of `half` and `bfloat16_t`. Here they are optimised, and in the user's code they would not be.
#pragma once

#include "hccl_sched/ascendc/numbers.h"

extern "C" {

uint16_t hccl_sched_to_half(double value) noexcept { return half::Narrow(value); }
uint16_t hccl_sched_to_bfloat16(double value) noexcept { return bfloat16_t::Narrow(value); }
float hccl_sched_from_half(uint16_t bits) noexcept { return half::Widen(bits); }
float hccl_sched_from_bfloat16(uint16_t bits) noexcept { return bfloat16_t::Widen(bits); }

}  // extern "C"
