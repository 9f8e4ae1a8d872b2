// The rules of local memory, queues and events, and the copies to and from it.
#include "cases.h"

void AddAndSend(const GlobalTensor<int32_t>& to, const LocalTensor<int32_t>& row) {
    Add(row, row, row, 8);
    DataCopy(to, row, 8);
}

__global__ void kernel(uint64_t line, GM_ADDR xGm, GM_ADDR freshGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GlobalTensor<int32_t> x = View<int32_t>(xGm), fresh = View<int32_t>(freshGm), own = fresh[64 * GetBlockIdx()];
    TPipe pipe;
    TBuf<> first, second, unused;
    TQue<TPosition::VECIN, 1> queue, idle;
    pipe.InitBuffer(first, 256);
    pipe.InitBuffer(second, 256);
    pipe.InitBuffer(queue, 2, 32);
    LocalTensor<int32_t> a = first.Get<int32_t>(), b = second.Get<int32_t>();
    DataCopy(a, x, 64);
    PipeBarrier<PIPE_ALL>();

    CASE AddAndSend(own, a);  // => pipe-race: missing: `SetFlag` and `WaitFlag<HardEvent::V_MTE3>` between lines 5 and 6
    CASE AddAndSend(own, a);  // => pipe-race: Add writes it on V
    CASE AddAndSend(own, a);  // => pipe-race: DataCopy reads it on MTE3
    CASE { DataCopy(b, x, 8); Adds(b, b, 1, 8); AddAndSend(own, a); }  // => pipe-race: ; missing: `SetFlag` and `WaitFlag<HardEvent::V_MTE3>`
    CASE pipe.InitBuffer(unused, TOTAL_UB_SIZE - 576);  // => pass
    CASE pipe.InitBuffer(unused, TOTAL_UB_SIZE - 575);  // => out-of-bounds: need 196640 bytes | 950 => out-of-bounds: need 253984 bytes
    TBufPool<TPosition::VECCALC> pool, twin;
    CASE { pipe.InitBufPool(pool, 64); pool.InitBuffer(idle, 2, 20); pool.InitBuffer(unused, 1); }  // => out-of-bounds: pool has 64
    CASE { pipe.InitBufPool(pool, 64); pipe.InitBufPool(twin, 32, pool); pool.InitBuffer(idle, 2, 32); twin.InitBuffer(unused, 32); idle.AllocTensor<int>()(0) = 4; assert(unused.Get<int>()(0) == 4); }  // => pass
    CASE { b(0) = 1; a.GetValue(64); }  // => warning buffer-overrun: byte 260 of a local buffer of 256
    CASE a(64) = 1;  // => warning buffer-overrun: byte 260
    CASE { a(64) = 1; assert(a(64) == 1); }  // => warning buffer-overrun: byte 260
    CASE { b(0) = 2; a(64) = 1; b.GetValue(0); }  // => out-of-bounds: destroys what GetValue reads later
    CASE { b(0) = 2; a(64) = 1; b(0) = 3; b.GetValue(0); }  // => warning buffer-overrun: byte 260
    CASE Add(b, a, a[8], 64);  // => warning buffer-overrun: Add
    CASE DataCopy(b, x, 72);  // => warning buffer-overrun: DataCopy
    CASE a.GetValue(TOTAL_UB_SIZE / 4);  // => out-of-bounds: of the Unified Buffer
    CASE a[-8].GetValue(0);  // => out-of-bounds: 32 bytes before
    CASE Add(b, a, a, 65, 1, {});  // => out-of-bounds: mask of 65
    CASE Duplicate(b, 1, -1);  // => out-of-bounds: -1 elements
    CASE DataCopy(b, GlobalTensor<int32_t>(), 8);  // => out-of-bounds: has no buffer
    CASE Adds(b[1], a, 1, 8);  // => misaligned: 4 bytes past
    CASE DataCopy(own, a[2], 8);  // => misaligned: 8 bytes past
    CASE DataCopy(b, x, 9);  // => misaligned: the last 4 of 36
    CASE unused.Get<float>().GetValue(0);  // => kernel-crash: has no buffer
    CASE Exp(b, a, 8);  // => unsupported-type: no Exp of int32_t
    CASE LocalTensor<half>(TPosition::A2, 0, 16).GetValue(0);  // => refused: no access to L0A

    CASE b.GetValue(0);  // => uninitialised-read: GetValue reads an uninitialised element: nothing has written it
    CASE { PipeBarrier<PIPE_ALL>(); Add(a, a, b, 8); a.GetValue(0); }  // => uninitialised-read: nothing has written an input of that
    CASE { DataCopy(b, own, 8); PipeBarrier<PIPE_ALL>(); Adds(a, b, 1, 8); a.GetValue(0); }  // => uninitialised-read: an input of that comes from DataCopy at local_memory.cpp
    CASE a(0) = b(0);  // => uninitialised-read: local memory
    CASE { Add(a, a, b, 8); a.GetValue(8); }  // => pass
    CASE { Add(a, a, b, 8); a.GetValue(7); }  // => uninitialised-read: GetValue
    CASE { DataCopy(a, own, 8); PipeBarrier<PIPE_ALL>(); DataCopy(b, a, 16); b.GetValue(0); }  // => uninitialised-read: GetValue
    CASE { DataCopy(own, b, 8); own.GetValue(0); }  // => uninitialised-read: fresh
    CASE { *(int32_t*)b.GetPhyAddr(1) = 5; assert(b.GetValue(1) == 5); }  // => pass
    CASE { float f; __builtin_memcpy(&f, (void*)b.GetPhyAddr(), 4); }  // => uninitialised-read: local memory
    CASE { int32_t padded[4]; b(0) = 1; __builtin_memcpy(padded, (void*)b.GetPhyAddr(), 16); }  // => pass

    CASE idle.AllocTensor<float>();  // => kernel-crash: before its InitBuffer
    CASE { pipe.Reset(); queue.AllocTensor<float>(); }  // => kernel-crash: was reset
    CASE for (int i = 0; i < 3; i++) queue.AllocTensor<float>();  // => deadlock: FreeTensor is missing
    CASE queue.DeQue<float>();  // => deadlock: EnQue is missing
    CASE { auto taken = queue.AllocTensor<float>(); queue.EnQue(taken); assert(queue.DeQue() == taken.GetBufferHandle() && !queue.HasTensorInQue()); queue.FreeTensor(taken); }  // => pass
    CASE for (int i = 0; i < 2; i++) queue.EnQue(queue.AllocTensor<float>());  // => kernel-crash: depth is 1
    CASE queue.EnQue(a);  // => kernel-crash: not from this queue
    CASE { a = queue.AllocTensor<int32_t>(); queue.FreeTensor(a); queue.FreeTensor(a); }  // => kernel-crash: already free
    CASE WaitFlag<HardEvent::MTE2_S>(0);  // => deadlock: WaitFlag<MTE2_S>(0)
    CASE WaitFlag<HardEvent::V_MTE2>(1);  // => deadlock: WaitFlag<V_MTE2>(1)
    CASE SetFlag<HardEvent::V_S>(8);  // => flag-misuse: event id 8
    CASE for (int i = 0; i < 9; i++) pipe.AllocEventID<HardEvent::V_S>();  // => flag-misuse: ReleaseEventID

    CASE { DataCopy(b, x, {2, 1, 3, 1}); assert(b(7) == 7 && b(16) == 32); }  // => pass
    CASE { DataCopy(own, a, {2, 1, 1, 2}); assert(own(7) == 7 && own(24) == 16); }  // => pass
    CASE { DataCopyPad(b, x[1], {2, 12, 4, 0, 0}, {true, 1, 0, -9}); assert(b(0) == -9 && b(3) == 3 && b(7) == -9 && b(9) == 5); }  // => pass
    CASE { DataCopyPad(a, x, DataCopyParams{1, 12, 0, 0}, DataCopyPadParams{}); assert(a(3) == 0); }  // => pass
    CASE { DataCopyPad(a, x, {1, 12, 0, 0, 0}, {false, 0, 1, 0}); a.GetValue(3); }  // => uninitialised-read: GetValue
    CASE { DataCopyPad(own[1], a, {2, 8, 0, 4, 0}); assert(own(2) == 1 && own(4) == 8 && own(5) == 9); }  // => pass
    CASE { SyncAll(); SetAtomicAdd<int32_t>(); DataCopy(x, a, 8); SetAtomicNone(); SyncAll(); assert(x(5) == 15); }  // => pass
    CASE { SyncAll(); SetAtomicMin<int32_t>(); DataCopy(x[8], a, 8); SyncAll(); assert(x(13) == 5); }  // => pass
}

HCCL_SCHED_HOST(rank) { rank.Launch(kernel, rank.WindowBytes(), Counting(rank), rank.Alloc("fresh", 1024)); }
