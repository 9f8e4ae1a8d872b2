// A core loads a row, doubles it twice and stores it. Each variant leaves out one ordering.
// case: --platform a2,950 => pass
// case: --platform a2,950 --auto-sync off => pass
// case: --platform a2,950 -DCASE=no_load_event => pipe-race
// case: --platform a2,950 -DCASE=no_store_event => pipe-race
// case: --platform a2 -DCASE=no_vector_barrier => pass
// case: --platform a2 --auto-sync off -DCASE=no_vector_barrier => pipe-race
// case: --platform 950 --auto-sync off -DCASE=no_vector_barrier => pass
// case: --platform a2 -DCASE=no_scalar_event => pass
// case: --platform a2 --auto-sync off -DCASE=no_scalar_event => pass with pipe-race
// case: --platform a2 -DCASE=no_scalar_event+pointer => pass with pipe-race
// case: --platform a2,950 -DCASE=no_copy_barrier => pipe-race
// case: --platform a2 -DCASE=store_behind_load => pipe-race
// case: --platform a2 -DCASE=no_final_barrier => pass with pipe-race
#include "common.h"

template <HardEvent event>
__aicore__ void Order(const char* unless) {
    if (Is(unless)) return;
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

__global__ __aicore__ void Quadruple(GM_ADDR x, GM_ADDR y) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    if (GetBlockIdx() != 0) return;
    const LocalTensor<int32_t> row(TPosition::VECCALC, 0, kLine), zeros(TPosition::VECCALC, 256, kLine);
    for (uint32_t i = 0; i < kLine; i++) {
        if (Is("pointer")) reinterpret_cast<__ubuf__ int32_t*>(zeros.GetPhyAddr())[i] = 0;
        if (!Is("pointer")) zeros.SetValue(i, 0);
    }
    Order<HardEvent::S_MTE3>("no_scalar_event");
    DataCopy(View(y), zeros, kLine);
    if (!Is("no_copy_barrier")) PipeBarrier<PIPE_MTE3>();

    DataCopy(row, View(x), kLine);
    if (Is("store_behind_load")) Ints(x)[0] = 5;
    Order<HardEvent::MTE2_V>("no_load_event");
    Add(row, row, row, kLine);
    if (!Is("no_vector_barrier")) PipeBarrier<PIPE_V>();
    Add(row, row, row, kLine);
    Order<HardEvent::V_MTE3>("no_store_event");
    DataCopy(View(y), row, kLine);
    if (!Is("no_final_barrier")) PipeBarrier<PIPE_ALL>();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR y = Output(rank);
    rank.Launch(Quadruple, Input(rank), y);
    ExpectEach(rank, y, kLine, [&](uint32_t i) { return 4 * Value(rank.Id(), i); });
}
