"""No credential is stored or printed, and a change to one still shows."""

import json

import pytest
from captures import (
    RULES,
    chat,
    claude,
    converse,
    gemini,
    in_short,
    lines,
    replay,
    replay_files,
    responses,
    run_pytest,
    text,
    tool,
    verdicts,
)


def shell(secret):
    policy = {"type": "allowlist", "domain_secrets": [{"name": "KEY", "value": secret}]}
    return responses(RULES, "Hi", tools=[{"type": "shell", "environment": {"network": policy}}])


def document(url):
    source = {"type": "url", "url": url}
    return claude([], [{"type": "document", "source": source}, text(RULES, True), text("Hi")])


def called(arguments):
    call = {"type": "function_call", "name": "get", "arguments": arguments}
    return responses(RULES) | {"input": [call]}


def bodies(s):
    mcp = {"type": "mcp", "server_url": f"https://a.test/{s}/mcp", "headers": {"x": s}}
    return [
        shell(s),
        document(f"https://a.test/a.pdf?sig={s}"),
        document(f"https://me:{s}@a.test/a.pdf#token={s}"),
        claude(f"Fetch (https://a.test/a?b=1&sig={s}) or postgres://me:{s}@db.\n{RULES}"),
        called(f'{{"url": "https:\\/\\/a.test\\/a?b=1\\u0026sig={s}"}}'),
        responses(RULES, "Hi", tools=[mcp]),
        chat(data_sources=[{"type": "search", "parameters": {"authentication": {"key": s}}}]),
        chat(aws_secret_access_key=s, a_name_nobody_knows={"text": s}),
        chat(text={"format": {"type": "text", "pin": s}}),
        claude([text(RULES, True, key=s) | {"session": s}]),
        converse(RULES, "Hi") | {"additionalModelRequestFields": {"key": s}},
        gemini(RULES, "Hi") | {"tools": [{"retrieval": {"externalApi": {"apiAuth": s}}}]},
    ]


PAIRS = list(zip(bodies("SEKRET-one"), bodies("SEKRET-two"), strict=True))
TESTS = """
    import json, httpx2, pytest

    @pytest.mark.parametrize("pair", json.load(open("pairs.json")))
    def test_it(prompt_cache, pair):
        client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200)))
        while pair:
            client.post("http://127.0.0.1/model/claude-sonnet-4-6/invoke", json=pair.pop())
        prompt_cache.assert_reused()
"""


def test_the_log_and_a_failing_test_show_none(project):
    project.write({"pairs.json": json.dumps(PAIRS)})
    printed = run_pytest(project, TESTS, "--prompt-cache-log", "log.jsonl").stdout
    log = project.read("log.jsonl")
    assert log.count('"prompt_cache_log": 2') == 2 * len(PAIRS)
    assert "a.pdf?<digest" in printed and "SEKRET" not in printed + log


@pytest.mark.parametrize("pair", PAIRS)
def test_replay_prints_none(project, pair):
    outcomes = replay(project, *pair)
    assert "SEKRET" not in str(outcomes) + project.run("replay", "log.jsonl").output


def test_a_change_still_shows(project):
    assert verdicts(project, *PAIRS[0]) == [1, "first", "lost PFX201 tools"]
    assert verdicts(project, *PAIRS[1]) == [1, "first", "lost PFX105 text"]
    assert verdicts(project, PAIRS[1][0], PAIRS[1][0]) == [0, "first", "kept"]


def test_a_new_token_for_an_mcp_server_changes_no_prompt(project):
    tools = ([{"type": "mcp", "server_label": "shop", "authorization": token}] for token in "ab")
    sent = [responses(RULES, "Hi", tools=each) for each in tools]
    assert verdicts(project, *sent) == [0, "first", "kept"]


def test_a_schema_is_prompt_text_whatever_its_names(project):
    schemas = ({"properties": {"password": {"description": words}}} for words in ("Old", "New"))
    _, outcomes = replay(
        project, *(claude(tools=[tool("a") | {"input_schema": s}]) for s in schemas)
    )
    assert outcomes[1]["difference"]["later"] == "New"


def test_a_log_of_version_1_opens_and_shows_none(project):
    head = {"prompt_cache_log": 1, "test": "t", "dialect": "openai", "model": None}
    project.write({"old.jsonl": lines(head | {"request": body} for body in PAIRS[0])})
    code, outcomes = replay_files(project, "old.jsonl")
    assert (code, list(map(in_short, outcomes))) == (1, ["first", "lost PFX201 tools"])
    assert "SEKRET" not in str(outcomes)
