// Vector calls that work element by element. Most have two forms: for the first `count` elements, and for repeats
// with a mask and strides.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

#define HCCL_SCHED_DST model_::Of(dst, params.dstBlkStride, params.dstRepStride)
#define HCCL_SCHED_SRC(name) model_::Of(name, params.name##BlkStride, params.name##RepStride)

#define HCCL_SCHED_UNARY(Name)                                                                              \
    template <class T, bool isSetMask = true>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {                        \
        model_::Run(#Name, model_::First(count), model_::Of(dst), model_::Of(src));                         \
    }                                                                                                       \
    template <class T, bool isSetMask = true>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Mask mask, uint8_t repeatTimes, \
              const UnaryRepeatParams& params) {                                                            \
        model_::Run(#Name, mask.Times(repeatTimes, isSetMask), HCCL_SCHED_DST, HCCL_SCHED_SRC(src));        \
    }

#define HCCL_SCHED_BINARY(Name)                                                                                     \
    template <class T, bool isSetMask = true>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count) {   \
        model_::Run(#Name, model_::First(count), model_::Of(dst), model_::Of(src0), model_::Of(src1));              \
    }                                                                                                               \
    template <class T, bool isSetMask = true>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, model_::Mask mask, \
              uint8_t repeatTimes, const BinaryRepeatParams& params) {                                              \
        model_::Run(#Name, mask.Times(repeatTimes, isSetMask), HCCL_SCHED_DST, HCCL_SCHED_SRC(src0),                \
                    HCCL_SCHED_SRC(src1));                                                                          \
    }

#define HCCL_SCHED_WITH_SCALAR(Name)                                                                             \
    template <class T, bool isSetMask = true>                                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Scalar<T> scalar, int32_t count) {   \
        model_::Run(#Name, model_::First(count), model_::Of(dst), model_::Of(src), model_::Value(scalar));       \
    }                                                                                                            \
    template <class T, bool isSetMask = true>                                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Scalar<T> scalar, model_::Mask mask, \
              uint8_t repeatTimes, const UnaryRepeatParams& params) {                                            \
        model_::Run(#Name, mask.Times(repeatTimes, isSetMask), HCCL_SCHED_DST, HCCL_SCHED_SRC(src),              \
                    model_::Value(scalar));                                                                      \
    }

// Functions that the vendor composes from several instructions. Their scratch buffer is not needed here.
#define HCCL_SCHED_COMPOSED(Name)                                                                                  \
    template <class T, bool isReuseSource = false>                                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                              \
        model_::Run(#Name, model_::First(count), model_::Of(dst), model_::Of(src));                                \
    }                                                                                                              \
    template <class T, bool isReuseSource = false>                                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, uint32_t count) { \
        Name<T>(dst, src, count);                                                                                  \
    }

HCCL_SCHED_UNARY(Abs)
HCCL_SCHED_UNARY(Exp)
HCCL_SCHED_UNARY(Ln)
HCCL_SCHED_UNARY(Not)
HCCL_SCHED_UNARY(Reciprocal)
HCCL_SCHED_UNARY(Relu)
HCCL_SCHED_UNARY(Rsqrt)
HCCL_SCHED_UNARY(Sqrt)

HCCL_SCHED_BINARY(Add)
HCCL_SCHED_BINARY(AddRelu)
HCCL_SCHED_BINARY(And)
HCCL_SCHED_BINARY(Div)
HCCL_SCHED_BINARY(FusedMulAdd)
HCCL_SCHED_BINARY(Max)
HCCL_SCHED_BINARY(Min)
HCCL_SCHED_BINARY(Mul)
HCCL_SCHED_BINARY(MulAddDst)
HCCL_SCHED_BINARY(Or)
HCCL_SCHED_BINARY(Sub)
HCCL_SCHED_BINARY(SubRelu)

HCCL_SCHED_WITH_SCALAR(Adds)
HCCL_SCHED_WITH_SCALAR(Axpy)
HCCL_SCHED_WITH_SCALAR(LeakyRelu)
HCCL_SCHED_WITH_SCALAR(Maxs)
HCCL_SCHED_WITH_SCALAR(Mins)
HCCL_SCHED_WITH_SCALAR(Muls)
HCCL_SCHED_WITH_SCALAR(ShiftLeft)
HCCL_SCHED_WITH_SCALAR(ShiftRight)

HCCL_SCHED_COMPOSED(Ceil)
HCCL_SCHED_COMPOSED(Cos)
HCCL_SCHED_COMPOSED(Erf)
HCCL_SCHED_COMPOSED(Floor)
HCCL_SCHED_COMPOSED(Log)
HCCL_SCHED_COMPOSED(Round)
HCCL_SCHED_COMPOSED(Sigmoid)
HCCL_SCHED_COMPOSED(Silu)
HCCL_SCHED_COMPOSED(Sin)
HCCL_SCHED_COMPOSED(Tanh)

template <class T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, model_::Scalar<T> scalar, int32_t count) {
    model_::Run("Duplicate", model_::First(count), model_::Of(dst), model_::Value(scalar));
}

template <class T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, model_::Scalar<T> scalar, model_::Mask mask, uint8_t repeatTimes,
               uint16_t dstBlockStride, uint8_t dstRepeatStride) {
    model_::Run("Duplicate", mask.Times(repeatTimes, isSetMask), model_::Of(dst, dstBlockStride, dstRepeatStride),
                model_::Value(scalar));
}

struct CopyRepeatParams {
    uint16_t dstStride = 1, srcStride = 1, dstRepeatSize = 8, srcRepeatSize = 8;
};

template <class T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, model_::Mask mask, uint8_t repeatTimes,
          const CopyRepeatParams& params) {
    model_::Run("Copy", mask.Times(repeatTimes, isSetMask), model_::Of(dst, params.dstStride, params.dstRepeatSize),
                model_::Of(src, params.srcStride, params.srcRepeatSize));
}

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    model_::Run("Cast", model_::First(count), model_::Of(dst), model_::Of(src), {}, {}, int64_t(mode));
}

template <class T, class U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, model_::Mask mask, uint8_t repeatTimes,
          const UnaryRepeatParams& params) {
    model_::Run("Cast", mask.Times(repeatTimes, isSetMask), HCCL_SCHED_DST, HCCL_SCHED_SRC(src), {}, {}, int64_t(mode));
}

// The factor of a Cast from int32_t to half.
inline void SetDeqScale(half scale) { model_::Run("SetDeqScale", {}, {}, model_::Value(scale)); }

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, model_::Scalar<T> firstValue, uint32_t count) {
    model_::Run("ArithProgression", model_::First(count), model_::Of(dst), model_::Value(firstValue),
                model_::Value(T(1)));
}

template <class T>
void ArithProgression(const LocalTensor<T>& dst, model_::Scalar<T> firstValue, model_::Scalar<T> step, int32_t count) {
    model_::Run("ArithProgression", model_::First(count), model_::Of(dst), model_::Value(firstValue),
                model_::Value(step));
}

// A comparison gives one bit for each element, and Select reads such bits.
#define HCCL_SCHED_COMPARE(Name, Second, Params, first, counted, repeated)                                           \
    template <class T, class U>                                                                                      \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, Second src1, CMPMODE mode, uint32_t count) {     \
        model_::Run("Compare", model_::First(count), model_::Of(dst), model_::Of(src), counted, {}, int64_t(mode));  \
    }                                                                                                                \
    template <class T, class U, bool isSetMask = true>                                                               \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& first, Second src1, CMPMODE mode, model_::Mask mask,  \
              uint8_t repeatTimes, const Params& params) {                                                           \
        model_::Run("Compare", mask.Times(repeatTimes, isSetMask), model_::Of(dst), HCCL_SCHED_SRC(first), repeated, \
                    {}, int64_t(mode));                                                                              \
    }

#define HCCL_SCHED_SELECT(Second, counted, repeated)                                                              \
    template <class T, class U>                                                                                   \
    void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, Second src1,   \
                SELMODE mode, uint32_t count) {                                                                   \
        model_::Run("Select", model_::First(count), model_::Of(dst), model_::Of(src0), counted, model_::Of(bits), \
                    int64_t(mode));                                                                               \
    }                                                                                                             \
    template <class T, class U, bool isSetMask = true>                                                            \
    void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, Second src1,   \
                SELMODE mode, model_::Mask mask, uint8_t repeatTimes, const BinaryRepeatParams& params) {         \
        model_::Run("Select", mask.Times(repeatTimes, isSetMask), HCCL_SCHED_DST, HCCL_SCHED_SRC(src0), repeated, \
                    model_::Of(bits), int64_t(mode));                                                             \
    }

HCCL_SCHED_COMPARE(Compare, const LocalTensor<T>&, BinaryRepeatParams, src0, model_::Of(src1), HCCL_SCHED_SRC(src1))
HCCL_SCHED_COMPARE(CompareScalar, model_::Scalar<T>, UnaryRepeatParams, src, model_::Value(src1), model_::Value(src1))
HCCL_SCHED_COMPARE(Compares, model_::Scalar<T>, UnaryRepeatParams, src, model_::Value(src1), model_::Value(src1))
HCCL_SCHED_SELECT(const LocalTensor<T>&, model_::Of(src1), HCCL_SCHED_SRC(src1))
HCCL_SCHED_SELECT(model_::Scalar<T>, model_::Value(src1), model_::Value(src1))

#undef HCCL_SCHED_SELECT
#undef HCCL_SCHED_COMPARE
#undef HCCL_SCHED_COMPOSED
#undef HCCL_SCHED_WITH_SCALAR
#undef HCCL_SCHED_BINARY
#undef HCCL_SCHED_UNARY
#undef HCCL_SCHED_SRC
#undef HCCL_SCHED_DST

}  // namespace AscendC
