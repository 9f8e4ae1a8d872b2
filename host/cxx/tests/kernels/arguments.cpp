// Arguments at and beyond the ends of their ranges, operands that overlap, scratch, and pools that share memory.
#include "operands.h"

// Passes a tile through each of two pools, the second in the first one's place. `skipped` buffers come before its queue.
void ReusePool(TPipe& pipe, const GlobalTensor<float>& x, const LocalTensor<float>& y, uint8_t skipped) {
    TBufPool<TPosition::VECCALC> pools[2];
    TQue<TPosition::VECIN, 1> queues[2], other;
    pipe.InitBufPool(pools[0], 256);
    pipe.InitBufPool(pools[1], 256, pools[0]);
    for (int i = 0; i < 2; i++) {
        if (i == 1 && skipped) pools[i].InitBuffer(other, skipped, 0);
        pools[i].InitBuffer(queues[i], 1, 256);
        LocalTensor<float> tile = queues[i].AllocTensor<float>();
        DataCopy(tile, x, 64);
        queues[i].EnQue(tile);
        tile = queues[i].DeQue<float>();
        Abs(y[64 * i], tile, 64);
        queues[i].FreeTensor(tile);
        pools[i].Reset();
    }
}

template <class T>
LocalTensor<T> Large(uint32_t elements) {
    TBuf<> buffer;
    GetTPipePtr()->InitBuffer(buffer, elements * sizeof(T));
    Duplicate(buffer.Get<T>(), T(1), elements);
    return buffer.Get<T>();
}

__global__ void kernel(uint64_t line, GM_ADDR xGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    GlobalTensor<int32_t> x = View<int32_t>(xGm);
    LocalTensor<uint8_t> room = Large<uint16_t>(4096).ReinterpretCast<uint8_t>();
    LocalTensor<uint32_t> swapped = Listing<uint32_t>(kRoom, [](int i) -> uint32_t { return 4 * (i ^ 1); });
    LocalTensor<uint32_t> zeros = Listing<uint32_t>(kRoom, [](int) { return 0u; });
    LocalTensor<uint32_t> far = Listing<uint32_t>(8, [](int) { return 1u << 17; });
    uint16_t lengths[4] = {64, 64}, tooLong[4] = {4096, 1};
    Drain();

    CASE ALL(int32_t, Adds(y, y[8], 1, 200), 200, y(i) == 4)  // => pass
    CASE ALL(int32_t, Adds(y[8], y, 1, 8), 16, y(i) == 3 + i / 8)  // => pass
    CASE ALL(int32_t, Adds(y[8], y, 1, 64), 64, y(8 + i) == 4)  // => warning unsupported-call: of Adds overlaps a source
    CASE ONCE(int32_t, Adds(y[8], y, 1, 65), true)  // => unsupported-call: a repeat of Adds reads what an earlier one writes
    CASE ALL(float, Cast(y.ReinterpretCast<half>(), y, RoundMode::CAST_NONE, 200), 200, y.ReinterpretCast<half>()(i) == 3)  // => pass
    CASE ONCE(half, Cast(y.ReinterpretCast<float>(), y, RoundMode::CAST_NONE, 64), true)  // => warning unsupported-call: of Cast overlaps
    CASE ONCE(half, Cast(y.ReinterpretCast<float>(), y, RoundMode::CAST_NONE, 128), true)  // => unsupported-call: a repeat of Cast
    CASE ONCE(float, Copy(y[64], y, 64, 2, {1, 1, 8, 8}), true)  // => unsupported-call: a repeat of Copy
    CASE ALL(float, DataCopy(b, a, 256); DataCopy(a, a[8], 200), 200, a(i) == b(i + 8))  // => pass
    CASE ONCE(float, DataCopy(a[8], a, 200), true)  // => unsupported-call: a repeat of DataCopy
    CASE ONCE(float, Brcb(y, y, 1, {1, 8}), true)  // => warning unsupported-call: of Brcb overlaps
    CASE ONCE(float, Brcb(y, y, 2, {1, 8}), true)  // => unsupported-call: a repeat of Brcb
    CASE ONCE(float, Gather(a, a, swapped, 0, 200), true)  // => warning unsupported-call: of Gather overlaps
    CASE ONCE(float, Gather(a, a, zeros, 0, 200), true)  // => unsupported-call: a repeat of Gather
    CASE ALL(float, Gather(a[8], a, zeros, 0, 200), 200, a(8 + i) == a(0))  // => pass
    CASE ONCE(uint32_t, Gatherb(a, a, zeros, 2, {1, 8}), true)  // => unsupported-call: a repeat of Gatherb
    CASE ONCE(float, DeInterleave(a, b, a, b, 128), true)  // => unsupported-call: has no | 950 => unsupported-call: a repeat of DeInterleave
    CASE ONCE(float, Duplicate(y, 0.0f, 128); MrgSort(y, {y, b[256], y, y}, {lengths, false, 3, 1}), true)  // => unsupported-call: a repeat of MrgSort
    CASE ONCE(half, Transpose(a, a, room, {1, 8, 2, 16, TransposeType::TRANSPOSE_NCHW2NHWC}), true)  // => unsupported-call: a repeat of Transpose
    CASE ALL(half, DataCopy(b, a, 256); Transpose(a, a), 256, a(i) == b(i % 16 * 16 + i / 16))  // => pass

    CASE ONCE(float, Add(y, a, b, 65, 1, {}), true)  // => out-of-bounds: mask of 65, and takes 0 to 64
    CASE ONCE(float, Abs(y, a, 64, 1, {0, 1, 8, 8}), true)  // => out-of-bounds: dstBlkStride of 0
    CASE ONCE(float, Copy(y, a, 64, 1, {1, 1, 4096, 8}), true)  // => out-of-bounds: repeat size of 4096, and takes 0 to 4095
    CASE ONCE(int16_t, ShiftLeft(y, a, 17, 16), y(0) == 0)  // => out-of-bounds: shift of 17, and takes 0 to 16 | 950 => pass
    CASE ONCE(half, Cast(y.ReinterpretCast<int4b_t>(), a, RoundMode::CAST_RINT, 7), true)  // => misaligned: only in pairs
    CASE ONCE(half, Transpose(y, a, room, {1, 8, 1, 8, TransposeType::TRANSPOSE_NCHW2NHWC}), true)  // => misaligned: hSize * wSize of 16 bytes
    CASE ONCE(half, Gather(y, Large<half>(70000), far, 0, 8), y(7) == 1)  // => pass | 950 => out-of-bounds: byte offset of 131072, and takes 0 to 131071
    CASE ONCE(float, MrgSort(y, {a, b, a, a}, {tooLong, false, 3, 1}), true)  // => out-of-bounds: list length of 4096
    CASE ONCE(half, ReduceMax(y, Large<half>(65536), room.ReinterpretCast<half>(), 65536, true), y(0) == 1)  // => pass
    CASE ONCE(half, ReduceMax(y, Large<half>(65552), room.ReinterpretCast<half>(), 65537, true), true)  // => out-of-bounds: last index of 65536
    CASE ONCE(int32_t, Compare(room, a, b, CMPMODE::LT, 64), room(0) % 2 == (a(0) < b(0)))  // => unsupported-type: only with CMPMODE::EQ | 950 => pass
    CASE ALL(uint16_t, Xor(y, a, b), kRoom, y(i) == (a(i) ^ b(i)))  // => pass

    CASE ONCE(int32_t, DataCopy(y, View<int32_t>(xGm + 2), 8), true)  // => warning misaligned: 2 bytes past a multiple of 4
    CASE ONCE(int32_t, DataCopyPad(y, x, {1, 4, 0, 0, 0}, {true, 9, 0, 0}), true)  // => out-of-bounds: leftPadding in bytes of 36, and takes 0 to 32
    CASE ONCE(int64_t, DataCopyPad(y, View<int64_t>(xGm), {1, 8, 0, 0, 0}, {true, 0, 1, 0}), y(1) == 0)  // => pass
    CASE ONCE(int64_t, DataCopyPad(y, View<int64_t>(xGm), {1, 8, 0, 0, 0}, {true, 0, 1, 5}), true)  // => unsupported-call: only a paddingValue of 0
    CASE ONCE(int32_t, DataCopyPad(y, x[2], {1, 8, 0, 0, 0}, {true, 0, 0, -4}), y(7) == (__NPU_ARCH__ == 2201 ? 2 : -4))  // => pass
    CASE ONCE(int32_t, SetPadValue(1); DataCopyPad(a, x, {1, 4, 0, 0, 0}, {true, 0, 1, -4}); DataCopyPad(y, x, {1, 4, 0, 0, 0}, {false, 0, 1, 0}), y(1) == -4)  // => pass

    CASE ReusePool(pipe, View<float>(xGm), Operands<float>::Next(), 0);  // => pass
    CASE ReusePool(pipe, View<float>(xGm), Operands<float>::Next(), 1);  // => pass | 950 => pipe-race: Abs may still be reading
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes(), Counting(rank));
}
