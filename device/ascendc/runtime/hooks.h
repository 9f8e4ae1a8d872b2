// What the compiler calls before each memory access and basic block. The names are those of its sanitizers.
#pragma once

#include "runtime.h"

using namespace hccl_sched::abi;

extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit(void*) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}
void __tsan_vptr_read(void** address) { Load(address, sizeof *address); }
void __tsan_vptr_update(void** address, void*) { Store(address, sizeof *address); }
void __tsan_read_range(void* address, size_t bytes) { Load(address, bytes); }
void __tsan_write_range(void* address, size_t bytes) { Store(address, bytes); }
// host/cxx/src/compile/wide.rs adds the calls of this one.
void hccl_sched_wide(void* address, size_t bytes, Word writes) {
    writes ? Store(address, bytes) : Load(address, bytes);
}

#define HCCL_SCHED_ACCESS(prefix, bytes, access, alignment)                                       \
    void __tsan_##prefix##read##bytes(void* address) { Load(address, bytes, access, alignment); } \
    void __tsan_##prefix##write##bytes(void* address) { Store(address, bytes, alignment); }
#define HCCL_SCHED_ACCESSES(bytes, plain, alignment)          \
    HCCL_SCHED_ACCESS(, bytes, plain, alignment)              \
    HCCL_SCHED_ACCESS(volatile_, bytes, kVolatile, alignment) \
    HCCL_SCHED_ACCESS(unaligned_, bytes, plain, 1)            \
    HCCL_SCHED_ACCESS(unaligned_volatile_, bytes, kVolatile, 1)

HCCL_SCHED_ACCESSES(1, kPlain, 1)
HCCL_SCHED_ACCESSES(2, kPlain, 2)
HCCL_SCHED_ACCESSES(4, kPlain, 4)
HCCL_SCHED_ACCESSES(8, kPlain, 8)
HCCL_SCHED_ACCESSES(16, kBulk, 1)

// Coroutines switch only inside the model, so the plain operations below are atomic.
#define HCCL_SCHED_UPDATE(bits, name, result)                                                                  \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* address, uint##bits##_t value, int) { \
        if (!OnStack(address, bits / 8)) Send(kUpdate, address, bits / 8);                                     \
        const uint##bits##_t old = *address;                                                                   \
        *address = result;                                                                                     \
        return old;                                                                                            \
    }
#define HCCL_SCHED_COMPARE(bits, name)                                                                                 \
    int __tsan_atomic##bits##_##name(volatile uint##bits##_t* address, uint##bits##_t* expected, uint##bits##_t value, \
                                     int, int) {                                                                       \
        const uint##bits##_t wanted = *expected;                                                                       \
        *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, 0, 0);                          \
        return *expected == wanted;                                                                                    \
    }
#define HCCL_SCHED_ATOMICS(bits)                                                                     \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t* address, int) {         \
        Load(address, bits / 8, kVolatile, bits / 8);                                                \
        return *address;                                                                             \
    }                                                                                                \
    void __tsan_atomic##bits##_store(volatile uint##bits##_t* address, uint##bits##_t value, int) {  \
        Store(address, bits / 8, bits / 8);                                                          \
        *address = value;                                                                            \
    }                                                                                                \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                       \
        volatile uint##bits##_t* address, uint##bits##_t expected, uint##bits##_t value, int, int) { \
        if (!OnStack(address, bits / 8)) Send(kUpdate, address, bits / 8);                           \
        const uint##bits##_t old = *address;                                                         \
        if (old == expected) *address = value;                                                       \
        return old;                                                                                  \
    }                                                                                                \
    HCCL_SCHED_COMPARE(bits, compare_exchange_strong)                                                \
    HCCL_SCHED_COMPARE(bits, compare_exchange_weak)                                                  \
    HCCL_SCHED_UPDATE(bits, exchange, value)                                                         \
    HCCL_SCHED_UPDATE(bits, fetch_add, old + value)                                                  \
    HCCL_SCHED_UPDATE(bits, fetch_sub, old - value)                                                  \
    HCCL_SCHED_UPDATE(bits, fetch_and, old& value)                                                   \
    HCCL_SCHED_UPDATE(bits, fetch_or, old | value)                                                   \
    HCCL_SCHED_UPDATE(bits, fetch_xor, old ^ value)                                                  \
    HCCL_SCHED_UPDATE(bits, fetch_nand, ~(old & value))

HCCL_SCHED_ATOMICS(8)
HCCL_SCHED_ATOMICS(16)
HCCL_SCHED_ATOMICS(32)
HCCL_SCHED_ATOMICS(64)

void __tsan_atomic_thread_fence(int) {}
void __tsan_atomic_signal_fence(int) {}

// A byte for each 4 bytes of code. The loader sets it, and host/cxx/src/image/coverage.rs reads the bytes.
struct Marks {
    Word code, count;
    unsigned char* ran;
} hccl_sched_marks;

void __sanitizer_cov_trace_pc() {
    const Word mark = (Word(__builtin_return_address(0)) - hccl_sched_marks.code) / 4;
    if (mark < hccl_sched_marks.count) hccl_sched_marks.ran[mark] = 1;
    hccl_sched_shared->lastBlock = __builtin_return_address(0);
    if (__builtin_expect(hccl_sched_shared->wipes != 0, 0)) Wipe();
    if (--hccl_sched_shared->fuel == 0) Tick(__builtin_frame_address(0));
}

// Not every processor traps on it.
void __ubsan_handle_divrem_overflow(void*, void*, void*) { Fail("divides by zero"); }

void __ubsan_handle_out_of_bounds(void*, Word index) { Send(kBadIndex, index); }

Word hccl_sched_call(Service service, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,
                     Word k, Word l) noexcept {
    return Send(service, a, b, c, d, e, f, g, h, i, j, k, l);
}

Word hccl_sched_table(Word head, Word extent, Word repeats, const volatile void* to, const volatile void* first,
                      const volatile void* second, Word a, Word b, Word c, Word d, Word e, Word f) noexcept {
    return Send(kCall, head, extent, repeats, to, first, second, a, b, c, d, e, f);
}

}  // extern "C"
