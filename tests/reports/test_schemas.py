"""SARIF and JUnit reports against their schemas, which `.ci/steps/20-reports` fetches."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import xmlschema

SCHEMAS = Path(os.environ["REPORT_SCHEMAS"])
ODD_TEXT = r'"]]> <b> & \x1b[0m \x01 [link](x) 中"'

# Options, exit code, SARIF's levels, and what JUnit's test cases hold.
CASES = {
    "pass": ([], 0, [], ["system-out"]),
    "fail": (["-DNO_BARRIER"], 1, ["error"], ["failure"]),
    "warning": (["--platform=a2", "-DSURPLUS_COMMIT"], 0, ["warning"], ["system-out"]),
    "inconclusive": (["--platform=a2", "-DPOLL", "--max-executions=1"], 3, [], ["error"]),
    "odd text": ([f"-DSAY={ODD_TEXT}"], 1, ["error"], ["failure"]),
    "shared finding": (["--ranks=2,3", "-DNO_BARRIER"], 1, ["error"], ["failure", "failure"]),
    "mixed sweep": (
        ["--platform=a2,950", "--ranks=1", "-DROUNDS=2,undeclared"],
        2,
        [],
        ["error", "system-out", "skipped", "skipped"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_sarif(run, tmp_path, case):
    options, code, levels, _ = CASES[case]
    (tmp_path / "sum.cpp").rename(tmp_path / "a sum.cpp")
    log = json.loads(run("check", "a sum.cpp", *options, "--format=sarif", code=code))
    schema = json.loads((SCHEMAS / "sarif.json").read_text())
    jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    [report] = log["runs"]
    assert [result["level"] for result in report["results"]] == levels
    assert report["invocations"][0]["executionSuccessful"] == (code < 2)
    for result in report["results"]:
        assert result["ruleId"] in [rule["id"] for rule in report["tool"]["driver"]["rules"]]
        assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20sum.cpp"


@pytest.mark.parametrize("case", CASES)
def test_junit(run, case):
    options, code, _, contents = CASES[case]
    document = run("check", "sum.cpp", *options, "--format=junit", code=code)
    xmlschema.validate(document, str(SCHEMAS / "junit.xsd"))
    [suite] = ElementTree.fromstring(document)
    assert [test[0].tag for test in suite] == contents
    assert [int(suite.get(name)) for name in ("failures", "errors")] == [
        contents.count(tag) for tag in ("failure", "error")
    ]


def test_an_assumption_keeps_both_formats_valid(run):
    log = json.loads(run("check", "assuming.cpp", "--format=sarif", code=0))
    jsonschema.validate(log, json.loads((SCHEMAS / "sarif.json").read_text()))
    assert log["runs"][0]["results"][-1]["level"] == "note"
    document = run("check", "assuming.cpp", "--format=junit", code=0)
    xmlschema.validate(document, str(SCHEMAS / "junit.xsd"))
    assert ElementTree.fromstring(document).find(".//property").get("name") == "assumption"
