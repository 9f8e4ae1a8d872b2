// MatmulImpl on one AIC, against plain loops.
#include "matrices.h"

template <class Left, class Right = Left, class Result = Left, class Bias = Result>
struct Ready : MatmulImpl<Left, Right, Result, Bias> {
    explicit Ready(const Matrices& all, TCubeTiling tiling = Tiling()) { this->Init(&tiling), SetOperands(*this, all); }
};

using Half = Side<half>;
using Byte = Side<int8_t>;

template <class Left, class Right, class Result>
void Multiplies(const Matrices& all) {
    Ready<Left, Right, Side<Result>>(all).IterateAll(all.Out<Result>());
    HoldsRows<Result>(all, [](int i, int j) { return Sum<Left, Right>(i, j); });
}

// `order` has the row and column of each block in turn.
void GoesInOrder(const Matrices& all, TCubeTiling tiling, const char* order) {
    Ready<Half> mm(all, tiling);
    for (int block = 0; mm.Iterate(); block++) mm.GetTensorC(all.Out<half>()[256 * block], 0, true);
    all.Holds<half>([&](float* c) {
        for (int block = 0; block < 6; block++) {
            const int top = 16 * (order[3 * block] - '0'), left = 16 * (order[3 * block + 1] - '0');
            const int height = top == 16 ? 8 : 16, width = left == 32 ? 8 : 16;
            for (int at = 0; at < height * width; at++) c[256 * block + at] = Sum<Half>(top + at / width, left + at % width);
        }
    });
}

__global__ void kernel(uint64_t line, Matrices all) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_0);
    const auto c = all.Out<half>(), fresh = View<half>(all.fresh);
    const auto sum = [](int i, int j) { return Sum<Half>(i, j); };
    const auto bytes = [](int i, int j) { return Sum<Byte>(i, j); };

    CASE Multiplies<Half, Half, half>(all);  // => pass
    CASE Multiplies<Side<half, ND, true>, Side<half, NZ>, float>(all);  // => pass
    CASE Multiplies<Side<bfloat16_t, NZ>, Side<bfloat16_t, ND, true>, bfloat16_t>(all);  // => pass
    CASE Multiplies<Side<float, NZ, true>, Side<float, NZ, true>, float>(all);  // => pass
    CASE Multiplies<Byte, Side<int8_t, NZ>, int32_t>(all);  // => pass
    CASE Multiplies<Side<int8_t, ND, true>, Side<int8_t, NZ, true>, int32_t>(all);  // => pass
    CASE { Ready<Half, Half, Side<half, NZ>> mm(all); mm.SetTail(-1, 32); mm.IterateAll(c); all.Holds<half>([&](float* to) { for (int at = 0; at < kM * 32; at++) to[InStrips(at / 32, at % 32, kWholeM, 16)] = sum(at / 32, at % 32); }); }  // => pass
    CASE { Ready<Half, Half, Side<half, CubeFormat::ND_ALIGN>> mm(all); mm.SetOrgShape(kWholeM, kWholeN, kWholeK, kWholeK, 50); mm.IterateAll(c); HoldsRows<half>(all, sum, kM, kN, 64); }  // => pass
    CASE { Ready<Half> mm(all); mm.SetTail(3, 17, 5); mm.IterateAll(c); HoldsRows<half>(all, [](int i, int j) { return Sum<Half>(i, j, 5); }, 3, 17); }  // => pass

    CASE GoesInOrder(all, Tiling(0), "00 10 01 11 02 12");  // => pass
    CASE GoesInOrder(all, Tiling(1), "00 01 02 10 11 12");  // => pass
    CASE GoesInOrder(all, Tiling(0, 2), "00 01 10 11 02 12");  // => pass
    CASE { Ready<Half> mm(all); mm.SetTail(16, 16); mm.Iterate(); SetOperands(mm, all); mm.Iterate(true); mm.GetTensorC(c); HoldsRows<half>(all, [&](int i, int j) { return 2 * sum(i, j); }, 16, 16); }  // => pass
    CASE { Ready<Half>(all).IterateAll(c, 1); HoldsRows<half>(all, [&](int i, int j) { return kUntouched + sum(i, j); }); }  // => pass
    CASE { Ready<Half>(all).IterateAll(c, 3); HoldsRows<half>(all, sum); }  // => pass

    CASE { Ready<Half> mm(all); mm.SetBias(all.In<half>()); mm.IterateAll(c); HoldsRows<half>(all, [&](int i, int j) { return sum(i, j) + Value(j); }); }  // => pass
    CASE { Ready<Half> mm(all); mm.SetBias(all.In<half>()); mm.DisableBias(); mm.IterateAll(c); HoldsRows<half>(all, sum); }  // => pass
    CASE { Ready<Byte, Byte, Half, Side<int32_t>> mm(all); mm.SetBias(all.In<int32_t>()); mm.SetQuantScalar(Scale(0.5f) | 0x1fff); mm.IterateAll(c); HoldsRows<half>(all, [&](int i, int j) { return 0.5 * (bytes(i, j) + Value(j)); }); }  // => pass
    CASE { Ready<Byte> mm(all); mm.SetQuantVector(View<uint64_t>(all.scales)); mm.IterateAll(all.Out<int8_t>()); HoldsRows<int8_t>(all, [&](int i, int j) { const int v = bytes(i, j) * (1 + j % 2) + j % 3; return v > 127 ? 127 : v < -128 ? -128 : v; }); }  // => pass
    CASE { Ready<Byte, Byte, Half> mm(all); mm.SetQuantScalar(Scale(1) | 0x11ull << 32); mm.IterateAll(c); HoldsRows<half>(all, [&](int i, int j) { return bytes(i, j) >> 2; }); }  // => pass

    CASE { Ready<Half> mm(all); mm.IterateAll(c); mm.End(); assert(c.GetValue(0) == half(sum(0, 0))); }  // => pipe-race
    CASE { Ready<Half> mm(all); mm.IterateAll(c); SetFlag<HardEvent::FIX_S>(0); WaitFlag<HardEvent::FIX_S>(0); assert(c.GetValue(0) == half(sum(0, 0))); }  // => pass
    CASE { Ready<Half> mm(all); mm.IterateAll(c); mm.SetTensorA(c); mm.IterateAll(fresh); }  // => pipe-race
    CASE { Ready<Half> mm(all); mm.SetTensorA(fresh); mm.IterateAll(c); PipeBarrier<PIPE_ALL>(); c.GetValue(0); }  // => uninitialised-read
    CASE { Ready<Half> mm(all); mm.SetTensorB(all.In<half>()[3000]); mm.IterateAll(c); }  // => out-of-bounds
    CASE { Ready<Half> mm(all); mm.SetTensorA(c, true); mm.Iterate(); }  // => unsupported-call: lacks isTrans
    CASE Ready<Half>(all).GetTensorC(c);  // => out-of-bounds: needs an Iterate
    CASE Ready<Half>(all, TCubeTiling{}).Iterate();  // => bad-tiling: needs Init with a tiling
    CASE Ready<Byte, Byte, Half>(all).IterateAll(c);  // => unsupported-type: only with a scale
    CASE Ready<Half>(all).IterateBatch(c);  // => refused: no Matmul with IterateBatch
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes(), Matrices(rank));
}
