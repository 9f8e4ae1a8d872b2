// Code that would end or hang the process.
#include <cassert>
#include <stdexcept>
#include <vector>

#include "cases.h"

void Throw() noexcept(false) { throw 1; }

__global__ void kernel(uint64_t line, GM_ADDR x, int* hosts, int zero) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    int* null = nullptr;
    CASE *null = 1;  // => kernel-crash: null pointer
    CASE zero = *reinterpret_cast<int*>(0xdead0000);  // => kernel-crash: neither device memory nor its own
    CASE zero = *hosts;  // => kernel-crash: neither device memory nor its own
    CASE *const_cast<char*>("constant") = 1;  // => kernel-crash: invalid address
    CASE reinterpret_cast<void (*)()>(null)();  // => kernel-crash: invalid address
    CASE zero = 1 / zero;  // => kernel-crash: divides by zero
    CASE __builtin_trap();  // => kernel-crash: trap
    CASE Trap();  // => kernel-crash: calls Trap
    CASE abort();  // => kernel-crash: calls abort
    CASE exit(3);  // => kernel-crash: calls exit(3)
    CASE assert(zero == 1, "zero is %d, not %.1f\n", zero, half(1));  // => kernel-crash: `zero == 1`: zero is 0, not 1.0
    CASE throw std::runtime_error("no tiles");  // => kernel-crash: throws std::runtime_error: no tiles
    CASE std::vector<int>(1).at(2);  // => kernel-crash: throws std::out_of_range
    CASE []() noexcept { [] { throw 1; }(); }();  // => kernel-crash:
    CASE try { Throw(); } catch (int) {}  // => pass
    CASE { std::vector<int> own(9, 1); assert(own[8] == 1); }  // => pass
    CASE { struct Deep { static int Go(int n) { return n < 0 ? 0 : Go(n + 1) + 1; } }; Deep::Go(0); }  // => kernel-crash: overflows its stack
    CASE [] { volatile char large[4 << 20]; large[0] = 1; }();  // => kernel-crash: overflows its stack
    CASE { int counts[4]; counts[zero + 4] = 1; }  // => out-of-bounds: an array at 4
    CASE memset(&zero, 0, 1 << 30);  // => out-of-bounds: past the end of its stack
    CASE while (zero == 0) {}  // => deadlock:
    CASE for (unsigned i = 0; i != 1; i += 2) {}  // => deadlock:
    CASE while (*reinterpret_cast<volatile int*>(x) == 0) {}  // => deadlock:
}

HCCL_SCHED_HOST(rank) {
    const uint64_t line = rank.WindowBytes();
    int own = 0;
    CASE throw 7;  // => kernel-crash: the host function throws an exception of type int
    CASE own = *static_cast<volatile int*>(nullptr);  // => kernel-crash: invalid address
    CASE rank.Alloc(static_cast<const char*>(nullptr), 1);  // => kernel-crash: invalid address
    CASE rank.Expect(own == 1, std::string("own is ") + "one");  // => expectation-failed: own is one
    CASE SyncAll();  // => refused: only a kernel
    CASE rank.Window(2);  // => bad-init: no communicator 2
    rank.Launch(kernel, line, Counting(rank), &own, 0);
}
