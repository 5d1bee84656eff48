"""The requests in a VCR cassette, with the usage that each was answered with."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml
from yaml.parser import ParserError
from yaml.scanner import ScannerError

from prefixlint.observe.replay.capture import BadInput, Capture, is_error, seconds, usage_in
from prefixlint.observe.replay.endpoints import Body, as_object, endpoint_of, prompts_in
from prefixlint.observe.replay.redaction import redacted

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ID = re.compile(r'"id"\s*:\s*"([^"]+)"')
_COUNTS = re.compile(r'"usage(Metadata)?"\s*:\s*\{')
_VALUE = 100  # what a value weighs beside its text, in characters
_MOST_ADDED = 5_000_000  # by aliases, to a small file
_LONGEST_RESPONSE = 50_000_000


def yaml_interactions(text: str) -> Iterator[tuple[int, Any]]:
    """Each with its row."""
    try:
        _check_size(text)
        root = yaml.compose(text, _LOADER)
        pairs = root.value if isinstance(root, yaml.MappingNode) else ()
        listed = next((value for key, value in pairs if key.value == "interactions"), None)
        if not isinstance(listed, yaml.SequenceNode):
            raise BadInput("not a VCR cassette: it has no list of `interactions`")
        for node in listed.value:
            yield node.start_mark.line + 1, yaml.SafeLoader("").construct_document(node)
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date such as 2031-13-45
        # The error's own text quotes the file, and so perhaps a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        if isinstance(error, ScannerError | ParserError):  # these quote one character at most
            where += f": {error.problem}"
        raise BadInput(f"not plain YAML{where}") from error


def _check_size(text: str) -> None:
    """Weigh the document as it would be with its aliases written out, without writing them out."""
    total, most = 0.0, _MOST_ADDED + _VALUE * len(text)
    sizes: dict[str | None, float] = {}  # by anchor
    opened: list[tuple[str | None, float]] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = _VALUE + len(event.value)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = float("inf")  # if it holds itself
            total += _VALUE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        if total > most:
            raise BadInput(
                "its YAML aliases repeat far more than the file holds; "
                "write the requests out, or give them as JSON lines"
            )


def captures_of(interaction: Any, filename: str, row: int) -> list[Capture]:
    """Empty for any other request, such as a download."""
    request, response = _member(interaction, "request"), _member(interaction, "response")
    endpoint = endpoint_of(str(request.get("uri")))
    body = as_object(_content(request)) if endpoint else None
    if not endpoint or not body:
        return []
    headers = {str(name).lower(): value for name, value in _member(response, "headers").items()}
    time = seconds(_first(headers.get("date")))
    failed = is_error(_member(response, "status").get("code") or response.get("status_code"))
    content = "" if failed else _content(response)
    usage, answer, note = usage_in(content), _id_in(content), None
    packing = _first(headers.get("content-encoding"))
    if content and not usage and not answer and packing in ("br", "zstd"):
        note = (
            f"the recorded usage is not read, as the response is compressed with `{packing}`; "
            "record it with the header `Accept-Encoding: gzip`"
        )
    elif not usage and _COUNTS.search(content):
        note = "the recorded usage is not read: its counts are not JSON of a known format"
    return [
        Capture(filename, row, redacted(prompt), endpoint, time, usage, failed, answer, note=note)
        for prompt in prompts_in(body)
    ]


def _first(header: Any) -> Any:
    return header[0] if isinstance(header, list) and header else header


def _id_in(response: str) -> str | None:
    """A stream gives it in its first event."""
    if whole := as_object(response):
        return str(whole.get("id") or "") or None
    return found[1] if (found := _ID.search(response)) else None


def _member(holder: Any, key: str) -> Body:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, dict) else {}


def _content(message: Body) -> str:
    """`parsed_body` is of serializers that keep JSON readable, and `content` of older vcrpy."""
    value = message.get("parsed_body") or message.get("body") or message.get("content") or ""
    if isinstance(value, dict) and "string" in value:
        value = value["string"]
    if isinstance(value, bytes):
        with suppress(zlib.error):  # unless it is gzip or deflate
            value = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(value, _LONGEST_RESPONSE)
        return str(value.decode(errors="replace"))  # Bedrock's events stand in binary frames
    return value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)
