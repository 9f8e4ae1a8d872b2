// Comparisons, which give one bit for each element, and Select, which goes by such bits.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

template <class T, class U>
HCCL_SCHED_THIN void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                             CMPMODE mode, uint32_t count) {
    hccl_sched_table(model_::kHead<call_::kCompare, U, T>, count, 0, &dst, &src0, &src1, 0, 0, 0, uint64_t(mode));
}

template <class T, class U, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                             CMPMODE mode, M mask, int64_t repeatTime, const BinaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kCompare, U, T, model_::kMasked<M, isSetMask>>, uint64_t(mask), repeatTime,
                     &dst, &src0, &src1, 0, HCCL_SCHED_OF(src0), HCCL_SCHED_OF(src1), uint64_t(mode));
}

// One repeat, into the register that GetCmpMask and Select read.
template <class T, bool isSetMask = true, class M>
HCCL_SCHED_THIN void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, M mask,
                             const BinaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kCompareToTheRegister, T, T, model_::kMasked<M, isSetMask>>, uint64_t(mask),
                     1, nullptr, &src0, &src1, 0, HCCL_SCHED_OF(src0), HCCL_SCHED_OF(src1), uint64_t(mode));
}

template <class T>
void GetCmpMask(const LocalTensor<T>& dst) {
    hccl_sched_table(model_::kHead<call_::kGetCmpMask>, 0, 0, &dst);
}

template <class T>
void SetCmpMask(const LocalTensor<T>& src) {
    hccl_sched_table(model_::kHead<call_::kSetCmpMask>, 0, 0, nullptr, &src);
}

#define HCCL_SCHED_COMPARES(Name)                                                                                  \
    template <class = BinaryDefaultType, class = BinaryDefaultType, bool = true,                                   \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class U, class A, class B>                       \
    HCCL_SCHED_THIN void Name(const LocalTensor<U>& dst, A src0, B src1, CMPMODE mode, uint32_t count) {           \
        using T = typename model_::Either<A, typename model_::Either<B, void>::Element>::Element;                  \
        HCCL_SCHED_EITHER(call_::k##Name, U, T, model_::kCount, count, 0, 0, 0, 0, uint64_t(mode));                \
    }                                                                                                              \
    template <class = BinaryDefaultType, class = BinaryDefaultType, bool isSetMask = true,                         \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class U, class A, class B, class M>              \
    HCCL_SCHED_THIN void Name(const LocalTensor<U>& dst, A src0, B src1, CMPMODE mode, M mask, int64_t repeatTime, \
                              const UnaryRepeatParams& params) {                                                   \
        using T = typename model_::Either<A, typename model_::Either<B, void>::Element>::Element;                  \
        HCCL_SCHED_EITHER(call_::k##Name, U, T, (model_::kMasked<M, isSetMask>), mask, repeatTime, 0,              \
                          HCCL_SCHED_OF(src), HCCL_SCHED_OF(src), uint64_t(mode));                                 \
    }
HCCL_SCHED_COMPARES(Compares)
HCCL_SCHED_COMPARES(CompareScalar)
#undef HCCL_SCHED_COMPARES

// Internal: two tensors are both vectors, unless the kernel says otherwise.
inline constexpr BinaryConfig kBothVectors_ = {-1};

template <class = BinaryDefaultType, class = BinaryDefaultType, const BinaryConfig& config = kBothVectors_, class T,
          class U, class A, class B>
HCCL_SCHED_THIN void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, A src0, B src1, SELMODE mode,
                            uint32_t count) {
    HCCL_SCHED_EITHER(call_::kSelect, T, T, model_::kCount, count, 0, 0, 0, 0, uint64_t(mode), uint64_t(&selMask));
}

template <class = BinaryDefaultType, class = BinaryDefaultType, bool isSetMask = true,
          const BinaryConfig& config = kBothVectors_, class T, class U, class A, class B, class M>
HCCL_SCHED_THIN void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, A src0, B src1, SELMODE mode,
                            M mask, int64_t repeatTime, const BinaryRepeatParams& params) {
    HCCL_SCHED_EITHER(call_::kSelect, T, T, model_::kMasked<M>, mask, repeatTime, HCCL_SCHED_OF(dst),
                      HCCL_SCHED_OF(src0), HCCL_SCHED_OF(src1), uint64_t(mode), uint64_t(&selMask));
}

// SetCmpMask has given the bits, or their address.
template <class T, SELMODE mode>
HCCL_SCHED_THIN void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                            int64_t repeatTime, const BinaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kSelect, T, T, model_::kStoredMask>, 0, repeatTime, &dst, &src0, &src1,
                     HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src0), HCCL_SCHED_OF(src1), uint64_t(mode));
}

// SetCmpMask has given the scalar.
template <class T, class U>
HCCL_SCHED_THIN void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                            int64_t repeatTime, const BinaryRepeatParams& params) {
    hccl_sched_table(model_::kHead<call_::kSelect, T, T, model_::kStoredMask>, 0, repeatTime, &dst, &src0, nullptr,
                     HCCL_SCHED_OF(dst), HCCL_SCHED_OF(src0), 0, uint64_t(SELMODE::VSEL_TENSOR_SCALAR_MODE),
                     uint64_t(&selMask));
}

// `bits = src0 < src1` compares all of `src0`. Negative numbers keep these apart from the arithmetic operators.
#define HCCL_SCHED_SYMBOL(symbol, mode)                                                                              \
    template <class T>                                                                                               \
    struct SymbolOverride<T, ~int(CMPMODE::mode)> {                                                                  \
        template <class U>                                                                                           \
        void Into(const LocalTensor<U>& dst) const {                                                                 \
            Compare(dst, src0, src1, CMPMODE::mode, src0.GetSize());                                                 \
        }                                                                                                            \
        const LocalTensor<T>&src0, &src1;                                                                            \
    };                                                                                                               \
    template <class T>                                                                                               \
    SymbolOverride<T, ~int(CMPMODE::mode)> operator symbol(const LocalTensor<T>& src0, const LocalTensor<T>& src1) { \
        return {src0, src1};                                                                                         \
    }
HCCL_SCHED_SYMBOL(<, LT)
HCCL_SCHED_SYMBOL(>, GT)
HCCL_SCHED_SYMBOL(==, EQ)
HCCL_SCHED_SYMBOL(<=, LE)
HCCL_SCHED_SYMBOL(>=, GE)
HCCL_SCHED_SYMBOL(!=, NE)
#undef HCCL_SCHED_SYMBOL

}  // namespace AscendC
