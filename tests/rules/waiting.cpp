// Core 0 waits for core 1 in loops that do more than look.
// The loop remembers that it has waited, or how often, and the core traps if it has.
// case: --platform a2 --ranks 1 -DCASE=remembers => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=remembers+toggles => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=remembers+in_a_global => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=remembers+in_a_global+toggles => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=remembers+on_the_heap => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=remembers+on_the_heap+toggles => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=in_atomic_mode => expectation-failed
// case: --platform a2 --ranks 1 -DCASE=by_vector_sum => kernel-crash
// A variable that only an idle lap sets is read later, on a way that is easy to overlook.
// case: --platform a2 --ranks 1 -DCASE=through_a_pointer => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=in_a_switch => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=in_a_handler => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=never_read => pass
// The same token is set by one core and cleared by the other, round after round.
// case: --platform a2 --ranks 1 -DCASE=token => pass
// case: --platform a2 --ranks 1 -DCASE=token+cleared_late => data-race|deadlock
// case: --platform a2 --ranks 1 -DCASE=token+glances => kernel-crash
// case: --platform a2 --ranks 1 -DCASE=heartbeat => pass
// case: --platform a2 --ranks 1 -DCASE=heartbeat+cleared_late => data-race
// A word is loaded before and after a flag, with no loop.
// case: --platform a2 --ranks 1 -DCASE=glances => stale-read
// case: --platform a2 --ranks 1 -DCASE=glances+invalidated => pass
// case: --platform a2 --ranks 1 -DCASE=line_of_a_lap => stale-read
// case: --platform a2 --ranks 1 -DCASE=line_of_a_lap+invalidated => pass
// Having waited, the core passes other counts to AlltoAllV.
// case: --platform a3 --ranks 2 -DCASE=other_counts => alltoallv-count-mismatch
// case: --platform a3 --ranks 2 -DCASE=other_counts+equal => pass
// Each host polls for the other rank's kernel.
// case: --platform a2 --ranks 2 -DCASE=host_polls => pass
// case: --platform a2 --ranks 2 -DCASE=host_polls+on_the_heap => expectation-failed
// case: --platform a2 --ranks 2 -DCASE=host_polls+in_a_list => expectation-failed
// The host sends a word that it clears after the answer, so an optimiser would drop the first store.
// case: --platform a2 --ranks 1 -DCASE=host_sends => pass
// case: --platform a2 --ranks 1 -DCASE=host_sends+too_late => data-race
// case: --platform a2 --ranks 1 -DCASE=after_a_long_jump -DJUMPS => kernel-crash
#include <csetjmp>

#include "common.h"

int32_t global;

struct Words {
    GM_ADDR flag;
    GM_ADDR data;
    GM_ADDR out;
    LocalTensor<int32_t> local;
};

__aicore__ int32_t Glance(GM_ADDR word) { return *reinterpret_cast<volatile __gm__ int32_t*>(word); }

__aicore__ void Remember(const Words& words) {
    int32_t* const memory = Is("in_a_global")   ? &global
                            : Is("on_the_heap") ? new int32_t(0)
                                                : reinterpret_cast<int32_t*>(words.local.GetPhyAddr());
    const bool toggles = Is("toggles");
    while (Peek(words.flag) == 0) *memory = toggles ? (*memory + 1) % 3 : 2;
    if (*memory == 2) Trap();
}

__aicore__ void KeepForPointer(GM_ADDR flag) {
    int32_t waited = 0;
    const auto check = [&] { return waited == 1; };
    while (Peek(flag) == 0) waited = 1;
    if (check()) Trap();
}

__aicore__ void KeepForSwitch(GM_ADDR flag, int32_t way) {
    int32_t waited = 0;
    while (Peek(flag) == 0) waited = 1;
    switch (way) {
        case 0: waited = 0; break;
        case 1: waited = 2; break;
        case 2: waited = 3; break;
        case 3: waited = 4; break;
        case 4: waited = 5; break;
        case 5: break;
        default: return;
    }
    if (waited == 1) Trap();
}

__aicore__ void KeepForHandler(GM_ADDR flag, GM_ADDR out) {
    int32_t waited = 0;
    while (Peek(flag) == 0) waited = 1;
    Post(out, 1);
    try {
        throw 0;
    } catch (int) {
        if (waited == 1) Trap();
    }
}

#ifdef JUMPS
__aicore__ void KeepForJump(GM_ADDR flag, GM_ADDR out) {
    jmp_buf place;
    volatile int32_t waited = 0;
    if (setjmp(place) != 0) return waited == 1 ? Trap() : void();
    while (Peek(flag) == 0) waited = 1;
    Post(out, 1);
    longjmp(place, 1);
}
#endif

__aicore__ void PassToken(const Words& words) {
    for (int32_t round = 1; round <= (Is("glances") ? 4 : 5); round++) {
        if (GetBlockIdx() == 0) {
            const bool isLast = round == 4 && Is("glances");
            Fill(words.data, 1, words.local, 8);
            if (isLast && Peek(words.flag) == round) Trap();
            while (!isLast && Peek(words.flag) < round) {}
            continue;
        }
        while (Peek(words.data) == 0) {}
        const bool isLate = Is("cleared_late") && round == 4;
        if (isLate) Post(words.flag, round);
        Fill(words.data, 0, words.local, 8);
        if (!isLate) Post(words.flag, round);
    }
}

__aicore__ void Exchange(const Words& words, GM_ADDR tiling) {
    Started<> hccl(tiling);
    uint64_t usual[2] = {1, 1}, other[2] = {Is("equal") ? 1u : 2u, 1}, places[2] = {0, 2};
    uint64_t* counts = usual;
    if (GetBlockIdx() == 1) Post(words.flag, 1);
    while (GetBlockIdx() == 0 && Peek(words.flag) == 0) counts = other;
    hccl.Wait(hccl.AlltoAllV<true>(words.data, counts, places, kInt32, words.out, usual, places, kInt32));
    SyncAll();
    hccl.Finalize();
}

__aicore__ void Wait(const Words& words) {
    const auto& [flag, data, out, local] = words;
    if (Is("remembers")) Remember(words);
    if (Is("through_a_pointer")) KeepForPointer(flag);
    if (Is("in_a_switch") || Is("never_read")) KeepForSwitch(flag, Is("never_read") ? 3 : 5);
#ifdef JUMPS
    if (Is("after_a_long_jump")) KeepForJump(flag, out);
#endif
    if (Is("in_a_handler")) KeepForHandler(flag, out);
    if (Is("in_atomic_mode")) {
        Fill(out, 1, local, 8);
        while (Peek(flag) == 0) SetAtomicAdd<int32_t>();
        Fill(out, 1, local, 8);
        SetAtomicNone();
    }
    if (Is("by_vector_sum")) {
        do {
            DataCopy(local, View(flag), 8), PipeBarrier<PIPE_ALL>();
            Adds(local[8], local[8], 1, 8), PipeBarrier<PIPE_ALL>();
            Mins(local[8], local[8], 3, 8), PipeBarrier<PIPE_ALL>();
        } while (local(0) == 0);
        if (local(8) == 3) Trap();
    }
    if (Is("heartbeat")) {
        do Fill(out, 1, local, 8);
        while (Peek(flag) == 0);
    }
    if (Is("glances")) {
        Glance(data);
        const int32_t posted = Peek(flag);
        if (Is("invalidated")) Flush(data);
        if (Glance(data) < posted) Trap();
    }
    if (Is("line_of_a_lap")) {
        while (Peek(flag) == 0) local(0) = Ints(data)[1];
        if (Is("invalidated")) Flush(data);
        if (*Ints(data) != 1) Trap();
    }
}

__global__ __aicore__ void Meet(GM_ADDR flag, GM_ADDR data, GM_ADDR out, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 64);
    const Words words{flag, data, out, buffer.Get<int32_t>()};
    Duplicate(words.local, 0, 16), PipeBarrier<PIPE_ALL>();
    if (Is("token")) return PassToken(words);
    if (Is("other_counts")) return Exchange(words, tiling);
    if (GetBlockIdx() == 0) return Wait(words);
    Post(data, 1), Post(flag, 1);
    if (Is("cleared_late")) Fill(out, 0, words.local, 8);
}

__global__ __aicore__ void Signal() {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    auto* context = reinterpret_cast<__gm__ HcclCombineOpParam*>(GetHcclContext<0>());
    if (GetBlockIdx() == 0) Post(reinterpret_cast<GM_ADDR>(context->windowsIn[1 - context->rankId]), 1);
}

__global__ __aicore__ void Answer(GM_ADDR words) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    if (GetBlockIdx() != 0) return;
    while (Peek(words) == 0) {}
    if (Ints(words)[32] != 5) Trap();
    Post(words + 256, 1);
}

void Mark(int32_t* list) {
    while (*list != 0) list++;
    *list = 1;
}

void MarkLaps(volatile int32_t* flag, int32_t* laps) {
    while (*flag == 0) laps[6] == 0 ? Mark(laps) : void();
}

HCCL_SCHED_HOST(rank) {
    if (Is("host_sends")) {
        GM_ADDR buffer = Zeros(rank, 512, "words");
        const bool isLate = Is("too_late");
        rank.LaunchOn(0, Answer, buffer);
        int32_t* const words = Ints(buffer);
        volatile int32_t* const flags = words;
        if (isLate) flags[0] = 1;
        words[32] = 5;
        if (!isLate) flags[0] = 1;
        while (flags[64] == 0) {}
        words[32] = 0;
        return;
    }
    if (Is("in_a_list")) {
        volatile int32_t* const flag = Ints(rank.Window());
        int32_t* const laps = new int32_t[8]();
        rank.Launch(Signal);
        MarkLaps(flag, laps);
        return rank.Expect(laps[5] == 0, "the flag came within five laps");
    }
    if (Is("host_polls")) {
        volatile int32_t* const flag = Ints(rank.Window());
        int32_t* const waited = new int32_t(0);
        rank.Launch(Signal);
        while (*flag == 0) {
            if (Is("on_the_heap")) *waited = 1;
        }
        return rank.Expect(*waited == 0, "the flag was there at once");
    }
    GM_ADDR out = Zeros(rank, 64, "out");
    GM_ADDR tiling = Is("other_counts") ? MakeTiling(rank, Config(HCCL_CMD_ALLTOALLV)) : nullptr;
    rank.Launch(Meet, Zeros(rank, 64, "flag"), Zeros(rank, 64, "data"), out, tiling);
    if (Is("in_atomic_mode")) rank.Expect(*Ints(out) == 1, "the second copy adds nothing");
}
