// LoadData, Mmad and Fixpipe, against plain loops. A is 32 x 64, and B is stored transposed, as 48 x 64.
#include "matrices.h"

template <class T, class Sums>
struct Unit {
    static constexpr int kStrip = 32 / sizeof(T), kFractal = 16 * kStrip, kDeep = kWholeK / kStrip;
    const Matrices& all;
    LocalTensor<T> l1{TPosition::A1, 0, kElements}, a{TPosition::A2, 0, kElements}, b{TPosition::B2, 0, kElements};
    LocalTensor<Sums> c{TPosition::CO1, 0, kElements}, bias{TPosition::C2, 0, 64};
    MmadParams mmad{kWholeM, kWholeN, kWholeK, 0, false, true};
    FixpipeParamsV220 fix{kN, kM, kWholeM, kWholeN, false};

    explicit Unit(const Matrices& all) : all(all) {
        DataCopy(l1, all.In<T>(), Nd2NzParams{1, kWholeN, kWholeK, 0, kWholeK, kWholeN, 1, 0});
        PipeBarrier<PIPE_ALL>();
        LoadData(b, l1, LoadData2DParams(0, 3 * kDeep, 1, 0, 0, false, 0));
        const bool isNz = __NPU_ARCH__ == 3510;
        for (int band = 0; band < 2; band++) {
            LoadData(a[band * (isNz ? 1 : kDeep) * kFractal], l1, LoadData2DParams(band, kDeep, 3, 0, isNz, false, 0));
        }
        PipeBarrier<PIPE_ALL>();
    }
    static int Expected(int i, int j) { return Sum<Side<T>, Side<T, ND, true>>(i, j, kWholeK); }
    Unit& Multiply() { return Mmad(c, a, b, mmad), PipeBarrier<PIPE_ALL>(), *this; }
    template <class To, class Formula>
    void Gives(QuantMode_t mode, Formula value) {
        fix.quantPre = mode;
        Fixpipe(all.Out<To>(), c, fix);
        HoldsRows<To>(all, [&](int i, int j) { return value(Expected(i, j), j); }, fix.mSize);
    }
};

__global__ void kernel(uint64_t line, Matrices all) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_0);
    Unit<half, float> u(all);
    const auto same = [](int sum, int) { return sum; };
    const auto out = all.Out<float>();
    const auto first = [&] { u.Multiply(), Fixpipe(out, u.c, u.fix), PipeBarrier<PIPE_ALL>(), out.GetValue(0); };
    const LocalTensor<half> halves(TPosition::C1, 32768, 256);
    const LocalTensor<uint64_t> scales(TPosition::C1, 32768, 64);

    CASE { Mmad(u.c, u.a, u.b, u.mmad); PipeBarrier<PIPE_ALL>(); Fixpipe(out, u.c, u.fix); HoldsRows<float>(all, u.Expected); }  // => pass
    CASE Unit<bfloat16_t, float>(all).Multiply().Gives<bfloat16_t>(F322BF16, same);  // => pass
    CASE Unit<float, float>(all).Multiply().Gives<half>(F322F16, same);  // => pass
    CASE Unit<int8_t, int32_t>(all).Multiply().Gives<int32_t>(NoQuant, same);  // => pass
    CASE { Unit<int8_t, int32_t> v(all); v.fix.deqScalar = Scale(0.25f); v.Multiply().Gives<half>(DEQF16, [](int sum, int) { return sum * 0.25; }); }  // => pass
    CASE { Unit<int8_t, int32_t> v(all); DataCopy(scales, View<uint64_t>(all.scales), 64); v.Multiply().fix.quantPre = VDEQF16; Fixpipe(all.Out<half>(), v.c, scales, v.fix); HoldsRows<half>(all, [&](int i, int j) { return v.Expected(i, j) * (1 + j % 2); }); }  // => pass
    CASE { u.Multiply().fix.reluEn = true; u.Gives<float>(NoQuant, [](int sum, int) { return sum < 0 ? 0 : sum; }); }  // => pass
    CASE { u.Multiply().mmad.cmatrixInitVal = false; u.Multiply().Gives<float>(NoQuant, [](int sum, int) { return 2 * sum; }); }  // => pass
    CASE { u.Multiply(); SetAtomicAdd<float>(); u.Gives<float>(NoQuant, [](int sum, int) { return kUntouched + sum; }); SetAtomicNone(); }  // => pass
    CASE { DataCopy(halves, all.In<half>(), 64); PipeBarrier<PIPE_ALL>(); DataCopy(u.bias, halves, DataCopyParams(1, __NPU_ARCH__ == 3510 ? 4 : 2, 0, 0)); PipeBarrier<PIPE_ALL>(); Mmad(u.c, u.a, u.b, u.bias, u.mmad); PipeBarrier<PIPE_ALL>(); u.Gives<float>(NoQuant, [](int sum, int j) { return sum + Value(j); }); }  // => pass
    CASE { LoadData(u.a, all.In<half>(), LoadData2DParams(0, 1, 1, 0, 0, false, 0)); PipeBarrier<PIPE_ALL>(); u.mmad.m = u.fix.mSize = 1; u.fix.srcStride = 16; u.Multiply().Gives<float>(NoQuant, same); }  // => pass
    CASE { u.Multiply(); Fixpipe<float, float, CFG_NZ>(out, u.c, FixpipeParamsV220(32, kM, kWholeM, 96, false)); all.Holds<float>([&](float* to) { for (int at = 0; at < kM * 32; at++) to[InStrips(at / 32, at % 32, 48, 16)] = u.Expected(at / 32, at % 32); }); }  // => pass
    CASE { u.Multiply(); Fixpipe(out, u.c, FixpipeParamsV220(16, kM, kWholeM, kWholeN, false, NoQuant, 0, 3, 2, 16)); HoldsRows<float>(all, u.Expected, kM, kWholeN); }  // => pass
    CASE { u.mmad.unitFlag = u.fix.unitFlag = 3; for (int i = 0; i < 2; i++) Mmad(u.c, u.a, u.b, u.mmad), Fixpipe(i ? out : View<float>(all.fresh), u.c, u.fix); HoldsRows<float>(all, u.Expected); }  // => pass

    CASE { Mmad(u.c, u.a, u.b, u.mmad); Fixpipe(out, u.c, u.fix); }  // => pipe-race
    CASE { Mmad(u.c, u.a, u.b, u.mmad); Mmad(u.c, u.a, u.b, u.mmad); }  // => pipe-race
    CASE { Mmad(u.c, u.a, u.b, u.mmad); LoadData(u.a, u.l1, LoadData2DParams(0, 1, 1, 0, 0, false, 0)); }  // => pipe-race
    CASE { u.mmad.cmatrixInitVal = false; first(); }  // => uninitialised-read
    CASE { u.mmad.k = 80; first(); }  // => uninitialised-read
    CASE u.Multiply().Gives<half>(NoQuant, same);  // => unsupported-type: quantPre
    CASE Mmad(u.c[16], u.a, u.b, u.mmad);  // => misaligned: multiple of 1024
    CASE Mmad(u.c, u.l1, u.b, u.mmad);  // => unsupported-call: and not in L0A
    CASE { u.mmad.k = 4000; u.Multiply(); }  // => out-of-bounds: of L0A
    CASE { Unit<int8_t, int32_t> v(all); LoadData(v.a, v.l1, LoadData2DParams(0, 1, 1, 0, 0, true, 0)); }  // => unsupported-type: two bytes
    CASE { LoadData(u.a, u.l1, LoadData2DParams(0, 0, 1, 0, 0, false, 0)); u.mmad.unitFlag = 3; u.Multiply().Gives<float>(NoQuant, same); }  // => refused: without unitFlag
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    if (rank.Id() == 0) rank.Launch(kernel, rank.WindowBytes(), Matrices(rank));
}
