// Each core writes its row into the partner's window and a flag behind it, and then waits for the partner's.
#include "kernel_operator.h"
#include "pair_swap_tiling.h"

using namespace AscendC;

// A core's part of a window: its count of launches, and then two halves, each with a flag and a row.
constexpr uint32_t LINE_BYTES = 512, HALF_BYTES = LINE_BYTES + 4 * MAX_COLUMNS, CORE_BYTES = LINE_BYTES + 2 * HALF_BYTES;
constexpr uint32_t FLAG_INTS = 8;

template <class T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

// Copies, and waits until the copy is complete.
template <class To, class From>
__aicore__ inline void Move(const To& to, const From& from, uint32_t count) {
    DataCopy(to, from, count);
    PipeBarrier<PIPE_ALL>();
}

extern "C" __global__ __aicore__ void pair_swap(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tilingGm) {
    REGISTER_TILING_DEFAULT(PairSwapTiling);
    GET_TILING_DATA(tiling, tilingGm);
    TPipe pipe;
    TBuf<> rowBuffer, flagBuffer;
    pipe.InitBuffer(rowBuffer, tiling.columns * sizeof(DTYPE_X));
    pipe.InitBuffer(flagBuffer, FLAG_INTS * sizeof(int32_t));
    LocalTensor<DTYPE_X> row = rowBuffer.Get<DTYPE_X>();
    LocalTensor<int32_t> flag = flagBuffer.Get<int32_t>();
    Hccl<HCCL_SERVER_TYPE_AICPU> hccl;
    hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
    const uint32_t core = GetBlockIdx(), first = core * tiling.columns;
    GM_ADDR mine = hccl.GetWindowsInAddr(hccl.GetRankId()) + core * CORE_BYTES;
    GM_ADDR partners = hccl.GetWindowsInAddr(hccl.GetRankId() ^ 1) + core * CORE_BYTES;

    Move(flag, At<int32_t>(mine), FLAG_INTS);
    const int32_t launch = flag.GetValue(0) + 1;
    flag.SetValue(0, launch);
    PipeBarrier<PIPE_ALL>();
    Move(At<int32_t>(mine), flag, FLAG_INTS);
#ifdef ONE_HALF
    const uint32_t half = LINE_BYTES;
#else
    // The partner may still be reading the last launch's row, but not the one before that.
    const uint32_t half = LINE_BYTES + launch % 2 * HALF_BYTES;
#endif

    Move(row, At<DTYPE_X>(x)[first], tiling.columns);
    Move(At<DTYPE_X>(partners + half + LINE_BYTES), row, tiling.columns);
    Move(At<int32_t>(partners + half), flag, FLAG_INTS);
    do {
        Move(flag, At<int32_t>(mine + half), FLAG_INTS);
    } while (flag.GetValue(0) != launch);
    Move(row, At<DTYPE_X>(mine + half + LINE_BYTES), tiling.columns);
    Move(At<DTYPE_X>(y)[first], row, tiling.columns);

    SyncAll<true>();
    hccl.Finalize();
}
