/* Devices, contexts, streams and memory, for the model of hccl-sched. */
#ifndef HCCL_SCHED_ACL_ACL_RT_H
#define HCCL_SCHED_ACL_ACL_RT_H

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST = 0,
    ACL_MEMCPY_HOST_TO_DEVICE = 1,
    ACL_MEMCPY_DEVICE_TO_HOST = 2,
    ACL_MEMCPY_DEVICE_TO_DEVICE = 3
} aclrtMemcpyKind;

typedef enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST = 0,
    ACL_MEM_MALLOC_HUGE_ONLY = 1,
    ACL_MEM_MALLOC_NORMAL_ONLY = 2
} aclrtMemMallocPolicy;

aclError aclrtGetDeviceCount(uint32_t *count);
/* Makes the device's default context current. Each call needs one aclrtResetDevice, from any thread. */
aclError aclrtSetDevice(int32_t deviceId);
aclError aclrtGetDevice(int32_t *deviceId);
aclError aclrtResetDevice(int32_t deviceId);
/* Waits for every stream of the current context. */
aclError aclrtSynchronizeDevice(void);

/* The current context belongs to the thread. A new context becomes current. */
aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtGetCurrentContext(aclrtContext *context);
aclError aclrtDestroyContext(aclrtContext context);

/* Where work is queued or awaited, a null stream is the current context's default stream. */
aclError aclrtCreateStream(aclrtStream *stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
/* The time-out is in milliseconds, or -1. Only the time spent waiting for other ranks counts. */
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout);
aclError aclrtDestroyStream(aclrtStream stream);
/* Drops the work that waits for other ranks. */
aclError aclrtDestroyStreamForce(aclrtStream stream);

/* The host cannot dereference a device address. */
aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void *devPtr);
aclError aclrtMallocHost(void **hostPtr, size_t size);
aclError aclrtFreeHost(void *hostPtr);
aclError aclrtMemset(void *devPtr, size_t maxCount, int32_t value, size_t count);
/* Waits for no stream. */
aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind);
/* Host memory must stay as it is until the stream is synchronised. */
aclError aclrtMemcpyAsync(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
