// A core mixes stores that pass its cache by with its other accesses to the same line.
// case: --platform a2,950 => pass
// case: --platform a2,950 -DCASE=loads => stale-read
// case: --platform a2 -DCASE=loads+flush => pass
// case: --platform 950 -DCASE=loads+atomic => stale-read
// case: --platform a2,950 -DCASE=stores_beside => false-sharing
// case: --platform a2 -DCASE=stores_beside+flush => pass
// case: --platform a2,950 -DCASE=reads_past => pass with missing-flush
// case: --platform a2 -DCASE=reads_past+flush => pass
// Two copies and the scalar unit store one value. The next value must follow both copies.
// case: --platform a2 -DCASE=repeats => pipe-race
// case: --platform a2 -DCASE=repeats+waits_for_both => pass
#include "common.h"

__aicore__ void Repeat(GM_ADDR y) {
    const LocalTensor<int32_t> ones(TPosition::VECCALC, 0, kLine);
    Duplicate(ones, 1, kLine), PipeBarrier<PIPE_ALL>();
    DataCopy(View(y), ones, kLine);
    SetFlag<HardEvent::MTE3_S>(EVENT_ID0);
    DataCopy(View(y), ones, kLine);
    WriteGmByPassDCache(Ints(y), 1);
    WaitFlag<HardEvent::MTE3_S>(EVENT_ID0);
    if (Is("waits_for_both")) PipeBarrier<PIPE_ALL>();
}

__global__ __aicore__ void Bypass(GM_ADDR y) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    if (Is("repeats")) Repeat(y);
    if (Is("loads") && Ints(y)[0] != kBlank) Trap();
    if (Is("stores_beside")) Ints(y)[1] = 2;
    if (Is("reads_past")) Ints(y)[0] = 5;
    if (Is("flush")) Flush(y);
    if (Is("reads_past") && ReadGmByPassDCache(Ints(y)) != 5) Trap();
    if (Is("atomic")) AtomicAdd(Ints(y), 5 - kBlank);
    if (!Is("atomic")) WriteGmByPassDCache(Ints(y), 5);
    DataSyncBarrier<MemDsbT::DDR>();
    if (!Is("stores_beside") && Ints(y)[0] != 5) Trap();
    PipeBarrier<PIPE_ALL>();
}

HCCL_SCHED_HOST(rank) {
    rank.SetBlockDim(1);
    rank.Launch(Bypass, Output(rank));
}
