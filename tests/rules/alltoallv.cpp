// AlltoAllV with uneven counts, some of them zero, in one piece and in steps.
// case: --platform a3,950 --ranks 4 => pass
// case: --platform 950 --ranks 3 -DCASE=aicpu+repeat_2 => pass with unsupported-call
// case: --platform a3,950 --ranks 3 -DCASE=repeat_2 => pass
// case: --platform a3,950 -DCASE=all_zero => pass
// case: --platform 950 --ranks 32 --blocks 1 => pass with too-many-ranks
// case: --platform 950 --ranks 33 --blocks 1 => too-many-ranks
// case: --platform a3,950 -DCASE=other_type => alltoallv-type-mismatch
// case: --platform a3,950 --ranks 3 -DCASE=expects_more => alltoallv-count-mismatch
// case: --platform a3,950 --ranks 3 -DCASE=own_block_differs => alltoallv-count-mismatch
// case: --platform a3,950 --ranks 4 -DCASE=short_arrays => alltoallv-count-mismatch
// case: --platform a3,950 -DCASE=null_array => null-buffer
// case: --platform a3,950 --ranks 3 -DCASE=receives_overlap => stride-overlap
// case: --platform a3,950 --ranks 3 -DCASE=repeat_2+receives_tight => stride-overlap
// case: --platform a3 --ranks 4 -DCASE=step_1+consume => pass
// case: --platform a3 --ranks 4 -DCASE=step_2+consume+repeat_2 => pass with bad-step-size
// case: --platform a3 --ranks 4 -DCASE=step_1+produce+repeat_2 => pass
// case: --platform a3 --ranks 4 -DCASE=step_1 => pass
// case: --platform a3 --ranks 3 -DCASE=step_2+consume => bad-step-size
// case: --platform a3 --ranks 4 -DCASE=step_1+other_algorithm => bad-step-size
// case: --platform a3 --ranks 4 --window-bytes 32 -DCASE=step_1 => bad-step-size
// case: --platform a3 --ranks 4 -DCASE=step_1+one_rank_unstepped => rank-mismatch
// case: --platform a3 --ranks 4 -DCASE=consume => bad-iterate
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+null_slices => bad-iterate
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+length_0 => bad-iterate
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+length_2 => bad-iterate
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+waits_too => bad-iterate
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+uncommitted => wait-before-commit
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+no_barrier => early-finalize
// case: --platform a3 --ranks 4 -DCASE=step_1+consume+wrong_block => recv-race
// case: --platform a3 --ranks 4 -DCASE=step_1+produce+wrong_block => send-race
// case: --platform a3 --ranks 4 -DCASE=step_1+commits_rounds => too-few-commits
#include "common.h"

constexpr uint32_t kSlot = 2 * kLine, kMaxRanks = 33;

inline uint64_t Count(uint32_t from, uint32_t to) { return Is("all_zero") ? 0 : (from + 2 * to + 1) % 5 * 4; }
inline uint32_t Step() { return Is("step_1") ? 1 : Is("step_2") ? 2 : 0; }
inline uint32_t Repeat() { return Is("repeat_2") ? 2 : 1; }

// x goes through `sent` and `received` to y. Core 1 does the copying.
template <HcclServerType server>
__global__ __aicore__ void Exchange(GM_ADDR x, GM_ADDR sent, GM_ADDR received, GM_ADDR y, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    Started<server> hccl(tiling);
    const uint32_t me = hccl.GetRankId(), ranks = hccl.GetRankDim();
    uint64_t sends[kMaxRanks], receives[kMaxRanks], from[kMaxRanks], to[kMaxRanks];
    for (uint32_t p = 0; p < ranks; p++) {
        sends[p] = Count(me, p);
        receives[p] =
            Count(p, me) + (me == 1 && ((p == 2 && Is("expects_more")) || (p == 1 && Is("own_block_differs"))));
        from[p] = p * kSlot;
        to[p] = p * (Is("receives_overlap") ? 2 : Is("receives_tight") ? kLine : kSlot);
    }
    struct {
        uint64_t counts[2], rest[2];
    } two = {{sends[0], sends[1]}, {1, 1}};
    const HcclHandle handle = hccl.AlltoAllV(
        Is("produce") ? sent : x, Is("short_arrays") ? two.counts : sends, from, kInt32, Is("consume") ? received : y,
        receives, Is("null_array") ? nullptr : to, Is("other_type") ? HCCL_DATA_TYPE_FP32 : kInt32, Repeat());
    const bool stepped = Step() != 0 && !Is("commits_rounds") && !(me == 1 && Is("one_rank_unstepped"));
    const uint32_t calls = stepped ? Repeat() * ranks / Step() : Repeat();
    const uint16_t length = Is("length_0") ? 0 : Is("length_2") || Is("step_2") ? 2 : 1;
    uint16_t peers[2];
    uint32_t step = 0;
    auto copyBlocks = [&](GM_ADDR target, GM_ADDR source, const uint64_t* counts) {
        for (uint32_t i = 0; i < length && GetBlockIdx() == 1; i++) {
            const uint32_t p = (peers[i] + Is("wrong_block") * (ranks - 1)) % ranks,
                           at = p * kSlot + step++ / ranks * counts[p];
            Copy(At(target, at), At(source, at), counts[p]);
        }
    };
    while (Is("produce") && hccl.template Iterate<false>(handle, peers, length) > 0) {
        copyBlocks(sent, x, sends);
        SyncAll();
        hccl.Commit(handle);
    }
    for (uint32_t i = 0; i < calls && !Is("produce") && !Is("uncommitted"); i++) hccl.Commit(handle);
    while (Is("consume") && hccl.Iterate(handle, Is("null_slices") ? nullptr : peers, length) > 0) {
        if (Is("waits_too")) hccl.Wait(handle);
        copyBlocks(y, received, receives);
    }
    for (uint32_t i = 0; i < calls && !Is("consume"); i++) hccl.Wait(handle);
    if (!Is("no_barrier")) SyncAll();
    hccl.Finalize();
}

HCCL_SCHED_HOST(rank) {
    const uint32_t me = rank.Id(), ints = rank.Count() * kSlot, repeat = Repeat();
    auto config = Config(HCCL_CMD_ALLTOALLV);
    if (Step() != 0 && !(me == 1 && Is("one_rank_unstepped"))) config.SetStepSize(Step());
    if (Is("other_algorithm")) config.SetAlgConfig("AlltoAll=level0:fullmesh");
    GM_ADDR y = Output(rank, ints);
    rank.Launch(ON_SERVER(Exchange), Input(rank, ints), Output(rank, ints, "sent"), Output(rank, ints, "received"), y,
                MakeTiling(rank, config));
    ExpectEach(rank, y, ints, [=](uint32_t i) {
        return i % kSlot < repeat * Count(i / kSlot, me) ? Value(i / kSlot, me * kSlot + i % kSlot) : kBlank;
    });
}
