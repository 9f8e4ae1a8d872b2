// The one function through which the headers reach the model, and the values that pass through it.
// host/cxx/src/abi.rs is the other side.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hccl_sched {
namespace abi {

using Word = uint64_t;

enum Service : uint32_t {
    kLoad,
    kFetch,
    kIdentity,
    kCycle,
    kFlush,
    kGetValue,
    kCopy,
    kVector,
    kPipe,
    kEvent,
    kNewClient,
    kHccl,
    kSetContext,
    kSetAtomic,
    kKernelType,
    kTilingConfig,
    kPrint,
    kFail,
    kRefuse,
    kHeap,
    kStaticInit,
    kAtExit,
    kUpdate,
    kRandomState,
    kBadIndex,
    kCopyClient,
    // From here on, no polling loop makes the call.
    kStore,
    kMove,
    kSetValue,
    kSyncAll,
    kSoftSyncAll,
    kSetFlag,
    kWaitFlag,
    kAlloc,
    kTiling,
    kLaunch,
    kBarrier,
    kHost,
    kExpect,
    kTick,
};

enum Identity : uint32_t {
    kRank,
    kRanks,
    kBlocks,
    kBlockIndex,
    kSubBlockIndex,
    kSubBlocks,
    kTilingKey,
    kTilingKeyIs,
    kContext,
    kWindow,
    kWindowBytes,
    kLocalBytes,
};

enum HostCall : uint32_t {
    kGroup,
    kNamedWindow,
};

enum Access : uint32_t {
    kPlain,
    kVolatile,
    kBulk,
};

enum HcclCall : uint32_t {
    kInitV2,
    kSetCcTilingV2,
    kInit,
    kSetCcTiling,
    kAllReduce,
    kAllGather,
    kReduceScatter,
    kAlltoAll,
    kAlltoAllV,
    kAlltoAllvWrite,
    kBatchWrite,
    kCommit,
    kWait,
    kQuery,
    kIterate,
    kInterHcclGroupSync,
    kQueueBarrier,
    kFinalize,
    kGetRankId,
    kGetRankDim,
    kGetQueueNum,
    kGetWindowsInAddr,
    kGetWindowsOutAddr,
};

enum ConfigCall : uint32_t {
    kNewConfig,
    kSetOpType,
    kSetGroupName,
    kSetAlgConfig,
    kSetReduceType,
    kSetStepSize,
    kSetSkipLocalRankCopy,
    kSetSkipBufferWindowCopy,
    kSetDebugMode,
    kSetQueueNum,
    kSetCommBlockNum,
    kSetCommEngine,
    kWriteInit,
    kWriteCc,
};

enum PipeCall : uint32_t {
    kReset,
    kCarve,
    kPlace,
    kSplit,
    kInitQueue,
    kAllocTensor,
    kEnQue,
    kDeQue,
    kFreeTensor,
    kQueued,
    kFreeBuffers,
    kHasRoom,
    kAddress,
    kCurrentPipe,
    kSetCurrentPipe,
};

enum EventCall : uint32_t {
    kSetEvent,
    kWaitEvent,
    kFetchEvent,
    kAllocEvent,
    kReleaseEvent,
};

// The values are those of HcclDataType.
enum Type : uint32_t {
    kInt8 = 0,
    kInt16 = 1,
    kInt32 = 2,
    kHalf = 3,
    kFloat = 4,
    kInt64 = 5,
    kUint64 = 6,
    kUint8 = 7,
    kUint16 = 8,
    kUint32 = 9,
    kDouble = 10,
    kBfloat16 = 11,
    kOpaque = 255,
};

// A place in a core's local memory, and the buffer that it lies in. A tensor without a buffer has `end` 0.
struct Local {
    int64_t at;
    uint32_t begin, end;
    uint32_t position;
    uint32_t bytes;
};

// One side of a copy: `local`, or else `device`. The gap lies between the pieces, in bytes.
struct Side {
    const Local* local;
    Word device;
    int64_t gap;
};

struct Copy {
    const char* name;
    Side to, from;
    Word pieces, bytes;
    Word elementBytes;
    // In bytes. Local pieces are padded to whole blocks.
    Word left, right;
    const void* padding;
};

// A tensor, or with `local` null the scalar at `scalar`. Strides count 32-byte blocks.
struct Operand {
    const Local* local;
    const void* scalar;
    uint32_t type;
    uint32_t blockStride, repeatStride;
};

// The elements that a vector call works on.
struct Walk {
    enum Form : uint32_t { kCount, kLeading, kBits, kStoredMask };
    Form form;
    int64_t count;
    const uint64_t* bits;
    int64_t repeats;
};

}  // namespace abi
}  // namespace hccl_sched

extern "C" uint64_t hccl_sched_call(hccl_sched::abi::Service service, uint64_t = 0, uint64_t = 0, uint64_t = 0,
                                    uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0,
                                    uint64_t = 0, uint64_t = 0, uint64_t = 0) noexcept;
