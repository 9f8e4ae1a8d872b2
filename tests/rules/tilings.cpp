// What the host puts in a tiling, and which part of it the kernel names.
// case: --platform a2,a3,950 => pass
// case: --platform a2,a3,950 -DCASE=eighth => pass
// case: --platform a2,950 -DCASE=ninth_unused => pass
// case: --platform a2,a3,950 -DCASE=ninth => bad-tiling
// case: --platform 950 -DCASE=aicpu+eighth => bad-tiling
// case: --platform a2,950 -DCASE=init_second => bad-tiling
// case: --platform a2,950 -DCASE=init_unfilled => bad-tiling
// case: --platform a2,950 -DCASE=cc_unfilled => bad-tiling
// case: --platform a2,950 -DCASE=offset_wrong => bad-tiling
// case: --platform a2,950 -DCASE=offset_zero => bad-tiling
// case: --platform a2,a3,950 -DCASE=name_127 => pass
// case: --platform a2,950 -DCASE=name_128 => bad-tiling
// case: --platform a2,950 -DCASE=name_129 => bad-tiling
// case: --platform a2 -DCASE=algorithm_129 => bad-tiling
// case: --platform a2,950 -DCASE=op_21 => bad-tiling
// case: --platform a2,950 -DCASE=reduce_4 => bad-tiling
// case: --platform a2,950 -DCASE=type_255 => bad-tiling
// case: --platform a3 -DCASE=ring => pass
// case: --platform a3 -DCASE=unknown_algorithm => bad-tiling
// case: --platform a3 -DCASE=others_algorithm => pass with bad-tiling
// case: --platform a2,950 -DCASE=unknown_algorithm => pass
// case: --platform a3 -DCASE=other_group => bad-tiling
// case: --platform a2,950 -DCASE=no_server => bad-tiling
#include "common.h"

struct Nine {
    Mc2InitTiling init;
    Mc2CcTiling cc[9];
};

struct Shifted {
    uint64_t rows;
    Nine nine;
};

template <HcclServerType server>
__global__ __aicore__ void UseTiling(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm, uint64_t offset) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA_WITH_STRUCT(Nine, tiling, tilingGm);
    Hccl<server> hccl;
    hccl.InitV2(GetHcclContext<0>(), &tiling);
    hccl.SetCcTilingV2(offset);
    hccl.Wait(hccl.template AllReduce<true>(x, y, kLine, kInt32, kSum));
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    char text[130] = {};
    memset(text, 'g', Is("name_127") ? 127 : Is("name_128") ? 128 : 129);
    const char* name = Is("name_127") || Is("name_128") || Is("name_129") ? text : "first";
    const char* algorithm = Is("algorithm_129") ? text : Algorithm(HCCL_CMD_ALLREDUCE);
    if (Is("ring")) algorithm = "AllReduce=level0:ring";
    if (Is("unknown_algorithm")) algorithm = "AllReduce=level0:spiral";
    if (Is("others_algorithm")) algorithm = Algorithm(HCCL_CMD_ALLTOALL);
    Mc2CcTilingConfig config(name, Is("op_21") ? 21 : 2, algorithm, Is("reduce_4") ? 4 : 0, kInt32,
                             Is("type_255") ? HCCL_DATA_TYPE_RESERVED : kInt32);

    uint32_t used = Is("ninth") ? 8 : Is("eighth") ? 7 : Is("other_group") ? 1 : 0;
    const uint32_t filled = Is("ninth_unused") ? 9 : used + 1;
    if (Is("cc_unfilled")) used = 1;
    Shifted shifted{};
    Nine& tiling = shifted.nine;
    if (!Is("init_unfilled")) config.GetTiling(tiling.init);
    for (uint32_t i = 0; i < filled; i++) {
        if (i > 0 && Is("other_group")) config.SetGroupName("second");
        config.GetTiling(tiling.cc[i]);
    }
    GM_ADDR tilingGm = Is("no_server")
                           ? static_cast<GM_ADDR>(memcpy(rank.Alloc("t", sizeof tiling), &tiling, sizeof tiling))
                       : Is("init_second") ? rank.Tiling(shifted)
                                           : rank.Tiling(tiling);
    const uint64_t offset = offsetof(Nine, cc) + used * sizeof(Mc2CcTiling) + (Is("offset_wrong") ? 8 : 0);
    GM_ADDR y = Output(rank);
    rank.Launch(ON_SERVER(UseTiling), Input(rank), y, tilingGm, Is("offset_zero") ? 0 : offset);
    ExpectTotals(rank, y, kLine);
}
