// Views of global and local memory.
#pragma once

#include "hccl_sched/ascendc/constants.h"
#include "hccl_sched/ascendc/numbers.h"

// host/cxx/src/cube/object.rs knows these values.
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };

namespace AscendC {

// host/cxx/src/local/bank.rs knows these values.
enum class TPosition : uint8_t {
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
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

// Tensors take one and drop it: no call of the model goes by it, and they have no GetShapeInfo.
struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t* dims, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, dims, rank, dims, format) {}
    ShapeInfo(uint8_t rank, const uint32_t* dims, uint8_t originalRank, const uint32_t* originalDims, DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        for (uint8_t axis = 0; axis < rank; axis++) shape[axis] = dims[axis];
        for (uint8_t axis = 0; axis < originalRank; axis++) originalShape[axis] = originalDims[axis];
    }

    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8] = {}, originalShape[8] = {};
    DataFormat dataFormat = DataFormat::ND;
};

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
    T* GetPhyAddr(uint64_t offset = 0) const { return start_ + offset / kPerPlace; }

    HCCL_SCHED_THIN GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest;
        rest.start_ = start_ + offset / kPerPlace;
        rest.elements_ = offset < elements_ ? elements_ - offset : 0;
        return rest;
    }

    T& operator()(uint64_t offset) const { return *(T*)hccl_sched_call(model_::kLend, 0, Word(start_ + offset)); }

    T GetValue(uint64_t offset) const { return Get(offset, true); }
    // For DumpTensor, which may show what was never written.
    T Peek(uint64_t offset) const { return Get(offset, false); }

    void SetValue(uint64_t offset, T value) const {
        hccl_sched_call(model_::kSetValue, 0, Word(start_ + offset), sizeof(T), Word(&value));
    }

    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(start_), elements_ * model_::kBitsOf<T> / model_::kBitsOf<U>);
        return other;
    }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}
    void SetShapeInfo(const ShapeInfo&) {}

    // Internal.
    T* start_ = nullptr;

  private:
    static constexpr uint64_t kPerPlace = 8 * sizeof(T) / model_::kBitsOf<T>;

    T Get(uint64_t offset, bool used) const {
        std::remove_cv_t<T> value;
        hccl_sched_call(model_::kGetValue, 0, Word(start_ + offset), sizeof(T), Word(&value), used);
        return value;
    }

    uint64_t elements_ = 0;
};

using TBufHandle = uint8_t*;

// host/cxx/src/abi.rs has the same struct. The address is wider than on the device, so that it can hold a pointer too.
struct TBuffAddr {
    uint32_t dataLen = 0;
    uint64_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;
};

// What an operator between two tensors stands for, until it is assigned to a third.
template <class T, int operation>
struct SymbolOverride;

template <class T>
class LocalTensor {
    using Word = model_::Word;
    static constexpr Word kBits = model_::kBitsOf<T>;

  public:
    using PrimType = T;

    LocalTensor() = default;

    // At a byte address of the kernel's own choosing.
    LocalTensor(TPosition position, uint32_t address, uint32_t elements) {
        hccl_sched_call(model_::kPipe, model_::kPlace, Word(&address_), Word(position), address, elements * kBits / 8);
    }

    // The device does not look at the position, so kernels leave it out.
    void SetAddr(const TBuffAddr& address) {
        address_ = address;
        if (address.logicPos == 0) address_.logicPos = uint8_t(TPosition::VECCALC);
    }

    template <class U>
    void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) {
        address_ = source[offset].address_;
    }

    uint32_t GetSize() const { return Word(address_.dataLen) * 8 / kBits; }
    uint32_t GetLength() const { return address_.dataLen; }
    void SetSize(uint32_t elements) { address_.dataLen = elements * kBits / 8; }
    void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
    void SetShapeInfo(const ShapeInfo&) {}
    int32_t GetPosition() const { return address_.logicPos; }
    TBufHandle GetBufferHandle() const { return address_.bufferHandle; }

    HCCL_SCHED_THIN uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return hccl_sched_call(model_::kPipe, model_::kAddress, Word(&address_), offset * kBits / 8);
    }

    // As on the device, the distance wraps at 32 bits.
    HCCL_SCHED_THIN LocalTensor operator[](uint32_t offset) const {
        const uint32_t skipped = offset * kBits / 8, rest = skipped < address_.dataLen ? address_.dataLen - skipped : 0;
        return LocalTensor(rest, address_.bufferAddr + int32_t(skipped), address_.bufferHandle, address_.logicPos);
    }

    HCCL_SCHED_THIN T& operator()(uint32_t offset) const {
        return *(T*)hccl_sched_call(model_::kLend, Word(&address_), offset * kBits / 8, sizeof(T));
    }

    HCCL_SCHED_THIN T GetValue(uint32_t offset) const {
        T value;
        hccl_sched_call(model_::kGetValue, Word(&address_), offset * kBits / 8, sizeof(T), Word(&value), true);
        if constexpr (kBits == 4) value.bits = value.bits >> offset % 2 * 4 & 15;
        return value;
    }

    // For DumpTensor, which may show what was never written.
    T Peek(uint32_t offset) const {
        T value;
        hccl_sched_call(model_::kGetValue, Word(&address_), offset * kBits / 8, sizeof(T), Word(&value), false);
        if constexpr (kBits == 4) value.bits = value.bits >> offset % 2 * 4 & 15;
        return value;
    }

    template <class U>
    HCCL_SCHED_THIN void SetValue(uint32_t offset, U given) const {
        T value = static_cast<T>(given);
        if constexpr (kBits == 4) {
            value.bits = (value.bits & 15) << offset % 2 * 4 | Peek(offset ^ 1).bits << (offset ^ 1) % 2 * 4;
        }
        hccl_sched_call(model_::kSetValue, Word(&address_), offset * kBits / 8, sizeof(T), Word(&value));
    }

    template <class U>
    HCCL_SCHED_THIN LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(address_.dataLen, address_.bufferAddr, address_.bufferHandle, address_.logicPos);
    }

    template <class U, int operation>
    void operator=(const SymbolOverride<U, operation>& result) {
        result.Into(*this);
    }

    // Internal.
    HCCL_SCHED_THIN LocalTensor(uint32_t bytes, uint64_t address, TBufHandle handle, uint8_t position)
        : address_{bytes, address, handle, position} {}

    TBuffAddr address_;
};

}  // namespace AscendC

// A pointer to an offset in the Unified Buffer.
inline void* get_imm(uint64_t offset) {
    const AscendC::LocalTensor<uint8_t> all(0, offset, nullptr, uint8_t(AscendC::TPosition::VECCALC));
    return (void*)all.GetPhyAddr();
}
