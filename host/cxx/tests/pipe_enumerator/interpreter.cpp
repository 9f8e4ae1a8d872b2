// Runs the programs of program.rs. The size of the window says which one.
#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

// clang-format off
enum Name : uint8_t {
    kEnd, kCopyIn, kCopyOut, kAddOut, kAdds, kGet, kSet, kLoad, kStore, kFlush, kFlushAll, kPost, kPollScalar,
    kPollCached, kPollCopy, kSetFlag, kWaitFlag, kPipeBarrier, kDrain, kSyncAll, kCrossSet, kCrossWait, kInitQueue,
    kAlloc, kEnQue, kDeQue, kFree, kSignal, kAwait, kMark, kLaunch, kJoin, kHostBarrier,
};
// clang-format on

struct Op {
    Name name;
    uint8_t a, b, c, d;
};

#include "tables.h"

constexpr uint32_t kWords = 8, kCells = 8, kPlainLocals = 3, kBlockBytes = 512, kLeastWindowBytes = 4096;
constexpr event_t kPollEvent = EVENT_ID3;

inline int32_t InitialCell(uint32_t cell) { return 1000 * (cell + 1); }
inline int32_t InitialLocal(uint32_t core, uint32_t local) { return 100000 * (1 + 5 * core + local); }
inline __gm__ int32_t* Word(GM_ADDR address) { return reinterpret_cast<__gm__ int32_t*>(address); }

__aicore__ inline GlobalTensor<int32_t> View(GM_ADDR address) {
    GlobalTensor<int32_t> view;
    view.SetGlobalBuffer(Word(address));
    return view;
}

template <CacheLine lines = CacheLine::SINGLE_CACHE_LINE>
__aicore__ inline void Flush(GM_ADDR address) {
    DataCacheCleanAndInvalid<int32_t, lines, DcciDst::CACHELINE_OUT>(View(address));
}

__aicore__ inline void Post(GM_ADDR address, int32_t value) {
    *Word(address) = value;
    Flush(address);
}

__aicore__ inline void Poll(GM_ADDR address, int32_t initial) {
    do {
        Flush(address);
    } while (*reinterpret_cast<volatile __gm__ int32_t*>(address) == initial);
}

__aicore__ inline void Event(const Op& op) {
    enum { S, V, MTE2, MTE3 };
#define EVENT(from, to)                                                                                        \
    if (op.a == from && op.b == to) {                                                                          \
        op.name == kSetFlag ? SetFlag<HardEvent::from##_##to>(op.c) : WaitFlag<HardEvent::from##_##to>(op.c); \
    }
#define BOTH_WAYS(a, b) EVENT(a, b) EVENT(b, a)
    BOTH_WAYS(S, V) BOTH_WAYS(S, MTE2) BOTH_WAYS(S, MTE3) BOTH_WAYS(V, MTE2) BOTH_WAYS(V, MTE3) BOTH_WAYS(MTE2, MTE3)
}

template <pipe_t pipe>
__aicore__ inline void OnPipe(const Op& op) {
    if (op.name == kPipeBarrier) PipeBarrier<pipe>();
    if (op.name == kCrossSet) CrossCoreSetFlag<0, pipe>(op.b);
    if (op.name == kCrossWait) CrossCoreWaitFlag<0, pipe>(op.b);
}

template <class Queue>
__aicore__ inline void RunPipes(GM_ADDR memory, const Op* code) {
    TPipe pipe;
    TBuf<> buffer;
    Queue queue;
    pipe.InitBuffer(buffer, kPlainLocals * kWords * sizeof(int32_t));
    pipe.InitBuffer(queue, code->b, kWords * sizeof(int32_t));
    LocalTensor<int32_t> locals[kPlainLocals + 2];
    for (uint32_t i = 0; i < kPlainLocals + code->b; i++) {
        locals[i] = i < kPlainLocals ? buffer.Get<int32_t>()[i * kWords] : queue.template AllocTensor<int32_t>();
        Duplicate(locals[i], InitialLocal(GetBlockIdx(), i), kWords);
    }
    for (uint32_t i = 0; i < code->b; i++) queue.FreeTensor(locals[kPlainLocals + i]);
    PipeBarrier<PIPE_ALL>();

    LocalTensor<int32_t>&produced = locals[kPlainLocals], &consumed = locals[kPlainLocals + 1];
    const auto cell = [&](uint32_t index) { return memory + kCellOffsets[index]; };
    [[maybe_unused]] volatile int32_t loaded;
    for (code++; code->name != kEnd; code++) {
        const Op op = *code;
        switch (op.name) {
            case kCopyIn: DataCopy(locals[op.a], View(cell(op.b)), op.c * kWords); break;
            case kCopyOut: DataCopy(View(cell(op.b)), locals[op.a], op.c * kWords); break;
            case kAddOut:
                SetAtomicAdd<int32_t>();
                DataCopy(View(cell(op.b)), locals[op.a], op.c * kWords);
                SetAtomicNone();
                break;
            case kAdds: Adds(locals[op.a], locals[op.b], int32_t{op.c}, kWords); break;
            case kGet: loaded = locals[op.a].GetValue(0); break;
            case kSet: locals[op.a].SetValue(0, op.b); break;
            case kLoad: loaded = *Word(cell(op.a)); break;
            case kStore: *Word(cell(op.a)) = op.b; break;
            case kFlush: Flush(cell(op.a)); break;
            case kFlushAll: Flush<CacheLine::ENTIRE_DATA_CACHE>(memory); break;
            case kPost: Post(cell(op.a), op.b); break;
            case kPollScalar: Poll(cell(op.a), InitialCell(op.a)); break;
            case kPollCached:
                while (*reinterpret_cast<volatile __gm__ int32_t*>(cell(op.a)) == InitialCell(op.a)) Flush(cell(op.a));
                break;
            case kPollCopy:
                do {
                    DataCopy(locals[op.a], View(cell(op.b)), kWords);
                    SetFlag<HardEvent::MTE2_S>(kPollEvent);
                    WaitFlag<HardEvent::MTE2_S>(kPollEvent);
                } while (locals[op.a].GetValue(0) == InitialCell(op.b));
                break;
            case kSetFlag:
            case kWaitFlag: Event(op); break;
            case kDrain: PipeBarrier<PIPE_ALL>(); break;
            case kSyncAll: SyncAll<true>(); break;
            case kAlloc: produced = queue.template AllocTensor<int32_t>(); break;
            case kEnQue: queue.EnQue(produced); break;
            case kDeQue: consumed = queue.template DeQue<int32_t>(); break;
            case kFree: queue.FreeTensor(consumed); break;
            default:
                if (op.a == 0) OnPipe<PIPE_S>(op);
                if (op.a == 1) OnPipe<PIPE_V>(op);
                if (op.a == 2) OnPipe<PIPE_MTE2>(op);
                if (op.a == 3) OnPipe<PIPE_MTE3>(op);
        }
    }
}

__aicore__ inline GM_ADDR WindowOf(uint32_t rank) {
    auto* context = reinterpret_cast<__gm__ HcclOpResParam*>(GetHcclContext<HCCL_GROUP_ID_0>());
    if (rank == context->localUsrRankId) return reinterpret_cast<GM_ADDR>(context->localWindowsIn);
    return reinterpret_cast<GM_ADDR>(context->remoteRes[rank].nextDevicePtr->windowsIn);
}

__global__ __aicore__ void Kernel(GM_ADDR memory, GM_ADDR window, uint32_t listing) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    const Op* code = kCode + kListings[listing + (GetBlockIdx() > 0)];
    if (code->name == kInitQueue) {
        if (code->a == 0) RunPipes<TQue<TPosition::VECIN, 2>>(memory, code);
        if (code->a == 1) RunPipes<TQue<TPosition::VECOUT, 2>>(memory, code);
        if (code->a == 2) RunPipes<TQueBind<TPosition::VECIN, TPosition::VECOUT, 2>>(memory, code);
        return;
    }
    for (; code->name != kEnd; code++) {
        if (code->name == kSignal) Post(WindowOf(code->a) + code->b * kBlockBytes, 1);
        if (code->name == kAwait) Poll(window + code->a * kBlockBytes, 0);
        if (code->name == kMark) Post(memory, code->a);
        if (code->name == kSyncAll) SyncAll<true>();
    }
}

HCCL_SCHED_HOST(rank) {
    const uint32_t first = kPrograms[(rank.WindowBytes() - kLeastWindowBytes) / kBlockBytes];
    GM_ADDR memory = rank.Alloc("cells", 4 * kBlockBytes);
    for (uint32_t i = 0; i < kCells; i++) std::fill_n(Word(memory + kCellOffsets[i]), kWords, InitialCell(i));
    for (const Op* op = kCode + kListings[first + rank.Id()]; op->name != kEnd; op++) {
        if (op->name == kJoin) rank.Join();
        if (op->name == kHostBarrier) rank.Barrier();
        if (op->name != kLaunch) continue;
        rank.SetBlockDim(op->b);
        rank.SetScheduleMode(op->d);
        rank.LaunchOn(op->c, Kernel, memory, rank.Window(), first + op->a);
    }
}
