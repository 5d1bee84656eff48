"""The oracle against the providers' documented behaviour, so that it can be trusted as a judge."""

import pytest

from oracle import ProgramError, run_program
from oracle.cache import Call, replay
from oracle.fixed_text import unsent_text

LONG = "A sentence of the handbook. " * 300
SHORT_LIVED = {"type": "ephemeral"}
LONG_LIVED = {"type": "ephemeral", "ttl": "1h"}


def text(content, marker=None):
    return {"type": "text", "text": content} | ({"cache_control": marker} if marker else {})


def user(*content):
    return {"role": "user", "content": list(content)}


def claude(*system, time=0, **body):
    defaults = {"model": "claude-sonnet-4-6", "messages": [user(text("Hello"))]}
    return Call("/v1/messages", {**defaults, "system": list(system), **body}, time=time)


def gpt(model, instructions, *turns, **body):
    messages = [user(text(turn)) for turn in turns]
    body |= {"model": model, "instructions": instructions, "input": messages}
    return Call("/v1/responses", body)


def last_reads(*calls):
    return replay(calls)[-1].read > 0


def test_claude_stores_only_at_markers():
    marked, unmarked = claude(text(LONG, SHORT_LIVED)), claude(text(LONG))
    assert last_reads(marked, marked)
    assert not last_reads(unmarked, marked)


def test_a_change_at_the_end_of_a_marked_block_loses_all_of_it():
    assert not last_reads(*(claude(text(LONG + end, SHORT_LIVED)) for end in "ab"))
    assert last_reads(*(claude(text(LONG, SHORT_LIVED), text(end)) for end in "ab"))


@pytest.mark.parametrize(("added", "found"), [(19, True), (20, False)])
def test_a_marker_looks_back_twenty_positions(added, found):
    later = claude(text(LONG), messages=[user(*[text("More")] * added)], cache_control=SHORT_LIVED)
    assert last_reads(claude(text(LONG, SHORT_LIVED)), later) == found


def test_parallel_tool_results_are_one_position():
    results = [{"type": "tool_result", "tool_use_id": str(n)} for n in range(30)]
    later = claude(text(LONG), messages=[user(*results)], cache_control=SHORT_LIVED)
    assert last_reads(claude(text(LONG, SHORT_LIVED)), later)


@pytest.mark.parametrize(
    ("marker", "times", "alive"),
    [
        (SHORT_LIVED, (0, 301), False),
        (SHORT_LIVED, (0, 250, 500), True),
        (LONG_LIVED, (0, 3000), True),
    ],
)
def test_an_entry_expires_unless_it_is_read(marker, times, alive):
    assert last_reads(*(claude(text(LONG, marker), time=time) for time in times)) == alive


def test_tool_choice_loses_the_messages_and_keeps_the_system_prompt():
    calls = [
        claude(text(LONG, SHORT_LIVED), cache_control=SHORT_LIVED, tool_choice={"type": choice})
        for choice in ("auto", "any")
    ]
    first, second = replay(calls)
    assert 0 < second.read < first.stored


def test_deferred_tools_are_outside_the_key():
    plain = claude(text(LONG, SHORT_LIVED))
    for deferred in (True, False):
        tools = [{"name": "search", "defer_loading": deferred}]
        assert last_reads(plain, claude(text(LONG, SHORT_LIVED), tools=tools)) == deferred


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (claude(*[text(LONG, SHORT_LIVED)] * 4, cache_control=SHORT_LIVED), "5 markers"),
        (claude(text(LONG, SHORT_LIVED), cache_control=LONG_LIVED), "1h marker after"),
        (claude(text(LONG, {"type": "ephemeral", "ttl": "30m"})), "no such marker"),
        (claude(text("", SHORT_LIVED)), "cannot hold"),
        (gpt("gpt-5.5", LONG, "Hello", prompt_cache_options={}), "takes no markers"),
    ],
)
def test_invalid_requests_are_rejected(call, reason):
    assert reason in replay([call])[0].rejection


@pytest.mark.parametrize(("model", "reads"), [("gpt-5.5", True), ("gpt-5.6", False)])
def test_a_shared_beginning_is_enough_only_before_gpt_5_6(model, reads):
    assert last_reads(gpt(model, LONG, "One"), gpt(model, LONG, "Two")) == reads


def test_gpt_5_6_follows_a_conversation_unless_caching_is_off():
    for mode, reads in (("implicit", True), ("explicit", False)):
        options = {"prompt_cache_options": {"mode": mode}}
        calls = (
            gpt("gpt-5.6", LONG, "One", **options),
            gpt("gpt-5.6", LONG, "One", "Two", **options),
        )
        assert last_reads(*calls) == reads


@pytest.mark.parametrize(
    ("claimed", "unsent"),
    [
        (["Be ", "brief"], None),
        (["brief", "Be "], "Be "),
        (["Be  brief"], "Be  brief"),
        (["brief.Be"], "brief.Be"),
        (["Hello"], "Hello"),
    ],
)
def test_fixed_text_must_be_in_its_section_in_order(claimed, unsent):
    parts = [{"text": part, "lifetime": "fixed", "optional": False} for part in claimed]
    request = {"blocks": [{"section": "system", "optional": False, "parts": parts}]}
    assert unsent_text([request], [claude(text("Be brief."), text("Bear with me."))]) == unsent


def test_a_script_runs_once_in_each_process(project):
    script = """
        import openai
        openai.responses.create(model="gpt-5.5", instructions="Be brief. " * 900, input="Hello")
    """
    run = run_program(project.write({"script.py": script}).root, "script")
    assert run.reuses_cache
    assert [call.process for call in run.calls] == [0, 1]


@pytest.mark.parametrize(
    ("body", "message"), [("sorted([1, question])", "TypeError"), ("pass", "sent no request")]
)
def test_a_program_that_fails_or_sends_nothing_gets_no_verdict(project, body, message):
    project.write({"app.py": f"def ask(question):\n    {body}\n"})
    with pytest.raises(ProgramError, match=message):
        run_program(project.root)
