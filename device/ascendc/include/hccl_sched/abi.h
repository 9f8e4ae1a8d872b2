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
    kLend,
    kConvert,
    kCall,
    kPipe,
    kEvent,
    kNewClient,
    kHccl,
    kSetContext,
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
    kPlacement,
    kCopyClient,
    // From here on, no polling loop makes the call.
    kStore,
    kMove,
    kSetValue,
    kClaim,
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
    kMatmul,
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
};

enum HostCall : uint32_t {
    kGroup,
    kNamedWindow,
    kNewTensor,
    kRun,
    kNextStep,
    kTakeStep,
    kJoin,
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
    kInitPipe,
    kReset,
    kDestroy,
    kDestroyWithoutPipeAll,
    kDestruct,
    kResetPool,
    kCarve,
    kPlace,
    kSplit,
    kStack,
    kInitQueue,
    kAllocTensor,
    kEnQue,
    kDeQue,
    kFreeTensor,
    kFreeAllEvent,
    kQueued,
    kFreeBuffers,
    kHasRoom,
    kAddress,
    kCurrentPipe,
};

enum MatmulCall : uint32_t {
    kConstruct,
    kInitMatmul,
    kSetOrgShape,
    kSetTail,
    kSetTensor,
    kSetBias,
    kSetScale,
    kSetWorkspace,
    kIterateOnce,
    kIterateAll,
    kGetTensorC,
    kTakeSlot,
    kWaitIterateAll,
    kEnd,
    kRegister,
    kServe,
    kQuit,
    kLacks,
    kMmad,
    kFixpipe,
};

enum EventCall : uint32_t {
    kSetEvent,
    kWaitEvent,
    kFetchEvent,
    kAllocEvent,
    kReleaseEvent,
    kPipeBarrier,
    kDataSync,
    kLock,
    kUnlock,
    kAllocMutex,
    kReleaseMutex,
};

// Where HcclDataType has the type too, the value is the same.
enum Type : uint32_t {
    kInt8,
    kInt16,
    kInt32,
    kHalf,
    kFloat,
    kInt64,
    kUint64,
    kUint8,
    kUint16,
    kUint32,
    kDouble,
    kBfloat16,
    kInt4,
    kBit,
    kHifloat8,
    kE4M3,
    kE5M2,
    kE8M0,
    kE2M1,
    kE1M2,
    kOpaque,
};

// How a call names its elements: by a count, or in repeats under a mask of so many leading elements or of bits. A stored
// count or mask is the mask register's.
enum Form : uint32_t {
    kCount,
    kStoredCount,
    kLeading,
    kBits,
    kStoredMask,
};

// What an operand points to: a LocalTensor, a value, a LocalTensor whose first element is the value, or device memory.
enum Operand : uint32_t {
    kTensor,
    kScalar,
    kSingle,
    kDevice,
};

}  // namespace abi
}  // namespace hccl_sched

extern "C" uint64_t hccl_sched_call(hccl_sched::abi::Service service, uint64_t = 0, uint64_t = 0, uint64_t = 0,
                                    uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0, uint64_t = 0,
                                    uint64_t = 0, uint64_t = 0, uint64_t = 0) noexcept;

// A call of the table in host/cxx/src/local/calls. The extent is a count or a mask.
extern "C" uint64_t hccl_sched_table(uint64_t head, uint64_t extent = 0, uint64_t repeats = 0,
                                     const volatile void* to = nullptr, const volatile void* first = nullptr,
                                     const volatile void* second = nullptr, uint64_t toStrides = 0,
                                     uint64_t firstStrides = 0, uint64_t secondStrides = 0, uint64_t = 0, uint64_t = 0,
                                     uint64_t = 0) noexcept;

// For a function of these headers that only hands its arguments on. Hooks would cost more than all else that it does.
#ifdef __clang__
#define HCCL_SCHED_THIN __attribute__((no_sanitize("thread", "coverage")))
#elif __has_attribute(no_sanitize_coverage)
#define HCCL_SCHED_THIN __attribute__((no_sanitize("thread"), no_sanitize_coverage))
#else
#define HCCL_SCHED_THIN __attribute__((no_sanitize("thread")))
#endif
