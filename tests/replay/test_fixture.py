"""The `prompt_cache` fixture, through real SDKs. The `wire` extra has the heavy ones."""

import runpy
from types import SimpleNamespace
from unittest.mock import ANY

import httpx2
import pytest
from captures import (
    CLOCKS,
    MARKER,
    QUESTIONS,
    RULES,
    claude,
    converse,
    replay_files,
    responses,
    text,
)
from local_provider import answer, serving
from senders import KEY, OFFLINE, SENDERS, bedrock, send
from support import REPOSITORY

from prefixlint.observe.replay.plugin import prompt_cache  # noqa: F401

# ruff: noqa: F811
APP = """
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.execute("create table shop (synced, rules)")


    def system_prompt():
        synced, rules = database.execute("select * from shop order by rowid desc").fetchone()
        return f"Stock as of {synced}.\\n{rules}"


    def ask(client, question):
        system = [{"type": "text", "text": system_prompt(), "cache_control": {"type": "ephemeral"}}]
        messages = [{"role": "user", "content": question}]
        client.messages.create(model="claude-sonnet-4-6", system=system, messages=messages)
"""


@pytest.fixture
def pytestconfig(project, monkeypatch):
    """The fixture under test takes the project to be pytest's root folder."""
    monkeypatch.chdir(project.root)
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    return SimpleNamespace(rootpath=project.write({"pyproject.toml": "", "app.py": APP}).root)


@pytest.fixture
def server():
    with serving() as running:
        yield running


def ask_twice(name, url, clocks):
    app = runpy.run_path("app.py")
    for synced, question in zip(clocks, QUESTIONS, strict=False):
        app["database"].execute("insert into shop values (?, ?)", (synced, RULES))
        send(name, url, app["system_prompt"](), question)
    app["database"].close()


def failure(prompt_cache):
    with pytest.raises(AssertionError) as caught:
        prompt_cache.assert_reused()
    return str(caught.value)


def test_check_cannot_see_the_clock(project, pytestconfig):
    assert project.verdicts() == []


@pytest.mark.parametrize("name", SENDERS)
def test_a_clock_from_a_database_fails_with_its_line(prompt_cache, server, name):
    ask_twice(name, server.url, CLOCKS[:2])
    assert len(server.received) == 2 and prompt_cache.requests == server.received
    report = failure(prompt_cache)
    assert "PFX101 a clock changes in the system prompt" in report and KEY not in report
    assert 'written at app.py:9:27\n    9 | return f"Stock as of {synced}.' in report

    prompt_cache.requests.clear()
    ask_twice(name, server.url, CLOCKS[:1] * 2)
    prompt_cache.assert_reused()


def test_the_docs_show_the_real_cause(prompt_cache, server):
    ask_twice("plain_urllib", server.url, CLOCKS[:2])
    cause = failure(prompt_cache).split("\n\n")[2].partition("help:")[0]
    assert "PFX101" in cause and cause in (REPOSITORY / "docs/replay.md").read_text("utf-8")


def run_tools(url, system, question, **options):
    anthropic = pytest.importorskip("anthropic")

    @anthropic.beta_tool
    def fare(city: str) -> str:
        """Look up a fare."""
        return "12.50"

    body = claude(system, question, tools=[fare], **options)
    with anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client:
        client.beta.messages.tool_runner(**body).until_done()


@pytest.mark.filterwarnings("error:prompt_cache")
@pytest.mark.parametrize("options", [{}, {"cache_control": MARKER}, {"thread": False}])
def test_a_tool_runner_passes_until_it_has_a_clock(prompt_cache, server, options):
    run_tools(server.url, RULES, QUESTIONS[0], **options)
    assert ["system" in body for body in server.received] == [True, "thread" in options]
    prompt_cache.assert_reused()

    prompt_cache.requests.clear()
    for now, question in zip(CLOCKS, QUESTIONS, strict=True):
        run_tools(server.url, f"It is {now}.\n{RULES}", question, **options)
    assert "PFX101 a clock changes in the system prompt" in failure(prompt_cache)


def test_a_tool_runner_with_no_marker_fails(prompt_cache, server):
    run_tools(server.url, [text(RULES)], QUESTIONS[0])
    assert "reuse nothing" in failure(prompt_cache)


def test_what_cannot_be_judged_warns_and_passes(prompt_cache):
    for question in QUESTIONS:
        mocked("/v1/responses", json=responses("", question, previous_response_id="resp_old"))
    with pytest.warns(UserWarning, match="could not judge"):
        prompt_cache.assert_reused()


def test_each_request_of_a_batch_is_seen(prompt_cache, server):
    bodies = [claude(f"It is {now}.\n{RULES}") for now in CLOCKS]
    with pytest.importorskip("anthropic").Anthropic(base_url=server.url, api_key=KEY) as client:
        client.messages.batches.create(requests=[{"custom_id": "a", "params": b} for b in bodies])
    assert prompt_cache.requests == bodies and "PFX101" in failure(prompt_cache)


def mocked(url, **options):
    def respond(request):
        return httpx2.Response(200, text=answer(request.url.path, False)[1])

    with httpx2.Client(transport=httpx2.MockTransport(respond)) as client:
        return client.post(f"http://127.0.0.1{url}", **options)


def test_a_mock_transport_is_seen_and_still_answers(prompt_cache):
    assert mocked("/v1/messages", json=claude()).json()["role"] == "assistant"
    assert prompt_cache.requests == [claude()]


def test_a_stubbed_boto3_client_is_seen(prompt_cache, server):
    client = bedrock(server.url)
    with pytest.importorskip("botocore.stub").Stubber(client) as stubber:
        stubber.add_client_error("converse")
        with pytest.raises(client.exceptions.ClientError):
            client.converse(**converse(RULES, "Hello"))
    assert (len(prompt_cache.requests), server.received) == (1, [])


def test_a_cassette_is_seen_when_it_plays_and_replay_reads_it(prompt_cache, server, project):
    vcr = pytest.importorskip("vcr")
    for mode in ("all", "none"):
        with vcr.use_cassette("tape.yaml", record_mode=mode):
            ask_twice("plain_requests", server.url, CLOCKS[:2])
    assert prompt_cache.requests == server.received * 2
    _, [_, second] = replay_files(project, "tape.yaml")
    assert (second["difference"]["filename"], second["recorded"]["read"]) == ("app.py", 2_600)


def test_other_traffic_is_left_out(prompt_cache):
    mocked("/v1/messages/count_tokens", json=claude())
    mocked("/v1/embeddings", json={"model": "text-embedding-3-small", "input": "Hello"})
    mocked("/inbox/messages", json={"messages": ["Hello"]})
    mocked("/v1/messages", content=iter([b"an upload"]))
    assert prompt_cache.requests == []
    assert "saw 0 LLM requests" in failure(prompt_cache) and "DSPy" in failure(prompt_cache)
    mocked("/v1/messages", json=claude())
    assert "saw 1 LLM request" in failure(prompt_cache) and "mock" not in failure(prompt_cache)


def test_requests_that_cache_nothing_fail(prompt_cache):
    for question in QUESTIONS:
        mocked("/v1/messages", json=claude([], question))
    assert "reuse nothing" in failure(prompt_cache)


def test_a_credential_in_a_body_is_not_kept(prompt_cache):
    servers = [{"url": f"https://me:{KEY}@127.0.0.1/mcp?key={KEY}", "authorization_token": KEY}]
    mocked("/v1/messages", json=claude(mcp_servers=servers))
    assert prompt_cache.requests == [claude(mcp_servers=ANY)]
    assert KEY not in str(prompt_cache.requests)
