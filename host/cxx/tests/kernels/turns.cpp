// Scalar atomics, accesses past the cache, locks, and the library's waits, on three cores.
#include "operands.h"

#define ON(core) if (id == core)

__global__ void kernel(uint64_t line, uint32_t* x, GM_ADDR zeroGm, GM_ADDR freshGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    const uint32_t id = GetBlockIdx();
    GlobalTensor<int32_t> zeros = View<int32_t>(zeroGm), fresh = View<int32_t>(freshGm), data = View<int32_t>((GM_ADDR)x);
    LocalTensor<int32_t> work = Operands<int32_t>::Next(), a = Operands<int32_t>::Next();
    // Appends a digit to x[0].
    const auto append = [&] { WriteGmByPassDCache(x, 10 * ReadGmByPassDCache(x) + id + 1); };
    CASE { WriteGmByPassDCache(x + id, 7 * id); SyncAll(); assert(ReadGmByPassDCache(x + 2) == 14 && ReadGmByPassDCache(x + 3) == 3); }  // => pass
    CASE { ON(0) WriteGmByPassDCache(x + 1, 9); else while (ReadGmByPassDCache(x + 1) != 9); }  // => pass
    CASE WriteGmByPassDCache(x, id + 1);  // => data-race
    CASE ReadGmByPassDCache((int8_t*)freshGm);  // => uninitialised-read: ReadGmByPassDCache
    CASE ReadGmByPassDCache((int32_t*)(zeroGm + 2));  // => misaligned: 2 past a multiple of 4
    CASE ReadGmByPassDCache(&line);  // => out-of-bounds: the address of ReadGmByPassDCache

    CASE { AtomicAdd(x + 5, id); AtomicMax(x + 1, 2 * id); AtomicMin(x + 7, 4 + id); SyncAll(); assert(x[5] == 8 && x[1] == 4 && x[7] == 4); }  // => unsupported-call | 950 => pass
    CASE { AtomicAdd((int64_t*)zeroGm, -(1ll << 40)); AtomicAdd((float*)zeroGm + 2, 0.5f); SyncAll(); assert(*(int64_t*)zeroGm == -(3ll << 40) && ((float*)zeroGm)[2] == 1.5f); }  // => unsupported-call | 950 => pass
    CASE { const uint32_t former = AtomicAdd(x + id, 10); assert(former == id && ReadGmByPassDCache(x + id) == id + 10); }  // => unsupported-call | 950 => pass
    CASE assert(AtomicExch(x + id, 8) == id && AtomicCas(x + id, 7, 6) == 8 && AtomicCas(x + id, 8, 5) == 8 && ReadGmByPassDCache(x + id) == 5);  // => unsupported-call | 950 => pass
    CASE assert(AtomicAdd(x, 1) < 3u);  // => unsupported-call | 950 => refused: depends on the order of the cores
    CASE while (AtomicCas(x, 0, 1) != 0);  // => unsupported-call | 950 => refused: depends on the order of the cores
    CASE { auto former = AtomicAdd(x, 1); SyncAll(); assert(former < 3u); }  // => unsupported-call | 950 => refused: replace `auto`
    CASE { ON(0) AtomicAdd(x, 1); else WriteGmByPassDCache(x + id - 1, 5); }  // => unsupported-call | 950 => data-race

    CASE { ON(0) { append(); IBSet(zeros, work, 0, 1); } ON(2) { IBWait(zeros, work, 0, 1); assert(ReadGmByPassDCache(x) == 1 && zeros(24) == 0); } }  // => pass
    CASE { ON(0) IBSet(zeros, work, 0, 1); ON(2) IBWait(zeros, work, 0, 0); }  // => deadlock
    CASE ON(0) IBSet(fresh, work, 0, 0);  // => uninitialised-read
    CASE { InitDetermineComputeWorkspace(fresh, work); for (int i = 0; i < 2; i++) { WaitPreBlock(fresh, work); append(); NotifyNextBlock(fresh, work); } ON(2) assert(ReadGmByPassDCache(x) == 123123); }  // => pass
    CASE { InitDetermineComputeWorkspace(fresh, work); WaitPreBlock(fresh, work); if (id != 1) NotifyNextBlock(fresh, work); }  // => deadlock
    CASE InitDetermineComputeWorkspace(fresh, a[kRoom - 24]);  // => warning buffer-overrun: WaitPreBlock
    CASE { GroupBarrier<PipeMode::MTE3_MODE> barrier(zeroGm, 2, 1); for (uint32_t i = 0; i < 2; i++) { if (id < 2) { WriteGmByPassDCache(x + 2 * i + id, 9); barrier.Arrive(id); } else { barrier.Wait(0); assert(ReadGmByPassDCache(x + 2 * i) + ReadGmByPassDCache(x + 2 * i + 1) == 18); } } }  // => pass
    CASE { GroupBarrier<PipeMode::MTE3_MODE> barrier(zeroGm, 2, 1); ON(0) barrier.Arrive(0); ON(2) barrier.Wait(0); }  // => deadlock

    CASE { const MutexID m = AllocMutexID(); Mutex::Lock<PIPE_MTE2>(m); DataCopy(a, data, 8); Mutex::Unlock<PIPE_MTE2>(m); Mutex::Lock<PIPE_V>(m); Adds(a, a, 1, 8); Mutex::Unlock<PIPE_V>(m); assert(a(7) == 8); ReleaseMutexID(m); assert(AllocMutexID() == m); }  // => unsupported-call | 950 => pass
    CASE { Mutex::Lock<PIPE_V>(0); Mutex::Lock<PIPE_MTE2>(0); }  // => unsupported-call | 950 => flag-misuse: before the Unlock of V
    CASE Mutex::Unlock<PIPE_V>(0);  // => unsupported-call | 950 => flag-misuse: which it has not locked
    CASE for (int i = 0; i < 29; i++) AllocMutexID();  // => unsupported-call | 950 => flag-misuse: ReleaseMutexID is missing
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR zeros = (GM_ADDR)memset(rank.Alloc("zeros", 1024), 0, 1024);
    rank.SetBlockDim(3);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes(), Counting(rank), zeros, rank.Alloc("fresh", 96));
}
