// The types with which host code describes a product. Shared headers name them even where nothing multiplies.
#pragma once

#include "hccl_sched/ascendc/tiling.h"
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

}  // namespace matmul_tiling
