"""Read captured requests from JSON lines, JSON documents and cassettes."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from prefixlint.observe.replay.capture import BadInput, Capture, captures_in
from prefixlint.observe.replay.cassettes import captures_of, yaml_interactions
from prefixlint.observe.usage.files import without_trailing_commas

_MOST_FAULTS = 10
_REMARKS = ("#", "//", "```")
_YAML = re.compile(r"---|(interactions|version):")
_OPENS_DOCUMENT = re.compile(r"[\[{\s]+$")
_GOES_ON = re.compile(r"\[?\s*\{.*[\[{,]\s*$")  # or else it is a line that was cut off
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
# A logger may write its time and level ahead of the object.
_OPENS_OBJECT = re.compile(r"""\[?\s*\{""")


class Reader:
    """Bad input is noted and passed over, so that the rest is still judged."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        self.fault_count = 0
        self.other_records = 0

    def fault(self, place: str, cause: object) -> None:
        self.fault_count += 1
        if len(self.faults) < _MOST_FAULTS:
            self.faults.append(f"{place}: {cause}")

    def read(self, name: str, lines: Iterable[str]) -> Iterator[Capture]:
        try:
            yield from self._read(name, ("\n" if x.startswith(_REMARKS) else x for x in lines))
        except BadInput as error:
            self.fault(name, error)
        except RecursionError:
            self.fault(name, "nested too deeply")

    def _read(self, name: str, lines: Iterator[str]) -> Iterator[Capture]:
        head = []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        first, lines = "".join(head).strip(), chain(head, lines)
        if "\0" in first:
            raise BadInput("NUL bytes, as in a compressed file; unpack it first")
        has_lines = name.lower().endswith((".jsonl", ".ndjson"))
        if name.lower().endswith((".yaml", ".yml")) or _YAML.match(first):
            for row, interaction in yaml_interactions("".join(lines)):
                yield from self._counted(captures_of(interaction, name, row))
        elif _OPENS_DOCUMENT.match(first) or (_GOES_ON.match(first) and not has_lines):
            for row, value in _documents(without_trailing_commas("".join(lines))):
                yield from self._captures(value, name, row)
        else:
            for row, line in enumerate(lines, 1):
                try:
                    if start := _OPENS_OBJECT.search(line):
                        yield from self._captures(_line(line[start.start() :]), name, row)
                    elif _NEXT_VALUE.search(line):  # a logger's plain message
                        self.other_records += 1
                except BadInput as error:
                    self.fault(f"{name}:{row}", error)

    def _captures(self, value: Any, name: str, row: int) -> Iterator[Capture]:
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise BadInput("not a JSON object")
            if isinstance(interactions := record.get("interactions"), list):
                for interaction in interactions:
                    yield from self._counted(captures_of(interaction, name, row))
            else:
                yield from self._counted(captures_in(record, name, row))

    def _counted(self, captures: list[Capture]) -> list[Capture]:
        self.other_records += not captures
        return captures


def _line(text: str) -> Any:
    try:
        return json.loads(without_trailing_commas(text))
    except (ValueError, RecursionError) as error:
        if text.startswith("{'"):
            raise BadInput("a Python dict, not JSON; log it with `json.dumps`") from error
        raise BadInput("not JSON; each line must hold one whole object") from error


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """One or more, as `jq` prints them, each with its row."""
    row, counted, end = 1, 0, 0
    while start := _NEXT_VALUE.search(text, end):
        row, counted = row + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = json.JSONDecoder().raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise BadInput(f"not JSON at line {error.lineno}: {error.msg}") from error
        yield row, value
