// Barriers and cross-core flags. Each case hands a line of data from one core to another.
// case: --platform a2,950 -DCASE=all_aivs => pass
// case: --platform a2,950 -DCASE=all_cores => pass
// case: --platform a2,950 -DCASE=all_cores+one_to_one => pass
// case: --platform a2,950 -DCASE=all_aivs+to_aic => data-race
// case: --platform a2 -DCASE=all_aivs+between_aics => pass
// case: --platform 950 -DCASE=all_aivs+between_aics => data-race
// case: --platform a2,950 -DCASE=all_aivs+one_skips => barrier-divergence
// case: --platform a2,950 -DCASE=all_aivs+one_repeats => barrier-divergence
// case: --platform a2,950 -DCASE=all_cores+one_skips => barrier-divergence
// case: --platform a2,950 -DCASE=all_cores+other_barrier => barrier-divergence
// case: --platform a2,950 -DCASE=all_cores+aivs_with_sync => barrier-divergence
// case: --platform a2 --blocks 24 -DCASE=all_cores => pass
// case: --platform a2 --blocks 48 -DCASE=all_aivs+aivs_with_sync => pass
// case: --platform a2,950 -DCASE=all_cores+blocks_33 => barrier-divergence
// case: --platform a2,950 -DCASE=mode_0+blocks_33 => barrier-divergence
// case: --platform a2,950 -DCASE=all_aivs+aivs_with_sync+blocks_33 => pass
// case: --platform a2,950 -DCASE=all_aivs+aivs_alone => sync-needs-mix
// case: --platform a2,950 -DCASE=mode_0+aivs_alone => sync-needs-mix
// case: --platform a2,950 -DCASE=mode_0+aics_alone+between_aics => sync-needs-mix
// case: --platform a2,950 -DCASE=mode_1+aivs_with_sync => sync-needs-mix
// case: --platform a2,950 -DCASE=mode_2+aivs_with_sync => sync-needs-mix
// case: --platform 950 -DCASE=mode_4+one_to_one+to_aic => sync-needs-mix
// case: --platform a2 -DCASE=mode_4+to_aic => unsupported-call|sync-needs-mix
// case: --platform a2,950 -DCASE=software+aivs_alone => pass
// case: --platform a2,950 -DCASE=software+aivs_alone+one_skips => barrier-divergence
// case: --platform a2 --blocks 3 -DCASE=software+aivs_alone+two_used => pass
// case: --platform a2 -DCASE=software+aivs_alone+unzeroed => uninitialised-read
// case: --platform a2,950 -DCASE=mode_0 => pass
// case: --platform a2,950 -DCASE=mode_0+between_aics => pass
// case: --platform a2,950 -DCASE=mode_0+to_aic => data-race
// case: --platform a2,950 -DCASE=mode_0+one_skips => barrier-divergence
// case: --platform a2,950 -DCASE=mode_1 => pass
// case: --platform a2,950 -DCASE=mode_1+to_next_block => data-race
// case: --platform a2,950 -DCASE=mode_2+to_aic => pass
// case: --platform a2,950 -DCASE=mode_2+to_aic+one_to_one => pass
// case: --platform a2,950 -DCASE=mode_2+from_aic => pass
// case: --platform a2,950 -DCASE=mode_2+to_aic+one_skips => barrier-divergence
// case: --platform 950 -DCASE=mode_4+to_aic => pass
// case: --platform 950 -DCASE=mode_4+from_aic => pass
// case: --platform 950 -DCASE=mode_4+to_aic+id_11 => flag-misuse
// case: --platform a2,950 -DCASE=mode_2+to_aic+sets_15 => pass
// case: --platform a2,950 -DCASE=mode_2+to_aic+sets_16 => flag-misuse
// case: --platform a2,950 -DCASE=mode_2+from_aic+sets_16 => flag-misuse
// case: --platform a2,950 -DCASE=mode_0+sets_16 => pass
// case: --platform a2,950 -DCASE=mode_2+to_aic+left_over => flag-misuse
// case: --platform a2,950 -DCASE=mode_2+to_aic+other_id => flag-misuse|barrier-divergence
// case: --platform a2 -DCASE=mode_0+id_19 => pass
// case: --platform a2,950 -DCASE=mode_0+id_11 => pass
// case: --platform a2,950 -DCASE=mode_0+id_11+all_cores => flag-misuse
// case: --platform a2,950 -DCASE=mode_2+from_aic+mode_0_first => flag-misuse
// case: --platform a2,950 -DCASE=mode_2+from_aic+all_cores+mode_0 => pass
#include "common.h"

__aicore__ inline void Synchronise(GM_ADDR counters) {
    const bool cube = g_coreType == AIC, odd = !cube && GetBlockIdx() == 1;
    const bool sets = cube == Is("from_aic");
    const uint16_t id = Is("id_11") ? 11 : 3;
    if (odd && Is("one_skips")) return;
    if (Is("mode_0_first")) CrossCoreSetFlag<0, PIPE_MTE3>(id), CrossCoreWaitFlag(id);
    for (int i = 0; i < (Is("sets_15") ? 15 : Is("sets_16") ? 16 : 1); i++) {
        if (Is("mode_0") && !Is("mode_2")) CrossCoreSetFlag<0, PIPE_MTE3>(Is("id_19") ? 19 : id), CrossCoreWaitFlag(id);
        if (Is("mode_2") && sets) CrossCoreSetFlag<2, PIPE_MTE3>(id);
        if (Is("mode_2") && !sets) CrossCoreWaitFlag(id + Is("other_id"));
    }
    if (Is("left_over") && sets) CrossCoreSetFlag<2, PIPE_MTE3>(id);
    if (Is("mode_1") && !cube) CrossCoreSetFlag<1, PIPE_MTE3>(id), CrossCoreWaitFlag(id);
    for (uint16_t sub = 0; sub < (cube ? 2 : 1) && Is("mode_4"); sub++) {
        if (sets) CrossCoreSetFlag<4, PIPE_MTE3>(id + 16 * sub);
        if (!sets) CrossCoreWaitFlag<4>(id + 16 * sub);
    }
    if (Is("all_aivs") || (odd && Is("other_barrier"))) SyncAll<true>();
    if (Is("all_cores")) SyncAll<false>();
    if (Is("one_repeats") && odd) SyncAll<true>();
    if (Is("mode_0") && Is("mode_2")) CrossCoreSetFlag<0, PIPE_MTE3>(id), CrossCoreWaitFlag(id);
    if (Is("software") && (!Is("two_used") || GetBlockIdx() < 2)) {
        TPipe pipe;
        TBuf<TPosition::VECCALC> scratch;
        pipe.InitBuffer(scratch, 32 * GetBlockNum());
        for (int i = 0; i < 2; i++) SyncAll(View(counters), scratch.Get<int32_t>(), Is("two_used") ? 2 : 0);
    }
}

__global__ __aicore__ void HandOver(GM_ADDR x, GM_ADDR middle, GM_ADDR y, GM_ADDR counters) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    KERNEL_TASK_TYPE(1, KERNEL_TYPE_MIX_AIC_1_1);
    KERNEL_TASK_TYPE(2, KERNEL_TYPE_MIX_AIV_1_0);
    KERNEL_TASK_TYPE(3, KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(4, KERNEL_TYPE_AIC_ONLY);
    const bool cube = g_coreType == AIC, fromCube = Is("from_aic") || Is("between_aics"),
               toCube = Is("to_aic") || Is("between_aics");
    if (cube == fromCube && GetBlockIdx() == 0) Copy(middle, x);
    Synchronise(counters);
    const int64_t reader = Is("to_aic") ? 0 : Is("to_next_block") ? 2 : 1;
    if (cube == toCube && GetBlockIdx() == reader && !Is("one_skips")) Copy(y, middle);
}

HCCL_SCHED_HOST(rank) {
    rank.SetTilingKey(Is("one_to_one")       ? 1
                      : Is("aivs_with_sync") ? 2
                      : Is("aivs_alone")     ? 3
                      : Is("aics_alone")     ? 4
                                             : 0);
    if (Is("blocks_33")) rank.SetBlockDim(33);
    GM_ADDR y = Output(rank);
    GM_ADDR counters = Is("unzeroed") ? rank.Alloc("counters", 4096) : Zeros(rank, 4096, "counters");
    rank.Launch(HandOver, Input(rank), Output(rank, kLine, "middle"), y, counters);
    ExpectEach(rank, y, kLine, [&](uint32_t i) { return Value(rank.Id(), i); });
}
