// The HCCL task queue for firmware and launch stubs. Generated from the crate hccl-sched-device: do not edit.
//
// The caller owns all memory. Pointers are checked for null and alignment, and objects for having been made. Beyond
// that, a pointer must be valid during the call. An object is used by one thread at a time.

#ifndef HCCL_SCHED_DEVICE_H
#define HCCL_SCHED_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HCCL_SCHED_ALIGNED(bytes) __attribute__((aligned(bytes)))

// `HcclCMDType`.
enum {
    HCCL_SCHED_OP_ALLREDUCE = 2,
    HCCL_SCHED_OP_ALLGATHER = 6,
    HCCL_SCHED_OP_REDUCESCATTER = 7,
    HCCL_SCHED_OP_ALLTOALLV = 8,
    HCCL_SCHED_OP_ALLTOALL = 10,
    HCCL_SCHED_OP_BATCHWRITE = 18,
    HCCL_SCHED_OP_ALLTOALLVWRITE = 20,
};

// `HcclDataType`.
enum {
    HCCL_SCHED_TYPE_INT8 = 0,
    HCCL_SCHED_TYPE_INT16 = 1,
    HCCL_SCHED_TYPE_INT32 = 2,
    HCCL_SCHED_TYPE_FP16 = 3,
    HCCL_SCHED_TYPE_FP32 = 4,
    HCCL_SCHED_TYPE_INT64 = 5,
    HCCL_SCHED_TYPE_UINT64 = 6,
    HCCL_SCHED_TYPE_UINT8 = 7,
    HCCL_SCHED_TYPE_UINT16 = 8,
    HCCL_SCHED_TYPE_UINT32 = 9,
    HCCL_SCHED_TYPE_FP64 = 10,
    HCCL_SCHED_TYPE_BFP16 = 11,
    HCCL_SCHED_TYPE_INT128 = 12,
    HCCL_SCHED_TYPE_HIF8 = 14,
    HCCL_SCHED_TYPE_FP8E4M3 = 15,
    HCCL_SCHED_TYPE_FP8E5M2 = 16,
    HCCL_SCHED_TYPE_FP8E8M0 = 17,
    HCCL_SCHED_TYPE_MXFP8 = 18,
};

// `HcclReduceOp`.
enum {
    HCCL_SCHED_REDUCE_SUM = 0,
    HCCL_SCHED_REDUCE_PROD = 1,
    HCCL_SCHED_REDUCE_MAX = 2,
    HCCL_SCHED_REDUCE_MIN = 3,
};

// The mix of cores.
enum {
    HCCL_SCHED_KERNEL_TYPE_AIV_ONLY = 0,
    HCCL_SCHED_KERNEL_TYPE_AIC_ONLY = 1,
    HCCL_SCHED_KERNEL_TYPE_MIX_AIV_1_0 = 2,
    HCCL_SCHED_KERNEL_TYPE_MIX_AIC_1_0 = 3,
    HCCL_SCHED_KERNEL_TYPE_MIX_AIC_1_1 = 4,
    HCCL_SCHED_KERNEL_TYPE_MIX_AIC_1_2 = 5,
};

// `hccl-sched explain` describes each.
enum {
    HCCL_SCHED_RULE_USE_BEFORE_INIT = 1,
    HCCL_SCHED_RULE_BAD_INIT = 2,
    HCCL_SCHED_RULE_DOUBLE_INIT = 3,
    HCCL_SCHED_RULE_MIXED_INIT_API = 4,
    HCCL_SCHED_RULE_MISSING_CC_TILING = 5,
    HCCL_SCHED_RULE_BAD_TILING = 6,
    HCCL_SCHED_RULE_UNSUPPORTED_CALL = 7,
    HCCL_SCHED_RULE_UNSUPPORTED_TYPE = 8,
    HCCL_SCHED_RULE_UNSUPPORTED_OP = 9,
    HCCL_SCHED_RULE_TILING_ARG_MISMATCH = 10,
    HCCL_SCHED_RULE_STRAY_REDUCE_TYPE = 11,
    HCCL_SCHED_RULE_ZERO_REPEAT = 12,
    HCCL_SCHED_RULE_NULL_BUFFER = 13,
    HCCL_SCHED_RULE_ZERO_COUNT = 14,
    HCCL_SCHED_RULE_ALLTOALLV_TYPE_MISMATCH = 15,
    HCCL_SCHED_RULE_ALLTOALLV_COUNT_MISMATCH = 16,
    HCCL_SCHED_RULE_TOO_MANY_TASKS = 17,
    HCCL_SCHED_RULE_TRANSFER_TOO_LARGE = 18,
    HCCL_SCHED_RULE_TOO_MANY_RANKS = 19,
    HCCL_SCHED_RULE_STRIDE_OVERLAP = 20,
    HCCL_SCHED_RULE_TWO_WORKERS = 21,
    HCCL_SCHED_RULE_NO_WORKER = 22,
    HCCL_SCHED_RULE_CORE_KIND_MISMATCH = 23,
    HCCL_SCHED_RULE_INVALID_HANDLE = 24,
    HCCL_SCHED_RULE_WAIT_BEFORE_COMMIT = 25,
    HCCL_SCHED_RULE_TOO_MANY_COMMITS = 26,
    HCCL_SCHED_RULE_TOO_FEW_COMMITS = 27,
    HCCL_SCHED_RULE_TOO_MANY_WAITS = 28,
    HCCL_SCHED_RULE_TOO_FEW_WAITS = 29,
    HCCL_SCHED_RULE_WAIT_ORDER = 30,
    HCCL_SCHED_RULE_COMMIT_ORDER = 31,
    HCCL_SCHED_RULE_EARLY_FINALIZE = 32,
    HCCL_SCHED_RULE_MISSING_FINALIZE = 33,
    HCCL_SCHED_RULE_USE_AFTER_FINALIZE = 34,
    HCCL_SCHED_RULE_ASYNC_FINALIZE = 35,
    HCCL_SCHED_RULE_EMPTY_FINALIZE = 36,
    HCCL_SCHED_RULE_RING_OVERRUN = 37,
    HCCL_SCHED_RULE_RANK_MISMATCH = 38,
    HCCL_SCHED_RULE_SEND_RACE = 39,
    HCCL_SCHED_RULE_RECV_RACE = 40,
    HCCL_SCHED_RULE_ALLGATHER_PREFETCH = 41,
    HCCL_SCHED_RULE_WRITE_ARRAY_LAYOUT = 42,
    HCCL_SCHED_RULE_UNEVEN_DIE_SPLIT = 43,
    HCCL_SCHED_RULE_WINDOW_MISUSE = 44,
    HCCL_SCHED_RULE_BAD_WINDOW_RANK = 45,
    HCCL_SCHED_RULE_BAD_STEP_SIZE = 46,
    HCCL_SCHED_RULE_BAD_ITERATE = 47,
    HCCL_SCHED_RULE_BAD_GROUP_SYNC = 48,
    HCCL_SCHED_RULE_BAD_BATCH_WRITE = 49,
    HCCL_SCHED_RULE_BAD_QUEUE = 50,
    HCCL_SCHED_RULE_QUEUE_INCOMPLETE = 51,
    HCCL_SCHED_RULE_BARRIER_DIVERGENCE = 52,
    HCCL_SCHED_RULE_SYNC_NEEDS_MIX = 53,
    HCCL_SCHED_RULE_FLAG_MISUSE = 54,
    HCCL_SCHED_RULE_DEADLOCK = 55,
    HCCL_SCHED_RULE_DATA_RACE = 56,
    HCCL_SCHED_RULE_OUT_OF_BOUNDS = 57,
    HCCL_SCHED_RULE_UNINITIALISED_READ = 58,
    HCCL_SCHED_RULE_MISALIGNED = 59,
    HCCL_SCHED_RULE_MISSING_FLUSH = 60,
    HCCL_SCHED_RULE_EXPECTATION_FAILED = 61,
    HCCL_SCHED_RULE_KERNEL_CRASH = 62,
    HCCL_SCHED_RULE_EMPTY_LAUNCH = 63,
    HCCL_SCHED_RULE_BUFFER_OVERRUN = 64,
    HCCL_SCHED_RULE_PIPE_RACE = 65,
    HCCL_SCHED_RULE_STALE_READ = 66,
    HCCL_SCHED_RULE_FALSE_SHARING = 67,
};


// Atlas A2.
#define HCCL_SCHED_PLATFORM_A2 0

// Atlas A3.
#define HCCL_SCHED_PLATFORM_A3 1

// Ascend 950.
#define HCCL_SCHED_PLATFORM_950 2

// `HCCL_SERVER_TYPE_AICPU`.
#define HCCL_SCHED_SERVER_AICPU 0

// `HCCL_SERVER_TYPE_CCU`.
#define HCCL_SCHED_SERVER_CCU 5

// `InitV2(context, tiling)`.
#define HCCL_SCHED_INIT 1

// `SetCcTilingV2(offset)`.
#define HCCL_SCHED_SET_CC_TILING 2

// `AllReduce<commit>(send, recv, count, data_type, reduce, repeat)`.
#define HCCL_SCHED_ALL_REDUCE 3

// `AllGather<commit>(send, recv, count, data_type, stride, repeat)`.
#define HCCL_SCHED_ALL_GATHER 4

// `ReduceScatter<commit>(send, recv, count, data_type, reduce, stride, repeat)`.
#define HCCL_SCHED_REDUCE_SCATTER 5

// `AlltoAll<commit>(send, recv, count, data_type, stride, repeat)`.
#define HCCL_SCHED_ALL_TO_ALL 6

// `AlltoAllV<commit>(send, send_counts, send_displs, data_type, recv, recv_counts, recv_displs, data_type, repeat)`.
#define HCCL_SCHED_ALL_TO_ALL_V 7

// `AlltoAllvWrite<commit>(send, send_displs, send_counts, offset, count)`.
#define HCCL_SCHED_ALL_TO_ALL_V_WRITE 8

// `BatchWrite(send, count, index)`.
#define HCCL_SCHED_BATCH_WRITE 9

// `Commit(handle)`.
#define HCCL_SCHED_COMMIT 10

// `Wait(handle)`.
#define HCCL_SCHED_WAIT 11

// `Query(handle)`.
#define HCCL_SCHED_QUERY 12

// `Iterate<!no_sync>(handle, recv, count)`.
#define HCCL_SCHED_ITERATE 13

// `InterHcclGroupSync(index, handle)`.
#define HCCL_SCHED_GROUP_SYNC 14

// `QueueBarrier(index)`.
#define HCCL_SCHED_QUEUE_BARRIER 15

// `Finalize<!no_sync>()`.
#define HCCL_SCHED_FINALIZE 16

// `GetRankId()`.
#define HCCL_SCHED_GET_RANK_ID 17

// `GetRankDim()`.
#define HCCL_SCHED_GET_RANK_DIM 18

// `GetQueueNum()`.
#define HCCL_SCHED_GET_QUEUE_NUM 19

// `GetWindowsInAddr(index)`.
#define HCCL_SCHED_GET_WINDOW_IN 20

// `GetWindowsOutAddr(index)`.
#define HCCL_SCHED_GET_WINDOW_OUT 21

// `SyncAll<true>()`. Only in a schedule.
#define HCCL_SCHED_SYNC_AIVS 22

// `SyncAll<false>()`. Only in a schedule.
#define HCCL_SCHED_SYNC_ALL 23

// As `polls`: wait for as long as it takes.
#define HCCL_SCHED_FOREVER 4294967295

// The room for a context.
#define HCCL_SCHED_CONTEXT_BYTES 12800

// The workspace of an AICPU server, at any alignment.
#define HCCL_SCHED_AICPU_WORKSPACE_BYTES 1606080

// The workspace of a CCU server, at any alignment. Each AlltoAllV round of a launch needs 8192 bytes more.
#define HCCL_SCHED_CCU_WORKSPACE_BYTES 73152

// CCU's argument words and flags.
#define HCCL_SCHED_CCU_REGISTER_BYTES 33792

// In a schedule, the address of the context.
#define HCCL_SCHED_AT_CONTEXT 17293822569102704640ull

// In a schedule, the address of the tiling struct.
#define HCCL_SCHED_AT_TILING 17294104044079415296ull

// In a schedule, the address of its `arrays`.
#define HCCL_SCHED_AT_ARRAYS 17294385519056125952ull

// In a schedule, the address of the own In window.
#define HCCL_SCHED_AT_WINDOW 17294666994032836608ull

// As a mask of ranks or cores: all that there are.
#define HCCL_SCHED_ALL 18446744073709551615ull

// Meet the other ranks, and move what `hccl_sched_server_blocks` names. AlltoAllvWrite meets only afterwards.
#define HCCL_SCHED_STEP_ROUND 1

// Make the `count` copies that `hccl_sched_server_copy` names, in order.
#define HCCL_SCHED_STEP_COPIES 2

// Wait until `hccl_sched_server_finished` holds for `handle` on this rank's server of `group`.
#define HCCL_SCHED_STEP_GROUP_SYNC 3

// Wait until every queue is at a barrier.
#define HCCL_SCHED_STEP_QUEUE_BARRIER 4

// The queue has been finalized.
#define HCCL_SCHED_STEP_EXITED 5

// The size of `Mc2InitTiling`.
#define HCCL_SCHED_INIT_TILING_BYTES 64

// The size of `Mc2CcTiling`.
#define HCCL_SCHED_CC_TILING_BYTES 512

// What a function returns. Errors are negative.
enum HcclSchedStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Done.
    HCCL_SCHED_STATUS_OK = 0,
    // Not yet. Make the same call again.
    HCCL_SCHED_STATUS_PENDING = 1,
    // A rule is broken. The finding says which.
    HCCL_SCHED_STATUS_BROKEN_RULE = -1,
    // A pointer is null or misaligned.
    HCCL_SCHED_STATUS_BAD_POINTER = -2,
    // A number is out of range, or a buffer is too small.
    HCCL_SCHED_STATUS_BAD_ARGUMENT = -3,
    // The object was never made, or is spoilt by a bad address.
    HCCL_SCHED_STATUS_BAD_OBJECT = -4,
    // An address lies in none of the memory's regions. The object must be made anew.
    HCCL_SCHED_STATUS_BAD_ADDRESS = -5,
    // The schedule cannot be judged in fixed memory.
    HCCL_SCHED_STATUS_TOO_LARGE = -6,
    // The operator refuses its arguments. The refusal says why.
    HCCL_SCHED_STATUS_REFUSED = -7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum HcclSchedStatus HcclSchedStatus;
#else
typedef int32_t HcclSchedStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The state of one core, for one communicator and launch.
typedef struct HcclSchedClient {
    uint64_t opaque[128];
} HcclSchedClient;

// The chip, and the template arguments of `Hccl<>`. All zeros are A2 with `DEFAULT_CFG`.
typedef struct HcclSchedTarget {
    // A `HCCL_SCHED_PLATFORM_` value.
    uint32_t platform;
    // A `HCCL_SCHED_SERVER_` value.
    uint32_t server;
    // The CCU client: 0 for revision A, 1 for revision B.
    uint32_t ccu_revision;
    // The worker's `CoreType`: 0 for either kind, 1 for an AIV, 2 for an AIC.
    uint32_t worker_type;
    // The worker's block.
    int64_t worker_block;
} HcclSchedTarget;

// A range of bytes.
typedef struct HcclSchedSpan {
    // The first byte.
    uint64_t address;
    // The length.
    uint64_t bytes;
} HcclSchedSpan;

// All that a client or server may read and write: contexts, message areas, tilings and the arrays of calls.
//
// The regions that cores and servers share must be coherent between them. The library orders its accesses with
// fences, and maintains no cache.
typedef struct HcclSchedMemory {
    // The regions. No single access spans two.
    const struct HcclSchedSpan *regions;
    // Their number.
    size_t count;
} HcclSchedMemory;

// One call. The comment of each `kind` names the fields that it reads.
typedef struct HcclSchedCall {
    // `HCCL_SCHED_INIT` and so on.
    uint32_t kind;
    // A Prepare call commits all its rounds.
    bool commit;
    // The template argument `sync` is false.
    bool no_sync;
    // What a Prepare call returned.
    int8_t handle;
    // The number of rounds.
    uint8_t repeat;
    // An `HcclDataType`.
    uint32_t data_type;
    // An `HcclReduceOp`.
    uint32_t reduce;
    // A queue, group or rank.
    uint32_t index;
    // The address of the context.
    uint64_t context;
    // The address of the tiling struct.
    uint64_t tiling;
    // A cc tiling's offset in the tiling struct, or `remoteWinOffset`.
    uint64_t offset;
    // The address of the input.
    uint64_t send;
    // The address of the output.
    uint64_t recv;
    // The count, or `localDataSize`.
    uint64_t count;
    // `strideCount`.
    uint64_t stride;
    // The address of `sendCounts` or `sendSizes`.
    uint64_t send_counts;
    // The address of `sdispls` or `sendOffsets`.
    uint64_t send_displs;
    // The address of `recvCounts`.
    uint64_t recv_counts;
    // The address of `rdispls`.
    uint64_t recv_displs;
} HcclSchedCall;

// What `hccl_sched_finding_text` prints from.
typedef struct HcclSchedEvidence {
    uint64_t opaque[9];
} HcclSchedEvidence;

// The error that a function returns, or else its first warning.
typedef struct HcclSchedFinding {
    // A `HCCL_SCHED_RULE_` value. It is 0 if nothing was found.
    uint32_t rule;
    // Whether it is an error.
    bool error;
    // In a schedule, the rank; else -1.
    int32_t rank;
    // In a schedule, the index of the line at fault; else -1.
    int32_t line;
    // In a schedule, the index of the line that it conflicts with; else -1.
    int32_t other_line;
    // For `hccl_sched_finding_text`.
    struct HcclSchedEvidence evidence;
} HcclSchedFinding;

// The windows of one rank.
typedef struct HcclSchedWindows {
    // The In window. The 950 has only this one.
    uint64_t input;
    // The Out window.
    uint64_t output;
} HcclSchedWindows;

// One rank's view of a communicator.
typedef struct HcclSchedGroup {
    // The own rank.
    uint32_t rank;
    // The number of ranks.
    uint32_t ranks;
    // The windows of each rank.
    const struct HcclSchedWindows *windows;
    // The size of each window.
    uint64_t window_bytes;
    // The message area. It must start zeroed.
    struct HcclSchedSpan workspace;
    // The address of `HCCL_SCHED_CCU_REGISTER_BYTES` zeroed bytes, aligned to 8. Only for CCU.
    uint64_t registers;
} HcclSchedGroup;

// The description of an `aclTensor`.
typedef struct HcclSchedTensor {
    // An `aclDataType`.
    int32_t data_type;
    // Whether its format is `FRACTAL_NZ`.
    bool nz;
    // The number of dimensions.
    size_t dims;
    // The size of each.
    const int64_t *shape;
    // The stride of each, in elements, or null if it is contiguous.
    const int64_t *strides;
} HcclSchedTensor;

// The operator's arguments. An optional tensor that is absent is null.
typedef struct HcclSchedQuantArguments {
    // `HCCL_SCHED_PLATFORM_A2` or `HCCL_SCHED_PLATFORM_950`.
    uint32_t platform;
    // The size of the communicator.
    uint32_t ranks;
    // `x1`.
    const struct HcclSchedTensor *x1;
    // `x2`.
    const struct HcclSchedTensor *x2;
    // `biasOptional`.
    const struct HcclSchedTensor *bias;
    // `x3Optional`.
    const struct HcclSchedTensor *x3;
    // `dequantScale`.
    const struct HcclSchedTensor *dequant_scale;
    // `pertokenScaleOptional`.
    const struct HcclSchedTensor *pertoken_scale;
    // `commQuantScale1Optional`.
    const struct HcclSchedTensor *comm_quant_scale1;
    // `commQuantScale2Optional`.
    const struct HcclSchedTensor *comm_quant_scale2;
    // `output`.
    const struct HcclSchedTensor *output;
    // `reduceOp`.
    const char *reduce_op;
    // `commTurn`.
    int64_t comm_turn;
    // `streamMode`.
    int64_t stream_mode;
} HcclSchedQuantArguments;

// Why the operator refuses its arguments.
typedef struct HcclSchedQuantRefusal {
    // The `aclnnStatus` that it returns.
    int32_t status;
    // The number of the rule, from 1 to 19.
    uint32_t rule;
    // The argument, and what it must be.
    char message[160];
} HcclSchedQuantRefusal;

// How the rows are cut into tiles: `tile_count` of `tile_rows`, and then `tail_count` of `tail_rows`.
typedef struct HcclSchedQuantPlan {
    // The number of leading tiles.
    uint32_t tile_count;
    // The rows of each.
    uint32_t tile_rows;
    // The number of the tiles behind them.
    uint32_t tail_count;
    // The rows of each.
    uint32_t tail_rows;
    // 1, 2 or 3: per-channel scales, per-token scales, or int8 communication.
    uint32_t operator_case;
    // The Prepare calls, of 63.
    uint32_t tasks;
    // The workspace that the vendor's operator asks for.
    uint64_t workspace_bytes;
    // The cost model's time in microseconds, without overlap.
    double predicted_serial;
    // The cost model's time in microseconds, with this plan.
    double predicted_overlapped;
} HcclSchedQuantPlan;

// A call or barrier, and who makes it. Each core runs its own lines in order.
typedef struct HcclSchedLine {
    // Bit r stands for rank r.
    uint64_t ranks;
    // Bit b stands for the vector core with `GetBlockIdx()` b.
    uint64_t aivs;
    // Likewise for the cube cores.
    uint64_t aics;
    // What they do.
    struct HcclSchedCall call;
} HcclSchedLine;

// One launch of a kernel that uses one communicator.
typedef struct HcclSchedSchedule {
    // The chip and the kind of `Hccl<>`.
    struct HcclSchedTarget target;
    // The number of ranks, up to 64.
    uint32_t ranks;
    // The number of blocks.
    uint32_t blocks;
    // A `KERNEL_TYPE_` value. 5 is `KERNEL_TYPE_MIX_AIC_1_2`.
    uint32_t kernel_type;
    // The size of a window, or 0 for 200 MB.
    uint64_t window_bytes;
    // The tiling struct.
    const void *tiling;
    // Its size.
    size_t tiling_bytes;
    // Words for calls to point at. AlltoAllV's arrays must be here, and AlltoAllvWrite's are judged if they are.
    const uint64_t *arrays;
    // Their number.
    size_t array_words;
    // The kernel.
    const struct HcclSchedLine *lines;
    // Their number.
    size_t line_count;
} HcclSchedSchedule;

// The scratch memory for judging one rank.
typedef struct HCCL_SCHED_ALIGNED(16) HcclSchedScratch {
    uint64_t opaque[3328];
} HcclSchedScratch;

// The state of one server, for one communicator and launch.
typedef struct HcclSchedServer {
    uint64_t opaque[96];
} HcclSchedServer;

// What a queue does next.
typedef struct HcclSchedStep {
    // A `HCCL_SCHED_STEP_` value.
    uint32_t kind;
    // A round's `HcclCMDType`.
    uint32_t op;
    // The `HcclDataType` of what a round sends.
    uint32_t data_type;
    // The `HcclDataType` of what it stores.
    uint32_t output_type;
    // Its `HcclReduceOp`, or -1.
    int32_t reduce;
    // The number of copies.
    uint32_t count;
    // The round in its task, from 1.
    uint16_t turn;
    // The task.
    int8_t handle;
    // The communicator to wait for.
    uint8_t group;
} HcclSchedStep;

// What passes between this rank and one peer in a round. A span may be empty.
typedef struct HcclSchedBlocks {
    // What is sent to the peer.
    struct HcclSchedSpan send;
    // Where the peer's block is stored, or folded in.
    struct HcclSchedSpan recv;
    // AlltoAllvWrite: the two pieces for the peer.
    struct HcclSchedSpan pieces[2];
    // AlltoAllvWrite: where each goes in the peer's window.
    uint64_t window_offsets[2];
} HcclSchedBlocks;

// The settings of `Mc2CcTilingConfig`. Zero is the default of every number.
typedef struct HcclSchedTilingConfig {
    // A `HCCL_SCHED_PLATFORM_` value.
    uint32_t platform;
    // An `HcclCMDType`.
    uint32_t op;
    // The communicator's name, of at most 127 bytes.
    const char *group_name;
    // `algConfig`, of at most 127 bytes. Only A3 reads it, and it may be null.
    const char *alg_config;
    // An `HcclReduceOp`.
    uint32_t reduce;
    // The input's `HcclDataType`.
    uint8_t src_type;
    // The output's `HcclDataType`.
    uint8_t dst_type;
    // `commEngine`.
    uint8_t comm_engine;
    // `stepSize`.
    uint8_t step_size;
    // `skipLocalRankCopy`.
    uint8_t skip_local_rank_copy;
    // `skipBufferWindowCopy`.
    uint8_t skip_buffer_window_copy;
    // `debugMode`. It goes into the init tiling, as do the next two.
    uint8_t debug_mode;
    // `queueNum`.
    uint16_t queue_num;
    // `commBlockNum`.
    uint16_t comm_block_num;
} HcclSchedTilingConfig;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes the object of the vector core `block`, or of the cube core if `cube`. Its first call is `HCCL_SCHED_INIT`.
HcclSchedStatus hccl_sched_client_new(struct HcclSchedClient *client,
                                      const struct HcclSchedTarget *target,
                                      bool cube,
                                      uint32_t block);

// Makes a call. If it must wait, it looks `polls` more times and then returns `HCCL_SCHED_STATUS_PENDING`.
//
// `result` gets what the vendor's call returns, and -1 after an error. It and `finding` may be null.
HcclSchedStatus hccl_sched_client_call(struct HcclSchedClient *client,
                                       const struct HcclSchedMemory *memory,
                                       const struct HcclSchedCall *call,
                                       uint32_t polls,
                                       int64_t *result,
                                       struct HcclSchedFinding *finding);

// As `hccl_sched_client_call`, in less code: only for AICPU, and without warnings or the rules on a task's types,
// strides and sizes. It is for calls that `hccl_sched_validate` has passed.
HcclSchedStatus hccl_sched_client_call_aicpu(struct HcclSchedClient *client,
                                             const struct HcclSchedMemory *memory,
                                             const struct HcclSchedCall *call,
                                             uint32_t polls,
                                             int64_t *result,
                                             struct HcclSchedFinding *finding);

// As `hccl_sched_client_call_aicpu`, for CCU.
HcclSchedStatus hccl_sched_client_call_ccu(struct HcclSchedClient *client,
                                           const struct HcclSchedMemory *memory,
                                           const struct HcclSchedCall *call,
                                           uint32_t polls,
                                           int64_t *result,
                                           struct HcclSchedFinding *finding);

// Fills the `HCCL_SCHED_CONTEXT_BYTES` at `room`, and stores in `context` the address for clients and servers.
// That is room for 32 ranks on A2, and 256 on A3.
HcclSchedStatus hccl_sched_context_write(const struct HcclSchedMemory *memory,
                                         const struct HcclSchedTarget *target,
                                         const struct HcclSchedGroup *group,
                                         uint64_t room,
                                         uint64_t *context);

// Writes a finding as one line, such as `error[too-many-tasks]: ...`, cut to `bytes` with its terminator.
HcclSchedStatus hccl_sched_finding_text(const struct HcclSchedFinding *finding, char *text, size_t bytes);

// Applies the operator's 19 rules. `refusal` may be null, and is written only with `HCCL_SCHED_STATUS_REFUSED`.
HcclSchedStatus hccl_sched_quant_validate(const struct HcclSchedQuantArguments *arguments,
                                          struct HcclSchedQuantRefusal *refusal);

// Validates the arguments, and finds the plan with the least predicted time.
HcclSchedStatus hccl_sched_quant_plan(const struct HcclSchedQuantArguments *arguments,
                                      struct HcclSchedQuantPlan *plan,
                                      struct HcclSchedQuantRefusal *refusal);

// Returns `HCCL_SCHED_STATUS_OK` if no interleaving of the schedule hangs or breaks a rule of the queue.
//
// `scratch` has `scratch_count` elements, at least one for each rank, and need not be initialised. `finding` may be
// null.
HcclSchedStatus hccl_sched_validate(const struct HcclSchedSchedule *schedule,
                                    struct HcclSchedScratch *scratch,
                                    size_t scratch_count,
                                    struct HcclSchedFinding *finding);

// Makes the server of communicator `group` of the tiling struct, before any client prepares a task.
HcclSchedStatus hccl_sched_server_new(struct HcclSchedServer *server,
                                      const struct HcclSchedMemory *memory,
                                      const struct HcclSchedTarget *target,
                                      uint64_t context,
                                      const void *tiling,
                                      size_t tiling_bytes,
                                      uint8_t group,
                                      struct HcclSchedFinding *finding);

// Says what `queue` does next, and says it again until `hccl_sched_server_complete`. It never waits.
HcclSchedStatus hccl_sched_server_step(struct HcclSchedServer *server,
                                       const struct HcclSchedMemory *memory,
                                       uint8_t queue,
                                       struct HcclSchedStep *step,
                                       struct HcclSchedFinding *finding);

// Names what the current round exchanges with `peer`, which may be the own rank.
HcclSchedStatus hccl_sched_server_blocks(struct HcclSchedServer *server,
                                         const struct HcclSchedMemory *memory,
                                         uint32_t peer,
                                         struct HcclSchedBlocks *blocks);

// Checks that the servers of two ranks are in the same collective. `memory` must reach both workspaces.
HcclSchedStatus hccl_sched_server_agrees(struct HcclSchedServer *server,
                                         struct HcclSchedServer *other,
                                         const struct HcclSchedMemory *memory,
                                         struct HcclSchedFinding *finding);

// Reads record `index` of the queue's current BatchWrite: `source` is to be copied to the address `target`.
// For a record that the server skips, `source` is empty.
HcclSchedStatus hccl_sched_server_copy(struct HcclSchedServer *server,
                                       const struct HcclSchedMemory *memory,
                                       uint8_t queue,
                                       uint32_t index,
                                       struct HcclSchedSpan *source,
                                       uint64_t *target,
                                       struct HcclSchedFinding *finding);

// Reports that the queue's step is done, and signals that to the cores.
HcclSchedStatus hccl_sched_server_complete(struct HcclSchedServer *server,
                                           const struct HcclSchedMemory *memory,
                                           uint8_t queue);

// Returns `HCCL_SCHED_STATUS_OK` once every round of `handle` is complete, and `HCCL_SCHED_STATUS_PENDING` before.
HcclSchedStatus hccl_sched_server_finished(struct HcclSchedServer *server, int8_t handle);

// Folds one rank's block of `bytes` into `sum`, as the round `step` asks. The `first` block replaces what is there.
HcclSchedStatus hccl_sched_reduce(const struct HcclSchedStep *step,
                                  bool first,
                                  void *sum,
                                  const void *block,
                                  size_t bytes);

// Fills the `Mc2InitTiling` with which the struct of `bytes` at `tiling` starts. After an error nothing is written.
HcclSchedStatus hccl_sched_tiling_init(const struct HcclSchedTilingConfig *config, void *tiling, size_t bytes);

// Fills the `Mc2CcTiling` at `offset` in the struct, and lists it in the init tiling. After an error nothing is
// written.
HcclSchedStatus hccl_sched_tiling_add(const struct HcclSchedTilingConfig *config,
                                      void *tiling,
                                      size_t bytes,
                                      size_t offset);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HCCL_SCHED_DEVICE_H */
