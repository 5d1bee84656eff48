"""Shortest distances to one goal, in a graph whose edges are worked out on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from math import inf
from typing import Generic, TypeVar

V = TypeVar("V", bound=Hashable)
_REVISITS = 8  # searches through the same vertices, past which it is cheaper to settle them all


class Distances(Generic[V]):
    """A search stops at the nearest way to the goal. Its answer is exact, whatever came before."""

    def __init__(self, edges_of: Callable[[V], Iterable[V]], goal: V) -> None:
        self._edges_of = edges_of
        self._vertices, self._numbers = [goal], {goal: 0}
        self._edges: dict[int, tuple[int, ...]] = {}  # of those that are not settled
        self._settled: dict[int, float] = {0: 0}
        self._visits = 0

    def nearest(self, starts: Iterable[V]) -> int | None:
        level = set(map(self._number, starts))
        if self._visits > _REVISITS * len(self._vertices):
            self._settle(level)
        seen, depth, best = set(level), 0, inf
        while level and depth < best:
            known = level & self._settled.keys()
            best = min([best, *(depth + self._settled[vertex] for vertex in known)])
            depth += 1
            if depth < best:
                level = set().union(*map(self._next, level - known)) - seen
                seen |= level
        self._visits += len(seen)
        if best < inf:
            return int(best)
        self._settled |= dict.fromkeys(seen, inf)
        return None

    def _number(self, vertex: V) -> int:
        number = self._numbers.setdefault(vertex, len(self._vertices))
        if number == len(self._vertices):
            self._vertices.append(vertex)
        return number

    def _next(self, number: int) -> tuple[int, ...]:
        if number not in self._edges:
            self._edges[number] = (*{*map(self._number, self._edges_of(self._vertices[number]))},)
        return self._edges[number]

    def _settle(self, starts: set[int]) -> None:
        """All that can be reached from these, by one search outwards from what is known."""
        queue, back = list(starts - self._settled.keys()), defaultdict[int, list[int]](list)
        for vertex in queue:
            for other in self._next(vertex):
                if other not in back and other not in self._settled and other not in starts:
                    queue.append(other)
                back[other].append(vertex)
        waiting = defaultdict[float, list[int]](list)
        for vertex in back.keys() & self._settled.keys():
            waiting[self._settled[vertex] + 1] += back[vertex]
        while waiting:
            for vertex in waiting.pop(distance := min(waiting)):
                if vertex not in self._settled:
                    self._settled[vertex] = distance
                    waiting[distance + 1] += back.get(vertex, ())
        for vertex in queue:
            self._settled.setdefault(vertex, inf)
            del self._edges[vertex]
