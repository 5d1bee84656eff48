"""Run prefixlint or a peer on a folder, and bring its findings into one shape."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import venv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct
from releases import BenchmarkError, pip

from prefixlint.findings import Severity

OURS = "prefixlint"
PEERS = {"pcdlint": "0.3.0", "cachedrift": "0.1.0"}
_COVERAGE = re.compile(r"([\d,]+) requests? found(?:.* ([\d,]+) cannot tell)?")
_PEER_SEVERITIES = {
    "error": Severity.ERROR,
    "fail": Severity.ERROR,
    "warning": Severity.WARNING,
    "warn": Severity.WARNING,
    "info": Severity.NOTE,
}
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Place(Struct, frozen=True, order=True, array_like=True):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Reported(Struct, frozen=True, order=True):
    place: Place
    code: str
    severity: Severity
    message: str
    trace: tuple[Place, ...] = ()
    last_lines: tuple[int, ...] = ()  # of the place, then of each step

    @property
    def blocks(self) -> bool:
        return self.severity is not Severity.NOTE

    def __str__(self) -> str:
        return f"{self.place} {self.code} {self.severity}: {self.message}"


class Outcome(Struct):
    findings: list[Reported]
    seconds: float
    peak_bytes: int
    requests: int | None = None
    undecided: int | None = None
    has_report: bool = False
    failure: str = ""


# By linter, then by requirement.
Results = dict[str, dict[str, Outcome]]


@dataclass(frozen=True)
class Linter:
    name: str
    command: Sequence[str]
    read: Callable[[Any], list[Reported]]
    finished: tuple[int, ...] = (0, 1)  # exit codes

    def run(self, folder: Path, *options: str, timeout: float = 900) -> Outcome:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            command = [*self.command, *options, "."]
            code, seconds, peak = _measure(
                command, timeout, cwd=folder, stdout=stdout, stderr=stderr
            )
            stdout.seek(0)
            stderr.seek(0)
            report, messages = stdout.read(), stderr.read().decode(errors="replace")
        outcome = Outcome([], seconds, peak)
        try:
            outcome.findings = sorted(self.read(json.loads(report)))
            outcome.has_report = True
        except ValueError:
            outcome.failure = f"no report, exit {code}: {messages.strip()[-600:]}"
        if seconds >= timeout:
            outcome.failure = f"stopped after {timeout:g} s"
        elif code not in self.finished:
            outcome.failure = f"exit {code}: {messages.strip()[-600:]}"
        if coverage := _COVERAGE.search(messages):
            outcome.requests, outcome.undecided = (
                int(n.replace(",", "")) for n in coverage.groups("0")
            )
        return outcome


def _measure(command: Sequence[str], timeout: float, **how: Any) -> tuple[int, float, int]:
    """The exit code, the wall time, and the peak memory of the largest process."""
    start = time.perf_counter()
    try:
        process = subprocess.Popen(command, start_new_session=True, **how)
    except OSError as error:
        raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}") from error
    timer = threading.Timer(timeout, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except KeyboardInterrupt:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    finally:
        timer.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, time.perf_counter() - start, usage.ru_maxrss * _MAXRSS_UNIT


def prefixlint(program: Path | None = None) -> Linter:
    def place(entry: Any) -> Place:
        return Place(entry["filename"], entry["location"]["row"])

    def read(report: Any) -> list[Reported]:
        return [
            Reported(
                place(entry),
                entry["code"],
                Severity(entry["severity"]),
                entry["message"],
                tuple(map(place, entry["trace"])),
                tuple(span["end_location"]["row"] for span in (entry, *entry["trace"])),
            )
            for entry in report
        ]

    # -P keeps the working directory, which holds the analysed package, off the import path.
    start = [str(program.absolute())] if program else [sys.executable, "-P", "-m", "prefixlint"]
    return Linter(OURS, [*start, "check", "--isolated", "--output-format", "json"], read)


def peers(environment: Path) -> list[Linter]:
    """pcdlint and cachedrift, from a virtual environment that is made unless it has them."""
    programs = environment.absolute() / "bin"
    if not all((programs / name).exists() for name in PEERS):
        venv.create(environment, with_pip=True)
        pip(programs / "python", "install", *(f"{n}=={version}" for n, version in PEERS.items()))

    def pcdlint(report: Any) -> list[Reported]:
        return [_from_peer(e, e["file_path"], e["lineno"], e["rule_id"]) for e in report]

    def cachedrift(report: Any) -> list[Reported]:
        return [_from_peer(e, e["file"], e["line"], e["rule"]) for e in report["findings"]]

    return [
        Linter("pcdlint", [str(programs / "pcdlint"), "--format", "json"], pcdlint),
        Linter(
            "cachedrift", [str(programs / "cachedrift"), "--format", "json"], cachedrift, (0, 1, 2)
        ),
    ]


def _from_peer(entry: Any, file: str, line: int, code: str) -> Reported:
    severity = _PEER_SEVERITIES[entry["severity"].lower()]
    return Reported(Place(os.path.normpath(file), line), code, severity, entry["message"])
