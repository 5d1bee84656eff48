"""What a call that reaches no code of the project gives back: a source, or its own arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prefixlint.conventions import suggests
from prefixlint.flow.calls import named
from prefixlint.flow.fields import source_of
from prefixlint.flow.index import facts
from prefixlint.flow.index.facts import Call, Member, Term, Words
from prefixlint.flow.index.files import Unit
from prefixlint.flow.index.shapes import shows_only_date
from prefixlint.flow.symbols import External
from prefixlint.flow.vertices import (
    ALL,
    BLANKS,
    CALLED,
    DATA,
    DUMP,
    LIST,
    OFFERED,
    ORDER,
    RANDOM,
    TEXT,
    TIME_OF_DAY,
    WINDOW,
    Flow,
    Source,
    Way,
)
from prefixlint.frameworks import FLOWS, FRAMEWORKS
from prefixlint.prompt.request import CauseKind

if TYPE_CHECKING:
    from prefixlint.flow.values import Flows, ValueGraph

_DATE_ONLY = TEXT & ~TIME_OF_DAY
_TAKE_A_TIME = ("ctime", "asctime", "localtime", "gmtime", "localdate")  # or else read the clock
_FIXED_ORDER = (facts.Record, facts.Union, facts.Ordered, facts.Chosen)
_FIXED_BY = ("model_dump", "model_json_schema", "schema", "asdict")


def literal(graph: ValueGraph, unit: Unit, term: Term) -> Words | None:
    """The string that a term is, through variables and imports."""
    vertex, seen = graph.vertex(unit, term), set[object]()
    while vertex and type(vertex.term) is not Words and vertex not in seen:
        seen.add(vertex)
        flows = [flow for flow in graph.flows(vertex) if flow.way in (Way.COPY, Way.MIX)]
        vertex = flows[0].origin if len(flows) == 1 else None
    return vertex.term if vertex and type(vertex.term) is Words else None


def _is_daily(graph: ValueGraph, unit: Unit, call: Call) -> bool:
    pattern = literal(graph, unit, call.arguments[0][1]) if call.arguments else None
    return bool(pattern and shows_only_date(pattern.text))


def source(graph: ValueGraph, unit: Unit, call: Call) -> list[Flow | Source] | None:
    """The row of `rules/sources.toml`, or of the configuration, that a call fits."""
    name, meanings = named(unit, call.callee), graph.symbols.meanings(unit, call.callee)
    paths = [one.name for one in meanings if type(one) is External]
    if type(call.callee) is Member and (paths or not meanings):
        paths.append(f"*.{name}")
    if any(isinstance(one, Unit) for one in meanings):
        paths = graph.declared.get(name, [])[:]
    if call.arguments and type(command := call.arguments[0][1]) is Words and not command.size:
        paths.append(f"${command.text}")
    row = next((graph.sources[path] for path in paths if path in graph.sources), None)
    if row is None or row.attribute_of:
        return None
    if len(call.arguments) > (name == "strftime") and name in (*_TAKE_A_TIME, "strftime"):
        return None
    kind = "date" if name == "strftime" and _is_daily(graph, unit, call) else row.kind
    doubt = 4 if kind == "input" and row.source else 0  # `input()` may as well ask for a setting
    found = source_of(kind, row.what or f"the result of `{name}`", doubt)
    drawn_from = graph.copies(unit, [term for _, term in call.arguments[:1]], keeps=ALL & ~ORDER)
    return [found, *drawn_from] if found else [*drawn_from]


def of_call(graph: ValueGraph, unit: Unit, call: Call) -> Flows:
    name, callee = named(unit, call.callee), call.callee
    owner = callee.owner if type(callee) is Member else None
    given = [term for key, term in call.arguments if key in (None, "*", "**")]
    keywords = {key: term for key, term in call.arguments if key and key[0] != "*"}
    every = [*given, *keywords.values()]
    if name in FLOWS.inspects:
        return ()
    if name == "dumps":
        return _of_dump(graph, unit, given[:1], keywords)
    if name in ("sorted", "sort"):
        keys = graph.copies(unit, [keywords.get("key")], Way.TEST)
        return *graph.copies(unit, [owner, *given], keeps=ALL & ~ORDER), *keys
    if name in FLOWS.days or (name == "replace" and "hour" in keywords):
        return graph.copies(unit, [owner], Way.MIX, _DATE_ONLY)
    if name in ("strftime", "format") and _is_daily(graph, unit, call):
        return graph.copies(unit, [owner, *given[1:]], Way.MIX, _DATE_ONLY)
    if suggests("fills-template", name):
        return _of_template(graph, unit, owner, call)
    if name in ("encode", "loads"):
        return graph.copies(unit, [owner, *given[:1]])
    if name in FLOWS.windows and getattr(keywords.get("strategy"), "text", "") != "first":
        turns = graph.copies(unit, [*given[:1], keywords.get("messages")])
        return WINDOW, *turns
    if name in FLOWS.measures:
        return graph.copies(unit, [owner, *every], Way.MIX, DATA)
    if name in FLOWS.prints:
        shown = every[1:2] if name == "replace" else every
        adds = OFFERED if name in ("str", "repr", "dump", "safe_dump", "pformat") else 0
        shown = every[1:] if name in ("split", "sub") else shown  # and not the pattern
        return graph.copies(unit, [owner, *shown], Way.MIX, TEXT, adds=adds)
    if name in FLOWS.copies or name in FLOWS.overrides or name[:1].isupper():
        return _of_copy(graph, unit, name, owner, given, keywords)
    return _of_unknown(graph, unit, call, owner, keywords)


def _of_dump(graph: ValueGraph, unit: Unit, dumped: list[Term], keywords: dict[str, Term]) -> Flows:
    yield from graph.copies(unit, dumped, Way.MIX, TEXT & ~DUMP, adds=OFFERED)
    yield from graph.copies(unit, dumped, Way.ENCODE)
    sorts = keywords.get("sort_keys") or keywords.get("option")
    if dumped and dumped[0] and (sorts is None or getattr(sorts, "text", "") == "False"):
        value = unit.resolved(dumped[0])
        name = named(
            unit, unit.facts.calls[value.call].callee if type(value) is facts.Result else value
        )
        is_fixed = isinstance(value, _FIXED_ORDER) or name in _FIXED_BY or name.isupper()
        yield Source(CauseKind.JSON, "JSON without sorted keys", 1, weak=is_fixed)


def _of_template(graph: ValueGraph, unit: Unit, template: Term, call: Call) -> Flows:
    """One that cannot be read may print anything that it is given."""
    yield from graph.copies(unit, [template], Way.MIX, TEXT & ~BLANKS)
    known = literal(graph, unit, template)
    for key, term in call.arguments:
        if key is None or key[0] == "*":
            yield from graph.copies(unit, [term], Way.MIX, TEXT, adds=OFFERED)
        elif known is None or key in known.blanks:
            keeps = TEXT if known else TEXT & ~ORDER  # it may only test what a set holds
            yield from graph.copies(unit, [term], Way.MIX, keeps, known is None)


def _of_copy(
    graph: ValueGraph, unit: Unit, name: str, owner: Term, given: list[Term], named: dict[str, Term]
) -> Flows:
    """A copy or a conversion of a collection, or an object of a library."""
    keeps, is_object = ALL, name[:1].isupper() and name not in FLOWS.copies
    if name in ("set", "frozenset") and owner is None:
        keeps &= ~ORDER
        yield Source(CauseKind.ORDER, "the order of a set", 0 if given else 1)
    elif name in ("next", "get", "pop"):
        keeps &= ~ORDER & ~LIST if name == "next" else ~ORDER
    elif name == "deque" and "maxlen" in named:
        yield WINDOW
    if name in ("filter", "get", "pop"):
        yield from graph.copies(unit, given[:1], Way.TEST, doubt=name != "filter")
    held_terms = given[1:] if name in ("cast", "filter", "get", "pop") else given
    yield from graph.copies(unit, [owner, named.pop("update", None)], keeps=keeps)
    yield from graph.copies(unit, held_terms, keeps=keeps, doubt=is_object)
    for key, term in named.items():
        yield from graph.copies(unit, [term], Way.STORE if name == "dict" else Way.FIELD, key=key)


def _of_unknown(
    graph: ValueGraph, unit: Unit, call: Call, owner: Term, keywords: dict[str, Term]
) -> Flows:
    name, every = named(unit, call.callee), [term for _, term in call.arguments]
    if type(call.callee) is Member:
        yield from graph.copies(unit, [owner], Way.MIX, TEXT & ~ORDER, 2)
    if type(call.callee) is not str:  # a variable or a field that holds a function
        yield from graph.copies(unit, [call.callee], doubt=1, adds=CALLED)
    if "messages" in keywords or "model" in keywords:
        return  # the model's answer
    meanings = graph.symbols.meanings(unit, call.callee)
    fetches = any(type(m) is External and m.name.startswith(FRAMEWORKS.fetchers) for m in meanings)
    is_function = owner is None and not (fetches or suggests("reads-outside", name))
    if is_function or suggests("makes-text", name):
        # What a library does with an id is to look something up.
        keeps = ALL & ~CALLED & ~ORDER & (ALL if suggests("makes-text", name) else ~RANDOM)
        yield from graph.copies(unit, every, Way.MIX, keeps, 2)
    else:
        yield from graph.copies(unit, every, Way.MIX, DATA, 1)
    if suggests("look-up", name):
        yield from graph.copies(unit, every, Way.TEST, doubt=1)
