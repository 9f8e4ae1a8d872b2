/* Help for tests that only the model of hccl-sched offers. CANN has none of these. */
#ifndef HCCL_SCHED_CANN_H
#define HCCL_SCHED_CANN_H

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if a device, context, stream, communicator, buffer, tensor, array or executor has not been released;
 * aclGetRecentErrMsg then counts them. Call it before aclFinalize, which releases most of them. */
aclError hcclSchedCheckReleased(void);

/* Makes one call fail: that of `function` (null: any) on `device` (-1: any) that follows `skip` such calls.
 * A call is on the device that it names, or else on the thread's current one. A function that releases something still
 * does so. A new request replaces the one before. */
void hcclSchedInjectFailure(const char *function, int32_t device, uint32_t skip);

/* Withdraws the request. Returns 1 if it was still waiting for its call, and otherwise 0. */
int hcclSchedCancelFailure(void);

#ifdef __cplusplus
}
#endif

#endif
