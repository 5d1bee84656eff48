"""Answer the SDKs' HTTP requests in this process, and keep what they sent."""

import asyncio
import contextlib
import itertools
import json

import httpx2

# Over a minute, so that a clock printed to the minute moves, and well inside any entry's lifetime.
SECONDS_PER_CALL = 61.25
MOST_CALLS = 8
# Enough turns of the event loop for every task that can start to reach the transport.
LOOP_TURNS_PER_CALL = 100


class EnoughCalls(BaseException):
    """Ends an endless loop. The SDKs would catch an `Exception` and retry."""


class Recorder:
    def __init__(self, clock):
        self.clock = clock
        self.calls = []
        self._events = itertools.count()

    def install(self):
        """Take over httpx2's default transports, so that programs build their clients as usual."""

        def handle(_transport, request):
            return self._answer(self._receive(request))

        async def handle_async(_transport, request):
            call = self._receive(request)
            for _ in range(LOOP_TURNS_PER_CALL):
                await asyncio.sleep(0)
            return self._answer(call)

        for transport in (httpx2.HTTPTransport, httpx2.AsyncHTTPTransport):
            transport.__init__ = _without_connections
        httpx2.HTTPTransport.handle_request = handle
        httpx2.AsyncHTTPTransport.handle_async_request = handle_async

    def _receive(self, request):
        if len(self.calls) == MOST_CALLS:
            raise EnoughCalls
        call = {
            "path": request.url.path,
            "body": json.loads(request.content),
            "time": self.clock.now,
            "started": next(self._events),
        }
        self.calls.append(call)
        return call

    def _answer(self, call):
        call["answered"] = next(self._events)
        self.clock.now = max(self.clock.now, call["time"] + SECONDS_PER_CALL)
        if call["body"].get("stream"):
            raise NotImplementedError("the oracle does not answer streaming calls")
        return httpx2.Response(200, json=_reply(call["path"], f"Answer {call['started']}."))


def _without_connections(transport, *_arguments, **_options):
    # An empty pool serves `close()`, and spares loading the certificates.
    transport._pool = _EmptyPool()


class _EmptyPool(contextlib.nullcontext):
    def close(self):
        pass

    async def aclose(self):
        pass


def _reply(path, text):
    message = {"type": "message", "role": "assistant"}
    if path.endswith("/v1/messages"):
        return {**message, "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    if path.endswith("/chat/completions"):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {"choices": [choice]}
    if path.endswith("/responses"):
        return {"output": [{**message, "content": [{"type": "output_text", "text": text}]}]}
    if path.endswith("/converse"):
        return {"output": {"message": {"role": "assistant", "content": [{"text": text}]}}}
    if path.endswith(":generateContent"):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]}
    raise NotImplementedError(f"the oracle does not answer {path}")
