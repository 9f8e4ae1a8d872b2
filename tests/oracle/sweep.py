#!/usr/bin/env python3
"""Check the operator against the NumPy oracle. Needs numpy and ml_dtypes.

Two things are checked:
- that `host/operator/tests/operator/oracle.sha256`, on which `cargo test` relies, holds the oracle's outputs;
- that the command gives the oracle's bits for folders which the oracle generates from seeds.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import quant_matmul_all_reduce as oracle

ROOT = Path(__file__).resolve().parents[2]
DIGESTS = ROOT / "host/operator/tests/operator/oracle.sha256"
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/hccl-sched"


def load_rank(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return {name: oracle.load(path, name) for name in header if name != "__metadata__"}


def oracle_digests(scratch: Path) -> str:
    """The oracle's outputs for the inputs of the Rust test."""
    test = ["cargo", "test", "--quiet", "--workspace", "--test", "operator", "outputs_are_the_oracles"]
    # The test keeps its inputs even when the record is out of date and it fails.
    subprocess.run(test, cwd=ROOT, env={**os.environ, "HCCL_SCHED_SWEEP_INPUTS": str(scratch)}, stdout=sys.stderr)
    lines = []
    for folder in sorted(scratch.iterdir()):
        ranks = [load_rank(folder / f"rank{rank}.safetensors") for rank in range(len(os.listdir(folder)))]
        out = oracle.BF16 if "-BF16-" in folder.name else oracle.F16
        with np.errstate(all="ignore"):
            output = oracle.reference(ranks, out, folder.name.endswith("-f32sum"))
        lines.append(f"{hashlib.sha256(output.tobytes()).hexdigest()}  {folder.name}\n")
    if not lines:
        sys.exit("error: the Rust test wrote no inputs")
    return "".join(lines)


def draw(seed: int, folder: Path) -> tuple[argparse.Namespace, list[str]]:
    """Arguments for the oracle's `generate`, and the options that our command needs for them."""
    rng = random.Random(seed)
    platform = rng.choice(["a2", "950"])
    ranks = 2 ** rng.randint(0, 3 if platform == "a2" else 6)
    sizes = [rng.choice([1, 2, 3, rng.randint(1, 70), rng.randint(1, 70)]) for _ in range(3)]
    sizes[rng.randrange(3)] += rng.randrange(4096 // ranks)
    wide = platform == "950" and rng.random() < 0.4
    arguments = argparse.Namespace(
        dir=folder,
        seed=seed,
        case=1 + seed % 3,
        ranks=ranks,
        out=rng.choice(["f16", "bf16"]),
        scale=rng.choice(["per-tensor", "per-channel"]),
        batch=rng.choice([None, None, 1, 3]),
        sum="f32" if wide else "out",
        **dict(zip("mkn", sizes, strict=True)),
        **{flag: rng.random() < 0.5 for flag in ("bias", "x3", "no_pertoken")},
    )
    options = ["--platform", platform, "--threads", str(rng.randint(1, 4)), *(["--sum", "f32"] if wide else [])]
    rows = arguments.m * (arguments.batch or 1)
    count = rng.randint(1, min(rows, 15))
    if count > 1:
        options += ["--plan", f"{count}x{rows // count}" + (f",{rows % count}" if rows % count else "")]
    return arguments, options


def sweep(scratch: Path, count: int) -> int:
    """Returns how many cases differ."""
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    output, failures = scratch / "output.safetensors", 0
    for seed in range(count):
        arguments, options = draw(seed, scratch)
        oracle.generate(arguments)
        command = [str(BINARY), "quant-matmul-all-reduce", str(scratch), "--output", str(output), *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)
        ours, theirs = (oracle.load(path, "output") for path in (output, scratch / "expected.safetensors"))
        if (ours.dtype, ours.shape, ours.tobytes()) != (theirs.dtype, theirs.shape, theirs.tobytes()):
            print(f"differs: {vars(arguments)} {' '.join(options)}")
            failures += 1
    print(f"{count - failures} of {count} generated folders give the oracle's bits")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=300, help="the number of generated folders")
    parser.add_argument("--record", action="store_true", help="rewrite the digests")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        digests = oracle_digests(Path(scratch))
    if args.record:
        DIGESTS.write_text(digests)
    recorded = DIGESTS.read_text() == digests
    print(f"{DIGESTS.name} {'holds' if recorded else 'DOES NOT hold'} the oracle's {len(digests.splitlines())} digests")
    with tempfile.TemporaryDirectory() as scratch:
        return int(sweep(Path(scratch), args.count) != 0 or not recorded)


if __name__ == "__main__":
    sys.exit(main())
