// The 950's vector registers. The model has the few calls that MoE operators run without quantising. The others that
// those operators name compile, and refuse the check if they are reached.
#pragma once

#include "hccl_sched/ascendc/compare.h"
#include "hccl_sched/ascendc/reduce.h"

#define __VEC_SCOPE__
#define __simd_vf__
#define __simd_callee__

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = 256;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

template <auto function, class... Arguments>
void VF_CALL(Arguments&&... arguments) {
    if ASCEND_IS_AIV
        function(arguments...);
}

template <auto function, class... Arguments>
void asc_vf_call(Arguments&&... arguments) {
    VF_CALL<function>(arguments...);
}

namespace Reg {

// A positive value is a number of leading lanes, and a negative one a share of them.
enum class MaskPattern {
    ALL = -1,
    H = -2,
    Q = -4,
    ALLF = 0,
    VL1,
    VL2,
    VL3,
    VL4,
    VL8 = 8,
    VL16 = 16,
    VL32 = 32,
    VL64 = 64,
    VL128 = 128
};
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class HighLowPart { LOWEST, HIGHEST };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
// clang-format off
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16, DIST_DS_B8, DIST_DS_B16, DIST_BLK,
    DIST_E2B_B16, DIST_E2B_B32, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8, DIST_DINTLV_B8,
    DIST_DINTLV_B16, DIST_DINTLV_B32
};
enum class StoreDist {
    DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16,
    DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32, DIST_INTLV_B8, DIST_INTLV_B16,
    DIST_INTLV_B32
};
// clang-format on

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};

struct DivSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
};

// host/cxx/src/local/calls/register.rs knows these two layouts.
template <class T>
struct RegTensor {
    uint8_t bytes_[VECTOR_REG_WIDTH], known_[VECTOR_REG_WIDTH] = {};
};
struct MaskReg {
    uint8_t bits_[VECTOR_REG_WIDTH / 8] = {};
};
struct UnalignReg {};

inline void Refuse_(const char* reason) { hccl_sched_call(model_::kRefuse, model_::Word(reason)); }

#define HCCL_SCHED_REFUSE(Name) Refuse_("the model has no Reg::" #Name " in this form")
#define HCCL_SCHED_UNMODELLED(Name)                      \
    template <class = void, auto..., class... Arguments> \
    void Name(const Arguments&...) {                     \
        HCCL_SCHED_REFUSE(Name);                         \
    }                                                    \
    template <class, class, auto..., class... Arguments> \
    void Name(const Arguments&...) {                     \
        HCCL_SCHED_REFUSE(Name);                         \
    }
#define HCCL_SCHED_SIX(a, b, c, d, e, f)                                                                \
    HCCL_SCHED_UNMODELLED(a)                                                                            \
    HCCL_SCHED_UNMODELLED(b) HCCL_SCHED_UNMODELLED(c) HCCL_SCHED_UNMODELLED(d) HCCL_SCHED_UNMODELLED(e) \
        HCCL_SCHED_UNMODELLED(f)

// clang-format off
HCCL_SCHED_SIX(Abs, Add, Adds, And, Compare, CompareScalar)
HCCL_SCHED_SIX(DataCopy, DataCopyUnAlign, DataCopyUnAlignPost, Div, Duplicate, Interleave)
HCCL_SCHED_SIX(LoadAlign, MaskAnd, MaskOr, Max, Mul, Muls)
HCCL_SCHED_SIX(Or, Pack, ReduceMax, ReduceMaxWithDataBlock, Select, ShiftLefts)
HCCL_SCHED_SIX(ShiftRights, StoreAlign, StoreUnAlign, StoreUnAlignPost, Sub, Compares)
// clang-format on

template <class, class, const CastTrait&, class... Arguments>
void Cast(const Arguments&...) {
    HCCL_SCHED_REFUSE(Cast);
}

// The 950 orders its vector work itself.
template <MemType, MemType>
void LocalMemBar() {}

template <class T, MaskPattern pattern = MaskPattern::ALL>
HCCL_SCHED_THIN MaskReg CreateMask() {
    MaskReg mask;
    constexpr int lanes = int(pattern) >= 0 ? int(pattern) : int(VECTOR_REG_WIDTH / sizeof(T)) / -int(pattern);
    hccl_sched_table(model_::kHead<call_::kRegCreateMask, T>, lanes, 0, &mask);
    return mask;
}

// Takes a register's lanes off `left`.
template <class T>
MaskReg UpdateMask(uint32_t& left) {
    MaskReg mask;
    const uint32_t lanes = left < VECTOR_REG_WIDTH / sizeof(T) ? left : VECTOR_REG_WIDTH / sizeof(T);
    hccl_sched_table(model_::kHead<call_::kRegUpdateMask, T>, lanes, 0, &mask);
    left -= lanes;
    return mask;
}

template <class = void, class T, class Value, class... Mask,
          std::enable_if_t<std::is_convertible<Value, T>::value, int> = 0>
void Duplicate(RegTensor<T>& dst, const Value& given, const Mask&... mask) {
    const T value = given;
    hccl_sched_table(model_::kHead<call_::kRegDuplicate, T>, 0, 0, &dst, &value, nullptr, 0, 0, 0, uint64_t(&mask)...);
}

template <class = void, class T>
HCCL_SCHED_THIN void Add(RegTensor<T>& dst, const RegTensor<T>& src0, const RegTensor<T>& src1, const MaskReg& mask) {
    hccl_sched_table(model_::kHead<call_::kRegAdd, T>, 0, 0, &dst, &src0, &src1, 0, 0, 0, uint64_t(&mask));
}

template <class = void, class T, class U>
HCCL_SCHED_THIN void ReduceSum(RegTensor<T>& dst, const RegTensor<U>& src, const MaskReg& mask) {
    hccl_sched_table(model_::kHead<call_::kRegReduceSum, T, U>, 0, 0, &dst, &src, nullptr, 0, 0, 0, uint64_t(&mask));
}

template <class T, class U, HistogramsBinType bins, HistogramsType type>
HCCL_SCHED_THIN void Histograms(RegTensor<U>& dst, const RegTensor<T>& src, const MaskReg& mask) {
    hccl_sched_table(model_::kHead<call_::kRegHistograms, U, T>, 0, 0, &dst, &src, nullptr, 0, 0, 0, uint64_t(&mask),
                     uint64_t(bins), uint64_t(type));
}

#define HCCL_SCHED_MOVES(Load, Store)                                                                                 \
    template <class = void, LoadDist dist = LoadDist::DIST_NORM, class T, class U>                                    \
    HCCL_SCHED_THIN void Load(RegTensor<T>& dst, U* const& src) {                                                     \
        if (dist != LoadDist::DIST_NORM) HCCL_SCHED_REFUSE(Load);                                                     \
        hccl_sched_table(model_::kHead<call_::kRegLoadAlign, T>, 0, 0, &dst, src);                                    \
    }                                                                                                                 \
    template <class = void, StoreDist dist = StoreDist::DIST_NORM, class U, class T>                                  \
    HCCL_SCHED_THIN void Store(U* const& dst, RegTensor<T>& src, const MaskReg& mask) {                               \
        constexpr int ownSize = sizeof(T) == 1 ? 1 : sizeof(T) == 2 ? 2 : sizeof(T) == 4 ? 3 : 0;                     \
        constexpr bool isFirst = ownSize != 0 && int(dist) == int(StoreDist::DIST_NORM_B32) + ownSize;                \
        if (!isFirst && int(dist) != 0 && int(dist) != ownSize) HCCL_SCHED_REFUSE(Store);                             \
        hccl_sched_table(model_::kHead<call_::kRegStoreAlign, T>, 0, 0, dst, &src, nullptr, 0, 0, 0, uint64_t(&mask), \
                         isFirst);                                                                                    \
    }
HCCL_SCHED_MOVES(LoadAlign, StoreAlign)
HCCL_SCHED_MOVES(DataCopy, DataCopy)

#undef HCCL_SCHED_MOVES
#undef HCCL_SCHED_SIX
#undef HCCL_SCHED_UNMODELLED
#undef HCCL_SCHED_REFUSE

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

using AscendC::asc_vf_call;
