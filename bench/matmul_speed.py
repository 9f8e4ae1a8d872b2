#!/usr/bin/env python3
"""Time a checked kernel's products beside the bare GEMMs that they run on, in one run.

Exits with 1 if a target is missed.
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path

from checker_speed import CHECKER, ROOT, TARGET, Cost, check, time_peer

EXAMPLES = TARGET / "release" / "examples"
KERNEL = ROOT / "bench" / "products.cpp"
OPERATOR = ROOT / "device" / "examples" / "tiled_matmul_all_reduce"
M, K, N = 128, 4096, 256
RANKS, ROWS, DEPTH, COLUMNS = 8, 4096, 8192, 4096
MOST_SECONDS = 10
# The operands' type, the result's, how many products a check makes, and the bare GEMM with its number of threads.
KINDS = [("int8_t", "int32_t", 1000, ["gemm_speed", "1"]), ("half", "half", 200, ["sgemm_speed"])]


def processor_time(kernel: Path, options: str) -> Cost:
    """Of the whole command, since a busy machine stretches a check more than it does the peer's short runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = check(CHECKER, kernel, options).megabytes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, megabytes)


def measure(rounds: int) -> bool:
    """Prints the best times. The first round only fills the compile cache."""
    met = True
    for operand, result, products, (peer, *threads) in KINDS:
        options = f"--platform a2 --ranks 1 -DIN={operand} -DOUT={result} -DPRODUCTS="
        turns = [
            [processor_time(KERNEL, options + str(count)) for count in (1, 1 + products)]
            + [time_peer(EXAMPLES / peer, M, K, N, *threads)]
            for _ in range(1 + rounds)
        ]
        one, many, theirs = (min(costs).seconds for costs in zip(*turns[1:], strict=True))
        ours = (many - one) / products
        met &= theirs / ours >= 0.5
        print(f"{operand}: {ours * 1e3:.2f} ms a product, {theirs * 1e3:.2f} bare: {theirs / ours:.2f}, at least 0.5")

    options = f"--operator {OPERATOR} --platform a2 --ranks {RANKS} --skip-products -DUNCHECKED"
    options += f" -DROWS={ROWS} -DDEPTH={DEPTH} -DCOLUMNS={COLUMNS}"
    best = min([processor_time(OPERATOR.with_suffix(".cpp"), options) for _ in range(1 + rounds)][1:])
    bare = theirs * RANKS * ROWS * DEPTH * COLUMNS / (M * K * N)
    print(f"{RANKS} ranks of {ROWS} x {DEPTH} x {COLUMNS}, skipped: {best.seconds:.1f} s, at most {MOST_SECONDS}")
    print(f"That is in {best.megabytes:.0f} MB. At its speed above, the bare GEMM would take {bare:.0f} s.")
    return met and best.seconds <= MOST_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="keep the best of this many")
    rounds = parser.parse_args().rounds
    for package, example in (("hccl-sched-operator", "gemm_speed"), ("hccl-sched-cxx", "sgemm_speed")):
        subprocess.check_call(["cargo", "build", "--release", "--package", package, "--example", example], cwd=ROOT)
    subprocess.check_call(["cargo", "build", "--release", "--package", "hccl-sched"], cwd=ROOT)
    return int(not measure(rounds))


if __name__ == "__main__":
    sys.exit(main())
