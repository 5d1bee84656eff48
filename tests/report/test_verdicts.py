"""A verdict is sure only of what the source shows, and `check` and `explain` give the same."""

import json
import subprocess
import sys

import pytest

HEAD = """
import time, anthropic, openai, vendor
GUIDE = "Answer each passenger's question about the ferry in plain words. " * 300
MARK = {"type": "ephemeral"}
def block(text): return {"type": "text", "text": text, "cache_control": MARK}
def user(text): return {"role": "user", "content": text}
def rules(text): return {"role": "system", "content": text}
def ask(question, given, history, **options):
"""


def claude(system="[block(GUIDE)]", rest="", client="anthropic.Anthropic()", turns=""):
    return (
        f'{client}.messages.create(model="claude-sonnet-4-6", system={system},'
        f" messages=[{turns}user(question)], {rest})"
    )


def gpt(turns, rest="", model='"gpt-4.1"'):
    return f"openai.OpenAI().chat.completions.create(model={model}, messages=[{turns}], {rest})"


def verdicts(project, *paths):
    printed = project.run("explain", "--output-format", "json", *paths).stdout
    return [request["verdict"] for request in json.loads(printed)]


CLOCK = "block(time.ctime() + GUIDE)"
TOOL = '[{"name": "a", "description": GUIDE, "input_schema": {}, "cache_control": MARK}]'
PLAIN = '[{"type": "text", "text": GUIDE}]'
# The call, its verdict, and words of what `explain` says.
CALLS = {
    "plain": (claude(rest="temperature=0, timeout=5"), "cached", ""),
    "either branch is long": (claude("[block(GUIDE if given else 'Hi ' + GUIDE)]"), "cached", ""),
    "a gateway": (claude(client="anthropic.Anthropic(base_url=given)"), "cached", ""),
    "unknown keywords": (claude(rest="**options"), "probably cached", "`**` arguments"),
    "new keyword": (claude(rest="context_management=given"), "probably cached", "context_man"),
    "replaced body": (claude(rest="extra_body={'system': given}"), "probably cached", "extra_body"),
    "hook": (claude(client="anthropic.Anthropic(http_client=given)"), "probably cached", "http_cl"),
    "wrapped client": (claude(client="vendor.wrap(given)"), "probably cached", "`vendor.wrap()`"),
    "list lent to a library": (
        "s = [block(GUIDE)]; vendor.touch(s); " + claude("s"),
        "probably cached",
        "`vendor.touch()`",
    ),
    "list printed": ("s = [block(GUIDE)]; print(s); len(s); " + claude("s"), "cached", ""),
    "unknown setting": (claude(rest="thinking=given"), "probably cached", "`thinking` stays"),
    "unknown history": (
        claude(rest="cache_control=MARK", turns="*history, "),
        "probably cached",
        "earlier turns",
    ),
    "unknown size": (claude("[block(vendor.polish(GUIDE))]"), "cannot tell", "`prompt_cache`"),
    "only a history": (
        gpt("rules('Hi'), *history, user(question)"),
        "cannot tell",
        "history is long enough",
    ),
    "near the minimum": (claude("[block(GUIDE[:5900])]"), "cannot tell", "tokens --exact"),
    "unknown model": (
        claude("[block(GUIDE[:9000])]").replace('"claude-sonnet-4-6"', "given"),
        "cannot tell",
        "`default-model`",
    ),
    "no call": ("given.go(system_prompt=GUIDE + str(time.time()))", "cannot tell", "`wrappers`"),
    "clock": (claude(f"[{CLOCK}]"), "not cached", "PFX101"),
    "marked tool ahead of a clock": (claude(f"[{CLOCK}]", f"tools={TOOL}"), "partly cached", ""),
    "unknown block ahead of a clock": (
        claude(f"[block(given.load()), {CLOCK}]"),
        "cannot tell",
        "at most partly cached",
    ),
    "leading clock": (gpt("rules(time.ctime() + GUIDE), user(question)"), "not cached", "PFX101"),
    "clock in a library's template": (
        gpt("rules(vendor.render(GUIDE, time.ctime())), user(question)"),
        "probably not cached",
        "no long fixed start",
    ),
    "one document, many questions": (
        gpt('user(f"{given} {question}")'),
        "probably not cached",
        "`given` is new on every call",
    ),
    "a stored template or the default": (
        gpt('user((question or GUIDE).replace("{text}", question))'),
        "probably not cached",
        "",
    ),
    "no marker": (claude(PLAIN), "not cached", "no cache marker"),
    "no marker, another host": (
        claude(PLAIN, client="anthropic.Anthropic(base_url=given)").replace(
            '"claude-sonnet-4-6"', "history"
        ),
        "probably not cached",
        "the model is Claude",
    ),
    "Claude's name on another API": (
        gpt("rules(GUIDE), user(question)", model='"claude-sonnet-4-6"'),
        "probably not cached",
        "no gateway",
    ),
    "short": (gpt("user(GUIDE[:900])"), "not cached", "too short"),
    "short for some models": (
        gpt("user(GUIDE[:900])", model='"local-model"'),
        "probably not cached",
        "minimum is 1,024",
    ),
    "short, behind a schema": (
        gpt("user(GUIDE[:900])", "response_format=given"),
        "cannot tell",
        "`response_format=`",
    ),
}


@pytest.mark.parametrize(("call", "label", "words"), CALLS.values(), ids=CALLS)
def test_a_verdict_is_as_sure_as_the_source(project, call, label, words):
    project.write({"app.py": f"{HEAD}    {call}\n"})
    [line] = project.run("explain", "--output-format", "concise").stdout.splitlines()
    assert line.split(": ")[1] == label and words in line
    assert ("to settle it" in line) == (label == "cannot tell")
    assert f", 1 {label}" in project.run("check").stdout.splitlines()[-1]


def test_a_verdict_does_not_depend_on_the_paths_that_are_asked_for(project):
    sender = f"from shared import TEXT\n{HEAD}    {claude('[block(TEXT)]')}\n"
    shared = f"{HEAD}    pass\nTEXT = time.ctime() + GUIDE\n"
    project.write({"a.py": sender, "b.py": sender, "shared.py": shared})
    found = [verdict["label"] for path in ("a.py", "b.py") for verdict in verdicts(project, path)]
    assert found == ["partly cached"] * 2


AGENT = """
from langchain.agents import create_agent
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from hooks import Guard
agent = create_agent(
    "anthropic:claude-sonnet-4-6",
    system_prompt="Check the soil and the forecast before you water any bed. " * 300,
    middleware=[Guard(), AnthropicPromptCachingMiddleware()],
)
"""
HOOK = """
from langchain.agents.middleware import AgentMiddleware
class Guard(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        if "frost" in request.state["messages"][-1].content:
            safe = [t for t in request.tools if t.name != "open_valve"]
            return handler(request.override(tools=safe))
        return handler(request)
"""


@pytest.mark.parametrize("is_filtered", [True, False])
def test_a_request_whose_hook_is_blocked_is_not_called_cached(project, is_filtered):
    hook = (
        HOOK
        if is_filtered
        else HOOK.replace('request.state["messages"][-1].content', "self.season")
    )
    project.write({"app.py": AGENT, "hooks.py": hook})
    assert project.run("check").exit_code == is_filtered
    [verdict] = verdicts(project, "app.py")
    assert (verdict["label"] == "probably cached") != is_filtered
    assert ("PFX201" in str(verdict["reason"])) == is_filtered


@pytest.mark.parametrize("doubt", [0, 4, 9])
def test_a_path_of_the_finder_alone_shows_in_its_request(project, monkeypatch, doubt):
    from prefixlint import analysis
    from prefixlint.findings import Span, Step
    from prefixlint.prompt.candidate import Candidate
    from prefixlint.prompt.request import Cause, CauseKind, Lifetime

    def with_candidate(*arguments, rebuild=analysis.rebuild):
        rebuilt = rebuild(*arguments)
        born = Span(str(project.root / "store.py"), 1, 1, 1, 2)
        steps = Step(born, "read here"), Step(rebuilt.requests[0].span, "sent here")
        cause = Cause(CauseKind.CLOCK, "the current time", Lifetime.REQUEST, born, born, steps)
        rebuilt.candidates.append(Candidate(cause, "system", doubt))
        return rebuilt

    monkeypatch.setattr(analysis, "rebuild", with_candidate)
    call = claude("[block(GUIDE + given.load())]")
    project.write({"app.py": f"{HEAD}    {call}\n", "store.py": "x = 1\n"})
    [verdict] = verdicts(project)
    assert project.run("check").exit_code == (doubt == 0)
    assert verdict["label"] == ("probably not cached" if doubt == 0 else "probably cached")
    assert [flow["code"] for flow in verdict["doubtful_flows"]] == ["PFX101"] * (doubt == 4)
    assert ("too doubtful for `check`" in project.run("explain").stdout) == (doubt == 4)


def test_the_coverage_line_counts_what_explain_shows(project):
    calls = (claude(), claude(rest="**options"), claude(PLAIN), claude("[block(given.load())]"))
    project.write({f"app{n}.py": f"{HEAD}    {call}\n" for n, call in enumerate(calls)})
    counts = "1 cached, 1 probably cached, 1 not cached, 1 cannot tell.\n"
    assert project.run("check").stdout.endswith(f"4 requests found, {counts}")
    assert project.run("explain").stdout.endswith(f"4 requests: {counts}")


def test_a_size_that_is_plain_or_does_not_matter_loads_no_vocabulary(project):
    calls = (claude(), gpt("rules('Be brief.'), user(question)"), claude("'Be brief.'"))
    project.write({f"app{n}.py": f"{HEAD}    {call}\n" for n, call in enumerate(calls)})
    command = [sys.executable, "-X", "importtime", "-m", "prefixlint", "check"]
    run = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    assert "3 requests found" in run.stdout and "tiktoken" not in run.stderr
