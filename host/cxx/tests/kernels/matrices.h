// Matrices for the cube unit's cases. An element's value follows from its index, so any layout can be read from them.
#pragma once

#include "cases.h"
#include "lib/matmul_intf.h"

constexpr int kElements = 4096, kUntouched = 77;
constexpr CubeFormat ND = CubeFormat::ND, NZ = CubeFormat::NZ;

inline int Value(int index) { return index * 7 % 11 % 5 - 2; }
inline int Up(int value, int unit) { return (value + unit - 1) / unit * unit; }

// Where NZ has an element, if `strip` columns lie side by side.
inline int InStrips(int row, int column, int rows, int strip) {
    return (column / strip * Up(rows, 16) + row) * strip + column % strip;
}

// The word that makes a sum into `sum * factor + offset`, as a signed byte or a half.
inline uint64_t Scale(float factor, int offset = 0) {
    uint32_t bits;
    memcpy(&bits, &factor, 4);
    return bits | uint64_t(offset & 511) << 37 | 1ull << 46;
}

struct Matrices {
    GM_ADDR of[5];
    GM_ADDR results[5];
    GM_ADDR scales;
    GM_ADDR fresh;

    template <class T>
    static constexpr int kIndex = std::is_same<T, half>::value ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 1 ? 2 : std::is_same<T, float>::value ? 3 : 4;
    template <class T>
    GlobalTensor<T> In() const { return View<T>(of[kIndex<T>]); }
    template <class T>
    GlobalTensor<T> Out() const { return View<T>(results[kIndex<T>]); }

    // Once all has landed: the result holds what `expected` writes, and is untouched elsewhere.
    template <class T, class Formula>
    void Holds(Formula expected) const {
        PipeBarrier<PIPE_ALL>();
        float values[kElements];
        for (float& value : values) value = kUntouched;
        expected(values);
        for (int at = 0; at < kElements; at++) assert(float(Out<T>().GetValue(at)) == float(T(values[at])));
    }

    template <class T>
    void Allocate(hccl_sched::Rank& rank) {
        T *in = (T*)(of[kIndex<T>] = rank.Alloc("in", kElements * sizeof(T)));
        T *out = (T*)(results[kIndex<T>] = rank.Alloc("out", kElements * sizeof(T)));
        for (int at = 0; at < kElements; at++) in[at] = T(float(Value(at))), out[at] = T(float(kUntouched));
    }

    explicit Matrices(hccl_sched::Rank& rank) : scales(rank.Alloc("scales", 512)), fresh(rank.Alloc("fresh", 16384)) {
        Allocate<half>(rank), Allocate<bfloat16_t>(rank), Allocate<int8_t>(rank), Allocate<float>(rank), Allocate<int32_t>(rank);
        for (int column = 0; column < 64; column++) ((uint64_t*)scales)[column] = Scale(1 + column % 2, column % 3);
    }
};

// A product of 24 x 32 by 32 x 40 in base blocks of 16 x 16, within matrices of 32 x 64 and 64 x 48.
constexpr int kM = 24, kN = 40, kK = 32, kWholeM = 32, kWholeN = 48, kWholeK = 64;

inline TCubeTiling Tiling(int order = 0, int step = 1) {
    TCubeTiling t = {};
    t.M = kWholeM, t.N = kWholeN, t.Ka = t.Kb = kWholeK, t.singleCoreM = kM, t.singleCoreN = kN, t.singleCoreK = kK;
    t.baseM = t.baseN = t.baseK = 16, t.stepM = t.stepN = step, t.iterateOrder = order, t.isBias = 1;
    return t;
}

template <class T, CubeFormat format = ND, bool transposed = false>
struct Side : MatmulType<TPosition::GM, format, T, transposed> {
    static int At(int row, int column, int rows, int columns, int strip = 32 / sizeof(T)) {
        if (transposed) std::swap(row, column), std::swap(rows, columns);
        return format == NZ ? InStrips(row, column, rows, strip) : row * columns + column;
    }
};

template <class Left, class Right = Left>
int Sum(int i, int j, int k = kK) {
    int sum = 0;
    for (int l = 0; l < k; l++) sum += Value(Left::At(i, l, kWholeM, kWholeK)) * Value(Right::At(l, j, kWholeK, kWholeN));
    return sum;
}

// The result is ND, and has `value` in its first m rows and n columns.
template <class T, class Formula>
void HoldsRows(const Matrices& all, Formula value, int m = kM, int n = kN, int pitch = kWholeN) {
    all.Holds<T>([&](float* c) { for (int at = 0; at < m * n; at++) c[at / n * pitch + at % n] = value(at / n, at % n); });
}

template <class Object>
void SetOperands(Object& mm, const Matrices& all) {
    mm.SetTensorA(all.In<typename Object::SrcAT>(), Object::AType::isTrans);
    mm.SetTensorB(all.In<typename Object::SrcBT>(), Object::BType::isTrans);
}
