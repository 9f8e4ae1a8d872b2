// Calls that change the type of elements.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

template <class T, class U>
HCCL_SCHED_THIN void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kCast, T, U>, count, 0, &dst, &src, nullptr, 0, 0, 0, uint64_t(mode));
}

template <class T, class U, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, M mask,
                          int64_t repeatTime, const UnaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kCast, T, U, model_::kMasked<M, isSetMask>>, uint64_t(mask), repeatTime, &dst,
                     &src, nullptr, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src), 0, uint64_t(mode));
}

template <class T, RoundMode mode>
HCCL_SCHED_THIN void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kTruncate, T>, count, 0, &dst, &src, nullptr, 0, 0, 0, uint64_t(mode));
}

#define HCCL_SCHED_MULS_CAST(Name)                                                                \
    template <class = BinaryDefaultType, class = BinaryDefaultType,                               \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T, class A, class B>      \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, A src0, B src1, uint32_t count) {        \
        using U = typename model_::Either<A, typename model_::Either<B, void>::Element>::Element; \
        HCCL_SCHED_EITHER(call_::k##Name, T, U, model_::kCount, count, 0, 0);                     \
    }
HCCL_SCHED_MULS_CAST(MulsCast)
HCCL_SCHED_MULS_CAST(FusedMulsCast)
#undef HCCL_SCHED_MULS_CAST

#define HCCL_SCHED_DEQUANT(Name)                                                                                \
    template <class T, class U, bool isVecDeq = true, bool halfBlock = true>                                    \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {           \
        hccl_sched_table(model_::kHead<call_::k##Name, T, U>, count, 0, &dst, &src, nullptr, 0, 0, 0, isVecDeq, \
                         halfBlock);                                                                            \
    }                                                                                                           \
    template <class T, class U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true, class M>    \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, M mask, int64_t repeatTime, \
                              const UnaryRepeatParams& params) {                                                \
        hccl_sched_table(model_::kHead<call_::k##Name, T, U, model_::kMasked<M, isSetMask>>, uint64_t(mask),    \
                         repeatTime, &dst, &src, nullptr, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src), 0, isVecDeq,  \
                         halfBlock);                                                                            \
    }
HCCL_SCHED_DEQUANT(CastDequant)
HCCL_SCHED_DEQUANT(CastDeq)
#undef HCCL_SCHED_DEQUANT

template <class T = half, class U = int32_t>
HCCL_SCHED_THIN void AddDeqRelu(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,
                                int32_t count) {
    hccl_sched_table(model_::kHead<call_::kAddDeqRelu, T, U>, count, 0, &dst, &src0, &src1);
}

template <bool isSetMask = true, class M>
HCCL_SCHED_THIN void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0,
                                const LocalTensor<int32_t>& src1, M mask, int64_t repeatTime,
                                const BinaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kAddDeqRelu, half, int32_t, model_::kMasked<M, isSetMask>>, uint64_t(mask),
                     repeatTime, &dst, &src0, &src1, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src0), HCCL_SCHED_OF(src1));
}

constexpr int32_t VDEQ_TENSOR_SIZE = 16;

// host/cxx/src/local/calls/convert.rs knows the layout.
struct VdeqInfo {
    VdeqInfo() = default;
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signModes) {
        for (int32_t i = 0; i < VDEQ_TENSOR_SIZE; i++) {
            vdeqScale[i] = scales[i];
            vdeqOffset[i] = offsets[i];
            vdeqSignMode[i] = signModes[i];
        }
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

// The factor of a conversion from int32_t to half.
inline void SetDeqScale(half scale) {
    hccl_sched_table(model_::kHead<call_::kSetDeqScale, half>, 0, 0, nullptr, &scale);
}

// For CastDequant to eight bits: one scale and offset, or one for each element of a block.
inline void SetDeqScale(float scale, int16_t offset, bool signMode) {
    hccl_sched_table(model_::kHead<call_::kSetDeqScale, float>, 0, 0, nullptr, &scale, nullptr, 0, 0, 0, offset,
                     signMode);
}

template <class T>
void SetDeqScale(const LocalTensor<T>& vdeq, const VdeqInfo& vdeqInfo) {
    hccl_sched_table(model_::kHead<call_::kSetDeqScale, uint64_t>, 0, 0, &vdeq, &vdeqInfo);
}

// `m` rows of `n` elements, of which the first `calCount` are computed.
struct DequantParams {
    uint32_t m, n, calCount;
};
enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

// The scale is a number, or a tensor with one for each column.
#define HCCL_SCHED_ASCEND_DEQUANT(Scale, kind, enabled)                                                               \
    template <class T, class S, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW,                              \
              std::enable_if_t<enabled, int> = 0>                                                                     \
    HCCL_SCHED_THIN void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const Scale& scale, \
                                       DequantParams params, const LocalTensor<uint8_t>* scratch_ = nullptr) {        \
        hccl_sched_table(model_::kHead<call_::kAscendDequant, T, S, model_::kCount, model_::kTensor, kind>, params.n, \
                         params.m, &dst, &src, &scale, 0, 0, 0, uint64_t(scratch_), params.calCount,                  \
                         mode == DeQuantMode::DEQUANT_WITH_SINGLE_ROW);                                               \
    }                                                                                                                 \
    template <class T, class S, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW,                              \
              std::enable_if_t<enabled, int> = 0>                                                                     \
    void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const Scale& scale,                \
                       const LocalTensor<uint8_t>& sharedTmpBuffer, DequantParams params) {                           \
        AscendDequant<T, S, mode>(dst, src, scale, params, &sharedTmpBuffer);                                         \
    }
HCCL_SCHED_ASCEND_DEQUANT(LocalTensor<S>, model_::kTensor, sizeof(S) != 0)
HCCL_SCHED_ASCEND_DEQUANT(S, model_::kScalar, model_::kTypeOf<S> != model_::kOpaque)
#undef HCCL_SCHED_ASCEND_DEQUANT

// The older form has rows as long as the tensor of scales.
template <class T, class S, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW, class... Scratch>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<S>& scale,
                   const LocalTensor<Scratch>&... sharedTmpBuffer) {
    const uint32_t n = scale.GetSize();
    AscendDequant<T, S, mode>(dst, src, scale, sharedTmpBuffer..., DequantParams{src.GetSize() / n, n, n});
}

}  // namespace AscendC
