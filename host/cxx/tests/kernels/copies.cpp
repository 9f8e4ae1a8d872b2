// Copies that change the layout, fills, atomic copies, lists of tensors, and pools of the kernel's own making.
#include "operands.h"

constexpr NdDmaConfig kNearest = {true};

class Pool {
  public:
    Pool() { Init(); }

    // Leaves a block free before each buffer.
    template <class Queue>
    void InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes) {
        TBufHandle first = GetBufHandle(GetCurBufSize());
        queue.InitStartBufHandle(first, buffers, bytes);
        for (uint32_t i = 0; i < buffers; i++) {
            queue.InitBufHandle(this, i, first, GetCurAddr() + 32, bytes);
            SetCurAddr(GetCurAddr() + 32 + bytes);
        }
        SetCurBufSize(GetCurBufSize() + buffers);
    }

    EXTERN_IMPL_BUFPOOL(Pool, TPosition::VECCALC, 4);
};

// `x` counts up from 0, and so does `a`. `out` and `y` hold threes.
#define AFTER(call, count, condition)                                       \
    {                                                                       \
        call;                                                               \
        Drain();                                                            \
        for (int i = 0; i < count; i++) assert(condition, "element %d", i); \
    }

__global__ void kernel(uint64_t line, GM_ADDR xGm, GM_ADDR outGm, GM_ADDR listGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    GlobalTensor<int32_t> x = View<int32_t>(xGm), out = View<int32_t>(outGm);
    LocalTensor<int32_t> a = Listing<int32_t>(kRoom, [](int i) { return i; }), y = Operands<int32_t>().y;
    // Two bursts in each of rows 1 and 3 of 40 elements, and four rows of one.
    const SliceInfo sparse[] = {{3, 23, 5, 1, 40}, {1, 3, 1, 1, 4}}, dense[] = {{0, 7, 0, 1, 8}, {0, 3, 0, 1, 4}};
    const SliceInfo ragged[] = {{0, 9, 0, 1, 16}};
    ListTensorDesc list(listGm);
    uint64_t dimensions[2];
    TensorDesc<int32_t> second;
    Pool pool;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<> buffer;
    Drain();
    CASE AFTER(DataCopy(y, x, Nd2NzParams(2, 3, 12, 100, 20, 4, 1, 64)), 128, y(i) == (i % 32 >= 24 ? 3 : i % 64 >= 32 && i % 8 >= 4 ? 0 : i / 64 * 100 + i % 32 / 8 * 20 + i % 64 / 32 * 8 + i % 8))  // => pass
    CASE DataCopy(y, x, Nd2NzParams(4096, 1, 8, 0, 8, 1, 1, 0));  // => out-of-bounds: ndNum of 4096, and takes 0 to 4095
    CASE AFTER(DataCopy(out, a, Nz2NdParamsFull(2, 2, 32, 1, 4, 40, 80)), 160, out(i) == (i % 40 >= 32 ? 3 : i / 80 * 256 + i % 40 / 16 * 64 + i % 80 / 40 * 16 + i % 40 % 16))  // => pass
    CASE DataCopy(out, a, Nz2NdParamsFull(1, 1, 24, 1, 1, 24, 1));  // => misaligned: dValue of 24
    CASE AFTER(DataCopy(y, x, dense, sparse, 2), 33, y(i) == (i == 32 ? 3 : 40 + i / 16 * 80 + 3 + i % 16 / 8 * 13 + i % 8))  // => pass
    CASE AFTER(DataCopy(out, a, sparse, dense, 2), 32, out(40 + i / 16 * 80 + 3 + i % 16 / 8 * 13 + i % 8) == i && out(51) == 3)  // => pass
    CASE DataCopy(y, x, ragged, ragged);  // => misaligned: a slice of 10 elements
    CASE DataCopy(y, x, dense, sparse);  // => out-of-bounds: 1 bursts of 32 bytes in local memory, and 2
    CASE AFTER(NdDmaDci(); DataCopy(y, x, NdDmaParams<int32_t, 2>{{{10, 1}, {1, 4}, {4, 6}}, 0}), 25, y(i) == (i == 24 ? 3 : i % 4 * 10 + i / 4))  // => unsupported-call | 950 => pass
    CASE AFTER(DataCopy(y, x, NdDmaParams<int32_t, 2>{{{1, 10}, {1, 6}, {3, 2}, {2, 1}, {1, 1}}, -1}), 24, y(i) == (i / 6 % 3 == 0 || i % 6 < 2 || i % 6 == 5 ? -1 : (i / 6 - 1) * 10 + i % 6 - 2))  // => unsupported-call | 950 => pass
    CASE AFTER((DataCopy<int32_t, 3, kNearest>(y, x, {{{1, 10, 100}, {1, 4, 12}, {2, 2, 2}, {1, 0, 1}, {1, 1, 0}}, 0})), 36, y(i) == max(i / 12 - 1, 0) * 100 + min(i % 12 / 4, 1) * 10 + i % 4 / 2)  // => unsupported-call | 950 => pass

    CASE AFTER(SetPadValue(-4); DataCopyPad(y, x, {1, 8, 0, 0, 0}, {false, 1, 2, 0}), 8, y(i) == (i == 1 || i == 2 ? i - 1 : -4))  // => pass
    CASE AFTER((DataCopyPad<int32_t, PaddingMode::Compact>(y, x, {3, 12, 8, 0, 0}, {true, 0, 0, -4})), 16, y(i) == (i < 9 ? i / 3 * 5 + i % 3 : -4))  // => unsupported-call | 950 => pass
    CASE AFTER(SetLoopModePara({2, 2, 64, 32, 400, 64}, DataCopyMVType::OUT_TO_UB); DataCopy(y, x, 8); ResetLoopModePara(DataCopyMVType::OUT_TO_UB); DataCopy(y[32], x, 8), 48, y(i) == (i < 32 ? i / 16 * 100 + i % 16 / 8 * 16 + i % 8 : i < 40 ? i - 32 : 3))  // => unsupported-call | 950 => pass
    CASE AFTER(DataCopy(y, a, {2, 1, 2, 1}), 24, y(i) == (i < 8 ? i : i < 16 ? 3 : i + 8))  // => pass
    CASE AFTER(SetAtomicMax<int32_t>(); DataCopy(out, a, 8); DisableDmaAtomic(); DataCopy(out[8], a, 8), 16, out(i) == (i < 8 ? max(i, 3) : i - 8))  // => pass
    CASE AFTER(SetAtomicMin<float>(); SetAtomicType<int32_t>(); Duplicate(y, -1, 8); Drain(); DataCopy(out, y, 8), 8, out(i) == -1)  // => pass

    CASE AFTER(InitOutput(out, 2500, 9), 2600, out(i) == (i < 2500 ? 9 : 3))  // => pass
    CASE AFTER(InitGlobalMemory(out, 5, 9); Fill(out[1], 2, 8), 6, out(i) == (i == 1 || i == 2 ? 8 : i < 5 ? 9 : 3))  // => pass
    CASE InitOutput(out, 2601, 0);  // => out-of-bounds: `out`
    CASE { pipe.InitBuffer(buffer, TOTAL_VEC_LOCAL_SIZE - 4 * 4 * kRoom); InitOutput(out, 8, 0); }  // => out-of-bounds: they leave none

    CASE AFTER(second.SetShapeAddr(dimensions); list.GetDesc(second, 1), 1, list.GetSize() == 2 && second.GetDim() == 2 && second.GetShape(0) == 26 && second.GetDataObj()(0) == 3 && list.GetDataPtr<int32_t>(0)[7] == 7)  // => pass
    CASE list.GetDataPtr<int32_t>(2);  // => kernel-crash: a list of 2 tensors is asked for number 2
    CASE AFTER(pipe.InitBufPool(pool, 256); pool.InitBuffer(queue, 2, 64); pool.InitBuffer(buffer, 1, 32); a = queue.AllocTensor<int32_t>(); y = queue.AllocTensor<int32_t>(), 1, y.GetPhyAddr() == a.GetPhyAddr() + 96 && buffer.Get<int>().GetPhyAddr() == y.GetPhyAddr() + 96 && y.GetSize() == 16)  // => pass
    CASE { pipe.InitBufPool(pool, 160); pool.InitBuffer(queue, 2, 64); }  // => out-of-bounds: their pool has 160
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR x = Counting(rank);
    auto out = (int32_t*)rank.Alloc("out", 4 * 2600);
    for (int i = 0; i < 2600; i++) out[i] = 3;
    const uint64_t words[] = {56, 2 | 2ull << 32, 16, 16, 2 | 1ull << 32, 26, 100, uint64_t(x), uint64_t(out)};
    GM_ADDR list = (GM_ADDR)memcpy(rank.Alloc("list", sizeof words), words, sizeof words);
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes(), x, out, list);
}
