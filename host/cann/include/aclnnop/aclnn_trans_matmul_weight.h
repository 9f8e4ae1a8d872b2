/* Conversion of int8 weights to FRACTAL_NZ, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H
#define HCCL_SCHED_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The number of elements that a (k, n) matrix has with its padding. */
aclnnStatus aclnnCalculateMatmulWeightSizeV2(
    const aclIntArray *tensorShape, aclDataType dataType, uint64_t *weightTensorSize);

/* In place, in a buffer of that size: the first phase changes the tensor's format, and the second moves the data. */
aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(
    aclTensor *mmWeightRef, uint64_t *workspaceSize, aclOpExecutor **executor);
aclnnStatus aclnnTransMatmulWeight(
    void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
