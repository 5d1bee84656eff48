"""A pool starts no more workers than its work needs."""

import os
import time
from contextlib import closing
from types import SimpleNamespace

from prefixlint.source import workers


def sleep(project, seconds):
    time.sleep(seconds)
    return os.getpid()


def workers_used(monkeypatch, tasks):
    monkeypatch.setattr(workers, "_cores", lambda: 3)
    with closing(workers.Pool(SimpleNamespace(bodies={}), sleep)) as pool:
        return len({pid for _, pid in pool.run(tasks)})


def test_one_worker_does_a_little_work(monkeypatch):
    monkeypatch.setattr(workers, "_ALONE_SECONDS", 60)  # however busy this machine is
    assert workers_used(monkeypatch, [0] * 9) == 1


def test_the_others_start_while_a_long_task_runs(monkeypatch):
    assert workers_used(monkeypatch, [0.8] * 3) == 3
