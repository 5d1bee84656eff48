"""Attributes of, and calls to, values that are not known."""

from __future__ import annotations

import re

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import calls, definitions
from prefixlint.rebuild.values import externals, formatting, mappings, methods, sequences
from prefixlint.rebuild.values.model import (
    ABSENT,
    Call,
    CallResult,
    Element,
    Member,
    Reformatting,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    settled,
)
from prefixlint.rebuild.values.run import Run

# Methods whose result shows the text of their object, and those that show their arguments too.
_SHOWS_OBJECT = frozenset(
    """strip lstrip rstrip lower upper title capitalize casefold encode decode split rsplit
    splitlines partition removeprefix removesuffix expandtabs center ljust rjust zfill isoformat
    astimezone hexdigest digest hex stdout copy read getvalue to_string __str__""".split()
)
_FILLS_TEMPLATE = frozenset(
    "format format_map render render_async substitute safe_substitute".split()
)
_SHOWS_ARGUMENTS = _FILLS_TEMPLATE | {"replace", "join"}
_DAILY = frozenset(
    """date year month day days weekday isoweekday isocalendar toordinal tm_year tm_mon tm_mday
    to_date_string to_formatted_date_string day_of_week quarter""".split()
)
_ZONE = frozenset("tzinfo tzname utcoffset dst timezone timezone_name tm_zone returncode".split())
_LIST_METHODS = frozenset(
    "append appendleft extend insert sort reverse popleft add remove discard".split()
)
_DICT_METHODS = frozenset("get items keys values update setdefault".split())
_TEXT_TO_TEXT = (_SHOWS_OBJECT | _SHOWS_ARGUMENTS) - {
    "split",
    "rsplit",
    "splitlines",
    "copy",
    "partition",
    "stdout",
}
# Any other keyword of a library's function is an option, such as `session_id=`, and does not show.
TEXT_KEYWORD = re.compile(
    r"text|content|desc|name|prompt|instruct|message|value|title|param|schema|function|propert"
    r"|enum|^(?:s|dt|obj|data|string|cache\w*)$"
)
_MAKES_TEXT = re.compile(r"(?i)format|render|template|prompt|fill|text|dump|compile|substitut")


def template_variable(run: Run, name: str, site: Site) -> Value:
    """What a template finds for a name that it was not given."""
    rest = run.frame.locals.get("%rest")
    if type(rest) is Unknown:
        return mappings.member(rest, name)
    return (
        externals.external(run, f"builtins.{name}", site) if name in ("range", "dict") else ABSENT
    )


def member(run: Run, owner: Unknown, name: str, site: Site) -> Value:
    if name in owner.members:
        return owner.members[name]
    if source := run.library.attribute(run, f"{owner.name}.{name}", site):
        return source
    if owner.external and owner.call is None and "(" not in owner.name:
        value = externals.external(run, f"{owner.name}.{name}", site)
        value.via = Member(owner, name)
        return value
    if owner.call and name in owner.call.keywords and _is_constructor(owner):
        return owner.call.keywords[name]
    if len(owner.name) > 400:
        return owner
    value = Unknown(site, owner.born, owner.reason, (owner,), Member(owner, name), pure=True)
    value.name, value.external, value.kept = f"{owner.name}.{name}", owner.external, owner.kept
    value.volatile = owner.volatile and name not in _ZONE
    value.carries = value.volatile or name in ("stdout", "hex")
    value.daily = name in _DAILY
    if name in _ZONE and owner.volatile:
        value.deps, value.pure, value.lifetime = (), False, Lifetime.DEPLOY
    value.source = owner.supply(name) if owner.supply and name not in _DICT_METHODS else None
    owner.members[name] = value
    return value


def _is_constructor(value: Unknown) -> bool:
    return value.last_name[:1].isupper()


def method_name(callee: Unknown) -> str:
    return callee.name.rpartition(".")[2] if callee.owner else ""


def is_filled_template(value: Unknown) -> bool:
    """As the result of `format` is. Its first dependency is then the template."""
    return isinstance(value.via, Reformatting) and value.last_name in _FILLS_TEMPLATE


def changes_container(callee: Unknown) -> bool:
    """Whether this is a method of a list or dict, which must act at once."""
    owner, name = callee.owner, method_name(callee)
    if owner is None or owner.external or owner.volatile:
        return False
    shaped = owner.shape is not None and name in ("copy", "clear", "pop", "index", "count")
    return shaped or name in _LIST_METHODS or name in _DICT_METHODS or name == "pop"


def call(run: Run, callee: Unknown, arguments: Call) -> Value:
    site, owner, name = arguments.site, callee.owner, method_name(callee)
    if (result := run.library.call(run, callee, arguments)) is not None:
        return result
    if (
        owner
        and changes_container(callee)
        and (result := _as_container(run, owner, name, arguments))
    ):
        return result
    is_method = owner is not None and not (owner.external and "(" not in owner.name)
    if not is_method:
        if callee.external and not (_is_constructor(callee) or callee.name.startswith("builtins.")):
            lists = (value for value in map(settled, arguments.values) if type(value) is Seq)
            run.lent |= dict.fromkeys(lists, callee.name)
        carries = not callee.name.startswith(FRAMEWORKS.fetchers) and callee.external
        reason = f"the result of `{callee.name.removeprefix('builtins.') or site.text}`"
        return _result(run, callee, arguments, reason, carries)
    assert owner is not None
    if name == "strftime" or (name == "format" and owner.volatile):
        return formatting.formatted_time(run, owner, arguments.get(0, "format", "fmt"), site)
    if name == "copy" and not owner.volatile:
        return sequences.clone(run, owner, deep=False)
    if name in ("format", "replace") and owner.default is not None:
        text_method = methods.of_text(run, owner.default, name, arguments)
        return run.derived(site, owner, *arguments.values, default=text_method, type=Type.STR)
    if name in _ZONE:
        return run.unknown(site, "a time zone", lifetime=Lifetime.DEPLOY)
    if owner.volatile or name in _SHOWS_OBJECT or name in _SHOWS_ARGUMENTS or name in _DAILY:
        return _shown(run, owner, name, arguments)
    if not owner.external and (method := definitions.method_called(run, site)):
        return calls.call(run, method, arguments)
    return _result(run, callee, arguments, f"the result of `{site.text}`", False)


def _shown(run: Run, owner: Unknown, name: str, arguments: Call) -> Value:
    shown = arguments.written if name in _SHOWS_ARGUMENTS else ()
    if name == "replace" and not owner.volatile:
        shown = shown[1:2]
    result = run.derived(
        arguments.site, owner, *shown, volatile=owner.volatile, via=Reformatting(owner)
    )
    result.name = f"{owner.name}.{name}()"
    if name == "getvalue":  # a buffer holds what the calls that were given it have written
        result.hidden = tuple(value for effect, _ in owner.pending for value in effect.inputs)
        result.hidden = tuple(value for value in result.hidden if settled(value) is not owner)
        result.deps += result.hidden
    if name in _FILLS_TEMPLATE:
        result.offered = tuple(value for value in arguments.values if value not in shown)
    result.ordered = not name.startswith("render")  # a template may only test for membership
    midnight = name == "replace" and {"hour", "minute", "second"} <= arguments.keywords.keys()
    floor = name in ("floor", "start_of") and constant(arguments.get(0), str) in (
        "day",
        "week",
        "month",
        "year",
    )
    result.daily = name in _DAILY or midnight or floor
    if name in ("split", "partition") and constant(arguments.get(0), str) in (None, "T", " "):
        result.type = Type.DATE_AND_TIME
    elif name in _TEXT_TO_TEXT:
        result.type = Type.STR
    if owner.default is not None and name in ("strip", "lower"):
        result.default = methods.of_text(run, owner.default, name, arguments)
    if name in ("split", "splitlines") and not owner.volatile:
        word = run.derived(
            arguments.site, result, type=Type.STR, via=Element(result), name=f"{owner.name}[]"
        )
        result.view = sequences.of_unknown_length(run, arguments.site, word)
    return result


def _as_container(run: Run, owner: Unknown, name: str, arguments: Call) -> Value | None:
    by_key = name == "pop" and constant(arguments.get(0), str) is not None
    if arguments.keywords and name not in ("update", "sort"):
        return None
    if owner.shape is not None:
        shape = owner.shape
    elif name in _DICT_METHODS or by_key:
        shape = mappings.as_map(run, owner)
    else:
        shape = sequences.as_seq(run, owner)
    if type(shape) is Seq and (name in _DICT_METHODS or by_key):
        shape = mappings.as_map(run, owner)
    return methods.call(run, shape, name, arguments)


def _result(run: Run, callee: Unknown, arguments: Call, reason: str, carries: bool) -> Unknown:
    result = run.unknown(arguments.site, reason, *arguments.values, carries=carries)
    if not carries:
        result.deps += (callee,)
    elif not _MAKES_TEXT.search(callee.name.rpartition(".")[2]):
        result.hidden = tuple(
            v for k, v in arguments.keywords.items() if not TEXT_KEYWORD.search(k)
        )
    result.name, result.external = f"{callee.name}()", callee.external
    result.via = CallResult(callee, arguments)
    return result
