"""The forms of a capture, bad input, and what is printed."""

import gzip
import json

import pytest
import yaml
from captures import (
    CLOCKS,
    QUESTIONS,
    RULES,
    chat,
    claude,
    converse,
    in_short,
    lines,
    replay,
    replay_files,
)

KEY = "sk-ant-s3cret"
BODIES = [claude(f"Café, {now}.\n{RULES}", q) for now, q in zip(CLOCKS, QUESTIONS, strict=True)]
LOST = ["first", "lost PFX101 clock", "lost PFX101 clock"]
USAGE = {"input_tokens": 10, "cache_read_input_tokens": 2_000, "output_tokens": 1}


def cassette(response=None, status=200):
    def interaction(path, body):
        request = {"uri": f"https://api.example.com/v1/{path}?key={KEY}", "body": json.dumps(body)}
        return {
            "request": request | {"headers": {"x-api-key": [KEY]}},
            "response": {"status": {"code": status}, "body": {"string": response or "{}"}},
        }

    counting = interaction("messages/count_tokens", BODIES[0])
    return {"interactions": [counting, *(interaction("messages", body) for body in BODIES)]}


def aliases(form):
    levels = (f"a{n + 1}: &a{n + 1} " + form.format(", ".join([f"*a{n}"] * 9)) for n in range(9))
    return "\n".join(["a0: &a0 {x: y}", *levels, "interactions: [*a9]"]).encode()


FILES = {
    "bare.jsonl": lines(BODIES),
    "nested.jsonl": lines({"event": {"headers": {"key": KEY}, "json": body}} for body in BODIES),
    "quoted.jsonl": lines({"body": json.dumps(body | {"api_key": KEY})} for body in BODIES),
    "mixed.jsonl": lines([{"level": "info"}, BODIES[0], {"messages": 3}, *BODIES[1:]]),
    "prefixed.log": b"".join(b"2031-03-04 [INFO] sent " + lines([body]) for body in BODIES),
    "windows.jsonl": b"\xef\xbb\xbf" + lines(BODIES).replace(b"\n", b"\r\n\r\n"),
    "powershell.jsonl": lines(BODIES).decode().encode("utf-16"),
    "joined.jsonl": b"".join(b"\xef\xbb\xbf" + lines([body]) for body in BODIES),
    "remarks.jsonl": b"# today\n```\n" + lines(BODIES).replace(b"\n", b",\n[INFO] sent\n"),
    "commas.jsonl": lines(BODIES).replace(b"}]}", b"},],}"),
    "commas.json": json.dumps(BODIES, indent=2).replace("}\n", "},\n").encode(),
    "array.jsonl": json.dumps(BODIES, indent=2).encode(),
    "array.json": json.dumps(BODIES, indent=2).encode(),
    "pasted.json": f"// today\n```json\n{json.dumps(BODIES, indent=2)}\n```\n".encode(),
    "one-line.json": json.dumps(BODIES).encode(),
    "jq.json": "\n".join(json.dumps(body, indent=2) for body in BODIES).encode(),
    "cassette.yaml": yaml.safe_dump(cassette()).encode(),
    "cassette.json": json.dumps(cassette(), indent=2).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_one_result_and_shows_no_key(project, name):
    code, outcomes = replay_files(project.write({name: FILES[name]}), name)
    assert (code, list(map(in_short, outcomes))) == (1, LOST)
    assert KEY not in json.dumps(outcomes) + project.run("replay", name).output


def test_a_cassette_may_repeat_a_request_by_an_alias(project):
    tape = yaml.safe_dump({"interactions": cassette()["interactions"][1:2] * 30})
    _, outcomes = replay_files(project.write({"a.yaml": tape.encode()}), "a.yaml")
    assert "*id" in tape and list(map(in_short, outcomes)) == ["first"] + ["kept"] * 29


def test_files_and_standard_input_are_read_in_order(project):
    project.write({"b.json": json.dumps(BODIES[0], indent=1), "a.json": json.dumps(BODIES[2])})
    _, outcomes = replay_files(project, "b.json", "-", "a.json", input=lines(BODIES[1:2]))
    assert [outcome["source"] for outcome in outcomes] == ["b.json:1", "stdin:1", "a.json:1"]
    assert list(map(in_short, outcomes)) == LOST


@pytest.mark.parametrize(
    "response",
    [
        json.dumps({"usage": USAGE}),
        gzip.compress(json.dumps({"usage": USAGE}).encode()),
        f"data: {json.dumps({'message': {'usage': USAGE}})}\n\n"
        'data: {"usage": {"input_tokens": null, "output_tokens": 9}}\n\n',
    ],
    ids=["whole", "gzip", "streamed"],
)
def test_the_usage_in_a_cassette(project, response):
    project.write({"tape.yml": yaml.safe_dump(cassette(response)).encode()})
    recorded = replay_files(project, "tape.yml")[1][0]["recorded"]
    assert recorded == {"input": 2_010, "read": 2_000, "written": 0}


def test_a_response_that_cannot_be_unpacked_is_named(project):
    tape = cassette(b"\x1bi\x01 \x1c\x07")
    tape["interactions"][1]["response"]["headers"] = {"Content-Encoding": ["br"]}
    _, outcomes = replay_files(project.write({"a.yml": yaml.safe_dump(tape).encode()}), "a.yml")
    assert "compressed with `br`" in outcomes[0]["notes"][0] and not outcomes[1]["notes"]


def test_counts_that_cannot_be_read_are_named(project):
    project.write({"a.json": json.dumps(cassette('{"usage": {"input_tokens": n/a}}'))})
    assert "the recorded usage is not read" in project.run("replay", "a.json").stdout


def test_the_usage_in_a_log_record(project):
    body = converse(RULES, "Hello")
    usage = {"inputTokens": 10, "cacheReadInputTokens": 2_000, "outputTokens": 1}
    bedrock = {"modelId": body.pop("modelId"), "input": {"inputBodyJson": body}}
    _, outcomes = replay(
        project,
        {"request": claude(), "response": {"usage": USAGE}},
        bedrock | {"output": {"outputBodyJson": {"usage": usage}}},
        {"request": claude(metadata={"usage": USAGE})},
    )
    assert [o["recorded"] and o["recorded"]["read"] for o in outcomes] == [2_000, 2_000, None]
    assert outcomes[1]["model"] == bedrock["modelId"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b"", "found no request body"),
        ("a.jsonl", lines([{"usage": USAGE}]), "use `prefixlint usage`"),
        ("a.jsonl", f'{{"key": "{KEY}", "mess'.encode(), "a.jsonl:1: not JSON"),
        ("a.jsonl", repr(claude(api_key=KEY)).encode(), "a Python dict, not JSON"),
        ("a.jsonl", b"[{}, 1]", "not a JSON object"),
        ("a.jsonl", lines([{"messages": [7]}]), "a.jsonl:1: `messages` holds something"),
        ("a.jsonl", lines([{"prompt_cache_log": 3}]), "upgrade prefixlint"),
        ("a.jsonl", lines([{"prompt_cache_log": None}]), "not the number of a format"),
        ("a.yaml", b"interactions: [2031-13-45]", "not plain YAML"),
        ("a.jsonl.gz", gzip.compress(lines(BODIES), mtime=0), "unpack it"),
        ("a.json", b'{\n"messages": [\n}', "not JSON at line 3"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", f"interactions:\n\t- {KEY}".encode(), "line 2: found character"),
        ("a.yaml", aliases("[{}]"), "a.yaml: its YAML aliases repeat"),
        ("a.yaml", aliases("{{<<: [{}]}}"), "its YAML aliases"),
        ("a.yaml", b"interactions: &all [*all]", "its YAML aliases"),
        ("a.yaml", b"interactions: " + b"[" * 100_000, "nest"),
        ("a.yaml", b"name: build", "not a VCR cassette"),
        ("a.yaml", f"interactions:\n- !!python/name:os.getcwd {KEY}".encode(), "at line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(project, name, content, cause):
    result = project.write({name: content}).run("replay", name)
    assert result.exit_code == 2 and cause in result.stderr and KEY not in result.output


def test_a_comma_in_a_prompt_is_kept(project):
    _, [_, second] = replay(project, *(claude(f'{RULES}"[a{comma}]') for comma in (",", "")))
    assert second["reuse"] == "lost" and "[a,]" in second["difference"]["earlier"]


def test_a_bad_line_costs_no_other_request(project):
    project.write({"a.jsonl": lines(BODIES[:1]) + b'{"mod\n' + lines(BODIES[1:])})
    result = project.run("replay", "a.jsonl", "--output-format", "json")
    assert result.exit_code == 2 and "a.jsonl:2: not JSON" in result.stderr
    assert list(map(in_short, json.loads(result.stdout))) == LOST


def test_repeats_are_folded_and_the_run_ends_with_the_share(project):
    project.write({"a.jsonl": lines([*BODIES, chat(), chat(RULES, QUESTIONS[1])])})
    printed = project.run("replay", "a.jsonl").stdout
    assert printed.count("PFX101") == printed.count("help:") == 1
    assert "(request 2 and 1 more)" in printed
    last = printed.splitlines()[-1]
    assert last.startswith("5 requests: 2 first, 1 kept, 2 lost. About 1") and "%" in last


def test_prompt_text_stays_text(project):
    bodies = [claude(f"\x1b[2J##[error]\ud800\n::stop {now}\n{RULES}") for now in CLOCKS]
    printed = project.write({"a.jsonl": lines(bodies)}).run("replay", "a.jsonl").stdout
    assert r"\ud800\n::stop" in printed and "\x1b" not in printed and "##[" not in printed
    assert replay(project, *bodies)[0] == 1
