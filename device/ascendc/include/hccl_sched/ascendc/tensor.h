// Views of global and local memory.
#pragma once

#include "hccl_sched/ascendc/kernel.h"
#include "hccl_sched/ascendc/numbers.h"

namespace AscendC {

// host/cxx/src/local/pipe.rs knows these values.
enum class TPosition : uint32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    TSCM,
    MAX
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };

template <class T>
class GlobalTensor {
    using Word = model_::Word;

  public:
    using PrimType = T;

    // As on the device, `elements` is only what GetSize returns. The bounds are those of the allocation.
    void SetGlobalBuffer(T* buffer, uint64_t elements = 0) {
        start_ = buffer;
        elements_ = elements;
    }

    uint64_t GetSize() const { return elements_; }
    T* GetPhyAddr(uint64_t offset = 0) const { return start_ + offset; }

    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(start_ + offset, offset < elements_ ? elements_ - offset : 0);
        return rest;
    }

    T& operator()(uint64_t offset) const { return start_[offset]; }

    T GetValue(uint64_t offset) const { return Get(offset, true); }
    // For DumpTensor, which may show what was never written.
    T Peek(uint64_t offset) const { return Get(offset, false); }

    void SetValue(uint64_t offset, T value) const {
        hccl_sched_call(model_::kSetValue, 0, Word(start_ + offset), sizeof(T), Word(&value));
    }

    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(start_), elements_ * sizeof(T) / sizeof(U));
        return other;
    }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}

  private:
    T Get(uint64_t offset, bool used) const {
        std::remove_cv_t<T> value;
        hccl_sched_call(model_::kGetValue, 0, Word(start_ + offset), sizeof(T), Word(&value), used);
        return value;
    }

    T* start_ = nullptr;
    uint64_t elements_ = 0;
};

template <class T>
class LocalTensor {
    using Word = model_::Word;

  public:
    using PrimType = T;

    LocalTensor() = default;

    // At a byte address of the kernel's own choosing.
    LocalTensor(TPosition position, uint32_t address, uint32_t elements) {
        hccl_sched_call(model_::kPipe, model_::kPlace, Word(&local_), Word(position), address, elements * sizeof(T));
    }

    uint32_t GetSize() const { return local_.bytes / sizeof(T); }
    uint32_t GetLength() const { return local_.bytes; }
    void SetSize(uint32_t elements) { local_.bytes = elements * sizeof(T); }
    void SetBufferLen(uint32_t bytes) { local_.bytes = bytes; }
    int32_t GetPosition() const { return int32_t(local_.position); }

    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return hccl_sched_call(model_::kPipe, model_::kAddress, Word(&local_)) + offset * sizeof(T);
    }

    LocalTensor operator[](uint32_t offset) const {
        LocalTensor rest = *this;
        const uint64_t skipped = offset * sizeof(T);
        rest.local_.at += skipped;
        rest.local_.bytes = skipped < local_.bytes ? local_.bytes - skipped : 0;
        return rest;
    }

    T& operator()(uint32_t offset) const {
        return *(T*)hccl_sched_call(model_::kPipe, model_::kAddress, Word(&local_), offset * sizeof(T), sizeof(T));
    }

    T GetValue(uint32_t offset) const { return Get(offset, true); }
    // For DumpTensor, which may show what was never written.
    T Peek(uint32_t offset) const { return Get(offset, false); }

    template <class U>
    void SetValue(uint32_t offset, U given) const {
        const T value = static_cast<T>(given);
        hccl_sched_call(model_::kSetValue, Word(&local_), offset * sizeof(T), sizeof(T), Word(&value));
    }

    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> other;
        other.local_ = local_;
        return other;
    }

    // Internal.
    model_::Local local_ = {};

  private:
    T Get(uint32_t offset, bool used) const {
        T value;
        hccl_sched_call(model_::kGetValue, Word(&local_), offset * sizeof(T), sizeof(T), Word(&value), used);
        return value;
    }
};

}  // namespace AscendC
