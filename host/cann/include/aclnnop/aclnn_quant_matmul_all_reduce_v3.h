/* aclnnQuantMatmulAllReduceV2 whose partial results can travel as int8, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACLNNOP_ACLNN_QUANT_MATMUL_ALL_REDUCE_V3_H
#define HCCL_SCHED_ACLNNOP_ACLNN_QUANT_MATMUL_ALL_REDUCE_V3_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* reduceOp is "sum", commTurn 0 and streamMode 1. The rank is that of the current context's device in group. */
aclnnStatus aclnnQuantMatmulAllReduceV3GetWorkspaceSize(
    const aclTensor *x1, const aclTensor *x2, const aclTensor *biasOptional, const aclTensor *x3Optional,
    const aclTensor *dequantScale, const aclTensor *pertokenScaleOptional, const aclTensor *commQuantScale1Optional,
    const aclTensor *commQuantScale2Optional, const char *group, const char *reduceOp, int64_t commTurn,
    int64_t streamMode, const aclTensor *output, uint64_t *workspaceSize, aclOpExecutor **executor);
aclnnStatus aclnnQuantMatmulAllReduceV3(
    void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
