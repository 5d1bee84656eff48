"""The methods by which HTTP clients send, and where each has the URL and the body."""

from collections.abc import Callable
from typing import Any, NamedTuple

Arguments = dict[str, Any]


class Method(NamedTuple):
    module: str
    owner: str
    name: str
    read: Callable[[Arguments], tuple[object, object]] | None  # None where it only builds a request


def of_httpx(arguments: Arguments) -> tuple[object, object]:
    request = arguments["request"]
    return request.url, request.content  # raises for a streamed upload, and leaves it unread


def _requests(arguments: Arguments) -> tuple[object, object]:
    return arguments["request"].url, arguments["request"].body


def _botocore(arguments: Arguments) -> tuple[object, object]:
    request = arguments.get("request_dict") or arguments["params"]
    return request["url"], request["body"]


def _keywords(arguments: Arguments) -> tuple[object, object]:
    options = arguments | arguments.get("kwargs", {})
    if options.get("json") is not None:
        return options["url"], options["json"]
    data = options.get("data")
    return options["url"], None if isinstance(data, dict) else data  # a dict is a form


def _urllib(arguments: Arguments) -> tuple[object, object]:
    request = arguments["fullurl"]
    data = arguments.get("data") or getattr(request, "data", None)
    return getattr(request, "full_url", request), data


# Each of these stands above the transport, where mocks and cassettes take over.
METHODS = (
    Method("httpx", "Client", "send", of_httpx),
    Method("httpx", "AsyncClient", "send", of_httpx),
    Method("httpx._client", "BaseClient", "build_request", None),  # for a test that mocks `send`
    Method("httpx2", "Client", "send", of_httpx),
    Method("httpx2", "AsyncClient", "send", of_httpx),
    Method("httpx2._client", "BaseClient", "build_request", None),
    Method("requests", "Session", "send", _requests),
    Method("requests", "Session", "request", _keywords),  # likewise
    Method("botocore.endpoint", "Endpoint", "make_request", _botocore),
    Method("botocore.stub", "Stubber", "_get_response_handler", _botocore),
    Method("aiohttp", "ClientSession", "request", _keywords),
    Method("aiohttp", "ClientSession", "post", _keywords),
    Method("urllib.request", "OpenerDirector", "open", _urllib),
)
