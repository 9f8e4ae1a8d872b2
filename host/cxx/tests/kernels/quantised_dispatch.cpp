// A dispatch in the style of shipping operators: per-token int8 quantisation, flags in the extra window whose value a
// stored bit flips, and one strided copy, GatherMask and Sum that poll several statuses at once.
#include "cases.h"

constexpr uint32_t kHidden = 128, kPacket = kHidden + 32, kStatusStride = 512, kStateOffset = 64 * 1024;

template <HardEvent event>
__aicore__ inline void Order() {
    const int32_t id = static_cast<int32_t>(GetTPipePtr()->FetchEventID(event));
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

template <class XType>
class Dispatch {
  public:
    __aicore__ inline void Init(TPipe* pipe, bool alternate) {
        context_ = (__gm__ HcclOpResParam*)GetHcclContext<HCCL_GROUP_ID_0>();
        me_ = context_->localUsrRankId;
        ranks_ = context_->rankSize;
        share_ = Ceil(ranks_, GetBlockNum());
        first_ = Std::min<uint32_t>(GetBlockIdx() * share_, ranks_);
        share_ = min(share_, ranks_ - first_);

        GlobalTensor<int32_t> state =
            View<int32_t>((GM_ADDR)context_->localWindowsExp + kStateOffset)[GetBlockIdx() * 32];
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(state);
        const int32_t launch = state(0)++;
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(state);
        side_ = alternate ? launch % 2 : 0;
        flag_ = (alternate ? launch / 2 : launch) % 2 == 0 ? 1.0f : 0.0f;

        pipe->InitBuffer(in_, 2, kHidden * sizeof(XType));
        pipe->InitBuffer(out_, 2, kPacket);
        pipe->InitBuffer(through_, 2, kPacket);
        pipe->InitBuffer(wide_, 2 * kHidden * sizeof(float));
        pipe->InitBuffer(status_, ranks_ * 32);
        pipe->InitBuffer(scalars_, 3 * 32 + ranks_ * 32);
    }

    // Row p of x goes to rank p.
    __aicore__ inline void Process(GM_ADDR x, GM_ADDR y, GM_ADDR scales) {
        for (uint32_t p = first_; p < first_ + share_; p++) Send(View<XType>(x)[p * kHidden], p);
        PipeBarrier<PIPE_ALL>();
        SyncAll<true>();
        LocalTensor<float> status = status_.Get<float>();
        Duplicate<float>(status, flag_, 8);
        Order<HardEvent::V_MTE3>();
        for (uint32_t p = first_; p < first_ + share_; p++) DataCopy<float>(View<float>(Status(p, me_)), status, 8UL);
        Order<HardEvent::MTE3_MTE2>();
        if (share_ > 0) Await();
        SyncAll<true>();
        for (uint32_t p = first_; p < first_ + share_; p++)
            Receive(View<int8_t>(y)[p * kHidden], View<float>(scales)[p], p);
    }

  private:
    __aicore__ inline GM_ADDR Data(uint32_t owner, uint32_t sender) {
        auto* peer = (HcclRankRelationResV2*)(context_->remoteRes[owner].nextDevicePtr);
        return (GM_ADDR)(owner == me_ ? context_->localWindowsIn : peer->windowsIn) +
               (side_ * ranks_ + sender) * kPacket;
    }

    __aicore__ inline GM_ADDR Status(uint32_t owner, uint32_t sender) {
        auto* peer = (HcclRankRelationResV2*)(context_->remoteRes[owner].nextDevicePtr);
        return (GM_ADDR)(owner == me_ ? context_->localWindowsExp : peer->windowsExp) +
               (side_ * ranks_ + sender) * kStatusStride;
    }

    __aicore__ inline void Send(const GlobalTensor<XType>& row, uint32_t to) {
        LocalTensor<XType> token = in_.AllocTensor<XType>();
        DataCopy(token, row, kHidden);
        in_.EnQue(token);
        token = in_.DeQue<XType>();
        LocalTensor<float> values = wide_.Get<float>(), sizes = values[kHidden], peak = scalars_.Get<float>(8);
        Cast(values, token, RoundMode::CAST_NONE, kHidden);
        in_.FreeTensor<XType>(token);
        Abs(sizes, values, kHidden);
        ReduceMax(peak, sizes, sizes, kHidden, false);
        Order<HardEvent::V_S>();
        const float scale = 127.0f / peak.GetValue(0);
        Muls(values, values, scale, kHidden);
        Cast(values.ReinterpretCast<int32_t>(), values, RoundMode::CAST_RINT, kHidden);
        SetDeqScale((half)1.0f);
        Cast(values.ReinterpretCast<half>(), values.ReinterpretCast<int32_t>(), RoundMode::CAST_ROUND, kHidden);
        LocalTensor<int8_t> packet = out_.AllocTensor<int8_t>();
        Cast(packet, values.ReinterpretCast<half>(), RoundMode::CAST_TRUNC, kHidden);
        packet.ReinterpretCast<float>().SetValue(kHidden / sizeof(float), 1 / scale);
        out_.EnQue(packet);
        packet = out_.DeQue<int8_t>();
        DataCopy(View<int8_t>(Data(to, me_)), packet, kPacket);
        out_.FreeTensor(packet);
    }

    __aicore__ inline void Await() {
        LocalTensor<float> status = status_.Get<float>(), sum = scalars_.Get<float>(8);
        LocalTensor<uint32_t> pattern = scalars_.GetWithOffset<uint32_t>(8, 32);
        LocalTensor<float> flags = scalars_.GetWithOffset<float>(ranks_, 64);
        pattern.SetValue(0, 1);
        const GlobalTensor<float> statuses = View<float>(Status(me_, first_));
        const DataCopyParams strided{static_cast<uint16_t>(share_), 1, kStatusStride / 32 - 1, 0};
        const int64_t start = GetSystemCycle();
        uint64_t gathered = 0;
        for (float total = -1; total != flag_ * share_; total = sum.GetValue(0)) {
            DataCopy(status, statuses, strided);
            Order<HardEvent::MTE2_V>();
            GatherMask(flags, status, pattern, true, 1, {1, (uint16_t)share_, 1, 0}, gathered);
            Sum(sum, flags, SumParams{1, AlignUp(share_, 8), share_});
            Order<HardEvent::V_S>();
        }
        assert(GetSystemCycle() >= start);
    }

    __aicore__ inline void Receive(const GlobalTensor<int8_t>& row, const GlobalTensor<float>& scale, uint32_t from) {
        LocalTensor<int8_t> packet = through_.AllocTensor<int8_t>();
        DataCopy(packet, View<int8_t>(Data(me_, from)), kPacket);
        through_.EnQue(packet);
        packet = through_.DeQue<int8_t>();
        DataCopy(row, packet, kHidden);
        DataCopyPad(scale, packet.ReinterpretCast<float>()[kHidden / sizeof(float)], {1U, sizeof(float), 0U, 0U, 0U});
        through_.FreeTensor(packet);
    }

    __gm__ HcclOpResParam* context_{nullptr};
    uint32_t me_{0}, ranks_{0}, first_{0}, share_{0}, side_{0};
    float flag_{0};
    TQue<QuePosition::VECIN, 1> in_;
    TQue<QuePosition::VECOUT, 1> out_;
    TQueBind<QuePosition::VECIN, QuePosition::VECOUT, 1> through_;
    TBuf<> wide_, status_, scalars_;
};

extern "C" __global__ __mix__(0, 1) void dispatch(GM_ADDR x, GM_ADDR y, GM_ADDR scales) {
    TPipe pipe;
    Dispatch<bfloat16_t> op;
    op.Init(&pipe, TILING_KEY_IS(0));
    op.Process(x, y, scales);
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ranks = rank.Count();
#ifdef ONE_SIDE
    rank.SetTilingKey(1);
#endif
    for (uint32_t launch = 0; launch < 4; launch++) {
        const auto value = [&](uint32_t from, uint32_t to, uint32_t i) {
            return float((i * 7 + from + 3 * to + launch) % 50) - 20;
        };
        auto* x = (bfloat16_t*)rank.Alloc("x", ranks * kHidden * sizeof(bfloat16_t));
        auto* y = (int8_t*)rank.Alloc("y", ranks * kHidden);
        auto* scales = (float*)rank.Alloc("scales", ranks * sizeof(float));
        for (uint32_t i = 0; i < ranks * kHidden; i++) x[i] = value(me, i / kHidden, i % kHidden);
        rank.Launch(dispatch, x, y, scales);
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < ranks * kHidden; i++) {
            const float scale = scales[i / kHidden], error = y[i] * scale - value(i / kHidden, me, i % kHidden);
            wrong += max(error, -error) > 0.51f * scale;
        }
        rank.Expect(wrong == 0, "each row is its sender's, to half a step");
    }
}
