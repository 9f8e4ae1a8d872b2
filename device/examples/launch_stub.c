// A launch stub: it builds the tiling, has the kernel's schedule validated, and launches only if that passes.
// With --no-barrier the schedule lacks its SyncAll, and the launch is refused.
//
// Launch() stands in for the runtime. It runs each rank's worker and server in this process, on the same library.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl_sched_device.h"

enum { RANKS = 2, BLOCKS = 32, COUNT = 4, MAX_LINES = 6 };

typedef struct {
    uint8_t init[HCCL_SCHED_INIT_TILING_BYTES];
    uint8_t gather[HCCL_SCHED_CC_TILING_BYTES];
} Tiling;

static const HcclSchedTarget kTarget = {.platform = HCCL_SCHED_PLATFORM_950, .server = HCCL_SCHED_SERVER_CCU};

static struct {
    Tiling tiling;
    struct {
        uint64_t context[HCCL_SCHED_CONTEXT_BYTES / 8];
        uint64_t workspace[HCCL_SCHED_CCU_WORKSPACE_BYTES / 8];
        uint64_t registers[HCCL_SCHED_CCU_REGISTER_BYTES / 8];
        int32_t input[COUNT], output[RANKS * COUNT];
    } ranks[RANKS];
} device;

static HcclSchedFinding finding;

static uint64_t AddressOf(const void* pointer) { return (uint64_t)(uintptr_t)pointer; }

// Returns false while the call is pending, and exits after an error.
static bool Done(HcclSchedStatus status) {
    if (status >= 0) return status == HCCL_SCHED_STATUS_OK;
    char text[200];
    if (status == HCCL_SCHED_STATUS_BROKEN_RULE && hccl_sched_finding_text(&finding, text, sizeof text) == 0) {
        fprintf(stderr, "line %d of the schedule: %s\n", (int)finding.line, text);
    } else {
        fprintf(stderr, "status %d\n", (int)status);
    }
    exit(1);
}

// What every vector core of the kernel does.
static size_t Describe(HcclSchedLine* lines, bool barrier, uint64_t context, uint64_t tiling, int rank) {
    const HcclSchedCall calls[MAX_LINES] = {
        {.kind = HCCL_SCHED_INIT, .context = context, .tiling = tiling},
        {.kind = HCCL_SCHED_SET_CC_TILING, .offset = offsetof(Tiling, gather)},
        {.kind = HCCL_SCHED_ALL_GATHER,
         .commit = true,
         .send = AddressOf(device.ranks[rank].input),
         .recv = AddressOf(device.ranks[rank].output),
         .count = COUNT,
         .data_type = HCCL_SCHED_TYPE_INT32,
         .repeat = 1},
        {.kind = HCCL_SCHED_WAIT, .handle = 0},
        {.kind = HCCL_SCHED_SYNC_AIVS},
        {.kind = HCCL_SCHED_FINALIZE},
    };
    size_t count = 0;
    for (size_t i = 0; i < MAX_LINES; i++) {
        if (!barrier && calls[i].kind == HCCL_SCHED_SYNC_AIVS) continue;
        lines[count++] = (HcclSchedLine){.ranks = HCCL_SCHED_ALL, .aivs = HCCL_SCHED_ALL, .call = calls[i]};
    }
    return count;
}

static void Serve(HcclSchedServer* servers, const HcclSchedMemory* memory) {
    for (int rank = 0; rank < RANKS; rank++) {
        HcclSchedStep step;
        if (!Done(hccl_sched_server_step(&servers[rank], memory, 0, &step, &finding))) return;
        if (step.kind != HCCL_SCHED_STEP_ROUND) return;
    }
    for (uint32_t pair = 0; pair < RANKS * RANKS; pair++) {
        const uint32_t from = pair / RANKS, to = pair % RANKS;
        HcclSchedBlocks sent, received;
        Done(hccl_sched_server_blocks(&servers[from], memory, to, &sent));
        Done(hccl_sched_server_blocks(&servers[to], memory, from, &received));
        memcpy((void*)(uintptr_t)received.recv.address, (void*)(uintptr_t)sent.send.address, sent.send.bytes);
    }
    for (int rank = 0; rank < RANKS; rank++) Done(hccl_sched_server_complete(&servers[rank], memory, 0));
}

static void Launch(void) {
    const HcclSchedSpan region = {AddressOf(&device), sizeof device};
    const HcclSchedMemory memory = {&region, 1};
    const HcclSchedWindows no_windows[RANKS] = {{0, 0}, {0, 0}};
    HcclSchedClient workers[RANKS];
    HcclSchedServer servers[RANKS];
    HcclSchedLine lines[RANKS][MAX_LINES];
    size_t count = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        const HcclSchedGroup group = {
            .rank = (uint32_t)rank,
            .ranks = RANKS,
            .windows = no_windows,
            .workspace = {AddressOf(device.ranks[rank].workspace), HCCL_SCHED_CCU_WORKSPACE_BYTES},
            .registers = AddressOf(device.ranks[rank].registers),
        };
        uint64_t context;
        Done(hccl_sched_context_write(&memory, &kTarget, &group, AddressOf(device.ranks[rank].context), &context));
        Done(hccl_sched_server_new(&servers[rank], &memory, &kTarget, context, &device.tiling, sizeof(Tiling), 0,
                                   &finding));
        Done(hccl_sched_client_new(&workers[rank], &kTarget, false, 0));
        // With one core a rank, there is nobody to meet.
        count = Describe(lines[rank], false, context, AddressOf(&device.tiling), rank);
    }
    for (size_t line = 0; line < count; line++) {
        for (int rank = 0; rank < RANKS; rank++) {
            const HcclSchedCall* call = &lines[rank][line].call;
            while (!Done(hccl_sched_client_call(&workers[rank], &memory, call, 0, NULL, &finding))) {
                Serve(servers, &memory);
            }
        }
    }
}

int main(int argc, char** argv) {
    const bool barrier = argc < 2 || strcmp(argv[1], "--no-barrier") != 0;
    const HcclSchedTilingConfig config = {
        .platform = kTarget.platform,
        .op = HCCL_SCHED_OP_ALLGATHER,
        .group_name = "pair",
        .src_type = HCCL_SCHED_TYPE_INT32,
        .dst_type = HCCL_SCHED_TYPE_INT32,
    };
    Done(hccl_sched_tiling_init(&config, &device.tiling, sizeof(Tiling)));
    Done(hccl_sched_tiling_add(&config, &device.tiling, sizeof(Tiling), offsetof(Tiling, gather)));

    static HcclSchedScratch scratch[RANKS];
    HcclSchedLine lines[MAX_LINES];
    const size_t count = Describe(lines, barrier, HCCL_SCHED_AT_CONTEXT, HCCL_SCHED_AT_TILING, 0);
    const HcclSchedSchedule schedule = {
        .target = kTarget,
        .ranks = RANKS,
        .blocks = BLOCKS,
        .kernel_type = HCCL_SCHED_KERNEL_TYPE_MIX_AIC_1_2,
        .tiling = &device.tiling,
        .tiling_bytes = sizeof(Tiling),
        .lines = lines,
        .line_count = count,
    };
    Done(hccl_sched_validate(&schedule, scratch, RANKS, &finding));

    for (int i = 0; i < RANKS * COUNT; i++) device.ranks[i / COUNT].input[i % COUNT] = 10 * (i / COUNT + 1) + i % COUNT;
    Launch();
    for (int rank = 0; rank < RANKS; rank++) {
        printf("rank %d:", rank);
        for (int i = 0; i < RANKS * COUNT; i++) printf(" %d", (int)device.ranks[rank].output[i]);
        printf("\n");
    }
    return 0;
}
