"""Run a program in two processes, one after the other, as two workers of a service would be."""

import atexit
import functools
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from oracle.cache import Call
from oracle.verdict import Run, judge

HASH_SEEDS = (1, 2)
# Early enough that both processes see the same date.
START = datetime(2031, 3, 4, 9, 0, 7, 125000, tzinfo=UTC).timestamp()


class ProgramError(Exception):
    """The sample program raised an exception or sent nothing."""


def run_program(root, module="app", function=None) -> Run:
    """Call `function` of `root/module.py`, by default the last one defined there."""
    calls = []
    now = START
    for process, worker in enumerate(_workers()):
        job = {"root": str(root), "module": module, "function": function}
        print(json.dumps({**job, "process": process, "now": now}), file=worker.stdin, flush=True)
        line = worker.stdout.readline()
        if not line:
            raise RuntimeError("the oracle's worker has ended: see its standard error")
        answer = json.loads(line)
        if "error" in answer:
            raise ProgramError(answer["error"])
        if not answer["calls"]:
            raise ProgramError(f"{module} sent no request")
        calls += [Call(process=process, **call) for call in answer["calls"]]
        now = answer["now"]
    return judge(calls)


@functools.cache
def _workers():
    return [_start_worker(seed) for seed in HASH_SEEDS]


def _start_worker(hash_seed):
    # Nothing is inherited, so no real key, proxy or base URL can reach a sample program.
    environment = {
        "PYTHONHASHSEED": str(hash_seed),
        "TZ": "UTC",
        "ANTHROPIC_API_KEY": "sample",
        "OPENAI_API_KEY": "sample",
    }
    worker = subprocess.Popen(
        [sys.executable, "-m", "oracle.worker"],
        cwd=Path(__file__).parents[1],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(worker.communicate)  # closing its input ends it
    return worker
