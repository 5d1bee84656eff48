"""Conversations that the provider holds."""

import json
from pathlib import Path

import pytest
import yaml
from captures import (
    CLOCKS,
    MARKER,
    QUESTIONS,
    RULES,
    claude,
    gemini,
    interaction,
    replay,
    replay_files,
    responses,
    text,
    verdicts,
)

FIRST, SECOND, THIRD = QUESTIONS


def create(system=RULES, **options):
    return claude(system, FIRST, cache_control=MARKER, thread={"type": "create"}, **options)


def go_on(previous, turn="Go on.", **options):
    thread = {"type": "continue", "previous_message_id": previous}
    return claude([], turn, **{"cache_control": MARKER, "thread": thread} | options)


def answered(body, name):
    return {"request": body, "response": {"id": name}}


def test_a_recorded_tool_runner(project):
    code, outcomes = replay_files(
        project, str(Path(__file__).with_name("inputs") / "tool_runner.jsonl")
    )
    assert (code, [o["continues"] for o in outcomes]) == (0, [None, 1, 2, 3])
    assert [o["reuse"] for o in outcomes] == ["first", "kept", "kept", "kept"]


@pytest.mark.parametrize("turn", ["Go on.", "Timetable {}\n" + RULES], ids=["short", "long"])
def test_a_thread_is_kept(project, turn):
    sent = [create(), *(go_on(f"msg_{n}", turn.format(n)) for n in range(3))]
    assert verdicts(project, *sent) == [0, "first", "kept", "kept", "kept"]


@pytest.mark.parametrize(
    ("body", "link"),
    [(responses, "previous_response_id"), (interaction, "previous_interaction_id")],
)
def test_instructions_are_sent_again(project, body, link):
    def after(old, new):
        return verdicts(project, body(old, FIRST), body(new, SECOND, **{link: "1"}))

    assert after(RULES, RULES) == [0, "first", "kept"]
    assert after(*(f"{now}\n{RULES}" for now in CLOCKS[:2])) == [1, "first", "lost PFX101 clock"]
    assert after(RULES, f"Be brief.\n{RULES}") == [0, "first", "unknown"]


def test_a_developer_message_behind_held_text_is_no_system_prompt(project):
    def body(words, **options):
        turns = [{"role": "developer", "content": words}, {"role": "user", "content": FIRST}]
        return {"model": "gpt-6-sol", "input": turns} | options

    later = [body(f"It is {now}.", previous_response_id=now) for now in CLOCKS[:2]]
    assert verdicts(project, body(RULES), *later) == [0, "first", "kept", "kept"]


def test_only_an_id_makes_a_loss_sure(project):
    later = go_on("a", tool_choice={"type": "any"})
    assert verdicts(project, create(), later) == [0, "first", "unknown"]
    assert verdicts(project, answered(create(), "a"), later)[::2] == [1, "partial PFX202 setting"]
    assert verdicts(project, answered(create(), "b"), later) == [0, "first", "unknown"]


@pytest.mark.parametrize(
    "response",
    ['{{"content": [{{"id": "x"}}], "id": "{}"}}', 'data: {{"message": {{"id": "{}"}}}}'],
)
def test_a_cassette_tells_threads_apart(project, response):
    bodies = {"a": create(), "b": create(RULES.upper()), "c": go_on("a"), "d": go_on("b")}
    tape = [
        {
            "request": {"uri": "https://a.test/v1/messages", "body": json.dumps(body)},
            "response": {"body": {"string": response.format(name)}},
        }
        for name, body in bodies.items()
    ]
    project.write({"a.yaml": yaml.safe_dump({"interactions": tape}).encode()})
    assert [o["continues"] for o in replay_files(project, "a.yaml")[1]] == [None, None, 1, 2]


def test_what_is_not_in_sight_is_not_judged(project):
    code, outcomes = replay(project, go_on("a"), go_on("b"), responses("", FIRST, conversation="c"))
    assert (code, {o["reuse"] for o in outcomes}) == (0, {"unknown"})
    assert not any(o["findings"] for o in outcomes)
    assert (
        "`thread` refers to text that is not in sight" in project.run("replay", "log.jsonl").stdout
    )


def test_a_named_conversation(project):
    sent = [
        responses(RULES, q, conversation={"id": c}) for c, q in zip("aba", QUESTIONS, strict=True)
    ]
    _, outcomes = replay(project, *sent)
    assert [(o["reuse"], o["continues"]) for o in outcomes] == [
        ("unknown", None),
        ("kept", None),
        ("kept", 1),
    ]


def test_an_explicit_cache(project):
    sent = [gemini("", q) | {"cachedContent": c} for c, q in zip("aab", QUESTIONS, strict=True)]
    bare = [{key: value for key, value in body.items() if "system" not in key} for body in sent]
    assert verdicts(project, *bare) == [0, "unknown", "kept", "unknown"]


def test_a_history_that_is_sent_again_whole_is_not_rewritten(project):
    again = claude(RULES, FIRST, "In Oslo.", SECOND, "No.", THIRD, cache_control=MARKER)
    assert verdicts(project, create(), go_on("a", SECOND), again) == [0, "first", "kept", "unknown"]


@pytest.mark.parametrize(("held", "codes"), [(2, []), (3, ["PFX301"])])
def test_the_markers_of_a_thread_count_towards_the_limit(project, held, codes):
    first = answered(create([text(RULES, True)] * held), "a")
    _, [_, later] = replay(project, first, go_on("a", [text("More.", True), text("Go on.")]))
    assert [finding["code"] for finding in later["findings"]] == codes
