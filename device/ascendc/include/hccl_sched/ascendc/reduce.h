// Calls that combine many elements into one.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

// Of the axes of a matrix, `A` stays and `R` is reduced.
namespace Pattern {
namespace Reduce {
struct AR {};
struct RA {};
}  // namespace Reduce
}  // namespace Pattern

// One result for all elements; with `calIndex`, the bits of the next element are its position. Or with a pattern, one
// for each row or column.
#define HCCL_SCHED_REDUCE(Name, type)                                                                                  \
    template <class T, bool isSetMask = true>                                                                          \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                    \
                              const LocalTensor<T>& sharedTmpBuffer, int32_t count, bool calIndex = false) {           \
        hccl_sched_table(model_::kHead < call_::k##Name, T, T, isSetMask ? model_::kCount : model_::kStoredCount >,    \
                         count, 0, &dst, &src, &sharedTmpBuffer, 0, 0, 0, calIndex);                                   \
    }                                                                                                                  \
    template <class T, class M>                                                                                        \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                    \
                              const LocalTensor<T>& sharedTmpBuffer, M mask, int32_t repeatTime, int32_t srcRepStride, \
                              bool calIndex = false) {                                                                 \
        hccl_sched_table(model_::kHead<call_::k##Name, T, T, model_::kMasked<M>>, uint64_t(mask), repeatTime, &dst,    \
                         &src, &sharedTmpBuffer, 0, HCCL_SCHED_STRIDES(1, srcRepStride), 0, calIndex);                 \
    }                                                                                                                  \
    template <class T, class pattern, bool isReuseSource = false>                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,       \
              const uint32_t* srcShape, bool srcInnerPad) {                                                            \
        HCCL_SCHED_BY_PATTERN(Name, type, &sharedTmpBuffer);                                                           \
    }                                                                                                                  \
    template <class T, class pattern, bool isReuseSource = false>                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* srcShape, bool srcInnerPad) {      \
        HCCL_SCHED_BY_PATTERN(Name, type, nullptr);                                                                    \
    }
#define HCCL_SCHED_BY_PATTERN(Name, type, scratch)                                                                   \
    hccl_sched_table(model_::kHead<call_::k##Name##Pattern, T>, srcShape[1], srcShape[0], &dst, &src, scratch, 0, 0, \
                     0, uint64_t(ReduceType::type), std::is_same<pattern, Pattern::Reduce::AR>::value,               \
                     srcInnerPad | isReuseSource << 1)

HCCL_SCHED_REDUCE(ReduceSum, SUM)
HCCL_SCHED_REDUCE(ReduceMax, MAX)
HCCL_SCHED_REDUCE(ReduceMin, MIN)

// One result for each repeat, block or pair.
#define HCCL_SCHED_IN_PARTS(Name, U, type, order)                                                                    \
    hccl_sched_table(model_::kHead<call_::k##Name, T, U, model_::kMasked<M, isSetMask>>, uint64_t(mask), repeatTime, \
                     &dst, &src, nullptr, HCCL_SCHED_STRIDES(1, dstRepStride),                                       \
                     HCCL_SCHED_STRIDES(srcBlkStride, srcRepStride), 0, uint64_t(type), uint64_t(order))
#define HCCL_SCHED_CURRENT(Name)                                                                                \
    template <ReduceType type, class T, class U, bool isSetMask = true, class M>                                \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, M mask, int32_t repeatTime, \
                              int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                 \
                              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                             \
        HCCL_SCHED_IN_PARTS(Name, U, type, order);                                                              \
    }
#define HCCL_SCHED_WHOLE(Name, type)                                                                            \
    template <class T, bool isSetMask = true, class U, class M>                                                 \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, M mask, int32_t repeatTime, \
                              int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                 \
                              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                             \
        HCCL_SCHED_IN_PARTS(Name, U, ReduceType::type, order);                                                  \
    }
#define HCCL_SCHED_BLOCK(Name, type)                                                                            \
    template <class T, bool isSetMask = true, class M>                                                          \
    HCCL_SCHED_THIN void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime, M mask, \
                              int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {               \
        HCCL_SCHED_IN_PARTS(Name, T, ReduceType::type, 0);                                                      \
    }

HCCL_SCHED_CURRENT(ReduceRepeat)
HCCL_SCHED_CURRENT(ReduceDataBlock)
HCCL_SCHED_CURRENT(ReducePairElem)
HCCL_SCHED_WHOLE(WholeReduceSum, SUM)
HCCL_SCHED_WHOLE(WholeReduceMax, MAX)
HCCL_SCHED_WHOLE(WholeReduceMin, MIN)
HCCL_SCHED_BLOCK(BlockReduceSum, SUM)
HCCL_SCHED_BLOCK(BlockReduceMax, MAX)
HCCL_SCHED_BLOCK(BlockReduceMin, MIN)
HCCL_SCHED_BLOCK(PairReduceSum, SUM)

template <class T, bool isSetMask = true, class U, class M>
HCCL_SCHED_THIN void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<U>& src, int32_t repeatTime, M mask,
                                     int32_t, int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride) {
    HCCL_SCHED_IN_PARTS(RepeatReduceSum, U, ReduceType::SUM, 0);
}

// The results that the last reduction left in registers.
#define HCCL_SCHED_RESULT(Name, index)                                                     \
    const uint64_t bits = hccl_sched_table(model_::kHead<call_::k##Name, T>, 0, 0, index); \
    __builtin_memcpy(&value, &bits, sizeof value)
#define HCCL_SCHED_RESULTS(SumName, ExtremeName) \
    template <class T>                           \
    T SumName() {                                \
        T value;                                 \
        HCCL_SCHED_RESULT(SumName, nullptr);     \
        return value;                            \
    }                                            \
    template <class T>                           \
    void ExtremeName(T& value, T& index) {       \
        T found;                                 \
        HCCL_SCHED_RESULT(ExtremeName, &found);  \
        index = found;                           \
    }                                            \
    template <class T>                           \
    void ExtremeName(T& value) {                 \
        HCCL_SCHED_RESULT(ExtremeName, nullptr); \
    }

HCCL_SCHED_RESULTS(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)
HCCL_SCHED_RESULTS(GetAccVal, GetReduceMaxMinCount)

#undef HCCL_SCHED_RESULTS
#undef HCCL_SCHED_RESULT
#undef HCCL_SCHED_BLOCK
#undef HCCL_SCHED_WHOLE
#undef HCCL_SCHED_CURRENT
#undef HCCL_SCHED_IN_PARTS
#undef HCCL_SCHED_BY_PATTERN
#undef HCCL_SCHED_REDUCE

// `outter` rows of `inner` elements, of which the first `n` are added.
struct SumParams {
    uint32_t outter = 1, inner = 0, n = 0;
};

template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
HCCL_SCHED_THIN void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& params) {
    hccl_sched_table(model_::kHead<call_::kSum, T>, params.n, params.outter, &dst, &src, nullptr, 0, 0, 0,
                     params.inner);
}

template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
HCCL_SCHED_THIN void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                         const LocalTensor<uint8_t>& sharedTmpBuffer, const SumParams& params) {
    hccl_sched_table(model_::kHead<call_::kSum, T>, params.n, params.outter, &dst, &src, &sharedTmpBuffer, 0, 0, 0,
                     params.inner);
}

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

template <class T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src, const CumSumInfo& info,
            const LocalTensor<uint8_t>* scratch_ = nullptr) {
    hccl_sched_table(model_::kHead<call_::kCumSum, T>, info.inner, info.outter, &dst, &src, scratch_, 0, 0, 0,
                     config.isLastAxis, config.outputLastRow ? uint64_t(&lastRow) : 0);
}

template <class T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const LocalTensor<uint8_t>& sharedTmpBuffer, const CumSumInfo& info) {
    CumSum<T, config>(dst, lastRow, src, info, &sharedTmpBuffer);
}

}  // namespace AscendC
