// Modes that one call sets for later ones: the mask, atomic copies, and the control register.
#pragma once

#include "hccl_sched/ascendc/operands.h"

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

constexpr uint64_t MASK_PLACEHOLDER = 0;
inline constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {};

HCCL_SCHED_THIN inline void SetMaskCount() { hccl_sched_table(model_::kHead<call_::kSetMaskCount>); }
HCCL_SCHED_THIN inline void SetMaskNorm() { hccl_sched_table(model_::kHead<call_::kSetMaskNorm>); }

template <class T, MaskMode mode = MaskMode::NORMAL>
HCCL_SCHED_THIN void SetVectorMask(uint64_t maskHigh, uint64_t maskLow) {
    hccl_sched_table(model_::kHead<call_::kSetVectorMask, uint8_t, uint8_t, model_::kBits>, maskLow, maskHigh);
}

template <class T, MaskMode mode = MaskMode::NORMAL>
HCCL_SCHED_THIN void SetVectorMask(int32_t length) {
    hccl_sched_table(model_::kHead<call_::kSetVectorMask, uint8_t, uint8_t, model_::kLeading>, length, 0, nullptr,
                     nullptr, nullptr, 0, 0, 0, mode == MaskMode::NORMAL);
}

HCCL_SCHED_THIN inline void ResetMask() {
    hccl_sched_table(model_::kHead<call_::kResetMask, uint8_t, uint8_t, model_::kBits>, ~0ull, ~0ull);
}

struct AscendCUtils {
    template <class T, bool isSetMask = true>
    static void SetMask(uint64_t maskHigh, uint64_t maskLow) {
        if (isSetMask) SetVectorMask<T>(maskHigh, maskLow);
    }
    template <class T, bool isSetMask = true>
    static void SetMask(int32_t length) {
        if (isSetMask) SetVectorMask<T>(length);
    }
    static void ResetMask() { AscendC::ResetMask(); }
};

inline void InitSocState() { hccl_sched_table(model_::kHead<call_::kInitSocState>); }

// Until DisableDmaAtomic, copies to global memory combine with what is there.
#define HCCL_SCHED_ATOMIC(Name)                             \
    template <class T>                                      \
    HCCL_SCHED_THIN void Name() {                           \
        hccl_sched_table(model_::kHead<call_::k##Name, T>); \
    }
HCCL_SCHED_ATOMIC(SetAtomicAdd)
HCCL_SCHED_ATOMIC(SetAtomicMax)
HCCL_SCHED_ATOMIC(SetAtomicMin)
HCCL_SCHED_ATOMIC(SetAtomicType)
#undef HCCL_SCHED_ATOMIC

inline void DisableDmaAtomic() { hccl_sched_table(model_::kHead<call_::kDisableDmaAtomic, float>); }
inline void SetAtomicNone() { hccl_sched_table(model_::kHead<call_::kSetAtomicNone, float>); }

#define HCCL_SCHED_CONTROL(Name, value, first, last)                                                                  \
    hccl_sched_table(model_::kHead<call_::k##Name, uint8_t, uint8_t, model_::kLeading>, value, 0, nullptr, nullptr, \
                     nullptr, 0, 0, 0, first, last)

template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value) {
    HCCL_SCHED_CONTROL(SetCtrlSpr, value, startBit, endBit);
}

template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() {
    return HCCL_SCHED_CONTROL(GetCtrlSpr, 0, startBit, endBit);
}

template <int8_t startBit, int8_t endBit>
void ResetCtrlSpr() {
    HCCL_SCHED_CONTROL(ResetCtrlSpr, 0, startBit, endBit);
}

// The values are bits of the control register. All but INT saturate while their bit is clear.
enum class SaturationMode : uint8_t { FLOAT = 48, FLOAT8 = 50, INT = 53, CAST = 59 };

template <SaturationMode mode>
void SetSaturationFlag(bool enableSat) {
    HCCL_SCHED_CONTROL(SetSaturationFlag, enableSat == (mode == SaturationMode::INT), int(mode), int(mode));
}

template <SaturationMode mode>
bool GetSaturationFlag() {
    return HCCL_SCHED_CONTROL(GetSaturationFlag, 0, int(mode), int(mode)) == (mode == SaturationMode::INT);
}

#undef HCCL_SCHED_CONTROL

}  // namespace AscendC
