// Reductions, sorting, registers and the calls that move elements, against plain loops.
#define H 7168
#define M 128
#define N 56
#include "operands.h"

static_assert(H == N * M, "the headers leave a kernel's macros as they are");

// A kernel's own helper may be spelt like the form of `Copy` that only the 950 declares.
namespace own {
template <class T>
int Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count);
static_assert(std::is_same_v<decltype(Copy(LocalTensor<half>(), LocalTensor<half>(), 1ul)), int>);
}  // namespace own

constexpr CumSumConfig kDownColumns = {false, false, true};

template <class T>
int ArgMin(const LocalTensor<T>& values, int start, int end) {
    int best = start;
    for (int i = start; i < end; i++) best = values(i) < values(best) ? i : best;
    return best;
}

template <class T>
int Place(const LocalTensor<T>& results, int i) {
    return results.template ReinterpretCast<std::conditional_t<sizeof(T) == 2, int16_t, int32_t>>()(i);
}

// Whether `sorted` has each of the scores from `start` to `end` once, descending, with its index.
bool IsSorted(const LocalTensor<float>& sorted, const LocalTensor<float>& scores, int start, int end) {
    bool seen[kRoom] = {};
    for (int i = start; i < end; i++) {
        const int index = Place(sorted, 2 * i + 1);
        if (index < start || index >= end || seen[index] || sorted(2 * i) != scores(index)) return false;
        if (i > start && sorted(2 * i) > sorted(2 * i - 2)) return false;
        seen[index] = true;
    }
    return true;
}

// Sixteen blocks, `pitch` elements apart.
template <class T>
struct Blocks {
    Blocks(const LocalTensor<T>& all, int pitch) {
        for (int i = 0; i < 16; i++) addresses[i] = (tensors[i] = all[i * pitch]).GetPhyAddr();
    }
    LocalTensor<uint64_t> Stored() const {
        LocalTensor<uint64_t> list = Operands<uint64_t>::Next();
        for (int i = 0; i < 16; i++) list(i) = addresses[i];
        return list;
    }
    LocalTensor<T> tensors[16];
    uint64_t addresses[16];
};

template <class T>
T* At(const LocalTensor<T>& tensor) {
    return (T*)tensor.GetPhyAddr();
}

__global__ void kernel(uint64_t line) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    constexpr int n = kCount;
    uint64_t odd[2] = {0xaaaaaaaaaaaaaaaa, 0xaaaaaaaaaaaaaaaa};
    uint32_t shape[2] = {10, 24}, row[2] = {1, 24}, left = 70, counts[4];
    uint16_t lengths[4] = {32, 32, 32, 32}, taken[4];
    LocalTensor<uint8_t> room = Operands<uint64_t>::Next().ReinterpretCast<uint8_t>();
    LocalTensor<uint32_t> indices = Listing<uint32_t>(kRoom, [](int i) -> uint32_t { return i; });
    LocalTensor<uint32_t> backwards = Listing<uint32_t>(n, [](int i) -> uint32_t { return 4 * (kCount - 1 - i); });
    LocalTensor<uint32_t> blocks = Listing<uint32_t>(32, [](int i) -> uint32_t { return 32 * (i * 5 % 32); });
    Reg::RegTensor<int32_t> r, s;
    Reg::MaskReg mask;
    CASE ONCE(half, ReduceMin(y, a, b, n, true), y(0) == a(ArgMin(a, 0, n)) && Place(y, 1) == ArgMin(a, 0, n))  // => pass
    CASE ONCE(float, ReduceMax(y, a, b, 64, 3, 8, true), y(0) == a(ArgMax(a, 0, 192)) && Place(y, 1) == ArgMax(a, 0, 192))  // => pass
    CASE ONCE(float, Round(a, a); ReduceSum(y, a, b, 10, 2, 16), y(0) == Total(a, 0, 10) + Total(a, 128, 138))  // => pass
    CASE ONCE(int32_t, ReduceSum(y, a, b, n), y(0) == Total(a, 0, n))  // => unsupported-type | 950 => pass
    CASE ONCE(float, Round(a, a); ReduceSum(y, a, b, n), GetAccVal<float>() == Total(a, 0, n) && GetReduceRepeatSumSpr<float>() == y(0))  // => pass
    CASE ONCE(float, float best; float index; WholeReduceMax(y, a, 64, 3, 1, 1, 8); PipeBarrier<PIPE_ALL>(); GetReduceMaxMinCount(best, index), best == a(ArgMax(a, 0, 192)) && __builtin_bit_cast(int, index) == ArgMax(a, 0, 192))  // => pass | 950 => unsupported-call
    CASE ONCE(float, float least; ReduceMin(y, a, b, n); GetReduceRepeatMaxMinSpr(least), least == a(ArgMin(a, 0, n)))  // => pass | 950 => unsupported-call
    CASE ALL(float, WholeReduceMin(y, a, 50, 4, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE), 4, Place(y, 2 * i) == ArgMin(a, 64 * i, 64 * i + 50) - 64 * i && y(2 * i + 1) == a(64 * i + Place(y, 2 * i)))  // => pass
    CASE ALL(half, ReduceRepeat<ReduceType::MAX>(y, a, 128, 4, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE), 4, y(i) == a(ArgMax(a, 128 * i, 128 * i + 128)))  // => pass
    CASE ALL(float, Round(a, a); RepeatReduceSum(y, a, 4, 20, 0, 1, 2, 8), 4, y(2 * i) == Total(a, 64 * i, 64 * i + 20) && y(2 * i + 1) == 3)  // => pass
    CASE ALL(half, BlockReduceMax(y, a, 2, 128, 1, 1, 8), 16, y(i) == a(ArgMax(a, 16 * i, 16 * i + 16)))  // => pass
    CASE ALL(float, BlockReduceMin(y, a, 2, 64, 1, 2, 16), 16, y(i) == a(ArgMin(a, 16 * i, 16 * i + 8)))  // => pass
    CASE ALL(float, Round(a, a); ReduceDataBlock<ReduceType::SUM>(y, a, odd, 1, 1, 1, 8), 8, y(i) == a(8 * i + 1) + a(8 * i + 3) + a(8 * i + 5) + a(8 * i + 7))  // => pass
    CASE ALL(float, PairReduceSum(y, a, 2, 64, 1, 1, 8), 64, y(i) == a(2 * i) + a(2 * i + 1))  // => pass
    CASE ALL(half, ReducePairElem<ReduceType::SUM>(y, a, 128, 2, 1, 1, 8), 128, y(i) == a(2 * i) + a(2 * i + 1))  // => pass
    CASE ALL(float, Round(a, a); (ReduceSum<float, Pattern::Reduce::AR>(y, a, room, shape, true)), 10, y(i) == Total(a, 24 * i, 24 * i + 24))  // => pass
    CASE ALL(float, shape[0] = 2; (ReduceMax<float, Pattern::Reduce::RA>(y, a, shape, true)), 24, y(i) == max(a(i), a(24 + i)))  // => pass
    CASE ALL(float, (ReduceMin<float, Pattern::Reduce::AR>(y, a, shape, true)), 10, y(i) == a(ArgMin(a, 24 * i, 24 * i + 24)))  // => pass
    CASE ALL(float, Round(a, a); CumSum(y, b, a, {4, 16}), 64, y(i) == Total(a, i / 16 * 16, i + 1) && b(i % 16) == y(48 + i % 16))  // => pass
    CASE ALL(float, Round(a, a); (CumSum<float, kDownColumns>(y, b, a, room, {4, 16})), 64, y(i) == a(i) + (i < 16 ? 0 : y(i - 16)))  // => pass

    CASE EACH(half, Duplicate(y, half(7), n), 7)  // => pass
    CASE ALL(float, Duplicate(y, 7.0f, odd, 2, 2, 16), 256, y(i) == (i % 2 == 1 && i % 16 < 8 ? 7 : 3))  // => pass
    CASE EACH(float, Duplicate(y, a[3], n), a(3))  // => unsupported-call | 950 => pass
    CASE EACH(int32_t, CreateVecIndex(y, -5, n), i - 5)  // => pass
    CASE EACH(half, Arange(y, half(9), half(-2), n), 9 - 2 * i)  // => pass
    CASE ALL(half, Copy(y, a, 40, 2, {1, 2, 4, 8}), 128, y(i) == (i % 64 < 40 ? a(i / 64 * 128 + i % 64 / 16 * 32 + i % 16) : half(3)))  // => pass
    CASE EACH(int8_t, Copy(y, a, n), a(i))  // => unsupported-type | 950 => pass
    CASE ALL(int16_t, (BroadCast<int16_t, 2, 0>(y, a, shape, row)), 240, y(i) == a(i % 24))  // => pass
    CASE ALL(uint16_t, Gatherb(y, a, blocks, 2, {1, 8}), 256, y(i) == a(i / 16 * 5 % 32 * 16 + i % 16))  // => pass
    CASE EACH(float, Scatter(y, a, backwards, 0, n), a(n - 1 - i))  // => unsupported-call | 950 => pass
    CASE ONCE(float, Gather(y, a, indices, 0, 8), true)  // => misaligned: the offset 1
    CASE ALL(half, Transpose(y, a, room, {2, 4, 2, 16, TransposeType::TRANSPOSE_NCHW2NHWC}), 256, y(i) == a(i / 128 * 128 + i % 4 * 32 + i % 128 / 4))  // => pass
    CASE ALL(half, TransDataTo5HD(Blocks(y, 16).tensors, Blocks(a, 32).tensors, {false, false, 2, 16, 1}), kRoom, y(i) == a(i % 16 * 32 + i / 16))  // => pass
    CASE ALL(float, TransDataTo5HD<float>(Blocks(y, 8).addresses, Blocks(a, 8).addresses, {false, false, 1, 0, 16}), 128, y(i) == a(128 + i % 16 * 8 + i / 16))  // => pass
    CASE ALL(int8_t, TransDataTo5HD<int8_t>(Blocks(y, 32).Stored(), Blocks(a, 32).Stored(), {false, true, 1, 0, 0}), kRoom, y(i) == (i % 32 < 16 ? a(i % 16 * 32 + 16 + i / 32) : 3))  // => pass
    CASE ALL(int16_t, auto z = Operands<int16_t>().y; Interleave(y, z, a, b, n), 2 * n, (i < n ? y(i) : z(i - n)) == (i % 2 ? b : a)(i / 2))  // => unsupported-call | 950 => pass
    CASE ALL(float, auto z = Operands<float>().y; DeInterleave(y, z, a, n), n, (i % 2 ? z : y)(i / 2) == a(i))  // => unsupported-call | 950 => pass
    CASE ALL(half, BilinearInterpolation(y, a, blocks, b, 128, 2, false, 1, 256, 2, room), kRoom, y(i) == (i % 256 >= 128 ? half(3) : a(blocks(i / 256 * 16 + i % 256 / 16) / 2 + i % 16) * b(i / 256 * 2) + a(blocks(i / 256 * 16 + 8 + i % 256 / 16) / 2 + i % 16) * b(i / 256 * 2 + 1)))  // => pass
    CASE ALL(half, BilinearInterpolation(y, a, blocks, b, odd, 1, true, 1, 128, 1, room), 128, y(i) == (i % 2 ? a(blocks(i / 16) / 2 + i % 16) * b(i / 16) : half(3)))  // => pass

    CASE ONCE(float, Sort32(y, a, indices, 2), IsSorted(y, a, 0, 32) && IsSorted(y, a, 32, 64))  // => pass
    CASE ONCE(float, (Sort<float, true>(y, a, indices, b, 5)), IsSorted(y, a, 0, 160))  // => pass
    CASE ONCE(float, Sort32(b, a, indices, 4); MrgSort(y, {b, b[64], b[128], b[192]}, {lengths, false, 15, 1}), IsSorted(y, a, 0, 128))  // => pass
    CASE ONCE(float, Arange(a, 0.0f, 1.0f, 64); Sort32(b, a, indices, 2); MrgSort(y, {b, b[64], b, b}, {lengths, true, 3, 1}); GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]), taken[0] == 0 && taken[1] == 32 && y(62) == 32 && y(64) == 3)  // => pass
    CASE ONCE(float, Arange(a, 0.0f, -1.0f, 64); Sort32(b, a, indices, 2); (MrgSort<float, true>(y, {b, b[64], b, b}, lengths, counts, 3, 1)), counts[0] == 32 && counts[1] == 0)  // => pass
    CASE ALL(half, Sort32(b, a, indices, 1); Extract(y, indices, b, 1), 32, y(i) == a(indices(i)) && (i == 0 || y(i) <= y(i - 1)))  // => pass
    CASE ONCE(half, ProposalConcat(y, a, 1, 4), true)  // => unsupported-call: has no ProposalConcat
    CASE ONCE(half, ProposalExtract(y, a, 1, 4), true)  // => unsupported-call: has no ProposalExtract
    CASE ONCE(half, RpSort16(y, a, 1), true)  // => unsupported-call: has no RpSort16
    CASE ONCE(half, MrgSort4(y, MrgSortSrcList<half>(), MrgSort4Info()), true)  // => unsupported-call: has no MrgSort4
    CASE ONCE(half, VectorPadding(y, a, 0, true, n), true)  // => unsupported-call: has no VectorPadding

    CASE ALL(int32_t, Drain(); mask = Reg::CreateMask<int32_t>(); Reg::LoadAlign(r, At(a)); Reg::Duplicate(s, 5); Reg::Add(r, r, s, mask); Reg::StoreAlign(At(y), r, mask), 65, y(i) == (i < 64 ? a(i) + 5 : 3))  // => unsupported-call | 950 => pass
    CASE ALL(int32_t, Drain(); Reg::UpdateMask<int32_t>(left); mask = Reg::UpdateMask<int32_t>(left); Reg::LoadAlign(r, At(a)); Reg::ReduceSum(s, r, mask); Reg::StoreAlign(At(y), s, mask), 8, y(i) == (i == 0 ? Total(a, 0, 6) : i < 6 ? 0 : 3))  // => unsupported-call | 950 => pass
    CASE ALL(uint16_t, auto bytes = Listing<uint8_t>(256, [](int i) -> uint8_t { return i % 100; }); Drain(); Reg::RegTensor<uint8_t> data; Reg::RegTensor<uint16_t> bins; mask = Reg::CreateMask<uint8_t>(); Reg::LoadAlign(data, At(bytes)); Reg::Duplicate(bins, 1); (Reg::Histograms<uint8_t, uint16_t, Reg::HistogramsBinType::BIN0, Reg::HistogramsType::FREQUENCY>(bins, data, mask)); Reg::StoreAlign(At(y), bins, mask), 128, y(i) == (i < 56 ? 4 : i < 100 ? 3 : 1))  // => unsupported-call | 950 => pass
    CASE Reg::Mul(r, r, s, mask);  // => refused: no Reg::Mul
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes());
}
