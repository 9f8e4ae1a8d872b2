// Setting a client up, by the current calls and by the deprecated ones.
// case: --platform a2,a3,950 => pass
// case: --platform 950 -DCASE=aicpu => pass with unsupported-call
// case: --platform a2,a3,950 -DCASE=old => pass
// case: --platform a2,950 -DCASE=bare => pass
// case: --platform a2,950 -DCASE=rank_first => use-before-init
// case: --platform a2,950 -DCASE=tiling_first => use-before-init
// case: --platform a2,950 -DCASE=prepare_first => use-before-init
// case: --platform a3,950 -DCASE=finalize_other => use-before-init
// case: --platform a2,950 -DCASE=worker_inits => use-before-init
// case: --platform a2,950 -DCASE=null_context => bad-init
// case: --platform a2,950 -DCASE=null_tiling => bad-init
// case: --platform a2,950 -DCASE=tiling_in_gm => bad-init
// case: --platform a2,950 -DCASE=context_1 => bad-tiling
// case: --platform a3,950 -DCASE=context_2 => bad-init
// case: --platform a2,950 -DCASE=twice => double-init
// case: --platform a2,950 -DCASE=two_objects => pass with double-init
// case: --platform a2,950 -DCASE=two_objects+both_used => double-init
// case: --platform a2 -DCASE=old+old_twice => double-init
// case: --platform a2,950 -DCASE=old_setter => mixed-init-api
// case: --platform a2,950 -DCASE=old+new_setter => mixed-init-api
// case: --platform a2,950 -DCASE=bare+old_setter => mixed-init-api
// case: --platform a2 -DCASE=bare+old_twice => mixed-init-api
// case: --platform a2 -DCASE=old+twice => mixed-init-api
// case: --platform a2,a3,950 -DCASE=no_setter => missing-cc-tiling
// case: --platform a2,950 -DCASE=old+no_setter => missing-cc-tiling
// case: --platform a2,950 -DCASE=other_op => missing-cc-tiling
// case: --platform 950 -DCASE=aicpu+other_op => missing-cc-tiling with unsupported-call
// case: --platform a2,950 -DCASE=follower_forgets => pass with missing-cc-tiling
// case: --platform 950 -DCASE=aicpu+bare => unsupported-call
// case: --platform a2,a3 -DCASE=ccu => unsupported-call
#include "common.h"

template <HcclServerType server>
__global__ __aicore__ void SetUp(GM_ADDR x, GM_ADDR y, GM_ADDR tilingGm) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA_WITH_STRUCT(Tiling, tiling, tilingGm);
    Hccl<server> hccl, other;
    if (Is("rank_first")) hccl.GetRankDim();
    if (Is("tiling_first")) hccl.SetCcTilingV2(offsetof(Tiling, cc));
    if (Is("prepare_first")) hccl.AllReduce(x, y, kLine, kInt32, kSum);

    GM_ADDR context = Is("null_context") ? nullptr : Is("context_1") ? GetHcclContext<1>() : GetHcclContext<0>();
    if (Is("context_2")) context = GetHcclContext<2>();
    const void* init = Is("null_tiling") ? nullptr : Is("tiling_in_gm") ? tilingGm : static_cast<void*>(&tiling);
    const bool deprecated = Is("old") || Is("bare");
    if (deprecated) hccl.Init(context, Is("bare") ? nullptr : tilingGm);
    if (!deprecated && !(Is("worker_inits") && GetBlockIdx() != 0)) hccl.InitV2(context, init);
    if (Is("twice")) hccl.InitV2(context, init);
    if (Is("old_twice")) hccl.Init(context, tilingGm);
    if (Is("two_objects")) other.InitV2(context, init);

    const bool forgets = Is("no_setter") || (Is("follower_forgets") && GetBlockIdx() == 1);
    if (Is("old_setter") || (Is("old") && !Is("new_setter") && !forgets)) {
        hccl.SetCcTiling(tilingGm + offsetof(Tiling, cc));
    } else if (!Is("bare") && !forgets) {
        hccl.SetCcTilingV2(Is("other_op") ? offsetof(Tiling, second) : offsetof(Tiling, cc));
    }
    hccl.Wait(hccl.template AllReduce<true>(x, y, kLine, kInt32, kSum));
    if (Is("both_used"))
        other.SetCcTilingV2(offsetof(Tiling, cc)), other.template AllReduce<true>(x, y, 1, kInt32, kSum);
    SyncAll();
    hccl.Finalize();
    if (Is("finalize_other")) other.Finalize();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR y = Output(rank);
    rank.Launch(ON_SERVER(SetUp), Input(rank), y, MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE), HCCL_CMD_ALLGATHER));
    ExpectTotals(rank, y, kLine);
}
