"""prefixlint as a process: signals, pipes, terminals, and its own failures."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from subprocess import PIPE
from typing import Any

import pytest
from samples import CLEAN, CLOCK, TOO_SHORT
from support import Project

from prefixlint import analysis
from prefixlint.findings import Coverage


def start(
    project: Project, prelude: str, *arguments: str, **options: Any
) -> subprocess.Popen[bytes]:
    script = f"{prelude}\nfrom prefixlint.cli.main import main\nmain()"
    streams = {"stdout": PIPE, "stderr": PIPE} | options
    return subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=project.root, **streams)


def test_a_closed_pipe_leaves_no_traceback(project: Project) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    process = start(project.write({"app.py": CLOCK}), "", "check", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


def test_ctrl_c_leaves_no_traceback_and_no_worker(project: Project) -> None:
    stall = """
import os, signal, time
from prefixlint.source.project import Project
signal.signal(signal.SIGINT, signal.default_int_handler)
Project.parsed = lambda *_: (os.write(1, b"parsing"), time.sleep(60))
"""
    process = start(project.write({"app.py": CLOCK}), stall, "check", start_new_session=True)
    assert process.stdout and process.stdout.read(7) == b"parsing"
    os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole group
    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_terminal_gets_progress_and_colour(project: Project) -> None:
    ours, terminal = pty.openpty()
    at_once = "from prefixlint.cli import progress\nprogress.QUIET_SECONDS = 0"
    project.write({"app.py": CLOCK})
    process = start(project, at_once, "check", stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert process.wait() == 1
    assert shown.startswith(b"\rChecking ") and b" \r\x1b[31m" in shown
    assert start(project, at_once, "check", "--no-cache").communicate()[1] == b""


def test_a_warm_run_imports_nothing_heavy(project: Project) -> None:
    assert project.write({"app.py": TOO_SHORT}).run("check").exit_code == 1
    forbid = "import sys\nsys.modules.update(libcst=None, tiktoken=None, anthropic=None)"
    process = start(project, forbid, "check")
    output, errors = process.communicate()
    assert (errors, process.returncode) == (b"", 1) and b"PFX401" in output


def test_an_ascii_terminal_can_show_any_file(project: Project) -> None:
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = start(project.write({"時.py": CLOCK}), "", "check", env=env)
    assert b"\\u6642.py:7" in process.communicate()[0]


def test_a_failed_request_is_exit_2(project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    failed = analysis.Result(
        findings=[], judged=[], coverage=Coverage(1), failures=["app.py:7: KeyError"]
    )
    project.write({"app.py": CLOCK + "x = 1  # noqa: PFX102\n"})
    project.run("check", "--write-baseline", "--ignore", "PFX902")
    baseline = project.read(".prefixlint-baseline.json")
    monkeypatch.setattr(analysis, "analyse", lambda *_: failed)
    result = project.run("check", "--exit-zero")
    assert result.exit_code == 2 and "app.py:7: KeyError" in result.stderr
    assert result.stdout.startswith("No findings.\nChecked 1 file")
    assert project.run("check", "--write-baseline").exit_code == 2
    assert project.read(".prefixlint-baseline.json") == baseline


def test_a_crash_is_exit_2_and_names_its_place(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    def crash(*_: object) -> None:
        raise KeyError("oops")

    monkeypatch.setattr(analysis, "analyse", crash)
    result = project.write({"app.py": CLEAN}).run("check", env={"PREFIXLINT_TRACEBACK": None})
    assert result.exit_code == 2
    assert result.stderr.startswith("error: internal error in crash (test_process.py:")
