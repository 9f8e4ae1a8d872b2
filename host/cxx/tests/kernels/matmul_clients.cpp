// Matmul as a client. Both AIVs of the block register, and the first makes the requests.
#include "matrices.h"

using Half = Side<half>;

__global__ void kernel(uint64_t line, Matrices all) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    Matmul<Half, Half, Half> mm;
    const TCubeTiling tiling = Tiling();
    const auto c = all.Out<half>(), fresh = View<half>(all.fresh);
    const auto sum = [](int i, int j) { return Sum<Half>(i, j); };
    CASE if (g_coreType == AIV && GetSubBlockIdx() == 1) return; REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);  // => deadlock: REGIST_MATMUL_OBJ is never reached
    SetOperands(mm, all);
    CASE { if (GetSubBlockIdx() == 0) mm.Iterate(); else mm.IterateAll(c); SyncAll(); mm.End(); }  // => deadlock: holds the Matmul server
    CASE mm.IterateAll(c, 1);  // => pass
    CASE { mm.SetBias(all.In<half>()[GetSubBlockIdx()]); mm.IterateAll(c); }  // => data-race
    if (GetSubBlockIdx() == 1) return;

    TBuf<TPosition::VECIN> buffer;
    pipe.InitBuffer(buffer, 512);
    const auto local = buffer.Get<half>();
    const auto first = [&] { PipeBarrier<PIPE_ALL>(); return float(local.GetValue(17)); };
    CASE { mm.IterateAll(c); HoldsRows<half>(all, sum); }  // => pass
    CASE { while (mm.Iterate()) mm.GetTensorC(c); mm.End(); HoldsRows<half>(all, sum); }  // => pass
    CASE { mm.IterateAll<false>(c, 0, false, true); mm.WaitIterateAll(); HoldsRows<half>(all, sum); }  // => pass
    CASE { mm.IterateAll<false>(c); HoldsRows<half>(all, sum); }  // => pipe-race
    CASE { mm.IterateAll<false>(c); mm.WaitIterateAll(); }  // => deadlock: owes no answer
    CASE { mm.SetBias(all.In<half>()); mm.IterateAll(fresh); SetOperands(mm, all); mm.IterateAll(c); HoldsRows<half>(all, sum); }  // => pass
    CASE { mm.SetOrgShape(kWholeM, kWholeN, kWholeK); mm.IterateAll(c); }  // => out-of-bounds: after SetOrgShape | 950 => pass
    CASE { mm.Iterate(); mm.GetTensorC(local, 0, true); assert(first() == sum(1, 1)); }  // => pass
    CASE { mm.SetWorkspace(fresh); mm.Iterate<false>(); mm.GetTensorC<false>(); mm.GetTensorC<false>(); DataCopy(local, mm.GetTensorC<false>(), 256); assert(first() == sum(1, 17)); }  // => pass
    CASE { mm.SetWorkspace(fresh); mm.Iterate<false>(); mm.GetTensorC<false>(); DataCopy(local, fresh[512], 256); first(); }  // => pipe-race
    CASE { mm.SetWorkspace(fresh); mm.Iterate<false>(); for (int i = 0; i < 7; i++) mm.GetTensorC<false>(); }  // => deadlock: owes no answer
    CASE { Duplicate(local, half(1), 256); PipeBarrier<PIPE_ALL>(); DataCopy(fresh, local, 256); mm.SetTensorA(fresh); mm.SetTail(1, 1, 2); mm.IterateAll(c); HoldsRows<half>(all, [](int, int) { return Value(0) + Value(kWholeN); }, 1, 1); }  // => pass
    CASE { Matmul<Half, Half, Half> other; other.IterateAll(c); }  // => kernel-crash: needs REGIST_MATMUL_OBJ
}

// In each of two blocks, one AIV posts a flag after its product. The other waits for the other block's.
constexpr uint64_t kCrossLine = __LINE__;
__global__ void Cross(uint64_t line, Matrices all, GM_ADDR results, GM_ADDR flags) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    Matmul<Half, Half, Half> mm;
    const TCubeTiling tiling = Tiling();
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    SetOperands(mm, all);
    const int block = GetBlockIdx() / 2;
    if (GetSubBlockIdx() == 1) {
        mm.IterateAll(View<half>(results)[block * kElements]);
        PipeBarrier<PIPE_ALL>();
        return WriteGmByPassDCache((int32_t*)flags + 128 * block, 1);
    }
    CASE mm.Iterate();  // => deadlock: whose server is held
    CASE if (block == 0) mm.Iterate();  // => pass
    while (ReadGmByPassDCache((int32_t*)flags + 128 * (1 - block)) == 0) {
    }
    mm.End();
}

HCCL_SCHED_HOST(rank) {
    if (rank.Id() != 0) return;
    const uint64_t line = rank.WindowBytes();
    rank.SetBlockDim(line < kCrossLine ? 1 : 2);
    if (line < kCrossLine) return rank.Launch(kernel, line, Matrices(rank));
    GM_ADDR flags = (GM_ADDR)memset(rank.Alloc("flags", 1024), 0, 1024);
    rank.Launch(Cross, line, Matrices(rank), rank.Alloc("results", 2 * kElements * sizeof(half)), flags);
}
