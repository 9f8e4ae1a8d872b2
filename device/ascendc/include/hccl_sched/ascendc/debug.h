// Printing and assertions.
#pragma once

#include <cstdio>

#include "hccl_sched/ascendc/scalar.h"

extern "C" [[noreturn]] void hccl_sched_assertion_failed(const char* condition, const char* format = "", ...) noexcept;

namespace hccl_sched {

// What a variadic call can take.
template <class T>
T Printable(T value) {
    return value;
}
template <int exponentBits>
double Printable(Float16<exponentBits> value) {
    return value.ToFloat();
}
template <abi::Type type>
double Printable(Small<type> value) {
    return value.ToFloat();
}
inline int64_t Printable(builtin::BlockIndex value) { return value; }
inline int64_t Printable(builtin::BlockCount value) { return value; }

template <class... Values>
[[noreturn]] void AssertionFailed(const char* condition, Values... values) {
    hccl_sched_assertion_failed(condition, Printable(values)...);
}

}  // namespace hccl_sched

// The C library's printf, which the runtime replaces, cannot take a 16-bit float.
template <class... Values, std::enable_if_t<(std::is_class<Values>::value || ...), int> = 0>
int printf(const char* format, Values... values) {
    return ::printf(format, hccl_sched::Printable(values)...);
}

namespace AscendC {

using ::printf;

template <class... Values>
void PRINTF(const char* format, Values... values) {
    if constexpr (sizeof...(values) == 0) {
        printf(format, 0);
    } else {
        printf(format, values...);
    }
}

template <class Tensor>
void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t count) {
    printf("DumpTensor: desc=%u\n[", desc);
    for (uint32_t i = 0; i < count; i++) printf(i ? ", %.9g" : "%.9g", static_cast<double>(tensor.Peek(i)));
    printf("]\n");
}

template <class Tensor>
void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t count, const ShapeInfo&) {
    DumpTensor(tensor, desc, count);
}

template <class Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize) {
    DumpTensor(tensor[countOff], index, dumpSize);
}

// Marks for the vendor's profiler.
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

[[noreturn]] inline void Trap() {
    hccl_sched_call(model_::kFail, model_::Word("calls Trap"));
    __builtin_unreachable();
}

}  // namespace AscendC

inline void trap() { AscendC::Trap(); }

#define ascendc_assert(condition, ...) ((condition) ? void() : ::hccl_sched::AssertionFailed(#condition, ##__VA_ARGS__))
#define ASCENDC_ASSERT(condition, ...) ascendc_assert(condition)
#define ASCENDC_DEBUG_ASSERT(condition, ...) ascendc_assert(condition)
#define KERNEL_LOG(...) void()
#ifndef ASSERT
#define ASSERT(condition) ascendc_assert(condition)
#endif

// Ascend C's assert takes a message too. <cassert> may have come first.
#undef assert
#ifdef NDEBUG
#define assert(...) void()
#else
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif
