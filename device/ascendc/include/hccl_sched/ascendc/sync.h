// Barriers and flags between cores, events between a core's pipes, and cache maintenance.
#pragma once

#include "hccl_sched/ascendc/operands.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace AscendC {

using TEventID = int8_t;

// The source pipe times 16, plus the destination pipe.
#define HCCL_SCHED_EVENT(from, to) from##_##to = 16 * PIPE_##from + PIPE_##to
// clang-format off
enum class HardEvent : uint8_t {
    HCCL_SCHED_EVENT(MTE2, MTE1), HCCL_SCHED_EVENT(MTE1, MTE2), HCCL_SCHED_EVENT(MTE1, M), HCCL_SCHED_EVENT(M, MTE1),
    HCCL_SCHED_EVENT(MTE2, V), HCCL_SCHED_EVENT(V, MTE2), HCCL_SCHED_EVENT(MTE3, V), HCCL_SCHED_EVENT(V, MTE3),
    HCCL_SCHED_EVENT(M, V), HCCL_SCHED_EVENT(V, M), HCCL_SCHED_EVENT(V, V), HCCL_SCHED_EVENT(MTE3, MTE1),
    HCCL_SCHED_EVENT(MTE1, MTE3), HCCL_SCHED_EVENT(MTE1, V), HCCL_SCHED_EVENT(V, MTE1), HCCL_SCHED_EVENT(MTE2, M),
    HCCL_SCHED_EVENT(M, MTE2), HCCL_SCHED_EVENT(M, FIX), HCCL_SCHED_EVENT(FIX, M), HCCL_SCHED_EVENT(MTE3, MTE2),
    HCCL_SCHED_EVENT(MTE2, MTE3), HCCL_SCHED_EVENT(S, V), HCCL_SCHED_EVENT(V, S), HCCL_SCHED_EVENT(S, MTE2),
    HCCL_SCHED_EVENT(MTE2, S), HCCL_SCHED_EVENT(S, MTE3), HCCL_SCHED_EVENT(MTE3, S), HCCL_SCHED_EVENT(MTE2, FIX),
    HCCL_SCHED_EVENT(FIX, MTE2), HCCL_SCHED_EVENT(FIX, S), HCCL_SCHED_EVENT(M, S), HCCL_SCHED_EVENT(FIX, MTE3),
    HCCL_SCHED_EVENT(MTE1, FIX), HCCL_SCHED_EVENT(FIX, MTE1), HCCL_SCHED_EVENT(FIX, FIX),
    MAX = 255,
};
// clang-format on
#undef HCCL_SCHED_EVENT

template <HardEvent event>
HCCL_SCHED_THIN void SetFlag(int32_t eventID) {
    hccl_sched_call(model_::kEvent, model_::kSetEvent, model_::Word(event), eventID);
}

template <HardEvent event>
HCCL_SCHED_THIN void WaitFlag(int32_t eventID) {
    hccl_sched_call(model_::kEvent, model_::kWaitEvent, model_::Word(event), eventID);
}

template <pipe_t pipe>
HCCL_SCHED_THIN void PipeBarrier() {
    hccl_sched_call(model_::kEvent, model_::kPipeBarrier, pipe);
}

enum class MemDsbT { ALL, DDR, UB, SEQ };
template <MemDsbT what>
void DataSyncBarrier() {
    hccl_sched_call(model_::kEvent, model_::kDataSync, model_::Word(what));
}

template <int count = 1>
void Nop() {
    if (count > 0) PipeBarrier<PIPE_ALL>();
}

template <pipe_t source, pipe_t destination>
struct TQueSync {
    void SetFlag(TEventID id) { AscendC::SetFlag<HardEvent(16 * source + destination)>(id); }
    void WaitFlag(TEventID id) { AscendC::WaitFlag<HardEvent(16 * source + destination)>(id); }
};

// The 950's locks, by which a pipe waits for whichever pipe held the lock last.
using MutexID = uint8_t;
struct Mutex {
    template <pipe_t pipe>
    HCCL_SCHED_THIN static void Lock(MutexID id) {
        hccl_sched_call(model_::kEvent, model_::kLock, pipe, id);
    }
    template <pipe_t pipe>
    HCCL_SCHED_THIN static void Unlock(MutexID id) {
        hccl_sched_call(model_::kEvent, model_::kUnlock, pipe, id);
    }
};
inline MutexID AllocMutexID() { return hccl_sched_call(model_::kEvent, model_::kAllocMutex); }
inline void ReleaseMutexID(MutexID id) { hccl_sched_call(model_::kEvent, model_::kReleaseMutex, 0, id); }

// These act only in a fused super-kernel, and a check runs none.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX, bool = false>
void SetNextTaskStart() {}
template <bool = false>
void WaitPreTaskEnd() {}

// The pipes whose work comes before a SyncAll of the 950, and those that wait for it.
struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};
inline constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};

template <bool isAIVOnly = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
HCCL_SCHED_THIN void SyncAll() {
    hccl_sched_call(model_::kSyncAll, isAIVOnly, config.triggerPipe, config.waitPipe);
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t usedCores = 0) {
    const int32_t cores = usedCores != 0 ? usedCores : GetBlockNum() * GetSubBlockNum();
    PipeBarrier<PIPE_ALL>();
    hccl_sched_table(model_::kHead<call_::kSyncAllItsLocalWorkspace>, cores, 0, &ubWorkspace);
    hccl_sched_call(model_::kSoftSyncAll, model_::Word(gmWorkspace.GetPhyAddr()), usedCores);
}

template <uint8_t modeId, pipe_t pipe>
void CrossCoreSetFlag(uint16_t flagId) {
    hccl_sched_call(model_::kSetFlag, modeId, flagId, pipe);
}

template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t flagId) {
    hccl_sched_call(model_::kWaitFlag, modeId, flagId, pipe);
}

template <pipe_t pipe>
void NotifyEvent(uint16_t flagId) {
    CrossCoreSetFlag<2, pipe>(flagId);
}

template <pipe_t pipe = PIPE_S>
void WaitEvent(uint16_t flagId) {
    CrossCoreWaitFlag<0, pipe>(flagId);
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <class T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_ALL>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
    if constexpr (dcciDst != DcciDst::CACHELINE_UB) {
        hccl_sched_call(model_::kFlush, model_::Word(tensor.GetPhyAddr()), model_::Word(entireType));
    }
}

// The Unified Buffer has no cache.
template <class T, CacheLine entireType, DcciDst dcciDst>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}

}  // namespace AscendC

namespace hccl_sched {
namespace abi {

// A set and its wait within a call of the library, with the first id that is free.
template <AscendC::HardEvent event>
HCCL_SCHED_THIN void Order() {
    const int32_t id = hccl_sched_call(kEvent, kFetchEvent, Word(event));
    AscendC::SetFlag<event>(id);
    AscendC::WaitFlag<event>(id);
}

}  // namespace abi
}  // namespace hccl_sched

// The compiler's own names, which older operators use.
inline void pipe_barrier(pipe_t pipe) { hccl_sched_call(hccl_sched::abi::kEvent, hccl_sched::abi::kPipeBarrier, pipe); }
inline void set_flag(pipe_t source, pipe_t destination, uint64_t id) {
    hccl_sched_call(hccl_sched::abi::kEvent, hccl_sched::abi::kSetEvent, 16 * source + destination, id);
}
inline void wait_flag(pipe_t source, pipe_t destination, uint64_t id) {
    hccl_sched_call(hccl_sched::abi::kEvent, hccl_sched::abi::kWaitEvent, 16 * source + destination, id);
}
inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    hccl_sched_call(hccl_sched::abi::kSetFlag, message >> 4 & 3, message >> 8 & 15, pipe);
}
inline void wait_flag_dev(uint16_t flagId) { hccl_sched_call(hccl_sched::abi::kWaitFlag, 0, flagId, PIPE_S); }
inline void dcci(const volatile void* address, uint64_t entire, uint64_t = 0) {
    hccl_sched_call(hccl_sched::abi::kFlush, hccl_sched::abi::Word(address), entire);
}
