/* Programs from the operator's source tree include "../op_host/op_api/...", which aclnnop/ on the path leads here. */
#ifndef HCCL_SCHED_OP_HOST_OP_API_ACLNN_QUANT_MATMUL_ALL_REDUCE_V3_H
#define HCCL_SCHED_OP_HOST_OP_API_ACLNN_QUANT_MATMUL_ALL_REDUCE_V3_H

#include "aclnnop/aclnn_quant_matmul_all_reduce_v3.h"

#endif
