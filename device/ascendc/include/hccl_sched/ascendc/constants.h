// The vendor's constants for the sizes of blocks, repeats and memories.
#pragma once

#include "hccl_sched/ascendc/kernel.h"

namespace AscendC {

constexpr uint32_t ONE_BYTE_BIT_SIZE = 8;
constexpr uint32_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr uint32_t CACHE_LINE_SIZE = 64;
constexpr int32_t K_MAX_DIM = 8;

constexpr uint32_t ONE_BLK_SIZE = 32;
constexpr uint32_t B16_DATA_NUM_PER_BLOCK = 16, ONE_BLK_HALF_NUM = 16;
constexpr uint32_t B32_DATA_NUM_PER_BLOCK = 8, ONE_BLK_FLOAT_NUM = 8;
constexpr uint16_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint32_t MAX_BLOCK_COUNT = 4095, MAX_BLOCK_LEN = 65535;

constexpr uint32_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint32_t B16_DATA_NUM_PER_REPEAT = 128, ONE_REPEAT_HALF_SIZE = 128, FULL_MASK_LEN = 128;
constexpr uint32_t B32_DATA_NUM_PER_REPEAT = 64, ONE_REPEAT_FLOAT_SIZE = 64, HALF_MASK_LEN = 64;
constexpr uint32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1;
constexpr uint32_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint32_t MAX_REPEAT_TIMES = 255;
constexpr uint64_t FULL_MASK = ~0ull;

constexpr uint32_t DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, BYTE_PER_FRACTAL = 512;

constexpr uint32_t TOTAL_UB_SIZE = (__NPU_ARCH__ == 2201 ? 192 : 248) * 1024;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = (__NPU_ARCH__ == 2201 ? 184 : 248) * 1024;
constexpr uint32_t TMP_UB_OFFSET = TOTAL_VEC_LOCAL_SIZE, TMP_UB_SIZE = 8 * 1024;
constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024, TOTAL_L0A_SIZE = 64 * 1024, TOTAL_L0B_SIZE = 64 * 1024;
constexpr uint32_t TOTAL_L0C_SIZE = (__NPU_ARCH__ == 2201 ? 128 : 256) * 1024;

}  // namespace AscendC
