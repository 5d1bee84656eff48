"""`prefixlint explain`, as text and as JSON."""

import json

import pytest

APP = """
    import os
    from datetime import date
    import anthropic

    def ask(question, customer):
        return anthropic.Anthropic().messages.create(
            model="claude-sonnet-5-5",
            tools=[{"name": "search"}],
            system=[
                {"type": "text", "text": "Be brief. " + os.environ["TONE"],
                 "cache_control": {"type": "ephemeral", "ttl": "1h"}},
                {"type": "text", "text": f"{date.today()} {customer.plan()}"},
            ],
            messages=[{"role": "user", "content": question}],
        )

    def other():
        anthropic.Anthropic().messages.create(model="claude-9", system="Hi", messages=[])
"""


def explained(project, place="."):
    return json.loads(project.run("explain", place, "--output-format", "json").stdout)


def test_blocks_come_in_the_providers_order_with_their_lifetimes(project):
    request, other = explained(project.write({"app.py": APP}))
    assert [(block["section"], block["lifetime"]) for block in request["blocks"]] == [
        ("tools", "fixed"),
        ("system", "deploy"),
        ("system", "unknown"),
        ("messages", "request"),
    ]
    assert [marker["ttl"] for marker in request["blocks"][1]["markers"]] == ["1h"]
    assert (request["reuse_ends_at_block"], request["resolved"]) == (2, False)
    assert request["minimum"] == {"low": 512, "high": 512}
    assert (other["resolved"], other["in_model_table"]) == (True, False)


def test_the_text_says_what_is_not_known_and_why(project):
    shown = project.write({"app.py": APP}).run("explain").stdout
    assert "claude-9 (not in the model table)" in shown
    assert shown.index("app.py:11 (1h)") < shown.index("reuse ends here") < shown.index("day: ")
    assert "unknown: the result of `customer.plan()`" in project.run("explain", "-v").stdout


def test_a_line_picks_the_requests_that_pass_through_it(project):
    project.write({"app.py": APP})
    assert [request["location"]["row"] for request in explained(project, "app.py:12")] == [6]
    assert project.run("explain", "app.py:1").stdout == "No request found at app.py:1.\n"
    missing = project.run("explain", "gone.py:3")
    assert missing.exit_code == 2 and "gone.py" in missing.stderr


def test_a_line_on_the_way_from_a_cause_picks_its_request(project):
    clock = "import time\n\ndef stamp():\n    return time.ctime()\n"
    app = APP.replace("datetime import date", "clock import stamp").replace("date.today", "stamp")
    project.write({"app.py": app, "clock.py": clock})
    assert [request["filename"] for request in explained(project, "clock.py:4")] == ["app.py"]


def test_prompt_text_cannot_drive_the_terminal(project):
    project.write({"app.py": APP.replace("Be brief.", r"\x1b[2J")})
    assert "\x1b" not in project.run("explain", color=True).stdout


GUIDE = "Answer each passenger's question about the ferry in plain words. " * 300
SENDER = f"""
import time
import anthropic

GUIDE = {GUIDE!r}
MARK = {{"type": "ephemeral"}}

def ask(question, customer):
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-6",
        system=[SYSTEM],
        messages=[{{"role": "user", "content": question}}],
    )
"""


def marked(text):
    return f'{{"type": "text", "text": {text}, "cache_control": MARK}}'


def sending(*blocks):
    return SENDER.replace("SYSTEM", ", ".join(blocks))


def concise(project, *arguments):
    result = project.run("explain", "--output-format", "concise", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize(
    ("blocks", "state", "code", "reason"),
    [
        ([marked("GUIDE")], "cached", None, "`question`"),
        ([marked("time.ctime() + GUIDE")], "not cached", "PFX101", "the current time"),
        ([marked("GUIDE"), marked("time.ctime() + GUIDE")], "partly cached", "PFX101", "time"),
        ([marked("'Be brief.'")], "not cached", "PFX401", "under the minimum"),
        (['{"type": "text", "text": GUIDE}'], "not cached", None, "no cache marker"),
        ([marked("customer.plan()")], "cannot tell", None, "does not show its text"),
    ],
)
def test_each_request_begins_with_its_verdict(project, blocks, state, code, reason):
    (request,) = explained(project.write({"app.py": sending(*blocks)}))
    verdict = request["verdict"]
    assert (verdict["state"], verdict["reason"]["code"]) == (state, code)
    assert reason in verdict["reason"]["message"]
    assert (verdict["reused_tokens"]["low"] > 1024) == (state in ("cached", "partly cached"))
    (line,) = concise(project)
    assert line.startswith(f"app.py:8: {state}: ") and "minimum 1,024" in line
    assert project.run("explain").stdout.startswith(f"app.py:8: {state}\n")


def test_unknown_values_are_listed_only_ahead_of_a_marker(project):
    behind = '{"type": "text", "text": customer.name()}'
    project.write({"app.py": sending(marked("GUIDE + customer.plan()"), behind)})
    (unknown,) = explained(project)[0]["verdict"]["unknown_values"]
    assert unknown["what"] == "the result of `customer.plan()`"
    shown = project.run("explain").stdout
    assert shown.startswith("app.py:8: probably cached\n")
    assert "`customer.plan()`, in the system prompt (app.py:10)" in shown


def test_callers_that_change_nothing_are_folded(project):
    callers = "".join(f"def use{n}(text):\n    ask(text, 'plan {n}')\n" for n in range(8))
    callers += "def clocked(text):\n    ask(text, time.ctime())\n"
    project.write({"app.py": sending(marked("GUIDE + customer")) + callers})
    assert sorted(line.split(": ")[1] for line in concise(project)) == ["cached", "not cached"]


@pytest.mark.parametrize(("system", "lines"), [("customer", 2), ("GUIDE", 1)])
def test_prompts_get_a_verdict_each_only_where_they_can_be_read(project, system, lines):
    prompts = ("Sell a ticket for the next ferry. ", "Find the luggage that a passenger lost. ")
    callers = "".join(
        f"def use{n}(text):\n    ask({prompt!r} + text, {prompt!r} * 300)\n"
        for n, prompt in enumerate(prompts)
    )
    assert len(concise(project.write({"app.py": sending(marked(system)) + callers}))) == lines


def test_a_request_fits_a_screen_unless_verbose(project):
    blocks = [f'{{"type": "text", "text": "Rule {n}: " + customer.rule{n}()}}' for n in range(60)]
    project.write({"app.py": sending(*blocks, marked("GUIDE"))})
    lines = project.run("explain").stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 110
    assert "customer.rule59()" in project.run("explain", "--verbose").stdout


def test_notebook_places_are_taken_and_printed_as_check_does(project):
    head, call = sending(marked("time.ctime() + GUIDE")).split("def ask")
    cells = [{"cell_type": "code", "source": text} for text in (head, f"def ask{call}")]
    project.write({"a.ipynb": json.dumps({"cells": cells, "nbformat": 4, "metadata": {}})})
    place = project.run("check", "--output-format", "concise").stdout.split(": ")[0]
    assert place.startswith("a.ipynb:cell 2:4:")
    for asked in (place, "a.ipynb:cell 2:2", "a.ipynb:cell 2"):
        (line,) = concise(project, asked)
        assert line.startswith("a.ipynb:cell 2:2: not cached") and "a.ipynb:cell 2:4)" in line
    assert concise(project, "a.ipynb:cell 1:3") == ["No request found at a.ipynb:cell 1:3."]


def test_a_prompt_file_finds_the_requests_that_use_it(project):
    files = {f"{name}.py": sending(marked(f"open('{name}.md').read()")) for name in "ab"}
    project.write(files | {"a.md": GUIDE, "b.md": GUIDE, "c.md": GUIDE})
    assert [request["filename"] for request in explained(project, "b.md")] == ["b.py"]
    assert [request["filename"] for request in explained(project, "a.md:1")] == ["a.py"]
    assert explained(project, "c.md") == []


def test_tools_are_shown_by_name_and_alike_ones_once(project):
    tools = '[{"description": "Find a ferry.", "name": "search"}, *[customer.tool] * 3]'
    project.write({"app.py": APP.replace('[{"name": "search"}]', tools)})
    shown = project.run("explain", "app.py:6").stdout
    assert "tokens  search\n" in shown and "  3 tools " in shown
    assert "3 tools" not in project.run("explain", "app.py:6", "--verbose").stdout


TURNS = f'[{{"role": "user", "content": [{marked("text")}]}} for text in question]'
PILING = sending(marked("GUIDE")).replace('[{"role": "user", "content": question}]', TURNS)


def test_markers_that_pile_up_are_said_to_fail_some_calls(project):
    (line,) = concise(project.write({"app.py": PILING}))
    assert ": partly cached: " in line and "; some calls fail: " in line
    assert "also reports: PFX301" not in project.run("explain").stdout


def test_a_folder_of_skipped_files_says_so(project):
    assert "skipped unless named" in project.write({"test_app.py": APP}).run("explain").stdout
    assert "skipped" not in project.write({"app.py": "x = 1"}).run("explain").stdout


def test_several_places_give_each_request_once(project):
    project.write({f"{name}.py": sending(marked("GUIDE")) for name in "abc"})
    lines = concise(project, "b.py:8", "a.py", "b.py", "c.py:1")
    assert [line.split(": ")[0] for line in lines] == ["a.py:8", "b.py:8"]
    assert concise(project, "a.py:1", "c.py:1") == ["No request found at a.py:1, c.py:1."]
