/* Packing of dequantisation scales, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V2_H
#define HCCL_SCHED_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V2_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Truncates each FLOAT scale to 10 mantissa bits, and stores it as a UINT64 or INT64. offset must be null. */
aclnnStatus aclnnTransQuantParamV2GetWorkspaceSize(
    const aclTensor *scale, const aclTensor *offset, const aclTensor *out, uint64_t *workspaceSize,
    aclOpExecutor **executor);
aclnnStatus aclnnTransQuantParamV2(
    void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
