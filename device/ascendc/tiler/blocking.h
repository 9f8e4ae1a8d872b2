// A blocking for matmul_tiling. It is valid and keeps to what was asked, but is not the one that the vendor's would choose.
#pragma once

#include "hccl_sched/matmul_tiling.h"

namespace hccl_sched {
namespace tiler {

// Whether the tiling function has got one.
static bool hasOwnBlocking = false;

namespace blocking {

constexpr int64_t kFractal = 16;
using Extents = std::array<int64_t, 3>;

static int64_t Parts(int64_t whole, int64_t part) { return (whole + part - 1) / part; }
static int64_t RoundUp(int64_t value, int64_t unit) { return Parts(value, unit) * unit; }
static int64_t Or(int64_t asked, int64_t otherwise) { return asked > 0 ? asked : otherwise; }

static int64_t Bits(matmul_tiling::DataType type) {
    using Type = matmul_tiling::DataType;
    return type == Type::DT_INT4 ? 4 : type == Type::DT_INT8 ? 8 : type == Type::DT_FLOAT ? 32 : 16;
}

static int64_t Room(uint64_t asked, platform_ascendc::CoreMemType memory) {
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreMemSize(memory, bytes);
    return std::min<int64_t>(Or(asked, bytes), bytes);
}

// Of the grids that the cores can hold, the one with the least work for a core, and then the least to load.
static Extents ChooseSingle(const Product& asked, const Extents& shape) {
    Extents best = {};
    for (int64_t alongM = 1; alongM <= asked.cores; alongM++) {
        Extents single = shape;
        for (int axis = 0; axis < 2; axis++) {
            const int64_t parts = axis == 0 ? alongM : asked.cores / alongM;
            const int64_t unit = Or(asked.base[axis], Or(asked.alignment[axis], kFractal));
            const int64_t even = RoundUp(std::max<int64_t>(Parts(shape[axis], parts), asked.leastSingle[axis]), unit);
            single[axis] = Or(asked.single[axis], std::min({even, shape[axis], Or(asked.mostSingle[axis], even)}));
        }
        const auto cost = [&](const Extents& one) {
            const bool isTooFine = Parts(shape[0], one[0]) * Parts(shape[1], one[1]) > asked.cores;
            return std::make_tuple(isTooFine, one[0] * one[1], one[0] + one[1]);
        };
        if (alongM == 1 || cost(single) < cost(best)) best = single;
    }
    best[2] = Or(asked.single[2], shape[2]);
    return best;
}

static bool Refuse(const char* reason) {
    fprintf(stderr, "matmul_tiling: %s\n", reason);
    return false;
}

}  // namespace blocking

bool ChooseBlocking(const Product& asked, AscendC::tiling::TCubeTiling& tiling) {
    using namespace blocking;
    using Memory = platform_ascendc::CoreMemType;
    Extents shape, base;
    for (int axis = 0; axis < 3; axis++) shape[axis] = asked.shape[axis] == -1 ? asked.whole[axis] : asked.shape[axis];
    if (std::min({shape[0], shape[1], shape[2]}) <= 0) return Refuse("M, N and K must be 1 or more");
    if (asked.cores <= 0 || asked.cores > 65535) return Refuse("SetDim takes 1 to 65535 cores");
    const Extents single = ChooseSingle(asked, shape);

    const int64_t bits[] = {Bits(asked.types[0]), Bits(asked.types[1])}, l1 = Room(asked.chip.l1Size, Memory::L1);
    const int64_t l0[] = {Room(asked.chip.l0ASize, Memory::L0_A), Room(asked.chip.l0BSize, Memory::L0_B)};
    const Extents unit = {kFractal, std::max(kFractal, 256 / bits[1]), std::max(kFractal, 256 / bits[0])};
    const Extents usual = {128, 256, 1024 / bits[0]};
    Extents least;
    for (int axis = 0; axis < 3; axis++) {
        if (asked.base[axis] > 0 && asked.base[axis] % (axis < 2 ? kFractal : 8) != 0) {
            return Refuse("SetFixSplit takes whole fractals");
        }
        const int64_t most = std::min({usual[axis], Or(asked.mostBase[axis], usual[axis]), RoundUp(single[axis], unit[axis])});
        least[axis] = Or(asked.base[axis], RoundUp(Or(asked.leastBase[axis], 1), unit[axis]));
        base[axis] = Or(asked.base[axis], std::max(least[axis], most / unit[axis] * unit[axis]));
    }
    const auto operand = [&](int side) { return base[side] * base[2] * bits[side] / 8; };
    const auto loaded = [&] { return operand(0) + operand(1) + (asked.hasBias ? 4 * base[1] : 0); };
    const auto operandsFit = [&] { return operand(0) <= l0[0] && operand(1) <= l0[1] && loaded() <= l1; };
    const auto fits = [&] { return operandsFit() && 4 * base[0] * base[1] <= Room(asked.chip.l0CSize, Memory::L0_C); };
    while (!operandsFit() && base[2] > least[2]) base[2] -= unit[2];
    while (!fits()) {
        const int axis = base[1] > least[1] && (base[1] >= base[0] || base[0] == least[0]);
        if (base[axis] == least[axis]) return Refuse("no base block that was asked for fits the core's buffers");
        base[axis] -= unit[axis];
    }

    tiling = {};
    tiling.usedCoreNum = std::min<int64_t>(asked.cores, Parts(shape[0], single[0]) * Parts(shape[1], single[1]));
    tiling.M = Or(asked.whole[0], shape[0]), tiling.N = Or(asked.whole[1], shape[1]);
    tiling.Ka = Or(asked.whole[2], shape[2]), tiling.Kb = Or(asked.whole[3], shape[2]);
    tiling.singleCoreM = single[0], tiling.singleCoreN = single[1], tiling.singleCoreK = single[2];
    tiling.baseM = base[0], tiling.baseN = base[1], tiling.baseK = base[2];
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.depthA1 = tiling.depthB1 = 1;
    tiling.dbL0A = 2 * operand(0) <= l0[0] ? 2 : 1, tiling.dbL0B = 2 * operand(1) <= l0[1] ? 2 : 1, tiling.dbL0C = 1;
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
    tiling.shareL1Size = loaded(), tiling.shareL0CSize = 4 * base[0] * base[1];
    tiling.isBias = asked.hasBias, tiling.iterateOrder = asked.goesAlongN;
    return hasOwnBlocking = true;
}

}  // namespace tiler
}  // namespace hccl_sched
