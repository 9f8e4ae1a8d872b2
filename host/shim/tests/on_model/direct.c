/* Stands for the functions of direct launch, which the model lacks since it cannot run device code. Its one kernel
 * copies a byte for each block. Each function calls the model, where failures are injected and leaks counted. */
#include <string.h>

#include "hccl/hccl.h"

static char kernel;

static aclError Touch(void) {
    int32_t device;
    return aclrtGetDevice(&device);
}

aclError aclrtBinaryLoadFromFile(const char *path, void *options, void **binary) {
    if (path[0] != '/' || options) return ACL_ERROR_INVALID_PARAM;
    return aclrtMalloc(binary, 1, ACL_MEM_MALLOC_HUGE_FIRST);
}

aclError aclrtBinaryUnLoad(void *binary) { return aclrtFree(binary); }

aclError aclrtBinaryGetFunction(void *binary, const char *name, void **function) {
    *function = &kernel;
    return binary && strcmp(name, "copy") == 0 ? Touch() : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtBinaryGetFunctionByEntry(void *binary, uint64_t key, void **function) {
    *function = &kernel;
    return binary && key == 1000 ? Touch() : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtGetHardwareSyncAddr(void **address) {
    *address = (void *)0x5000;
    return Touch();
}

HcclResult HcclAllocComResourceByTiling(HcclComm comm, void *stream, void *tiling, void **context) {
    uint32_t rank = 0;
    const HcclResult result = HcclGetRankId(comm, &rank);
    *context = (void *)(uintptr_t)(*(uint32_t *)tiling + rank);
    return stream ? result : HCCL_E_PTR;
}

aclError aclrtLaunchKernelWithHostArgs(void *function, uint32_t blocks, aclrtStream stream, void *config,
                                       void *arguments, size_t bytes, void *placeholders, size_t count) {
    void **const words = arguments;
    if (function != &kernel || config || bytes != 16 || placeholders || count) return ACL_ERROR_INVALID_PARAM;
    return aclrtMemcpyAsync(words[1], blocks, words[0], blocks, ACL_MEMCPY_DEVICE_TO_DEVICE, stream);
}
