// DataCopy, DataCopyPad and the atomic modes of copies to global memory.
#pragma once

#include "hccl_sched/ascendc/tensor.h"

namespace AscendC {

// Lengths and gaps count 32-byte blocks. In DataCopyPad they are as in DataCopyExtParams.
struct DataCopyParams {
    DataCopyParams() = default;
    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

// The length counts bytes. A gap counts bytes in global memory, and 32-byte blocks in local memory.
struct DataCopyExtParams {
    DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t srcGap, uint32_t dstGap, uint32_t reserved = 0)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    constexpr DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = T();
};

// The value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace hccl_sched {
namespace abi {

template <class T>
Side SideOf(const AscendC::LocalTensor<T>& tensor, int64_t gap, int64_t = 0) {
    return {&tensor.local_, 0, 32 * gap};
}

template <class T>
Side SideOf(const AscendC::GlobalTensor<T>& tensor, int64_t gap, int64_t unit) {
    return {nullptr, Word(tensor.GetPhyAddr()), unit * gap};
}

template <template <class> class To, template <class> class From, class T>
using IfLocal = std::enable_if_t<std::is_same<To<T>, AscendC::LocalTensor<T>>::value ||
                                 std::is_same<From<T>, AscendC::LocalTensor<T>>::value>;

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

template <class T, template <class> class To, template <class> class From>
model_::IfLocal<To, From, T> DataCopy(const To<T>& dst, const From<T>& src, const DataCopyParams& params) {
    const model_::Copy copy = {"DataCopy",
                               model_::SideOf(dst, params.dstStride, 32),
                               model_::SideOf(src, params.srcStride, 32),
                               params.blockCount,
                               32u * params.blockLen,
                               sizeof(T),
                               0,
                               0,
                               nullptr};
    hccl_sched_call(model_::kCopy, model_::Word(&copy));
}

template <class T, template <class> class To, template <class> class From>
model_::IfLocal<To, From, T> DataCopy(const To<T>& dst, const From<T>& src, uint32_t count) {
    const model_::Copy copy = {
        "DataCopy", model_::SideOf(dst, 0, 32), model_::SideOf(src, 0, 32), 1, count * sizeof(T), sizeof(T), 0, 0,
        nullptr};
    hccl_sched_call(model_::kCopy, model_::Word(&copy));
}

#define HCCL_SCHED_COPY_PAD(left, right, padding)                        \
    const model_::Copy copy = {"DataCopyPad",                            \
                               model_::SideOf(dst, params.dstStride, 1), \
                               model_::SideOf(src, params.srcStride, 1), \
                               params.blockCount,                        \
                               params.blockLen,                          \
                               sizeof(T),                                \
                               (left) * sizeof(T),                       \
                               (right) * sizeof(T),                      \
                               padding};                                 \
    hccl_sched_call(model_::kCopy, model_::Word(&copy))

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<model_::Scalar<T>>& pad) {
    const T value = pad.paddingValue;
    HCCL_SCHED_COPY_PAD(pad.leftPadding, pad.rightPadding, pad.isPad ? &value : nullptr);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
    HCCL_SCHED_COPY_PAD(0, 0, nullptr);
}

// Templates in `Short` too, so that a list in braces means the extended parameters.
template <class T, class Short, class = std::enable_if_t<std::is_same<Short, DataCopyParams>::value>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Short& params,
                 const DataCopyPadParams& pad) {
    const uint64_t value = pad.paddingValue;
    HCCL_SCHED_COPY_PAD(pad.leftPadding, pad.rightPadding, pad.isPad ? &value : nullptr);
}

template <class T, class Short, class = std::enable_if_t<std::is_same<Short, DataCopyParams>::value>>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Short& params) {
    HCCL_SCHED_COPY_PAD(0, 0, nullptr);
}

#undef HCCL_SCHED_COPY_PAD

// Until SetAtomicNone, copies to global memory combine with what is there. The numbers are HcclReduceOp plus one.
template <class T>
void SetAtomicAdd() {
    hccl_sched_call(model_::kSetAtomic, 1, model_::kTypeOf<T>);
}

template <class T>
void SetAtomicMax() {
    hccl_sched_call(model_::kSetAtomic, 3, model_::kTypeOf<T>);
}

template <class T>
void SetAtomicMin() {
    hccl_sched_call(model_::kSetAtomic, 4, model_::kTypeOf<T>);
}

template <class T>
void SetAtomicType() {
    hccl_sched_call(model_::kSetAtomic, ~model_::Word(0), model_::kTypeOf<T>);
}

inline void SetAtomicNone() { hccl_sched_call(model_::kSetAtomic, 0); }
inline void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC
