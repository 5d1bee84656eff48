"""One request as it was sent, and how to find it in a log record."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from msgspec import Struct

from prefixlint.observe.replay.endpoints import (
    Body,
    Endpoint,
    as_object,
    endpoint_of,
    is_prompt,
    prompts_in,
    sends_no_prompt,
)
from prefixlint.observe.replay.redaction import redacted
from prefixlint.observe.usage.fields import Unusable, as_count
from prefixlint.observe.usage.records import Call, read_call, records

LOG_VERSION = 2  # 1 has no digests, and is read alike
_DEEPEST = 6
# A wrapper may log the messages beside the whole body, which has more of these.
_BODY_KEYS = ("model", "tools", "system", "instructions", "cache_control", "max_tokens")
_TIME_KEYS = ("time", "timestamp", "@timestamp", "ts", "startTime", "start_time", "created_at")
_USAGE = re.compile(r'"(usage|usageMetadata)"\s*:\s*(?=\{)')


class BadInput(Exception):
    """Its text names the cause, and quotes nothing of the input."""


class Capture(Struct, frozen=True):
    filename: str
    row: int
    body: Body
    endpoint: Endpoint = Endpoint()
    time: float | None = None
    usage: Call | None = None
    failed: bool = False  # it was answered with an error, so it wrote no entry
    answer: str | None = None  # the response's id, by which a later request may continue it
    test: str | None = None  # that sent it
    note: str | None = None  # on what could not be read

    @property
    def place(self) -> str:
        return f"{self.filename}:{self.row}"


def captures_in(record: Body, filename: str, row: int) -> list[Capture]:
    """One, or those of a batch, or none if the record is about something else."""
    version = as_count(record.get("prompt_cache_log", 1))
    if not version:
        raise BadInput("`prompt_cache_log` is not the number of a format")
    if version > LOG_VERSION:
        raise BadInput("this log is of a later format; upgrade prefixlint")
    found = [chain for chain in _chains([record]) if prompts_in(chain[0])]
    if not found:
        return []
    body, *holders = max(found, key=lambda chain: sum(key in chain[0] for key in _BODY_KEYS))
    around = holders or [body]
    url = _text(around, "url", "uri", "path", "endpoint") or ""
    if sends_no_prompt(url):
        return []
    dialect, model, platform = endpoint_of(url) or Endpoint()
    test = None
    if "prompt_cache_log" in record:
        dialect, platform, test = (_text([record], k) for k in ("dialect", "platform", "test"))
    endpoint = Endpoint(dialect, model or _text(around, "model", "modelId", "model_id"), platform)
    times = (seconds(each.get(key)) for each in around for key in _TIME_KEYS)
    time = next((time for time in times if time is not None), None)
    failed = any(is_error(each.get(key)) for each in around for key in ("status", "status_code"))
    usage = _usage(_without_prompts(record)) if holders else _usage({"usage": body.get("usage")})
    answer = usage.id if usage else _text([as_object(record.get("response")) or {}], "id")
    return [
        Capture(filename, row, redacted(prompt), endpoint, time, usage, failed, answer, test)
        for prompt in prompts_in(body)
    ]


def _chains(chain: list[Body]) -> Iterator[list[Body]]:
    """Each object of a record, followed by those around it. Logs often hold a body as a string."""
    yield chain
    if len(chain) < _DEEPEST:
        for value in chain[0].values():
            if not isinstance(value, str) or value.startswith("{"):
                if inner := as_object(value):
                    yield from _chains([inner, *chain])


def _without_prompts(record: Body) -> Body:
    """A tool's schema or result may have fields that look like usage."""
    members = ((key, as_object(value) or value) for key, value in record.items())
    return {k: v for k, v in members if not (isinstance(v, dict) and is_prompt(v))}


def _text(objects: list[Body], *keys: str) -> str | None:
    return next((each[k] for each in objects for k in keys if isinstance(each.get(k), str)), None)


def is_error(status: object) -> bool:
    return bool(re.fullmatch(r"[45]\d\d", str(status)))


def seconds(value: object) -> float | None:
    """A time since 1970, or as ISO 8601 or HTTP writes it. One without a zone is taken as UTC."""
    if isinstance(value, int | float) and 0 <= value < 1e20:
        while value > 1e11:  # milliseconds, or finer
            value /= 1000
        return float(value)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(str(value))
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def usage_in(response: str) -> Call | None:
    """From one JSON answer or from a stream of events, where later counts replace earlier ones."""
    merged: dict[str, dict[str, Any]] = {}
    for found in _USAGE.finditer(response):
        try:
            counts, _ = json.JSONDecoder().raw_decode(response, found.end())
        except ValueError:
            continue
        merged.setdefault(found[1], {}).update({k: v for k, v in counts.items() if v is not None})
    return _usage(merged)


def _usage(record: Body) -> Call | None:
    try:
        return next(
            (call for call in map(read_call, records(record, {})) if not call.is_part), None
        )
    except Unusable:
        return None
