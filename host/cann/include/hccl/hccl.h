/* Communicators within one process, for the model of hccl-sched. */
#ifndef HCCL_SCHED_HCCL_HCCL_H
#define HCCL_SCHED_HCCL_HCCL_H

#include "acl/acl.h"
#include "hccl/hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Rank i is on devices[i], and gets comms[i]. */
HcclResult HcclCommInitAll(uint32_t ndev, int32_t *devices, HcclComm *comms);
/* commName has room for COMM_NAME_MAX_LENGTH bytes. Operators take the name as their group. */
HcclResult HcclGetCommName(HcclComm comm, char *commName);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t *rankSize);
HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank);
HcclResult HcclCommDestroy(HcclComm comm);
const char *HcclGetErrorString(HcclResult code);

#ifdef __cplusplus
}
#endif

#endif
