// A program that relies on the operator's header for everything else, as the vendor's samples do, and whose ranks
// release their devices without waiting for each other. Inputs are integer ones, which as scales are subnormals.
#include <thread>
#include <vector>

#include "../op_host/op_api/aclnn_quant_matmul_all_reduce_v3.h"

static void Require(bool holds, const std::string &what) {
    if (holds) return;
    const char *message = aclGetRecentErrMsg();
    printf("%s: %s\n", what.c_str(), message ? message : "");
    exit(1);
}

#define OK(call) Require(int(call) == ACL_SUCCESS, #call)

static void RunRank(int32_t device, HcclComm comm, aclrtContext context, aclrtStream stream) {
    std::vector<void *> buffers;
    std::vector<aclTensor *> tensors;
    const auto ones = [&](auto one, aclDataType type, int64_t rows, int64_t columns) {
        const std::vector<decltype(one)> values(rows * columns, one);
        const size_t bytes = values.size() * sizeof one, axes = rows == 1 ? 1 : 2;
        const int64_t shape[] = {rows, columns}, strides[] = {columns, 1};
        OK(aclrtMalloc(&buffers.emplace_back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
        OK(aclrtMemcpy(buffers.back(), bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
        return tensors.emplace_back(aclCreateTensor(shape + 2 - axes, axes, type, strides + 2 - axes, 0,
                                                    aclFormat::ACL_FORMAT_ND, shape + 2 - axes, axes, buffers.back()));
    };
    char group[128];
    OK(aclrtSetCurrentContext(context));
    OK(HcclGetCommName(comm, group));
    const aclTensor *output = ones(uint16_t{1}, aclDataType::ACL_FLOAT16, 32, 128);
    uint64_t bytes;
    aclOpExecutor *executor;
    OK(aclnnQuantMatmulAllReduceV3GetWorkspaceSize(
        ones(int8_t{1}, ACL_INT8, 32, 64), ones(int8_t{1}, ACL_INT8, 64, 128), ones(1, ACL_INT32, 1, 128),
        ones(uint16_t{1}, ACL_FLOAT16, 32, 128), ones(1, ACL_FLOAT, 1, 128), ones(1, ACL_FLOAT, 1, 32),
        ones(uint16_t{1}, ACL_FLOAT16, 1, 128), ones(uint16_t{1}, ACL_FLOAT16, 1, 128), group, "sum", 0, 1, output,
        &bytes, &executor));
    OK(aclrtMalloc(&buffers.emplace_back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclnnQuantMatmulAllReduceV3(buffers.back(), bytes, executor, stream));
    OK(aclrtSynchronizeStreamWithTimeout(stream, 60000));

    std::vector<uint16_t> result(32 * 128);
    OK(aclrtMemcpy(result.data(), 2 * result.size(), buffers[0], 2 * result.size(), ACL_MEMCPY_DEVICE_TO_HOST));
    Require(result == std::vector<uint16_t>(result.size(), 8), "every element is 8 subnormal steps");
    for (aclTensor *tensor : tensors) OK(aclDestroyTensor(tensor));
    for (void *buffer : buffers) OK(aclrtFree(buffer));
    OK(aclrtDestroyStream(stream));
    OK(HcclCommDestroy(comm));
    OK(aclrtDestroyContext(context));
    OK(aclrtResetDevice(device));
}

int main() {
    int32_t devices[] = {0, 1, 2, 3, 4, 5, 6, 7};
    HcclComm comms[8];
    OK(aclInit(nullptr));
    for (int32_t device : devices) OK(aclrtSetDevice(device));
    OK(HcclCommInitAll(8, devices, comms));
    std::vector<std::unique_ptr<std::thread>> threads;
    for (int32_t device : devices) {
        aclrtContext context;
        aclrtStream stream;
        OK(aclrtSetDevice(device));
        OK(aclrtCreateContext(&context, device));
        OK(aclrtCreateStream(&stream));
        threads.push_back(std::make_unique<std::thread>(RunRank, device, comms[device], context, stream));
    }
    for (auto &thread : threads) thread->join();
    OK(aclFinalize());
}
