// Helpers for scalars and types.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

using ::bfloat16_t;
using ::fp4x2_e1m2_t;
using ::fp4x2_e2m1_t;
using ::fp8_e4m3fn_t;
using ::fp8_e5m2_t;
using ::fp8_e8m0_t;
using ::half;
using ::hifloat8_t;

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

template <class A, class B>
struct IsSame : std::is_same<A, B> {};
template <class T, class... Types>
inline constexpr bool is_one_of_v = (std::is_same<T, Types>::value || ...);

template <class T>
constexpr T min(T a, T b) {
    return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
    return a < b ? b : a;
}
template <class T, class U>
constexpr auto ceil_division(T a, U b) {
    return b == 0 ? 0 : (a + b - 1) / b;
}
template <class T, class U>
constexpr auto ceil_align(T a, U b) {
    return ceil_division(a, b) * b;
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
template <class T>
constexpr T AlignDown(T a, T b) {
    return b == 0 ? 0 : a / b * b;
}
template <class = void>
constexpr uint16_t CeilDiv(uint16_t a, uint16_t b) {
    return (a + b - 1) / b;
}

template <class T>
float ToFloat(const T& value) {
    return value;
}
inline bfloat16_t ToBfloat16(const float& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }
template <class T, class U = float, std::enable_if_t<std::is_class<T>::value, int> = 0>
U Cast(const T& value) {
    return float(value);
}

template <class T, class U, RoundMode mode>
U Cast(T value) {
    const uint64_t bits = hccl_sched_call(model_::kConvert, model_::Word(&value), model_::kTypeOf<T>,
                                          model_::kTypeOf<U>, model_::Word(mode));
    U result;
    __builtin_memcpy(&result, &bits, sizeof result);
    return result;
}

template <int countValue>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(countValue ? value : ~value);
}

template <int countValue>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(countValue ? value : ~value) - 1;
}

inline int64_t CountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

// Their former names.
template <class T, class U, RoundMode mode>
U ScalarCast(T value) {
    return Cast<T, U, mode>(value);
}
template <int countValue>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<countValue>(value);
}
template <int countValue>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<countValue>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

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

// The compiler's variables for a core's place. They are no macros, so a kernel's own variable may hide one.
namespace hccl_sched {
namespace builtin {

struct BlockIndex {
    operator int64_t() const { return get_block_idx(); }
};
struct BlockCount {
    operator int64_t() const { return get_block_num(); }
};
inline constexpr BlockIndex block_idx;
inline constexpr BlockCount block_num;

}  // namespace builtin
}  // namespace hccl_sched
