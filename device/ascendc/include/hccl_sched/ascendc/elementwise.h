// Vector calls that work element by element. Most have two forms: for the first `count` elements, and for repeats
// with a mask and strides. Their repeats are wider than the vendor's eight bits, so that an excess is seen.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

#define HCCL_SCHED_UNARY_WITH(Name, ByCount, ByRepeats)                                                         \
    template <class T, ByCount>                                                                                 \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {            \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &src);                               \
    }                                                                                                           \
    template <class T, ByRepeats, class M>                                                                      \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, M mask, int64_t repeatTime, \
                              const UnaryRepeatParams& params) {                                                \
        hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kMasked<M, isSetMask>>, uint64_t(mask),    \
                         repeatTime, &dst, &src, nullptr, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src));              \
    }

#define HCCL_SCHED_BINARY_WITH(Name, U, ByCount, ByRepeats)                                                      \
    template <class T, ByCount>                                                                                  \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
                              int32_t count) {                                                                   \
        hccl_sched_table(model_::kHead<call_::k##Name, T, U>, count, 0, &dst, &src0, &src1);                     \
    }                                                                                                            \
    template <class T, ByRepeats, class M>                                                                       \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
                              M mask, int64_t repeatTime, const BinaryRepeatParams& params) {                    \
        hccl_sched_table(model_::kHead<call_::k##Name, T, U, model_::kMasked<M, isSetMask>>, uint64_t(mask),     \
                         repeatTime, &dst, &src0, &src1, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src0),                \
                         HCCL_SCHED_OF(src1));                                                                   \
    }

#define HCCL_SCHED_BOTH(first, second) first, second
#define HCCL_SCHED_SETS bool isSetMask = true
#define HCCL_SCHED_UNARY(Name) HCCL_SCHED_UNARY_WITH(Name, HCCL_SCHED_SETS, HCCL_SCHED_SETS)
#define HCCL_SCHED_BINARY(Name) HCCL_SCHED_BINARY_WITH(Name, T, HCCL_SCHED_SETS, HCCL_SCHED_SETS)
#define HCCL_SCHED_MIXED(Name)                                                 \
    HCCL_SCHED_BINARY_WITH(Name, U, HCCL_SCHED_BOTH(class U, HCCL_SCHED_SETS), \
                           HCCL_SCHED_BOTH(class U, HCCL_SCHED_SETS))

#define HCCL_SCHED_WITH_SCALAR(Name)                                                                                   \
    template <class = BinaryDefaultType, bool isSetMask = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG,    \
              class T, class A, class B>                                                                               \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, A src0, B src1, int32_t count) {                              \
        HCCL_SCHED_EITHER(call_::k##Name, T, T, isSetMask ? model_::kCount : model_::kStoredCount, count, 0, 0);       \
    }                                                                                                                  \
    template <class = BinaryDefaultType, bool isSetMask = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG,    \
              class T, class A, class B, class M>                                                                      \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, A src0, B src1, M mask, int64_t repeatTime,                   \
                              const UnaryRepeatParams& params) {                                                       \
        HCCL_SCHED_EITHER(call_::k##Name, T, T, (model_::kMasked<M, isSetMask>), mask, repeatTime, HCCL_SCHED_OF(dst), \
                          HCCL_SCHED_OF(src), HCCL_SCHED_OF(src));                                                     \
    }

// Functions that the vendor composes from several instructions. Without a count they take all of the source.
#define HCCL_SCHED_LIBRARY(Name)                                                                                      \
    template <class T, bool = false, bool = false>                                                                    \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                 \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &src);                                     \
    }                                                                                                                 \
    template <class T, bool = false, bool = false>                                                                    \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                   \
                              const LocalTensor<uint8_t>& sharedTmpBuffer, uint32_t count) {                          \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &src, nullptr, 0, 0, 0,                    \
                         uint64_t(&sharedTmpBuffer));                                                                 \
    }                                                                                                                 \
    template <class T, bool = false, class... Scratch>                                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<Scratch>&... sharedTmpBuffer) { \
        Name<T>(dst, src, sharedTmpBuffer..., src.GetSize());                                                         \
    }

HCCL_SCHED_ELEMENTWISE(HCCL_SCHED_UNARY, HCCL_SCHED_BINARY, HCCL_SCHED_MIXED, HCCL_SCHED_WITH_SCALAR,
                       HCCL_SCHED_LIBRARY)

// The 950 lets a kernel choose how exact these are. The model has only the exact way.
#define HCCL_SCHED_PRECISION(Name, NAME, ...)                                                         \
    enum class Name##Algo{INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE, __VA_ARGS__}; \
    struct Name##Config {                                                                             \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                      \
    };                                                                                                \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
#define HCCL_SCHED_PRECISE(Name, NAME, ...)       \
    HCCL_SCHED_PRECISION(Name, NAME, __VA_ARGS__) \
    HCCL_SCHED_UNARY_WITH(Name, const Name##Config&, HCCL_SCHED_BOTH(bool isSetMask, const Name##Config&))

HCCL_SCHED_PRECISE(Exp, EXP, )
HCCL_SCHED_PRECISE(Ln, LN, )
HCCL_SCHED_PRECISE(Reciprocal, RECIPROCAL, )
HCCL_SCHED_PRECISE(Sqrt, SQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
HCCL_SCHED_PRECISE(Rsqrt, RSQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
HCCL_SCHED_PRECISION(Div, DIV, DIFF_COMPENSATION, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE)
HCCL_SCHED_BINARY_WITH(Div, T, const DivConfig&, HCCL_SCHED_BOTH(bool isSetMask, const DivConfig&))

#undef HCCL_SCHED_PRECISE
#undef HCCL_SCHED_PRECISION
#undef HCCL_SCHED_LIBRARY
#undef HCCL_SCHED_WITH_SCALAR
#undef HCCL_SCHED_MIXED
#undef HCCL_SCHED_BINARY
#undef HCCL_SCHED_UNARY
#undef HCCL_SCHED_SETS
#undef HCCL_SCHED_BOTH
#undef HCCL_SCHED_BINARY_WITH
#undef HCCL_SCHED_UNARY_WITH

template <class T, class U, bool isSetMask = true>
HCCL_SCHED_THIN void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, model_::Scalar<U> scalar,
                          int32_t count) {
    hccl_sched_table(model_::kHead<call_::kAxpy, T, U, model_::kCount, model_::kTensor, model_::kScalar>, count, 0,
                     &dst, &src, &scalar);
}

template <class T, class U, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, model_::Scalar<U> scalar, M mask,
                          int64_t repeatTime, const UnaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kAxpy, T, U, model_::kMasked<M, isSetMask>, model_::kTensor, model_::kScalar>,
                     uint64_t(mask), repeatTime, &dst, &src, &scalar, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src));
}

#define HCCL_SCHED_SHIFT(Name)                                                                                        \
    template <class T, bool isSetMask = true>                                                                         \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Scalar<T> places,         \
                              int32_t count) {                                                                        \
        hccl_sched_table(model_::kHead < call_::k##Name, T, T, isSetMask ? model_::kCount : model_::kStoredCount,     \
                         model_::kTensor, model_::kScalar >, count, 0, &dst, &src, &places);                          \
    }                                                                                                                 \
    template <class T, class U>                                                                                       \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& places,     \
                              int32_t count) {                                                                        \
        static_assert(sizeof(T) == sizeof(U), "the amounts of a shift are as wide as its elements");                  \
        hccl_sched_table(model_::kHead<call_::k##Name, T>, count, 0, &dst, &src, &places);                            \
    }                                                                                                                 \
    template <class T, bool isSetMask = true, class M>                                                                \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Scalar<T> places, M mask, \
                              int64_t repeatTime, const UnaryRepeatParams& params, bool roundEn = false) {            \
        hccl_sched_table(                                                                                             \
            model_::kHead<call_::k##Name, T, T, model_::kMasked<M, isSetMask>, model_::kTensor, model_::kScalar>,     \
            uint64_t(mask), repeatTime, &dst, &src, &places, HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src), 0, roundEn);     \
    }
HCCL_SCHED_SHIFT(ShiftLeft)
HCCL_SCHED_SHIFT(ShiftRight)
#undef HCCL_SCHED_SHIFT

// The low and high halves of the products.
template <class T>
HCCL_SCHED_THIN void Mull(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                          const LocalTensor<T>& src1, uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kMull, T>, count, 0, &dst0, &src0, &src1, 0, 0, 0, uint64_t(&dst1));
}

template <class T, bool isReuseSource = false>
HCCL_SCHED_THIN void Xor(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                         uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kXor, T>, count, 0, &dst, &src0, &src1);
}

template <class T, bool isReuseSource = false>
HCCL_SCHED_THIN void Xor(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                         const LocalTensor<uint8_t>& sharedTmpBuffer, uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kXor, T>, count, 0, &dst, &src0, &src1, 0, 0, 0, uint64_t(&sharedTmpBuffer));
}

template <class T, bool isReuseSource = false, class... Scratch>
void Xor(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
         const LocalTensor<Scratch>&... sharedTmpBuffer) {
    Xor(dst, src0, src1, sharedTmpBuffer..., src0.GetSize());
}

#define HCCL_SCHED_CLAMP(Name)                                                                                    \
    template <class T, bool isReuseSource = false>                                                                \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Scalar<T> bound,      \
                              uint32_t count, const LocalTensor<uint8_t>* scratch_ = nullptr) {                   \
        hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kCount, model_::kTensor, model_::kScalar>,   \
                         count, 0, &dst, &src, &bound, 0, 0, 0, uint64_t(scratch_));                              \
    }                                                                                                             \
    template <class T, bool isReuseSource = false>                                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,  \
              model_::Scalar<T> bound, uint32_t count) {                                                          \
        Name(dst, src, bound, count, &sharedTmpBuffer);                                                           \
    }
HCCL_SCHED_CLAMP(ClampMax)
HCCL_SCHED_CLAMP(ClampMin)
#undef HCCL_SCHED_CLAMP

template <class T, class M>
HCCL_SCHED_THIN void BilinearInterpolation(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                                           const LocalTensor<uint32_t>& src0Offset, const LocalTensor<T>& src1, M mask,
                                           uint8_t hRepeat, bool repeatMode, uint16_t dstBlkStride, uint16_t vROffset,
                                           uint8_t vRepeat, const LocalTensor<uint8_t>& sharedTmpBuffer) {
    hccl_sched_table(model_::kHead<call_::kBilinearInterpolation, T, T, model_::kMasked<M>>, uint64_t(mask), vRepeat,
                     &dst, &src0, &src1, HCCL_SCHED_STRIDES(dstBlkStride, vROffset), hRepeat, repeatMode,
                     uint64_t(&src0Offset), uint64_t(&sharedTmpBuffer));
}

// `dst = src0 + src1` works on all of `dst`.
#define HCCL_SCHED_SYMBOL(symbol, Name)                                                                               \
    template <class T>                                                                                                \
    struct SymbolOverride<T, call_::k##Name> {                                                                        \
        void Into(const LocalTensor<T>& dst) const { Name(dst, src0, src1, dst.GetSize() * kLanes); }                 \
        static constexpr uint32_t kLanes =                                                                            \
            __NPU_ARCH__ == 2201 && sizeof(T) == 4 && (call_::k##Name == call_::kAnd || call_::k##Name == call_::kOr) \
                ? 2                                                                                                   \
                : 1;                                                                                                  \
        const LocalTensor<T>&src0, &src1;                                                                             \
    };                                                                                                                \
    template <class T>                                                                                                \
    SymbolOverride<T, call_::k##Name> operator symbol(const LocalTensor<T>& src0, const LocalTensor<T>& src1) {       \
        return {src0, src1};                                                                                          \
    }
HCCL_SCHED_SYMBOL(+, Add)
HCCL_SCHED_SYMBOL(-, Sub)
HCCL_SCHED_SYMBOL(*, Mul)
HCCL_SCHED_SYMBOL(/, Div)
HCCL_SCHED_SYMBOL(&, And)
HCCL_SCHED_SYMBOL(|, Or)
#undef HCCL_SCHED_SYMBOL

}  // namespace AscendC
