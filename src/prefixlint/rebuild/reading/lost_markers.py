"""Markers that were written on the way to a request, and are not in it."""

from __future__ import annotations

import builtins
from collections.abc import Iterator

from prefixlint.findings import Step
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.request import Block, Guard, LostMarker
from prefixlint.rebuild.reading import markers
from prefixlint.rebuild.values import logic, methods, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    Comparison,
    Map,
    Site,
    TypeTest,
    Write,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import bindings, ir

_TELLING = 40  # characters by which a text is known again


def _written(run: Run) -> Iterator[tuple[Map, str, Write]]:
    for record in list(run.marked):
        for key in MARKER_KEYS:
            for write in record.writes.get(key, [])[-1:]:
                if not any(loop.rehearsal for loop in write.loops):
                    yield record, key, write


def dropped(run: Run, blocks: list[Block]) -> Iterator[LostMarker]:
    """Those whose text is sent in a block that was built anew, behind the last marker."""
    if not run.removed_keys.isdisjoint(MARKER_KEYS):
        return  # the project takes markers out on purpose
    last = max((n for n, block in enumerate(blocks) if block.markers), default=-1)
    for record, _, write in _written(run) if run.marked else ():
        texts = text.strings(run, record.entries.get("text"), text.HOLE)
        stretches = (part.strip() for _, whole in texts for part in whole.split(text.HOLE))
        longest = max(stretches, key=len, default="")
        if len(longest) < _TELLING or logic.reduce(run, write.guard, run.context.guard) != ALWAYS:
            continue
        for block in blocks[last + 1 :]:
            if block.span and any(longest in (part.text or "") for part in block.parts):
                loss = Step(block.span, "its text is put into this block, without it")
                yield LostMarker(markers.site_of(write).span, loss)
                break


def swept(run: Run, scope: Scope) -> Iterator[LostMarker]:
    """Those that a function sets and then removes, if it leaves none."""
    own = [one for one in _written(run) if one[2].key.module.scope_at(one[2].key.start) is scope]
    found = []
    for record, key, write in own:
        run.touch(record)
        removal = run.marked[record]
        with run.within(guard=write.guard):
            cases = logic.options(run, record.entries[key])
            is_gone = any(left is ABSENT and _tests_types(run, guard) for guard, left in cases)
        if not removal or not is_gone or not _follows_at_once(scope, write.key, removal):
            return
        found.append(
            LostMarker(markers.site_of(write).span, Step(removal.span, "it is removed here"))
        )
    yield from found


def _tests_types(run: Run, guard: Guard) -> bool:
    """Whether a guard asks only for types and keys, which a marked block has anyway."""
    logic.may_hold(run, guard, ALWAYS)  # works the tests out
    tested = (run.condition_of(number).value for number in logic.tests(run, guard))
    vias = map(via_of, tested)
    return all(
        isinstance(v, TypeTest) or (isinstance(v, Comparison) and v.symbol == "in") for v in vias
    )


def _follows_at_once(scope: Scope, first: Site, second: Site) -> bool:
    """Whether no call between two places could send or copy the messages."""
    if second.module.scope_at(second.start) is not scope or second.start < first.end:
        return False
    between = (n for n in scope.nodes if type(n) is ir.Call and first.end <= n.start < second.start)
    return all(
        name in methods.DICT_METHODS or name in bindings.ADDERS or hasattr(builtins, name)
        for name in (ir.last_name(call.callee) for call in between)
    )
