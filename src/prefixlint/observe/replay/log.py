"""The file that `pytest --prompt-cache-log` writes."""

import io
import os
from json import dumps
from pathlib import Path

import pytest

from prefixlint.observe.replay.capture import LOG_VERSION
from prefixlint.observe.replay.endpoints import RECORDABLE, Body, Endpoint


def start(path: Path) -> None:
    # `pytest --prompt-cache-log test_agent.py` must not empty that file.
    if path.is_file():
        with path.open("rb") as file:
            if not b'{"prompt_cache_log"'.startswith(file.read(19)):
                raise pytest.UsageError(f"{path} is not a prompt cache log; name another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"")


class Log:
    """A plugin, so that pytest tells it which test runs."""

    def __init__(self, file: io.FileIO) -> None:
        self.faults: list[str] = []
        self._file = file
        self._test: str | None = None

    def write(self, endpoint: Endpoint, body: Body) -> None:
        record = {"prompt_cache_log": LOG_VERSION, "test": self._test, **endpoint._asdict()}
        self._file.write(dumps({**record, "request": body}).encode() + b"\n")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not os.fstat(self._file.fileno()).st_size:
            terminalreporter.write_line(f"--prompt-cache-log recorded no request. {RECORDABLE}")
        for fault in dict.fromkeys(self.faults):
            terminalreporter.write_line(f"--prompt-cache-log left out a request: {fault}")
