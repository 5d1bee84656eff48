"""The plugin in a pytest run of its own."""

from captures import claude, replay_files, run_pytest

TESTS = f"""
    import sys

    def ask(now):
        import httpx2

        body = {claude()!r}
        body["system"][0]["text"] = f"It is {{now}}. " + body["system"][0]["text"]
        client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200)))
        client.post("http://127.0.0.1/v1/messages?key=s3cret", json=body, headers={{"a": "s3cret"}})

    def test_idle():
        ours = {{name for name in sys.modules if name.startswith("prefixlint.")}}
        assert {{name.rpartition(".")[2] for name in ours}} == {{"observe", "replay", "plugin"}}
        assert not {{"httpx2", "msgspec", "tiktoken", "yaml", "click"}} & set(sys.modules)

    def test_with_the_fixture(prompt_cache):
        ask("09:00")
        ask("09:01")
        prompt_cache.assert_reused()

    def test_without_it():
        ask("09:02")

    def test_nothing_stays_patched():
        import httpx2

        assert not hasattr(httpx2.Client.send, "__wrapped__")
"""


def test_it_acts_only_in_a_test_that_asks_for_it(project):
    printed = run_pytest(project, TESTS).stdout
    assert "1 failed, 3 passed" in printed and "written at test_app.py:7:" in printed


def test_the_log_has_every_request_of_a_run(project):
    project.write({"out/sent.jsonl": '{"prompt_cache_log": 1, "of": "an earlier run"}\n'})
    run_pytest(project, TESTS, "--prompt-cache-log", "out/sent.jsonl", "-k", "with")
    log = project.read("out/sent.jsonl")
    assert "test_app.py::test_without_it" in log and "s3cret" not in log and "earlier" not in log
    code, outcomes = replay_files(project, "out/sent.jsonl")
    assert (code, [outcome["reuse"] for outcome in outcomes]) == (1, ["first", "lost", "first"])
    assert (
        "\ntest_app.py::test_without_it\n    3  first"
        in project.run("replay", "out/sent.jsonl").stdout
    )


def test_an_empty_log_says_what_can_be_recorded(project):
    printed = run_pytest(project, TESTS, "--prompt-cache-log", "log", "-k", "patched").stdout
    result = project.run("replay", "log")
    assert "DSPy" in printed and "DSPy" in result.stderr and result.exit_code == 2


def test_the_log_overwrites_no_other_file(project):
    result = run_pytest(project, TESTS, "--prompt-cache-log", "test_app.py")
    assert result.returncode == 4 and "not a prompt cache log" in result.stderr
    assert "def test_idle" in project.read("test_app.py")
