#!/usr/bin/env python3
"""NumPy reference for aclnnQuantMatmulAllReduceV3. Needs numpy and ml_dtypes.

`generate` writes each rank's inputs to DIR/rank<i>.safetensors and the result every rank must
hold to DIR/expected.safetensors. `compare` checks an implementation's `output` against it
(exit status 0: match, 1: mismatch, 2: unusable arguments or files).

It was written apart from the operator, and shares no code with it. docs/operator.md has the steps, under Numerics.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array]

F16 = np.dtype(np.float16)
BF16 = np.dtype(ml_dtypes.bfloat16)
F32 = np.dtype(np.float32)
FILE_DTYPES: dict[str, np.dtype[Any]] = {
    "I8": np.dtype(np.int8),
    "I32": np.dtype(np.int32),
    "U64": np.dtype(np.uint64),
    "F16": F16,
    "BF16": BF16,
    "F32": F32,
}
SCALE_BITS = 0xFFFFE000  # sign, exponent and the top ten mantissa bits of a float32


# --- The operator ---


def pack_scale(scale: Array) -> Array:
    """float32 to the packed 64-bit form, truncating as aclnnTransQuantParamV2 does."""
    return (scale.view(np.uint32) & SCALE_BITS).astype(np.uint64) | np.uint64(1 << 46)


def scale_value(scale: Array) -> Array:
    """A dequant scale of any permitted dtype, as float32."""
    if scale.dtype == np.uint64:
        return (scale & np.uint64(SCALE_BITS)).astype(np.uint32).view(F32)
    return scale.astype(F32)


def add(a: Array, b: Array) -> Array:
    """One correctly rounded addition in the operands' 16-bit type."""
    total: Array = a.astype(F32) + b.astype(F32)
    return total.astype(a.dtype)


def to_int8(x: Array) -> Array:
    """float32 to float16, then to the nearest integer (ties to even), saturating; NaN gives 0."""
    with np.errstate(over="ignore"):
        whole = np.rint(x.astype(F16).astype(F32))
    clipped: Array = np.clip(np.nan_to_num(whole, nan=0.0), -128, 127)
    return clipped.astype(np.int8)


def partial_result(rank: Tensors, out: np.dtype[Any]) -> Array:
    """What one rank contributes to the reduction, as an (m, n) matrix."""
    x1 = rank["x1"].reshape(-1, rank["x1"].shape[-1])
    # float64 holds every partial sum exactly, and is much faster than integer matmul.
    acc = (x1.astype(np.float64) @ rank["x2"].astype(np.float64)).astype(np.int32)
    if "bias" in rank:
        acc = acc + rank["bias"]
    scaled = acc.astype(F32) * scale_value(rank["dequant_scale"])
    if "pertoken_scale" in rank:
        scaled = scaled * rank["pertoken_scale"][:, None]
    y: Array = scaled.astype(out)
    return add(y, rank["x3"].reshape(y.shape)) if "x3" in rank else y


def all_reduce(parts: list[Array], wide: bool) -> Array:
    """Sum in rank order: rounding after every addition, or once if `wide`."""
    if wide:
        total = np.zeros(parts[0].shape, F32)
        for part in parts:
            total += part.astype(F32)
        return total.astype(parts[0].dtype)
    total = parts[0]
    for part in parts[1:]:
        total = add(total, part)
    return total


def int8_all_reduce(parts: list[Array], scale1: Array, scale2: Array) -> Array:
    """Low-bit communication. Which rank reduces which rows has no effect on values."""
    s1, s2 = scale1.astype(F32), scale2.astype(F32)
    total = np.zeros(parts[0].shape, F32)
    for part in parts:
        total += to_int8(part.astype(F32) / s1)
    result: Array = to_int8(total * (s1 / s2)).astype(F32) * s2
    return result.astype(parts[0].dtype)


def reference(ranks: list[Tensors], out: np.dtype[Any], wide: bool = False) -> Array:
    """The operator's output, given every rank's inputs."""
    parts = [partial_result(rank, out) for rank in ranks]
    first = ranks[0]
    if "comm_quant_scale1" in first:
        result = int8_all_reduce(parts, first["comm_quant_scale1"], first["comm_quant_scale2"])
    else:
        result = all_reduce(parts, wide)
    return result.reshape(*first["x1"].shape[:-1], -1)


# --- Inputs ---


def random_rank(rng: np.random.Generator, args: argparse.Namespace, out: np.dtype[Any]) -> Tensors:
    """Full-range int8 operands, with scales that bring the partial result to about unit size."""
    rows = (args.batch, args.m) if args.batch else (args.m,)
    spread = 128**2 / 3 * args.k**0.5  # standard deviation of one accumulator
    rank: Tensors = {
        "x1": rng.integers(-128, 128, (*rows, args.k), dtype=np.int8),
        "x2": rng.integers(-128, 128, (args.k, args.n), dtype=np.int8),
    }
    if args.bias:
        rank["bias"] = rng.normal(0, spread / 4, args.n).astype(np.int32)
    if args.x3:
        rank["x3"] = rng.normal(0, 0.5, (*rows, args.n)).astype(out)
    if args.case == 2 or (args.case == 3 and not args.no_pertoken):
        rank["pertoken_scale"] = rng.uniform(0.5, 1.5, int(np.prod(rows))).astype(F32)
    columns = args.n if args.scale == "per-channel" else 1
    scale = (rng.uniform(0.5, 1.5, columns) / spread).astype(F32)
    if out == BF16:
        rank["dequant_scale"] = scale.astype(BF16)
    else:
        rank["dequant_scale"] = scale if "pertoken_scale" in rank else pack_scale(scale)
    return rank


def comm_scale(rng: np.random.Generator, values: Array, out: np.dtype[Any]) -> Array:
    """Per-column steps that put 127 near three standard deviations, so a few values saturate."""
    rms = max(float(np.sqrt(np.mean(np.square(values)))), 0.01)
    steps: Array = rng.uniform(2.6, 3.8, values.shape[-1:]) * rms / 127
    return steps.astype(out)


# --- safetensors files (little-endian hosts) ---


def save(path: Path, tensors: Tensors) -> None:
    names = {dtype: name for name, dtype in FILE_DTYPES.items()}
    header, body = {}, bytearray()
    # Widest elements first keeps every tensor naturally aligned.
    for name, tensor in sorted(tensors.items(), key=lambda item: -item[1].itemsize):
        span = [len(body), len(body) + tensor.nbytes]
        header[name] = {"dtype": names[tensor.dtype], "shape": tensor.shape, "data_offsets": span}
        body += tensor.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


def load(path: Path, name: str) -> Array:
    data = path.read_bytes()
    body = 8 + int.from_bytes(data[:8], "little")
    try:
        entry = json.loads(data[8:body])[name]
        start, end = entry["data_offsets"]
        flat = np.frombuffer(data[body + start : body + end], FILE_DTYPES[entry["dtype"]])
        tensor: Array = flat.reshape(entry["shape"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: cannot read tensor `{name}`") from error
    return tensor


# --- Commands ---


def generate(args: argparse.Namespace) -> int:
    rng = np.random.default_rng(args.seed)
    out = BF16 if args.out == "bf16" else F16
    ranks = [random_rank(rng, args, out) for _ in range(args.ranks)]
    if args.case == 3:
        parts = np.stack([partial_result(rank, out).astype(F32) for rank in ranks])
        scale1, scale2 = comm_scale(rng, parts, out), comm_scale(rng, parts.sum(axis=0), out)
        for rank in ranks:
            rank.update(comm_quant_scale1=scale1, comm_quant_scale2=scale2)
    args.dir.mkdir(parents=True, exist_ok=True)
    for stale in args.dir.glob("rank[0-9]*.safetensors"):  # readers may count these files
        stale.unlink()
    for index, rank in enumerate(ranks):
        save(args.dir / f"rank{index}.safetensors", rank)
    save(args.dir / "expected.safetensors", {"output": reference(ranks, out, args.sum == "f32")})
    return 0


def ordinal(x: Array) -> Array:
    """Numbers 16-bit floats in value order, so that neighbours differ by one and -0 equals +0."""
    bits = x.view(np.uint16).astype(np.int32)
    return np.where(bits & 0x8000, -(bits & 0x7FFF), bits)


def compare(args: argparse.Namespace) -> int:
    want, got = load(args.dir / "expected.safetensors", "output"), load(args.output, "output")
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        print(f"expected {want.dtype} {want.shape}, got {got.dtype} {got.shape}")
        print(f"differing elements: {want.size} of {want.size}; worst difference: inf ulps")
        return 1
    differs = got.view(np.uint16) != want.view(np.uint16)
    ulps = np.abs(ordinal(got) - ordinal(want)).astype(np.float64)
    ulps[differs & ~(np.isfinite(got.astype(F32)) & np.isfinite(want.astype(F32)))] = np.inf
    if differs.any():
        at = np.unravel_index(np.argmax(np.where(differs, ulps, -1)), want.shape)
        print(f"worst at {[int(i) for i in at]}: expected {float(want[at])}, got {float(got[at])}")
    print(f"differing elements: {differs.sum()} of {want.size}; worst difference: {ulps.max():.0f} ulps")
    return int(differs.any() if args.ulps is None else ulps.max() > args.ulps)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    gen = commands.add_parser("generate", help="write inputs and the expected output")
    gen.set_defaults(run=generate)
    gen.add_argument("dir", type=Path)
    gen.add_argument("--case", type=int, choices=(1, 2, 3), required=True)
    for size in ("--ranks", "--m", "--k", "--n"):
        gen.add_argument(size, type=positive, required=True)
    gen.add_argument("--out", choices=("f16", "bf16"), required=True)
    gen.add_argument("--scale", choices=("per-tensor", "per-channel"), default="per-channel")
    gen.add_argument("--bias", action="store_true")
    gen.add_argument("--x3", action="store_true")
    gen.add_argument("--batch", type=positive, help="make x1 (BATCH, M, K): BATCH * M rows in all")
    gen.add_argument("--seed", type=int, default=0)
    gen.add_argument("--no-pertoken", action="store_true", help="case 3: leave out pertoken_scale")
    gen.add_argument(
        "--sum",
        choices=("out", "f32"),
        default="out",
        help="cases 1 and 2: add ranks in the output type (default) or in float32",
    )

    cmp = commands.add_parser("compare", help="check tensor `output` against the expected one")
    cmp.set_defaults(run=compare)
    cmp.add_argument("dir", type=Path)
    cmp.add_argument("output", type=Path)
    cmp.add_argument("--ulps", type=int, help="tolerate this many units in the last place")

    args = parser.parse_args()
    try:
        return int(args.run(args))
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
