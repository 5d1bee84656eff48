"""The benchmark commands, on a package and a repository made here."""

import hashlib
import json
import os
import subprocess
import sys
import zipfile

import pytest
from support import REPOSITORY

CORPUS = """
[[package]]
requirement = "kiosk==1"
sha256 = "{sha256}"
lines = 9
quiet = ["app.py:40", "app.py:50"]

[[package.bug]]
code = "PFX101"
severity = "warning"
changes = "per request"
origin = "app.py:7"
flow = ["app.py:20"]
fixed_in = "2"
fixed_at = "app.py:7"
"""
VERDICT = """
[[verdict]]
package = "kiosk==1"
code = "PFX101"
file = "app.py"
line = {}
correct = {}
reason = "read against the source"
"""
APP = """
from datetime import datetime

import anthropic


def ask(question):
    system = f"Be kind. The time is {datetime.now()}."
    messages = [{"role": "user", "content": question}]
    anthropic.Anthropic().messages.create(model="claude-sonnet-5", system=system, messages=messages)
"""


@pytest.fixture
def benchmark(project):
    project.write({"corpus.toml": CORPUS.format(sha256=""), "verdicts.toml": ""})

    def run(*arguments):
        files = ["--corpus", "corpus.toml", "--verdicts", "verdicts.toml", "--folder", "unzipped"]
        return subprocess.run(
            [
                sys.executable,
                REPOSITORY / "benchmarks" / "run.py",
                *files,
                "--no-peers",
                *arguments,
            ],
            cwd=project.root,
            env={**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(project.root)},
            capture_output=True,
            text=True,
        )

    return run


def finding(line, severity="warning", code="PFX101", through=()):
    trace = [["app.py", row] for row in through]
    place = ["app.py", line]
    return {"place": place, "code": code, "severity": severity, "message": "…", "trace": trace}


def saved(buggy, fixed=(), failure="", linter="prefixlint"):
    def outcome(findings):
        return {"findings": findings, "seconds": 1, "peak_bytes": 1, "failure": failure}

    outcomes = {"kiosk==1": outcome(buggy), "kiosk==2": outcome(fixed)}
    return json.dumps({"prefixlint": outcomes, linter: outcomes})


def row(result, *start):
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines())
    return next(cells[len(start) :] for cells in rows if tuple(cells[: len(start)]) == start)


@pytest.mark.parametrize(
    ("findings", "scores"),
    [
        (saved([finding(30, through=[10])], [finding(7, "note")]), ["1/1", "1/1", "2/2"]),
        (
            saved([finding(11), finding(7, "note"), finding(7, code="PFX102")]),
            ["0/1", "1/1", "2/2"],
        ),
        (saved([finding(40), finding(50, "note")], [finding(8)]), ["0/1", "0/1", "1/2"]),
        (saved([], failure="exit 2"), ["0/1", "0/1", "0/2"]),
    ],
    ids=["found through the trace", "near misses", "noise", "a crash"],
)
def test_bugs_fixes_and_quiet_lines_are_scored(project, benchmark, findings, scores):
    project.write({"saved.json": findings})
    assert row(benchmark("--load", "saved.json"), "kiosk==1", "prefixlint")[:3] == scores


def test_a_peer_finds_a_bug_with_any_hit_on_its_way(project, benchmark):
    project.write({"saved.json": saved([finding(21, "note", "X1")], linter="peer")})
    result = benchmark("--load", "saved.json")
    assert [row(result, "all", linter)[0] for linter in ("peer", "prefixlint")] == ["1/1", "0/1"]


def test_precision_counts_verdicts_and_lists_the_rest(project, benchmark):
    verdicts = [(1, "true"), (2, "true"), (3, "false"), (9, "true")]
    project.write(
        {
            "saved.json": saved([*map(finding, (1, 2, 3, 4)), finding(5, "note")]),
            "verdicts.toml": "".join(VERDICT.format(*verdict) for verdict in verdicts),
        }
    )
    result = benchmark("--load", "saved.json")
    assert row(result, "PFX101") == ["2", "1", "1", "66.7%"]
    assert "without a verdict:\n- kiosk==1 app.py:4 PFX101 warning" in result.stdout
    assert "no longer errors or warnings:\n- kiosk==1 app.py:9 PFX101" in result.stdout


def test_two_builds_are_compared(project, benchmark):
    old, new = saved([finding(1), finding(2)]), saved([finding(2), finding(3)])
    project.write({"old.json": old, "new.json": new})
    changes = "- removed app.py:1 PFX101 warning: …\n- added app.py:3 PFX101 warning: …\n\n1 of 2"
    assert changes in benchmark("--load", "new.json", "--compare", "old.json").stdout


def write_wheel(project):
    path = project.root / "kiosk-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("app.py", APP)
        wheel.writestr(
            "kiosk-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: kiosk\nVersion: 1"
        )
        wheel.writestr("kiosk-1.dist-info/WHEEL", "Wheel-Version: 1.0")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_wheel_with_another_hash_is_refused(project, benchmark):
    actual = write_wheel(project)
    result = benchmark()
    assert result.returncode == 2
    assert f"has SHA-256 {actual}" in result.stderr
    assert list((project.root / "unzipped").iterdir()) == []


def test_a_wheel_is_downloaded_and_linted(project, benchmark):
    corpus = CORPUS.format(sha256=write_wheel(project))
    project.write({"corpus.toml": corpus, "unzipped/kiosk-2/app.py": ""})
    result = benchmark()
    assert row(result, "all", "prefixlint")[:7] == ["1/1", "1/1", "2/2", "0", "1", "0", "1"]


def test_an_unknown_package_is_named(benchmark):
    result = benchmark("kisok")
    assert result.returncode == 2
    assert "has no package kisok; it has kiosk" in result.stderr


@pytest.fixture
def commits(project):
    """A repository whose commits hold the bug, move it down and mend it."""
    origin = project.root / "remote" / "acme" / "kiosk"
    hashes = []

    def git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.check_output(command, cwd=origin, env=environment, text=True).strip()

    for source in (APP, "# filler\n" * 20 + APP, APP.replace("{datetime.now()}", "noon")):
        project.write({"remote/acme/kiosk/app.py": source})
        git("init", "-q")
        git("add", ".")
        git("commit", "-qm", "Change")
        hashes.append(git("rev-parse", "HEAD"))
    git("clone", "-q", "--bare", ".", project.root / "clones" / "acme+kiosk" / "repo")
    return hashes


def real(project, command, commit, records, *arguments, source=("--clones", "clones")):
    shared = {"repo": "acme/kiosk", "commit": commit, "kind": "clock"}
    lines = (json.dumps({"id": name, **shared, **own}) + "\n" for name, own in records.items())
    project.write({f"{command}.jsonl": "".join(lines)})
    script = [sys.executable, REPOSITORY / "benchmarks" / "real.py"]
    return subprocess.run(
        [*script, "--records", ".", "--folder", "trees", *source, command, *arguments],
        cwd=project.root,
        capture_output=True,
        text=True,
    )


def test_real_bugs_are_cloned_and_followed_to_their_fixes(project, commits):
    bug = {"codes": ["PFX101"], "file": "app.py", "line": 4}
    records = {
        "mended": {**bug, "fixed_commit": commits[2]},
        "moved": {**bug, "fixed_commit": commits[1]},
        "far": {**bug, "line": 1},
        "other": {**bug, "codes": ["PFX102"]},
    }
    remote = ("--remote", (project.root / "remote").as_uri())
    result = real(project, "bugs", commits[0], records, "--fixes", source=remote)
    assert result.returncode == 0, result.stderr
    assert [row(result, name) for name in records] == [["warning"]] * 2 + [["missed"]] * 2
    assert row(result, "all") == ["4", "2", "2"]
    assert "1 of 2 go with the fix" in result.stdout


def test_a_plant_counts_at_its_own_lines_and_leaves_no_trace(project, commits):
    def edit(after_line, text):
        return {"file": "app.py", "after_line": after_line, "text": text}

    imports, mistake = (
        edit(0, "import os\nimport uuid\n"),
        edit(7, "    system += f'{uuid.uuid4()}'\n"),
    )
    records = {
        "id": {"code": "PFX102", "edits": [imports, mistake]},
        "beside": {"code": "PFX102", "edits": [imports, mistake, edit(7, "    pass\n")]},
    }
    result = real(project, "plants", commits[2], records)
    assert [row(result, name) for name in records] == [["warning"], ["missed"]]
    assert "uuid" not in project.read(f"trees/acme+kiosk@{commits[2][:10]}/app.py")


def test_real_verdicts_count_what_blocks(project, commits):
    verdict = {"code": "PFX101", "file": "app.py", "line": 7, "worth": False}
    records = {
        "noise": verdict,
        "lost": {**verdict, "commit": commits[1], "worth": True},
    }
    result = real(project, "verdicts", commits[0], records)
    counts = [row(result, name) for name in ("worth it", "not worth it", "none")]
    assert counts == [["1", "0"], ["1", "1"], ["", "1"]]
    assert "Worth it, and not blocking:\n- acme/kiosk app.py:7 PFX101" in result.stdout


@pytest.mark.parametrize(
    ("ids", "message"), [([], "no clone of acme/kiosk"), (["b*"], "has no record b*")]
)
def test_a_missing_clone_or_record_is_named(project, ids, message):
    bug = {"codes": ["PFX101"], "file": "app.py", "line": 7}
    result = real(project, "bugs", "0" * 40, {"a": bug}, *ids)
    assert result.returncode == 2 and message in result.stderr


def test_first_contact_counts_only_what_the_plant_brings(project):
    def plant(name, code, *edits):
        edits = [{"file": "app.py", "after_line": line, "text": text} for line, text in edits]
        record = {"id": name, "kind": code, "code": code, "edits": edits}
        return json.dumps({**record, "requirement": "kiosk==1", "sha256": sha256}) + "\n"

    sha256 = write_wheel(project)
    imports = (0, "import os\nimport uuid\n")
    records = [
        plant("id", "PFX102", imports, (8, "    system += f'{uuid.uuid4()}'\n")),
        plant("harmless", "PFX102", imports, (8, "    print(uuid.uuid4())\n")),
        plant("old", "PFX101", imports, (8, "    system = f'{system} Be brief.'\n")),
        plant("new", "PFX101", (8, "    system += f'{datetime.now()}'\n")),
    ]
    project.write({"first_contact.jsonl": "".join(records)})
    script = [sys.executable, REPOSITORY / "benchmarks" / "first_contact.py"]
    result = subprocess.run(
        [*script, "--records", ".", "--folder", "unzipped"],
        cwd=project.root,
        env={**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(project.root)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    scores = [row(result, name)[0] for name in ("id", "harmless", "old", "new")]
    assert scores == ["warning", "missed", "missed", "warning"]
    assert row(result, "PFX102") == ["2", "1", "1"]
    assert "has them too:\n- old app.py:10 PFX101" in result.stdout
    assert row(result, "kiosk==1") == ["0", "1"]
    assert "unplanted packages:\n- kiosk==1 app.py:8 PFX101 warning" in result.stdout
