#!/usr/bin/env python3
"""Time the checker beside a general model checker, in one run.

The peer, in peers/traceforge, proves the same protocol with TraceForge. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
CHECKER = TARGET / "release" / "hccl-sched"
PEER = ROOT / "bench" / "peers" / "traceforge"
FULL_SCALE = ROOT / "tests" / "acceptance" / "bench" / "full_scale.cpp"
MANY_ROUNDS = ROOT / "bench" / "many_rounds.cpp"
SMALL_KERNEL = ROOT / "device" / "examples" / "alltoallv_write.cpp"


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def run(*command: object) -> tuple[str, float]:
    """Returns a command's output and its peak resident megabytes."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return output, usage.ru_maxrss * 1024 / 1e6


def check(kernel: Path, verdict: str, *options: object) -> Cost:
    output, megabytes = run(CHECKER, "check", kernel, "--format", "json", *options)
    report = json.loads(output)
    if report["verdict"] != verdict:
        sys.exit(f"{kernel.name} {options}: expected {verdict}, but got {output}")
    return Cost(report["seconds"]["check"], megabytes)


def build_peer(folder: Path) -> Path:
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(
        [*command, f"--target-dir={TARGET.resolve() / 'peer'}"], cwd=folder, text=True
    ).splitlines()
    return Path([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def prove_with_peer(peer: Path) -> Cost:
    output, megabytes = run(peer, 8, 64, 63)
    return Cost(float(output.split()[-1]), megabytes)


def edit_and_check() -> float:
    """The wall time from a kernel that the cache has not seen to its verdict."""
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / SMALL_KERNEL.name
        edit = f"constexpr long long kEdit = {time.time_ns()};\n"
        kernel.write_text(SMALL_KERNEL.read_text(encoding="utf-8") + edit, encoding="utf-8")
        start = time.perf_counter()
        check(kernel, "pass", "--ranks", 8)
        return time.perf_counter() - start


def measure(peer: Path, rounds: int) -> dict[str, Cost]:
    """The best time of each case. They take turns, so that a busy spell of the machine falls on all."""
    cases: dict[str, tuple[Path, str, int, str]] = {
        "8 ranks": (FULL_SCALE, "pass", 8, "TASKS=63"),
        "64 ranks": (FULL_SCALE, "pass", 64, "TASKS=63"),
        "64 ranks, no barrier": (FULL_SCALE, "fail", 64, "NO_BARRIER"),
        "64 ranks, 63 rounds": (MANY_ROUNDS, "pass", 64, "ROUNDS=1"),
        "64 ranks, 630 rounds": (MANY_ROUNDS, "pass", 64, "ROUNDS=10"),
    }

    def ours() -> dict[str, Cost]:
        return {
            name: check(kernel, verdict, "--blocks", 32, "--ranks", ranks, "-D", define)
            for name, (kernel, verdict, ranks, define) in cases.items()
        }

    ours()  # Fills the compile cache, so that the compiler's memory is not counted.
    runs = [{"peer, 8 ranks": prove_with_peer(peer), **ours()} for _ in range(rounds)]
    return {name: min(one[name] for one in runs) for name in runs[0]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", type=Path, default=PEER, help="another Cargo project that acts as the peer")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each case, of which the best counts")
    arguments = parser.parse_args()
    if not (arguments.peer / "Cargo.toml").is_file():
        parser.error(f"{arguments.peer} holds no Cargo.toml")
    subprocess.check_call(["cargo", "build", "--release", "--package", "hccl-sched"], cwd=ROOT)
    costs = measure(build_peer(arguments.peer), arguments.rounds)
    for name, cost in costs.items():
        print(f"{name:24}{cost.seconds:8.3f} s{cost.megabytes:7.0f} MB")

    peer, few, many = costs["peer, 8 ranks"], costs["64 ranks, 63 rounds"], costs["64 ranks, 630 rounds"]
    limits = [
        ("8 ranks, as a share of the peer's time", costs["8 ranks"].seconds / peer.seconds, 1 / 20),
        ("64 ranks, as a share of the peer's time", costs["64 ranks"].seconds / peer.seconds, 1 / 2),
        ("the hang, as a share of the peer's time", costs["64 ranks, no barrier"].seconds / peer.seconds, 1 / 2),
        ("64 ranks, megabytes", max(costs[name].megabytes for name in ("64 ranks", "64 ranks, no barrier")), 512),
        ("ten times the rounds, factor of time", many.seconds / few.seconds, 10),
        ("ten times the rounds, factor of memory", many.megabytes / few.megabytes, 10),
        ("from an edit to the verdict, seconds", min(edit_and_check() for _ in range(arguments.rounds)), 2),
    ]
    print()
    for name, value, limit in limits:
        print(f"{name:44}{value:8.3f}, at most {limit:g}{'' if value <= limit else '  MISSED'}")
    return int(any(value > limit for _, value, limit in limits))


if __name__ == "__main__":
    sys.exit(main())
