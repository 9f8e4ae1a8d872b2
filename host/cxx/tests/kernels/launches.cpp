// Kernel types, the two kinds of core, and the forms in which the vendor's examples are written.
#include "cases.h"

// Each core stores its kind in a line of its own: AICs from the start of `marks`, AIVs from line 8.
__aicore__ inline void Mark(GM_ADDR marks) {
    if constexpr (g_coreType == AIV) marks += 8 * 64;
    marks[64 * GetBlockIdx()] = g_coreType;
}

extern "C" __global__ __aicore__ void plain(GM_ADDR marks) { Mark(marks); }

__global__ __aicore__ void keyed(GM_ADDR marks) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(10000000000000000001UL, KERNEL_TYPE_MIX_AIC_1_1);
    if (TILING_KEY_VAR == 7) return;
    Mark(marks);
}

template <KernelMetaType type>
static __global__ __aicore__ void generic(GM_ADDR marks) {
    KERNEL_TASK_TYPE_DEFAULT(type);
    Mark(marks);
}

extern "C" __global__ __vector__ void vector_only(GM_ADDR marks);
extern "C" __global__ __vector__ void vector_only(GM_ADDR marks) { Mark(marks); }
template <int aivs>
__schedmode__(1) __global__ __mix__(1, aivs) void mixed(GM_ADDR marks) { Mark(marks); }

void plain_do(uint32_t blocks, void* stream, GM_ADDR marks) { plain<<<blocks, nullptr, stream>>>(marks); }

void wrapped(GM_ADDR marks) { keyed(marks); }

// The AICs that ran times 10, plus the AIVs.
int Cores(hccl_sched::Rank& rank, void (*kernel)(GM_ADDR), uint64_t key = 0) {
    GM_ADDR marks = rank.Alloc("marks", 1024);
    memset(marks, 0, 1024);
    rank.SetTilingKey(key);
    rank.Launch(kernel, marks);
    int cores = 0;
    for (int at = 0; at < 1024; at += 64) cores += marks[at] == AIC ? 10 : marks[at] == AIV;
    return cores;
}

class PrivateTiling {
    Mc2InitTiling init;
    AscendC::tiling::Mc2CcTiling cc;
};

__global__ void as_printed(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm) {
    GET_TILING_DATA_WITH_STRUCT(PrivateTiling, tiling, tilingGm);
    if (AscendC::g_coreType == AIC) return;
    Hccl hccl;
    hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
    hccl.SetCcTilingV2(offsetof(PrivateTiling, cc));
    hccl.Wait(hccl.AllGather<true>(x, y, 8, HcclDataType::HCCL_DATA_TYPE_INT32));
    AscendC::SyncAll<true>();
    hccl.Finalize();
}

GM_ADDR Gathered(hccl_sched::Rank& rank) {
    PrivateTiling tiling;
    AscendC::Mc2CcTilingConfig config("group", HCCL_CMD_ALLREDUCE, "AllGather=level0:doublering");
    assert(config.GetTiling(tiling.cc) == 1 && config.SetOpType(21) == 1 && config.SetOpType(HCCL_CMD_ALLGATHER) == 0);
    assert(config.GetTiling(tiling.init) == 0 && config.GetTiling(tiling.cc) == 0);
    GM_ADDR y = rank.Alloc("y", 64);
    rank.Launch(as_printed, Counting(rank), y, rank.Tiling(tiling));
    return y;
}

// An operator's own copy of the context, with fields of its CANN release before `remoteRes`.
struct RemoteResPtr {
    uint64_t nextHostPtr, nextDevicePtr;
};
struct HcclOpResParam {
    uint64_t workSpace[2];
    uint32_t localUsrRankId, rankSize;
    uint64_t winSize, localWindowsIn, localWindowsOut;
    char hcomId[128];
    uint64_t winExpSize, localWindowsExp;
    uint32_t rWinStart;
    uint64_t others[300]{};
    RemoteResPtr remoteRes[128 * 1024];
};

__global__ void greet() {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    auto* context = (__gm__ HcclOpResParam*)GetHcclContext<0>();
    auto* peer = (__gm__ HcclRankRelationResV2*)context->remoteRes[1 - context->localUsrRankId].nextDevicePtr;
    if (GetBlockIdx() == 0) *(GM_ADDR)peer->windowsIn = 5 + context->localUsrRankId;
}

__global__ void copies() {
    Hccl<> hccl;
    hccl.Init(GetHcclContext<0>());
    assert([](Hccl<> copy) { return copy.GetRankDim(); }(hccl) == 2);
}

// Fields of the release that the model lacks.
__global__ void curious(GM_ADDR y) { *y = ((__gm__ HcclOpResParam*)GetHcclContext<0>())->others[3]; }

// The same context under other names, of a release that has fewer fields.
struct Link {
    uint64_t host, device;
};
using Links = Link[64];
class Renamed {
    uint64_t area[2];
    uint32_t own, all;
    uint64_t windows[3];
    char name[128];
    uint64_t extra[2];
    uint32_t start;
    Link streams[3];
    const Links peers;
};

__global__ void renamed(GM_ADDR y) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (GetBlockIdx() == 0) *y = *(uint32_t*)((Renamed*)GetHcclContext<0>())->peers[1].device;
}

// Counts its launches in the first byte of the communicator's window.
__global__ void count(GM_ADDR) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (GetBlockIdx() == 0) ++*(GM_ADDR)((HcclOpResParam*)GetHcclContext<0>())->localWindowsIn;
}

GM_ADDR Named(hccl_sched::Rank& rank, const char* name) {
    PrivateTiling tiling;
    AscendC::Mc2CcTilingConfig config(name, HCCL_CMD_ALLGATHER, "AllGather=level0:ring");
    config.GetTiling(tiling.init);
    config.GetTiling(tiling.cc);
    return rank.Tiling(&tiling, sizeof tiling);
}

void CountApart(hccl_sched::Rank& rank) {
    GM_ADDR a = Named(rank, "a");
    GM_ADDR b = Named(rank, "b");
    for (GM_ADDR tiling : {a, b, a}) rank.Launch(count, tiling);
    assert(*rank.Window("a") == 2 && *rank.Window("b") == 1 && rank.Window() == rank.Window("a"));
}

// The first element of each half of the output tells the rank that it came from.
void GatherBackwards(hccl_sched::Rank& rank) {
    rank.Group("backwards", {1, 0u});
    GM_ADDR x = Counting(rank);
    GM_ADDR y = rank.Alloc("y", 64);
    *x = rank.Id();
    rank.Launch(as_printed, x, y, Named(rank, "backwards"));
    assert(y[0] == 1 && y[32] == 0);
}

// Vector calls do nothing on an AIC, so this runs although it never asks for the kind of core.
__global__ void unguarded(GM_ADDR x) {
    LocalMemAllocator<Hardware::UB> allocator;
    LocalTensor<int32_t> values = allocator.Alloc<int32_t, 8>();
    DataCopy(values, View<int32_t>(x)[8 * GetBlockIdx()], 8);
    PipeBarrier<PIPE_ALL>();
    Adds(values, values, 1, 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(View<int32_t>(x)[8 * GetBlockIdx()], values, 8);
}

HCCL_SCHED_HOST(rank) {
    const uint64_t line = rank.WindowBytes();
    CASE assert(Cores(rank, plain) == 24);  // => pass
    CASE assert(Cores(rank, keyed) == 2 && Cores(rank, keyed, 7) == 0 && Cores(rank, keyed, 10000000000000000001UL) == 22);  // => pass
    CASE assert(Cores(rank, generic<KERNEL_TYPE_AIC_ONLY>) == 20 && Cores(rank, generic<KERNEL_TYPE_MIX_AIV_1_0>) == 2);  // => pass
    CASE { rank.SetBlockDim(3); assert(Cores(rank, plain) == 36); }  // => pass
    CASE assert(Cores(rank, vector_only) == 2 && Cores(rank, mixed<0>) == 20 && Cores(rank, mixed<1>) == 22);  // => pass
    CASE plain_do(1, nullptr, nullptr);  // => refused: cannot launch with <<<
    CASE assert(strlen("k<<<1>>>(x)") == 11);  // => pass
    CASE Cores(rank, wrapped);  // => refused: must be declared in the body
    CASE Cores(rank, nullptr);  // => refused: needs a kernel function
    CASE assert(Gathered(rank)[60] == 7);  // => pass
    CASE { GM_ADDR x = Counting(rank); rank.Launch(unguarded, x); assert(x[4 * 31] == 32 && x[4 * 32] == 32); }  // => pass
    CASE { rank.Launch(greet); rank.Barrier(); assert(*rank.Window() == 6 - rank.Id()); }  // => pass
    CASE rank.Launch(copies);  // => pass
    CASE rank.Launch(curious, Counting(rank));  // => refused: byte 224 of the HCCL context
    CASE { GM_ADDR y = rank.Alloc("y", 1); rank.Launch(renamed, y); assert(*y == 1); }  // => pass
    CASE CountApart(rank);  // => pass
    CASE GatherBackwards(rank);  // => pass
    CASE rank.Group("g", {0, 2});  // => refused: lists rank 2, and the check has 2
    CASE rank.Group("g", {0, 0});  // => refused: lists rank 0 twice
    CASE rank.Group("g", {rank.Id()});  // => refused: a name of its own
    CASE { rank.Group("g", {1}); rank.Window("g"); }  // => refused: rank 0 uses the group `g`
    CASE for (char name[] = "a"; *name < 'z'; ++*name) rank.Window(name);  // => refused: more communicators than
}
