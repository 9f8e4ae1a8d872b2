// Vector calls that combine or rearrange elements.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

// One result for all elements. With `calIndex`, the bits of the next element are its position.
#define HCCL_SCHED_REDUCE(Name)                                                                                \
    template <class T, bool isSetMask = true>                                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t count,      \
              bool calIndex = false) {                                                                         \
        model_::Run(#Name, model_::First(count), model_::Of(dst), model_::Of(src), {}, {}, calIndex);          \
    }                                                                                                          \
    template <class T>                                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, model_::Mask mask,  \
              int32_t repeatTimes, int32_t srcRepStride, bool calIndex = false) {                              \
        model_::Run(#Name, mask.Times(repeatTimes), model_::Of(dst), model_::Of(src, 1, srcRepStride), {}, {}, \
                    calIndex);                                                                                 \
    }

// One result for each repeat.
#define HCCL_SCHED_WHOLE_REDUCE(Name)                                                                       \
    template <class T, bool isSetMask = true>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Mask mask, int32_t repeatTimes, \
              int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                             \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                         \
        model_::Run(#Name, mask.Times(repeatTimes, isSetMask), model_::Of(dst, 1, dstRepStride),            \
                    model_::Of(src, srcBlkStride, srcRepStride), {}, {}, int64_t(order));                   \
    }

// One result for each 32-byte block.
#define HCCL_SCHED_BLOCK_REDUCE(Name)                                                                       \
    template <class T, bool isSetMask = true>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTimes, model_::Mask mask, \
              int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {                           \
        model_::Run(#Name, mask.Times(repeatTimes, isSetMask), model_::Of(dst, 1, dstRepStride),            \
                    model_::Of(src, srcBlkStride, srcRepStride));                                           \
    }

HCCL_SCHED_REDUCE(ReduceMax)
HCCL_SCHED_REDUCE(ReduceMin)
HCCL_SCHED_REDUCE(ReduceSum)
HCCL_SCHED_WHOLE_REDUCE(WholeReduceMax)
HCCL_SCHED_WHOLE_REDUCE(WholeReduceMin)
HCCL_SCHED_WHOLE_REDUCE(WholeReduceSum)
HCCL_SCHED_BLOCK_REDUCE(BlockReduceMax)
HCCL_SCHED_BLOCK_REDUCE(BlockReduceMin)
HCCL_SCHED_BLOCK_REDUCE(BlockReduceSum)

#undef HCCL_SCHED_BLOCK_REDUCE
#undef HCCL_SCHED_WHOLE_REDUCE
#undef HCCL_SCHED_REDUCE

// `outter` rows of `inner` elements, of which the first `n` are added.
struct SumParams {
    uint32_t outter = 1, inner = 0, n = 0;
};

template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& params) {
    model_::Run("Sum", model_::First(params.n), model_::Of(dst), model_::Of(src), {}, {}, params.outter, params.inner);
}

template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, const SumParams& params) {
    Sum<T>(dst, src, params);
}

struct GatherMaskParams {
    GatherMaskParams() = default;
    constexpr GatherMaskParams(uint8_t src0Block, uint16_t repeats, uint16_t src0Repeat, uint8_t src1Repeat)
        : src0BlockStride(src0Block),
          repeatTimes(repeats),
          src0RepeatStride(src0Repeat),
          src1RepeatStride(src1Repeat) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

// Packs the elements whose bit is set in the pattern. With `reduceMode`, a repeat has `mask` elements.
template <class T, class U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1Pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    rsvdCnt = model_::Run("GatherMask", model_::First(reduceMode ? mask : 256 / sizeof(T)), model_::Of(dst),
                          model_::Of(src0, params.src0BlockStride, params.src0RepeatStride),
                          model_::Of(src1Pattern, 1, params.src1RepeatStride), {}, params.repeatTimes);
}

// Patterns 1 and 2 take every second element, 3 to 6 every fourth, and 7 all.
template <class T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern, bool reduceMode,
                uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    rsvdCnt = model_::Run("GatherMask", model_::First(reduceMode ? mask : 256 / sizeof(T)), model_::Of(dst),
                          model_::Of(src0, params.src0BlockStride, params.src0RepeatStride), {}, {}, params.repeatTimes,
                          src1Pattern);
}

// Offsets count bytes.
template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
            uint32_t srcBaseAddr, uint32_t count) {
    model_::Run("Gather", model_::First(count), model_::Of(dst), model_::Of(src), model_::Of(srcOffset), {},
                srcBaseAddr);
}

// Of 16 x 16 elements of two bytes.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    static_assert(sizeof(T) == 2, "Transpose takes elements of two bytes");
    model_::Run("Transpose", model_::First(256), model_::Of(dst), model_::Of(src));
}

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t dstBlock, uint16_t dstRepeat)
        : dstBlkStride(dstBlock), dstRepStride(dstRepeat) {}

    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

// Fills a block with each of eight elements a repeat.
template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeatTimes, const BrcbRepeatParams& params) {
    model_::Run("Brcb", model_::Mask(256 / sizeof(T)).Times(repeatTimes),
                model_::Of(dst, params.dstBlkStride, params.dstRepStride), model_::Of(src));
}

template <class T, int32_t dim, int32_t axis, bool isReuseSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape) {
    static_assert(dim == 1 || dim == 2, "Broadcast takes one or two dimensions");
    model_::Run("Broadcast", model_::First(int64_t(dim == 2 ? dstShape[0] : 1) * dstShape[dim - 1]), model_::Of(dst),
                model_::Of(src), {}, {}, dstShape[dim - 1], dim == 2 ? srcShape[0] : 1, srcShape[dim - 1]);
}

template <class T, int32_t dim, int32_t axis, bool isReuseSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape,
               const LocalTensor<uint8_t>&) {
    Broadcast<T, dim, axis>(dst, src, dstShape, srcShape);
}

template <class T, int32_t dim, int32_t axis, bool isReuseSource = false, class... Rest>
void BroadCast(const LocalTensor<T>& dst, const Rest&... rest) {
    Broadcast<T, dim, axis>(dst, rest...);
}

}  // namespace AscendC
