// Rows of halves, converted as fast as the processor can.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>

#ifdef __F16C__
#include <immintrin.h>
#endif

using Half = _Float16;

// `count` is a multiple of 8.
inline void Widen(float* to, const Half* from, size_t count) {
#ifdef __F16C__
    for (size_t i = 0; i < count; i += 8) {
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i))));
    }
#else
    for (size_t i = 0; i < count; i++) to[i] = from[i];
#endif
}

inline void Narrow(Half* to, const float* from, size_t count) {
#ifdef __F16C__
    for (size_t i = 0; i < count; i += 8) {
        _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0));
    }
#else
    for (size_t i = 0; i < count; i++) to[i] = Half(from[i]);
#endif
}

// Prints the seconds that `work` takes. It returns whether its result is right, which gives the exit status.
template <class Work>
int Timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    const bool isRight = work();
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return isRight ? 0 : 2;
}
