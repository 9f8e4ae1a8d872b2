// What a core learns from a flag, beyond the data that the flag stands for.
//
// Core 0 sends a row of two blocks, and overwrites its source with no event of its own, once core 1 has answered.
// case: --platform a2,950 => pass
// case: --platform a2 -DCASE=before_answer => pipe-race
// case: --platform a2 -DCASE=first_block_seen => pipe-race
// case: --platform a2 -DCASE=first_block_seen+first_block_reused => pass
// case: --platform a2 -DCASE=sent_twice => pipe-race
// case: --platform a2 -DCASE=reused_while_polling => pipe-race
// The answer is to a cross-core flag, and the source is that of a vector call.
// case: --platform 950 -DCASE=signals => pass
// case: --platform 950 -DCASE=signals+other_pipe => pipe-race
// A flag that is found in a cached line does not make the line as new as a later barrier.
// case: --platform a2,950 -DCASE=cached => stale-read
// case: --platform a2 -DCASE=cached+invalidated => pass
// A polling loop adds up its flags without waiting for their copy.
// case: --platform a2 -DCASE=sums => pass
// case: --platform a2 -DCASE=sums+no_event => pipe-race
// Two copies in a row of the same bytes are no poll, even right behind one.
// case: --platform a2 -DCASE=copies_twice => pass
// case: --platform a2 -DCASE=copies_twice+no_barrier => data-race
// Two sets of one flag on different pipes may fire in either order, so only the second wait covers both.
// case: --platform a2,950 -DCASE=two_sets => pass
// case: --platform a2 -DCASE=two_sets+early_read => data-race
// case: --platform a2 -DCASE=two_sets+early_reuse => pipe-race
// case: --platform a2 -DCASE=two_sets+early_read+in_order => pass
#include "common.h"

constexpr uint32_t kBlock = 128;  // the int32 of 512 bytes

template <HardEvent event>
__aicore__ void Order() {
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

__aicore__ void Await(GM_ADDR flag) {
    while (Peek(flag) == 0) {
    }
}

__aicore__ void Send(GM_ADDR row, GM_ADDR answer, const LocalTensor<int32_t>& local) {
    if (GetBlockIdx() == 1) {
        Await(row);
        if (!Is("first_block_seen")) Await(At(row, kBlock));
        return Post(answer, 1);
    }
    const uint32_t reused = Is("first_block_reused") ? kBlock : 2 * kBlock;
    if (Is("sent_twice")) DataCopy(View(At(row, 2 * kBlock)), local, 2 * kBlock);
    DataCopy(View(row), local, 2 * kBlock);
    while (!Is("before_answer") && Peek(answer) == 0) {
        if (Is("reused_while_polling")) Duplicate(local, 2, reused), Order<HardEvent::V_S>();
    }
    Duplicate(local, 2, reused);
}

__aicore__ void Signal(GM_ADDR row, GM_ADDR answer, const LocalTensor<int32_t>& local) {
    Adds(local[kBlock], local, 1, kLine);
    Is("other_pipe") ? CrossCoreSetFlag<0, PIPE_MTE3>(3) : CrossCoreSetFlag<0, PIPE_V>(3);
    if (GetBlockIdx() == 1) return CrossCoreWaitFlag<0>(3), Post(answer, 1);
    Await(answer);
    DataCopy(local, View(row), kLine);
    CrossCoreWaitFlag<0>(3);
}

// Core 2 stores the flag at any time, and core 1 the data beside it.
__aicore__ void ReadCached(GM_ADDR line) {
    const auto* words = reinterpret_cast<volatile __gm__ int32_t*>(line);
    if (GetBlockIdx() == 0 && Ints(line)[1] != 0) Trap();
    if (GetBlockIdx() == 1) WriteGmByPassDCache(Ints(line) + 8, 1);
    CrossCoreSetFlag<0, PIPE_MTE3>(3);
    if (GetBlockIdx() == 2) WriteGmByPassDCache(Ints(line), 1);
    CrossCoreWaitFlag<0>(3);
    if (GetBlockIdx() != 0) return;
    while (words[0] == 0) Flush(line);
    if (Is("invalidated")) Flush(line);
    if (Ints(line)[8] != 1) Trap();
}

__aicore__ void AddUp(GM_ADDR flags, const LocalTensor<int32_t>& local) {
    const auto floats = local.ReinterpretCast<float>();
    Duplicate(floats, 1.f, 8), Order<HardEvent::V_MTE3>();
    DataCopy(View<float>(At(flags, 8 * GetBlockIdx())), floats, 8), PipeBarrier<PIPE_ALL>();
    do {
        DataCopy(floats, View<float>(flags), 8 * GetBlockNum());
        if (!Is("no_event")) Order<HardEvent::MTE2_V>();
        Sum(floats, floats, SumParams{1, 8 * uint32_t(GetBlockNum()), 8 * uint32_t(GetBlockNum())});
        Order<HardEvent::V_S>();
    } while (floats.GetValue(0) < 8.f * GetBlockNum());
}

__aicore__ void CopyTwice(GM_ADDR row, GM_ADDR flag, const LocalTensor<int32_t>& local) {
    if (GetBlockIdx() == 1) {
        DataCopy(View(row), local, kLine);
        if (!Is("no_barrier")) PipeBarrier<PIPE_MTE3>();
        return DataCopy(View(flag), local, kLine);
    }
    Await(flag);
#pragma GCC unroll 1
    for (uint32_t i = 0; i < 2; i++) DataCopy(local[i * kLine], View(row), kLine);
}

__aicore__ void SetTwice(GM_ADDR row, const LocalTensor<int32_t>& local) {
    const bool sends = GetBlockIdx() == 0, is_early = Is(sends ? "early_reuse" : "early_read");
    const auto use = [&] { sends ? Duplicate(local, 2, kLine) : DataCopy(local, View(row), kLine); };
    for (uint32_t lap = 0; lap < 2; lap++, row = At(row, kBlock)) {
        if (sends) DataCopy(View(row), local, kLine);
        CrossCoreSetFlag<0, PIPE_MTE3>(3);
        if (Is("in_order")) Order<HardEvent::MTE3_V>();
        CrossCoreSetFlag<0, PIPE_V>(3);
        CrossCoreWaitFlag<0>(3);
        if (is_early) use();
        CrossCoreWaitFlag<0>(3);
        if (!is_early) use();
        PipeBarrier<PIPE_ALL>();
    }
}

__global__ __aicore__ void Answer(GM_ADDR row, GM_ADDR answer) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 2 * kBlock * sizeof(int32_t));
    const LocalTensor<int32_t> local = buffer.Get<int32_t>();
    Duplicate(local, 1, 2 * kBlock), PipeBarrier<PIPE_ALL>();
    if (Is("cached")) return ReadCached(row);
    if (Is("sums")) return AddUp(row, local);
    if (Is("copies_twice")) return CopyTwice(row, answer, local);
    if (Is("two_sets")) return SetTwice(row, local);
    Is("signals") ? Signal(row, answer, local) : Send(row, answer, local);
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(Is("sums") ? 8 : Is("cached") ? 3 : 2);
    rank.Launch(Answer, Zeros(rank, 2048, "row"), Zeros(rank, 64, "answer"));
}
