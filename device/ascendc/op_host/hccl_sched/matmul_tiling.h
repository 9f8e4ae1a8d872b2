// How host code describes a product, and asks for its blocking. tiler/blocking.h chooses one.
#pragma once

#include "hccl_sched/ascendc/tiling.h"
#include "hccl_sched/platform.h"
#include "hccl_sched/tiling_data.h"

namespace optiling {

#define HCCL_SCHED_CUBE_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
BEGIN_TILING_DATA_DEF(TCubeTiling)
HCCL_SCHED_CUBE_TILING(HCCL_SCHED_CUBE_FIELD)
END_TILING_DATA_DEF
#undef HCCL_SCHED_CUBE_FIELD

}  // namespace optiling

namespace matmul_tiling {

enum class DataType : int32_t { HCCL_SCHED_DATA_TYPES(HCCL_SCHED_ENUMERATOR) DT_BFLOAT16 = 43 };
enum class TPosition : int32_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, TSCM };
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct MatmulConfigParams {
    int32_t mmConfigType = 1;
    bool enableL1CacheUB = false;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    MatrixTraverse traverse = MatrixTraverse::NOSET;
    bool enVecND2NZ = false;
};

}  // namespace matmul_tiling

namespace hccl_sched {
namespace tiler {

// What a tiling function asks of a product. Arrays count along m, n and k, and -1 leaves a choice open.
struct Product {
    using Extents = std::array<int32_t, 3>;

    Extents shape = {-1, -1, -1};
    std::array<int32_t, 4> whole = {-1, -1, -1, -1};
    Extents single = {-1, -1, -1}, mostSingle = {-1, -1, -1}, leastSingle = {-1, -1, -1}, alignment = {-1, -1, -1};
    Extents base = {-1, -1, -1}, mostBase = {-1, -1, -1}, leastBase = {-1, -1, -1};
    std::array<matmul_tiling::DataType, 2> types = {matmul_tiling::DataType::DT_FLOAT16, matmul_tiling::DataType::DT_FLOAT16};
    matmul_tiling::PlatformInfo chip = {};
    int32_t cores = 1;
    bool hasBias = false, goesAlongN = false;
};

// False, with the reason in the log, if no blocking meets what is asked.
bool ChooseBlocking(const Product& product, AscendC::tiling::TCubeTiling& tiling);

}  // namespace tiler
}  // namespace hccl_sched

namespace matmul_tiling {

// A setter answers 0. Those with no name for their arguments steer only the vendor's choice, or its buffers.
class MatmulApiTilingBase {
  public:
    MatmulApiTilingBase() = default;
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) {}
    explicit MatmulApiTilingBase(const PlatformInfo& chip) { asked_.chip = chip; }
    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition, CubeFormat, DataType type, bool = false) { return asked_.types[0] = type, 0; }
    int32_t SetBType(TPosition, CubeFormat, DataType type, bool = false) { return asked_.types[1] = type, 0; }
    int32_t SetCType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetDequantType(DequantType) { return 0; }
    int32_t SetMadType(MatrixMadType) { return 0; }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return asked_.shape = {m, n, k}, 0; }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return asked_.whole = {m, n, ka, kb}, 0; }
    int32_t EnableBias(bool hasBias = false) { return asked_.hasBias = hasBias, 0; }
    int32_t SetBias(bool hasBias = false) { return EnableBias(hasBias); }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return asked_.base = {m, n, k}, 0; }
    int32_t SetSplitRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                          int32_t minK = -1) {
        return asked_.mostBase = {maxM, maxN, maxK}, asked_.leastBase = {minM, minN, minK}, 0;
    }
    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t = -1, int32_t = -1) {
        if (l1 > 0) asked_.chip.l1Size = l1;
        if (l0c > 0) asked_.chip.l0CSize = l0c;
        return 0;
    }
    int32_t SetTraverse(MatrixTraverse order) { return asked_.goesAlongN = order == MatrixTraverse::FIRSTN, 0; }
    void SetMatmulConfigParams(int32_t = 1, bool = false, ScheduleType = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse order = MatrixTraverse::NOSET, bool = false) {
        if (order != MatrixTraverse::NOSET) SetTraverse(order);
    }
    void SetMatmulConfigParams(const MatmulConfigParams& params) {
        SetMatmulConfigParams(params.mmConfigType, params.enableL1CacheUB, params.scheduleType, params.traverse);
    }

    // -1 if there is none.
    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling) {
        if (!::hccl_sched::tiler::ChooseBlocking(asked_, chosen_)) return -1;
        return tiling = chosen_, 0;
    }
    int64_t GetTiling(optiling::TCubeTiling& tiling) {
        if (GetTiling(chosen_) != 0) return -1;
#define HCCL_SCHED_CUBE_FIELD(name) tiling.set_##name(chosen_.name);
        HCCL_SCHED_CUBE_TILING(HCCL_SCHED_CUBE_FIELD)
#undef HCCL_SCHED_CUBE_FIELD
        return 0;
    }
    int32_t GetBaseM() const { return chosen_.baseM; }
    int32_t GetBaseN() const { return chosen_.baseN; }
    int32_t GetBaseK() const { return chosen_.baseK; }

  protected:
    ::hccl_sched::tiler::Product asked_;
    AscendC::tiling::TCubeTiling chosen_ = {};
};

class MatmulApiTiling : public MatmulApiTilingBase {
  public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

// It never divides K among cores, which EnableMultiCoreSplitK only permits.
class MultiCoreMatmulTiling : public MatmulApiTilingBase {
  public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t cores) { return asked_.cores = cores, 0; }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return asked_.single = {m, n, k}, 0; }
    int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                           int32_t minK = -1) {
        return asked_.mostSingle = {maxM, maxN, maxK}, asked_.leastSingle = {minM, minN, minK}, 0;
    }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return asked_.alignment = {m, n, k}, 0; }
    void EnableMultiCoreSplitK(bool) {}
    void SetSplitK(bool) {}

    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
        return m = chosen_.singleCoreM, n = chosen_.singleCoreN, k = chosen_.singleCoreK, 0;
    }
    int32_t GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const {
        if (chosen_.usedCoreNum == 0) return -1;
        alongM = ((asked_.shape[0] < 0 ? chosen_.M : asked_.shape[0]) - 1) / chosen_.singleCoreM + 1;
        alongN = ((asked_.shape[1] < 0 ? chosen_.N : asked_.shape[1]) - 1) / chosen_.singleCoreN + 1;
        return cores = chosen_.usedCoreNum, 0;
    }
};

}  // namespace matmul_tiling

template <class Tiling>
int32_t MatmulGetTmpBufSize(Tiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    if constexpr (std::is_same<Tiling, optiling::TCubeTiling>::value) {
        return sizes = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;
    } else {
        return sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize}, 0;
    }
}
template <class Tiling>
int32_t MultiCoreMatmulGetTmpBufSize(Tiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    return MatmulGetTmpBufSize(tiling, sizes);
}
