"""A process with one hash seed, which imports the SDKs once and forks for each program.

It reads a job as a line of JSON, and answers with a line of JSON.
"""

import asyncio
import contextlib
import gc
import importlib
import io
import json
import os
import random
import signal
import sys
import traceback

import anthropic
import openai

from oracle.clock import Clock
from oracle.driver import drive
from oracle.transport import EnoughCalls, Recorder

SECONDS_BEFORE_GIVING_UP = 60
# Slow to import, and used by many generated programs.
PRELOADED = ("attrs", "jinja2", "yaml")


def serve():
    _keep_async_calls_on_the_loop()
    _warm_up()
    gc.freeze()  # or a collection in a child would copy every page that the SDKs fill
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            signal.alarm(SECONDS_BEFORE_GIVING_UP)
            print(json.dumps(_run(**json.loads(line))), flush=True)
            os._exit(0)
        _, status = os.waitpid(child, 0)
        if status:
            print(json.dumps({"error": f"the program died with wait status {status}"}), flush=True)


def _run(root, module, function, process, now):
    clock = Clock(now)
    clock.install()
    recorder = Recorder(clock)
    recorder.install()
    random.seed(process)
    sys.dont_write_bytecode = True  # a fix may rewrite a file within the second
    sys.path.insert(0, root)
    sys.stdin = io.StringIO()
    try:
        os.chdir(root)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(EnoughCalls):
            drive(module, function, process)
    except BaseException:
        return {"error": traceback.format_exc()}
    return {"calls": recorder.calls, "now": clock.now}


def _keep_async_calls_on_the_loop():
    """The SDKs look up the platform in a thread, which would make the order of calls a race."""

    def inline(function):
        async def call(*arguments, **options):
            return function(*arguments, **options)

        return call

    anthropic._base_client.asyncify = openai._base_client.asyncify = inline


def _warm_up():
    """The SDKs load modules and build models on first use. Pay for that once, ahead of forking."""
    for name in PRELOADED:
        importlib.import_module(name)
    messages = [{"role": "user", "content": "Hello"}]
    claude = {"model": "claude-sonnet-5-5", "max_tokens": 1, "messages": messages}
    for send in (
        lambda: anthropic.Anthropic().messages.create(**claude),
        lambda: anthropic.Anthropic().beta.messages.create(**claude),
        lambda: asyncio.run(anthropic.AsyncAnthropic().messages.create(**claude)),
        lambda: openai.OpenAI().chat.completions.create(model="gpt-5.5", messages=messages),
        lambda: openai.OpenAI().responses.create(model="gpt-5.5", input=messages),
    ):
        Recorder(Clock(0)).install()
        send()


if __name__ == "__main__":
    serve()
