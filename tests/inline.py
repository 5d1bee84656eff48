"""Run a pool's tasks in this process: for a tiny project, forking costs more than the work."""

import gc
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from prefixlint.source import workers


def run(pool, tasks):
    """In place of `Pool.run`. As in a spawned worker, the tasks see copies and a deep stack."""
    if not tasks:
        return []
    if not hasattr(pool, "copies"):
        pool.copies = pickle.loads(pickle.dumps((pool.project, pool.work)))
    project, work = pool.copies
    limit, stack = sys.getrecursionlimit(), threading.stack_size(workers.STACK_BYTES)
    sys.setrecursionlimit(workers.RECURSION_LIMIT)
    try:
        with ThreadPoolExecutor(max_workers=1) as thread:
            return list(thread.map(lambda task: (task, work(project, task)), tasks))
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(stack)
        gc.enable()  # evaluation turns it off
