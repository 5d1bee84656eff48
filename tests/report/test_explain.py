"""`prefixlint explain`, as text and as JSON."""

import json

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
    assert "unknown: the result of `customer.plan()`" in shown
    assert "model claude-9 (not in the table)" in shown
    assert shown.index("==== marker (1h") < shown.index("reuse ends here") < shown.index("day: ")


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
