// The copies and arithmetic of tests/acceptance/bench/bulk.cpp on 8 ranks, on one thread and with no checks.
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "rows.h"

constexpr size_t kRanks = 8, kCount = (32 << 20) / sizeof(Half), kRow = 4096;

static bool Run() {
    std::vector<std::unique_ptr<Half[]>> scaled;
    Half row[kRow];
    float wide[kRow], bias[kRow], sum[kRow];
    for (size_t i = 0; i < kRow; i++) bias[i] = i % 7;
    std::vector<std::unique_ptr<Half[]>> x, y;
    for (size_t rank = 0; rank < kRanks; rank++) {
        for (auto* buffers : {&x, &scaled, &y}) buffers->emplace_back(new Half[kCount]);
        for (size_t i = 0; i < kCount; i++) x[rank][i] = Half(float(i % 13 + rank % 2));
        for (size_t at = 0; at < kCount; at += kRow) {
            std::memcpy(row, &x[rank][at], sizeof row);
            Widen(wide, row, kRow);
            for (size_t i = 0; i < kRow; i++) wide[i] = wide[i] * 0.5f + bias[i];
            Narrow(row, wide, kRow);
            std::memcpy(&scaled[rank][at], row, sizeof row);
        }
    }
    for (size_t at = 0; at < kCount; at += kRow) {
        std::memset(sum, 0, sizeof sum);
        for (const auto& part : scaled) {
            Widen(wide, &part[at], kRow);
            for (size_t i = 0; i < kRow; i++) sum[i] += wide[i];
        }
        Narrow(row, sum, kRow);
        for (const auto& result : y) std::memcpy(&result[at], row, sizeof row);
    }
    size_t wrong = 0;
    for (const auto& result : y) {
        for (size_t i = 0; i < kCount; i++) {
            wrong += float(result[i]) != 0.5f * (kRanks * (i % 13) + kRanks / 2) + kRanks * (i % kRow % 7);
        }
    }
    return wrong == 0;
}

int main() { return Timed(Run); }
