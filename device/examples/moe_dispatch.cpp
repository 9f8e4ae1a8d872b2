// A small MoE dispatch on A3, through windows alone. Each rank is one expert. A token goes straight into its expert's
// window, a status block follows with the number of tokens, and the expert polls its statuses.
//
// No rank barrier ends a launch, so a fast rank can be one launch ahead. Launches therefore alternate between two
// halves of the window.
//
// case: --platform a3 --ranks 4 => pass
// case: --platform a3 --ranks 2 -DONE_HALF => data-race|window-misuse
// case: --platform a3 --ranks 2 -DSTATUS_FIRST => data-race|window-misuse
#include "kernel_operator.h"
#include "hccl_sched/host.h"

using namespace AscendC;

constexpr uint32_t kTokens = 8;  // of one rank in one launch
constexpr uint32_t kHidden = 64;
constexpr uint32_t kStatusWords = 8;  // the launch's number, the count, and padding
constexpr uint64_t kStatusBytes = 512;
constexpr uint64_t kSenderBytes = kStatusBytes + kTokens * kHidden * sizeof(half);

template <HardEvent event>
__aicore__ inline void OrderPipes() {
    const TEventID id = GetTPipePtr()->FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

template <class T>
__aicore__ inline GlobalTensor<T> View(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

class Dispatch {
  public:
    __aicore__ inline Dispatch(TPipe& pipe, GM_ADDR experts, int32_t launch) : launch_(launch) {
        context_ = reinterpret_cast<__gm__ HcclOpResParam*>(GetHcclContext<HCCL_GROUP_ID_0>());
        me_ = context_->localUsrRankId;
        ranks_ = context_->rankSize;
        TBuf<> expertBuf, statusBuf;
        pipe.InitBuffer(expertBuf, kTokens * sizeof(int32_t));
        pipe.InitBuffer(statusBuf, kStatusWords * sizeof(int32_t));
        pipe.InitBuffer(tokens_, 2, kHidden * sizeof(half));
        experts_ = expertBuf.Get<int32_t>();
        status_ = statusBuf.Get<int32_t>();
        DataCopy(experts_, View<int32_t>(experts), kTokens);
        OrderPipes<HardEvent::MTE2_S>();
    }

    __aicore__ inline void SendTokens(GM_ADDR x) {
        for (uint32_t token = GetBlockIdx(); token < kTokens; token += GetBlockNum()) {
            const uint32_t expert = experts_.GetValue(token);
            GlobalTensor<half> slots = View<half>(Region(expert, me_) + kStatusBytes);
            Move(slots[CountBefore(token, expert) * kHidden], View<half>(x)[token * kHidden]);
        }
    }

    __aicore__ inline void SendStatuses() {
        for (uint32_t expert = GetBlockIdx(); expert < ranks_; expert += GetBlockNum()) {
            Duplicate(status_, launch_, kStatusWords);
            OrderPipes<HardEvent::V_S>();
            status_.SetValue(1, CountBefore(kTokens, expert));
            OrderPipes<HardEvent::S_MTE3>();
            DataCopy(View<int32_t>(Region(expert, me_)), status_, kStatusWords);
            PipeBarrier<PIPE_ALL>();
        }
    }

    // Sender p's tokens go to y from row p * kTokens on.
    __aicore__ inline void Receive(GM_ADDR y) {
        for (uint32_t sender = GetBlockIdx(); sender < ranks_; sender += GetBlockNum()) {
            GM_ADDR region = Region(me_, sender);
            do {
                DataCopy(status_, View<int32_t>(region), kStatusWords);
                OrderPipes<HardEvent::MTE2_S>();
            } while (status_.GetValue(0) < launch_);
            for (int32_t slot = 0; slot < status_.GetValue(1); slot++) {
                Move(View<half>(y)[(sender * kTokens + slot) * kHidden],
                     View<half>(region + kStatusBytes)[slot * kHidden]);
            }
        }
    }

  private:
    // Where `sender` writes in the window of `owner`.
    __aicore__ inline GM_ADDR Region(uint32_t owner, uint32_t sender) const {
        const uint64_t window =
            owner == me_ ? context_->localWindowsIn : context_->remoteRes[owner].nextDevicePtr->windowsIn;
#ifdef ONE_HALF
        const uint32_t side = 0;
#else
        const uint32_t side = launch_ % 2;
#endif
        return reinterpret_cast<GM_ADDR>(window) + (side * ranks_ + sender) * kSenderBytes;
    }

    __aicore__ inline uint32_t CountBefore(uint32_t end, int32_t expert) const {
        uint32_t count = 0;
        for (uint32_t token = 0; token < end; token++) count += experts_.GetValue(token) == expert;
        return count;
    }

    __aicore__ inline void Move(const GlobalTensor<half>& to, const GlobalTensor<half>& from) {
        LocalTensor<half> token = tokens_.AllocTensor<half>();
        DataCopy(token, from, kHidden);
        tokens_.EnQue(token);
        token = tokens_.DeQue<half>();
        DataCopy(to, token, kHidden);
        tokens_.FreeTensor(token);
    }

    __gm__ HcclOpResParam* context_;
    uint32_t me_, ranks_;
    int32_t launch_;
    LocalTensor<int32_t> experts_, status_;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> tokens_;
};

// `launch` counts from 1.
extern "C" __global__ __aicore__ void moe_dispatch(GM_ADDR x, GM_ADDR experts, GM_ADDR y, int32_t launch) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    Dispatch op(pipe, experts, launch);
    op.SendTokens(x);
#ifndef STATUS_FIRST
    SyncAll<true>();  // a status vouches for the tokens of every core
#endif
    op.SendStatuses();
    op.Receive(y);
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ranks = rank.Count();
    for (int32_t launch = 1; launch <= 3; launch++) {
        const auto expertOf = [&](uint32_t sender, uint32_t token) {
            return (token * token / 3 + sender + launch) % ranks;
        };
        const auto value = [&](uint32_t sender, uint32_t token, uint32_t i) {
            return half(3 * sender + 50 * token + i + launch);
        };
        auto* x = reinterpret_cast<half*>(rank.Alloc("x", kTokens * kHidden * sizeof(half)));
        auto* y = reinterpret_cast<half*>(rank.Alloc("y", ranks * kTokens * kHidden * sizeof(half)));
        auto* experts = reinterpret_cast<int32_t*>(rank.Alloc("experts", kTokens * sizeof(int32_t)));
        for (uint32_t token = 0; token < kTokens; token++) {
            experts[token] = expertOf(me, token);
            for (uint32_t i = 0; i < kHidden; i++) x[token * kHidden + i] = value(me, token, i);
        }

        rank.Launch(moe_dispatch, x, experts, y, launch);

        uint32_t wrong = 0;
        for (uint32_t sender = 0; sender < ranks; sender++) {
            const half* row = y + sender * kTokens * kHidden;
            for (uint32_t token = 0; token < kTokens; token++) {
                if (expertOf(sender, token) != me) continue;
                for (uint32_t i = 0; i < kHidden; i++) wrong += *row++ != value(sender, token, i);
            }
        }
        rank.Expect(wrong == 0, "the expert got its tokens from every rank, in order");
    }
}
