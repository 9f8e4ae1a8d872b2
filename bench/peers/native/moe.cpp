// The copies and arithmetic of tests/acceptance/bench/moe.cpp on 8 ranks, on one thread and with no checks or flags.
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "rows.h"

constexpr size_t kRanks = 8, kTokens = 32, kHidden = 7168, kTopK = 8, kExperts = 256, kPairs = kTokens * kTopK;

struct Row {
    Half values[kHidden];
};

// Each hop of a row passes through a core's local memory.
static void Hop(Row& to, const Row& from) {
    static Row local;
    local = from;
    __asm__ volatile("" ::: "memory");
    to = local;
}

static bool Run() {
    const auto rows = [](size_t count) { return std::unique_ptr<Row[]>(new Row[kRanks * count]); };
    const auto x = rows(kTokens), y = rows(kTokens), packed = rows(kPairs);
    const std::unique_ptr<Row[]> sent[] = {rows(kPairs), rows(kPairs)}, answers[] = {rows(kPairs), rows(kPairs)};
    static float wide[kHidden], sum[kHidden];
    static Row local;
    std::minstd_rand random;
    size_t wrong = 0;
    for (size_t launch = 0; launch < 3; launch++) {
        std::vector<float> gains(kRanks * kPairs);
        for (float& gain : gains) gain = 1 + random() % kExperts % 5;
        for (size_t token = 0; token < kRanks * kTokens; token++) {
            for (size_t i = 0; i < kHidden; i++) wide[i] = 1 + (i + token + launch) % 31;
            Narrow(x[token].values, wide, kHidden);
        }
        for (size_t pair = 0; pair < gains.size(); pair++) Hop(sent[launch % 2][pair], x[pair / kTopK]);
        for (size_t pair = 0; pair < gains.size(); pair++) {
            local = sent[launch % 2][pair];
            Widen(wide, local.values, kHidden);
            for (float& value : wide) value *= gains[pair];
            Narrow(local.values, wide, kHidden);
            packed[pair] = local;
        }
        for (size_t pair = 0; pair < gains.size(); pair++) Hop(answers[launch % 2][pair], packed[pair]);
        for (size_t token = 0; token < kRanks * kTokens; token++) {
            float factor = 0;
            std::memset(sum, 0, sizeof sum);
            for (size_t pair = token * kTopK; pair < (token + 1) * kTopK; pair++) {
                const float weight = (1 + pair % kTopK) / 64.0f;
                local = answers[launch % 2][pair];
                Widen(wide, local.values, kHidden);
                for (size_t i = 0; i < kHidden; i++) sum[i] += wide[i] * weight;
                factor += weight * gains[pair];
            }
            Narrow(local.values, sum, kHidden);
            y[token] = local;
            for (size_t i = 0; i < kHidden; i++) wide[i] = factor * (1 + (i + token + launch) % 31);
            Narrow(local.values, wide, kHidden);
            wrong += std::memcmp(&y[token], &local, sizeof local) != 0;
        }
    }
    return wrong == 0;
}

int main() { return Timed(Run); }
