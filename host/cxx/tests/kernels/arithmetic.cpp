// Arithmetic, conversions, comparisons and modes, against plain loops.
#include "operands.h"

constexpr BinaryConfig kFirstIsSingle = {0};

bool Bit(const LocalTensor<uint8_t>& bits, int i) { return bits(i / 8) >> i % 8 & 1; }

// Sixteen scales of 1, 2, 3 and so on, with offsets that count down from 0.
VdeqInfo Scales() {
    VdeqInfo info;
    for (int i = 0; i < 16; i++) info.vdeqScale[i] = i + 1, info.vdeqOffset[i] = -i, info.vdeqSignMode[i] = true;
    return info;
}

// Whether each finite number converts to itself, and the points up to the next one to the nearer, or else the even one.
template <class T>
bool RoundsToNearest() {
    const auto value = [](uint32_t bits) { return double(float(__builtin_bit_cast(T, uint16_t(bits)))); };
    const auto gives = [](double given, uint32_t bits) { return __builtin_bit_cast(uint16_t, T(-given)) == (bits | 0x8000); };
    for (uint32_t low = 0; low < T::kInfinity; low += low % 256 == 2 ? 252 : 1) {
        const double gap = low == 0 ? value(1) : low + 1 < T::kInfinity ? value(low + 1) - value(low) : value(low) - value(low - 1);
        const double middle = value(low) + gap / 2, nudge = gap / (1 << 30);
        if (!gives(value(low), low) || !gives(middle - nudge, low) || !gives(middle + nudge, low + 1)) return false;
        if (!gives(middle, low + low % 2)) return false;
    }
    return true;
}

__global__ void kernel(uint64_t line) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    constexpr int n = kCount;
    LocalTensor<uint8_t> bits = Operands<uint8_t>::Next(), room = Operands<uint64_t>::Next().ReinterpretCast<uint8_t>();
    CASE EACH(int32_t, Mul(y, a, b, n), a(i) * b(i))  // => pass
    CASE EACH(int64_t, Mul(y, a, b, n); Add(y, y, a, n), a(i) * b(i) + a(i))  // => unsupported-type | 950 => pass
    CASE EACH(uint8_t, Add(y, a, b, n), a(i) + b(i))  // => unsupported-type | 950 => pass
    CASE EACH(int32_t, Maxs(b, b, 1, n); Div(y, a, b, n), a(i) / b(i))  // => unsupported-type | 950 => pass
    CASE EACH(float, Subs(y, a, 2.5f, n), a(i) - 2.5f)  // => unsupported-call | 950 => pass
    CASE EACH(float, Subs(y, 2.5f, a, n), 2.5f - a(i))  // => unsupported-call | 950 => pass
    CASE EACH(float, Divs(y, a, 3.0f, n), a(i) / 3.0f)  // => unsupported-call | 950 => pass
    CASE EACH(float, Adds(y, a, b[5], n), a(i) + b(5))  // => unsupported-call | 950 => pass
    CASE EACH(float, (Divs<float, true, kFirstIsSingle>(y, a[5], b, n)), a(5) / b(i))  // => unsupported-call | 950 => pass
    CASE EACH(half, Maxs(y, a, half(-7), n), max(float(a(i)), -7.0f))  // => pass
    CASE EACH(int16_t, Neg(y, a, n), -a(i))  // => unsupported-call | 950 => pass
    CASE EACH(float, LeakyRelu(y, a, 0.25f, n), a(i) < 0 ? a(i) / 4 : a(i))  // => pass
    CASE EACH(float, Prelu(y, a, b, n), a(i) < 0 ? a(i) * b(i) : a(i))  // => unsupported-call | 950 => pass
    CASE NEAR(float, Abs(a, a, n); Adds(a, a, 2.0f, n); Ln(y, a, n), std::log(a(i)))  // => pass
    CASE NEAR(float, Abs(a, a, n); Adds(a, a, 2.0f, n); Log(y, a, n), std::log(a(i)))  // => pass
    CASE NEAR(float, Abs(a, a, n); Adds(a, a, 2.0f, n); Rsqrt(y, a, n), 1 / std::sqrt(a(i)))  // => pass
    CASE EACH(float, Reciprocal(y, a, n), 1 / a(i))  // => pass
    CASE ALL(int32_t, Muls(a, a, 1 << 24, n); Muls(b, b, 77777, n); auto high = Operands<int32_t>::Next(); Mull(y, high, a, b, n), n, (int64_t(high(i)) << 32 | uint32_t(y(i))) == int64_t(a(i)) * b(i))  // => unsupported-call | 950 => pass
    CASE EACH(float, AddRelu(y, a, b, n), max(a(i) + b(i), 0.0f))  // => pass
    CASE EACH(int16_t, SubRelu(y, a, b, n), max(a(i) - b(i), 0))  // => pass
    CASE EACH(float, AbsSub(y, a, b, n); FusedAbsSub(y, y, a, n), std::abs(std::abs(a(i) - b(i)) - a(i)))  // => unsupported-call | 950 => pass
    CASE NEAR(float, Mins(a, a, 9.0f, n); ExpSub(y, a, b, n), std::exp(a(i) - b(i)))  // => unsupported-call | 950 => pass
    CASE NEAR(float, Mins(a, a, 9.0f, n); FusedExpSub(y, a, b, n), std::exp(a(i) - b(i)))  // => unsupported-call | 950 => pass
    CASE INTO(float, half, MulAddDst(z, a, b, n), double(a(i)) * double(b(i)) + 3)  // => pass
    CASE INTO(float, half, Axpy(z, a, half(0.75), n), double(a(i)) * 0.75 + 3)  // => pass
    CASE EACH(float, FusedMulAdd(y, a, b, n), double(a(i)) * 3 + b(i))  // => pass
    CASE EACH(float, MulAddRelu(y, a, b, n), max(double(a(i)) * 3 + b(i), 0.0))  // => pass
    CASE EACH(float, FusedMulAddRelu(y, a, b, n), max(double(a(i)) * 3 + b(i), 0.0))  // => pass
    CASE EACH(int16_t, Ands(y, a, int16_t(0x3c), n); Ors(y, y, int16_t(0x101), n), (a(i) & 0x3c) | 0x101)  // => unsupported-call | 950 => pass
    CASE EACH(int32_t, And(y, a, b, __NPU_ARCH__ == 2201 ? 2 * n : n), a(i) & b(i))  // => pass
    CASE EACH(uint16_t, Xor(y, a, b, room, n), a(i) ^ b(i))  // => pass
    CASE EACH(uint32_t, ShiftRight(y, a, 3u, n), a(i) >> 3)  // => pass
    CASE EACH(int32_t, Abs(b, b, n); Mins(b, b, 9, n); ShiftLeft(y, a, b, n), a(i) * (1 << b(i)))  // => unsupported-type | 950 => pass
    CASE EACH(int16_t, ShiftRight(y, a, int16_t(2), 100, 1, {}, true); ShiftRight(y[96], a[96], int16_t(2), 104, 1, {}, true), (a(i) + 2) >> 2)  // => pass | 950 => unsupported-call: that rounds
    CASE ALL(float, y = a * b; y = y - a, kRoom, y(i) == float(a(i) * b(i)) - a(i))  // => pass
    CASE ONCE(float, Add(y, a, b, 64, 256, {}), true)  // => out-of-bounds: repeatTime of 256, and takes 0 to 255
    CASE ONCE(float, Adds(y[64], y, 1.0f, 128), true)  // => unsupported-call: reads what an earlier one writes

    CASE EACH(half, Ceil(y, a, room, n), std::ceil(float(a(i))))  // => pass
    CASE EACH(float, Trunc(y, a, n), std::trunc(a(i)))  // => pass
    CASE EACH(float, ClampMax(y, a, room, 9.0f, n); ClampMin(y, y, -4.0f, n), min(max(a(i), -4.0f), 9.0f))  // => pass
    CASE NEAR(float, Sin(y, a, n), std::sin(double(a(i))))  // => pass
    CASE NEAR(float, Cos(y, a, room, n), std::cos(double(a(i))))  // => pass
    CASE NEAR(float, Muls(a, a, 0.05f, n); Erf(y, a, n), std::erf(a(i)))  // => pass
    CASE NEAR(float, Sigmoid(y, a, n), 1 / (1 + std::exp(-double(a(i)))))  // => pass
    CASE NEAR(float, Silu(y, a, n), a(i) / (1 + std::exp(-double(a(i)))))  // => pass
    CASE NEAR(float, Muls(a, a, 0.05f, n); Gelu(y, a, n), a(i) / 2.0 * (1 + std::tanh(std::sqrt(2 / M_PI) * (a(i) + 0.044715 * std::pow(a(i), 3)))))  // => pass
    CASE NEAR(float, Muls(a, a, 0.05f, n); FasterGelu(y, a, n), a(i) / (1 + std::exp(-1.702 * a(i))))  // => pass
    CASE ONCE(float, Sin(y, a, b.ReinterpretCast<uint8_t>(), n); b.GetValue(0), true)  // => uninitialised-read: GetValue | 950 => pass

    CASE INTO(int32_t, half, Cast(z, a, RoundMode::CAST_FLOOR, n), std::floor(float(a(i))))  // => pass
    CASE INTO(half, int8_t, Cast(z, a, RoundMode::CAST_NONE, n), a(i))  // => pass
    CASE INTO(float, int64_t, Cast(z, a, RoundMode::CAST_RINT, n), a(i))  // => pass
    CASE EACH(half, auto nibbles = bits.ReinterpretCast<int4b_t>(); Cast(nibbles, a, RoundMode::CAST_TRUNC, n); Cast(y, nibbles, RoundMode::CAST_NONE, n), min(max(int(a(i)), -8), 7))  // => pass
    CASE assert(Casted<fp8_e4m3fn_t>(17.0f, RoundMode::CAST_RINT).bits == 0x58 && Casted<float>(fp8_e5m2_t(-3), RoundMode::CAST_NONE) == -3);  // => unsupported-type | 950 => pass
    CASE assert(Casted<hifloat8_t>(half(14), RoundMode::CAST_ROUND).bits == 0x2e);  // => unsupported-type | 950 => pass
    CASE Casted<float>(half(1), RoundMode::CAST_RINT);  // => unsupported-call: only with CAST_NONE
    CASE EACH(float, (Truncate<float, RoundMode::CAST_CEIL>(y, a, n)), std::ceil(a(i)))  // => unsupported-call | 950 => pass
    CASE INTO(int8_t, half, AddReluCast(z, a, b, n), Clamped<int8_t>(max(float(a(i) + b(i)), 0.0f)))  // => pass
    CASE INTO(half, float, SubReluCast(z, a, b, n), max(a(i) - b(i), 0.0f))  // => pass
    CASE INTO(uint8_t, half, MulCast(z, a, b, n), Clamped<uint8_t>(float(a(i) * b(i))))  // => pass
    CASE INTO(half, float, Round(a, a); MulsCast(z, a, 1.5f, n), a(i) * 1.5f)  // => unsupported-call | 950 => pass
    CASE INTO(half, float, Duplicate(a, 683.0f, n); FusedMulsCast(z, a, 3.0f, n), 2050)  // => unsupported-call | 950 => pass
    CASE INTO(half, int32_t, SetDeqScale(half(0.25)); AddDeqRelu(z, a, b, n), max((a(i) + b(i)) / 4.0, 0.0))  // => pass
    CASE INTO(half, int32_t, SetDeqScale(half(0.25)); CastDeq(z, a, n), a(i) / 4.0)  // => pass
    CASE ALL(int16_t, auto z = Operands<int8_t>().y; SetDeqScale(2.5f, 7, true); (CastDequant<int8_t, int16_t, false, false>(z, a, 128)), 256, z(i) == (i % 32 < 16 ? Clamped<int8_t>(std::nearbyint(a(i / 32 * 16 + i % 32) * 2.5) + 7) : 3))  // => pass
    CASE ALL(int16_t, auto z = Operands<int8_t>().y; SetDeqScale(room.ReinterpretCast<uint64_t>(), Scales()); CastDequant(z, a, 128), 128, z(i / 16 * 32 + 16 + i % 16) == Clamped<int8_t>(a(i) * (i % 16 + 1) - i % 16))  // => pass
    CASE INTO(float, int32_t, AscendDequant(z, a, 0.5f, room, {1, n, 8}), a(i) / 2.0)  // => pass
    CASE INTO(float, int32_t, auto scales = Operands<float>(7).a; AscendDequant(z, a, scales, {5, 40, 40}), float(a(i)) * scales(i % 40))  // => pass
    CASE ALL(int32_t, auto z = Operands<bfloat16_t>().y; AscendDequant(z, a, bfloat16_t(3), {4, 8, 5}), 20, z(i / 5 * 16 + i % 5) == bfloat16_t(3 * a(i / 5 * 8 + i % 5)))  // => pass
    CASE ALL(int32_t, auto z = Operands<half>().y; auto scales = Listing<uint64_t>(16, [](int i) { return 0x9'0000'0000u + uint64_t(__builtin_bit_cast(uint32_t, float(i))); }); scales.SetSize(16); AscendDequant(z, a, scales), kRoom, z(i) == half(a(i) * (i % 16)))  // => pass
    CASE ONCE(int32_t, auto z = Operands<float>().y; AscendDequant(z, a, 1.0f, {2, 8, 5}); z.GetValue(5), true)  // => uninitialised-read: GetValue
    CASE ONCE(int32_t, auto z = Operands<float>().y; AscendDequant(z, a, 1.0f, bits, {1, 72, 72}), true)  // => warning buffer-overrun: byte 576 | 950 => pass

    CASE ALL(float, Compare(bits, a, b, CMPMODE::GT, 256), 256, Bit(bits, i) == a(i) > b(i))  // => pass
    CASE ALL(int32_t, Compares(bits, a, a(9), CMPMODE::EQ, 256), 256, Bit(bits, i) == (a(i) == a(9)))  // => pass
    CASE ALL(half, bits = a <= b, kRoom, Bit(bits, i) == a(i) <= b(i))  // => pass
    CASE ALL(int32_t, Compare(bits, a, b, CMPMODE::LT, 64), 64, Bit(bits, i) == a(i) < b(i))  // => unsupported-type | 950 => pass
    CASE ALL(half, Compare(a, b, CMPMODE::GE, 128, {}); GetCmpMask(bits), 128, Bit(bits, i) == a(i) >= b(i))  // => pass
    CASE ALL(float, Duplicate(bits.ReinterpretCast<uint16_t>(), 0x0f0f, 16); SetCmpMask(bits); (Select<float, SELMODE::VSEL_CMPMASK_SPR>(y, a, b, 2, {})), 128, y(i) == (i % 8 < 4 ? a(i) : b(i)))  // => pass

    CASE ALL(half, SetVectorMask<half>(1, 6); (Add<half, false>(y, a, b, MASK_PLACEHOLDER, 1, {})); ResetMask(); (Abs<half, false>(y[128], a, MASK_PLACEHOLDER, 1, {})), 256, y(i) == (i >= 128 ? half(std::abs(a(i - 128))) : i == 1 || i == 2 || i == 64 ? a(i) + b(i) : half(3)))  // => pass
    CASE ALL(float, SetMaskCount(); SetMaskNorm(); Abs(y, a, 5, 2, {}), 128, y(i) == (i % 64 < 5 ? std::abs(a(i)) : 3))  // => pass
    CASE ALL(float, SetMaskCount(); InitSocState(); Abs(y, a, 5, 2, {}), 128, y(i) == (i % 64 < 5 ? std::abs(a(i)) : 3))  // => pass
    CASE { assert(std::isinf(float(Casted<half>(1e6f, RoundMode::CAST_RINT)))); SetSaturationFlag<SaturationMode::FLOAT>(true); assert(GetSaturationFlag<SaturationMode::FLOAT>() && Casted<half>(1e6f, RoundMode::CAST_RINT) == 65504); }  // => pass
    CASE { SetCtrlSpr<59, 59>(1); assert((GetCtrlSpr<59, 59>()) == 1 && Casted<int16_t>(70000, RoundMode::CAST_NONE) == 4464); ResetCtrlSpr<59, 59>(); assert(Casted<int16_t>(70000, RoundMode::CAST_NONE) == 32767); }  // => pass
    CASE assert(RoundsToNearest<half>() && RoundsToNearest<bfloat16_t>());  // => pass
    CASE EACH(half, NumericLimits<half>::Lowest(y, n), -65504)  // => pass
    CASE assert(NumericLimits<bfloat16_t>::Min() == 0x1p-126f && NumericLimits<half>::DeNormMin() == 0x1p-24f && NumericLimits<int8_t>::Max() == 127 && NumericLimits<float>::NegativeInfinity() < -3e38f);  // => pass
    CASE assert((Cast<float, int32_t, RoundMode::CAST_FLOOR>(-1.5f)) == -2 && GetBitCount<0>(6) == 62 && GetSFFValue<1>(24) == 3 && CountLeadingZero(1) == 63);  // => pass
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes());
}
