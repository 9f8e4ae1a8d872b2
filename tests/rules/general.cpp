// The rules that need no Hccl object, and the window of a peer.
// case: --platform a2,950 => pass
// case: --platform a2 -DCASE=handshake => pass
// case: --platform a2 -DCASE=handshake+never_posted => deadlock
// case: --platform a2 -DCASE=handshake+both_wait => deadlock
// case: --platform a2 -DCASE=handshake+value_passes => deadlock
// case: --platform a2 -DCASE=handshake+posted_early => data-race
// case: --platform a2 --max-steps 1000000 -DCASE=endless => deadlock
// case: --platform a2 -DCASE=one_host_skips => deadlock|barrier-divergence
// case: --platform a2 -DCASE=same_value => pass
// case: --platform a2 -DCASE=own_value => data-race
// case: --platform a2 -DCASE=increment => data-race
// case: --platform a2 -DCASE=neighbour => data-race
// case: --platform a2 -DCASE=neighbour+barrier => pass
// case: --platform a2 -DCASE=neighbour+barrier+unflushed => pass with missing-flush
// case: --platform a2 -DCASE=atomic_add => pass
// case: --platform a2 -DCASE=atomic_add+one_plain => data-race
// case: --platform a2,950 -DCASE=store_past => out-of-bounds
// case: --platform a2 -DCASE=load_before => out-of-bounds
// case: --platform a2 -DCASE=copy_past => out-of-bounds
// case: --platform a2 -DCASE=local_past => out-of-bounds
// case: --platform a2,950 -DCASE=scalar_unwritten => uninitialised-read
// case: --platform a2 -DCASE=copy_unwritten => pass
// case: --platform a2 -DCASE=copy_unwritten+host_reads => uninitialised-read
// case: --platform a2 -DCASE=copy_unwritten+local_reads => uninitialised-read
// case: --platform a2 -DCASE=local_offset => misaligned
// case: --platform a2 -DCASE=scalar_offset => misaligned
// case: --platform a2 -DCASE=wrong_result => expectation-failed
// case: --platform a2 -DCASE=null => kernel-crash|out-of-bounds
// case: --platform a2 -DCASE=divide => kernel-crash
// case: --platform a2 -DCASE=recurse => kernel-crash
// case: --platform a2 -DCASE=aborts => kernel-crash
// case: --platform a2 -DCASE=heap_reused => pass
// case: --platform a2 -DCASE=key_tested => empty-launch
// case: --platform a2 -DCASE=key_tested+key_given => pass
// case: --platform a2 -DCASE=short_input => pass with buffer-overrun
// case: --platform a2 -DCASE=short_input+surplus_used => uninitialised-read with buffer-overrun
#include "common.h"

int Depth(int limit, int depth) { return depth == limit ? 0 : 1 + Depth(limit, depth + 1); }

__aicore__ inline void Handshake(GM_ADDR x, GM_ADDR y, GM_ADDR flag) {
    if (GetBlockIdx() == 0) {
        while (Is("both_wait") && Peek(At(flag, kLine)) == 0) {
        }
        if (Is("posted_early")) Post(flag, 1);
        Copy(At(y, 32), x);
        if (!Is("never_posted") && !Is("posted_early")) Post(flag, 1);
        if (Is("value_passes")) Post(flag, 2);
    } else {
        while (Peek(flag) != 1) {
        }
        Copy(At(y, 48), At(y, 32));
        Post(At(flag, kLine), 1);
    }
}

// The large block takes the place of the small ones.
void ReuseHeap() {
    constexpr int kBytes = 2048;
    void* small[8];
    for (void*& block : small) block = malloc(kBytes);
    for (void* block : small) free(block);
    auto* large = static_cast<volatile char*>(malloc(4 * kBytes));
    for (int at = 0; at < 4 * kBytes; at += 64) large[at] = 1;
    free(const_cast<char*>(large));
}

__global__ __aicore__ void General(GM_ADDR x, GM_ADDR y, GM_ADDR shared, GM_ADDR fresh, int32_t zero) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    const int32_t core = GetBlockIdx(), mine = core * kLine;
    if (Is("key_tested") && !TILING_KEY_IS(3) && !TILING_KEY_IS(4)) return;
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 128);
    const LocalTensor<int32_t> local = buffer.Get<int32_t>();
    DataCopy(local[Is("local_offset") ? 1
                   : Is("local_past") ? 192 * 256 - 8
                                      : 0],
             View(At(x, Is("copy_past") ? 248 : mine)), kLine);
    PipeBarrier<PIPE_ALL>();
    DataCopy(View(At(y, mine)), local, kLine);
    PipeBarrier<PIPE_ALL>();

    if (Is("handshake")) Handshake(x, y, shared);
    for (uint64_t steps = Is("endless"); steps != 0; steps++) {
    }
    if (Is("same_value") || Is("own_value")) Ints(shared)[0] = Is("own_value") ? core : 7;
    if (Is("increment")) Ints(shared)[0]++;
    if (Is("neighbour")) Ints(shared)[mine] = 1;
    if (!Is("unflushed")) FlushAll(shared);
    if (Is("barrier")) SyncAll();
    if (Is("neighbour")) Copy(At(y, 32 + mine), At(shared, kLine - mine));
    if (Is("atomic_add")) {
        if (core == 0 || !Is("one_plain")) SetAtomicAdd<int32_t>();
        DataCopy(View(shared), local, kLine);
        SetAtomicNone();
    }
    if (core != 0) return;
    if (Is("store_past")) Ints(y)[256] = 0;
    if (Is("load_before")) Ints(y)[32] = Ints(x)[-1];
    if (Is("scalar_unwritten")) Ints(y)[32] = Ints(fresh)[3] + 1;
    if (Is("copy_unwritten")) Move(At(y, 32), fresh, local, kLine);
    if (Is("short_input")) DataCopy(local, View(At(shared, 24)), 8);
    if (Is("surplus_used")) Ints(y)[48] = local.GetValue(7);
    if (Is("local_reads")) Ints(y)[48] = local.GetValue(1) + 1;
    if (Is("scalar_offset")) Ints(y)[32] = Ints(x + 2)[0];
    if (Is("wrong_result")) DataCopy(View(At(y, 2)), local, 8);
    if (Is("null")) Ints(reinterpret_cast<GM_ADDR>(static_cast<intptr_t>(zero)))[0] = 1;
    if (Is("divide")) Ints(y)[32] = 7 / zero;
    if (Is("recurse")) Depth(zero - 1, 0);
    if (Is("aborts")) abort();
    if (Is("heap_reused")) ReuseHeap();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id();
    GM_ADDR y = Output(rank);
    GM_ADDR shared = Zeros(rank, Is("short_input") ? 124 : 128, "shared");
    if (Is("key_given")) rank.SetTilingKey(4);
    rank.Launch(General, Input(rank), y, shared, rank.Alloc("fresh", 64), 0);
    if (me == 0 || !Is("one_host_skips")) rank.Barrier();
    ExpectEach(rank, y, Is("host_reads") ? 33 : 32, [=](uint32_t i) { return Value(me, i); });
    if (Is("atomic_add"))
        ExpectEach(rank, shared, kLine, [=](uint32_t i) { return Value(me, i) + Value(me, kLine + i); });
}
