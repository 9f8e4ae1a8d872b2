"""A matrix of checks, on each kind of executor."""

import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import hccl_sched

MATRIX = {"ranks": np.array([4, 2]), "defines": {"CAPACITY": 256, "ROUNDS": (3, 1)}}
ROWS = [("fail", 2, "3"), ("fail", 4, "3"), ("pass", 2, "1"), ("pass", 4, "1")]


def rows(sweep):
    return [(each.verdict, each.configuration.ranks, each.configuration.defines["ROUNDS"]) for each in sweep]


def test_a_sweep_is_the_command_lines():
    sweep = hccl_sched.sweep("sum.cpp", **MATRIX)
    assert rows(sweep) == ROWS and not sweep
    assert sweep.assert_fails("out-of-bounds") == sweep.reports[0].findings[0]
    assert "-DROUNDS=3" in sweep.reports[0].timeline()

    command = [
        Path(sys.executable).with_name("hccl-sched"),
        "check",
        "sum.cpp",
        "--ranks=4,2",
        "-DCAPACITY=256",
        "-DROUNDS=3,1",
    ]
    done = subprocess.run([*command, "--format=json", "--output=sweep.json"], capture_output=True, text=True)
    assert str(sweep).split("\nverdict ")[1] == done.stdout.split("\nverdict ")[1]
    with open("sweep.json") as file:
        assert sweep.data.keys() == json.load(file).keys()


def test_on_processes():
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert rows(hccl_sched.sweep("sum.cpp", executor=executor, **MATRIX)) == ROWS


def test_on_a_dask_cluster(folder, monkeypatch):
    from distributed import Client, LocalCluster

    # The workers start in another folder, and with another size of window.
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("HCCL_BUFFSIZE", "1")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster) as client:
        monkeypatch.chdir(folder)
        monkeypatch.delenv("HCCL_BUFFSIZE")
        sweep = hccl_sched.sweep("sum.cpp", executor=client.get_executor(), **MATRIX)
    assert rows(sweep) == ROWS
    assert {each.configuration.window_bytes for each in sweep} == {200 << 20}


def test_what_cannot_be_checked_is_no_pass():
    sweep = hccl_sched.sweep("sum.cpp", platform=["a2", "950"], ranks=1, defines={"ROUNDS": [2, "undeclared_name"]})
    assert [each.verdict for each in sweep] == ["error", "pass", "skipped", "skipped"]
    with pytest.raises(AssertionError, match="undeclared_name"):
        sweep.assert_pass()
    with pytest.raises(hccl_sched.Error, match="undeclared_name"):
        hccl_sched.sweep("sum.cpp", defines={"ROUNDS": "undeclared_name"})
    with pytest.raises(ValueError, match="ranks has no values"):
        hccl_sched.sweep("sum.cpp", ranks=[])


def test_a_switch_is_swept_and_comes_back_as_a_bool():
    sweep = hccl_sched.sweep("sum.cpp", auto_sync=[True, False])
    assert sorted(report.configuration.auto_sync for report in sweep) == [False, True]
