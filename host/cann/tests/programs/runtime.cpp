// Devices, contexts, memory and communicators.
#include "harness.h"

SCENARIO(the_environment_picks_the_chip) {
    const auto chip = [](const char *platform, const std::string &name, uint32_t devices) {
        World world(1, platform);
        uint32_t count = 0;
        OK(aclrtGetDeviceCount(&count));
        CHECK(aclrtGetSocName() == name && count == devices);
        FAILS(aclrtSetDevice(devices), ACL_ERROR_RT_INVALID_DEVICEID, "there is no device");
        FAILS(aclrtSetDevice(-1), ACL_ERROR_RT_INVALID_DEVICEID, "there is no device -1");
    };
    chip("", "Ascend950", 64);
    chip("950", "Ascend950", 64);
    chip(" A2\r", "Ascend910B3", 8);
    setenv("ASCEND_RT_VISIBLE_DEVICES", "4,5,7", 1);
    chip("a2", "Ascend910B3", 3);
    for (const char *platform : {"a3", "910"}) {
        setenv("HCCL_SCHED_PLATFORM", platform, 1);
        FAILS(aclInit(nullptr), ACL_ERROR_INVALID_PARAM, "must be a2 or 950");
    }
}

SCENARIO(initialisation_comes_first_and_once) {
    FAILS(aclrtSetDevice(0), ACL_ERROR_UNINITIALIZE, "call aclInit");
    FAILS(aclFinalize(), ACL_ERROR_UNINITIALIZE, "call aclInit");
    OK(aclInit(nullptr));
    FAILS(aclInit(nullptr), ACL_ERROR_REPEAT_INITIALIZE, "already");
    OK(aclrtSetDevice(0));
    aclrtStream old;
    OK(aclrtCreateStream(&old));
    OK(aclFinalize());
    World world(1);
    FAILS(aclrtSynchronizeStream(old), ACL_ERROR_RT_STREAM_CONTEXT, "destroyed");
}

SCENARIO(the_context_and_the_message_belong_to_the_thread) {
    World world(2);
    world[1];
    CHECK(aclrtFree(nullptr) != ACL_SUCCESS);
    std::thread([&] {
        CHECK(aclGetRecentErrMsg() == nullptr);
        void *address;
        FAILS(aclrtMalloc(&address, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_CONTEXT_NULL, "no current context");
        world[0];
    }).join();
    CHECK(aclGetRecentErrMsg() == std::string("aclrtFree: devPtr is null"));
    CHECK(aclGetRecentErrMsg() == nullptr);
    int32_t device;
    aclrtContext context;
    OK(aclrtGetDevice(&device));
    OK(aclrtGetCurrentContext(&context));
    CHECK(device == 1 && context == world.ranks[1].context);
}

SCENARIO(a_device_stays_open_until_its_last_reset) {
    OK(aclInit(nullptr));
    OK(aclrtSetDevice(3));
    OK(aclrtSetDevice(3));
    OK(aclrtResetDevice(3));
    OK(aclrtSynchronizeStream(nullptr));
    aclrtContext context;
    OK(aclrtGetCurrentContext(&context));
    FAILS(aclrtDestroyContext(context), ACL_ERROR_INVALID_PARAM, "default");
    OK(aclrtResetDevice(3));
    FAILS(aclrtSynchronizeStream(nullptr), ACL_ERROR_RT_CONTEXT_NULL, "no current context");
    OK(hcclSchedCheckReleased());
}

SCENARIO(null_destroyed_and_foreign_handles_are_refused) {
    World world(1);
    FAILS(aclrtCreateStream(nullptr), ACL_ERROR_INVALID_PARAM, "stream is null");
    FAILS(aclrtCreateContext(nullptr, 0), ACL_ERROR_INVALID_PARAM, "context is null");
    FAILS(aclrtSetCurrentContext(nullptr), ACL_ERROR_INVALID_PARAM, "context is null");
    FAILS(aclrtDestroyStream(nullptr), ACL_ERROR_INVALID_PARAM, "stream is null");
    FAILS(aclrtDestroyStream(world[0].context), ACL_ERROR_RT_STREAM_CONTEXT, "never was a stream");
    FAILS(aclDestroyTensor(nullptr), ACLNN_ERR_PARAM_NULLPTR, "tensor is null");
    FAILS(HcclCommDestroy(nullptr), HCCL_E_PTR, "comm is null");
    CHECK(aclCreateTensor(nullptr, 2, ACL_INT8, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr) == nullptr);
    CHECK(aclCreateIntArray(nullptr, 2) == nullptr);

    aclrtContext context;
    aclrtStream stream;
    OK(aclrtCreateContext(&context, 0));
    OK(aclrtCreateStream(&stream));
    OK(aclrtDestroyContext(context));
    FAILS(aclrtDestroyContext(context), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
    FAILS(aclrtSetCurrentContext(context), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
    FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_CONTEXT, "context was destroyed");
    FAILS(hcclSchedCheckReleased(), ACL_ERROR_INVALID_PARAM, "devices: 1, contexts: 1, streams: 2, communicators: 1");
    OK(aclrtDestroyStream(stream));
    FAILS(aclrtDestroyStream(stream), ACL_ERROR_RT_STREAM_CONTEXT, "destroyed");
    FAILS(aclrtDestroyStreamForce(stream), ACL_ERROR_RT_STREAM_CONTEXT, "destroyed");
}

SCENARIO(communicators_need_distinct_devices_that_exist) {
    World world(1, "a2");
    HcclComm comms[2];
    int32_t twice[] = {1, 1}, absent[] = {0, 8}, reversed[] = {5, 2};
    FAILS(HcclCommInitAll(2, twice, comms), HCCL_E_PARA, "device 1 is listed twice");
    FAILS(HcclCommInitAll(2, absent, comms), HCCL_E_PARA, "there is no device 8");
    FAILS(HcclCommInitAll(0, reversed, comms), HCCL_E_PARA, "ndev is 0");
    FAILS(HcclCommInitAll(2, nullptr, comms), HCCL_E_PTR, "devices is null");
    FAILS(HcclCommInitAll(2, reversed, nullptr), HCCL_E_PTR, "comms is null");
    OK(HcclCommInitAll(2, reversed, comms));
    uint32_t rank, size;
    char name[COMM_NAME_MAX_LENGTH];
    OK(HcclGetRankId(comms[1], &rank));
    OK(HcclGetRankSize(comms[1], &size));
    OK(HcclGetCommName(comms[1], name));
    CHECK(rank == 1 && size == 2 && strcmp(name, world[0].group) != 0);
    FAILS(HcclGetCommName(comms[1], nullptr), HCCL_E_PTR, "commName is null");
    for (HcclComm comm : comms) OK(HcclCommDestroy(comm));
    FAILS(HcclGetCommName(comms[0], name), HCCL_E_PARA, "destroyed");
    FAILS(HcclCommDestroy(comms[0]), HCCL_E_PARA, "destroyed");
    CHECK(HcclGetErrorString(HCCL_E_PTR) == std::string("null pointer"));
}

SCENARIO(copies_go_every_way_and_may_overlap) {
    World world(1);
    Buffer device(std::vector<char>{'a', 'b', 'c', 'd', 'e', 'f'});
    char *const at = static_cast<char *>(device.address);
    OK(aclrtMemcpy(at + 1, 5, at, 3, ACL_MEMCPY_DEVICE_TO_DEVICE));
    OK(aclrtMemset(at + 5, 1, 'z', 1));
    void *pinned;
    char text[7] = {};
    OK(aclrtMallocHost(&pinned, 6));
    OK(aclrtMemcpyAsync(pinned, 6, at, 6, ACL_MEMCPY_DEVICE_TO_HOST, nullptr));
    OK(aclrtSynchronizeDevice());
    OK(aclrtMemcpy(text, 6, pinned, 6, ACL_MEMCPY_HOST_TO_HOST));
    CHECK(text == std::string("aabcez"));
    OK(aclrtFreeHost(pinned));
    FAILS(aclrtFreeHost(pinned), ACL_ERROR_INVALID_PARAM, "freed already");
}

SCENARIO(a_copy_out_of_bounds_moves_nothing) {
    World world(1);
    const std::vector<char> before(16, 7);
    Buffer device(before), next(16);
    char *const at = static_cast<char *>(device.address);
    char host[32] = {};
    const int bad = ACL_ERROR_INVALID_PARAM;
    FAILS(aclrtMemcpy(at, 8, host, 9, ACL_MEMCPY_HOST_TO_DEVICE), bad, "count is 9, but destMax is 8");
    FAILS(aclrtMemcpy(at, 32, host, 17, ACL_MEMCPY_HOST_TO_DEVICE), bad, "dst is out of bounds: bytes 0 to 17 of");
    FAILS(aclrtMemcpy(host, 32, at + 12, 5, ACL_MEMCPY_DEVICE_TO_HOST), bad, "src is out of bounds: bytes 12 to 17");
    FAILS(aclrtMemcpy(at + 16, 1, host, 1, ACL_MEMCPY_HOST_TO_DEVICE), bad, "out of bounds");
    FAILS(aclrtMemcpy(at + 1, SIZE_MAX, host, SIZE_MAX, ACL_MEMCPY_HOST_TO_DEVICE), bad, "out of bounds");
    FAILS(aclrtMemcpyAsync(at, 32, host, 17, ACL_MEMCPY_HOST_TO_DEVICE, nullptr), bad, "out of bounds");
    FAILS(aclrtMemset(at, 32, 0, 17), bad, "out of bounds");
    FAILS(aclrtMemcpy(host, 8, at, 8, ACL_MEMCPY_HOST_TO_DEVICE), bad, "dst is not in device memory");
    FAILS(aclrtMemcpy(host, 8, at, 8, ACL_MEMCPY_HOST_TO_HOST), bad, "src is device memory");
    FAILS(aclrtMemcpy(at, 8, nullptr, 8, ACL_MEMCPY_HOST_TO_DEVICE), bad, "src is null");
    CHECK(device.Read<char>() == before && host[0] == 0);

    void *pinned;
    OK(aclrtMallocHost(&pinned, 8));
    FAILS(aclrtMemcpy(pinned, 16, at, 16, ACL_MEMCPY_DEVICE_TO_HOST), bad, "of a buffer of 8");
    OK(aclrtFreeHost(pinned));
}

SCENARIO(freed_memory_is_never_found_again) {
    World world(1);
    Buffer first(64);
    void *const stale = first.address;
    FAILS(aclrtFree(static_cast<char *>(stale) + 1), ACL_ERROR_INVALID_PARAM, "did not come from aclrtMalloc");
    first.Free();
    Buffer second(64);
    char byte;
    FAILS(aclrtFree(stale), ACL_ERROR_INVALID_PARAM, "freed already");
    FAILS(aclrtMemcpy(&byte, 1, stale, 1, ACL_MEMCPY_DEVICE_TO_HOST), ACL_ERROR_INVALID_PARAM, "was freed");
    void *address;
    FAILS(aclrtMalloc(&address, 0, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM, "size is 0");
    FAILS(aclrtMalloc(&address, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_MEMORY_ALLOCATION, "bytes free");
}

SCENARIO(an_injected_failure_hits_one_chosen_call) {
    World world(2);
    hcclSchedInjectFailure("aclrtMalloc", 1, 1);
    world[0];
    Buffer other_device(8), other_device_again(8);
    world[1];
    Buffer skipped(8);
    void *address;
    FAILS(aclrtMalloc(&address, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_INTERNAL_ERROR, "injected");
    Buffer afterwards(8);
    CHECK(hcclSchedCancelFailure() == 0);
    hcclSchedInjectFailure(nullptr, -1, 0);
    CHECK(hcclSchedCancelFailure() == 1);
}
