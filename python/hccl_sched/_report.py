"""The result of a check, as objects."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Callable, Literal, TypeVar

from ._command import Error

Verdict = Literal["pass", "fail", "inconclusive", "error", "skipped"]
T = TypeVar("T")


def build(kind: Callable[..., T], data: Mapping[str, Any], /, **made: Any) -> T:
    """A dataclass from those keys of the JSON report that it has fields for."""
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in data.items() if name in names} | made)


@dataclass(frozen=True)
class Place:
    """A line of a source file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Label:
    """A remark on a line. `frames` has that line, then its callers."""

    text: str
    frames: list[Place]


@dataclass(frozen=True)
class Finding:
    """One broken rule. `rank` and `core` are those of the message, and `extent` names all with the same cause."""

    rule: str
    severity: Literal["error", "warning"]
    message: str
    file: str | None
    line: int | None
    rank: int = field(repr=False)
    core: str = field(repr=False)
    extent: str = field(repr=False)
    labels: list[Label] = field(repr=False)
    notes: list[str] = field(repr=False)
    on_device: str = field(repr=False)
    fix: str = field(repr=False)


@dataclass(frozen=True)
class Call:
    """A call in the source that communicates or synchronises."""

    name: str
    file: str
    line: int


@dataclass(frozen=True)
class Configuration:
    """What one check ran on."""

    platform: str
    ranks: int
    blocks: int
    window_bytes: int
    extra_window_bytes: int
    kernel_type: str | None
    ccu_revision: str
    defines: dict[str, str | None]
    #: None if it was left to the default.
    auto_sync: bool | None
    skip_products: bool = False


@dataclass(frozen=True, repr=False)
class Result:
    """What a report and a sweep share. `str()` gives the human report, and only a pass is true."""

    verdict: Verdict
    findings: list[Finding]
    assumptions: list[str]
    #: The calls that no core reached, in any configuration that passed.
    unreached: list[Call]
    executions: int
    #: "compile" and "check".
    seconds: dict[str, float]
    text: str
    #: The JSON report.
    data: dict[str, Any]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    def assert_pass(self) -> None:
        """Raises AssertionError, with the human report, unless the verdict is a pass."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(f"expected a pass, but the verdict is {self.verdict}\n\n{self}")

    def assert_fails(self, rule: str) -> Finding:
        """Returns the first error of this rule. Raises AssertionError, with the human report, if there is none."""
        __tracebackhide__ = True
        for finding in self.errors:
            if finding.rule == rule:
                return finding
        raise AssertionError(f"expected the error {rule}\n\n{self}")

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        rules = ", ".join(dict.fromkeys(finding.rule for finding in self.findings))
        return f"<{type(self).__name__}: {self.verdict}{', assumed' * bool(self.assumptions)}{rules and ', '}{rules}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text)}</pre>"


@dataclass(frozen=True, repr=False)
class Report(Result):
    """The result for one configuration."""

    #: Why the verdict is neither a pass nor a failure.
    reasons: list[str]
    configuration: Configuration
    #: The file with the schedule of a failure, for `check(..., replay=...)`.
    replay: str | None
    #: What the kernel and its host function printed.
    printed: str
    #: What a host function in Python returned on each rank, with arrays for its tensors. Empty unless all returned.
    outputs: list[Any] = field(compare=False)
    _draw: Callable[[Report], str] = field(compare=False)

    def timeline(self) -> str:
        """The timeline, as an HTML page. Recording is costly, so the check runs again for it."""
        return self._draw(self)

    def _repr_html_(self) -> str:
        try:
            page = html.escape(self.timeline())
        except Error as error:
            return f"{super()._repr_html_()}<p>No timeline: {html.escape(str(error))}</p>"
        style = "width: 100%; height: 650px; border: 1px solid #ccc"
        return f'<iframe title="Timeline" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """The results for a matrix: the worst verdict first, then by size. `findings` are those of the first."""

    reports: list[Report]

    def __iter__(self) -> Iterator[Report]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)


def findings_of(data: Mapping[str, Any]) -> list[Finding]:
    def label(each: Mapping[str, Any]) -> Label:
        return Label(each["text"], [build(Place, frame) for frame in each["frames"]])

    return [build(Finding, each, labels=list(map(label, each["labels"]))) for each in data["findings"]]


def defines_of(configuration: Mapping[str, Any]) -> dict[str, str | None]:
    return {each["name"]: each["value"] for each in configuration["defines"]}


def report_of(
    data: dict[str, Any], text: str, printed: str, outputs: list[Any], draw: Callable[[Report], str]
) -> Report:
    defines = defines_of(data["configuration"])
    auto_sync = {"on": True, "off": False}.get(data["configuration"]["auto_sync"])
    return build(
        Report,
        data,
        findings=findings_of(data),
        configuration=build(Configuration, data["configuration"], defines=defines, auto_sync=auto_sync),
        replay=data["replay"] and data["replay"]["file"],
        text=text,
        data=data,
        printed=printed,
        outputs=outputs,
        unreached=[build(Call, call) for call in data["calls"] if not call["reached"]],
        _draw=draw,
    )
