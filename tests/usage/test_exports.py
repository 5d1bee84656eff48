"""Logs as people export them. The samples in `logs/` are made-up calls."""

import json
from pathlib import Path

import pytest

LOGS = Path(__file__).parent / "logs"
# One week in eight forms. Every call on Tuesday 2026-12-15 writes.
WEEK = {
    "native.jsonl": 140,
    "litellm_spend.jsonl": 140,
    "claude_code.jsonl": 140,
    "bedrock_invocation_nobody.jsonl": 140,
    "langfuse.jsonl": 140,
    "otel.jsonl": 140,
    "anthropic_usage_api.json": None,
    "anthropic_console.csv": None,
}
CONSOLE = (LOGS / "anthropic_console.csv").read_text()
CALLS = [json.loads(line) for line in (LOGS / "native.jsonl").read_text().splitlines()]


def report(project, log, *flags):
    result = project.write({"log": log}).run("usage", "log", "--output-format=json", *flags)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def call(written, read, uncached=50, **fields):
    usage = {"cache_creation_input_tokens": written, "cache_read_input_tokens": read}
    return {"model": "claude-sonnet-4-6", "usage": usage | {"input_tokens": uncached}, **fields}


def assert_is_the_week(found):
    total = found["total"]
    assert (total["written_tokens"], total["read_tokens"]) == (260_000, 1_140_000)
    assert (total["input_tokens"], round(total["dollars_saved"], 2)) == (1_407_000, 2.88)
    assert [(f["first"], f["last"], f["recovered"]) for f in found["falls"]] == [
        ("2026-12-15", "2026-12-15", "2026-12-16")
    ]


@pytest.mark.parametrize("name", WEEK)
def test_the_same_week_in_every_form(project, name):
    found = report(project, (LOGS / name).read_bytes(), "--by=day")
    assert_is_the_week(found)
    assert (found["total"]["calls"], found["skipped"]) == (WEEK[name], [])


@pytest.mark.parametrize(
    ("name", "figure", "expected"),
    [
        ("history_uncached", "read_share", 0.0215),
        ("openai_12h", "dollars_saved", -0.11),
        ("langchain_flex", "read_tokens", 18_000),
        ("claude_agent_sdk_model_usage", "hit_rate", 0.0196),
        ("gemini_interactions", "read_tokens", 16_000),
        ("long_context", "dollars_saved", 1.9),
    ],
)
def test_samples(project, name, figure, expected):
    total = report(project, (LOGS / f"{name}.jsonl").read_bytes())["total"]
    assert round(total[figure], 4) == expected


def flat_csv():
    rows = [[c["timestamp"], c["model"], *map(str, c["usage"].values())] for c in CALLS]
    header = ["timestamp", "model", *(f"usage.{key}" for key in CALLS[0]["usage"])]
    return "\n".join(map(",".join, [header, *rows]))


SAVED = {
    "array": json.dumps(CALLS),
    "indented object": json.dumps({"calls": CALLS}, indent=2),
    "as jq prints": "\n".join(json.dumps(each, indent=2) for each in CALLS),
    "by key": json.dumps({f"call {n}": each for n, each in enumerate(CALLS)}),
    "first line cut": '{"usage": {"input_tokens":\n' + lines(*CALLS),
    "trailing commas": json.dumps(CALLS, indent=2).replace("\n  }", ",\n  }")[:-2] + ",\n]",
    "a comma after each line": lines(*CALLS).replace("\n", ",\n"),
    "dotted columns": flat_csv(),
    "semicolons": CONSOLE.replace(",", ";").replace("190000", "190.000"),
    "unicode text": CONSOLE.replace(",", "\t").encode("utf-16"),
    "title and total": f"Usage, December\n\n{CONSOLE},,,\nTotal,,7000,260000,0,1140000,1260\n",
    "thousands": CONSOLE.replace("190000", '"190,000"').replace("200000", "2.00E+05"),
    "headings": CONSOLE.replace("usage_input_tokens_no_cache", "Usage Input Tokens No Cache "),
    "local dates": CONSOLE.replace("2026-12-", "12/").replace(",claude", "/2026,claude"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_week_as_people_save_it(project, form):
    assert_is_the_week(report(project, SAVED[form], "--by=day"))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (json.dumps(CALLS[:2], indent=2)[:-40], "not JSON at line"),
        ("name,tokens\na,1\n", "nor CSV under a header"),
        ("model,input_tokens,cache_read_input_tokens\nx,5", "more or fewer cells"),
        ("model,input_tokens\nx,1.5", "`input_tokens` is not a count"),
    ],
    ids=range(4),
)
def test_a_broken_file_names_its_fault(project, log, message):
    result = project.run("usage", "-", input=log)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("records", "calls"),
    [
        ([call(0, 900, id="msg_1"), call(0, 900, id="msg_2"), call(0, 900, id="msg_1")], 2),
        ([call(900, 0, request_id="job"), call(0, 900, request_id="job")], 2),
        ([call(0, 900, id="7"), call(0, 900, id="7")], 2),
        ([{"id": "chat", "message": call(0, 900, id=name)} for name in "ab"], 2),
        ([call(0, 900), call(0, 900, cache_hit="True"), call(0, 0, 0)], 1),
    ],
    ids=["repeated", "a job's id", "a row's number", "the nearest id", "no call"],
)
def test_each_response_counts_once(project, records, calls):
    assert report(project, lines(*records))["total"]["calls"] == calls


def test_a_sessions_totals_count_only_without_its_calls(project):
    usage = {"inputTokens": 10, "cacheReadInputTokens": 900, "cacheCreationInputTokens": 0}
    result = {"session_id": "s", "modelUsage": {"claude-opus-5": usage, "claude-haiku-4-5": usage}}
    alone = report(project, lines(result))["models"]
    assert [(row["calls"], row["read_tokens"]) for row in alone] == [(None, 900), (None, 900)]
    both = report(project, lines(call(0, 1800, session_id="s"), result))
    assert both["total"]["read_tokens"] == 1800


@pytest.mark.parametrize(
    "record",
    [
        {"usage": {"input_tokens": 1000, "tokens_from_cache": 900}},
        {"usage": {"input_tokens": 1000, "tokens_from_cache": 0}},
        {"prompt_tokens": 1000, "extra": {"cachedTokens": 900}},
        {"usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "cache_put_tokens": 5000}},
    ],
)
def test_an_unknown_cache_field_is_never_a_miss(project, record):
    log = lines(call(0, 900), record)
    found = report(project, log)
    assert (found["total"]["hit_rate"], found["not_understood"]) == (1, 1)
    assert "is not understood" in found["skipped"][0]["reason"]
    gated = project.run("usage", "-", "--min-hit-rate=0.5", input=log)
    assert gated.exit_code == 1 and "may be wrong" in gated.stdout


def test_copies_prices_and_settings_are_no_unknown_counts(project):
    usage = call(0, 900)["usage"] | {"cached_tokens": 900, "cache_read_cost": 1, "cache_ttl": 300}
    assert report(project, lines({"usage": usage, "cache_write_limit": 5}))["skipped"] == []


def test_a_log_that_may_be_incomplete_says_so(project):
    page = json.dumps({"data": [{"prompt_tokens": 5000}], "has_more": True})
    shown = project.run("usage", "-", input=page).stdout
    assert "No record has a cache field" in shown and "later pages are missing" in shown


def hourly(*hours):
    """Each hour is a list of calls."""
    stamps = (f"2026-12-14T{n:02}:30:00Z" for n in range(len(hours)))
    return lines(*(c | {"ts": ts} for ts, hour in zip(stamps, hours, strict=True) for c in hour))


HIT, MISS, LONG = call(0, 5000), call(5000, 0), call(0, 5000, 20_000)


@pytest.mark.parametrize(
    ("hours", "said"),
    [
        ([[HIT] * 9, [MISS] * 3, [MISS] * 3], "hit rate fell from 100.0% to 0.0% at 2026-12-14 01"),
        ([[HIT] * 9, [MISS], [MISS], [MISS]], "01:00, and has not recovered"),
        ([[HIT] * 9, [LONG] * 9, [HIT]], "read share fell from 99.0% to 20.0%"),
        ([[HIT] * 9, [MISS], [HIT] * 9, [MISS, HIT]], None),
        ([[MISS] * 9, [HIT] * 9], None),
    ],
    ids=["broken", "one call an hour", "history", "cold starts", "fixed"],
)
def test_falls(project, hours, said):
    shown = project.run("usage", "-", "--by=hour", input=hourly(*hours)).stdout
    assert "100.0% ##########" in shown
    assert said in shown if said else "fell" not in shown


@pytest.mark.parametrize(
    "time",
    [
        "2026-12-14T23:10:00-10:00",
        "2026-12-15 09:10:00 UTC",
        1797325800,
        "1797325800000",
        "15.12.2026 09:10",
        "12/15/26 9:10 AM",
        46371.382,
    ],
)
def test_times(project, time):
    (row,) = report(project, lines(call(0, 9, timestamp=time)), "--by=hour")["periods"]
    assert row["period"] == "2026-12-15 09:00"


def test_a_time_that_cannot_be_told_is_not_guessed(project):
    log = lines(call(0, 9, date="01/02/2026"))
    assert "-:1: `01/02/2026` may have" in project.run("usage", "-", "--by=day", input=log).stderr
    (row,) = report(project, log, "--by=day", "--time-format=%d/%m/%Y")["periods"]
    assert row["period"] == "2026-02-01"
    assert "has a time" in project.run("usage", "-", "--by=day", input=lines(HIT)).stderr
