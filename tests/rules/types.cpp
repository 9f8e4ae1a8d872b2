// Every element type of every collective, and every reduction, with two rounds and a stride.
// case: --platform a2,a3,950 --ranks 3 -DCASE=copies => pass
// case: --platform 950 --ranks 3 -DCASE=aicpu+copies => pass with unsupported-call
// case: --platform 950 --ranks 3 -DCASE=uint16 => pass with unsupported-type
// case: --platform a2,a3,950 --ranks 3 -DCASE=reductions => pass
// case: --platform 950 --ranks 3 -DCASE=aicpu+reductions => pass with unsupported-call
// case: --platform 950 --ranks 3 -DCASE=widening => pass
// case: --platform 950 --ranks 3 -DCASE=widening+widening_twice => pass with unsupported-type
#include "common.h"

constexpr uint32_t kCount = 5, kStride = 12, kBytes = 8 * kStride * 4;
constexpr uint32_t kSizes[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16, 0, 1, 1, 1, 1};

template <HcclServerType server>
__global__ __aicore__ void Typed(GM_ADDR x, GM_ADDR y, HcclCMDType op, HcclDataType type, HcclReduceOp reduce,
                                 uint8_t repeat, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    const HcclHandle handle = op == HCCL_CMD_ALLGATHER  ? hccl.AllGather(x, y, kCount, type, kStride, repeat)
                              : op == HCCL_CMD_ALLTOALL ? hccl.AlltoAll(x, y, kCount, type, kStride, repeat)
                              : op == HCCL_CMD_ALLREDUCE
                                  ? hccl.AllReduce(x, y, kCount, type, reduce, repeat)
                                  : hccl.ReduceScatter(x, y, kCount, type, reduce, kStride, repeat);
    for (uint32_t round = 0; round < repeat; round++) hccl.Commit(handle), hccl.Wait(handle);
    SyncAll();
    hccl.Finalize();
}

inline uint8_t Byte(uint32_t rank, uint32_t at) { return 1 + (83 * rank + at) % 251; }

void CheckCopy(Rank& rank, HcclCMDType op, HcclDataType type) {
    GM_ADDR x = rank.Alloc("x", kBytes);
    GM_ADDR y = Zeros(rank, kBytes, "y");
    for (uint32_t i = 0; i < kBytes; i++) x[i] = Byte(rank.Id(), i);
    rank.Launch(ON_SERVER(Typed), x, y, op, type, kSum, 2, MakeTiling(rank, Config(op, type)));
    const uint32_t stride = kStride * kSizes[type], start = op == HCCL_CMD_ALLTOALL ? rank.Id() * stride : 0;
    for (uint32_t i = 0; i < kBytes; i++) {
        const bool sent = i / stride < rank.Count() && i % stride < 2 * kCount * kSizes[type];
        rank.Expect(y[i] == (sent ? Byte(i / stride, start + i % stride) : 0), "a copy moves exactly its bytes");
    }
}

// `encode` gives the input element for a small integer.
template <class Out, class Encode>
void CheckReduction(Rank& rank, HcclCMDType op, HcclDataType from, HcclDataType to, Encode encode) {
    const uint8_t repeat = from == to || Is("widening_twice") ? 2 : 1;
    const auto number = [](uint32_t of, uint32_t i) { return static_cast<int>((5 * of + 3 * i) % 7) - 3; };
    for (HcclReduceOp reduce : {HCCL_REDUCE_SUM, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN}) {
        auto* x = reinterpret_cast<decltype(encode(0))*>(rank.Alloc("x", kBytes));
        auto* y = reinterpret_cast<Out*>(rank.Alloc("y", repeat * kCount * sizeof(Out)));
        for (uint32_t i = 0; i < rank.Count() * kStride; i++) x[i] = encode(number(rank.Id(), i));
        auto config = Config(op);
        config.SetReduceType(reduce, to, from);
        rank.Launch(ON_SERVER(Typed), x, y, op, from, reduce, repeat, MakeTiling(rank, config));
        for (uint32_t i = 0; i < repeat * kCount; i++) {
            const uint32_t at = i + (op == HCCL_CMD_ALLREDUCE ? 0 : rank.Id() * kStride);
            int expected = number(0, at);
            for (uint32_t p = 1; p < rank.Count(); p++) {
                const int next = number(p, at);
                expected = reduce == kSum                                     ? expected + next
                           : (next > expected) == (reduce == HCCL_REDUCE_MAX) ? next
                                                                              : expected;
            }
            rank.Expect(static_cast<float>(y[i]) == expected, "a reduction gives the exact result");
        }
    }
}

template <class T>
void CheckReductions(Rank& rank, HcclDataType type) {
    for (HcclCMDType op : {HCCL_CMD_ALLREDUCE, HCCL_CMD_REDUCE_SCATTER}) {
        CheckReduction<T>(rank, op, type, type, [](int number) { return static_cast<T>(number); });
    }
}

// `codes` are the bytes of 0, 1, 2 and 3 in a format with a sign bit.
void CheckWidening(Rank& rank, HcclDataType from, std::initializer_list<uint8_t> codes) {
    const auto encode = [=](int n) -> uint8_t { return codes.size() == 0 ? n : codes.begin()[abs(n)] | (n < 0) << 7; };
    CheckReduction<half>(rank, HCCL_CMD_REDUCE_SCATTER, from, HCCL_DATA_TYPE_FP16, encode);
    CheckReduction<bfloat16_t>(rank, HCCL_CMD_REDUCE_SCATTER, from, HCCL_DATA_TYPE_BFP16, encode);
    CheckReduction<float>(rank, HCCL_CMD_REDUCE_SCATTER, from, HCCL_DATA_TYPE_FP32, encode);
}

HCCL_SCHED_HOST(rank) {
    const bool ccu = kNative == kCcu && !Is("aicpu");
    for (int type = 0; type <= HCCL_DATA_TYPE_FP8E8M0 && Is("copies"); type++) {
        const bool notOnCcu =
            type == HCCL_DATA_TYPE_UINT64 || type == HCCL_DATA_TYPE_FP8E8M0 || type == HCCL_DATA_TYPE_UINT16;
        if (type == HCCL_DATA_TYPE_INT128 || kSizes[type] == 0 || (ccu && notOnCcu)) continue;
        for (HcclCMDType op : {HCCL_CMD_ALLGATHER, HCCL_CMD_ALLTOALL})
            CheckCopy(rank, op, static_cast<HcclDataType>(type));
    }
    if (Is("uint16")) CheckCopy(rank, HCCL_CMD_ALLGATHER, HCCL_DATA_TYPE_UINT16);
    if (Is("reductions")) {
        if (!ccu) CheckReductions<int8_t>(rank, HCCL_DATA_TYPE_INT8);
        CheckReductions<int16_t>(rank, HCCL_DATA_TYPE_INT16);
        CheckReductions<int32_t>(rank, HCCL_DATA_TYPE_INT32);
        CheckReductions<half>(rank, HCCL_DATA_TYPE_FP16);
        CheckReductions<bfloat16_t>(rank, HCCL_DATA_TYPE_BFP16);
        CheckReductions<float>(rank, HCCL_DATA_TYPE_FP32);
    }
    if (Is("widening")) {
        CheckWidening(rank, HCCL_DATA_TYPE_INT8, {});
        CheckWidening(rank, HCCL_DATA_TYPE_FP8E4M3, {0, 0x38, 0x40, 0x44});
        CheckWidening(rank, HCCL_DATA_TYPE_FP8E5M2, {0, 0x3c, 0x40, 0x42});
        CheckWidening(rank, HCCL_DATA_TYPE_HIF8, {0, 0x08, 0x10, 0x14});
    }
}
