// Checks, named scenarios, and the set-up that a host program with a thread per rank goes through.
#pragma once

#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "aclnnop/aclnn_quant_matmul_all_reduce_v3.h"
#include "hccl_sched/cann.h"

inline void Check(bool holds, const char *what, const char *file, int line, const std::string &detail = "") {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s %s\n", file, line, what, detail.c_str());
    _Exit(1);
}

inline void CheckCode(int code, int expected, const char *words, const char *what, const char *file, int line) {
    if (code == 0 && expected == 0) return;
    const char *recent = aclGetRecentErrMsg();
    const std::string message = recent ? recent : "";
    Check(code == expected && message.find(words) != std::string::npos, what, file, line,
          "gave " + std::to_string(code) + ": " + message);
}

#define CHECK(...) Check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(call) CheckCode(call, 0, "", #call, __FILE__, __LINE__)
// The call returns `code`, and aclGetRecentErrMsg contains `words`.
#define FAILS(call, code, words) CheckCode(call, code, words, #call, __FILE__, __LINE__)

inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(name)                                                 \
    static void name();                                                \
    static const bool name##_listed = (scenarios[#name] = name, true); \
    static void name()

using Shape = std::vector<int64_t>;

struct Buffer {
    void *address = nullptr;
    size_t bytes;

    explicit Buffer(size_t size) : bytes(size) { OK(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST)); }
    template <class T>
    explicit Buffer(const std::vector<T> &values) : Buffer(values.size() * sizeof(T)) {
        OK(aclrtMemcpy(address, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() {
        if (address) Free();
    }

    void Free() {
        OK(aclrtFree(address));
        address = nullptr;
    }

    template <class T>
    std::vector<T> Read() const {
        std::vector<T> values(bytes / sizeof(T));
        OK(aclrtMemcpy(values.data(), bytes, address, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }
};

struct View {
    aclTensor *handle;

    View(void *address, aclDataType type, const Shape &shape, const Shape &strides = {}, int64_t offset = 0)
        : handle(aclCreateTensor(shape.data(), shape.size(), type, strides.empty() ? nullptr : strides.data(), offset,
                                 ACL_FORMAT_ND, shape.data(), shape.size(), address)) {
        CHECK(handle != nullptr);
    }
    View(const View &) = delete;
    ~View() { OK(aclDestroyTensor(handle)); }
    operator aclTensor *() const { return handle; }
};

struct Tensor : Buffer, View {
    template <class T>
    Tensor(const std::vector<T> &values, aclDataType type, const Shape &shape, const Shape &strides = {})
        : Buffer(values), View(address, type, shape, strides) {}
};

// What a first phase returns.
struct Plan {
    uint64_t bytes = 0;
    aclOpExecutor *executor = nullptr;
};

struct Rank {
    int32_t id;
    HcclComm comm;
    aclrtContext context;
    aclrtStream stream;
    char group[COMM_NAME_MAX_LENGTH];

    void Enter() const { OK(aclrtSetCurrentContext(context)); }
    aclError Sync(int32_t milliseconds = 60000) const { return aclrtSynchronizeStreamWithTimeout(stream, milliseconds); }

    // Runs a second phase to its end.
    template <class Launch>
    void Run(Launch launch, const Plan &plan) const {
        Buffer workspace(plan.bytes + 1);
        OK(launch(workspace.address, plan.bytes, plan.executor, stream));
        OK(Sync());
    }
};

// An initialised runtime with one communicator. At its end, nothing may be left unreleased.
struct World {
    std::vector<Rank> ranks;

    explicit World(int32_t count, const char *platform = "") : ranks(count) {
        setenv("HCCL_SCHED_PLATFORM", platform, 1);
        OK(aclInit(nullptr));
        std::vector<int32_t> devices;
        std::vector<HcclComm> comms(count);
        for (int32_t id = 0; id < count; id++) devices.push_back(id);
        for (int32_t id : devices) OK(aclrtSetDevice(id));
        OK(HcclCommInitAll(count, devices.data(), comms.data()));
        for (int32_t id : devices) {
            Rank &rank = ranks[id];
            rank.id = id;
            rank.comm = comms[id];
            OK(aclrtCreateContext(&rank.context, id));
            OK(aclrtCreateStream(&rank.stream));
            OK(HcclGetCommName(rank.comm, rank.group));
        }
    }

    ~World() {
        for (Rank &rank : ranks) {
            rank.Enter();
            if (rank.stream) OK(aclrtDestroyStream(rank.stream));
            if (rank.comm) OK(HcclCommDestroy(rank.comm));
            OK(aclrtDestroyContext(rank.context));
            OK(aclrtResetDevice(rank.id));
        }
        OK(hcclSchedCheckReleased());
        OK(aclFinalize());
    }

    Rank &operator[](int id) {
        ranks[id].Enter();
        return ranks[id];
    }

    template <class Body>
    void OnEveryRank(Body body) {
        std::vector<std::thread> threads;
        for (const Rank &rank : ranks) threads.emplace_back([&, id = rank.id] { body((*this)[id]); });
        for (std::thread &thread : threads) thread.join();
    }
};

inline const uint64_t kPackedOne = 0x3F800000;

// Case 1 on one rank, with x1 all `value` and x2 all 1. An output element is k times the sum of the ranks' values.
struct Product {
    static constexpr int64_t k = 4, n = 8;
    const Rank &rank;
    Tensor x1, x2, scale, output;
    Plan plan;
    std::unique_ptr<Buffer> workspace;

    explicit Product(const Rank &on, int8_t value = 1, int64_t m = 2)
        : rank(on),
          x1(std::vector<int8_t>(m * k, value), ACL_INT8, {m, k}),
          x2(std::vector<int8_t>(k * n, 1), ACL_INT8, {k, n}),
          scale(std::vector<uint64_t>{kPackedOne}, ACL_UINT64, {1}),
          output(std::vector<uint16_t>(m * n), ACL_FLOAT16, {m, n}) {}

    aclnnStatus Prepare(const char *group, const aclTensor *left) {
        return aclnnQuantMatmulAllReduceV3GetWorkspaceSize(left, x2, nullptr, nullptr, scale, nullptr, nullptr, nullptr,
                                                           group, "sum", 0, 1, output, &plan.bytes, &plan.executor);
    }

    Product &Prepared(const char *group = nullptr, const aclTensor *left = nullptr) {
        OK(Prepare(group ? group : rank.group, left ? left : x1.handle));
        if (!workspace) workspace = std::make_unique<Buffer>(plan.bytes);
        return *this;
    }

    aclnnStatus Launch() { return LaunchOn(rank.stream); }
    aclnnStatus LaunchOn(aclrtStream stream) {
        return aclnnQuantMatmulAllReduceV3(workspace->address, plan.bytes, plan.executor, stream);
    }

    bool Holds(float value) const {
        const auto found = output.Read<uint16_t>();
        return found == std::vector<uint16_t>(found.size(), aclFloatToFloat16(value));
    }
};
