"""The plugin changes nothing of what a test does, whatever that test mocks."""

import re

import pytest
from captures import run_pytest

TESTS = """
    import asyncio, dataclasses, inspect, json, os
    from unittest import mock
    from urllib.request import OpenerDirector, urlopen
    import aiohttp, httpx2, pytest, requests

    URL = "http://127.0.0.1/v1/messages"
    BODY = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "Hi"}]}

    async def by_aiohttp():
        async with aiohttp.ClientSession() as session:
            return session.post(URL, json=BODY)

    CLIENTS = {  # the method that is mocked, a call of it, and whether that is recorded
        "requests": (requests.Session, "send", lambda: requests.post(URL, json=BODY), True),
        "httpx": (httpx2.Client, "send", lambda: httpx2.Client().post(URL, json=BODY), True),
        "aiohttp": (aiohttp.ClientSession, "post", lambda: asyncio.run(by_aiohttp()), False),
        "urllib": (OpenerDirector, "open", lambda: urlopen(URL), False),
    }
    BEFORE = {name: vars(row[0])[row[1]] for name, row in CLIENTS.items()}

    @pytest.fixture(params=CLIENTS)
    def client(request):
        owner, name, *_ = CLIENTS[request.param]
        assert vars(owner)[name] is BEFORE[request.param]  # as the last test left it
        return CLIENTS[request.param]

    @pytest.fixture(params=["plain", "autospec", "function"])
    def mocked(request, client):
        new = {"function": {"new": lambda *_, **__: "ok"}, "plain": {"return_value": "ok"}}
        options = new.get(request.param, {"autospec": True, "return_value": "ok"})
        with mock.patch.object(*client[:2], **options) as made:
            yield made

    def check(client, mocked, prompt_cache):
        owner, name, call, is_recorded = client
        assert call() == "ok" and vars(owner)[name] is mocked
        if isinstance(mocked, mock.Mock):
            assert not isinstance(mocked.call_args.args[0], owner)
        assert prompt_cache.requests == [BODY] * is_recorded

    def test_mock_first(client, mocked, prompt_cache):
        check(client, mocked, prompt_cache)

    def test_fixture_first(client, prompt_cache, mocked):
        check(client, mocked, prompt_cache)

    def test_mock_ends_later(client, monkeypatch, prompt_cache):
        monkeypatch.setattr(*client[:2], mock.Mock())

    def test_mock_ends_sooner(client, monkeypatch, request):
        monkeypatch.setattr(*client[:2], lambda *_, **__: "ok")
        request.getfixturevalue("prompt_cache")
        monkeypatch.undo()

    def post(respond=lambda _: httpx2.Response(200), **options):
        return httpx2.Client(transport=httpx2.MockTransport(respond)).post(URL, **options)

    def test_spy(client, prompt_cache):
        send = httpx2.Client.send
        with mock.patch.object(httpx2.Client, "send", autospec=True, side_effect=send):
            post(json=BODY)
        assert prompt_cache.requests == [BODY]

    @pytest.mark.parametrize("depth", [600, 100_000])
    def test_deep_body(prompt_cache, depth):
        deep = json.dumps(BODY).replace('"Hi"', "[" * depth + "]" * depth)
        assert post(content=deep).status_code == 200
        with pytest.raises(AssertionError, match="nested too deeply"):
            prompt_cache.assert_reused()

    def test_frozen_error(prompt_cache):
        @dataclasses.dataclass(frozen=True)
        class Refused(Exception):
            pass

        with mock.patch.object(requests.adapters.HTTPAdapter, "send", side_effect=Refused):
            with pytest.raises(Refused):
                requests.post(URL, json=BODY)

    def test_empty_environment():
        with mock.patch.dict(os.environ, clear=True):
            post(json=BODY)
"""


@pytest.mark.parametrize("flags", [(), ("--prompt-cache-log", "log.jsonl")])
def test_mocks_work_as_they_do_without_it(project, flags):
    result = run_pytest(project, TESTS, *flags)
    assert result.returncode == 0 and re.search(r"^40 passed", result.stdout, re.M), result.stdout
    if flags:
        assert "left out a request: its body is nested too deeply" in result.stdout
        assert "test_empty_environment" in project.read("log.jsonl")
