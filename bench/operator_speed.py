#!/usr/bin/env python3
"""Time the fused operator beside a peer's bare int8 GEMM, in one run.

The peer, peers/int8_gemm.py, is run with this interpreter, and needs numpy, onnx and onnxruntime.
Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
RANKS, M, K, N, THREADS = 2, 4096, 8192, 4096, 2
MIB = 1 << 20


def printed_seconds(*command: object) -> float:
    return float(subprocess.check_output([str(word) for word in command], text=True))


def best_of(rounds: int, ours: Callable[[], float], peer: Callable[[], float]) -> list[float]:
    """Takes turns, so that a busy spell of the machine falls on both."""
    return [min(times) for times in zip(*((ours(), peer()) for _ in range(rounds)), strict=True)]


def write_rank(path: Path, rng: random.Random) -> None:
    def scales(count: int, unit: float) -> bytes:
        return struct.pack(f"<{count}f", *(rng.uniform(0.5, 1.5) * unit for _ in range(count)))

    tensors = {
        "dequant_scale": ("F32", [N], scales(N, 3 / 128**2 / K**0.5)),
        "pertoken_scale": ("F32", [M], scales(M, 1)),
        "x1": ("I8", [M, K], rng.randbytes(M * K)),
        "x2": ("I8", [K, N], rng.randbytes(K * N)),
    }
    header, offset = {}, 0
    for name, (dtype, shape, data) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [offset, offset + len(data)]}
        offset += len(data)
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.writelines([struct.pack("<Q", len(text)), text, *(t[2] for t in tensors.values())])


def whole_command(folder: Path, peaks: list[int]) -> float:
    """Seconds from start to exit. Appends the peak resident bytes to `peaks`."""
    output = folder / "output.safetensors"
    output.unlink(missing_ok=True)
    command = [str(RELEASE / "hccl-sched"), "quant-matmul-all-reduce", str(folder)]
    command += ["--output", str(output), "--threads", str(THREADS)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit("error: the command failed")
    peaks.append(usage.ru_maxrss << 10)
    return seconds


def show(what: str, ours: str, other: str, ratio: float, target: str, met: bool) -> bool:
    print(f"{what:<44}{ours:>11}{other:>11}{ratio:>7.2f}  {target}{'' if met else '  MISSED'}", flush=True)
    return met


def show_speed(what: str, ours: float, peer: float, least: float) -> bool:
    times = (f"{seconds * 1e3:.2f} ms" for seconds in (ours, peer))
    return show(what, next(times), next(times), peer / ours, f">= {least}", peer / ours >= least)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", type=Path, default=ROOT / "bench" / "peers" / "int8_gemm.py")
    parser.add_argument("--rounds", type=int, default=3, help="keep the best of this many")
    args = parser.parse_args()
    if not args.peer.is_file():
        parser.error(f"{args.peer} is not a file")
    for target in (["-p", "hccl-sched"], ["-p", "hccl-sched-operator", "--example", "gemm_speed"]):
        subprocess.run(["cargo", "build", "--quiet", "--release", *target], cwd=ROOT, check=True)
    peer = partial(printed_seconds, sys.executable, args.peer)
    gemm = partial(printed_seconds, RELEASE / "examples" / "gemm_speed")

    print(f"{'':<44}{'ours':>11}{'peer':>11}{'ratio':>7}  target")
    met = []
    for m in (512, 32):
        for threads in (1, 2):
            size = (m, 4096, 4096, threads)
            ours, theirs = best_of(args.rounds, partial(gemm, *size), partial(peer, *size))
            met.append(show_speed(f"GEMM {m} x 4096 x 4096, threads: {threads}", ours, theirs, 1))

    peaks: list[int] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rank in range(RANKS):
            write_rank(folder / f"rank{rank}.safetensors", random.Random(rank))
        data = sum(path.stat().st_size for path in folder.iterdir()) + RANKS * M * N * 2
        command = partial(whole_command, folder, peaks)
        ours, theirs = best_of(args.rounds, command, partial(peer, M, K, N, THREADS))
    met.append(show_speed(f"command, {RANKS} ranks of {M} x {K} x {N}", ours, RANKS * theirs, 0.75))
    peak = max(peaks)
    sizes = (f"{peak / MIB:.0f} MiB", f"{data / MIB:.0f} MiB")
    met.append(show("its peak memory, against inputs and outputs", *sizes, peak / data, "<= 3", peak <= 3 * data))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
