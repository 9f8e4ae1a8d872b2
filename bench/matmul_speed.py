#!/usr/bin/env python3
"""Time a checked kernel's products beside the bare GEMMs that they run on, in one run.

Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys

from checker_speed import CHECKER, ROOT, TARGET, check, time_peer

EXAMPLES = TARGET / "release" / "examples"
OPERATOR = ROOT / "device" / "examples" / "tiled_matmul_all_reduce"
M, K, N = 128, 4096, 256
RANKS, ROWS, DEPTH, COLUMNS = 8, 4096, 8192, 4096
MOST_SECONDS = 10
# The operands' type, the result's, how many products a check makes, and the bare GEMM with its number of threads.
KINDS = [("int8_t", "int32_t", 400, ["gemm_speed", "1"]), ("half", "half", 100, ["sgemm_speed"])]


def measure(rounds: int) -> bool:
    """Prints the best times. The checker and its peer take turns, so that a busy spell falls on both."""
    met = True
    for operand, result, products, (peer, *threads) in KINDS:
        options = f"--platform a2 --ranks 1 -DIN={operand} -DOUT={result} -DPRODUCTS={products}"
        ours, theirs = float("inf"), float("inf")
        for _ in range(rounds):
            ours = min(ours, check(CHECKER, ROOT / "bench" / "products.cpp", options).seconds / products)
            theirs = min(theirs, time_peer(EXAMPLES / peer, M, K, N, *threads).seconds)
        met &= theirs / ours >= 0.5
        print(f"{operand:8}{ours * 1e3:6.2f} ms a product, {theirs * 1e3:.2f} ms bare: {theirs / ours:.2f}, at least 0.5")

    options = f"--operator {OPERATOR} --platform a2 --ranks {RANKS} --skip-products -DUNCHECKED"
    options += f" -DROWS={ROWS} -DDEPTH={DEPTH} -DCOLUMNS={COLUMNS}"
    costs = [check(CHECKER, OPERATOR.with_suffix(".cpp"), options) for _ in range(rounds)]
    seconds, bare = min(costs).seconds, theirs * RANKS * ROWS * DEPTH * COLUMNS / (M * K * N)
    print(f"{RANKS} ranks of {ROWS} x {DEPTH} x {COLUMNS}, skipped: {seconds:.1f} s, at most {MOST_SECONDS}, ", end="")
    print(f"in {costs[-1].megabytes:.0f} MB; at its speed above, the bare GEMM would take {bare:.0f} s")
    return met and seconds <= MOST_SECONDS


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
