"""What each request reuses, and the cause where it does not."""

import json
from functools import partial

import pytest
from captures import (
    CLOCKS,
    MARKER,
    QUESTIONS,
    RULES,
    chat,
    claude,
    converse,
    gemini,
    interaction,
    replay,
    responses,
    text,
    tool,
    verdicts,
)

PROVIDERS = [claude, chat, responses, converse, gemini, interaction]
FIRST, SECOND, THIRD = QUESTIONS


@pytest.mark.parametrize("body", PROVIDERS)
def test_a_new_question_or_an_appended_turn_is_no_loss(project, body):
    sent = body(RULES, FIRST), body(RULES, SECOND), body(RULES, SECOND, "Yes.", THIRD)
    assert verdicts(project, *sent) == [0, "first", "kept", "kept"]


@pytest.mark.parametrize("body", PROVIDERS)
def test_a_clock_ahead_of_the_rules_loses_them(project, body):
    sent = [body(f"Synced {now}.\n{RULES}", q) for now, q in zip(CLOCKS, QUESTIONS, strict=True)]
    assert verdicts(project, *sent) == [1, "first", "lost PFX101 clock", "lost PFX101 clock"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Tuesday, March 4, 9:05 PM", "Tuesday, March 4, 9:06 PM", "PFX101 clock"),
        ("1930381207.125", "1930381268.5", "PFX101 clock"),
        ("7f9c24e8-3b12-4fef-91e0-56a2d5a246ec", "0b1d66a2-52c0-4d1e-8a7b-9e3f", "PFX102 id"),
        ("1930381207Answer", "1930381268Answer", "PFX101 clock"),
        ("1930381207Af3", "1930381268Bc9", "PFX102 id"),
        ("req_8Hq2LmX0", "req_Zp41vvKa", "PFX102 id"),
        ('{"plan": "pro", "seats": 5}', '{"seats": 5, "plan": "pro"}', "PFX103 key-order"),
        ("billing, refunds, parcels", "parcels, billing, refunds", "PFX104 item-order"),
        ("Ada", "Grace", "PFX105 text"),
    ],
)
def test_kinds_of_difference(project, old, new, cause):
    sent = [claude(f"Context: {value}\n{RULES}") for value in (old, new)]
    assert verdicts(project, *sent) == [1, "first", f"lost {cause}"]


@pytest.mark.parametrize(
    ("tools", "verdict"),
    [
        ([tool("track"), tool("refund")], "kept"),
        ([tool("refund"), tool("track")], "lost PFX104 item-order"),
        ([tool("track")], "lost PFX201 tools"),
        ([tool("track"), tool("refund", "Pay it back.")], "lost PFX201 tools"),
        ([tool("track"), dict(reversed(tool("refund").items()))], "lost PFX103 key-order"),
        ([tool("track"), tool("refund"), tool("rare") | {"defer_loading": True}], "kept"),
    ],
)
def test_tools(project, tools, verdict):
    sent = claude(tools=[tool("track"), tool("refund")]), claude(RULES, SECOND, tools=tools)
    assert verdicts(project, *sent)[1:] == ["first", verdict]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"max_tokens": 5, "stream": True, "metadata": {"user_id": "u1"}}, "kept"),
        ({"tool_choice": {"type": "auto"}}, "kept"),
        ({"tool_choice": {"type": "any"}}, "partial PFX202 setting"),
        ({"model": "claude-sonnet-5"}, "lost PFX202 setting"),
    ],
)
def test_settings_in_one_conversation(project, options, verdict):
    later = claude(RULES, FIRST, "In Oslo.", SECOND, cache_control=MARKER, **options)
    assert verdicts(project, claude(cache_control=MARKER), later)[1:] == ["first", verdict]


@pytest.mark.parametrize(
    ("model", "setting", "is_change"),
    [
        ("claude-sonnet-5-5", {"output_config": {"effort": "high"}}, False),
        ("claude-sonnet-5-5", {"output_config": {"effort": "medium"}}, True),
        (
            "anthropic/claude-opus-5-5",
            {"output_config": {"effort": "medium", "format": None}},
            False,
        ),
        ("claude-opus-5-5", {"output_config": {"effort": "high"}}, True),
        ("claude-opus-5", {"thinking": {"type": "adaptive", "display": "omitted"}}, False),
        ("claude-opus-5", {"thinking": {"type": "disabled"}}, True),
        ("claude-sonnet-4-6", {"thinking": {"type": "disabled"}}, False),
        ("claude-sonnet-4-6", {"thinking": {"type": "adaptive"}}, True),
        (
            "claude-opus-5",
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": False}},
            False,
        ),
        (
            "claude-opus-5",
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
            True,
        ),
        ("gpt-6-sol", {"reasoning": {"effort": "medium", "summary": "auto"}}, False),
        ("gpt-6-sol", {"reasoning": {"effort": "low"}}, True),
        ("gpt-4.1", {"parallel_tool_calls": True, "text": {"format": {"type": "text"}}}, False),
        ("gpt-4.1", {"parallel_tool_calls": False}, True),
    ],
)
def test_a_default_that_is_spelled_out_is_no_change(project, model, setting, is_change):
    body = responses if "gpt" in model else partial(claude, cache_control=MARKER)
    later = body(RULES, FIRST, "In Oslo.", SECOND, model=model, **setting)
    code, _, verdict = verdicts(project, body(RULES, FIRST, model=model), later)
    assert (code, "PFX202" in verdict, verdict == "kept") == (is_change, is_change, not is_change)


@pytest.mark.parametrize(
    "body",
    [
        gemini(RULES, FIRST) | {"cacheControl": {"mode": "OFF"}},
        interaction(RULES, FIRST, cache_control={"mode": "off"}),
    ],
)
def test_gemini_may_be_switched_off(project, body):
    assert verdicts(project, body, body) == [0, "first", "first"]


def test_a_batch(project):
    members = [{"custom_id": now, "params": claude(f"{now}\n{RULES}")} for now in CLOCKS[:2]]
    for record in (
        {"requests": members},
        {"url": "/v1/messages/batches", "body": {"requests": members}},
    ):
        assert verdicts(project, record) == [1, "first", "lost PFX101 clock"]


def test_each_test_of_a_log_has_a_cache_of_its_own(project):
    bodies = {now: claude(f"{now}\n{RULES}") for now in CLOCKS[:2]}
    sent = [{"prompt_cache_log": 2, "test": now, "request": bodies[now]} for now in [*bodies] * 2]
    assert verdicts(project, *sent) == [0, "first", "first", "kept", "kept"]


def test_a_cache_key_for_each_request(project):
    sent = [chat(RULES, question, prompt_cache_key=question) for question in QUESTIONS[:2]]
    assert verdicts(project, *sent) == [1, "first", "lost PFX203 setting"]


def test_a_clock_behind_the_last_marker_is_no_loss(project):
    sent = [claude([text(RULES, True), text(f"It is {now}.")]) for now in CLOCKS[:2]]
    assert verdicts(project, *sent) == [0, "first", "kept clock"]


def test_a_clock_between_two_markers_loses_the_second(project):
    sent = [claude([text(RULES, True), text(f"It is {now}.", True)]) for now in CLOCKS[:2]]
    assert verdicts(project, *sent) == [1, "first", "partial PFX101 clock"]


@pytest.mark.parametrize(
    "later",
    [
        (SECOND, "No.", THIRD, "Yes.", "Thanks."),
        (FIRST, "[cleared]", SECOND, "No.", THIRD, "Yes.", "Thanks."),
    ],
    ids=["window", "edit"],
)
def test_a_rewritten_history(project, later):
    earlier = (FIRST, "In Oslo.", SECOND, "No.", THIRD)
    sent = [claude(RULES, *history, cache_control=MARKER) for history in (earlier, later)]
    assert verdicts(project, *sent) == [1, "first", "partial PFX106 history"]
    assert verdicts(project, claude(RULES, *earlier), claude(RULES, *later))[0] == 0


def test_interleaved_conversations_each_follow_their_own(project):
    def turn(name, count):
        history = [f"{name} says {n}" for n in range(2 * count + 1)]
        return claude(RULES, *history, cache_control=MARKER)

    code, outcomes = replay(project, *(turn(name, n) for n in range(3) for name in ("Ada", "Bo")))
    assert (code, [outcome["nearest"] for outcome in outcomes]) == (0, [None, 1, 1, 2, 3, 4])
    assert [outcome["reuse"] for outcome in outcomes] == ["first"] + ["kept"] * 5


def test_another_prompt_is_a_first_request(project):
    other = "".join(f"Label ticket {n} as urgent only if it says so.\n" for n in range(200))
    sent = claude(RULES, FIRST), claude(other, FIRST), claude(RULES, SECOND)
    assert verdicts(project, *sent) == [0, "first", "first", "kept"]


@pytest.mark.parametrize(
    ("marker", "later", "verdict"),
    [
        ({}, "09:04:00", "kept"),
        ({}, "09:06:00", "lost PFX404"),
        ({"ttl": "1h"}, "09:50:00", "kept"),
    ],
)
def test_an_entry_expires(project, marker, later, verdict):
    body = claude([text(RULES, True, **marker)])
    sent = [{"timestamp": f"2031-03-04T{time}Z", "body": body} for time in ("09:00:00", later)]
    assert verdicts(project, *sent)[1:] == ["first", verdict]


def test_a_read_renews_an_entry(project):
    sent = [{"time": 1_930_381_200 + 240 * n, "body": claude()} for n in range(3)]
    assert verdicts(project, *sent) == [0, "first", "kept", "kept"]


@pytest.mark.parametrize(("added", "verdict"), [(18, "kept"), (20, "lost PFX305")])
def test_the_lookback(project, added, verdict):
    history = [FIRST, *(f"Turn {n}." for n in range(added))]
    sent = [claude([text(RULES)], *h, cache_control=MARKER) for h in (history[:1], history)]
    assert verdicts(project, *sent)[1:] == ["first", verdict]


def test_a_marked_prefix_under_the_minimum(project):
    sent = [claude("Answer briefly.", question) for question in QUESTIONS[:2]]
    assert verdicts(project, *sent) == [1, "first", "lost PFX401"]


def test_a_marker_on_the_question_alone(project):
    sent = [claude([text(RULES)], question, cache_control=MARKER) for question in QUESTIONS[:2]]
    assert verdicts(project, *sent) == [1, "first", "lost PFX304"]


def test_gpt_5_6_reads_a_fixed_start_only_if_it_is_marked(project):
    marked = [text(RULES) | {"prompt_cache_breakpoint": {"mode": "explicit"}}]
    for system, verdict in ((RULES, "lost PFX304"), (marked, "kept")):
        sent = [chat(system, question, model="gpt-5.6") for question in QUESTIONS[:2]]
        assert verdicts(project, *sent)[1:] == ["first", verdict]


def test_requests_that_ask_for_no_caching_do_not_fail(project):
    sent = [claude([text(RULES)], question) for question in QUESTIONS[:2]]
    assert verdicts(project, *sent) == [0, "first", "lost PFX402"]


@pytest.mark.parametrize(
    ("system", "code"),
    [
        ([text(RULES, True)] * 5, "PFX301"),
        ([text(RULES, True), text("More.", True, ttl="1h")], "PFX302"),
        ([text(RULES, True, ttl="10m")], "PFX303"),
    ],
)
def test_the_rules_on_markers_judge_the_real_body(project, system, code):
    exit_code, [outcome] = replay(project, claude(system))
    assert (exit_code, [finding["code"] for finding in outcome["findings"]]) == (1, [code])


def test_a_request_that_failed_wrote_no_entry(project):
    sent = [{"status": status, "body": json.dumps(claude())} for status in (529, "429", 200, 200)]
    assert verdicts(project, *sent) == [0, "first", "first", "first", "kept"]


def test_an_entry_that_no_marker_asked_for_may_expire(project):
    sent = [{"time": 1_930_381_200 + 200_000 * n, "body": chat()} for n in range(2)]
    assert verdicts(project, *sent) == [0, "first", "lost PFX404"]


def test_a_longest_match_is_read_in_steps(project):
    _, [_, second] = replay(project, chat(), chat(RULES, SECOND))
    assert 0 < second["tokens"]["low"] - second["read_tokens"]["low"] < 256
    assert second["read_tokens"]["low"] % 128 == 0


def test_one_short_turn_in_common_makes_no_conversation(project):
    histories = [
        (FIRST, "In Oslo.", "yes"),
        (SECOND, "Now?", "yes", "Done.", THIRD),
        ("[cleared]", "In Oslo.", "yes", "Done.", THIRD),
    ]
    sent = [claude(RULES, *history, cache_control=MARKER) for history in histories]
    assert verdicts(project, *sent[:2]) == [0, "first", "kept"]
    assert verdicts(project, *sent[::2]) == [1, "first", "partial PFX106 history"]


def test_another_image_is_no_id(project):
    images = [{"type": "image", "source": {"data": letter * 5_000}} for letter in "ab"]
    sent = [claude([], [image, text(RULES, True), text(FIRST)]) for image in images]
    assert verdicts(project, *sent) == [1, "first", "lost PFX105 text"]


def test_the_rules_know_which_api_the_body_is_for(project):
    def codes(body):
        return [finding["code"] for finding in replay(project, body)[1][0]["findings"]]

    options = {"model": "gpt-5.6", "prompt_cache_options": {"prewarm": True}}
    assert codes(chat(**options)) == ["PFX303"]
    assert codes(responses(RULES, FIRST, **options)) == []
    assert codes(claude(cache_control=MARKER, anthropic_version="bedrock-2023-05-31")) == ["PFX303"]
    assert codes(claude(cache_control=MARKER)) == []


def test_a_cache_point_may_move(project):
    sent = [converse(RULES, FIRST), converse(RULES, FIRST, "In Oslo.", SECOND)]
    for body in sent:
        body["messages"][-1]["content"].append({"cachePoint": {"type": "default"}})
    code, [first, second] = replay(project, *sent)
    assert (code, second["findings"], second["read_tokens"]) == (0, [], first["tokens"])


def test_nova_reads_no_more_than_it_caches(project):
    nova = {"modelId": "us.amazon.nova-pro-v1:0"}
    _, outcomes = replay(project, *(converse(RULES * 12, q) | nova for q in QUESTIONS[:2]))
    assert outcomes[1]["read_tokens"] == {"low": 20_000, "high": 20_000}
    assert outcomes[1]["tokens"]["low"] > 20_000
