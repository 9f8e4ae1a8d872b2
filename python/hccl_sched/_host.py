"""Serves a host function in Python to the command, whose side is `host/cxx/src/run/remote.rs`.

Each rank's call runs on a thread of its own, one thread at a time, and stops at each step until the checker has taken
it. A later execution is served from the record, until a step reads other bytes: then the function runs again.
"""

from __future__ import annotations

import dis
import inspect
import json
import os
import queue
import socket
import struct
import threading
import traceback
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, Callable

from ._command import Error
from ._rank import Rank, Tensor

HostFunction = Callable[[Rank], Any]
QUESTION = struct.Struct("<3Q")


class Abandoned(BaseException):
    """Unwinds a call that no execution needs any more."""


@dataclass(frozen=True)
class Step:
    """`action` is None once the function has returned `result`, and `result` is the exception if it has raised one."""

    line: int
    action: Any
    written: bytes = b""
    result: Any = field(default=None, compare=False)


def code_of(function: Any) -> CodeType | None:
    """Also of a decorated function, or of a `functools.partial`."""
    function = inspect.unwrap(function)
    return code_of(function.func) if hasattr(function, "func") else getattr(function, "__code__", None)


def source(function: HostFunction) -> str:
    """The C++ host function, in which each step stands on the line of Python that asks for it."""
    code = code_of(function)
    lines = sorted({line for _, line in dis.findlinestarts(code) if line}) if code else []
    file = "".join(f"\\{byte:03o}" for byte in os.fsencode(code.co_filename if code else "host function"))
    cases = [(f"case {line}", line) for line in lines] + [("default", code.co_firstlineno if code else 1)]
    steps = "".join(
        f'#line {line} "{file}"\n{case}: hccl_sched_call(kHost, kTakeStep); break;\n' for case, line in cases
    )
    return (
        '#include "hccl_sched/host.h"\n'
        "HCCL_SCHED_HOST(rank) {\n"
        "using namespace hccl_sched::abi;\n"
        "while (const auto line = hccl_sched_call(kHost, kNextStep)) switch (line) {\n"
        f"{steps}}}}}\n"
    )


class Call:
    """One call of the host function, with the steps that it has asked for and what they have read."""

    def __init__(self, function: HostFunction, id: int, count: int, defines: dict[str, str | None]) -> None:
        self.function, self.code = function, code_of(function)
        self.rank = Rank(id, count, dict(defines), self.take)
        self.asked: queue.SimpleQueue[Step] = queue.SimpleQueue()
        self.answered: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.steps: list[Step] = []
        self.reads: list[bytes] = []
        self.thread = threading.Thread(target=self.live, name=f"hccl_sched rank {id}", daemon=True)

    def line_in(self, frames: Iterator[tuple[Any, int]]) -> int:
        return next((line for frame, line in frames if frame.f_code is self.code), 1)

    def live(self) -> None:
        try:
            result = self.function(self.rank)
            if inspect.isgenerator(result) or inspect.iscoroutine(result) or inspect.isasyncgen(result):
                getattr(result, "close", bool)()
                raise TypeError("a host function cannot be async or a generator: its body would never run")
            self.asked.put(Step(0, None, result=result))
        except Abandoned:
            pass
        except BaseException as error:
            text = "".join(traceback.format_exception_only(type(error), error)).strip()
            action = {"fail" if isinstance(error, AssertionError) else "stop": text.encode(errors="replace").decode()}
            self.asked.put(Step(self.line_in(traceback.walk_tb(error.__traceback__)), action, result=error))

    def take(self, action: Any, written: bytes) -> bytes:
        if threading.current_thread() is not self.thread:
            raise Error("a rank and its tensors can be used only inside their call of the host function")
        self.asked.put(Step(self.line_in(traceback.walk_stack(inspect.currentframe())), action, written))
        read = self.answered.get()
        if read is None:
            self.abandon()
            raise Abandoned
        return read

    def after(self, reads: list[bytes]) -> Step:
        """The step that follows these, which agree with those on record."""
        if not self.steps:
            self.thread.start()
            self.steps.append(self.asked.get())
        for read in reads[len(self.reads) :]:
            if self.steps[-1].action is None or self.steps[-1].result is not None:
                break
            self.reads.append(read)
            self.answered.put(read)
            self.steps.append(self.asked.get())
        return self.steps[min(len(reads), len(self.steps) - 1)]

    def abandon(self) -> None:
        self.answered.put(None)


def replaced(value: Any, array_of: Callable[[Tensor], Any]) -> Any:
    """`value`, with arrays for the tensors in it and in its lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: replaced(item, array_of) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [replaced(item, array_of) for item in value]
        return getattr(value, "_make", list if isinstance(value, list) else tuple)(items)
    return array_of(value) if isinstance(value, Tensor) else value


class Hosts:
    """The host functions of all ranks, through the executions of one command."""

    def __init__(self, function: HostFunction, count: int, defines: dict[str, str | None]) -> None:
        self.new_call = lambda id: Call(function, id, count, defines)
        self.calls = [self.new_call(id) for id in range(count)]
        self.lives: dict[int, Generator[Step, bytes, None]] = {}
        self.returned: dict[int, Any] = {}
        #: What each rank returned, in the latest execution in which all did.
        self.outputs: list[Any] = []
        #: The latest step that stands for an exception.
        self.raised: Step | None = None

    def life(self, id: int) -> Generator[Step, bytes, None]:
        """One rank's steps in one execution."""
        reads: list[bytes] = []
        while (step := self.calls[id].after(reads)).action is not None:
            self.raised = step if step.result is not None else self.raised
            reads.append((yield step))
            if self.calls[id].reads[len(reads) - 1 : len(reads)] not in ([], reads[-1:]):
                self.call_again(id, reads[:-1])

        tensors: list[Tensor] = []
        replaced(step.result, tensors.append)
        rank, arrays = self.calls[id].rank, {}
        for tensor in map(rank._own, tensors):
            held = tensor._held()
            data = (yield Step(1, {"output": tensor._number})) if held is None else held
            arrays[tensor] = tensor._array(data, as_torch=rank._uses_torch)
        self.returned[id] = replaced(step.result, arrays.__getitem__)
        if len(self.returned) == len(self.calls):
            self.outputs = [self.returned[each] for each in range(len(self.calls))]
        yield step

    def call_again(self, id: int, reads: list[bytes]) -> None:
        earlier, self.calls[id] = self.calls[id], self.new_call(id)
        earlier.abandon()
        self.calls[id].after(reads)
        if self.calls[id].steps != earlier.steps[: len(reads) + 1]:
            raise Error(
                f"the host function of rank {id} ran again for another interleaving, and took other steps: it must "
                "depend only on its rank and on what it reads, so make random inputs outside it, or seed them inside"
            )

    def answer(self, line: socket.socket) -> bool:
        """Answers one question. False if the command has gone."""
        head = receive(line, QUESTION.size)
        if head is None:
            return False
        id, is_first, length = QUESTION.unpack(head)
        read = receive(line, length)
        if read is None:
            return False
        if is_first and id in self.lives:
            self.lives.clear()
            self.returned.clear()
        if is_first:
            self.lives[id] = self.life(id)
        step = next(self.lives[id]) if is_first else self.lives[id].send(read)
        try:
            text = json.dumps({"line": step.line, "step": step.action, "bytes": len(step.written)})
            line.sendall(text.encode() + b"\n" + step.written)
        except ConnectionError:
            return False
        return True

    def cause_of(self, refusal: str) -> BaseException | None:
        """The host function's exception, if that is what has ended the check."""
        raised = self.raised
        return raised.result if raised and all(text in refusal for text in raised.action.values()) else None

    def close(self) -> None:
        for call in self.calls:
            call.abandon()


def receive(line: socket.socket, length: int) -> bytes | None:
    data = bytearray()
    while len(data) < length:
        try:
            piece = line.recv(min(length - len(data), 1 << 20))
        except ConnectionError:
            return None
        if not piece:
            return None
        data += piece
    return bytes(data)
