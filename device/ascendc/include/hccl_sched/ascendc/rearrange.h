// Calls that fill tensors, or move elements within the Unified Buffer.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

template <class T, bool isSetMask = true>
HCCL_SCHED_THIN void Duplicate(const LocalTensor<T>& dst, model_::Scalar<T> scalar, int32_t count) {
    hccl_sched_table(model_::kHead<call_::kDuplicate, T, T, model_::kCount, model_::kScalar>, count, 0, &dst, &scalar);
}

// With the first element of `src`.
template <class T>
HCCL_SCHED_THIN void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {
    hccl_sched_table(model_::kHead<call_::kDuplicate, T, T, model_::kCount, model_::kSingle>, count, 0, &dst, &src);
}

template <class T, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Duplicate(const LocalTensor<T>& dst, model_::Scalar<T> scalar, M mask, int64_t repeatTime,
                               uint16_t dstBlockStride, uint8_t dstRepeatStride) {
    hccl_sched_table(model_::kHead<call_::kDuplicate, T, T, model_::kMasked<M, isSetMask>, model_::kScalar>,
                     uint64_t(mask), repeatTime, &dst, &scalar, nullptr,
                     HCCL_SCHED_STRIDES(dstBlockStride, dstRepeatStride));
}

template <class T>
HCCL_SCHED_THIN void DuplicateIntrinsicsImpl(T* pointer, model_::Scalar<T> scalar, uint8_t repeatTime,
                                             uint16_t dstBlockStride, uint8_t dstRepeatStride) {
    LocalTensor<T> dst;
    dst.SetAddr({0, model_::Word(pointer), nullptr, uint8_t(TPosition::VECCALC)});
    hccl_sched_table(model_::kHead<call_::kDuplicate, T, T, model_::kStoredMask, model_::kScalar>, 0, repeatTime, &dst,
                     &scalar, nullptr, HCCL_SCHED_STRIDES(dstBlockStride, dstRepeatStride));
}

template <class T>
HCCL_SCHED_THIN void CreateVecIndex(const LocalTensor<T>& dst, model_::Scalar<T> firstValue, uint32_t count) {
    const T step = 1;
    hccl_sched_table(model_::kHead<call_::kCreateVecIndex, T>, count, 0, &dst, &firstValue, &step);
}

template <class T, class M>
HCCL_SCHED_THIN void CreateVecIndex(const LocalTensor<T>& dst, model_::Scalar<T> firstValue, M mask, int64_t repeatTime,
                                    uint16_t dstBlkStride, uint8_t dstRepStride) {
    const T step = 1;
    hccl_sched_table(model_::kHead<call_::kCreateVecIndex, T, T, model_::kMasked<M>>, uint64_t(mask), repeatTime, &dst,
                     &firstValue, &step, HCCL_SCHED_STRIDES(dstBlkStride, dstRepStride));
}

#define HCCL_SCHED_PROGRESSION(Name)                                                                           \
    template <class T>                                                                                         \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, model_::Scalar<T> firstValue, model_::Scalar<T> step, \
                              int32_t count) {                                                                 \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &firstValue, &step);                \
    }
HCCL_SCHED_PROGRESSION(Arange)
HCCL_SCHED_PROGRESSION(ArithProgression)
#undef HCCL_SCHED_PROGRESSION

struct CopyRepeatParams {
    CopyRepeatParams() = default;
    constexpr CopyRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat) {}

    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

template <class T, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, M mask, int64_t repeatTime,
                          const CopyRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kCopy, T, T, model_::kMasked<M, isSetMask>>, uint64_t(mask), repeatTime, &dst,
                     &src, nullptr, HCCL_SCHED_STRIDES(params.dstStride, params.dstRepeatSize),
                     HCCL_SCHED_STRIDES(params.srcStride, params.srcRepeatSize));
}

// Only the 950 declares this form, so kernels for other chips define their own. The empty pack makes it yield to those.
template <class T, bool isSetMask = true, class... None, std::enable_if_t<sizeof...(None) == 0, int> = 0>
HCCL_SCHED_THIN void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, None...) {
    hccl_sched_table(model_::kHead<call_::kCopy, T>, count, 0, &dst, &src);
}

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t dstBlock, uint16_t dstRepeat)
        : dstBlkStride(dstBlock), dstRepStride(dstRepeat) {}

    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

// Fills a block with each of eight elements a repeat.
template <class T>
HCCL_SCHED_THIN void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeatTime,
                          const BrcbRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kBrcb, T, T, model_::kLeading>, 0, repeatTime, &dst, &src, nullptr,
                     HCCL_SCHED_OF(dst));
}

#define HCCL_SCHED_BROADCAST(Name)                                                                                    \
    template <class T, int32_t dim, int32_t axis, bool isReuseSource = false, class... Scratch>                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,                         \
              const uint32_t* srcShape, const Scratch&...) {                                                          \
        static_assert(dim == 1 || dim == 2, "Broadcast takes one or two dimensions");                                 \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, dstShape[dim - 1], dim == 2 ? dstShape[0] : 1, &dst, &src, \
                         nullptr, 0, 0, 0, dim == 2 ? srcShape[0] : 1, srcShape[dim - 1]);                            \
    }
HCCL_SCHED_BROADCAST(Broadcast)
HCCL_SCHED_BROADCAST(BroadCast)
#undef HCCL_SCHED_BROADCAST

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };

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

#define HCCL_SCHED_GATHER_MASK(tensor, fixed)                                                                      \
    hccl_sched_table(reduceMode ? model_::kHead<call_::kGatherMask, T, T, model_::kLeading>                        \
                                : model_::kHead<call_::kGatherMask, T, T, model_::kBits>,                          \
                     mask, params.repeatTimes, &dst, &src0, tensor, 0,                                             \
                     HCCL_SCHED_STRIDES(params.src0BlockStride, params.src0RepeatStride), params.src1RepeatStride, \
                     fixed)

// Packs the elements whose bit is set in the pattern. With `reduceMode`, a repeat has `mask` elements.
template <class T, class U, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1Pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    rsvdCnt = HCCL_SCHED_GATHER_MASK(&src1Pattern, 0);
}

// Patterns 1 and 2 take every second element, 3 to 6 every fourth, and 7 all.
template <class T, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern, bool reduceMode,
                uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    rsvdCnt = HCCL_SCHED_GATHER_MASK(nullptr, src1Pattern);
}

#undef HCCL_SCHED_GATHER_MASK

// Offsets count bytes. The stride is that of the operand that they do not apply to.
#define HCCL_SCHED_BY_OFFSETS(Name)                                                                                 \
    template <class T>                                                                                              \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                 \
                              const LocalTensor<uint32_t>& offsets, uint32_t baseAddr, uint32_t count) {            \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &src, &offsets, 0, 0, 0, baseAddr);      \
    }                                                                                                               \
    template <class T, class M>                                                                                     \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                 \
                              const LocalTensor<uint32_t>& offsets, uint32_t baseAddr, M mask, int64_t repeatTime,  \
                              uint16_t repStride) {                                                                 \
        hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kMasked<M>>, uint64_t(mask), repeatTime, &dst, \
                         &src, &offsets, HCCL_SCHED_STRIDES(1, repStride), HCCL_SCHED_STRIDES(1, repStride), 0,     \
                         baseAddr);                                                                                 \
    }
HCCL_SCHED_BY_OFFSETS(Gather)
HCCL_SCHED_BY_OFFSETS(Scatter)
#undef HCCL_SCHED_BY_OFFSETS

struct GatherRepeatParams : BrcbRepeatParams {
    using BrcbRepeatParams::BrcbRepeatParams;
};

// Eight blocks a repeat.
template <class T>
HCCL_SCHED_THIN void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
                             int64_t repeatTime, const GatherRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kGatherb, T, T, model_::kLeading>, 0, repeatTime, &dst, &src, &offsets,
                     HCCL_SCHED_OF(dst));
}

// Of 16 x 16 elements.
template <class T>
HCCL_SCHED_THIN void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    hccl_sched_table(model_::kHead<call_::kTranspose, T>, 0, 1, &dst, &src, nullptr, 0, 0, 0, 16, 16);
}

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_ND2ND_B16 = 10,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW
};

struct TransposeParamsExt {
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,
               const TransposeParamsExt& params) {
    if (params.transposeType == TransposeType::TRANSPOSE_TYPE_NONE) return;
    if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) return Transpose(dst, src);
    const bool channelsFirst = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    const uint64_t channels = params.cSize, pixels = uint64_t(params.hSize) * params.wSize;
    const uint64_t scratch = (channelsFirst ? channels + 2 : 2 * channels + 1) * (sizeof(T) == 1 ? 32 : 16) * 32;
    hccl_sched_table(model_::kHead<call_::kTransposeOfChannels, T>, pixels, params.nSize, &dst, &src, &sharedTmpBuffer,
                     0, 0, 0, channelsFirst ? channels : pixels, channelsFirst ? pixels : channels, scratch);
}

constexpr uint32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

// Strides count blocks. The halves apply to elements of one byte.
struct TransDataTo5HDParams {
    TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRepeat), srcRepStride(srcRepeat) {}

    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

// Each side is sixteen blocks: as tensors, as addresses, or as addresses in a tensor.
#define HCCL_SCHED_TO_5HD(List, kind, take)                                                                           \
    template <class T>                                                                                                \
    HCCL_SCHED_THIN void TransDataTo5HD(List dst, List src, const TransDataTo5HDParams& params) {                     \
        hccl_sched_table(model_::kHead<call_::kTransDataTo5HD, T, T, model_::kLeading, kind, kind, kind>, 0,          \
                         params.repeatTimes, take dst, take src, nullptr, params.dstRepStride, params.srcRepStride, 0, \
                         params.dstHighHalf, params.srcHighHalf);                                                     \
    }
HCCL_SCHED_TO_5HD(const LocalTensor<T>*, model_::kTensor, )
HCCL_SCHED_TO_5HD(const uint64_t*, model_::kScalar, )
HCCL_SCHED_TO_5HD(const LocalTensor<uint64_t>&, model_::kSingle, &)
#undef HCCL_SCHED_TO_5HD

#define HCCL_SCHED_INTERLEAVE(Name)                                                                                  \
    template <class T>                                                                                               \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,    \
                              const LocalTensor<T>& src1, int32_t count) {                                           \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst0, &src0, &src1, 0, 0, 0, uint64_t(&dst1)); \
    }
HCCL_SCHED_INTERLEAVE(Interleave)
HCCL_SCHED_INTERLEAVE(DeInterleave)
#undef HCCL_SCHED_INTERLEAVE

template <class T>
HCCL_SCHED_THIN void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src,
                                  int32_t srcCount) {
    hccl_sched_table(model_::kHead<call_::kDeInterleave, T>, srcCount, 0, &dst0, &src, nullptr, 0, 0, 0,
                     uint64_t(&dst1));
}

}  // namespace AscendC
