"""Attributes of, and calls to, values that are not known."""

from __future__ import annotations

import re

from prefixlint.evaluate import callers, calls, formatting, libraries, mappings, methods, sequences
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import ABSENT, Call, Const, Seq, Site, Unknown, Value, constant
from prefixlint.prompt.request import Lifetime

# Methods whose result shows the text of their object, and those that show their arguments too.
_SHOWS_OBJECT = frozenset(
    """strip lstrip rstrip lower upper title capitalize casefold encode decode split rsplit
    splitlines partition removeprefix removesuffix expandtabs center ljust rjust zfill isoformat
    astimezone hexdigest digest hex stdout copy read getvalue to_string __str__""".split()
)
_SHOWS_ARGUMENTS = frozenset(
    "format format_map replace render render_async join substitute safe_substitute".split()
)
_DAILY = frozenset(
    """date year month day weekday isoweekday isocalendar toordinal tm_year tm_mon tm_mday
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
_SETTINGS = ("os.environ", "django.conf.settings", "streamlit.secrets", "flask.current_app.config")
_FETCHES = (
    "requests.",
    "httpx.",
    "urllib.",
    "aiohttp.",
    "boto3.",
    "litellm.",
    "openai.",
    "anthropic.",
)


def is_modelled(run: Run, name: str) -> bool:
    return name in run.sources or name in libraries.MODELS


def external(run: Run, name: str, site: Site) -> Value:
    """A name from outside the project."""
    if ("external", name) not in run.memo:
        value = run.unknown(
            site, f"`{name.removeprefix('builtins.')}` is defined outside the project"
        )
        value.name, value.external = name, True
        if name.startswith(_SETTINGS):
            value.lifetime, value.reason = Lifetime.DEPLOY, f"the setting `{name}`"
        elif name == "streamlit.session_state":  # it holds the project's own values
            value.external, value.kept, value.reason = False, True, "the session's state"
        run.memo["external", name] = value
    found: Value = run.memo["external", name]
    return found


def template_variable(run: Run, name: str, site: Site) -> Value:
    """What a template finds for a name that it was not given."""
    rest = run.frame.locals.get("%rest")
    if type(rest) is Unknown:
        return mappings.member(rest, name)
    return external(run, f"builtins.{name}", site) if name in ("range", "dict") else ABSENT


def setting(
    run: Run, owner: Unknown, key: Value, site: Site, default: Value | None = None
) -> Value:
    """An item of a library's own table, such as `os.environ`."""
    if owner.lifetime is not Lifetime.DEPLOY:
        return (
            mappings.get(run, mappings.as_map(run, owner), key, site)
            if "state" in owner.name
            else owner
        )
    name = constant(run.force(key), str) or "a setting"
    if ("setting", name, site) not in run.memo:
        found = run.unknown(site, f"the setting `{name}`", lifetime=Lifetime.DEPLOY, name=name)
        known = run.force(default) if default else None
        found.default = None if type(known) is Const and not known.value else known
        run.memo["setting", name, site] = found
    value: Value = run.memo["setting", name, site]
    return value


def member(run: Run, owner: Unknown, name: str, site: Site) -> Value:
    if name in owner.members:
        return owner.members[name]
    if owner.external and owner.call is None and "(" not in owner.name:
        value = external(run, f"{owner.name}.{name}", site)
        assert type(value) is Unknown
        value.owner = owner
        return value
    if owner.call and name in owner.call.keywords and _is_constructor(owner):
        return owner.call.keywords[name]
    if len(owner.name) > 400:
        return owner
    value = Unknown(site, owner.born, owner.reason, (owner,), pure=True, owner=owner)
    value.name, value.external, value.kept = f"{owner.name}.{name}", owner.external, owner.kept
    value.volatile = owner.volatile and name not in _ZONE
    value.carries = value.volatile or name in ("stdout", "hex")
    value.daily = name in _DAILY
    if name in _ZONE and owner.volatile:
        value.deps, value.pure, value.lifetime = (), False, Lifetime.DEPLOY
    owner.members[name] = value
    return value


def _is_constructor(value: Unknown) -> bool:
    return value.last_name[:1].isupper()


def method_name(callee: Unknown) -> str:
    return callee.name.rpartition(".")[2] if callee.owner else ""


def changes_container(callee: Unknown) -> bool:
    """Whether this is a method of a list or dict, which must act at once."""
    owner, name = callee.owner, method_name(callee)
    if owner is None or owner.external or owner.volatile:
        return False
    shaped = owner.shape is not None and name in ("copy", "clear", "pop", "index", "count")
    return shaped or name in _LIST_METHODS or name in _DICT_METHODS or name == "pop"


def call(run: Run, callee: Unknown, arguments: Call) -> Value:
    site, owner, name = arguments.site, callee.owner, method_name(callee)
    if (result := libraries.call(run, callee, arguments)) is not None:
        return result
    if (
        owner
        and changes_container(callee)
        and (result := _as_container(run, owner, name, arguments))
    ):
        return result
    if owner and (result := libraries.executors.call(run, name, arguments)):
        return result
    is_method = owner is not None and not (owner.external and "(" not in owner.name)
    if not is_method:
        carries = not callee.name.startswith(_FETCHES) and callee.external
        reason = f"the result of `{callee.name.removeprefix('builtins.') or site.text}`"
        return _result(run, callee, arguments, reason, carries)
    assert owner is not None
    if name == "strftime" or (name == "format" and owner.volatile):
        return formatting.formatted_time(run, owner, arguments.get(0, "format", "fmt"), site)
    if name == "copy" and not owner.volatile:
        return sequences.clone(run, owner, deep=False)
    if name in ("format", "replace") and owner.default is not None:
        text_method = methods.of_text(run, owner.default, name, arguments)
        return run.derived(site, owner, *arguments.values, default=text_method, type="str")
    if name in _ZONE:
        return run.unknown(site, "a time zone", lifetime=Lifetime.DEPLOY)
    if owner.volatile or name in _SHOWS_OBJECT or name in _SHOWS_ARGUMENTS or name in _DAILY:
        return _shown(run, owner, name, arguments)
    if not owner.external and (method := callers.only_method(run, name, arguments)):
        return calls.call(run, method, arguments)
    return _result(run, callee, arguments, f"the result of `{site.text}`", False)


def _shown(run: Run, owner: Unknown, name: str, arguments: Call) -> Value:
    shown = arguments.written if name in _SHOWS_ARGUMENTS else ()
    if name == "replace" and not owner.volatile:
        shown = shown[1:2]
    result = run.derived(arguments.site, owner, *shown, volatile=owner.volatile, owner=owner)
    result.name = f"{owner.name}.{name}()"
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
        result.type = "date, time"
    elif name in _TEXT_TO_TEXT:
        result.type = "str"
    if owner.default is not None and name in ("strip", "lower"):
        result.default = methods.of_text(run, owner.default, name, arguments)
    if name in ("split", "splitlines") and not owner.volatile:
        word = run.derived(arguments.site, result, type="str", owner=result, name=f"{owner.name}[]")
        result.members[sequences.VIEW] = sequences.of_unknown_length(run, arguments.site, word)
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
    result.owner, result.call = callee, arguments
    return result
