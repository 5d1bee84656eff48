"""What a single piece of syntax shows: a message's role, the end of a list, a template's blanks."""

import re

from prefixlint.conventions import suggests
from prefixlint.flow.index.facts import Speaker, Words
from prefixlint.frameworks import FLOWS
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "tool"), "other"),
}
_CLASSES: dict[str, Speaker] = {
    "system-class": "system",
    "user-class": "user",
    "reply-class": "other",
}
_SHORT = 48  # characters of a key, a format or a file's name
_BLANK = re.compile(r"[{$]\{?\s*([A-Za-z_]\w*)")
_TEMPLATE_CLOCK = re.compile(r"\{\{[^{}]*\b(?:utc)?now\(\)[^{}]*\}\}")
_TIME_OF_DAY = re.compile(r"%-?[HIMSfXcTRrsp]|HH|hh|:mm")
_DATE = re.compile(r"%-?[YymdAaBbFD]|YY|\.date\(\)")
_NOT_IN_IDS = re.compile(r"[^\w./-]|[^\x00-\x7f]", re.ASCII)
_WORD = re.compile(r"[^\W\d]{3}|[^\W\d] [^\W\d]")


def known_as(node: Node | None) -> str:
    """The name that an expression goes by: `x` for `a.x`, `a["x"]`, `a.get("x")`, `list(x)[0]`."""
    while True:
        match node:
            case ir.Subscript(owner=owner, key=key):
                if name := ir.string(key):
                    return name
                node = owner
            case ir.Call(callee=callee, arguments=arguments):
                name, first = ir.last_name(callee), arguments[0].value if arguments else None
                if name == "get" and (key_name := ir.string(first)):
                    return key_name
                node = first if first and name in FLOWS.copies else callee
            case ir.Await(value=inner) | ir.Starred(value=inner) | ir.Boolean(operands=[inner, *_]):
                node = inner
            case _:
                return ir.last_name(node)


def speaker(role: Node | None) -> Speaker | None:
    """Of `"system"`, `Role.SYSTEM`, `Role.system.value` or `ROLE_SYSTEM`."""
    if type(role) is ir.Attribute:
        if role.name == "value":
            return speaker(role.owner)
        is_enum = role.name[0].isupper() or "role" in ir.last_name(role.owner).lower()
        return _SPEAKERS.get(role.name.lower()) if is_enum else None
    if type(role) is ir.Name and role.id.isupper():
        return _SPEAKERS.get(role.id.replace("ROLE", "").strip("_").lower())
    return _SPEAKERS.get(ir.string(role) or "")


def speaker_of_class(name: str) -> Speaker | None:
    return next((who for row, who in _CLASSES.items() if suggests(row, name)), None)


def speaker_of_call(call: ir.Call) -> Speaker | None:
    """A role that is written outranks the name of a class."""
    name, callee = ir.last_name(call.callee), call.callee
    if role := call.keyword("role"):
        return speaker(role)
    if type(callee) is ir.Attribute and suggests("message-makers", ir.last_name(callee.owner)):
        if who := _SPEAKERS.get(name.lower()):
            return who
    if len(call.arguments) > 1 and call.arguments[0].keyword is None:
        if suggests("message-maker", name) and (who := speaker(call.arguments[0].value)):
            return who
    if type(callee) is ir.Attribute and name.startswith("from_") and not speaker_of_class(name):
        name = ir.last_name(callee.owner)
    is_maker = name[:1].isupper() or name.startswith(("from_", "add_", "append_", "_add_"))
    return speaker_of_class(name) if is_maker else None


def builds_system_message(node: Node | None) -> bool:
    """As `Builder().role(Role.SYSTEM)` does, whatever is called on that."""
    while type(node) is ir.Call and type(node.callee) is ir.Attribute:
        if len(node.arguments) == 1 and speaker(node.arguments[0].value) == "system":
            return type(node.callee.owner) is ir.Call
        node = node.callee.owner
    return False


def tested_speaker(test: Node, holds: bool = True) -> Speaker | None:
    """Whose message it is, where a test of its role comes out as `holds`."""
    match test:
        case ir.Boolean(operator=operator, operands=operands) if (operator == "and") == holds:
            return next(filter(None, (tested_speaker(one, holds) for one in operands)), None)
        case ir.Unary(operator="not", operand=inner):
            return tested_speaker(inner, not holds)
        case ir.Compare(left=left, rest=[(symbol, right)]) if known_as(left) in ("role", "type"):
            first = right.elements[0] if type(right) is ir.Display and right.elements else right
            return speaker(first) if (symbol in ("==", "is", "in")) == holds else None
        case ir.Call(callee=ir.Name(id="isinstance"), arguments=[_, kind]) if holds:
            return speaker_of_class(ir.last_name(kind.value))
    return None


def counts_from_end(index: Node | None) -> bool:
    match index:
        case ir.Constant(value=int(number)):
            return number < 0
        case ir.Unary(operator="-") | ir.Binary(operator="-", operands=[ir.Call(), _]):
            return True
        case ir.Call(callee=ir.Name(id="max"), arguments=arguments):
            return any(counts_from_end(given.value) for given in arguments)
    return False


def runs_backwards(items: Node) -> bool:
    match items:
        case ir.Subscript(key=ir.Slice(step=ir.Constant(value=-1))):
            return True
        case ir.Call(callee=ir.Name(id=name), arguments=[first, *_]):
            return name == "reversed" or runs_backwards(first.value)
    return False


def shows_only_date(pattern: str) -> bool:
    return bool(_DATE.search(pattern)) and not _TIME_OF_DAY.search(pattern)


def is_named_text(node: Node) -> bool:
    name = ir.last_name(node) if isinstance(node, ir.Name | ir.Attribute) else ""
    return name.isupper() and suggests("fixed-text", name)


def names_system_template(node: Node) -> bool:
    text = ir.string(node) or ""
    return len(text) <= 2 * _SHORT and "system" in text and suggests("system-template", text)


def has_words(text: str | None) -> bool:
    """As against the rest of a path or an id."""
    return bool(text and _WORD.search(text) and _NOT_IN_IDS.search(text))


def words(node: ir.Constant, source: str) -> Words | None:
    text = node.value
    if type(text) is not str or not text:
        return None
    found = Words(node.start, node.end, text if len(text) <= _SHORT else "", len(text))
    if "{" in text or "$" in text:
        blanks = reversed(list(_BLANK.finditer(text)))
        found.blanks = {blank[1]: len(text) - blank.end() for blank in blanks}
        if clock := _TEMPLATE_CLOCK.search(text):
            start = max(source.find(clock[0], node.start, node.end), node.start)
            found.clock = start, start + len(clock[0]), shows_only_date(clock[0])
    return found
