"""One check: its report, its refusals, and what it leaves behind when it is cut short."""

import html
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hccl_sched


def test_a_failure_comes_as_objects(folder):
    report = hccl_sched.check(["sum.cpp"], platform="950", ranks=8, blocks=2, defines={"NO_BARRIER": None})
    assert (report.verdict, [finding.rule for finding in report.findings]) == ("fail", ["early-finalize"])
    finding = report.assert_fails("early-finalize")
    assert "hccl.Finalize()" in (folder / finding.file).read_text().splitlines()[finding.line - 1]
    assert finding.labels[0].frames[0] == hccl_sched.Place("sum.cpp", finding.line)
    assert (report.configuration.ranks, report.configuration.defines) == (8, {"NO_BARRIER": None})
    assert not report
    assert pickle.loads(pickle.dumps(report)) == report
    assert hccl_sched.check("sum.cpp", replay=report.replay).findings == report.findings


def test_a_failed_assertion_prints_the_human_report(monkeypatch):
    monkeypatch.setenv("CLICOLOR_FORCE", "1")
    with pytest.raises(AssertionError, match=r"error\[early-finalize\](.|\n)*hccl\.Finalize\(\)") as raised:
        hccl_sched.check("sum.cpp", defines={"NO_BARRIER": None}).assert_pass()
    assert "\x1b" not in str(raised.value)
    with pytest.raises(AssertionError, match="pass: no error"):
        hccl_sched.check("sum.cpp").assert_fails("deadlock")


def test_only_a_pass_passes():
    hccl_sched.check(Path("assuming.cpp")).assert_pass()
    report = hccl_sched.check("assuming.cpp", deny="assumptions")
    assert report.verdict == "inconclusive" and report.assumptions[0].startswith("assuming.cpp:")
    with pytest.raises(AssertionError, match="assumptions are denied"):
        report.assert_pass()


def test_values_reach_the_kernel_as_they_are(folder, capsys):
    (folder / "sum.cpp").rename(folder / "-a 求和.cpp")
    report = hccl_sched.check("-a 求和.cpp", platform=950, defines={"SAY": '(0, "a,b")', "UNUSED": "1,2", "ON": True})
    assert report.configuration.defines == {"SAY": '(0, "a,b")', "UNUSED": "1,2", "ON": "1"}
    assert "a,b" in report.printed and "a,b" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"defines": {"ROUNDS": "undeclared_name"}}, hccl_sched.Error, "undeclared_name"),
        ({"platform": "310p"}, hccl_sched.Error, "a2, a3, 950"),
        ({"ranks": 0}, hccl_sched.Error, "0 ranks"),
        ({"timeline": "absent/page.html"}, hccl_sched.Error, "cannot write"),
        ({"rank": 2}, TypeError, "did you mean 'ranks'"),
        ({"ranks": [2, 4]}, TypeError, "sweep"),
        ({"platform": "a2,a3"}, TypeError, "sweep"),
        ({"defines": {"N": [1, 2]}}, TypeError, "sweep"),
        ({"defines": ["N=1"]}, TypeError, "maps names to values"),
    ],
)
def test_bad_input_names_its_cause(options, kind, cause):
    with pytest.raises(kind, match=cause):
        hccl_sched.check("sum.cpp", **options)


def test_a_notebook_shows_the_timeline_unless_the_kernel_has_changed(folder):
    report = hccl_sched.check("sum.cpp", defines={"NO_BARRIER": None})
    frame = report._repr_html_()
    page = html.unescape(frame.split('srcdoc="')[1].split('"')[0])
    assert frame.startswith("<iframe") and page.startswith("<!doctype html>") and "early-finalize" in page

    (folder / "sum.cpp").write_text("#undef NO_BARRIER\n" + (folder / "sum.cpp").read_text())
    assert "No timeline: the check no longer gives this report" in report._repr_html_()


@pytest.mark.parametrize(("hazard", "reason"), [("signal", "SIGTERM"), ("allocation", "--memory-budget")])
def test_no_kernel_harms_the_interpreter(monkeypatch, hazard, reason):
    monkeypatch.setenv("HAZARD", hazard)
    report = hccl_sched.check("hazards.cpp", memory_budget=200 << 20)
    assert report.verdict == "inconclusive" and reason in report.reasons[0]


def eventually(look):
    for _ in range(6000):
        if found := look():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


def has_ended(process):
    try:
        return "State:\tZ" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize("call", ["check", "sweep"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_check_leaves_no_process(folder, call, stop):
    script = f"""
import hccl_sched, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    hccl_sched.{call}("hazards.cpp", time_budget=600)
except KeyboardInterrupt:
    print("interrupted", flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"HAZARD": "offspring"}, **pipes) as python:
        try:
            notes = [folder / "check.pid", folder / "offspring.pid"]
            processes = [int(eventually(lambda note=note: note.exists() and note.read_text())) for note in notes]
            python.send_signal(stop)
            eventually(lambda: all(map(has_ended, processes)))
            if stop == signal.SIGINT:
                assert python.stdout.readline() == b"interrupted\n"
        finally:
            python.kill()
