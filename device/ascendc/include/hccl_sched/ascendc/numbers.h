// The floats of 16, 8 and 4 bits, `int4b_t`, and the model's name for each element type.
#pragma once

#include <type_traits>

#include "hccl_sched/abi.h"

extern "C" {
uint16_t hccl_sched_to_half(double value) noexcept;
uint16_t hccl_sched_to_bfloat16(double value) noexcept;
float hccl_sched_from_half(uint16_t bits) noexcept;
float hccl_sched_from_bfloat16(uint16_t bits) noexcept;
}

// Without calls of their own or branches, since each of those would run a hook.
#define HCCL_SCHED_FLAT __attribute__((always_inline))
#define HCCL_SCHED_NARROW(value)                        \
    (__builtin_is_constant_evaluated() ? Narrow(value)  \
     : exponentBits == 5               ? hccl_sched_to_half(value) \
                                       : hccl_sched_to_bfloat16(value))
#define HCCL_SCHED_WIDEN(bits)                        \
    (__builtin_is_constant_evaluated() ? Widen(bits)  \
     : exponentBits == 5               ? hccl_sched_from_half(bits) \
                                       : hccl_sched_from_bfloat16(bits))

namespace hccl_sched {

// A 16-bit float that rounds to nearest, ties to even. Arithmetic on two of them gives one; with any other number it
// is that of `float`.
template <int exponentBits>
class Float16 {
  public:
    Float16() = default;
    HCCL_SCHED_FLAT Float16(const Float16&) = default;
    HCCL_SCHED_FLAT Float16& operator=(const Float16&) = default;
    template <class T, std::enable_if_t<std::is_arithmetic<T>::value || std::is_enum<T>::value, int> = 0>
    HCCL_SCHED_FLAT constexpr Float16(T value) : bits_(HCCL_SCHED_NARROW(static_cast<double>(value))) {}
    template <int other>
    constexpr explicit Float16(Float16<other> value) : Float16(float(value)) {}

    // Templates, so that the type stays trivially copyable.
    template <class = void>
    Float16(const volatile Float16& other) : bits_(other.bits_) {}
    template <class = void>
    void operator=(const Float16& value) volatile {
        bits_ = value.bits_;
    }
    operator float() const volatile { return HCCL_SCHED_WIDEN(bits_); }

    HCCL_SCHED_FLAT constexpr operator float() const { return HCCL_SCHED_WIDEN(bits_); }
    HCCL_SCHED_FLAT constexpr float ToFloat() const { return HCCL_SCHED_WIDEN(bits_); }

    constexpr Float16 operator-() const { return -ToFloat(); }
    constexpr Float16& operator+=(float other) { return *this = double(ToFloat()) + other; }
    constexpr Float16& operator-=(float other) { return *this = double(ToFloat()) - other; }
    constexpr Float16& operator*=(float other) { return *this = double(ToFloat()) * other; }
    constexpr Float16& operator/=(float other) { return *this = double(ToFloat()) / other; }

    // Internal.
    static constexpr int kFraction = 15 - exponentBits;
    static constexpr int kBias = (1 << (exponentBits - 1)) - 1;
    static constexpr uint32_t kInfinity = ((1u << exponentBits) - 1) << kFraction;

    static constexpr uint16_t Narrow(double value) {
        const uint64_t bits = __builtin_bit_cast(uint64_t, value);
        const uint32_t sign = bits >> 48 & 0x8000;
        // A normal number that stays one needs no shift of variable length. Host functions convert whole tensors.
        const uint64_t rebased = (bits & ~0ull >> 1) - (uint64_t(1023 - kBias) << 52);
        if ((rebased >> 52) - 1 < 2 * kBias) {
            constexpr int kDropped = 52 - kFraction;
            return sign | (rebased + (1ull << (kDropped - 1)) - 1 + (rebased >> kDropped & 1)) >> kDropped;
        }
        if (value != value) return sign | kInfinity | 1u << (kFraction - 1);
        const int exponent = int(bits >> 52 & 0x7ff) - 1023 + kBias;
        const int dropped = 52 - kFraction + (exponent < 1 ? 1 - exponent : 0);
        if (dropped > 53) return sign;
        const uint64_t whole = (bits & ((1ull << 52) - 1)) | 1ull << 52;
        const uint64_t kept = (whole + (1ull << (dropped - 1)) - 1 + (whole >> dropped & 1)) >> dropped;
        // The leading bit of `kept` adds the one that the exponent lacks, and a carry adds another.
        const uint64_t magnitude = kept + (uint64_t(exponent < 1 ? 0 : exponent - 1) << kFraction);
        return sign | (magnitude < kInfinity ? magnitude : kInfinity);
    }

    static constexpr float Widen(uint32_t bits) {
        const uint32_t sign = (bits & 0x8000) << 16, shifted = (bits & 0x7fff) << (23 - kFraction);
        if ((bits & kInfinity) == kInfinity) return __builtin_bit_cast(float, sign | 0x7f800000 | shifted);
        return __builtin_bit_cast(float, sign | shifted) * __builtin_bit_cast(float, uint32_t(254 - kBias) << 23);
    }

  private:
    uint16_t bits_;
};

#undef HCCL_SCHED_WIDEN
#undef HCCL_SCHED_NARROW
#undef HCCL_SCHED_FLAT

// Templates, so that an operand of another type takes the built-in operator.
template <int e>
constexpr Float16<e> operator+(Float16<e> a, Float16<e> b) {
    return double(a.ToFloat()) + b.ToFloat();
}
template <int e>
constexpr Float16<e> operator-(Float16<e> a, Float16<e> b) {
    return double(a.ToFloat()) - b.ToFloat();
}
template <int e>
constexpr Float16<e> operator*(Float16<e> a, Float16<e> b) {
    return double(a.ToFloat()) * b.ToFloat();
}
template <int e>
constexpr Float16<e> operator/(Float16<e> a, Float16<e> b) {
    return double(a.ToFloat()) / b.ToFloat();
}

// A byte that holds a float of 8 bits, or two numbers of 4. As a number it is the one in its lowest bits.
template <abi::Type type>
struct Small {
    Small() = default;
    template <class T, std::enable_if_t<std::is_convertible<T, double>::value, int> = 0>
    Small(T given) {
        const double value = given;
        bits = hccl_sched_call(abi::kConvert, abi::Word(&value), abi::kDouble, type);
    }
    operator float() const {
        const uint8_t own = bits;
        return __builtin_bit_cast(float, uint32_t(hccl_sched_call(abi::kConvert, abi::Word(&own), type, abi::kFloat)));
    }
    float ToFloat() const { return *this; }

    uint8_t bits;
};

namespace abi {

template <class T>
constexpr Type TypeOf() {
    constexpr bool sign = std::is_signed<T>::value;
    if (std::is_same<T, Float16<5>>::value) return kHalf;
    if (std::is_same<T, Float16<8>>::value) return kBfloat16;
    if (std::is_same<T, float>::value) return kFloat;
    if (std::is_same<T, double>::value) return kDouble;
    if (!std::is_integral<T>::value) return kOpaque;
    if (sizeof(T) == 1) return sign ? kInt8 : kUint8;
    if (sizeof(T) == 2) return sign ? kInt16 : kUint16;
    if (sizeof(T) == 4) return sign ? kInt32 : kUint32;
    return sign ? kInt64 : kUint64;
}

template <class T>
inline constexpr Type kTypeOf = TypeOf<std::remove_cv_t<T>>();
template <Type type>
inline constexpr Type kTypeOf<Small<type>> = type;

// Tensors count elements of four bits singly.
template <class T>
inline constexpr Word kBitsOf = kTypeOf<T> == kInt4 || kTypeOf<T> == kE2M1 || kTypeOf<T> == kE1M2 ? 4 : 8 * sizeof(T);

// Keeps a parameter out of template deduction, so that `Muls(y, x, 2, n)` takes its type from the tensors.
template <class T>
using Scalar = typename std::enable_if<true, T>::type;

}  // namespace abi
}  // namespace hccl_sched

using half = hccl_sched::Float16<5>;
using bfloat16_t = hccl_sched::Float16<8>;
using float32_t = float;
using hifloat8_t = hccl_sched::Small<hccl_sched::abi::kHifloat8>;
using fp8_e4m3fn_t = hccl_sched::Small<hccl_sched::abi::kE4M3>;
using fp8_e5m2_t = hccl_sched::Small<hccl_sched::abi::kE5M2>;
using fp8_e8m0_t = hccl_sched::Small<hccl_sched::abi::kE8M0>;
using fp4x2_e2m1_t = hccl_sched::Small<hccl_sched::abi::kE2M1>;
using fp4x2_e1m2_t = hccl_sched::Small<hccl_sched::abi::kE1M2>;
using int4x2_t = hccl_sched::Small<hccl_sched::abi::kInt4>;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace AscendC {
using int4b_t = ::int4x2_t;
}
