// The operators' results and first phases. The inputs are small integers, so plain loops give the exact result.
#include "aclnn/opdev/fp16_t.h"
#include "aclnnop/aclnn_quant_matmul_all_reduce.h"
#include "aclnnop/aclnn_quant_matmul_all_reduce_v2.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "aclnnop/aclnn_trans_quant_param_v2.h"
#include "harness.h"

namespace {

constexpr int64_t m = 5, k = 19, n = 37;

int X1(int rank, int64_t i, int64_t l) { return (rank + 2 * i + l * l) % 3 - 1; }
int X2(int rank, int64_t l, int64_t j) { return (rank * j + 3 * l + j * j) % 5 - 2; }

template <class T, class Value>
std::vector<T> Matrix(int64_t rows, int64_t columns, Value value) {
    std::vector<T> values;
    for (int64_t at = 0; at < rows * columns; at++) values.push_back(T(value(at / columns, at % columns)));
    return values;
}

std::vector<int8_t> Activations(int rank) {
    return Matrix<int8_t>(m, k, [&](auto i, auto l) { return X1(rank, i, l); });
}

std::vector<int8_t> Weights(int rank, bool transposed = false) {
    if (transposed) return Matrix<int8_t>(n, k, [&](auto j, auto l) { return X2(rank, l, j); });
    return Matrix<int8_t>(k, n, [&](auto l, auto j) { return X2(rank, l, j); });
}

// The sum over the ranks of `finish` of their products.
template <class Finish>
std::vector<uint16_t> Expected(int ranks, Finish finish) {
    return Matrix<uint16_t>(m, n, [&](auto i, auto j) {
        float sum = 0;
        for (int rank = 0; rank < ranks; rank++) {
            int product = 0;
            for (int64_t l = 0; l < k; l++) product += X1(rank, i, l) * X2(rank, l, j);
            sum += finish(product, i, j);
        }
        return aclFloatToFloat16(sum);
    });
}

std::vector<uint16_t> PlainSum(int ranks) {
    return Expected(ranks, [](int product, auto, auto) { return product; });
}

std::vector<uint16_t> Multiply(const Rank &rank, const aclTensor *x2) {
    Tensor x1(Activations(rank.id), ACL_INT8, {m, k}), scale(std::vector<uint64_t>{kPackedOne}, ACL_INT64, {1});
    Tensor output(std::vector<uint16_t>(m * n), ACL_FLOAT16, {m, n});
    Plan plan;
    OK(aclnnQuantMatmulAllReduceGetWorkspaceSize(x1, x2, nullptr, nullptr, scale, rank.group, "sum", 0, 1, output,
                                                 &plan.bytes, &plan.executor));
    rank.Run(aclnnQuantMatmulAllReduce, plan);
    return output.Read<uint16_t>();
}

}  // namespace

SCENARIO(v1_sums_over_every_number_of_ranks) {
    for (int ranks : {1, 2, 8, 64}) {
        World world(ranks);
        const auto expected = PlainSum(ranks);
        world.OnEveryRank([&](const Rank &rank) {
            CHECK(Multiply(rank, Tensor(Weights(rank.id), ACL_INT8, {k, n})) == expected);
            CHECK(Multiply(rank, Tensor(Weights(rank.id, true), ACL_INT8, {k, n}, {1, k})) == expected);
        });
    }
}

SCENARIO(v2_and_v3_take_every_optional_tensor) {
    World world(2, "a2");
    const auto expected = Expected(2, [](int product, auto i, auto j) {
        return (product + j % 3) * (j % 2 ? 0.5f : 1.0f) * (i == 3 ? 2.0f : 1.0f) + (i - j % 4);
    });
    world.OnEveryRank([&](const Rank &rank) {
        Tensor x1(Activations(rank.id), ACL_INT8, {1, m, k}), x2(Weights(rank.id), ACL_INT8, {k, n});
        Tensor bias(Matrix<int32_t>(1, n, [](auto, auto j) { return j % 3; }), ACL_INT32, {n});
        Tensor x3(Matrix<op::fp16_t>(m, n, [](auto i, auto j) { return i - j % 4; }), ACL_FLOAT16, {1, m, n});
        Tensor scale(Matrix<float>(1, n, [](auto, auto j) { return j % 2 ? 0.5f : 1.0f; }), ACL_FLOAT, {1, n});
        Tensor pertoken(std::vector<float>{1, 1, 1, 2, 1}, ACL_FLOAT, {m});
        Tensor step1(std::vector<op::fp16_t>(n, 0.5), ACL_FLOAT16, {n});
        Tensor step2(std::vector<op::fp16_t>(n, 1), ACL_FLOAT16, {n});
        Tensor output(std::vector<uint16_t>(m * n), ACL_FLOAT16, {1, m, n});
        Plan plan;
        OK(aclnnQuantMatmulAllReduceV2GetWorkspaceSize(x1, x2, bias, x3, scale, pertoken, rank.group, "sum", 0, 1,
                                                       output, &plan.bytes, &plan.executor));
        rank.Run(aclnnQuantMatmulAllReduceV2, plan);
        CHECK(output.Read<uint16_t>() == expected);

        // A step of 0.5 loses nothing here, and one of 1 rounds the sum to even. x3 is also the output.
        OK(aclnnQuantMatmulAllReduceV3GetWorkspaceSize(x1, x2, bias, x3, scale, pertoken, step1, step2, rank.group,
                                                       "sum", 0, 1, x3, &plan.bytes, &plan.executor));
        rank.Run(aclnnQuantMatmulAllReduceV3, plan);
        const auto found = x3.Read<op::fp16_t>();
        for (int64_t at = 0; at < m * n; at++) CHECK(found[at] == __builtin_rintf(op::fp16_t(expected[at])));
    });
}

SCENARIO(views_may_share_a_buffer_and_leave_gaps) {
    World world(1);
    std::vector<int8_t> bytes = Weights(0);
    for (int8_t value : Activations(0)) bytes.push_back(value);
    Buffer arena(bytes), wide(std::vector<uint16_t>(1 + 2 * m * n, 0xABCD));
    View x1(arena.address, ACL_INT8, {m, k}, {k, 1}, k * n), x2(arena.address, ACL_INT8, {k, n});
    View output(wide.address, ACL_FLOAT16, {m, n}, {2 * n, 2}, 1);
    Tensor scale(std::vector<uint64_t>{kPackedOne}, ACL_UINT64, {1});
    Plan plan;
    OK(aclnnQuantMatmulAllReduceGetWorkspaceSize(x1, x2, nullptr, nullptr, scale, world[0].group, "sum", 0, 1, output,
                                                 &plan.bytes, &plan.executor));
    world[0].Run(aclnnQuantMatmulAllReduce, plan);
    const auto found = wide.Read<uint16_t>(), expected = PlainSum(1);
    for (size_t at = 0; at < found.size(); at++) CHECK(found[at] == (at % 2 ? expected[at / 2] : 0xABCD));
}

SCENARIO(weights_convert_to_nz_in_place) {
    World world(2, "a2");
    world.OnEveryRank([](const Rank &rank) {
        for (const bool transposed : {false, true}) {
            const int64_t rows = transposed ? n : k, columns = transposed ? k : n, stored[] = {rows, columns};
            const int64_t padded_rows = (rows + 15) / 16 * 16;
            const aclIntArray *shape = aclCreateIntArray(stored, 2);
            uint64_t elements = 0;
            OK(aclnnCalculateMatmulWeightSizeV2(shape, ACL_INT8, &elements));
            OK(aclDestroyIntArray(shape));
            CHECK(elements == (transposed ? 48 * 32 : 32 * 64));

            auto plain = Weights(rank.id, transposed);
            plain.resize(elements, 99);
            Tensor x2(plain, ACL_INT8, {k, n}, transposed ? Shape{1, k} : Shape{n, 1});
            for (int again = 0; again < 2; again++) {
                Plan plan;
                OK(aclnnTransMatmulWeightGetWorkspaceSize(x2, &plan.bytes, &plan.executor));
                CHECK(plan.bytes > 0);
                rank.Run(aclnnTransMatmulWeight, plan);
            }
            std::vector<int8_t> nz(elements);
            for (int64_t at = 0; at < k * n; at++) {
                const int64_t i = at / columns, j = at % columns;
                nz[(j / 32 * padded_rows + i) * 32 + j % 32] = plain[at];
            }
            CHECK(x2.Read<int8_t>() == nz);
            CHECK(Multiply(rank, x2) == PlainSum(2));
        }
    });
}

SCENARIO(weights_need_room_for_their_padding_and_950_takes_no_nz) {
    World world(1, "950");
    Product product(world[0]);
    Plan plan;
    FAILS(aclnnTransMatmulWeightGetWorkspaceSize(product.output, &plan.bytes, &plan.executor), ACLNN_ERR_PARAM_INVALID,
          "only INT8");
    OK(aclnnTransMatmulWeightGetWorkspaceSize(product.x2, &plan.bytes, &plan.executor));
    Buffer workspace(plan.bytes);
    FAILS(aclnnTransMatmulWeight(workspace.address, plan.bytes, plan.executor, nullptr), ACLNN_ERR_INNER,
          "bytes 0 to 512 of a buffer of 32");
    FAILS(product.Prepare(world[0].group, product.x1), ACLNN_ERR_PARAM_INVALID, "HCCL_SCHED_PLATFORM");
}

SCENARIO(scales_are_packed_by_truncation) {
    World world(1);
    Tensor scale(std::vector<float>{0.1f, -2.0f}, ACL_FLOAT, {2}), packed(std::vector<uint64_t>(2), ACL_UINT64, {2});
    Plan plan;
    const auto prepare = [&](const aclTensor *from, const aclTensor *offset, const aclTensor *to) {
        return aclnnTransQuantParamV2GetWorkspaceSize(from, offset, to, &plan.bytes, &plan.executor);
    };
    FAILS(prepare(nullptr, nullptr, packed), ACLNN_ERR_PARAM_NULLPTR, "scale is null");
    FAILS(prepare(scale, nullptr, scale), ACLNN_ERR_PARAM_INVALID, "out must be UINT64");
    FAILS(prepare(scale, scale, packed), ACLNN_ERR_PARAM_INVALID, "offset must be null");
    FAILS(prepare(scale, nullptr, View(packed.address, ACL_UINT64, {1})), ACLNN_ERR_PARAM_INVALID, "shape of scale");
    OK(prepare(scale, nullptr, packed));
    FAILS(aclnnQuantMatmulAllReduceV3(nullptr, 0, plan.executor, nullptr), ACLNN_ERR_INNER, "for aclnnTransQuantParamV2");
    OK(prepare(scale, nullptr, packed));
    world[0].Run(aclnnTransQuantParamV2, plan);
    CHECK(packed.Read<uint64_t>() == std::vector<uint64_t>{0x40003DCCC000, 0x4000C0000000});
}

SCENARIO(the_first_phase_names_the_argument_at_fault) {
    World world(2);
    Product product(world[0]);
    const char *const group = world[0].group;
    const int null = ACLNN_ERR_PARAM_NULLPTR, invalid = ACLNN_ERR_PARAM_INVALID, tiling = ACLNN_ERR_INNER_TILING_ERROR;
    FAILS(product.Prepare(group, nullptr), null, "x1 must not be null");
    FAILS(product.Prepare(group, product.output), invalid, "x1 must be INT8");
    FAILS(product.Prepare(group, View(nullptr, ACL_INT8, {2, 5})), invalid, "x2 must have shape");
    FAILS(product.Prepare(group, View(nullptr, ACL_INT8, {2, 4}, {8, 1})), invalid, "x1 must be contiguous");
    const aclTensor *const destroyed = View(nullptr, ACL_INT8, {2, 4}).handle;
    FAILS(product.Prepare(group, destroyed), invalid, "x1 was destroyed");
    FAILS(product.Prepare(nullptr, product.x1), null, "group must not be null");
    FAILS(product.Prepare("other", product.x1), tiling, "device 0 has no communicator named \"other\"");
    std::thread([&] { FAILS(product.Prepare(group, product.x1), tiling, "no current context"); }).join();

    Plan plan;
    const auto prepare = [&](const char *op, int64_t turn, int64_t mode, uint64_t *bytes, aclOpExecutor **executor) {
        return aclnnQuantMatmulAllReduceGetWorkspaceSize(product.x1, product.x2, nullptr, nullptr, product.scale, group,
                                                         op, turn, mode, product.output, bytes, executor);
    };
    FAILS(prepare(nullptr, 0, 1, &plan.bytes, &plan.executor), invalid, "reduceOp");
    FAILS(prepare("max", 0, 1, nullptr, nullptr), invalid, "reduceOp");
    FAILS(prepare("sum", 0, 0, &plan.bytes, &plan.executor), invalid, "streamMode");
    FAILS(prepare("sum", 1, 1, nullptr, &plan.executor), null, "workspaceSize");
    FAILS(prepare("sum", 1, 1, &plan.bytes, nullptr), null, "executor");
    FAILS(prepare("sum", 1, 1, &plan.bytes, &plan.executor), tiling, "commTurn");
}
