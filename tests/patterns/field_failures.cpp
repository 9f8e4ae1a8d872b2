// Faults that have been reported against shipping operators, each with its fix.
// case: --platform a2,a3 -DCASE=early_getter => use-before-init
// case: --platform a2,a3 -DCASE=early_getter+fixed => pass
// case: --platform a3 -DCASE=step_size => pass
// case: --platform 950 -DCASE=step_size => unsupported-call
// case: --platform 950 -DCASE=step_size+fixed => pass
// case: --platform a3 --window-bytes 1048576 -DCASE=small_window => out-of-bounds
// case: --platform a3 --window-bytes 2097152 -DCASE=small_window => pass
// case: --platform a2,950 -DCASE=slow_consumer => flag-misuse
// case: --platform a2,950 -DCASE=slow_consumer+fixed => pass
// case: --platform a2,950 -DCASE=slow_consumer+credits => pass
// case: --platform a2 --blocks 4 -DCASE=few_tokens => deadlock
// case: --platform a2 --blocks 4 -DCASE=few_tokens+fixed => pass
// case: --platform a3 --ranks 3 -DCASE=method_by_rows => deadlock|rank-mismatch
// case: --platform a3 --ranks 3 -DCASE=method_by_rows+fixed => pass
// case: --platform a2,a3 -DCASE=stale_flag => data-race
// case: --platform a2,a3 -DCASE=stale_flag+clears => data-race|deadlock
// case: --platform a2,a3 -DCASE=stale_flag+clears+fixed => pass
// case: --platform a3 -DCASE=layouts => data-race
// case: --platform a3 -DCASE=layouts+fixed => pass
// case: --platform a2,950 -DCASE=packed_operands => misaligned
// case: --platform a2,950 -DCASE=packed_operands+fixed => pass
// case: --platform a3,950 --ranks 4 -DCASE=displacements => expectation-failed with stride-overlap
// case: --platform a3,950 --ranks 4 -DCASE=displacements+fixed => pass
#include "../rules/common.h"

struct Job {
    GM_ADDR x;
    GM_ADDR y;
    GM_ADDR tiling;
    uint32_t number;
};

struct Scratch {
    __aicore__ Scratch() { pipe.InitBuffer(buffer, 1024), local = buffer.Get<int32_t>(); }
    __aicore__ void Move(GM_ADDR to, GM_ADDR from, uint32_t ints) { ::Move(to, from, local, ints); }
    __aicore__ void Fill(GM_ADDR to, int32_t value) { ::Fill(to, value, local, 8); }
    __aicore__ void Await(GM_ADDR flag, int32_t value) {
        do DataCopy(local, View(flag), 8);
        while (local.GetValue(0) != value);
    }

    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    LocalTensor<int32_t> local;
};

// An operator class works out its addresses before it sets its client up.
__aicore__ inline void EarlyGetter(Job job) {
    Hccl<> hccl;
    if (Is("fixed")) hccl.Init(GetHcclContext<0>(), job.tiling);
    GM_ADDR out = hccl.GetWindowsOutAddr(0);
    if (!Is("fixed")) hccl.Init(GetHcclContext<0>(), job.tiling);
    if (hccl.GetRankId() == 1) Copy(out, job.x);
    hccl.Finalize();
}

// The last token of a megabyte's worth, behind a header, straddles the window's end.
__aicore__ inline void SmallWindow(Job job) {
    Started<> hccl(job.tiling);
    Scratch().Move(hccl.GetWindowsInAddr(1 - hccl.GetRankId()) + 32 + (1 << 20) - 256, job.x, 64);
    hccl.Finalize();
}

// The cube core runs ahead of its vector cores.
__global__ __aicore__ void SlowConsumer(Job) {
    for (uint16_t tile = 0; tile < 40; tile++) {
        const uint16_t id = Is("fixed") ? tile / 15 : 0;
        if ASCEND_IS_AIC {
            if (Is("credits") && tile >= 15) CrossCoreWaitFlag(8);
            CrossCoreSetFlag<2, PIPE_FIX>(id);
        } else {
            CrossCoreWaitFlag(id);
            if (Is("credits") && tile < 25) CrossCoreSetFlag<2, PIPE_MTE2>(8);
        }
    }
}

// A barrier of flags in memory, which the cores without a token leave out.
__global__ __aicore__ void FewTokens(Job job) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (GetBlockIdx() >= 2 && !Is("fixed")) return;
    Post(At(job.y, GetBlockIdx() * kLine), 1);
    for (int64_t core = 0; core < GetBlockNum(); core++) {
        while (Peek(At(job.y, core * kLine)) != 1) {
        }
    }
}

// Few rows go through the windows, and many through a collective.
__aicore__ inline void MethodByRows(Job job) {
    Started<> hccl(job.tiling);
    const uint32_t me = hccl.GetRankId(), ranks = hccl.GetRankDim();
    if (job.number > 8) {
        hccl.Wait(hccl.AlltoAll<true>(job.x, job.y, kLine, kInt32));
    } else {
        Scratch scratch;
        for (uint32_t p = 0; p < ranks; p++) scratch.Fill(At(hccl.GetWindowsInAddr(p), me * kLine), 1);
        for (uint32_t p = 0; p < ranks; p++) scratch.Await(At(hccl.GetWindowsInAddr(me), p * kLine), 1);
    }
    hccl.Finalize();
}

// Rank 0 sends a payload and then a flag. The next kernel's flag may lie inside this one's payload.
__aicore__ inline void SendOnce(Job job, uint32_t payload, uint32_t flag) {
    Started<> hccl(job.tiling);
    Scratch scratch;
    GM_ADDR window = hccl.GetWindowsInAddr(1);
    if (hccl.GetRankId() == 0) {
        scratch.Move(At(window, payload), job.x, 128);
        scratch.Fill(At(window, flag), -7);
    } else {
        scratch.Await(At(window, flag), -7);
        scratch.Move(job.y, At(window, payload), 128);
        if (Is("clears")) scratch.Fill(At(window, flag), 0);
    }
    hccl.Finalize();
}

// Two rows of five elements are packed into one buffer.
__aicore__ inline void PackedOperands(Job job) {
    Scratch scratch;
    DataCopy(scratch.local, View(job.x), 32);
    SetFlag<HardEvent::MTE2_V>(0), WaitFlag<HardEvent::MTE2_V>(0);
    Add(scratch.local[32], scratch.local, scratch.local[Is("fixed") ? 8 : 5], 5);
}

__aicore__ inline void Displacements(Job job) {
    Started<> hccl(job.tiling);
    uint64_t counts[4] = {8, 8, 8, 8}, right[4] = {0, 8, 16, 24}, wrong[4] = {0, 8, 12, 24};
    hccl.Wait(hccl.AlltoAllV<true>(job.x, counts, Is("fixed") ? right : wrong, kInt32, job.y, counts, right, kInt32));
    hccl.Finalize();
}

__global__ __aicore__ void OnOneCore(Job job) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    if (GetBlockIdx() != 0) return;
    if (Is("early_getter")) EarlyGetter(job);
    if (Is("small_window")) SmallWindow(job);
    if (Is("method_by_rows")) MethodByRows(job);
    if (Is("stale_flag") || (Is("layouts") && job.number == 0)) SendOnce(job, 0, 128);
    if (Is("layouts") && job.number == 1) SendOnce(job, 256, Is("fixed") ? 384 : 64);
    if (Is("packed_operands")) PackedOperands(job);
    if (Is("displacements")) Displacements(job);
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), launches = Is("stale_flag") || Is("layouts") ? 2 : 1;
    auto config = Config(Is("displacements") || Is("step_size") ? HCCL_CMD_ALLTOALLV : HCCL_CMD_ALLTOALL);
    if (Is("step_size") && !Is("fixed")) config.SetStepSize(2);
    GM_ADDR x = Input(rank);
    for (uint32_t launch = 0; launch < launches; launch++) {
        const uint32_t rows = me == 2 || Is("fixed") ? 100 : 3;
        const Job job{At(x, 128 * launch), Output(rank), MakeTiling(rank, config),
                      Is("method_by_rows") ? rows : launch};
        rank.Launch(Is("slow_consumer") ? SlowConsumer : Is("few_tokens") ? FewTokens : OnOneCore, job);
        if (launches == 2 && me == 1)
            ExpectEach(rank, job.y, 128, [=](uint32_t i) { return Value(0, 128 * launch + i); });
        if (Is("displacements")) ExpectEach(rank, job.y, 32, [=](uint32_t i) { return Value(i / 8, me * 8 + i % 8); });
        if (Is("stale_flag") && Is("fixed")) rank.Barrier();
    }
}
