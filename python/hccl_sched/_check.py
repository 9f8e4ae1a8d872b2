"""Checks: one configuration, or a matrix on any executor."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import uuid
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _host, _options
from ._command import Ended, Error, execute
from ._host import HostFunction, Hosts
from ._options import AXES, OUTPUT_FILES, Options, Paths, SweepOptions
from ._report import Call, Report, Sweep, build, defines_of, findings_of, report_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The sweeps that were interrupted. An executor cannot stop a task that has started, so its threads look here.
abandoned: set[str] = set()


@dataclass(frozen=True)
class Request:
    """A `check` command, as plain data that another process or machine can run."""

    files: list[str] | HostFunction
    options: list[str]
    folder: str = field(default_factory=os.getcwd)
    # Also keeps an executor that remembers results from answering for a kernel that has since been edited.
    sweep: str = field(default_factory=lambda: uuid.uuid4().hex)

    def start(self, *more: str, hosts: Hosts | None = None) -> Ended:
        with tempfile.TemporaryDirectory() as scratch:
            if callable(self.files):
                file = Path(scratch, "host.cpp")
                file.write_text(_host.source(self.files))
                files = [f"--subject={getattr(self.files, '__name__', 'host function')}", str(file)]
            else:
                files = ["--", *self.files]
            words = ["check", *self.options, *more, *files]
            return execute(words, self.folder, lambda: self.sweep in abandoned, hosts.answer if hosts else None)

    def points(self) -> list[dict[str, Any]]:
        points: list[dict[str, Any]] = json.loads(self.start("--list-configurations").output())
        return points

    def hosts(self) -> Hosts | None:
        if not callable(self.files):
            return None
        [point] = self.points()
        return Hosts(self.files, point["configuration"]["ranks"], defines_of(point["configuration"]))

    def run(self, *more: str) -> Report:
        hosts = self.hosts()
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "report.json")
            try:
                ended = self.start("--format=json", f"--output={output}", *more, hosts=hosts)
            finally:
                if hosts:
                    hosts.close()
            if ended.code not in (0, 1, 3):
                raise (hosts and hosts.cause_of(ended.stderr)) or ended.refusal()
            outputs = hosts.outputs if hosts else []
            return report_of(json.loads(output.read_bytes()), ended.stdout, ended.stderr, outputs, self.draw)

    def draw(self, report: Report) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            page = Path(scratch, "timeline.html")
            again = self.run(f"--timeline={page}")
            if (again.verdict, again.findings) != (report.verdict, report.findings):
                raise Error(f"the check no longer gives this report, as after an edit of its files:\n{again}")
            return page.read_text(encoding="utf-8")


def names(files: Paths | HostFunction) -> list[str] | HostFunction:
    return files if callable(files) else [_options.spelt(file) for file in _options.listed(files)]


def check(files: Paths | HostFunction, **options: Unpack[Options]) -> Report:
    """Runs a kernel on every rank and core, and judges every interleaving.

    One of the C++ `files` holds the host function. Or `files` is itself a host function, which takes a `Rank` and
    runs the folders of `operator`. The options are those of `hccl-sched check`, with underscores;
    `defines` maps macros to their values or to None, and `memory_budget` is bytes or a text such as "16G".
    Raises `Error` for bad input, such as a kernel that does not compile.
    """
    inputs = {name: value for name, value in options.items() if name not in OUTPUT_FILES}
    outputs = {name: value for name, value in options.items() if name in OUTPUT_FILES}
    report = Request(names(files), _options.words(inputs, sweeping=False)).run(*_options.words(outputs, sweeping=False))
    sys.stderr.write(report.printed)
    return report


def attempt(request: Request, *more: str) -> Report | Error:
    """A task of a sweep, in which one configuration's refusal must not cost the others."""
    try:
        return request.run(*more)
    except Error as error:
        return error


def sweep(files: Paths | HostFunction, *, executor: Executor | None = None, **options: Unpack[SweepOptions]) -> Sweep:
    """Checks each combination of the values of `platform`, `ranks`, `blocks`, the macros and so on.

    Each is a task for `executor`, by default a thread for each CPU. Other machines need this package,
    a C++ compiler, and the files and the current folder at the same paths.
    """
    if executor is None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            return sweep(files, executor=threads, **options)

    whole = Request(names(files), _options.words(options, sweeping=True))
    common = {name: value for name, value in options.items() if name not in (*AXES, *OUTPUT_FILES)}
    shared, points = _options.words(common, sweeping=True), whole.points()
    # The lines come back in the reports, and the merge writes the file.
    gather = [f"--coverage={os.devnull}"] if options.get("coverage") else []
    requests = [replace(whole, options=[*shared, *point["arguments"]]) for point in points]
    futures = {}
    try:
        for index, point in enumerate(points):
            if not point["skipped"]:
                futures[index] = executor.submit(attempt, requests[index], *gather)
        results = {index: future.result() for index, future in futures.items()}
    except BaseException:
        abandoned.add(whole.sweep)
        for future in futures.values():
            future.cancel()
        raise

    def part(index: int) -> Any:
        result = results.get(index)
        return result.data if isinstance(result, Report) else result and str(result)

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as parts:
        json.dump([part(index) for index in range(len(points))], parts)
        parts.flush()
        merged = json.loads(whole.start(f"--merge={parts.name}").output())

    reports = []
    for each, data in zip(merged["parts"], merged["report"]["configurations"]):
        own = results.get(each["index"])
        printed, outputs = (own.printed, own.outputs) if isinstance(own, Report) else ("", [])
        reports.append(report_of(data, each["text"], printed, outputs, requests[each["index"]].draw))
    data = merged["report"]
    unreached = [build(Call, call) for call in data["unreached"]]
    return build(
        Sweep, data, findings=findings_of(data), unreached=unreached, text=merged["text"], data=data, reports=reports
    )
