"""The values whose shape or name gives them a role in a request. Each seed has its doubt."""

from __future__ import annotations

from prefixlint.conventions import suggests
from prefixlint.flow.index.facts import (
    Chosen,
    Joined,
    Local,
    Role,
    Seed,
    Term,
    Turn,
    Union,
    held,
    last_names,
)
from prefixlint.flow.index.versions import Versions
from prefixlint.source.syntax.ir import Node

SHAPE, NAME, LOOSE_NAME, GUESS = 0, 1, 2, 4  # doubts


def role_of_name(name: str) -> tuple[Role, int] | None:
    """Of a variable, a field or a function."""
    if suggests("about", name):
        return None
    if suggests("system-text", name):
        return "system", NAME
    if suggests("system-keyword", name):
        return "system", GUESS
    if suggests("tools", name):
        return "tools", LOOSE_NAME if name.lstrip("_") == "tools" else LOOSE_NAME + 1
    return None


def role_of_keyword(keyword: str, is_for_model: bool) -> tuple[Role, int] | None:
    """Of a keyword or a key. `is_for_model` says that the call or dict looks like a request."""
    doubt = SHAPE if is_for_model else LOOSE_NAME
    if keyword == "prompt_cache_key":
        return "key", SHAPE
    if suggests("system-keyword", keyword):
        return "system", NAME if is_for_model else GUESS
    if suggests("tools-keyword", keyword):
        return "tools", doubt
    if suggests("turns-keyword", keyword):
        return "history", doubt
    if keyword in ("prompt", "user_prompt") and is_for_model:
        return "turn", NAME
    return role_of_name(keyword)


class Seeds:
    def __init__(self, scope: Versions) -> None:
        self._scope = scope
        self.builders: set[str] = set()  # variables that are building a system message
        self.emptied: set[str] = set()  # fields that hold no turn yet, as they are written

    def add(self, found: tuple[Role, int] | None, version: int) -> None:
        if found:
            self._scope.facts.seeds.append(Seed(found[0], version, found[1]))
            self._scope.mention(self._scope.names.seeded, [found[0]])

    def of(self, found: tuple[Role, int] | None, term: Term, at: Node) -> Term:
        """The term to use in place of the given one."""
        if found is None or term is None:
            return term
        shared = self._scope.shared(term, at)
        self.add(found, shared.value)
        return shared

    def place(self, term: Term, leads: bool) -> None:
        """Note whether the system messages in a term open the list that they go into."""
        term = self._scope.resolved(term)
        if type(term) is Turn:
            term.leads = leads
        elif type(term) in (Union, Joined, Chosen) and not leads:
            for inner in held(term):
                if type(inner) is not Local or not inner.name:
                    self.place(inner, leads)

    def has_no_turns(self, term: Term) -> bool:
        """Whether a list is seen to hold nothing but system messages."""
        queue, seen = [term], set[int]()
        for one in queue:
            if type(one) is Local:
                if one.value not in seen and not suggests("system-text", one.name):
                    seen.add(one.value)
                    queue.append(self._scope.facts.values[one.value].term)
            elif type(one) is Turn:
                if one.speaker != "system":
                    return False
            elif type(one) in (Union, Joined, Chosen):
                queue += held(one)
            elif one is not None and not any(suggests("prompt", n) for n in last_names(one)):
                return False
        return True
