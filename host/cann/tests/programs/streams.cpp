// Launches: their order, what they wait for, and how they fail.
#include "harness.h"

const int kTimeout = ACL_ERROR_RT_STREAM_SYNC_TIMEOUT;

SCENARIO(one_thread_can_launch_for_every_rank) {
    World world(2);
    Product first(world[0], 1);
    OK(first.Prepared().Launch());
    uint16_t copied = 0;
    OK(aclrtMemcpyAsync(&copied, 2, first.output.address, 2, ACL_MEMCPY_DEVICE_TO_HOST, world[0].stream));
    CHECK(first.Holds(0));
    Product second(world[1], 2);
    OK(second.Prepared().Launch());
    OK(world[0].Sync());
    OK(world[1].Sync());
    CHECK(first.Holds(12) && second.Holds(12) && aclFloat16ToFloat(copied) == 12);
}

SCENARIO(queued_launches_meet_in_order) {
    World world(4);
    world.OnEveryRank([](const Rank &rank) {
        // Odd ranks spread their launches over two streams.
        std::vector<std::unique_ptr<Product>> products;
        for (int8_t round = 0; round < 20; round++) {
            products.push_back(std::make_unique<Product>(rank, round + rank.id));
            OK(products.back()->Prepared().LaunchOn(rank.id % 2 && round % 3 ? nullptr : rank.stream));
        }
        OK(aclrtSynchronizeDevice());
        for (int round = 0; round < 20; round++) CHECK(products[round]->Holds(4.0f * (4 * round + 6)));
    });
}

SCENARIO(a_missing_rank_is_named_and_may_still_come) {
    World world(4);
    Product a(world[0]), b(world[1]), c(world[2]), d(world[3]);
    for (Product *product : {&a, &c}) {
        product->rank.Enter();
        OK(product->Prepared().Launch());
    }
    FAILS(world[0].Sync(20), kTimeout, "waits for rank 1 (device 1), rank 3 (device 3): not launched");
    world[1];
    OK(b.Prepared().Launch());
    FAILS(world[2].Sync(0), kTimeout, "on device 2 waits for rank 3 (device 3): not launched");
    world[3];
    OK(d.Prepared().Launch());
    world.OnEveryRank([](const Rank &rank) { OK(rank.Sync()); });
    CHECK(a.Holds(16) && d.Holds(16));
}

SCENARIO(a_stream_that_timed_out_is_destroyed_without_waiting) {
    World world(2);
    Product alone(world[0]);
    OK(alone.Prepared().Launch());
    FAILS(world[0].Sync(1), kTimeout, "rank 1");
    FAILS(world[0].Sync(-2), ACL_ERROR_INVALID_PARAM, "timeout is -2");
}

SCENARIO(a_wait_without_limit_ends_at_the_execution_time_out) {
    setenv("HCCL_EXEC_TIMEOUT", "0.02", 1);
    World world(2);
    Product alone(world[1]);
    OK(alone.Prepared().Launch());
    FAILS(aclrtSynchronizeStream(world[1].stream), kTimeout, "rank 0 (device 0)");
    FAILS(world[1].Sync(-1), kTimeout, "rank 0 (device 0)");
}

SCENARIO(a_rank_that_has_left_ends_the_wait) {
    World world(2);
    Product alone(world[0]);
    OK(alone.Prepared().Launch());
    std::thread leaver([&] { OK(HcclCommDestroy(world[1].comm)); });
    FAILS(world[0].Sync(-1), kTimeout, "rank 1 (device 1): not launched, and the communicator is destroyed");
    leaver.join();
    world[1].comm = nullptr;
}

SCENARIO(a_forced_destroy_withdraws_the_launch) {
    World world(2);
    Product first(world[0]);
    OK(first.Prepared().Launch());
    OK(aclrtDestroyStreamForce(world[0].stream));
    world[0].stream = nullptr;
    Product second(world[1]);
    OK(second.Prepared().Launch());
    FAILS(world[1].Sync(1), kTimeout, "rank 0 (device 0): not launched");
}

SCENARIO(two_communicators_in_opposite_orders_time_out) {
    World world(2);
    int32_t devices[] = {0, 1};
    HcclComm comms[2];
    char other[COMM_NAME_MAX_LENGTH];
    OK(HcclCommInitAll(2, devices, comms));
    OK(HcclGetCommName(comms[0], other));
    Product first(world[0]);
    OK(first.Prepared().Launch());
    OK(first.Prepared(other).Launch());
    Product second(world[1]);
    OK(second.Prepared(other).Launch());
    OK(second.Prepared().Launch());
    FAILS(world[0].Sync(1), kTimeout, "rank 1 (device 1): queued behind a call");
    FAILS(world[1].Sync(1), kTimeout, "rank 0 (device 0): queued behind a call");
    for (HcclComm comm : comms) OK(HcclCommDestroy(comm));
}

SCENARIO(ranks_that_disagree_fail_on_every_rank_and_can_go_on) {
    World world(2);
    world.OnEveryRank([](const Rank &rank) {
        Product unequal(rank, 1, 2 + rank.id), equal(rank);
        OK(unequal.Prepared().Launch());
        FAILS(rank.Sync(), ACL_ERROR_RT_AICPU_EXCEPTION, "disagree on m: rank 0 has 2, rank 1 has 3");
        OK(equal.Prepared().Launch());
        OK(rank.Sync());
        CHECK(unequal.Holds(0) && equal.Holds(8));
    });
}

SCENARIO(an_executor_runs_once_unless_it_is_repeatable) {
    World world(1);
    Product product(world[0]);
    OK(product.Prepared().Launch());
    FAILS(product.Launch(), ACLNN_ERR_INNER, "a launch uses its executor up");
    OK(aclSetAclOpExecutorRepeatable(product.Prepared().plan.executor));
    for (int8_t value : {2, 3}) {
        OK(world[0].Sync());
        OK(aclrtMemset(product.x1.address, product.x1.bytes, value, product.x1.bytes));
        OK(product.Launch());
        OK(world[0].Sync());
        CHECK(product.Holds(4.0f * value));
    }
    OK(aclDestroyAclOpExecutor(product.plan.executor));
    FAILS(product.Launch(), ACLNN_ERR_INNER, "executor was destroyed");
}

SCENARIO(a_launch_checks_its_workspace_stream_and_memory) {
    World world(2);
    Buffer far(64);
    Product product(world[0]);
    Buffer small(64);
    const aclrtStream stream = world[0].stream;
    const Plan &plan = product.Prepared().plan;
    void *const workspace = product.workspace->address;
    const auto launch = aclnnQuantMatmulAllReduceV3;
    const int refused = ACLNN_ERR_INNER;
    FAILS(launch(workspace, plan.bytes, nullptr, stream), refused, "executor is null");
    FAILS(launch(workspace, plan.bytes - 1, plan.executor, stream), refused, "but the operator asked for");
    FAILS(launch(nullptr, plan.bytes, product.Prepared().plan.executor, stream), refused, "workspace is at a null");
    FAILS(launch(small.address, plan.bytes, product.Prepared().plan.executor, stream), refused, "workspace is out of");
    FAILS(product.Prepared().LaunchOn(world.ranks[1].stream), refused, "but the stream on device 1");
    FAILS(product.Prepared().LaunchOn(world[0].comm), refused, "never was a stream");

    int8_t host[8];
    const auto with_x1 = [&](void *address, int64_t offset) {
        return product.Prepared(nullptr, View(address, ACL_INT8, {2, 4}, {4, 1}, offset)).Launch();
    };
    FAILS(with_x1(host, 0), refused, "x1 is not in device memory");
    FAILS(with_x1(far.address, 0), refused, "x1 is on device 1");
    FAILS(with_x1(small.address, 57), refused, "x1 is out of bounds: bytes 57 to 65 of a buffer of 64");
    FAILS(with_x1(small.address, INT64_MIN), refused, "x1 is out of bounds");

    product.Prepared();
    OK(HcclCommDestroy(world[0].comm));
    world[0].comm = nullptr;
    FAILS(product.Launch(), refused, "communicator was destroyed");
    OK(world[0].Sync(0));
}

SCENARIO(memory_freed_under_a_launch_fails_the_stream) {
    World world(2);
    Product first(world[0]);
    OK(first.Prepared().Launch());
    first.x2.Free();
    Product second(world[1]);
    OK(second.Prepared().Launch());
    FAILS(world[0].Sync(), ACL_ERROR_RT_AICORE_EXCEPTION, "on rank 0, x2 was freed before");
    FAILS(world[1].Sync(), ACL_ERROR_RT_AICORE_EXCEPTION, "on rank 0, x2 was freed before");
}

SCENARIO(finalising_drops_what_still_waits) {
    // Nothing here is released, on purpose.
    World &world = *new World(2);
    OK((new Product(world[0]))->Prepared().Launch());
    OK(aclFinalize());
    FAILS(aclrtSynchronizeStream(world.ranks[0].stream), ACL_ERROR_RT_STREAM_CONTEXT, "destroyed");
}
