// What a kernel may do with a result that was never computed. The window's size chooses, as in cases.h.
#include "matrices.h"

__global__ void kernel(uint64_t use, Matrices all) {
    TPipe pipe;
    Matmul<Side<half>, Side<half>, Side<half>> mm;
    const TCubeTiling tiling = Tiling();
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    if (GetSubBlockIdx() == 1) return;
    SetOperands(mm, all);
    if (use == 5) mm.SetTensorB(all.In<half>()[3000]);
    mm.IterateAll(all.Out<half>());

    const LocalTensor<half> local(TPosition::VECIN, 0, 16);
    DataCopy(local, all.Out<half>(), 16);
    PipeBarrier<PIPE_ALL>();
    Adds(local, local, half(1), 16);
    PipeBarrier<PIPE_ALL>();
    DataCopy(View<half>(all.fresh), local, 16);
    PipeBarrier<PIPE_ALL>();
    if (use == 2) assert(local.GetValue(0) != half(1000));
    if (use == 3) assert(all.Out<half>().GetValue(0) != half(1000));
}

__global__ void Reshape(Matrices all) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    MatmulImpl<Side<half>, Side<half>, Side<half>> mm;
    const TCubeTiling tiling = Tiling();
    mm.Init(&tiling);
    SetOperands(mm, all);
    mm.Iterate();
    mm.SetTail(8, 8);
    mm.GetTensorC(all.Out<half>());
}

HCCL_SCHED_HOST(rank) {
    const Matrices all(rank);
    rank.SetBlockDim(1);
    rank.Launch(kernel, rank.WindowBytes(), all);
    if (rank.WindowBytes() == 4) rank.Expect(*(half*)all.fresh != half(1000), "a result is small");
    if (rank.WindowBytes() == 6) rank.Launch(Reshape, all);
    if (rank.WindowBytes() == 7) rank.Tiling(all.fresh, 32);
}
