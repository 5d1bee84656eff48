import json
from typing import get_args

import pytest

from prefixlint.facts import load_table
from prefixlint.findings import Finding, Severity, Span, TokenRange
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.money.durations import parse_duration
from prefixlint.prompt.money.findings import extra_cost
from prefixlint.prompt.providers import provider_facts

TABLE = ModelTable.load()


def test_every_model_of_the_anthropic_sdk_has_a_row():
    from anthropic.types import Model

    ids = get_args(get_args(Model)[0])
    assert len(ids) > 20
    assert [name for name in ids if TABLE.resolve(name) is None] == []


def test_every_model_of_the_openai_sdk_from_gpt_5_has_a_row():
    from openai.types.shared import ChatModel, ResponsesModel

    listed = (*get_args(ChatModel), *get_args(get_args(ResponsesModel)[-1]))
    ids = [name for name in listed if name.startswith(("gpt-5", "gpt-6"))]
    assert len(ids) > 20
    assert [name for name in ids if TABLE.resolve(name) is None] == []


def test_every_row_has_a_source_and_a_date():
    assert [model.id for model in TABLE.rows() if not (model.source and model.date)] == []


@pytest.mark.parametrize(
    "name", sorted(load_table("providers").keys() - {"limits", "defaults", "keyed-parts", "held"})
)
def test_a_providers_ttls_are_as_long_as_their_names_say(name):
    facts = provider_facts(name)
    assert facts.source
    assert facts.ttls == {ttl: parse_duration(ttl) for ttl in facts.ttls}
    assert facts.default_ttl == next(iter(facts.ttls), "")


@pytest.mark.parametrize(
    ("spelling", "model", "minimum"),
    [
        ("claude-sonnet-5", "claude-sonnet-5", 1024),
        ("ft:gpt-4o-mini-2024-07-18:acme:support:9x1", "ft:gpt-4o-mini", 1024),
        ("openai/ft:gpt-4.1-2025-04-14:acme::9x1", "ft:gpt-4.1", 1024),
        ("us.amazon.nova-2-lite-v1:0", "nova-2-lite", 1000),
        ("claude-sonnet-5-5", "claude-sonnet-5-5", 512),
        ("gemini/gemini-flash-latest", "gemini-flash-latest", 4096),
        ("publishers/google/models/gemini-pro-latest", "gemini-pro-latest", 4096),
        ("claude-opus-4-20250514", "claude-opus-4-0", 1024),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku", 2048),
        ("claude-opus-4-7", "claude-opus-4-7", 2048),
        ("us-gov.anthropic.claude-opus-4-7", "claude-opus-4-7", 4096),
        ("bedrock/converse/eu.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", 4096),
        ("bedrock:anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", 4096),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-7",
            "claude-opus-4-7",
            4096,
        ),
        ("vertex_ai/claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet", 1024),
        ("claude-opus-5@default", "claude-opus-5", 512),
        ("openrouter/anthropic/claude-sonnet-5.5:beta", "claude-sonnet-5-5", 512),
        ("anthropic:claude-opus-4-8[1m]", "claude-opus-4-8", 1024),
        ("gpt-4o-mini-2024-07-18", "gpt-4o-mini", 1024),
        ("openai.gpt-5.6-sol", "gpt-5.6-sol", 1024),
        ("models/gemini-3.8-flash", "gemini-3.8-flash", 4096),
        ("google-vertex:gemini-3.8-flash", "gemini-3.8-flash", 6144),
        ("us.amazon.nova-pro-v1:0", "nova-pro", 1000),
    ],
)
def test_spellings(spelling, model, minimum):
    found = TABLE.resolve(spelling)
    assert (found.id, found.minimum) == (model, minimum)


@pytest.mark.parametrize(
    ("spelling", "provider", "regime"),
    [
        ("claude-sonnet-5-9", "anthropic", "markers"),
        ("claude-opus", "anthropic", "markers"),
        ("gpt-7", "openai", "markers"),
        ("gpt-4o-audio", "openai", "longest-match"),
        ("gpt-oss-120b", None, None),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2", None, None),
        ("", None, None),
    ],
)
def test_an_id_with_no_row_has_at_most_a_family(spelling, provider, regime):
    assert TABLE.resolve(spelling) is None
    assert (TABLE.provider_of(spelling), TABLE.regime_of(spelling)) == (provider, regime)


def test_minimum_span():
    assert TABLE.minimum_span("anthropic") == TokenRange(512, 4096)
    assert TABLE.minimum_span("gemini") == TokenRange(2048, 6144)


def test_the_listing_shows_doubts_platforms_and_sources(project):
    lines = project.run("models").stdout.splitlines()
    row = next(line for line in lines if line.startswith("claude-opus-5-6 "))
    assert row.split()[1:4] == ["512?", "$4.00", "0.05x"]
    assert "2026-12-31" in row
    assert any(line.endswith("The minimum is 4,096 on bedrock.") for line in lines)
    assert any("https://platform.claude.com" in line for line in lines)


def test_a_project_adds_and_changes_rows(project):
    config = """
        [[models]]
        id = "Support-Prod"
        like = "gpt-5.6-terra"

        [[models]]
        id = "claude-opus-5-6"
        minimum = 1024

        [[models]]
        id = "claude-opus-6"
        minimum = 256
        price = 3
    """
    ids = ("azure/support-prod", "claude-opus-5-6", "us.anthropic.claude-opus-6")
    result = project.write({"prefixlint.toml": config}).run("models", *ids, "--output-format=json")
    keys = ("id", "regime", "minimum", "confirmed", "price")
    assert [[row[key] for key in keys] for row in json.loads(result.stdout)] == [
        ["Support-Prod", "markers", 1024, True, 2],
        ["claude-opus-5-6", "markers", 1024, True, 4],
        ["claude-opus-6", "markers", 256, True, 3],
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('id = "x"\nminimun = 5', "unknown key `minimun`; the nearest is `minimum`"),
        ('id = "x"\nlike = "gpt-5.6-tera"', "the nearest is `gpt-5.6-terra`"),
        ('id = "x"', "give `like`"),
        ('id = "gpt-5"\nminimum = -1', ">= 0 in `minimum`"),
        ('id = "gpt-5"\nwrites = { soon = 2 }', "writes"),
        ('id = "gpt-5"\nregime = "marker"', "regime"),
        ("minimum = 5", "missing required field `id`"),
    ],
)
def test_a_bad_row_is_named(project, row, message):
    result = project.write({"prefixlint.toml": f"[[models]]\n{row}"}).run("models")
    assert result.exit_code == 2
    assert message in result.stderr
    assert "prefixlint.toml" in result.stderr


def test_a_missing_model_is_said_to_be_so(project):
    result = project.run("models", "claude-sonet-5")
    assert result.exit_code == 2
    assert "no model `claude-sonet-5`; the nearest is `claude-sonnet-5`" in result.stderr


def finding(model, write_ttl, tokens=(10_000, 12_000)):
    span, size = Span("/a.py", 1, 1, 1, 2), tokens and TokenRange(*tokens)
    return Finding("PFX101", Severity.ERROR, "", "", span, (), size, model, write_ttl)


@pytest.mark.parametrize(
    ("model", "write_ttl", "start"),
    [
        ("claude-sonnet-4-6", "5m", "$34.50 to $41.40 more per 1,000 calls, if each pays a 1.25x"),
        ("claude-sonnet-4-6", "1h", "$57.00 to $68.40 more per 1,000 calls, if each pays a 2x"),
        ("gpt-4o", None, "$12.50 to $15.00 more per 1,000 calls, if each pays the full price"),
    ],
)
def test_a_findings_cost(model, write_ttl, start):
    assert str(extra_cost(finding(model, write_ttl), TABLE)).startswith(start)


def test_no_cost_is_made_up():
    unknowable = [
        finding(None, "5m"),
        finding("claude-mythos-preview", "5m"),
        finding("gpt-5-pro", None),
        finding("gpt-4o", None, tokens=None),
    ]
    assert [extra_cost(each, TABLE) for each in unknowable] == [None] * 4
