// How often, and in which order, cores Commit and Wait. Two AllReduce handles have two rounds each.
// case: --platform a2,a3,950 => pass
// case: --platform 950 -DCASE=aicpu => pass with unsupported-call
// case: --platform a2,950 -DCASE=commit_minus_1 => invalid-handle
// case: --platform a2,950 -DCASE=commit_unprepared => invalid-handle
// case: --platform a2,950 -DCASE=wait_63 => invalid-handle
// case: --platform a2,950 -DCASE=wait_unprepared => invalid-handle
// case: --platform a2 -DCASE=commit_unprepared+wait_unprepared --allow invalid-handle => pass
// case: --platform a2 -DCASE=follower_has_no_handle => pass with invalid-handle invalid-handle
// case: --platform 950 -DCASE=follower_has_no_handle => invalid-handle
// case: --platform a2 -DCASE=wait_first --allow wait-before-commit => pass
// case: --platform a2 -DCASE=query_unprepared => invalid-handle
// case: --platform a2,950 -DCASE=wait_first => wait-before-commit
// case: --platform a2,950 -DCASE=wait_ahead => wait-before-commit
// case: --platform a2 -DCASE=followers_never_commit => pass with wait-before-commit
// case: --platform 950 -DCASE=followers_never_commit => wait-before-commit
// case: --platform a2 -DCASE=extra_commit => pass with too-many-commits
// case: --platform 950 -DCASE=aicpu+extra_commit => pass with unsupported-call too-many-commits
// case: --platform 950 -DCASE=extra_commit => too-many-commits
// case: --platform a2,950 -DCASE=at_once => pass
// case: --platform a3 -DCASE=at_once+commit_again => pass with too-many-commits
// case: --platform 950 -DCASE=at_once+commit_again => too-many-commits
// case: --platform a2 -DCASE=first_short => wait-order
// case: --platform 950 -DCASE=first_short => commit-order
// case: --platform a2,950 -DCASE=last_short => too-few-commits
// case: --platform a2,950 -DCASE=last_unused => too-few-commits
// case: --platform a2 -DCASE=extra_wait => pass with too-many-waits
// case: --platform 950 -DCASE=extra_wait => too-many-waits
// case: --platform 950 -DCASE=extra_last_wait => too-many-waits
// case: --platform 950 -DCASE=extra_last_wait+follower => too-many-waits
// case: --platform a2 -DCASE=first_waited_once => pass with too-few-waits
// case: --platform 950 -DCASE=first_waited_once => too-few-waits
// case: --platform 950 -DCASE=first_waited_once+worker => too-few-waits
// case: --platform 950 -DCASE=first_waited_once+follower => too-few-waits
// case: --platform a2,950 -DCASE=last_waited_once => pass with too-few-waits
// case: --platform a2,950 -DCASE=never_waits+follower => pass
// case: --platform a2 -DCASE=never_waits => pass
// case: --platform 950 -DCASE=never_waits => too-few-waits
// case: --platform a2,950 -DCASE=waits_reversed => pass with wait-order
// case: --platform a2 -DCASE=waits_reversed+follower => pass with wait-order
// case: --platform 950 -DCASE=waits_reversed+follower => wait-order
// case: --platform 950 -DCASE=waits_reversed+worker => wait-order
// case: --platform a2 -DCASE=second_first => wait-order
// case: --platform 950 -DCASE=second_first => commit-order
// case: --platform a2 -DCASE=interleaved => pass
// case: --platform 950 -DCASE=aicpu+interleaved => pass with unsupported-call
// case: --platform 950 -DCASE=interleaved => commit-order
#include "common.h"

// A script is a list of calls: C and W commit and wait for the first handle, c and w for the second.
const char* Script() {
    if ((Is("follower") && GetBlockIdx() != 1) || (Is("worker") && GetBlockIdx() != 0)) return "CCccWWww";
    if (Is("at_once")) return Is("commit_again") ? "cWWww" : "WWww";
    if (Is("wait_first")) return "WCCccWWww";
    if (Is("wait_ahead")) return "CWWCccww";
    if (Is("followers_never_commit") && GetBlockIdx() != 0) return "WWww";
    if (Is("extra_commit")) return "CCCccWWww";
    if (Is("first_short")) return "CWccww";
    if (Is("last_short")) return "CCcWWw";
    if (Is("last_unused")) return "CCWW";
    if (Is("extra_wait")) return "CCccWWWww";
    if (Is("extra_last_wait")) return "CCccWWwww";
    if (Is("first_waited_once")) return "CCccWww";
    if (Is("last_waited_once")) return "CCccWWw";
    if (Is("never_waits")) return "CCcc";
    if (Is("waits_reversed")) return "CCccwwWW";
    if (Is("second_first")) return "ccwwCCWW";
    return Is("interleaved") ? "CcCcWWww" : "CCccWWww";
}

template <HcclServerType server>
__global__ __aicore__ void Count(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    HcclHandle handles[2];
    for (uint32_t at : {0u, 2 * kLine}) {
        handles[at != 0] = Is("at_once") ? hccl.template AllReduce<true>(At(x, at), At(y, at), kLine, kInt32, kSum, 2)
                                         : hccl.AllReduce(At(x, at), At(y, at), kLine, kInt32, kSum, 2);
    }
    if (Is("commit_minus_1")) hccl.Commit(INVALID_HANDLE_ID);
    if (Is("commit_unprepared")) hccl.Commit(2);
    if (Is("wait_63")) hccl.Wait(63);
    if (Is("wait_unprepared")) hccl.Wait(5);
    if (Is("follower_has_no_handle") && GetBlockIdx() == 1) {
        hccl.Commit(7);
        if (hccl.Wait(7) != -1) abort();
    }
    if (Is("query_unprepared")) hccl.Query(2);
    for (const char* call = Script(); *call != '\0'; call++) {
        if (*call == 'C' || *call == 'c') hccl.Commit(handles[*call == 'c']);
        if (*call == 'W' || *call == 'w') hccl.Wait(handles[*call == 'w']);
    }
    SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    GM_ADDR y = Output(rank);
    rank.Launch(ON_SERVER(Count), Input(rank), y, MakeTiling(rank, Config(HCCL_CMD_ALLREDUCE)));
    ExpectTotals(rank, y, 4 * kLine);
}
