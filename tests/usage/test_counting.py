"""Each token is counted once, whoever wrote the log."""

import json
from pathlib import Path

import pytest

LOGS = Path(__file__).with_name("logs")
CLAUDE = "claude-sonnet-5-5"
FOUR_CALLS = (4, 12_080, 3_000, 9_000)


def report(project, records, *arguments):
    log = "".join(json.dumps(record) + "\n" for record in records)
    result = project.run("usage", "-", "--output-format=json", *arguments, input=log)
    return json.loads(result.stdout)


def counts(found):
    names = ("calls", "input_tokens", "written_tokens", "read_tokens")
    return tuple(found["total"][name] for name in names)


def logged(name):
    return [json.loads(line) for line in (LOGS / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "strands_openai": (4, 12_080, 0, 9_000),
        "agno_claude": FOUR_CALLS,
        "agno_claude_long_turns": (4, 28_000, 3_000, 9_000),
        "otel_anthropic_sdk": FOUR_CALLS,
        "otel_parent_spans": (4, 12_080, 0, 9_000),
        "agent_sdk_message_id": FOUR_CALLS,
        "stream_server_tool": (1, 17_040, 8_000, 9_000),
        "compaction": (1, 153_020, 0, 3_000),
        "crewai": (1, 3_020, 0, 3_000),
        "agent_framework": (1, 3_020, 0, 3_000),
        "langfuse_otel": (4, 12_680, 3_600, 9_000),
    }.items(),
)
def test_the_logs_of_libraries(project, name, expected):
    assert counts(report(project, logged(name))) == expected


def test_a_batch_costs_half(project):
    assert round(report(project, logged("batch"))["total"]["dollars_saved"], 2) == 0.78
    usage = {"prompt_tokens": 2_000, "prompt_tokens_details": {"cached_tokens": 1_000}}
    lines = ({"id": name, "model": "gpt-5.5", "usage": usage} for name in ("batch_req_1", "req_1"))
    half, whole = (report(project, [line])["total"]["dollars_saved"] for line in lines)
    assert 2 * half == whole


STRANDS = {"inputTokens": 4_000, "outputTokens": 5, "cacheReadInputTokens": 3_000}
AGNO = {"input_tokens": 4_000, "total_tokens": 4_005, "cache_read_tokens": 3_000}
CREW = {"prompt_tokens": 4_000, "completion_tokens": 5, "cached_prompt_tokens": 3_000}


@pytest.mark.parametrize(
    ("record", "tokens", "assumed"),
    [
        (STRANDS | {"totalTokens": 4_005, "model": CLAUDE}, 4_000, 0),
        (STRANDS | {"totalTokens": 7_005, "model": "gpt-5.5"}, 7_000, 0),
        (STRANDS | {"inputTokens": 20, "totalTokens": 25}, 3_020, 0),
        (STRANDS | {"model": "gpt-5.5"}, 4_000, 1),
        (STRANDS | {"model": "openai.gpt-5.6-sol"}, 7_000, 1),
        (AGNO | {"model": "gpt-5.5"}, 4_000, 1),
        (AGNO | {"model": CLAUDE, "model_provider": "LiteLLM"}, 4_000, 0),
        ({"metrics": AGNO | {"details": {"model": [AGNO | {"provider": "AwsBedrock"}]}}}, 7_000, 0),
        ({"model": CLAUDE, "input_tokens": 4_000, "cache_read_tokens": 3_000}, 4_000, 0),
        (AGNO | {"model": CLAUDE, "cache_audio_read_tokens": 0}, 4_000, 0),
        (CREW | {"total_tokens": 4_005, "model": CLAUDE}, 4_000, 0),
        (CREW | {"total_tokens": 7_005}, 7_000, 0),
    ],
)
def test_whether_the_input_includes_cached_tokens(project, record, tokens, assumed):
    found = report(project, [record])
    assert (found["total"]["input_tokens"], found["assumed"]) == (tokens, assumed)


@pytest.mark.parametrize("record", [STRANDS, AGNO])
def test_where_nothing_tells_it_is_not_guessed(project, record):
    result = project.run("usage", "-", input=json.dumps(record))
    assert result.exit_code == 2 and "nothing tells whether" in result.stderr
    assert report(project, [record], "--model", CLAUDE)["total"]["input_tokens"] == 7_000


def test_a_listed_record_with_no_input_count_is_not_dropped_in_silence(project):
    rows = [{"uncached_input_tokens": n, "cache_read_input_tokens": 5} for n in (None, 1)]
    found = report(project, [{"data": [{"results": rows}]}])
    assert [each["lines"] for each in found["skipped"]] == [1]


def test_an_agno_run_is_split_by_model(project):
    details = {
        "model": [AGNO | {"id": CLAUDE, "provider": "Anthropic"}],
        "memory_model": [{"input_tokens": 50, "id": "gpt-5.5", "provider": "OpenAI"}],
    }
    found = report(project, [AGNO | {"input_tokens": 4_050, "details": details}] * 2)
    rows = [(row["model"], row["input_tokens"], row["read_tokens"]) for row in found["models"]]
    assert rows == [(CLAUDE, 14_000, 6_000), ("gpt-5.5", 100, 0)]


def span(name, parent, tokens=None, kind="chat"):
    usage = {"gen_ai.usage.input_tokens": tokens} if tokens else {}
    attributes = {"gen_ai.operation.name": kind, **usage}
    return {"spanId": name, "parentSpanId": parent, "attributes": attributes}


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        (
            [
                span("a", "", 35, "invoke_agent"),
                span("b", "a"),
                span("c", "b", 10),
                span("d", "b", 20),
            ],
            (2, 30),
        ),
        ([span("a", "", 30, "invoke_agent")], (1, 30)),
        ([span("a", "", 10, "invoke_agent"), span("b", "a", 10), span("c", "b", 10)], (1, 10)),
        ([span("a", "", 10), span("b", "a", 20)], (2, 30)),
        ([span("a", "p", 10), span("b", "p", 10)], (2, 20)),
    ],
    ids=["agent", "agent alone", "two tracers", "a call in a call", "siblings"],
)
def test_a_parent_span_repeats_those_under_it(project, spans, expected):
    for records in (spans, spans[::-1], [{"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}]):
        assert counts(report(project, records))[:2] == expected


def start(name, read):
    usage = {"input_tokens": 20, "cache_read_input_tokens": read}
    return {"type": "message_start", "message": {"id": name, "model": CLAUDE, "usage": usage}}


def delta(uncached, read, **more):
    usage = {"input_tokens": uncached, "cache_read_input_tokens": read, **more}
    return {"type": "message_delta", "usage": usage}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([start("a", 100), delta(20, 100)], (1, 120)),
        ([start("a", 100), delta(20, None)], (1, 120)),
        ([start("a", 100), delta(40, 300)] * 2, (1, 340)),
        ([{"event": start("a", 100)}, {"event": delta(40, 300)}], (1, 340)),
        ([start("a", 100), start("b", 900), delta(40, 300), delta(20, 900)], (2, 1_260)),
        (
            [
                start("a", 100),
                delta(20, 100, iterations=[{"type": "compaction", "input_tokens": 7}]),
            ],
            (1, 127),
        ),
    ],
)
def test_a_stream_is_one_call(project, events, expected):
    found = report(project, events)
    assert counts(found)[:2] == expected and [row["model"] for row in found["models"]] == [CLAUDE]


def test_an_advisor_is_a_call_of_its_own_model(project):
    advisor = {"type": "advisor_message", "model": "claude-opus-5", "input_tokens": 500}
    usage = {"input_tokens": 20, "iterations": [{"type": "message", "input_tokens": 20}, advisor]}
    found = report(project, [{"id": "a", "model": CLAUDE, "usage": usage}] * 2)
    rows = [(row["model"], row["calls"], row["input_tokens"]) for row in found["models"]]
    assert rows == [("claude-opus-5", 1, 500), (CLAUDE, 1, 20)]
