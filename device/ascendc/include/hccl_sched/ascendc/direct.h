// Calls that reach device memory without a LocalTensor: scalar accesses that pass the cache by, atomics, and fills.
#pragma once

#include "hccl_sched/ascendc/sync.h"

namespace hccl_sched {
namespace abi {

// The value at an address. If the kernel `uses` it, no other access may be unordered with this one.
template <class T>
HCCL_SCHED_THIN T Claim(T* address, bool uses) {
    const Word bits = hccl_sched_call(kClaim, Word(address), sizeof(T), uses);
    return __builtin_bit_cast(T, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>(bits));
}

// What an atomic sum, maximum or minimum replaced. Those commute as long as nothing looks at it.
template <class T>
struct Former {
    operator T() && {
        Claim(address, true);
        return value;
    }
    operator T() const& {
        hccl_sched_call(kRefuse, Word("the model needs the result of an atomic call at once: replace `auto` by its type"));
        return value;
    }

    T* address;
    T value;
};

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

// The extent says whether to store, or only to judge the type.
#define HCCL_SCHED_STORE(Name, stores, value) \
    hccl_sched_table(model_::kHead<call_::k##Name, T>, stores, 0, address, &value)

template <class T>
HCCL_SCHED_THIN T ReadGmByPassDCache(T* address) {
    constexpr uint64_t head = model_::kHead<call_::kReadGmByPassDCache, T>;
    hccl_sched_table(head, 1, 0, address);
    return hccl_sched_table(head, 0);
}

template <class T>
HCCL_SCHED_THIN void WriteGmByPassDCache(T* address, model_::Scalar<T> value) {
    HCCL_SCHED_STORE(WriteGmByPassDCache, true, value);
}

#define HCCL_SCHED_COMMUTING(Name)                                  \
    template <class T>                                              \
    model_::Former<T> Name(T* address, model_::Scalar<T> value) {   \
        const T former = model_::Claim(address, false);             \
        HCCL_SCHED_STORE(Name, true, value);                        \
        return {address, former};                                   \
    }
HCCL_SCHED_COMMUTING(AtomicAdd)
HCCL_SCHED_COMMUTING(AtomicMax)
HCCL_SCHED_COMMUTING(AtomicMin)
#undef HCCL_SCHED_COMMUTING

template <class T>
T AtomicExch(T* address, model_::Scalar<T> value) {
    HCCL_SCHED_STORE(AtomicExch, false, value);
    const T former = model_::Claim(address, true);
    HCCL_SCHED_STORE(AtomicExch, true, value);
    return former;
}

template <class T>
T AtomicCas(T* address, model_::Scalar<T> expected, model_::Scalar<T> value) {
    HCCL_SCHED_STORE(AtomicCas, false, value);
    const T former = model_::Claim(address, true);
    HCCL_SCHED_STORE(AtomicCas, former == expected, value);
    return former;
}

#undef HCCL_SCHED_STORE

// These pass the value through at most `bytes` of the local memory behind the TPipe's buffers.
#define HCCL_SCHED_FILL(Name, bytes, ...)                                                                         \
    template <class T>                                                                                            \
    void Name(const GlobalTensor<T>& dst, uint64_t size, model_::Scalar<T> value = T(0)) {                        \
        model_::Order<HardEvent::V_MTE3>();                                                                       \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, size, 0, dst.start_, &value, nullptr, 0, 0, 0, bytes); \
        __VA_ARGS__;                                                                                              \
    }
HCCL_SCHED_FILL(InitOutput, MAX_REPEAT_TIMES * ONE_BLK_SIZE, )
HCCL_SCHED_FILL(InitGlobalMemory, MAX_REPEAT_TIMES * ONE_REPEAT_BYTE_SIZE, PipeBarrier<PIPE_MTE3>())
HCCL_SCHED_FILL(Fill, MAX_REPEAT_TIMES * ONE_REPEAT_BYTE_SIZE, PipeBarrier<PIPE_MTE3>())
#undef HCCL_SCHED_FILL

}  // namespace AscendC
