// What the vector calls share: their parameter structs, the mask register, and the way to the model.
#pragma once

#include "hccl_sched/ascendc/copy.h"

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat), srcRepStride(srcRepeat) {}

    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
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

    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

}  // namespace AscendC

namespace hccl_sched {
namespace abi {

// The elements of each repeat: the first so many, or those whose bit is set in two words.
struct Mask {
    template <class T, std::enable_if_t<std::is_integral<T>::value || std::is_enum<T>::value, int> = 0>
    Mask(T leading) : count(int64_t(leading)), bits(nullptr) {}
    Mask(const uint64_t* words) : count(0), bits(words) {}

    Walk Times(int64_t repeats, bool isSetMask = true) const {
        return {!isSetMask ? Walk::kStoredMask : bits ? Walk::kBits : Walk::kLeading, count, bits, repeats};
    }

    int64_t count;
    const uint64_t* bits;
};

inline Walk First(int64_t count) { return {Walk::kCount, count, nullptr, 0}; }

template <class T>
Operand Of(const AscendC::LocalTensor<T>& tensor, uint32_t blockStride = 1, uint32_t repeatStride = 8) {
    return {&tensor.local_, nullptr, kTypeOf<T>, blockStride, repeatStride};
}

template <class T>
Operand Value(const T& scalar) {
    return {nullptr, &scalar, kTypeOf<T>, 0, 0};
}

inline Word Run(const char* name, const Walk& walk, const Operand& to = {}, const Operand& first = {},
                const Operand& second = {}, const Operand& third = {}, int64_t a = 0, int64_t b = 0, int64_t c = 0) {
    return hccl_sched_call(kVector, Word(name), Word(&walk), Word(&to), Word(&first), Word(&second), Word(&third), a, b,
                           c);
}

}  // namespace abi
}  // namespace hccl_sched

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

inline void SetMaskCount() { model_::Run("SetMaskCount", {}); }
inline void SetMaskNorm() { model_::Run("SetMaskNorm", {}); }

template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t maskHigh, uint64_t maskLow) {
    model_::Run("SetVectorMask", {}, {}, {}, {}, {}, maskLow, maskHigh);
}

template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    const auto ones = [](int32_t count) { return count <= 0 ? 0 : count >= 64 ? ~0ull : (1ull << count) - 1; };
    if (mode == MaskMode::COUNTER) return SetVectorMask<T>(0, length);
    SetVectorMask<T>(ones(length - 64), ones(length));
}

inline void ResetMask() { SetVectorMask<half>(~0ull, ~0ull); }

inline void InitSocState() {
    SetAtomicNone();
    SetMaskNorm();
    ResetMask();
}

}  // namespace AscendC
