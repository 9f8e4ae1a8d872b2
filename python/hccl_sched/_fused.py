"""The fused operator aclnnQuantMatmulAllReduceV3: its output, and its tiles."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict

import safetensors
import safetensors.numpy

from . import _arrays
from ._command import Error, execute
from ._options import PathLike, option

Sum = Literal["rank-order", "f32"]


class Int8Communication(TypedDict):
    pays: bool
    plan: str
    #: "with" and "without".
    predicted_us: dict[str, float]


class Plan(TypedDict):
    """The object that `hccl-sched plan --format json` prints."""

    version: int
    platform: str
    cube_cores: int
    ranks: int
    m: int
    k: int
    n: int
    case: int
    plan: str
    tiles: list[int]
    workspace_bytes: int
    tasks: int
    task_limit: int
    #: "matmul", "communication", "serial" and "overlapped".
    predicted_us: dict[str, float]
    #: "compute", "communication" and "both".
    in_tiles_us: dict[str, float]
    int8_communication: Int8Communication


def given(**options: Any) -> list[str]:
    return [option(name, value) for name, value in options.items() if value is not None]


def quant_matmul_all_reduce(
    ranks: Iterable[Mapping[str, Any]],
    *,
    platform: str | int = "950",
    sum: Sum = "rank-order",
    seed: int | None = None,
    plan: str | None = None,
    threads: int | None = None,
    n: int | None = None,
) -> Any:
    """The output that every rank holds, bit for bit, in float16 or bfloat16.

    Each rank gives `x1`, `x2` or `x2_transposed`, and `dequant_scale`, and may give `bias`, `x3`, `pertoken_scale`,
    `comm_quant_scale1` and `comm_quant_scale2`. The output is a PyTorch tensor if an input is, and else a NumPy array.
    `n` is needed only for a FRACTAL_NZ weight, if no other tensor shows it.
    """
    inputs = list(ranks)
    if not inputs or not all(isinstance(rank, Mapping) for rank in inputs):
        raise TypeError('ranks is a list with a dict of arrays for each rank, as in [{"x1": ..., "x2": ...}, ...]')
    with tempfile.TemporaryDirectory() as folder:
        for index, rank in enumerate(inputs):
            arrays = {name: _arrays.to_numpy(value) for name, value in rank.items() if value is not None}
            for name, array in arrays.items():
                if array.dtype.kind in "OSUc":
                    raise TypeError(f"rank {index}: `{name}` is not an array of real numbers")
            about = None if n is None else {"n": str(n)}
            safetensors.numpy.save_file(arrays, Path(folder, f"rank{index}.safetensors"), about)
        output = Path(folder, "output")
        options = given(platform=platform, ranks=len(inputs), seed=seed, plan=plan, threads=threads, output=output)
        try:
            execute(["quant-matmul-all-reduce", folder, *options, *given(sum=sum) * (sum != "rank-order")]).output()
        except Error as error:
            message = re.sub(rf"{re.escape(folder)}/rank(\d+)\.safetensors", r"rank \1", str(error))
            raise Error(message.removeprefix(f"{folder}: ")) from None
        [(_, tensor)] = safetensors.deserialize(output.read_bytes())
    dtype = _arrays.dtype_of("bfloat16" if tensor["dtype"] == "BF16" else "float16")
    as_torch = any(_arrays.is_torch(value) for rank in inputs for value in rank.values())
    return _arrays.from_bytes(tensor["data"], dtype, tuple(tensor["shape"]), as_torch=as_torch)


def plan(
    m: int,
    k: int,
    n: int,
    *,
    ranks: int = 2,
    platform: str | int = "950",
    chip: str | None = None,
    case: int = 1,
    bf16: bool = False,
    sum: Sum = "rank-order",
    plan: str | None = None,
    timeline: PathLike | None = None,
) -> Plan:
    """The operator's best tiles, or else those in `plan`, with the times that the vendor's cost model predicts."""
    sizes = given(m=m, k=k, n=n, ranks=ranks, platform=platform, chip=chip, case=case)
    options = given(sum=sum, plan=plan, timeline=timeline, format="json") + ["--bf16"] * bool(bf16)
    result: Plan = json.loads(execute(["plan", *sizes, *options]).output())
    return result
