// Core 1 stores 1 and then 2 in the first of two flags, and core 2 stores 1 in the second. Core 0 waits until the first is
// not 0, and traps if it was 2, which only a late look sees. Each case carries the value to the trap in another way.
// With `never` it traps on a 3 instead.
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_global => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_global+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_the_heap => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_barrier => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_barrier+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_look => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=past_a_look+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=in_a_global => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=on_the_heap => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=in_device_memory => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=in_device_memory+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_memcpy => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_struct => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_increment => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_placement => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_local_copy => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_bytes => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_compare => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_compare+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_select => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_gather_mask => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_gather_mask+never => pass
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_gather => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_maximum => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_mask_register => kernel-crash
// case: --platform a2 --blocks 3 --ranks 1 -DCASE=by_accumulator => kernel-crash
#include <new>

#include "common.h"

int32_t global;

struct Pair {
    int32_t first, second;
};

__aicore__ void Drain() { PipeBarrier<PIPE_ALL>(); }

// What the first word of `seen` holds. `work` is full of zeros.
__aicore__ int32_t Carry(const LocalTensor<int32_t>& seen, const LocalTensor<int32_t>& work, GM_ADDR flags, GM_ADDR out) {
    auto* const local = reinterpret_cast<int32_t*>(seen.GetPhyAddr());
    auto* const spare = reinterpret_cast<int32_t*>(work.GetPhyAddr());
    const LocalTensor<float> floats = work[64].ReinterpretCast<float>(), result = work[128].ReinterpretCast<float>();
    const LocalTensor<uint8_t> mask = work.ReinterpretCast<uint8_t>();
    const float wanted = Is("never") ? 3 : 2;
    Cast(floats, seen, RoundMode::CAST_NONE, 8), Drain();
    if (Is("past_a_global")) global = 1;
    if (Is("past_the_heap")) free(malloc(8));
    if (Is("past_a_barrier")) SyncAll();
    while (Is("past_a_look") && Peek(At(flags, kLine)) == 0) {}
    if (Is("in_device_memory")) {
        DataCopy(View(out), seen, 8), Drain();
        return *Ints(out);
    }
    if (Is("by_memcpy")) return memcpy(spare, local, 32), spare[0];
    if (Is("by_struct")) return *reinterpret_cast<Pair*>(spare) = *reinterpret_cast<Pair*>(local), spare[0];
    if (Is("by_increment")) return ++*local, Drain(), seen(0) - 1;
    if (Is("by_placement")) return (new (spare) Pair{*local, 0})->first;
    if (Is("by_local_copy")) return DataCopy(work, seen, 8), Drain(), work(0);
    if (Is("by_bytes")) return seen.ReinterpretCast<uint8_t>()(0);
    if (Is("by_gather")) {
        Muls(work, seen, 4, 1), work(8 + 2) = 2, Drain();
        return Gather(work[16], work[8], work.ReinterpretCast<uint32_t>(), 0, 1), Drain(), work(16);
    }
    if (Is("by_maximum")) return ReduceMax(result, floats, result[8], 8), Drain(), result(0);
    if (Is("by_accumulator")) return ReduceSum(result, floats, result[8], 8), Drain(), GetAccVal<float>();
    if (Is("by_mask_register")) {
        Duplicate(result, wanted, 64), Drain();
        Compare(floats, result, CMPMODE::EQ, 64, {1, 1, 1, 8, 8, 8}), Drain();
        return GetCmpMask(mask), Drain(), mask(0) & 1 ? wanted : 0;
    }
    CompareScalar(mask, floats, wanted, CMPMODE::EQ, 64), Drain();
    if (Is("by_compare")) return mask(0) & 1 ? wanted : 0;
    if (Is("by_select")) return Select(result, mask, floats, 0.f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64), Drain(), result(0);
    if (Is("by_gather_mask")) {
        uint64_t count = 0;
        GatherMask(result, floats, work.ReinterpretCast<uint32_t>(), true, 8, {1, 1, 0, 0}, count), Drain();
        return count == 1 ? wanted : 0;
    }
    return seen(0);
}

__global__ __aicore__ void Watch(GM_ADDR flags, GM_ADDR out) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 1024);
    const LocalTensor<int32_t> seen = buffer.Get<int32_t>(), work = seen[64];
    Duplicate(seen, 0, 256), Drain();
    if (GetBlockIdx() > 0) {
        if (GetBlockIdx() == 1) Post(flags, 1), Post(flags, 2);
        if (GetBlockIdx() == 2) Post(At(flags, kLine), 1);
        if (Is("past_a_barrier")) SyncAll();
        return;
    }
    // Less than 1 in every view if the flag is 0, so the scalar unit does not learn which value has ended the loop.
    do {
        DataCopy(seen, View(flags), 8), Drain();
        Mins(seen[8], seen, 1, 8), Drain();
    } while (seen(8) == 0);
    int32_t* const kept = Is("in_a_global") ? &global : Is("on_the_heap") ? new int32_t : nullptr;
    if (kept) *kept = seen(0), Duplicate(seen, 0, 8), Drain();
    if ((kept ? *kept : Carry(seen, work, flags, out)) == (Is("never") ? 3 : 2)) Trap();
}

HCCL_SCHED_HOST(rank) { rank.Launch(Watch, Zeros(rank, 128, "flags"), Zeros(rank, 64, "out")); }
