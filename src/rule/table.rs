//! The text of every rule: what breaks it, what a device then does, and the fix.

use super::{Entry, Severity};
use crate::Platform;

const ALL: &[Platform] = Platform::ALL;
const A2: &[Platform] = &[Platform::A2];
const A3: &[Platform] = &[Platform::A3];
const CCU: &[Platform] = &[Platform::Ascend950];
const A2_A3: &[Platform] = &[Platform::A2, Platform::A3];
const A3_950: &[Platform] = &[Platform::A3, Platform::Ascend950];

macro_rules! rules {
    ($($rule:ident $name:literal $severity:ident $on:ident: $summary:literal $on_device:literal $fix:literal)*) => {
        /// Something that a kernel must not do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $summary] $rule,)*
        }

        impl Rule {
            /// Every rule. New ones are added at the end, so a position is a stable number.
            pub const ALL: &'static [Self] = &[$(Self::$rule),*];

            pub(super) const fn entry(self) -> &'static Entry {
                match self {
                    $(Self::$rule => &Entry {
                        name: $name,
                        severity: Severity::$severity,
                        platforms: $on,
                        summary: $summary,
                        on_device: $on_device,
                        fix: $fix,
                    },)*
                }
            }
        }
    };
}

rules! {
    UseBeforeInit "use-before-init" Error ALL:
        "A call is made on an `Hccl` object before `InitV2`."
        "Only a debug build notices. A release build follows uninitialised pointers."
        "Call `InitV2` first, on every core that uses the object."
    BadInit "bad-init" Error ALL:
        "`InitV2` gets a null or wrong context, a null tiling, or a tiling in global memory."
        "A release build reads through the pointer as it is."
        "Pass `GetHcclContext<0>()` or `<1>()`, and the address of the local copy that \
         `GET_TILING_DATA_WITH_STRUCT` makes."
    DoubleInit "double-init" Error ALL:
        "One core initialises an object twice, or drives one communicator through two objects."
        "Both count slots from 0, so tasks collide: a Wait hangs or returns early."
        "Keep one `Hccl` object for each communicator and pass it by reference."
    MixedInitApi "mixed-init-api" Error ALL:
        "The V2 set-up calls are mixed with the deprecated ones."
        "An offset is taken for an address or the reverse, and a wrong tiling is read."
        "Use `InitV2` with `SetCcTilingV2`, or `Init(context, tiling)` with `SetCcTiling`."
    MissingCcTiling "missing-cc-tiling" Error ALL:
        "A task is prepared for an op that has no `Mc2CcTiling` selected."
        "The init tiling is read in its place: the server fails or moves wrong data."
        "Build a `Mc2CcTiling` with this `opType` on the host, and pass its offset to `SetCcTilingV2` before the \
         task."
    BadTiling "bad-tiling" Error ALL:
        "A tiling is misplaced, was never filled, or holds a value out of range."
        "The launch is refused on the host, or the server fails and the cores spin."
        "Put `Mc2InitTiling` first in the struct, and check the result of every setter and `GetTiling`."
    UnsupportedCall "unsupported-call" Error ALL:
        "The platform lacks this call, server type or option, or does not take these operands."
        "The kernel does not compile, a vector call gives wrong values, or an AICPU server rejects the message and the cores spin."
        "Use a form that the platform has, or select by `__NPU_ARCH__`. Keep a destination apart from its sources."
    UnsupportedType "unsupported-type" Error ALL:
        "The call does not take this data type on this platform."
        "The kernel does not compile or computes in another type. For a collective, the host refuses the tiling or the server fails."
        "Cast first. Collectives reduce INT16, INT32, FP16, FP32 and BFP16, and on AICPU also INT8."
    UnsupportedOp "unsupported-op" Error ALL:
        "A reduction other than SUM, MAX or MIN is asked for."
        "The host refuses the tiling, or the server fails and the cores spin."
        "Use SUM, MAX or MIN, or gather the inputs and reduce them in the kernel."
    TilingArgMismatch "tiling-arg-mismatch" Error CCU:
        "On CCU, a call's data type or reduce op differs from its tiling's."
        "The tiling wins without a word, so the size or the result is wrong. An unset tiling means INT8 and SUM."
        "Give `Mc2CcTilingConfig` the reduce op and types that the kernel passes."
    StrayReduceType "stray-reduce-type" Error CCU:
        "On CCU, the tiling of an op that does not reduce has a `reduceType` other than 0."
        "The server finds no matching tiling and exits, so Wait never returns."
        "Call `SetReduceType(0, dst, src)` before `GetTiling` for this op."
    ZeroRepeat "zero-repeat" Error ALL:
        "A task is prepared with `repeat` 0."
        "The call returns -1 and nothing is sent."
        "Skip the call when there are no rounds."
    NullBuffer "null-buffer" Error ALL:
        "A task is given a null pointer."
        "A release build hands it to the server, which faults."
        "Pass an address in global memory."
    ZeroCount "zero-count" Error ALL:
        "A collective is prepared with a count of 0."
        "A debug build traps. What a release build does is undefined."
        "Skip the call on every rank when there is nothing to send."
    AlltoallvTypeMismatch "alltoallv-type-mismatch" Error A3_950:
        "AlltoAllV's `sendType` and `recvType` differ."
        "`sendType` is used for both sides."
        "Pass the same type twice."
    AlltoallvCountMismatch "alltoallv-count-mismatch" Error A3_950:
        "In AlltoAllV, what one rank sends to another is not what that one expects."
        "Data is cut short or overruns its place, or the ranks hang."
        "Make `sendCounts[r]` on rank p equal `recvCounts[p]` on rank r."
    TooManyTasks "too-many-tasks" Error ALL:
        "One communicator gets more than 63 tasks in a launch."
        "A release build overruns its tables. On AICPU, Finalize is written past the ring and the kernel hangs."
        "Merge tasks with `repeat`, which does not count, or split the work over launches."
    TransferTooLarge "transfer-too-large" Error CCU:
        "On CCU, a round moves more than 256 MiB to or from a single peer."
        "Nothing checks or splits it, and the transport cannot write it."
        "Split the block into rounds with `repeat`, or into several tasks."
    TooManyRanks "too-many-ranks" Warning A3_950:
        "The group has more ranks than the op supports."
        "On A3, AlltoAll and AlltoAllV are documented up to 128 ranks and fail above 256. On CCU, AlltoAllV's \
         tables hold 32 ranks and the rendezvous masks 16."
        "Use a smaller group, or AlltoAllvWrite on 950."
    StrideOverlap "stride-overlap" Error ALL:
        "The blocks of different ranks or rounds overlap in a buffer."
        "One block silently overwrites another, or the wrong input is sent. On A2, ReduceScatter fails with any \
         stride."
        "Make `strideCount` at least `repeat * count`, and keep AlltoAllV's receive ranges apart."
    TwoWorkers "two-workers" Error ALL:
        "Two cores both write to the server, usually AIC 0 and AIV 0 under the default configuration."
        "Tasks are posted twice and signals are stolen: the kernel hangs or repeats a task."
        "Make the calls on one kind of core, or name one with `HcclServerConfig{CoreType::ON_AIV, 0}`."
    NoWorker "no-worker" Error ALL:
        "The core that the configuration names does not exist, or skips a call that others make."
        "Nothing is sent, so the other cores wait for ever."
        "Let the configured core make every Prepare, Commit and Finalize call."
    CoreKindMismatch "core-kind-mismatch" Error ALL:
        "A core uses a handle, or finalizes, while only cores of the other kind prepared."
        "Each core has its own tables, so Commit is ignored and Wait fails or hangs."
        "Prepare, Commit, Wait and Finalize under the same `ASCEND_IS_AIV` or `ASCEND_IS_AIC`."
    InvalidHandle "invalid-handle" Error ALL:
        "A handle did not come from a Prepare call on this object and core."
        "AICPU ignores the Commit and the Wait returns -1 at once, so on a follower it is only a warning. On CCU, a \
         handle from 0 to 62 is undefined."
        "Use the value that this core's own Prepare call returned."
    WaitBeforeCommit "wait-before-commit" Error ALL:
        "A core waits for a round that it has not committed itself."
        "Wait returns -1 at once and the kernel goes on with stale data, so on an AICPU follower that touches none of \
         it, it is only a warning. On CCU it blocks after the handle's first Commit."
        "Call Commit on every core that calls Wait. Only the worker's reaches the server."
    TooManyCommits "too-many-commits" Error ALL:
        "A handle is committed more often than it has rounds."
        "AICPU ignores the surplus. CCU runs an extra round, past the end of the buffers."
        "Commit `repeat` times, or not at all after `commit = true`."
    TooFewCommits "too-few-commits" Error ALL:
        "A handle is committed less often than it has rounds."
        "On AICPU the server waits for the round and Finalize hangs. CCU drops it, and later handles watch the \
         wrong slots."
        "Commit `repeat` times, or lower `repeat`."
    TooManyWaits "too-many-waits" Error ALL:
        "A handle is waited for more often than it has rounds."
        "AICPU returns -1. On CCU the Wait hangs or takes another round's signal."
        "Wait once for each round."
    TooFewWaits "too-few-waits" Error ALL:
        "A handle is waited for less often than it has rounds."
        "Harmless on AICPU. On CCU the worker's stop message is lost and the server never exits, or a follower's \
         later Wait is satisfied by the wrong round."
        "Wait once for each round, on every core that waits for a later handle."
    WaitOrder "wait-order" Error ALL:
        "Handles are not waited for in the order of their Prepare calls."
        "AICPU runs them in Prepare order, so this hangs if an earlier one is uncommitted. On CCU, cores that \
         disagree return early or hang."
        "Commit and wait in Prepare order."
    CommitOrder "commit-order" Error CCU:
        "On CCU, a handle's round goes out while an earlier handle still has rounds to send."
        "Rounds run in Commit order and Wait assumes Prepare order, so it watches a different round."
        "Prepare the tasks in the order in which they are committed."
    EarlyFinalize "early-finalize" Error ALL:
        "The worker can finalize while another core still has to see a round finish."
        "Finalize erases the completion signal, and a core that has not sampled it spins for ever. The CCU client \
         of July 2026 erases it in the next `InitV2` instead."
        "Put a barrier that covers every waiting core between the last Wait and Finalize: `SyncAll<true>()` for \
         AIVs, `SyncAll<false>()` for both kinds."
    MissingFinalize "missing-finalize" Error ALL:
        "The worker returns without calling Finalize."
        "The server never exits, and its counters spoil the next launch."
        "Call Finalize on every path through the kernel."
    UseAfterFinalize "use-after-finalize" Error ALL:
        "An object communicates after its Finalize."
        "The server has exited, so the task never runs."
        "Finalize last. More communication needs a new launch."
    AsyncFinalize "async-finalize" Error ALL:
        "`Finalize<false>` is used other than for A3 BatchWrite behind a barrier on every queue."
        "Copies may never be made, and stale counters let the next launch's Wait return early. CCU ignores the \
         argument."
        "Use `Finalize<true>`. With queues, call QueueBarrier on each after its last BatchWrite."
    EmptyFinalize "empty-finalize" Error CCU:
        "On CCU, the worker finalizes without having prepared a task."
        "The client reads its tables at index -1, with undefined results."
        "Prepare at least one task in every launch that starts the CCU server."
    RingOverrun "ring-overrun" Error CCU:
        "On CCU, more than 64 rounds are in flight, or a follower gets 64 Waits ahead of the worker."
        "The surplus is deferred until a Wait frees a slot. A follower that is a whole ring ahead sees an old \
         signal and returns early."
        "Keep at most 64 rounds between Commit and Wait, with a barrier at least every 64 rounds."
    RankMismatch "rank-mismatch" Error ALL:
        "The ranks differ in the number, order, op, count or type of their rounds."
        "Rounds pair up by order alone, so the ranks hang or exchange wrong data."
        "Derive every such choice from values that are equal on all ranks."
    SendRace "send-race" Error ALL:
        "A round's input is written while the server may be reading it."
        "Old or torn data is sent, on some runs."
        "Put a barrier between the writes and the worker's Commit, and reuse the buffer only after Wait."
    RecvRace "recv-race" Error ALL:
        "A round's output is accessed while the server may be writing it."
        "Stale data is read, or a write is lost, on some runs."
        "Wait for the round on this core, or join a barrier with a core that has."
    AllgatherPrefetch "allgather-prefetch" Error A2:
        "On A2, the input of an FP16 or BFP16 AllGather is not ready when the AllGather before it runs."
        "The server reads that input during the earlier round, ahead of its own Commit."
        "Produce the input before the earlier round is committed."
    WriteArrayLayout "write-array-layout" Error CCU:
        "AlltoAllvWrite's arrays are not `2 * ranks` sizes followed at once by as many offsets, or change in \
         flight."
        "The server ignores `sendOffsets` and reads whatever lies behind the sizes when the round runs."
        "Pass `sendOffsets = sendSizes + 16 * ranks` bytes, and leave both alone until Wait."
    UnevenDieSplit "uneven-die-split" Warning CCU:
        "The halves of an AlltoAllvWrite message differ by more than one byte."
        "The data arrives intact, but one die carries more of it."
        "Split a message as `n / 2` and `n - n / 2`."
    WindowMisuse "window-misuse" Error ALL:
        "A window is overrun, written by two senders at one place, overwritten before it is read, or relied on \
         across a collective that stages there."
        "Data is silently corrupted."
        "Give each sender its own range, alternate halves between launches, and raise `HCCL_BUFFSIZE` if needed."
    BadWindowRank "bad-window-rank" Error A2_A3:
        "A window is asked for with a rank outside the group."
        "A release build returns garbage."
        "Keep the rank below `GetRankDim()`."
    BadStepSize "bad-step-size" Error A3:
        "`stepSize` does not divide the number of ranks, needs another `algConfig`, or a block exceeds the staging \
         buffer."
        "The server fails and the cores spin."
        "Choose a divisor of the rank count, with `AlltoAll=level0:fullmesh;level1:pairwise`."
    BadIterate "bad-iterate" Error A3:
        "Iterate gets a handle that is not fine-grained or an array that is not `stepSize` long, or is mixed with \
         Wait."
        "Its Waits come early or fail, so blocks are read before they arrive."
        "Set `stepSize` in the tiling, pass an array of that length, and let `Iterate<true>` do the waiting."
    BadGroupSync "bad-group-sync" Error A3:
        "InterHcclGroupSync names its own or an unknown group, or a handle that is never prepared or is gone by \
         then."
        "The server fails, or waits for ever."
        "Name a handle of the other group, and finalize that group only after the dependent task has been waited \
         for."
    BadBatchWrite "bad-batch-write" Error A2_A3:
        "A BatchWrite has no records or too many, or a record has a bad address, rank or type."
        "The server fails or copies garbage. On A2 it skips a record for the own rank, which is only a warning."
        "Fill and flush `itemNum` records. On A2, copy from the own window to another rank's, on queue 0."
    BadQueue "bad-queue" Error A3:
        "There are more than 40 queues, or a core uses a queue that is not its own or is not served."
        "The server fails, or the message lands in a wrong queue or is never read."
        "Keep `queueID` below `queueNum`, the callers below `commBlockNum`, and their product at most 40."
    QueueIncomplete "queue-incomplete" Error A3:
        "A queue gets no barrier or no Finalize while others do, or `Finalize<true>` is used with queues."
        "The server waits for every queue, so the kernel hangs."
        "On each of the `commBlockNum` cores, call QueueBarrier for each queue and then `Finalize<false>`."
    BarrierDivergence "barrier-divergence" Error ALL:
        "A core that a barrier or cross-core flag counts on never arrives."
        "The others wait for ever."
        "Let every participant, idle ones too, make the same `SyncAll` calls. `SyncAll<false>` needs both kinds of \
         core."
    SyncNeedsMix "sync-needs-mix" Error ALL:
        "A barrier or cross-core flag is used in a kernel type that lacks it."
        "The call does not synchronise."
        "Choose a `KERNEL_TYPE_MIX_*` type that has the cores involved."
    FlagMisuse "flag-misuse" Error ALL:
        "Cross-core flags are unpaired, count past 15, share ids 11 to 14 with `SyncAll`, or change mode while in \
         use. An event's id is above 7, or is set twice before its wait."
        "The core faults, or waits and sets pair up wrongly."
        "Pair each set with a wait, spread long runs over several ids, and use ids 0 to 10."
    Deadlock "deadlock" Error ALL:
        "Cores wait or spin for something that nobody will supply."
        "The kernel runs until the stream times out."
        "Make sure that every awaited store or signal is reached on all paths and ranks."
    DataRace "data-race" Error ALL:
        "Two accesses to the same bytes, one of them a write, are not ordered."
        "The result depends on timing."
        "Order them with a barrier, a cross-core flag or a polled flag."
    OutOfBounds "out-of-bounds" Error ALL:
        "An access leaves its buffer, or an argument its range."
        "A neighbour is corrupted, or the core faults."
        "Correct the offset or length, or allocate more."
    UninitialisedRead "uninitialised-read" Error ALL:
        "A value is loaded that was never written."
        "Whatever an earlier kernel left there is used."
        "Write or zero the memory first."
    Misaligned "misaligned" Error ALL:
        "An operand does not have the alignment that its instruction needs."
        "The core faults."
        "Round local offsets and copy lengths up to 32 bytes, or use `DataCopyPad`."
    MissingFlush "missing-flush" Warning ALL:
        "A scalar store must reach another core or the server, and its cache line is not flushed."
        "The store can stay in the core's cache, so the reader sees the old value."
        "Call `DataCacheCleanAndInvalid` on each 64-byte line after the stores."
    ExpectationFailed "expectation-failed" Error ALL:
        "A condition that the host function or the kernel asserts is false."
        "The kernel computes a wrong result."
        "Compare the kernel's offsets and counts with what the condition expects."
    KernelCrash "kernel-crash" Error ALL:
        "The kernel faults, aborts or throws."
        "The core stops with an exception, and the other ranks wait for it."
        "Correct the code at the reported line."
    EmptyLaunch "empty-launch" Error ALL:
        "A launch runs no body: no `TILING_KEY_IS` that it asks is true, an `#if` tests an undefined \
         `ORIG_DTYPE_*`, or the preprocessor leaves an operator's entry no use of its tensors."
        "The framework finds no kernel for the key, or the kernel returns with its outputs unwritten."
        "Make the tiling's key one that the kernel tests. Define each `ORIG_DTYPE_*`, as `--operator` does."
    BufferOverrun "buffer-overrun" Warning ALL:
        "A local access leaves its buffer and destroys nothing that is read later, or a copy reads past an \
         allocation within its last 32 bytes."
        "Nothing, until the buffers are laid out differently or the surplus bytes are used."
        "Allocate what the call touches, or shorten the call. `DataCopyPad` reads an exact length."
    PipeRace "pipe-race" Error ALL:
        "Two calls of one core touch the same bytes, one of them writes, and no event, queue or barrier orders them. It \
         is a warning after a scalar store, after a `Duplicate` and a slow scalar step, and for work that is \
         unfinished when the kernel returns."
        "Pipes run side by side, and the calls of one pipe overlap, so either call can come first."
        "Add the `SetFlag` and `WaitFlag`, or the `PipeBarrier`, that the finding names."
    StaleRead "stale-read" Error ALL:
        "A scalar load hits a cache line that may have been brought in before a core, a server or a copy changed the \
         bytes."
        "The load returns the old value. A poll never ends."
        "Call `DataCacheCleanAndInvalid` on the line after the wait and before the load, and in each lap of a poll."
    FalseSharing "false-sharing" Error ALL:
        "A core writes back a cache line in which another core, a server or a copy has written meanwhile."
        "All 64 bytes are written back, so the other store is undone."
        "Give each core's scalar stores lines of their own, or store with `DataCopy` or `DataCopyPad`."
}
