// Every way to reach device memory is seen. Most cases step just outside a buffer, which only the engine can notice.
#include <algorithm>
#include <atomic>

#include "cases.h"

struct Pair {
    int32_t a, b;
};
struct Large {
    int32_t words[40];
};
struct Bits {
    uint32_t low : 3, high : 9;
};

template <class T>
T Make() {
    return T{};
}
template <class T>
void Take(T) {}

__global__ void kernel(uint64_t line, GM_ADDR x, GM_ADDR fresh) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GM_ADDR end = x + 1024;
    char own[16] = "text";
    CASE own[0] = *end;  // => out-of-bounds: x
    CASE *end = 1;  // => out-of-bounds: x
    CASE *(volatile double*)end = 1;  // => out-of-bounds: x
    CASE *(half*)end = half(1) + half(2);  // => out-of-bounds: x
    CASE *(Pair*)end = Make<Pair>();  // => out-of-bounds: x
    CASE *(Large*)end = Make<Large>();  // => out-of-bounds: x
    CASE *(Large*)end = {};  // => out-of-bounds: x
    CASE Take(*(Pair*)end);  // => out-of-bounds: x
    CASE Take(*(Large*)end);  // => out-of-bounds: x
    CASE ((Bits*)end)->high = 1;  // => out-of-bounds: x
    CASE ((std::atomic<int>*)end)->load();  // => out-of-bounds: x
    CASE __atomic_store_n((int*)end, 1, __ATOMIC_RELEASE);  // => out-of-bounds: x
    CASE __atomic_fetch_add((int*)x, 1, __ATOMIC_RELAXED);  // => refused: read-modify-write
    CASE memcpy(own, end - 4, 8);  // => out-of-bounds: x
    CASE memcpy(end - 4, own, 8);  // => out-of-bounds: x
    CASE memmove(fresh, end - 4, 8);  // => out-of-bounds: x
    CASE memset(end - 4, 0, 8);  // => out-of-bounds: x
    CASE own[0] = memcmp(end - 4, own, 8);  // => out-of-bounds: x
    CASE own[0] = __builtin_memcmp(own, end - 4, 8);  // => out-of-bounds: x
    CASE __builtin_memcpy(end, own, 4);  // => out-of-bounds: x
    CASE __builtin_memset(end, 0, 4);  // => out-of-bounds: x
    CASE strcpy((char*)end - 2, own);  // => out-of-bounds: x
    CASE own[0] = strlen((char*)end);  // => out-of-bounds: x
    CASE std::copy(own, own + 8, (char*)end - 4);  // => out-of-bounds: x
    CASE std::fill(end - 4, end + 4, uint8_t(0));  // => out-of-bounds: x
    CASE View<float>(x).GetValue(256);  // => out-of-bounds: x
    CASE View<float>(x).SetValue(256, 1);  // => out-of-bounds: x
    CASE View<float>(x)(256) = 1;  // => out-of-bounds: x
    CASE { half value = *(volatile half*)x; *(volatile half*)end = value; }  // => out-of-bounds: x
    CASE Take(*(half*)fresh);  // => uninitialised-read: fresh
    CASE own[0] = *fresh;  // => uninitialised-read: fresh
    CASE own[0] = *(int32_t*)(x + 2);  // => misaligned: 2 past a multiple of 4
    CASE View<int64_t>(x + 4).SetValue(0, 1);  // => misaligned: 4 past a multiple of 8
    CASE *(Pair*)fresh = Pair{1, int32_t(GetBlockIdx())};  // => data-race: fresh
    CASE { Pair* own = (Pair*)fresh + 8 * GetBlockIdx(); *own = *(Pair*)(x + 8); assert(own->b == 3); }  // => pass
    CASE { memcpy(own, x + 4, 8); assert(own[4] == 2 && memcmp(own, x + 4, 8) == 0 && memcmp(x, own, 8) < 0); }  // => pass
}

HCCL_SCHED_HOST(rank) {
    const uint64_t line = rank.WindowBytes();
    GM_ADDR x = Counting(rank);
    CASE x[1024] = 0;  // => out-of-bounds: x
    CASE fread(x + 1000, 1, 100, fopen("/dev/zero", "r"));  // => out-of-bounds: x
    rank.Launch(kernel, line, x, rank.Alloc("fresh", 1024));
}
