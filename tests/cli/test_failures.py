"""An internal error costs the request that met it, and no other."""

import pytest
from msgspec.structs import replace
from samples import CLOCK, RANDOM, app
from support import Project

from prefixlint.checks import runner
from prefixlint.cli import explain
from prefixlint.flow import candidates, search
from prefixlint.rebuild.plan import sinks, tasks, verdicts
from prefixlint.source import workers

pytestmark = pytest.mark.skipif(workers.START_METHOD != "fork", reason="workers must see patches")
FILES = {"a.py": CLOCK, "bad.py": CLOCK, "c.py": RANDOM}


def crash(*_):
    raise KeyError("oops")


def spoil(monkeypatch, owner, name, path_of, damage):
    """Damages what a function returns for `bad.py`."""
    real = getattr(owner, name)

    def spoilt(*arguments):
        result = real(*arguments)
        return damage(result) if path_of(*arguments).endswith("bad.py") else result

    monkeypatch.setattr(owner, name, spoilt)


def evaluation(damage):
    return tasks, "outcome_of", lambda _, __, route: route.head.path, damage


FAULTS = {
    "indexing": (tasks, "index_file", lambda module: module.path, crash),
    "decoding an index": (tasks, "index_file", lambda module: module.path, lambda _: 1),
    "finding the call": (sinks.Senders, "_adapter_for", lambda _, edge: edge.caller.path, crash),
    "evaluating": evaluation(crash),
    "encoding": evaluation(lambda outcome: replace(outcome, steps=object())),
    "decoding": evaluation(lambda outcome: replace(outcome, steps=True)),
    "searching": (search.Search, "_go_on", lambda _, visit, __: visit.vertex.unit.path, crash),
    "tracing": (candidates, "_lead", lambda _, meeting: meeting.path[0].vertex.unit.path, crash),
    "judging": (verdicts, "judge", lambda candidate, *_: candidate.cause.birth.path, crash),
    "a rule": (runner, "_finished", lambda report: report.finding.span.path, crash),
    "a rule that reads other requests": (runner, "_key_span", lambda v: v.request.span.path, crash),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_other_requests_are_reported(project: Project, monkeypatch, fault):
    project.write(FILES)
    with monkeypatch.context() as patch:
        spoil(patch, *FAULTS[fault])
        for _ in ("cold", "warm"):
            result = project.run("check", env={"PREFIXLINT_TRACEBACK": None})
            assert result.exit_code == 2
            assert "a.py:7" in result.stdout and "c.py:7" in result.stdout
            errors = result.stderr.splitlines()
            assert errors and all(e.startswith("error: internal error: bad.py") for e in errors)
    assert len(project.verdicts()) == 3  # the loss was not stored


def test_explain_draws_the_other_requests(project: Project, monkeypatch):
    spoil(
        monkeypatch, explain, "describe_alike", lambda alike, *_: alike[0].request.span.path, crash
    )
    result = project.write(FILES).run("explain")
    assert result.exit_code == 2 and "bad.py:10: this request could not be" in result.stderr
    assert "a.py:10" in result.stdout and "c.py:10" in result.stdout


@pytest.mark.parametrize("name", ["safety.sorting", "plan.refusals"])
def test_a_fix_that_fails_leaves_its_finding(project: Project, monkeypatch, name):
    monkeypatch.setattr(f"prefixlint.fix.{name}", crash)
    result = project.write({"a.py": CLOCK, "bad.py": app("', '.join({'a', 'b'})")}).run("check")
    assert result.exit_code == 2 and "internal error: bad.py" in result.stderr
    assert "PFX101" in result.stdout and "PFX104" in result.stdout


def test_a_flag_may_bound_the_markers_of_a_loop(project: Project):
    source = """
        import anthropic

        def ask(client: anthropic.Anthropic, history):
            is_first = True
            for message in reversed(history):
                if is_first:
                    message["content"][-1]["cache_control"] = {"type": "ephemeral"}
                    is_first = False
            return client.messages.create(model="claude-sonnet-4-6", max_tokens=9, messages=history)
    """
    result = project.write({"app.py": source}).run("check")
    assert result.exit_code != 2, result.stderr
