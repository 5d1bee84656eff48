"""Which request of today is which request of the base."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from prefixlint.checks.view import View
from prefixlint.prompt.request import Marker
from prefixlint.report.change.sides import Change, Function, Side

_HALF_ALIKE = 0.5  # as git asks of a renamed file


class _Sent:
    def __init__(self, change: Change, side: Side, view: View) -> None:
        self.view, self._change, self._side = view, change, side
        self.content = _content(view)
        self.spans = tuple(step.span for step in view.trace())

    @cached_property
    def route(self) -> tuple[Function, ...]:
        return tuple(map(self._side.function, self.spans))

    @cached_property
    def lasting(self) -> frozenset[Function]:
        return self._change.lasting(self._side, self.spans)

    @cached_property
    def words(self) -> set[str]:
        """Of its text and of its call, which is all there is where the text is not known."""
        texts = [text for text, _ in self.view.parts(self.view.blocks)]
        call = self._side.prints.statement(self.view.request.span).text
        return set(re.findall(r"\w+", " ".join([*texts, call])))


def changed_requests(change: Change) -> Iterator[tuple[View, View]]:
    """Each request that both sides have and that differs, as it was and as it is."""
    before, after = (
        [_Sent(change, side, view) for view in side.views if not view.request.partial]
        for side in (change.before, change.after)
    )
    # The first test reads no file, and leaves few requests for the others.
    before, after = _unmatched(before, after, lambda sent: (sent.spans, sent.content))
    before, after = _unmatched(before, after, lambda sent: (sent.route, sent.content))
    before, after = _unmatched(before, after, lambda sent: (sent.lasting, sent.content))
    scored = [(score, old, new) for old in before for new in after if (score := _score(old, new))]
    taken: set[_Sent] = set()
    for _, old, new in sorted(scored, key=lambda each: each[0], reverse=True):
        if taken.isdisjoint((old, new)):
            taken.update((old, new))
            yield old.view, new.view


def _unmatched(
    before: list[_Sent], after: list[_Sent], key: Callable[[_Sent], Hashable]
) -> tuple[list[_Sent], list[_Sent]]:
    waiting: dict[Hashable, list[_Sent]] = defaultdict(list)
    for old in before:
        waiting[key(old)].append(old)
    left = []
    for new in after:
        if same := waiting[key(new)]:
            same.pop()
        else:
            left.append(new)
    return [old for same in waiting.values() for old in same], left


def _score(old: _Sent, new: _Sent) -> tuple[bool, float, bool] | None:
    """How well two requests fit, or None if they are not the same one."""
    if not (old.lasting <= new.lasting or new.lasting <= old.lasting):
        return None
    likeness = len(old.words & new.words) / (len(old.words | new.words) or 1)
    if old.route != new.route and likeness < _HALF_ALIKE:
        return None
    return old.route == new.route, likeness, old.view.model_ids == new.view.model_ids


def _content(view: View) -> Hashable:
    """What a verdict rests on, without the places in the source."""
    request = view.request
    blocks = tuple(
        (
            (block.section, block.role, block.type, block.optional, block.repeated, block.stored),
            tuple((part.text, part.lifetime, part.optional) for part in block.parts),
            tuple(map(_marker, block.markers)),
        )
        for block in request.blocks
    )
    sending = request.sending
    return (
        (request.dialect, request.platform, request.open),
        blocks,
        tuple(map(_marker, request.markers)),
        tuple((name, s.values, bool(s.causes)) for name, s in sorted(request.settings.items())),
        tuple(cause.kind for cause in request.history),
        (bool(sending.fan_out), sending.period),
    )


def _marker(marker: Marker) -> Hashable:
    return marker.key, marker.type, marker.ttl, marker.conditional, marker.count
