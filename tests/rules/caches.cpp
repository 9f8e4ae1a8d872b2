// Two cores each store a word, and after a barrier each loads the other's.
// case: --platform a2,950 => pass
// case: --platform a2,950 -DCASE=one_line => false-sharing
// case: --platform a2 -DCASE=one_line+in_turn => pass
// case: --platform a2,950 -DCASE=looked_before => stale-read
// case: --platform a2 -DCASE=looked_before+invalidated => pass
// case: --platform a2 -DCASE=no_data_sync => pass with missing-flush
// Core 0 brings a line in while core 1's word in it is still dirty.
// case: --platform a2 -DCASE=late_flush => stale-read
// case: --platform a2 -DCASE=late_flush+stores => false-sharing
// case: --platform a2 -DCASE=late_flush+invalidated => pass
// case: --platform a2 -DCASE=late_flush+stores+invalidated => pass
#include "common.h"

__aicore__ void FlushLate(GM_ADDR words, int32_t me) {
    if (me == 1) Ints(words)[1] = 1;
    SyncAll();
    if (me == 0 && Ints(words)[0] != kBlank) Trap();
    SyncAll();
    if (me == 1) Flush(words);
    SyncAll();
    if (me == 1) return;
    if (Is("invalidated")) Flush(words);
    if (Is("stores")) Ints(words)[0] = 2;
    if (!Is("stores") && Ints(words)[1] != 1) Trap();
}

__global__ __aicore__ void Trade(GM_ADDR words) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    const int32_t me = GetBlockIdx(), pitch = Is("one_line") ? 1 : kLine;
    if (Is("late_flush")) return FlushLate(words, me);
    GM_ADDR ours = At(words, me * pitch);
    GM_ADDR theirs = At(words, (1 - me) * pitch);
    if (Is("looked_before") && Ints(theirs)[1] != kBlank) Trap();
    if (Is("in_turn") && me == 1) SyncAll();
    *Ints(ours) = me;
    DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(View(ours));
    if (!Is("no_data_sync")) DataSyncBarrier<MemDsbT::DDR>();
    if (Is("in_turn") && me == 0) SyncAll();
    SyncAll();
    if (Is("invalidated")) Flush(theirs);
    if (*Ints(theirs) != 1 - me) Trap();
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(2);
    rank.Launch(Trade, Output(rank));
}
