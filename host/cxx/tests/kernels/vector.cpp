// Vector calls against plain loops, on seeded values.
#include "operands.h"

// The headers' scalar rounding and the model's vector rounding are written apart. They must agree around every tie.
template <class T>
void CompareRoundings() {
    LocalTensor<float> wide = Operands<float>::Next();
    LocalTensor<T> narrow = Operands<T>::Next();
    const auto of = [](uint16_t bits) { return float(__builtin_bit_cast(T, bits)); };
    for (uint32_t bits = 0; bits < 0xffff; bits += bits % 0x400 < 3 || bits % 0x400 > 0x380 ? 1 : 127) {
        const float low = of(bits), tie = low + (of(bits + 1) - low) / 2;
        const float values[] = {low, tie, std::nextafter(tie, low), std::nextafter(tie, 2 * tie), low * 1.001f};
        for (int i = 0; i < 5; i++) wide(i) = values[i];
        Cast(narrow, wide, RoundMode::CAST_RINT, 5);
        for (int i = 0; i < 5; i++) assert(narrow(i) == T(values[i]) || std::isnan(values[i]), "%g", values[i]);
        assert(narrow(0) == low || std::isnan(low));
    }
}

__global__ void kernel(uint64_t line) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    uint64_t odd[2] = {0xaaaaaaaaaaaaaaaa, 0xaaaaaaaaaaaaaaaa}, taken = 0;
    uint32_t wide[2] = {10, 20}, column[2] = {10, 1};
    LocalTensor<uint8_t> bits = Operands<uint8_t>::Next();
    CASE EACH(half, Add(y, a, b, kCount), float(a(i) + b(i)))  // => pass
    CASE EACH(bfloat16_t, Mul(y, a, b, kCount), float(a(i) * b(i)))  // => unsupported-type: no Mul of bfloat16_t | 950 => pass
    CASE EACH(float, Sub(y, a, b, kCount), a(i) - b(i))  // => pass
    CASE EACH(float, Adds(b, b, 0.01f, kCount); Div(y, a, b, kCount), a(i) / b(i))  // => pass
    CASE EACH(int16_t, Muls(y, a, 9999, kCount), a(i) * 9999)  // => pass
    CASE EACH(int32_t, Max(y, a, b, kCount); Mins(y, y, 9, kCount), min(max(a(i), b(i)), 9))  // => pass
    CASE EACH(float, Min(y, a, b, kCount); Abs(y, y, kCount); Sqrt(y, y, kCount), sqrt(std::abs(min(a(i), b(i)))))  // => pass
    CASE EACH(float, Floor(y, a, kCount); Tanh(y, y, bits, kCount), std::tanh(double(std::floor(a(i)))))  // => pass
    CASE EACH(float, Exp(y, a, kCount), std::exp(double(a(i))))  // => pass
    CASE EACH(float, Relu(y, a, kCount); Axpy(y, b, 0.5f, kCount), max(a(i), 0.0f) + b(i) / 2)  // => pass
    CASE EACH(int16_t, Not(y, a, kCount); And(y, y, b, kCount); Or(y, y, a, kCount), (~a(i) & b(i)) | a(i))  // => pass
    CASE EACH(int32_t, ShiftLeft(y, a, 5, kCount); ShiftRight(y, y, 7, kCount), a(i) >> 2)  // => pass
    CASE EACH(float, ArithProgression(y, 4.0f, 0.5f, kCount), 4 + i / 2.0)  // => pass
    CASE EACH(float, Compare(bits, a, b, CMPMODE::LT, 256); Select(y, bits, a, 8.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, kCount), a(i) < b(i) ? a(i) : 8)  // => pass
    CASE EACH(float, (Broadcast<float, 2, 1>(y, a, wide, column)), a(i / 20))  // => pass
    CASE EACH(int32_t, ArithProgression(b, 0, 8, kCount); Gather(y, a, b.ReinterpretCast<uint32_t>(), 4, kCount), a(2 * i + 1))  // => pass
    CASE EACH(float, SetMaskCount(); (SetVectorMask<float, MaskMode::COUNTER>(kCount)); (Add<float, false>(y, a, b, MASK_PLACEHOLDER, 1, {})), a(i) + b(i))  // => pass

    CASE ONCE(half, Add(y, a, b, odd, 2, {}), y(254) == 3 && y(255) == a(255) + b(255) && y(257) == 3)  // => pass
    CASE ONCE(float, Add(y, a, b, 10, 2, {2, 1, 0, 4, 8, 1}), y(49) == a(73) + b(9) && y(50) == 3 && y(8) == 3)  // => pass
    CASE ONCE(int32_t, Add(y, y, a, 64, 3, {1, 1, 1, 0, 0, 8}), y(5) == 3 + a(5) + a(69) + a(133))  // => pass
    CASE ONCE(int16_t, Transpose(y, a), y(1) == a(16) && y(254) == a(239) && y(256) == 3)  // => pass
    CASE ONCE(half, CompareScalar(bits, a, half(0), CMPMODE::GE, 128, 2, {1, 1, 8, 16}); Select(y, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 128, 2, {}), y(130) == (a(258) >= 0 ? a(130) : b(130)))  // => pass
    CASE ONCE(float, Brcb(y, a, 2, {1, 8}), y(7) == a(0) && y(8) == a(1) && y(127) == a(15) && y(128) == 3)  // => pass
    CASE ONCE(float, GatherMask(y, a, 2, false, 0, {1, 2, 8, 0}, taken), taken == 64 && y(63) == a(127))  // => pass
    CASE ONCE(uint32_t, b(0) = 5; GatherMask(y, a, b, true, 3, {1, 4, 1, 0}, taken), taken == 8 && y(7) == a(26))  // => pass
    CASE ONCE(float, GatherMask(y, a, bits.ReinterpretCast<uint32_t>(), true, 3, {1, 1, 1, 0}, taken), true)  // => uninitialised-read: GatherMask
    CASE ONCE(float, Round(a, a); ReduceSum(y[1], a, b, kCount), y(1) == Total(a, 0, kCount) && y(2) == 3)  // => pass
    CASE ONCE(float, Round(a, a); Sum(y, a, {2, 16, 11}), y(0) == Total(a, 0, 11) && y(1) == Total(a, 16, 27))  // => pass
    CASE ONCE(float, Round(a, a); BlockReduceSum(y, a, 2, 64, 1, 1, 8), y(9) == Total(a, 72, 80))  // => pass
    CASE ONCE(float, Round(a, a); WholeReduceSum(y, a, 20, 3, 2, 1, 4), y(4) == Total(a, 64, 84) && y(3) == 3)  // => pass
    CASE ONCE(float, ReduceMax(y, a, b, kCount, true), y(0) == a(ArgMax(a, 0, kCount)) && y.ReinterpretCast<int>()(1) == ArgMax(a, 0, kCount))  // => pass
    CASE ONCE(half, WholeReduceMax(y, a, 128, 2, 1, 1, 8), y.ReinterpretCast<int16_t>()(3) == ArgMax(a, 128, 256) - 128)  // => pass

    CASE assert(Casted<int32_t>(2.5f, RoundMode::CAST_RINT) == 2 && Casted<int32_t>(2.5f, RoundMode::CAST_ROUND) == 3);  // => pass
    CASE assert(Casted<int32_t>(-2.5f, RoundMode::CAST_FLOOR) == -3 && Casted<int32_t>(-2.5f, RoundMode::CAST_CEIL) == -2);  // => pass
    CASE assert(Casted<int8_t>(half(300), RoundMode::CAST_TRUNC) == 127 && Casted<float>(1.5f, RoundMode::CAST_TRUNC) == 1);  // => pass
    CASE assert(Casted<half>(2048.5f, RoundMode::CAST_ODD) == 2050 && Casted<half>(2049.0f, RoundMode::CAST_NONE) == 2048);  // => pass
    CASE { SetDeqScale(half(0.5)); assert(Casted<half>(9, RoundMode::CAST_NONE) == 4.5); }  // => pass
    CASE CompareRoundings<half>();  // => pass
    CASE CompareRoundings<bfloat16_t>();  // => pass
}

static_assert(half(65519) == 65504 && half(1) + half(0.0001) == 1 && bfloat16_t(257) == 256 && sizeof(half) == 2);

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes());
}
