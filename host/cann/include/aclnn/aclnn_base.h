/* What every operator's header brings with it, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACLNN_ACLNN_BASE_H
#define HCCL_SCHED_ACLNN_ACLNN_BASE_H

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "hccl/hccl.h"

/* Programs written for CANN get these through its headers, and do not include them. */
#ifdef __cplusplus
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#endif

#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000
#define ACLNN_ERR_INNER_TILING_ERROR 561002

#endif
