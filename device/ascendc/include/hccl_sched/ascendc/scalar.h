// Helpers for scalars and types.
#pragma once

#include "hccl_sched/ascendc/kernel.h"
#include "hccl_sched/ascendc/numbers.h"

namespace AscendC {

using ::bfloat16_t;
using ::half;

constexpr uint32_t ONE_BLK_SIZE = 32;
constexpr uint32_t CACHE_LINE_SIZE = 64;
constexpr uint32_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint32_t DEFAULT_BLK_NUM = 8;
constexpr uint32_t DEFAULT_BLK_STRIDE = 1;
constexpr uint32_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint32_t MAX_REPEAT_TIMES = 255;
constexpr uint64_t MASK_PLACEHOLDER = 0;

template <class A, class B>
struct IsSameType : std::is_same<A, B> {};

template <bool condition, class A, class B>
struct Conditional : std::conditional<condition, A, B> {};

template <class T, class... Types>
constexpr bool SupportType() {
    return (std::is_same<T, Types>::value || ...);
}

namespace Std {
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::integral_constant;
using std::is_base_of;
using std::is_convertible;
using std::is_same;
using std::is_same_v;
using std::true_type;

template <class T>
constexpr T min(T a, T b) {
    return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
    return a < b ? b : a;
}
}  // namespace Std

// Templates, so that a kernel's own function of the same name and parameters wins.
template <class = void>
constexpr uint32_t Ceil(uint32_t a, uint32_t b) {
    return b == 0 ? 0 : (a + b - 1) / b;
}
template <class = void>
constexpr int32_t CeilDivision(int32_t a, int32_t b) {
    return b == 0 ? 0 : (a + b - 1) / b;
}
template <class = void>
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) {
    return (a + b - 1) / b;
}
template <class = void>
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) {
    return (a + b - 1) / b * b;
}

inline float ToFloat(const bfloat16_t& value) { return value; }
inline bfloat16_t ToBfloat16(const float& value) { return value; }

template <int countValue>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return __builtin_popcountll(countValue ? value : ~value);
}

template <int countValue>
int64_t ScalarGetSFFValue(uint64_t value) {
    return __builtin_ffsll(countValue ? value : ~value) - 1;
}

inline int64_t ScalarCountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }

}  // namespace AscendC

// The vendor's compiler has these built in. They yield to any other function of the name.
namespace hccl_sched {
namespace builtin {

template <class A, class B, class... None>
constexpr std::common_type_t<A, B> min(const A& a, const B& b, None...) {
    const std::common_type_t<A, B> first = a, second = b;
    return second < first ? second : first;
}
template <class A, class B, class... None>
constexpr std::common_type_t<A, B> max(const A& a, const B& b, None...) {
    const std::common_type_t<A, B> first = a, second = b;
    return first < second ? second : first;
}
template <class... None>
float sqrt(float value, None...) {
    return __builtin_sqrtf(value);
}

}  // namespace builtin
}  // namespace hccl_sched
using namespace hccl_sched::builtin;

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif
