#!/usr/bin/env python3
"""Time the checker beside its peers, in one run. Exits with 1 if a target is missed.

The peers are the first release, a general model checker (peers/traceforge), and native programs that do a kernel's
copies and arithmetic with no checks (peers/native).
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
CHECKER = TARGET / "release" / "hccl-sched"
RELEASE = "1709a02"
PEER = ROOT / "bench" / "peers" / "traceforge"
KERNELS = ROOT / "tests" / "acceptance" / "bench"
MANY_ROUNDS = ROOT / "bench" / "many_rounds.cpp"
OPERATORS = ROOT / "tests" / "acceptance" / "operators"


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
    if process.returncode not in (0, 1):
        sys.exit(f"{command} ends with status {process.returncode}: {output}")
    return output, usage.ru_maxrss * 1024 / 1e6


def check(binary: Path, kernel: Path, options: str, verdict: str = "pass") -> Cost:
    output, megabytes = run(binary, "check", kernel, "--format", "json", "--time-budget", 3600, *options.split())
    report = json.loads(output)
    if report["verdict"] != verdict or (binary == CHECKER and report["assumptions"]):
        sys.exit(f"{kernel.name} {options}: expected {verdict} with no assumption, but got {output}")
    return Cost(report["seconds"]["check"], megabytes)


def build_release() -> Path:
    folder = TARGET / RELEASE
    if not folder.is_dir():
        folder.mkdir()
        subprocess.run(["tar", "-x"], input=subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT), cwd=folder)
    subprocess.check_call(["cargo", "build", "--release", "--package=hccl-sched", "--target-dir=target"], cwd=folder)
    return folder / "target" / "release" / "hccl-sched"


def build_native(name: str) -> Path:
    source, binary = ROOT / "bench" / "peers" / "native" / f"{name}.cpp", TARGET / f"native-{name}"
    subprocess.check_call(["c++", "-O3", "-march=native", "-Wall", "-Wextra", "-Werror", source, "-o", binary])
    return binary


def build_peer(folder: Path) -> Path:
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(
        [*command, f"--target-dir={TARGET.resolve() / 'peer'}"], cwd=folder, text=True
    ).splitlines()
    return Path([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def time_peer(*command: object) -> Cost:
    """A peer prints its seconds last."""
    output, megabytes = run(*command)
    return Cost(float(output.split()[-1]), megabytes)


def edit_and_check() -> Cost:
    """The wall time from an edit of an operator's kernel to its verdict."""
    with tempfile.TemporaryDirectory() as folder:
        operator = Path(shutil.copytree(OPERATORS / "row_exchange", Path(folder) / "row_exchange"))
        verdict = partial(
            check, CHECKER, OPERATORS / "row_exchange.cpp", f"--operator {operator} --platform a3 --ranks 8"
        )
        verdict()
        with (operator / "op_kernel" / "row_exchange.cpp").open("a", encoding="utf-8") as kernel:
            kernel.write(f"constexpr long long kEdit = {time.time_ns()};\n")
        start = time.perf_counter()
        megabytes = verdict().megabytes
        return Cost(time.perf_counter() - start, megabytes)


def measure(peer: Path, rounds: int) -> dict[str, Cost]:
    """The best time of each case. They take turns, so that a busy spell of the machine falls on all."""
    release, (full_scale, moe, bulk) = build_release(), (KERNELS / f"{it}.cpp" for it in ("full_scale", "moe", "bulk"))
    queue, a3 = "--blocks 32 --ranks", "--platform a3 --ranks"
    quick: dict[str, Callable[[], Cost]] = {
        "queue, TraceForge": partial(time_peer, peer, 8, 64, 63),
        "queue, release": partial(check, release, full_scale, f"{queue} 8 -DTASKS=63"),
        "queue": partial(check, CHECKER, full_scale, f"{queue} 8 -DTASKS=63"),
        "queue, 64 ranks": partial(check, CHECKER, full_scale, f"{queue} 64 -DTASKS=63"),
        "queue, 64 ranks, hang": partial(check, CHECKER, full_scale, f"{queue} 64 -DNO_BARRIER", "fail"),
        "63 rounds": partial(check, CHECKER, MANY_ROUNDS, f"{queue} 64 -DROUNDS=1"),
        "630 rounds": partial(check, CHECKER, MANY_ROUNDS, f"{queue} 64 -DROUNDS=10"),
        "moe, native": partial(time_peer, build_native("moe")),
        "moe": partial(check, CHECKER, moe, f"{a3} 8"),
        "bulk, native": partial(time_peer, build_native("bulk")),
        "bulk": partial(check, CHECKER, bulk, f"{a3} 8"),
        "edit to verdict": edit_and_check,
    }
    slow: dict[str, Callable[[], Cost]] = {
        "moe, release": partial(check, release, moe, f"{a3} 8"),
        "moe, 64 ranks": partial(check, CHECKER, moe, f"{a3} 64 -DFLAGS_PER_POLL=8"),
        "moe, 320 tokens": partial(check, CHECKER, moe, f"{a3} 8 -DTOKENS=320 --window-bytes 536870912"),
        "bulk, release": partial(check, release, bulk, f"{a3} 8"),
    }
    # The first round fills the compile cache, so its memory may be the compiler's.
    runs = [{name: case() for name, case in quick.items()} for _ in range(rounds)]
    best = {name: Cost(min(it[name].seconds for it in runs), runs[-1][name].megabytes) for name in quick}
    return best | {name: case() for name, case in slow.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", type=Path, default=PEER, help="another Cargo project that acts as the peer")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each quick case, of which the best counts")
    arguments = parser.parse_args()
    if not (arguments.peer / "Cargo.toml").is_file():
        parser.error(f"{arguments.peer} holds no Cargo.toml")
    subprocess.check_call(["cargo", "build", "--release", "--package", "hccl-sched"], cwd=ROOT)
    costs = measure(build_peer(arguments.peer), arguments.rounds)
    for name, cost in sorted(costs.items()):
        print(f"{name:24}{cost.seconds:8.3f} s{cost.megabytes:7.0f} MB")

    def times(name: str, other: str, limit: float | None) -> tuple[str, float, float | None]:
        return f"time of {name} / {other}", costs[name].seconds / costs[other].seconds, limit

    def sizes(name: str, other: str, limit: float) -> tuple[str, float, float]:
        return f"memory of {name} / {other}", costs[name].megabytes / costs[other].megabytes, limit

    figures = [
        times("moe", "moe, release", 1 / 40),
        times("moe, 64 ranks", "moe, release", 1 / 4),
        ("megabytes of moe, 64 ranks", costs["moe, 64 ranks"].megabytes, 2000),
        times("moe, 320 tokens", "moe", 10),
        sizes("moe, 320 tokens", "moe", 10),
        times("bulk", "bulk, release", 1 / 20),
        times("moe", "moe, native", None),
        times("bulk", "bulk, native", None),
        times("queue", "queue, release", 1),
        times("queue", "queue, TraceForge", 1 / 20),
        times("queue, 64 ranks", "queue, TraceForge", 1 / 2),
        times("queue, 64 ranks, hang", "queue, TraceForge", 1 / 2),
        ("megabytes of queue, 64 ranks", max(costs[f"queue, 64 ranks{it}"].megabytes for it in ("", ", hang")), 512),
        times("630 rounds", "63 rounds", 10),
        sizes("630 rounds", "63 rounds", 10),
        ("seconds from an edit to the verdict", costs["edit to verdict"].seconds, 2),
    ]
    print()
    for name, value, limit in figures:
        target = "" if limit is None else f", at most {limit:g}{'' if value <= limit else '  MISSED'}"
        print(f"{name:52}{value:9.3f}{target}")
    return int(any(limit is not None and value > limit for _, value, limit in figures))


if __name__ == "__main__":
    sys.exit(main())
