/* Stands for a user's operator package. It takes one argument of each kind, and passes the work on to the model. */
#include <stdbool.h>

#include "aclnnop/aclnn_quant_matmul_all_reduce.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"

aclnnStatus aclnnMyProductGetWorkspaceSize(const aclTensor *x1, const aclTensor *x2, const aclTensor *bias,
                                           const aclTensor *scale, const aclIntArray *shape, float half, int8_t minus,
                                           char *group, double quarter, bool yes, int32_t seven, uint64_t big,
                                           const aclTensor *output, uint64_t *workspaceSize, aclOpExecutor **executor) {
    uint64_t padded = 0;
    const aclnnStatus status = aclnnCalculateMatmulWeightSizeV2(shape, ACL_INT8, &padded);
    if (status != ACLNN_SUCCESS) return status;
    if (padded != 512 || half != 0.5f || minus != -1 || quarter != 0.25 || !yes || seven != 7 || big != UINT64_MAX) {
        return ACLNN_ERR_PARAM_INVALID;
    }
    return aclnnQuantMatmulAllReduceGetWorkspaceSize(x1, x2, bias, NULL, scale, group, "sum", 0, 1, output,
                                                     workspaceSize, executor);
}

aclnnStatus aclnnMyProduct(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream) {
    return aclnnQuantMatmulAllReduce(workspace, workspaceSize, executor, stream);
}
