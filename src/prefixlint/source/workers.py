"""Worker processes, so that a file which crashes or stalls one costs only that file."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from prefixlint.source.project import Project
from prefixlint.source.syntax.parse import Fault, libcst_lowering

STALL_SECONDS = 20  # of parsing one file
_PATIENCE = 10  # times as long for other work, which budgets bound, so that only load can slow it
# Windows cannot fork, and macOS's libraries may crash after it. With `spawn`, the project and the
# work are pickled.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
STACK_BYTES = 128 << 20
RECURSION_LIMIT = 6000
_FIRST_FRAME = 1 << 18  # slots
_MOST_WORKERS = 8
# One worker does this many seconds of work alone, since starting another costs about as much.
_ALONE_SECONDS = 0.05
Work = Callable[[Project, Any], Any]


@dataclass
class _Worker:
    process: BaseProcess
    connection: Connection
    task: Any = None
    parsing: str | None = None
    silence: float = 0.0  # seconds


class Pool:
    """Its workers start when there is work, and keep what they have parsed until it is closed."""

    def __init__(self, project: Project, work: Work) -> None:
        self.project, self.work = project, work
        self._workers: list[_Worker] = []
        self._count = min(_cores(), _MOST_WORKERS)
        self._waited = 0.0  # seconds, for all its work so far

    @property
    def _is_small(self) -> bool:
        return self._waited < _ALONE_SECONDS

    def close(self) -> None:
        for worker in self._workers:  # so that they free their memory at the same time
            worker.process.kill()
        for worker in list(self._workers):
            _stop(worker, self._workers)

    def run(self, tasks: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Each task with its result, in any order. The result is None if its worker was lost.

        A file whose parse kills or stalls a worker goes into `project.faults` and `project.lost`,
        and the task runs again.
        """
        queue = deque(tasks)
        while busy := self._hand_out(queue):
            before = time.monotonic()
            timeout = _ALONE_SECONDS - self._waited if self._is_small else 1
            ready = wait([worker.connection for worker in busy], timeout)
            waited = min(time.monotonic() - before, 1)  # more means that we were suspended
            self._waited += waited
            for worker in busy:
                worker.silence = 0 if worker.connection in ready else worker.silence + waited
                kind, value = _receive(worker, ready)
                if kind == "parsing":
                    worker.parsing = value
                elif kind == "done":
                    task, worker.task = worker.task, None
                    self._hand_out(queue)
                    yield task, value
                elif kind == "lost":
                    _stop(worker, self._workers)
                    if worker.parsing:
                        self.project.faults[worker.parsing] = Fault(value)
                        self.project.lost.add(worker.parsing)
                        queue.append(worker.task)
                    else:
                        yield worker.task, None

    def _hand_out(self, queue: deque[Any]) -> list[_Worker]:
        """Returns the workers that are busy."""
        workers = self._workers
        while queue:
            worker = next((worker for worker in workers if worker.task is None), None)
            if worker is None and len(workers) >= (1 if self._is_small else self._count):
                break
            if worker is None:
                workers.append(worker := _start(self.project, self.work, workers))
            _assign(worker, queue.popleft())
        return [worker for worker in workers if worker.task is not None]


def _cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _receive(worker: _Worker, ready: list[Any]) -> tuple[str, Any]:
    if worker.connection in ready:
        try:
            message: tuple[str, Any] = worker.connection.recv()
        except (EOFError, OSError):
            return "lost", "the parser was killed, or crashed on code that is nested too deeply"
        return message
    if worker.silence > STALL_SECONDS * (1 if worker.parsing else _PATIENCE):
        return "lost", f"parsing it takes longer than the limit of {STALL_SECONDS} seconds"
    return "busy", None


def _assign(worker: _Worker, task: Any) -> None:
    worker.task = task
    with contextlib.suppress(OSError):  # a dead worker shows as the end of its pipe
        worker.connection.send(task)


def _start(project: Project, work: Work, others: list[_Worker]) -> _Worker:
    if START_METHOD == "fork" and project.bodies:
        libcst_lowering()  # imported once here, and not by each worker that evaluates
    context: Any = multiprocessing.get_context(START_METHOD)
    ours, theirs = context.Pipe()
    inherited = [ours, *(worker.connection for worker in others)] if START_METHOD == "fork" else []
    process = context.Process(target=_main, args=(project, work, theirs, inherited), daemon=True)
    process.start()
    theirs.close()
    return _Worker(process, ours)


def _stop(worker: _Worker, workers: list[_Worker]) -> None:
    workers.remove(worker)
    worker.process.kill()
    worker.process.join()
    worker.connection.close()


def _main(project: Project, work: Work, pipe: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for connection in inherited:  # or a killed parent would never look gone
        connection.close()
    gc.freeze()
    gc.set_threshold(200_000, 20, 100)  # syntax trees are large and hold no cycles
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    project.on_parse = lambda path: pipe.send(("parsing", path))

    def serve() -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                pipe.send(("done", work(project, pipe.recv())))

    # CPython maps and unmaps a chunk of frames whenever calls cross the end of one. A first frame
    # of this size gets a chunk with as much room to spare.
    serve.__code__ = serve.__code__.replace(co_stacksize=_FIRST_FRAME)
    thread = threading.Thread(target=serve)
    thread.start()
    thread.join()
