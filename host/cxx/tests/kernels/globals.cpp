// All cores and ranks share the process's globals.
#include <string>
#include <vector>

#include "cases.h"

int counter;
uint32_t neverWritten = 7;
int oneForEach[2][2];
int fromHost;
__BLOCK_LOCAL__ inline int64_t mine = 5;
std::vector<int> table = {1, 2, 3};

__global__ void kernel(uint64_t line, uint32_t rank) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    CASE counter++;  // => refused: the global `counter`
    CASE assert(fromHost == 1);  // => refused: the global `fromHost`
    CASE { static int calls; calls++; }  // => refused: calls
    CASE { static const int64_t first = GetBlockIdx(); (void)first; }  // => refused: static variable
    CASE assert(neverWritten == 7);  // => pass
    CASE if ASCEND_IS_AIV { assert(++oneForEach[rank][GetBlockIdx()] == 1); }  // => pass
    CASE { assert(mine == 5); mine = 2 * rank + GetBlockIdx(); SyncAll<false>(); assert(mine == 2 * rank + GetBlockIdx()); }  // => pass
    // Each kind of core has its own build, and so its own copy.
    CASE if (rank == 0 && GetBlockIdx() == 0) counter++;  // => refused: the global `counter`
}

__global__ void Mark() { assert(++mine == 6); }

HCCL_SCHED_HOST(rank) {
    const uint64_t line = rank.WindowBytes();
    if (rank.Id() == 0) fromHost = 1;
    CASE counter++;  // => refused: the global `counter`
    CASE { static const uint32_t me = rank.Id(); (void)me; }  // => refused: one rank's state
    CASE { static const std::string name(40, 'x'); rank.Expect(name.size() == 40, "it is built once"); }  // => pass
    CASE { srand(5); const int first = rand(); srand(5); rank.Barrier(); rank.Expect(rand() == first, "rand is private"); }  // => pass
    // The test runs each case that passes twice, so these see whether globals start afresh.
    CASE if (rank.Id() == 0) rank.Expect(++counter == 1, "the counter starts at 0");  // => pass
    CASE if (rank.Id() == 0) { table.resize(table.size() + 99); rank.Expect(table.size() == 102, "it is rebuilt"); }  // => pass
    CASE { rank.Launch(Mark); rank.Launch(Mark); }  // => pass
    rank.Launch(kernel, line, rank.Id());
}
