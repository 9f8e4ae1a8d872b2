"""Operator folders, run from a host function in Python."""

import functools
import inspect
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import hccl_sched

OPERATORS = Path(__file__).resolve().parents[2] / "tests/acceptance/operators"
EXCHANGE = {"operator": OPERATORS / "row_exchange", "platform": "a3"}
COLUMNS = 256


def inputs(ranks, dtype=np.float16):
    """By sender, receiver and column. Small integers, so that every result is exact."""
    return np.random.default_rng(ranks).integers(0, 16, (ranks, ranks, COLUMNS)).astype(dtype)


def exchange(rank, dtype=np.float16, scale=0.5):
    x = inputs(rank.count, dtype)[rank.id]
    y = rank.empty(x.shape, dtype)
    rank.run("RowExchange", x=x, y=y, bias=None, group="all", rank_id=np.int32(rank.id), scale=scale)
    return y


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(index for index, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_the_outputs_are_the_goldens(dtype):
    report = hccl_sched.check(functools.partial(exchange, dtype=dtype), ranks=4, **EXCHANGE)
    report.assert_pass()
    assert report.findings == [] and report.outputs[0].dtype == dtype
    np.testing.assert_array_equal(np.stack(report.outputs), inputs(4).swapaxes(0, 1) / 2)


def test_one_operator_feeds_python_and_then_another():
    x = inputs(4)

    def host(rank):
        rows, total = (rank.empty((4, COLUMNS), "float16") for _ in range(2))
        rank.run("RowExchange", x=x[rank.id], y=rows, group="rows", rank_id=rank.id)
        received = rows.numpy()
        assert all((rows.numpy() == received).all() for _ in range(3))
        rows.write(received * 2)
        rank.barrier()
        rank.run("TiledSum", a=rows, b=x[0], y=total, group="sums")
        return {"received": received, "later": [total, rank.empty(2, "float32")]}

    both = [OPERATORS / "row_exchange", OPERATORS / "tiled_sum"]
    report = hccl_sched.check(host, operator=both, platform="a3", ranks=4)
    report.assert_pass()
    for rank, output in enumerate(report.outputs):
        np.testing.assert_array_equal(output["received"], x[:, rank])
        np.testing.assert_array_equal(output["later"][0], 2 * x.sum(axis=1) + 4 * x[0])
        assert np.isnan(output["later"][1]).all()


def test_rows_that_nobody_writes_are_nan_and_groups_split_the_ranks():
    def host(rank):
        pair, y = rank.id // 2, rank.empty((3, COLUMNS), np.float16)
        rank.group(f"pair{pair}", [2 * pair, 2 * pair + 1])
        x = np.full((2, COLUMNS), rank.id, np.float16)
        rank.run("RowExchange", x=x, y=y, group=f"pair{pair}", rank_id=rank.id % 2)
        return y

    report = hccl_sched.check(host, ranks=4, **EXCHANGE)
    report.assert_pass()
    np.testing.assert_array_equal(report.outputs[3][:, 0], [2, 3, np.nan])


def test_pytorch_goes_in_and_comes_out(torch):
    x = inputs(2, ml_dtypes.bfloat16)

    def host(rank):
        y = rank.empty((2, COLUMNS), torch.bfloat16)
        mine = torch.from_numpy(x[rank.id].view(np.int16)).view(torch.bfloat16)
        rank.run("RowExchange", x=mine, y=y, group="all", rank_id=rank.id)
        assert y.torch().dtype == torch.bfloat16
        return y

    [_, output] = hccl_sched.check(host, **EXCHANGE).outputs
    np.testing.assert_array_equal(output.view(torch.int16).numpy(), x[:, 1].view(np.int16))


def test_a_race_names_the_kernels_line_and_draws_it():
    report = hccl_sched.check(exchange, defines={"NO_BARRIER": None}, **EXCHANGE)
    assert report.assert_fails("data-race").file.endswith("op_kernel/row_exchange.h")
    assert f'replay="{report.replay}"' in report.text
    assert hccl_sched.check(exchange, replay=report.replay, operator=EXCHANGE["operator"]).findings == report.findings
    assert '"title":"exchange"' in report.timeline()


def test_a_refused_tiling_and_a_failed_assertion_name_the_line_of_python():
    def host(rank):
        x = np.ones((2, int(rank.defines["WIDTH"])), np.float16)
        y = rank.empty(x.shape, x.dtype)
        rank.run("RowExchange", x=x, y=y, group="all", rank_id=rank.id)
        np.testing.assert_array_equal(y.numpy(), x + rank.id)
        rank.barrier()

    for width, rule, text in [(250, "bad-tiling", "rank.run"), (256, "expectation-failed", "assert_array_equal")]:
        report = hccl_sched.check(host, defines={"WIDTH": width}, **EXCHANGE)
        assert [(it.rule, it.file, it.line) for it in report.findings] == [(rule, __file__, line_of(host, text))]
        assert text in report.text and report.outputs == []
    assert report.findings[0].rank == 1 and "Arrays are not equal" in report.findings[0].message


@pytest.mark.parametrize(
    ("mistake", "kind", "cause"),
    [
        (lambda rank: 1 // rank.id, ZeroDivisionError, "by zero"),
        (lambda rank: rank.run("RowExchanges"), hccl_sched.Error, "RowExchange"),
        (lambda rank: rank.run("RowExchange", z=np.ones(2)), hccl_sched.Error, "test_operators.py.*`z`"),
        (lambda rank: rank.run("RowExchange", scale=float("nan")), ValueError, "out of range"),
        (lambda rank: rank.run("RowExchange", scale={}), TypeError, "scale must be"),
        (lambda rank: rank.empty(2, "complex64"), TypeError, "cannot hold complex64"),
        (lambda rank: rank.empty(2, "int8").write(np.ones(2)), ValueError, "cannot take float64"),
        (lambda rank: rank.group("g", [0, -1]), ValueError, "has 2 ranks"),
    ],
)
def test_a_mistake_in_the_host_function_is_raised(mistake, kind, cause):
    with pytest.raises(kind, match=cause):
        hccl_sched.check(mistake, **EXCHANGE)


def test_a_host_function_whose_body_would_never_run_is_refused():
    def generator(rank):
        yield exchange(rank)

    async def coroutine(rank):
        exchange(rank)

    async def both(rank):
        yield exchange(rank)

    for host in (generator, coroutine, both):
        with pytest.raises(TypeError, match="would never run"):
            hccl_sched.check(host, **EXCHANGE)


def test_a_skipped_product_may_be_returned_but_not_judged():
    def host(rank, judges):
        x, weight = np.ones((160, 512), np.float16), np.ones((512, 72), np.float16)
        y = rank.empty((160, 72), np.float16)
        rank.run("TiledMatmulAllReduce", x=x, weight=weight, y=y, group="all")
        assert not (judges and (y.numpy() > 100).any())
        return y

    options = {"operator": OPERATORS.parents[2] / "device/examples/tiled_matmul_all_reduce", "platform": "a2"}
    verdicts = [
        hccl_sched.check(functools.partial(host, judges=judges), skip_products=skips, **options).verdict
        for judges, skips in [(True, False), (True, True), (False, True)]
    ]
    assert verdicts == ["fail", "inconclusive", "pass"]


def test_a_sweep_gives_each_configurations_outputs_and_the_lines_of_all(folder):
    with ProcessPoolExecutor(2) as processes:
        sweep = hccl_sched.sweep(exchange, ranks=[2, 3], executor=processes, coverage="lines.info", **EXCHANGE)
    sweep.assert_pass()
    for report in sweep:
        np.testing.assert_array_equal(np.stack(report.outputs), inputs(report.configuration.ranks).swapaxes(0, 1) / 2)
    lcov = (folder / "lines.info").read_text()
    assert "op_kernel/row_exchange.h" in lcov and ",2\n" in lcov and ",0\n" in lcov and ".py" not in lcov
    assert sweep.unreached == sweep.reports[0].unreached


def test_ctrl_c_stops_a_host_function_that_is_busy(request):
    # A shell starts its background jobs with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def host(rank):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5)
        while True:
            rank.barrier()

    with pytest.raises(KeyboardInterrupt):
        hccl_sched.check(host, **EXCHANGE)
    for thread in threading.enumerate():
        if thread.name.startswith("hccl_sched"):
            thread.join(30)
            assert not thread.is_alive()


def test_the_readmes_example_passes_and_shows_its_race(monkeypatch):
    root = OPERATORS.parents[2]
    readme = (root / "README.md").read_text()
    monkeypatch.chdir(root / "device/examples/moe")
    example = readme.split("```python\n")[1].split("```")[0]
    exec(example, {})
    with pytest.raises(AssertionError, match=r"error\[data-race\]") as failure:
        exec(example.replace("ranks=8)", 'ranks=8, defines={"ONE_HALF": None})'), {})
    [place] = (line for line in readme.splitlines() if "-->" in line)
    assert place in str(failure.value)
