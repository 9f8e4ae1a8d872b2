// The forms of DataCopy that change the layout on their way. host/cxx/src/local/calls/reshape.rs knows their words.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

#define HCCL_SCHED_RESHAPE(Name, from, to, ...)                                                                        \
    hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kLeading, model_::from, model_::kScalar, model_::to>, \
                     __VA_ARGS__)

// `ndNum` matrices of `nValue` rows and `dValue` columns. The two strides within an NZ matrix count blocks, and the
// others elements.
struct Nd2NzParams {
    using Length = std::conditional_t<__NPU_ARCH__ == 2201, uint16_t, uint32_t>;
    using Stride = std::conditional_t<__NPU_ARCH__ == 2201, uint16_t, uint64_t>;

    Nd2NzParams() = default;
    constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, Length columns, Stride srcMatrix, Stride srcRow,
                          uint16_t dstColumn, uint16_t dstRow, Length dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcDValue(srcRow),
          dstNzC0Stride(dstColumn),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}

    uint16_t ndNum = 0, nValue = 0;
    Length dValue = 0;
    Stride srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    Length dstNzMatrixStride = 0;
};

template <class T>
HCCL_SCHED_THIN void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
    const uint64_t fields[] = {params.ndNum,     params.nValue,        params.dValue,       params.srcNdMatrixStride,
                               params.srcDValue, params.dstNzC0Stride, params.dstNzNStride, params.dstNzMatrixStride};
    HCCL_SCHED_RESHAPE(DataCopyToNZ, kDevice, kTensor, 0, 0, &dst, src.start_, fields);
}

// The source's strides count 256 and 16 elements.
struct Nz2NdParamsFull {
    Nz2NdParamsFull() = default;
    constexpr Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrix,
                              uint16_t srcColumn, uint16_t dstRow, uint16_t dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcNStride(srcColumn),
          dstDStride(dstRow),
          dstNdMatrixStride(dstMatrix) {}

    uint16_t ndNum = 1, nValue = 0, dValue = 0;
    uint16_t srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0, dstNdMatrixStride = 1;
};

template <class T>
HCCL_SCHED_THIN void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params) {
    const uint64_t fields[] = {params.ndNum,      params.nValue,     params.dValue,           params.srcNdMatrixStride,
                               params.srcNStride, params.dstDStride, params.dstNdMatrixStride};
    HCCL_SCHED_RESHAPE(DataCopyFromNZ, kTensor, kDevice, 0, 0, dst.start_, &src, fields);
}

// Bursts along one axis. `stride` is the gap between two, and `burstLen` counts blocks.
struct SliceInfo {
    SliceInfo() = default;
    constexpr SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks, uint32_t length = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(length) {}

    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

template <class T>
HCCL_SCHED_THIN void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo* dstSliceInfo,
                              const SliceInfo* srcSliceInfo, uint32_t dimValue = 1) {
    HCCL_SCHED_RESHAPE(DataCopyOfSlices, kDevice, kTensor, dimValue, 0, &dst, src.start_, nullptr, 0, 0, 0,
                       uint64_t(dstSliceInfo), uint64_t(srcSliceInfo));
}

template <class T>
HCCL_SCHED_THIN void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo* dstSliceInfo,
                              const SliceInfo* srcSliceInfo, uint32_t dimValue = 1) {
    HCCL_SCHED_RESHAPE(DataCopyOfSlices, kTensor, kDevice, dimValue, 0, dst.start_, &src, nullptr, 0, 0, 0,
                       uint64_t(srcSliceInfo), uint64_t(dstSliceInfo));
}

// A size of padding that is set here holds for every loop.
struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
inline constexpr NdDmaConfig kDefaultNdDmaConfig;

// The innermost loop comes first. All counts elements.
template <uint8_t dim>
struct NdDmaLoopInfo {
    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {}, loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {}, loopRpSize[dim] = {};
};

template <class T, uint8_t dim>
struct NdDmaParams {
    NdDmaLoopInfo<dim> loopInfo;
    T constantValue;
};

template <class T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const NdDmaParams<T, dim>& params) {
    const NdDmaLoopInfo<dim>& loops = params.loopInfo;
    struct {
        uint64_t source, target, size, left, right;
    } axes[dim];
    for (uint8_t i = 0; i < dim; i++) {
        axes[i] = {loops.loopSrcStride[i], loops.loopDstStride[i], loops.loopSize[i],
                   config.loopLpSize == config.unsetPad ? uint16_t(loops.loopLpSize[i]) : config.loopLpSize,
                   config.loopRpSize == config.unsetPad ? uint16_t(loops.loopRpSize[i]) : config.loopRpSize};
    }
    HCCL_SCHED_RESHAPE(DataCopyInLoops, kDevice, kTensor, dim, 0, &dst, src.start_, axes, 0, 0, 0,
                       config.isNearestValueMode ? 0 : uint64_t(&params.constantValue));
}

// The model gives those copies no cache.
inline void NdDmaDci() {}

// Their former names.
using MultiCopyConfig = NdDmaConfig;
inline constexpr NdDmaConfig kDefaultMultiCopyConfig;
template <uint8_t dim>
using MultiCopyLoopInfo = NdDmaLoopInfo<dim>;
template <class T, uint8_t dim>
using MultiCopyParams = NdDmaParams<T, dim>;

#undef HCCL_SCHED_RESHAPE

}  // namespace AscendC
