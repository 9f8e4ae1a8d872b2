// y = the sum over all ranks of 2 * x, in tiles: while the server reduces one tile, the cores scale the next.
//
// case: --platform 950 --ranks 4 => pass
// case: --platform a2 --ranks 8 --blocks 3 => pass
// case: --platform a3 --ranks 4 -DCOMMIT_EARLY => send-race
#include "kernel_operator.h"
#include "hccl_sched/host.h"

using namespace AscendC;

#if __NPU_ARCH__ == 3510
constexpr HcclServerType kServer = HCCL_SERVER_TYPE_CCU;
#else
constexpr HcclServerType kServer = HCCL_SERVER_TYPE_AICPU;
#endif

struct AllReduceTiling {
    Mc2InitTiling init;
    Mc2CcTiling cc;
    uint32_t tiles;
    uint32_t slice;  // the elements of a tile that one core scales
};

class ScaleAndReduce {
  public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR scaled, uint32_t slice, TPipe& pipe) {
        slice_ = slice;
        x_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
        scaled_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(scaled));
        pipe.InitBuffer(in_, 2, slice * sizeof(half));
        pipe.InitBuffer(out_, 2, slice * sizeof(half));
    }

    __aicore__ inline void Scale(uint64_t start) {
        LocalTensor<half> values = in_.AllocTensor<half>();
        DataCopy(values, x_[start], slice_);
        in_.EnQue(values);

        values = in_.DeQue<half>();
        LocalTensor<half> doubled = out_.AllocTensor<half>();
        Muls(doubled, values, half(2), slice_);
        in_.FreeTensor(values);
        out_.EnQue(doubled);

        doubled = out_.DeQue<half>();
        DataCopy(scaled_[start], doubled, slice_);
        out_.FreeTensor(doubled);
    }

  private:
    uint32_t slice_;
    GlobalTensor<half> x_, scaled_;
    TQue<TPosition::VECIN, 1> in_;
    TQue<TPosition::VECOUT, 1> out_;
};

extern "C" __global__ __aicore__ void scale_all_reduce(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    REGISTER_TILING_DEFAULT(AllReduceTiling);
    GET_TILING_DATA(tiling, tilingGm);
    TPipe pipe;
    ScaleAndReduce op;
    op.Init(x, workspace, tiling.slice, pipe);

    Hccl<kServer> hccl;
    hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
    hccl.SetCcTilingV2(offsetof(AllReduceTiling, cc));
    const uint64_t tile = GetBlockNum() * tiling.slice;
    HcclHandle handle = hccl.AllReduce(workspace, y, tile, HCCL_DATA_TYPE_FP16, HCCL_REDUCE_SUM, tiling.tiles);

    for (uint32_t t = 0; t < tiling.tiles; t++) {
        op.Scale(t * tile + GetBlockIdx() * tiling.slice);
#ifndef COMMIT_EARLY
        SyncAll<true>();  // only core 0's Commit reaches the server, so it must follow every core's slice
#endif
        hccl.Commit(handle);
    }
    for (uint32_t t = 0; t < tiling.tiles; t++) hccl.Wait(handle);
    SyncAll<true>();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    AllReduceTiling tiling;
    tiling.tiles = 3;
    tiling.slice = 128;
    Mc2CcTilingConfig config("group", HCCL_CMD_ALLREDUCE, "AllReduce=level0:doublering", HCCL_REDUCE_SUM,
                             HCCL_DATA_TYPE_FP16, HCCL_DATA_TYPE_FP16);
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);

    // Small whole numbers, so that every sum is exact in half precision.
    const auto input = [](uint32_t from, uint32_t i) { return float((from + i) % 4); };
    const uint32_t count = tiling.tiles * rank.Blocks() * tiling.slice;
    half* x = reinterpret_cast<half*>(rank.Alloc("x", count * sizeof(half)));
    half* y = reinterpret_cast<half*>(rank.Alloc("y", count * sizeof(half)));
    for (uint32_t i = 0; i < count; i++) x[i] = input(rank.Id(), i);

    rank.Launch(scale_all_reduce, x, y, rank.Alloc("workspace", count * sizeof(half)), rank.Tiling(tiling));

    uint32_t wrong = 0;
    for (uint32_t i = 0; i < count; i++) {
        float sum = 0;
        for (uint32_t from = 0; from < rank.Count(); from++) sum += 2 * input(from, i);
        wrong += y[i] != sum;
    }
    rank.Expect(wrong == 0, "y holds twice the sum of every rank's x");
}
