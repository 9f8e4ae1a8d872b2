// Matmul, and the macro that divides a kernel into servers and clients. docs/matmul.md describes both.
#pragma once

#include <kernel_operator.h>

#include "hccl_sched/ascendc/matmul.h"

namespace AscendC {

template <class Left, class Right, class Result, class Bias = Result, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<Left, Right, Result, Bias, config, Callbacks, MATMUL_POLICY>;
#else
using Matmul = MatmulClient<Left, Right, Result, Bias, config, Callbacks, MATMUL_POLICY>;
#endif

}  // namespace AscendC

namespace matmul = AscendC;

// The objects and their tilings alternate after the workspace.
#ifdef ASCENDC_CUBE_ONLY
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) \
    (void)(pipe), (void)(workspace);            \
    if ASCEND_IS_AIV return;                    \
    ::hccl_sched::InitObjects(0, 0, __VA_ARGS__)
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                   \
    (void)(pipe), (void)(workspace);                                              \
    if ASCEND_IS_AIC {                                                            \
        ::hccl_sched_call(::hccl_sched::abi::kMatmul, ::hccl_sched::abi::kServe); \
        return;                                                                   \
    }                                                                             \
    const ::hccl_sched::Clients hccl_sched_clients(__VA_ARGS__)
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
