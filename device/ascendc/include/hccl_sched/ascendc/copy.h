// DataCopy and DataCopyPad.
#pragma once

#include "hccl_sched/ascendc/operands.h"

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
    using Gap = std::conditional_t<__NPU_ARCH__ == 2201, uint32_t, int64_t>;

    DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t count, uint32_t bytes, Gap srcGap, Gap dstGap, uint32_t reserved = 0)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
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

// On the 950, `Compact` lays the pieces back to back and pads only the last.
enum class PaddingMode : uint8_t { Normal, Compact };

// The operands are the destination, the source and a value to pad with. Gaps count bytes.
#define HCCL_SCHED_COPY(Name, from, to, ...)                                                                           \
    hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kLeading, model_::from, model_::kScalar, model_::to>, \
                     __VA_ARGS__)
#define HCCL_SCHED_DATA_COPY(To, From, to, from, target, source)                                               \
    template <class T>                                                                                         \
    HCCL_SCHED_THIN void DataCopy(const To<T>& dst, const From<T>& src, const DataCopyParams& params) {        \
        HCCL_SCHED_COPY(DataCopy, from, to, 32u * params.blockLen, params.blockCount, target, source, nullptr, \
                        32u * params.dstStride, 32u * params.srcStride, 0, true);                              \
    }                                                                                                          \
    template <class T>                                                                                         \
    HCCL_SCHED_THIN void DataCopy(const To<T>& dst, const From<T>& src, uint32_t count) {                      \
        HCCL_SCHED_COPY(DataCopy, from, to, count * model_::kBitsOf<T> / 8, 1, target, source);                \
    }

HCCL_SCHED_DATA_COPY(LocalTensor, GlobalTensor, kTensor, kDevice, &dst, src.start_)
HCCL_SCHED_DATA_COPY(GlobalTensor, LocalTensor, kDevice, kTensor, dst.start_, &src)
HCCL_SCHED_DATA_COPY(LocalTensor, LocalTensor, kTensor, kTensor, &dst, &src)

#define HCCL_SCHED_PAD_IN                                                                                          \
    HCCL_SCHED_COPY(DataCopyPad, kDevice, kTensor, params.blockLen, params.blockCount, &dst, src.start_,           \
                    pad.isPad ? &pad.paddingValue : nullptr, 32 * uint64_t(params.dstStride), params.srcStride, 0, \
                    pad.leftPadding * sizeof(T), pad.rightPadding * sizeof(T), uint64_t(mode))
#define HCCL_SCHED_PAD_OUT                                                                                        \
    HCCL_SCHED_COPY(DataCopyPad, kTensor, kDevice, params.blockLen, params.blockCount, dst.start_, &src, nullptr, \
                    params.dstStride, 32 * uint64_t(params.srcStride), 0, 0, 0, uint64_t(mode))

template <class T, PaddingMode mode = PaddingMode::Normal>
HCCL_SCHED_THIN void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                                 const DataCopyPadExtParams<model_::Scalar<T>>& pad) {
    HCCL_SCHED_PAD_IN;
}

template <class T, PaddingMode mode = PaddingMode::Normal>
HCCL_SCHED_THIN void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                                 const DataCopyExtParams& params) {
    HCCL_SCHED_PAD_OUT;
}

// Templates in `Short` too, so that a list in braces means the extended parameters.
template <class T, PaddingMode mode = PaddingMode::Normal, class Short,
          class = std::enable_if_t<std::is_same<Short, DataCopyParams>::value>>
HCCL_SCHED_THIN void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Short& params,
                                 const DataCopyPadParams& pad) {
    HCCL_SCHED_PAD_IN;
}

template <class T, PaddingMode mode = PaddingMode::Normal, class Short,
          class = std::enable_if_t<std::is_same<Short, DataCopyParams>::value>>
HCCL_SCHED_THIN void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Short& params) {
    HCCL_SCHED_PAD_OUT;
}

#undef HCCL_SCHED_PAD_OUT
#undef HCCL_SCHED_PAD_IN
#undef HCCL_SCHED_DATA_COPY
#undef HCCL_SCHED_COPY

// What a DataCopyPad pads with if it has no value of its own.
template <class T, TPosition = TPosition::MAX>
void SetPadValue(T paddingValue) {
    hccl_sched_table(model_::kHead<call_::kSetPadValue, T>, 0, 0, nullptr, &paddingValue);
}

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

// Two loops around each later copy, the inner one first. Strides count bytes from start to start.
// host/cxx/src/local/calls/modes.rs knows the layout.
struct LoopModeParams {
    LoopModeParams() = default;
    constexpr LoopModeParams(uint32_t size1, uint32_t size2, uint64_t src1, uint64_t dst1, uint64_t src2, uint64_t dst2)
        : loop1Size(size1),
          loop2Size(size2),
          loop1SrcStride(src1),
          loop1DstStride(dst1),
          loop2SrcStride(src2),
          loop2DstStride(dst2) {}

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

inline void SetLoopModePara(const LoopModeParams& loopParams, DataCopyMVType type) {
    hccl_sched_table(model_::kHead<call_::kSetLoopModePara>, 0, 0, nullptr, &loopParams, nullptr, 0, 0, 0,
                     uint64_t(type));
}

inline void ResetLoopModePara(DataCopyMVType type) {
    hccl_sched_table(model_::kHead<call_::kResetLoopModePara>, 0, 0, nullptr, nullptr, nullptr, 0, 0, 0,
                     uint64_t(type));
}

}  // namespace AscendC
