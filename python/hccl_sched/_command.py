"""Runs the `hccl-sched` command, which never outlives the call or the interpreter."""

from __future__ import annotations

import functools
import os
import selectors
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Callable

NAME = "hccl-sched"
# A kernel may print without end. The last bytes are kept, since a refusal stands there.
MAX_PRINTED_BYTES = 4 << 20
POLL_SECONDS = 0.1


class Error(Exception):
    """Bad usage or input, such as a kernel that does not compile. A kernel's faults are findings, not exceptions."""

    __module__ = "hccl_sched"


@dataclass(frozen=True)
class Ended:
    code: int
    stdout: str
    stderr: str

    def refusal(self) -> Error:
        if self.code != 2:
            return Error(f"{NAME} ended with status {self.code}\n{self.stderr}".rstrip())
        return Error(self.stderr.removeprefix("error: ").split("\n\nFor more information, try")[0].rstrip())

    def output(self) -> str:
        """Standard output, if the command succeeded."""
        if self.code != 0:
            raise self.refusal()
        return self.stdout


@functools.cache
def installed_binary() -> str:
    """The binary of this very wheel. The one on PATH may be another release, or absent outside an activated venv."""
    recorded = [Path(str(file.locate())) for file in metadata.files(NAME) or () if file.name == NAME]
    # `pip install --target` moves it without mending the record.
    for path in (*recorded, Path(__file__).parents[1] / "bin" / NAME):
        if path.is_file():
            return str(path.resolve())
    raise Error(f"the command {NAME} is missing from this installation; install the package again")


def execute(
    words: Sequence[str],
    folder: str | None = None,
    abandoned: Callable[[], bool] = bool,
    answer: Callable[[socket.socket], bool] | None = None,
) -> Ended:
    """Runs the command to its end, unless an exception such as KeyboardInterrupt comes or `abandoned()` turns true.

    With `answer`, its standard input is a socket. That function serves one question on it, or finds it closed.
    """
    binary = os.environ.get("HCCL_SCHED_BINARY") or installed_binary()
    variables = {**os.environ, "NO_COLOR": "1"}
    command = [binary, f"--parent={os.getpid()}", *words]
    printed = bytearray()
    ours, theirs = socket.socketpair()
    stdin = theirs.fileno() if answer else subprocess.DEVNULL
    with ours, theirs, tempfile.TemporaryFile() as stdout, selectors.DefaultSelector() as selector:
        with subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=folder, env=variables
        ) as process:
            try:
                assert process.stderr is not None
                stderr = selector.register(process.stderr, selectors.EVENT_READ).fd
                theirs.close()
                if answer:
                    selector.register(ours, selectors.EVENT_READ)
                while not abandoned():
                    ready = [key.fd for key, _ in selector.select(POLL_SECONDS)]
                    if answer and ours.fileno() in ready and not answer(ours):
                        selector.unregister(ours)
                    if stderr in ready:
                        piece = os.read(stderr, 1 << 16)
                        if not piece:
                            process.wait()
                            break
                        printed += piece
                        del printed[:-MAX_PRINTED_BYTES]
                    elif not ready and process.poll() is not None:
                        break
            finally:
                process.kill()
                process.wait()
        stdout.seek(0)
        return Ended(process.returncode, stdout.read().decode(errors="replace"), printed.decode(errors="replace"))
