// What the calls of the table share: how they reach the model, their parameter structs, and the modes.
#pragma once

#include "hccl_sched/ascendc/calls.h"
#include "hccl_sched/ascendc/tensor.h"

namespace AscendC {

// Internal.
namespace call_ = ::hccl_sched::call;

// Where a call takes its scalar from a tensor's first element, this says from which source.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {1};
struct BinaryDefaultType {};

}  // namespace AscendC

namespace hccl_sched {
namespace abi {

// The first word of a call.
template <call::Call number, class To = uint8_t, class From = To, Form form = kCount, Operand first = kTensor,
          Operand second = kTensor, Operand to = kTensor>
inline constexpr Word kHead =
    number | form << 16 | to << 24 | first << 26 | second << 28 | Word(kTypeOf<To>) << 32 | Word(kTypeOf<From>) << 40;

// A mask is a number, or an array of two words.
template <class Mask, bool isSetMask = true>
inline constexpr Form kMasked = !isSetMask ? kStoredMask : std::is_pointer<Mask>::value ? kBits : kLeading;

// For a source that may be a tensor or any number: what it is passed as, and the type of a tensor's elements.
template <class Source, class T>
struct Either {
    using Passed = T;
    using Element = T;
    static constexpr bool kIsTensor = false;
};
template <class U, class T>
struct Either<AscendC::LocalTensor<U>, T> {
    using Passed = const AscendC::LocalTensor<U>&;
    using Element = U;
    static constexpr bool kIsTensor = true;
};

template <class Source, class Other, bool isSingle>
inline constexpr Operand kOperandOf = !Either<Source, void>::kIsTensor             ? kScalar
                                      : isSingle && Either<Other, void>::kIsTensor ? kSingle
                                                                                   : kTensor;

}  // namespace abi
}  // namespace hccl_sched

// An operand's strides within a repeat and between repeats.
#define HCCL_SCHED_STRIDES(block, repeat) (uint64_t(uint32_t(block)) << 32 | uint32_t(repeat))
#define HCCL_SCHED_OF(name) HCCL_SCHED_STRIDES(params.name##BlkStride, params.name##RepStride)

// Makes a call whose sources `src0` and `src1`, of the types A and B, are a tensor and a scalar in either order.
#define HCCL_SCHED_EITHER(number, To, From, form, extent, repeats, ...)                                     \
    const typename model_::Either<A, From>::Passed first(src0);                                             \
    const typename model_::Either<B, From>::Passed second(src1);                                            \
    hccl_sched_table(model_::kHead<number, To, From, form, model_::kOperandOf<A, B, config.scalarTensorIndex == 0>, \
                                   model_::kOperandOf<B, A, config.scalarTensorIndex == 1>>,                \
                     uint64_t(extent), repeats, &dst, &first, &second, __VA_ARGS__)

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat,
                                bool half = false)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat), srcRepStride(srcRepeat), halfBlock(half) {}

    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat,
                                 uint8_t src0Repeat, uint8_t src1Repeat)
        : dstBlkStride(dstBlock),
          src0BlkStride(src0Block),
          src1BlkStride(src1Block),
          dstRepStride(dstRepeat),
          src0RepStride(src0Repeat),
          src1RepStride(src1Repeat) {}

    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false;
};

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID,
    UNKNOWN = 0xff
};

}  // namespace AscendC
