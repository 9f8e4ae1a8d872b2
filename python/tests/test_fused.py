"""The fused operator against the NumPy oracle, and its plans."""

import argparse

import numpy as np
import pytest
import quant_matmul_all_reduce as oracle

import hccl_sched


def inputs(out, case=2):
    random = np.random.default_rng(7)
    shape = {"batch": 2, "m": 5, "k": 33, "n": 17}
    arguments = argparse.Namespace(case=case, bias=True, x3=True, no_pertoken=False, scale="per-channel", **shape)
    return [oracle.random_rank(random, arguments, out) for _ in range(4)]


def same_bits(ours, theirs):
    return (ours.dtype, ours.shape, ours.tobytes()) == (theirs.dtype, theirs.shape, theirs.tobytes())


@pytest.mark.parametrize("out", [oracle.F16, oracle.BF16])
@pytest.mark.parametrize("case", [1, 2])
def test_the_output_is_the_oracles(out, case):
    ranks = inputs(out, case)
    assert same_bits(hccl_sched.quant_matmul_all_reduce(ranks, platform="a2"), oracle.reference(ranks, out))
    assert same_bits(hccl_sched.quant_matmul_all_reduce(ranks, sum="f32"), oracle.reference(ranks, out, wide=True))


def test_the_layout_in_memory_changes_nothing():
    ranks = inputs(oracle.F16)
    odd = [
        rank
        | {
            "x1": np.repeat(rank["x1"], 2, axis=-1)[..., ::2],
            "x2": np.asfortranarray(rank["x2"]),
            "bias": rank["bias"].astype(">i4"),
            "comm_quant_scale1": None,
        }
        for rank in ranks
    ]
    assert same_bits(hccl_sched.quant_matmul_all_reduce(odd), oracle.reference(ranks, oracle.F16))


def test_pytorch_tensors_give_a_tensor(torch):
    def tensor(array):
        is_bf16 = array.dtype == oracle.BF16
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16) if is_bf16 else torch.from_numpy(array)

    ranks = inputs(oracle.BF16)
    tensors = [{name: tensor(array) for name, array in rank.items()} for rank in ranks]
    for rank in tensors:
        rank["x2_transposed"] = rank.pop("x2").t()
        rank["pertoken_scale"] = rank["pertoken_scale"].requires_grad_()
    output = hccl_sched.quant_matmul_all_reduce(tensors)
    assert output.dtype is torch.bfloat16
    assert same_bits(output.view(torch.int16).numpy().view(oracle.BF16), oracle.reference(ranks, oracle.BF16))


def test_a_refusal_names_the_rank_and_the_tensor():
    ranks = inputs(oracle.F16)
    with pytest.raises(hccl_sched.Error, match="^3 ranks, but"):
        hccl_sched.quant_matmul_all_reduce(ranks[:3])
    with pytest.raises(TypeError, match="a dict of arrays for each rank"):
        hccl_sched.quant_matmul_all_reduce(ranks[0])
    ranks[1]["bais"] = ranks[1].pop("bias")
    with pytest.raises(hccl_sched.Error, match="^rank 1: unknown tensor `bais`; did you mean `bias`"):
        hccl_sched.quant_matmul_all_reduce(ranks)


def test_a_plan_is_plain_values():
    best = hccl_sched.plan(4096, 3072, 8192, ranks=8, platform="a2")
    assert best.keys() == hccl_sched.Plan.__required_keys__ and sum(best["tiles"]) == 4096
    forced = hccl_sched.plan(m=4096, k=3072, n=8192, ranks=8, platform="a2", plan="512,4x896")
    assert forced["tiles"] == [512, 896, 896, 896, 896]
    assert best["predicted_us"]["overlapped"] < forced["predicted_us"]["overlapped"]
    with pytest.raises(hccl_sched.Error, match="3 ranks|ranks"):
        hccl_sched.plan(64, 64, 64, ranks=3)
