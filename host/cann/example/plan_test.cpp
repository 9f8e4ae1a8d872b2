// A launch stub's view of the layer: the device library validates and plans it, with no runtime.
#include <gtest/gtest.h>

#include "acl/acl.h"
#include "hccl_sched_device.h"

TEST(Plan, ALargeLayerIsCutIntoTiles) {
    const int64_t x1Shape[] = {4096, 3072}, x2Shape[] = {3072, 8192}, scaleShape[] = {1}, outputShape[] = {4096, 8192};
    const HcclSchedTensor x1{ACL_INT8, false, 2, x1Shape, nullptr}, x2{ACL_INT8, false, 2, x2Shape, nullptr};
    const HcclSchedTensor scale{ACL_UINT64, false, 1, scaleShape, nullptr};
    const HcclSchedTensor output{ACL_FLOAT16, false, 2, outputShape, nullptr};
    HcclSchedQuantArguments arguments{};
    arguments.platform = HCCL_SCHED_PLATFORM_A2;
    arguments.ranks = 8;
    arguments.x1 = &x1;
    arguments.x2 = &x2;
    arguments.dequant_scale = &scale;
    arguments.output = &output;
    arguments.reduce_op = "sum";
    arguments.stream_mode = 1;

    HcclSchedQuantPlan plan{};
    HcclSchedQuantRefusal refusal{};
    ASSERT_EQ(hccl_sched_quant_plan(&arguments, &plan, &refusal), HCCL_SCHED_STATUS_OK) << refusal.message;
    EXPECT_GT(plan.tile_count + plan.tail_count, 1u);
    EXPECT_EQ(plan.tile_count * plan.tile_rows + plan.tail_count * plan.tail_rows, 4096u);
}
