"""The examples of the pages under rules/, linted and run."""

import json
import re

import pytest
from oracle import run_program
from oracle.fixed_text import fixed_stretches, unsent_text
from support import REPOSITORY

PAGES = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted((REPOSITORY / "rules").glob("PFX*.md"))
}
# PFX9xx are about files and comments, so there is no loss to show by running them.
CACHE_RULES = [code for code in PAGES if not code.startswith("PFX9")]
OTHER_LOSSES = {
    "PFX104": "lost between processes",
    "PFX301": "rejected",
    "PFX302": "rejected",
    "PFX306": "rejected",
}


def example(code, heading):
    section = PAGES[code].split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (source,) = re.findall(r"^```python\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)
    return {"app.py": source}


@pytest.mark.parametrize("code", PAGES)
def test_the_index_links_the_page_under_its_name(code):
    name = PAGES[code].splitlines()[0].removeprefix(f"# {code}: ")
    index = (REPOSITORY / "rules" / "README.md").read_text(encoding="utf-8")
    assert f"| [{code}]({code}.md) | {name} |" in index


# PFX501 needs a history, which tests/cli/test_base.py gives its example.
@pytest.mark.parametrize("code", [code for code in PAGES if code != "PFX501"])
def test_lint_reports_the_broken_example(project, code):
    findings = project.write(example(code, "Broken")).findings()
    assert {finding["code"] for finding in findings} == {code}


@pytest.mark.parametrize("code", PAGES)
def test_lint_passes_the_fixed_example(project, code):
    assert project.write(example(code, "Fixed")).verdicts() == []


@pytest.mark.parametrize("code", CACHE_RULES)
def test_running_the_broken_example_loses_reuse(project, code):
    run = run_program(project.write(example(code, "Broken")).root)
    assert run.verdict == OTHER_LOSSES.get(code, "lost between calls"), run


@pytest.mark.parametrize("code", PAGES)
def test_running_the_fixed_example_reuses_the_cache(project, code):
    assert run_program(project.write(example(code, "Fixed")).root).reuses_cache


@pytest.mark.parametrize("heading", ["Broken", "Fixed"])
@pytest.mark.parametrize("code", CACHE_RULES)
def test_text_explained_as_fixed_is_sent(project, code, heading):
    project.write(example(code, heading))
    requests = json.loads(project.run("explain", "--output-format", "json").stdout)
    # Each example has a long constant, so calling nothing fixed cannot pass.
    assert any(len(text) > 1000 for request in requests for _, text in fixed_stretches(request))
    assert unsent_text(requests, run_program(project.root).calls) is None
