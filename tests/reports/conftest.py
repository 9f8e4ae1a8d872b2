"""Runs the release binary on the command line's test kernels and some acceptance cases, in a folder of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("HCCL_SCHED_BINARY", ROOT / "target/release/hccl-sched")


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "host/cli/tests/cli/kernels", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/acceptance/memory", tmp_path / "memory")
    shutil.copytree(ROOT / "tests/acceptance/operators", tmp_path / "operators")

    def run(*words, code, under=()):
        done = subprocess.run([*under, BINARY, *words], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return run
