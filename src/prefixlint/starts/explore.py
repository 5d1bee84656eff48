"""Evaluate a starting point on its own, and then from its callers while that tells more."""

from __future__ import annotations

import gc
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from prefixlint.evaluate import callers, chain, limits
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Context, Frame, Link, Loop, Site
from prefixlint.hints import SourceRow
from prefixlint.project.module import Scope
from prefixlint.project.project import Project
from prefixlint.prompt.request import CauseKind, Lifetime, Request
from prefixlint.sdks.common import Adapter
from prefixlint.starts.capture import Capture, lifetime_at
from prefixlint.starts.points import PROMPT_NAME, Start

_CONTEXT_DEPTH = 2  # callers that are searched merely to see how a marked request is sent
Path = list[
    tuple[Scope, frozenset[str]]
]  # the callers, nearest first, and their names for the next


@dataclass
class _View:
    """The starting point, as seen from one chain of callers."""

    path: Path
    requests: list[Request]
    wants_callers: bool
    takes_text: bool  # the prompt is among its parameters
    exhausted: bool
    children: list[_View] = field(default_factory=list)

    def leaves(self) -> list[Request]:
        return [request for child in self.children for request in child.leaves()] or self.requests


class Explorer:
    def __init__(
        self, project: Project, sources: dict[str, SourceRow], adapters: list[Adapter]
    ) -> None:
        self.project, self.sources, self.adapters = project, sources, adapters
        self.steps = 0

    def requests_at(self, start: Start) -> list[Request]:
        self.steps = 0
        # What a nested function takes from around it can be judged only from there.
        around = _enclosing(self.project, _runnable(start.scope))
        root = self._view(start, around, limits.STEPS, is_root=True) if around else None
        root = root or self._view(start, [], limits.STEPS, is_root=True)
        if root is None or start.kind == "named":
            return root.requests if root else []
        if root.exhausted and (alone := start.without_history()):
            return self.requests_at(alone)  # the history behind it took all the steps
        queue, runs = [root], 1
        marked = any(map(_is_marked, root.requests))
        budget = limits.STEPS_FOR_CALLERS_OF_MARKED if marked else limits.STEPS_FOR_CALLERS
        for view in queue:
            head = view.path[-1][0] if view.path else _runnable(start.scope)
            if (
                not view.wants_callers
                or len(view.path) >= limits.CALLER_DEPTH
                or self.steps > budget
            ):
                continue
            found = callers.find(self.project, head, stamped_first=view.takes_text)
            for caller in islice(found, limits.CALLERS + 2):
                if caller[0] is start.scope or any(caller[0] is scope for scope, _ in view.path):
                    continue
                runs += 1
                if child := self._view(start, [*view.path, caller], budget):
                    view.children.append(child)
                    queue.append(child)
                if runs >= limits.RUNS or self.steps > budget:
                    return _distinct(root.leaves())
                if len(view.children) >= limits.CALLERS:
                    break
        return _distinct(root.leaves())

    def _view(self, start: Start, path: Path, budget: int, is_root: bool = False) -> _View | None:
        capture = self._run(start, path, min(budget, limits.STEPS), is_root=is_root)
        requests = capture.requests
        # A run that was cut short knows less than the one without this caller.
        if not requests or (not is_root and capture.run.exhausted):
            return None
        if self.steps < limits.STEPS_FOR_CALLERS and any(
            _keeps_history(request) for request in requests
        ):
            # What a method does to its history after the call shows in the call that follows.
            rewrites = tuple(
                c
                for r in self._run(start, path, limits.STEPS_FOR_CALLERS, twice=True).requests
                for c in r.history
            )
            requests = [
                replace(request, history=request.history or rewrites) for request in requests
            ]
        head = path[-1][0] if path else start.scope
        open_parameters = {name for scope, name in capture.parameters if scope is head}
        varies = any(_lasting_cause(request) for request in requests)
        marked = any(map(_is_marked, requests))
        unsent = not requests[0].sending.loop and len(path) < _CONTEXT_DEPTH
        wants = bool(open_parameters - {"self"}) or (head.name == "__init__" and varies)
        wants = wants or (
            unsent and (bool(open_parameters) or ((marked or varies) and start.sends))
        )
        nested = head.parent is not None and head.parent.is_function
        takes_text = any(PROMPT_NAME.search(name) for name in open_parameters)
        return _View(path, requests, wants or nested, takes_text, capture.run.exhausted)

    def _run(
        self, start: Start, path: Path, allowance: int, is_root: bool = False, twice: bool = False
    ) -> Capture:
        # A run's values form cycles. Collecting between runs never visits what stays loaded.
        gc.disable()
        gc.collect(0)
        run = Run(self.project, self.sources, allowance)
        run.reserve = limits.STEPS_IN_RESERVE if is_root else 0
        scope = _runnable(start.scope)
        link = Link(scope, spot=start.node[:3])
        capture = Capture(run, start, self.adapters, link)
        link.visit, run.sends = capture.visit, start.sends
        for caller, names in path:
            link = Link(caller, link, names)
        run.context = Context(lifetime=lifetime_at(start))
        run.frame = Frame(scope.module, scope.module.top, {})
        if start.sends and not scope.is_function:
            run.memo["script"] = scope.module
        try:
            if twice:
                site = Site(scope.module, start.node[1], start.node[2])
                with run.within(loops=(Loop(site, run.frame, rehearsal=True),)):
                    chain.start(run, link)
            chain.start(run, link)
        except RecursionError:
            capture.requests = [replace(r, limits=(*r.limits, "nesting")) for r in capture.requests]
        self.steps += run.steps
        return capture


def _runnable(scope: Scope) -> Scope:
    while scope.is_class and scope.parent:
        scope = scope.parent
    return scope


def _enclosing(project: Project, scope: Scope) -> Path:
    nested = scope.parent is not None and scope.parent.is_function
    return list(callers.find(project, scope)) if nested else []


def _is_marked(request: Request) -> bool:
    return bool(request.markers) or any(block.markers for block in request.blocks)


def _keeps_history(request: Request) -> bool:
    cached = _is_marked(request) or request.dialect != "anthropic"
    unseen = not request.partial and not request.history and not request.sending.loop
    return cached and unseen and any(block.earlier for block in request.blocks)


def _lasting_cause(request: Request) -> bool:
    """Whether a caller could show that something made in `__init__` is made for each call."""
    return any(
        cause.kind in (CauseKind.CLOCK, CauseKind.RANDOM)
        and cause.lifetime is Lifetime.CONVERSATION
        for block in request.blocks
        if block.section != "messages"
        for part in block.parts
        for cause in part.causes
    )


def _distinct(requests: list[Request]) -> list[Request]:
    found: list[Request] = []
    for request in requests:
        if not any(replace(other, calls=request.calls) == request for other in found):
            found.append(request)
    return found
