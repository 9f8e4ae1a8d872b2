// The arguments of a collective, on one rank and across ranks. The operation is AllReduce unless the case names one.
// case: --platform a2,a3 -DCASE=int8 => pass
// case: --platform 950 -DCASE=int8 => unsupported-type
// case: --platform 950 -DCASE=scatter+int8 => unsupported-type
// case: --platform a2,a3,950 -DCASE=int64 => unsupported-type
// case: --platform a2,950 -DCASE=scatter+uint64 => unsupported-type
// case: --platform a2,950 -DCASE=gather+int128 => unsupported-type
// case: --platform a2,950 -DCASE=gather+type_13 => unsupported-type
// case: --platform a2 -DCASE=gather+uint64 => pass
// case: --platform 950 -DCASE=gather+uint64 => unsupported-type
// case: --platform 950 -DCASE=exchange+e8m0 => unsupported-type
// case: --platform 950 -DCASE=gather+int8+widen => unsupported-type
// case: --platform 950 -DCASE=int8+widen => unsupported-type
// case: --platform 950 -DCASE=scatter+widen => unsupported-type
// case: --platform a2,a3,950 -DCASE=product => unsupported-op
// case: --platform a2,950 -DCASE=scatter+product => unsupported-op
// case: --platform a2 -DCASE=reserved_op => unsupported-op
// case: --platform 950 -DCASE=default_tiling+gather => tiling-arg-mismatch
// case: --platform 950 -DCASE=tiling_max => tiling-arg-mismatch
// case: --platform 950 -DCASE=aicpu+tiling_max => pass with unsupported-call
// case: --platform a2,a3 -DCASE=default_tiling => pass
// case: --platform 950 -DCASE=gather+tiling_max => stray-reduce-type
// case: --platform 950 -DCASE=exchange+tiling_max => stray-reduce-type
// case: --platform a2 -DCASE=gather+tiling_max => pass
// case: --platform a2,950 -DCASE=repeat_0 => zero-repeat
// case: --platform a2,950 -DCASE=null_send => null-buffer
// case: --platform a2,950 -DCASE=gather+null_receive => null-buffer
// case: --platform a2,950 -DCASE=count_0 => zero-count
// case: --platform a3,950 -DCASE=exchange+count_0 => zero-count
// case: --platform a2,950 -DCASE=follower_garbage => pass
// case: --platform a2,a3,950 -DCASE=gather+repeat_2+stride_32 => pass
// case: --platform a2,950 -DCASE=gather+repeat_2+stride_31 => stride-overlap
// case: --platform a2,a3,950 -DCASE=scatter+repeat_2+stride_31 => stride-overlap
// case: --platform a3,950 -DCASE=exchange+stride_15 => stride-overlap
// case: --platform a2,950 -DCASE=gather+repeat_2 => pass with stride-overlap
// case: --platform a2 -DCASE=scatter+stride_32 => pass
// case: --platform a2 -DCASE=in_place => pass
// case: --platform a2 --ranks 3 -DCASE=exchange+in_place => pass
// case: --platform a2 -DCASE=scatter+in_place => pass with stride-overlap
// case: --platform 950 -DCASE=in_place => pass with stride-overlap
// case: --platform a2,950 -DCASE=gather+short_output => out-of-bounds
// case: --platform a2,950 -DCASE=short_input => out-of-bounds
// case: --platform a2,950 -DCASE=huge_count => out-of-bounds|transfer-too-large
// case: --platform a3 --ranks 128 --blocks 1 -DCASE=exchange => pass
// case: --platform a3 --ranks 129 --blocks 1 -DCASE=exchange => pass with too-many-ranks
// case: --platform a3 --ranks 257 --blocks 1 -DCASE=exchange => too-many-ranks
// case: --platform a3 --ranks 129 --blocks 1 -DCASE=gather => pass
// case: --platform 950 --ranks 16 -DCASE=exchange => pass
// case: --platform 950 --ranks 17 -DCASE=exchange => pass with too-many-ranks
// case: --platform a2,950 --ranks 3 -DCASE=last_count => rank-mismatch
// case: --platform a2,950 --ranks 3 -DCASE=last_type => rank-mismatch
// case: --platform a2,950 --ranks 3 -DCASE=last_reduce => rank-mismatch
// case: --platform a2,950 --ranks 3 -DCASE=last_op => rank-mismatch
// case: --platform a2,950 --ranks 3 -DCASE=last_repeat => rank-mismatch
// case: --platform a2,950 --ranks 3 -DCASE=last_absent => rank-mismatch
// case: --platform a2 --ranks 3 -DCASE=gather+last_stride => pass
// case: --platform 950 --ranks 3 -DCASE=gather+last_stride => rank-mismatch
#include "common.h"

struct Call {
    HcclCMDType op;
    GM_ADDR send;
    GM_ADDR receive;
    uint64_t count, stride;
    HcclDataType type;
    HcclReduceOp reduce;
    uint8_t repeat;
};

template <HcclServerType server>
__global__ __aicore__ void Collective(Call c, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    if (Is("follower_garbage") && GetBlockIdx() == 1) c.send += 4096, c.count = 3;
    HcclHandle h = INVALID_HANDLE_ID;
    if (c.op == HCCL_CMD_ALLREDUCE) h = hccl.AllReduce(c.send, c.receive, c.count, c.type, c.reduce, c.repeat);
    if (c.op == HCCL_CMD_ALLGATHER) h = hccl.AllGather(c.send, c.receive, c.count, c.type, c.stride, c.repeat);
    if (c.op == HCCL_CMD_ALLTOALL) h = hccl.AlltoAll(c.send, c.receive, c.count, c.type, c.stride, c.repeat);
    if (c.op == HCCL_CMD_REDUCE_SCATTER) {
        h = hccl.ReduceScatter(c.send, c.receive, c.count, c.type, c.reduce, c.stride, c.repeat);
    }
    for (uint32_t round = 0; round < c.repeat; round++) {
        hccl.Commit(h);
        hccl.Wait(h);
    }
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const bool last = rank.Id() + 1 == rank.Count();
    const uint32_t bytes = 256 * rank.Count();
    Call c{HCCL_CMD_ALLREDUCE,
           Zeros(rank, Is("short_input") ? 63 : bytes, "x"),
           rank.Alloc("y", Is("short_output") ? 64 * rank.Count() - 1 : bytes),
           kLine,
           0,
           kInt32,
           kSum,
           1};
    if (Is("gather") || (last && Is("last_op"))) c.op = HCCL_CMD_ALLGATHER;
    if (Is("scatter")) c.op = HCCL_CMD_REDUCE_SCATTER;
    if (Is("exchange")) c.op = HCCL_CMD_ALLTOALL;
    if (Is("int8")) c.type = HCCL_DATA_TYPE_INT8;
    if (Is("int64")) c.type = HCCL_DATA_TYPE_INT64;
    if (Is("uint64")) c.type = HCCL_DATA_TYPE_UINT64;
    if (Is("int128")) c.type = HCCL_DATA_TYPE_INT128;
    if (Is("e8m0")) c.type = HCCL_DATA_TYPE_FP8E8M0;
    if (Is("type_13")) c.type = static_cast<HcclDataType>(13);
    if (last && Is("last_type")) c.type = HCCL_DATA_TYPE_FP32;
    if (Is("product")) c.reduce = HCCL_REDUCE_PROD;
    if (last && Is("last_reduce")) c.reduce = HCCL_REDUCE_MIN;
    if (Is("repeat_0")) c.repeat = 0;
    if (Is("repeat_2") || (last && Is("last_repeat"))) c.repeat = 2;
    if (Is("null_send")) c.send = nullptr;
    if (Is("null_receive")) c.receive = nullptr;
    if (Is("in_place")) c.receive = c.send = Input(rank, bytes / sizeof(int32_t), "both");
    if (Is("count_0")) c.count = 0;
    if (Is("huge_count")) c.count = 1ull << 62;
    if (last && Is("last_count")) c.count--;
    if (Is("stride_15")) c.stride = 15;
    if (Is("stride_31")) c.stride = 31;
    if (Is("stride_32") || (last && Is("last_stride"))) c.stride = 32;

    auto config = Config(c.op, c.type, c.reduce);
    if (Is("default_tiling")) config.SetReduceType(0);
    if (Is("tiling_max")) config.SetReduceType(HCCL_REDUCE_MAX, c.type, c.type);
    if (Is("widen")) config.SetReduceType(kSum, HCCL_DATA_TYPE_FP32, c.type);
    if (Is("reserved_op")) c.reduce = HCCL_REDUCE_RESERVED;
    if (!(last && Is("last_absent"))) rank.Launch(ON_SERVER(Collective), c, MakeTiling(rank, config));
    if (Is("in_place") && c.op == HCCL_CMD_ALLREDUCE) ExpectTotals(rank, c.receive, kLine);
    if (Is("in_place") && c.op == HCCL_CMD_ALLTOALL) {
        ExpectEach(rank, c.receive, kLine * rank.Count(),
                   [&](uint32_t i) { return Value(i / kLine, rank.Id() * kLine + i % kLine); });
    }
}
