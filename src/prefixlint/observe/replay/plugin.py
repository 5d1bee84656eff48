"""The pytest plugin. Every test run loads it, so it imports the rest only when that is used."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from prefixlint.observe.replay.endpoints import Endpoint


class PromptCache:
    """What the `prompt_cache` fixture gives."""

    def __init__(self, root: Path) -> None:
        self.requests: list[dict[str, Any]] = []
        self._endpoints: dict[int, Endpoint] = {}  # by the body's id, as a test may edit the list
        self._faults: list[str] = []
        self._root = root

    def _record(self, endpoint: Endpoint, body: dict[str, Any]) -> None:
        self._endpoints[id(body)] = endpoint
        self.requests.append(body)

    def assert_reused(self) -> None:
        """Fail if the requests so far lose reuse that they ask for, or reuse nothing."""
        __tracebackhide__ = True
        from prefixlint.observe.replay.assertion import fault_in

        if self._faults:
            raise AssertionError(f"prompt_cache could not record a request: {self._faults[0]}")
        sent = [(self._endpoints.get(id(body)), body) for body in self.requests]
        if fault := fault_in(sent, self._root):
            raise AssertionError(fault)


@pytest.fixture
def prompt_cache(pytestconfig: pytest.Config) -> Iterator[PromptCache]:
    """Records the LLM requests of a test. `assert_reused()` fails if they lose the prompt cache."""
    from prefixlint.observe.replay.recorder import recording

    cache = PromptCache(pytestconfig.rootpath)
    with recording(cache._record, cache._faults):
        yield cache


def pytest_runtest_logfinish() -> None:
    """A fixture that ends after ours, such as `monkeypatch`, may have put our wrapper back."""
    if recorder := sys.modules.get("prefixlint.observe.replay.recorder"):
        recorder.unpatch()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("prefixlint").addoption(
        "--prompt-cache-log",
        metavar="FILE",
        help="Write the body of every LLM request to FILE, for `prefixlint replay`.",
    )


def pytest_configure(config: pytest.Config) -> None:
    name = config.getoption("prompt_cache_log")
    if not name:
        return
    from prefixlint.observe.replay.log import Log, start
    from prefixlint.observe.replay.recorder import recording

    path, stack = config.invocation_params.dir / name, ExitStack()
    config.add_cleanup(stack.close)
    try:
        if not hasattr(config, "workerinput"):  # the workers of pytest-xdist share the file
            start(path)
        log = Log(stack.enter_context(path.open("ab", buffering=0)))
    except OSError as error:
        raise pytest.UsageError(f"cannot write {name}: {error.strerror}") from error
    config.pluginmanager.register(log)
    stack.enter_context(recording(log.write, log.faults))
