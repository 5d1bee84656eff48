import json

import pytest

PREFIX = ("cost", "--model", "claude-sonnet-4-6", "--tokens", "12000")


def compare(project, *arguments):
    return json.loads(project.run(*PREFIX, *arguments, "--output-format", "json").stdout)


def units(report):
    return {(s["name"], s["ttl"]): s["token_units_per_day"] for s in report["strategies"]}


@pytest.mark.parametrize(("tokens", "each"), [(50_000, 35_000), (20_000, 5_000), (8_000, 2_000)])
def test_nova_caches_no_more_than_its_cap(project, tokens, each):
    arguments = ("--model", "nova-pro", "--tokens", str(tokens), "--every", "1m")
    assert units(compare(project, *arguments))["cache", "5m"] == 1_440 * each
    assert ("at most 20,000" in project.run("cost", *arguments).stdout) == (tokens > 20_000)


def test_worked_figures(project):
    report = compare(project, "--every", "6h")
    assert units(report) == {
        ("no-caching", None): 48_000,
        ("cache", "5m"): 60_000,
        ("cache", "1h"): 96_000,
        ("keep-warm", "5m"): 432_000,
        ("keep-warm", "1h"): 38_400,
        ("group", "5m"): 18_600,
        ("group", "1h"): 27_600,
    }
    short, long = report["ttls"]
    assert (short["pays_off_on_request"], long["pays_off_on_request"]) == (2, 3)
    assert long["warming_interval_seconds"] == 48 * 60
    assert (long["pings_per_gap"], long["most_pings_worth_sending"]) == (7, 19)
    assert report["strategies"][0]["dollars_per_day"] == 0.144


def test_the_table_ends_in_advice(project):
    text = project.run(*PREFIX, "--every", "6h").stdout
    assert "1h TTL 4 0 96,000 $0.29" in " ".join(text.split())
    assert text.splitlines()[-2:] == [
        "Cheapest: a day's runs back to back, inside the 5m TTL, 61% less than no caching.",
        "If the runs cannot move: the 1h TTL with a ping every 48m, 20% less than no caching.",
    ]


@pytest.mark.parametrize(
    "schedule", [("--calls-per-day", "4"), ("--every", "5h 60min"), ("--every", "0.25 Days")]
)
def test_one_schedule_in_other_words(project, schedule):
    assert compare(project, *schedule) == compare(project, "--every", "6h")


@pytest.mark.parametrize(
    ("schedule", "name", "ttl"),
    [
        (("--every", "1m"), "cache", "5m"),
        (("--every", "5m"), "cache", "1h"),  # an entry expires just as the next run starts
        (("--every", "30m"), "cache", "1h"),
        (("--every", "1d"), "no-caching", None),
        (("--every", "1w", "--calls-per-run", "2"), "cache", "5m"),
    ],
)
def test_the_cheapest_that_keeps_the_schedule(project, schedule, name, ttl):
    best = compare(project, *schedule)["cheapest_on_schedule"]
    assert (best["name"], best["ttl"]) == (name, ttl)


def test_a_prefix_under_the_minimum_is_not_cached(project):
    text = project.run("cost", "--model=claude-haiku-4-5", "--tokens=3000", "--every=1m").stdout
    assert "under the minimum of 4,096 tokens" in text
    assert text.endswith("Cheapest: no caching.\n")


def test_a_long_request_has_its_own_price(project):
    report = compare(project, "--model=claude-haiku-5-5", "--tokens=200000", "--every=1d")
    assert report["strategies"][0]["dollars_per_day"] == 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "either --every or --calls-per-day"),
        (("--every=6h", "--calls-per-day=4"), "either --every or --calls-per-day"),
        (("--every=6",), "`6` is not a length of time"),
        (("--every=0h",), "`0h` is not a length of time"),
        (("--every=-6h",), "`-6h` is not a length of time"),
        (("--every=1month",), "`1month` is not a length of time"),
        (("--calls-per-day=nan",), "--calls-per-day"),
        (("--every=6h", "--model=gemini-2.5-pro"), "no cache lifetime for gemini-2.5-pro"),
    ],
)
def test_bad_usage(project, arguments, message):
    result = project.run(*PREFIX, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_finding_gives_the_cost_of_its_tokens(project):
    source = """
        import uuid
        from pathlib import Path

        import anthropic

        def ask(question):
            text = f"Call {uuid.uuid4()}. " + (Path(__file__).parent / "rules.md").read_text()
            system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
            anthropic.Anthropic().messages.create(
                model="claude-sonnet-4-6", max_tokens=9, system=system,
                messages=[{"role": "user", "content": question}],
            )
    """
    project.write({"app.py": source, "rules.md": "Answer politely and cite the policy. " * 400})
    (finding,) = project.findings()
    for end in ("low", "high"):
        expected = finding["tokens_at_stake"][end] * (1.25 - 0.1) * 3 / 1000
        assert finding["extra_cost"][end] == pytest.approx(expected)
    assert "more per 1,000 calls, if each pays a 1.25x write" in project.run("check").stdout


def test_a_document_of_unknown_size_makes_the_figures_lower_bounds(project):
    source = """
        import time
        import anthropic

        def ask(store, question):
            text = f"It is {time.ctime()}. Answer from this contract: {store.contract()}"
            system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
            anthropic.Anthropic().messages.create(
                model="claude-sonnet-4-6", system=system,
                messages=[{"role": "user", "content": question}],
            )
    """
    (finding,) = project.write({"app.py": source}).findings()
    assert finding["tokens_at_stake"]["at_least"] is finding["extra_cost"]["at_least"] is True
    assert finding["extra_cost"]["per_thousand_tokens"] == 3.45
