"""The tests run on the installed package, each in a folder of its own that starts with the command line's kernels."""

import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/oracle"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "host/cli/tests/cli/kernels", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HCCL_BUFFSIZE", raising=False)
    return tmp_path


@pytest.fixture
def torch(monkeypatch):
    """PyTorch where it is installed. It is too large for CI, which gets a stand-in for the part that we use."""
    try:
        import torch
    except ImportError:
        import torch_stand_in as torch

        monkeypatch.setitem(sys.modules, "torch", torch)
    return torch
