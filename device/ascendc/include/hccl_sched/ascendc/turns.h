// The library's ways for AIVs to wait for each other through device memory. They are made of copies and polls, which a
// check judges like the kernel's own.
#pragma once

#include "hccl_sched/ascendc/copy.h"
#include "hccl_sched/ascendc/modes.h"
#include "hccl_sched/ascendc/sync.h"

namespace hccl_sched {
namespace abi {

// The first word of a block in device memory, with a block of local memory to pass it through.
struct Mailbox {
    // With `anyContent`, the word need not have been initialised.
    void Await(int32_t wanted, bool anyContent = false) const {
        AscendC::PipeBarrier<PIPE_ALL>();
        do {
            DataCopy(local, device, AscendC::B32_DATA_NUM_PER_BLOCK);
            AscendC::PipeBarrier<PIPE_ALL>();
        } while ((anyContent ? local.Peek(0) : local.GetValue(0)) != wanted);
    }

    void Put(int32_t value) const {
        AscendC::PipeBarrier<PIPE_ALL>();
        for (uint32_t i = 0; i < AscendC::B32_DATA_NUM_PER_BLOCK; i++) local.SetValue(i, i == 0 ? value : 0);
        AscendC::PipeBarrier<PIPE_ALL>();
        DataCopy(device, local, AscendC::B32_DATA_NUM_PER_BLOCK);
        AscendC::PipeBarrier<PIPE_ALL>();
    }

    AscendC::GlobalTensor<int32_t> device;
    AscendC::LocalTensor<int32_t> local;
};

// The turn goes round the blocks as this word, which no stray content is likely to equal.
constexpr int32_t kTurn = 0x7e577e57;

// The local workspace is only judged for its size here: a block for each core, and one more.
inline Mailbox TurnOf(int64_t block, const AscendC::GlobalTensor<int32_t>& device,
                      const AscendC::LocalTensor<int32_t>& local) {
    AscendC::PipeBarrier<PIPE_ALL>();
    hccl_sched_table(kHead<call::kWaitPreBlockItsLocalWorkspace>, AscendC::GetBlockNum() + 1, 0, &local);
    return {device[block % AscendC::GetBlockNum() * AscendC::B32_DATA_NUM_PER_BLOCK], local};
}

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

// A flag for each event and block, which IBSet turns from 0 to 1, and IBWait back.
#define HCCL_SCHED_FLIP(Name, from, to)                                                                             \
    template <bool isAIVOnly = true>                                                                                \
    void Name(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t blockIdx,  \
              int32_t eventID) {                                                                                    \
        if ASCEND_IS_AIV {                                                                                          \
            const int64_t flag = GetBlockNum() * (isAIVOnly ? 1 : 2) * eventID + blockIdx;                          \
            const model_::Mailbox mailbox{gmWorkspace[flag * B32_DATA_NUM_PER_BLOCK], ubWorkspace};                 \
            mailbox.Await(from);                                                                                    \
            mailbox.Put(to);                                                                                        \
        }                                                                                                           \
    }
HCCL_SCHED_FLIP(IBSet, 0, 1)
HCCL_SCHED_FLIP(IBWait, 1, 0)
#undef HCCL_SCHED_FLIP

inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& gmWorkspace,
                                          const LocalTensor<int32_t>& ubWorkspace) {
    if ASCEND_IS_AIV {
        const model_::Mailbox first = model_::TurnOf(0, gmWorkspace, ubWorkspace);
        if (GetBlockIdx() == 0) first.Put(model_::kTurn);
    }
}

inline void WaitPreBlock(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace) {
    if ASCEND_IS_AIV {
        const model_::Mailbox own = model_::TurnOf(GetBlockIdx(), gmWorkspace, ubWorkspace);
        own.Await(model_::kTurn, true);
        own.Put(0);
    }
}

inline void NotifyNextBlock(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace) {
    if ASCEND_IS_AIV {
        model_::TurnOf(GetBlockIdx() + 1, gmWorkspace, ubWorkspace).Put(model_::kTurn);
    }
}

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// One group of AIVs arrives, and another waits for all of those. Each index has 512 bytes of the zeroed workspace, with
// a count of arrivals at its start and a count of finished waits one cache line on.
template <PipeMode pipeMode>
class GroupBarrier {
    static_assert(pipeMode == PipeMode::MTE3_MODE, "GroupBarrier has only PipeMode::MTE3_MODE");
    static constexpr uint32_t kPitch = 512, kArrivals = 0, kDepartures = CACHE_LINE_SIZE, kMostCores = 50;

  public:
    GroupBarrier(GM_ADDR groupWorkspace, uint32_t arriveSize, uint32_t waitSize)
        : workspace_(groupWorkspace), arriving_(arriveSize), waiting_(waitSize) {
        if ASCEND_IS_AIV {
            for (uint32_t i = 0; i < Ones().GetSize(); i++) Ones().SetValue(i, i % B32_DATA_NUM_PER_BLOCK == 0);
        }
    }

    void Arrive(uint32_t arriveIndex) {
        if (arrived_ > 0) Await(arriveIndex, kDepartures, arrived_ * waiting_);
        Count(kArrivals);
        arrived_++;
    }

    void Wait(uint32_t waitIndex) {
        Await(waitIndex, kArrivals, ++waited_ * arriving_);
        Count(kDepartures);
    }

    uint64_t GetWorkspaceLen() const { return kPitch * (arriving_ > waiting_ ? arriving_ : waiting_); }

  private:
    // The end of the Unified Buffer, as the manual says.
    static LocalTensor<int32_t> Ones() {
        return {TPosition::VECCALC, TOTAL_UB_SIZE - kMostCores * ONE_BLK_SIZE, kMostCores * B32_DATA_NUM_PER_BLOCK};
    }

    void Await(uint32_t index, uint32_t counter, uint32_t least) const {
        const volatile uint32_t* count = (uint32_t*)(workspace_ + index * kPitch + counter);
        if ASCEND_IS_AIV {
            do dcci(count, 0);
            while (*count < least);
        }
    }

    // Nothing orders this behind the core's earlier copies.
    void Count(uint32_t counter) const {
        GlobalTensor<int32_t> counts;
        counts.SetGlobalBuffer((int32_t*)(workspace_ + counter));
        model_::Order<HardEvent::S_MTE3>();
        SetAtomicAdd<int32_t>();
        DataCopy(counts, Ones(), DataCopyParams(GetWorkspaceLen() / kPitch, 1, 0, kPitch / ONE_BLK_SIZE - 1));
        DisableDmaAtomic();
    }

    GM_ADDR workspace_;
    uint32_t arriving_, waiting_, arrived_ = 0, waited_ = 0;
};

}  // namespace AscendC
