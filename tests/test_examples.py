"""The agents of docs/agent.md: linted, explained, and run on the real SDKs."""

import json
import re
import shutil
from textwrap import dedent

import pytest
from oracle import run_program
from support import REPOSITORY, Project

AGENTS = REPOSITORY / "examples" / "agent"
PAGE = (REPOSITORY / "docs" / "agent.md").read_text(encoding="utf-8")
# The oracle only ever answers in text, so every other reply is swapped for a call of a tool.
CUSTOMER = """
    import itertools, os
    import {module} as agent

    api, calls = agent.client.{api}, itertools.count()
    send = api.create

    def create(**request):
        reply, n = send(**request), next(calls)
        return reply if n % 2 else type(reply).construct({tool_call})

    def talk(questions):
        api.create = create
        for question in questions:
            agent.answer("Ada" if os.environ["PYTHONHASHSEED"] == "1" else "Ben", question)
"""
SDKS = {
    "anthropic": {
        "api": "messages",
        "tool_call": "content=[dict(type='tool_use', id=f't{n}', name='track',"
        " input={'order': '7'})]",
    },
    "openai": {
        "api": "responses",
        "tool_call": "output=[dict(type='function_call', call_id=f't{n}', name='track',"
        """ arguments='{"order": "7"}')]""",
    },
}


@pytest.fixture
def agents(project):
    shutil.copytree(AGENTS, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    return project


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize("version", ["broken", "cached"])
def test_running_it_reads_what_the_page_says(agents, sdk, version):
    module = f"{sdk}_{version}"
    run = run_program(agents.write({"app.py": CUSTOMER.format(module=module, **SDKS[sdk])}).root)
    assert run.reuses_cache == (version == "cached"), run
    assert "is on its way" in json.dumps(run.calls[1].body)
    reads = [f"{run.usage[n].read:,}" for n in (0, 2, 4, 6, 8)]
    assert f"| `{module}.py` | {' | '.join(reads)} |" in PAGE


@pytest.mark.parametrize("sdk", SDKS)
def test_only_the_broken_one_has_findings(agents, sdk):
    assert agents.verdicts(f"{sdk}_cached.py") == []
    codes = {finding["code"] for finding in agents.findings(f"{sdk}_broken.py")}
    assert codes >= {"PFX101", "PFX105", "PFX201"}


def test_the_code_on_the_page_is_that_of_the_examples():
    def lines(text):
        return "\n".join(line.strip() for line in dedent(text).splitlines())

    sources = [lines(path.read_text(encoding="utf-8")) for path in AGENTS.glob("*.py")]
    shown = re.findall(r"^```python\n(.*?)^```$", PAGE, re.S | re.M)
    assert shown and [code for code in shown if not any(lines(code) in s for s in sources)] == []


def test_the_output_on_the_page_is_real():
    shown = re.findall(r"^```console\n\$ prefixlint (.*?)\n(.*?)^```$", PAGE, re.S | re.M)
    assert len(shown) == 2
    for command, output in shown:
        assert Project(REPOSITORY).run(*command.split(), "--no-cache").stdout == output
