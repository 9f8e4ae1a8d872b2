// Runs the programs that binding.rs writes. Each word has a cache line of its own, and each step waits for its pipes.
#include <cstdio>
#include <cstring>

#include "folder.h"
#include "hccl_sched/host.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kListingBytes = 384, kMaxRanks = 3, kMaxCores = 3, kLine = 16;

struct Listings {
    int8_t cores[kMaxCores][kListingBytes];
};

static bool Holds(const int8_t* test, int32_t value) {
    return test[0] == 0 ? value == test[1] : test[0] == 1 ? value != test[1] : (value >= test[1]) == (test[0] == 2);
}

// What hosts and cores share.
struct Thread {
    uint64_t windows[kMaxRanks];
    int32_t registers[4] = {};

    int32_t* At(const int8_t* word) const { return reinterpret_cast<int32_t*>(windows[word[0]]) + kLine * word[1]; }

    template <class Perform>
    void Run(const int8_t* line, Perform perform) {
        for (; line[0] != 0; line += line[0]) {
            const int8_t* at = line + 2;
            bool applies = true;
            for (int32_t i = 0; i < line[1]; i++, at += 3) applies &= Holds(at + 1, registers[at[0]]);
            if (applies) perform(at[0], at + 1);
        }
    }
};

struct Core : Thread {
    LocalTensor<int32_t> copied, pair, staging;
    LocalTensor<float> floats, total, work;

    GlobalTensor<int32_t> View(const int8_t* word) const {
        GlobalTensor<int32_t> tensor;
        tensor.SetGlobalBuffer(At(word));
        return tensor;
    }

    void Flush(const int8_t* word) const {
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(View(word));
        DataSyncBarrier<MemDsbT::DDR>();
    }

    int32_t Peek(const int8_t* word) const { return Flush(word), *static_cast<volatile int32_t*>(At(word)); }

    void CopyOut(const int8_t* word, int32_t first, uint32_t ints = 8) {
        staging(0) = first, PipeBarrier<PIPE_ALL>();
        DataCopy(View(word), staging, ints), PipeBarrier<PIPE_ALL>();
    }

    // Odd words are stored by a copy.
    void Store(const int8_t* word, int32_t value) {
        if (word[1] % 2 == 1) return CopyOut(word, value);
        Flush(word), *At(word) = value, Flush(word);
    }

    int32_t Probe(const int8_t* node) {
        const int32_t words = node[3], summed = node[4];
        if (node[2] == 'v') return Peek(node);
        if (node[2] == 'b') return CopyOut(node, node[3]), node[3];
        DataCopy(copied, View(node), words * kLine), PipeBarrier<PIPE_ALL>();
        if (node[2] == 'V') {
            Cast(floats, copied, RoundMode::CAST_NONE, summed * kLine), PipeBarrier<PIPE_V>();
            ReduceSum(total, floats, work, 1, summed, 2), PipeBarrier<PIPE_ALL>();
            return total(0);
        }
        int32_t sum = 0;
        for (int32_t i = 0; i < summed; i++) sum += copied(i * kLine);
        return sum;
    }

    void Automaton(const int8_t* operands) {
        for (int32_t place = 0; place < operands[0];) {
            const int8_t* const node = operands + 1 + 13 * place;
            const int32_t value = Probe(node);
            const int8_t* const edge = node + (Holds(node + 5, value) ? 10 : 7);
            int32_t& own = registers[edge[1]];
            if (edge[0] == 1) own = 1;
            if (edge[0] == 2) own = own == 0;
            if (edge[0] == 3) own = own < 2 ? own + 1 : 2;
            if (edge[0] == 4) own = value;
            place = edge[2];
        }
    }

    void Poll(const int8_t* operands) {
        const bool any = operands[1];
        const auto assign = [&](int8_t place, int32_t value) { place >= 0 && (registers[place] = value); };
        for (int32_t place = 0;;) {
            const int8_t* const until = operands + 5 + 4 * place++;
            const int32_t value = Peek(until);
            const bool passes = Holds(until + 2, value);
            if (passes != any && place < operands[0]) continue;
            if (passes) return assign(operands[2], value);
            assign(operands[4], value), assign(operands[3], 1), place = 0;
        }
    }

    void Perform(int8_t letter, const int8_t* operands) {
        switch (letter) {
            case 'B': return SyncAll();
            case 'f': return CrossCoreSetFlag<0, PIPE_MTE3>(operands[0]);
            case 'w': return CrossCoreWaitFlag(operands[0]);
            case 'l': Flush(operands), registers[operands[2]] = *At(operands); return;
            case 's': return Store(operands, operands[2]);
            case 'r': return Store(operands, registers[operands[2]]);
            case 'p': return staging(kLine) = operands[3], CopyOut(operands, operands[2], kLine + 8);
            case '+': return SetAtomicAdd<int32_t>(), CopyOut(operands, operands[2]), SetAtomicNone();
            case 'v': registers[operands[2]] = Peek(operands); return;
            case 'c': registers[operands[0]] = copied(operands[1] * kLine); return;
            case 'P': return Poll(operands);
            case 'A': return Automaton(operands);
            case '2':
                do DataCopy(pair, View(operands), 2 * kLine), PipeBarrier<PIPE_ALL>();
                while (!Holds(operands + 2, pair(0)) || !Holds(operands + 4, pair(kLine)));
                return;
            default: Trap();
        }
    }
};

__global__ __aicore__ void Interpret(Thread start, Listings listings) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 6 * 256);
    const LocalTensor<int32_t> ints = buffer.Get<int32_t>();
    const LocalTensor<float> floats = buffer.Get<float>();
    Duplicate(ints, 0, 6 * 64), PipeBarrier<PIPE_ALL>();
    Core core{start, ints, ints[64], ints[128], floats[192], floats[256], floats[320]};
    core.Run(listings.cores[GetBlockIdx()], [&](int8_t letter, const int8_t* operands) { core.Perform(letter, operands); });
}

__global__ __aicore__ void FindWindows(uint64_t* windows, uint32_t ranks) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    auto* context = reinterpret_cast<__gm__ HcclCombineOpParam*>(GetHcclContext<0>());
    for (uint32_t rank = 0; rank < ranks && GetBlockIdx() == 0; rank++) windows[rank] = context->windowsIn[rank];
}

HCCL_SCHED_HOST(rank) {
    int8_t code[1 + 2 * kMaxCores][kListingBytes] = {};
    char path[sizeof FOLDER + 12] = {};
    snprintf(path, sizeof path, "%s/%u", FOLDER, rank.Id());
    FILE* const file = fopen(path, "rb");
    const bool isRead = file != nullptr && fread(code, 1, sizeof code, file) > 0;
    if (file != nullptr) fclose(file);
    rank.Expect(isRead, "the program can be read");

    Thread host{};
    auto* const windows = reinterpret_cast<uint64_t*>(rank.Alloc("windows", sizeof host.windows));
    rank.Launch(FindWindows, windows, rank.Count());
    for (uint32_t peer = 0; peer < rank.Count(); peer++) host.windows[peer] = windows[peer];
    const Thread start = host;
    host.Run(code[0], [&](int8_t letter, const int8_t* operands) {
        if (letter == 'H') return rank.Barrier();
        if (letter == 'l') return void(host.registers[operands[2]] = *host.At(operands));
        if (letter != 'K') return rank.Expect(false, "this line is not reached");
        Listings listings{};
        memcpy(listings.cores, code[1 + operands[0] * rank.Blocks()], rank.Blocks() * kListingBytes);
        rank.Launch(Interpret, start, listings);
    });
}
