"""benchmarks/cassettes.py, on cassettes made here."""

import json
import subprocess
import sys

import yaml
from captures import RULES, claude
from support import REPOSITORY


def cassette(*calls):
    def interaction(body, read):
        usage = {"input_tokens": 2_700 - read, "cache_read_input_tokens": read, "output_tokens": 1}
        return {
            "request": {"uri": "https://api.example.com/v1/messages", "body": json.dumps(body)},
            "response": {"body": {"string": json.dumps({"usage": usage})}},
        }

    return yaml.safe_dump({"interactions": [interaction(*call) for call in calls]}).encode()


def test_it_judges_only_what_a_cassette_explains(project):
    same, changed = claude(), claude("Hello. " + RULES)
    folder = "trees/pydantic+pydantic-ai@4fda38988f/cassettes"
    files = {
        f"{folder}/agrees.yaml": cassette((same, 0), (same, 2_600), (changed, 0)),
        f"{folder}/differs.yaml": cassette((same, 0), (same, 0)),
        "trees/Mirascope+mirascope@41d4335786/cassettes/warm.yaml": cassette(
            (same, 2_600), (changed, 2_600)
        ),
    }
    command = [sys.executable, REPOSITORY / "benchmarks/cassettes.py", "--folder", "trees"]
    command += ["--clones", "trees"]  # so that nothing can be fetched
    printed = subprocess.check_output(command, cwd=project.write(files).root, text=True)
    assert "3 first of its cassette, 3 judged, 1 may have been warm" in printed
    judged = next(line for line in printed.splitlines() if line.startswith("| Judged  "))
    assert judged.replace("|", " ").split() == ["Judged", "3", "66.7%", "1", "1", "0", "1"]
    assert "differs.yaml" in printed and "agrees.yaml" not in printed
