// What the parts of the runtime share. They are built without instrumentation, as one file, once for each compiler.
#pragma once

#include "hccl_sched/abi.h"

namespace hccl_sched {
namespace abi {

// A line of a host function that may go on through memory from `next` to `end` without asking.
struct Sweep {
    Word line, frame, next, end;
};
constexpr size_t kSweeps = 16;

// The state of whichever host function or core is running. host/cxx/src/abi.rs has the same struct.
struct Shared {
    // Basic blocks until the next tick.
    int64_t fuel;
    // So many of the next basic blocks clear the stack below them.
    Word wipes;
    Word stackStart, stackBytes;
    // Where the latest basic block began, for faults that leave no frames to walk.
    const void* lastBlock;
    Word (*serve)(Shared*, Service, const Word* arguments, const void* frame, Word floor);
    Sweep sweeps[kSweeps];
};

// A tick leaves traces on the stack, and the checker knows a polling loop by its stack. So fuel is topped up early at
// calls that no such loop makes, and seldom runs out inside one.
constexpr int64_t kFullFuel = 1 << 20;
constexpr int64_t kEarlyTick = kFullFuel - (1 << 16);

}  // namespace abi
}  // namespace hccl_sched

// Set by the loader before any code of the image runs.
extern "C" {
__attribute__((visibility("default"))) hccl_sched::abi::Shared* hccl_sched_shared;
}

// The helpers are inlined so that the frame they pass is the one that the user's code called.
#define HCCL_SCHED_INLINE static inline __attribute__((always_inline))

namespace hccl_sched {
namespace abi {

constexpr size_t kArguments = 12;

// The caller's stack pointer.
__attribute__((noinline)) static Word Floor() { return Word(__builtin_frame_address(0)) + 2 * sizeof(Word); }

// Puts the registers that outlive a call on the stack, so that all of the C++'s state lies above the floor.
__attribute__((noinline)) static Word Enter(Service service, const Word* arguments, const void* frame) {
    __builtin_unwind_init();
    const Word answer = hccl_sched_shared->serve(hccl_sched_shared, service, arguments, frame, Floor());
    __asm__ volatile("" ::: "memory");
    return answer;
}

__attribute__((noinline)) static void Tick(const void* frame) {
    const Word arguments[kArguments] = {Word(kFullFuel - hccl_sched_shared->fuel)};
    hccl_sched_shared->fuel = kFullFuel;
    Enter(kTick, arguments, frame);
}

// What earlier calls have left there would show in the gaps of later frames, and tell equal states apart.
__attribute__((noinline)) static void Wipe() {
    typedef Word Pair __attribute__((vector_size(16)));
    volatile Pair below[48];
    for (volatile Pair& pair : below) pair = Pair{};
    hccl_sched_shared->wipes--;
}

template <class... Values>
HCCL_SCHED_INLINE Word Send(Service service, Values... values) {
    if (service >= kStore && hccl_sched_shared->fuel < kEarlyTick) Tick(__builtin_frame_address(0));
    const Word arguments[kArguments] = {Word(values)...};
    return Enter(service, arguments, __builtin_frame_address(0));
}

HCCL_SCHED_INLINE bool OnStack(const volatile void* address, size_t bytes) {
    const Word offset = Word(address) - hccl_sched_shared->stackStart;
    return offset < hccl_sched_shared->stackBytes && bytes <= hccl_sched_shared->stackBytes - offset;
}

HCCL_SCHED_INLINE bool Sweeps(const volatile void* address, size_t bytes, bool writes) {
    const Word line = 2 * Word(__builtin_return_address(0)) + writes;
    Sweep& sweep = hccl_sched_shared->sweeps[(line + (Word(address) >> 20)) * 0x9e3779b97f4a7c15 >> 60];
    if (sweep.line != line || sweep.next != Word(address) || bytes > sweep.end - sweep.next) return false;
    if (sweep.frame != Word(__builtin_frame_address(0))) return false;
    sweep.next += bytes;
    return true;
}

// Each comes before the access that it announces.
HCCL_SCHED_INLINE void Load(const volatile void* address, size_t bytes, Access access = kBulk, size_t alignment = 1) {
    if (OnStack(address, bytes) || bytes == 0 || (access != kVolatile && Sweeps(address, bytes, false))) return;
    Send(kLoad, address, bytes, access, alignment);
}

HCCL_SCHED_INLINE void Store(const volatile void* address, size_t bytes, size_t alignment = 1) {
    if (!OnStack(address, bytes) && bytes != 0 && !Sweeps(address, bytes, true)) Send(kStore, address, bytes, alignment);
}

// `what` continues a sentence that starts with the core's name.
[[noreturn]] HCCL_SCHED_INLINE void Fail(const char* what) {
    Send(kFail, what);
    __builtin_trap();
}

}  // namespace abi
}  // namespace hccl_sched
