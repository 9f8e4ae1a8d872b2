// Tests of a tensor-parallel linear layer, with a thread per rank. Only CANN's API is used.
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_quant_matmul_all_reduce_v3.h"
#include "hccl/hccl.h"

namespace {

constexpr int kRanks = 4;
constexpr int64_t kRows = 8, kDepth = 16, kColumns = 32;

std::shared_ptr<void> Allocate(size_t bytes) {
    void *address = nullptr;
    if (bytes > 0) {
        EXPECT_EQ(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    }
    return {address, [](void *taken) { if (taken) aclrtFree(taken); }};
}

// A vector or a matrix on the current device, with one value in every element.
struct Filled {
    std::shared_ptr<void> memory;
    std::shared_ptr<aclTensor> tensor;

    template <class T>
    Filled(T value, aclDataType type, const std::vector<int64_t> &shape) {
        const std::vector<T> values(shape.size() == 2 ? shape[0] * shape[1] : shape[0], value);
        const auto strides = shape.size() == 2 ? std::vector<int64_t>{shape[1], 1} : std::vector<int64_t>{1};
        const size_t bytes = values.size() * sizeof(T);
        memory = Allocate(bytes);
        EXPECT_EQ(aclrtMemcpy(memory.get(), bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE), ACL_SUCCESS);
        tensor.reset(aclCreateTensor(shape.data(), shape.size(), type, strides.data(), 0, ACL_FORMAT_ND, shape.data(),
                                     shape.size(), memory.get()),
                     aclDestroyTensor);
    }
};

struct Outcome {
    aclError status = ACL_SUCCESS;
    std::string message;
    std::vector<aclFloat16> output = std::vector<aclFloat16>(kRows * kColumns);
};

// One rank's part of the layer. Its activations are all rank + 1, its weights 2, and its scales 0.5 and 0.25.
Outcome RunLayer(int rank, HcclComm comm, int32_t timeoutMs) {
    aclrtStream stream = nullptr;
    char group[128];
    EXPECT_EQ(aclrtSetDevice(rank), ACL_SUCCESS);
    EXPECT_EQ(aclrtCreateStream(&stream), ACL_SUCCESS);
    EXPECT_EQ(HcclGetCommName(comm, group), HCCL_SUCCESS);
    const Filled x1(int8_t(rank + 1), ACL_INT8, {kRows, kDepth}), x2(int8_t(2), ACL_INT8, {kDepth, kColumns});
    const Filled columnScale(0.5f, ACL_FLOAT, {kColumns}), rowScale(0.25f, ACL_FLOAT, {kRows});
    const Filled output(aclFloat16(0), ACL_FLOAT16, {kRows, kColumns});

    Outcome outcome;
    uint64_t bytes = 0;
    aclOpExecutor *executor = nullptr;
    aclError &status = outcome.status;
    status = aclnnQuantMatmulAllReduceV3GetWorkspaceSize(x1.tensor.get(), x2.tensor.get(), nullptr, nullptr,
                                                         columnScale.tensor.get(), rowScale.tensor.get(), nullptr,
                                                         nullptr, group, "sum", 0, 1, output.tensor.get(), &bytes,
                                                         &executor);
    const auto workspace = Allocate(bytes);
    if (status == ACL_SUCCESS) status = aclnnQuantMatmulAllReduceV3(workspace.get(), bytes, executor, stream);
    if (status == ACL_SUCCESS) status = aclrtSynchronizeStreamWithTimeout(stream, timeoutMs);
    bytes = outcome.output.size() * sizeof(aclFloat16);
    if (status == ACL_SUCCESS) {
        status = aclrtMemcpy(outcome.output.data(), bytes, output.memory.get(), bytes, ACL_MEMCPY_DEVICE_TO_HOST);
    }
    if (const char *message = aclGetRecentErrMsg()) outcome.message = message;
    EXPECT_EQ(aclrtDestroyStreamForce(stream), ACL_SUCCESS);
    return outcome;
}

class Linear : public testing::Test {
protected:
    void SetUp() override {
        int32_t devices[kRanks];
        ASSERT_EQ(aclInit(nullptr), ACL_SUCCESS);
        for (int rank = 0; rank < kRanks; rank++) ASSERT_EQ(aclrtSetDevice(devices[rank] = rank), ACL_SUCCESS);
        ASSERT_EQ(HcclCommInitAll(kRanks, devices, comms_), HCCL_SUCCESS);
    }

    void TearDown() override {
        for (int rank = 0; rank < kRanks; rank++) {
            EXPECT_EQ(HcclCommDestroy(comms_[rank]), HCCL_SUCCESS);
            EXPECT_EQ(aclrtResetDevice(rank), ACL_SUCCESS);
        }
        EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
    }

    std::vector<Outcome> RunFirstRanks(int count, int32_t timeoutMs) {
        std::vector<Outcome> outcomes(count);
        std::vector<std::thread> threads;
        for (int rank = 0; rank < count; rank++) {
            threads.emplace_back([&, rank] {
                outcomes[rank] = RunLayer(rank, comms_[rank], timeoutMs);
                EXPECT_EQ(aclrtResetDevice(rank), ACL_SUCCESS);
            });
        }
        for (std::thread &thread : threads) thread.join();
        return outcomes;
    }

    HcclComm comms_[kRanks] = {};
};

TEST_F(Linear, EveryRankGetsTheSum) {
    const aclFloat16 sum = aclFloatToFloat16((1 + 2 + 3 + 4) * 2 * kDepth * 0.5f * 0.25f);
    for (const Outcome &outcome : RunFirstRanks(kRanks, 60000)) {
        ASSERT_EQ(outcome.status, ACL_SUCCESS) << outcome.message;
        EXPECT_EQ(outcome.output, std::vector<aclFloat16>(kRows * kColumns, sum));
    }
}

TEST_F(Linear, TheOthersTimeOutWhenARankIsMissing) {
    for (const Outcome &outcome : RunFirstRanks(kRanks - 1, 100)) {
        EXPECT_EQ(outcome.status, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
        EXPECT_NE(outcome.message.find("rank 3"), std::string::npos) << outcome.message;
    }
}

}  // namespace
