/* The runtime, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACL_ACL_H
#define HCCL_SCHED_ACL_ACL_H

#include "acl/acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the environment, and ignores the file. It may be called again after aclFinalize. */
aclError aclInit(const char *configPath);
aclError aclFinalize(void);

/* Why this thread's last failing call failed, or null. Reading clears it; the text lasts until the next reading. */
const char *aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif

#endif
