"""One analysis at a time, after a pause in typing, each in a process of its own.

A process can be killed when its work is stale, holds up no reply, and gives back all its memory.
"""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from prefixlint.server.messages import Job, Message, Problems

PAUSE_SECONDS = 0.1


class Analyst:
    def __init__(self, job: Callable[[], Job], deliver: Callable[[Message], None]) -> None:
        self._job, self._deliver = job, deliver
        self._wanted = asyncio.Event()
        self._due = 0.0
        self._is_stale = False
        self._process: BaseProcess | None = None
        # The helpers start as `python -c`, which would import from the working directory.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._context: Any = multiprocessing.get_context(
            "spawn" if sys.platform == "win32" else "forkserver"
        )
        self._context.set_forkserver_preload(["prefixlint.server.preload"])

    def restart(self) -> None:
        """Drop the running analysis, and wait for a pause."""
        self._due, self._is_stale = time.monotonic() + PAUSE_SECONDS, True
        self._wanted.set()
        self._kill()

    def repeat(self) -> None:
        """Let the running analysis end first, or a file that is always written would starve it."""
        if not self._wanted.is_set():
            self._due = time.monotonic() + PAUSE_SECONDS
            self._wanted.set()

    async def run(self) -> None:
        while await self._wanted.wait():
            while (left := self._due - time.monotonic()) > 0:
                await asyncio.sleep(left)
            self._wanted.clear()
            self._is_stale = False
            try:
                await self._analyse(self._job())
            except Exception as error:
                if not self._is_stale:
                    self._deliver(Problems([f"the analysis ended early: {error!r}"]))
            finally:
                self._kill()

    async def _analyse(self, job: Job) -> None:
        ours, theirs = self._context.Pipe(duplex=False)
        process = self._context.Process(target=_main, args=(job, theirs))
        await asyncio.to_thread(process.start)
        theirs.close()
        self._process = process
        while not self._is_stale:
            message = await asyncio.to_thread(ours.recv)
            if not self._is_stale:
                self._deliver(message)
            if isinstance(message, Problems):
                return

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process and process.pid and process.is_alive():
            process.kill()
            if sys.platform != "win32":
                # The group is gone, or not made yet. macOS refuses one that holds only zombies.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


def _main(job: Job, pipe: Connection) -> None:
    if sys.platform != "win32":
        os.setsid()  # so that its workers can be killed with it
        threading.Thread(target=_end_with_server, daemon=True).start()
    from prefixlint.server.analysis import analyse

    with contextlib.suppress(BrokenPipeError):  # the server is gone
        for message in analyse(job):
            pipe.send(message)


def _end_with_server() -> None:
    """An editor that quits may kill the server, which then cannot stop its analysis."""
    if server := multiprocessing.parent_process():
        server.join()
        os.killpg(0, signal.SIGKILL)
