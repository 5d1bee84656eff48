"""`prefixlint tokens --exact`, through the real SDK, against a server on the loopback address."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COUNTS = ".prefixlint-tokens.json"
EXACT = ("tokens", "--exact", "--model", "claude-opus-5")
SILENCE = (0, None)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.path, body))
        answers = self.server.answers
        status, answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if (status, answer) == SILENCE:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.answers = [], [(200, {"input_tokens": 515})]
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def prompts(project):
    return project.write({"a.md": "Secret recipe.", "b.md": "Another.", "c.md": "A third."})


def test_a_count_is_announced_stored_without_text_and_used_offline(prompts, api):
    result = prompts.run(*EXACT, "a.md")
    assert f"1 prefix to count_tokens at 127.0.0.1:{api.server_port}" in result.stderr
    assert "a.md (claude-opus-5): 1 system block" in result.stderr
    ((path, body),) = api.received
    assert path == "/v1/messages/count_tokens"
    assert body["system"] == [{"type": "text", "text": "Secret recipe."}]
    stored = json.loads(prompts.read(COUNTS))
    assert (stored["version"], list(stored["counts"][0])) == (1, ["model", "hash", "tokens"])

    assert prompts.run(*EXACT, "a.md").stderr.startswith("Nothing to send")
    offline = prompts.run("tokens", "a.md", "--model=claude-opus-5").stdout
    assert offline.split()[-4:] == ["515", "exact", "512", "above"]
    assert len(api.received) == 1
    assert "exact" not in prompts.run("tokens", "a.md", "--model=claude-opus-5-5").stdout


def test_nothing_behind_the_last_marker_is_sent(project, api):
    system = [{"type": "text", "text": "Rules.", "cache_control": {"type": "ephemeral"}}]
    body = {"system": system, "messages": [{"role": "user", "content": "private"}]}
    project.write({"body.json": json.dumps(body)}).run(*EXACT, "body.json")
    assert api.received[0][1] == {
        "model": "claude-opus-5",
        "system": [{"type": "text", "text": "Rules."}],
        "messages": [{"role": "user", "content": "."}],
    }


def test_a_deployment_is_counted_as_the_model_it_stands_for(prompts, api):
    prompts.write({"prefixlint.toml": '[[models]]\nid = "prod"\nlike = "claude-opus-5"'})
    prompts.run("tokens", "--exact", "--model=prod", "a.md")
    assert api.received[0][1]["model"] == "claude-opus-5"


def test_a_dry_run_sends_nothing(prompts, api):
    assert "Would send" in prompts.run(*EXACT, "--dry-run", "a.md").stderr
    assert api.received == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, {}), "answered 401: the API key was refused"),
        ((429, {}), "answered 429: the rate limit was reached"),
        ((400, {"error": {"message": "bad tool"}}), "answered 400: bad tool"),
        ((200, {}), "answered with no count"),
        ((200, b"<html>"), "answered with broken JSON"),
        (SILENCE, "timed out after 0.05 s"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_file_whole(prompts, api, answer, message):
    prompts.run(*EXACT, "a.md")
    before, api.answers = prompts.read(COUNTS), [answer]
    result = prompts.run(*EXACT, "b.md", f"--timeout={0.05 if answer == SILENCE else 30}")
    assert result.exit_code == 2
    assert message in result.stderr
    assert prompts.read(COUNTS) == before


def test_the_counts_ahead_of_a_failure_are_kept(prompts, api):
    api.answers.append((429, {}))
    assert "Stored the 1 count before it" in prompts.run(*EXACT, "a.md", "b.md", "c.md").stderr
    assert len(json.loads(prompts.read(COUNTS))["counts"]) == 1


def test_a_missing_key(prompts, api, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = prompts.run(*EXACT, "a.md")
    assert (result.exit_code, api.received) == (2, [])
    assert "set ANTHROPIC_API_KEY" in result.stderr


def test_a_missing_extra(prompts, api, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.delitem(sys.modules, "prefixlint.prompt.tokens.count_api", raising=False)
    result = prompts.run(*EXACT, "a.md")
    assert result.exit_code == 2
    assert "`exact` extra" in result.stderr


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ("a.md", "--model=gpt-5"), "Claude only"),
        (
            {"b.json": '{"messages": [{"role": "system", "content": "Hi"}]}'},
            ("a.md", "b.json"),
            "Anthropic's Messages format",
        ),
        ({COUNTS: '{"version": 2}'}, ("a.md",), "format version 2"),
        ({COUNTS: '{"version": 1, "cou'}, ("a.md",), "cannot read the exact counts"),
        ({COUNTS: "{\n<<<<<<< HEAD\n"}, ("a.md",), "merge conflict"),
    ],
)
def test_bad_input_stops_before_anything_is_sent(prompts, api, files, arguments, message):
    result = prompts.write(files).run(*EXACT, *arguments)
    assert (result.exit_code, api.received) == (2, [])
    assert message in result.stderr


APPLICATION = """
    import anthropic

    def ask(question):
        client = anthropic.Anthropic()
        system = [{"type": "text", "text": "RULES", "cache_control": {"type": "ephemeral"}}]
        turn = {"role": "user", "content": question}
        client.messages.create(model="claude-opus-5", max_tokens=9, system=system, messages=[turn])
""".replace("RULES", "Answer politely and cite the policy. " * 39)


@pytest.mark.parametrize(("count", "severities"), [(511, ["warning"]), (512, [])])
def test_the_projects_own_prefixes_make_the_minimum_check_exact(project, api, count, severities):
    def found():
        return [finding["severity"] for finding in project.findings("--select=PFX401")]

    project.write({"app.py": APPLICATION})
    assert found() == ["note"]
    api.answers = [(200, {"input_tokens": count})]
    assert "app.py:7 (claude-opus-5): 1 system block" in project.run("tokens", "--exact").stderr
    assert found() == severities
    assert len(api.received) == 1


def test_an_exact_count_overrules_an_estimate_that_is_far_off(project, api):
    project.write({"app.py": APPLICATION.replace("the policy. ", "the policy. " * 9)})
    assert project.findings("--select=PFX401") == []
    api.answers = [(200, {"input_tokens": 400})]
    project.run("tokens", "--exact")
    assert [finding["severity"] for finding in project.findings("--select=PFX401")] == ["warning"]


def test_tools_and_turns_of_a_project_keep_their_count(project, api):
    source = """
        import anthropic

        TOOL = {"name": "find", "description": "Find a part.", "input_schema": {"type": "object"}}
        MANUAL = {"type": "text", "text": "A manual.", "cache_control": {"type": "ephemeral"}}

        def ask(question):
            parts = [{"type": "text", "text": "Read:"}, MANUAL, {"type": "text", "text": question}]
            anthropic.Anthropic().messages.create(
                model="claude-sonnet-5", max_tokens=9, tools=[TOOL], system="Be brief.",
                messages=[{"role": "user", "content": parts}],
            )
    """
    project.write({"app.py": source}).run("tokens", "--exact")
    ((_, body),) = api.received
    assert body["tools"][0]["name"] == "find"
    assert [block["text"] for block in body["messages"][0]["content"]] == ["Read:", "A manual."]
    (finding,) = project.findings("--select=PFX401")
    assert finding["tokens_at_stake"] == {"low": 515, "high": 515}
