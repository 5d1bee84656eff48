"""Watch the bodies that HTTP clients send. Nothing is sent, changed or held back here."""

import contextlib
import functools
import inspect
import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from prefixlint.observe.replay.endpoints import (
    Body,
    Endpoint,
    as_object,
    endpoint_of,
    is_prompt,
    without_secrets,
)

Listener = Callable[[Endpoint, Body], None]
Arguments = dict[str, Any]
_Reader = Callable[[Arguments], tuple[object, object]]  # to the URL and the body


def _httpx(arguments: Arguments) -> tuple[object, object]:
    request = arguments["request"]
    try:
        return request.url, request.content
    except RuntimeError:  # an upload that is streamed, which reading would use up
        return request.url, None


def _requests(arguments: Arguments) -> tuple[object, object]:
    return arguments["request"].url, arguments["request"].body


def _botocore(arguments: Arguments) -> tuple[object, object]:
    request = arguments.get("request_dict") or arguments["params"]
    return request["url"], request["body"]


def _keywords(arguments: Arguments) -> tuple[object, object]:
    options = arguments | arguments.get("kwargs", {})
    if options.get("json") is not None:
        return options["url"], json.dumps(options["json"], default=str)
    data = options.get("data")
    return options["url"], None if isinstance(data, dict) else data  # a dict is a form


def _urllib(arguments: Arguments) -> tuple[object, object]:
    request = arguments["fullurl"]
    data = arguments.get("data") or getattr(request, "data", None)
    return getattr(request, "full_url", request), data


# Each of these stands above the transport, where mocks and cassettes take over.
_SENDERS: tuple[tuple[str, str, str, _Reader], ...] = (
    ("httpx", "Client", "send", _httpx),
    ("httpx", "AsyncClient", "send", _httpx),
    ("httpx2", "Client", "send", _httpx),
    ("httpx2", "AsyncClient", "send", _httpx),
    ("requests", "Session", "send", _requests),
    ("requests", "Session", "request", _keywords),  # requests-mock replaces `send`
    ("botocore.endpoint", "Endpoint", "make_request", _botocore),
    ("botocore.stub", "Stubber", "_get_response_handler", _botocore),
    ("aiohttp", "ClientSession", "request", _keywords),
    ("aiohttp", "ClientSession", "post", _keywords),
    ("urllib.request", "OpenerDirector", "open", _urllib),
)


@contextlib.contextmanager
def recording(listener: Listener) -> Iterator[None]:
    watcher = _Watcher(listener)
    with contextlib.ExitStack() as undo:
        for module, owner_name, method, read in _SENDERS:
            try:
                owner = getattr(import_module(module), owner_name)
                original = getattr(owner, method)
            except (ImportError, AttributeError):
                continue
            setattr(owner, method, watcher.wrap(original, read))
            undo.callback(setattr, owner, method, original)
        yield


class _Watcher:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        # One client may send through another, as LiteLLM's httpx does through aiohttp.
        self._sending: ContextVar[Body | None] = ContextVar("sending", default=None)

    def wrap(self, original: Callable[..., Any], read: _Reader) -> Callable[..., Any]:
        bind = inspect.signature(original).bind

        def seen(*args: Any, **kwargs: Any) -> contextlib.AbstractContextManager[None]:
            try:
                url, content = read(bind(*args, **kwargs).arguments)
            except (TypeError, ValueError, KeyError, AttributeError):  # the client will complain
                return contextlib.nullcontext()
            return self._noted(str(url), content)

        def send(*args: Any, **kwargs: Any) -> Any:
            with seen(*args, **kwargs):
                return original(*args, **kwargs)

        async def send_async(*args: Any, **kwargs: Any) -> Any:
            with seen(*args, **kwargs):
                return await original(*args, **kwargs)

        is_async = inspect.iscoroutinefunction(original)
        return functools.wraps(original)(send_async if is_async else send)

    @contextlib.contextmanager
    def _noted(self, url: str, content: object) -> Iterator[None]:
        endpoint = endpoint_of(url)
        body = as_object(content) if endpoint else None
        # An application's own route may be called `/messages` too, but is given no model.
        if endpoint and body and is_prompt(body) and (endpoint.model or "model" in body):
            if body != self._sending.get():
                self._listener(endpoint, without_secrets(body))
        token = self._sending.set(body)
        try:
            yield
        finally:
            self._sending.reset(token)
