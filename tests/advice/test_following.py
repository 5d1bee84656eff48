"""Following one help line leaves the request clean and cached, on each provider."""

import json
from copy import deepcopy

import pytest
from applications import MARKERS, MODELS, OTHER_MODELS, Application, Text
from following import follow
from oracle import run_program

CLOCK = "str(datetime.now())"
TOOLS = {"track": "", "refund": "'refund' in question"}
CLAUDE = ("claude", "converse")
GPT = ("gpt-5.6 responses", "gpt-5.6 chat")
VALUES = {
    "clock": ("PFX101", CLOCK, {}),
    "id": ("PFX102", "str(uuid.uuid4())", {}),
    "sample": ("PFX102", "', '.join(random.sample(EXAMPLES, 3))", {}),
    "address": ("PFX102", "f'{Shop()}'", {}),
    "dump": ("PFX103", "json.dumps(settings)", {"parameters": "settings, question"}),
    "set": ("PFX104", "', '.join(TOPICS)", {}),
    "question": ("PFX105", "question.upper()", {}),
}


def lasting(marker, ttl):
    return {key: {**fields, "ttl": ttl} for key, fields in marker.items()}


def broken(api):
    """Each broken application that this API can have, with its name and its rule."""
    marker = MARKERS.get(api)

    def app(value=None, *, marked=True, **fields):
        pieces = [value, "RULES"] if value and "turn" not in fields else ["RULES"]
        fields.setdefault("system", [Text(pieces, marker if marked else None)])
        if marked and fields.get("is_chat") and api in CLAUDE:
            fields.setdefault("newest_marker", marker)
        return Application(api, value, **fields)

    for name, (code, value, fields) in VALUES.items():
        yield name, code, app(value, **fields)
        if marker and name in ("clock", "dump", "question"):
            yield f"{name}, no marker", code, app(value, marked=False, **fields)
    for name in ("clock", "question"):
        code, value, _ = VALUES[name]
        yield f"{name} in a chat", code, app(value, is_chat=True)
    in_turn = [Text(["question", "RULES"], marker)]
    brief = [Text(["'Be brief.'"])]
    yield "question ahead of a document", "PFX105", app("question", system=brief, turn=in_turn)
    rules = [Text(["RULES"], marker)]
    yield "clock in a tool", "PFX101", app(CLOCK, system=rules, tools={"a": ""}, described=CLOCK)
    yield "window", "PFX106", app(is_chat=True, sent="history[-5:]")
    caller = {"parameters": "customer, question", "decorator": "@route"}
    yield "customer", "PFX107", app("customer", **caller)
    yield "tools", "PFX201", app(tools=TOOLS)
    yield "tools in a chat", "PFX201", app(tools=TOOLS, is_chat=True)
    if other := OTHER_MODELS.get(api):
        model = f"{MODELS[api]!r} if len(question) < 60 else {other!r}"
        yield "model", "PFX202", app(model, system=rules, is_chat=True, options={"model": model})
    if api in CLAUDE:
        form = "{{'type': '{}'}}" if api == "claude" else "{{'{}': {{}}}}"
        choice = f"{form.format('auto')} if len(question) < 60 else {form.format('any')}"
        fields = {"tools": {"a": ""}, "options": {"tool_choice": choice}, "is_chat": True}
        yield "tool choice", "PFX202", app(choice, system=rules, **fields)
    if api.startswith("gpt"):
        yield "key", "PFX203", app(options={"prompt_cache_key": "str(uuid.uuid4())"})
    if api not in ("claude", "gemini"):
        yield "foreign marker", "PFX303", app(system=[Text(["RULES"], MARKERS["claude"])])
        misspelled = {"cacheControl": {"type": "ephemeral"}}
        yield "foreign and misspelled", "PFX303", app(system=[Text(["RULES"], misspelled)])
    if not marker:
        return
    [(key, fields)] = marker.items()
    yield "clock in a chat, no marker", "PFX101", app(CLOCK, marked=False, is_chat=True)
    yield "tools, no marker", "PFX201", app(tools=TOOLS, marked=False)
    yield "five markers", "PFX301", app(system=[Text(["RULES"], marker) for _ in range(5)])
    wrong = {key: dict.fromkeys(fields, "always")}
    yield "wrong type", "PFX303", app(system=[Text(["RULES"], wrong)])
    tail = [Text(["question"], marker)]
    yield "marked question", "PFX304", app(marked=False, turn=tail)
    clocked = [Text([CLOCK, "RULES"])]
    yield "clock, marked question", "PFX101", app(CLOCK, system=clocked, turn=tail)
    yield "short", "PFX401", app(repeats=10)
    yield "marked too early", "PFX401", app(system=[Text(["'Hi.'"], marker), Text(["RULES"])])
    yield "fan-out", "PFX403", app(first_alone=False)
    yield "slow job", "PFX404", app(period=2700)
    yield "daily job", "PFX404", app(period=86400)
    if api in GPT:
        yield "no marker", "PFX304", app(marked=False)
    if api in ("claude", "gpt-5.6 responses"):
        yield "warm-up", "PFX405", app(warm_up=[Text(["'Hi.'", "RULES"], marker)])
    if api in CLAUDE:
        markers = [marker, marker, lasting(marker, "1h")]
        yield "long after short", "PFX302", app(system=[Text(["RULES"], m) for m in markers])
        yield "many blocks", "PFX305", app(is_chat=True, readings="apart")
    if api == "claude":
        yield "rebuilt", "PFX307", app(rebuilds_system=True)
        yield (
            "turn not stored",
            "PFX106",
            app(
                is_chat=True,
                stores_question_only=True,
                turn=[Text(["question", "' Now: '", CLOCK])],
            ),
        )
        empty = [Text(["(question.partition('|')[2] or '')"], marker), Text(["question"])]
        yield "empty block", "PFX306", app(turn=empty)
        yield "misspelled", "PFX303", app(system=[Text(["RULES"], {"cacheControl": fields})])
        yield "no marker", "PFX402", app(marked=False)
        yield "chat, no marker", "PFX402", app(marked=False, is_chat=True)
        behind = [*rules, Text([CLOCK])]
        yield (
            "history behind a clock",
            "PFX402",
            app(CLOCK, system=behind, is_chat=True, newest_marker=None),
        )
        hour = {"cache_control": '{"type": "ephemeral", "ttl": "1h"}'}
        yield "an hour on the question", "PFX304", app(marked=False, options=hour)
        yield "clock, an hour on the call", "PFX101", app(CLOCK, marked=False, options=hour)


CASES = {f"{api}: {name}": (code, app) for api in MODELS for name, code, app in broken(api)}


def written(project, application):
    return project.write({"app.py": application.source()})


@pytest.mark.parametrize("case", CASES)
def test_following_the_help_leaves_the_request_clean_and_cached(project, case):
    code, application = deepcopy(CASES[case])
    findings = written(project, application).findings()
    finding = next((finding for finding in findings if finding["code"] == code), None)
    assert finding, findings
    follow(application, finding["help"])
    assert written(project, application).verdicts() == [], finding["help"]
    run = run_program(project.root)
    assert run.reuses_cache, (finding["help"], run)


SEEN_BY_REPLAY = ["clock", "clock in a chat", "question", "tools", "tools in a chat"]


@pytest.mark.parametrize("name", SEEN_BY_REPLAY)
@pytest.mark.parametrize("api", ["claude", "converse", "gpt-5.6 responses", "gpt-5.5", "gemini"])
def test_replay_gives_the_same_help(project, api, name):
    code, application = CASES[f"{api}: {name}"]
    findings = written(project, application).findings()
    model = {"modelId" if api == "converse" else "model": MODELS[api]}
    bodies = [json.dumps(call.body | model) for call in run_program(project.root).calls[:4]]
    project.write({"sent.jsonl": "\n".join(bodies)})
    outcomes = json.loads(project.run("replay", "sent.jsonl", "--output-format", "json").stdout)
    replayed = next(outcome["loss"] for outcome in outcomes if outcome["loss"])
    assert replayed["help"] == next(one["help"] for one in findings if one["code"] == code)
