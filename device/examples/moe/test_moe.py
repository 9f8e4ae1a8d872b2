"""Proves a dispatch and a combine on every interleaving, and compares what they give with NumPy."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import hccl_sched

OPERATORS = [Path(__file__).parent / name for name in ("token_dispatch", "token_combine")]
TOKENS, HIDDEN = 6, 64


def inputs(ranks: int) -> tuple[np.ndarray, np.ndarray]:
    """Each rank's tokens, and their experts. Expert e lives on rank e, and multiplies by e + 1."""
    random = np.random.default_rng(0)
    x = random.normal(size=(ranks, TOKENS, HIDDEN)).astype(bfloat16)
    return x, random.integers(ranks, size=(ranks, TOKENS), dtype=np.int32)


def layer(rank: hccl_sched.Rank) -> hccl_sched.Tensor:
    x, experts = (each[rank.id] for each in inputs(rank.count))
    rows, y = rank.tensor(np.zeros((rank.count, *x.shape), x.dtype)), rank.empty(x.shape, x.dtype)
    rank.run("TokenDispatch", x=x, experts=experts, rows=rows, group="ep", rank_id=rank.id)
    rows.write(rows.numpy() * bfloat16(rank.id + 1))
    rank.run("TokenCombine", rows=rows, experts=experts, y=y, group="ep", rank_id=rank.id)
    return y


@pytest.mark.parametrize("ranks", [2, 8])
def test_every_token_comes_back_from_its_expert(ranks: int) -> None:
    report = hccl_sched.check(layer, operator=OPERATORS, platform="a3", ranks=ranks, deny="warnings")
    report.assert_pass()
    x, experts = inputs(ranks)
    np.testing.assert_array_equal(np.stack(report.outputs), x * (experts[..., None] + 1).astype(bfloat16))


def test_with_one_half_of_the_window_combine_overtakes_dispatch() -> None:
    report = hccl_sched.check(layer, operator=OPERATORS, platform="a3", ranks=2, defines={"ONE_HALF": None})
    report.assert_fails("data-race")
