// What a Matmul's template arguments are made of. Few of the options change a result or an access.
#pragma once

#include "hccl_sched/ascendc/tensor.h"

enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255,
};

// Kernels fill it with designated initialisers, so the fields have the vendor's order.
struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0, singleCoreM = 0, singleCoreN = 0, singleCoreK = 0;
    uint32_t stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
    bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false;
    bool doSpecialMDL = false, enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = false, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 64 << 10;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
};

// The groups of options that GetMMConfig takes. Each says what it changes.
struct MatmulShapeParams {
    uint32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, basicM = 0, basicN = 0, basicK = 0;

    constexpr void Into(MatmulConfig& to) const {
        to.singleCoreM = singleCoreM, to.singleCoreN = singleCoreN, to.singleCoreK = singleCoreK;
        to.basicM = basicM, to.basicN = basicN, to.basicK = basicK;
    }
};

struct MatmulQuantParams {
    bool isPerTensor = false, hasAntiQuantOffset = false;

    constexpr void Into(MatmulConfig& to) const {
        to.isPerTensor = isPerTensor, to.hasAntiQuantOffset = hasAntiQuantOffset;
    }
};

struct MatmulBatchParams {
    bool isNBatch = false;
    BatchMode batchMode = BatchMode::NONE;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;

    constexpr void Into(MatmulConfig& to) const {
        to.isNBatch = isNBatch, to.batchMode = batchMode, to.isBiasBatch = isBiasBatch, to.bmmOutMode = bmmOutMode;
    }
};

struct MatmulFuncParams {
    bool intrinsicsCheck = false, enVecND2NZ = false, enableDoubleCache = false, enableL1CacheUB = false;
    uint32_t doMTE2Preload = 0;
    IterateOrder iterateOrder = IterateOrder::ORDER_M;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableReuse = true, enableUBReuse = false, isPartialOutput = false, isA2B2Shared = false;
    bool isEnableChannelSplit = false, enableKdimReorderLoad = false, enableL1BankConflictOptimise = false;
    bool enableRelu = false;

    constexpr void Into(MatmulConfig& to) const {
        to.intrinsicsCheck = intrinsicsCheck, to.enVecND2NZ = enVecND2NZ, to.doMTE2Preload = doMTE2Preload;
        to.iterateOrder = iterateOrder, to.scheduleType = scheduleType, to.isPartialOutput = isPartialOutput;
        to.isEnableChannelSplit = isEnableChannelSplit, to.enableRelu = enableRelu;
    }
};

struct MatmulBiasParams {
    bool enableSetBias = true;

    constexpr void Into(MatmulConfig& to) const { to.enableSetBias = enableSetBias; }
};

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false, bool batchLoop = false, bool isVecND2NZ = false,
                                       BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1, bool isMsgReuse = true,
                                       IterateOrder iterateOrder = IterateOrder::UNDEF,
                                       ScheduleType scheduleType = ScheduleType::INNER_PRODUCT, bool enUnitFlag = true,
                                       bool enableMixDualMaster = false, BatchOutMode bmmOutMode = SINGLE_BATCH) {
    MatmulConfig made;
    MatmulBatchParams{batchLoop, bmmMode, true, bmmOutMode}.Into(made);
    made.doNorm = made.enableUBReuse = true, made.intrinsicsCheck = intrinsicsLimit, made.enVecND2NZ = isVecND2NZ;
    made.enableReuse = isMsgReuse, made.iterateOrder = iterateOrder, made.scheduleType = scheduleType;
    made.enUnitFlag = enUnitFlag, made.enableMixDualMaster = enableMixDualMaster;
    return made;
}

constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false, uint32_t doMTE2Preload = 0,
                                    bool isVecND2NZ = false, bool isPerTensor = false, bool hasAntiQuantOffset = false,
                                    bool enUnitFlag = false, bool isMsgReuse = true, bool enableUBReuse = true,
                                    bool enableL1CacheUB = false, bool enableMixDualMaster = false,
                                    bool enableKdimReorderLoad = false, bool enableL1BankConflictOptimise = false) {
    MatmulConfig made = GetNormalConfig(intrinsicsLimit, batchLoop, isVecND2NZ, BatchMode::NONE, isMsgReuse,
                                        IterateOrder::UNDEF, ScheduleType::INNER_PRODUCT, enUnitFlag, enableMixDualMaster);
    MatmulQuantParams{isPerTensor, hasAntiQuantOffset}.Into(made);
    made.doNorm = false, made.doMultiDataLoad = true, made.doMTE2Preload = doMTE2Preload;
    made.enableUBReuse = enableUBReuse, made.enableL1CacheUB = enableL1CacheUB;
    made.enableKdimReorderLoad = enableKdimReorderLoad, made.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
    return made;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                           uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                           bool isPerTensor = false, bool hasAntiQuantOffset = false) {
    MatmulConfig made = GetMDLConfig(intrinsicsLimit, batchLoop, doMTE2Preload, isVecND2NZ, isPerTensor, hasAntiQuantOffset);
    made.doMultiDataLoad = false, made.doSpecialMDL = true;
    return made;
}

constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK, bool intrinsicsLimit = false,
                                      bool batchLoop = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1) {
    MatmulConfig made = GetNormalConfig(intrinsicsLimit, batchLoop, false, bmmMode);
    MatmulShapeParams{0, 0, 0, basicM, basicN, basicK}.Into(made);
    made.doNorm = made.enUnitFlag = false, made.doBasicBlock = true;
    return made;
}

constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool isDoubleCache = false, bool enUnitFlag = true) {
    MatmulConfig made = GetNormalConfig(intrinsicsLimit, batchLoop, isVecND2NZ, bmmMode);
    made.doNorm = false, made.doIBShareNorm = true, made.enableDoubleCache = isDoubleCache, made.enUnitFlag = enUnitFlag;
    return made;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128), CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode mode, class... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params) {
    const MatmulConfig starts[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig made = starts[int(mode)];
    (params.Into(made), ...);
    return made;
}

// A tiling that is known at compile time. -1 leaves a field to the TCubeTiling.
struct MatmulApiStaticTiling {
#define HCCL_SCHED_CUBE_FIELD(name) int32_t name = -1;
    HCCL_SCHED_CUBE_TILING(HCCL_SCHED_CUBE_FIELD)
#undef HCCL_SCHED_CUBE_FIELD
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

template <TPosition position, CubeFormat cubeFormat, class Element, bool mayTranspose = false,
          LayoutMode layoutMode = LayoutMode::NONE, bool isShared = false, TPosition origin = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position, srcPos = origin;
    static constexpr CubeFormat format = cubeFormat;
    static constexpr bool isTrans = mayTranspose, ibShare = isShared;
    static constexpr LayoutMode layout = layoutMode;
};

// The type in which products of T add up.
template <class T>
struct GetMmDstType {
    using Type = std::conditional_t<std::is_same<T, int8_t>::value || std::is_same<T, int4b_t>::value, int32_t, float>;
};
template <class T>
using GetDstType = GetMmDstType<T>;

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

// The model's own blocking: only the shapes that the configuration names are fixed.
template <class Left, class Right, class Result, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t /* l1Size */ = 0) {
    const auto given = [](uint32_t size) { return size == 0 ? -1 : int32_t(size); };
    MatmulApiStaticTiling made;
    made.cfg = config;
    made.baseM = given(config.basicM), made.baseN = given(config.basicN), made.baseK = given(config.basicK);
    if (config.singleCoreM == 0 || config.singleCoreN == 0 || config.singleCoreK == 0) return made;
    made.singleCoreM = config.singleCoreM, made.singleCoreN = config.singleCoreN, made.singleCoreK = config.singleCoreK;
    made.stepM = made.stepN = 1, made.iterateOrder = 0, made.isBias = config.enableSetBias;
    return made;
}

template <auto storeResult = nullptr, auto loadLeft = nullptr, auto loadRight = nullptr>
struct MatmulCallBackFunc {
    static constexpr bool kIsSet = !(std::is_null_pointer<decltype(storeResult)>::value &&
                                     std::is_null_pointer<decltype(loadLeft)>::value &&
                                     std::is_null_pointer<decltype(loadRight)>::value);
};

namespace Impl {
namespace Detail {
template <const auto& config, class Owner, class Left, class Right, class Result, class Bias>
struct MatmulPolicy {};
}  // namespace Detail
}  // namespace Impl

}  // namespace AscendC

#define MATMUL_POLICY_DEFAULT_OF(name) \
    template <const auto&, class, class, class, class, class> class MATMUL_POLICY = ::AscendC::Impl::Detail::name
