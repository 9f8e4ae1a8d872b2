"""How a host function is served through several executions, with the test in the checker's place."""

import itertools
import json
import socket

import numpy as np
import pytest

import hccl_sched
from hccl_sched._host import QUESTION, Hosts


def execution(hosts, value):
    """Takes rank 0's steps, in which each read gives `value`. Returns the bytes that they write."""
    ours, theirs = socket.socketpair()
    with ours, theirs, theirs.makefile("rb") as answers:
        written, read = [], b""
        for index in itertools.count():
            theirs.sendall(QUESTION.pack(0, index == 0, len(read)) + read)
            assert hosts.answer(ours)
            answer = json.loads(answers.readline())
            written += answers.read(answer["bytes"])
            if answer["step"] is None:
                return written
            read = bytes([value]) if {"read", "output"} & set(answer["step"]) else b""


def doubling(calls, first=lambda: 1):
    def host(rank):
        calls.append(rank.id)
        tensor = rank.tensor(np.array([first()], np.uint8))
        rank.run("Any", x=tensor)
        tensor.write(tensor.numpy() * 2)
        return tensor

    return Hosts(host, 1, {})


def test_the_function_runs_again_only_when_it_reads_other_bytes():
    calls = []
    hosts = doubling(calls)
    assert [execution(hosts, value) for value in (3, 3, 5, 5)] == [[1, 6], [1, 6], [1, 10], [1, 10]]
    assert len(calls) == 2 and hosts.outputs[0].tolist() == [5]


def test_a_function_that_does_not_repeat_itself_is_refused():
    hosts = doubling([], itertools.count().__next__)
    execution(hosts, 3)
    with pytest.raises(hccl_sched.Error, match="took other steps"):
        execution(hosts, 4)
    hosts.close()
