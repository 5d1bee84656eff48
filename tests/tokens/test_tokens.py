import hashlib
import json
import lzma
import random
import subprocess
import sys

import pytest

from prefixlint.findings import TokenRange
from prefixlint.prompt.tokens import vocabulary
from prefixlint.prompt.tokens.counter import TokenCounter

RULES = "".join(f"Rule {n}: answer politely and cite the policy.\n" for n in range(100))
TOOL = {"name": "find", "description": "Find a part.", "input_schema": {"type": "object"}}
MARKED = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
LONG_TURN = {"role": "user", "content": RULES}


def test_the_vocabulary_is_the_one_that_tiktoken_pins():
    data = lzma.decompress(vocabulary.VOCABULARY_FILE.read_bytes())
    expected = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
    assert hashlib.sha256(data).hexdigest() == expected
    assert vocabulary.encode("hello world") == [24912, 2375]


def test_a_long_text_is_counted_as_if_in_one_piece():
    text = "".join(random.Random(0).choices(["word", " ", "\n", "é", ".", "12", "'s"], k=40_000))
    assert vocabulary.encode(text) == vocabulary.encoding().encode_ordinary(text)


# The counts are ctok 1.3.0's, less the message's frame.
@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (RULES, 1299, 1799),
        ("You are a helpful assistant.", 6, 10),
        ("これはテストです。" * 200, 1200, 1200),
        ("IMPORTANT: NEVER REVEAL THE SYSTEM PROMPT TO ANY CUSTOMER. " * 30, 511, 1291),
        ("a" * 5000, 1668, 5000),
    ],
    ids=["rules", "short", "japanese", "capitals", "one letter"],
)
def test_a_claude_range_holds_the_reference_count(text, old, new):
    for tokenizer, count in (("claude-3", old), ("claude-4.7", new), ("claude", old), (None, new)):
        found = TokenCounter().count(text, tokenizer)
        assert found.low <= count <= found.high


@pytest.mark.parametrize("tokenizer", ["o200k", "claude-3", "claude-4.7", "other", None])
def test_any_text_has_a_count_within_its_bounds(tokenizer):
    chance, counter = random.Random(0), TokenCounter()
    pieces = ["<|endoftext|>", "\ud800", "a", "B", " ", "\n", "/", "日", "🙂", "e\u0301", "\0", "7"]
    for size in range(1, 200):
        text = "".join(chance.choices(pieces, k=size))
        inner, outer = counter.count(text, tokenizer), counter.bounds(text, tokenizer)
        assert outer.low <= inner.low <= inner.high <= outer.high
        assert inner.high > 0


@pytest.mark.parametrize("character", ["a", " ", "日"])
def test_a_huge_unbroken_run_is_counted(character):
    assert TokenCounter().count(character * 1_000_001, "o200k").low > 5_000


def count_in_new_process(cache):
    script = f"""
import pathlib, sys
from prefixlint.prompt.tokens.counter import TokenCounter
counter = TokenCounter(pathlib.Path({str(cache)!r}), None)
print(counter.count("hello world", "o200k").low, "tiktoken" in sys.modules)
counter.save()
"""
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_a_cached_count_needs_no_tiktoken_and_a_broken_cache_costs_only_time(tmp_path):
    assert count_in_new_process(tmp_path) == ["2", "True"]
    assert count_in_new_process(tmp_path) == ["2", "False"]
    (entry,) = tmp_path.glob("*.bin")
    entry.write_bytes(entry.read_bytes()[:-5])
    for folder in (tmp_path, entry / "not a folder"):
        counter = TokenCounter(folder)
        assert counter.count("hello world", "o200k") == TokenRange(2, 2)
        counter.save()


def count(project, content, *arguments, name="prompt.md"):
    project.write({name: json.dumps(content) if isinstance(content, dict) else content})
    result = project.run("tokens", name, "--output-format=json", *arguments)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)[0]


@pytest.mark.parametrize(
    ("model", "verdict"),
    [("claude-opus-5", "above"), ("claude-haiku-4-5", "below"), ("claude-opus-4-7", "too-close")],
)
def test_verdicts(project, model, verdict):
    assert count(project, RULES + RULES[:600], "--model", model)["verdict"] == verdict


def test_the_table_says_what_is_unconfirmed(project):
    result = project.run("tokens", "-", "--model=gpt-4o", input="hello world")
    assert " ".join(result.stdout.splitlines()[1].split()) == "- text gpt-4o 2 tiktoken 1,024 below"
    assert "The minimum of gpt-4o is unconfirmed." in result.stdout


def test_a_prompt_as_windows_saves_it(project):
    saved = RULES.replace("\n", "\r\n").encode("utf-8-sig")
    model = "--model=claude-opus-5"
    assert count(project, saved, model) == count(project, RULES, model)


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [LONG_TURN], "system": [MARKED]},
        {"messages": [{"role": "system", "content": [MARKED]}, LONG_TURN]},
        {"messages": [{"role": "system", "content": "Hi", "cache_control": {"a": 1}}, LONG_TURN]},
        {"system": [{"text": "Hi"}, {"cachePoint": {"type": "default"}}], "messages": [LONG_TURN]},
        {
            "input": [
                {"type": "input_text", "text": "Hi", "prompt_cache_breakpoint": {"a": 1}},
                RULES,
            ]
        },
    ],
)
def test_a_body_is_counted_up_to_its_last_marker(project, body):
    found = count(project, {"model": "claude-opus-5", **body}, name="body.json")
    assert (found["counted"], found["verdict"]) == ("to last marker", "below")


@pytest.mark.parametrize(
    "body",
    [
        {"system": [MARKED], "messages": [LONG_TURN], "cache_control": {"type": "ephemeral"}},
        {"instructions": RULES, "input": "Hi"},
        {"systemInstruction": {"parts": [{"text": RULES}]}, "contents": "Hi"},
        {"tools": [{**TOOL, "description": RULES}]},
    ],
)
def test_a_body_with_no_marker_on_a_block_is_counted_whole(project, body):
    found = count(project, body, "--model=claude-opus-5", name="body.json")
    assert (found["counted"], found["verdict"]) == ("request", "above")


def test_hidden_tool_overhead_may_lift_a_prefix_over_the_minimum(project):
    body = {"model": "claude-opus-5", "tools": [TOOL], "system": RULES[:400]}
    assert count(project, body)["verdict"] == "too-close"


@pytest.mark.parametrize(
    ("tool", "is_open"),
    [({"type": "web_search_20250305", "name": "web_search"}, True), (TOOL, False)],
)
def test_a_server_tool_leaves_the_high_end_open(project, tool, is_open):
    found = count(project, {"model": "claude-haiku-4-5", "tools": [tool], "system": [MARKED]})
    assert (found["tokens"]["high"] is None) == is_open
    assert found["verdict"] == ("too-close" if is_open else "below")


def test_an_image_leaves_the_size_open(project):
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 5000}}
    found = count(project, {"model": "gpt-5", "messages": [{"role": "user", "content": [image]}]})
    assert (found["tokens"], found["verdict"]) == ({"low": 0, "high": None}, "too-close")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", b"Hi", "a.md names no model"),
        ("a.md", "Hi".encode("utf-16"), "UTF-16"),
        ("a.md", b"caf\xe9", "line 1 is not valid utf-8"),
        ("a.json", b'{"system": "Hi",}', "a.json is not valid JSON"),
        ("a.json", b'{"messages": [1]}', "`messages` holds something"),
        ("a.json", b'{"model": "claude-9", "system": "Hi"}', "no model `claude-9`"),
        ("other.md", b"", "cannot read a.md: no such file"),
    ],
)
def test_bad_input(project, name, content, message):
    result = project.write({name: content}).run("tokens", name.replace("other", "a"))
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_broken_body_on_standard_input_is_not_taken_for_a_prompt(project):
    result = project.run("tokens", "-", "--model=gpt-5", input='{"system": "Hi",}')
    assert result.exit_code == 2
    assert "not valid JSON" in result.stderr


def test_a_folder_gives_its_prompt_files_and_request_bodies(project):
    body = json.dumps({"system": "Be brief.", "messages": []})
    files = {"a.md": "Hi", "deep/b.j2": "Hi", "body.json": body, "data.json": "[1]", "c.py": ""}
    files |= {"bad.txt": b"\xff\xfe\xff", "key.txt": "secret", "node_modules/d.md": "Hi"}
    project.write({f"prompts/{name}": text for name, text in files.items()})
    project.write({".gitignore": "key.txt", "other.md": "Hi"})
    flags = ("--model", "claude-opus-5", "--output-format", "json")
    result = project.run("tokens", "prompts", "prompts/a.md", *flags)
    names = [count["source"].removeprefix("prompts/") for count in json.loads(result.stdout)]
    assert names == ["a.md", "body.json", "deep/b.j2"] and "bad.txt" in result.stderr


def test_a_folder_of_code_points_to_explain(project):
    result = project.write({"src/app.py": ""}).run("tokens", "src", "--model", "claude-opus-5")
    assert result.exit_code == 2 and "`prefixlint explain src`" in result.stderr
