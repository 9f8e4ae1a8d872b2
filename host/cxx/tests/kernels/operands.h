// Seeded tensors, and ways to compare what a call makes of them with plain loops.
#pragma once

#include <cmath>

#include "cases.h"

constexpr int kCount = 200, kRoom = 512;

template <class T>
struct Operands {
    explicit Operands(uint32_t seed = 1) : a(Next()), b(Next()), y(Next()) {
        for (int i = 0; i < 2 * kRoom; i++) {
            seed = seed * 1664525 + 1013904223;
            const double value = (int(seed >> 20) - 2048) / 37.0;
            (i < kRoom ? a : b).SetValue(i % kRoom, std::is_integral<T>::value ? T(int(value)) : T(value));
            y.SetValue(i % kRoom, 3);
        }
    }

    static LocalTensor<T> Next() {
        TBuf<> buffer;
        GetTPipePtr()->InitBuffer(buffer, kRoom * sizeof(T));
        return buffer.Get<T>();
    }

    LocalTensor<T> a, b, y;
};

// After `call`, y[i] is `value` for i below kCount, and untouched beyond.
#define EACH(T, call, value)                                                    \
    {                                                                           \
        auto [a, b, y] = Operands<T>();                                         \
        call;                                                                   \
        for (int i = 0; i < kRoom; i++) assert(y(i) == T(i < kCount ? (value) : 3), "element %d", i); \
    }
#define ONCE(T, call, condition)        \
    {                                   \
        auto [a, b, y] = Operands<T>(); \
        call;                           \
        assert(condition);              \
    }

template <class T>
int ArgMax(const LocalTensor<T>& values, int start, int end) {
    int best = start;
    for (int i = start; i < end; i++) best = values(i) > values(best) ? i : best;
    return best;
}

template <class T>
T Total(const LocalTensor<T>& values, int start, int end) {
    return start == end ? 0 : values(start) + Total(values, start + 1, end);
}

template <class To, class From>
To Casted(From value, RoundMode mode) {
    LocalTensor<From> from = Operands<From>::Next();
    LocalTensor<To> to = Operands<To>::Next();
    from.SetValue(0, value);
    Cast(to, from, mode, 1);
    return to.GetValue(0);
}

// The same for functions that the two sides round differently.
#define NEAR(T, call, value)                                                                       \
    {                                                                                              \
        auto [a, b, y] = Operands<T>();                                                            \
        call;                                                                                      \
        for (int i = 0; i < kRoom; i++) {                                                          \
            const double expected = i < kCount ? (value) : 3;                                      \
            assert(std::abs(y(i) - expected) <= 1e-5 * std::abs(expected) + 1e-30, "element %d", i); \
        }                                                                                          \
    }

// For a destination of another type, which is named `z`.
#define INTO(To, From, call, value)                                                    \
    {                                                                                  \
        auto [a, b, y] = Operands<From>();                                             \
        LocalTensor<To> z = Operands<To>().y;                                          \
        call;                                                                          \
        for (int i = 0; i < kRoom; i++) assert(z(i) == To(i < kCount ? (value) : 3), "element %d", i); \
    }

// After `call`, `condition` holds for each i below `count`.
#define ALL(T, call, count, condition)                                       \
    {                                                                        \
        auto [a, b, y] = Operands<T>();                                      \
        call;                                                                \
        for (int i = 0; i < count; i++) assert(condition, "element %d", i); \
    }

inline void Drain() { PipeBarrier<PIPE_ALL>(); }

template <class T>
LocalTensor<T> Listing(int count, T (*element)(int)) {
    LocalTensor<T> tensor = Operands<T>::Next();
    for (int i = 0; i < count; i++) tensor(i) = element(i);
    return tensor;
}

template <class T>
T Clamped(double value) {
    return std::fmin(std::fmax(std::nearbyint(value), std::numeric_limits<T>::min()), std::numeric_limits<T>::max());
}
