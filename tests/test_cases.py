"""Small projects in, findings out. Each folder of `cases/` has its answers in `expect.txt`.

A line there is `CODE[|CODE] SEVERITY[|SEVERITY] FILE:LINE`. A finding meets it when its location
or a step of its trace covers that line. Any other error or warning is a false alarm.
"""

import shutil
from pathlib import Path

import pytest
from support import verdict

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/expect.txt"))


def meets(finding, expectation):
    codes, severities, place = expectation.split()
    filename, row = place.split(":")
    covered = any(
        span["filename"] == filename
        and span["location"]["row"] <= int(row) <= span["end_location"]["row"]
        for span in [finding, *finding["trace"]]
    )
    graded = finding["severity"] in severities.split("|")
    return finding["code"] in codes.split("|") and graded and covered


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, project):
    shutil.copytree(case, project.root, dirs_exist_ok=True)
    findings, faults = project.findings(), []
    for line in (case / "expect.txt").read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            if match := next((finding for finding in findings if meets(finding, line)), None):
                findings.remove(match)
            else:
                faults.append(f"missed {line}")
    faults += [f"false alarm {verdict(f)}" for f in findings if f["severity"] != "note"]
    assert not faults
