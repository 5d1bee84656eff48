"""Help must name only what the model and the API take."""

import json

import pytest

HEAD = """import time, datetime, anthropic, boto3, litellm, openai
RULES = "Answer politely, cite the handbook, and never guess an order number. " * 700
TURN = {"role": "user", "content": [{"type": "text", "text": "Report."}]}
"""
MARKED = '{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral"}}'
BREAKPOINT = '{"type": "text", "text": RULES, "prompt_cache_breakpoint": {"mode": "explicit"}}'
CALLS = {
    "converse": 'boto3.client("bedrock-runtime").converse(modelId=MODEL, messages=[TURN], '
    'system=[{"text": RULES}, {"cachePoint": {"type": "default"}}])',
    "invoke": "anthropic.AnthropicBedrock().messages.create(model=MODEL, messages=[TURN], "
    f"system=[{MARKED}])",
    "litellm": f'litellm.completion(MODEL, [{{"role": "system", "content": [{MARKED}]}}, TURN])',
    "chat": "openai.OpenAI().chat.completions.create(model=MODEL, "
    f'messages=[{{"role": "system", "content": [{BREAKPOINT}]}}, TURN])',
    "responses": "openai.OpenAI().responses.create(model=MODEL, "
    f'input=[{{"role": "system", "content": [{BREAKPOINT}]}}, TURN])',
}


def help_for(project, code, source):
    [finding] = [
        f for f in project.write({"app.py": HEAD + source}).findings() if f["code"] == code
    ]
    return finding["help"]


@pytest.mark.parametrize(
    ("api", "model", "longer"),
    [
        ("converse", "us.anthropic.claude-sonnet-4-6", "1h"),
        ("converse", "us.amazon.nova-pro-v1:0", None),
        ("invoke", "us.anthropic.claude-3-7-sonnet-20250219-v1:0", None),
        ("litellm", "bedrock/us.anthropic.claude-sonnet-4-20250514-v1:0", None),
        ("litellm", "anthropic/claude-sonnet-4-20250514", "1h"),
        ("responses", "gpt-6.2-sol", "12h"),
        ("chat", "gpt-6.2-sol", None),
    ],
)
def test_a_longer_lifetime_is_advised_only_where_there_is_one(project, api, model, longer):
    source = f"MODEL = {model!r}\nwhile True:\n    {CALLS[api]}\n    time.sleep(2700)\n"
    advice = help_for(project, "PFX404", source)
    assert f'"ttl": "{longer}"' in advice if longer else "ttl" not in advice


@pytest.mark.parametrize(
    ("api", "model", "options", "needs_mode"),
    [
        ("chat", "gpt-6.2-sol", "", True),
        ("responses", "gpt-6.2-sol", "", True),
        ("responses", "gpt-6.2-sol", 'prompt_cache_options={"mode": "explicit"}', False),
        ("converse", "us.anthropic.claude-sonnet-4-6", "", False),
    ],
)
def test_a_slow_job_is_told_how_to_stop_paying_for_writes(project, api, model, options, needs_mode):
    call = f"{CALLS[api][:-1]}, {options})"
    source = f"MODEL = {model!r}\nwhile True:\n    {call}\n    time.sleep(86400)\n"
    assert ('"mode": "explicit"' in help_for(project, "PFX404", source)) == needs_mode
    assert "pays a 1.25x write" in " ".join(project.run("check").stdout.split())


@pytest.mark.parametrize(
    ("model", "repeats", "is_cut"),
    [
        ("amazon.nova-pro-v1:0", 3, True),
        ("amazon.nova-pro-v1:0", 1, False),
        ("claude-opus-5", 3, False),
    ],
)
def test_nova_reuses_no_more_than_it_caches(project, model, repeats, is_cut):
    call = CALLS["converse"].replace("RULES", f"RULES * {repeats}")
    project.write({"app.py": f"{HEAD}MODEL = {model!r}\n{call}\n"})
    printed = project.run("explain").stdout
    assert ("partly cached\n  20,000 tokens reused" in printed) == is_cut
    assert ("caches at most 20,000 tokens" in printed) == is_cut


@pytest.mark.parametrize(
    ("options", "may_go_behind"), [("", False), ('prompt_cache_options={"mode": "explicit"}', True)]
)
def test_a_clock_is_sent_behind_the_marker_only_in_explicit_mode(project, options, may_go_behind):
    part = BREAKPOINT.replace("RULES", 'f"{datetime.datetime.now()} {RULES}"')
    source = f"""def ask(history):
    turns = [{{"role": "developer", "content": [{part}]}}, *history]
    openai.OpenAI().responses.create(model="gpt-6.2-sol", input=turns, {options})
"""
    assert ("an unmarked system block" in help_for(project, "PFX101", source)) == may_go_behind


@pytest.mark.parametrize(
    ("model", "ttls"),
    [
        ("claude-sonnet-4-0", {"5m", "1h"}),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", {"5m"}),
        ("us.amazon.nova-pro-v1:0", {"5m"}),
        ("gpt-5.4", {"5m", "24h"}),
        ("gpt-5.4-mini", {"5m"}),
        ("gpt-4o", {"5m"}),
    ],
)
def test_a_row_has_only_the_lifetimes_of_its_platform(project, model, ttls):
    [row] = json.loads(project.run("models", model, "--output-format", "json").stdout)
    assert row["writes"].keys() == ttls
