"""What is advised, priced and fixed, where the wrong choice would lead to another finding."""

import pytest
from oracle import run_program

HEAD = """import json, time, uuid, anthropic, openai
RULES = "Answer politely, cite the handbook, and never guess an order number. " * 400
DOCS = [{"title": "parcel"}, {"title": "refund"}]
MARK = {"type": "ephemeral"}
TRACK = {"name": "track", "input_schema": {}}
REFUND = {"name": "refund", "input_schema": {}, "cache_control": MARK}
def marked(text):
    return {"type": "text", "text": text, "cache_control": MARK}
def user(content):
    return {"role": "user", "content": content}
def send(turns, **more):
    create = anthropic.Anthropic().messages.create
    return create(model="claude-sonnet-4-6", max_tokens=9, messages=turns, **more)
"""


def findings(project, source):
    return project.write({"app.py": HEAD + source}).findings()


@pytest.mark.parametrize(
    ("parameters", "dumped", "code"),
    [
        ("context, question", "context", "PFX103"),
        ("context, question", "[d for d in context.docs if d['is_public']]", "PFX103"),
        ("context, question", "context.search(question)", "PFX105"),
        ("context, question", "[d for d in context.docs if question in d['title']]", "PFX105"),
        ("question", "{'hits': [d for d in DOCS if d['title'] in question]}", "PFX105"),
        ("context, question", "{**context, 'now': time.time()}", "PFX101"),
    ],
)
def test_sorted_keys_are_advised_only_for_steady_content(project, parameters, dumped, code):
    system = f"[marked(json.dumps({dumped}) + RULES)]"
    source = f"def ask({parameters}):\n    send([user(question)], system={system})\n"
    assert [finding["code"] for finding in findings(project, source)] == [code]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("send([user(given['text'])], system=[marked(json.dumps(given) + RULES)])", "PFX105"),
        ("send([user(given['text'])], system=[marked(json.dumps(given['a']) + RULES)])", "PFX103"),
        ("send(given, system=[marked(json.dumps(given) + RULES)])", "PFX105"),
        (
            "given['id'] = str(uuid.uuid4())\n"
            "    send([user(input())], system=[marked(json.dumps(given) + RULES)])",
            "PFX102",
        ),
    ],
)
def test_a_dump_of_a_whole_record_varies_with_any_part_of_it(project, body, code):
    assert [one["code"] for one in findings(project, f"def ask(given):\n    {body}\n")] == [code]


@pytest.mark.parametrize(
    ("system", "history", "has_prompt", "is_open"),
    [
        ("[marked(RULES)]", "", True, False),
        ("RULES", "cache_control=MARK", True, True),
        ("RULES", "", False, False),  # only the tools were ever cached
    ],
)
def test_a_change_of_tools_is_priced_with_all_that_it_loses(
    project, system, history, has_prompt, is_open
):
    source = f"""def chat(questions):
    turns = []
    for question in questions:
        turns.append(user(question))
        tools = [TRACK, REFUND] if "parcel" in question else [REFUND]
        send(turns, tools=tools, system={system}, {history})
"""
    [stake] = [f["tokens_at_stake"] for f in findings(project, source) if f["code"] == "PFX201"]
    assert (stake["low"] > 4000, stake.get("at_least", False)) == (has_prompt, is_open)


def test_with_longest_match_the_price_takes_in_a_document_in_the_turn(project):
    source = """def ask(question):
    tools = [TRACK] if "parcel" in question else [{"name": "refund"}]
    turns = [user(RULES + question)]
    openai.OpenAI().chat.completions.create(model="gpt-5.5", tools=tools, messages=turns)
"""
    [finding] = findings(project, source)
    assert finding["tokens_at_stake"]["low"] > 4000


TOOL_LOOP = """def solve(task):
    turns = [user(%s)]
    while True:
        reply = send(turns, system=[marked(RULES)], cache_control=MARK)
        if reply.stop_reason != "tool_use":
            return reply
        turns.append({"role": "assistant", "content": reply.content})
        turns.append(user([{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]))
"""


def test_a_clock_may_end_the_message_that_starts_a_tool_loop(project):
    assert findings(project, TOOL_LOOP % 'f"{task} {time.ctime()}"') == []
    assert run_program(project.root).reuses_cache


def test_a_clock_in_a_marked_document_of_that_message_moves_behind_the_marker(project):
    turn = '[marked(f"{time.ctime()} {RULES}"), {"type": "text", "text": task}]'
    [finding] = findings(project, TOOL_LOOP % turn)
    assert finding["help"].endswith("into a block of its own after the marker")


@pytest.mark.parametrize(("start", "is_split"), [("    turns = []\n", False), ("", True)])
def test_the_fix_splits_a_block_only_where_the_help_says_so(project, start, is_split):
    """Behind a history's future marker, the new block would be the next finding."""
    turns = "turns" if start else "[user(question)]"
    source = f"""def chat(questions):
{start}    for question in questions:
        {"turns.append(user(question))" if start else "pass"}
        text = f"{{RULES}} It is {{time.ctime()}}."
        send({turns}, system=[{{"type": "text", "text": text, "cache_control": MARK}}])
"""
    [finding] = [one for one in findings(project, source) if one["code"] == "PFX101"]
    assert ("an unmarked system block" in finding["help"]) == bool(finding["fix"]) == is_split
    if is_split:
        assert project.findings("--fix", "--unsafe-fixes") == []
        assert run_program(project.root).reuses_cache


def test_a_last_step_keeps_its_tools_in_the_provider_s_own_way(project):
    source = """def solve(task):
    turns = [user(task)]
    for step in range(9):
        reply = CALL(turns, tools=[TRACK] if step < 8 else [])
        turns.append({"role": "assistant", "content": reply.content})
def gpt(turns, **more):
    return openai.OpenAI().chat.completions.create(model="gpt-5.5", messages=turns, **more)
"""
    for call, may_choose in (("gpt", True), ("send", False)):
        found = findings(project, source.replace("CALL", call))
        [text] = [finding["help"] for finding in found if finding["code"] == "PFX201"]
        assert ('`tool_choice="none"`' in text) == may_choose


def test_a_prompt_too_short_to_cache_is_not_told_to_add_a_marker(project):
    source = 'def ask(question):\n    send([user(question)], system=f"It is {time.ctime()}.")\n'
    [finding] = findings(project, source)
    assert "cache_control" not in finding["help"] and "reaches 1,024 tokens" in finding["help"]
