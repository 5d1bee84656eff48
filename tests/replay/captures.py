"""Request bodies of each provider, and a way to replay them."""

import json
import os
import subprocess
import sys

MARKER = {"type": "ephemeral"}
CLAUDE = "claude-sonnet-4-6"
# About 2,600 tokens: well over the minimum of every model used here.
RULES = "".join(f"Rule {n}: answer from the handbook, and name its page.\n" for n in range(200))
QUESTIONS = ("Where is my parcel?", "Can I change the address?", "Do you ship to Norway?")
CLOCKS = ("2031-03-04 09:00:07", "2031-03-04 09:01:12", "2031-03-04 09:02:40")


def text(words, marked=False, **marker):
    return {"type": "text", "text": words} | ({"cache_control": MARKER | marker} if marked else {})


def turns(*contents):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": content} for n, content in enumerate(contents)]


def tool(name, description="Look it up."):
    return {"name": name, "description": description, "input_schema": {"type": "object"}}


def claude(system=RULES, *contents, **options):
    blocks = [text(system, marked=True)] if isinstance(system, str) else system
    messages = turns(*contents or QUESTIONS[:1])
    return {"model": CLAUDE, "max_tokens": 100, "system": blocks, "messages": messages} | options


def chat(system=RULES, *contents, **options):
    messages = [{"role": "system", "content": system}, *turns(*contents or QUESTIONS[:1])]
    return {"model": "gpt-4.1", "messages": messages} | options


def responses(system=RULES, *contents, **options):
    return {"model": "gpt-4.1", "instructions": system, "input": turns(*contents)} | options


def converse(system=RULES, *contents):
    return {
        "modelId": f"us.anthropic.{CLAUDE}",
        "system": [{"text": system}, {"cachePoint": {"type": "default"}}],
        "messages": turns(*([{"text": content}] for content in contents)),
    }


def gemini(system=RULES, *contents):
    roles = ("user", "model")
    return {
        "model": "gemini-2.5-flash",
        "systemInstruction": {"parts": [{"text": system}]},
        "contents": [
            {"role": roles[n % 2], "parts": [{"text": c}]} for n, c in enumerate(contents)
        ],
    }


def interaction(system=RULES, *contents, **options):
    kinds = ("user_input", "model_output")
    steps = [{"type": kinds[n % 2], "content": [text(c)]} for n, c in enumerate(contents)]
    return {"model": "gemini-2.5-flash", "system_instruction": system, "input": steps} | options


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def run_pytest(project, tests, *arguments):
    project.write({"test_app.py": tests, "pyproject.toml": ""})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "prefixlint.observe.replay.plugin"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = {"cwd": project.root, "env": env, "capture_output": True, "text": True}
    return subprocess.run([*command, *arguments], **options)


def replay_files(project, *arguments, **options):
    """The exit code, and the object of each request."""
    result = project.run("replay", "--output-format", "json", *arguments, **options)
    assert result.exit_code in (0, 1), result.stderr
    return result.exit_code, json.loads(result.stdout)


def replay(project, *records):
    return replay_files(project.write({"log.jsonl": lines(records)}), "log.jsonl")


def verdicts(project, *records):
    """The exit code, then each request as in `lost PFX101 clock`."""
    code, outcomes = replay(project, *records)
    return [code, *map(in_short, outcomes)]


def in_short(outcome):
    loss, difference = outcome["loss"] or {}, outcome["difference"] or {}
    return " ".join(filter(None, [outcome["reuse"], loss.get("code"), difference.get("kind")]))
