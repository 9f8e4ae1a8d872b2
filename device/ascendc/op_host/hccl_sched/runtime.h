// What host code uses of the runtime. A tiling has no device, so the calls that need one are only declared.
#pragma once

#include <cstddef>
#include <cstdint>

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;

enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
};
enum acldumpType { AIC_ERR_BRIEF_DUMP = 1, AIC_ERR_NORM_DUMP, AIC_ERR_DETAIL_DUMP, DATA_DUMP, OVERFLOW_DUMP };
struct aclrtExceptionInfo;

extern "C" {
const char* aclrtGetSocName();
// Every package is of the release in versions.h.
aclError aclsysGetVersionNum(const char* package, int32_t* version);

aclError aclrtGetDevice(int32_t* device);
aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind);
aclError aclrtGetArgsFromExceptionInfo(const aclrtExceptionInfo* info, void** arguments, uint32_t* bytes);
uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo* info);
uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo* info);
uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo* info);
const char* acldumpGetPath(acldumpType type);
}
