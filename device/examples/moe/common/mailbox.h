// Sends tokens through the ranks' windows. Every launch signals every peer and hears from it, so no rank gets more
// than one launch ahead, and launches can take turns between two halves.
#pragma once

#include "kernel_operator.h"
#include "lib/hccl/hccl.h"
#include "tiling.h"

using namespace AscendC;

template <HardEvent event>
__aicore__ inline void Sync() {
    const auto id = GetTPipePtr()->FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

template <class T>
__aicore__ inline GlobalTensor<T> View(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

template <class T>
class Mailbox {
  public:
    __aicore__ explicit Mailbox(const MoeTiling& tiling) : tiling_(tiling) {
        pipe_.InitBuffer(token_, tiling.hidden * sizeof(T));
        pipe_.InitBuffer(flag_, FLAG_INTS * sizeof(int32_t));
        hccl_.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
        hccl_.SetCcTilingV2(offsetof(MoeTiling, cc));

        auto launches = View<int32_t>(hccl_.GetWindowsInAddr(tiling.rank) + GetBlockIdx() * LINE_BYTES);
        launch_ = launches.GetValue(0) + 1;
        launches.SetValue(0, launch_);
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(launches);
        DataSyncBarrier<MemDsbT::DDR>();
    }

    // Where the token with this number lies on its way from one rank to another.
    __aicore__ GlobalTensor<T> Token(uint32_t from, uint32_t to, uint32_t number) {
        return View<T>(Slot(from, to) + LINE_BYTES)[number * tiling_.hidden];
    }

    __aicore__ void Copy(const GlobalTensor<T>& to, const GlobalTensor<T>& from) {
        DataCopy(token_.Get<T>(), from, tiling_.hidden);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(to, token_.Get<T>(), tiling_.hidden);
        Sync<HardEvent::MTE3_MTE2>();
    }

    // Tells a peer how many tokens it has been sent.
    __aicore__ void Signal(uint32_t peer, int32_t count) {
        LocalTensor<int32_t> flag = flag_.Get<int32_t>();
        Duplicate(flag, launch_ * (int32_t(MAX_TOKENS) + 1) + count, FLAG_INTS);
        Sync<HardEvent::V_MTE3>();
        PipeBarrier<PIPE_MTE3>();
        DataCopy(View<int32_t>(Slot(tiling_.rank, peer)), flag, FLAG_INTS);
        Sync<HardEvent::MTE3_V>();
        Sync<HardEvent::MTE3_MTE2>();
    }

    // Waits for a peer's signal, and returns its count.
    __aicore__ int32_t Await(uint32_t peer) {
        LocalTensor<int32_t> flag = flag_.Get<int32_t>();
        int32_t count;
        do {
            DataCopy(flag, View<int32_t>(Slot(peer, tiling_.rank)), FLAG_INTS);
            Sync<HardEvent::MTE2_S>();
            count = flag.GetValue(0) - launch_ * (int32_t(MAX_TOKENS) + 1);
        } while (count < 0);
        return count;
    }

    __aicore__ void Close() {
        SyncAll<true>();
        hccl_.Finalize();
    }

  private:
    static constexpr uint32_t FLAG_INTS = 8;

    __aicore__ GM_ADDR Slot(uint32_t from, uint32_t to) {
#ifdef ONE_HALF
        const uint32_t half = 0;
#else
        const uint32_t half = launch_ % 2;
#endif
        return hccl_.GetWindowsInAddr(to) + SLOTS_AT + (half * tiling_.ranks + from) * SLOT_BYTES;
    }

    const MoeTiling& tiling_;
    TPipe pipe_;
    TBuf<> token_, flag_;
    Hccl<HCCL_SERVER_TYPE_AICPU> hccl_;
    int32_t launch_;
};
