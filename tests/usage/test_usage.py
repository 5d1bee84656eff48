import gc
import gzip
import json
import tracemalloc

import pytest

from prefixlint.observe.usage.log import UsageLog
from prefixlint.prompt.models import ModelTable


def claude(written, read, uncached=50, model="claude-sonnet-4-6", **fields):
    usage = {
        "input_tokens": uncached,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
    }
    return {"model": model, "usage": usage, **fields}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


WORKED = jsonl(*[claude(10_000, 0)] * 16, *[claude(0, 10_000)] * 109)


def report(project, log, *arguments):
    project.write({"log.jsonl": log})
    return json.loads(project.run("usage", "log.jsonl", "--output-format=json", *arguments).stdout)


def test_worked_figure(project):
    text = project.write({"log.jsonl": WORKED}).run("usage", "log.jsonl").stdout
    assert " ".join(text.splitlines()[1].split()) == (
        "claude-sonnet-4-6 125 1,256,250 160,000 1,090,000 87.2% 86.8% $2.82"
    )
    assert text.endswith("125 records used, 0 skipped.\n")


@pytest.mark.parametrize(("least", "code"), [("0.9", 1), ("0.872", 0), ("90", 2), ("nan", 2)])
def test_min_hit_rate(project, least, code):
    assert project.run("usage", "-", "--min-hit-rate", least, input=WORKED).exit_code == code


@pytest.mark.parametrize(("least", "code"), [("0.5", 1), ("0.1", 0), ("50", 2)])
def test_min_read_share_fails_where_the_hit_rate_passes(project, least, code):
    flags = ("--min-hit-rate=0.9", "--min-read-share", least)
    result = project.run("usage", "-", *flags, input=jsonl(claude(0, 2000, 8000)))
    assert result.exit_code == code
    assert ("the read share of 20.00% is below" in result.stderr) == (code == 1)


def test_a_model_that_caches_nothing_cannot_hide_behind_another(project):
    log = WORKED + jsonl(claude(0, 0, model="claude-opus-5"))
    result = project.run("usage", "-", "--min-hit-rate=0.5", input=log)
    assert result.exit_code == 1
    assert result.stderr.startswith("claude-opus-5: nothing was cached")


ANTHROPIC = claude(300, 600, 100)["usage"]
DETAILS = {"cached_tokens": 600, "cache_write_tokens": 300}
LITELLM = {"cache_creation_input_tokens": 300, "prompt_tokens_details": {"cached_tokens": 600}}
LANGCHAIN = {"cache_read": 600, "cache_creation": 0, "ephemeral_5m_input_tokens": 300}
OPENAI_TOTALS = {
    "input_cached_tokens": 600,
    "input_cached_text_tokens": 550,
    "input_cache_write_tokens": 300,
}
OPENINFERENCE = {
    "prompt": 1000,
    "prompt_details.cache_read": 600,
    "prompt_details.cache_write": 300,
}
OTLP = [
    {"key": f"gen_ai.usage.{key}", "value": {"intValue": str(count)}}
    for key, count in (ANTHROPIC | {"input_tokens": 1000}).items()
]


@pytest.mark.parametrize(
    ("record", "written"),
    [
        (ANTHROPIC, 300),
        ({"type": "message_start", "message": {"usage": ANTHROPIC}}, 300),
        ({"custom_id": "a", "result": {"message": {"usage": ANTHROPIC}}}, 300),
        ({"prompt_tokens": 1000, "response": {"usage": ANTHROPIC}}, 300),
        ({"usage": {"prompt_tokens": 1000, "prompt_tokens_details": DETAILS}}, 300),
        ({"usage": {"input_tokens": 1000, "input_tokens_details": DETAILS}}, 300),
        ({"prompt_tokens": 1000, **LITELLM}, 300),
        ({"prompt_tokens": 700, **LITELLM}, 300),
        ({"inputTokens": 100, "cacheReadInputTokens": 600, "cacheWriteInputTokens": 300}, 300),
        ({"usage_metadata": {"input_tokens": 1000, "input_token_details": LANGCHAIN}}, 300),
        ({"input_tokens": 1000, "cache_read_tokens": 600, "cache_write_tokens": 300}, 300),
        ({"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 600}}, 0),
        ({"usage_metadata": {"prompt_token_count": 1000, "cached_content_token_count": 600}}, 0),
        ({"prompt_tokens": 1000, "prompt_cache_hit_tokens": 600}, 0),
        (claude(None, "600", 400.0), 0),
        ({"input_tokens": 1000, "num_model_requests": 1, **OPENAI_TOTALS}, 300),
        ({"usageDetails": {"input": 100, **{f"input_{k}": n for k, n in LANGCHAIN.items()}}}, 300),
        ({"attributes": {f"llm.token_count.{k}": n for k, n in OPENINFERENCE.items()}}, 300),
        ({"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": OTLP}]}]}]}, 300),
        ({"prompt_tokens": 1000, "metadata": json.dumps({"usage_object": ANTHROPIC})}, 300),
    ],
)
def test_every_format_gives_the_same_totals(project, record, written):
    total = report(project, jsonl(record))["total"]
    assert [total[f"{key}_tokens"] for key in ("input", "read", "written")] == [1000, 600, written]


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 0, "cache_creation": {"ephemeral_1h_input_tokens": 10_000}},
        {"inputTokens": 0, "cacheDetails": [{"ttl": "1h", "inputTokens": 10_000}]},
    ],
)
def test_a_long_write_costs_more(project, usage):
    total = report(project, jsonl(usage), "--model=claude-sonnet-4-6")["total"]
    assert total["dollars_saved"] == -0.03


def chat(cached, model="gpt-4o-2024-08-06"):
    details = {"cached_tokens": cached, "cache_write_tokens": 0}
    return {"model": model, "usage": {"prompt_tokens": 2000, "prompt_tokens_details": details}}


def test_one_lucky_read_is_no_full_hit_rate_where_writes_are_not_counted(project):
    (row,) = report(project, jsonl(chat(1600), chat(0), chat(0), chat(0)))["models"]
    assert (row["model"], row["hit_rate"], row["dollars_saved"]) == ("gpt-4o", 0.2, 0.002)


@pytest.mark.parametrize(
    ("records", "name", "rule"),
    [
        ([claude(5000, 0)] * 3, "writes-never-read", "PFX101"),
        ([claude(5000, 2000)] * 3, "more-written-than-read", "PFX106"),
        ([claude(0, 0, 5000)] * 3, "nothing-written", "PFX402"),
        ([claude(0, 0, 900)] * 3, "below-minimum", "PFX401"),
        ([claude(0, 2000, 9000)] * 3, "history-not-cached", "PFX402"),
        ([chat(0)] * 3, "nothing-read", "PFX101"),
    ],
)
def test_symptoms(project, records, name, rule):
    symptom = report(project, jsonl(*records))["models"][0]["symptom"]
    assert symptom["name"] == name
    assert rule in symptom["rules"]
    assert symptom["text"] in project.run("usage", "log.jsonl").stdout


@pytest.mark.parametrize("log", [WORKED, jsonl(claude(5000, 0))], ids=["healthy", "first call"])
def test_no_symptom(project, log):
    assert report(project, log)["models"][0]["symptom"] is None


def test_groups(project):
    log = jsonl(
        claude(1000, 3000, meta={"job": "digest"}),
        claude(1000, 0, meta={"job": "\x1b[2Jtriage"}),
        claude(0, 1000),
    )
    rows = report(project, log, "--group-by=meta.job")["groups"]
    rates = {row["group"]["meta.job"]: row["hit_rate"] for row in rows}
    assert rates == {"digest": 0.75, "\x1b[2Jtriage": 0, None: 1}
    assert "\\x1b[2Jtriage" in project.run("usage", "log.jsonl", "--group-by=meta.job").stdout
    assert "`job`" in project.run("usage", "log.jsonl", "--group-by=job").stderr


@pytest.mark.parametrize(
    "saved",
    [
        WORKED.encode("utf-8-sig"),
        WORKED.replace("\n", "\r\n").encode(),
        WORKED.replace("\n", "\n\n \t\n").encode(),
        WORKED.replace("\n", "\n\ufeff").encode(),
        WORKED.rstrip().encode(),
        WORKED.replace('{"model"', '{"text": "café", "model"').encode("cp1252"),
        WORKED.replace(": 0", ": null").encode(),
        WORKED.encode("utf-16"),
    ],
    ids=[
        "bom",
        "crlf",
        "blank lines",
        "joined files",
        "no last newline",
        "cp1252",
        "nulls",
        "utf16",
    ],
)
def test_a_log_as_people_save_it(project, saved):
    assert report(project, saved) == report(project, WORKED)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"usage": {"input_tok', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("{'usage': None}", "a Python dict"),
        ("[1]", "no usage"),
        ('{"usage": null}', "no usage"),
        ('{"input_tokens": -1}', "`input_tokens` is not a count"),
        ('{"input_tokens": true}', "`input_tokens` is not a count"),
        ('{"input_tokens": 1e400}', "`input_tokens` is not a count"),
        (json.dumps(chat(2001)), "more cached tokens than `usage.prompt_tokens`"),
        (json.dumps(claude(5, 5, type="message_delta")), "`message_delta`"),
    ],
    ids=range(10),
)
def test_a_line_that_cannot_be_used_is_shown(project, line, reason):
    found = report(project, f"{WORKED}{line}\n")
    (skipped,) = found["skipped"]
    assert reason in skipped["reason"]
    assert (skipped["first"], found["total"]["calls"]) == (["log.jsonl:126"], 125)
    assert reason in project.run("usage", "log.jsonl").stdout


@pytest.mark.parametrize(
    ("saved", "message"),
    [(b"", "no records at all"), (gzip.compress(b"{}"), "compressed")],
    ids=[0, 1],
)
def test_a_log_with_nothing_usable_is_an_error(project, saved, message):
    result = project.write({"log.jsonl": saved}).run("usage", "log.jsonl")
    assert result.exit_code == 2
    assert message in result.stderr


def test_memory_does_not_grow_with_the_log():
    def held(lines):
        log = UsageLog(ModelTable.load(), None, ["id"])
        tracemalloc.start()
        log.read("log", (jsonl(claude(1, 1, id=n)) if n % 5 else f"bad {n}" for n in range(lines)))
        gc.collect()
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert log.models["claude-sonnet-4-6"].calls == lines * 4 // 5
        return size

    # Python's own caches take a while to fill. Any object kept for each line is larger than this.
    assert (held(12_000) - held(2_000)) / 10_000 < 20
