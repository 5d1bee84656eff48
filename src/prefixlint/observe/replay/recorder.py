"""Watch the bodies that HTTP clients send. Nothing is sent, changed or held back here."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from json import dumps, loads
from types import FunctionType
from typing import Any
from weakref import WeakSet

from prefixlint.observe.replay.clients import METHODS, Arguments, Method, of_httpx
from prefixlint.observe.replay.endpoints import Body, Endpoint, endpoint_of, prompts_in
from prefixlint.observe.replay.redaction import redacted

Listener = Callable[[Endpoint, Body], None]

_listeners: dict[Listener, list[str]] = {}  # each with the causes of what it missed
_patched: set[tuple[type, str]] = set()
_wrappers: WeakSet[Any] = WeakSet()
_built: WeakSet[Any] = WeakSet()  # requests that were noted ahead of a mock, which may pass them on
# One client may send through another, as LiteLLM's httpx does through aiohttp.
_sending: ContextVar[Body | None] = ContextVar("sending", default=None)


@contextmanager
def recording(listener: Listener, faults: list[str]) -> Iterator[None]:
    """The user's own call never raises for a request that is missed: `faults` gets the cause."""
    for method in METHODS:
        with suppress(Exception):  # the client is not installed, or is a stand-in
            _patch(method)
    _listeners[listener] = faults
    try:
        yield
    finally:
        del _listeners[listener]
        unpatch()


def unpatch() -> None:
    """A mock that was laid over a wrapper is left alone, and brings it back when it ends."""
    for owner, name in () if _listeners else _patched:
        if _is_wrapper(current := vars(owner).get(name)):
            setattr(owner, name, current.__wrapped__)  # type: ignore[union-attr]


def _patch(method: Method) -> None:
    owner = getattr(import_module(method.module), method.owner)
    original = vars(owner)[method.name]
    if type(original) is not FunctionType or _is_wrapper(original):
        return
    # Only the library's own code: a test's mock must stay what the test put there.
    home = inspect.unwrap(original).__globals__.get("__name__", "")
    if home.partition(".")[0] == method.module.partition(".")[0]:
        wrapper = _sender(original, method.read) if method.read else _builder(original)
        _wrappers.add(functools.update_wrapper(wrapper, original))
        _patched.add((owner, method.name))
        setattr(owner, method.name, wrapper)


def _is_wrapper(function: object) -> bool:
    return type(function) is FunctionType and function in _wrappers


def _sender(original: Any, read: Callable[[Arguments], tuple[object, object]]) -> Any:
    bind = inspect.signature(original).bind

    def enter(args: Any, kwargs: Any) -> Body | None:
        outer = _sending.get()
        with suppress(Exception):  # the client will complain, or it is no prompt
            arguments = bind(*args, **kwargs).arguments
            is_noted = arguments.get("request") in _built
            _sending.set(_note(*read(arguments), is_noted))
        return outer

    def send(*args: Any, **kwargs: Any) -> Any:
        outer = enter(args, kwargs)
        try:
            return original(*args, **kwargs)
        finally:
            _sending.set(outer)

    async def send_async(*args: Any, **kwargs: Any) -> Any:
        outer = enter(args, kwargs)
        try:
            return await original(*args, **kwargs)
        finally:
            _sending.set(outer)

    return send_async if inspect.iscoroutinefunction(original) else send


def _builder(original: Any) -> Any:
    def build(self: Any, *args: Any, **kwargs: Any) -> Any:
        request = original(self, *args, **kwargs)
        with suppress(Exception):
            if not _is_wrapper(inspect.getattr_static(self, "send")):
                _note(*of_httpx({"request": request}))
                _built.add(request)
        return request

    return build


def _note(url: object, content: object, is_noted: bool = False) -> Body | None:
    if not (endpoint := endpoint_of(str(url))):
        return None
    body = None
    for listener, faults in list(_listeners.items()):
        try:
            body = body or _parsed(content)
            if body and not is_noted and body != _sending.get():
                for prompt in prompts_in(body):
                    # An application's own route may be called `/messages`, but is given no model.
                    if endpoint.model or "model" in prompt:
                        listener(endpoint, redacted(prompt))
        except RecursionError:
            faults.append("its body is nested too deeply")
        except OSError as error:
            faults.append(str(error.strerror))
    return body


def _parsed(content: Any) -> Body | None:
    try:
        body = loads(dumps(content, default=str) if isinstance(content, dict) else content)
    except (TypeError, ValueError):
        return None
    return body if isinstance(body, dict) else None
